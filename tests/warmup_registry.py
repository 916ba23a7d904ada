"""A registry of the warm-up study, filled through the real writers with results a test chooses."""

from contextlib import chdir
from datetime import timedelta

from click.testing import CliRunner

from prespec.cli.main import main
from prespec.plan.keys import STUDY_KEY, RunKey
from prespec.plan.workspace import Workspace
from prespec.registry import amending, freezing
from prespec.registry.formats import Evidence, Record, now
from prespec.registry.history import add_record, load_history
from prespec.verdict.evaluate import evaluate
from prespec.verdict.scoring import score

STUDY = """\
title: Does warm-up lower the final loss?
entry: warmup:run
config: {lr: 1e-3, warmup_steps: 0}
factor: [warmup_steps]
arms:
  cold: {}
  short: {warmup_steps: 10}
  long: {warmup_steps: 50}
seeds: [0, 1, 2]
results: [loss, tokens]
gates:
  G1: {check: same(arms.tokens), voids: [P1]}
  G2: {check: max(arms.loss) < 5}
predictions:
  P1: {p: 0.7, says: Warm-up lowers the loss., claim: long.loss < cold.loss}
  P2: {p: 0.4, says: It hardly matters., claim: cv(arms.loss) <= 0.05}
"""
LOSSES = {"cold": [3.0, 3.2, 3.1], "short": [2.6, 2.5, 2.7], "long": [2.0, 2.3, 2.0]}


class WarmupRegistry:
    def __init__(self, root, text=STUDY):
        self.root = root
        self.file = root / "registry/warmup/study.yaml"
        self.folder = root / "registry/warmup/default"
        self.file.parent.mkdir(parents=True)
        self.file.write_text(text)

    @property
    def workspace(self):
        return Workspace(self.root)

    @property
    def plan(self):
        return self.workspace.study("warmup").plan

    @property
    def history(self):
        return load_history(self.workspace, "warmup", "default")

    @property
    def verdict(self):
        return score(self.history)

    @property
    def outcomes(self):
        return {name: each.outcome for name, each in self.verdict.predictions.items()}

    def value(self, expression):
        return evaluate(self.history, expression).value

    def edit(self, old, new):
        text = self.file.read_text()
        assert old in text
        self.file.write_text(text.replace(old, new))

    def freeze(self, data=dict):
        return freezing.freeze(self.workspace, self.plan, freezing.Present(data))[0]

    def amend(self, **options):
        return amending.amend(self.workspace, self.plan, "a reason", **options)

    def run(self, arm, seed, loss=1.0, *, results=None, curves=None, earlier=0, **fields):
        lock = self.history.lock if self.history.locks else self.freeze()
        record = Record(
            lock=lock.digest,
            key=STUDY_KEY if arm == "*" else RunKey("arm", arm, seed),
            results={"loss": loss, "tokens": 100} if results is None else results,
            config=lock.plan.arms[arm].config if arm in lock.plan.arms else {},
            **{"started": now() - timedelta(seconds=earlier)} | fields,
        )
        return add_record(self.history, record, Evidence(curves=curves or {}))

    def run_all(self, losses=LOSSES):
        return [self.run(arm, s, loss) for arm in losses for s, loss in enumerate(losses[arm])]

    def delete(self, record):
        (self.folder / record.path).unlink()

    def cli(self, *arguments):
        with chdir(self.root):
            return CliRunner().invoke(main, arguments, catch_exceptions=False)
