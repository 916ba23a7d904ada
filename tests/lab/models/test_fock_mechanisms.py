"""The invariants of each of the Fock model's mechanisms."""

import math

import pytest
import torch
from fock_fixtures import SMALL, stirred
from fock_oracle import Oracle, minus_gradient
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.autograd.functional import jacobian

from prespec.lab.cpu.launch import launch
from prespec.lab.models.fock.integrator import Drift, step
from prespec.lab.models.fock.kernels import routing as routing_kernels
from prespec.lab.models.fock.model import Fock
from prespec.lab.models.fock.modes import Modes, stiffest_modes
from prespec.lab.models.fock.routing import filled
from prespec.lab.models.fock.wells import Wells

D = SMALL["width"]
quickly = settings(derandomize=True, max_examples=20, deadline=None, database=None)
both_paths = pytest.mark.parametrize(
    "dtype", [torch.float64, torch.float32], ids=["torch", "fused"]
)


def states(seed=0, length=7, dtype=torch.float64):
    return torch.randn(1, length, D, dtype=dtype, generator=torch.Generator().manual_seed(seed))


def random_wells(seed, scale=1.0, count=3, rank=2, dtype=torch.float64):
    torch.manual_seed(seed)
    raw = torch.randn(1, 19, (2 + rank) * count, D, dtype=dtype) * scale
    return Wells(raw, torch.randn(1, 19, count, dtype=dtype).softmax(-1))


def asymmetry(force, h):
    """Of the last token's force's Jacobian in its own state, relative to its size."""
    block = jacobian(lambda x: force(x)[0, -1], h)[:, 0, -1]
    return ((block - block.T).norm() / block.norm()).item()


def test_the_wells_force_is_minus_the_gradient_of_their_potential():
    wells, h = random_wells(0), states(length=19)
    expected = minus_gradient(lambda x: wells.feel(x).potential, h)
    torch.testing.assert_close(wells.feel(h).force, expected)
    assert asymmetry(lambda x: wells.feel(x).force, h) < 1e-12


def test_the_pair_force_less_the_routers_part_is_minus_the_gradient_of_its_potential():
    model, h = stirred().eval(), states()
    calm = model.router.noise(1, *h.shape[:2])[:, 0]
    route, oracle = model.router(h, h, calm), Oracle(model)

    def held(h, sources, noise):
        return route._replace(slope=torch.zeros_like(route.slope))

    held.pull_back = model.router.pull_back
    fixed = route.source, filled(h, route.source.shape[-1])
    expected = minus_gradient(lambda x: oracle.pair_potential(x, h, 0, fixed), h)
    torch.testing.assert_close(model.pairs(h, h, held, calm, 0), expected)
    assert asymmetry(lambda x: model.pairs(x, h, held, calm, 0), h) < 1e-12
    whole = model.pairs(h, h, model.router, calm, 0)
    assert not torch.allclose(whole, expected)
    assert not whole[:, 0].any()


def test_the_conservative_exchange_field_is_minus_the_gradient_of_its_potential():
    model, h = stirred(exchange="attention_potential"), states()
    expected = minus_gradient(lambda x: Oracle(model).exchange_potential(x, h), h)
    torch.testing.assert_close(model.exchange(h, h), expected)
    torch.testing.assert_close(model.exchange(states(1), h), expected)  # so its Jacobian is 0
    assert not model.exchange(h, h)[:, 0].any()


def test_the_free_exchange_field_has_no_potential():
    assert asymmetry(lambda x: stirred().exchange(x, x), states()) > 0.1


@both_paths
@quickly
@given(seed=st.integers(0, 99), scale=st.sampled_from([0, 1e-15, 1e-3, 1, 30, 1e4]))
def test_the_wells_stay_within_their_bounds_and_keep_finite_gradients(dtype, seed, scale):
    wells = random_wells(seed, scale, dtype=dtype)
    wells.raw.requires_grad_()
    _, precision, factor = wells.shapes()
    felt = wells.feel(states(seed, 19, dtype))
    assert felt.potential.min() >= -1 and felt.potential.max() <= 0
    assert precision.min() > 0 and precision.max() <= 2 / D
    assert torch.linalg.matrix_norm(factor).max() <= 1 + 1e-6
    sum(x.sum() for x in felt).backward()
    assert wells.raw.grad.isfinite().all()


@quickly
@given(seed=st.integers(0, 99), scale=st.sampled_from([1e-3, 1, 1e3]))
@torch.no_grad()
def test_mass_salience_and_the_reverse_reading_stay_within_their_bounds(seed, scale):
    model, h = stirred(), states(seed) * scale
    model.mass_bias.fill_(-scale)
    model.reverse.value.mul_(scale)
    assert model.mass(torch.arange(30)[None]).min() > 0
    first = model.creation(h, None)
    left = model.destruction[0](first)
    for bank in (first, left, model.creation(h, left)):
        assert bank.salience.min() >= 0 and bank.salience.max() <= 1
        assert model.reverse.read(h, bank).square().mean(-1).max() < 1


