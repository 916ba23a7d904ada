import pytest
import torch
import torch.nn.functional as F

from prespec.lab.models.transformer import Transformer

WIDTH, HEADS = 24, 2


def as_llama(weights):
    """Llama turns features i and i + D / 2 together, where we turn neighbours."""
    named = {
        "model.embed_tokens.weight": weights["embedding.weight"],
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


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["fused", "plain"])
def test_outputs_and_gradients_match_hugging_faces_llama(dtype):
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    ours, tokens = Transformer(50, width=WIDTH, heads=HEADS, hidden=40), torch.randint(50, (3, 37))
    for parameter in ours.to(dtype).parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    sizes = {"intermediate_size": 40, "num_hidden_layers": 2, "num_attention_heads": HEADS}
    peer = LlamaForCausalLM(LlamaConfig(vocab_size=50, hidden_size=WIDTH, **sizes)).to(dtype)
    peer.load_state_dict(as_llama(ours.state_dict()))

    logits, expected = ours(tokens), peer(tokens).logits + ours.readout.bias.detach()
    torch.testing.assert_close(logits, expected, rtol=0, atol=1e-4)
    for output in (logits, expected):
        F.cross_entropy(output[:, :-1].mT, tokens[:, 1:]).backward()
    torch.testing.assert_close(
        as_llama({name: p.grad for name, p in ours.named_parameters()}),
        {name: p.grad for name, p in peer.named_parameters()},
        rtol=0,
        atol=1e-5,
    )


def test_counts_start_the_model_at_the_unigram_distribution():
    torch.manual_seed(0)
    model, counts = Transformer(50), torch.arange(50) ** 3
    model.init_from_counts(counts)
    chances = model(torch.randint(50, (8, 32))).softmax(-1).mean((0, 1))
    torch.testing.assert_close(chances, (counts + 1) / (counts + 1).sum(), rtol=0.25, atol=0)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [({"width": 18}, "even multiple of heads"), ({"layers": 0}, "layers must")],
)
def test_a_bad_size_is_refused(sizes, message):
    with pytest.raises(ValueError, match=message):
        Transformer(50, **sizes)
