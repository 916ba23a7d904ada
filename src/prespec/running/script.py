"""Runs a study's `command` inside a worker, and turns what it prints, leaves or logs into evidence.

Each source gives, for each name, the values found so far. They are read again and again while the
script runs, so that its curves can be watched, and once more at its end for the results.
"""

import math
import os
import select
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from prespec.context import JOURNAL, Context
from prespec.errors import PrespecError
from prespec.importing.series import Point, continued, curve
from prespec.plan.collect import Collect
from prespec.plan.command import Script, arguments
from prespec.running.journal import Journal
from prespec.running.logged import keep_parameters, refuse_lost_factor
from prespec.running.scripts import hints
from prespec.running.scripts.files import LeftFiles
from prespec.running.scripts.output import Output
from prespec.running.scripts.places import Places
from prespec.running.scripts.store import Store

POLL_SECONDS = 0.5
READING_SHARE = 0.02  # of the time, at most, goes to reading while the script runs
NOT_INHERITED = ("MLFLOW_EXPERIMENT_NAME", "MLFLOW_REGISTRY_URI")


def run_script(job: Mapping[str, Any], config: dict[str, Any], ctx: Context) -> str:
    """Run the `Script` in `job`. Returns what to say of any result that it lacks."""
    script = Script(**job)
    run = _run_values(ctx)
    line = arguments(script.command, config, run, script.arguments)
    with Places(script, config, run, ctx) as places, ctx.deferred_stop():
        sources = _Sources(script, config, places, ctx)
        status = _follow(line, sources, ctx)
        if ctx.stopping:
            sources.read()
            return ""
        note = sources.finish(has_failed=bool(status))
    if status:
        os._exit(status % 256)  # the supervisor reports it, with its last line
    return note


class _Sources:
    def __init__(
        self, script: Script, config: Mapping[str, Any], places: Places, ctx: Context
    ) -> None:
        self.script, self.config, self.ctx, self.places = script, config, ctx, places
        self.output = Output(script)
        self.store = Store(ctx.dir.parent / "script.db", script.collect)
        self.files = LeftFiles(script, places)
        # What it printed or logged before a stop. Its files speak for themselves.
        curves = Journal.whole(ctx.dir.parent / JOURNAL).curves
        self._earlier = {name: list(points.items()) for name, points in curves.items()}
        self._logged = {name: dict(points) for name, points in self._earlier.items()}
        self._parameters: dict[str, str] = {}

    def read(self, is_final: bool = False) -> dict[str, list[Point]]:
        """Bring the journal's curves up to date. Returns all the values found."""
        found = self.store.read(is_final) | self.output.points
        for name, earlier in self._earlier.items():
            found[name] = continued(earlier, found.get(name, []))
        in_files = self.files.read(is_final)
        for name, points in in_files.items():
            is_curve = points[1:] or name in self.script.curves
            self._log(name, curve(points) if is_curve else {})
        for name in (found | self._logged).keys() - in_files.keys():
            self._log(name, curve(found.get(name, [])))
        self._check_parameters()
        return found | in_files

    def _log(self, name: str, points: dict[float, float]) -> None:
        old = self._logged.get(name, {})
        if old.keys() - points.keys():
            self.ctx.forget(name)
            old = {}
        for step, value in points.items():
            if step not in old or not _is_same(old[step], value):
                self.ctx.log(step, **{name: value})
        self._logged[name] = points

    def _check_parameters(self) -> None:
        """As soon as they are logged, so that no training is spent on the wrong factor."""
        parameters = self.files.parameters | self.store.parameters()
        if parameters != self._parameters:
            self._parameters = parameters
            refuse_lost_factor(self.script, self.config, keep_parameters(parameters, self.ctx))

    def finish(self, has_failed: bool) -> str:
        """Report all that it left, even if it then crashed: a retry must not hide a result."""
        try:
            found = self.read(is_final=True)
        finally:
            self.store.move_files(self.ctx.dir)
        faults = self.store.faults | self.output.faults | self.files.faults
        results = {
            name: _taken(points, self.script.collect.get(name, Collect()).take)
            for name, points in found.items()
            if points and name not in faults and name not in self.files.items
        }
        self.ctx.result(**results)
        for name, scores in self.files.items.items():
            self.ctx.items(name, *scores)
        lacking = [n for n in self.script.results if n not in results | self.files.items]
        lacking += [n for n in self.script.curves if not self._logged.get(n) and n not in lacking]
        if has_failed or not lacking:
            return ""
        return hints.explain(lacking, faults, list(found), self.output, self.places)


def _follow(line: list[str], sources: _Sources, ctx: Context) -> int:
    """Pass on what the script prints until it ends, and return its status."""
    try:
        process = subprocess.Popen(
            line,
            env=_environment(sources.store.uri),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        raise PrespecError(f"cannot start {line[0]!r}: {error.strerror}") from None
    with process:
        try:
            _watch(process, sources, ctx)
        finally:
            process.kill()  # if it is left by an error
    return process.returncode


def _watch(process: subprocess.Popen[bytes], sources: _Sources, ctx: Context) -> None:
    assert process.stdout
    pipe, told, due = process.stdout.fileno(), False, time.monotonic() + POLL_SECONDS
    while process.poll() is None:
        if ctx.stopping and not told:
            process.terminate()
            told = True
        if _relay(pipe, sources.output, POLL_SECONDS) == b"":  # it has closed its output
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
        if (began := time.monotonic()) >= due:
            sources.read()
            due = began + max(POLL_SECONDS, (time.monotonic() - began) / READING_SHARE)
    # A process that it left behind may hold the pipe open, so the end is not waited for.
    deadline = time.monotonic() + 10 * POLL_SECONDS
    while _relay(pipe, sources.output, POLL_SECONDS) and time.monotonic() < deadline:
        pass
    sources.output.add(b"\n")


def _relay(pipe: int, output: Output, seconds: float) -> bytes | None:
    """What came through in that time: None if nothing did, and no bytes at the end."""
    if not select.select([pipe], [], [], seconds)[0]:
        return None
    chunk = os.read(pipe, 1 << 16)
    sys.stdout.buffer.write(chunk)
    sys.stdout.buffer.flush()
    output.add(chunk)
    return chunk


def _taken(points: list[Point], take: str) -> Any:
    values = [value for _, value in points]
    numbers = [value for value in values if isinstance(value, int | float)]
    if take in ("min", "max") and numbers:
        if any(map(math.isnan, numbers)):  # it diverged, whatever it had reached before
            return math.nan
        return min(numbers) if take == "min" else max(numbers)
    return values[0 if take == "first" else -1]


def _is_same(first: float, second: float) -> bool:
    return first == second or (math.isnan(first) and math.isnan(second))


def _run_values(ctx: Context) -> dict[str, Any]:
    return {
        "seed": ctx.seed,
        "arm": ctx.arm,
        "dir": str(ctx.dir),
        "checkpoints": str(ctx.checkpoints),
        "device": ctx.device,
        "pool_dir": str(ctx.pool or ""),
        "stream_dir": str(ctx.stream or ""),
    }


def _environment(tracking_uri: str) -> dict[str, str]:
    """`python` is the one that runs prespec, even if its environment was never activated."""
    inherited = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return inherited | {"MLFLOW_TRACKING_URI": tracking_uri, "PATH": path}
