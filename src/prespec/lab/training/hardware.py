"""Set up the process for training: the allocator, the device and the other ranks of torchrun."""

import ctypes
import os
import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
import torch.distributed as dist

from prespec.errors import BadInput

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_MAX = -1, -2, -4  # from glibc's malloc.h
THREAD_HEAP_BYTES = 2**26  # off the main thread, glibc maps any larger block afresh
LONGEST_WAIT = timedelta(hours=6)  # for rank 0, while it evaluates and probes alone


def keep_freed_memory() -> None:
    """Stop glibc from returning large blocks, which every step would fault in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)
        libc.mallopt(_M_TOP_PAD, THREAD_HEAP_BYTES)  # or other threads' empty heaps are returned


@dataclass(frozen=True)
class Ranks:
    """This process's place among those that train one model."""

    device: torch.device
    rank: int = 0
    count: int = 1

    def share(self, start: int, stop: int) -> tuple[int, int]:
        """This rank's part of rows [start, stop). It is empty if there are too few to go round."""
        rows = stop - start
        first, last = (start + rows * r // self.count for r in (self.rank, self.rank + 1))
        return first, last

    def sum(self, values: Sequence[float]) -> list[float]:
        """Add over the ranks, in float64: exact for whole numbers below 2**53."""
        if self.count == 1:
            return list(values)
        total = torch.tensor(values, dtype=torch.float64, device=self.device)
        dist.all_reduce(total)
        return total.tolist()

    def seed(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)  # torch.manual_seed is too slow for every step
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)


@contextmanager
def join_ranks(device_name: str) -> Iterator[Ranks]:
    """Claim the device and, under torchrun, join the process group for the length of the block."""
    device = _claim(device_name)
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Ranks(device)
        return
    ours = not dist.is_initialized()
    if ours:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=LONGEST_WAIT)
    try:
        yield Ranks(device, dist.get_rank(), dist.get_world_size())
    finally:
        if ours:
            dist.destroy_process_group()


def _claim(name: str) -> torch.device:
    if name == "cpu":
        keep_freed_memory()
        return torch.device("cpu")
    index = gpu_index(name, int(os.environ.get("LOCAL_RANK", "0")), torch.cuda.device_count())
    torch.cuda.set_device(index)
    torch.set_float32_matmul_precision("high")  # TF32
    return torch.device("cuda", index)


def gpu_index(name: str, local_rank: int, visible: int) -> int:
    """Each rank on a machine has a GPU of its own, counting up from the one that is named."""
    if not (named := re.fullmatch(r"cuda(?::([0-9]+))?", name)):
        raise BadInput(f"device: expected cpu, cuda or cuda:N, found {name!r}.")
    index = int(named[1] or 0) + local_rank
    if index >= visible:
        raise BadInput(
            f"device: process {local_rank} of this run needs cuda:{index}, but torch sees "
            f"{visible} GPUs. Use fewer processes, an earlier GPU, or cpu."
        )
    return index


def make_deterministic() -> None:
    """From now on torch uses kernels that repeat bit for bit, and raises where it has none."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
