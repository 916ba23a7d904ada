import json
import math
import shutil
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner
from corpora import documents, pool_of, write
from safetensors.torch import load_file
from toy_training import read_journal

from prespec.cli.main import main
from prespec.context import Context
from prespec.errors import BadInput
from prespec.lab.data.stream import Stream, build_stream
from prespec.lab.models.loading import load_model
from prespec.plan.configs import merge
from prespec.plan.rules import changes
from prespec.plan.workspace import Workspace
from prespec.registry.history import load_history
from prespec.studies import ladder
from prespec.verdict.gaps import gaps

ROOT = Path(__file__).parents[2]


def plan_at(scale):
    return Workspace(ROOT).study("ladder", scale).plan


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A pool, and a stream of exactly the smoke budget."""
    root = tmp_path_factory.mktemp("data")
    write(root / "text", documents())
    pool = pool_of(root).path
    build_stream({"block": 16, "subset": 192, "order": "shuffled"}, pool, root / "stream", root)
    return {"pool": pool, "stream": root / "stream"}


def run(folder, data, arm="attention", **overrides):
    config = plan_at("smoke").arms[arm].config
    ladder.run(merge(config, overrides), Context(folder, **data))
    return read_journal(folder)


@pytest.mark.parametrize(
    ("arm", "mechanisms"),
    [
        ("gpt2-matched", set()),
        ("attention", {"reverse_channel", "exchange_field"}),
        ("none-norc", set()),
    ],
)
def test_an_arm_reports_all_its_evidence_and_its_files_give_its_perplexity(
    tmp_path, data, arm, mechanisms
):
    plan, journal = plan_at("smoke"), run(tmp_path, data, arm, train={"evaluations": 4})
    results = journal.results
    assert set(plan.results) <= results.keys()
    assert set(plan.curves) <= journal.curves.keys()
    assert {file.name for file in (tmp_path / "files").iterdir()} == set(plan.files)
    assert (results["tokens"], results["audit"]) == (3072, "CLEAN")
    assert results["digest"] == Stream(data["stream"]).multiset.partition("-")[0]
    _, *last_three = journal.curves["val_ppl"].values()
    assert results["ppl"] == pytest.approx(sum(last_three) / 3)

    blocks = load_file(tmp_path / "files/validation.safetensors")["tokens"].long()
    logits = load_model(tmp_path / "files")(blocks[:, :-1])
    nats = torch.nn.functional.cross_entropy(logits.transpose(1, 2), blocks[:, 1:])
    assert math.exp(nats.item()) == pytest.approx(results["final_ppl"], rel=1e-5)
    assert results["block_loss"] == pytest.approx(nats.item(), rel=1e-5)
    assert journal.ablated.keys() == mechanisms
    assert all(each["final_ppl"] != results["final_ppl"] for each in journal.ablated.values())


def test_a_second_run_writes_the_same_bytes(tmp_path, data):
    for name in "ab":
        run(tmp_path / name, data, "gpt2-matched")
    first, second = (tmp_path / name / "files/model.safetensors" for name in "ab")
    assert first.read_bytes() == second.read_bytes()


def test_a_users_own_leaky_model_trains_and_is_reported_as_a_leak(tmp_path, data):
    journal = run(tmp_path, data, model={"type": "leaky_models:WindowBank"}, train={"clip": 1})
    assert journal.results["audit"] == "LEAK"
    assert "leaky_models" in journal.model["modules"]
    assert any(not row["passed"] for row in journal.tables["audit"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"train": {"tokens": 3088}}, "needs 193 blocks of 16 tokens, but stream 'stream' has 192"),
        ({"train": {"tokens": 1000}}, "whole blocks of 16 tokens, found 1000"),
        ({"train": {"evaluations": 2}}, "mean of the last 3, but this budget has 2"),
        ({"train": {"clip": "groups"}}, "GPT has none"),
        ({"model": {"type": "gtp"}}, "Did you mean 'gpt'"),
        ({"model": {"type": "nowhere:Model"}}, "cannot import 'nowhere:Model'"),
        ({"model": {"widht": 8}}, "Did you mean 'width'"),
        ({"model": {"heads": 5}}, "multiple of heads"),
        ({"model": {"context": 8}}, "at least the stream's block, 16, found 8"),
        ({"model": {"vocab_size": 9}}, "the pool sets this"),
        ({"audit": [0.5]}, "Did you mean 'audits'"),
    ],
)
def test_a_bad_config_is_refused_before_training(tmp_path, data, overrides, message):
    with pytest.raises(BadInput, match=message):
        run(tmp_path, data, "gpt2-matched", **overrides)
    assert not read_journal(tmp_path).curves


@pytest.mark.parametrize("scale", ["laptop", "paper"])
def test_each_fock_arm_is_one_switch_from_its_parent_and_a_leak_voids_every_claim(scale):
    plan = plan_at(scale)
    assert {len(changes(plan, name)) for name, arm in plan.arms.items() if arm.parent} == {1}
    assert {*plan.gates["G2"].voids} == {*plan.predictions, *plan.forecasts}


@pytest.mark.parametrize(("scale", "vocab_size"), [("standard", 2048), ("recall", 32)])
def test_the_transformer_has_the_whole_fock_models_size(scale, vocab_size):
    arms = plan_at(scale).arms
    fock, transformer = (
        ladder.build_model(arms[name].config["model"], ladder.MODELS, vocab_size, 0)
        for name in ("attention", "transformer")
    )
    sizes = [sum(p.numel() for p in model.parameters()) for model in (fock, transformer)]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.01)


def test_the_paper_scale_builds_models_of_the_published_sizes():
    sizes = {}
    for name in plan_at("paper").ranking.order:
        with torch.device("meta"):
            model = ladder.build_model(
                plan_at("paper").arms[name].config["model"], ladder.MODELS, 50_257, 0
            )
        sizes[name] = sum(parameter.numel() for parameter in model.parameters())
    # The published Fock counts include one unused scalar.
    assert list(sizes.values()) == [33_691_776, 77_360_080, 77_360_080, 76_770_256, 76_572_109]


def test_the_published_table_gives_the_published_prices_and_forecasts(tmp_path, monkeypatch):
    (tmp_path / "registry/ladder").mkdir(parents=True)
    shutil.copy(ROOT / "registry/ladder/study.yaml", tmp_path / "registry/ladder")
    monkeypatch.chdir(tmp_path)
    table = str(ROOT / "registry/ladder/published.csv")
    imported = CliRunner().invoke(main, ["import", "ladder", table, "--scale", "published"])
    assert imported.exit_code == 0, imported.output
    priced = gaps(load_history(Workspace(tmp_path), "ladder", "published"))
    percent = [round(100 * (gap.difference.ratio - 1), 1) for gap in priced]
    assert percent[:5] == [27.5, 27.4, -17.2, 31.3, 5.5]
    assert percent[6] == 8.7
    scored = CliRunner().invoke(main, ["score", "ladder", "--scale", "published", "--json"])
    forecasts = json.loads(scored.output)["forecasts"]
    assert [each["outcome"] for each in forecasts.values()] == ["hit", "hit", "miss", "hit"]
