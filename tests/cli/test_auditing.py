import json

import leaky_models
import pytest
import torch
from click.testing import CliRunner
from safetensors.torch import save_model

from prespec.cli.main import main

STUDY = """
title: Two saved models
entry: saves:run
config: {type: "leaky_models:Honest"}
factor: [type]
arms: {honest: {}, leaky: {type: "leaky_models:WindowBank"}}
results: [parameters]
"""
ENTRY = """
import torch
from prespec.lab.training.saving import build_model, save_model

def run(config, ctx):
    model, blocks = build_model(config, {}, 13, ctx.seed), torch.randint(13, (3, 21))
    save_model(model, config, 13, ctx, task="language-model", validation=blocks)
"""


def prespec(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def test_a_users_model_is_audited_by_import_path_and_the_exit_status_tells():
    leaky = prespec("audit", "leaky_models:SummedPotential")
    assert (leaky.exit_code, leaky.output.splitlines()[-1][:5]) == (1, "LEAK:")
    mended = prespec("audit", "leaky_models:SummedPotential", "--settings", '{"leaky": false}')
    assert (mended.exit_code, mended.output.splitlines()[-1][:6]) == (0, "CLEAN:")


def test_given_weights_are_the_ones_audited(tmp_path):
    model = leaky_models.Honest()
    model.readout.bias.data.fill_(torch.nan)
    save_model(model, tmp_path / "w.safetensors")
    result = prespec(
        "audit", "leaky_models:Honest", "--weights", tmp_path / "w.safetensors", "--json"
    )
    report = json.loads(result.output)
    assert (result.exit_code, report["verdict"], report["checks"][0]["value"]) == (
        1,
        "INVALID",
        None,
    )


def test_a_hugging_face_decoder_is_clean_and_an_encoder_leaks(tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    for is_decoder, verdict in ((True, "CLEAN"), (False, "LEAK")):
        config = transformers.BertConfig(
            vocab_size=50, intermediate_size=8, is_decoder=is_decoder, **sizes
        )
        transformers.BertLMHeadModel(config).save_pretrained(tmp_path / verdict)
        assert f"{verdict}:" in prespec("audit", f"hf:{tmp_path / verdict}").stdout


def test_a_counted_run_is_audited_from_its_files(tmp_path, monkeypatch):
    (tmp_path / "registry/saved").mkdir(parents=True)
    (tmp_path / "registry/saved/study.yaml").write_text(STUDY)
    (tmp_path / "saves.py").write_text(ENTRY)
    (tmp_path / "leaky_models.py").symlink_to(leaky_models.__file__)
    monkeypatch.chdir(tmp_path)
    ran = prespec("run", "saved/leaky")
    assert ran.exit_code == 0, ran.output
    assert "LEAK:" in prespec("audit", "saved/leaky").output
    assert "no counted run" in prespec("audit", "saved/honest").output
    assert "Did you mean 'leaky'" in prespec("audit", "saved/leeky").output
    (weights,) = tmp_path.glob("data/runs/**/model.safetensors")
    assert "LEAK:" in prespec("audit", weights.parent).output
    weights.write_bytes(b"damaged")
    assert "are missing from data/runs" in prespec("audit", "saved/leaky").output
    assert "cannot load the model" in prespec("audit", weights.parent).output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gpt2"], "expected STUDY/ARM, a folder, MODULE:NAME or hf:NAME"),
        (["."], "holds no language model"),
        (["nowhere:Model"], "cannot import"),
        (["builtins:dict"], "must return a torch.nn.Module"),
        (["leaky_models:Honest", "--settings", "[1]"], "expected an object"),
        (["leaky_models:Honest", "--settings", '{"depth": 1}'], "cannot call"),
        (["leaky_models:Honest", "--weights", __file__], "not a safetensors file"),
        (["leaky_models:Honest", "--seed", "1"], "are for a TARGET of the form STUDY/ARM"),
        (["ladder/none", "--settings", "{}"], "are for a TARGET of the form MODULE:NAME"),
    ],
)
def test_a_bad_target_is_explained(arguments, message):
    result = prespec("audit", *arguments)
    assert result.exit_code == 2
    assert message in result.output
