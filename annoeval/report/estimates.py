"""Each system's scores on one set of images, with intervals and tests against the first."""

import math
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np

from annoeval.report.resampling import Interval, Method, difference, holm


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
    p_holm: float | None = None
    p_text: str | None = None
    withheld: str | None = None
    deviation: float | None = None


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

    @property
    def withheld(self) -> list[str]:
        reasons: dict[str, list[str]] = {}
        for own in self.scores.values():
            for metric, each in own.items():
                if each.withheld and metric not in reasons.setdefault(each.withheld, []):
                    reasons[each.withheld].append(metric)
        return [f"n/a for {', '.join(metrics)}: {why}." for why, metrics in reasons.items()]

    def to_dict(self) -> dict[str, object]:
        return {**asdict(self), "withheld": self.withheld}


class Parts(NamedTuple):
    """The estimates on all images, and on each slice."""

    whole: Slice
    slices: dict[str, Slice]

    def add_holm(self, method: Method) -> None:
        """A metric's tests on all images are one family, and those in the slices are another."""
        for family in ([self.whole], self.slices.values()):
            systems = [own for part in family for own in part.scores.values()]
            for metric in next(iter(self.whole.scores.values())):
                tested = [own for own in systems if own[metric].p is not None]
                adjusted = holm(np.array([own[metric].p for own in tested]))
                for own, p in zip(tested, adjusted.tolist(), strict=True):
                    text = _p_text(p, is_bound=(own[metric].p or 0) <= method.least_p)
                    own[metric] = replace(own[metric], p_holm=p, p_text=text)

    def to_dict(self) -> dict[str, object]:
        slices = {label: part.to_dict() for label, part in self.slices.items()}
        return {**self.whole.to_dict(), "slices": slices}


def _p_text(p: float, is_bound: bool) -> str:
    if is_bound:  # Rounded up, so that it stays true.
        return f"≤{math.ceil(round(1000 * p, 9)) / 1000:.3f}"
    return "<0.001" if p < 0.0005 else f"{p:.3f}"


@dataclass
class Uncertainty:
    """Of one system's score, and of its difference from the baseline's. NaN is undefined."""

    interval: Interval = (np.nan, np.nan)
    difference_interval: Interval = (np.nan, np.nan)
    p: float = np.nan
    withheld: str | None = None
    deviation: float = np.nan


def estimates(
    scores: np.ndarray, rows: list[list[Uncertainty]], metrics: list[str]
) -> list[dict[str, Estimate]]:
    """By system and metric, as `scores` and `rows` are."""
    gaps = difference(scores, scores[0])
    gaps[0] = np.nan
    systems = zip(scores, gaps, rows, strict=True)
    return [dict(zip(metrics, map(_estimate, *system), strict=True)) for system in systems]


def _estimate(score: float, gap: float, found: Uncertainty) -> Estimate:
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
        withheld=found.withheld,
        deviation=defined(found.deviation),
    )


def over_runs(part: Slice, runs: dict[str, list[str]], method: Method) -> Slice:
    """Each system's mean. Resampled images say nothing of another run, so its spread decides."""
    metrics = list(next(iter(part.scores.values())))
    # For each system, by metric and run.
    scores = [
        np.array([[part.scores[run][metric].score for run in own] for metric in metrics], float)
        for own in runs.values()
    ]
    rows = [[_spread(each, method) for each in scores[0]]]
    for own in scores[1:]:
        rows.append([_welch(*pair, method) for pair in zip(own, scores[0], strict=True)])
    means = estimates(np.array([own.mean(axis=1) for own in scores]), rows, metrics)
    return Slice(part.count, dict(zip(runs, means, strict=True)))


def _spread(scores: np.ndarray, method: Method) -> Uncertainty:
    if np.isnan(scores).any():
        return Uncertainty()
    if len(scores) == 1:
        return Uncertainty(withheld="one run does not show how runs vary")
    if np.ptp(scores) == 0:
        return Uncertainty(deviation=0, withheld="the runs do not differ")
    deviation = scores.std(ddof=1)
    interval = method.t_interval(scores.mean(), deviation / len(scores) ** 0.5, len(scores) - 1)
    return Uncertainty(interval, deviation=deviation)


def _welch(ours: np.ndarray, baseline: np.ndarray, method: Method) -> Uncertainty:
    """The spread of `ours`, with Welch's t test against the baseline's runs."""
    found, gap = _spread(ours, method), ours.mean() - baseline.mean()
    found.withheld = found.withheld or _spread(baseline, method).withheld
    if found.withheld or np.isnan(gap):
        return found
    counts = np.array([len(ours), len(baseline)])
    variances = np.array([ours.var(ddof=1), baseline.var(ddof=1)]) / counts
    error = variances.sum() ** 0.5
    freedom = error**4 / np.sum(variances**2 / (counts - 1))  # Satterthwaite's.
    found.difference_interval = method.t_interval(gap, error, freedom)
    found.p = method.t_test(gap / error, freedom)
    return found
