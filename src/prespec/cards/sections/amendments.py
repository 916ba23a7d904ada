"""How the plan changed after it was frozen."""

from collections.abc import Iterator
from itertools import pairwise

from prespec.cards.blocks import (
    Blocks,
    Code,
    Heading,
    Quote,
    Text,
    bullets,
    joined,
    names,
    paragraph,
)
from prespec.cards.sections import design
from prespec.cards.typography import when
from prespec.cards.view import PLAN, StudyView
from prespec.registry.formats import Lock
from prespec.registry.freezing import plan_changes
from prespec.verdict.scoring import brier_sentence, superseded_verdicts
from prespec.wording import counted


def in_brief(view: StudyView) -> Blocks:
    yield from bullets(
        (view.link(_name(lock), PLAN, _name(lock)), f" {_timing(lock)}: “{lock.reason}”")
        for lock in view.history.locks[1:]
    )


def amendments(view: StudyView) -> Blocks:
    verdicts = superseded_verdicts(view.history)
    for earlier, lock in pairwise(view.history.locks):
        yield Heading(_name(lock), 3)
        yield from paragraph(("Lock ", dated(view, lock), f", {_timing(lock)}."))
        yield Quote(lock.reason)
        changes = plan_changes(earlier.plan, lock.plan)
        yield from bullets(Code(line) for line in changes if not _names_anyone(view, line))
        yield from bullets(_beyond_the_plan(earlier, lock))
        for declared in (design.arms, design.predictions, design.forecasts):
            yield from declared(view, lock.plan, earlier.plan)
        yield from design.gates(lock.plan, earlier.plan)
        if old := verdicts.get(lock.digest):
            outcomes = joined(f"{name} {each.outcome}" for name, each in old.predictions.items())
            said = f"The verdict that it superseded: {brier_sentence(old)}"
            yield from paragraph(said, outcomes and (outcomes, "."))


def _beyond_the_plan(earlier: Lock, lock: Lock) -> Iterator[Text]:
    before, after = (each.data | each.inputs for each in (earlier, lock))
    done = {
        "Froze a new version of": [name for name in after if after[name] != before.get(name)],
        "Accepted different versions of": lock.accepts,
        "Adopted the replications": [id_[:8] for id_ in lock.adopts],
        "Admitted the loss of": lock.lost,
    }
    yield from ((f"{what} ", names(found), ".") for what, found in done.items() if found)


def dated(view: StudyView, lock: Lock) -> Text:
    return (view.file(Code(lock.digest[:12]), lock), f", dated {when(lock.frozen_at)}")


def _name(lock: Lock) -> str:
    return f"Amendment {lock.number - 1}"


def _timing(lock: Lock) -> str:
    superseded = f" and superseded {len(lock.supersedes):,}" if lock.supersedes else ""
    return f"came after {counted(len(lock.after) + len(lock.unsealed), 'run')}{superseded}"


def _names_anyone(view: StudyView, change: str) -> bool:
    return view.anonymous and any(field in change for field in ("author", "source"))
