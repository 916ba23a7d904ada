"""Whatever a researcher does, a prediction's worst-case term never falls below one that it had."""

import shutil
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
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
CLONES, ARMS, LOSSES = st.sampled_from([0, 0, 1]), st.sampled_from("ab"), st.integers(1, 3)
NAMES, CLAIMS = ["P1", "P3", "P4"], ["b.loss < a.loss", "b.loss > a.loss", "a.loss > 1"]


class Researcher(RuleBasedStateMachine):
    """Works in two clones. `terms` holds, for each clone, the worst term that it has shown."""

    @initialize(kind=st.sampled_from(["measured", "reported"]))
    def freeze(self, kind):
        self.kind, self.scratch = kind, TemporaryDirectory()
        self.clones = [WarmupRegistry(Path(self.scratch.name, name), STUDY) for name in "xy"]
        self.clones[0].freeze()
        self.terms = [{}, {}]
        self.merge(1)

    def teardown(self):
        self.scratch.cleanup()

    @rule(clone=CLONES, arm=ARMS, loss=LOSSES, days_ago=st.sampled_from([0, 0, 0, 1]))
    def run_or_import(self, clone, arm, loss, days_ago):
        """A measured run a day old has a slow clock; an imported one is older than the lock."""
        started = now() - timedelta(days=days_ago)
        self.clones[clone].run(arm, 0, loss, kind=self.kind, started=started)

    @rule(clone=CLONES, losses=st.tuples(LOSSES, LOSSES))
    def run_both(self, clone, losses):
        for arm, loss in zip("ab", losses, strict=True):
            self.run_or_import(clone, arm, loss, 0)

    @rule(clone=CLONES, arm=ARMS, loss=st.none() | LOSSES)
    def crash(self, clone, arm, loss):
        results = {} if loss is None else {"loss": loss}
        self.clones[clone].run(arm, 0, results=results, status="failed", kind=self.kind)

    @rule(
        clone=CLONES,
        name=st.sampled_from(NAMES),
        p=st.sampled_from([None, 0.1, 0.5, 1.0]),
        claim=st.sampled_from(CLAIMS),
    )
    def restate_or_withdraw(self, clone, name, p, claim):
        stated = dict(self.clones[clone].history.plan.predictions)
        stated.pop(name, None)
        self.amend(clone, predictions=stated | ({name: Prediction(p=p, claim=claim)} if p else {}))

    @rule(clone=CLONES, arm=ARMS)
    def change_an_arm(self, clone, arm):
        arms = self.clones[clone].history.plan.arms
        changed = arms[arm].model_copy(update={"config": {"x": (arms[arm].config["x"] + 2) % 4}})
        self.amend(clone, arms=arms | {arm: changed})

    @rule(clone=CLONES, arms=st.sets(ARMS, min_size=1))
    def supersede(self, clone, arms):
        self.amend(clone, supersede=sorted(arms))

    @rule(into=CLONES)
    def merge(self, into):
        shutil.copytree(self.clones[1 - into].folder, self.clones[into].folder, dirs_exist_ok=True)
        for name, term in self.terms[1 - into].items():
            self.terms[into][name] = max(term, self.terms[into].get(name, 0))
        self.amend(into)  # joins locks that were made apart

    def amend(self, clone, supersede=(), **changes):
        registry = self.clones[clone]
        plan = registry.history.plan.model_copy(update=changes)
        with suppress(BadInput):  # there is nothing to amend or to supersede
            amending.amend(registry.workspace, plan, "A reason.", supersede=supersede)

    @invariant()
    def no_term_has_fallen(self):
        for registry, terms in zip(self.clones, self.terms, strict=True):
            verdict = registry.verdict
            for name, term in terms.items():
                assert verdict.predictions[name] in verdict.at_stake
                assert verdict.predictions[name].worst_brier >= term
            for name, each in verdict.predictions.items():
                shown = [earlier.brier for earlier in each.earlier]
                shown += [] if each.post_hoc or each.brier is None else [each.brier]
                if shown:
                    terms[name] = max(shown + [terms.get(name, 0)])


TestResearcher = Researcher.TestCase
TestResearcher.settings = settings(
    derandomize=True, max_examples=40, stateful_step_count=12, deadline=None
)
