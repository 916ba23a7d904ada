"""Outcomes of gates, predictions and forecasts, and the Brier scores."""

from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from prespec.plan.claims import checks_each_arm
from prespec.plan.schema import Forecast, Gate, Plan, Prediction
from prespec.registry.formats import Lock
from prespec.registry.history import History
from prespec.verdict.evaluate import Evaluation, evaluate
from prespec.verdict.standing import Standing, standings

Outcome = Literal["true", "false", "partial", "unresolved", "void"]
Blocked = Literal["unresolved", "void"]
CREDIT = {"true": 1.0, "partial": 0.5, "false": 0.0}


@dataclass(frozen=True)
class CheckedGate:
    gate: Gate
    outcome: Literal["pass", "fail", "unresolved"]
    evaluations: dict[str | None, Evaluation]  # by arm, or under None for a gate on the whole study

    @property
    def flagged(self) -> list[str]:
        return [arm for arm, each in self.evaluations.items() if arm and each.value is False]


@dataclass(frozen=True)
class ScoredPrediction:
    prediction: Prediction  # as it stood under `lock`
    lock: Lock
    post_hoc: bool
    outcome: Outcome
    reason: str  # why it is unresolved or void
    clauses: tuple[Evaluation, ...]

    @property
    def brier(self) -> float | None:
        return self._error(CREDIT[self.outcome]) if self.outcome in CREDIT else None

    @property
    def strict_brier(self) -> float | None:
        """Without half credit."""
        return self._error(0.0) if self.outcome == "partial" else self.brier

    @property
    def worst_brier(self) -> float:
        return max(self._error(0.0), self._error(1.0)) if self.brier is None else self.brier

    def _error(self, credit: float) -> float:
        return round((self.prediction.p - credit) ** 2, 12)


@dataclass(frozen=True)
class ScoredForecast:
    forecast: Forecast
    lock: Lock
    post_hoc: bool
    outcome: Literal["hit", "miss", "unresolved", "void"]
    reason: str
    evaluation: Evaluation


@dataclass(frozen=True)
class Verdict:
    gates: dict[str, CheckedGate]
    predictions: dict[str, ScoredPrediction]
    forecasts: dict[str, ScoredForecast]

    @property
    def scored(self) -> list[ScoredPrediction]:
        """The predictions that the Brier scores cover: all but the post hoc ones."""
        return [each for each in self.predictions.values() if not each.post_hoc]

    @property
    def resolved(self) -> int:
        return sum(each.brier is not None for each in self.scored)

    @property
    def total(self) -> int:
        return len(self.scored)

    @property
    def mean_brier(self) -> float | None:
        return _mean([each.brier for each in self.scored])

    @property
    def strict_brier(self) -> float | None:
        return _mean([each.strict_brier for each in self.scored])

    @property
    def worst_case_brier(self) -> float | None:
        """Each unresolved or void prediction counts as wrong as it could be."""
        return _mean([each.worst_brier for each in self.scored])


def score(history: History) -> Verdict:
    gates = {name: check_gate(history, history.plan, name) for name in history.plan.gates}
    stated = standings(history)
    return Verdict(
        gates,
        predictions={
            name: _score_prediction(history, name, standing)
            for name, standing in stated.items()
            if name in standing.lock.plan.predictions
        },
        forecasts={
            name: _score_forecast(history, name, standing)
            for name, standing in stated.items()
            if name in standing.lock.plan.forecasts
        },
    )


def superseded_verdicts(history: History) -> dict[str, Verdict]:
    """By the digest of each amendment that superseded runs, the verdict just before it."""
    return {lock.digest: score(history.before(lock)) for lock in history.locks if lock.supersedes}


def check_gate(history: History, plan: Plan, name: str) -> CheckedGate:
    gate = plan.gates[name]
    arms = plan.members(gate.over) if checks_each_arm(gate.check) else [None]
    evaluations = {arm: evaluate(history, gate.check, plan, arm) for arm in arms}
    values = [each.value for each in evaluations.values()]
    if None in values:
        return CheckedGate(gate, "unresolved", evaluations)
    return CheckedGate(gate, "pass" if all(values) else "fail", evaluations)


def _score_prediction(history: History, name: str, standing: Standing) -> ScoredPrediction:
    plan = standing.lock.plan
    prediction = plan.predictions[name]
    clauses = tuple(evaluate(history, clause, plan) for clause in prediction.clauses)
    blocked, reason = _blocked(history, plan, name, clauses)
    held = [clause.value for clause in clauses]
    some: Outcome = "partial" if prediction.half_credit and any(held) else "false"
    outcome = blocked or ("true" if all(held) else some)
    post_hoc = _is_post_hoc(standing, clauses)
    return ScoredPrediction(prediction, standing.lock, post_hoc, outcome, reason, clauses)


def _score_forecast(history: History, name: str, standing: Standing) -> ScoredForecast:
    plan = standing.lock.plan
    forecast = plan.forecasts[name]
    found = evaluate(history, forecast.of, plan)
    blocked, reason = _blocked(history, plan, name, (found,))
    if not blocked and not isinstance(found.value, int | float):
        blocked, reason = "unresolved", f"{forecast.of} is not one number"
    outcome = blocked or ("hit" if forecast.band[0] <= found.value <= forecast.band[1] else "miss")
    post_hoc = _is_post_hoc(standing, (found,))
    return ScoredForecast(forecast, standing.lock, post_hoc, outcome, reason, found)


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


def _is_post_hoc(standing: Standing, clauses: tuple[Evaluation, ...]) -> bool:
    """An imported run that began before the lock makes every claim on it post hoc."""
    runs = [run for clause in clauses for run in clause.runs]
    return standing.post_hoc or not all(run.preregistered for run in runs)


def _mean(values: list[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return round(fmean(present), 12) if present else None
