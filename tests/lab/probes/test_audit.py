import copy

import pytest
import torch
from leaky_models import Honest, SummedPotential, WindowBank, running_mean

from prespec.errors import BadInput
from prespec.lab.models.fock.model import Fock
from prespec.lab.models.gpt import GPT
from prespec.lab.probes.audit import audit, worst

UNSEEDED = torch.Generator()  # the audit cannot reach it
TOKENS = torch.randint(13, (2, 24), generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def mixing(mix):
    return type("Planted", (Honest,), {"mix": mix})()


def failures(report):
    return {(check.name, check.weights, check.mode) for check in report.checks if not check.passed}


@pytest.mark.parametrize("model", [SummedPotential, WindowBank])
def test_each_historical_leak_is_caught_and_its_mended_form_is_clean(model):
    assert audit(model(leaky=True), TOKENS).verdict == "LEAK"
    assert audit(model(leaky=False), TOKENS).verdict == "CLEAN"


@pytest.mark.parametrize(("gate", "passes"), [(0, 0), (0.5, 0), (0, 4000)])
def test_a_leak_behind_a_shut_gate_or_ramp_shows_only_once_opened(gate, passes):
    model = WindowBank()
    model.gate.data.fill_(gate)
    model.passes.fill_(passes)
    assert {weights for _, weights, _ in failures(audit(model, TOKENS))} == {"opened"}


def test_a_leak_planted_in_the_bank_of_an_untrained_fock_model_is_caught():
    model = Fock(13, context=24, width=12, sources=4, pair_hidden=8, registers=4)
    assert audit(model, TOKENS).verdict == "CLEAN"
    model.creation.register_forward_pre_hook(
        lambda _, given: (given[0] + given[0].mean(1, keepdim=True), *given[1:])
    )
    report = audit(model, TOKENS)
    assert report.verdict == "LEAK"
    assert {weights for _, weights, _ in failures(report)} == {"opened"}


def test_a_leak_of_any_size_counts():
    model = mixing(lambda _, h: h + running_mean(h) + 1e-13 * h.roll(-1, 1))
    assert {name for name, _, _ in failures(audit(model, TOKENS))} == {"change the future"}


def test_a_leak_only_in_training_mode_is_caught_through_the_noise():
    def mix(self, h):
        return running_mean(h) + self.training * (torch.rand_like(h) + h.mean(1, keepdim=True))

    assert {mode for _, _, mode in failures(audit(mixing(mix), TOKENS))} == {"train"}


def test_a_leak_only_in_a_float32_fast_path_is_caught():
    model = mixing(lambda _, h: running_mean(h) + (h.dtype == torch.float32) * h.roll(-1, 1))
    report = audit(model, TOKENS)
    assert report.verdict == "LEAK"
    assert {name for name, _, _ in failures(report)} == {"change the future, in its own precision"}


def test_a_prediction_that_depends_on_the_length_of_its_window_is_caught():
    report = audit(mixing(lambda _, h: h + running_mean(h) * min(h.shape[1], 16)), TOKENS)
    assert failures(report) == {("score from the prefix alone", "as given", "eval")}


@pytest.mark.parametrize(
    "mix",
    [
        lambda _, h: h,  # blind to the past, so a zero from the future proves nothing
        lambda _, h: h * torch.nan,
        lambda _, h: running_mean(h) + torch.rand(8, generator=UNSEEDED),
    ],
)
def test_a_failed_control_makes_the_audit_invalid(mix):
    assert audit(mixing(mix), TOKENS).verdict == "INVALID"


def test_the_model_and_the_random_state_are_left_as_they_were():
    model = WindowBank().train()
    weights, state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    audit(model, TOKENS)
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)
    assert model.training
    assert torch.equal(torch.get_rng_state(), state)


def test_one_leak_among_several_audits_is_a_leak():
    assert worst(["CLEAN", "LEAK", "INVALID"]) == "LEAK"
    assert worst(["CLEAN", "INVALID"]) == "INVALID"


@pytest.mark.parametrize(
    ("model", "tokens", "message"),
    [
        (Honest, TOKENS[:, :2], "at least 4 tokens"),
        (torch.nn.Identity, TOKENS, r"to logits \[2, 24, vocabulary\], but returned \[2, 24\]"),
        (lambda: GPT(13, context=8, width=8), TOKENS, "reads at most 8 tokens"),
    ],
)
def test_what_cannot_be_audited_is_refused(model, tokens, message):
    with pytest.raises(BadInput, match=message):
        audit(model(), tokens)
