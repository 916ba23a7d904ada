"""No second try pays. Each way of trying has a test beside one of the honest work like it."""

import shutil
from datetime import timedelta

import pytest
from toy_runs import call, commit, finish, git, started, toy_workspace, wait_for
from toy_runs import history as toy_history
from warmup_registry import LOSSES, STUDY, WarmupRegistry

from prespec.errors import BadInput, PrespecError
from prespec.plan.keys import RunKey
from prespec.registry import amending, freezing
from prespec.registry.formats import now
from prespec.registry.history import load_history
from prespec.verdict.flags import flags
from prespec.verdict.gaps import ranking
from prespec.verdict.scoring import brier_sentence, score

ONE_SEED = STUDY.replace("[0, 1, 2]", "[0]")
BAD, GOOD = 7.77, 1.0  # losses of `long`, which make P1 false and true
WRONG, RIGHT = 0.49, 0.09  # P1's terms


@pytest.fixture
def registry(tmp_path):
    """All but `long` has run."""
    registry = WarmupRegistry(tmp_path / "ours", ONE_SEED)
    registry.edit("  G2: {check: max(arms.loss) < 5}\n", "")
    registry.run_all({"cold": [3.0], "short": [2.5]})
    return registry


def first(registry):
    return registry.verdict.predictions["P1"]


def kinds(registry):
    return [flag.kind for flag in flags(registry.history)]


def clone(registry):
    other = WarmupRegistry(registry.root.with_name("theirs"))
    shutil.copytree(registry.root, other.root, dirs_exist_ok=True)
    return other


def merge(ours, theirs):
    shutil.copytree(theirs.folder, ours.folder, dirs_exist_ok=True)


def test_a_clean_study_has_no_flag(registry):
    registry.run("long", 0, GOOD)
    assert (kinds(registry), first(registry).worst_brier) == ([], RIGHT)
    assert brier_sentence(registry.verdict).startswith("1 of 2 predictions held. Mean")


@pytest.mark.parametrize("status", ["failed", "stopped", "incomplete"])
def test_a_retry_does_not_hide_what_an_attempt_reported(registry, status):
    attempt = registry.run("long", 0, results={"loss": BAD}, status=status)
    registry.run("long", 0, GOOD)
    scored = first(registry)
    assert (scored.outcome, scored.brier, scored.worst_brier) == ("true", RIGHT, WRONG)
    assert [run.path for run in scored.earlier[0].runs] == [attempt.path]
    assert kinds(registry) == ["verdict-changed"]
    assert brier_sentence(registry.verdict).startswith("Worst-case Brier score 0.325")


@pytest.mark.parametrize("results", [{}, {"loss": GOOD + 0.1, "tokens": 100}])
def test_a_retry_costs_nothing_if_the_attempt_showed_no_other_outcome(registry, results):
    registry.run("long", 0, results=results, status="failed")
    registry.run("long", 0, GOOD)
    assert (kinds(registry), first(registry).worst_brier) == ([], RIGHT)


@pytest.mark.parametrize(("last_step", "term"), [(9, WRONG), (4, RIGHT)])
def test_a_crashed_curve_is_a_result_only_if_it_reached_the_end(registry, last_step, term):
    registry.run("long", 0, results={}, status="failed", curves={"loss": [(last_step, BAD)]})
    registry.run("long", 0, GOOD, curves={"loss": [(4, BAD), (9, GOOD)]})
    assert first(registry).worst_brier == term


@pytest.mark.parametrize(
    ("is_script", "is_resumed", "last_step", "term"),
    [
        (True, False, 4, RIGHT),
        (True, False, 9, WRONG),
        (False, True, 4, RIGHT),
        (False, False, 4, WRONG),
    ],
)
def test_a_value_from_half_way_costs_a_script_or_a_resumed_run_nothing(
    tmp_path, is_script, is_resumed, last_step, term
):
    program = "command: [train]" if is_script else "entry: warmup:run"
    registry = WarmupRegistry(tmp_path, ONE_SEED.replace("entry: warmup:run", program))
    registry.run_all({"cold": [3.0], "short": [2.5]})
    points = {"loss": [(0, 9.0), (last_step, BAD)]}
    attempt = registry.run("long", 0, BAD, status="stopped", curves=points)
    resumes = attempt.id if is_resumed else None
    registry.run("long", 0, GOOD, curves={"loss": [(0, 9.0), (9, GOOD)]}, resumes=resumes)
    assert first(registry).worst_brier == term


