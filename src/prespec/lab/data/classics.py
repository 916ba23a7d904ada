"""The `classics` corpus: public-domain books in six stages, each pinned by its SHA-256."""

import csv
import os
import shutil
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

from platformdirs import user_cache_path

from prespec.errors import BadInput, PrespecError
from prespec.lab.data.corpus import Source
from prespec.lab.data.folder import sha256
from prespec.lab.data.progress import track

BOOKS = Path(__file__).with_name("classics.tsv")
# Where the books come from is no part of the recipe: their hashes say what they are.
LOCATION = "PRESPEC_CLASSICS"
GITHUB = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 30


def books() -> list[Source]:
    """The books, checked. $PRESPEC_CLASSICS names a folder that holds them, or a mirror."""
    location = os.environ.get(LOCATION) or GITHUB
    remote = location.startswith(("http://", "https://"))
    shelf = user_cache_path("prespec") / "classics" if remote else Path(location).expanduser()
    with BOOKS.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for row in track(rows, "Fetching books", len(rows)):
        path = shelf / row["file"]
        if path.is_file() and sha256(path) == row["sha256"]:
            continue
        if not remote:
            problem = "has other contents" if path.is_file() else "is missing"
            raise BadInput(
                f"{LOCATION}: {path} {problem}; expected SHA-256 {row['sha256']}. "
                f"Restore the file, or unset {LOCATION} to download the books."
            )
        address = quote(f"{row['repository']}/{row['commit']}/{row['path']}")
        _download(f"{location.rstrip('/')}/{address}", path, row["sha256"])
    return [
        Source(shelf / row["file"], row["file"], row["file"].split("/")[0], row["encoding"])
        for row in rows
    ]


def _download(url: str, path: Path, expected: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}.part")
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response, draft.open("wb") as file:
            shutil.copyfileobj(response, file)
        if (found := sha256(draft)) != expected:
            raise PrespecError(f"{url} has SHA-256 {found}; expected {expected}. It was not kept.")
        draft.replace(path)
    except (OSError, HTTPException) as error:
        raise PrespecError(
            f"cannot download {url}: {error}. Try again, which keeps the books already fetched, "
            f"or set {LOCATION} to a folder that holds them."
        ) from None
    finally:
        draft.unlink(missing_ok=True)
