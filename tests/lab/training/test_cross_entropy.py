import pytest
import torch
import torch.nn.functional as F

from prespec.lab.training.cross_entropy import chunked_cross_entropy


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])  # the kernel, and torch
@pytest.mark.parametrize("with_bias", [True, False])
@pytest.mark.parametrize(
    ("rows", "vocab", "scale"),
    [(1, 2, 1), (1100, 300, 1), (70, 9001, 1), (40, 48, 99), (300, 50257, 1)],
)
def test_the_loss_and_its_gradients_equal_torchs(rows, vocab, scale, with_bias, dtype, products):
    """At the large scale most targets have a probability below the smallest float."""
    torch.manual_seed(0)
    inputs = [torch.randn(rows, 24) * scale, torch.randn(vocab, 24), torch.randn(vocab)]
    inputs = [value.to(dtype).requires_grad_() for value in inputs[: 2 + with_bias]]
    targets = torch.randint(vocab, (rows,))
    ours = chunked_cross_entropy(*(*inputs, None)[:3], targets)
    exact = F.cross_entropy(F.linear(*(x.double() for x in inputs)), targets, reduction="sum")
    assert ours.item() == pytest.approx(exact.item(), rel=1e-5)
    torch.testing.assert_close(
        torch.autograd.grad(ours / 3, inputs),
        torch.autograd.grad(exact / 3, inputs),
        rtol=1e-3,
        atol=1e-4 * scale,
    )
    with torch.no_grad():
        assert chunked_cross_entropy(*(*inputs, None)[:3], targets) == ours


def test_a_nan_logit_gives_a_nan_loss():
    features = torch.ones(4, 3)
    features[2, 1] = torch.nan
    assert chunked_cross_entropy(features, torch.ones(40, 3), None, torch.arange(4)).isnan()


def test_a_target_just_past_the_vocabulary_is_refused():
    with pytest.raises(RuntimeError, match="out of bounds"):
        chunked_cross_entropy(torch.ones(1, 3), torch.ones(40, 3), None, torch.tensor([40]))
