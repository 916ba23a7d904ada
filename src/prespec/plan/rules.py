"""What a resolved plan must satisfy before it can be frozen."""

import keyword
from collections.abc import Collection
from pathlib import Path
from typing import Any

from prespec.errors import BadInput, unknown
from prespec.masking import ADVICE, find_secret
from prespec.plan import command
from prespec.plan.claims import RESERVED, checks_each_arm, parse_claim
from prespec.plan.configs import covering, differences, flatten
from prespec.plan.families import check_statistics
from prespec.plan.functions import Shape
from prespec.plan.operands import spelt
from prespec.plan.schema import MAX_RUNS, Plan
from prespec.plan.source import Keys, Misplaced

CARD_NAMES = ("prereg", "result", "readme")  # an arm's card is ARM.md, beside these


def check_plan(plan: Plan) -> None:
    if plan.entry and plan.command:
        raise Misplaced(("command",), "give `entry` or `command`, not both")
    searched = sum(len(each.candidates) * len(each.seeds) for each in plan.searches.values())
    if len(plan.runs) + searched > MAX_RUNS:
        raise Misplaced(("seeds",), f"a study is limited to {MAX_RUNS:,} runs")
    _check_names(plan)
    _check_factor(plan)
    _check_command(plan)
    _check_pools(plan)
    _check_references(plan)
    _check_claims(plan)
    check_statistics(plan)


def changes(plan: Plan, arm: str) -> dict[str, tuple[Any, Any]]:
    """How an arm's config differs from its parent's, or from the study's if it has no parent."""
    parent = plan.arms[arm].parent
    found = differences(plan.arms[parent].config if parent else plan.config, plan.arms[arm].config)
    searches = filter(None, map(plan.search_of, filter(None, [arm, parent])))
    tuned = [key for search in searches for key in search.over]
    return {key: pair for key, pair in found.items() if not covering(key, tuned)}


def _check_names(plan: Plan) -> None:
    taken: set[str] = set()
    for section, names in (("arms", plan.arms), ("groups", plan.groups)):
        for name in names:
            word = spelt(name)
            if word in RESERVED or word.lower() in CARD_NAMES or keyword.iskeyword(word):
                raise Misplaced((section, name), f"{name!r} is reserved; choose another name")
            if word.lower() in taken:
                cause = "another arm or group has this name, but for letter case or hyphens"
                raise Misplaced((section, name), cause)
            taken.add(word.lower())
    if clash := next((name for name in plan.forecasts if name in plan.predictions), None):
        raise Misplaced(("forecasts", clash), "a prediction already has this name")


def _check_factor(plan: Plan) -> None:
    configs = [plan.config, *(arm.config for arm in plan.arms.values())]
    keys = {key: None for config in configs for key in flatten(config)}
    for index, factor in enumerate(plan.factor):
        if not any(covering(key, [factor]) for key in keys):
            raise Misplaced(("factor", index), unknown("config key", factor, keys))
    for name, arm in plan.arms.items():
        for key, (old, new) in changes(plan, name).items():
            if not covering(key, [*plan.factor, *arm.unshared]):
                raise Misplaced(
                    ("arms", name, *key.split(".")),
                    f"{name} has {new!r} where {arm.parent or 'config'} has {old!r}, but the "
                    f"factor is [{', '.join(plan.factor)}]. Add the key to `factor`, or give "
                    f"the arm `unshared: {{{key}: REASON}}`",
                )
        if bare := next((key for key, reason in arm.unshared.items() if not reason.strip()), None):
            raise Misplaced(("arms", name, "unshared", bare), "an exception needs a reason")


def _check_command(plan: Plan) -> None:
    """A command that never saw the factor or the seed would run one thing under many names."""
    if plan.entry and (plan.collect or plan.outputs):
        section = "collect" if plan.collect else "outputs"
        raise Misplaced((section,), "this is for a `command`; an entry reports through `ctx`")
    if plan.command and plan.processes * plan.nodes > 1:
        raise Misplaced(("command",), "for several processes, start the command with torchrun")
    for name in plan.arms:
        search = plan.search_of(name)
        searched = [*search.over, *flatten(search.config)] if search else []
        if found := command.fault(plan, name, [*changes(plan, name), *searched]):
            raise Misplaced(*found)


