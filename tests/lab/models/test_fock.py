"""The Fock model as a whole: against the oracle, the published counts and its own promises."""

import pytest
import torch
import torch.nn.functional as F
from fock_fixtures import ARMS, SMALL, stirred, tokens
from fock_oracle import Oracle

from prespec.lab.models.fock.model import Fock

every_arm = pytest.mark.parametrize("arm", ARMS)
both_conventions = pytest.mark.parametrize("gradients", ["detached", "live"])
both_paths = pytest.mark.parametrize(
    "dtype", [torch.float64, torch.float32], ids=["torch", "fused"]
)


def seeded(f, *args):
    torch.manual_seed(1)
    return f(*args)


def logits_and_penalty(model, x):
    features, penalty = model.features_and_penalty(x)
    return F.linear(features, *model.readout_weights()), penalty


def gradients_of(model, x):
    model.zero_grad()
    logits, penalty = seeded(logits_and_penalty, model, x)
    (logits.square().mean() + penalty).backward()
    return {name: p.grad for name, p in model.named_parameters()}


def assert_matches_oracle(model, x):
    """The oracle does the same sums in another order, so only rounding may differ."""
    tolerance = 1e-9 if model.embedding.dtype == torch.float64 else 1e-3
    oracle = Oracle(model)
    expected = seeded(oracle, x)
    (expected[0].square().mean() + expected[1]).backward()
    found = seeded(logits_and_penalty, model, x)
    torch.testing.assert_close(found, expected, rtol=0, atol=tolerance / 10)
    for name, grad in gradients_of(model, x).items():
        ours, theirs = (torch.zeros(()) if g is None else g for g in (grad, oracle.w[name].grad))
        floor = 1e-2 if grad is None else 1e-4  # where ours cancels, the oracle's is rounding
        assert (ours - theirs).norm() <= tolerance * (theirs.norm() + floor), name


@every_arm
@both_conventions
@both_paths
def test_logits_penalty_and_every_gradient_match_the_oracle(arm, gradients, dtype):
    assert_matches_oracle(stirred(dtype, **ARMS[arm], gradients=gradients, layers=3), tokens(2, 21))


@both_paths
@pytest.mark.parametrize("length", [1, 2, 4, 16, 33])
def test_evaluation_matches_the_oracle_at_any_length(dtype, length):
    model, x = stirred(dtype, exchange="attention_potential").eval(), tokens(3, length)
    with torch.no_grad():
        torch.testing.assert_close(model(x), Oracle(model)(x)[0], rtol=0, atol=1e-4)


@both_conventions
@pytest.mark.parametrize("width", [7, 21])
def test_a_width_that_fills_no_whole_vector_matches_the_oracle(gradients, width):
    assert_matches_oracle(stirred(torch.float32, width=width, gradients=gradients), tokens(2, 21))


def test_the_published_inner_widths_match_the_oracle():
    torch.manual_seed(0)
    model = Fock(30, width=64, context=20, gradients="live")
    model.open_paths()
    assert_matches_oracle(model, tokens(1, 20))


@both_paths
def test_registers_that_fall_inactive_match_the_oracle(dtype):
    model, x = stirred(dtype, layers=3), tokens(2, 200)
    with torch.no_grad():
        model.creation.log_scale.fill_(-5)  # even matches, so that the peak is about 1 / t
        model.destruction[0].out_bias.fill_(9)
        active = model._simulate(x, model._noise(x), with_bank=True)[1][1].active
    assert active[:, 0].all() and not active[:, -1].any()
    assert_matches_oracle(model, x)


@pytest.mark.parametrize(
    ("arm", "published"),
    [
        ("attention", 77_360_081),
        ("attention_potential", 77_360_081),
        ("none", 76_770_257),
        ("none-norc", 76_572_110),
    ],
)
def test_the_defaults_have_the_published_parameter_count_less_one_frozen_scalar(arm, published):
    with torch.device("meta"):
        model = Fock(50_257, **ARMS[arm])
    assert sum(p.numel() for p in model.parameters()) == published - 1


@every_arm
@both_paths
@pytest.mark.parametrize("training", [False, True])
@torch.no_grad()
def test_the_future_changes_nothing_at_all_and_the_past_does(arm, dtype, training):
    model, x = stirred(dtype, **ARMS[arm]).train(training), tokens(2, 24)
    before = seeded(model, x)
    for cut in (1, 3, 17):
        after = seeded(model, torch.cat([x[:, :cut], (x[:, cut:] + 1) % 30], 1))
        assert torch.equal(after[:, :cut], before[:, :cut])
    x[:, 0] = (x[:, 0] + 1) % 30
    assert not torch.equal(seeded(model, x)[:, -1], before[:, -1])


@every_arm
@torch.no_grad()
def test_a_prefix_alone_gets_the_logits_it_has_in_a_window(arm):
    model, x = stirred(**ARMS[arm]).eval(), tokens(2, 12)
    for length in (1, 2, 3, 7):  # some are shorter than the number of routed sources
        torch.testing.assert_close(model(x[:, :length]), model(x)[:, :length], rtol=0, atol=1e-12)


@every_arm
def test_the_conventions_give_identical_logits_and_different_gradients(arm):
    detached, live = (stirred(**ARMS[arm], gradients=g) for g in ("detached", "live"))
    x = tokens(2, 9)
    assert torch.equal(seeded(detached, x), seeded(live, x))
    assert not torch.allclose(*(gradients_of(m, x)["position"] for m in (detached, live)))


