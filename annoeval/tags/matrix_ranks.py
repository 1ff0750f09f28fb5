"""Rank the true cells of a score matrix, its *positives*, without sorting the matrix.

A block has a row for each query from `start` on, and NaN for a cell that is not ranked. `priority`
has a number for each of its columns, and breaks ties; if it is empty, ties stay.
Unsigned indices spare numba its test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from annoeval.kernel import kernel
from annoeval.ragged import offsets_from

Array = np.ndarray
_BINS_PER_POSITIVE = 6
_MOST_BINS = 1 << 24  # For one query. Single precision counts no further.
_TILE = 1024  # The cells that are counted at a time.
_STRIP = 16
_LINE = 16  # The bins in a line of the processor's cache.


class PositiveCells(NamedTuple):
    """Query by query. The kernels fill in `above` and `tied`, which start at 0."""

    offsets: Array
    scores: Array
    priority: Array
    above: Array
    tied: Array


@kernel
def count_ranks(block: Array, start: int, priority: Array, positives: PositiveCells) -> None:
    """One pass over a whole query for each of its positives: the fastest way when they are few."""
    for row in range(block.shape[0]):
        for positive in range(positives.offsets[start + row], positives.offsets[start + row + 1]):
            score = positives.scores[positive]
            higher = equal = np.int32(0)
            for item in range(block.shape[1]):
                higher = np.int32(higher + (block[row, item] > score))
                equal = np.int32(equal + (block[row, item] == score))
            positives.above[positive], positives.tied[positive] = higher, equal
            if len(priority) and equal > 1:
                own, earlier = positives.priority[positive], 0
                for item in range(block.shape[1]):
                    earlier += (block[row, item] == score) & (priority[item] < own)
                positives.above[positive], positives.tied[positive] = higher + earlier, 1


@kernel
def transpose(block: Array, first: int, turned: Array) -> None:
    """Columns from `first` on, in strips that fit the cache: twice as fast as NumPy's copy."""
    for strip in range((len(block) + _STRIP - 1) // _STRIP):
        rows = block[strip * _STRIP : (strip + 1) * _STRIP]
        for query in range(len(turned)):
            for row in range(len(rows)):
                turned[query, np.uint64(strip * _STRIP + row)] = rows[row, np.uint64(first + query)]


class _Binning(NamedTuple):
    """For each query, the arguments of `_bin_of`, and where its bins start.

    A bin is a range of the bits of a score's distance from the origin, which rise about as its
    logarithm does. So bins are finer towards the origin, and nearly even if that is far away.
    """

    origin: Array
    base: Array  # The bits for the lowest positive.
    slope: Array
    last: Array
    offsets: Array

    @classmethod
    def of(cls, positives: PositiveCells) -> "_Binning":
        scores, offsets = positives.scores, positives.offsets
        # Of all ways to share out the bins, this one leaves the fewest cells to compare.
        roots = np.sqrt(np.diff(offsets))
        sizes = _BINS_PER_POSITIVE * len(scores) * roots / max(roots.sum(), 1)
        sizes = sizes.clip(4, _MOST_BINS).astype(np.int64)
        if not (finite := np.isfinite(scores)).all():
            scores, offsets = scores[finite], offsets_from(finite)[offsets]
        if not len(scores):
            scores = np.zeros(1, scores.dtype)
        highest, median, low, lowest = (
            scores.take(offsets[:-1] + (share * (np.diff(offsets) - 1)).astype(int), mode="clip")
            for share in (0, 1 / 2, 15 / 16, 1)
        )
        with np.errstate(all="ignore"):
            # The more the low scores crowd, as probabilities do, the nearer is the origin.
            crowded = 4 * (low - lowest) ** 2 / (median - lowest)
            even = np.where(highest > lowest, 4 * (highest - lowest), abs(lowest) + 1)
            origin = lowest - np.where(crowded > 0, crowded, even)
            base, top = (
                abs(np.fmax(end - origin, 0)).astype(np.float32).view(np.int32)
                for end in (lowest, highest)
            )
        slope = (sizes - 3.5) / np.maximum(top - base, 1)
        last = (sizes - 1).astype(np.float32)
        return cls(origin, base, slope.astype(np.float32), last, offsets_from(sizes))


class _Levels(NamedTuple):
    """Each query's distinct scores of positives, best first, and then NaN."""

    scores: Array
    first_positive: Array
    bin_end: Array  # For the first level in a bin: the first one below that bin.
    counts: Array  # Of the cells in bins with a level, those just above this one and those at it.


class Histogram(NamedTuple):
    """Ranks many positives a query, sorted best first, in one pass over the matrix.

    Each query's scores are cut into many more bins than it has positives. A cell in a bin without
    a positive is just counted there. Only the few others are compared with their bin's positives.
    Call `mark`, then `add` for each block, then `finish`. Threads may do so for other queries.
    """

    positives: PositiveCells
    binning: _Binning
    levels: _Levels
    # Twice a bin's count of cells. If it holds positives: twice its first level's index, plus 1.
    bins: Array

    @classmethod
    def of(cls, positives: PositiveCells, cell_count: int) -> "Histogram":
        binning, index = _Binning.of(positives), np.int32 if cell_count < 2**29 else np.int64
        most = len(positives.scores) + len(binning.origin)
        # In one piece, the tables get the system's large pages, which are far cheaper to fault in.
        tables = np.empty(4 * most + binning.offsets[-1], index)
        first_positive, bin_end, counts, bins = np.split(tables, [most, 2 * most, 4 * most])
        scores = np.empty(most, positives.scores.dtype)
        levels = _Levels(scores, first_positive, bin_end, counts.reshape(most, 2))
        return cls(positives, binning, levels, bins)

    def mark(self, first: int, stop: int) -> None:
        no_block = np.empty((0, 0), self.levels.scores.dtype)
        _add.compile_ahead(self, no_block, 0, self.positives.priority, self.bins, self.bins)
        _mark(self, first, stop)

    def add(self, block: Array, start: int, priority: Array) -> None:
        _add(self, block, start, priority, *np.empty((2, _TILE), self.bins.dtype))

    def finish(self, first: int, stop: int) -> None:
        _finish(self, first, stop)


def _bin_of(score: float, origin: float, base: int, slope: float, last: float) -> np.int32:
    """It never falls as the score rises, and is lowest for NaN. Only speed depends on the rest."""
    distance = score - origin
    bits = np.float32(distance if distance > 0 else 0).view(np.int32)
    place = np.float32(np.int32(bits - base)) * slope + np.float32(1.5)
    return np.int32(min(max(place, np.float32(0)), last))  # type: ignore[arg-type]


def _scale_of(binning: _Binning, query: int) -> tuple[float, int, float, float]:
    return binning.origin[query], binning.base[query], binning.slope[query], binning.last[query]


@kernel
def _mark(histogram: Histogram, first: int, stop: int) -> None:
    positives, binning, levels, bins = histogram
    for query in range(first, stop):
        start, end = positives.offsets[query], positives.offsets[query + 1]
        scale = _scale_of(binning, query)
        own = bins[binning.offsets[query] : binning.offsets[query + 1]]
        for empty in range(len(own)):
            own[empty] = 0
        level = leader = start + query
        previous = np.int32(-1)
        for positive in range(start, end):
            score = positives.scores[positive]
            if positive > start and score == positives.scores[positive - 1]:
                continue
            levels.scores[level], levels.first_positive[level] = score, positive
            levels.counts[level, 0] = levels.counts[level, 1] = 0
            at = _bin_of(score, *scale)
            leader = leader if at == previous else level
            own[at], levels.bin_end[leader] = 2 * leader + 1, level + 1
            level, previous = level + 1, at
        levels.scores[level], levels.first_positive[level] = np.nan, end
        levels.counts[level, 0] = 0


@kernel
def _add(
    histogram: Histogram, block: Array, start: int, priority: Array, found: Array, undecided: Array
) -> None:
    """Whether a cell's bin holds a positive cannot be predicted, so no loop branches on it."""
    positives, binning, levels, bins = histogram
    for query in range(start, start + len(block)):
        scale = _scale_of(binning, query)
        own = bins[binning.offsets[query] : binning.offsets[query + 1]]
        if len(own) < _LINE * block.shape[1]:
            first, stop = positives.offsets[query] + query, positives.offsets[query + 1] + query
            found[0] = _preload(own, levels, first, stop)
        for left in range(0, block.shape[1], len(found)):
            cells = block[query - start, left : left + len(found)]
            for cell in range(len(cells)):  # By itself, this loop uses vector instructions.
                found[cell] = _bin_of(cells[cell], *scale)
            for cell in range(len(cells)):
                at = np.uint64(found[cell])
                found[cell] = held = own[at]
                own[at] = held + 2 * (~held & 1)
            count = 0
            for cell in range(len(cells)):
                undecided[np.uint64(count)] = cell
                count += found[cell] & 1
            _compare(positives, levels, cells, found, undecided, count, priority, left)


def _preload(bins: Array, levels: _Levels, first: int, stop: int) -> int:
    """Read a query's tables into the cache, which is far quicker in order than at random.

    The sum means nothing. It is stored so that the compiler keeps the reads.
    """
    total = 0
    for at in range(0, len(bins), _LINE):
        total += bins[np.uint64(at)] & 1
    for level in range(first, stop, _LINE // 2):
        total += levels.counts[np.uint64(level), 0] & (levels.scores[np.uint64(level)] > 0)
    return total


def _compare(
    positives: PositiveCells,
    levels: _Levels,
    cells: Array,
    found: Array,
    undecided: Array,
    count: int,
    priority: Array,
    left: int,
) -> None:
    """Count each undecided cell at the first level that is not above it."""
    for at in range(count):
        cell = np.uint64(undecided[at])
        if np.isnan(cells[cell]):
            continue
        level = _level_of(levels, np.uint64(found[cell] >> 1), cells[cell])
        is_tied = levels.scores[level] == cells[cell]
        levels.counts[level, np.uint64(is_tied)] += 1
        if len(priority) and is_tied:
            start, end = levels.first_positive[level], levels.first_positive[level + np.uint64(1)]
            beaten = _first_after(positives.priority, start, end, priority[left + undecided[at]])
            if beaten < end:
                positives.above[beaten] += 1


def _level_of(levels: _Levels, leader: np.uint64, score: float) -> np.uint64:
    """`leader` is the first level of the score's bin. Few bins have more than two."""
    level = leader + np.uint64(levels.scores[leader] > score)
    level += np.uint64(levels.scores[level] > score)
    if levels.scores[level] > score:
        end = np.uint64(levels.bin_end[leader])
        while level < end:
            middle = (level + end) >> np.uint64(1)
            is_above = levels.scores[middle] > score
            level, end = (middle + np.uint64(1), end) if is_above else (level, middle)
    return level


def _first_after(priorities: Array, low: int, high: int, priority: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if priorities[middle] > priority else (middle + 1, high)
    return low


@kernel
def _finish(histogram: Histogram, first: int, stop: int) -> None:
    """Add up the counts from the top, which gives each positive's place."""
    positives, binning, levels, bins = histogram
    for query in range(first, stop):
        scale = _scale_of(binning, query)
        own = bins[binning.offsets[query] : binning.offsets[query + 1]]
        counted = 0
        for at in range(len(own) - 1, -1, -1):
            held = own[np.uint64(at)]
            counted += (held >> 1) * (~held & 1)
            own[np.uint64(at)] = counted
        level, compared = positives.offsets[query] + query, 0
        while not np.isnan(levels.scores[level]):
            compared += levels.counts[level, 0]
            above = compared + own[_bin_of(levels.scores[level], *scale)]
            tied = levels.counts[level, 1]
            for positive in range(levels.first_positive[level], levels.first_positive[level + 1]):
                above += positives.above[positive]  # The tied cells that beat it by priority.
                positives.above[positive] = above
                positives.tied[positive] = 1 if len(positives.priority) else tied
            level, compared = level + 1, compared + tied
