"""The real-encoder entry, on a small untrained BERT saved as a Hugging Face folder."""

import numpy as np
import pytest
import torch

from prespec.context import JOURNAL, Context
from prespec.errors import BadInput
from prespec.running.journal import Journal
from prespec.studies.pooling.hub import PINNED, HubEncoder
from prespec.studies.pooling.measures import Protocol
from prespec.studies.pooling.pretrained import run
from prespec.studies.pooling.roles import Roles, role_transfer

transformers = pytest.importorskip("transformers")

NOUNS = ["dog", "cat", "hen", "fox", "owl", "elk", "ant", "bee"]
VERBS = ["saw", "met", "fed", "led", "hit", "bit"]
PROTOCOL = {"positions": 4, "bags": 2, "examples": 300, "penalty": 0.005, "floor": 1e-4}
ROLES = {
    "nouns": NOUNS,
    "verbs": VERBS,
    "pairs": 2,
    "constructions": {
        "active": "{agent} {verb} {patient}",
        "cleft": "it was {agent} who {verb} {patient}",
        "passive": "{patient} was {verb} by {agent}",
    },
}


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "##s", *NOUNS, *VERBS]
    transformers.BertTokenizer({word: i for i, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(words),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
    )
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


def measured(folder, name, states, nouns=NOUNS):
    encoder = {"type": "pretrained", "name": name, "nouns": nouns, "vocabulary": 8}
    config = {"states": {"type": states}, "encoder": encoder, "protocol": PROTOCOL, "roles": ROLES}
    run(config, Context(folder))
    journal = Journal(folder / JOURNAL)
    journal.read()
    return journal


def test_the_pool_is_the_mean_of_the_models_own_states_special_tokens_included(bert):
    texts = ["dog saw cat", "hen", "fox met owl"]
    encoder = HubEncoder(bert, "encoded", "cpu")
    pooled = encoder.pool([encoder.tokens(text) for text in texts])
    tokenizer = transformers.AutoTokenizer.from_pretrained(bert)
    model = transformers.AutoModel.from_pretrained(bert)
    for text, layers in zip(texts, pooled, strict=True):
        states = model(**tokenizer(text, return_tensors="pt")).last_hidden_state
        np.testing.assert_allclose(layers[-1], states[0].mean(0).detach(), atol=1e-5)


@pytest.mark.parametrize("states", ["static", "positionless"])
def test_an_encoder_that_cannot_see_position_is_blind_in_single_precision(tmp_path, bert, states):
    results = measured(tmp_path, bert, states).results
    assert results["dispersion"] < 1e-6
    assert (results["rank"], results["before"], results["within_bag"]) == (0, 0.5, 0.5)
    assert results["odd_part"] == results["role_within"] == 0.5


def test_order_lives_in_the_part_that_flips_under_reversal(tmp_path, bert):
    journal = measured(tmp_path, bert, "encoded")
    assert journal.results["odd_part"] > 0.9
    assert journal.results["even_part"] == pytest.approx(0.5, abs=0.15)
    assert [row["layer"] for row in journal.tables["layers"]] == [0, 1, 2]
    assert journal.results["dispersion_by_layer"][-1] == journal.results["dispersion"]


@pytest.mark.parametrize(("knows_roles", "flipped"), [(True, 1), (False, 0)])
def test_role_transfer_tells_a_code_for_role_from_a_code_for_order(knows_roles, flipped):
    def encode(sentences):
        nouns = [[NOUNS.index(word) for word in s.split() if word in NOUNS] for s in sentences]
        turned = [knows_roles and " by " in sentence for sentence in sentences]
        return np.eye(len(NOUNS))[[pair[turn] for pair, turn in zip(nouns, turned, strict=True)]]

    rows = role_transfer(encode, Roles(**ROLES), Protocol(**PROTOCOL), seed=0)
    assert {(row["relation"], row["auc"]) for row in rows} == {
        ("within", 1),
        ("same_order", 1),
        ("flipped_order", flipped),
    }


@pytest.mark.slow
def test_the_shipped_encoder_is_pinned_and_its_revision_is_recorded(tmp_path):
    ((name, revision),) = PINNED.items()
    assert measured(tmp_path, name, "static").results["encoder_revision"] == revision
    with pytest.raises(BadInput, match="cannot load"):
        HubEncoder(name, "static", "cpu", revision="0" * 40)


def test_too_few_single_token_nouns_are_refused(tmp_path, bert):
    with pytest.raises(BadInput, match="expected 8 .* found 7"):
        measured(tmp_path, bert, "static", nouns=["dogs", *NOUNS[1:]])


def test_a_folder_that_holds_no_model_is_refused(tmp_path):
    with pytest.raises(BadInput, match="encoder.name: cannot load"):
        HubEncoder(str(tmp_path), "static", "cpu")
