"""The documents say what the registry holds, including what is missing or went wrong."""

import re
from xml.etree import ElementTree

import pytest
from card_reader import Page, page
from huggingface_hub import ModelCard
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML
from shown_study import AS_TEXT
from warmup_registry import LOSSES, STUDY, WarmupRegistry

from prespec.cards.blocks import anchor
from prespec.cards.folder import write_cards
from prespec.cards.pages.loading import Export
from prespec.cards.site import exported_card
from prespec.errors import BadInput
from prespec.plan.keys import RunKey
from prespec.registry import freezing
from prespec.registry.formats import Code, ModelInfo, Record, now
from prespec.registry.history import add_record, load_history


def index(registry):
    write_cards(registry.workspace)
    return Page((registry.root / "cards/README.md").read_text("utf-8"))


def test_the_result_gives_the_verdict_with_each_claim_and_the_values_that_decided_it(warmup):
    warmup.run_all()
    result = page(warmup)
    assert "1 of 2 predictions held. Mean Brier score 0.125" in result.text
    _, claim, *scored = result.row("P1")
    assert scored == ["0.7", "true", "0.0900"]
    assert "Warm-up lowers the loss." in claim
    assert "✓ long.loss < cold.loss true: 2.1 < 3.1" in claim
    assert result.row("cold")[1:3] == ["measured, 3 seeds", "3.1 ±0.1"]


def test_while_a_run_is_missing_the_worst_case_leads_and_no_partial_mean_is_shown(warmup):
    warmup.run_all(LOSSES | {"long": [2.0, 2.4]})
    result = page(warmup)
    assert "Verdict Worst-case Brier score 0.425 (0 of 2 resolved)" in result.text
    assert result.row("long")[1:3] == [
        "measured, 2 of 3 seeds",
        "seed 0: 2 seed 1: 2.4 mean missing",
    ]


def test_a_frozen_study_with_no_run_has_cards_that_say_so(warmup):
    warmup.freeze()
    assert page(warmup).row("cold")[1:] == ["not run", "missing", "missing"]
    assert "not run" in page(warmup, "cold.md").text


def test_a_diverged_run_is_shown_as_a_result(warmup):
    warmup.run("long", 0, results={}, status="diverged")
    result = page(warmup)
    assert "Diverged, which counts as a result: long seed 0" in result.text
    assert result.row("long")[2] == "diverged"


def test_half_credit_has_the_strict_score_beside_it(warmup):
    both = "claim: [long.loss < cold.loss, long.loss < 1], half_credit: true"
    warmup.edit("claim: long.loss < cold.loss", both)
    warmup.run_all()
    result = page(warmup)
    assert "Mean Brier score 0.100 (2 of 2 resolved; 0.325 without half credit" in result.text
    assert result.row("P1")[3:] == ["partial", "0.0400 0.4900 strict"]


def test_a_failed_gate_names_what_it_voids_and_unequal_budgets_are_reported(warmup):
    warmup.file.write_text(STUDY + "card: {budget: tokens}\n")
    warmup.run("long", 0, results={"loss": 2.0, "tokens": 70})
    warmup.run_all()
    result = page(warmup)
    assert "Gate G1 failed. It voids P1" in result.text
    assert result.row("P1")[3:] == ["void", "0.4900 at worst"]
    assert "The budgets differ" in result.text
    assert "70 tokens for long seed 0" in result.text


def test_a_gap_is_judged_against_noise_or_says_that_it_cannot_be(tmp_path):
    noisy = WarmupRegistry(tmp_path / "noisy")
    noisy.run_all(LOSSES | {"short": [3.3, 2.8, 3.1]})
    assert "within noise" in page(noisy).row("cold → short")[2]
    assert "within noise" not in page(noisy).row("cold → long")[2]
    single = WarmupRegistry(tmp_path / "single", STUDY.replace("[0, 1, 2]", "[0]"))
    single.run_all({arm: losses[:1] for arm, losses in LOSSES.items()})
    assert page(single).row("cold → long")[2] == "one seed"


