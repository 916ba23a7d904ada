"""Charts of a design: the response to each numeric key of a grid, and what each search found."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from prespec.cards.figures.chart import MOST, Chart
from prespec.cards.figures.lines import lines
from prespec.cards.figures.rows import Row, all_positive, is_numeric
from prespec.cards.figures.series import Style, sentences
from prespec.cards.typography import in_sentence
from prespec.cards.view import StudyView
from prespec.plan.presentation import Lines
from prespec.registry.searches import SearchResult
from prespec.verdict.effects import level_means
from prespec.wording import counted, listed

Titled = tuple[str, Chart]


def is_dose(levels: Sequence[Any]) -> bool:
    return is_numeric(levels) and len(set(levels)) > 2


def suits_log_axis(levels: Sequence[Any]) -> bool:
    return is_numeric(levels) and all_positive(levels) and max(levels) >= 8 * min(levels)


def axis_first(keys: dict[str, list[Any]]) -> list[str]:
    """The key that best suits an axis, and then the others from most levels to fewest."""
    return sorted(keys, key=lambda key: (not is_dose(keys[key]), -len(keys[key])))


def doses(view: StudyView) -> Iterator[Titled]:
    """For a grid of several keys. With one key, the arms themselves make the curve."""
    grid, result = view.plan.grid, view.plan.results[0]
    for key, levels in grid.items():
        if len(grid) < 2 or not is_dose(levels):
            continue
        rows: list[Row] = [
            {"level": mean.levels[0], "seed": seed, "value": value}
            for mean in level_means(view.history, key)
            for seed, value in mean.by_seed.items()
        ]
        style = Style([], {"level": view.label(key), "value": view.label(result)}, ["level"])
        figure = Lines(kind="lines", x="level", y=["value"], log_x=suits_log_axis(levels))
        if chart := lines(figure, rows, style, {}):
            others = listed(other for other in grid if other != key)
            guide = sentences(f"A point is the mean over the levels of {others}.", chart.guide)
            title = f"{view.label(result)} against {in_sentence(view.label(key))}"
            yield title, replace(chart, guide=guide)


def searches(view: StudyView) -> Iterator[Titled]:
    """Searches over the same keys share a chart: a line each, or a panel each for several keys."""
    alike = defaultdict(list)
    for each in view.searches:
        alike[tuple(each.search.over), each.search.result].append(each)
    for (keys, result), found in alike.items():
        size = 12 if len(keys) == 1 else 6
        for start in range(0, min(len(found), MOST["series"]), size):
            if chart := _search(view, found[start : start + size], result):
                yield f"The search over {listed(keys)}", chart


def _search(view: StudyView, found: list[SearchResult], result: str) -> Chart | None:
    rows: list[Row] = []
    for each in found:
        winner = each.winner
        for candidate in each.candidates:
            remark = "the winner" if candidate is winner else ""
            rows += [
                {**candidate.settings, "arm": each.name, "seed": run.seed, "_remark": remark}
                | {"_result": run.results[result]}
                for run in (candidate.runs if candidate.value is not None else ())
            ]
    first = found[0]
    x, *others = axis_first(first.search.over)
    if len(first.candidates) > MOST["series"] * len(first.search.over[x]):
        return None
    figure = Lines(
        kind="lines",
        x=x,
        y=["_result"],
        series=others or ["arm"],
        panels="arm" if others else "",
        log_x=suits_log_axis([level for each in found for level in each.search.over[x]]),
        y_label=view.label(result),
    )
    chart = lines(figure, rows, Style(list(view.plan.arms), view.labels, [x, *others]), {})
    diverged = sum(candidate.diverged for each in found for candidate in each.candidates)
    guide = sentences(
        "A ring marks a search's winner.",
        diverged and f"Not drawn: {counted(diverged, 'candidate')} with no finite result.",
        chart and chart.guide,
    )
    return chart and replace(chart, guide=guide)
