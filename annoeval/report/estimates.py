"""Each system's scores on one set of images, with intervals and tests against the first."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annoeval.report.resampling import Method, Sample, deviations, difference, holm, p_value

# On fewer images, the bootstrap test tells equal systems apart far more often than its p says.
FEWEST_FOR_BOOTSTRAP = 20


@dataclass(frozen=True)
class Estimate:
    """One score of one system, with its interval and its test against the baseline.

    Values are not multiplied by 100. What is undefined is None, and so are the baseline's own
    difference and p-values.

    Attributes:
        score: The score.
        low: The lower end of its interval.
        high: The upper end of its interval.
        difference: The score minus the baseline's.
        difference_low: The lower end of the difference's interval.
        difference_high: The upper end of the difference's interval.
        p: The two-sided p-value of the difference.
        p_holm: `p` after Holm's correction over the systems.
        p_text: `p_holm` as tables show it: "0.038", or "≤0.001" if it is only a bound.
        withheld: The reason, if a score has no interval or no p-value.
        deviation: The standard deviation of the runs, if the score is their mean.
    """

    score: float | None
    low: float | None
    high: float | None
    difference: float | None
    difference_low: float | None
    difference_high: float | None
    p: float | None
    p_holm: float | None
    p_text: str | None
    withheld: str | None
    deviation: float | None = None

    @property
    def lacks_test(self) -> bool:
        return self.difference is not None and self.p is None


@dataclass(frozen=True)
class Slice:
    """Every system's estimates on one set of images.

    Attributes:
        count: The number of images.
        scores: `scores[system][metric]` is an `Estimate`.
        withheld: A sentence for each reason why an interval or a p-value is lacking.
    """

    count: int
    scores: dict[str, dict[str, Estimate]]
    withheld: list[str]

    @property
    def metrics(self) -> list[str]:
        return list(next(iter(self.scores.values())))

    def joined(self, other: "Slice") -> "Slice":
        """With further scores of the same systems on the same images."""
        scores = {system: own | other.scores[system] for system, own in self.scores.items()}
        return Slice(self.count, scores, _withheld(scores))


@dataclass
class Uncertainty:
    """Of one system's score, and of its difference from the baseline's. NaN is undefined."""

    interval: tuple[float, float] = (np.nan, np.nan)
    difference_interval: tuple[float, float] = (np.nan, np.nan)
    p: float = np.nan
    withheld: str | None = None
    deviation: float = np.nan


class Measured(NamedTuple):
    images: int
    scores: np.ndarray  # By system and metric, as are the rows.
    rows: list[list[Uncertainty]]


# `by_bootstrap` for a sample of captions, or `by_jackknife` for one of tags.
Measure = Callable[..., list[list[Uncertainty]]]


def estimate(
    samples: Iterable[tuple[Sample, np.ndarray]],
    measure: Measure,
    systems: list[str],
    metrics: list[str],
    method: Method,
) -> list[Slice]:
    """Each sample comes with its scores. A metric's tests in all samples are one family."""
    measured = [
        Measured(len(sample), scores, measure(sample, scores, metrics, method))
        for sample, scores in samples
    ]
    return summarise(measured, systems, metrics, method)


def summarise(
    measured: list[Measured], systems: list[str], metrics: list[str], method: Method
) -> list[Slice]:
    p = np.array([[[each.p for each in row] for row in rows] for _, _, rows in measured])
    p = p.reshape(-1, len(metrics))
    adjusted = np.transpose([holm(family) for family in p.T]).reshape(
        -1, len(systems), len(metrics)
    )
    slices = []
    for (count, scores, rows), p_holm in zip(measured, adjusted, strict=True):
        gaps = difference(scores, scores[0])
        gaps[0] = np.nan
        estimates = {
            system: {
                metric: _estimate(scores[s, m], gaps[s, m], rows[s][m], p_holm[s, m], method)
                for m, metric in enumerate(metrics)
            }
            for s, system in enumerate(systems)
        }
        slices.append(Slice(count, estimates, _withheld(estimates)))
    return slices


def _estimate(
    score: float, gap: float, found: Uncertainty, p_holm: float, method: Method
) -> Estimate:
    def defined(value: float) -> float | None:
        return float(value) if math.isfinite(value) else None

    return Estimate(
        score=defined(score),
        low=defined(found.interval[0]),
        high=defined(found.interval[1]),
        difference=defined(gap),
        difference_low=defined(found.difference_interval[0]),
        difference_high=defined(found.difference_interval[1]),
        p=defined(found.p),
        p_holm=defined(p_holm),
        p_text=_p_text(p_holm, is_bound=found.p <= method.least_p),
        withheld=found.withheld,
        deviation=defined(found.deviation),
    )


def _withheld(scores: dict[str, dict[str, Estimate]]) -> list[str]:
    metrics: dict[str, list[str]] = {}
    for estimates in scores.values():
        for metric, each in estimates.items():
            if each.withheld:
                metrics.setdefault(each.withheld, []).append(metric)
    return [f"n/a for {', '.join(dict.fromkeys(names))}: {why}." for why, names in metrics.items()]


def _p_text(p: float, is_bound: bool) -> str | None:
    if math.isnan(p):
        return None
    if is_bound:  # Rounded up, so that it stays true.
        return f"≤{math.ceil(round(1000 * p, 9)) / 1000:.3f}"
    return "<0.001" if p < 0.0005 else f"{p:.3f}"


def by_bootstrap(
    sample: Sample, scores: np.ndarray, metrics: list[str], method: Method
) -> list[list[Uncertainty]]:
    """By system and metric."""
    rows = [[Uncertainty() for _ in metrics] for _ in scores]
    if len(sample) < 2:
        return rows
    draws, gaps = method.bootstrap(sample), difference(scores, scores[0])
    for system, row in enumerate(rows):
        swaps = method.swaps(sample, system)
        for at in np.flatnonzero(np.isfinite(scores[system])):
            name, found, gap = metrics[at], row[at], gaps[system, at]
            if np.isnan(draws[:, system, at]).all():
                found.withheld = "it follows from no sum over images, so it cannot be resampled"
                continue
            found.interval = method.interval(draws[:, system, at])
            if system and np.isfinite(gap):
                paired = difference(draws[:, system, at], draws[:, 0, at])
                found.difference_interval = method.interval(paired)
                if name in swaps or len(sample) >= FEWEST_FOR_BOOTSTRAP:
                    found.p = p_value(gap, swaps.get(name, deviations(paired)), scores[system, at])
    return rows
