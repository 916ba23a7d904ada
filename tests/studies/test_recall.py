import pytest
import torch
from fock_fixtures import SMALL
from toy_training import read_journal

from prespec.context import Context
from prespec.errors import BadInput
from prespec.lab.training.recall import RecallSettings, RecallTask
from prespec.studies import recall

MODEL = {"type": "transformer", "context": 8, "width": 32, "heads": 2}
EASY = {"keys": 4, "values": 4, "pairs": 2, "validation_rows": 128}


class Remembering(torch.nn.Module):
    """Answers with whatever followed the first sight of the current token."""

    def __init__(self):
        super().__init__()
        self.sureness = torch.nn.Parameter(torch.tensor(30.0))

    def forward(self, tokens):
        first = (tokens[:, :, None] == tokens[:, None]).int().argmax(-1)
        following = tokens.roll(-1, 1).gather(1, first)
        return self.sureness * torch.nn.functional.one_hot(following, 32)


def run(folder, steps, model=MODEL, optimizer="adamw", **changes):
    train = {"tokens": steps * 64, "batch": 32, "lr": 6e-3, "optimizer": optimizer}
    recall.run({"model": model, "train": train, "recall": EASY} | changes, Context(folder))
    return read_journal(folder)


def test_exactly_the_answers_are_scored_and_memory_gives_them_all():
    task = RecallTask(RecallSettings())
    assert task.evaluate(Remembering()) == {"val_loss": pytest.approx(0, abs=1e-6), "accuracy": 1}
    rows = task.batch(0, 200).data
    assert task.batch(0, 200).tokens == 800 and torch.equal(task.batch(7, 9).data, rows[7:9])
    assert (rows[:, 0] == rows[:, 8]).double().mean() < 0.4, "the order of asking is no clue"
    assert not {*map(tuple, rows.tolist())} & {*map(tuple, task.validation.tolist())}


def test_a_transformer_learns_and_its_onset_is_read_from_the_curve(tmp_path):
    journal = run(tmp_path, 200, optimizer="muon")
    onset = min(step for step, found in journal.curves["accuracy"].items() if found >= 0.9)
    assert journal.results["steps_to_learn"] == onset < 200 and journal.results["learnt"] == 1


def test_an_arm_that_does_not_learn_is_charged_its_budget(tmp_path):
    results = run(tmp_path, 3, {"type": "fock", **SMALL}).results
    assert (results["steps_to_learn"], results["learnt"]) == (3, 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"recall": {"keys": 3}}, "pairs: expected at most keys = 3"),
        ({"recall": {"pairs": 4}}, "context: expected at least a row's 15 tokens"),
        ({"train": {"batch": 1, "lr": 1}}, "train.tokens: expected the number of answers"),
    ],
)
def test_a_bad_config_is_refused(tmp_path, changes, message):
    with pytest.raises(BadInput, match=message):
        run(tmp_path, 1, **changes)
