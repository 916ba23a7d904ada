"""Seeds drawn from a beacon show that a stamped plan came first, unless the chain is broken."""

import hashlib
import json
import shutil
import socket
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from time_services import Relay
from toy_runs import commit, execute, git, history, toy_workspace
from warmup_registry import STUDY, WarmupRegistry

from prespec.cards.folder import write_cards
from prespec.errors import BadInput, PrespecError
from prespec.plan.beacon import Beacon
from prespec.plan.workspace import Workspace
from prespec.registry.formats import now
from prespec.stamps import stamping
from prespec.stamps.proof import proof
from prespec.stamps.rounds import fetch_round, is_genuine

WAIT = 600


@pytest.fixture
def study(tmp_path, authority, relay):
    """Its rounds lie ten minutes ahead; `draw` has the relay give them early."""
    beacon = json.dumps(relay.info | {"wait": WAIT})
    study = WarmupRegistry(tmp_path / "workspace", f"{STUDY}beacon: {beacon}\n")
    (study.root / "params.yaml").write_text(f"relay: {relay.url}")
    (tmp_path / "beacon.json").write_text(json.dumps(relay.info))
    study.trust = ["--trust", str(authority.root), "--trust", str(tmp_path / "beacon.json")]
    return study


def stamp(study, authority):
    assert stamping.stamp(study.history, [authority.url], print)


def draw(study, relay):
    for lock in study.history.locks:
        if lock.beacon:
            early = {"signature": relay.signature(lock.beacon).hex()}
            relay.distort = lambda _, early=early: json.dumps(early).encode()
            fetch_round(study.folder, lock.plan.beacon, lock.beacon, relay.url)
    return stamping.draw_seeds(study.workspace, study.history.lock, print)


def verify(study):
    write_cards(study.workspace)
    return study.cli("verify", *study.trust)


def test_a_second_clone_with_no_network_verifies_the_chain(
    tmp_path, study, authority, relay, monkeypatch
):
    report = "ctx.result(given=ctx.seed)"
    root = toy_workspace(
        tmp_path / "first",
        beacon=relay.info | {"wait": 6},
        seeds=[0, 1],
        config={"lr": 0.01, "first": None, "last": report},
    )
    (root / "params.yaml").write_text(f"authorities: ['{authority.url}']\nrelay: {relay.url}")
    execute(root)
    past = history(root)
    lock, due = past.lock, past.plan.beacon.time_of(past.lock.beacon)
    assert len(past.records) == 4 and all(record.started >= due for record in past.records)
    for record in past.records:
        hashed = bytes.fromhex(lock.digest) + relay.signature(lock.beacon) + bytes(7)
        expected = int(hashlib.sha256(hashed + bytes([record.seed])).hexdigest()[:8], 16) // 2
        assert record.results["given"] == record.drawn_seed == expected
    write_cards(Workspace(root))
    commit(root)

    git(tmp_path, "clone", "-q", "first", "second")
    study.root = tmp_path / "second"
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    result = study.cli("verify", *study.trust)
    assert "before its seeds could be known" in result.output and result.exit_code == 0
    result = study.cli("verify", *study.trust[:2])
    assert result.exit_code == 0 and "could be known" not in result.output
    assert "neither quicknet nor one that you gave" in result.output


def test_an_amendment_keeps_the_earlier_seeds_and_draws_new_ones_later(study, authority, relay):
    first = study.freeze()
    assert first.plan.beacon.time_of(first.beacon) > first.frozen_at + timedelta(seconds=WAIT - 5)
    seeds = draw(study, relay)
    study.edit("p: 0.7", "p: 0.8")
    assert study.amend().beacon is None and draw(study, relay) == seeds
    stamp(study, authority)
    study.edit("[0, 1, 2]", "[0, 1, 2, 3]")
    study.edit(f'"wait": {WAIT}', f'"wait": {2 * WAIT}')
    assert study.amend().beacon > first.beacon
    more = draw(study, relay)
    assert more.items() > seeds.items() and len(set(more.values())) == 4
    assert "amendment 2, which draws seeds, has no stamp" in proof(study.history).unproved
    stamp(study, authority)
    assert proof(study.history).level == "before seeds"
    study.edit("p: 0.8", "p: 0.9")
    study.amend()
    assert "does not cover amendment 3, which may have followed" in proof(study.history).unproved


@pytest.mark.parametrize("change", [("beacon:", "# beacon:"), ('"period": 1', '"period": 2')])
def test_no_amendment_changes_the_beacon(study, change):
    study.freeze()
    study.edit(*change)
    with pytest.raises(BadInput, match="seeds would change"):
        study.amend()


