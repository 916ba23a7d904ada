import pytest
from corpora import documents, pool_of, write

from prespec.errors import BadInput
from prespec.lab.data.stream import Stream, build_stream
from prespec.lab.training.denoising import DenoisingTask, Noise

MASK = 10**6


def test_noise_deletes_and_masks_at_its_rates_and_reorders_nothing():
    noised = Noise(delete=0.1, mask=0.2).apply(range(20_000), "a line", MASK)
    kept = [token for token in noised if token != MASK]
    assert len(noised) / 20_000 == pytest.approx(0.9, abs=0.01)
    assert len(kept) / len(noised) == pytest.approx(0.8, abs=0.01)
    assert kept == sorted(set(kept))


def test_one_token_always_remains_and_the_text_chooses_it():
    left = [Noise(delete=1, mask=0).apply([5, 6, 7], f"line {n}", MASK) for n in range(30)]
    assert {tuple(line) for line in left} == {(5,), (6,), (7,)}


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    write(root / "text", documents())
    pool, tasks = pool_of(root), []
    for order in ("shuffled", "long2short"):
        build_stream({"order": order}, pool.path, root / order, root)
        tasks.append(DenoisingTask(pool, Stream(root / order), Noise(), MASK, []))
    return tasks


def pairs(task, size):
    starts = range(0, task.rows(None), size)
    return [p for start in starts for p in zip(*task.batch(start, start + size).data, strict=True)]


def test_a_line_gets_the_same_noise_in_any_order_and_any_batch(tasks):
    shuffled, falling = pairs(tasks[0], 7), pairs(tasks[1], 50)
    assert shuffled != falling
    assert sorted(shuffled) == sorted(falling)
    assert sum(noised != line for noised, line in shuffled) > 0.9 * len(shuffled)


def test_batches_keep_the_streams_order(tasks):
    task = tasks[0]
    stream = task.stream.sentences(task.pool, 0, len(task.stream))
    assert [line for _, line in pairs(task, 7)] == [line.tolist() for line in stream]


def test_a_token_budget_is_refused_because_it_would_split_the_multiset(tasks):
    with pytest.raises(BadInput, match="read whole"):
        tasks[0].rows(1000)
