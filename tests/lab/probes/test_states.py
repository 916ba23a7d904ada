import numpy as np
import pytest
import torch

from prespec.errors import BadInput
from prespec.lab.models.gpt import GPT
from prespec.lab.models.mamba.model import Mamba
from prespec.lab.probes import states


def encode(text):
    return list(text.encode())


def hugging_face_gpt():
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config(vocab_size=256, n_embd=16, n_layer=2, n_head=2))
    return model, model.transformer.ln_f


def hugging_face_mamba():
    from transformers import MambaConfig, MambaForCausalLM

    model = MambaForCausalLM(MambaConfig(vocab_size=256, hidden_size=16, num_hidden_layers=2))
    return model, model.backbone.norm_f


def gpt():
    model = GPT(256, context=16, width=16, layers=2, heads=2)
    return model, model.final_norm


def mamba():
    model = Mamba(256, context=16, width=16, layers=2)
    return model, model.norm_f


@pytest.mark.parametrize("build", [gpt, mamba, hugging_face_gpt, hugging_face_mamba])
@pytest.mark.parametrize("prefix", ["", " a"])
def test_a_word_is_the_mean_of_its_own_tokens_before_the_final_norm(build, prefix):
    torch.manual_seed(0)
    model, final_norm = build()
    words = ["honor", "sea", "court"]
    found = states.word_states(model.eval(), encode, words, prefix)
    assert found.shape == (3, 3, 16)

    seen = []
    final_norm.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].detach()))
    for word in words:
        model(torch.tensor([encode(f"{prefix} {word}")]))
    expected = [state[0, len(prefix) :].mean(0) for state in seen]
    np.testing.assert_allclose(found[-1], torch.stack(expected), atol=1e-5)


def test_long_text_is_read_in_batches_at_a_stride(monkeypatch):
    monkeypatch.setattr(states, "TOKENS_AT_ONCE", 32)
    (model, _), tokens = mamba(), torch.arange(80).view(5, 16)
    expected = torch.stack(model.hidden_states(tokens))[:, :, ::4]
    torch.testing.assert_close(states.layer_states(model, tokens, stride=4), expected)


def test_a_model_without_hidden_states_and_a_word_without_tokens_are_refused():
    with pytest.raises(BadInput, match="Add hidden_states"):
        states.word_states(torch.nn.Embedding(256, 4), encode, ["sea"])
    with pytest.raises(BadInput, match="at least one token"):
        states.word_states(mamba()[0], lambda text: [], ["sea"])
