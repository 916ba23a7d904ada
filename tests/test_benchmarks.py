import json
import subprocess
import sys
from pathlib import Path

import pytest

RUN = [sys.executable, Path(__file__).parents[1] / "benchmarks/run.py"]


def test_a_case_is_timed_beside_its_peer_and_printed_as_json():
    pytest.importorskip("transformers")
    done = subprocess.run([*RUN, "gpt", "--json", "--rounds", "1"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (row,) = json.loads(done.stdout)
    assert row["name"] == "gpt"
    assert row["ratio"] == row["ours"] / row["peer"] > 0
    assert row["ratio_tuned"] == row["ours"] / row["peer_tuned"]
    assert row["share_of_peak"] > 0


def test_an_unknown_case_lists_the_known_ones():
    done = subprocess.run([*RUN, "gtp"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "gpt-wide" in done.stderr