@both_paths
def test_a_new_channel_is_a_normalised_moving_average(dtype):
    model, h = Fock(30, **SMALL).to(dtype), states(length=20, dtype=dtype)
    decays = torch.tensor(model.settings.decays, dtype=dtype)[:, None]
    channels, weighted, mass = model.channels(h), 0, 0
    for t in range(20):
        weighted, mass = decays * weighted + h[0, t], decays * mass + 1
        torch.testing.assert_close(channels[0, t], weighted / mass, rtol=0, atol=1e-5)


def test_the_first_layers_bank_is_the_vacuum_whatever_it_reads():
    model, h = stirred(), states()
    vacuum = model.creation.vacuum.expand(1, 7, -1, -1)
    content, salience = Oracle(model).create(h, vacuum, h.new_ones(vacuum.shape[:3]))
    assert torch.equal(content, vacuum)
    torch.testing.assert_close(tuple(model.creation(h, None)), (vacuum[0, 0], salience))


def oscillator(stiffness, dtype=torch.float64):
    """A spring along the first axis, at rest at 0, and a particle of mass 2."""
    axis = torch.eye(D, dtype=dtype)[:1].view(1, 1, 1, D)
    modes = Modes(axis, torch.full((1, 1, 1), stiffness, dtype=dtype))

    def drift(h, v, time):
        spring = -stiffness * modes.expand(modes.project(h))
        return Drift(modes, torch.full((1, 1, 1), 2, dtype=dtype), time)(h, v, spring)

    return drift, states(1, 1, dtype), states(2, 1, dtype)


@quickly
@given(omega=st.floats(1e-5, 300), time=st.floats(0.01, 4))
def test_the_drift_is_the_analytic_oscillator_and_is_undone_by_going_back(omega, time):
    drift, h, v = oscillator(2 * omega**2)
    sin, cos = math.sin(omega * time), math.cos(omega * time)
    expected_h, expected_v = h + time * v, v.clone()
    expected_h[..., 0] = h[..., 0] * cos + v[..., 0] * sin / omega
    expected_v[..., 0] = v[..., 0] * cos - h[..., 0] * sin * omega
    torch.testing.assert_close(drift(h, v, time), (expected_h, expected_v))
    torch.testing.assert_close(drift(*drift(h, v, time), -time), (h, v))


@both_paths
def test_the_drift_is_free_without_stiffness(dtype):
    drift, h, v = oscillator(0.0, dtype)
    torch.testing.assert_close(drift(h, v, 2.0), (h + 2 * v, v))


@both_paths
def test_with_no_forces_a_step_only_damps_the_velocity(dtype):
    wells, h, v = random_wells(0, dtype=dtype), states(1, 19, dtype), states(2, 19, dtype)
    empty = wells._replace(weight=torch.zeros_like(wells.weight))
    moved = step(empty, torch.zeros_like, h, v, torch.ones_like(h[..., :1]), stirred().settings)
    damped = v * math.exp(-0.1 * 4)
    torch.testing.assert_close(moved, (h + 2 * v + 2 * damped, damped))


@both_paths
@pytest.mark.parametrize("kind", ["random", "repeated", "graded", "rank-deficient", "underflowed"])
def test_the_modes_are_the_springs_top_singular_vectors(dtype, kind):
    count, rank = (8, 4) if kind == "rank-deficient" else (3, 2)  # 32 rows in 16 dimensions
    wells = random_wells(0, count=count, rank=rank, dtype=dtype)
    depths = torch.ones_like(wells.weight)
    if kind == "repeated":
        wells.raw[:, :, 2 * count :] = torch.linalg.qr(wells.raw[:, :, 2 * count :].mT).Q.mT
    elif kind in ("graded", "underflowed"):
        depths *= torch.tensor([1, 1e-3, 1e-6] if kind == "graded" else [1, 1e-40, 0])
    modes = stiffest_modes(wells, depths, 4)
    rows = (depths.sqrt()[..., None, None] * wells.shapes()[2]).flatten(2, 3).double()
    expected = torch.linalg.svdvals(rows)[..., :4].square().flip(-1)
    U, stiffness = modes.direction.double(), modes.stiffness.double()
    torch.testing.assert_close(stiffness, expected, rtol=1e-4, atol=1e-10)
    assert (U @ U.mT - torch.diag_embed((expected > 1e-10).double())).abs().max() < 1e-4
    assert (U @ rows.mT @ rows - stiffness[..., None] * U).abs().max() < 1e-5


def test_a_kernel_gives_the_same_bits_on_any_number_of_threads(monkeypatch):
    torch.manual_seed(0)
    inputs = torch.randn(5, 16, 3), torch.randn(5, 3, 16), torch.randn(5, 3), torch.randn(5, 16, 16)

    def routed(threads):
        monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
        outputs = torch.zeros(5, 16, 2).long(), torch.zeros(5, 16, 2), torch.zeros(5, 16, 2, 3)
        launch(routing_kernels.forward, *inputs, *outputs)
        return outputs

    assert routed(1)[1][:, 2:].all()
    torch.testing.assert_close(routed(3), routed(1), rtol=0, atol=0)
