import pytest
import torch
from fock_fixtures import SMALL
from toy_training import Toy, run

from prespec.context import Context, Stopped
from prespec.errors import BadInput
from prespec.lab.models.fock.model import Fock
from prespec.lab.models.transformer import Transformer
from prespec.lab.training.loop import Probe
from prespec.lab.training.optimizers import Muon, optimizers
from prespec.lab.training.settings import TrainSettings

MUON = TrainSettings(batch=1, lr=0.01, optimizer="muon")


def test_muon_moves_weights_as_torchs_does_but_for_its_rounding():
    torch.manual_seed(0)
    first = [torch.randn(shape) for shape in [(24, 8), (8, 24), (24, 8)]]
    ours, theirs = ([torch.nn.Parameter(x.clone()) for x in first] for _ in range(2))
    both = (
        Muon(ours, lr=0.1, momentum=0.9, decay=0.1),
        torch.optim.Muon(theirs, 0.1, 0.1, 0.9, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(5):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = torch.randn_like(a)
            b.grad = a.grad.clone()
        for optimizer in both:
            optimizer.step()
    for start, a, b in zip(first, ours, theirs, strict=True):
        assert (a - b).norm() < 0.03 * (b - start).norm()


def test_muon_takes_the_hidden_matrices_and_adamw_all_the_rest():
    model = Transformer(50)
    names = {parameter: name for name, parameter in model.named_parameters()}
    held = {
        owner: {names[p] for group in optimizer.param_groups for p in group["params"]}
        for owner, optimizer in optimizers(model, MUON).items()
    }
    hidden = {name for p, name in names.items() if name.startswith("blocks") and p.ndim == 2}
    assert held == {"muon": hidden, "optimizer": {*names.values()} - hidden}


def test_a_model_with_no_hidden_linear_layer_is_refused():
    with pytest.raises(BadInput, match="Fock has none"):
        optimizers(Fock(30, **SMALL), MUON)


def test_a_run_with_muon_resumes_bit_for_bit(tmp_path):
    whole, _, _ = run(tmp_path / "whole", optimizer="muon")
    ctx = Context(tmp_path / "cut")
    with pytest.raises(Stopped):
        stop = Probe(lambda *_: ctx.request_stop(), [0.5])
        run(tmp_path / "cut", ctx=ctx, probes=[stop], optimizer="muon")
    steps = []
    after = Probe(lambda _, step, __: steps.append(step), [0.25, 1])
    resumed, _, _ = run(tmp_path / "cut", model=Toy(), probes=[after], optimizer="muon")
    assert steps == [13]
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)
    assert not torch.equal(run(tmp_path / "adamw")[0]["hidden.0.weight"], whole["hidden.0.weight"])


def test_a_checkpoint_of_format_1_is_still_recognised_by_its_settings():
    assert TrainSettings(batch=4, lr=0.05).identity() == (
        '{"batch":4,"lr":0.05,"accumulate":1,"tokens":null,"schedule":"wsd","warmup":0.05,'
        '"decay":0.35,"final_lr":0.05,"betas":[0.9,0.95],"weight_decay":0.01,"clip":1.0,'
        '"evaluations":10,"mixed_precision":true,"compile":false}'
    )
    assert "muon" in MUON.identity()
