"""A model card's front matter, in Hugging Face's format."""

import json
from typing import Any

from prespec.cards.blocks import single_spaced
from prespec.cards.view import StudyView
from prespec.registry.formats import ModelInfo, Record

HUB_TASKS = {"language-model": "text-generation", "autoencoder": "feature-extraction"}


def front_matter(view: StudyView, run: Record, model: ModelInfo) -> str:
    """The metrics are those of these weights, not a mean over seeds."""
    about, plan = view.card.model, view.plan
    pool = plan.arms[run.arm].pool
    name = about.dataset or pool or "unspecified"
    digest = run.data.get(f"pools/{pool}")
    # The kit scores a model on its pool's validation split. Of other data nothing is known.
    split = about.split or (digest and "validation")
    result = {
        "task": {"type": HUB_TASKS.get(model.task, model.task)},
        "dataset": _given({"name": name, "type": pool or name, "split": split, "revision": digest}),
        "metrics": [
            {"type": column, "value": run.results[column], "name": view.label(column)}
            for column in view.columns
            if isinstance(run.results.get(column), int | float)
        ],
    }
    index = {"name": f"{plan.study}-{plan.scale}-{run.arm}", "results": [result]}
    metadata = {
        "language": about.language,
        "license": about.license,
        "pipeline_tag": HUB_TASKS.get(model.task),
        "tags": list(dict.fromkeys(["prespec", *about.tags])),
        "model-index": [index] if result["metrics"] else None,
    }
    return "\n".join(["---", *_yaml(_given(metadata)), "---"])


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _yaml(value: Any) -> list[str]:
    """Block YAML that versions 1.1 and 1.2 read alike: strings are quoted, floats have a dot."""
    if isinstance(value, list):
        return [
            ("  " if i else "- ") + line for item in value for i, line in enumerate(_yaml(item))
        ]
    if isinstance(value, dict):
        lines = []
        for key, item in value.items():
            nested = isinstance(item, list | dict)
            inner = _yaml(item)
            lines += [f"{key}:", *("  " + x for x in inner)] if nested else [f"{key}: {inner[0]}"]
        return lines
    if isinstance(value, str):
        quoted = json.dumps(single_spaced(value).strip(), ensure_ascii=False)
        return [quoted.replace("<", "\\u003c")]
    digits = json.dumps(value)
    return [digits if "." in digits or not isinstance(value, float) else digits.replace("e", ".0e")]
