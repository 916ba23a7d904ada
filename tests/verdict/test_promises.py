"""The promises that scoring keeps, each with its fault planted."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from warmup_registry import LOSSES, STUDY, WarmupRegistry

from prespec.errors import BadInput
from prespec.registry.history import History
from prespec.verdict.gaps import ablation_costs, gaps, ranking
from prespec.verdict.replication import replications
from prespec.verdict.scoring import score, superseded_verdicts

STATUSES = st.sampled_from(["complete", "complete", "failed", "stopped"])


@pytest.fixture
def registry(tmp_path):
    return WarmupRegistry(tmp_path)


def test_a_full_study_scores_as_by_hand(registry):
    registry.run_all()
    printed = json.loads(registry.cli("score", "warmup", "--json").stdout)
    scored = {name: (p["outcome"], p["brier"]) for name, p in printed["predictions"].items()}
    assert scored == {"P1": ("true", 0.09), "P2": ("false", 0.16)}
    assert printed["gates"] == {"G1": "pass", "G2": "pass"}
    assert (printed["mean_brier"], printed["worst_case_brier"]) == (0.125, 0.125)
    assert printed["arms"]["cold"] == {"loss": pytest.approx(3.1), "tokens": 100}


def test_the_claim_is_scored_and_not_its_caption(registry):
    registry.edit("Warm-up lowers", "Warm-up raises")
    registry.run_all()
    assert registry.outcomes["P1"] == "true"


def test_one_missing_seed_leaves_claims_unresolved_and_the_worst_case_is_the_headline(registry):
    registry.edit(", voids: [P1]", "")
    registry.run_all(LOSSES | {"short": [2.6, 2.5]})
    assert registry.outcomes == {"P1": "true", "P2": "unresolved"}
    assert (registry.verdict.mean_brier, registry.verdict.worst_case_brier) == (0.09, 0.225)
    assert "Worst-case Brier score 0.225 (1 of 2" in registry.cli("score", "warmup").stdout
    assert "missing: short seed 2" in registry.cli("status").stdout


def test_a_true_branch_does_not_hide_a_missing_operand(registry):
    registry.run_all({"cold": LOSSES["cold"]})
    assert registry.value("cold.loss > 0 or long.loss > 0") is None
    assert registry.value("cold.loss < 0 and long.loss > 0") is None


def test_a_diverged_run_counts_and_cannot_be_retried_away(registry):
    registry.run("long", 0, None, status="diverged")
    registry.run_all()
    assert registry.outcomes == {"P1": "unresolved", "P2": "unresolved"}
    assert "long seed 0 diverged" in registry.verdict.predictions["P1"].reason


def test_a_gate_voids_what_it_names_and_holds_it_while_unresolved(registry):
    registry.run_all(LOSSES | {"short": [2.6, 2.5]})
    assert registry.outcomes["P1"] == "unresolved"
    registry.run("short", 2, results={"loss": 2.7, "tokens": 99})
    assert registry.outcomes == {"P1": "void", "P2": "false"}
    assert registry.verdict.worst_case_brier == pytest.approx((0.49 + 0.16) / 2)


def test_a_gate_flags_arms_and_removes_none(registry):
    registry.edit("max(arms.loss) < 5", "arm.loss < 2.5")
    registry.run_all()
    gate = registry.verdict.gates["G2"]
    assert (gate.outcome, gate.flagged) == ("fail", ["cold", "short"])
    assert registry.outcomes == {"P1": "true", "P2": "false"}


@pytest.mark.parametrize(
    ("granted", "outcome", "brier"), [(1, "partial", 0.01), (0, "false", 0.16)]
)
def test_half_credit_is_given_only_where_the_plan_grants_it(registry, granted, outcome, brier):
    clauses = f"[long.loss < 3, cold.loss < 3], half_credit: {bool(granted)}"
    registry.edit("cv(arms.loss) <= 0.05", clauses)
    registry.run_all()
    scored = registry.verdict.predictions["P2"]
    assert (scored.outcome, scored.brier, scored.strict_brier) == (outcome, brier, 0.16)


def test_a_changed_plan_needs_an_amendment_with_a_reason(registry):
    registry.freeze()
    registry.edit("p: 0.7", "p: 0.9")
    with pytest.raises(BadInput, match=r"(?s)predictions.P1.p: 0.7 -> 0.9.*prespec amend"):
        registry.freeze()
    assert registry.cli("amend", "warmup", "--reason", " ").exit_code == 2
    assert registry.cli("amend", "warmup", "--reason", "Surer.").exit_code == 0
    registry.run_all()
    assert registry.verdict.predictions["P1"].prediction.p == 0.9


def test_an_interpretation_needs_no_amendment(registry):
    lock = registry.freeze()
    registry.edit("gates:", "interpretation: It fell to ${long.loss}.\ngates:")
    assert registry.freeze() == lock


@pytest.mark.parametrize(("old", "new"), [("  short: {warmup_steps: 10}\n", ""), (", 2]", "]")])
def test_no_amendment_removes_an_arm_or_a_seed(registry, old, new):
    registry.freeze()
    registry.edit(old, new)
    with pytest.raises(BadInput, match="no amendment can remove"):
        registry.amend()


def test_a_frozen_pool_recipe_cannot_change(registry):
    registry.edit("lr: 1e-3", "pool: text")
    (registry.root / "params.yaml").write_text("pools: {text: {vocab_size: 512}}")
    registry.freeze()
    (registry.root / "params.yaml").write_text("pools: {text: {vocab_size: 256}}")
    for change in (registry.freeze, registry.amend):
        with pytest.raises(BadInput, match="add a scale"):
            change()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("p: 0.4", "p: 0.01"),
        ("<= 0.05", "> 0.05"),
        ("  P2: {p: 0.4, says: It hardly matters., claim: cv(arms.loss) <= 0.05}\n", ""),
        ("< 5}", "< 0, voids: [P2]}"),
        ("seeds: [0, 1, 2]", "seeds: [0, 1, 2, 3]"),
        ("  cold: {}", "  cold: {}\n  longer: {warmup_steps: 90}"),
    ],
    ids=["probability", "claim", "withdrawn", "gate", "seeds", "arms"],
)
def test_a_prediction_is_scored_as_it_stood_before_its_runs(registry, old, new):
    registry.run_all()
    registry.edit(old, new)
    registry.amend()
    assert registry.verdict.predictions["P2"].brier == 0.16


def test_a_prediction_added_after_its_runs_is_post_hoc_but_one_about_a_new_arm_is_not(registry):
    registry.run_all()
    registry.edit("  cold: {}", "  cold: {}\n  extra-long: {warmup_steps: 90}")
    late = "  P3: {p: 1, claim: long.loss < 3}\n  P4: {p: 0.5, claim: extra_long.loss < 3}\n"
    registry.edit("predictions:\n", "predictions:\n" + late)
    registry.amend()
    registry.run_all({"extra-long": [1, 1, 1]})
    verdict = registry.verdict
    assert [name for name, each in verdict.predictions.items() if each.post_hoc] == ["P3"]
    assert (verdict.total, verdict.mean_brier) == (3, pytest.approx((0.09 + 0.16 + 0.25) / 3))


@pytest.mark.parametrize(("curves", "p"), [({}, 0.9), ({"loss": [(0, 2.0)]}, 0.7)])
def test_a_failed_attempt_fixes_a_prediction_only_if_it_showed_something(registry, curves, p):
    registry.run("long", 0, results={}, status="failed", curves=curves)
    registry.edit("p: 0.7", "p: 0.9")
    registry.amend()
    assert registry.verdict.predictions["P1"].prediction.p == p


def test_the_first_attempt_to_end_counts_and_later_ones_cite_it(registry):
    for status in ("failed", "stopped", "incomplete"):
        registry.run("cold", 0, 0.1, status=status)
    first, second = registry.run("cold", 0, 3.0), registry.run("cold", 0, 0.5, earlier=99)
    history = registry.history
    assert (history.counted("cold", 0), second.replicates) == (first, first.id)
    assert sorted(map(history.role, history.records)) == ["attempt"] * 3 + [
        "counted",
        "replication",
    ]
    registry.delete(first)
    assert registry.history.counted("cold", 0) is None


def test_two_clones_merge_and_the_earlier_start_counts(tmp_path):
    ours, theirs = WarmupRegistry(tmp_path / "ours"), WarmupRegistry(tmp_path / "theirs")
    early = theirs.run("cold", 0, 9.0)
    ours.run_all()
    shutil.copytree(theirs.folder, ours.folder, dirs_exist_ok=True)
    assert (len(ours.history.locks), ours.history.counted("cold", 0)) == (1, early)
    assert [each.outcome for each in replications(ours.history)] == ["within noise"]


def test_only_an_amendment_supersedes_and_the_old_verdict_stays(registry):
    registry.run_all()
    lock = registry.amend(supersede=["long/1"])
    assert registry.outcomes["P1"] == "unresolved"
    registry.run("long", 1, 9.0)
    assert registry.outcomes["P1"] == "false"
    assert superseded_verdicts(registry.history)[lock.digest].predictions["P1"].outcome == "true"


def test_changing_an_arms_config_supersedes_its_runs_alone(registry):
    registry.run_all()
    registry.edit("warmup_steps: 50", "warmup_steps: 60")
    registry.amend()
    assert [len(registry.history.runs(arm)) for arm in LOSSES] == [3, 3, 0]


def test_a_comparison_counts_only_while_all_that_it_read_counts(tmp_path):
    registry = WarmupRegistry(tmp_path, STUDY + "compare: warmup:compare\nstudy_results: [x]\n")
    registry.run("*", None, results={"x": 1}, reads=[run.id for run in registry.run_all()])
    assert registry.value("study.x") == 1
    registry.amend(supersede=["cold/0"])
    registry.run("cold", 0)
    assert registry.value("study.x") is None


def test_measured_and_reported_figures_never_mix(registry):
    registry.run_all({arm: LOSSES[arm] for arm in ("cold", "short")})
    registry.run("long", None, kind="reported")
    assert registry.value("long.loss") == 1.0
    assert registry.outcomes == {"P1": "unresolved", "P2": "unresolved"}
    assert "mix" in gaps(registry.history)[1].difference.lacks


def test_an_ablated_figure_stays_out_of_claims_and_gaps(tmp_path):
    ablations = "ablations: {off: {arm: long, result: loss, without: cold}}\n"
    registry = WarmupRegistry(tmp_path, STUDY.replace("[0, 1, 2]", "[0]") + ablations)
    registry.run("long", 0, 2.0, ablated={"off": {"loss": 16.0}})
    registry.run("cold", 0, 4.0)
    cost = ablation_costs(registry.history)["off"]
    assert (cost.overstatement_ratio, cost.overstatement_log) == pytest.approx((4, 3))
    gap = gaps(registry.history)[1].difference
    assert (registry.value("long.loss"), gap.change, gap.interval) == (2.0, -2.0, None)


def test_a_gap_is_judged_against_noise_and_an_inversion_is_found(tmp_path):
    order = "ranking: {result: loss, order: [long, cold, short]}\n"
    registry = WarmupRegistry(tmp_path, STUDY + order)
    registry.run_all(LOSSES | {"short": [3.3, 2.8, 3.1]})
    assert [gap.difference.within_noise for gap in gaps(registry.history)] == [True, False]
    assert [list(rung.beaten_by) for rung in ranking(registry.history)] == [[], ["short"], []]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.data())
def test_removing_records_never_flips_an_outcome_or_improves_the_worst_case(tmp_path_factory, data):
    extra = "  P3: {p: 0.8, claim: cold.loss < 2.5 or short.loss < 2.5}\n"
    registry = WarmupRegistry(tmp_path_factory.mktemp("r"), STUDY.replace(", 2]", "]") + extra)
    losses = st.integers(1, 4)
    for arm, seed in registry.plan.runs:
        registry.run(arm, seed, data.draw(losses), status=data.draw(STATUSES))
        registry.run(arm, seed, data.draw(losses))
    if data.draw(st.booleans()):
        registry.edit("long.loss < cold.loss", "long.loss > cold.loss")
        registry.amend(supersede=["long/0"])
        registry.run("long", 0, data.draw(losses))
    history = registry.history
    whole = score(history)
    for lost in data.draw(
        st.lists(st.sets(st.integers(0, 12), max_size=5), min_size=8, max_size=8)
    ):
        kept = [record for index, record in enumerate(history.records) if index not in lost]
        part = score(History(history.folder, history.locks, kept))
        for name, each in part.predictions.items():
            assert each.outcome in (whole.predictions[name].outcome, "unresolved")
        assert part.worst_case_brier >= whole.worst_case_brier


def test_a_result_cannot_be_required_of_runs_that_count_without_it(registry):
    registry.run("cold", 0)
    registry.edit("[loss, tokens]", "[loss, tokens, error]")
    with pytest.raises(BadInput, match="--supersede cold"):
        registry.amend()
    assert registry.amend(supersede=["cold"]).supersedes


def test_a_renamed_study_takes_no_amendment(registry):
    registry.freeze()
    registry.file.parent.rename(registry.root / "registry/other")
    assert "Move it back" in registry.cli("amend", "other", "--reason", "Renamed.").stderr


def test_a_spreadsheet_study_has_cards_that_lead_with_the_bad_news(registry):
    registry.edit("entry: warmup:run\n", "")
    rows = "arm,loss,tokens,note\ncold,3,1,https://me:hunter22@example.org /home/me/x\nshort,3,1,\n"
    for loss in (2, 4):
        (registry.root / "table.csv").write_text(f"{rows}long,{loss},1,\n")
        assert registry.cli("import", "warmup", "table.csv").exit_code == 0
        if loss == 2:
            registry.amend(supersede=["long"])
    card = (registry.root / "cards/warmup/default/RESULT.md").read_text()
    assert "P1 went from true to false" in card.partition("## Arms")[0]
    assert "cannot show that" in card
    stored = "".join(path.read_text() for path in registry.folder.rglob("*.json"))
    assert "hunter22" not in stored and "/home" not in stored


def test_a_replication_that_differs_is_in_the_verdict(registry):
    registry.run_all()
    registry.run("cold", 0, 30.0)
    registry.cli("cards")
    assert (
        "Did not replicate: cold seed 0"
        in (registry.root / "cards/warmup/default/RESULT.md").read_text()
    )


def test_a_misspelt_entry_is_not_frozen(registry):
    (registry.root / "warmup.py").write_text("def runn(config, ctx): ...")
    for command in ("check", "freeze", "run"):
        assert "Did you mean 'runn'" in registry.cli(command, "warmup").stderr
    assert not registry.folder.exists()
