"""Encoders built to code one known thing must give the figure that belongs to it."""

import zlib

import numpy as np
import pytest
from scipy.stats import ortho_group

from prespec.lab.probes.binding import FIT_VERBS, NOUNS, TEST_VERBS, binding
from prespec.lab.probes.operators import EDITS, agreement, operators

SIZE = 32
ALL_NOUNS = {noun for pair in NOUNS for noun in pair}


def vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=SIZE)


def encoder(code):
    return lambda sentences: np.array([code(s.rstrip(".?").lower().split()) for s in sentences])


def bag(words):
    return sum(map(vector, words))


def first_noun(words):
    return vector(next(word for word in words if word in ALL_NOUNS))


def agent(words):
    patient_first = "by" in words or words[-1] in FIT_VERBS + TEST_VERBS
    return first_noun(words[::-1] if patient_first else words)


@pytest.mark.parametrize(("code", "surf_x"), [(first_noun, 1), (agent, 0), (bag, 0.5)])
def test_the_battery_tells_a_code_for_position_from_one_for_role_and_from_neither(code, surf_x):
    found = binding(encoder(code))
    assert (found.surf_x, found.role_x_flip) == pytest.approx((surf_x, 1 - surf_x), abs=0.02)


def test_an_operator_is_the_step_that_its_edit_makes():
    found = dict(zip(EDITS, operators(encoder(lambda w: [w.count("not"), len(w)])), strict=True))
    assert found["negation"].tolist() == [1, 2]
    assert found["question"].tolist() == [0, 1]
    assert found["past"].tolist() == [0, 0]


@pytest.fixture
def model():
    rng = np.random.default_rng(1)
    return rng.normal(size=(5, SIZE)), rng.normal(size=(2048, SIZE))


def test_a_rotated_and_shifted_copy_agrees_only_after_alignment(model):
    (offsets, codes), rotation = model, ortho_group.rvs(SIZE, random_state=0)
    found = agreement(offsets, codes + 3, offsets @ rotation, codes @ rotation - 5)
    assert abs(np.median(found.raw)) < 0.3
    assert found.aligned == pytest.approx(1)
    assert 0 < found.chance < 0.3


def test_alignment_does_not_make_unrelated_operators_agree(model):
    offsets, codes = model
    found = agreement(offsets, codes, np.random.default_rng(2).normal(size=(5, SIZE)), codes)
    assert np.median(found.aligned) < found.chance
