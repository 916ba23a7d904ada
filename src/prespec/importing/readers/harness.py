"""The results file of lm-evaluation-harness, with the samples beside it as test items.

A column is `TASK.METRIC`, followed by `,FILTER` for any filter but `none`. Where there is only
one task, `METRIC` names it too.
"""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from prespec.errors import BadInput
from prespec.importing.readers.table import Row, Table
from prespec.plan.configs import flatten

Scores = dict[str, dict[str, float]]  # by "METRIC,FILTER", then by item


def is_results(document: Mapping[str, Any]) -> bool:
    return isinstance(document.get("results"), dict) and {"versions", "n-shot"} <= document.keys()


def read(path: Path, document: Mapping[str, Any]) -> Table:
    tasks = document["results"]
    context = flatten({"config": document.get("config") or {}})
    # It has four seeds, and none of them need be the study's.
    context = {key: value for key, value in context.items() if not key.endswith("seed")}
    context["start_time"] = document.get("date")
    samples = {task: _samples(path, task) for task in tasks}
    summary: dict[str, Any] = {}
    items: dict[str, dict[str, float]] = defaultdict(dict)
    for task, metrics in tasks.items():
        leaves = list(_leaves(task, document.get("group_subtasks") or {}))
        for key in (key for key in metrics if "," in key):
            scores = {
                f"{leaf}/{item}": score
                for leaf in leaves
                for item, score in samples.get(leaf, {}).get(key, {}).items()
            }
            short = key.removesuffix(",none")
            for heading in [f"{task}.{short}", *([short] if len(tasks) == 1 else [])]:
                if not _is_mean(metrics[key], scores):  # such as a perplexity, or BLEU
                    summary[heading] = metrics[key]
                    continue
                for item, score in scores.items():
                    items[item][heading] = score
    rows = [Row("samples", {"item": item, **scores}, context) for item, scores in items.items()]
    return Table([*rows, Row("results", summary, context)], is_log=True)


def _leaves(task: str, groups: Mapping[str, list[str]]) -> Iterator[str]:
    if not groups.get(task):
        yield task
    for member in groups.get(task) or ():
        yield from _leaves(member, groups)


def _is_mean(reported: Any, scores: Mapping[str, float]) -> bool:
    if not scores or not isinstance(reported, int | float):
        return False
    return math.isclose(fmean(scores.values()), reported, rel_tol=1e-9)


def _samples(results: Path, task: str) -> Scores:
    """Documents pair by their hash. A task may hold one twice, so each is numbered."""
    file = results.with_name(f"samples_{task}_{results.stem.rpartition('_')[2]}.jsonl")
    scores: Scores = defaultdict(dict)
    if not file.exists():
        return scores
    seen = Counter[tuple[str, str]]()
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                sample = json.loads(line)
                document, filter_ = sample["doc_hash"], sample.get("filter", "none")
            except ValueError, KeyError, TypeError:
                raise BadInput(f"line {number} of {file.name} is not a sample.") from None
            seen[document, filter_] += 1
            for metric in sample.get("metrics") or sample:
                if isinstance(sample.get(metric), int | float):
                    item = f"{document}/{seen[document, filter_]}"
                    scores[f"{metric},{filter_}"][item] = float(sample[metric])
    return scores
