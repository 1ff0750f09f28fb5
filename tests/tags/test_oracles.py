"""Generated input, full of ties and empty items, against other scorers and against enumeration."""

import math
from itertools import permutations, product
from statistics import mean, median

import numpy as np
import pytest
import pytrec_eval
from scipy.sparse import csr_array
from sklearn import metrics as sk

from annoeval import score_tags

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def generated(seed, images=40, tags=9):
    random = np.random.default_rng(seed)
    scores = random.integers(0, random.choice([3, 8, 1000]), (images, tags)) / 4 - 0.5
    grades = random.integers(1, 4, (images, tags)) * (random.random((images, tags)) < 0.25)
    grades[:, 0] = 0
    return scores, grades


@pytest.mark.parametrize("seed", range(6))
def test_sklearn(seed):
    scores, grades = generated(seed)
    true = grades > 0
    expected = {
        f"AP-{a}": sk.average_precision_score(true, scores, average=a)
        for a in ("macro", "samples", "micro")
    }
    expected |= {
        f"F1-{a}": sk.f1_score(true, scores >= 0, average=a) for a in ("macro", "samples", "micro")
    }
    expected["LRAP"] = sk.label_ranking_average_precision_score(true, scores)
    expected |= {
        "NDCG": sk.ndcg_score(grades, scores),
        "NDCG@5": sk.ndcg_score(grades, scores, k=5),
    }
    result = score_tags(scores, grades, protocol="sklearn", threshold=0)
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=1e-12)
    exponential = score_tags(scores, grades, "NDCG(gain=exp,empty=zero)@3").scores
    assert [*exponential.values()] == pytest.approx([sk.ndcg_score(2**grades - 1, scores, k=3)])


@pytest.mark.parametrize(
    ("per", "average"), [("tag", "macro"), ("image", "samples"), ("all", "micro")]
)
def test_the_default_empty_rule_is_sklearns_nan(per, average):
    scores, grades = generated(1)
    cut = np.quantile(scores, 0.85)
    expected = sk.precision_recall_fscore_support(
        grades > 0, scores >= cut, average=average, zero_division=np.nan
    )
    result = score_tags(
        scores, grades, [f"{m}(per={per},threshold={cut})" for m in ("P", "R", "F1")]
    )
    assert list(result.scores.values()) == pytest.approx(expected[:3], abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_f_beta_hamming_loss_and_roc_auc(seed):
    scores, grades = generated(seed)
    true = grades > 0
    true[:, 1], true[:, 2], true[0, 0] = np.arange(40) % 2, 1 - np.arange(40) % 2, True
    chosen, expected = scores >= 0, {}
    for per, average in [("tag", "macro"), ("image", "samples"), ("all", "micro")]:
        expected[f"AUC(per={per})"] = sk.roc_auc_score(true, scores, average=average)
        for beta in (0.5, 2):
            expected[f"F{beta}(per={per})"] = sk.fbeta_score(
                true, chosen, beta=beta, average=average
            )
    expected["Hamming"] = sk.hamming_loss(true, chosen)
    best = (-scores).argsort(kind="stable").argsort() < 3
    expected["hamming_loss(ties=first)@3"] = sk.hamming_loss(true, best)
    p, r = (f(true, chosen, average="macro") for f in (sk.precision_score, sk.recall_score))
    expected["F2(per=tag,of=means)"] = 5 * p * r / (4 * p + r)
    result = score_tags(scores, true, expected, protocol="annotation", threshold=0)
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("per", "average"), [("tag", "macro"), ("image", "samples"), ("all", "micro")]
)
def test_in_roc_auc_unlisted_tags_tie_in_the_last_place(per, average):
    random = np.random.default_rng(0)
    scores = random.integers(0, 4, (30, 6))
    true = random.permuted(np.tile([1, 1, 0, 0, 0, 0], (30, 1)), axis=1)
    found = score_tags(csr_array(scores), true, f"AUC(per={per})").scores
    assert [*found.values()] == pytest.approx([sk.roc_auc_score(true, scores, average=average)])


