"""Seeded simulations of the statistics' error rates: `python benchmarks/calibration.py`.

Each trial draws runs from a known truth and judges them with the code that `prespec score` uses.
"""

import argparse
import json
import math
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from prespec.items import ItemScores
from prespec.plan.keys import RunKey
from prespec.plan.workspace import Workspace
from prespec.registry import freezing
from prespec.registry.formats import Record, now
from prespec.registry.history import History
from prespec.registry.items import write_items
from prespec.verdict.evaluate import evaluate
from prespec.verdict.gaps import gaps
from prespec.verdict.outcomes import decide_prediction
from prespec.verdict.power import Expected, planned_tests
from prespec.verdict.replication import replications

GAP = 0.5  # the true difference between two arms
ITEMS_PER_CLUSTER = 4
Trial = Callable[[np.random.Generator], bool]


class Study:
    """A frozen study whose runs stay in memory. `arms` gives each arm's seeds."""

    def __init__(self, root: Path, arms: dict[str, range], results=("x",), **declared) -> None:
        root = Path(tempfile.mkdtemp(dir=root))
        file = root / "registry/simulated/study.yaml"
        file.parent.mkdir(parents=True)
        planned = {name: {"seeds": list(seeds)} for name, seeds in arms.items()}
        study = {"title": "Simulated", "arms": planned, "results": list(results), **declared}
        file.write_text(json.dumps(study))
        workspace = Workspace(root)
        self.plan = workspace.study("simulated").plan
        self.lock = freezing.freeze(workspace, self.plan, freezing.Present(dict))[0]
        self.folder = file.parent / "default"
        self._blank = Record(lock=self.lock.digest, key=RunKey("arm"), started=now())

    def run(self, arm: str, seed: int, results: dict, **fields) -> Record:
        own = {"id": f"{arm}-{seed}", "key": RunKey("arm", arm, seed), "results": results}
        return self._blank.model_copy(update=own | fields)

    def scored(self, arm: str, seed: int, scores: np.ndarray, clusters) -> Record:
        items = ItemScores("x")
        items.add(range(len(scores)), scores, clusters)
        return self.run(arm, seed, {"x": items.mean}, items=write_items(self.folder, [items]))

    def history(self, records) -> History:
        return History(self.folder, [self.lock], records)

    def drawn(self, random, means: dict[str, float], seed_sd=0.0, sds=None) -> History:
        """Each run has its arm's mean, its seed's effect, and noise of its own."""
        shared = {seed: random.normal(0, seed_sd) for _, seed in self.plan.runs}
        return self.history(
            self.run(arm, seed, {"x": random.normal(means.get(arm, 0) + shared[seed], sd)})
            for arm, seed in self.plan.runs
            for sd in [(sds or {}).get(arm, 1)]
        )


def covers(history: History) -> bool:
    low, high = evaluate(history, "interval(b.x - a.x)").value
    return low <= GAP <= high


def paired(root: Path, seeds: int) -> Trial:
    study = Study(root, {"a": range(seeds), "b": range(seeds)})
    return lambda random: covers(study.drawn(random, {"b": GAP}, seed_sd=2))


def unpaired(root: Path, seeds: int) -> Trial:
    study = Study(root, {"a": range(seeds), "b": range(100, 100 + seeds)})
    return lambda random: covers(study.drawn(random, {"b": GAP}, sds={"b": 2}))


def pooled(root: Path, seeds: int) -> Trial:
    study = Study(root, dict.fromkeys("abcd", range(seeds)), pooled_noise={"x": "linear"})
    return lambda random: covers(study.drawn(random, {"b": GAP}, seed_sd=2))


def with_items(root: Path, seeds: int, clusters: int, size: int, seed_sd: float = 0.2) -> Trial:
    """Clusters, items and seeds each move both arms alike, and each arm in its own way too."""
    study = Study(root, {"a": range(seeds), "b": range(seeds)})
    cluster_of = np.repeat(np.arange(clusters), size)

    def effects(random) -> np.ndarray:  # [seeds, items]
        of_seed = random.normal(0, seed_sd, (seeds, 1)) if seeds > 1 else 0
        of_cluster = random.normal(size=clusters) + random.normal(size=(seeds, clusters))
        return of_seed + of_cluster[:, cluster_of] + random.normal(size=len(cluster_of))

    def trial(random) -> bool:
        shared = effects(random)
        return covers(
            study.history(
                study.scored(arm, seed, scores, cluster_of if size > 1 else None)
                for arm, mean in (("a", 0), ("b", GAP))
                for seed, scores in enumerate(mean + shared + effects(random))
            )
        )

    return trial


def false_gap(root: Path, count: int) -> Trial:
    study = Study(root, {f"a{index}": range(3) for index in range(count + 1)})
    return lambda random: not all(gap.within_noise for gap in gaps(study.drawn(random, {})))


