"""drand's rounds: fetching one, keeping it in rounds/, checking it and deriving seeds from it."""

import hashlib
from pathlib import Path

from py_arkworks_bls12381 import GT, G1Point, G2Point
from pydantic import Field
from pydantic_core import from_json

from prespec.errors import PrespecError
from prespec.layout import write_atomically
from prespec.plan.beacon import Beacon
from prespec.registry.formats import Lock, Stored
from prespec.registry.store import shown
from prespec.registry.upgrading import parse
from prespec.stamps import web

FOLDER = "rounds"
DOMAIN = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_"
QUICKNET_RELAY = (
    "https://api.drand.sh/52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971"
)


class Round(Stored):
    round: int
    signature: str = Field(pattern="^[0-9a-f]{96}$")


def derive_seed(lock: Lock, signature: bytes, label: int) -> int:
    """31 bits, so that a library which keeps its seed in a signed integer takes it."""
    digest = hashlib.sha256(bytes.fromhex(lock.digest) + signature + label.to_bytes(8)).digest()
    return int.from_bytes(digest[:4]) >> 1


def round_point(round_: int) -> G1Point:
    """What a beacon signs for a round."""
    return G1Point.hash_to_curve(hashlib.sha256(round_.to_bytes(8)).digest(), DOMAIN)


def is_genuine(beacon: Beacon, round_: int, signature: bytes) -> bool:
    try:
        key = G2Point.from_compressed_bytes(bytes.fromhex(beacon.public_key))
        point = G1Point.from_compressed_bytes(signature)
    except ValueError:
        return False
    # A second spelling of one signature would give second seeds to choose from.
    if point.to_compressed_bytes() != signature or point == G1Point.identity():
        return False
    return GT.pairing(point, G2Point()) == GT.pairing(round_point(round_), key)


def read_round(folder: Path, beacon: Beacon, round_: int) -> bytes | None:
    """The kept round's signature, checked, or None if it has not been fetched."""
    path = f"{FOLDER}/{round_}.json"
    if not (folder / path).exists():
        return None
    kept = parse(Round, (folder / path).read_bytes(), shown(folder, path))
    if not is_genuine(beacon, round_, signature := bytes.fromhex(kept.signature)):
        raise PrespecError(
            f"{shown(folder, path)} is not round {round_} of the lock's beacon. Restore it from "
            "git, or delete it so that `prespec run` fetches it again"
        )
    return signature


def fetch_round(folder: Path, beacon: Beacon, round_: int, relay: str) -> bytes:
    reply = web.request(f"{relay.rstrip('/')}/public/{round_}")
    try:
        signature = bytes.fromhex(from_json(reply)["signature"])
    except ValueError, KeyError, TypeError:
        raise web.NoReply("its answer is not a round in drand's JSON") from None
    if not is_genuine(beacon, round_, signature):
        raise web.NoReply("its answer is not that round, signed with the lock's key")
    content = Round(round=round_, signature=signature.hex()).model_dump_json(indent=1)
    write_atomically(folder / FOLDER / f"{round_}.json", f"{content}\n".encode(), durable=True)
    return signature
