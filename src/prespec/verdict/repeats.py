"""A whole repeat of a study: which of its outcomes and gaps came out the same."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.verdict.contrasts import Corrected
from prespec.verdict.effects import effects
from prespec.verdict.flag import Flag
from prespec.verdict.gaps import gaps
from prespec.verdict.outcomes import decide_prediction
from prespec.verdict.replication import Replication, judge, rounds
from prespec.verdict.standing import standings
from prespec.wording import counted, listed

MOST_NAMED = 4
IDENTITY = ("id", "lock", "started", "replicates", "reads")  # what makes a record the counted one

Answers = dict[str, tuple[str, str]]  # by name: on the counted runs, and then on the repeat


@dataclass(frozen=True)
class Repeat:
    """The first replication of each run that has one, or the second, and so on."""

    replications: list[Replication]
    _history: History = field(repr=False)

    @cached_property
    def outcomes(self) -> Answers:
        """Of the decided predictions all of whose runs it repeated."""
        found: Answers = {}
        for name, standing in standings(self._history).items():
            plan = standing.lock.plan
            if name not in plan.predictions:
                continue
            old = decide_prediction(self._history, plan, name)
            runs = (run for clause in old.clauses for run in clause.runs)
            if old.outcome != "unresolved" and self._covers(runs):
                found[name] = old.outcome, decide_prediction(self._repeated, plan, name).outcome
        return found

    @cached_property
    def gaps(self) -> Answers:
        """Of the gaps, and a grid's effects, all of whose runs it repeated."""
        old, new = map(_gaps, (self._history, self._repeated))
        return {
            name: (_answer(gap), _answer(new[name]))
            for name, gap in old.items()
            if not gap.contrast.lacks and self._covers(gap.contrast.runs)
        }

    @property
    def line(self) -> str:
        answers = {"outcome": self.outcomes, "gap": self.gaps}
        same = [
            f"{sum(old == new for old, new in found.values())} of {counted(len(found), noun)}"
            for noun, found in answers.items()
            if found
        ]
        gave = f"gave {listed(same)} again" if same else "covers no outcome or gap in full"
        if other := [
            f"{name} could not be judged"
            if new == "unresolved"
            else f"{name} went from {old} to {new}"
            for found in answers.values()
            for name, (old, new) in found.items()
            if old != new
        ]:
            gave += f"; {listed(other, MOST_NAMED)}"
        tally = Counter(each.outcome for each in self.replications).most_common()
        runs = listed(f"{count:,} {outcome}" for outcome, count in tally)
        return f"A repeat of {self._extent} {gave}. Run by run: {runs}."

    @property
    def _extent(self) -> str:
        keys, planned = [each.repeat.key for each in self.replications], self._history.plan.runs
        done, parts = sum(key.is_arm for key in keys), []
        if done:
            share = "all" if done == len(planned) else f"{done:,} of"
            parts.append(f"{share} {counted(len(planned), 'run')}")
        if any(key.is_study for key in keys):
            parts.append("the comparison")
        return listed(parts) or "the search"

    @cached_property
    def _repeated(self) -> History:
        """The history as it would be, had each replication been the first run."""
        history = self._history
        stand_ins = {
            each.original.id: each.repeat.model_copy(
                update={name: getattr(each.original, name) for name in IDENTITY}
            )
            for each in self.replications
            if each.repeat.key == each.original.key
        }
        kept = (run for run in history.records if history.role(run) != "replication")
        return history.part(history.locks, [stand_ins.get(run.id, run) for run in kept])

    @cached_property
    def _originals(self) -> set[str]:
        return {
            each.original.id for each in self.replications if each.repeat.key == each.original.key
        }

    def _covers(self, runs: Iterable[Record]) -> bool:
        return all(run.id in self._originals for run in runs)


def repeats(history: History) -> list[Repeat]:
    return [Repeat(judge(history, pairs), history) for pairs in rounds(history)]


def flags(history: History) -> Iterator[Flag]:
    found = repeats(history)
    if apart := [each for repeat in found for each in repeat.replications if each.is_different]:
        named = dict.fromkeys(
            f"{each.repeat.label} ({listed(each.outside_noise, 3) or each.repeat.status})"
            for each in apart
        )
        arms = dict.fromkeys(each.repeat.arm for each in apart)
        text = f"Did not replicate: {listed(named)}."
        yield Flag("replication", text, () if "" in arms else tuple(arms))
    turned = {
        f"{name} {new} and not {old}": name
        for repeat in found
        for name, (old, new) in repeat.outcomes.items()
        if new not in (old, "unresolved")
    }
    if turned:
        text = f"A repeat of the study would make {listed(turned)}. The first runs still count."
        yield Flag("repeat", text, predictions=tuple(dict.fromkeys(turned.values())))


def _gaps(history: History) -> dict[str, Corrected]:
    priced = gaps(history)
    several = len({each.gap.result for each in priced}) > 1
    found: dict[str, Corrected] = {}
    for each in priced:
        name = f"{each.gap.start} → {each.gap.end}"
        found[f"{each.gap.result} of {name}" if several else name] = each
    return found | {effect.label: effect for effect in effects(history)}


def _answer(gap: Corrected) -> str:
    change = gap.contrast.value
    if change is None:
        return "unresolved"
    if gap.within_noise or not change:
        return "within noise"
    return "a rise" if change > 0 else "a fall"
