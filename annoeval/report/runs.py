"""Several training runs of one system: their mean and deviation, with intervals and tests.

Resampling the images says nothing of another run, so these go by the spread of the runs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from annoeval.report.estimates import Measured, Slice, Uncertainty, summarise
from annoeval.report.resampling import Method
from annoeval.report.student import critical_value, two_sided_p


class Means(NamedTuple):
    """Each system's mean over its runs."""

    whole: Slice
    slices: dict[str, Slice]

    def to_dict(self) -> dict[str, object]:
        slices = {label: asdict(part) for label, part in self.slices.items()}
        return {**asdict(self.whole), "slices": slices}


def means_of(
    whole: Slice, slices: dict[str, Slice], runs: dict[str, list[str]], method: Method
) -> Means:
    sliced = _over_runs(list(slices.values()), runs, method)
    return Means(_over_runs([whole], runs, method)[0], dict(zip(slices, sliced, strict=True)))


def _over_runs(
    parts: Sequence[Slice], runs: Mapping[str, list[str]], method: Method
) -> list[Slice]:
    """From the scores of each run to those of each system. The parts' tests are one family."""
    if not parts:
        return []
    measured = []
    for part in parts:
        # For each system, by metric and run.
        scores = [np.column_stack([_scores(part, run) for run in own]) for own in runs.values()]
        rows = [[_spread(each, method) for each in own] for own in scores]
        for own, row in zip(scores[1:], rows[1:], strict=True):
            for ours, baseline, found in zip(own, scores[0], row, strict=True):
                _add_welch_test(found, ours, baseline, method)
        means = np.array([own.mean(axis=1) for own in scores])
        measured.append(Measured(part.count, means, rows))
    return summarise(measured, list(runs), parts[0].metrics, method)


def _scores(part: Slice, run: str) -> np.ndarray:
    return np.array([each.score for each in part.scores[run].values()], float)


def _spread(scores: np.ndarray, method: Method) -> Uncertainty:
    if np.isnan(scores).any():
        return Uncertainty()
    if len(scores) == 1:
        return Uncertainty(withheld="one run does not show how runs vary")
    if np.ptp(scores) == 0:
        return Uncertainty(deviation=0, withheld="the runs do not differ")
    interval = _t_interval(scores.mean(), _variance_of_mean(scores), len(scores) - 1, method)
    return Uncertainty(interval, deviation=scores.std(ddof=1))


def _add_welch_test(
    found: Uncertainty, ours: np.ndarray, baseline: np.ndarray, method: Method
) -> None:
    gap = ours.mean() - baseline.mean()
    found.withheld = found.withheld or _spread(baseline, method).withheld
    if found.withheld or np.isnan(gap):
        return
    variances = np.array([_variance_of_mean(ours), _variance_of_mean(baseline)])
    freedoms = np.array([len(ours), len(baseline)]) - 1
    variance = variances.sum()
    freedom = variance**2 / np.sum(variances**2 / freedoms)  # Satterthwaite's.
    found.difference_interval = _t_interval(gap, variance, freedom, method)
    found.p = max(two_sided_p(gap / variance**0.5, freedom), method.least_p)


def _variance_of_mean(scores: np.ndarray) -> float:
    return float(scores.var(ddof=1) / len(scores))


def _t_interval(
    value: float, variance: float, freedom: float, method: Method
) -> tuple[float, float]:
    margin = critical_value(method.confidence, freedom) * variance**0.5
    return value - margin, value + margin
