"""Whatever a researcher does, a prediction's worst-case term never falls below one that it had."""

import random
import shutil
from contextlib import suppress
from datetime import timedelta
from statistics import fmean
from types import SimpleNamespace

import pytest
from warmup_registry import WarmupRegistry

from prespec.errors import BadInput
from prespec.plan.schema import Prediction
from prespec.registry import amending
from prespec.registry.formats import now

STUDY = """\
title: Two arms
entry: warmup:run
factor: [x]
arms: {a: {x: 0}, b: {x: 1}}
results: [loss]
predictions:
  P1: {p: 0.9, claim: b.loss < a.loss}
  P2: {p: 0.2, claim: [a.loss > 1, b.loss > 2], half_credit: true}
  P3: {p: 0.7, claim: b.loss > 1}
"""
NAMES, CLAIMS = ["P1", "P3", "P4"], ["b.loss < a.loss", "b.loss > a.loss", "a.loss > 1"]


class Researcher:
    """Works in two clones. `terms` holds, for each clone, the worst term that it has shown."""

    def __init__(self, root, kind):
        self.kind = kind
        self.clones = [WarmupRegistry(root / name, STUDY) for name in "xy"]
        self.clones[0].freeze()
        self.terms = [{}, {}]
        self.merge(1)

    def run_or_import(self, clone, arm, loss, days_ago):
        """A measured run a day old has a slow clock; an imported one is older than the lock."""
        started = now() - timedelta(days=days_ago)
        self.clones[clone].run(arm, 0, loss, kind=self.kind, started=started)

    def run_both(self, clone, losses):
        for arm, loss in zip("ab", losses, strict=True):
            self.run_or_import(clone, arm, loss, 0)

    def crash(self, clone, arm, loss):
        results = {} if loss is None else {"loss": loss}
        attempt = self.clones[clone].run(arm, 0, results=results, status="failed", kind=self.kind)
        if attempt.replicates:  # which only raises flags
            return
        history = self.clones[clone].history
        shown = {name: run.results for name in "ab" if (run := history.counted(name, 0))}
        arms = {name: SimpleNamespace(**each) for name, each in (shown | {arm: results}).items()}
        for name, each in self.clones[clone].verdict.predictions.items():
            with suppress(AttributeError, NameError):  # it reads a run that has shown nothing
                held = [eval(clause, {}, arms) for clause in each.prediction.clauses]
                if not each.post_hoc:
                    self.note(clone, name, round((each.prediction.p - fmean(held)) ** 2, 12))

    def restate_or_withdraw(self, clone, name, p, claim):
        stated = dict(self.clones[clone].history.plan.predictions)
        stated.pop(name, None)
        self.amend(clone, predictions=stated | ({name: Prediction(p=p, claim=claim)} if p else {}))

    def change_an_arm(self, clone, arm):
        arms = self.clones[clone].history.plan.arms
        changed = arms[arm].model_copy(update={"config": {"x": (arms[arm].config["x"] + 2) % 4}})
        self.amend(clone, arms=arms | {arm: changed})

    def supersede(self, clone, arms):
        self.amend(clone, supersede=sorted(arms))

    def merge(self, into):
        shutil.copytree(self.clones[1 - into].folder, self.clones[into].folder, dirs_exist_ok=True)
        for name, term in self.terms[1 - into].items():
            self.note(into, name, term)
        self.amend(into)  # joins locks that were made apart

    def note(self, clone, name, term):
        self.terms[clone][name] = max(term, self.terms[clone].get(name, 0))

    def amend(self, clone, supersede=(), **changes):
        registry = self.clones[clone]
        plan = registry.history.plan.model_copy(update=changes)
        with suppress(BadInput):  # there is nothing to amend or to supersede
            amending.amend(registry.workspace, plan, "A reason.", supersede=supersede)

    def no_term_has_fallen(self):
        for clone, registry in enumerate(self.clones):
            verdict = registry.verdict
            for name, term in self.terms[clone].items():
                assert verdict.predictions[name] in verdict.at_stake
                assert verdict.predictions[name].worst_brier >= term
            for name, each in verdict.predictions.items():
                if not each.post_hoc and each.brier is not None:
                    self.note(clone, name, each.brier)


@pytest.mark.parametrize("seed", range(24))
def test_no_sequence_of_steps_lowers_a_term(tmp_path, seed):
    pick, losses = random.Random(seed).choice, [1, 2, 3]
    it = Researcher(tmp_path, ["measured", "reported"][seed % 2])
    steps = [
        lambda clone: it.run_or_import(clone, pick("ab"), pick(losses), pick([0, 0, 1])),
        lambda clone: it.run_both(clone, [pick(losses), pick(losses)]),
        lambda clone: it.crash(clone, pick("ab"), pick([None, *losses])),
        lambda clone: it.restate_or_withdraw(
            clone, pick(NAMES), pick([None, 0.1, 1.0]), pick(CLAIMS)
        ),
        lambda clone: it.change_an_arm(clone, pick("ab")),
        lambda clone: it.supersede(clone, pick(["a", "b", "ab"])),
        it.merge,
    ]
    for _ in range(20):
        pick(steps)(pick([0, 1]))
        it.no_term_has_fallen()
