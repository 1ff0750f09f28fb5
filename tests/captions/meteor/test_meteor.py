"""METEOR in English: the jar's recorded answers, and the promises of the interface."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annoeval.captions.meteor import AlignedWords
from annoeval.captions.meteor.installed import english
from annoeval.captions.meteor.lexicon import Tables
from annoeval.captions.metrics.meteor import Meteor
from annoeval.errors import InputError
from annoeval.text.snowball import stem
from conformance.meteor_jar import GOLDEN
from tests.support.meteor_cases import WORDS, additive, prepared, statistics, tokens

RECORDED = json.loads(GOLDEN.read_text(encoding="utf-8"))
CASES = [(case["candidate"], case["references"]) for case in RECORDED["cases"]]
TEXT = st.lists(st.sampled_from(WORDS), min_size=1, max_size=20).map(" ".join)


def score(rows):
    return Meteor().scores(rows)["METEOR"]


@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda case: case["name"])
def test_the_jars_answer(case):
    rows = statistics([(case["candidate"], case["references"])])
    assert rows.tolist() == additive([case["statistics"].split()]).tolist()
    assert score(rows)[0] == pytest.approx(case["score"], abs=1e-12)


def test_rows_add_up_to_the_jars_corpus_score():
    total = statistics(CASES).sum(axis=0, keepdims=True)
    assert score(total)[0] == pytest.approx(RECORDED["corpus"], abs=1e-12)


def test_the_jars_stems():
    assert {word: stem(word) for word in RECORDED["stems"]} == RECORDED["stems"]


@given(TEXT, st.lists(TEXT, min_size=1, max_size=5))
def test_an_image_scores_as_its_best_reference_and_itself_scores_one(text, references):
    cases = [(text, references), (text, [*references, text]), *((text, [r]) for r in references)]
    together, with_itself, *apart = score(statistics(cases))
    assert 0 <= together == max(apart) <= 1 + 1e-15
    assert with_itself == pytest.approx(1, abs=1e-15)


def test_images_may_repeat_in_any_order_on_any_number_of_threads():
    meteor, candidates, images = prepared(CASES)
    rows = meteor.statistics(candidates, images)
    draws = [np.random.default_rng(0).choice(images, size) for size in (0, 1, 7, 900, 900)]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda draw: meteor.statistics(candidates.take(draw), draw), draws)
    for draw, drawn in zip(draws, found, strict=True):
        np.testing.assert_array_equal(drawn, rows[draw])


def test_a_pickle_holds_no_tables():
    meteor, *arguments = prepared(CASES)
    stored = pickle.dumps(meteor)
    assert len(stored) < 50_000
    np.testing.assert_array_equal(pickle.loads(stored).statistics(*arguments), statistics(CASES))


def test_an_alignment_names_its_reference_words_and_stages():
    references = ["a bird ||| a fish", "The car stopped, several trees", "no"]
    meteor, *_ = prepared([("", ["x|||y"]), ("", references)])
    candidates = tokens(["the automobile stops, a number of trees", "a fish", ""])
    mixed, split, empty = meteor.alignments(candidates, np.array([1, 1, 1]))
    assert mixed.reference == 1
    assert " ".join(mixed.candidate_words) == "the automobile stops , a number of trees"
    assert " ".join(mixed.reference_words) == "the car stopped , several trees"
    assert mixed.matches == [
        AlignedWords(range(1), range(1), "exact"),
        AlignedWords(range(1, 2), range(1, 2), "synonym"),
        AlignedWords(range(2, 3), range(2, 3), "stem"),
        AlignedWords(range(3, 4), range(3, 4), "exact"),
        AlignedWords(range(4, 7), range(4, 5), "paraphrase"),
        AlignedWords(range(7, 8), range(5, 6), "exact"),
    ]
    assert (split.reference, split.reference_words) == (0, ["a", "fish"])
    assert empty == (0, [], ["a", "bird"], [])


def test_alignments_hold_what_the_statistics_count():
    meteor, *arguments = prepared(CASES)
    for found, row in zip(meteor.alignments(*arguments), statistics(CASES), strict=True):
        assert [len(found.candidate_words), len(found.reference_words)] == row[:2].tolist()
        assert sum(len(match.candidate) for match in found.matches) == row[21]
        assert sum(len(match.reference) for match in found.matches) == row[22]


def test_one_word_repeated_thousands_of_times():
    row = statistics([("dog " * 2000, ["dog " * 2000 + "cat"])])[0]
    assert row[[0, 1, 20, 21, 22]].tolist() == [2000, 2001, 1, 2000, 2000]


@pytest.mark.parametrize("case", [("!" * 20_001, ["a"]), ("a", ["b", "!" * 20_001])])
def test_a_caption_that_normalises_to_too_many_words_is_refused(case):
    with pytest.raises(InputError, match=r"starts '! ! .* 20,001 words"):
        statistics([case])


def test_the_kernel_compiled_ahead_is_the_one_that_the_tables_need():
    for real, stand_in in zip(english().tables.argument, Tables(), strict=True):
        assert (real.dtype, real.ndim) == (stand_in.dtype, stand_in.ndim)
