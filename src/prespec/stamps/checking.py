"""Checks a scale's tokens, rounds and drawn seeds, offline."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from prespec.errors import PrespecError
from prespec.plan.beacon import Beacon
from prespec.registry.draws import drawing_locks
from prespec.registry.history import History
from prespec.registry.store import shown
from prespec.stamps import tokens
from prespec.stamps.rounds import derive_seed, read_round
from prespec.stamps.trust import Trust


@dataclass
class Findings:
    earliest: dict[str, tokens.Token] = field(default_factory=dict)  # that counts, by lock digest
    unknown: list[str] = field(default_factory=list)  # a line for each token that is not trusted
    faults: list[str] = field(default_factory=list)


def examine(history: History, trust: Trust | None = None) -> Findings:
    """With no `trust`, every whole token counts, whoever signed it."""
    found = Findings()
    locks = {
        path: lock for lock in history.locks for path in tokens.token_paths(history.folder, lock)
    }
    for path in sorted((history.folder / tokens.FOLDER).glob("*.tsr")):
        name = shown(history.folder, f"{tokens.FOLDER}/{path.name}")
        try:
            if path not in locks:
                raise tokens.BadToken("is named for no lock that is here")
            token = tokens.read_token(path, locks[path])
            if trust and not token.is_signed_under(trust.roots):
                found.unknown.append(f"{name} is from an unknown authority, “{token.signer}”")
                continue
        except tokens.BadToken as error:
            found.faults.append(f"{name} {error}")
            continue
        earlier = found.earliest.get(token.digest)
        if not earlier or token.time < earlier.time:
            found.earliest[token.digest] = token
    if beacon := history.plan.beacon:
        found.faults += _seed_faults(history, beacon)
    return found


def _seed_faults(history: History, beacon: Beacon) -> Iterator[str]:
    if any(not k.plan.beacon or k.plan.beacon.chain != beacon.chain for k in history.locks):
        yield f"the locks in {shown(history.folder, 'locks')} name different beacons"
        return
    signatures = {}
    for round_ in sorted({lock.beacon for lock in history.locks if lock.beacon}):
        try:
            signatures[round_] = read_round(history.folder, beacon, round_)
        except PrespecError as error:
            yield str(error)
            return
    drawing = cache(lambda digest: drawing_locks(history, history.locks[history.position[digest]]))
    for record in history.records:
        if not (record.key.is_arm and record.kind == "measured" and record.seed is not None):
            continue
        name, lock = shown(history.folder, record.path), drawing(record.lock).get(record.seed)
        if not (lock and lock.beacon):
            yield f"{name} has seed {record.seed}, for which no lock names a round"
        elif not (signature := signatures[lock.beacon]):
            yield f"{name} drew its seed from rounds/{lock.beacon}.json, which is missing"
        elif record.drawn_seed != (seed := derive_seed(lock, signature, record.seed)):
            yield f"{name} ran with seed {record.drawn_seed}, but its lock and round give {seed}"
