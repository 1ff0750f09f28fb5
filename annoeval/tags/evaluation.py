"""From paired scores and truth to each metric's values and score."""

from dataclasses import dataclass, replace

import numpy as np

from annoeval.tags import counting, ranking
from annoeval.tags.dense import stacked
from annoeval.tags.entries import Entries
from annoeval.tags.names import COUNTING, GIVEN, TagMetric, parse_metric
from annoeval.tags.paired import PairedTags
from annoeval.tags.totals import apply_empty, components, finish, median, statistics, tag_values


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation(PairedTags):
    """Made by `evaluate`. Metrics are names or `TagMetric`s.

    `score` and `values` serve every metric. For shards, add up `totals` and call `finish`.
    """

    def score(self, name: str | TagMetric) -> float:
        """NaN if no item counts. MedR is inf if most items retrieve nothing relevant."""
        metric = self.resolve(name)
        if self.lacks_threshold(metric):
            return np.nan
        if metric.kind == "MedR":
            return median(self.values(metric))
        return float(finish(metric, self.totals(metric)))

    def values(self, name: str | TagMetric) -> np.ndarray:
        """The value of each image, of each tag of the vocabulary, or the one pooled value.

        NaN marks an item that is left out. For an F1 of means, these are the items' own F1.
        """
        metric = self.resolve(name)
        return self.keep(("values", metric), lambda: self._values(metric))

    def totals(self, name: str | TagMetric) -> np.ndarray:
        """Sums for `finish`, which add up over shards of images that share one vocabulary.

        Ranking metrics with `per=tag` add up over blocks of tags instead, each with every image.
        MedR and pooled rankings do not add up; MedR is the median of the shards' `values`.
        """
        metric = self.resolve(name)
        if metric.kind in COUNTING and metric.per != "image":
            key = "counts", counting.selection(metric)
            return self.keep(key, lambda: counting.tag_counts(self, metric)[0])
        return self.keep(("totals", metric), lambda: self.image_statistics(metric).sum(0))

    def image_statistics(self, name: str | TagMetric) -> np.ndarray:
        """A row for each item of a mean, such as an image. `finish` scores any sum of rows."""
        metric = self.resolve(name)
        rows = statistics([self.values(part) for part in components(metric)])
        # The Hamming loss is a share of all labels, so an image weighs as many as it has.
        return (rows * self.sizes(0) if metric.kind == "Hamming" else rows).T

    def left_out(self, name: str | TagMetric) -> tuple[int, int]:
        """For how many images or tags the metric is undefined, and how many there are."""
        metric = self.resolve(name)
        undefined = np.any([np.isnan(self.values(part)) for part in components(metric)], axis=0)
        if metric.per == "all" or self.lacks_threshold(metric):
            return 0, undefined.size
        return int(undefined.sum()), undefined.size

    def resolve(self, name: str | TagMetric) -> TagMetric:
        """The metric, with this evaluation's rules and threshold where it names none."""
        metric = name if isinstance(name, TagMetric) else parse_metric(name)
        uncut = metric.kind in COUNTING and not metric.k and metric.threshold is None
        if uncut and self.threshold is not None:
            metric = replace(metric, threshold=GIVEN)
        # No community lets order or an empty tag into ROC AUC.
        ties, empty = ("expected", "skip") if metric.kind == "AUC" else (self.ties, self.empty)
        return replace(metric, ties=metric.ties or ties, empty=metric.empty or empty)

    def lacks_threshold(self, metric: TagMetric) -> bool:
        """Then the metric is undefined."""
        return metric.threshold == GIVEN and self.threshold is None and self.precision is not None

    def predicts(self, name: str | TagMetric) -> bool:
        """Whether a counting metric takes any score as a prediction."""
        metric = self.resolve(name)
        if metric.per != "image":  # These counts are at hand.
            return bool(self.totals(metric)[1].any())
        return bool(counting.predicted(self, metric).any())

    def pooled(self, metric: TagMetric) -> tuple[Entries, Entries]:
        """The scored cells that the metric ranks, and the relevant ones."""
        truth = self.relevant(metric)
        return stacked(list(self.ranked_scores(metric).parts(0)), truth.shape), truth

    def _values(self, metric: TagMetric) -> np.ndarray:
        truth, axis = self.relevant(metric), metric.axis
        if self.lacks_threshold(metric):
            count = self.in_vocabulary.sum() if axis == 1 else truth.query_count(axis)
            return np.full(count, np.nan)
        if metric.kind in COUNTING and axis != 0:
            return tag_values(metric, self.totals(metric))
        if metric.kind in COUNTING:
            values = counting.image_values(self, metric)
        elif metric.kind == "AUC":
            values = self._roc_area(metric)
        elif metric.kind == "NDCG":
            values = ranking.ndcg(truth, axis, self.ranks(metric, axis), metric)
        elif metric.kind == "MAP":
            values = ranking.average_precision(self.groups(metric), metric)
        else:
            values = ranking.first_hit(self.groups(metric), metric)
        values = apply_empty(metric, values, truth.counts(axis))
        if metric.empty == "answered" and axis == 0:
            values = np.where(self.lengths() > 0, values, np.nan)
        return values[self.in_vocabulary] if axis == 1 else values

    def _roc_area(self, metric: TagMetric) -> np.ndarray:
        groups, sizes = self.groups(metric), self.sizes(metric.axis, ranked=True)
        found, listed = groups.sum(groups.hits), sizes
        if (found < groups.support).any():  # Only then does it matter what else is unlisted.
            parts = self.ranked_scores(metric).parts(0)
            listed = sum((part.counts(metric.axis) for part in parts), np.zeros_like(sizes))
        return ranking.roc_area(ranking.misordered(groups), groups.support, found, listed, sizes)
