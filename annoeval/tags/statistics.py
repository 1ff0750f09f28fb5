"""Slices and resamples of an evaluation, as `annoeval.statistics` describes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from annoeval.records import ImageId
from annoeval.result import Result
from annoeval.statistics import Rows
from annoeval.tags import counting
from annoeval.tags.dense import Dense
from annoeval.tags.evaluation import Evaluation
from annoeval.tags.names import COUNTING, TagMetric
from annoeval.tags.scorer import result_of
from annoeval.tags.totals import finish, median
from annoeval.tags.weighted import map_totals

_WEIGHTED_CELLS = 1 << 22  # Draws times tags in one batch.
_MOST_POOLED = 1 << 24  # Cells of one ranking. `map_totals` has a table with a row for each.


@dataclass(frozen=True, eq=False)
class TagStatistics:
    evaluation: Evaluation
    metrics: list[TagMetric]

    @property
    def image_ids(self) -> Sequence[ImageId]:
        return self.evaluation.ids

    def result(self) -> Result:
        return result_of(self.evaluation, self.metrics)

    def take(self, images: np.ndarray) -> "TagStatistics":
        return replace(self, evaluation=self.evaluation.take(images))

    def scores(self) -> np.ndarray:
        return self.resampled(np.ones((1, len(self.image_ids)), np.int32))[0]

    def resampled(self, weights: np.ndarray) -> np.ndarray:
        """Means over images, counting metrics and plain MAP reuse one ranking for all draws.

        The other metrics that rank images are computed afresh for each.
        """
        step = max(_WEIGHTED_CELLS // max(len(self.evaluation.tags), 1), 1)
        batches = (weights[start : start + step] for start in range(0, len(weights), step))
        return np.vstack([np.column_stack(list(self._by_metric(batch))) for batch in batches])

    def additive_rows(self) -> Rows:
        """Only for means over images. docs/compare.md says why no other score is swapped."""
        means = (each for each in self.metrics if each.per == "image" and each.kind != "MedR")
        return {str(metric): self.evaluation.image_statistics(metric) for metric in means}

    def pooled(self, totals: Rows) -> dict[str, np.ndarray]:
        return {name: finish(self.evaluation.resolve(name), rows) for name, rows in totals.items()}

    def _by_metric(self, weights: np.ndarray) -> Iterator[np.ndarray | list[float]]:
        as_floats, turned = cache(lambda: weights.astype(float)), cache(lambda: _by_image(weights))
        evaluation, counts = self.evaluation, {}
        for metric in map(evaluation.resolve, self.metrics):
            if evaluation.lacks_threshold(metric):
                yield np.full(len(weights), np.nan)
            elif metric.per == "image" and metric.kind == "MedR":
                yield [median(np.repeat(evaluation.values(metric), row)) for row in weights]
            elif metric.per == "image":
                yield finish(metric, as_floats() @ evaluation.image_statistics(metric))
            elif metric.kind in COUNTING:
                if (selection := counting.selection(metric)) not in counts:
                    counts[selection] = counting.tag_counts(evaluation, metric, turned())
                yield finish(metric, counts[selection])
            elif _can_weigh(evaluation, metric):
                yield finish(metric, map_totals(evaluation, metric, turned()))
            else:
                images = np.arange(len(self.image_ids))
                yield [evaluation.take(np.repeat(images, row)).score(metric) for row in weights]


def _can_weigh(evaluation: Evaluation, metric: TagMetric) -> bool:
    scores = evaluation.scores
    too_long = (
        metric.per == "all" and isinstance(scores, Dense) and scores.matrix.size > _MOST_POOLED
    )
    return (metric.kind, metric.k, metric.interp) == ("MAP", None, "none") and not too_long


def _by_image(weights: np.ndarray) -> np.ndarray:
    """Turned, and in bytes if they fit: the processor adds 32 of those at once."""
    return np.ascontiguousarray(weights.astype(np.uint8 if weights.max() < 256 else np.int32).T)
