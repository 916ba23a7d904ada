"""A batch run in halves on two threads, against the same batch run whole on one."""

import threading
from contextlib import contextmanager

import pytest
import torch
from fock_fixtures import stirred, tokens
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from prespec.lab.cpu import halves
from prespec.lab.cpu.halves import halving
from prespec.lab.models.autoencoder import Autoencoder
from prespec.lab.models.gpt import GPT
from prespec.lab.models.mamba.model import Mamba
from prespec.lab.training.denoising import reconstruction_nats
from prespec.lab.training.hardware import Ranks
from prespec.lab.training.language import NextToken
from prespec.lab.training.settings import TrainSettings
from prespec.lab.training.step import Stepper
from prespec.lab.training.task import Batch

MODELS = {
    "gpt": lambda: GPT(30, context=32, width=32, layers=2, heads=2),
    "mamba": lambda: Mamba(30, context=32, width=16, layers=2),
    "fock": lambda: stirred(torch.float32),
    "fock, live": lambda: stirred(torch.float32, gradients="live", potential_penalty=0),
    "fock, no registers": lambda: stirred(torch.float32, reverse_channel=False),
}


class Own(nn.Module):
    """A user's model, which offers only logits."""

    independent_rows = True

    def __init__(self, layer):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Embedding(30, 8), layer, nn.Linear(8, 30))

    def forward(self, x):
        return self.layers(x)


@pytest.fixture(autouse=True, scope="module")
def however_small():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(halves, "LEAST_WORK", 0)
        yield


@contextmanager
def threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def descent(model, loss, count):
    """The loss, each parameter's gradient or None, and the next random number."""
    torch.manual_seed(1)
    with threads(count), halving(model, tokens=1):
        value = sum(term for term in loss() if term is not None)
        grads = torch.autograd.grad(value, [*model.parameters()], allow_unused=True)
    return value, grads, torch.rand(())


def watched(module):
    """The rows that each thread gives the module."""
    seen = {}
    module.register_forward_hook(lambda _, x, __: seen.update({threading.get_ident(): len(x[0])}))
    return seen


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("rows", [1, 2, 5])
def test_halving_changes_neither_the_loss_nor_a_gradient_nor_the_noise(name, rows):
    model, blocks = MODELS[name]().double(), tokens(rows, 33)
    whole, halved = (descent(model, lambda: NextToken().loss(model, blocks), n) for n in (1, 2))
    torch.testing.assert_close(halved, whole)


def test_the_overlap_is_a_mean_over_all_pairs_though_the_halves_have_unequal_numbers():
    model, blocks = stirred(layers=3), tokens(3, 200)
    with torch.no_grad():
        model.creation.log_scale.fill_(-0.5)
        model.destruction[0].out_bias.fill_(9)
        noise = model.eval()._noise(blocks)
        first, second = (model._penalised(x, noise[: len(x)])[1] for x in blocks.split([1, 2]))
    assert not torch.equal(2 * first[..., 1], second[..., 1])
    whole, halved = (
        descent(model, lambda: model.features_and_penalty(blocks)[1:], n) for n in (1, 2)
    )
    torch.testing.assert_close(halved, whole)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=9), min_size=1, max_size=9))
def test_ragged_lines_give_the_same_loss_and_gradients_in_halves(lines):
    model = Autoencoder(10, width=8, layers=1, heads=2, hidden=12, code_size=6, context=9).double()
    whole, halved = (
        descent(model, lambda: [reconstruction_nats(model, lines, lines)], n) for n in (1, 2)
    )
    torch.testing.assert_close(halved, whole)


@pytest.mark.parametrize("name", MODELS)
def test_training_in_halves_repeats_bit_for_bit(name):
    def trained():
        torch.manual_seed(0)
        model, config = MODELS[name](), TrainSettings(batch=6, lr=0.01)
        stepper = Stepper(model, NextToken(), config, Ranks(torch.device("cpu")))
        with threads(2):
            for step in range(3):
                stepper.step([Batch(tokens(6, 33), 6 * 32, {})], [step], 0.01)
        return model.state_dict()

    torch.testing.assert_close(trained(), trained(), rtol=0, atol=0)


@pytest.mark.parametrize(("count", "rows"), [(1, [5]), (2, [2, 3]), (3, [5]), (4, [2, 3])])
def test_an_even_number_of_threads_share_the_rows_and_are_given_back(count, rows):
    model = Own(nn.Tanh())
    seen = watched(model)
    with threads(count):
        NextToken().mean_loss(model, tokens(5, 9))
        assert torch.get_num_threads() == count
    assert sorted(seen.values()) == rows


@pytest.mark.parametrize(("spare", "rows"), [(0, [2, 2]), (1, [4])])
def test_too_little_work_is_not_divided(monkeypatch, spare, rows):
    model = Own(nn.Tanh())
    seen = watched(model)
    monkeypatch.setattr(halves, "LEAST_WORK", 4 * 8 * (30 * 8 + 8 * 30 + 30) + spare)
    with threads(2):
        NextToken().mean_loss(model, tokens(4, 9))
    assert list(seen.values()) == rows


def test_a_subclass_does_not_inherit_the_promise():
    class Mixing(Own):
        def forward(self, x):
            return super().forward(x) - super().forward(x).mean(0)

    model = Mixing(nn.Tanh())
    seen = watched(model)
    descent(model, lambda: NextToken().loss(model, tokens(4, 9)), 2)
    assert list(seen.values()) == [4]


def test_a_model_that_draws_noise_gets_the_numbers_that_one_thread_would_draw():
    model = Own(nn.Dropout(0.5))
    whole, halved = (
        descent(model, lambda: NextToken().loss(model, tokens(4, 9)), n) for n in (1, 2)
    )
    torch.testing.assert_close(halved, whole, rtol=0, atol=0)


@pytest.mark.parametrize("row", [0, 3])
def test_an_error_in_either_half_reaches_the_caller_and_gives_the_threads_back(row):
    blocks = tokens(4, 9)
    blocks[row, 0] = 99
    with threads(2):
        with pytest.raises(IndexError):
            NextToken().mean_loss(Own(nn.Tanh()), blocks)
        assert torch.get_num_threads() == 2
