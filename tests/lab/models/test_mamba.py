import copy
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from prespec.lab.models.mamba import chunked, fused
from prespec.lab.models.mamba.model import Mamba


def scan_inputs(batch, length, channels, states, scale=1.0):
    torch.manual_seed(0)
    x, dt, z = (scale * torch.randn(batch, length, channels) for _ in range(3))
    bc = torch.randn(batch, length, 2 * states)
    return [x, dt, bc, z, -torch.randn(channels, states).exp(), torch.randn(channels)]


def with_gradients(function, inputs):
    inputs = [t.clone().requires_grad_() for t in inputs]
    out = function(*inputs)
    weights = torch.arange(out.numel()).view(out.shape).sin().to(out.dtype)
    return [out, *torch.autograd.grad(out, inputs, weights)]


def assert_near(found, expected, tolerance=2e-5):
    error = (found - expected).abs().max()
    assert error <= tolerance * expected.abs().max() + 1e-12


def trained_looking(width):
    torch.manual_seed(0)
    model = Mamba(vocab_size=50, context=64, width=width, layers=2)
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    return model, torch.randint(50, (3, 43))


@pytest.mark.parametrize(
    ("width", "dtype"),
    [(16, torch.float32), (12, torch.float32), (12, torch.float64)],
    ids=["fused", "fused and widened", "chunked"],
)
def test_outputs_and_gradients_match_hugging_face(width, dtype):
    from transformers import MambaConfig, MambaForCausalLM

    ours, tokens = trained_looking(width)
    ours.to(dtype)
    peer = MambaForCausalLM(MambaConfig(vocab_size=50, hidden_size=width, num_hidden_layers=2))
    shared = dict(peer.backbone.named_parameters())
    peer.backbone.load_state_dict({k: v.view_as(shared[k]) for k, v in ours.state_dict().items()})

    logits, expected = ours(tokens), peer(tokens, use_cache=False).logits
    assert_near(logits, expected)
    for output in (logits, expected):
        F.cross_entropy(output[:, :-1].mT, tokens[:, 1:]).backward()
    for name, parameter in ours.named_parameters():
        assert_near(parameter.grad, shared[name].grad.view_as(parameter))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    batch=st.integers(1, 3),
    length=st.integers(1, 70),
    channels=st.sampled_from([1, 16, 21, 48]),
    states=st.integers(1, 17),
    taps=st.integers(1, 5),
    scale=st.sampled_from([1.0, 100.0]),
)
def test_the_fused_and_chunked_paths_agree(batch, length, channels, states, taps, scale):
    inputs = scan_inputs(batch, length, channels, states, scale)
    convolved = [inputs[0], torch.randn(channels, taps), torch.randn(channels)]
    for name, arguments in (("scan", inputs), ("convolve", convolved)):
        found = with_gradients(getattr(fused, name), arguments)
        expected = with_gradients(getattr(chunked, name), [t.double() for t in arguments])
        for pair in zip(found, expected, strict=True):
            assert_near(*pair)


def test_the_chunked_scan_never_holds_the_state_of_every_channel(monkeypatch):
    class Largest(TorchDispatchMode):
        size = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            out = function(*args, **(kwargs or {}))
            self.size = max([self.size, *(t.numel() for t in tree_leaves(out))])
            return out

    inputs, kept = scan_inputs(1, 512, 16, 64), []
    every_state = 512 * 16 * 64
    whole = with_gradients(chunked.scan, inputs)
    monkeypatch.setattr(chunked, "CHUNK_STATES", every_state // 8)
    keep = torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t)
    with Largest() as largest, keep:
        found = with_gradients(chunked.scan, inputs)
    for pair in zip(found, whole, strict=True):
        assert_near(*pair)
    assert largest.size <= every_state / 8
    storages = {t.untyped_storage().data_ptr(): t.untyped_storage().nbytes() for t in kept}
    assert sum(storages.values()) / 4 <= every_state / 3


def test_mixed_precision_keeps_the_state_in_float32():
    model, tokens = trained_looking(16)
    with torch.autocast("cpu", torch.bfloat16):
        logits = model(tokens)
    logits.float().square().mean().backward()
    assert_near(logits, model(tokens), 0.05)
    assert all(
        p.grad.dtype == torch.float32 and p.grad.isfinite().all() for p in model.parameters()
    )


def test_the_past_matters_and_the_future_does_not():
    model, tokens = trained_looking(16)
    changed = tokens.clone()
    changed[:, 20] = (changed[:, 20] + 1) % 50
    for version in (model, copy.deepcopy(model).double()):
        before, after = version(tokens), version(changed)
        assert torch.equal(before[:, :20], after[:, :20])
        assert not torch.equal(before[:, -1], after[:, -1])  # far beyond the convolution's reach


def test_a_nan_comes_through_the_fused_scan():
    for which in range(6):
        inputs = scan_inputs(1, 4, 16, 2)
        inputs[which].view(-1)[0] = torch.nan
        assert fused.scan(*inputs).isnan().any()


def test_another_process_loads_the_kernels_from_cache_and_gets_the_same_bits(tmp_path):
    inputs = scan_inputs(5, 40, 32, 16)
    torch.save((inputs, with_gradients(fused.scan, inputs)), tmp_path / "case.pt")
    script = """if True:
        import sys, torch
        from prespec.lab.models.mamba import fused, kernels
        inputs, expected = torch.load(sys.argv[1])
        torch.set_num_threads(3)
        out = fused.scan(*(t.requires_grad_() for t in inputs))
        weights = torch.arange(out.numel()).view(out.shape).sin()
        found = [out, *torch.autograd.grad(out, inputs, weights)]
        assert all(map(torch.equal, found, expected))
        assert not kernels.scan.stats.cache_misses and not kernels.scan_backward.stats.cache_misses
    """
    subprocess.run([sys.executable, "-c", script, tmp_path / "case.pt"], check=True)


def test_the_published_shape_has_the_published_size():
    with torch.device("meta"):
        model = Mamba(vocab_size=8000, context=2048, width=768, layers=24)
    assert round(sum(p.numel() for p in model.parameters()) / 1e6, 1) == 96.7


def test_a_size_below_one_is_refused():
    with pytest.raises(ValueError, match="states must be a whole number"):
        Mamba(vocab_size=10, context=8, width=8, layers=1, states=0)
