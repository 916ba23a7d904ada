"""Attention over lines that lie end to end, and over a key-value cache.

Shapes: B lines, N tokens in all, with the filler, H heads of size K, D = H * K.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from prespec.lab.cpu.attention import within_lines
from prespec.lab.cpu.launch import supports
from prespec.lab.models.linear import filler_rows

LENGTH_GROUPS = 4


class Packing:
    """A batch of lines, laid end to end in the order given, and then a few rows of filler.

    Only torch's attention needs rectangles. It gets a few, each of lines of like length, so that
    little of each is empty. The batch's members and their order are untouched.
    """

    def __init__(self, lines: Sequence[Sequence[int]], device: torch.device) -> None:
        lengths = np.array([len(line) for line in lines])
        line = np.repeat(np.arange(len(lines)), lengths)
        position = np.arange(len(line)) - (lengths.cumsum() - lengths)[line]
        first_slot = np.empty_like(lengths)
        self._filled: list[Tensor] = []  # [lines, longest] for each group
        slots = 0
        for group in np.array_split(lengths.argsort(kind="stable"), min(LENGTH_GROUPS, len(lines))):
            longest = lengths[group[-1]]
            first_slot[group] = slots + longest * np.arange(len(group))
            slots += longest * len(group)
            filled = np.arange(longest) < lengths[group, None]
            self._filled.append(torch.from_numpy(filled).to(device))
        tokens = np.fromiter(chain.from_iterable(lines), np.int64, len(line))
        columns = np.stack([tokens, line, position, first_slot[line] + position])
        self._count = len(line)
        columns = np.pad(columns, [(0, 0), (0, filler_rows(self._count))])
        self.tokens, self.line, self.position, self._slot = torch.from_numpy(columns).to(device)
        self._lengths, self._divisors = lengths, torch.from_numpy(lengths[:, None]).to(device)

    def real(self, rows: Tensor) -> Tensor:
        """The rows [N, ...] without the filler, which no other row ever reads."""
        return rows[: self._count]

    @torch.compiler.disable  # the rectangles change with every batch
    def attend(self, qkv: Tensor, causal: bool) -> Tensor:
        """Self-attention within each line: [N, 3, H, K] -> [N, D]."""
        if supports(qkv):
            return within_lines(qkv, self._lengths, causal).flatten(1)
        sizes = [filled.numel() for filled in self._filled]
        slots = qkv.new_zeros(sum(sizes), *qkv.shape[1:])
        slots.index_copy_(0, self.real(self._slot), self.real(qkv))
        mixed = []
        for group, filled in zip(slots.split(sizes), self._filled, strict=True):
            q, k, v = (part.transpose(1, 2) for part in group.unflatten(0, filled.shape).unbind(2))
            visible = None if causal else filled[:, None, None]  # empty slots come last
            out = F.scaled_dot_product_attention(q, k, v, visible, is_causal=causal)
            mixed.append(out.transpose(1, 2).reshape(filled.numel(), -1))
        return torch.cat(mixed).index_select(0, self._slot)

    def mean(self, states: Tensor) -> Tensor:
        """The mean over each line's tokens: [N, D] -> [B, D]."""
        sums = states.new_zeros(len(self._lengths), states.shape[1])
        return sums.index_add(0, self.real(self.line), self.real(states)) / self._divisors


class Cache:
    """One layer's keys and values so far, for decoding a token at a time."""

    def __init__(self, context: int) -> None:
        self._context, self._length = context, 0
        self._kv = torch.empty(0)  # [B, 2, H, context, K] from the first token on

    def attend(self, qkv: Tensor) -> Tensor:
        """Store the newest token of each line, and attend from it: [B, 3, H, K] -> [B, D]."""
        lines, _, heads, size = qkv.shape
        if self._length == 0:
            self._kv = qkv.new_empty(lines, 2, heads, self._context, size)
        self._kv[:, :, :, self._length] = qkv[:, 1:]
        self._length += 1
        k, v = self._kv[:, :, :, : self._length].unbind(1)
        return F.scaled_dot_product_attention(qkv[:, 0, :, None], k, v).flatten(1)

    def keep(self, rows: Tensor) -> None:
        """Keep these lines, in this order. Only those that change place are copied."""
        moved = (rows != torch.arange(len(rows), device=rows.device)).nonzero()[:, 0]
        self._kv[moved, :, :, : self._length] = self._kv[rows[moved], :, :, : self._length]
        self._kv = self._kv[: len(rows)]


def compacted(going: Tensor) -> Tensor:
    """The rows where `going` [B] holds, ordered so that few move: the last ones fill the gaps."""
    rows = going.nonzero()[:, 0]
    order = torch.arange(len(rows), device=going.device)
    order[~going[: len(rows)]] = rows[rows >= len(rows)]
    return order
