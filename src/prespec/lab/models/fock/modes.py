"""The stiffest modes of each token's spring, GᵀG with rows G = √g_k B_k. They carry no gradient."""

from typing import NamedTuple

import torch
from torch import Tensor

from prespec.lab.cpu.launch import launch, narrowed, supports, widened
from prespec.lab.models.fock.kernels import modes as kernels
from prespec.lab.models.fock.wells import Wells

MOST_MATRICES = 2**14  # in one call: cuSOLVER's batched solver fails from about 32,000


class Modes(NamedTuple):
    direction: Tensor  # U [B, T, M, D], orthonormal rows; zero for a mode with no stiffness
    stiffness: Tensor  # κ [B, T, M], rising

    def project(self, x: Tensor) -> Tensor:
        """U x: [B, T, D] -> [B, T, M]"""
        return (self.direction * x[..., None, :]).sum(-1)

    def expand(self, x: Tensor) -> Tensor:
        """Uᵀ x: [B, T, M] -> [B, T, D]"""
        return (self.direction * x[..., None]).sum(-2)


@torch.no_grad()
def stiffest_modes(wells: Wells, depths: Tensor, count: int) -> Modes:
    """G has few rows, so the eigenpairs are found from the small matrix G Gᵀ."""
    if supports(wells.raw):
        raw, (B, T, _, D) = widened(wells.raw), wells.raw.shape
        found = raw.new_empty(B, T, count, raw.shape[-1]), raw.new_empty(B, T, count)
        launch(kernels.stiffest_modes, *(x.flatten(0, 1) for x in (raw, depths, *found)))
        return Modes(narrowed(found[0], D), found[1])
    rows = (depths.sqrt()[..., None, None] * wells.shapes()[2]).flatten(-3, -2)  # [B, T, K R, D]
    exact = rows.double()  # neither autocast nor TF32 touches it, and either would lose soft modes
    values, vectors = (x[..., -count:] for x in _eigenpairs((exact @ exact.mT).nan_to_num(0, 0, 0)))
    direction = (vectors.mT @ exact * values.rsqrt()[..., None]).to(rows.dtype)
    stiffness = values.to(rows.dtype)
    stiff = stiffness > kernels.LEAST_STIFFNESS
    return Modes(torch.where(stiff[..., None], direction, 0), torch.where(stiff, stiffness, 0))


def _eigenpairs(gram: Tensor) -> list[Tensor]:
    """`torch.linalg.eigh` of [B, T, n, n]."""
    parts = [torch.linalg.eigh(part) for part in gram.flatten(0, 1).split(MOST_MATRICES)]
    return [torch.cat(x).unflatten(0, gram.shape[:2]) for x in zip(*parts, strict=True)]
