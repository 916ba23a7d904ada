"""The packed model against the same weights run one line at a time, with no cache."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given, settings
from hypothesis import strategies as st

from prespec.lab.models.autoencoder import Autoencoder
from prespec.lab.training.denoising import reconstruction_nats

VOCAB, CONTEXT = 11, 9
batches = st.lists(
    st.lists(st.integers(0, VOCAB - 1), min_size=1, max_size=CONTEXT), min_size=1, max_size=9
)


def small_model():
    torch.manual_seed(0)
    model = Autoencoder(VOCAB, width=8, layers=2, heads=2, hidden=12, code_size=6, context=CONTEXT)
    return model.double()


def plain_stack(model, blocks, tokens, z=None):
    x = model.embedding.weight[tokens] + model.position.weight[: len(tokens)]
    future = torch.ones(len(tokens), len(tokens), dtype=torch.bool).triu(1)
    for layer, block in enumerate(blocks):
        q, k, v = block.qkv(block.attention_norm(x)).view(-1, 3, 2, 4).unbind(1)
        scores = torch.einsum("thk,shk->hts", q, k) / 2
        scores = scores if z is None else scores.masked_fill(future, -torch.inf)
        x = x + block.attention_out(torch.einsum("hts,shk->thk", scores.softmax(-1), v).flatten(1))
        x = x if z is None else x + model.from_code(z).view(2, -1)[layer]
        up = block.up(block.mlp_norm(x))
        x = x + block.down(up[:, :12] * up[:, :12].sigmoid() * up[:, 12:])
    return x


def plain_code(model, line):
    return model.to_code(model.encoder_norm(plain_stack(model, model.encoder, line)).mean(0))


def plain_logits(model, z, prefix):
    states = model.decoder_norm(plain_stack(model, model.decoder, [VOCAB, *prefix], z))
    return states @ model.embedding.weight[: VOCAB + 1].T


def plain_greedy(model, z):
    line = []
    while (
        len(line) < CONTEXT and (token := int(plain_logits(model, z, line)[-1].argmax())) != VOCAB
    ):
        line.append(token)
    return line


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])  # the kernel, and torch
@settings(max_examples=20, derandomize=True, deadline=None)
@given(batches)
@example([[3] * CONTEXT, [1, 2, 4, 5]] * 12)  # enough rows for filler
def test_packing_changes_neither_the_loss_nor_any_gradient(dtype, targets):
    model, inputs = small_model().to(dtype), [[VOCAB + 1, *line[2:]] for line in targets]
    packed = reconstruction_nats(model, inputs, targets)
    plain = sum(
        F.cross_entropy(
            plain_logits(model, plain_code(model, noised), line),
            torch.tensor([*line, VOCAB]),
            reduction="sum",
        )
        for noised, line in zip(inputs, targets, strict=True)
    )
    torch.testing.assert_close(packed, plain)
    weights, slack = list(model.parameters()), 1000 * torch.finfo(dtype).eps
    gradients = [torch.autograd.grad(loss, weights) for loss in (packed, plain)]
    torch.testing.assert_close(*gradients, rtol=slack, atol=slack)


def wandering_model():
    """Untrained, a tied readout repeats its input. Large weights give lines of many lengths."""
    model = small_model()
    for weight in (*model.decoder.parameters(), model.position.weight):
        weight.data *= 2
    model.embedding.weight.data[VOCAB] *= 2
    return model, torch.randn(120, 6, dtype=torch.float64) * 4


def test_cached_decoding_gives_the_uncached_tokens_while_lines_end_at_different_times():
    model, z = wandering_model()
    expected = [plain_greedy(model, code) for code in z]
    assert len({len(line) for line in expected}) >= 5
    assert {0, CONTEXT} <= {len(line) for line in expected}
    assert model.decode(z) == expected


def test_a_limit_cuts_its_own_line_and_no_other():
    model, z = wandering_model()
    limits = [row % (CONTEXT + 3) for row in range(len(z))]
    cut = [line[:limit] for line, limit in zip(model.decode(z), limits, strict=True)]
    assert model.decode(z, limits) == cut


def test_linear_layers_see_the_real_tokens_rounded_up_to_one_of_a_few_shapes():
    model, rows = small_model(), []
    for block in (*model.encoder, *model.decoder):
        block.up.register_forward_hook(lambda _, inputs, __: rows.append(len(inputs[0])))
    lines = [[1]] * 12 + [[2] * CONTEXT] * 12
    reconstruction_nats(model, lines, lines)
    assert rows == [120, 120, 160, 160]  # 120 tokens, and in the decoder 24 openings too


@pytest.mark.parametrize("lines", [[], [[]], [[1], [0] * (CONTEXT + 1)]])
def test_lines_that_do_not_fit_are_refused(lines):
    with pytest.raises(ValueError, match="1 to 9 tokens"):
        small_model().encode(lines)


@pytest.mark.parametrize("setting", [{"heads": 3}, {"heads": 0}, {"layers": 0}, {"width": 8.0}])
def test_impossible_sizes_are_refused(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Autoencoder(VOCAB, **setting)
