from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from scipy.stats import ortho_group
from sklearn.metrics import silhouette_score

from prespec.context import JOURNAL, Context, Diverged, FinishedRun, Stopped
from prespec.errors import BadInput
from prespec.lab.data.pool import Pool, build_pool
from prespec.lab.data.stream import build_stream
from prespec.lab.models.loading import load_model
from prespec.plan.configs import merge
from prespec.plan.workspace import Workspace
from prespec.running.journal import Journal
from prespec.studies.geometry import arm
from prespec.studies.geometry.compare import compare
from prespec.studies.geometry.measures import against_chance
from prespec.studies.geometry.settings import CONCEPTS, Config

ROOT = Path(__file__).parents[3]
WORKSPACE = Workspace(ROOT)
SMOKE = WORKSPACE.study("geometry", "smoke")
PLAN = SMOKE.plan


def journal(folder):
    found = Journal(folder / JOURNAL)
    found.read()
    return found


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    torch.set_num_threads(1)
    folder = tmp_path_factory.mktemp("geometry")
    build_pool(PLAN.pools["sotu-smoke"], folder / "pool", folder)
    for name, recipe in PLAN.streams.items():
        build_stream(recipe, folder / "pool", folder / name, folder)
    return folder


def context(data, folder, name, seed=0, kind=Context):
    return kind(folder, seed=seed, pool=data / "pool", stream=data / PLAN.arms[name].stream)


@pytest.fixture(scope="module")
def runs(data):
    finished = {}
    for name, seed in PLAN.runs:
        ctx, config = context(data, data / f"{name}-{seed}", name, seed), PLAN.arms[name].config
        arm.run(config, ctx)
        finished[name, seed] = FinishedRun(
            name, seed, ctx.dir, config, journal(ctx.dir.parent).results
        )
    return finished


def compared(runs, folder):
    compare(list(runs), Context(folder))
    return journal(folder)


def test_every_run_leaves_the_declared_evidence_and_every_figure_has_its_columns(runs, tmp_path):
    study = compared(runs.values(), tmp_path)
    for name in ("gpt-sequenced:gpt-shuffled", "mamba-sequenced:mamba-shuffled"):
        assert set(PLAN.pair_results) <= set(study.pairs[name])
    for run in runs.values():
        found = journal(run.dir.parent)
        assert set(PLAN.results) <= set(found.results) and set(PLAN.curves) <= set(found.curves)
        assert all((run.dir / name).is_file() for name in PLAN.files)
        for figure in SMOKE.card.figures.values():
            if figure.kind == "lines":
                columns = (found.tables | study.tables)[figure.table][0]
                assert {figure.x, *figure.y, *figure.chance, *figure.where} <= set(columns)


def test_the_orders_read_the_same_blocks_and_the_longer_arms_twice_as_many(runs):
    results = {name: runs[name, 0].results for name in PLAN.arms}
    read = {
        group: {(results[a]["digest"], results[a]["tokens"]) for a in PLAN.groups[group]}
        for group in PLAN.groups
    }
    ((once, tokens),), ((twice, doubled),) = read["crossed"], read["doubled"]
    assert (int(twice, 16), doubled) == (2 * int(once, 16) % 2**128, 2 * tokens)
    assert all(each["digest"] == each["stream_digest"] for each in results.values())
    assert len({each["val_loss"] for each in results.values()}) == len(results)


@pytest.mark.parametrize("name", ["gpt-sequenced", "mamba-shuffled"])
def test_the_recorded_silhouette_comes_back_from_the_saved_model(data, runs, name):
    run, pool = runs[name, 0], Pool(data / "pool")
    model, config = load_model(run.dir), Config.parse(run.config)
    with torch.no_grad():
        points = [
            model.hidden_states(torch.tensor([pool.encode(w)]))[-1][0].mean(0) for w in config.words
        ]
    expected = silhouette_score(torch.stack(points), config.domains, metric="cosine")
    assert run.results["silhouette"][-1] == pytest.approx(expected, abs=1e-4)


def test_a_grouping_is_judged_against_the_chance_level_of_its_own_states():
    config = Config.parse(PLAN.config)
    noise = np.random.default_rng(0).standard_normal((100, 3, 54, 16))

    def share_above_chance(samples):
        found = [against_chance(states, config) for states in samples]
        margins = [f["mean_silhouette_chance_high"] - f["mean_silhouette_chance"] for f in found]
        return np.mean(np.array([f["silhouette_over_chance"] for f in found]) > margins)

    assert share_above_chance(noise) <= 0.08
    assert share_above_chance(noise * ([1, 1] + [0] * 14)) <= 0.08  # where chance is far lower
    assert share_above_chance(noise + np.repeat(np.eye(3, 16), 18, axis=0)) > 0.95


def test_a_stopped_run_resumes_to_the_same_evidence(data, runs, tmp_path):
    class Interrupted(Context):
        def progress(self, done, total, /, **shown):
            if done == total - 3:
                self.request_stop()

    whole = runs["mamba-sequenced", 0]
    with pytest.raises(Stopped):
        arm.run(whole.config, context(data, tmp_path, whole.arm, kind=Interrupted))
    arm.run(whole.config, context(data, tmp_path, whole.arm))
    assert journal(tmp_path).results == whole.results
    assert journal(tmp_path).tables == journal(whole.dir.parent).tables
    assert (tmp_path / "files" / CONCEPTS).read_bytes() == (whole.dir / CONCEPTS).read_bytes()