def check_no_secret(plan: Plan, root: Path) -> None:
    """A lock is committed and can never be edited, so a secret must not enter it."""
    if found := find_secret(plan.model_dump(mode="json"), root):
        keys, why = found
        if keys[0] == "arms" and keys[2:3] == ("config",):
            keys = (*keys[:2], *keys[3:])  # as the study file writes an arm's settings
        raise Misplaced(keys, f"this looks like a secret: {why}. {ADVICE}")


def _check_pools(plan: Plan) -> None:
    for name, recipe in plan.pools.items():
        if str(recipe.get("corpus")).startswith(("/", "~")):
            raise Misplaced(
                ("config", "pool"),
                f"the corpus of pool {name} in params.yaml is an absolute path, which no other "
                "machine could follow. Name a link in the workspace instead: ln -s PATH corpus",
            )


def _check_references(plan: Plan) -> None:
    def need(keys: Keys, kind: str, name: str, valid: Collection[str]) -> None:
        if name not in valid:
            raise Misplaced(keys, unknown(kind, name, valid))

    for group, members in plan.groups.items():
        for index, member in enumerate(members):
            need(("groups", group, index), "arm", member, plan.arms)
    of_arms = {result: None for arm in plan.arms.values() for result in arm.results}
    banded = [*of_arms, *plan.study_results, *plan.pair_results]
    for result in plan.seed_band:
        need(("seed_band", result), "result", result, banded)
    for name, gate in plan.gates.items():
        need(("gates", name, "over"), "group", gate.over, ["arms", *plan.groups])
        for voided in gate.voids:
            valid = [*plan.predictions, *plan.forecasts]
            need(("gates", name, "voids"), "prediction", voided, valid)
    if plan.ranking:
        need(("ranking", "result"), "result", plan.ranking.result, plan.results)
        for index, member in enumerate(plan.ranking.order):
            need(("ranking", "order", index), "arm", member, plan.arms)
    for index, gap in enumerate(plan.gaps):
        need(("gaps", index, "from"), "arm", gap.start, plan.arms)
        need(("gaps", index, "to"), "arm", gap.end, plan.arms)
        need(("gaps", index, "result"), "result", gap.result, plan.results)
    for name, ablation in plan.ablations.items():
        need(("ablations", name, "arm"), "arm", ablation.arm, plan.arms)
        need(("ablations", name, "without"), "arm", ablation.without, plan.arms)
        need(("ablations", name, "result"), "result", ablation.result, plan.results)


def _check_claims(plan: Plan) -> None:
    def need(keys: Keys, text: str, shape: Shape, arm: str | None = None) -> None:
        try:
            claim = parse_claim(text, plan, arm)
        except BadInput as error:
            raise Misplaced(keys, str(error)) from None
        if claim.shape is not shape:
            raise Misplaced(keys, f"expected {shape.value}, but `{text}` is {claim.shape.value}")
        if not claim.operands:
            raise Misplaced(keys, f"`{text}` reads no result, so no run could decide it")

    for name, gate in plan.gates.items():
        need(("gates", name, "check"), gate.check, Shape.TRUTH, plan.members(gate.over)[0])
        if checks_each_arm(gate.check):
            for arm in plan.members(gate.over)[1:]:
                need(("gates", name, "check"), gate.check, Shape.TRUTH, arm)
        elif gate.over != "arms":
            raise Misplaced(("gates", name, "over"), "`over` needs `arm.RESULT` in the check")
    for name, prediction in plan.predictions.items():
        if not prediction.clauses:
            raise Misplaced(("predictions", name, "claim"), "a claim needs at least one clause")
        if prediction.half_credit and len(prediction.clauses) < 2:
            cause = "half credit needs a claim that is a list of two or more clauses"
            raise Misplaced(("predictions", name, "half_credit"), cause)
        for index, clause in enumerate(prediction.clauses):
            where = () if isinstance(prediction.claim, str) else (index,)
            need(("predictions", name, "claim", *where), clause, Shape.TRUTH)
    for name, forecast in plan.forecasts.items():
        need(("forecasts", name, "of"), forecast.of, Shape.VALUE)
