"""What each tag metric is, in plain form.

Scoring calls the formulas on counts as they stand. Those on a ranking define the metrics for one
query without ties. `ranking.py` computes the same for all queries at once, averaged over the
orders of any ties, and is tested against them.

"Manning et al." is Manning, Raghavan and Schütze, Introduction to Information Retrieval, 2008.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from math import fsum, log2

import numpy as np
from numpy.typing import ArrayLike

# On counts: Manning et al., chapter 8. Each takes numbers or arrays, and 0 / 0 is NaN.


def precision(true_positives: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return divide(true_positives, predicted)


def recall(true_positives: np.ndarray, support: np.ndarray) -> np.ndarray:
    """`support` is the number of true items."""
    return divide(true_positives, support)


def f_score(
    true_positives: np.ndarray, predicted: np.ndarray, support: np.ndarray, beta: float = 1
) -> np.ndarray:
    """The `harmonic_mean` of precision and recall, which in this form needs only one defined."""
    return divide((1 + beta**2) * true_positives, predicted + beta**2 * support)


def harmonic_mean(precision: np.ndarray, recall: np.ndarray, beta: float = 1) -> np.ndarray:
    mean = divide((1 + beta**2) * precision * recall, beta**2 * precision + recall)
    return np.where(precision + recall == 0, 0, mean)


def hamming_loss(
    true_positives: np.ndarray, predicted: np.ndarray, support: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """The share of labels that are false positives or false negatives."""
    return divide(predicted + support - 2 * true_positives, labels)


def divide(top: ArrayLike, bottom: ArrayLike) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.true_divide(top, bottom)


# On a ranking. `relevant` says of each retrieved item, best first, whether it is relevant, and
# `support` counts all relevant items, retrieved or not. For a cut-off, pass `relevant[:k]`.


def average_precision(relevant: Sequence[bool], support: int) -> float:
    """The mean precision at the relevant items, 0 for any not retrieved (Manning et al., 8.4).

    >>> average_precision([True, False, False, True], support=3)  # (1/1 + 2/4 + 0) / 3
    0.5
    """
    return sum(precisions_at_hits(relevant)) / support


def precisions_at_hits(relevant: Sequence[bool]) -> list[float]:
    ranks = [rank for rank, is_relevant in enumerate(relevant, 1) if is_relevant]
    return [hits / rank for hits, rank in enumerate(ranks, 1)]


def interpolated_average_precision(
    relevant: Sequence[bool], support: int, recall_levels: Iterable[float]
) -> float:
    """The mean over the levels of the best precision from that recall on (Manning et al., 8.4).

    VOC 2007 takes 0, 0.1 ... 1, and VOC 2010 every recall that there can be: 1/support ... 1.
    """
    curve = [(hits / support, at) for hits, at in enumerate(precisions_at_hits(relevant), 1)]
    best = [
        max((at for reached, at in curve if reached >= level), default=0) for level in recall_levels
    ]
    return fsum(best) / len(best)


def ndcg(gains: Sequence[float], true_gains: Iterable[float], k: int | None = None) -> float:
    """Normalised discounted cumulative gain (Järvelin and Kekäläinen, TOIS 2002).

    `gains` are those of the retrieved items, best first, and `true_gains` those of all relevant
    items. The discount is trec_eval's and scikit-learn's.
    """

    def dcg(ranked: Sequence[float]) -> float:
        return sum(gain / log2(rank + 1) for rank, gain in enumerate(ranked[:k], 1))

    return dcg(gains) / dcg(sorted(true_gains, reverse=True))


def hit(relevant: Sequence[bool]) -> float:
    """trec_eval's `success`, and the R@K of image-sentence retrieval."""
    return float(any(relevant))


def reciprocal_rank(relevant: Sequence[bool]) -> float:
    """Its mean is MRR (Voorhees, The TREC-8 Question Answering Track Report, 1999)."""
    return 1 / (relevant.index(True) + 1) if any(relevant) else 0


def roc_auc(true_scores: Iterable[float], false_scores: Iterable[float]) -> float:
    """The chance that a true item outscores a false one, with half for a tie.

    Fawcett, An Introduction to ROC Analysis, 2006.
    """
    pairs = product(true_scores, false_scores)
    wins = [0.5 if true == false else float(true > false) for true, false in pairs]
    return fsum(wins) / len(wins)
