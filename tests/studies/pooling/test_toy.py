import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prespec.errors import BadInput
from prespec.studies.pooling import measures
from prespec.studies.pooling.attention import Encoder, States, build, draw_weights

ENCODER = Encoder(type="toy", vocabulary=40, width=64, heads=4)
PROTOCOL = measures.Protocol(positions=6, bags=2, examples=2000, penalty=0.015, floor=1e-6)
SAMPLE = measures.draw_sample(40, PROTOCOL, seed=0)
LINES = SAMPLE.bags[0][SAMPLE.orderings]
quick = settings(derandomize=True, max_examples=15, deadline=None)


def toy(seed, type="attention", decay=0.8, mu=0.9):
    return build(ENCODER, States(type=type, decay=decay, mu=mu), seed)


def test_the_encoder_is_its_equations():
    embeddings, (w_q, w_k, w_v, w_o) = draw_weights(ENCODER, seed=3)
    line = LINES[123]
    e, z = embeddings[line], 0
    for i in range(6):
        heads = []
        for c in np.split(np.arange(64), 4):
            scores = [
                (e[i] @ w_q)[c] @ (e[j] @ w_k)[c] / 4 - 0.8 * abs(j - i) + 0.9 * np.sign(j - i)
                for j in range(6)
            ]
            heads.append(np.exp(scores) / np.exp(scores).sum() @ (e @ w_v)[:, c])
        z += (e[i] + np.concatenate(heads) @ w_o) / 6
    np.testing.assert_allclose(toy(3)(line[None])[0], z, atol=1e-14)


def test_the_pool_is_near_a_sum_of_values_weighted_by_position():
    embeddings, (_, _, w_v, w_o) = draw_weights(ENCODER, seed=0)
    e, c = embeddings[LINES], np.array([0.0745, 0.1348, 0.1618, 0.1791, 0.1996, 0.2502])
    pooled = toy(0)(LINES)
    assert abs(pooled - (e.mean(1) + c @ e @ w_v @ w_o)).max() < 0.02 * abs(pooled).max()


@quick
@given(st.integers(0, 99), st.permutations(range(6)))
def test_without_a_bias_any_shuffle_leaves_the_pool_alone(seed, order):
    for encode in (toy(seed, "static"), toy(seed, decay=0, mu=0)):
        np.testing.assert_allclose(encode(LINES[:1, order]), encode(LINES[:1]), atol=1e-14)


@quick
@given(st.integers(0, 99), st.floats(0, 2), st.floats(0.1, 1))
def test_only_the_antisymmetric_bias_tells_a_line_from_its_reversal(seed, decay, mu):
    def gap(mu):
        encode = toy(seed, decay=decay, mu=mu)
        return abs(encode(LINES[:1]) - encode(LINES[:1, ::-1])).max()

    assert gap(0) < 1e-14 and gap(mu) > 1e-3


def test_a_careless_probe_reads_rounding_error_and_ours_does_not():
    pooled = toy(0, "static")(LINES)
    careless = PROTOCOL.model_copy(update={"floor": 0})
    assert measures.read_order(pooled, SAMPLE, careless)["before"] > 0.75
    assert set(measures.read_order(pooled, SAMPLE, PROTOCOL).values()) == {0.5}


def test_rounding_error_has_no_rank():
    pooled = toy(0, decay=0, mu=0)(LINES)
    assert measures.rank(pooled, floor=0) > 0
    assert measures.rank(pooled, floor=1e-6) == 0


def test_rank_counts_centred_components_up_to_nine_tenths():
    axes = np.diag(np.sqrt([60, 25, 10, 5]))
    assert measures.rank(100 + np.vstack([axes, -axes]), floor=1e-6) == 3


def test_splitting_reversal_twins_biases_the_null_and_the_strict_split_does_not():
    pooled = toy(0, mu=0)(LINES)
    before = measures.order_labels(SAMPLE.orderings)["before"]
    splits = [np.random.default_rng(seed).permutation(720) < 504 for seed in range(5)]
    assert np.mean([PROTOCOL.auc(pooled, before, fit) for fit in splits]) < 0.46
    assert PROTOCOL.auc(pooled, before, SAMPLE.strict_fit) == pytest.approx(0.5, abs=0.005)


def test_order_is_there_across_pairs_for_a_readout_that_is_told_the_pair():
    embeddings, (_, _, w_v, w_o) = draw_weights(ENCODER, seed=0)
    encode, lines = toy(0), SAMPLE.lines(SAMPLE.any_pair)
    a, b = embeddings[SAMPLE.any_pair[:, :2].T]
    told = np.sum((encode(lines) - encode(lines[:, ::-1])) * ((b - a) @ w_v @ w_o), axis=1)
    assert PROTOCOL.auc(told[:, None], SAMPLE.before) > 0.93
    assert PROTOCOL.auc(encode(lines), SAMPLE.before) == pytest.approx(0.5, abs=0.08)


def test_labels_describe_where_a_and_b_stand():
    labels = measures.order_labels(np.array([[2, 3, 0, 1, 4, 5], [1, 2, 3, 0, 4, 5]]))
    assert {name: list(values) for name, values in labels.items()} == {
        "before": [True, False],
        "adjacent": [True, False],
        "firsthalf": [True, False],
    }


def test_too_few_tokens_for_a_bag_are_refused():
    with pytest.raises(BadInput, match="need more than 6 tokens"):
        measures.draw_sample(6, PROTOCOL, seed=0)
