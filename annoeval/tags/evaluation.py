"""One system's scores beside the truth, ready for any metric, slice or resample."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from annoeval.errors import InputError, option
from annoeval.kernel.threads import in_chunks
from annoeval.tags import ranking
from annoeval.tags.dense import Dense, stacked
from annoeval.tags.entries import Entries, Ranks
from annoeval.tags.formulas import divide, hamming_loss
from annoeval.tags.names import COUNTING, GIVEN, TagMetric, parse_metric
from annoeval.tags.ranking import TieGroups, slots_within
from annoeval.tags.thresholds import Scale
from annoeval.tags.totals import apply_empty, components, finish, ratio, statistics, tag_values
from annoeval.tags.weighted import by_image, precision_sums, weighted_sums

_AXES = {"image": 0, "tag": 1, "all": None}
_WEIGHTED_CELLS = 1 << 22
_MOST_POOLED = 1 << 24  # cells, which take about 100 bytes each to sort
_LEAST_THREADED = 50_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """Made by `evaluate`. Metrics are names or `TagMetric`s; rankings are computed once and kept.

    `score`, `values` and `resampled` serve every metric. For shards, add up `totals` and call
    `finish`. With `per=tag`, the ranking metrics rank images, so no matrix needs transposing.
    """

    scores: Dense | Entries  # Without the cells that are left out.
    truth: Entries  # The cells with a grade above 0.
    ids: Sequence[Any]
    tags: Sequence[Any]
    # Which tags a mean over tags covers. The others can only be wrong predictions.
    in_vocabulary: np.ndarray
    ties: str = "expected"
    empty: str = "skip"
    # The type of the scores, in which thresholds are compared. None: lists without scores.
    precision: np.dtype | None = None
    scale: Scale = field(default_factory=Scale)
    # The user's: one for all tags, or one for each.
    threshold: float | np.ndarray | None = None
    # Cells that no metric sees.
    ignored: Entries | None = None
    # If not None, the only cells that any metric sees.
    judged: Entries | None = None
    # Cells that rankings leave out, and counting metrics take as false.
    difficult: Entries | None = None
    positional: bool = False  # The ids are only row numbers.
    # Other facts about the images, for slices: one entry per image.
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    # The options that change a score, for the signature.
    settings: Mapping[str, str | None] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    row_name: str = "image"  # What notes call a row.
    # The scores before `masked` left any out. A slice does not keep them.
    unmasked: Dense | Entries | None = None
    _kept: dict[tuple[Any, ...], Any] = field(default_factory=dict, init=False, repr=False)

    def score(self, name: str | TagMetric) -> float:
        """NaN if no item counts. MedR is inf if most items retrieve nothing relevant."""
        metric = self.resolve(name)
        if self.lacks_threshold(metric):
            return np.nan
        if metric.kind == "MedR":
            return _median(self.values(metric))
        return float(finish(metric, self.totals(metric)))

    def values(self, name: str | TagMetric) -> np.ndarray:
        """The value of each image, of each tag of the vocabulary, or the one pooled value.

        NaN marks an item that is left out. For an F1 of means, these are the items' own F1.
        """
        metric = self.resolve(name)
        return self._keep(("values", metric), lambda: self._values(metric))

    def totals(self, name: str | TagMetric) -> np.ndarray:
        """Sums for `finish`, which add up over shards of images that share one vocabulary.

        Ranking metrics with `per=tag` add up over blocks of tags instead, each with every image.
        MedR and pooled rankings do not add up; MedR is the median of the shards' `values`.
        """
        metric = self.resolve(name)
        if metric.kind in COUNTING and metric.per != "image":
            return self._keep(_cut(metric), lambda: self._tag_counts(metric, None)[0])
        return self._statistics(metric).sum(-1)

    def image_statistics(self, name: str | TagMetric) -> np.ndarray:
        """For a mean over images: a row per image. `finish` turns any sum of rows into a score."""
        metric = self.resolve(name)
        if metric.per != "image" or metric.kind == "MedR":
            raise ValueError(f"{name} is not a mean over images")
        return self._statistics(metric).T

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

    def prefetch(self, metrics: Sequence[TagMetric]) -> None:
        """On large input, work out the means over images and the others side by side."""
        sides = [[m for m in metrics if (m.per == "image") == side] for side in (False, True)]
        if all(sides) and len(self.truth) >= _LEAST_THREADED:
            self._true_scores(metrics[0])
            in_chunks(lambda a, b: [self.score(m) for side in sides[a:b] for m in side], 2, 1)

    def take(self, images: np.ndarray) -> "Evaluation":
        """A slice: the images at these positions."""
        rows = images.tolist()
        return replace(
            self,
            columns={name: [cells[row] for row in rows] for name, cells in self.columns.items()},
            scores=self.scores.take(images),
            truth=self.truth.take(images),
            ids=[self.ids[row] for row in rows],
            ignored=self.ignored.take(images) if self.ignored else None,
            judged=None if self.judged is None else self.judged.take(images),
            difficult=self.difficult.take(images) if self.difficult else None,
            unmasked=None,
        )

    def masked(self) -> "Evaluation":
        """Without the scores of the cells that are ignored, or not judged."""
        if self.judged is not None:
            found = replace(self.judged, values=self.scores.scores_of(self.judged))
            return replace(self, scores=found[~np.isnan(found.values)], unmasked=self.scores)
        if self.ignored:
            return replace(self, scores=self.scores.without(self.ignored), unmasked=self.scores)
        return self

    def sizes(self, axis: int | None, ranked: bool = False) -> np.ndarray:
        """How many cells of each query count, listed or not. `ranked`: in a ranking metric."""
        if self.judged is not None:
            sizes = self.judged.counts(axis)
        else:
            images, tags = self.truth.shape
            length = images * tags if axis is None else (tags, images)[axis]
            sizes = np.full(self.truth.query_count(axis), length)
            if self.ignored:
                sizes -= self.ignored.counts(axis)
        return sizes - self.difficult.counts(axis) if ranked and self.difficult else sizes

    def _statistics(self, metric: TagMetric) -> np.ndarray:
        rows = statistics([self.values(part) for part in components(metric)])
        # The Hamming loss is a share of all labels, so an image weighs as many as it has.
        return rows * self.sizes(0) if metric.kind == "Hamming" else rows

    def _values(self, metric: TagMetric) -> np.ndarray:
        truth, axis = self._relevant(metric), _AXES[metric.per]
        if self.lacks_threshold(metric):
            count = self.in_vocabulary.sum() if axis == 1 else truth.query_count(axis)
            return np.full(count, np.nan)
        if metric.kind in COUNTING and axis != 0:
            return tag_values(metric, self.totals(metric))
        support = truth.counts(axis)
        if metric.kind in COUNTING:
            values = self._counted_per_image(metric, support)
        elif metric.kind == "AUC":
            values = self._roc_area(metric, axis)
        elif metric.kind == "NDCG":
            values = ranking.ndcg(truth, axis, self._ranks_of(metric, axis), metric)
        elif metric.kind == "MAP":
            values = ranking.average_precision(self._groups(metric), metric)
        else:
            values = ranking.first_hit(self._groups(metric), metric)
        values = apply_empty(metric, values, support)
        if metric.empty == "answered" and axis == 0:
            values = np.where(self._lengths(-np.inf) > 0, values, np.nan)
        return values[self.in_vocabulary] if axis == 1 else values

    def _relevant(self, metric: TagMetric) -> Entries:
        if metric.rel is None:
            return self.truth
        return self._keep(("rel", metric.rel), lambda: self.truth[self.truth.values >= metric.rel])

    def _true_scores(self, metric: TagMetric) -> np.ndarray:
        truth = self._relevant(metric)
        return self._keep(("scores", metric.rel), lambda: self.scores.scores_of(truth))

    def _keep(self, key: tuple[Any, ...], make: Callable[[], Any]) -> Any:
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    # Counting metrics: what a cut-off or a threshold selects.

    def predicts(self, name: str | TagMetric) -> bool:
        """Whether a counting metric takes any score as a prediction."""
        metric = self.resolve(name)
        if metric.per != "image":  # These counts are at hand.
            return bool(self.totals(metric)[1].any())
        return bool(self._predicted(metric).any())

    def _predicted(self, metric: TagMetric) -> np.ndarray:
        """How many tags a counting metric takes as each image's predictions."""
        threshold = self._threshold(metric)
        if not isinstance(threshold, np.ndarray):
            lengths = self._lengths(threshold)
            return np.minimum(lengths, metric.k or lengths)

        def count() -> np.ndarray:
            counts = np.zeros(len(self.ids))
            for part, chance in self._decisions(metric):
                counts += np.bincount(part.rows, chance, len(counts))
            return counts

        return self._keep(("predicted", metric.k, metric.ties), count)

    def _decisions(self, metric: TagMetric) -> Iterator[tuple[Entries, np.ndarray]]:
        """Block by block: cells that a counting metric may take as predictions, and the chances."""
        threshold = self._threshold(metric)
        for part in self.scores.parts(0, np.min(threshold), metric.k):
            chance = np.ones(len(part))
            if metric.k:
                cells, above, tied = part.ranked(0, self._priority(metric.ties, 0))
                chance[cells] = slots_within(metric.k, above, tied) / tied
            if isinstance(threshold, np.ndarray):
                chance *= part.values >= threshold[part.columns]
            yield part, chance

    def _counted_per_image(self, metric: TagMetric, support: np.ndarray) -> np.ndarray:
        rows = self._relevant(metric).rows
        true_positives = np.bincount(rows, self._retrieved(metric), len(self.ids))
        if metric.kind == "Hamming":
            return hamming_loss(true_positives, self._predicted(metric), support, self.sizes(0))
        if metric.k and metric.threshold is None and metric.over != "listed":
            predicted = np.full(len(self.ids), metric.k)  # Even if the list is shorter.
        else:
            predicted = self._predicted(metric)
        return ratio(metric, true_positives, predicted, support)

    def _retrieved(self, metric: TagMetric) -> np.ndarray:
        """For each relevant cell, the chance that it is among its image's predictions."""
        truth, threshold = self._relevant(metric), self._threshold(metric)
        chance = np.ones(len(truth))
        if metric.k:
            cells, above, tied = self._ranks_of(metric, 0)
            chance[:] = 0
            chance[cells] = slots_within(metric.k, above, tied) / tied
        if isinstance(threshold, np.ndarray):
            chance *= self._true_scores(metric) >= threshold[truth.columns]
        elif threshold > -np.inf or not metric.k:
            chance *= self._true_scores(metric) >= threshold
        return chance

    def _threshold(self, metric: TagMetric) -> float | np.ndarray:
        """The lowest score that a counting metric takes as a prediction: one, or each tag's."""
        if self.precision is None:
            return -np.inf
        if metric.threshold is not None:
            wanted = self.threshold if metric.threshold == GIVEN else metric.threshold
            with np.errstate(over="ignore"):
                rounded = np.array(np.inf if wanted is None else wanted).astype(self.precision)
            return rounded.astype(float) if rounded.ndim else float(rounded)
        if metric.k:
            return -np.inf
        if self.scale.binary:
            return 1.0
        if self.scale.partial:
            return -np.inf
        name = replace(metric, ties="", empty="")
        raise InputError(
            f"every tag has a score, so {name} needs a cut-off or a threshold. Write "
            f"{name}@5, or pass {option('threshold', 0.5)}"
        )

    def _lengths(self, threshold: float) -> np.ndarray:
        return self._keep(("lengths", threshold), lambda: self.scores.lengths(threshold))

    def _tag_counts(self, metric: TagMetric, weights: np.ndarray | None) -> np.ndarray:
        """By draw of weights: true positives, predicted, support, and the log chance of no hit.

        There is a column for each tag of the vocabulary, and a last one for all other tags.
        """
        truth, retrieved = self._relevant(metric), self._retrieved(metric)
        predicted = self._tally(truth[:0], 1, weights)
        for part, chance in self._decisions(metric):
            predicted += self._tally(part, chance, weights)
        true_positives = self._tally(truth, retrieved, weights)
        support = self._tally(truth, 1, weights)
        log_missed = self._tally(truth, np.log(np.maximum(1 - retrieved, 1e-300)), weights)
        return np.stack([true_positives, predicted, support, log_missed], 1)

    def _tally(self, cells: Entries, amounts: Any, weights: np.ndarray | None) -> np.ndarray:
        size = int(self.in_vocabulary.sum())
        slots = np.where(self.in_vocabulary, self.in_vocabulary.cumsum() - 1, size)[cells.columns]
        amounts = np.full(len(cells), amounts, float)
        if weights is None:
            return np.bincount(slots, amounts, size + 1).astype(float)[None]
        return weighted_sums(cells.rows, slots, amounts, size + 1, weights)

    # Ranking metrics: where the relevant items stand.

    def _groups(self, metric: TagMetric) -> TieGroups:
        truth, axis = self._relevant(metric), _AXES[metric.per]
        key = "groups", axis, metric.rel, metric.ties, self._hides(metric)
        return self._keep(key, lambda: TieGroups.of(truth, axis, self._ranks_of(metric, axis)))

    def pooled(self, metric: TagMetric) -> tuple[Entries, Entries]:
        """The scored cells that the metric ranks, and the relevant ones."""
        truth = self._relevant(metric)
        return stacked(list(self._ranked_scores(metric).parts(0)), truth.shape), truth

    def _roc_area(self, metric: TagMetric, axis: int | None) -> np.ndarray:
        groups, sizes = self._groups(metric), self.sizes(axis, ranked=True)
        found, listed = groups.sum(groups.hits), sizes
        if (found < groups.support).any():  # Only then does it matter what else is unlisted.
            parts = self._ranked_scores(metric).parts(0)
            listed = sum((part.counts(axis) for part in parts), np.zeros_like(sizes))
        return ranking.roc_area(ranking.misordered(groups), groups.support, found, listed, sizes)

    def _ranks_of(self, metric: TagMetric, axis: int | None) -> Ranks:
        priority = self._priority(metric.ties, axis)
        hides = self._hides(metric)
        truth, scores = self._relevant(metric), self._true_scores(metric)
        return self._keep(
            ("places", axis, metric.rel, priority is not None and metric.ties, hides),
            lambda: self._ranked_scores(metric).ranks_of(truth, axis, priority, scores),
        )

    def _priority(self, ties: str, axis: int | None) -> np.ndarray | None:
        if axis is None or ties in ("expected", "grouped"):
            return None
        names = self.ids if axis else self.tags
        if ties == "first":
            return np.arange(len(names))
        if self.positional if axis else isinstance(names, range):
            return -np.array(names)
        return self._keep(
            ("names", axis),
            lambda: -np.argsort(sorted(range(len(names)), key=lambda at: str(names[at]))),
        )

    def _ranked_scores(self, metric: TagMetric) -> Dense | Entries:
        if self.difficult and self._hides(metric):
            return self.scores.without(self.difficult)
        return self.scores

    def _hides(self, metric: TagMetric) -> bool:
        return bool(self.difficult) and metric.kind not in COUNTING

    # Resampling.

    def resampled(self, names: Sequence[str | TagMetric], weights: np.ndarray) -> np.ndarray:
        """A score for each metric and row of `weights`, which says how often each image is taken.

        Means over images, counting metrics and plain MAP reuse one ranking. The other metrics
        that rank images are computed afresh for each row.
        """
        if weights.ndim != 2 or weights.shape[1] != len(self.ids) or weights.min() < 0:
            raise ValueError("weights need a column for each image, and no negative count")
        metrics = list(map(self.resolve, names))
        step = max(_WEIGHTED_CELLS // max(len(self.tags), 1), 1)
        batches = (weights[start : start + step] for start in range(0, len(weights), step))
        return np.hstack([list(self._resampled(metrics, batch)) for batch in batches])

    def _resampled(self, metrics: list[TagMetric], weights: np.ndarray) -> Iterator[Any]:
        as_floats, turned = cache(lambda: weights.astype(float)), cache(lambda: by_image(weights))
        counts = {}
        for metric in metrics:
            plain_map = (metric.kind, metric.k, metric.interp) == ("MAP", None, "none")
            if self.lacks_threshold(metric):
                yield np.full(len(weights), np.nan)
            elif metric.per == "image" and metric.kind == "MedR":
                yield [_median(np.repeat(self.values(metric), row)) for row in weights]
            elif metric.per == "image":
                yield finish(metric, as_floats() @ self.image_statistics(metric))
            elif metric.kind in COUNTING:
                if (cut := _cut(metric)) not in counts:
                    counts[cut] = self._tag_counts(metric, turned())
                yield finish(metric, counts[cut])
            elif plain_map and (metric.per == "tag" or self._fits_in_memory()):
                yield finish(metric, self._weighted_map(metric, turned()))
            else:
                images = np.arange(len(self.ids))
                yield [self.take(np.repeat(images, row)).score(metric) for row in weights]

    def _fits_in_memory(self) -> bool:
        return isinstance(self.scores, Entries) or self.scores.matrix.size <= _MOST_POOLED

    def _weighted_map(self, metric: TagMetric, weights: np.ndarray) -> np.ndarray:
        truth, axis = self._relevant(metric), _AXES[metric.per]
        rules = self._priority(metric.ties, axis), metric.ties == "grouped"
        scores, ranks = self._ranked_scores(metric), self._ranks_of(metric, axis)
        positives = replace(truth, values=self._true_scores(metric))
        sums = precision_sums(scores, positives, ranks, axis, *rules, weights)
        support = self._tally(truth, 1, weights)
        if axis:
            sums, support = sums[:, self.in_vocabulary], support[:, :-1]
        else:
            support = support.sum(1, keepdims=True)
        return statistics([apply_empty(metric, divide(sums, support), support)]).sum(-1)


def _cut(metric: TagMetric) -> tuple[Any, ...]:
    """All that a counting metric's counts depend on."""
    return "counts", metric.k, metric.threshold, metric.rel, metric.ties


def _median(ranks: np.ndarray) -> float:
    counted = ranks[~np.isnan(ranks)]
    return float(np.median(counted)) if len(counted) else np.nan
