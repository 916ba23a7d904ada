"""Secrets and this machine's paths never reach a record or a log."""

from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_runs import execute, history, toy_workspace

from prespec.masking import RESULT_MASK, Redactor, find_secret, is_masked
from prespec.verdict.scoring import score

# Made up, and put together here so that no scanner takes this file for a leak.
RANDOM = "q7Rw2Zk9Xb4Lm8Tn3Vc6Hy1Pd5Gs0JfAeUiO"
HEX = "0f3a9c1e7b5d2486" * 4


@settings(derandomize=True, max_examples=60)
@given(st.text(st.characters(codec="ascii", categories=["L", "N", "P", "S"]), min_size=6))
def test_a_password_in_any_url_is_masked(tmp_path_factory, password):
    text = f"no reply from postgresql://me:{quote(password, safe='')}@localhost/db"
    redacted = Redactor(tmp_path_factory.getbasetemp()).text(text)
    assert redacted == "no reply from postgresql://***@localhost/db"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "http://localhost/a?X-Amz-Signature=abc&n=1",
            "http://localhost/a?X-Amz-Signature=***&n=1",
        ),
        ("cannot open /home/someone/data/x.bin", "cannot open x.bin"),
        ("cannot open ROOT/data/x.bin", "cannot open data/x.bin"),
        (r"cannot open C:\Users\A Name\x.bin", "cannot open x.bin"),
        ("add {dir}/eval/results.json", None),
        ("tokens/s fell by 1/2, see http://localhost/a/b", None),
        ("parallelism is false; 1000000 tokens", None),
    ],
)
def test_a_reason_keeps_ordinary_text(tmp_path, monkeypatch, text, expected):
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "parallelism")
    monkeypatch.setenv("MAX_TOKENS", "1000000")
    assert Redactor(tmp_path).reason(text.replace("ROOT", str(tmp_path))) == (expected or text)


def test_a_run_that_prints_reports_and_raises_its_secrets_leaks_none(tmp_path, monkeypatch, capsys):
    leak = (
        "import os; text = ' '.join([os.environ['HF_TOKEN'], os.environ['MLFLOW_TRACKING_URI'], "
        "'uri@' + 'secret', open('.dvc/config.local').read(), __file__]); "
        "print(text); ctx.result(note=text[:-len(__file__)]); raise RuntimeError(text)"
    )
    root = toy_workspace(tmp_path, arms={"leaky": {"last": leak}})
    (root / ".dvc/config.local").write_text(
        "['remote \"s3\"']\n secret_access_key = remote-secret\n"
    )
    monkeypatch.setenv("HF_TOKEN", "hf_environment-secret")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://me:uri%40secret@127.0.0.1:1")
    execute(root)
    (record,) = history(root).records
    assert record.reason.startswith("RuntimeError: *** http://***@127.0.0.1:1 ***")
    registry = "".join(path.read_text() for path in root.glob("registry/toy/default/*/*"))
    (log,) = root.glob(".prespec/logs/*")
    everything = registry + log.read_text() + capsys.readouterr().out
    for secret in ("environment-secret", "uri%40secret", "uri@secret", "remote-secret"):
        assert secret not in everything
    assert str(root) not in registry


@pytest.mark.parametrize(
    "config",
    [
        {"token": RANDOM},
        {"token": "made-up-value"},
        {"github_token": "abc"},
        {"wandb_key": HEX[:40]},
        {"logging": {"apiKey": "abc"}},
        {"vendor_key": RANDOM},
        {"db_password": "swordfish"},
        {"note": f"use ghp_{RANDOM} to clone"},
        {"model": f"hf_{RANDOM}"},
        {"repo": f"https://{RANDOM}@example.org/r.git"},
        {"data": "https://example.org/blob?sv=1&sig=abc%2Fdef"},
        {"headers": [f"Authorization: Bearer {RANDOM}"]},
        {"command": ["python", "t.py", "--hf-token", "abc"]},
        {"command": ["python", "t.py", f"--token={RANDOM}"]},
        {"command": ["sh", "-c", f"WANDB_API_KEY={HEX[:40]} python t.py"]},
        {"command": ["sh", "-c", "python t.py --password swordfish"]},
    ],
    ids=str,
)
def test_a_secret_is_found_in_a_plan_and_masked_in_parameters(config):
    keys, why = find_secret(config)
    assert keys[0] == next(iter(config)) and RANDOM not in why
    masked = Redactor(None).settings(config)
    assert RESULT_MASK in str(masked) and find_secret(masked) is None