def test_runs_on_different_code_are_flagged_and_only_what_held_is_said_to(warmup):
    for arm, letter in (("cold", "a"), ("long", "b")):
        code = Code(digest=letter * 64, files={"warmup.py": letter * 64})
        warmup.run(arm, 0, code=code, hardware={"cpu": "one"})
    found = "warmup.py aaaaaaaaaa… in cold warmup.py bbbbbbbbbb… in long"
    assert page(warmup, "DETAILS.md").row("code")[1:] == ["no", found]
    checks = page(warmup).section("Checks", "Also on record")
    assert "The counted runs had the same hardware." in checks
    assert "The files that 2 runs opened were not watched." in checks


def test_amendments_keep_the_first_plan_the_old_verdict_and_post_hoc_claims_apart(warmup):
    warmup.run_all()
    warmup.edit("p: 0.7", "p: 0.99")
    warmup.edit("  P2:", "  P3: {p: 0.9, claim: short.loss < 3}\n  P2:")
    warmup.amend(supersede=["long"])
    result, plan = page(warmup), page(warmup, "PREREG.md")
    assert "a reason" in result.section("Amendment 1", "The registry holds")
    assert "superseded: 1 of 2 predictions held. Mean Brier score 0.125" in plan.text
    assert "long seed 2" in page(warmup, "RUNS.md").section("Superseded runs", "Records")
    assert result.row("P1")[2] == plan.row("P1")[2] == "0.7"
    assert "short.loss < 3" in result.section("Post hoc These", "Gaps")
    assert "short.loss < 3" in plan.text.partition("Amendment 1")[2]


def test_failed_attempts_and_replications_stay_on_the_cards(warmup):
    warmup.run("cold", 0, status="failed", reason="out of memory")
    warmup.run_all()
    warmup.run("cold", 0, 3.0)
    warmup.run("cold", 1, 9.0)
    assert "1 failed or stopped attempt and 2 replications" in page(warmup).text
    assert "1 failed attempt and 2 replications" in page(warmup, "cold.md").text
    run = warmup.history.counted("cold", 0)
    exported = exported_card(warmup.workspace, "warmup", "default", run, Export([], []))
    for listing in (page(warmup, "RUNS.md"), Page(exported["DETAILS.md"].decode())):
        assert "out of memory" in listing.text
        assert "1 of 2 replications came out bit for bit the same" in listing.text
        assert "loss: 3.2 → 9" in listing.text


def test_what_had_changed_is_said_once_for_all_replications_that_share_it(warmup):
    for letter in "ab":
        code = Code(digest=letter * 64, files={f"m{n}.py": letter * 64 for n in range(23)})
        for seed in range(3):
            warmup.run("cold", seed, code=code)
    assert page(warmup, "RUNS.md").text.count("m22.py") == 1
    assert "m22.py" not in page(warmup).text + page(warmup, "cold.md").text


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [(0.1081754, 0.1081747, "0.10818 → 0.10817"), ([1.0, 2.0], [1.0, 2.5], "entry 2, 2 → 2.5")],
)
def test_a_replications_values_that_would_print_alike_are_told_apart(warmup, old, new, shown):
    warmup.run("cold", 0, results={"loss": 1.0, "tokens": old})
    warmup.run("cold", 0, results={"loss": 1.0, "tokens": new})
    assert f"tokens: {shown}" in page(warmup, "RUNS.md").text


def test_deciding_values_that_would_print_alike_get_more_digits(warmup):
    warmup.run_all(LOSSES | {"cold": [2.00002] * 3, "long": [2.00001] * 3})
    assert "2.00001 < 2.00002" in page(warmup).row("P1")[1]


def test_the_authors_headline_waits_for_its_figures(warmup):
    warmup.file.write_text(STUDY + 'card: {headline: "It helps: ${long.loss}."}\n')
    warmup.run("long", 0)
    assert "It helps" not in page(warmup).text + index(warmup).text
    warmup.run_all({"long": [1.0] * 3})
    assert "It helps: 1." in page(warmup).text


def test_default_figures_cope_with_more_arms_than_a_chart_can_hold(warmup):
    many = "".join(f"  a{n}: {{warmup_steps: {n + 100}}}\n" for n in range(70))
    warmup.edit("seeds: [0, 1, 2]", f"{many}seeds: [0]")
    for arm in warmup.plan.arms:
        warmup.run(arm, 0, curves={"loss": [(0, 2.0), (1, 1.0)]})
    assert "The first 10 arms of 73." in page(warmup).text


