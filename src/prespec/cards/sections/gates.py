"""How the gates came out."""

from collections.abc import Iterator

from prespec.cards.blocks import (
    Blocks,
    Bold,
    Code,
    Text,
    bullets,
    joined,
    listed,
    sentences,
    stacked,
    table,
)
from prespec.cards.sections.claims import TICKS, decided, with_values
from prespec.cards.view import StudyView
from prespec.verdict.evaluate import Evaluation
from prespec.verdict.outcomes import CheckedGate

OUTCOMES = {True: "pass", False: "fail", None: "unresolved"}
PAST = {"pass": "passed", "fail": "failed", "unresolved": "is unresolved"}


def in_brief(view: StudyView) -> Blocks:
    def item(name: str, each: CheckedGate) -> Text:
        is_close = any(c.close for check in each.evaluations.values() for c in check.comparisons)
        outcome = f"{name} {PAST[each.outcome]}{', in a close call' if is_close else ''}:"
        return sentences(Bold(outcome), each.gate.says or Code(each.gate.check))

    yield from bullets(item(name, each) for name, each in view.verdict.gates.items())


def gates(view: StudyView, arm: str = "") -> Blocks:
    """Every gate, or the gates as they bear on one arm."""
    rows = []
    for name, each in view.verdict.gates.items():
        outcome: str = each.outcome
        if None in each.evaluations:
            lines = _whole(view, each.evaluations[None])
        elif not arm:
            lines = list(_by_arm(view, each))
        elif own := each.evaluations.get(arm):
            lines, outcome = _whole(view, own), OUTCOMES[own.value]
        else:
            continue
        check = stacked(each.gate.says, *lines)
        rows.append([name, check, Bold(outcome), joined(each.gate.voids) or "only flags"])
    yield from table(["Gate", "Check and deciding values", "Outcome", "A failure voids"], rows)


def _whole(view: StudyView, check: Evaluation) -> list[Text]:
    return [*decided(view, [check]), f"Unresolved: {check.lacks}." if check.lacks else ""]


def _by_arm(view: StudyView, gate: CheckedGate) -> Iterator[Text]:
    yield Code(gate.gate.check)
    for arm in gate.flagged:
        yield sentences(TICKS[False], Bold(arm), "false:", with_values(view, gate.evaluations[arm]))
    for value in (True, None):
        checks = {arm: each for arm, each in gate.evaluations.items() if each.value is value}
        if arms := [view.cite(arm, each.runs) for arm, each in checks.items() if arm]:
            yield sentences(TICKS[value], listed(arms))
