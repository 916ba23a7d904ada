import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from prespec.context import Context
from prespec.lab.data import tokenizer
from prespec.lab.models.autoencoder import Autoencoder
from prespec.lab.models.gpt import GPT
from prespec.lab.models.text import LanguageModel, TextAutoencoder
from prespec.lab.training.saving import build_model, save_model

WINDOW = 8
TEXT = "The state of our union is strong, and we will meet this challenge together."
quick = settings(derandomize=True, max_examples=25, deadline=None)


def saved(folder, model_class, task, **sizes):
    spelling = tokenizer.train([TEXT], 280)
    spelling.save(str(folder / "tokenizer.json"))
    size, ctx = spelling.get_vocab_size(), Context(folder, pool=folder)
    config = {"type": "it", "context": WINDOW, "width": 8, "layers": 1, "heads": 2, **sizes}
    model = build_model(config, {"it": model_class}, size, seed=0)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.5)  # so that context matters
    save_model(model, config, size, ctx, task=task, validation=torch.randint(size, (3, WINDOW + 1)))
    return ctx.dir


@pytest.fixture(scope="module")
def language(tmp_path_factory):
    return LanguageModel(saved(tmp_path_factory.mktemp("gpt"), GPT, "language-model"))


@pytest.fixture(scope="module")
def autoencoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("autoencoder")
    return TextAutoencoder(saved(folder, Autoencoder, "autoencoder", hidden=8, code_size=5))


@quick
@given(st.text(max_size=40))
def test_every_token_but_the_first_is_scored_once_in_the_first_window_that_holds_it(language, text):
    ids = language.tokenizer.encode(" " + text.removeprefix(" ")).ids
    nats = 0.0
    for i in range(1, len(ids)):
        steps = math.ceil(max(i - WINDOW, 0) / (WINDOW // 2))
        start = max(min(steps * (WINDOW // 2), len(ids) - 1 - WINDOW), 0)
        nats -= language.model(torch.tensor([ids[start:i]]))[0, -1].log_softmax(-1)[ids[i]].item()
    score = language.score(text)
    assert (score.tokens, score.nats) == (len(ids) - 1, pytest.approx(nats, rel=1e-5))
    assert score.perplexity == (
        pytest.approx(math.exp(nats / score.tokens), 1e-4) if nats else None
    )


def test_a_long_text_is_continued_from_its_last_window(language):
    assert language.continue_text(TEXT * 50) == language.continue_text("Anyhow, " + TEXT)
    assert language.continue_text("") and language.continue_text(TEXT, tokens=0) == ""


def test_sampling_follows_the_seed_and_tends_to_the_likeliest_token(language):
    first, again, other = (language.continue_text(TEXT, temperature=1, seed=s) for s in (0, 0, 1))
    assert first == again != other
    assert language.continue_text(TEXT, temperature=1e-30) == language.continue_text(TEXT)
    with pytest.raises(ValueError, match="at least 0"):
        language.continue_text(TEXT, temperature=-1)


def test_a_marker_typed_in_the_text_stays_text(language):
    assert language.score("<|endoftext|>").tokens > 5


def test_each_sentence_gets_its_own_code(autoencoder):
    both = autoencoder.encode("We will.\n\nOur union!")
    alone = torch.cat([autoencoder.encode("We will."), autoencoder.encode("Our union!")])
    torch.testing.assert_close(both, alone)
    assert autoencoder.encode(" ").shape == (0, 5) and autoencoder.reconstruct("") == ""


class Perfect:
    """An autoencoder whose code is the line itself."""

    context = WINDOW

    def encode(self, lines):
        return torch.tensor([line + [-1] * (WINDOW - len(line)) for line in lines])

    def decode(self, codes):
        return [[token for token in code if token >= 0] for code in codes.tolist()]


def test_a_perfect_model_gives_back_text_of_any_length(autoencoder, monkeypatch):
    monkeypatch.setattr(autoencoder, "model", Perfect())
    text = " ".join([TEXT, "Naïve 数字 words cross the cut."] * 100)
    assert len(autoencoder.encode(text)) > 600
    assert autoencoder.reconstruct(text) == text
