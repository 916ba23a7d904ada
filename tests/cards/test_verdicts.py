"""All that qualifies a verdict reaches the cards, and large studies still give short ones."""

import re

import pytest
from card_reader import Page, page
from warmup_registry import LOSSES, STUDY, WarmupRegistry

from prespec.cards.folder import write_cards
from prespec.cards.site import report
from prespec.cards.view import load_view
from prespec.plan.keys import RunKey
from prespec.registry import store
from prespec.registry.formats import Code, File, ModelInfo, Record, Trial, now
from prespec.registry.history import add_record
from prespec.stamps.proof import proof
from prespec.verdict.flags import flags

GRID = """\
title: Width and norm
entry: warmup:run
config: {width: 16, norm: none}
grid: {width: [16, 64], norm: [none, layer]}
seeds: [0, 1, 2]
results: [loss]
"""


def test_every_page_that_shows_the_verdict_shows_every_flag(warmup):
    warmup.run("cold", 0, 3.0, code=Code(digest="a" * 64, files={"warmup.py": "a" * 64}))
    warmup.run("short", 0, results={}, status="diverged")
    warmup.run("long", 0, 2.0, code=Code(digest="b" * 64, files={"warmup.py": "b" * 64}))
    write_cards(warmup.workspace)
    texts = [flag.text for flag in flags(warmup.history)]
    assert len(texts) >= 3
    for name in ("README.md", "warmup/default/RESULT.md", "warmup/default/cold.md"):
        card = Page((warmup.root / "cards" / name).read_text("utf-8"))
        assert [text for text in texts if text not in card.text] == []


def test_a_clean_study_has_no_flags_and_an_answer_that_nobody_wrote(warmup):
    warmup.run_all()
    opening = page(warmup).text.partition("[figure]")[0]
    assert "Flags" not in opening
    assert "loss runs from 2.1 (long) to 3.1 (cold)" in opening
    assert "Held: Warm-up lowers the loss. Did not hold: It hardly matters." in opening


def test_the_results_of_a_failed_attempt_that_set_the_worst_case_are_shown(warmup):
    warmup.run("long", 0, 9.0, status="failed", reason="crashed")
    warmup.run_all()
    result = page(warmup)
    assert re.search(r"Worst-case Brier score 0\.325 .* mean is 0\.125", result.text)
    assert result.row("P1")[3:] == ["true", "0.4900 at worst 0.0900"]
    earlier = [row for row in result.rows if row[0] == "P1"][1]
    assert earlier[1:3] == ["false", "0.4900"]
    assert earlier[-1] == "long seed 0: loss 9 and tokens 100"


def test_the_result_says_why_a_run_is_missing_until_it_counts(warmup):
    for reason in ("first try", "out of memory"):
        warmup.run("long", 0, results={}, status="failed", reason=reason)
    assert page(warmup).row("long seed 0")[2:] == ["failed", "out of memory"]
    warmup.run("long", 0)
    assert "out of memory" not in page(warmup).text


def test_a_comparison_has_its_interval_and_a_close_call_is_marked(warmup):
    warmup.run_all(LOSSES | {"long": [2.7, 3.5, 2.8]})
    result = page(warmup)
    assert "95% interval −0.9605 to 0.7605" in result.row("P1")[1]  # −0.1 ± 4.303 × 0.2
    assert result.row("P1")[3] == "true close call"
    assert "Held, in a close call: Warm-up lowers the loss." in result.text
    assert "Error bars show the variation over 3 random seeds" in result.text
    assert "Always saying the base rate" in result.text


def test_a_grid_with_no_card_section_opens_with_its_effects(tmp_path):
    registry = WarmupRegistry(tmp_path, GRID)
    for index, (arm, seed) in enumerate(registry.plan.runs):
        wide = registry.plan.arms[arm].config["width"] == 64
        registry.run(arm, seed, results={"loss": 3 - wide + (index * 7 % 5) / 100})
    result = page(registry)
    assert re.search(r"1 of 3 effects .* from noise: width: 16 → 64 \(−[01]\.\d+\)", result.text)
    assert "within noise" in result.row("norm: none → layer")[2]
    assert result.headings.index("Effects") < result.headings.index("Arms")


