import json
from random import Random

import numpy as np
import pytest
from warmup_registry import LOSSES, STUDY, WarmupRegistry

from prespec.errors import BadInput
from prespec.plan.claims import parse_claim
from prespec.plan.functions import FUNCTIONS
from prespec.verdict.evaluate import evaluate
from prespec.verdict.prose import fill

MEANS = [np.mean(losses) for losses in LOSSES.values()]
EXTRAS = """\
groups: {warm: [short, long]}
references: {band: 0.25}
study_results: [spread]
pair_results: [cka]
"""


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    text = STUDY.replace("[loss, tokens]", "[loss, tokens, layers, audit]") + EXTRAS
    registry = WarmupRegistry(tmp_path_factory.mktemp("claims"), text)
    runs = [
        registry.run(
            arm, seed, results={"loss": x, "tokens": 9, "layers": [seed, x, 1], "audit": "CLEAN"}
        )
        for arm, losses in LOSSES.items()
        for seed, x in enumerate(losses)
    ]
    pairs = {"cold:long": {"cka": 0.5}}
    registry.run("*", None, results={"spread": 4}, pairs=pairs, reads=[run.id for run in runs])
    return registry


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("cold.loss", MEANS[0]),
        ("arms.loss", MEANS),
        ("cv(arms.loss)", np.std(MEANS, ddof=1) / np.mean(MEANS)),
        ("sd(seeds(long.loss))", np.std(LOSSES["long"], ddof=1)),
        ("median(arms.loss) + sum(warm.tokens)", np.median(MEANS) + 18),
        ("max(warm.loss, 2.5) - min(cold.loss, 9)", MEANS[1] - MEANS[0]),
        ("abs(-log(long.loss / cold.loss)) ** 2", np.log(MEANS[2] / MEANS[0]) ** 2),
        ("cold.layers", [1, MEANS[0], 1]),
        ("cold.layers[-1] + mean(cold.layers[:2])", 1 + (1 + MEANS[0]) / 2),
        ("count(cold.layers > long.layers) / len(cold.layers)", 1 / 3),
        ("study.spread * pair(cold, long).cka * ref.band", 0.5),
    ],
)
def test_arithmetic_matches_numpy(registry, expression, expected):
    assert registry.value(expression) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("holds", "fails"),
    [
        ("decreasing(arms.loss)", "increasing(arms.loss)"),
        ("long.loss < short.loss < cold.loss", "long.loss < cold.loss < short.loss"),
        ("all(2 <= arms.loss <= 3.2)", "all(2.2 <= arms.loss <= 3.2)"),
        ("any(warm.loss > 2.5)", "any(warm.loss > 3)"),
        ("at_least(2, arms.loss < 3)", "at_least(3, arms.loss < 3)"),
        ("at_least(1, cold.loss < 3, long.loss < 3)", "at_least(2, cold.loss < 3, long.loss < 3)"),
        ("same(arms.audit) and cold.audit == 'CLEAN'", "not cold.audit == 'CLEAN'"),
        ("cold.loss < 1 or same(arms.tokens)", "cold.loss < 1 or same(arms.loss)"),
        ("same(cold.layers, cold.layers)", "same(cold.layers, long.layers)"),
    ],
)
def test_each_form_of_claim_can_hold_and_can_fail(registry, holds, fails):
    assert (registry.value(holds), registry.value(fails)) == (True, False)


@pytest.mark.parametrize(
    "claim",
    [
        "cold.loss / (cold.tokens - 9) < 1",
        "log(-cold.loss) < 1",
        "(-cold.loss) ** 0.5 < 1",
        "cold.tokens ** 9 ** 9 ** 9 > 1",
        "cold.audit * 99 == 'x'",
        "cold.audit < 1",
        "cold.layers[7] < 1",
        "cold.layers < 9",
        "all(cold.layers < warm.loss)",
        "all(cold.layers[5:] < 1)",
        "sd(cold.loss) < 1",
        "pair(long, cold).cka < 1",
    ],
)
def test_a_claim_with_no_value_is_unresolved_and_says_why(registry, claim):
    evaluation = evaluate(registry.history, claim)
    assert evaluation.value is None
    assert evaluation.lacks