def test_superseding_until_it_holds_keeps_the_worst_outcome(registry):
    for loss in (GOOD, BAD):
        registry.run("long", 0, loss)
        registry.amend(supersede=["long"])
    registry.run("long", 0, GOOD)
    assert (first(registry).brier, first(registry).worst_brier) == (RIGHT, WRONG)
    assert "false before amendment 2" in flags(registry.history)[0].text


def test_superseding_costs_nothing_if_the_outcome_stays(registry):
    registry.run("long", 0, GOOD)
    registry.amend(supersede=["long"])
    registry.run("long", 0, GOOD + 0.1)
    assert (kinds(registry), first(registry).worst_brier) == ([], RIGHT)


def test_a_replication_changes_no_score(registry):
    registry.run("long", 0, GOOD)
    registry.run("long", 0, BAD)
    assert first(registry).worst_brier == RIGHT


def test_superseding_adopts_the_first_replication_on_the_new_files(registry):
    registry.run("long", 0, GOOD)
    repeats = [registry.run("long", 0, loss) for loss in (2.0, BAD, 2.1)]
    lock = registry.amend(supersede=["long"], replaces=lambda _, run, __: run in repeats[1:])
    assert (lock.adopts, registry.history.counted("long", 0)) == ([repeats[1].id], repeats[1])
    assert registry.run("long", 0, 2.2).replicates == repeats[1].id
    assert registry.cli("cards").exit_code == registry.cli("verify").exit_code == 0


def test_a_run_in_progress_has_been_seen_even_after_a_kill(tmp_path):
    stated = {
        "P1": {"p": 0.9, "claim": "slow.loss < 1"},
        "P2": {"p": 0.9, "claim": "fast.loss < 1"},
    }
    root = toy_workspace(tmp_path, predictions=stated)
    (root / "pause-9").touch()
    with started(root, "prespec", "run", "toy/slow") as process:
        wait_for((root / "paused-9").exists)
        process.kill()
        finish(process, None)
    study = root / "registry/toy/study.yaml"
    study.write_text(study.read_text().replace("0.9", "0.01"))
    assert "scored as first stated: P1" in call(root, "prespec", "amend", "toy", "--reason", "Hm.")
    shutil.rmtree(root / ".prespec/attempts")
    verdict = score(toy_history(root))
    assert [each.prediction.p for each in verdict.predictions.values()] == [0.9, 0.01]


def test_a_ranking_is_shown_as_it_stood_before_its_runs(tmp_path):
    registry = WarmupRegistry(tmp_path, STUDY + "ranking: {result: loss, order: [cold, long]}\n")
    registry.freeze()
    registry.edit("[cold, long]", "[short, long]")
    registry.amend()
    registry.run_all()
    registry.edit("[short, long]", "[long, short]")
    registry.amend()
    assert [(r.arm, list(r.beaten_by)) for r in ranking(registry.history)][0] == ("short", ["long"])
    assert kinds(registry) == ["amended-late"]


def test_a_ranking_added_after_its_runs_is_post_hoc(registry):
    registry.run("long", 0, GOOD)
    registry.edit("gates:", "ranking: {result: loss, order: [long, cold]}\ngates:")
    registry.amend()
    assert (registry.verdict.ranking.post_hoc, kinds(registry)) == (True, ["post-hoc"])


@pytest.mark.parametrize(("edit", "outcome"), [(":compare", "unresolved"), ("Does", "false")])
def test_amending_compare_supersedes_the_comparison(tmp_path, edit, outcome):
    compared = "  P3: {p: 0.9, claim: study.x > 1}\ncompare: warmup:compare\nstudy_results: [x]\n"
    registry = WarmupRegistry(tmp_path, STUDY + compared)
    reads = [run.id for run in registry.run_all()]
    registry.run("*", None, results={"x": 0}, reads=reads)
    registry.edit(edit, edit + "_2")
    registry.amend()
    assert registry.outcomes["P3"] == outcome
    registry.run("*", None, results={"x": 2}, reads=reads)
    assert registry.verdict.predictions["P3"].worst_brier == 0.81


