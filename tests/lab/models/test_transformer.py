from functools import partial

import pytest
import torch
import torch.nn.functional as F

from prespec.lab.models.transformer import Transformer

WIDTH, HEADS = 24, 2


def as_llama(weights, scale=1):
    """Llama turns features i and i + D / 2 together, where we turn neighbours."""
    named = {
        "model.embed_tokens.weight": weights["embedding.weight"] * scale,
        "model.norm.weight": weights["final_norm.weight"],
        "lm_head.weight": weights["readout.weight"],
    }
    parts = {
        "input_layernorm": "attention_norm",
        "post_attention_layernorm": "mlp_norm",
        "self_attn.o_proj": "attention_out",
        "mlp.gate_proj": "gate",
        "mlp.up_proj": "up",
        "mlp.down_proj": "mlp_out",
    }
    for i in range(2):
        layer = {theirs: weights[f"blocks.{i}.{ours}.weight"] for theirs, ours in parts.items()}
        q, k, v = weights[f"blocks.{i}.query_key_value.weight"].chunk(3)
        q, k = (x.view(HEADS, -1, 2, WIDTH).transpose(1, 2).flatten(0, 2) for x in (q, k))
        layer |= {"self_attn.q_proj": q, "self_attn.k_proj": k, "self_attn.v_proj": v}
        named |= {f"model.layers.{i}.{name}.weight": value for name, value in layer.items()}
    return named


def shifted(share, module, inputs, x):
    """A hook for the norm before Llama's MLP, written a position at a time."""
    rows = [(1 - share) * x[:, t] + (share * x[:, t - 1] if t else 0) for t in range(x.shape[1])]
    return torch.stack(rows, 1)


@pytest.mark.parametrize(("shift", "scale"), [(False, 1), (True, 3)], ids=["default", "quick"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["fused", "plain"])
def test_outputs_and_gradients_match_hugging_faces_llama(dtype, shift, scale):
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    ours = Transformer(50, width=WIDTH, heads=HEADS, hidden=40, shift=shift, embedding_scale=scale)
    tokens = torch.randint(50, (3, 37))
    for parameter in ours.to(dtype).parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    sizes = {"intermediate_size": 40, "num_hidden_layers": 2, "num_attention_heads": HEADS}
    peer = LlamaForCausalLM(LlamaConfig(vocab_size=50, hidden_size=WIDTH, **sizes)).to(dtype)
    peer.load_state_dict(as_llama(ours.state_dict(), scale))
    shares = {b.shift: b.shift.detach().requires_grad_() for b in ours.blocks if shift}
    for layer, share in zip(peer.model.layers, shares.values(), strict=shift):
        layer.post_attention_layernorm.register_forward_hook(partial(shifted, share))

    logits, expected = ours(tokens), peer(tokens).logits + ours.readout.bias.detach()
    torch.testing.assert_close(logits, expected, rtol=0, atol=1e-4)
    for output in (logits, expected):
        F.cross_entropy(output[:, :-1].mT, tokens[:, 1:]).backward()
    torch.testing.assert_close(
        as_llama({name: p.grad for name, p in ours.named_parameters()}, 1 / scale),
        {name: p.grad for name, p in peer.named_parameters()},
        rtol=0,
        atol=1e-5,
    )
    for own, share in shares.items():
        torch.testing.assert_close(own.grad, share.grad, rtol=0, atol=1e-5)


def test_init_std_is_the_spread_of_every_matrix():
    torch.manual_seed(0)
    spreads = [p.std().item() for p in Transformer(500, init_std=0.05).parameters() if p.ndim == 2]
    assert spreads == pytest.approx([0.05] * 12, rel=0.05)


def test_counts_start_the_model_at_the_unigram_distribution():
    torch.manual_seed(0)
    model, counts = Transformer(50), torch.arange(50) ** 3
    model.init_from_counts(counts)
    chances = model(torch.randint(50, (8, 32))).softmax(-1).mean((0, 1))
    torch.testing.assert_close(chances, (counts + 1) / (counts + 1).sum(), rtol=0.25, atol=0)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"width": 18}, "even multiple of heads"),
        ({"layers": 0}, "layers must"),
        ({"shift": "no"}, "shift must be true or false"),
        ({"init_std": 0}, "init_std must be a number above 0"),
        ({"embedding_scale": "8"}, "embedding_scale must be a number"),
    ],
)
def test_a_bad_size_is_refused(sizes, message):
    with pytest.raises(ValueError, match=message):
        Transformer(50, **sizes)
