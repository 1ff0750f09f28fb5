"""Sums under many sets of image weights at once, as if images were repeated.

`weights` has a row for each image and a column for each draw, and comes from `by_image`.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from annoeval.kernel import kernel
from annoeval.kernel.threads import in_chunks
from annoeval.ragged import offsets_from
from annoeval.tags.dense import Dense
from annoeval.tags.entries import Entries, Ranks, changes
from annoeval.tags.ranking import expected_precisions, grouped_precisions

Array = np.ndarray
# Cells times draws. More take longer in Python than loading a kernel does.
MOST_INTERPRETED = 2_500
_MOST_COUNTS = 1 << 18  # Draws times tie groups in one batch, so that they stay in the cache.
_ABOVE, _AT = 0, 1


def by_image(weights: Array) -> Array:
    """In bytes if they fit, as a bootstrap's do: the processor adds 32 of those at once."""
    return np.ascontiguousarray(weights.astype(np.uint8 if weights.max() < 256 else np.int32).T)


def weighted_sums(images: Array, slots: Array, amounts: Array, size: int, weights: Array) -> Array:
    """For each draw, each slot's amounts, counted as often as their images."""
    sums, at = np.zeros((size, weights.shape[1])), np.flatnonzero(amounts)
    run = _spread.python if len(at) * weights.shape[1] <= MOST_INTERPRETED else _spread
    run(images[at], slots[at], amounts[at], weights, sums)
    return sums.T


@kernel
def _spread(images: Array, slots: Array, amounts: Array, weights: Array, sums: Array) -> None:
    for cell in range(len(images)):
        image, slot, amount = images[cell], slots[cell], amounts[cell]
        for draw in range(weights.shape[1]):
            sums[slot, draw] += amount * weights[image, draw]


class _Groups(NamedTuple):
    """The tie groups that hold a relevant cell, in order of query and rank, with weights of 1."""

    offsets: Array  # Where each query's start.
    scores: Array
    priority: Array
    above: Array
    tied: Array
    hits: Array

    @classmethod
    def of(cls, positives: Entries, ranks: Ranks, axis: int | None, priority: Array) -> "_Groups":
        queries = positives.queries(axis)[ranks.cells]
        order = np.lexsort((ranks.above, queries))
        starts = np.flatnonzero(changes(queries[order]) | changes(ranks.above[order]))
        first = order[starts]
        cells = positives[ranks.cells[first]]
        return cls(
            offsets_from(cells.counts(axis)),
            cells.values.astype(float),
            priority[cells.rows],
            ranks.above[first],
            ranks.tied[first],
            np.diff(starts, append=len(order)),
        )

    def lowest(self) -> Array:
        """For each query, the score under which a cell passes no relevant one."""
        last = np.append(self.scores, np.inf)[self.offsets[1:] - 1]
        return np.where(np.diff(self.offsets) > 0, last, np.inf)


class _Changes(NamedTuple):
    """An entry for each weight that is not 1."""

    draws: Array
    amounts: Array  # The weight minus 1.
    priority: Array  # The image's.


def precision_sums(
    scores: Dense | Entries,
    positives: Entries,
    ranks: Ranks,
    axis: int | None,
    priority: Array | None,
    grouped: bool,
    weights: Array,
) -> Array:
    """AP's numerator for each draw and query. `positives` are the relevant cells, with scores.

    Nothing is sorted. It starts from the `ranks` that the positives have with weights of 1, and
    reads only the images with another weight. The jackknife thus reads each image once.
    """
    of_image = np.zeros(len(weights), np.int64) if priority is None else priority
    groups = _Groups.of(positives, ranks, axis, of_image)
    lowest = groups.lowest() if axis else groups.lowest()[0]
    deepest = int((groups.above + groups.tied).max(initial=0)) * int(weights.max())
    harmonic = np.append(0, np.cumsum(1 / np.arange(1, deepest + 1)))
    sums = np.zeros((weights.shape[1], positives.query_count(axis)))
    small = scores.shape[0] * scores.shape[1] * len(sums) <= MOST_INTERPRETED
    count, walk = (_count.python, _walk.python) if small else (_count, _walk)

    def tally(parts: Iterable[Entries], changed: _Changes, draws: int) -> Array:
        counts = np.zeros((draws, len(groups.scores), 2), np.int32)
        for part in parts:
            count(groups, changed, part.rows, part.queries(axis), part.values.astype(float), counts)
        return counts

    def work(first: int, last: int) -> None:
        for start in range(first, last, step):
            batch = slice(start, min(start + step, last))
            own = weights[:, batch].T
            draws, images = np.divmod(np.flatnonzero(own != 1), len(weights))
            changed = _Changes(draws, own[draws, images].astype(np.int64) - 1, of_image[images])
            cells = tally(scores.take(images).parts(0, lowest), changed, len(own))
            hits = tally(positives.take(images).parts(0), changed, len(own))
            walk(groups, cells, hits, harmonic, grouped, sums[batch])

    step = max(_MOST_COUNTS // max(len(groups.scores), 1), 1)
    in_chunks(work, len(sums), step)
    return sums


@kernel
def _count(
    groups: _Groups, changed: _Changes, rows: Array, queries: Array, scores: Array, counts: Array
) -> None:
    """Add each cell's change of weight at the first group that does not outrank it.

    `counts[draw, group]` has the change in the cells just above the group, and in those at it.
    """
    for cell in range(len(rows)):
        row, score = rows[cell], scores[cell]
        priority = changed.priority[row]
        group, stop = groups.offsets[queries[cell]], groups.offsets[queries[cell] + 1]
        high = stop
        while group < high:
            middle = (group + high) // 2
            other = groups.scores[middle]
            if other > score or (other == score and groups.priority[middle] < priority):
                group = middle + 1
            else:
                high = middle
        if group < stop:
            ties = groups.scores[group] == score and groups.priority[group] == priority
            counts[changed.draws[row], group, _AT if ties else _ABOVE] += changed.amounts[row]


@kernel
def _walk(
    groups: _Groups, cells: Array, relevant: Array, harmonic: Array, grouped: bool, sums: Array
) -> None:
    """Go down each ranking, with the changes that `_count` found in all and in relevant cells."""
    for draw in range(len(sums)):
        for query in range(sums.shape[1]):
            moved = hits_above = 0
            total = 0.0
            for group in range(groups.offsets[query], groups.offsets[query + 1]):
                moved += cells[draw, group, _ABOVE]
                above = groups.above[group] + moved
                tied = groups.tied[group] + cells[draw, group, _AT]
                hits = groups.hits[group] + relevant[draw, group, _AT]
                if tied == 1:  # What both tie rules give, less their divisions.
                    total += hits * (hits_above + 1) / (above + 1)
                elif grouped:
                    total += grouped_precisions(above, tied, hits_above, hits, tied)
                else:
                    reciprocals = harmonic[above + tied] - harmonic[above]
                    total += expected_precisions(above, tied, hits_above, hits, tied, reciprocals)
                moved += cells[draw, group, _AT]
                hits_above += hits
            sums[draw, query] = total