def test_the_order_of_the_arms_is_frozen(tmp_path):
    arms = ["  cold: {}\n", "  short: {warmup_steps: 10}\n"]
    ours, theirs = WarmupRegistry(tmp_path / "ours"), WarmupRegistry(tmp_path / "theirs")
    theirs.edit("".join(arms), "".join(reversed(arms)))
    assert ours.freeze().digest != theirs.freeze().digest
    ours.edit("".join(arms), "".join(reversed(arms)))
    with pytest.raises(BadInput, match="order of the arms"):
        ours.freeze()


@pytest.mark.parametrize(("seconds_before", "post_hoc"), [(0, False), (3600, True)])
def test_an_imported_run_is_judged_by_the_lock_that_it_started_under(
    tmp_path, seconds_before, post_hoc
):
    registry = WarmupRegistry(tmp_path, ONE_SEED)
    began = registry.freeze().frozen_at - timedelta(seconds=seconds_before)
    registry.edit("p: 0.7", "p: 0.01")
    registry.amend()
    for arm, loss in (("cold", 3), ("short", 3), ("long", BAD)):
        registry.run(arm, 0, loss, kind="reported", started=began)
    assert first(registry).post_hoc is post_hoc
    assert post_hoc or first(registry).brier == WRONG


def test_importing_an_older_run_takes_no_prediction_out_of_the_score(tmp_path):
    registry = WarmupRegistry(tmp_path, ONE_SEED)
    for arm, loss in (("cold", 3), ("short", 3), ("long", 4)):
        registry.run(arm, 0, loss, kind="reported")
    before, long_ago = registry.verdict.worst_case_brier, now() - timedelta(days=1)
    registry.run("long", 0, 4, kind="reported", started=long_ago)
    assert (first(registry).post_hoc, registry.verdict.worst_case_brier) == (False, before)
    registry.amend(supersede=["long"])
    registry.run("long", 0, 4, kind="reported", started=long_ago)
    assert (first(registry).post_hoc, registry.verdict.worst_case_brier) == (True, before)


def frozen_elsewhere(registry, study, scale, override):
    """The verdict and flags of the same study file, with an override, under another name."""
    file = registry.root / "registry" / study / "study.yaml"
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"{registry.file.read_text()}scales: {{default: {{}}, {scale}: {override}}}\n")
    workspace = registry.workspace
    freezing.freeze(workspace, workspace.study(study, scale).plan)
    history = load_history(workspace, study, scale)
    return score(history), [flag.kind for flag in flags(history) if flag.kind != "missing"]


@pytest.mark.parametrize("study", ["warmup", "renamed"])
@pytest.mark.parametrize(
    ("override", "total", "flagged"),
    [
        ("{threads: 2}", 0, ["post-hoc"]),
        ("{seeds: [0, 5]}", 0, ["post-hoc"]),
        ("{seeds: [5]}", 2, ["informed"]),
        ("{config: {lr: 0.1}}", 2, []),
        ("{entry: other:run}", 2, []),
    ],
)
def test_runs_seen_at_another_scale_or_study(registry, study, override, total, flagged):
    verdict, found = frozen_elsewhere(registry, study, "real", override)
    assert (verdict.total, found) == (total, flagged)


def test_published_figures_are_not_earlier_runs(tmp_path):
    registry = WarmupRegistry(tmp_path, STUDY + "source: A paper.\n")
    registry.run("cold", None, kind="reported")
    verdict, found = frozen_elsewhere(registry, "warmup", "real", "{source: null}")
    assert (verdict.total, found) == (2, [])


def test_a_copy_of_a_seen_arm_under_a_new_name_is_post_hoc(registry):
    registry.edit("  cold: {}", "  cold: {}\n  again: {}")
    registry.edit("predictions:\n", "predictions:\n  P3: {p: 1, claim: again.loss == 3}\n")
    registry.amend()
    assert registry.verdict.predictions["P3"].post_hoc


def test_an_attempt_in_progress_at_another_scale_has_been_seen(tmp_path):
    registry = WarmupRegistry(tmp_path, STUDY + "scales: {default: {}, real: {}}\n")
    registry.freeze()
    running = {"default": [RunKey("arm", "long", 0)], "real": []}
    present = freezing.Present(unsealed=lambda _, scale: running[scale])
    freezing.freeze(registry.workspace, registry.workspace.study("warmup", "real").plan, present)
    assert score(load_history(registry.workspace, "warmup", "real")).total == 0


def committed(registry):
    git(registry.root, "init", "-q")
    (registry.root / ".gitignore").write_text("cards/\n.prespec/\n")
    commit(registry.root)


