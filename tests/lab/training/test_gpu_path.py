"""The path that a GPU takes, at the `paper` sizes, on the device that computes only shapes."""

import sys
from collections import Counter
from functools import partial
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from prespec.errors import BadInput
from prespec.lab.models.fock import modes
from prespec.lab.models.mamba.chunked import accumulated
from prespec.lab.training.hardware import Ranks, gpu_index
from prespec.lab.training.step import Stepper

sys.path.append(str(Path(__file__).parents[3] / "benchmarks"))

from gpu import ARMS, set_up  # noqa: E402

aten = torch.ops.aten


class Launches(TorchDispatchMode):
    """Counts the operations that would launch a kernel. A number that is asked for reads as 1."""

    def __init__(self):
        super().__init__()
        self.counts, self.most_matrices = Counter(), 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation is aten._local_scalar_dense.default and args[0].is_meta:
            return 1.0
        if operation is torch.ops.prespec.accumulate.default:
            with self:
                return accumulated(*args)
        if operation is aten._linalg_eigh.default:
            self.most_matrices = max(self.most_matrices, args[0].shape[:-2].numel())
        self.counts[operation] += not operation.is_view
        return operation(*args, **(kwargs or {}))


def stepper_on_meta(arm, **changes):
    """A trainer, and three micro-batches."""
    model, task, settings = set_up(arm, "paper", 3, {"compile": False} | changes, "meta")
    stepper = Stepper(model.train(), task, settings, Ranks(torch.device("meta")))
    stepper.optimizers["optimizer"].param_groups[:] = []  # the fused one needs a real device
    return stepper, [task.batch(i * settings.batch, (i + 1) * settings.batch) for i in range(3)]


@pytest.mark.parametrize("arm", ARMS)
def test_a_step_of_each_model_stays_on_its_device_and_launches_under_10000_kernels(arm):
    stepper, batches = stepper_on_meta(arm)
    with Launches() as launches:
        stepper.step(batches[:1], [0], 1e-3)
    assert 100 < launches.counts.total() < 10_000


def test_no_call_gives_cusolver_more_matrices_than_it_takes():
    stepper, batches = stepper_on_meta("ladder/attention", batch=80)
    with torch.no_grad(), Launches() as launches:
        stepper.model(batches[0].data[:, :-1].to("meta"))
    assert batches[0].tokens > 32_000 > launches.most_matrices > 0


def test_eigenpairs_found_in_parts_are_those_of_one_call(monkeypatch):
    rows = torch.randn(2, 5, 4, 6, generator=torch.Generator().manual_seed(0))
    monkeypatch.setattr(modes, "MOST_MATRICES", 3)
    expected = [*torch.linalg.eigh(rows @ rows.mT)]
    torch.testing.assert_close(modes._eigenpairs(rows @ rows.mT), expected)


@pytest.mark.parametrize(
    ("arm", "most"),
    [
        ("ladder/attention", 1),
        ("ladder/gpt2-matched", 1),
        ("geometry/mamba-shuffled", 1),
        ("curriculum-path/random_a", 6),  # three pieces of a block, first at one size, then at any
    ],
)
def test_compiling_makes_few_graphs_and_none_after_the_second_batch(monkeypatch, arm, most):
    graphs = []
    torch.compiler.reset()
    backend = partial(torch.compile, backend=lambda graph, _: graphs.append(graph) or graph)
    monkeypatch.setattr(torch, "compile", backend)
    stepper, batches = stepper_on_meta(arm, compile=True)
    made = []
    for batch in batches:
        with stepper._running_compiled():
            stepper._objective(batch.data)
        made.append(len(graphs))
    assert 1 <= made[1] == made[2] <= most
    assert max(len(graph.graph.nodes) for graph in graphs) < 5_000
    assert not any("forward" in vars(module) for module in stepper._objective.modules())


def test_each_rank_has_a_gpu_of_its_own():
    assert [gpu_index("cuda:2", rank, 4) for rank in (0, 1)] == [2, 3]
    assert [gpu_index("cuda", rank, 4) for rank in (0, 1)] == [0, 1]
    with pytest.raises(BadInput, match="process 1 of this run needs cuda:4, but torch sees 4"):
        gpu_index("cuda:3", 1, 4)
    with pytest.raises(BadInput, match="expected cpu, cuda or cuda:N"):
        gpu_index("cuda:x", 0, 4)