def test_the_deciding_values_come_with_their_runs(registry):
    (term,) = evaluate(registry.history, "long.loss < 2.5").terms
    assert (term.text, term.value) == ("long.loss", pytest.approx(MEANS[2]))
    assert [run.label for run in term.runs] == [f"long seed {seed}" for seed in range(3)]


def test_prose_takes_its_figures_from_the_runs(registry):
    parts = fill(registry.history, "It fell ${1 - long.loss / cold.loss | .1%} {{ x }}.")
    assert [getattr(part, "text", part) for part in parts] == ["It fell ", "32.3%", " {{ x }}."]
    with pytest.raises(BadInput, match="Did you mean 'long'"):
        fill(registry.history, "${lung.loss}")


@pytest.mark.parametrize(
    "claim",
    [
        "cold.audit < long.audit",
        "'A' <= cold.audit",
        "1 < 2 and cold.audit > 5",
        "increasing(arms.audit)",
        "max(arms.audit) == 'CLEAN'",
        "all([cold.audit] < [long.audit])",
        "arms.audit[0] >= 'A'",
        "significant(cold.audit > long.audit)",
        "se(cold.audit) > 0",
    ],
)
def test_no_ordering_of_text_resolves_and_the_message_names_the_result(registry, claim):
    evaluation = evaluate(registry.history, claim)
    assert evaluation.value is None
    assert "cold.audit" in evaluation.lacks and "text" in evaluation.lacks


def test_two_masked_results_are_not_the_same(tmp_path):
    registry = WarmupRegistry(tmp_path, STUDY.replace("[0, 1, 2]", "[0]"))
    for arm in LOSSES:
        registry.run(arm, 0, results={"loss": 1, "tokens": "key ***secret***"})
    assert "was masked" in evaluate(registry.history, "same(arms.tokens)").lacks


@pytest.mark.parametrize(
    ("expression", "arms", "reads_comparison"),
    [
        ("cold.loss - mean(warm.loss)", {"cold", "short", "long"}, False),
        ("at(warmup_steps=10).loss * ref.band", {"short"}, False),
        ("pair(cold, long).cka", {"cold", "long"}, True),
        ("study.spread", {"cold", "short", "long"}, True),
    ],
)
def test_a_claim_knows_what_it_reads(registry, expression, arms, reads_comparison):
    claim = parse_claim(expression, registry.plan)
    assert (claim.arms, claim.reads_comparison) == (arms, reads_comparison)


OPERANDS = ["cold.loss", "long.tokens", "warm.loss", "long.layers", "cold.audit", "study.spread"]
OPERANDS += ["seeds(cold.loss)", "slope(warmup_steps).layers", "0", "2", "-0.5", "1e300", "'A'"]
FORMS = ["({} + {})", "({} * {})", "({} / {})", "({} ** {})", "({} < {})", "({} >= {} > 1)"]
FORMS += ["{}[{}]", "[{}, {}]", "({} or {})", *(f"{name}({{}}, {{}})" for name in FUNCTIONS)]
FORMS += [f"{name}({{}})" for name in FUNCTIONS] + ["significant({} < {})", "p_value(0 < {} < {})"]


def test_any_expression_is_refused_unresolved_or_has_a_value_with_its_intervals(registry):
    random, history, resolved = Random(0), registry.history, 0

    def expression(depth):
        if not depth or random.random() < 0.3:
            return random.choice(OPERANDS)
        return random.choice(FORMS).format(expression(depth - 1), expression(depth - 1))

    for text in {expression(3) for _ in range(5000)}:
        try:
            found = evaluate(history, text)
        except BadInput:
            continue
        assert (found.value is None) == bool(found.lacks), text
        estimates = [found.estimate, *(each.estimate for each in found.comparisons)]
        figures = [each.interval for each in estimates if each], [t.value for t in found.terms]
        json.dumps(figures, allow_nan=False)
        for each in found.comparisons:
            assert each.estimate or each.no_interval, text
            assert not each.quantity or each.quantity.value == pytest.approx(each.value), text
        resolved += bool(found.comparisons)
    assert resolved > 20