@pytest.mark.parametrize("witness", ["git", "a later record"])
def test_a_deleted_record_stops_all_work_until_it_is_back_or_admitted(registry, witness):
    bad = registry.run("long", 0, BAD)
    committed(registry) if witness == "git" else registry.run("cold", 0, 3.0)
    content = (registry.folder / bad.path).read_bytes()
    registry.delete(bad)
    with pytest.raises(PrespecError, match=f"{bad.id}.json has gone"):
        registry.freeze()
    for command in ("verify", "status"):
        assert "has gone" in registry.cli(command).output
    assert registry.amend().lost == [bad.path]
    registry.run("long", 0, GOOD)
    assert (first(registry).worst_brier, kinds(registry)[0]) == (WRONG, "lost-record")
    assert registry.cli("cards").exit_code == registry.cli("verify").exit_code == 0
    (registry.folder / bad.path).write_bytes(content)
    assert "lost-record" not in kinds(registry)


def test_a_deleted_scale_cannot_be_frozen_anew_as_if_nothing_had_been_seen(registry):
    registry.run("long", 0, BAD)
    committed(registry)
    shutil.rmtree(registry.folder)
    commit(registry.root)
    assert registry.cli("verify").exit_code == registry.cli("freeze", "warmup").exit_code == 1
    registry.edit("p: 0.7", "p: 0.01")
    assert registry.cli("amend", "warmup", "--reason", "Deleted by mistake.").exit_code == 0
    registry.run_all({"cold": [3.0], "short": [2.5], "long": [BAD]})
    assert (registry.verdict.total, registry.verdict.worst_case_brier) == (0, 1)


def test_a_whole_study_can_be_removed_and_a_branch_that_lacks_a_run_verifies(registry):
    committed(registry)
    git(registry.root, "checkout", "-qb", "later")
    registry.run("long", 0, BAD)
    commit(registry.root)
    git(registry.root, "checkout", "-q", "-")
    assert registry.cli("cards").exit_code == registry.cli("verify").exit_code == 0
    shutil.rmtree(registry.file.parent)
    assert registry.cli("cards").exit_code == registry.cli("verify").exit_code == 0


def test_a_run_dated_before_its_own_lock_displaces_none(registry):
    theirs = clone(registry)
    ours = registry.run("long", 0, BAD)
    theirs.run("long", 0, GOOD, earlier=86400)
    merge(registry, theirs)
    assert registry.history.counted("long", 0) == ours
    assert "clock" in kinds(registry)


def test_a_merge_keeps_the_outcome_that_each_clone_saw(tmp_path):
    """Neither of our runs makes the claim false alone, so putting them in singly would not do."""
    ours = WarmupRegistry(tmp_path / "ours", ONE_SEED)
    ours.freeze()
    theirs = clone(ours)
    theirs.run_all({"cold": [4.5], "short": [3], "long": [1]})
    ours.run_all({"cold": [2], "short": [3], "long": [4]})
    merge(ours, theirs)
    assert (first(ours).outcome, first(ours).worst_brier) == ("true", WRONG)


def test_clones_that_share_out_the_runs_merge_with_no_flag(tmp_path):
    ours = WarmupRegistry(tmp_path / "ours")
    ours.freeze()
    theirs = clone(ours)
    ours.run_all({"cold": LOSSES["cold"]})
    theirs.run_all({arm: LOSSES[arm] for arm in ("short", "long")})
    merge(ours, theirs)
    assert (kinds(ours), ours.verdict.worst_case_brier) == ([], 0.125)


def test_new_data_supersedes_the_runs_that_read_the_old(tmp_path):
    registry = WarmupRegistry(tmp_path, ONE_SEED.replace("lr: 1e-3", "pool: text"))
    (tmp_path / "params.yaml").write_text("pools: {text: {vocab_size: 512}}")
    registry.freeze(lambda: {"pools/text": "old"})
    run = registry.run("cold", 0, data={"pools/text": "old"})
    arguments = (registry.workspace, registry.plan, "Rebuilt.")
    rebuilt = freezing.Present(lambda: {"pools/text": "new"})
    with pytest.raises(BadInput, match="nothing to amend"):
        amending.amend(*arguments, rebuilt)
    lock = amending.amend(*arguments, rebuilt, new_data=True)
    assert (lock.data, lock.supersedes) == ({"pools/text": "new"}, [run.id])
