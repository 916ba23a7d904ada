"""Turns an attempt's journal and files into its record."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prespec.context import JOURNAL
from prespec.errors import PrespecError
from prespec.layout import RUNS
from prespec.masking import Redactor
from prespec.plan.keys import RunKey
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Evidence, ModelInfo, Record
from prespec.registry.history import seal
from prespec.running.code.bundle import model_code
from prespec.running.files import hash_files, keep_files
from prespec.running.journal import Journal

UNASKED_SHOWN = 8


def ended(draft: Record, status: str, reason: str, seconds: float) -> Record:
    return draft.model_copy(
        update={
            "status": status,
            "reason": "; ".join(filter(None, [reason, draft.reason])),
            "seconds": round(draft.seconds + seconds, 2),
        }
    )


def seal_attempt(
    workspace: Workspace, plan: Plan, draft: Record, folder: Path, log: str = ""
) -> Record:
    """`draft` says how the process ended. A run is complete only if its evidence is all here."""
    redactor = Redactor(workspace.root)
    try:
        return seal(workspace, plan, *_gather(workspace, plan, draft, folder, log, redactor))
    except ValueError as error:  # such as text that is not Unicode; the other runs must go on
        reason = redactor.reason(f"a record cannot hold what it reported: {error!a:.300}")
        failed = draft.model_copy(update={"status": "failed", "reason": reason})
        return seal(workspace, plan, failed, Evidence())
    except OSError as error:
        raise PrespecError(
            f"cannot seal {plan.study}/{draft.label}: {error}. Its work is kept and earlier "
            "records are intact. Put that right and run the same command again."
        ) from None


def _gather(
    workspace: Workspace, plan: Plan, draft: Record, folder: Path, log: str, redactor: Redactor
) -> tuple[Record, Evidence]:
    journal = Journal(folder / JOURNAL)
    journal.read()
    refused: list[str] = []
    fields: dict[str, Any] = redactor.data(
        {
            "results": _values(journal.results, refused),
            "pairs": {name: _values(values, refused) for name, values in journal.pairs.items()},
            "ablated": {name: _values(values, refused) for name, values in journal.ablated.items()},
        }
    )
    status, reasons = draft.status, [draft.reason]
    if refused:
        reasons.append(f"left out {', '.join(refused)}: not a number, a list of numbers or text")
    if draft.ended:
        fields["files"] = hash_files(folder / "files")
        if journal.model:
            model = ModelInfo(**journal.model)
            code = list(model_code(model, workspace.root).files)
            fields["model"] = model.model_copy(update={"code": code})
        fields["missing"] = _missing(plan, draft.key, fields, journal)
        declared = plan.arms[draft.arm].results if not draft.key.is_study else []
        lost = [name for name in declared if fields["results"].get(name, 0) is None]
        if status == "complete" and lost:
            status, reasons = "diverged", [f"not finite: {', '.join(lost)}", *reasons]
        elif status == "complete" and fields["missing"]:
            status, reasons = "incomplete", [f"it lacks {', '.join(fields['missing'])}", *reasons]
            if unasked := [name for name in fields["results"] if name not in declared]:
                reasons.insert(1, f"it reported {', '.join(unasked[:UNASKED_SHOWN])}")
        slot = Path(plan.study, plan.scale, draft.key.folder)
        keep_files(folder / "files", fields["files"], workspace.root / RUNS / slot)
    fields |= {"status": status, "reason": redactor.reason("; ".join(filter(None, reasons)))}
    evidence = Evidence(
        curves={name: sorted(points.items()) for name, points in journal.curves.items()},
        tables=redactor.data(journal.tables) if draft.ended else {},
        log=redactor.reason(log) if status == "failed" else "",
    )
    return draft.model_copy(update=fields), evidence


def _missing(plan: Plan, key: RunKey, fields: Mapping[str, Any], journal: Journal) -> list[str]:
    if key.is_study:
        of_pairs = {name for values in fields["pairs"].values() for name in values}
        wanted = [(plan.study_results, fields["results"]), (plan.pair_results, of_pairs)]
    else:
        wanted = [
            (plan.arms[key.arm].results, fields["results"]),
            (plan.curves, journal.curves),
            (plan.files, fields["files"]),
        ]
    return [name for names, found in wanted for name in names if name not in found]


def _values(reported: Mapping[str, Any], refused: list[str]) -> dict[str, Any]:
    """What a record can hold. The names of other values are added to `refused`."""
    kept: dict[str, Any] = {}
    for name, value in reported.items():
        if isinstance(value, str):
            kept[name] = value
        elif isinstance(value, int | float):
            kept[name] = _number(value)
        elif isinstance(value, list) and all(isinstance(v, int | float | None) for v in value):
            kept[name] = [_number(item) for item in value]
        else:
            refused.append(name)
    return kept


def _number(value: float | None) -> float | None:
    if isinstance(value, int):
        return int(value)  # a bool too
    return value if value is not None and math.isfinite(value) else None
