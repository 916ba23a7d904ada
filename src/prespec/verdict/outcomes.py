"""How one gate, prediction or forecast of a plan comes out on a history's counted runs."""

from dataclasses import dataclass
from typing import Literal

from prespec.plan.claims import checks_each_arm
from prespec.plan.families import family_of
from prespec.plan.schema import Forecast, Gate, Plan, Prediction
from prespec.registry.history import History
from prespec.verdict.comparisons import Comparison
from prespec.verdict.evaluate import Evaluation, evaluate
from prespec.verdict.values import why_apart
from prespec.wording import listed, number

Outcome = Literal["true", "false", "partial", "unresolved", "void"]
Blocked = Literal["unresolved", "void"]


@dataclass(frozen=True)
class CheckedGate:
    gate: Gate
    outcome: Literal["pass", "fail", "unresolved"]
    evaluations: dict[str | None, Evaluation]  # by arm, or under None for a gate on the whole study

    @property
    def flagged(self) -> list[str]:
        return [arm for arm, each in self.evaluations.items() if arm and each.value is False]


@dataclass(frozen=True)
class DecidedPrediction:
    prediction: Prediction
    outcome: Outcome
    reason: str  # why it is unresolved or void
    clauses: tuple[Evaluation, ...]
    family: str  # the one within which it is corrected, if any
    adjusted_p: float | None  # Holm's, once every member of that family has a p

    @property
    def comparisons(self) -> list[Comparison]:
        return list(dict.fromkeys(each for c in self.clauses for each in c.comparisons))

    @property
    def close(self) -> bool | None:
        """Whether one of its comparisons is a close call. None where one has no noise estimate."""
        calls = {each.close for each in self.comparisons}
        if self.outcome in ("unresolved", "void") or not calls:
            return None
        if True in calls:
            return True
        return None if None in calls else False

    @property
    def notes(self) -> list[str]:
        """The lines that go under its claim."""
        lines = [each.words for each in self.comparisons]
        if self.adjusted_p is not None:
            lost = self.outcome == "false" and self.clauses[0].value
            lines.append(
                f"Holm's one-sided p within the family {self.family} is {number(self.adjusted_p)}"
                + (": inconclusive once corrected" if lost else "")
            )
        return lines


@dataclass(frozen=True)
class DecidedForecast:
    forecast: Forecast
    outcome: Literal["hit", "miss", "unresolved", "void"]
    reason: str
    evaluation: Evaluation


def check_gate(history: History, plan: Plan, name: str) -> CheckedGate:
    gate = plan.gates[name]
    arms = plan.members(gate.over) if checks_each_arm(gate.check) else [None]
    evaluations = {arm: evaluate(history, gate.check, plan, arm) for arm in arms}
    values = [each.value for each in evaluations.values()]
    if None in values:
        return CheckedGate(gate, "unresolved", evaluations)
    return CheckedGate(gate, "pass" if all(values) else "fail", evaluations)


def decide_prediction(history: History, plan: Plan, name: str) -> DecidedPrediction:
    prediction = plan.predictions[name]
    clauses = tuple(evaluate(history, clause, plan) for clause in prediction.clauses)
    blocked, reason = _blocked(history, plan, name, clauses)
    held = [clause.value for clause in clauses]
    family, adjusted_p = family_of(plan, name), None
    if family and not blocked:
        ps = {member: _p(history, plan, member) for member in plan.families[family]}
        least, most = (holm(name, ps, missing) for missing in (0, 1))
        level = (1 - plan.confidence) / 2
        held = [held[0] and most < level]
        if waiting := [member for member, p in ps.items() if p is None]:
            if least < level <= most:
                blocked, reason = "unresolved", f"its correction waits for {listed(waiting)}"
        else:
            adjusted_p = most
    some: Outcome = "partial" if prediction.half_credit and any(held) else "false"
    outcome = blocked or ("true" if all(held) else some)
    return DecidedPrediction(prediction, outcome, reason, clauses, family, adjusted_p)


def holm(name: str, ps: dict[str, float | None], missing: float) -> float:
    """One member's adjusted p, where each member that has no p yet is given `missing`."""
    known = {member: missing if p is None else p for member, p in ps.items()}
    steps = enumerate(sorted(known.values()))
    return min(1, max((len(ps) - rank) * p for rank, p in steps if p <= known[name]))


def decide_forecast(history: History, plan: Plan, name: str) -> DecidedForecast:
    forecast = plan.forecasts[name]
    found = evaluate(history, forecast.of, plan)
    blocked, reason = _blocked(history, plan, name, (found,))
    if not blocked and not isinstance(found.value, int | float):
        blocked, reason = "unresolved", f"{forecast.of} is not one number"
    outcome = blocked or ("hit" if forecast.band[0] <= found.value <= forecast.band[1] else "miss")
    return DecidedForecast(forecast, outcome, reason, found)


def _p(history: History, plan: Plan, name: str) -> float | None:
    """A family member's p. A void member keeps its place in the family, and can never pass."""
    test = evaluate(history, plan.predictions[name].clauses[0], plan)
    blocked, _ = _blocked(history, plan, name, (test,))
    if blocked:
        return 1 if blocked == "void" else None
    return max(each.p for each in test.comparisons)


def _blocked(
    history: History, plan: Plan, name: str, clauses: tuple[Evaluation, ...]
) -> tuple[Blocked | None, str]:
    """Whether gates or missing operands keep a prediction from an outcome, and why."""
    guards = [key for key, gate in plan.gates.items() if name in gate.voids]
    outcomes = {key: check_gate(history, plan, key).outcome for key in guards}
    if failed := [key for key, outcome in outcomes.items() if outcome == "fail"]:
        return "void", f"gate {', '.join(failed)} failed"
    if lacks := dict.fromkeys(clause.lacks for clause in clauses if clause.lacks):
        return "unresolved", "; ".join(lacks)
    runs = [run for clause in clauses for run in clause.runs]
    if len(clauses) > 1 and (cause := why_apart(history, runs)):
        return "unresolved", cause
    if waiting := [key for key, outcome in outcomes.items() if outcome == "unresolved"]:
        return "unresolved", f"gate {', '.join(waiting)} is unresolved"
    return None, ""