def test_a_test_that_fails_for_want_of_evidence_does_not_read_as_a_refutation(warmup):
    warmup.edit("claim: long.loss < cold.loss", "claim: significant(long.loss < cold.loss)")
    warmup.edit("claim: cv(arms.loss) <= 0.05", "claim: significant(cold.loss < short.loss)")
    warmup.run_all(LOSSES | {"long": [2.7, 3.5, 2.8]})
    said = "Not shown either way: Warm-up lowers the loss. Did not hold: It hardly matters."
    assert said in page(warmup).text


def test_a_search_is_shown_with_its_winner_its_budget_and_every_candidate(warmup):
    tune = "tune: {over: {lr: [1, 2, 3]}, by: min(loss), seeds: [100], config: {steps: 5}}\n"
    warmup.edit("{lr: 1e-3,", "{lr: 1e-3, steps: 50,")
    warmup.edit("results:", f"{tune}results:")
    lock = warmup.freeze()
    for key, loss in zip(lock.plan.search_runs("long"), [4.0, 2.5, 3.0], strict=True):
        results, config = {"loss": loss, "tokens": 100}, lock.plan.config_of(key)
        run = Record(lock=lock.digest, key=key, started=now(), results=results, config=config)
        add_record(warmup.history, run)
    result, details = page(warmup), page(warmup, "DETAILS.md")
    assert ["long", "lr: 2", "2.5"] in result.rows
    assert "Each search has a budget of 3 candidates on 1 seed with steps: 5." in result.text
    assert ["lr: 1", "4", "100", ""] in details.rows
    assert page(warmup, "PREREG.md").row("cold, short and long")[1] == "lr: [1, 2, 3]"


def test_the_result_counts_trial_runs_and_says_what_is_proved_about_time(warmup):
    warmup.freeze()
    for _ in range(2):
        trial = Trial(key=RunKey("trial", "cold", 7), started=now(), fingerprint="f")
        store.write_trial(warmup.folder, trial)
    said = proof(warmup.history)
    assert "2 trial runs" in page(warmup).text
    assert page(warmup, "RUNS.md").row("cold trial seed 7")
    assert f"{said.proved} {said.unproved}" in page(warmup).text


def test_twenty_thousand_files_give_small_cards(warmup):
    files = {f"shard/{n}.bin": File(sha256="0" * 64, bytes=1000) for n in range(20_000)}
    model = ModelInfo(task="other", modules=["m"], parameters=9)
    warmup.run("cold", 0, files=files, model=model)
    assert "19,988 more, of 20.0 MB" in page(warmup, "cold.md").text
    assert len(page(warmup, "cold.md").text) + len(page(warmup, "RUNS.md").text) < 5000


def test_a_long_table_is_cut_short_on_the_result_and_whole_in_the_details(warmup):
    many = "".join(f"  a{n}: {{warmup_steps: {n + 100}}}\n" for n in range(40))
    warmup.edit("seeds: [0, 1, 2]", f"{many}seeds: [0]")
    warmup.freeze()
    assert "These are the first 24 of all 43 rows." in page(warmup).text
    assert "a39" not in [row[0] for row in page(warmup).rows]
    assert page(warmup, "DETAILS.md").row("a39")[1] == "not run"


def test_an_arm_named_like_a_page_keeps_its_own_card(tmp_path):
    registry = WarmupRegistry(tmp_path, STUDY.replace("short", "runs"))
    registry.freeze()
    assert "runs.arm.md" in page(registry).links
    assert page(registry, "runs.arm.md").text.startswith("warmup: runs")


@pytest.mark.parametrize("anonymous", [False, True])
def test_only_an_anonymous_report_withholds_who_did_the_study(tmp_path, anonymous):
    text = STUDY.replace("p: 0.7,", "p: 0.7, author: Quillon,") + "card: {citation: Ostrava}\n"
    registry = WarmupRegistry(tmp_path, text)
    registry.run("cold", 0, status="failed", reason="no /home/marlowe/x")
    registry.run("cold", 0, code=Code(digest="c" * 64, commit="abcdef12" * 5))
    registry.run("long", 0, kind="reported", source="Thistle 2020")
    registry.edit("author: Quillon", "author: Verrine")
    registry.amend()
    html = report(load_view(registry.workspace, "warmup", "default", anonymous=anonymous)).html
    clues = ["Quillon", "Verrine", "Ostrava", "marlowe", "abcdef12", "Thistle", "../../index.html"]
    assert [clue for clue in clues if clue in html] == ([] if anonymous else clues)
