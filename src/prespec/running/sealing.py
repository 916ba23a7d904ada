"""Turns an attempt's journal and files into its record, also after its command was killed."""

import math
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prespec.context import JOURNAL
from prespec.errors import PrespecError
from prespec.layout import ATTEMPTS, RUNS
from prespec.masking import Redactor
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Evidence, ModelInfo, Record
from prespec.registry.history import History, add_record, load_history
from prespec.registry.items import write_items
from prespec.running import workdirs
from prespec.running.code.bundle import model_code
from prespec.running.ending import Ending, ending_path, read_ending, shortened
from prespec.running.files import files_to_record, keep_files
from prespec.running.journal import Journal, Tail
from prespec.running.logged import logged_parameters
from prespec.running.thinning import thin_curves, thin_tables, write_whole_tables
from prespec.running.watching.attempts import as_read
from prespec.running.watching.attempts import gather as gather_inputs
from prespec.running.workdirs import FILES
from prespec.wording import listed

UNASKED_SHOWN = 8


def ended(draft: Record, ending: Ending, seconds: float) -> Record:
    kernels = {"deterministic": ending.deterministic} if ending.deterministic else {}
    return draft.model_copy(
        update={
            "status": ending.status,
            "reason": _joined(ending.reason, draft.reason),
            "seconds": round(draft.seconds + seconds, 2),
            "hardware": draft.hardware | kernels,
        }
    )


@dataclass(frozen=True)
class Sealer:
    workspace: Workspace
    redactor: Redactor
    say: Callable[[str], None]

    def seal(self, history: History, draft: Record, folder: Path, log: str = "") -> Record:
        """`draft` says how the process ended. The folder is left as it is."""
        plan, root = history.lock_of(draft).plan, self.workspace.root
        try:
            record, evidence = self.gather(plan, draft, folder, log, history.folder)
            if record.ended:
                parent = root / RUNS / plan.study / plan.scale / draft.key.folder
                keep_files(folder / FILES, record.files, parent, root)
            return add_record(history, record, evidence)
        except ValueError as error:  # such as text that is not Unicode; the other runs must go on
            reason = self.redactor.reason(f"a record cannot hold what it reported: {error!a:.300}")
            changes = {"status": "failed", "reason": reason, "results": _plain_numbers(folder)}
            failed = draft.model_copy(update=changes)
            return add_record(history, failed, Evidence())
        except OSError as error:
            raise PrespecError(
                f"cannot seal {plan.study}/{draft.label}: {error}. Its work is kept in "
                f"{folder.relative_to(root)}, and earlier records are intact. Put that right, and "
                "the same command seals it."
            ) from None

    def tidy(self, record: Record, folder: Path) -> Path | None:
        """Empty a sealed attempt's folder unless it can resume. Says where its work stays."""
        if workdirs.can_resume(record, folder):
            return folder.relative_to(self.workspace.root)
        if record.ended:
            workdirs.clear(folder)
            return None
        return workdirs.set_aside(self.workspace.root, folder)

    def settle(self, history: History, folder: Path) -> Record | None:
        """Seal a claimed folder's last attempt if a kill prevented that.

        Returns that attempt if it can resume. Otherwise the folder is empty afterwards.
        """
        record = self._record_of(history, folder)
        if record and workdirs.can_resume(record, folder):
            return record
        if record and record.ended:
            workdirs.clear(folder)
        self.set_aside(folder)
        return None

    def set_aside(self, folder: Path) -> None:
        if aside := workdirs.set_aside(self.workspace.root, folder):
            self.say(f"The files of an earlier attempt are kept in {aside}")

    def settle_killed(self, history: History) -> None:
        """Put on record every attempt at this study and scale whose command has died."""
        top = self.workspace.root.joinpath(ATTEMPTS, *history.folder.parts[-2:])
        for folder in list(workdirs.with_drafts(top)):
            if lock := workdirs.claim(folder):
                with lock:
                    self.settle(history, folder)

    def gather(
        self, plan: Plan, draft: Record, folder: Path, log: str = "", items_in: Path | None = None
    ) -> tuple[Record, Evidence]:
        """What would be recorded. Item scores go to `items_in`; all else stays within `folder`."""
        journal, redactor = Journal.whole(folder / JOURNAL), self.redactor
        refused: list[str] = []
        fields: dict[str, Any] = redactor.data(
            {
                "results": _values(journal.results, refused),
                "pairs": {name: _values(each, refused) for name, each in journal.pairs.items()},
                "ablated": {name: _values(each, refused) for name, each in journal.ablated.items()},
            }
        )
        fields["parameters"] = redactor.settings(logged_parameters(folder))
        fields["inputs"] = gather_inputs(folder)
        fields["code"] = as_read(draft.code, fields["inputs"], folder)
        fields["items"] = write_items(items_in or folder, journal.items.values())
        fields["by_seed"] = {
            name: {int(seed): value for seed, value in _values(values, refused).items()}
            for name, values in journal.by_seed.items()
        }
        record = draft.model_copy(update=fields)
        evidence = self._evidence(plan, record, journal, folder / FILES)
        if record.ended:
            files = files_to_record(folder / FILES, plan.files)
            record = record.model_copy(update={"files": files, "model": self._model(journal)})
            record = _checked(plan, record, journal)
        unfit = refused and f"left out {listed(refused)}: not a number, a list of numbers or text"
        reason = shortened(redactor.reason(_joined(record.reason, unfit or "")))
        if draft.status == "failed":
            evidence = evidence.model_copy(update={"log": redactor.reason(log)})
        return record.model_copy(update={"reason": reason}), evidence

    def _evidence(self, plan: Plan, record: Record, journal: Journal, files: Path) -> Evidence:
        files.mkdir(parents=True, exist_ok=True)
        curves, long_curves = thin_curves(journal.curves, plan.curves, files)
        whole = self.redactor.data(journal.tables) if record.ended else {}
        tables, long_tables = thin_tables(whole)
        if long_tables:
            write_whole_tables({name: whole[name] for name in long_tables}, files)
        thinned = {"curves": long_curves, "tables": long_tables}
        return Evidence(
            curves=curves, tables=tables, thinned={kind: n for kind, n in thinned.items() if n}
        )

    def _model(self, journal: Journal) -> ModelInfo | None:
        if not journal.model:
            return None
        model = ModelInfo(**journal.model)
        return model.model_copy(update={"code": list(model_code(model, self.workspace.root).files)})

    def _record_of(self, history: History, folder: Path) -> Record | None:
        if not (draft := workdirs.read_draft(folder)):
            return None
        history = history.refreshed()
        record = next((r for r in history.records if r.attempt == draft.attempt), None)
        if record or draft.lock not in history.position:
            return record
        if not draft.ended:
            plan = history.lock_of(draft).plan
            ending = read_ending(folder, 1 if draft.key.is_study else plan.processes * plan.nodes)
            if not ending or ending.status == "stopped":
                ending = Ending("stopped", "killed before it could seal its record")
            written = [ending_path(folder)] if ending.status != "stopped" else folder.iterdir()
            times = [path.stat().st_mtime for path in written if path.exists()]
            draft = ended(draft, ending, max(0, max(times, default=0) - draft.started.timestamp()))
        return self.seal(history, draft, folder)


