import math

import pytest
import torch
from toy_training import Counting, Toy, read_journal, run

from prespec.context import Context, Diverged
from prespec.errors import BadInput
from prespec.lab.training.loop import Probe
from prespec.lab.training.settings import TrainSettings


def test_training_learns_and_counts_every_row_including_the_last_short_batch(tmp_path):
    _, journal, trained = run(tmp_path)
    whole = Counting().batch(0, 49)
    assert journal.results == {
        "steps": 13,
        "tokens": whole.tokens,
        "skipped_steps": 0,
        "digest": f"{whole.digests['digest'] % 2**128:032x}",
    }
    assert list(journal.curves["val_loss"]) == [4, 9, 13]
    assert trained.evaluations[-1]["val_loss"] < math.log(11) / 4
    assert journal.progress["shown"].keys() == {"loss", "tokens_per_s"}


def test_the_digest_ignores_order_but_not_a_repeated_row(tmp_path):
    backwards, repeated = Counting(), Counting()
    backwards.stream.reverse()
    repeated.stream[3] = repeated.stream[4]
    tasks = {"plain": Counting(), "backwards": backwards, "repeated": repeated}
    digests = [run(tmp_path / k, task=task)[1].results["digest"] for k, task in tasks.items()]
    assert digests[0] == digests[1] != digests[2]


def test_the_seed_alone_decides_the_weights_and_a_probe_cannot_disturb_them(tmp_path):
    def weights(name, seed, probes=()):
        ctx = Context(tmp_path / name, seed=seed)
        return run(tmp_path / name, model=Toy(noise=0.3), ctx=ctx, probes=probes)[0]

    noisy = Probe(lambda *_: torch.rand(100).sum().item(), [0, 0.5])
    first = weights("a", 1)
    torch.testing.assert_close(weights("b", 1, [noisy]), first, rtol=0, atol=0)
    assert not torch.equal(weights("c", 2)["readout.weight"], first["readout.weight"])


@pytest.mark.parametrize("clip", [0.05, "groups"])
def test_steps_equal_a_plain_torch_loop(tmp_path, clip):
    ours, _, _ = run(tmp_path, accumulate=2, clip=clip, weight_decay=0.1)

    model, task, settings = Toy(), Counting(), TrainSettings(batch=4, lr=0.05)
    matrices = [p for p in model.parameters() if p.ndim == 2]
    vectors = [p for p in model.parameters() if p.ndim < 2]
    optimizer = torch.optim.AdamW(
        [{"params": matrices, "weight_decay": 0.1}, {"params": vectors, "weight_decay": 0}],
        betas=(0.9, 0.95),
    )
    clip_norm = torch.nn.utils.clip_grad_norm_
    for step in range(7):
        model.set_progress((step + 1) / 7)
        batches = [task.batch(at, at + 4) for at in (8 * step, 8 * step + 4) if at < 49]
        embedding_grads = []
        for batch in batches:
            features = model(batch.data[0])
            loss = torch.nn.functional.cross_entropy(model.readout(features), batch.data[1])
            share = batch.tokens / sum(other.tokens for other in batches)
            ((loss + 0.1 * features.square().mean()) * share).backward()
            if clip == "groups":
                clip_norm(model.embedding.weight, 0.01)
                embedding_grads.append(model.embedding.weight.grad)
                model.embedding.weight.grad = None
        if clip == "groups":
            model.embedding.weight.grad = sum(embedding_grads)
            clip_norm(model.hidden.parameters(), 0.05)
            clip_norm(model.readout.parameters(), 1.0)
        else:
            clip_norm(model.parameters(), clip)
        for group in optimizer.param_groups:
            group["lr"] = settings.learning_rate(step, 7)
        optimizer.step()
        optimizer.zero_grad()
    torch.testing.assert_close(ours, model.state_dict(), rtol=1e-4, atol=1e-5)


def test_probes_run_at_their_fractions_in_evaluation_mode_without_gradients(tmp_path):
    def look(model, step, fraction):
        return [step, fraction, model.training, torch.is_grad_enabled()]

    _, _, trained = run(tmp_path, probes=[Probe(look, [0, 0.01, 1])])
    assert trained.findings == [
        [0, 0, False, False],
        [1, 0.01, False, False],
        [13, 1, False, False],
    ]
    with pytest.raises(BadInput, match="from 0 to 1, found 50"):
        run(tmp_path, probes=[Probe(look, [50])])


class Spoilt(Counting):
    """Changes the loss of the fifth step."""

    def __init__(self, spoil):
        super().__init__()
        self.spoil, self.calls = spoil, 0

    def loss(self, model, data):
        self.calls += model.training
        nats, penalty = super().loss(model, data)
        return self.spoil(nats, penalty) if self.calls == 5 else (nats, penalty)


@pytest.mark.parametrize("spoil", [lambda n, p: (n * math.nan, p), lambda n, p: (n, p * math.inf)])
def test_a_non_finite_loss_diverges_and_reports_what_is_known(tmp_path, spoil):
    with pytest.raises(Diverged, match="step 5 of 13"):
        run(tmp_path, task=Spoilt(spoil))
    journal = read_journal(tmp_path)
    assert journal.results["tokens"] == Counting().batch(0, 20).tokens
    assert not math.isfinite(journal.curves["loss"][5])
    assert list(journal.curves["val_loss"]) == [4]


def test_a_huge_loss_does_not_stop_training(tmp_path):
    _, journal, _ = run(tmp_path, task=Spoilt(lambda nats, penalty: (nats * 1e9, penalty)))
    assert journal.curves["loss"][5] > 1e6
    assert journal.results["steps"] == 13


def test_a_non_finite_gradient_skips_its_step_and_is_counted(tmp_path):
    weights, journal, _ = run(tmp_path, task=Spoilt(lambda n, p: (n + (n * 0).sqrt(), p)))
    assert (journal.results["steps"], journal.results["skipped_steps"]) == (13, 1)
    assert all(value.isfinite().all() for value in weights.values())


@pytest.mark.parametrize(
    ("device", "message"), [("tpu", "expected cpu"), ("cuda:63", "torch sees")]
)
def test_a_device_that_is_not_there_is_refused(tmp_path, device, message):
    with pytest.raises(BadInput, match=message):
        run(tmp_path, ctx=Context(tmp_path, device=device))
