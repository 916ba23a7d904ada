import sys
from collections import Counter

import numpy as np
import pytest
from corpora import documents, pool_of, write

from prespec.errors import BadInput, PrespecError
from prespec.lab.data.multiset import Multiset
from prespec.lab.data.orders import ORDERS
from prespec.lab.data.stream import Stream, build_stream


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    root = tmp_path_factory.mktemp("staged")
    for stage, count in enumerate([3, 20, 40]):
        write(root / f"text/{stage}", documents(count, seed=stage))
    return pool_of(root)


@pytest.fixture
def stream(pool, tmp_path):
    def build(**recipe):
        build_stream(recipe, pool.path, tmp_path / "streams/s", tmp_path)
        return Stream(tmp_path / "streams/s")

    return build


def lengths(stream, pool):
    return stream.sentences(pool, 0, len(stream)).lengths


def consumed(read, pool, size):
    seen, batch = Multiset(), read.blocks if read.block else read.sentences
    for start in range(0, len(read), size):
        seen.add(batch(pool, start, start + size))
    return str(seen)


@pytest.mark.parametrize("unit", [{"min_tokens": 12, "max_tokens": 30}, {"block": 16}])
def test_all_orders_and_seeds_read_the_same_multiset_and_the_same_samples(stream, pool, unit):
    streams = [
        stream(order=order, seed=seed, subset=150, passes=2, **unit)
        for seed, order in enumerate(ORDERS)
    ]
    assert {consumed(s, pool, 7 + i) for i, s in enumerate(streams)} == {streams[0].multiset}
    assert len({s.digest for s in streams}) == len(ORDERS)
    assert set(Counter(streams[0].indices.tolist()).values()) == {2}
    for split in ("train", "validation"):
        samples = [(s.sample_blocks if s.block else s.sample_sentences) for s in streams]
        assert len({np.concatenate([*sample(pool, 9, split)]).tobytes() for sample in samples}) == 1


def test_the_length_filter_holds_in_training_and_validation(stream, pool):
    read = stream(min_tokens=15, max_tokens=20)
    for found in (lengths(read, pool), read.sample_sentences(pool, 10_000).lengths):
        assert (found.min(), found.max()) == (15, 20)
    assert read.tokens == lengths(read, pool).sum()


def test_length_orders_are_sorted_with_random_ties_and_mirror_each_other(stream, pool):
    rising = stream(order="short2long")
    assert (np.diff(lengths(rising, pool)) >= 0).all()
    assert np.array_equal(stream(order="long2short").indices, rising.indices[::-1])
    assert not np.array_equal(stream(order="short2long", seed=1).indices, rising.indices)


def test_common2rare_rises_in_mean_surprisal(stream, pool):
    read, surprisal = (
        stream(order="common2rare"),
        np.log(pool.unigram.sum() / (pool.unigram + 1e-9)),
    )
    means = [surprisal[line].mean() for line in read.sentences(pool, 0, len(read))]
    assert np.diff(means).min() > -1e-5 and means[-1] > means[0] + 0.3


def test_the_remedies_bring_short_lines_back_late(stream, pool):
    cycles = lengths(stream(order="interleaved", options={"cycles": 4}), pool)
    assert (np.diff(cycles) < 0).sum() == 3
    falling = lengths(stream(order="balanced_final", options={"descending": True}), pool)
    curriculum, final = np.split(falling, [len(falling) - round(0.2 * len(falling))])
    assert (np.diff(curriculum) <= 0).all() and (np.diff(final) > 0).any()
    assert final.mean() == pytest.approx(falling.mean(), rel=0.1)
    early, *_, late = np.array_split(lengths(stream(order="replay"), pool), 4)
    assert early.max() <= np.median(falling) and late.min() < np.quantile(falling, 0.2)


def test_phases_follow_each_other_and_each_pass_is_shuffled_anew(stream):
    read = stream(block=16, phases=[{"order": "sequenced", "passes": 2}, {"passes": 2}])
    passes = read.indices.reshape(4, read.items)
    assert (passes[:2] == np.arange(read.items)).all()
    assert (np.sort(passes) == passes[0]).all()
    assert len({row.tobytes() for row in passes}) == 3


def test_a_subset_is_balanced_as_far_as_each_stage_allows(stream, pool):
    smallest = pool.manifest["contents"]["train"]["sentences"][0]
    for subset, expected in [(30, [10, 10, 10]), (smallest + 200, [smallest, 100, 100])]:
        starts = pool.train.spans[stream(subset=subset).indices, 0]
        assert np.bincount(pool.train.stage_of_token(starts)).tolist() == expected


def test_a_users_order_is_one_function_and_editing_it_rebuilds(stream, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def order(body):
        (tmp_path / "my_order.py").write_text(f"def f(items, rng, step):\n    return {body}\n")
        try:
            return stream(order="my_order:f", options={"step": -1}).indices[0]
        finally:
            del sys.modules["my_order"]

    assert order("list(range(len(items)))") == 0
    assert order("items.stages.argsort(kind='stable')[::step]") > 0
    for wrong in ("[0] * len(items)", "range(1, len(items))", "items.rarity", "None"):
        with pytest.raises(BadInput, match="each whole number .* once"):
            order(wrong)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"order": "shufled"}, "streams.s: unknown order 'shufled'. Did you mean 'shuffled'"),
        ({"order": "nowhere:f"}, "cannot import"),
        ({"order": "replay", "options": {"cycles": 2}}, "unexpected keyword argument 'cycles'"),
        ({"order": "replay", "options": {"share": 2}}, "options.share"),
        ({"order": "interleaved", "options": {"cycles": 0}}, "options.cycles"),
        ({"subset": 10**6}, "too small.*needs 1,000,000"),
        ({"block": 8000}, "too small: its validation split has 0"),
        ({"min_tokens": 900}, "too small"),
        ({"passes": 10**9}, "at most"),
        ({"block": 8, "max_tokens": 4}, "filter sentences"),
        ({"passes": 2, "phases": [{}]}, "in each phase"),
        ({"phases": [{"pases": 2}]}, "Did you mean 'passes'"),
    ],
)
def test_a_bad_recipe_is_refused(stream, recipe, message):
    with pytest.raises(BadInput, match=message):
        stream(**recipe)


def test_a_stream_refuses_a_larger_budget_the_other_unit_and_another_pool(stream, pool):
    read = stream(subset=100)
    read.require(100)
    with pytest.raises(BadInput, match="passes: 3"):
        read.require(201)
    with pytest.raises(BadInput, match="reads blocks"):
        read.blocks(pool, 0, 1)
    with pytest.raises(PrespecError, match="another pool"):
        read.sentences(pool_of(pool.path.parents[1], "other", vocab_size=300), 0, 1)
