"""The one list of flags. Every place that shows a verdict shows this list."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from prespec.registry import losses
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.registry.searches import searches
from prespec.verdict import controls, parameters, repeats, seeds
from prespec.verdict.flag import Flag
from prespec.verdict.scoring import Verdict, score
from prespec.verdict.standing import Standing, started_before
from prespec.wording import counted, listed, number

MOST_NAMED = 6


def flags(history: History, verdict: Verdict | None = None) -> list[Flag]:
    """The gravest first, and none for a clean study. Pass its `verdict` if that is at hand."""
    verdict = verdict or score(history)
    return [
        *_lost(history),
        *_second_tries(verdict),
        *controls.flags(history),
        *parameters.flags(history),
        *_gates(verdict),
        *repeats.flags(history),
        *_runs(history),
        *_timing(history, verdict),
        *seeds.flags(history),
        *_searches(history),
    ]


def _lost(history: History) -> Iterator[Flag]:
    if lost := losses.lost(history):
        yield Flag("lost-record", f"Gone from the registry: {listed(lost, MOST_NAMED)}.")


def _second_tries(verdict: Verdict) -> Iterator[Flag]:
    for name, each in verdict.predictions.items():
        if known := [earlier for earlier in each.earlier if earlier.outcome != "lost"]:
            worst = max(known, key=lambda earlier: earlier.brier)
            text = f"{name} went from {worst.outcome} to {each.outcome}"
            if worst.outcome == each.outcome:
                text = f"{name} was stated otherwise"
            yield Flag(
                "verdict-changed", f"{text}: it was {worst.outcome} {worst.why}.", (), (name,)
            )


def _gates(verdict: Verdict) -> Iterator[Flag]:
    for name, each in verdict.gates.items():
        if each.outcome == "fail":
            where = f" for {listed(each.flagged, MOST_NAMED)}" if each.flagged else ""
            voids = listed(each.gate.voids) or "nothing"
            text = f"Gate {name} failed{where}. It voids {voids} and removes no arm."
            text += f" The check was: “{each.gate.says}”" if each.gate.says else ""
            yield Flag("gate-failed", text, tuple(each.flagged), tuple(each.gate.voids))


def _runs(history: History) -> Iterator[Flag]:
    plan = history.plan
    if arms := tuple(dict.fromkeys(arm for arm, _ in history.unrun)):
        share = f"{len(history.unrun):,} of {counted(len(plan.runs), 'run')}"
        yield Flag("missing", f"Missing: {share}, in {listed(arms, MOST_NAMED)}.", arms)
    runs = [run for arm in plan.arms for run in history.runs(arm)]
    diverged = [run for run in runs if run.status == "diverged"]
    yield from _about("diverged", "Diverged, which counts as a result: {}.", diverged)
    early = [run for run in runs if started_before(history.locks[0], run)]
    yield from _about("not-preregistered", "Not pre-registered: {} started before the lock.", early)
    if not plan.source and not all(run.start_known for run in runs):
        text = (
            "Figures imported with no start time cannot show that they came after the predictions."
        )
        yield Flag("untimed-import", text)
    rivals = (
        r for r in history.records if r.ended and not r.replicates and history.has_slow_clock(r)
    )
    slow = [record for record in rivals if history.role(record) == "replication"]
    text = "A run of {} is dated before its own lock, so another clone's run counts in its place."
    yield from _about("clock", text, slow)


def _about(kind: str, text: str, runs: list[Record]) -> Iterator[Flag]:
    if runs:
        labels = listed(dict.fromkeys(run.label for run in runs), MOST_NAMED)
        yield Flag(kind, text.format(labels), tuple(dict.fromkeys(run.arm for run in runs)))


def _timing(history: History, verdict: Verdict) -> Iterator[Flag]:
    stated = {
        name: each.standing for name, each in (verdict.predictions | verdict.forecasts).items()
    }
    if verdict.ranking:
        stated["the ranking"] = verdict.ranking
    late = [(s.post_hoc_reason, name) for name, s in stated.items() if s.post_hoc]
    for reason, names in _grouped(late):
        yield Flag(
            "post-hoc", f"Post hoc, and so not scored: {listed(names)}. {reason}.", (), names
        )
    in_time = {name: standing for name, standing in stated.items() if not standing.post_hoc}
    if names := tuple(name for name, s in in_time.items() if _was_restated(history, name, s)):
        text = f"Amended after a run was seen, and scored as first stated: {listed(names)}."
        yield Flag("amended-late", text, (), names)
    informed = [(listed(s.informed_by), name) for name, s in in_time.items() if s.informed_by]
    for where, names in _grouped(informed):
        text = f"Earlier runs on other seeds, in {where}, informed {listed(names)}."
        yield Flag("informed", text, (), names)
    changed = (n for n, s in in_time.items() if s.lock.plan.compare != history.plan.compare)
    if names := tuple(n for n in changed if any(key.is_study for key in in_time[n].reads)):
        text = f"`compare` was changed after the runs of {listed(names)} had been seen."
        yield Flag("amended-late", text, (), names)


def _was_restated(history: History, name: str, standing: Standing) -> bool:
    then, now = (
        (plan.predictions | plan.forecasts | {"the ranking": plan.ranking}).get(name)
        for plan in (standing.lock.plan, history.plan)
    )
    return then != now


def _grouped(pairs: Iterable[tuple[str, str]]) -> list[tuple[str, tuple[str, ...]]]:
    groups = defaultdict(list)
    for key, name in pairs:
        groups[key].append(name)
    return [(key, tuple(names)) for key, names in groups.items()]


def _searches(history: History) -> Iterator[Flag]:
    at_edge = []
    for each in searches(history):
        if each.is_done and not each.winner:
            text = f"Every candidate of the search for {each.name} diverged."
            yield Flag("no-winner", text, tuple(each.arms))
        if not each.winner:
            continue
        won = each.winner.settings
        edge = listed(f"{key} = {number(won[key])}" for key in each.at_edge)
        at_edge += [(edge, arm) for arm in each.arms if edge]
        runs = (run for arm in each.arms for run in history.runs(arm) if run.kind == "measured")
        other = [run for run in runs if run.config != history.plan.config_of(run.key, won)]
        yield from _about("not-the-winner", "{} did not run with its search's winner.", other)
    for edge, arms in _grouped(at_edge):
        text = f"The search for {listed(arms, MOST_NAMED)} ended at the edge of its range, {edge}"
        yield Flag("edge-of-search", f"{text}; a better setting may lie beyond.", arms)
