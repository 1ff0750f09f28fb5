from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annoeval import InputError
from annoeval.captions import frequencies
from annoeval.captions.metrics.bleu import PreparedBleu, bleu_counts
from annoeval.captions.metrics.cider import PreparedCider, cider_d
from annoeval.captions.metrics.rouge import PreparedRougeL, rouge_l
from annoeval.captions.metrics.rouge_f import PreparedRougeF, rouge_f
from annoeval.captions.ngrams import ngrams
from annoeval.captions.sentences import References
from annoeval.ragged import offsets_of
from annoeval.text.tokens import Tokens

sentences = st.lists(st.sampled_from("abcde"), max_size=9)
corpora = st.lists(
    st.tuples(
        st.lists(st.sampled_from("abcxy"), max_size=9), st.lists(sentences, min_size=1, max_size=4)
    ),
    min_size=1,
    max_size=6,
)


def prepared(corpus):
    candidates, groups = zip(*corpus, strict=True)
    references = Tokens.from_lists(words for group in groups for words in group)
    images = np.arange(len(groups))
    return References(references, offsets_of(groups)), Tokens.from_lists(candidates), images


@given(corpora)
def test_bleu_counts_equal_their_plain_form(corpus):
    references, *scored = prepared(corpus)
    assert PreparedBleu(references).statistics(*scored).tolist() == [
        bleu_counts(*i) for i in corpus
    ]


@given(corpora)
def test_cider_equals_its_definition(corpus):
    references, *scored = prepared(corpus)
    expected = cider_d(*zip(*corpus, strict=True))
    assert PreparedCider(references).statistics(*scored)[:, 0] == pytest.approx(expected, abs=1e-12)


@given(corpora)
def test_rouge_l_equals_its_plain_form(corpus):
    references, *scored = prepared(corpus)
    found = PreparedRougeL(references).statistics(*scored)[:, 0]
    assert found == pytest.approx([rouge_l(*image) for image in corpus], abs=1e-12)


@pytest.mark.parametrize("tokens_per_part", [3, 1000])
@given(corpora, st.sampled_from([0, 2]), st.booleans())
def test_frequencies_equal_a_plain_count(tokens_per_part, corpus, least, last_counts):
    expected = Counter()
    for image, (_, group) in enumerate(corpus, 1):
        for gram in {gram for words in group for n in range(1, 5) for gram in ngrams(words, n)}:
            expected[gram] += last_counts or image < len(corpus)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frequencies, "_TOKENS_PER_PART", tokens_per_part)
        table = frequencies.count_frequencies(
            prepared(corpus)[0], 4, least, last_counts=last_counts
        )
    rows, counts = table.rows()
    grams = [tuple(table.words[word] for word in row if word >= 0) for row in rows]
    assert sorted(zip(grams, counts, strict=True)) == sorted(
        (gram, count) for gram, count in expected.items() if count >= least
    )


@pytest.mark.parametrize("kind", "12LS")
@given(corpora, st.sampled_from([0, 2, 100]))
def test_rouge_equals_its_plain_form(kind, corpus, gap):
    references, *scored = prepared(corpus)
    found = PreparedRougeF(references, kind, False, gap).statistics(*scored)[:, 0]
    assert found == pytest.approx([rouge_f(*image, kind, gap) for image in corpus], abs=1e-12)


EDGES = st.sampled_from([0, 1, 58, 59, 60, 61, 62, 63, 64, 118, 119, 124, 125, 200])


@given(EDGES, EDGES, st.randoms(use_true_random=True))
def test_counts_equal_their_plain_forms_across_block_edges(length, other_length, random):
    one, other = random.choices("abc", k=length), random.choices("abcd", k=other_length)
    corpus = [(one, [other]), (other, [["e"], one])]
    references, *scored = prepared(corpus)
    assert PreparedBleu(references).statistics(*scored).tolist() == [
        bleu_counts(*image) for image in corpus
    ]
    expected = cider_d(*zip(*corpus, strict=True))
    found = PreparedCider(references).statistics(*scored)[:, 0]
    assert found == pytest.approx(expected, rel=1e-12, abs=1e-300)
    for kind in "12L":
        found = PreparedRougeF(references, kind, False, 0).statistics(*scored)[:, 0]
        assert found == pytest.approx([rouge_f(*image, kind) for image in corpus], abs=1e-12)


def test_an_order_too_high_for_the_masks_is_refused():
    references, *_ = prepared([("a", ["a"])])
    with pytest.raises(InputError, match="from 1 to 62"):
        PreparedBleu(references, 63)


@pytest.mark.parametrize("metric", [PreparedBleu, PreparedCider, PreparedRougeL])
@given(corpora, st.data())
def test_rows_do_not_depend_on_their_batch(metric, corpus, data):
    references, candidates, images = prepared(corpus)
    chosen = np.array(data.draw(st.lists(st.sampled_from(images.tolist()), min_size=1)))
    scorer = metric(references)
    whole = scorer.statistics(candidates, images)
    assert (scorer.statistics(candidates.take(chosen), chosen) == whole[chosen]).all()
