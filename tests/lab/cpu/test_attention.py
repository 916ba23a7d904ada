import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from prespec.lab.cpu.attention import causal_attention, within_lines


@pytest.mark.parametrize("shape", [(1, 16, 3, 1, 16), (3, 80, 3, 2, 48), (2, 19, 3, 3, 5)])
@pytest.mark.parametrize("scale", [1, 6])
def test_the_attention_kernel_equals_torchs_in_float64(shape, scale):
    torch.manual_seed(0)
    packed = (scale * torch.randn(shape)).requires_grad_()
    results = causal_attention(packed), causal_attention(packed.double()).float()
    upstream = torch.randn_like(results[0])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-5 * scale**3)
    gradients = [torch.autograd.grad(result, packed, upstream) for result in results]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-5 * scale**3)


def test_the_attention_kernel_ignores_the_future_exactly_and_passes_a_nan_on():
    packed = torch.randn(1, 32, 3, 1, 16)
    before = causal_attention(packed)
    packed[:, 21:] *= 1000
    packed[0, 30, 1, 0, 0] = torch.nan
    after = causal_attention(packed)
    assert torch.equal(after[:, :21], before[:, :21])
    assert after[:, 30:].isnan().all()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    lengths=st.lists(st.integers(1, 50), min_size=1, max_size=6),
    width=st.integers(1, 40),
    causal=st.booleans(),
    filler=st.integers(0, 3),
)
def test_each_line_attends_as_it_would_alone_and_filler_gets_zeros(lengths, width, causal, filler):
    torch.manual_seed(0)
    packed = torch.randn(sum(lengths) + filler, 3, 2, width, requires_grad=True)
    *lines, rest = packed.double().split([*lengths, filler])
    alone = [
        F.scaled_dot_product_attention(*line.permute(1, 2, 0, 3), is_causal=causal).transpose(0, 1)
        for line in lines
    ]
    results = within_lines(packed, np.array(lengths), causal), torch.cat([*alone, 0 * rest[:, 0]])
    upstream = torch.randn_like(results[0])
    gradients = [torch.autograd.grad(result, packed, upstream)[0] for result in results]
    for pair in (results, gradients):
        torch.testing.assert_close(*pair, rtol=1e-4, atol=1e-5, check_dtype=False)


@pytest.mark.parametrize("causal", [True, False])
def test_a_line_of_nans_changes_no_bit_of_the_next(causal):
    torch.manual_seed(0)
    packed = torch.randn(35, 3, 1, 8)
    packed[:30] = torch.nan

    def last_line(rows, lengths):
        out = within_lines(rows.requires_grad_(), np.array(lengths), causal)[-5:]
        return out, torch.autograd.grad(out.square().sum(), rows)[0][-5:]

    after_nans = last_line(torch.cat([packed, packed]), [30, 5, 30, 5])
    torch.testing.assert_close(after_nans, last_line(packed[30:], [5]), rtol=0, atol=0)
