import numpy as np
import pytest
import torch
import torch.nn.functional as F
from corpora import documents, pool_of, write

from prespec.errors import BadInput
from prespec.lab.data.stream import build_stream
from prespec.lab.models.gpt import GPT
from prespec.lab.probes.ngrams import seen_floors
from prespec.lab.training.language import LanguageTask

BLOCK = 16


class Reports(dict):
    def items(self, name, ids, scores, clusters):
        self[name] = list(zip(ids, scores, clusters, strict=True))

    def result(self, **values):
        self.update(values)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    write(root / "text", documents())
    pool = pool_of(root, validation=0.3).path
    recipe = {"block": BLOCK, "subset": 64, "order": "shuffled", "passes": 2}
    build_stream(recipe, pool, root / "stream", root)
    return pool, root / "stream"


def reported(task):
    torch.manual_seed(0)
    model, reports = GPT(task.vocab_size, BLOCK, 8, 1, 1).eval(), Reports()
    task.report(model, reports)
    return model, reports


def test_each_validation_block_is_an_item_in_the_cluster_of_its_document(data):
    task = LanguageTask(*data, 40)
    model, reports = reported(task)
    ids, scores, clusters = zip(*reports["block_loss"], strict=True)
    assert len(set(ids)) == 40 > len(set(clusters)) > 1 and "tuning_ppl" not in reports
    assert np.mean(scores) == pytest.approx(task.evaluate(model)["val_loss"], rel=1e-6)
    text = task.pool.validation.tokens.tolist()
    for name, score, cluster in reports["block_loss"]:
        start = int(name.partition("-")[0]) * BLOCK
        block = torch.tensor(text[start : start + BLOCK + 1])
        assert score == pytest.approx(F.cross_entropy(model(block[None, :-1])[0], block[1:]).item())
        assert cluster == text[: start + BLOCK // 2].count(task.pool.eos_id)


def test_tuning_blocks_are_never_scored_and_leave_the_scored_ones_as_they_were(data):
    task = LanguageTask(*data, 20, tuning_blocks=10)
    both = LanguageTask(*data, 30).validation
    assert torch.equal(task.validation, LanguageTask(*data, 20).validation)
    assert torch.equal(task.tuning, both[20:])
    model, reports = reported(task)
    assert np.log(reports["tuning_ppl"]) == pytest.approx(task.mean_loss(model, both[20:]))
    with pytest.raises(BadInput, match="too few for 20 to score and 100,000 more"):
        LanguageTask(*data, 20, tuning_blocks=100_000)


def test_seen_floors_count_what_the_budget_reads_and_a_second_pass_adds_nothing(data):
    task = LanguageTask(*data, 20)
    read, windows = task.batch(0, 16).data.numpy(), task.validation.numpy()
    assert task.seen_floors(16 * BLOCK) == seen_floors(read, windows, task.vocab_size)
    assert task.seen_floors(None) == task.seen_floors(64 * BLOCK) != task.seen_floors(16 * BLOCK)
