"""The statistics behind intervals and tests: resampled images, Student's t and Holm's method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, get_args

import numpy as np

from annoeval.backports import Self
from annoeval.errors import InputError, option_name
from annoeval.statistics import Rows, Statistics
from annoeval.store.progress import progress

Test = Literal["randomisation", "bootstrap"]
Interval = tuple[float, float]
MOST_RESAMPLES = 100_000
# Weights are drawn this many at a time, so that memory does not grow with the resamples.
_CELLS = 1 << 23
_MOST_DRAWS = 4096
# A standard error takes fewer draws than a percentile does, for the same precision.
_RESAMPLES_PER_GROUP = 5
_ANGLES = np.linspace(0, np.pi / 2, 1 << 14)


@dataclass(frozen=True, eq=False)
class Sample:
    """Systems scored on the same images. The first is the baseline."""

    systems: Sequence[Statistics]

    def __len__(self) -> int:
        return len(self.systems[0].image_ids)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """By draw, system and metric, where `weights[draw]` says how often each image counts."""
        return np.stack([each.resampled(weights) for each in self.systems], axis=1)

    def take(self, images: np.ndarray) -> Self:
        return replace(self, systems=[each.take(images) for each in self.systems])


@dataclass(frozen=True)
class Method:
    test: Test = "randomisation"
    resamples: int = 1000
    confidence: float = 0.95
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("test", self.test, Test)
        if not 0.5 <= self.confidence < 1:
            raise InputError(
                f"{option_name('confidence')} is a share such as 0.95, not {self.confidence}"
            )
        least = round(5 / (1 - self.confidence))
        if not least <= self.resamples <= MOST_RESAMPLES:
            raise InputError(
                f"{option_name('resamples')} must be from {least:,} to {MOST_RESAMPLES:,} at a "
                f"confidence of {self.confidence}, not {self.resamples:,}"
            )
        if self.seed < 0:
            raise InputError(f"{option_name('seed')} cannot be negative")

    @property
    def least_p(self) -> float:
        return 1 / (1 + self.resamples)

    def groups(self, images: int) -> int:
        """How many groups the jackknife deals the images into."""
        return min(images, self.resamples // _RESAMPLES_PER_GROUP)

    def jackknife(self, sample: Sample) -> np.ndarray:
        """Scores by group, system and metric, with each random group of images left out in turn."""
        count, groups = len(sample), self.groups(len(sample))
        group_of = np.random.default_rng([self.seed, 2]).permutation(count) % groups
        kept = (group_of != np.c_[batch] for batch in _batches(groups, count))
        return np.concatenate([sample.scores(each.astype(np.int32)) for each in kept])

    def bootstrap(self, sample: Sample) -> np.ndarray:
        """Scores by draw, system and metric. All systems get the same draws."""
        random, count = np.random.default_rng([self.seed, 0]), len(sample)
        found = []
        for draws in _batches(self.resamples, count):
            weights = np.empty((len(draws), count), np.int32)
            for row in weights:
                row[:] = np.bincount(random.integers(count, size=count), minlength=count)
            found.append(sample.scores(weights))
        return np.concatenate(found)

    def randomised(self, sample: Sample, system: int) -> Rows:
        """By metric, differences from the baseline when a coin decides which output is whose."""
        if system == 0 or self.test != "randomisation":
            return {}
        random, count = np.random.default_rng([self.seed, 1]), len(sample)
        ours, theirs = sample.systems[0].additive_rows(), sample.systems[system].additive_rows()
        gaps = {name: theirs[name] - rows for name, rows in ours.items()}
        moves: dict[str, list[np.ndarray]] = {name: [] for name in gaps}
        for draws in _batches(self.resamples, count) if gaps else ():
            coins = random.integers(256, size=(len(draws), (count + 7) // 8), dtype=np.uint8)
            swapped = np.unpackbits(coins, axis=1, count=count).astype(float)
            for name, gap in gaps.items():
                moves[name].append(swapped @ gap)
        # Where no statistic is negative, a total less its parts can still round to that.
        least = {name: np.minimum(ours[name], theirs[name]).clip(max=0).sum(0) for name in gaps}

        def scores(rows: Rows, sign: int) -> Rows:
            totals = {name: rows[name].sum(0) + sign * np.vstack(moves[name]) for name in gaps}
            return sample.systems[0].pooled({name: totals[name].clip(least[name]) for name in gaps})

        baseline, other = scores(ours, 1), scores(theirs, -1)
        return {metric: other[metric] - baseline[metric] for metric in baseline}

    def interval(self, draws: np.ndarray) -> Interval:
        """Percentiles of the draws in which the score is defined."""
        tail = (1 - self.confidence) / 2
        low, high = np.nanquantile(draws, [tail, 1 - tail], method="inverted_cdf")
        return low, high

    def t_interval(self, value: float, error: float, freedom: float) -> Interval:
        t = np.tan(np.interp(self.confidence, _student(freedom), _ANGLES)) * freedom**0.5
        return value - t * error, value + t * error

    def t_test(self, t: float, freedom: float) -> float:
        """The two-sided p. The far tail is no more to be trusted than that of the resamples."""
        within = np.interp(np.arctan(abs(t) / freedom**0.5), _ANGLES, _student(freedom))
        return max(1 - float(within), self.least_p)


def check_choice(name: str, value: str, literal: object) -> None:
    if value not in (choices := get_args(literal)):
        raise InputError(f"{option_name(name)} is {' or '.join(choices)}, not {value!r}")


@lru_cache(maxsize=4)
def _student(freedom: float) -> np.ndarray:
    """The distribution of arctan(|t| / sqrt(freedom)), which is too little to load SciPy for."""
    density = np.cos(_ANGLES) ** (freedom - 1)
    areas = np.append(0, np.cumsum(density[1:] + density[:-1]))
    return areas / areas[-1]


def _batches(draws: int, images: int) -> Iterator[range]:
    step = min(max(_CELLS // images, 1), _MOST_DRAWS)
    with progress("resampling", draws, " draws") as bar:
        for done in range(0, draws, step):
            batch = range(done, min(done + step, draws))
            yield batch
            bar.update(len(batch))


def difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # Both median ranks may be infinite.
        return first - second


def deviations(draws: np.ndarray) -> np.ndarray:
    """From the median of those in which the score is defined."""
    return draws - np.nanquantile(draws, 0.5, method="inverted_cdf")


def p_value(observed: float, null: np.ndarray, scale: float) -> float:
    """Two-sided. The observation counts as a draw, so p is never 0, and rounding breaks no tie."""
    null = null[~np.isnan(null)]
    extreme = np.count_nonzero(np.abs(null) >= abs(observed) - 1e-11 * abs(scale))
    return (1 + extreme) / (1 + len(null))


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's (1979) step-down adjustment of one family of p-values."""
    order, adjusted = np.argsort(p), np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
