"""A stamp dates a lock for a reader who trusts its authority, and for no other."""

import hashlib
import shutil
import socket
from contextlib import closing
from datetime import timedelta

import pytest
from time_services import Authority, trickle
from warmup_registry import WarmupRegistry

from prespec.registry.formats import now
from prespec.stamps import web
from prespec.stamps.proof import proof
from prespec.stamps.tokens import read_token


@pytest.fixture
def study(tmp_path):
    return WarmupRegistry(tmp_path / "workspace")


@pytest.fixture
def stamped(study, authority):
    study.freeze()
    assert study.cli("stamp", "warmup", "--authority", authority.url).exit_code == 0
    return study


def tokens(study):
    return sorted(study.folder.glob("stamps/*"))


def rewrite(token, content):
    """With the hash in its name made to fit, as a forger would."""
    token.unlink()
    name = f"{token.stem[:-16]}{hashlib.sha256(content).hexdigest()[:16]}.tsr"
    token.with_name(name).write_bytes(content)


def test_nothing_is_sent_or_proved_unless_the_user_asks(study, authority):
    study.cli("freeze", "warmup")
    assert study.cli("stamp", "warmup").exit_code == 2
    assert study.cli("stamp", "warmup", "--authority", "file:///x").exit_code == 2
    assert not authority.requests and proof(study.history).level == "nothing"
    assert "nothing about time is proved: 1" in study.cli("verify").output


def test_only_the_digest_is_sent_and_openssl_accepts_the_token(stamped, authority):
    lock, (token,), (query,) = stamped.history.lock, tokens(stamped), authority.requests
    assert bytes.fromhex(lock.digest) in query and len(query) < 80
    check = f"ts -verify -digest {lock.digest} -in {token} -CAfile root.pem"
    assert b"Verification: OK" in authority.openssl(check)
    assert lock.frozen_at < read_token(token, lock).time < now() + timedelta(seconds=2)
    assert stamped.cli("stamp", "warmup", "--authority", authority.url).exit_code == 0
    assert len(authority.requests) == 1


def test_trust_is_the_readers(stamped, authority, tmp_path):
    shown = proof(stamped.history)
    assert shown.level == "dated" and shown.proved.startswith("If you trust")
    assert "Test-TSA" in shown.proved and "does not show that the runs came after" in shown.unproved
    assert "the plan existed by" in stamped.cli("verify", "--trust", str(authority.root)).output

    own = shutil.copy(authority.root, stamped.folder / "stamps")
    with closing(Authority(tmp_path)) as namesake:
        for arguments in ([], ["--trust", str(namesake.root)]):
            result = stamped.cli("verify", *arguments)
            assert result.exit_code == 0 and "existed" not in result.output
            assert "unknown authority" in result.output and "proves nothing" in result.output
    assert "lies in the workspace" in stamped.cli("verify", "--trust", own).output
    assert stamped.cli("verify", "--trust", str(stamped.file)).exit_code == 2


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("bit", "was edited"),
        ("cut", "is not a DER-encoded token"),
        ("signature", "signature that does not verify"),
        ("earlier time", "outside the life of its certificate"),
        ("other lock", "stamps another digest"),
        ("no lock", "named for no lock"),
    ],
)
def test_a_damaged_or_borrowed_token_fails(stamped, authority, damage, cause):
    (token,) = tokens(stamped)
    content = token.read_bytes()
    flipped = content[:-1] + bytes([content[-1] ^ 1])
    if damage == "bit":
        token.write_bytes(flipped)
    elif damage == "no lock":
        token.rename(token.with_name(f"009{token.name[3:]}"))
    elif damage == "other lock":
        stamped.edit("p: 0.7", "p: 0.8")
        token.rename(token.with_name(f"002-{stamped.amend().digest[:12]}{token.name[16:]}"))
    else:
        earlier = content.replace(f"\x18\x0f{now().year}".encode(), b"\x18\x0f2001")
        rewrite(token, {"cut": content[:500], "signature": flipped}.get(damage, earlier))
    result = stamped.cli("verify", "--trust", str(authority.root))
    assert result.exit_code == 1 and cause in result.stderr


def test_authorities_in_params_stamp_each_lock_and_a_later_stamp_catches_up(study, authority):
    (study.root / "params.yaml").write_text(f"authorities: ['{authority.url}']")
    assert "Test-TSA stamped lock" in study.cli("freeze", "warmup").output
    study.edit("p: 0.7", "p: 0.8")
    authority.distort = lambda _: None
    result = study.cli("amend", "warmup", "--reason", "a typo")
    assert result.exit_code == 0 and "unstamped" in result.output and len(study.history.locks) == 2
    assert "nor does it date amendment 1" in proof(study.history).unproved
    authority.distort = None
    assert study.cli("stamp", "warmup").exit_code == 0 and len(tokens(study)) == 2
    assert "and amendment 1 by" in study.cli("verify", "--trust", str(authority.root)).output


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("closed", "the connection failed"),
        ("silent", "no answer in 1 s"),
        ("trickle", "no answer in 1 s"),
        ("page", "is not a DER-encoded token"),
        ("endless", "longer than"),
        ("refusal", "is a refusal"),
        ("replay", "is for another request"),
        ("other digest", "stamps another digest"),
    ],
)
def test_a_slow_wrong_or_missing_reply_leaves_no_token(study, authority, monkeypatch, fault, cause):
    digest = "0" * 64 if fault == "other digest" else study.freeze().digest
    study.freeze()
    algorithm = "-sha512 -data tsa.cnf" if fault == "refusal" else f"-sha256 -digest {digest}"
    other = authority.reply("", authority.openssl(f"ts -query -cert {algorithm}"))
    replies = {"page": b"<html>Sign in</html>", "endless": b"0" * 10**6}
    authority.distort = trickle if fault == "trickle" else lambda _: replies.get(fault, other)
    if "no answer" in cause:
        monkeypatch.setattr(web, "PATIENCE_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://me:password@127.0.0.1:{silent.getsockname()[1]}"
        if fault == "closed":
            silent.close()
        url = url if fault in ("closed", "silent") else authority.url
        result = study.cli("stamp", "warmup", "--authority", url)
    assert result.exit_code == 1 and cause in result.output and "password" not in result.output
    assert not tokens(study)