@both_conventions
def test_without_registers_only_live_gradients_reach_earlier_positions(gradients):
    model = stirred(**ARMS["none-norc"], gradients=gradients)
    model(tokens(1, 9))[0, -1].sum().backward()
    assert model.position.grad[8].any()
    assert model.position.grad[:8].any() == (gradients == "live")


@pytest.mark.parametrize(
    ("ablation", "arm", "without", "tolerance"),
    [("exchange_field", "attention", "none", 0), ("reverse_channel", "none", "none-norc", 1e-3)],
)
@torch.no_grad()
def test_an_ablated_arm_equals_the_arm_without_and_is_then_restored(
    ablation, arm, without, tolerance
):
    model, smaller, x = stirred(**ARMS[arm]).eval(), stirred(**ARMS[without]).eval(), tokens(2, 9)
    assert not smaller.load_state_dict(model.state_dict(), strict=False).missing_keys
    before = model(x)
    with model.ablated(ablation):
        assert (model(x) - smaller(x)).abs().max() <= tolerance  # the second LayerNorm's epsilon
    assert torch.equal(model(x), before)
    assert (before - smaller(x)).abs().max() > 1e-2
    assert ablation in model.ablations() and ablation not in smaller.ablations()
    with pytest.raises(ValueError, match="cannot ablate"), smaller.ablated(ablation):
        pass


def test_one_seed_starts_every_arm_from_the_same_shared_weights():
    whole = seeded(lambda: Fock(30, **SMALL)).state_dict()
    for arm in ARMS.values():
        for name, weight in seeded(lambda arm=arm: Fock(30, **SMALL, **arm)).state_dict().items():
            assert torch.equal(weight, whole[name]), name


def test_each_layer_leaves_states_of_mean_0_and_variance_1():
    for h in stirred().hidden_states(tokens(2, 9))[1:]:
        assert h.mean(-1).abs().max() < 1e-12
        assert (h.var(-1, correction=0) - 1).abs().max() < 1e-3


def test_opening_the_paths_lets_every_weight_learn_but_the_last_destruction():
    model, x = seeded(lambda: Fock(30, **SMALL)).double(), tokens(2, 9)

    def unreached():
        return {name for name, g in gradients_of(model, x).items() if g is None or not g.any()}

    assert {"reverse.gate", "reverse.value", "channels.key"} <= unreached()
    model.open_paths()
    last = {f"destruction.1.{name}" for name, _ in model.destruction[1].named_parameters()}
    assert unreached() == last | {"router.out_bias"}


def test_opening_the_paths_leaves_trained_weights_alone():
    model, x = stirred().eval(), tokens(1, 5)
    before = model(x)
    model.open_paths()
    assert torch.equal(model(x), before)


def test_the_ramp_is_a_share_of_the_budget_and_is_saved_with_the_weights():
    model = Fock(30, **SMALL, reverse_ramp=0.2)
    for fraction, expected in ((0.05, 0.25), (0.2, 1), (0.9, 1)):
        model.set_progress(fraction)
        assert model.state_dict()["reverse.ramp"] == pytest.approx(expected)


def test_counts_make_rare_tokens_heavy_and_start_the_readout_at_the_unigram_model():
    model = Fock(3, **SMALL)
    model.init_from_counts(torch.tensor([0, 2, 5]))
    assert model.readout_bias.exp().tolist() == pytest.approx([0.1, 0.3, 0.6])
    rare, middling, common = model.mass(torch.arange(3)[None]).flatten().tolist()
    assert rare > middling > common > 1


@every_arm
def test_every_parameter_is_in_exactly_one_clip_group(arm):
    model = Fock(30, **SMALL, **ARMS[arm])
    grouped = [id(p) for group, _, _ in model.clip_groups() for p in group]
    assert sorted(grouped) == sorted(map(id, model.parameters()))


def test_the_kernels_repeat_bit_for_bit():
    model, x = stirred(torch.float32, gradients="live"), tokens(3, 20)
    torch.testing.assert_close(gradients_of(model, x), gradients_of(model, x), rtol=0, atol=0)


@both_paths
def test_a_weight_that_is_not_a_number_shows_in_the_logits_and_raises_nothing(dtype):
    for name in ("embedding", "wells.shape", "router.query", "pairs.range_in", "channels.key"):
        model = stirred(dtype)
        model.get_parameter(name).detach().fill_(torch.nan)
        assert model(tokens(1, 6))[0, -1].isnan().all(), name


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"well": 3}, "unknown key 'well'.*wells"),
        ({"exchange": "free"}, "exchange: it should be 'attention', 'attention_potential' or "),
        ({"reverse_channel": "no"}, "reverse_channel: it should be a valid boolean"),
        ({"width": 0}, "width: it should be greater than 0; found 0"),
        ({"layers": 2.0}, "layers: it should be a valid integer"),
        ({"damping": float("nan")}, "damping: it should be a finite number"),
        ({"decays": [0.5, 1.0]}, "decays.1: it should be less than 1"),
        ({"exact_modes": 33}, "at most wells . well_rank = 32"),
        ({"duration": 0}, "duration: it should be greater than 0"),
        ({"reverse_ramp": 4000}, "reverse_ramp: it should be less than or equal to 1"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        Fock(30, **settings)


def test_a_window_beyond_the_position_table_is_refused():
    with pytest.raises(ValueError, match="1 to 200"):
        stirred()(tokens(1, 201))
