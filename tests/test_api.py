import pytest
from warmup_registry import WarmupRegistry

from prespec.api import open_study
from prespec.errors import BadInput
from prespec.registry.formats import Evidence
from prespec.registry.history import add_record


def test_a_notebook_gets_locks_records_verdicts_and_frames(tmp_path):
    registry = WarmupRegistry(tmp_path)
    failed = registry.run("cold", 0, status="failed")
    evidence = Evidence(curves={"loss": [(0, 4.0), (1, 3.0)]}, tables={"bins": [{"x": 8}]})
    first = failed.model_copy(update={"status": "complete", "results": {"loss": 3, "tokens": 100}})
    add_record(registry.history, first, evidence)
    registry.run_all()

    study = open_study("warmup", root=tmp_path / "registry")
    assert (len(study.locks), len(study.records), study.verdict.mean_brier) == (1, 11, 0.125)
    assert study.results().groupby("arm").loss.mean()["long"] == pytest.approx(2.1)
    roles = study.results(every_attempt=True).role.value_counts().to_dict()
    assert roles == {"counted": 9, "attempt": 1, "replication": 1}
    assert study.curves().value.tolist() == [4.0, 3.0]
    assert study.table("bins").to_dict("records") == [{"arm": "cold", "seed": 0, "x": 8}]
    assert study.predictions().outcome.to_dict() == {"P1": "true", "P2": "false"}
    assert study.value("cold.loss - long.loss") == pytest.approx(1.0)
    with pytest.raises(BadInput, match="Did you mean 'bins'"):
        study.table("bin")