finite = st.floats(allow_nan=False, allow_infinity=False, min_value=-1e150, max_value=1e150)
value = st.one_of(finite, st.integers(-2, 2**70), st.text(max_size=4), st.lists(finite, max_size=2))
outcome = st.tuples(st.one_of(finite, value), st.sampled_from(["complete", "diverged", "failed"]))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(outcome, max_size=7))
def test_any_results_give_cards(tmp_path_factory, outcomes):
    extras = (
        "ranking: {result: loss, order: [long, cold]}\ncard: {budget: loss, perplexity: true}\n"
    )
    registry = WarmupRegistry(tmp_path_factory.mktemp("any"), STUDY.replace(", 2]", "]") + extras)
    registry.freeze()
    for run, (loss, status) in zip(registry.plan.runs * 2, outcomes, strict=False):
        registry.run(*run, loss, status=status)
    assert page(registry).row("P1")[3] in ("true", "false", "unresolved")


SCALES = """\
card: {beside: published}
scales:
  smoke: {}
  default: {}
  published: {source: A paper}
"""


def finish(registry, scale, losses, **fields):
    workspace = registry.workspace
    lock, _ = freezing.freeze(workspace, workspace.study("warmup", scale).plan)
    for arm, seed in lock.plan.runs:
        results = {"loss": losses[arm][seed], "tokens": 100}
        run = Record(
            lock=lock.digest, key=RunKey("arm", arm, seed), started=now(), results=results, **fields
        )
        add_record(load_history(workspace, "warmup", scale), run)
    return load_history(workspace, "warmup", scale)


def test_published_figures_stand_beside_measured_ones_with_their_source(tmp_path):
    registry = WarmupRegistry(tmp_path, STUDY + SCALES)
    registry.run_all()
    reversed_ = {"cold": [1.0] * 3, "short": [7.0] * 3, "long": [8.0] * 3}
    finish(registry, "published", reversed_, kind="reported", source="A paper")
    result = page(registry)
    assert result.rows[result.rows.index(result.row("long")) + 1] == ["", "published", "8", "100"]
    assert "reported in: A paper" in result.text
    assert result.row("P1")[3:] == ["true", "0.0900", "false"]


def test_the_index_counts_a_prediction_once_and_keeps_transcribed_ones_apart(tmp_path):
    text = STUDY.replace("p: 0.4,", "p: 0.4, origin: transcribed,")
    registry = WarmupRegistry(tmp_path, text + SCALES)
    finish(registry, "smoke", {arm: [1.0] * 3 for arm in LOSSES})
    finish(registry, "published", {arm: [1.0] * 3 for arm in LOSSES}, kind="reported")
    registry.run_all()
    front = index(registry)
    assert front.row("new")[1:3] == ["1 of 1", "0.090"]
    assert front.row("transcribed")[1:3] == ["1 of 1", "0.160"]
    assert {"calibration.svg", "warmup/smoke/RESULT.md"} <= set(front.links)


@pytest.mark.parametrize(
    ("card", "message"),
    [
        ("{figures: {f: {kind: bars, y: loss, arms: lung}}}", r"figures\.f.*Did you mean 'long'"),
        ("{figures: {f: {kind: bars, y: loss, where: {sede: 0}}}}", r"Did you mean 'seed'"),
        ("{floors: {Guess: cold.los}}", r"card\.floors.*Did you mean 'loss'"),
        ("{beside: paper}", r"card\.beside.*unknown scale"),
    ],
)
def test_a_misspelt_name_in_the_card_section_is_bad_input(warmup, card, message):
    warmup.run_all()
    warmup.file.write_text(f"{STUDY}card: {card}\n")
    with pytest.raises(BadInput, match=message):
        write_cards(warmup.workspace)


def test_the_ladder_marks_forecasts_inversions_floors_and_overstatement(shown):
    card = page(shown, "long.md")
    assert card.row("long (this arm)")[-3:] == ["2.10 ±0.17", "1.000", "2 (1.5 to 2.5) hit"]
    assert "Inversion: beaten by short" in card.row("cold")[1]
    assert "6.20" in card.row("Guessing")
    assert "Every run consumed exactly 100 tokens" in card.text
    # 4 / (3.1 / 2.1), and ln 4 / ln(3.1 / 2.1)
    assert card.row("ramp")[-1] == "2.71× in ratio 3.6× in nats"


