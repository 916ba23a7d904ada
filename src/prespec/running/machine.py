"""Shares this machine's cores and GPUs between runs."""

import os
import socket
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from typing import IO

from prespec.errors import BadInput
from prespec.layout import MUTEXES
from prespec.plan.workspace import Workspace
from prespec.running.planned import Run
from prespec.running.process import cores, try_lock
from prespec.wording import counted


@dataclass(eq=False)
class Share:
    """What one run holds."""

    cores: int
    gpus: list[str] = field(default_factory=list)
    locks: list[IO[str]] = field(default_factory=list)  # tell other commands that a GPU is taken


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        names = [name.strip() for name in named.split(",")] + ["-1"]
        return list(filter(None, names[: names.index("-1")]))  # CUDA stops at an invalid one
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    except OSError:
        return []
    return [str(n) for n in range(sum(line.startswith("GPU ") for line in listing.splitlines()))]


class Machine:
    """With no number of `jobs`, runs start while GPUs are free or, on a CPU, their threads fit."""

    def __init__(self, workspace: Workspace, jobs: int | None) -> None:
        self._root, self._jobs, self._device = workspace.root, jobs, workspace.params.device
        self._gpus = visible_gpus() if self._device.startswith("cuda") else []
        self._shares: list[Share] = []

    @property
    def is_full(self) -> bool:
        if self._jobs:
            return len(self._shares) >= self._jobs
        if self._device == "cpu":
            return sum(share.cores for share in self._shares) >= cores()
        return sum(len(share.gpus) or 1 for share in self._shares) >= max(1, len(self._gpus))

    def check(self, run: Run) -> None:
        """Refuse a run that can never have its GPUs."""
        if self._gpus and len(self._usable(run)) < _gpus_needed(run):
            raise BadInput(
                f"{run.label} needs {counted(_gpus_needed(run), 'GPU')} at `device: "
                f"{self._device}`, but the visible ones are {', '.join(self._gpus)}. "
                "Change `device` in params.yaml, or CUDA_VISIBLE_DEVICES"
            )

    def take(self, run: Run) -> Share | None:
        """None if the run must wait. One run alone always has room."""
        if self.is_full:
            return None
        must_start = bool(self._jobs) or not self._shares
        share = Share(run.cores)
        if self._gpus and run.plan.nodes == 1:  # across nodes, Slurm gives each its GPUs
            fits = self._take_gpus(run, share)
        else:
            busy = sum(each.cores for each in self._shares)
            fits = self._device == "cpu" and busy + run.cores <= cores()
        self._shares.append(share)
        if fits or must_start:
            return share
        self.release(share)
        return None

    def release(self, share: Share) -> None:
        self._shares.remove(share)
        for lock in share.locks:
            lock.close()

    def _usable(self, run: Run) -> list[str]:
        """`cuda:2` means the third visible GPU, and for further ranks those after it."""
        first = self._device.partition(":")[2]
        return self._gpus[int(first) :][: _gpus_needed(run)] if first.isdecimal() else self._gpus

    def _take_gpus(self, run: Run, share: Share) -> bool:
        """Free ones first, then the least used. Returns whether all were free."""
        users = Counter(gpu for each in self._shares for gpu in each.gpus)
        usable, needed = sorted(self._usable(run), key=users.__getitem__), _gpus_needed(run)
        for gpu in usable:
            name = f"gpu.{socket.gethostname()}.{gpu.replace('/', '-')}"
            wanted = len(share.gpus) < needed and not users[gpu]
            if wanted and (lock := try_lock(self._root / MUTEXES / name)):
                share.gpus.append(gpu)
                share.locks.append(lock)
        share.gpus += [gpu for gpu in usable if gpu not in share.gpus][: needed - len(share.gpus)]
        share.gpus.sort(key=self._gpus.index)
        return len(share.locks) == needed


def _gpus_needed(run: Run) -> int:
    return min(run.ranks, run.plan.processes)
