"""Every figure that a manuscript may quote, under a key, with the flags that bear on it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from prespec.cards.typography import number
from prespec.cards.view import StudyView
from prespec.plan.operands import spelt
from prespec.plan.schema import Gap
from prespec.registry.formats import Record
from prespec.verdict.contrasts import Contrast
from prespec.verdict.effects import Effect
from prespec.verdict.gaps import ablation_costs
from prespec.verdict.intervals import Estimate
from prespec.verdict.noise import Noise
from prespec.verdict.values import Reading, read_pair, read_study


@dataclass(frozen=True)
class Number:
    key: str
    value: Any  # None while it is unresolved
    shown: str
    flags: tuple[str, ...]

    @property
    def marked(self) -> str:
        if self.value is None:
            return "unresolved"
        return f"{self.shown}†" if self.flags else self.shown

    @property
    def exact(self) -> str:
        if self.value is None:
            return ""
        return self.value if isinstance(self.value, str) else json.dumps(self.value)


def numbers(view: StudyView) -> dict[str, Number]:
    return {each.key: each for each in _Reader(view).everything()}


def arm_key(arm: str, result: str) -> str:
    return f"{spelt(arm)}.{_part(result)}"


def gap_key(gap: Gap) -> str:
    return f"gap/{spelt(gap.start)}/{arm_key(gap.end, gap.result)}"


def effect_key(effect: Effect) -> str:
    parts = re.split(": | → | × ", effect.label.replace("slope per ", "per-"))
    return "/".join(["effect", *map(_part, parts)])


def _part(name: str) -> str:
    """Any other character is spelt by its code, so that TeX can read it and no two names meet."""
    return re.sub(r"[^\w.-]", lambda found: f"+{ord(found[0]):x}+", name, flags=re.ASCII)


class _Reader:
    def __init__(self, view: StudyView) -> None:
        self.view, self.noise = view, Noise(view.history, view.plan)

    def everything(self) -> Iterator[Number]:
        view, history = self.view, self.view.history
        for arm, planned in view.plan.arms.items():
            recorded = (name for run in history.runs(arm) for name in run.results)
            for result in dict.fromkeys([*planned.results, *recorded]):
                yield from self.reading(arm_key(arm, result), view.read(arm, result), [arm])
        about, arms = history.about_study(), list(view.plan.arms)
        for name in dict.fromkeys(
            [*view.plan.study_results, *(n for r in about for n in r.results)]
        ):
            yield from self.reading(f"study.{_part(name)}", read_study(history, name), arms)
        pairs = {(pair, n): None for r in about for pair, found in r.pairs.items() for n in found}
        for pair, name in pairs:
            first, second = pair.split(":")
            key = f"pair/{spelt(first)}/{arm_key(second, name)}"
            yield from self.reading(key, read_pair(history, first, second, name), [first, second])
        yield from self.differences()
        yield from self.predictions()

    def flags(self, arms: Iterable[str], prediction: str = "") -> tuple[str, ...]:
        """Those about the whole study, about one of these arms, or about this prediction."""
        read = set(arms)
        return tuple(
            flag.text
            for flag in self.view.flags
            if read & set(flag.arms)
            or prediction in flag.predictions
            or not (flag.arms or (flag.predictions and flag.kind != "gate-failed"))
        )

    def reading(self, key: str, reading: Reading, arms: list[str]) -> Iterator[Number]:
        flags, result = self.flags(arms), reading.result
        yield Number(key, reading.value, self.view.shown(reading.value, result), flags)
        if isinstance(reading.value, str | list):
            return
        mean = self.view.shown(reading.value, result)
        places = len(mean.partition(".")[2]) if "." in mean and "e" not in mean else None
        yield Number(f"{key}/sd", reading.sd, number(reading.sd, places), flags)
        estimate = Contrast(((reading, 1),), self.noise).estimate
        yield from self.interval(key, estimate, result, flags)

    def interval(
        self, key: str, estimate: Estimate | None, result: str, flags: tuple[str, ...]
    ) -> Iterator[Number]:
        ends = estimate.interval if estimate else (None, None)
        low, high = (self.view.shown(end, result) for end in ends)
        yield Number(f"{key}/low", ends[0], low, flags)
        yield Number(f"{key}/high", ends[1], high, flags)
        yield Number(f"{key}/interval", list(ends) if estimate else None, f"[{low}, {high}]", flags)

    def differences(self) -> Iterator[Number]:
        """Their intervals are corrected, as on the cards."""
        view = self.view
        for each in view.gaps:
            gap, change, ratio = each.gap, each.difference.change, each.difference.ratio
            key = gap_key(gap)
            flags = self.flags([gap.start, gap.end])
            yield Number(key, change, view.shown(change, gap.result, signed=True), flags)
            yield from self.interval(key, each.corrected, gap.result, flags)
            percent = None if ratio is None else 100 * (ratio - 1)
            yield Number(f"{key}/percent", percent, f"{number(percent, 1, signed=True)}%", flags)
        for effect in view.effects:
            key, flags = effect_key(effect), self.flags(_arms(effect.runs))
            shown = view.shown(effect.value, effect.result, signed=True)
            yield Number(key, effect.value, shown, flags)
            yield from self.interval(key, effect.corrected, effect.result, flags)
        for name, cost in ablation_costs(view.history).items():
            yield from self.reading(f"ablated/{name}", cost.switched_off.end, [cost.ablation.arm])

    def predictions(self) -> Iterator[Number]:
        verdict = self.view.verdict
        for name, each in verdict.predictions.items():
            flags = self.flags(_arms([run for c in each.clauses for run in c.runs]), name)
            asides = {"post hoc": each.post_hoc, "close call": bool(each.close)}
            yield _outcome(f"prediction/{name}", each.outcome, asides, flags)
            yield Number(f"prediction/{name}/p", each.prediction.p, number(each.prediction.p), ())
            for i, comparison in enumerate(each.comparisons, 1):
                key = f"prediction/{name}/{i}"
                yield Number(key, comparison.value, number(comparison.value), flags)
                yield from self.interval(key, comparison.estimate, "", flags)
        for name, forecast in verdict.forecasts.items():
            found, key = forecast.evaluation, f"forecast/{name}"
            flags = self.flags(_arms(found.runs), name)
            yield _outcome(key, forecast.outcome, {"post hoc": forecast.post_hoc}, flags)
            yield Number(f"{key}/value", found.value, number(found.value), flags)
        if verdict.total:
            # The worst case is the score. It is the mean, too, once nothing is left open.
            every = tuple(flag.text for flag in self.view.flags)
            score = verdict.worst_case_brier
            shown = number(score, 3) + ("" if score == verdict.mean_brier else " at worst")
            yield Number("brier", score, shown, every)


def _arms(runs: Sequence[Record]) -> set[str]:
    return {run.arm for run in runs}


def _outcome(key: str, outcome: str, asides: dict[str, bool], flags: tuple[str, ...]) -> Number:
    said = ", ".join(aside for aside, applies in asides.items() if applies)
    shown = f"{outcome} ({said})" if said else outcome
    return Number(key, None if outcome == "unresolved" else shown, shown, flags)