@pytest.mark.parametrize(
    "config",
    [
        {"tokenizer": "meta-llama/Llama-3.1-8B-Instruct", "max_tokens": "100000"},
        {"pad_token": "<|reserved_special_token_12|>", "eos_token": "end_of_turn"},
        {"token": "[CLS]", "target_token": "international", "use_auth_token": "true"},
        {"sha256": HEX, "cache_key": HEX, "revision": HEX[:40], "key": f"sha256:{HEX}"},
        {"sort_key": "top1_accuracy", "key": "val/resnet50_imagenet1k", "in_pass": "forward"},
        {"api_key": "${oc.env:OPENAI_API_KEY}", "api_key_env": "OPENAI_API_KEY"},
        {"credentials": "~/.config/keys.json", "public_key": HEX * 3},
        {"data": "abfss://corpus@account.example.org/x", "repo": "ssh://git@example.org/r"},
        {"command": ["python", "t.py", "--use-auth-token", "--pad-token=<pad>", "--key={key}"]},
        {"claim": "long.tokens == short.tokens", "says": "The secret: nothing, at 3 tokens/s."},
        {"model": "sk-learn-gradient-boosting-classifier", "path": "runs/hf_trainer_outputs_2"},
    ],
    ids=str,
)
def test_what_only_resembles_a_secret_is_untouched(config):
    assert find_secret(config) is None and Redactor(None).settings(config) == config


@pytest.mark.parametrize("name", ["GITHUB_PAT", "VENDOR_KEY", "MLFLOW_TRACKING_TOKEN"])
@pytest.mark.parametrize("place", ["environment", ".env"])
def test_a_key_that_the_code_read_is_masked_in_a_traceback(tmp_path, monkeypatch, name, place):
    if place == ".env":
        (tmp_path / ".env").write_text(f"# mine\nexport {name}='{RANDOM}'\nSPLIT_KEY=validation\n")
    else:
        monkeypatch.setenv(name, RANDOM)
    assert Redactor(tmp_path).reason(f"KeyError: {RANDOM} in validation") == (
        "KeyError: *** in validation"
    )
    assert find_secret({"x": RANDOM}, tmp_path) == (("x",), f"it holds the value of {name}")


def test_in_the_environment_a_long_value_under_a_doubtful_name_is_a_secret(monkeypatch):
    monkeypatch.setenv("VENDOR_KEY", "correct-horse-battery")
    monkeypatch.setenv("SORT_KEY", "validation_accuracy")
    assert Redactor(None).text("correct-horse-battery validation_accuracy") == (
        "*** validation_accuracy"
    )


def test_ordinary_variables_leave_results_as_they_are(tmp_path, monkeypatch):
    for name, value in {"TRAIN_KEY": "training", "EVAL_KEY": "validation"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("MAX_TOKEN_LENGTH", "100000")
    results = {"a": "training", "b": "validation", "note": "100000 tokens", "token": "x-1234-ab"}
    assert Redactor(tmp_path).data(results) == results


def test_a_masked_result_is_told_from_stars_of_significance():
    assert is_masked(Redactor(None).data(f"ghp_{RANDOM}")) and not is_masked("p < 0.001 ***")


@settings(derandomize=True, max_examples=100)
@given(st.text(" \n'\"=:,()/ab1", max_size=12), st.text(" \n'\"=:,()/", max_size=12))
def test_an_issued_token_is_masked_whatever_surrounds_it(before, after):
    assert RANDOM not in Redactor(None).text(f"{before} ghp_{RANDOM}{after}")


def test_two_results_that_were_masked_pass_no_gate(tmp_path):
    arms = {arm: {"last": f"ctx.result(note='ghp_' + '{arm}' * 36)"} for arm in "ab"}
    gates = {"G1": {"check": "same(arms.note)"}}
    root = toy_workspace(tmp_path, arms=arms, results=["loss", "note"], gates=gates)
    execute(root)
    assert [record.results["note"] for record in history(root).records] == [RESULT_MASK] * 2
    assert score(history(root)).gates["G1"].outcome == "unresolved"
