import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prespec import items as reported
from prespec.context import Context
from prespec.errors import BadInput
from prespec.items import ItemScores
from prespec.registry import items as stored
from prespec.registry.items import item_faults, read_items, write_items


def scored(ids, scores, clusters=None):
    items = ItemScores("acc")
    items.add(ids, scores, clusters)
    return items


def write(folder, *columns):
    return write_items(folder, [scored(*columns)])["acc"]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=30), st.randoms())
def test_scores_come_back_exactly_in_whatever_order_they_were_given(
    tmp_path_factory, scores, random
):
    folder = tmp_path_factory.mktemp("items")
    rows = [(id_, score, id_ % 3) for id_, score in enumerate(scores)]
    file = write(folder, *zip(*random.sample(rows, len(rows)), strict=True))
    assert file == write(folder, *zip(*rows, strict=True))
    items = read_items(folder, file)
    assert items.scores.tolist() == scores
    assert items.clusters.tolist() == [cluster for _, _, cluster in rows]


def test_runs_pair_only_on_the_same_ids_in_the_same_clusters(tmp_path):
    first = write(tmp_path, np.array([1, 2, 3]), [1, 0, 1], ["a", "a", "b"]).test_set
    assert write(tmp_path, ["3", 2.0, "1"], [0, 0, 0], [7, 5, 5]).test_set == first
    assert write(tmp_path, [1, 2, 4], [1, 0, 1], ["a", "a", "b"]).test_set != first
    assert write(tmp_path, [1, 2, 3], [1, 0, 1], ["a", "b", "b"]).test_set != first


def test_200_000_items_take_little_room_and_none_of_their_text(tmp_path):
    ids = [f"What is the secret of question {n}?" for n in range(200_000)]
    right = np.random.default_rng(0).random(len(ids)) < 0.7
    file = write(tmp_path, ids, right, [f"secret passage {n // 10}" for n in range(len(ids))])
    assert (file.count, file.clusters) == (200_000, 20_000)
    assert (tmp_path / file.path).stat().st_size < 60_000
    with np.load(tmp_path / file.path) as arrays:
        assert all(array.dtype.kind in "if" for array in arrays.values())
    assert "secret" not in file.model_dump_json()


def test_batches_add_up_and_a_repeated_item_takes_its_last_score():
    items = scored([1, 2], [0, 0])
    items.add([2, 3, 4], [1, 1, 1])
    assert items.mean == 0.75


def test_a_score_that_is_not_finite_leaves_no_result(tmp_path):
    items = scored([1, 2], [math.inf, -math.inf])
    assert math.isnan(items.mean)
    assert write_items(tmp_path, [items]) == {}


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (([1, 2], [1]), "2 ids but 1 scores"),
        (([1, 2], [1, 0], ["a"]), "2 ids but 1 clusters"),
        (([], []), "no item"),
        (([5, 6, "5"], [1, 0, 1]), "items 1 and 3 have the same id"),
        (([1, None], [1, 0]), "the id of item 2 is empty"),
        (([1, 2], [1, 0], ["a", math.nan]), "the cluster of item 2 is a float"),
        (([1, 2], [1, "yes"]), "the score of item 2 is a str"),
        (([1, 2], np.ones((2, 2))), "the score of item 1 is a list"),
        (([1, 2], np.float32(0.5)), "the scores are one float"),
        (("ab", [1, 0]), "the ids are one str"),
        ((range(11), range(11)), "limited to 10 items"),
    ],
)
def test_bad_items_are_refused_where_they_are_reported(tmp_path, monkeypatch, columns, cause):
    monkeypatch.setattr(reported, "MAX_ITEMS", 10)
    with pytest.raises(BadInput, match=f"the items of acc: .*{cause}"):
        Context(tmp_path).items("acc", *columns)


def test_an_edited_missing_or_newer_file_is_a_fault(tmp_path, monkeypatch):
    files = {"acc": write(tmp_path, [1, 2], [1, 0])}
    path = tmp_path / files["acc"].path
    assert list(item_faults(tmp_path, files)) == []
    monkeypatch.setattr(stored, "FORMAT", 0)
    assert "has format 1, newer than 0" in next(item_faults(tmp_path, files))
    path.write_bytes(path.read_bytes() + b"\0")
    assert "was edited" in next(item_faults(tmp_path, files))
    path.unlink()
    assert "is missing" in next(item_faults(tmp_path, files))
