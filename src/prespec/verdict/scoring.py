"""A study's verdict: each statement decided under the lock that it stood in, and its scores."""

from collections import Counter
from dataclasses import dataclass, fields, replace
from statistics import fmean
from typing import Any

from prespec.registry.formats import Lock
from prespec.registry.history import History
from prespec.verdict.hindsight import CREDIT, Earlier, brier, earlier_outcomes, most_wrong
from prespec.verdict.outcomes import (
    CheckedGate,
    DecidedForecast,
    DecidedPrediction,
    check_gate,
    decide_forecast,
    decide_prediction,
)
from prespec.verdict.standing import Standing, ranking_standing, standings
from prespec.wording import counted


@dataclass(frozen=True, kw_only=True)
class _Stated:
    standing: Standing

    @property
    def lock(self) -> Lock:
        """The one under which it is scored."""
        return self.standing.lock

    @property
    def post_hoc(self) -> bool:
        return self.standing.post_hoc

    @property
    def post_hoc_reason(self) -> str:
        return self.standing.post_hoc_reason

    @property
    def informed_by(self) -> list[str]:
        return self.standing.informed_by


@dataclass(frozen=True, kw_only=True)
class ScoredPrediction(DecidedPrediction, _Stated):
    earlier: tuple[Earlier, ...] = ()  # other outcomes that seen results gave it

    @property
    def brier(self) -> float | None:
        return brier(self.prediction.p, CREDIT[self.outcome]) if self.outcome in CREDIT else None

    @property
    def strict_brier(self) -> float | None:
        """Without half credit."""
        return brier(self.prediction.p, 0) if self.outcome == "partial" else self.brier

    @property
    def worst_brier(self) -> float:
        """Its worst term over all its outcomes; with no outcome, as wrong as it could be."""
        own = most_wrong(self.prediction.p) if self.brier is None else self.brier
        return max([own, *(each.brier for each in self.earlier)])


@dataclass(frozen=True, kw_only=True)
class ScoredForecast(DecidedForecast, _Stated):
    pass


@dataclass(frozen=True)
class Verdict:
    gates: dict[str, CheckedGate]
    predictions: dict[str, ScoredPrediction]
    forecasts: dict[str, ScoredForecast]
    ranking: Standing | None = None

    @property
    def scored(self) -> list[ScoredPrediction]:
        """The predictions that the mean covers: all but the post hoc ones."""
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
    def at_stake(self) -> list[ScoredPrediction]:
        """Those that the worst case covers. One that had an outcome in time never leaves it."""
        return [each for each in self.predictions.values() if each.earlier or not each.post_hoc]

    @property
    def worst_case_brier(self) -> float | None:
        return _mean([each.worst_brier for each in self.at_stake])


def score(history: History) -> Verdict:
    gates = {name: check_gate(history, history.plan, name) for name in history.plan.gates}
    earlier = earlier_outcomes(history)
    stated = standings(history)
    for name in (name for name in earlier if name not in stated):  # as a merge may bring about
        why = "It was withdrawn after results had given it an outcome"
        stated[name] = replace(earlier[name][0].standing, post_hoc_reason=why)
    predictions, forecasts = {}, {}
    for name, standing in stated.items():
        plan = standing.lock.plan
        if name in plan.predictions:
            predictions[name] = _scored(history, name, standing, earlier.get(name, []))
        else:
            decided = decide_forecast(history, plan, name)
            forecasts[name] = ScoredForecast(**_fields(decided), standing=standing)
    return Verdict(gates, predictions, forecasts, ranking_standing(history))


def superseded_verdicts(history: History) -> dict[str, Verdict]:
    """By the digest of each amendment that superseded runs, the verdict just before it."""
    return {lock.digest: score(history.before(lock)) for lock in history.locks if lock.supersedes}


def brier_sentence(verdict: Verdict) -> str:
    """The worst case leads whenever it differs from the mean."""
    if verdict.worst_case_brier is None:
        return "No probability was stated in advance, so there is no Brier score."
    resolved = f"{verdict.resolved} of {verdict.total} resolved"
    tally = Counter(each.outcome for each in verdict.scored)
    strict = f"; {verdict.strict_brier:.3f} without half credit" if tally["partial"] else ""
    if verdict.resolved < verdict.total or verdict.worst_case_brier != verdict.mean_brier:
        mean = f"; their mean is {verdict.mean_brier:.3f}{strict}" if verdict.resolved else ""
        return f"Worst-case Brier score {verdict.worst_case_brier:.3f} ({resolved}{mean})."
    partly = f", and {tally['partial']} in part" if tally["partial"] else ""
    held = f"{tally['true']} of {counted(verdict.total, 'prediction')} held{partly}"
    return f"{held}. Mean Brier score {verdict.mean_brier:.3f} ({resolved}{strict})."


def _scored(
    history: History, name: str, standing: Standing, earlier: list[Earlier]
) -> ScoredPrediction:
    decided = decide_prediction(history, standing.lock.plan, name)
    now = ScoredPrediction(**_fields(decided), standing=standing)
    if not standing.post_hoc:
        earlier = [e for e in earlier if e.outcome != now.outcome or e.brier > now.worst_brier]
    return replace(now, earlier=tuple(earlier))


def _fields(decided: DecidedPrediction | DecidedForecast) -> dict[str, Any]:
    return {field.name: getattr(decided, field.name) for field in fields(decided)}


def _mean(values: list[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return round(fmean(present), 12) if present else None
