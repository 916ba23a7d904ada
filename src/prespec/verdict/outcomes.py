"""How one gate, prediction or forecast of a plan comes out on a history's counted runs."""

from dataclasses import dataclass
from typing import Literal

from prespec.plan.claims import checks_each_arm
from prespec.plan.schema import Forecast, Gate, Plan, Prediction
from prespec.registry.history import History
from prespec.verdict.evaluate import Evaluation, evaluate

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
    some: Outcome = "partial" if prediction.half_credit and any(held) else "false"
    return DecidedPrediction(
        prediction, blocked or ("true" if all(held) else some), reason, clauses
    )


def decide_forecast(history: History, plan: Plan, name: str) -> DecidedForecast:
    forecast = plan.forecasts[name]
    found = evaluate(history, forecast.of, plan)
    blocked, reason = _blocked(history, plan, name, (found,))
    if not blocked and not isinstance(found.value, int | float):
        blocked, reason = "unresolved", f"{forecast.of} is not one number"
    outcome = blocked or ("hit" if forecast.band[0] <= found.value <= forecast.band[1] else "miss")
    return DecidedForecast(forecast, outcome, reason, found)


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
    if len({run.kind for clause in clauses for run in clause.runs}) > 1:
        return "unresolved", "it would mix measured and reported figures"
    if waiting := [key for key, outcome in outcomes.items() if outcome == "unresolved"]:
        return "unresolved", f"gate {', '.join(waiting)} is unresolved"
    return None, ""
