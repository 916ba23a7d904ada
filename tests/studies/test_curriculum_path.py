import json
import math
import shutil
import statistics
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from toy_training import read_journal

from prespec.cli.main import main
from prespec.context import Context, FinishedRun
from prespec.errors import BadInput
from prespec.lab.data.lines import Lines
from prespec.lab.data.pool import Pool, build_pool
from prespec.lab.data.stream import Stream, build_stream
from prespec.lab.models.loading import load_model
from prespec.lab.probes.reconstruction import reconstruct
from prespec.lab.training import loop
from prespec.lab.training.denoising import DenoisingTask, Noise
from prespec.lab.training.saving import build_model
from prespec.lab.training.settings import TrainSettings
from prespec.plan.configs import merge
from prespec.plan.keys import RunKey
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Evidence, Record, now
from prespec.registry.freezing import freeze
from prespec.registry.history import add_record, load_history
from prespec.studies.curriculum_path.compare import compare
from prespec.studies.curriculum_path.run import MODELS, run

ROOT = Path(__file__).parents[2]
NAME = "curriculum-path"
SMOKE = Workspace(ROOT).study(NAME, "smoke").plan


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    build_pool(SMOKE.pools["sotu-smoke"], root / "pool", root)
    for name, recipe in SMOKE.streams.items():
        build_stream(recipe, root / "pool", root / name, root)
    return root


def train(folder, data, arm, seed=0, **overrides):
    config = merge(SMOKE.arms[arm].config, overrides)
    ctx = Context(folder, seed=seed, pool=data / "pool", stream=data / config["stream"])
    run(config, ctx)
    return FinishedRun(arm, seed, ctx.dir, config, read_journal(folder).results)


@pytest.fixture(scope="module")
def runs(tmp_path_factory, data):
    return [train(tmp_path_factory.mktemp(arm), data, arm, seed) for arm, seed in SMOKE.runs]


def workspace_in(root):
    (root / "registry" / NAME).mkdir(parents=True)
    for file in ("params.yaml", f"registry/{NAME}/study.yaml", f"registry/{NAME}/published.csv"):
        shutil.copy(ROOT / file, root / file)
    return Workspace(root)


def prespec(root, *arguments):
    with chdir(root):
        done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def verdict_on(root, runs):
    workspace = workspace_in(root)
    lock, _ = freeze(workspace, SMOKE)
    for each in runs:
        identity = {"key": RunKey("arm", each.arm, each.seed), "config": each.config}
        record = Record(lock=lock.digest, started=now(), results=each.results, **identity)
        add_record(load_history(workspace, NAME, "smoke"), record, Evidence())
    return json.loads(prespec(root, "score", NAME, "--scale", "smoke", "--json"))


def compared(folder, runs):
    compare(runs, Context(folder))
    return read_journal(folder)


def test_every_run_leaves_its_declared_evidence_and_read_its_whole_stream(runs, data):
    stream = Stream(data / "random_a")
    assert len(stream) % SMOKE.config["train"]["batch"], "the last batch should be a short one"
    for each in runs:
        assert set(SMOKE.results) <= each.results.keys()
        assert set(SMOKE.curves) <= read_journal(each.dir.parent).curves.keys()
        assert {file.name for file in each.dir.iterdir()} == set(SMOKE.files)
        assert stream.multiset.startswith(
            f"{each.results['target_digest']}-{each.results['lines']}-"
        )
        assert each.results["input_digest"] != each.results["target_digest"]
        assert each.results["f1_long_path"][-1] == each.results["f1_long"]


def test_all_orders_start_from_one_model_and_end_at_different_ones(runs):
    def distinct(file):
        return len({(each.dir / file).read_bytes() for each in runs})

    assert distinct("untrained_geometry.safetensors") == 4  # seed 0, and the band's three
    assert distinct("model.safetensors") == len(runs)


def test_the_saved_model_gives_the_recorded_figures(runs, data):
    count = SMOKE.config["anatomy"]["validation_lines"]
    lines = Stream(data / "random_a").sample_sentences(Pool(data / "pool"), count)
    made = reconstruct(load_model(runs[0].dir), [line.tolist() for line in lines])
    assert (made.f1, made.z_norm) == (runs[0].results["val_f1"], runs[0].results["z_norm"])


def test_g3_passes_over_all_orders_and_remedies(tmp_path, runs):
    assert verdict_on(tmp_path, runs)["gates"]["G3"] == "pass"