@pytest.mark.parametrize("seed", range(6))
def test_pytrec_eval(seed):
    scores, grades = generated(seed, tags=14)
    random = np.random.default_rng(seed)
    run, qrels = (
        {
            f"q{i}": {str(j): x for j, x in enumerate(row) if j == 3 or random.random() < 0.7}
            for i, row in enumerate(matrix.tolist())
        }
        for matrix in (scores, grades)
    )
    measures = {"map", "recip_rank", "ndcg", "P", "recall", "map_cut", "ndcg_cut", "success"}
    expected = pytrec_eval.RelevanceEvaluator(qrels, measures).evaluate(run)
    result = score_tags(run, qrels, protocol="trec")
    for theirs, ours in result.details["known_as"].items():
        values = [expected[query][theirs] for query in result.image_ids]
        assert result.image_scores[ours] == pytest.approx(values, abs=1e-12), theirs


def in_order(grades, k):
    """The metrics of one ranking without ties, from their definitions."""
    hits = [rank for rank, grade in enumerate(grades, 1) if grade]
    top = [rank for rank in hits if rank <= k]
    precisions = sum(found / rank for found, rank in enumerate(top, 1))

    def dcg(ranked, discount=lambda rank: math.log2(rank + 1)):
        return sum(grade / discount(rank) for rank, grade in enumerate(ranked[:k], 1))

    def late(rank):
        return math.log2(max(rank, 2))

    best = sorted(grades, reverse=True)
    return {
        f"P@{k}": len(top) / k,
        f"R@{k}": len(top) / len(hits),
        f"F1@{k}": 2 * len(top) / (k + len(hits)),
        "AP": mean(found / rank for found, rank in enumerate(hits, 1)),
        f"AP@{k}": precisions / len(hits),
        f"AP(over=min)@{k}": precisions / min(k, len(hits)),
        f"NDCG@{k}": dcg(grades) / dcg(best),
        f"NDCG(discount=late)@{k}": dcg(grades, late) / dcg(best, late),
        f"hit@{k}": float(bool(top)),
        "MRR": 1 / hits[0],
        f"MRR@{k}": 1 / top[0] if top else 0,
        "MedR": hits[0],
    }


def tie_orders(scores):
    places = permutations(range(len(scores)))
    return [order for order in places if (np.diff(scores[list(order)]) <= 0).all()]


@pytest.mark.parametrize("seed", range(25))
def test_ties_give_the_mean_over_all_their_orders(seed):
    random = np.random.default_rng(seed)
    scores, grades, k = random.integers(0, 3, 6), random.integers(0, 3, 6), seed % 7 + 1
    grades[0] = 1
    each = [in_order(grades[list(order)].tolist(), k) for order in tie_orders(scores)]
    expected = [mean(values[name] for values in each) for name in each[0]]
    result = score_tags(scores[None], grades[None], list(each[0]))
    assert list(result.scores.values()) == pytest.approx(expected, abs=1e-12)
    by_tag = score_tags(scores[:, None], grades[:, None], ["MAP", f"hit(per=tag)@{k}"], graded=True)
    assert list(by_tag.scores.values()) == pytest.approx([expected[3], expected[8]], abs=1e-12)


def test_n_plus_and_per_tag_recall_are_exact_under_ties():
    scores = np.array([[1, 1, 1], [2, 1, 1], [1, 1, 0]])
    true = np.array([[1, 1, 0], [0, 1, 1], [1, 0, 1]])
    correct = [
        sum(np.isin(range(3), order[:1]) * row for order, row in zip(orders, true, strict=True))
        for orders in product(*map(tie_orders, scores))
    ]
    result = score_tags(scores, true, "N+@1,R(per=tag)@1")
    assert result["N+@1"] == pytest.approx(np.mean([np.count_nonzero(c) for c in correct]))
    assert result["R(per=tag)@1"] == pytest.approx(np.mean(correct) / 2)


def test_a_long_tie_far_down_the_ranking():
    scores = np.repeat([2.0, 1.0], [1500, 4000])
    true = np.zeros(5500)
    true[-1] = 1
    expected = mean(1 / rank for rank in range(1501, 5501))
    assert score_tags(scores[None], true[None], "AP")["AP"] == pytest.approx(expected, rel=1e-12)


def test_median_rank():
    scores = np.random.default_rng(0).random((8, 8))
    ranks = [1 + (row > row[image]).sum() for image, row in enumerate(scores)]
    assert score_tags(scores, np.eye(8), "MedR")["MedR"] == median(ranks)