def settle_killed(workspace: Workspace, study: str, scale: str) -> None:
    sealer = Sealer(workspace, Redactor(workspace.root), print)
    sealer.settle_killed(load_history(workspace, study, scale))


def _checked(plan: Plan, record: Record, journal: Journal) -> Record:
    """A run is complete only if its declared evidence is all here, and finite."""
    required = plan.required(record.key)
    declared = [] if record.key.is_study else required.results
    wanted: list[tuple[list[str], Container[str]]] = [
        (required.results, record.results),
        (required.curves, journal.curves),
        (required.files, record.files),
    ]
    if record.key.is_study:
        wanted.append(
            (plan.pair_results, {name for each in record.pairs.values() for name in each})
        )
    missing = [name for names, found in wanted for name in names if name not in found]
    status, reason = record.status, ""
    lost = [name for name in declared if record.results.get(name, 0) is None]
    if status == "complete" and lost:
        status, reason = "diverged", f"not finite: {', '.join(lost)}"
    elif status == "complete" and missing:
        status, reason = "incomplete", f"it lacks {', '.join(missing)}"
        unasked = [name for name in record.results if name not in declared]
        if unasked and not plan.command:  # a script's worker has said where else they appear
            reason += f"; it reported {', '.join(unasked[:UNASKED_SHOWN])}"
    changes = {"status": status, "reason": _joined(reason, record.reason), "missing": missing}
    return record.model_copy(update=changes)


def _plain_numbers(folder: Path) -> dict[str, Any]:
    """The results that any record can hold. A retry must not hide them."""
    results: dict[str, Any] = {}
    for event in Tail(folder / JOURNAL).read():
        results |= event["values"] if event["event"] == "result" else {}
    numbers = {name: value for name, value in results.items() if isinstance(value, int | float)}
    return {name: _number(value) for name, value in numbers.items() if name.isprintable()}


def _joined(*reasons: str) -> str:
    return "; ".join(filter(None, reasons))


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