def test_a_model_card_opens_with_the_gates_that_failed_and_for_which_arms(shown):
    assert "Gate G1 failed for cold." in page(shown, "cold.md").text.partition("[figure]")[0]
    assert "flagged by G1" in page(shown, "long.md").row("cold")[0]
    assert "flagged" not in page(shown, "long.md").row("long")[0]


def test_text_stays_text_in_every_document(shown):
    cards = shown.root / "cards"
    for path in cards.rglob("*.md"):
        card = Page(path.read_text("utf-8"))
        assert not card.tags & {"script", "svg"}
        assert AS_TEXT in card.text
    for path in cards.rglob("*.svg"):
        assert ElementTree.parse(path).find(".//{*}script") is None
    assert page(shown, "RUNS.md").row("cold seed 0")[3] == AS_TEXT
    assert ["cold", AS_TEXT] in page(shown).rows


def test_every_link_leads_to_a_file_and_every_record_is_linked(shown):
    linked = set()
    for path in (shown.root / "cards").rglob("*.md"):
        for link in set(Page(path.read_text("utf-8")).links) - {"pixel.png"}:
            name, _, heading = link.partition("#")
            target = (path.parent / name if name else path).resolve()
            assert target.exists(), link
            assert not heading or heading in map(anchor, Page(target.read_text("utf-8")).headings)
            linked.add(target)
    assert {path.resolve() for path in shown.folder.glob("runs/*.json")} <= linked


def test_the_front_matter_survives_a_load_and_save_by_huggingface_hub(shown, tmp_path):
    path = shown.root / "cards/warmup/default/long.md"
    written = YAML(typ="safe").load(path.read_text("utf-8").split("\n---\n")[0])
    ModelCard.load(path).save(tmp_path / "README.md")
    card = ModelCard.load(tmp_path / "README.md")
    assert card.data.to_dict() == written
    assert (card.data.language, card.data.tags) == (["no"], ["prespec", AS_TEXT])
    metrics = {each.metric_type: each.metric_value for each in card.data.eval_results}
    assert metrics == {"loss": 2.0, "tiny": 1e-05}  # those of seed 0, whose weights it describes


def test_an_exported_card_links_only_to_its_own_files_and_labels_a_replication(shown):
    counted = shown.history.counted("long", 1)
    export = Export(code=[("m.py", 10, "e" * 64)], requirements=["torch"])
    files = exported_card(shown.workspace, "warmup", "default", counted, export)
    readme = files["README.md"].decode()
    assert set(re.findall(r"\]\(([^)]*)\)", readme)) == files.keys() - {"README.md"} != set()
    assert "1" * 64 in readme
    assert b"e" * 64 in files["DETAILS.md"]
    assert "from a replication" not in readme
    repeat = counted.model_copy(update={"id": "f" * 16, "replicates": counted.id})
    again = exported_card(shown.workspace, "warmup", "default", repeat, export)
    assert b"from a replication" in again["README.md"]


def test_a_models_metadata_names_its_split_and_its_pools_digest(tmp_path):
    registry = WarmupRegistry(tmp_path, STUDY.replace("{lr: 1e-3,", "{pool: talks, lr: 1e-3,"))
    model = ModelInfo(task="language-model", modules=["m"], parameters=9)
    registry.run("cold", 0, model=model, data={"pools/talks": "ab" * 32})
    write_cards(registry.workspace)
    result = ModelCard.load(tmp_path / "cards/warmup/default/cold.md").data.eval_results[0]
    assert (result.dataset_type, result.dataset_split) == ("talks", "validation")
    assert result.dataset_revision == "ab" * 32


def test_the_index_leads_with_the_scale_that_the_workspace_runs(tmp_path):
    registry = WarmupRegistry(tmp_path, STUDY + "scales: {smoke: {}, early: {}, late: {}}\n")
    for scale in ("smoke", "early", "late"):
        finish(registry, scale, LOSSES)
    for chosen, main in [("late", "late"), ("smoke", "early"), ("paper", "early")]:
        (tmp_path / "params.yaml").write_text(f"scale: {chosen}\n")
        assert index(registry).links[0] == f"warmup/{main}/RESULT.md"
