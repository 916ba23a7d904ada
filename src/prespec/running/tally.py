"""What became of the runs that one command was asked for."""

from collections import Counter
from dataclasses import dataclass, field

from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.running.planned import Run
from prespec.verdict.repeats import repeats
from prespec.verdict.replication import Replication, compare_runs


@dataclass
class Tally:
    sealed: list[tuple[Run, Record]] = field(default_factory=list)
    replications: list[Replication] = field(default_factory=list)
    reused: int = 0
    unready: list[Run] = field(default_factory=list)  # they need runs that do not count yet
    _replicated: dict[str, History] = field(default_factory=dict)  # by study

    def compare(self, study: str, history: History) -> None:
        """Judge a study's replications once all have run, since each is corrected for the rest."""
        own = (record for run, record in self.sealed if run.plan.study == study)
        if repeated := [record for record in own if record.ended and record.replicates]:
            history = self._replicated[study] = history.refreshed()
            self.replications += compare_runs(history, repeated)

    def repeats(self) -> list[str]:
        """For each study of which several runs were replicated, how the whole repeat came out."""
        replicated = Counter(run.plan.study for run, record in self.sealed if record.replicates)
        return [
            f"{study}: {repeat.line}"
            for study, history in self._replicated.items()
            if replicated[study] > 1
            for repeat in repeats(history)[-1:]
        ]

    def summary(self) -> str:
        counts = Counter[str](record.status for _, record in self.sealed)
        counts["already done"] = self.reused
        line = "Runs: " + (", ".join(f"{n} {word}" for word, n in counts.items() if n) or "none")
        outcomes = Counter(match.outcome for match in self.replications)
        matched = ", ".join(f"{n} {word}" for word, n in outcomes.most_common())
        return f"{line}. Replications: {matched}." if matched else f"{line}."
