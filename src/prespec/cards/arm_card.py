"""An arm's card: a model card where it trained a model, and a short form where it did not."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from prespec.cards.dossier import Dossier, load_dossier
from prespec.cards.old_figures import Drawn, draw_figures, figures_of_arm, sheets
from prespec.cards.rendering import markdown
from prespec.cards.rows import is_plottable
from prespec.cards.text import Markdown, code, one_line, size, table
from prespec.plan.workspace import Workspace
from prespec.registry.formats import ModelInfo, Record

HUB_TASKS = {"language-model": "text-generation", "autoencoder": "feature-extraction"}
# Markdown would read these before the mathematics does, so they are written by name.
TEX_NAMES = {
    "<": "lt",
    ">": "gt",
    r"\,": "thinspace",
    r"\{": "lbrace",
    r"\}": "rbrace",
    r"\|": "Vert",
}
_NOT_IN_MARKDOWN = re.compile("|".join(map(re.escape, TEX_NAMES)))


@dataclass(frozen=True)
class Export:
    """What is known only once a model has been exported."""

    code: Sequence[tuple[str, int, str]]  # each file's path, size and SHA-256
    requirements: Sequence[str]
    changed: Sequence[str] = ()  # modules that are not as the run had them


def exported_card(
    workspace: Workspace, study: str, scale: str, run: Record, export: Export
) -> dict[str, bytes]:
    """README.md and its figures for one run's weights. It links to nothing outside itself."""
    dossier = load_dossier(workspace, study, scale, linked=False)
    figures = figures_of_arm(dossier, run.subject, draw_figures(dossier))
    files = sheets(figures)
    files["README.md"] = arm_card(dossier, run.subject, figures, run, export) + "\n"
    return {path: content.encode() for path, content in files.items()}


def arm_card(
    d: Dossier,
    arm: str,
    figures: list[Drawn],
    run: Record | None = None,
    export: Export | None = None,
) -> str:
    """By default it describes the weights of the arm's first seed that has any."""
    runs = d.history.runs(arm)
    run = run or next((each for each in runs if each.model), runs[0] if runs else None)
    found = [name for each in runs for name in each.results]
    body = markdown(
        "arm",
        d=d,
        arm=arm,
        run=run,
        model=run and run.model,
        export=export,
        figures=figures,
        results=list(dict.fromkeys([*d.columns, *d.plan.arms[arm].results, *found])),
        equation=_equation(d.card.model.equation),
        files=_files([(name, f.bytes, f.sha256) for name, f in run.files.items()]) if run else "",
        code_files=_files(export.code) if export else "",
    )
    return f"---\n{_front_matter(d, run, run.model)}\n---\n\n{body}" if run and run.model else body


def _equation(latex: str) -> Markdown:
    safe = _NOT_IN_MARKDOWN.sub(lambda found: f"\\{TEX_NAMES[found[0]]} ", one_line(latex))
    return Markdown(f"$$\n{safe.replace('$', '')}\n$$" if safe else "")


def _files(files: Sequence[tuple[str, int, str]]) -> Markdown:
    rows = [[code(path), size(count), code(sha)] for path, count, sha in files]
    return table(["File", "Size", "SHA-256"], rows, "lrl")


def _front_matter(d: Dossier, run: Record, model: ModelInfo) -> str:
    """Hugging Face's metadata. The metrics are those of these weights, not a mean over seeds."""
    about, plan = d.card.model, d.plan
    dataset = about.dataset or plan.arms[run.subject].pool or "unspecified"
    result = {
        "task": {"type": HUB_TASKS.get(model.task, model.task)},
        "dataset": {"name": dataset, "type": plan.arms[run.subject].pool or dataset},
        "metrics": [
            {"type": name, "value": run.results[name], "name": d.label(name)}
            for name in d.columns
            if is_plottable(run.results.get(name))
        ],
    }
    index = {"name": f"{plan.study}-{plan.scale}-{run.subject}", "results": [result]}
    metadata = {
        "language": about.language,
        "license": about.license,
        "pipeline_tag": HUB_TASKS.get(model.task),
        "tags": list(dict.fromkeys(["prespec", *about.tags])),
        "model-index": [index] if result["metrics"] else None,
    }
    return "\n".join(_yaml({key: value for key, value in metadata.items() if value}))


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
        return [json.dumps(one_line(value), ensure_ascii=False).replace("<", "\\u003c")]
    digits = json.dumps(value)
    return [digits if "." in digits or not isinstance(value, float) else digits.replace("e", ".0e")]
