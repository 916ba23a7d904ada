"""Writes data/metrics/, which `dvc metrics show` and `dvc plots show` read, from the registry."""

import csv
import json
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

from prespec.layout import METRICS
from prespec.registry.history import History
from prespec.verdict.values import read

UNSAFE = re.compile(r"[^\w-]")  # in a file name
MOST_POINTS = 500  # for each arm, in one plot

# DVC's own templates draw a line for each revision; a study needs one for each arm.
TEMPLATE = {
    "$schema": "https://vega.github.io/schema/vega-lite/v5.json",
    "data": {"values": "<DVC_METRIC_DATA>"},
    "title": "<DVC_METRIC_TITLE>",
    "width": 360,
    "height": 240,
    "mark": {"type": "line", "tooltip": True},
    "encoding": {
        "x": {"field": "<DVC_METRIC_X>", "type": "quantitative"},
        "y": {"field": "<DVC_METRIC_Y>", "type": "quantitative", "scale": {"zero": False}},
        "color": {"field": "arm", "type": "nominal"},
        "strokeDash": {"field": "rev", "type": "nominal"},
    },
}


def write_metrics(root: Path, histories: Iterable[History]) -> None:
    """Each arm's headline result, and each curve averaged over seeds."""
    folder = root / METRICS
    shutil.rmtree(folder / "curves", ignore_errors=True)
    (folder / "curves").mkdir(parents=True)
    results = {}
    for history in histories:
        plan, headline = history.plan, history.plan.results[0]
        means = {arm: read(history, arm, headline).value for arm in plan.arms}
        results[plan.study] = {
            arm: {headline: mean} for arm, mean in means.items() if isinstance(mean, int | float)
        }
        for name, rows in _curves(history).items():
            path = folder / "curves" / f"{plan.study}.{UNSAFE.sub('_', name)}.csv"
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("arm", "step", "value"), *rows])
    (folder / "results.json").write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
    (folder / "curves.vl.json").write_text(json.dumps(TEMPLATE, indent=1) + "\n", encoding="utf-8")


def _curves(history: History) -> dict[str, list[tuple[str, float, float]]]:
    """The declared curves or, where none is declared, all of them."""
    rows: dict[str, list[tuple[str, float, float]]] = defaultdict(list)
    for arm in history.plan.arms:
        values: dict[str, dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
        for record in history.runs(arm):
            for name, points in history.evidence(record).curves.items():
                for step, value in points:
                    if value is not None and name in (history.plan.curves or [name]):
                        values[name][step].append(value)
        for name, by_step in values.items():
            steps = sorted(by_step)[:: 1 + len(by_step) // MOST_POINTS]
            rows[name] += [(arm, step, fmean(by_step[step])) for step in steps]
    return rows
