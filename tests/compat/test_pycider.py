"""pyciderevalcap is on no package index, so the toolkit and hand calculations stand in for it."""

import math
import pickle
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.cider.cider_scorer import CiderScorer

from annoeval.compat import pycider
from annoeval.compat.patches import is_patched
from annoeval.compat.pycider_scorer import PlainScorer

GTS = {1: ["1 2 3 0", "4 2 0"], 2: ["1 5 6 0"], 3: ["7 8 2 0"]}


def results(*pairs):
    return [{"image_id": image, "caption": [text]} for image, text in pairs]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A table made as self-critical training code makes it."""
    scorer = pycider.CiderScorer(df_mode="corpus")
    for group in GTS.values():
        scorer.cook_append(None, group)
    scorer.compute_doc_freq()
    table = {"document_frequency": scorer.document_frequency, "ref_len": len(scorer.crefs)}
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "train-idxs.p").write_bytes(pickle.dumps(table, 2))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("df", ["train-idxs", "data/train-idxs.p"])
def test_a_stored_table_scores_repeated_images(stored, df):
    _, expected = Cider().compute_score(GTS, {1: ["1 2 0"], 2: ["1 5 5 9 0"], 3: [""]})
    step = results((2, "1 5 5 9 0"), (1, "1 2 0"), (2, "1 5 5 9 0"))
    mean, scores = pycider.CiderD(df=df, sigma=1).compute_score(GTS, step)
    assert scores == pytest.approx(expected[[1, 0, 1]], abs=1e-12)
    assert mean == scores.mean()
    scorer = pycider.CiderScorer(df, "1 2 0", GTS[1]).copy()
    assert scorer.compute_score()[0] == pytest.approx(expected[0], abs=1e-12)


def test_our_own_scorers_do_not_cost_the_fast_way():
    assert not is_patched(pycider.CiderScorer) and not is_patched(PlainScorer)


def test_in_corpus_mode_every_candidate_is_a_document():
    _, scores = pycider.CiderD().compute_score(GTS, results((1, "1 2"), (1, "4 2"), (2, "5")))
    gts, res = dict(enumerate([GTS[1], GTS[1], GTS[2]])), {0: ["1 2"], 1: ["4 2"], 2: ["5"]}
    assert scores == pytest.approx(Cider().compute_score(gts, res)[1], abs=1e-12)


def test_plain_cider_neither_clips_nor_penalises_length():
    gts = {1: [{"caption": "A dog."}], 2: [{"caption": "Cats"}]}
    res = [{"image_id": 1, "caption": "Dog, dog, dog!"}, {"image_id": 2, "caption": "birds"}]
    scores = pycider.CIDErEvalCap(gts, res, "corpus").evaluate()
    # Only words match, and all weigh the same: the cosine of (0, 3) and (1, 1).
    assert scores["CIDEr"] == pytest.approx([10 / 4 / math.sqrt(2), 0])
    assert scores["CIDErD"] == pytest.approx([10 / 4 / math.sqrt(2) / 3 * math.exp(-1 / 72), 0])


TEXT = st.lists(st.sampled_from("abc"), max_size=6).map(" ".join)
CORPUS = st.lists(st.tuples(TEXT, st.lists(TEXT, min_size=1, max_size=3)), min_size=1, max_size=3)
NGRAM = st.lists(st.sampled_from("abc"), min_size=1, max_size=2).map(tuple)


@given(CORPUS, st.dictionaries(NGRAM, st.integers(0, 9)))
def test_a_callers_table_counts_even_where_weights_are_negative(corpus, table):
    ours, theirs = pycider.CiderScorer(sigma=2), CiderScorer(sigma=2)
    for scorer in (ours, theirs):
        for pair in corpus:
            scorer += pair
        scorer.document_frequency = defaultdict(float, table)
    assert ours.compute_cider() == pytest.approx(theirs.compute_cider(), abs=1e-12)


def cosine_by_hand(log_images):
    """Of "a" and "a b", where 4 images hold "a" and none holds "b"; as a CIDEr."""
    weight = log_images - math.log(4)
    return 10 / 4 * abs(weight) / math.hypot(weight, log_images)


def test_vrama91s_scorer_takes_the_table_when_it_scores(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("coco-val-df", "mine"):
        write(f"data/{name}.p", "").write_bytes(pickle.dumps(defaultdict(float, {("a",): 4.0}), 0))
    scorer = PlainScorer("a", ["a b"])
    with pytest.raises(AssertionError, match="ref_len"):
        scorer.compute_score("mine")
    assert scorer.compute_score("coco-val-df")[0] == pytest.approx(cosine_by_hand(math.log(40504)))
    scorer.ref_len = 2.5
    assert scorer.compute_score("mine")[0] == pytest.approx(cosine_by_hand(2.5))


def test_ruotianluos_scorer_can_be_changed_inside_its_metric(stored):
    metric = pycider.Cider(df="train-idxs")
    metric.cider_scorer.document_frequency = {("a",): 4}
    metric.cider_scorer.ref_len = 2.5
    for _ in range(2):
        _, scores = metric.compute_score({1: ["a b"]}, results((1, "a")))
        assert scores == pytest.approx([cosine_by_hand(2.5)])


def test_single_words_have_no_length_penalty_by_either_way():
    """Only `6` has a weight and is shared. Image 2's other words weigh ln 3/2, ln 3 and 0."""
    step = results((1, "1"), (2, "6"), (3, "7"))
    fast, slow = pycider.CiderD(n=1), pycider.CiderD(n=1)
    assert slow.cider_scorer.n == 1
    expected = 10 * math.log(3) / math.hypot(math.log(3 / 2), math.log(3), math.log(3))
    for scorer in fast, slow:
        assert scorer.compute_score(GTS, step)[1][1] == pytest.approx(expected, abs=1e-12)
