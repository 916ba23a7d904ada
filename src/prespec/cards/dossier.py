"""All that the cards of one study at one scale are made from, and how they cite it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from prespec.cards import text
from prespec.cards.text import Markdown, joined, link, number
from prespec.errors import BadInput, unknown
from prespec.plan.claims import STUDY
from prespec.plan.presentation import Presentation
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Evidence, Lock, Record
from prespec.registry.history import History, load_history
from prespec.verdict.controls import Unshared, protocol
from prespec.verdict.evaluate import Evaluation, evaluate
from prespec.verdict.gaps import PricedGap, Rung, gaps, ranking
from prespec.verdict.prose import fill
from prespec.verdict.replication import Replication, replications
from prespec.verdict.scoring import Verdict, score
from prespec.verdict.values import Reading, read

NOT_GIVEN = "–"


@dataclass(frozen=True)
class Dossier:
    history: History
    card: Presentation
    interpretation: str = ""
    beside: "Dossier | None" = None
    folder: str | None = ""  # of its cards, seen from the page; None where links would be dead

    @property
    def plan(self) -> Plan:
        return self.history.plan

    @cached_property
    def verdict(self) -> Verdict:
        return score(self.history)

    @cached_property
    def gaps(self) -> list[PricedGap]:
        return gaps(self.history)

    @cached_property
    def ranking(self) -> list[Rung]:
        return ranking(self.history)

    @cached_property
    def replications(self) -> list[Replication]:
        return replications(self.history)

    @cached_property
    def protocol(self) -> tuple[dict[str, Any], dict[str, Unshared]]:
        return protocol(self.plan)

    @cached_property
    def roles(self) -> defaultdict[str, list[Record]]:
        """All records, by the part that they play."""
        found: defaultdict[str, list[Record]] = defaultdict(list)
        for record in self.history.records:
            found[self.history.role(record)].append(record)
        return found

    @cached_property
    def unrun(self) -> list[tuple[str, int]]:
        return self.history.unrun

    @cached_property
    def headline(self) -> Markdown:
        """The author's finding is not stated while any figure in it is missing."""
        parts = fill(self.history, self.card.headline)
        if any(not isinstance(part, str) and part.evaluation.lacks for part in parts):
            return Markdown("")
        return self.prose(self.card.headline, linked=False)

    @cached_property
    def runs(self) -> list[Record]:
        """The counted runs of all arms."""
        return [run for arm in self.plan.arms for run in self.history.runs(arm)]

    @cached_property
    def _evidence(self) -> dict[str, Evidence]:
        return {}

    def evidence(self, record: Record) -> Evidence:
        """Read once, and only for the runs that a figure shows."""
        if record.id not in self._evidence:
            self._evidence[record.id] = self.history.evidence(record)
        return self._evidence[record.id]

    @cached_property
    def labels(self) -> dict[str, str]:
        named = {name: column.label for name, column in self.card.columns.items() if column.label}
        return {"arm": "Arm", "step": "Step"} | self.card.labels | named

    @cached_property
    def columns(self) -> list[str]:
        """The results in the table of arms."""
        textual = {k for run in self.runs for k, v in run.results.items() if isinstance(v, str)}
        numeric = [name for name in self.plan.results[1:] if name not in textual]
        return list(self.card.columns) or [self.plan.results[0], *numeric]

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def shown(self, value: Any, result: str, signed: bool = False) -> str:
        column = self.card.columns.get(result)
        return number(value, column.digits if column else None, signed)

    def read(self, arm: str, result: str) -> Reading:
        return read(self.history, arm, result)

    def evaluated(self, expression: str, field: str) -> Evaluation:
        try:
            return evaluate(self.history, expression)
        except BadInput as error:
            raise self.fault(field, error) from None

    def fault(self, field: str, cause: object) -> BadInput:
        where = f"registry/{self.plan.study}/study.yaml"
        return BadInput(f"{where}: card.{field}, at scale {self.plan.scale}: {cause}")

    def page(self, name: str) -> str:
        return "" if self.folder is None else self.folder + name

    def file(self, sealed: Record | Lock) -> str:
        folder = f"../../../registry/{self.plan.study}/{self.plan.scale}"
        return "" if self.folder is None else f"{folder}/{sealed.path}"

    def arm(self, name: str) -> Markdown:
        return link(name, self.page(f"{name}.md"))

    def cite(self, words: object, runs: Iterable[Record]) -> Markdown:
        """Words that link to the one record behind them, or to the list of several."""
        records = list({run.id: run for run in runs}.values())
        subjects = {record.subject for record in records}
        if len(records) <= 1:
            return link(words, self.file(records[0]) if records else "")
        one_arm = len(subjects) == 1 and STUDY not in subjects
        return link(words, self.page(f"{records[0].subject if one_arm else 'RESULT'}.md#runs"))

    def cell(self, reading: Reading, spread: bool = True) -> Markdown:
        """A mean with its standard deviation or, while seeds are missing, the seeds so far."""
        result = reading.result
        if reading.value is not None:
            mean = self.shown(reading.value, result)
            if not (spread and reading.sd):
                return self.cite(mean, reading.runs)
            places = len(mean.partition(".")[2]) if "e" not in mean else None
            return joined([self.cite(mean, reading.runs), f"±{number(reading.sd, places)}"], " ")
        if any(run.status == "diverged" for run in reading.runs):
            return self.cite("diverged", [r for r in reading.runs if r.status == "diverged"])
        known = [
            (r, v) for r, v in zip(reading.runs, reading.values, strict=False) if v is not None
        ]
        if not known:
            arm = self.plan.arms.get(reading.subject)
            expected = not self.plan.source and (arm is None or result in arm.results)
            return Markdown(text.MISSING if expected or not reading.runs else NOT_GIVEN)
        so_far = [self.cite(f"seed {r.seed}: {self.shown(v, result)}", [r]) for r, v in known]
        is_text = isinstance(known[0][1], str)
        return text.stacked([*so_far[:3], "" if is_text else "mean missing"])

    def prose(self, source: str, linked: bool = True) -> Markdown:
        """An author's Markdown with its figures filled in, each linked to its runs."""
        written = ""
        for part in fill(self.history, source):
            if isinstance(part, str):
                written += part
                continue
            words = re.sub(r"(?<![\w-])-(?=\d)", "−", part.text)
            if written.count("`") % 2:
                written += words
            elif linked and written.count("[") == written.count("]") and written[-1:] != "!":
                written += self.cite(words, part.evaluation.runs)
            else:
                written += text.escaped(words)
        return text.prose(written)


def load_dossier(workspace: Workspace, study: str, scale: str, linked: bool = True) -> Dossier:
    """The plan comes from the lock. The study file adds only what is not frozen."""

    def load(name: str, folder: str, beside: Dossier | None = None) -> Dossier:
        card, interpretation = _presentation(workspace, study, name)
        history = load_history(workspace, study, name)
        return Dossier(history, card, interpretation, beside, folder if linked else None)

    other = _presentation(workspace, study, scale)[0].beside
    if other in ("", scale):
        return load(scale, "")
    if (study, other) in workspace.frozen():
        beside = load(other, f"../{other}/")
        return load(scale, "", beside if beside.runs else None)
    alone = load(scale, "")
    if other not in workspace.scales(study):
        raise alone.fault("beside", unknown("scale", other, workspace.scales(study)))
    return alone


def _presentation(workspace: Workspace, study: str, scale: str) -> tuple[Presentation, str]:
    if study not in workspace.studies() or scale not in workspace.scales(study):
        return Presentation(), ""
    today = workspace.study(study, scale)
    return today.card, today.interpretation
