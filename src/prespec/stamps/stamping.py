"""What freezing and running ask of the outside: stamps on the locks, and the seeds' rounds.

The libraries behind these are imported only for a workspace that names an authority or a beacon.
"""

import time
from collections.abc import Callable, Sequence
from datetime import datetime

from prespec.errors import BadInput, PrespecError
from prespec.plan.beacon import Beacon
from prespec.plan.workspace import Workspace
from prespec.registry.draws import drawing_locks
from prespec.registry.formats import Lock, now
from prespec.registry.history import History, load_history
from prespec.stamps import web
from prespec.wording import duration

Say = Callable[[str], None]

LATE_ROUND_SECONDS = 15.0  # how long a relay may lag, or our clock run ahead
LONGEST_WAIT_SECONDS = 3600  # for a later round, the user comes back
RETRY_SECONDS = 1.0


def moment(time_: datetime) -> str:
    return f"{time_:%Y-%m-%d %H:%M:%S} UTC"


def stamp(history: History, authorities: Sequence[str], say: Say) -> bool:
    """Get each authority's token for each lock that lacks it. Returns whether all are there."""
    from prespec.stamps.tokens import fetch_token, token_paths

    is_whole = True
    for authority in authorities:
        for lock in history.locks:
            if token_paths(history.folder, lock, authority):
                continue
            try:
                token = fetch_token(history.folder, lock, authority)
            except web.NoReply as error:
                plan = lock.plan
                say(
                    f"Lock {lock.digest[:12]} stands, but is unstamped by {web.host(authority)}: "
                    f"{error}. `prespec stamp {plan.study} --scale {plan.scale}` catches up."
                )
                is_whole = False
                break
            say(f"{token.signer} stamped lock {lock.digest[:12]} at {moment(token.time)}.")
            if (due := _due(lock)) and token.time > due:
                say(f"That is after its round at {moment(due)}, so it does not date the seeds.")
    return is_whole


def stamp_new_lock(workspace: Workspace, lock: Lock, say: Say) -> None:
    """Call this after a freeze or an amendment. Nothing is sent unless params.yaml says where."""
    if authorities := workspace.params.authorities:
        stamp(load_history(workspace, lock.plan.study, lock.plan.scale), authorities, say)
    if due := _due(lock):
        say(f"Its seeds will come from round {lock.beacon} of the beacon, at {moment(due)}.")
        if not authorities:
            say(
                "Only a stamp before then shows that the plan came first: `prespec stamp "
                f"{lock.plan.study} --scale {lock.plan.scale} --authority URL`."
            )


def draw_seeds(workspace: Workspace, lock: Lock, say: Say) -> dict[int, int]:
    """By label, the seeds for runs under `lock`. Waits for any round that is still to come."""
    beacon = lock.plan.beacon
    if not beacon:
        return {}
    from prespec.stamps.rounds import derive_seed, read_round

    history = load_history(workspace, lock.plan.study, lock.plan.scale)
    signatures: dict[int, bytes] = {}
    seeds = {}
    for label, drawing in drawing_locks(history, lock).items():
        if (round_ := drawing.beacon) is None:
            raise PrespecError(f"lock {drawing.digest[:12]} plans seed {label} but names no round")
        if round_ not in signatures:
            kept = read_round(history.folder, beacon, round_)
            signatures[round_] = kept or _await_round(workspace, history, beacon, round_, say)
        seeds[label] = derive_seed(drawing, signatures[round_], label)
    return seeds


def _await_round(
    workspace: Workspace, history: History, beacon: Beacon, round_: int, say: Say
) -> bytes:
    from prespec.stamps.rounds import fetch_round

    relay, due = _relay(workspace, beacon), beacon.time_of(round_)
    if now() < due:
        stamp(history, workspace.params.authorities, say)  # the last chance for one that was down
    if (seconds := (due - now()).total_seconds()) > LONGEST_WAIT_SECONDS:
        raise PrespecError(f"the seeds come from round {round_}, at {moment(due)}. Run it then")
    if seconds > 0:
        say(f"Waiting {duration(seconds)} for round {round_} of the beacon, which gives the seeds.")
        time.sleep(seconds)
    while True:
        try:
            return fetch_round(history.folder, beacon, round_, relay)
        except web.NoReply as error:
            if (now() - due).total_seconds() > LATE_ROUND_SECONDS:
                raise PrespecError(
                    f"{web.host(relay)} did not give round {round_} of the beacon: {error}. "
                    "Nothing has run. Try again, or name another `relay` in params.yaml"
                ) from None
        time.sleep(RETRY_SECONDS)


def _relay(workspace: Workspace, beacon: Beacon) -> str:
    from prespec.stamps.rounds import QUICKNET_RELAY

    if workspace.params.relay:
        return workspace.params.relay
    if beacon.chain != Beacon().chain:
        raise BadInput("this beacon is not quicknet, so params.yaml must give its URL as `relay`")
    return QUICKNET_RELAY


def _due(lock: Lock) -> datetime | None:
    return lock.plan.beacon.time_of(lock.beacon) if lock.plan.beacon and lock.beacon else None