def test_a_missing_or_late_stamp_gives_no_claim_about_the_seeds(study, authority, relay):
    study.edit(f'"wait": {WAIT}', '"wait": 1')
    assert "Only a stamp before then" in study.cli("freeze", "warmup").output
    seeds = stamping.draw_seeds(study.workspace, study.history.lock, print)
    study.run("cold", 0, drawn_seed=seeds[0])
    assert proof(study.history).level == "nothing"
    assert "after its round" in study.cli("stamp", "warmup", "--authority", authority.url).output
    result = verify(study)
    assert result.exit_code == 0 and "was stamped after the round" in result.output
    assert proof(study.history).level == "dated"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("chosen seed", "ran with seed 7"),
        ("label as seed", "ran with seed None"),
        ("no round", "which is missing"),
        ("earlier round", "is not round"),
        ("newer format", "upgrade prespec"),
    ],
)
def test_a_broken_chain_fails(study, authority, relay, fault, cause):
    lock = study.freeze()
    stamp(study, authority)
    seeds = draw(study, relay)
    study.run("cold", 0, drawn_seed=seeds[0])
    assert proof(study.history).level == "before seeds"
    (kept,) = study.folder.glob("rounds/*")
    if fault == "no round":
        kept.unlink()
    elif "seed" in fault:
        study.run("long", 0, drawn_seed=7 if fault == "chosen seed" else None)
    else:
        earlier = {"signature": relay.signature(lock.beacon - WAIT).hex()}
        change = earlier if fault == "earlier round" else {"format": 99}
        kept.write_text(json.dumps(json.loads(kept.read_text()) | change))
    result = study.cli("verify", *study.trust)
    assert result.exit_code == 1 and cause in result.stderr
    assert proof(study.history).level == "dated"


def test_imported_results_give_no_claim_about_the_seeds(study, authority):
    study.freeze()
    stamp(study, authority)
    study.run("cold", 0, kind="reported")
    assert "imported results count" in proof(study.history).unproved


def test_two_clones_that_each_drew_seeds_have_no_claim_on_either(study, authority, tmp_path):
    other = WarmupRegistry(tmp_path / "other", study.file.read_text().replace("600", "700"))
    study.freeze(), other.freeze()
    shutil.copytree(other.folder, study.folder, dirs_exist_ok=True)
    study.amend()
    stamp(study, authority)
    assert "two locks drew the same seeds" in proof(study.history).unproved


@pytest.mark.parametrize("fault", ["down", "other key", "other round", "page"])
def test_nothing_runs_without_the_true_round(study, relay, monkeypatch, fault):
    lock = study.freeze()
    forger = Relay(secret=5)
    forger.close()
    signed = forger.signature(lock.beacon) if fault == "other key" else relay.signature(1)
    wrong = json.dumps({"round": lock.beacon, "signature": signed.hex()}).encode()
    relay.distort = lambda _: {"down": None, "page": b"<html>"}.get(fault, wrong)
    monkeypatch.setattr(stamping, "now", lambda: now() + timedelta(seconds=2 * WAIT))
    with pytest.raises(PrespecError, match="Nothing has run"):
        stamping.draw_seeds(study.workspace, lock, print)
    assert not (study.folder / "rounds").exists()


def test_a_relay_that_lags_is_asked_again_and_a_distant_round_is_not_waited_for(study, relay):
    study.edit(f'"wait": {WAIT}', '"wait": 1')
    relay.distort = lambda reply: reply if len(relay.requests) > 1 else None
    assert len(stamping.draw_seeds(study.workspace, study.freeze(), print)) == 3
    study.edit('"wait": 1', '"wait": 86400')
    study.edit("[0, 1, 2]", "[0, 1, 2, 3]")
    with pytest.raises(PrespecError, match="Run it then"):
        stamping.draw_seeds(study.workspace, study.amend(), print)


def test_beacon_true_means_quicknet(tmp_path):
    beacon = WarmupRegistry(tmp_path, f"{STUDY}beacon: true\n").plan.beacon
    assert beacon.time_of(1) == datetime(2023, 8, 23, 15, 9, 27, tzinfo=UTC)
    assert not is_genuine(beacon, 1, b"\xc0" + bytes(47))


@settings(derandomize=True, max_examples=100)
@given(st.floats(1.7e9, 2e9), st.integers(1, 10**6), st.integers(1, 60))
def test_the_named_round_is_the_first_after_the_wait(seconds, wait, period):
    beacon, frozen_at = Beacon(wait=wait, period=period), datetime.fromtimestamp(seconds, UTC)
    round_, earliest = beacon.round_after(frozen_at), frozen_at + timedelta(seconds=wait)
    assert beacon.time_of(round_ - 1) < earliest <= beacon.time_of(round_)
