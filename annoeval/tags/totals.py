"""From counts to precision, recall and F1, and from items to a score, under an empty rule.

Items lie along the last axis. Any leading axes, such as resamples, are kept.
"""

from dataclasses import replace

import numpy as np

from annoeval.tags import formulas
from annoeval.tags.names import COUNTING, TagMetric


def ratio(
    metric: TagMetric, true_positives: np.ndarray, predicted: np.ndarray, support: np.ndarray
) -> np.ndarray:
    """Each item's P, R or F-beta. NaN where a denominator is 0."""
    if metric.over == "min":
        support = np.minimum(support, metric.k or support)
    if metric.kind == "P":
        return formulas.precision(true_positives, predicted)
    if metric.kind == "R":
        return formulas.recall(true_positives, support)
    return formulas.f_score(true_positives, predicted, support, metric.beta)


def apply_empty(metric: TagMetric, values: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Fill in undefined values. Those that stay NaN are left out."""
    if metric.empty == "skip" or metric.kind == "MedR":
        return values
    filled = np.where(np.isnan(values), float(metric.empty == "one"), values)
    return np.where(support > 0, filled, np.nan) if metric.empty == "drop" else filled


def components(metric: TagMetric) -> list[TagMetric]:
    """The metrics whose means make the score: P and R for an F1 of means, else just itself."""
    if metric.of != "means":
        return [metric]
    return [replace(metric, kind=kind, of="items", beta=1.0) for kind in ("P", "R")]


def statistics(values: list[np.ndarray]) -> np.ndarray:
    """For each component, every item's value and whether it counts."""
    rows = []
    for part in values:
        counts = ~np.isnan(part)
        rows += [np.where(counts, part, 0), counts]
    return np.stack(rows, -2)


def median(ranks: np.ndarray) -> float:
    counted = ranks[~np.isnan(ranks)]
    return float(np.median(counted)) if len(counted) else np.nan


def tag_values(metric: TagMetric, counts: np.ndarray) -> np.ndarray:
    """The value of each tag, or the pooled one, from `Evaluation.totals` of a counting metric."""
    true_positives, predicted, support, log_missed = np.moveaxis(counts, -2, 0)
    if metric.kind == "N+":
        return -np.expm1(log_missed[..., :-1]) + 0.0
    if metric.over == "padded":  # A tag of the vocabulary counts as predicted at least once.
        predicted = predicted.copy()
        own = predicted[..., :-1]
        own[own == 0] = 1
    true_positives, predicted, support = (
        each.sum(-1, keepdims=True) if metric.per == "all" else each[..., :-1]
        for each in (true_positives, predicted, support)
    )
    return apply_empty(metric, ratio(metric, true_positives, predicted, support), support)


def finish(metric: TagMetric, totals: np.ndarray) -> np.ndarray:
    """The score from `Evaluation.totals`, or a sum of them. NaN if no item counts.

    `metric` has its rules filled in, by `Evaluation.resolve`.
    """
    if metric.kind == "N+":
        return tag_values(metric, totals).sum(-1)
    if metric.kind in COUNTING and metric.per != "image":
        totals = statistics([tag_values(part, totals) for part in components(metric)]).sum(-1)
    means = formulas.divide(totals[..., ::2], totals[..., 1::2])
    if metric.of != "means":
        return means[..., 0]
    return formulas.harmonic_mean(means[..., 0], means[..., 1], metric.beta)