def test_a_model_that_blows_up_before_a_checkpoint_has_diverged(data, tmp_path):
    changes = {"train": {"lr": 1e30}, "checkpoints": [0.01]}
    with pytest.raises(Diverged, match="hidden states"):
        arm.run(merge(PLAN.config, changes), context(data, tmp_path, "gpt-shuffled"))
    assert journal(tmp_path).tables["layers"]


def test_compare_copes_with_absent_runs_in_any_order(runs, tmp_path):
    kept = [runs[key] for key in [("gpt-shuffled", 0), ("mamba-shuffled", 0), ("gpt-sequenced", 0)]]
    study = compared([*kept, runs["mamba-sequenced", 1]], tmp_path / "some")
    assert list(study.pairs) == ["gpt-sequenced:gpt-shuffled"]
    assert "mean_cka_two_seeds" not in study.pairs["gpt-sequenced:gpt-shuffled"]
    assert not compared([], tmp_path / "none").pairs


def test_compare_tells_a_new_order_from_a_new_seed_and_a_lead_from_a_head_start(tmp_path):
    """Both arms take one path, turned in space, and the sequenced one stops halfway along it."""
    centres = np.repeat(4 * np.eye(3, 16), 18, axis=0)
    turn, planted = ortho_group.rvs(16, random_state=0), []
    for seed in (0, 1):
        noise = np.random.default_rng(seed).standard_normal((2, 54, 16))
        for name, path in (("gpt-sequenced", [0, 0.2, 0.5]), ("gpt-shuffled", [0, 0.5, 1])):
            states = np.stack([noise + at * centres for at in path])
            folder = tmp_path / f"{name}-{seed}"
            folder.mkdir()
            kept = {"states": states @ turn if seed else states, "val_loss": 6.0 - np.array(path)}
            safetensors.numpy.save_file(kept, folder / CONCEPTS)
            planted.append(FinishedRun(name, seed, folder, PLAN.arms[name].config, {}))
    study = compared(planted, tmp_path)
    pair = study.pairs["gpt-sequenced:gpt-shuffled"]
    assert pair["lead_at_equal_loss"] == pytest.approx(0, abs=1e-9)
    assert pair["mean_cka"] > pair["mean_cka_two_seeds"] > pair["mean_cka_other_seed"]
    assert pair["seed_lead_at_equal_loss"] == pytest.approx(0, abs=1e-9)
    assert pair["seed_cka"] == pytest.approx(pair["mean_cka"])
    assert pair["mean_cka"] > pair["mean_cka_chance_high"] > 0
    untrained = [row for row in study.tables["cka"] if row["budget"] == 0]
    assert all(row["cka"] == 1 and row["cka_two_seeds"] < 0.35 for row in untrained)


@pytest.mark.parametrize("moved", [0, 1])
def test_the_cka_lost_to_order_is_zero_unless_order_moves_the_words(tmp_path, moved):
    rng, planted = np.random.default_rng(0), []
    shared, by_order = rng.standard_normal((2, 3, 2, 54, 16))
    for seed in range(5):
        for name, shift in (("gpt-sequenced", moved * by_order), ("gpt-shuffled", 0)):
            (folder := tmp_path / f"{name}-{seed}").mkdir()
            states = shared + shift + rng.standard_normal(shared.shape) / 2
            kept = {"states": states, "val_loss": np.array([6.0, 5, 4])}
            safetensors.numpy.save_file(kept, folder / CONCEPTS)
            planted.append(FinishedRun(name, seed, folder, PLAN.arms[name].config, {}))
    pair = compared(planted, tmp_path).pairs["gpt-sequenced:gpt-shuffled"]
    lost = pair["cka_lost_to_order"]
    assert lost == pytest.approx(pair["mean_cka_two_seeds"] - pair["mean_cka_other_seed"])
    assert lost > 0.15 if moved else abs(lost) < 0.01


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"concept": {}}, "Did you mean 'concepts'"),
        ({"concepts": {"moral": ["sea", "duty"]}}, "not 'sea' 2 times"),
        ({"concepts": {"moral": ["duty"]}}, "config.concepts.moral: List should have at least 2"),
        ({"concepts": {"moral": ["duty", "zq" * 20]}}, "a block has 16"),
        ({"foundational": ["moral", "legal"]}, "from institutional, moral, physical"),
        ({"sparse": {"expansion": 0}}, "config.sparse.expansion"),
    ],
)
def test_a_bad_config_is_refused_before_training(data, tmp_path, changes, message):
    with pytest.raises(BadInput, match=message):
        arm.run(merge(PLAN.config, changes), context(data, tmp_path, "gpt-shuffled"))
    assert not journal(tmp_path).curves


@pytest.mark.parametrize("scale", ["standard", "laptop", "classics", "paper"])
def test_each_scale_has_three_domains_of_18_words_and_models_of_like_size(scale):
    plan, sizes = WORKSPACE.study("geometry", scale).plan, []
    for each in plan.arms.values():
        config = Config.parse(each.config)
        assert [len(words) for words in config.concepts.values()] == [18, 18, 18]
        with torch.device("meta"):
            model = arm.build_model(
                config.model, arm.MODELS, plan.pools[each.pool]["vocab_size"], 0
            )
        sizes.append(sum(p.numel() for p in model.parameters()))
    assert max(sizes) < 1.15 * min(sizes)
