"""Secrets and this machine's paths never reach a record or a log."""

from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_runs import execute, history, toy_workspace

from prespec.masking import Redactor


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
