"""Has DVC version runs' files as soon as they are sealed, and takes lost ones back from its cache.

`dvc pull` and `dvc checkout` fail on files that DVC does not know, and with --force delete them.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from filelock import FileLock

from prespec.layout import CACHE, LOCAL, METRICS, MUTEXES, RUNS, UNVERSIONED, write_atomically
from prespec.masking import Redactor
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.running.data import make_outputs
from prespec.running.files import files_folder, find_files, keep_files, listed_files, sha256
from prespec.running.metrics import write_metrics
from prespec.running.process import output_of
from prespec.telemetry import NO_TELEMETRY
from prespec.wording import counted

INTERVAL_SECONDS = 60  # between commits while a command goes on
STAGES = ("pools", "streams", "arms", "cards")
LOCKED_RUNS = re.compile(rb"path: %s\s+hash: md5\s+md5: (\w\w)(\w+\.dir)" % RUNS.encode())
CONFLICT = re.compile(rb"(?ms)^<{7}[^\n]*\n(.*?)(?:^\|{7}.*?)?^={7}\r?\n(.*?)^>{7}[^\n]*\n")
COMMITTED = f"{CACHE}/locked-runs"  # what dvc.lock said of the runs after our last commit
NEVER_IGNORED = f"!/{RUNS}/**"

Say = Callable[[str], None]


class Versioner:
    """A context in which a thread commits new files to DVC, for the last time as it closes."""

    def __init__(self, root: Path, say: Say, cache_only: bool = False) -> None:
        """With `cache_only`, dvc.lock stays as it is."""
        self._root, self._say, self._cache_only = root, say, cache_only
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        with suppress(OSError):  # a commit that meets the same fault reports it
            _follow_merge(self._root, self._say)
        self._thread.start()
        return self

    def finish(self) -> None:
        """Begin the last commit, which closing waits for."""
        self._closing.set()

    def __exit__(self, *_: object) -> None:
        self.finish()
        self._thread.join()

    def _work(self) -> None:
        while not self._closing.wait(INTERVAL_SECONDS):
            self._commit()
        if remark := self._commit():
            self._say(remark)

    def _commit(self) -> str:
        root, marker = self._root, self._root / UNVERSIONED
        if not (
            marker.exists() and (root / ".dvc").is_dir() and "arms" in _stages(root / "dvc.yaml")
        ):
            return ""
        try:
            _stop_ignoring(root, self._say)
            if "DVC_STAGE" in os.environ:  # `dvc repro` commits them as the stage ends
                return ""
            with FileLock(root / MUTEXES / "data"):
                return commit_files(root, self._cache_only) if marker.exists() else ""
        except (OSError, subprocess.CalledProcessError) as error:
            cause = Redactor(root).text(getattr(error, "stderr", str(error)).strip())
            return f"DVC lacks the new files until `dvc commit -f arms` or the next run. {cause}"


def commit_files(root: Path, cache_only: bool) -> str:
    """Returns what the user should know, if anything."""
    make_outputs(root)
    lock, marker = root / "dvc.lock", root / UNVERSIONED
    before, marked = lock.read_bytes() if lock.exists() else b"", marker.stat().st_mtime_ns
    is_behind = _is_behind(root, before)
    # `dvc pull` fails if dvc.lock lacks any stage, as it does before the first `dvc repro`.
    stages = _stages(root / "dvc.yaml") - _stages(lock)
    if "cards" in stages and not (root / METRICS).exists():
        write_metrics(root, [])
    _dvc(root, "commit", "--force", "--no-relink", *sorted({*stages, "arms"}, key=STAGES.index))
    if marker.stat().st_mtime_ns == marked:
        marker.unlink()
    if (is_behind or cache_only) and before:
        write_atomically(lock, before)
    elif cache_only:
        lock.unlink()
    write_atomically(
        root / COMMITTED, _locked_runs(before if is_behind or cache_only else lock.read_bytes())
    )
    if is_behind and not cache_only:
        return (
            "dvc.lock lists files that this clone has not pulled, so the new ones are only in "
            "DVC's cache. `dvc pull` and then `dvc repro` join the two."
        )
    return ""


def restore_files(workspace: Workspace, history: History, say: Say = print) -> list[Record]:
    """Copy lost files back from DVC's cache. Returns the runs that still lack theirs."""
    root, runs = workspace.root, workspace.root / RUNS
    lost = {
        files_folder(workspace, history, record).relative_to(runs).as_posix(): record
        for record in history.records
        if record.ended and record.code and not find_files(workspace, history, record)
    }
    were_lost = len(lost)
    objects = _cache_folder(root) if lost and (root / ".dvc").is_dir() else None
    # A folder is named by its contents, so the listing of any commit that had it will do.
    listings = sorted(objects.glob("*/*.dir"), key=os.path.getmtime) if objects else []
    while objects and lost and listings:
        entries = json.loads(listings.pop().read_bytes())
        cached = {e["relpath"]: objects / e["md5"][:2] / e["md5"][2:] for e in entries}
        for place in [place for place in lost if f"{place}.sha256" in cached]:
            with suppress(KeyError, FileNotFoundError):
                if _restore(root, place, lost[place], cached):
                    del lost[place]
    if restored := were_lost - len(lost):
        say(f"DVC's cache gave back the files of {counted(restored, 'run')}.")
    return [record for record in lost.values() if record.files]


