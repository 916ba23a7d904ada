import pytest
import torch
import torch.nn.functional as F

from prespec.lab.models.gpt import GPT
from prespec.lab.models.linear import linear

THEIR_NAMES = {
    "embedding": "wte",
    "positions": "wpe",
    "blocks": "h",
    "final_norm": "ln_f",
    "attention_norm": "ln_1",
    "mlp_norm": "ln_2",
    "query_key_value": "attn.c_attn",
    "attention_out": "attn.c_proj",
    "mlp_in": "mlp.c_fc",
    "mlp_out": "mlp.c_proj",
}


@pytest.mark.parametrize("length", [61, 64])  # the kernel with padding, and without
def test_logits_and_gradients_equal_hugging_faces_gpt2(length):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    ours = GPT(300, context=64, width=64, layers=2, heads=4)
    sizes = {"n_positions": 64, "n_embd": 64, "n_layer": 2, "n_head": 4}
    config = transformers.GPT2Config(vocab_size=300, activation_function="gelu", **sizes)
    theirs = transformers.GPT2LMHeadModel(config).eval()
    pairs = []
    for name, mine in ours.named_parameters():
        path = ".".join(THEIR_NAMES.get(part, part) for part in name.split("."))
        turn = torch.t if "blocks" in name else torch.clone  # they store matrices transposed
        pairs.append((mine, theirs.transformer.get_parameter(path), turn))
        mine.data += 0.1 * torch.randn_like(mine)
        pairs[-1][1].data = turn(mine.data).contiguous()
    assert len(pairs) == len(list(theirs.parameters()))
    tokens = torch.randint(300, (9, length))
    logits = ours(tokens), theirs(tokens).logits
    torch.testing.assert_close(*logits, rtol=1e-4, atol=1e-4)
    for each in logits:
        F.cross_entropy(each.transpose(1, 2), tokens.roll(-1, 1)).backward()
    for mine, other, turn in pairs:
        torch.testing.assert_close(turn(mine.grad), other.grad, rtol=1e-3, atol=1e-6)


def test_the_published_size_has_the_published_number_of_parameters():
    with torch.device("meta"):
        model = GPT(50_257, context=512, width=384, layers=8, heads=6)
    assert sum(parameter.numel() for parameter in model.parameters()) == 33_691_776


def test_an_input_longer_than_the_context_is_refused():
    with pytest.raises(ValueError, match="at most 4 tokens, found 5"):
        GPT(7, context=4, width=8, layers=1)(torch.zeros(1, 5, dtype=torch.int64))


@pytest.mark.parametrize("outputs", [40, 200])
@pytest.mark.parametrize(
    "view", [torch.clone, lambda x: x.mT.contiguous().mT, lambda x: x[..., ::2]]
)
def test_linear_equals_torchs_for_any_memory_layout(outputs, view, products):
    torch.manual_seed(0)
    inputs = [view(torch.randn(8, 128, 128)), view(torch.randn(outputs, 128)), torch.randn(outputs)]
    inputs = [value.requires_grad_() for value in inputs]
    results = linear(*inputs), F.linear(*inputs)
    upstream = torch.randn_like(results[0])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)
    gradients = [torch.autograd.grad(result, inputs, upstream) for result in results]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-3)
