"""The kernel against its plain twin, compiled and as Python, where indices are checked."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annoeval.captions.meteor import align, scratch
from annoeval.captions.metrics.meteor import Meteor
from tests.support import meteor_twin as twin
from tests.support.meteor_cases import PIECES, additive, assert_same, generated, statistics

pytestmark = [pytest.mark.usefixtures("small_language"), pytest.mark.filterwarnings("error")]


def check(cases):
    expected = []
    for case in cases:
        rows = additive(list(twin.rows(*case)))
        expected.append(rows[Meteor().scores(rows)["METEOR"].argmax()])
    assert_same(cases, statistics(cases), np.array(expected))


def cases_of(pieces, separator):
    text = st.lists(st.sampled_from(pieces), max_size=10).map(separator.join)
    return st.lists(st.tuples(text, st.lists(text, min_size=1, max_size=4)), min_size=1, max_size=4)


@pytest.fixture(params=["compiled", "python"])
def mode(request, monkeypatch):
    if request.param == "python":
        monkeypatch.setattr("annoeval.kernel._INTERPRET", True)


@given(cases_of(twin.PHRASES, " "))
def test_any_words_align_as_the_twin_aligns_them(cases):
    check(cases)


@given(cases_of(PIECES, ""))
def test_normalising_word_by_word_equals_normalising_the_sentence(cases):
    check(cases)


def test_short_and_long_texts(mode):
    seeded = random.Random(0)
    check(generated(seeded, 30, twin.PHRASES, " ", 6) + generated(seeded, 3, twin.PHRASES, " ", 50))


def test_too_little_room_changes_nothing(mode, monkeypatch):
    """Room then grows to just enough, so matches come in batches."""
    monkeypatch.setattr(align, "allocate", lambda words, room: scratch.allocate(words, room >> 10))
    cases = generated(random.Random(1), 8, twin.PHRASES, " ", 12)
    check([*cases, ("man " * 33 + "a man", ["a man " * 6])])