def _restore(root: Path, place: str, record: Record, cached: Mapping[str, Path]) -> bool:
    (root / LOCAL).mkdir(exist_ok=True)
    with TemporaryDirectory(dir=root / LOCAL) as scratch:
        folder = Path(scratch)

        def fetch(name: str, digest: str) -> bool:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            return sha256(shutil.copyfile(cached[f"{place}/{name}"], folder / name)) == digest

        if not all(fetch(name, file.sha256) for name, file in record.files.items()):
            return False
        others = listed_files(folder, record.files).items()
        if not all(fetch(name, digest) for name, digest in others if name not in record.files):
            return False
        keep_files(folder, record.files, (root / RUNS / place).parent, root)
    return True


def _follow_merge(root: Path, say: Say) -> None:
    """After git has changed dvc.lock or left a conflict in it, our files must rejoin it."""
    lock, committed = root / "dvc.lock", root / COMMITTED
    text = lock.read_bytes()
    if is_conflict := bool(CONFLICT.search(text)):
        ours, theirs = CONFLICT.sub(rb"\1", text), CONFLICT.sub(rb"\2", text)
        write_atomically(lock, theirs if _is_behind(root, theirs) else ours)
        say("dvc.lock had a merge conflict, which is now mended. Type `git add dvc.lock`.")
    if is_conflict or committed.read_bytes() != _locked_runs(text):
        write_atomically(root / UNVERSIONED, b"")


def _locked_runs(lock: bytes) -> bytes:
    return found[0] if (found := LOCKED_RUNS.search(lock)) else b""


def _stages(file: Path) -> set[str]:
    """Those of ours that dvc.yaml or dvc.lock has."""
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    return {stage for stage in STAGES if re.search(rf"^ +{stage}:", text, re.MULTILINE)}


def _is_behind(root: Path, lock: bytes) -> bool:
    """Whether dvc.lock names files on a remote. A commit would drop them from it."""
    if not (found := LOCKED_RUNS.search(lock)) or "remote" not in _settings(root):
        return False
    return not _cache_folder(root).joinpath(*map(bytes.decode, found.groups())).exists()


def _stop_ignoring(root: Path, say: Say) -> None:
    """.dvcignore applies inside a run's folder too, where it would drop files of the record."""
    ignore = root / ".dvcignore"
    lines = ignore.read_text(encoding="utf-8").splitlines() if ignore.exists() else []
    if not lines or lines[-2:] == [NEVER_IGNORED, f"/{RUNS}/**/.sealing.partial"]:
        return
    from pathspec import GitIgnoreSpec

    names = (path.relative_to(root) for path in (root / RUNS).rglob("*") if path.is_file())
    ignored = GitIgnoreSpec.from_lines(lines).match_files(names)
    if name := next((each for each in ignored if ".sealing.partial" not in str(each)), None):
        lines += ["", NEVER_IGNORED, f"/{RUNS}/**/.sealing.partial", ""]
        write_atomically(ignore, "\n".join(lines).encode())
        say(f".dvcignore hid {name} from DVC, so it now ends by exempting {RUNS}.")


@cache
def _cache_folder(root: Path) -> Path:
    folder = root / ".dvc/cache"
    if "cache" in _settings(root) or not folder.is_dir():
        with suppress(subprocess.CalledProcessError):
            folder = Path(_dvc(root, "cache", "dir").strip())
    return folder / "files/md5"


def _settings(root: Path) -> str:
    return "".join(path.read_text(encoding="utf-8") for path in root.glob(".dvc/config*"))


def _dvc(root: Path, *arguments: str) -> str:
    command = [sys.executable, "-m", "dvc", *arguments]
    return output_of(command, root, os.environ | NO_TELEMETRY)
