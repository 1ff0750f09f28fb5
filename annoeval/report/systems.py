"""What comparing captions and comparing tags share: scores to resample, and the systems' names."""

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from annoeval.errors import InputError, some
from annoeval.io.files import is_path
from annoeval.records import Ids
from annoeval.report.estimates import Estimate, Uncertainty, estimates
from annoeval.report.resampling import Method, Sample, Test, deviations, difference, p_value
from annoeval.result import Result

# On fewer images, the bootstrap test tells equal systems apart far more often than its p says.
FEWEST_FOR_BOOTSTRAP = 20

# Which of two scores wins. None if a score only describes, as a length does.
Better = Literal["higher", "lower"] | None


@dataclass(frozen=True, eq=False)
class Scores:
    """Scores of every system that are resampled together: those that `better` names."""

    sample: Sample
    results: list[Result]
    better: dict[str, Better]

    intervals = "bootstrap"

    def estimates(
        self, images: np.ndarray | None, method: Method, alone: bool
    ) -> list[dict[str, Estimate]]:
        """By system, on all images or on a slice, which may be scored `alone`."""
        sample, scores = self.whole() if images is None else self.part(images, alone)
        return estimates(scores, self.measure(sample, scores, method), list(self.better))

    def whole(self) -> tuple[Sample, np.ndarray]:
        """A sample, and its scores by system and metric."""
        scores = [[result.scores[name] for name in self.better] for result in self.results]
        return self.sample, np.array(scores, float)

    def part(self, images: np.ndarray, alone: bool) -> tuple[Sample, np.ndarray]:
        """What is undefined on the whole is so here too."""
        part, undefined = self.sample.take(images), np.isnan(self.whole()[1])
        return part, np.where(undefined, np.nan, [each.scores() for each in part.systems])

    def measure(
        self, sample: Sample, scores: np.ndarray, method: Method
    ) -> list[list[Uncertainty]]:
        """By system and metric."""
        names = list(self.better)
        rows = [[Uncertainty() for _ in names] for _ in scores]
        if len(sample) < 2:
            return rows
        draws, gaps = method.bootstrap(sample), difference(scores, scores[0])
        for system, row in enumerate(rows):
            swaps = method.randomised(sample, system)
            for at in np.flatnonzero(np.isfinite(scores[system])):
                name, found, gap = names[at], row[at], gaps[system, at]
                if np.isnan(draws[:, system, at]).all():
                    found.withheld = "it follows from no sum over images, so it cannot be resampled"
                    continue
                found.interval = method.interval(draws[:, system, at])
                if system and np.isfinite(gap):
                    paired = difference(draws[:, system, at], draws[:, 0, at])
                    found.difference_interval = method.interval(paired)
                    if name in swaps or len(sample) >= FEWEST_FOR_BOOTSTRAP:
                        null = swaps.get(name, deviations(paired))
                        found.p = p_value(gap, null, scores[system, at])
        return rows

    def tests(self, test: Test) -> dict[str, str]:
        """By metric. Randomisation needs statistics that add up over images."""
        baseline = self.sample.systems[0]
        pooled = baseline.pooled({key: rows[:1] for key, rows in baseline.additive_rows().items()})
        swapped = pooled if test == "randomisation" else {}
        return {name: test if name in swapped else self.intervals for name in self.better}


@dataclass(frozen=True, eq=False)
class Systems(Scores, ABC):
    """One task's systems on the same images, with what the page shows of them."""

    images: Ids
    notes: list[str]
    lead: str  # The score by which the page first orders the images.
    held_fixed: Sequence[str]  # What the scores take from all images, as CIDEr does its IDF.

    @abstractmethod
    def per_image(self) -> dict[str, np.ndarray]:
        """By metric, a row for each system."""

    @abstractmethod
    def page_data(self, listed: np.ndarray) -> dict[str, object]:
        """What the page shows of each of the listed images."""

    def page_summary(self, images: np.ndarray | None) -> dict[str, object]:
        """The task's own charts and tables, on a slice of `images` or on all."""
        return {}


def name_systems(
    systems: Any, names: Sequence[str] | None = None
) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """Each source under a label of its own, and each system's name with the labels of its runs.

    A path is named by as little of it as tells it from the others.
    """
    if isinstance(systems, Mapping):
        systems, names = list(systems.values()), names or list(systems)
    listed = list(systems) if isinstance(systems, list | tuple) else [systems]
    if not listed:
        raise InputError("there is no system to compare")
    if names is None:
        choices = zip(*(_names(source, n) for n, source in enumerate(listed, 1)), strict=True)
        names = next(choice for choice in choices if len(set(choice)) == len(choice))
    if len(names) != len(listed):
        raise InputError(f"{len(names)} names for {len(listed)} systems: give each system a name")
    counts, labels = Counter(map(str, names)), []
    runs: dict[str, list[str]] = {name: [] for name in counts}
    for name in map(str, names):
        labels.append(f"{name} (run {len(runs[name]) + 1})" if counts[name] > 1 else name)
        runs[name].append(labels[-1])
    if repeated := [label for label, count in Counter(labels).items() if count > 1]:
        raise InputError(f"{some(repeated)} names both a system and a run: rename the system")
    return dict(zip(labels, listed, strict=True)), runs


def _names(source: Any, number: int) -> list[str]:
    """From the shortest to one that is sure to be distinct."""
    if not is_path(source):
        return [f"system {number}"] * 8
    path = Path(os.fspath(source))
    short = path.name.partition("#")[2] or Path(path.name.removesuffix(".gz")).stem
    tails = (str(Path(*path.parts[-depth:])) for depth in range(1, 6))
    return [short, path.parent.name or short, *tails, f"{short} ({number})"]


def on_shared_images(systems: list[Any], total: int, notes: list[str]) -> list[Any]:
    """Each on the images that all have, of the `total` that were to be predicted."""
    shared = set.intersection(*(set(each.ids) for each in systems))
    if not shared:
        raise InputError("no image has a prediction from every system, so they cannot be compared")
    if all(len(each.ids) == len(shared) for each in systems):
        return systems
    notes.append(
        f"{total - len(shared):,} of the {total:,} images lack a prediction from some system, "
        "and are left out for all"
    )
    return [each.take(np.flatnonzero([image in shared for image in each.ids])) for each in systems]
