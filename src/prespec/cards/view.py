"""One study at one scale as its cards see it: what they are made from, and how they cite it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from prespec.cards import prose
from prespec.cards.blocks import Block, Text, anchor, link, sentences, stacked
from prespec.cards.typography import NOT_GIVEN, minus, number
from prespec.errors import BadInput, unknown
from prespec.plan.presentation import Presentation
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Evidence, Lock, Record
from prespec.registry.history import History, load_history
from prespec.registry.searches import SearchResult, searches
from prespec.stamps.proof import Proof, proof
from prespec.verdict.controls import Unshared, protocol
from prespec.verdict.effects import Effect, effects
from prespec.verdict.evaluate import Evaluation, evaluate
from prespec.verdict.flag import Flag
from prespec.verdict.flags import flags
from prespec.verdict.gaps import PricedGap, Rung, gaps, ranking
from prespec.verdict.prose import fill
from prespec.verdict.repeats import Repeat, repeats
from prespec.verdict.replication import Replication
from prespec.verdict.scoring import Verdict, score
from prespec.verdict.values import Reading, read
from prespec.wording import MISSING

RESULT, PLAN, DETAILS, RUNS = "RESULT.md", "PREREG.md", "DETAILS.md", "RUNS.md"
REPORT = "report.html"
WITHHELD = "withheld for review"


@dataclass(frozen=True)
class StudyView:
    history: History
    card: Presentation
    interpretation: str = ""
    beside: StudyView | None = None
    folder: str | None = ""  # of its cards, seen from the page; None where links would be dead
    anonymous: bool = False

    @property
    def plan(self) -> Plan:
        return self.history.plan

    @cached_property
    def verdict(self) -> Verdict:
        return score(self.history)

    @cached_property
    def flags(self) -> list[Flag]:
        return flags(self.history, self.verdict)

    @cached_property
    def gaps(self) -> list[PricedGap]:
        return gaps(self.history)

    @cached_property
    def effects(self) -> list[Effect]:
        return effects(self.history)

    @cached_property
    def searches(self) -> list[SearchResult]:
        return searches(self.history)

    @cached_property
    def repeats(self) -> list[Repeat]:
        return repeats(self.history)

    @cached_property
    def proof(self) -> Proof:
        return proof(self.history)

    @cached_property
    def ranking(self) -> list[Rung]:
        return ranking(self.history)

    @cached_property
    def replications(self) -> list[Replication]:
        return [each for repeat in self.repeats for each in repeat.replications]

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
    def runs(self) -> list[Record]:
        """The counted runs of all arms."""
        return [run for arm in self.plan.arms for run in self.history.runs(arm)]

    @cached_property
    def sources(self) -> list[str]:
        """The citations of reported figures."""
        records = [*self.runs, *self.history.about_study()]
        cited = [self.identifying(record.source) for record in records if record.kind == "reported"]
        return [source.rstrip(". ") for source in dict.fromkeys(cited) if source]

    @cached_property
    def by_budget(self) -> dict[str, list[Record]]:
        """The counted runs, by what each recorded that it consumed."""
        groups = defaultdict(list)
        for run in self.runs:
            groups[number(run.results.get(self.card.budget))].append(run)
        return groups

    @cached_property
    def has_seeds(self) -> bool:
        return any(len(self.history.runs(arm)) > 1 for arm in self.plan.arms)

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

    @property
    def interval_name(self) -> str:
        return f"{100 * self.plan.confidence:g}% interval"

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def shown(self, value: Any, result: str, signed: bool = False) -> str:
        column = self.card.columns.get(result)
        return number(value, column.digits if column else None, signed)

    def identifying(self, words: str) -> str:
        """Words that may say who did the study, which an anonymous report leaves out."""
        return WITHHELD if words and self.anonymous else words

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

    def link(self, words: Text, page: str, heading: str = "") -> Text:
        """Words that link to one of this scale's pages."""
        if self.folder is None:
            return words
        return link(words, self.folder + page + (f"#{anchor(heading)}" if heading else ""))

    def file(self, words: Text, sealed: Record | Lock) -> Text:
        folder = f"../../../registry/{self.plan.study}/{self.plan.scale}"
        return words if self.folder is None else link(words, f"{folder}/{sealed.path}")

    def arm(self, name: str) -> Text:
        return self.link(name, arm_file(name)) if name in self.plan.arms else name

    def cite(self, words: Text, runs: Iterable[Record]) -> Text:
        """Words that link to the one record behind them, or to the list of several."""
        records = list({run.id: run for run in runs}.values())
        if len(records) <= 1:
            return self.link(words, RUNS, record_heading(records[0])) if records else words
        first = records[0].arm
        is_one_arm = first in self.plan.arms and all(
            run.key.is_arm and run.arm == first and self.history.role(run) == "counted"
            for run in records
        )
        return self.link(words, RUNS, runs_heading(first) if is_one_arm else "")

    def cell(self, reading: Reading, spread: bool = True) -> Text:
        """A mean with its standard deviation or, while seeds are missing, the seeds so far."""
        result = reading.result
        if reading.value is not None:
            mean = self.shown(reading.value, result)
            places = len(mean.partition(".")[2]) if "e" not in mean else None
            sd = f"±{number(reading.sd, places)}" if spread and reading.sd else ""
            return sentences(self.cite(mean, reading.runs), sd)
        if diverged := [run for run in reading.runs if run.status == "diverged"]:
            return self.cite("diverged", diverged)
        known = [
            (r, v) for r, v in zip(reading.runs, reading.values, strict=False) if v is not None
        ]
        if not known:
            arm = self.plan.arms.get(reading.arm)
            expected = not self.plan.source and (arm is None or result in arm.results)
            return MISSING if expected or not reading.runs else NOT_GIVEN
        so_far = [self.cite(f"seed {r.seed}: {self.shown(v, result)}", [r]) for r, v in known]
        return stacked(*so_far[:3], "" if isinstance(known[0][1], str) else "mean missing")

    def prose(self, source: str) -> list[Block]:
        """An author's Markdown with its figures filled in, each linked to its runs."""
        return prose.parse(
            part if isinstance(part, str) else (self.cite(minus(part.text), part.evaluation.runs),)
            for part in fill(self.history, source)
        )

    def inline(self, source: str) -> Text:
        return prose.run_together(self.prose(source))

    @cached_property
    def headline(self) -> list[str | tuple[Text]]:
        """The author's finding, for `prose.parse`. It waits for every figure in it."""
        parts = fill(self.history, self.card.headline.strip())
        if any(not isinstance(part, str) and part.evaluation.lacks for part in parts):
            return []
        return [part if isinstance(part, str) else (minus(part.text),) for part in parts if part]


def arm_file(name: str) -> str:
    """Some file systems ignore case, and an arm may be older than the page of its name."""
    is_taken = f"{name}.md".casefold() in (DETAILS.casefold(), RUNS.casefold())
    return f"{name}.arm.md" if is_taken else f"{name}.md"


def record_heading(record: Record) -> str:
    return f"{record.label}, record {record.id[:8]}"


def runs_heading(arm: str) -> str:
    return f"Runs of {arm}"


def load_view(
    workspace: Workspace, study: str, scale: str, linked: bool = True, anonymous: bool = False
) -> StudyView:
    """The plan comes from the lock. The study file adds only what is not frozen."""

    def load(name: str, folder: str | None, beside: StudyView | None = None) -> StudyView:
        card, interpretation = _presentation(workspace, study, name)
        history = load_history(workspace, study, name)
        return StudyView(
            history, card, interpretation, beside, folder if linked else None, anonymous
        )

    other = _presentation(workspace, study, scale)[0].beside
    if other in ("", scale):
        return load(scale, "")
    if (study, other) in workspace.frozen():
        beside = load(other, None if anonymous else f"../{other}/")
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
