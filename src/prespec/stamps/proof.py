"""What a scale's stamps and rounds prove about time, in two sentences."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from prespec.plan.beacon import Beacon
from prespec.registry.draws import drawing_locks
from prespec.registry.formats import Lock
from prespec.registry.history import History
from prespec.stamps.stamping import moment
from prespec.wording import listed

if TYPE_CHECKING:
    from prespec.stamps.checking import Findings
    from prespec.stamps.tokens import Token
    from prespec.stamps.trust import Trust

NO_STAMP = "Nothing about time is proved, since this plan has no timestamp."
NO_TRUSTED_STAMP = "Nothing about time is proved, since no authority that you trust has stamped it."
OWN_CLOCK = (
    "Its hashes show that nothing was edited, but its dates come from the author's clock and do "
    "not show that the plan came before the runs."
)
STILL_POSSIBLE = (
    "pilots on other seeds, other stamped plans that are not shown, or invented records; only a "
    "rerun shows that a seed was used"
)


@dataclass(frozen=True)
class Proof:
    level: Literal["nothing", "dated", "before seeds"]
    proved: str
    unproved: str


def proof(history: History) -> Proof:
    """For a card. It is the same for every reader, so it names whom the reader must trust."""
    if not (history.folder / "stamps").is_dir():
        return Proof("nothing", NO_STAMP, OWN_CLOCK)
    from prespec.stamps.checking import examine

    return proof_from(history, examine(history))


def proof_from(history: History, findings: Findings, trust: Trust | None = None) -> Proof:
    """`trust` is the reader's, if the findings were made with it."""
    first, beacon = history.locks[0], history.plan.beacon
    if not (token := findings.earliest.get(first.digest)):
        return Proof("nothing", NO_TRUSTED_STAMP if findings.unknown else NO_STAMP, OWN_CLOCK)
    plan = "the plan as first frozen" if history.locks[1:] else "the plan"
    existed = f"{plan} existed by {moment(token.time)}"
    obstacle = _obstacle(history, findings, beacon, trust) if beacon else ""
    if not (beacon and first.beacon) or obstacle:
        because = f", because {obstacle}" if obstacle else ""
        dated = [f"{_name(k)} by {moment(t.time)}" for k, t in _amendments(history, findings) if t]
        undated = [_name(lock) for lock, each in _amendments(history, findings) if not each]
        also = f", and {listed(dated)}" if dated else ""
        nor = f", nor does it date {listed(undated)}" if undated else ""
        return Proof(
            "dated",
            f"{_given(findings, None, trust)} {existed}{also}.",
            f"That does not show that the runs came after it{because}{nor}.",
        )
    due = beacon.time_of(first.beacon)
    late = [_name(k) for k, t in _amendments(history, findings) if not (t and t.time <= due)]
    amended = f"cover {listed(late)}, which may have followed that round, nor " if late else ""
    return Proof(
        "before seeds",
        f"{_given(findings, beacon, trust)} {existed}, before its seeds could be known: they "
        f"derive from round {first.beacon}, of {moment(due)}.",
        f"That does not {amended}exclude {STILL_POSSIBLE}.",
    )


def _obstacle(history: History, findings: Findings, beacon: Beacon, trust: Trust | None) -> str:
    """Why the plan is not shown to have come before the seeds, or nothing."""
    if trust and beacon.chain not in trust.chains:
        return "its beacon is neither quicknet nor one that you gave to --trust"
    if findings.faults:
        return "its stamps, rounds or seeds do not verify"
    drawing = drawing_locks(history, history.lock)
    for lock in history.locks:
        own = {label for label, each in drawing_locks(history, lock).items() if each is lock}
        token = findings.earliest.get(lock.digest)
        if any(drawing.get(label) is not lock for label in own):
            return "two locks drew the same seeds apart"
        if own and not (token and lock.beacon):
            return f"{_name(lock)}, which draws seeds, has no stamp that counts"
        if own and token and lock.beacon and token.time > beacon.time_of(lock.beacon):
            return f"{_name(lock)} was stamped after the round that gives its seeds"
    runs = (run for arm in history.plan.arms for run in history.runs(arm))
    if any(run.kind == "reported" for run in runs):
        return "imported results count, and their seeds are unknown"
    return ""


def _amendments(history: History, findings: Findings) -> list[tuple[Lock, Token | None]]:
    return [(lock, findings.earliest.get(lock.digest)) for lock in history.locks[1:]]


def _given(findings: Findings, beacon: Beacon | None, trust: Trust | None) -> str:
    signers = sorted({f"“{token.signer}”" for token in findings.earliest.values()})
    whom = f"the timestamp authority {listed(signers)}"
    if trust:
        return f"By the word of {whom},"
    if beacon and beacon.chain != Beacon().chain:
        whom += " and the study's own beacon"
    return f"If you trust {whom}, which prespec verify checks, then"


def _name(lock: Lock) -> str:
    return f"amendment {lock.number - 1}" if lock.previous else "the first lock"