def false_member(root: Path, count: int) -> Trial:
    """No arm differs from the first, and both directions of each difference are claimed."""
    claims = [f"significant(a{n}.x {way} a0.x)" for n in range(1, count // 2 + 1) for way in "<>"]
    predictions = {f"P{n}": {"p": 0.5, "claim": claim} for n, claim in enumerate(claims)}
    arms = {f"a{index}": range(5) for index in range(count // 2 + 1)}
    study = Study(root, arms, predictions=predictions, families={"all": list(predictions)})

    def trial(random) -> bool:
        history = study.drawn(random, {})
        passing = (name for name, p in predictions.items() if evaluate(history, p["claim"]).value)
        return any(decide_prediction(history, study.plan, n).outcome == "true" for n in passing)

    return trial


def alarm(root: Path, results: int, shift: float = 0, arms: int = 4, whole: bool = False) -> Trial:
    """A replication as noisy as a fresh seed. `shift` moves its first result, in SDs."""
    names = [f"x{index}" for index in range(results)]
    study = Study(root, {f"a{index}": range(5) for index in range(arms)}, names)

    def trial(random) -> bool:
        def draw(moved: float = 0) -> dict:
            values = random.normal(size=results) + moved * np.eye(results)[0]
            return dict(zip(names, values.tolist(), strict=True))

        runs = [study.run(arm, seed, draw()) for arm, seed in study.plan.runs]
        again = [
            study.run(run.arm, run.seed, draw(shift), id=f"again-{run.id}", replicates=run.id)
            for run in (runs if whole else runs[:1])
        ]
        return any(each.is_different for each in replications(study.history(runs + again)))

    return trial


def powered(root: Path, claim: str, seeds: int, effect: float, truth: float) -> tuple[Trial, float]:
    """A trial of a claim, and the power that `prespec check` gives for it."""
    arms = {"a": range(seeds), "b": range(seeds)}
    study = Study(root, arms, predictions={"P": {"p": 0.5, "claim": claim}})
    (test,) = planned_tests(study.plan, "P", Expected({"x": 1}))
    promised = test.power(effect)
    return lambda random: evaluate(study.drawn(random, {"b": truth}), claim).value, promised


def powered_by_items(root: Path, items: int, effect: float) -> tuple[Trial, float]:
    claim = "significant(b.x > a.x)"
    study = Study(root, {"a": range(1), "b": range(1)}, predictions={"P": {"p": 1, "claim": claim}})
    (test,) = planned_tests(study.plan, "P", Expected({}, item_sd=math.sqrt(2), items=items))

    def trial(random) -> bool:
        means = {"a": 0, "b": effect}
        runs = (study.scored(a, 0, random.normal(m, 1, items), None) for a, m in means.items())
        return evaluate(study.history(runs), claim).value

    return trial, test.power(effect)


def rate(trial: Trial, trials: int) -> float:
    random = np.random.default_rng(0)
    return sum(trial(random) for _ in range(trials)) / trials


def rows(root: Path) -> Iterator[tuple[str, Trial]]:
    for name, make in (("paired", paired), ("unpaired", unpaired), ("pooled", pooled)):
        for seeds in (2, 3, 5):
            yield f"coverage: {seeds} {name} seeds", make(root, seeds)
    for count in (5, 10, 30):
        yield f"coverage: {count} items", with_items(root, 1, count, 1)
        yield f"coverage: {count} clusters", with_items(root, 1, count, ITEMS_PER_CLUSTER)
    crossed = partial(with_items, root, size=ITEMS_PER_CLUSTER)
    for seeds, count in ((2, 10), (3, 10), (5, 30)):
        for seed_sd in (0, 0.4, 2):
            name = f"coverage: {seeds} seeds of SD {seed_sd} and {count} clusters"
            yield name, crossed(seeds, count, seed_sd=seed_sd)
    yield "family-wise error: 12 gaps", false_gap(root, 12)
    yield "family-wise error: 6 predictions", false_member(root, 6)
    for results in (1, 5, 20):
        yield f"false alarms: one run, {results} results", alarm(root, results)
        yield f"false alarms: one run of one arm, {results} results", alarm(root, results, arms=1)
        yield f"3 SD caught: one run, {results} results", alarm(root, results, 3)
    yield "false alarms: all 20 runs, 5 results", alarm(root, 5, whole=True)
    yield "3 SD caught: all 20 runs, 5 results", alarm(root, 5, 3, whole=True)
    better, same = "significant(b.x > a.x)", "significant(-2 < b.x - a.x < 2)"
    plans = {
        f"better, {n} seeds": (better, n, gap, gap) for n, gap in ((2, 16), (3, 4.6), (5, 2.4))
    }
    plans |= {"no worse, 5 seeds": ("significant(b.x > a.x - 2)", 5, 2, 0)}
    plans |= {"the same, 8 seeds": (same, 8, 2, 0)}
    for name, arguments in plans.items():
        trial, promised = powered(root, *arguments)
        yield f"power: {name}; check says {promised:.1%}", trial
    trial, promised = powered_by_items(root, 100, 0.4)
    yield f"power: better, 100 items; check says {promised:.1%}", trial


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run the rows whose names hold this")
    parser.add_argument("--trials", type=int, default=2000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        for name, trial in rows(Path(root)):
            if options.only in name:
                print(f"{rate(trial, options.trials):6.1%}  {name}", flush=True)


if __name__ == "__main__":
    main()