FAULTS = {
    "dropped": lambda lines: lines[:-1],
    "repeated": lambda lines: [*lines, lines[-1]],
    "repeated twice, which XOR would miss": lambda lines: [*lines, lines[-1], lines[-1]],
    "altered": lambda lines: [*lines[:-1], [lines[-1][0] ^ 1, *lines[-1][1:]]],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_g3_fails_when_one_line_of_the_last_batch_is(fault, tmp_path, runs, data, monkeypatch):
    honest = Stream.sentences

    def faulty(stream, pool, start, stop):
        lines = honest(stream, pool, start, stop)
        return Lines.of(FAULTS[fault](list(lines))) if stop == len(stream) else lines

    monkeypatch.setattr(Stream, "sentences", faulty)
    spoilt = train(tmp_path / "run", data, "balanced_final")
    verdict = verdict_on(tmp_path, [spoilt if r.arm == spoilt.arm else r for r in runs])
    assert verdict["gates"]["G3"] == "fail"
    assert {each["outcome"] for each in verdict["predictions"].values()} == {"void"}
    for digest in ("input_digest", "target_digest"):
        assert spoilt.results[digest] != runs[0].results[digest]


def test_the_comparison_measures_its_own_seed_band(tmp_path, runs):
    journal = compared(tmp_path, runs)
    band = [each.results["surf_x"] for each in runs if each.arm == "band"]
    assert journal.results.keys() == set(SMOKE.study_results)
    assert journal.results["seed_cv_surf_x"] == statistics.stdev(band) / statistics.fmean(band)
    shuffles = journal.pairs["random_a:random_b"]
    assert set(SMOKE.pair_results) <= shuffles.keys()
    assert shuffles["val_f1_gap"] == abs(runs[0].results["val_f1"] - runs[1].results["val_f1"])


def test_a_lost_run_leaves_its_figures_out_instead_of_shrinking_the_set(tmp_path, runs):
    journal = compared(tmp_path, [r for r in runs if r.seed != 3 and r.arm != "long2short"])
    assert not journal.results
    assert not journal.tables["variation"]
    assert "random_a:long2short" not in journal.pairs
    assert "random_a:random_b" in journal.pairs


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"model": {"context": 31}}, "max_tokens: expected at most"),
        ({"anatomy": {"lengths": [8, 40]}}, "40 tokens long"),
        ({"anatomy": {"alignment_lines": 9000}}, "9,000 held-out lines"),
        ({"anatomy": {"bin_lines": 9000}}, "need 9000 held-out lines"),
        ({"noise": {"delet": 0.1}}, "Did you mean 'delete'"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_training(tmp_path, data, overrides, words):
    with pytest.raises(BadInput, match=words):
        train(tmp_path, data, "random_a", **overrides)
    assert not read_journal(tmp_path).curves


def test_with_seeds_in_every_arm_the_band_is_the_first_shuffles_and_pairs_share_a_seed(
    runs, tmp_path
):
    band = [each for each in runs if each.arm == "band"]
    seeded = [replace(each, arm=name) for name in ("random_a", "random_b") for each in band]
    found = compared(tmp_path / "seeded", seeded[:-1])
    assert found.results == compared(tmp_path / "band", band).results
    pair = found.pairs["random_a:random_b"]
    assert pair["val_f1_gap"] == 0 and pair["raw_cosine"] == pytest.approx(1)


def test_the_paper_scale_holds_the_published_settings_and_its_model_takes_steps(tmp_path, data):
    paper = Workspace(ROOT).study(NAME, "paper").plan
    settings, model = paper.config["train"], paper.config["model"]
    assert (settings["batch"], settings["lr"], settings["schedule"]) == (512, 5e-4, "cosine")
    assert (model["code_size"], model["context"]) == (256, 64)
    assert {recipe["subset"] for recipe in paper.streams.values()} == {19_900_000}

    build_stream({"max_tokens": 24, "subset": 48}, data / "pool", tmp_path / "stream", tmp_path)
    shorter = {"batch": 16, "evaluations": 1}
    pool, stream = Pool(data / "pool"), Stream(tmp_path / "stream")
    network = build_model(model, MODELS, pool.vocab_size, seed=0)
    task = DenoisingTask(pool, stream, Noise(), network.mask, [[1, 2], [3]])
    loop.train(network, task, TrainSettings.parse(settings | shorter), Context(tmp_path))
    first, _, last = read_journal(tmp_path).curves["loss"].values()
    assert last < first < 1.5 * math.log(pool.vocab_size)


def test_the_published_figures_give_the_published_verdict_with_no_arm_dropped(tmp_path):
    workspace_in(tmp_path)
    prespec(tmp_path, "import", NAME, f"registry/{NAME}/published.csv", "--scale", "published")
    verdict = json.loads(prespec(tmp_path, "score", NAME, "--scale", "published", "--json"))
    predictions = verdict["predictions"]
    assert round(predictions["P1"]["values"]["cv(orders.val_f1)"], 3) == 0.476
    outcomes = [each["outcome"] for each in predictions.values()]
    assert outcomes == ["false", "false", "true", "false", "true", "false"]
    assert f"{verdict['mean_brier']:.3f}" == "0.340"
    assert verdict["gates"] == {"G3": "pass", "G4": "fail"}
    assert verdict["flagged"] == {"G4": ["short2long", "long2short", "common2rare"]}

    lenient = workspace_in(tmp_path / "lenient").root
    file = lenient / f"registry/{NAME}/study.yaml"
    file.write_text(file.read_text().replace("> ref.healthy and arm.f1_short > ref.healthy", "> 0"))
    prespec(lenient, "import", NAME, f"registry/{NAME}/published.csv", "--scale", "published")
    unflagged = json.loads(prespec(lenient, "score", NAME, "--scale", "published", "--json"))
    assert unflagged["gates"]["G4"] == "pass"
    assert unflagged["predictions"] == predictions
