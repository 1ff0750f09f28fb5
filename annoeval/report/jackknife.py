"""Intervals and tests for tag scores, from the scores with some images left out.

The bootstrap understates how much a score over rare tags varies: however often it draws a tag's
only image, the tag's value is the same. The jackknife's variance is on average too large if
anything, whatever the score (Efron and Stein, 1981).

Resampling sees only what happened. A tag that no image was given, or a system that never missed,
looks certain to it. But what was never seen may be expected up to three times in a test set, at
95% confidence (the "rule of three"). The *allowance* is what three such images would change.
"""

import numpy as np

from annoeval.report.estimates import Uncertainty
from annoeval.report.resampling import Interval, Method, difference, p_value
from annoeval.report.tag_sample import TagSample
from annoeval.tags import Evaluation, TagMetric
from annoeval.tags.names import COUNTING
from annoeval.tags.totals import components

UNSEEN_IMAGES = 3


def by_jackknife(
    sample: TagSample, scores: np.ndarray, metrics: list[str], method: Method
) -> list[list[Uncertainty]]:
    """By system and metric."""
    if len(sample) < 2:
        return [[Uncertainty(withheld="there is only one image")] * len(metrics)] * len(scores)
    left_out = method.jackknife(sample)
    freedom = len(left_out) - 1
    unseen = np.stack([_allowances(sample, metric) for metric in sample.metrics], axis=-1)
    errors = _standard_error(left_out, unseen[0])
    gap_errors = _standard_error(difference(left_out, left_out[:, :1]), unseen[1])
    gaps = difference(scores, scores[0])

    def interval(value: float, error: float, least: float, most: float) -> Interval:
        low, high = method.t_interval(value, error, freedom)
        return max(low, min(least, value)), min(high, max(most, value))

    rows = [[Uncertainty() for _ in metrics] for _ in scores]
    for system, row in enumerate(rows):
        swaps = method.randomised(sample, system)
        for at in np.flatnonzero(np.isfinite(scores[system])):
            found, score, gap = row[at], scores[system, at], gaps[system, at]
            least, most = sample.limits(sample.metrics[at])
            if np.isfinite(error := errors[system, at]):
                found.interval = interval(score, error, least, most)
            else:
                found.withheld = _reason(left_out[:, system, at])
            if system == 0 or not np.isfinite(gap):
                continue
            if np.isfinite(error := gap_errors[system, at]):
                found.difference_interval = interval(gap, error, least - most, most - least)
                found.p = method.t_test(gap / error, freedom)
            else:
                found.withheld = _reason(left_out[:, [0, system], at])
            if metrics[at] in swaps:
                found.p = p_value(gap, swaps[metrics[at]], score)
    return rows


def _standard_error(left_out: np.ndarray, allowance: np.ndarray) -> np.ndarray:
    """An allowance is a 95% margin, which is about two standard errors."""
    with np.errstate(invalid="ignore"):  # A median rank may be infinite.
        variance = (len(left_out) - 1) * left_out.var(axis=0)
    return np.sqrt(variance + (allowance / 2) ** 2)


def _reason(left_out: np.ndarray) -> str:
    if np.isnan(left_out).any():
        return "the score rests on so few images that it is undefined without them"
    return "too few rankings reach a true item to bound their median"


def _allowances(sample: TagSample, metric: TagMetric) -> np.ndarray:
    """Two rows, with a column for each system: for its score, and for its lead over the first."""
    if metric.kind == "MedR":
        leeway = np.array([_leeway_of_median(ranks) for ranks in sample.values(metric)])
        return np.stack([leeway, np.maximum(leeway, leeway[0])])
    return np.mean([_allowances_of_mean(sample, part) for part in components(metric)], axis=0)


def _allowances_of_mean(sample: TagSample, metric: TagMetric) -> np.ndarray:
    """The weight that the unseen images would have, times how unlike the others they may be."""
    weights = np.array([_unseen_weight(each, metric) for each in sample.evaluations])
    values = sample.values(metric)
    spans = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)
    leads = np.fmax.reduce(np.abs(difference(values, values[0])), axis=1)
    extents = np.stack([spans, leads])
    extents[~(extents > 0)] = 1  # Equal values give no hint, so take all that is possible.
    return extents * np.stack([weights, np.maximum(weights, weights[0])])


def _unseen_weight(evaluation: Evaluation, metric: TagMetric) -> float:
    """In a score over tags, they weigh most if they go to the tags with the fewest cases."""
    counted = ~np.isnan(evaluation.values(metric))
    if not counted.any():
        return np.nan
    if metric.per == "image":
        return UNSEEN_IMAGES / (UNSEEN_IMAGES + counted.sum())
    cases = _cases(evaluation, metric)
    cases = cases.sum(keepdims=True) if metric.per == "all" else cases[counted]
    # One decision can make or unmake a rare tag's count, so each image may change another tag.
    exposed = UNSEEN_IMAGES if metric.kind in COUNTING else 1
    within_tags = UNSEEN_IMAGES / (UNSEEN_IMAGES + np.sort(cases)[:exposed])
    weight = float(np.linalg.norm(within_tags))  # Independent errors add as squares.
    return weight if metric.kind == "N+" else weight / counted.sum()


def _cases(evaluation: Evaluation, metric: TagMetric) -> np.ndarray:
    """How many images each tag's value rests on."""
    if metric.kind in COUNTING:
        correct, predicted, true = evaluation.totals(metric)[:3, :-1]
        return {"N+": correct, "P": predicted, "R": true}.get(metric.kind, (predicted + true) / 2)
    support = evaluation.relevant(metric).counts(1)
    if metric.kind == "AUC":  # It needs false images as much as true ones.
        support = np.minimum(support, evaluation.sizes(1, ranked=True) - support)
    support = support[evaluation.in_vocabulary]
    if metric.k or metric.kind == "MRR":  # A new image at the top of the ranking decides these.
        return np.zeros_like(support)
    return support


def _leeway_of_median(ranks: np.ndarray) -> float:
    """Leaving images out says little of a median, so this is its own 95% interval's longer arm.

    Of n ranks, the number below the true median is within about sqrt(n) of n / 2. The
    least by which a median of ranks moves is a half.
    """
    ranks = np.sort(ranks[~np.isnan(ranks)])
    outside = int(len(ranks) / 2 - len(ranks) ** 0.5)
    if outside < 1 or np.isinf(ranks[-outside]):
        return np.inf
    median = np.median(ranks)
    return max(median - ranks[outside - 1], ranks[-outside] - median, 0.5)
