"""One system's scores beside the truth, and where its true cells rank."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from annoeval.backports import Self
from annoeval.ragged import pick
from annoeval.records import ImageId
from annoeval.sources import Tag
from annoeval.tags.dense import Dense
from annoeval.tags.entries import Entries, Ranks
from annoeval.tags.names import COUNTING, TagMetric
from annoeval.tags.protocols import NO_PROTOCOL, Protocol
from annoeval.tags.ranking import TieGroups
from annoeval.tags.thresholds import Scale

_T = TypeVar("_T")


@dataclass(frozen=True, eq=False, kw_only=True)
class PairedTags:
    """Two tables with the same images and tags. What several metrics need is worked out once."""

    scores: Dense | Entries  # Without the cells that are left out.
    truth: Entries  # The cells with a grade above 0.
    ids: Sequence[ImageId]
    tags: Sequence[Tag]
    # Which tags a mean over tags covers. The others can only be wrong predictions.
    in_vocabulary: np.ndarray
    protocol: Protocol = NO_PROTOCOL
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
    columns: Mapping[str, Sequence[object]] = field(default_factory=dict)
    # The options that change a score, for the signature.
    settings: Mapping[str, str | None] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    row_name: str = "image"  # What notes call a row.
    # The scores before `masked` left any out. A slice does not keep them.
    unmasked: Dense | Entries | None = None
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def ties(self) -> str:
        return self.protocol.ties

    @property
    def empty(self) -> str:
        return self.protocol.empty

    @cached_property
    def vocabulary(self) -> Sequence[Tag]:
        if self.in_vocabulary.all():
            return self.tags
        return pick(self.tags, np.flatnonzero(self.in_vocabulary))

    def take(self, images: np.ndarray) -> Self:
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

    def masked(self) -> Self:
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

    def keep(self, key: Hashable, make: Callable[[], _T]) -> _T:
        if key not in self._kept:
            self._kept[key] = make()
        kept: _T = self._kept[key]
        return kept

    def relevant(self, metric: TagMetric) -> Entries:
        """The true cells whose grade is high enough for the metric."""
        if metric.rel is None:
            return self.truth
        return self.keep(("rel", metric.rel), lambda: self.truth[self.truth.values >= metric.rel])

    def relevant_scores(self, metric: TagMetric) -> np.ndarray:
        truth = self.relevant(metric)
        return self.keep(("scores", metric.rel), lambda: self.scores.scores_of(truth))

    def lengths(self, threshold: float = -np.inf) -> np.ndarray:
        """How many of each image's scores reach the threshold."""
        return self.keep(("lengths", threshold), lambda: self.scores.lengths(threshold))

    def ranked_scores(self, metric: TagMetric) -> Dense | Entries:
        """The scores that take a place in the metric's rankings."""
        if (difficult := self.difficult) and metric.kind not in COUNTING:
            return self.keep("without difficult", lambda: self.scores.without(difficult))
        return self.scores

    def ranks(self, metric: TagMetric, axis: int | None) -> Ranks:
        """Where the relevant cells rank."""
        scores, priority = self.ranked_scores(metric), self.priority(metric, axis)
        truth, true_scores = self.relevant(metric), self.relevant_scores(metric)
        tie_rule = None if priority is None else metric.ties
        return self.keep(
            ("ranks", scores, axis, metric.rel, tie_rule),
            lambda: scores.ranks_of(truth, axis, priority, true_scores),
        )

    def groups(self, metric: TagMetric) -> TieGroups:
        truth, axis = self.relevant(metric), metric.axis
        key = "groups", axis, metric.rel, metric.ties
        return self.keep(key, lambda: TieGroups.of(truth, axis, self.ranks(metric, axis)))

    def priority(self, metric: TagMetric, axis: int | None) -> np.ndarray | None:
        """A number for each ranked tag or image, of which the lowest wins a tie."""
        if axis is None or metric.ties in ("expected", "grouped"):
            return None
        names = self.ids if axis else self.tags
        if metric.ties == "first":
            return np.arange(len(names))
        are_numbers = self.positional if axis else isinstance(names, range)
        if are_numbers:
            return -np.array(names)
        return self.keep(
            ("names", axis),
            lambda: -np.argsort(sorted(range(len(names)), key=lambda at: str(names[at]))),
        )
