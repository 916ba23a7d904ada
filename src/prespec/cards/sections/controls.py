"""What the arms had in common, what was watched, and what is proved about time."""

from prespec.cards.blocks import (
    Blocks,
    Bold,
    Text,
    first_few,
    joined,
    paragraph,
    stacked,
    table,
)
from prespec.cards.sections.arms import who
from prespec.cards.typography import number
from prespec.cards.view import StudyView
from prespec.verdict.controls import Control, controls, unwatched, watched
from prespec.wording import LONGEST_LIST, listed

KINDS = {
    "code": "code",
    "inputs": "input files",
    "frozen": "frozen data",
    "library": "library versions",
    "hardware": "hardware",
}


def in_brief(view: StudyView) -> Blocks:
    """Names only what was looked at and held. What did not hold is a flag."""
    found = controls(view.history)
    broken = {each.kind for each in found if not each.holds}
    held = dict.fromkeys(KINDS[each.kind] for each in found if each.kind not in broken)
    same = f"The counted runs had the same {listed(held)}." if held and len(view.runs) > 1 else ""
    yield from paragraph(same, *_scope(view))


def in_full(view: StudyView) -> Blocks:
    rows: list[list[Text]] = []
    versions = []
    for each in controls(view.history):
        if each.kind == "library" and each.holds:
            versions.append(f"{each.name} {next(iter(each.runs))}")
        else:
            rows.append([each.name, "yes" if each.holds else Bold("no"), _found(view, each)])
    if versions:
        rows.append(["libraries", "yes", joined(versions)])
    yield from table(["Control", "Held", "What the records show"], rows)
    yield from paragraph(*_scope(view))


def _scope(view: StudyView) -> list[str]:
    return [*watched(view.history), *unwatched(view.history)]


def _found(view: StudyView, control: Control) -> Text:
    if len(control.runs) == 1 and control.holds:
        return number(next(iter(control.runs)))
    lock = view.history.lock
    lines = [(number(value), " in ", who(view, runs)) for value, runs in control.runs.items()]
    frozen = (lock.data | lock.inputs)[control.name] if control.kind == "frozen" else ""
    return stacked(
        first_few(lines, LONGEST_LIST),
        frozen and f"frozen as {number(frozen)}",
        "shown to be equivalent" if control.holds else "",
    )


def timing(view: StudyView) -> Blocks:
    yield from paragraph(view.proof.proved, view.proof.unproved)
