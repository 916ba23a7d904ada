"""Outcomes of gates, predictions and forecasts, and the Brier scores."""

from dataclasses import dataclass
from statistics import fmean

from prespec.registry.formats import Lock
from prespec.registry.history import History
from prespec.verdict.evaluate import Evaluation
from prespec.verdict.outcomes import (
    CheckedGate,
    DecidedForecast,
    DecidedPrediction,
    check_gate,
    decide_forecast,
    decide_prediction,
)
from prespec.verdict.standing import Standing, standings

CREDIT = {"true": 1.0, "partial": 0.5, "false": 0.0}


@dataclass(frozen=True)
class ScoredPrediction(DecidedPrediction):
    lock: Lock  # the one under which it is scored
    post_hoc: bool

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
class ScoredForecast(DecidedForecast):
    lock: Lock
    post_hoc: bool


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


def _score_prediction(history: History, name: str, standing: Standing) -> ScoredPrediction:
    decided = decide_prediction(history, standing.lock.plan, name)
    post_hoc = _is_post_hoc(standing, decided.clauses)
    return ScoredPrediction(**vars(decided), lock=standing.lock, post_hoc=post_hoc)


def _score_forecast(history: History, name: str, standing: Standing) -> ScoredForecast:
    decided = decide_forecast(history, standing.lock.plan, name)
    post_hoc = _is_post_hoc(standing, (decided.evaluation,))
    return ScoredForecast(**vars(decided), lock=standing.lock, post_hoc=post_hoc)


def _is_post_hoc(standing: Standing, clauses: tuple[Evaluation, ...]) -> bool:
    """An imported run that began before the lock makes every claim on it post hoc."""
    runs = [run for clause in clauses for run in clause.runs]
    return standing.post_hoc or not all(run.preregistered for run in runs)


def _mean(values: list[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return round(fmean(present), 12) if present else None
