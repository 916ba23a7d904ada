"""The file in which a worker says how its entry ended. What its process does later is no matter."""

import json
from pathlib import Path
from typing import NamedTuple

LONGEST_REASON = 2000
RESERVED_BYTES = 1 << 15  # a reason's characters take up to twelve each


class Ending(NamedTuple):
    status: str
    reason: str = ""
    deterministic: str = ""  # on a GPU, whether torch was held to deterministic kernels


def ending_path(folder: Path, rank: int = 0) -> Path:
    return folder / (f"ending-{rank}.json" if rank else "ending.json")


def reserve_ending(folder: Path, rank: int) -> None:
    """Take its room on the disk now, since a run that fills the disk may yet finish."""
    ending_path(folder, rank).with_suffix(".room").write_bytes(b" " * RESERVED_BYTES)


def write_ending(folder: Path, rank: int, ending: Ending) -> None:
    room = ending_path(folder, rank).with_suffix(".room")
    with room.open("r+b") as file:
        file.write(json.dumps(ending._replace(reason=shortened(ending.reason))).encode())
        file.truncate()
    room.replace(ending_path(folder, rank))


def read_ending(folder: Path, ranks: int = 1) -> Ending | None:
    """Rank 0's, unless it finished and another rank has not."""
    first, *others = (_read(ending_path(folder, rank)) for rank in range(ranks))
    if failed := next((e for e in (first, *others) if e and e.status == "failed"), None):
        return failed
    return first if first and (first.status != "complete" or all(others)) else None


def forget_endings(folder: Path) -> None:
    for path in folder.glob("ending*.json"):
        path.unlink()


def shortened(text: str, most: int = LONGEST_REASON) -> str:
    """Whole words from each end, so that a secret is never cut where no mask would know it."""
    if len(text) <= most:
        return text
    start, end = text[: most // 2].rpartition(" ")[0], text[-most // 2 :].partition(" ")[2]
    return f"{start} [{len(text) - len(start) - len(end):,} characters left out] {end}"


def _read(path: Path) -> Ending | None:
    try:
        return Ending(*json.loads(path.read_bytes()))
    except OSError, ValueError:
        return None
