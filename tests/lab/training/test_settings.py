import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prespec.errors import BadInput
from prespec.lab.training.settings import TrainSettings


def test_wsd_passes_through_the_published_rates():
    wsd = TrainSettings(batch=16, lr=1.2e-3)
    rates = [wsd.learning_rate(step, 32_500) for step in (0, 1624, 21_125, 26_812, 32_499)]
    assert rates == pytest.approx([1.2e-3 / 1625, 1.2e-3, 1.2e-3, 6.3e-4, 6e-5], rel=1e-3)


def test_cosine_is_halfway_down_in_the_middle_of_its_fall():
    cosine = TrainSettings(batch=1, lr=1, schedule="cosine", warmup=0.2, final_lr=0.1)
    assert cosine.learning_rate(60, 100) == pytest.approx(0.55)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 50), st.floats(0, 1), st.floats(0, 1), st.sampled_from(["wsd", "cosine"]))
def test_any_schedule_rises_to_its_peak_and_then_never_rises(steps, warmup, decay, schedule):
    plan = TrainSettings(batch=1, lr=1, warmup=warmup, decay=decay, schedule=schedule)
    rates = [plan.learning_rate(step, steps) for step in range(steps)]
    peak = rates.index(1)
    assert rates[: peak + 1] == sorted(rates[: peak + 1])
    assert rates[peak:] == sorted(rates[peak:], reverse=True)
    assert min(rates) > 0


def test_the_last_step_is_always_evaluated():
    assert TrainSettings(batch=1, lr=1, evaluations=(0, 0.5)).evaluation_steps(10) == {0, 5, 10}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"batch": 1, "lr": 1, "warm_up": 0.1}, "unknown key 'warm_up'. Did you mean 'warmup'"),
        ({"batch": 1, "lr": 1, "warmup": 200}, "config.train.warmup: .* found 200"),
        ({"batch": 1, "lr": float("nan")}, "config.train.lr: .*finite"),
        ({"lr": 1}, "config.train.batch: this key is required"),
    ],
)
def test_a_bad_setting_is_named(values, message):
    with pytest.raises(BadInput, match=message):
        TrainSettings.parse(values)
