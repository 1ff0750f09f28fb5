"""A score matrix, read block by block in its own memory order and never copied whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np

from annoeval.kernel.threads import cores, in_chunks
from annoeval.matrices import pick_rows, release, rows_and_columns, storage_axis, true_positions
from annoeval.ragged import offsets_from
from annoeval.tags.entries import Entries, Ranks, stable_order
from annoeval.tags.matrix_ranks import Histogram, PositiveCells, count_ranks, transpose

BLOCK_CELLS = 1 << 22
_BLOCK_ROWS = 14_000  # Of a narrow matrix, so that a block stays in the cache.
# Up to this many cells, sorting with NumPy is quicker than loading a kernel, let alone compiling.
MOST_SORTED = 100_000
# Up to this many true cells a query, comparing with each beats bisecting among them.
MOST_COUNTED = 16
# Each scattered cell maps the pages around it, so a file's are released after this many.
_SCATTERED_CELLS = 64
_GROUPS_PER_RANK = 32

Blocks = Iterator[tuple[int, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Dense:
    """Has the methods of `Entries` that an evaluation uses. In blocks, NaN means not listed."""

    matrix: np.ndarray
    shape: tuple[int, int]  # Tags past the matrix's last column are not listed.
    extremes: tuple[float, float]
    rows: np.ndarray | None = None  # Each image's row, or -1. None: the matrix's own order.
    hidden: Entries | None = None
    columns: np.ndarray | None = None  # Each tag's column, if only some are scored.

    def is_binary(self) -> bool:
        """For scores from 0 to 1."""
        if self.matrix.dtype.kind != "f":
            return True
        first_query = self._blocks(self._axis, 0, 1)  # It nearly always settles this.
        blocks = chain(first_query, self._blocks(self._axis))
        return not any(((block > 0) & (block < 1)).any() for _, block in blocks)

    def take(self, images: np.ndarray) -> "Dense":
        rows = images if self.rows is None else np.append(self.rows, -1)[images]
        hidden = self.hidden and self.hidden.take(images)
        return replace(self, shape=(len(images), self.shape[1]), rows=rows, hidden=hidden or None)

    def without(self, hidden: Entries) -> "Dense":
        if self.hidden:
            hidden = stacked([self.hidden, hidden.without(self.hidden)], self.shape)
        return replace(self, hidden=hidden[hidden.columns < self._width])

    def scores_of(self, cells: Entries) -> np.ndarray:
        scores = np.full(len(cells), np.nan, self._dtype)
        if not (inside := cells.columns < self._width).all():
            scores[inside] = self.scores_of(cells[inside])
            return scores
        order = _by_query(cells, self._axis)
        queries, items = cells.queries(self._axis)[order], cells.items(self._axis)[order]

        def gather(first: int, last: int) -> None:
            for start, block in self._blocks(self._axis, first, last):
                span = slice(*np.searchsorted(queries, [start, start + len(block)]))
                found[span] = block.take((queries[span] - start) * block.shape[1] + items[span])

        found = np.empty_like(scores)
        self._spread(gather, self._axis)
        scores[order] = found
        return scores

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """As `scores_of`, for a few cells in any order, hidden or not. Only they are read."""
        rows = rows if self.rows is None else self.rows[rows]
        found = np.full(len(rows), np.nan)
        listed = np.flatnonzero((rows >= 0) & (columns < self._width))
        listed = listed[np.argsort((rows, columns)[storage_axis(self.matrix)][listed])]
        for cells in np.array_split(listed, len(listed) // _SCATTERED_CELLS + 1):
            own = columns[cells] if self.columns is None else self.columns[columns[cells]]
            found[cells] = self.matrix[rows[cells], own]
            release(self.matrix)
        return found

    def lengths(self, threshold: float) -> np.ndarray:
        counts = [np.count_nonzero(block >= threshold, axis=1) for _, block in self._blocks(0)]
        return np.concatenate(counts)

    def parts(
        self, axis: Literal[0], threshold: float | np.ndarray = -np.inf, k: int | None = None
    ) -> Iterator[Entries]:
        of_tag = np.full(self.shape[1], threshold, self._dtype)[: self._width]
        for start, block in self._blocks(axis):
            lowest = of_tag if np.ndim(threshold) else of_tag[:1, None]
            if k and k < block.shape[1]:
                lowest = np.fmax(lowest, _reached_by(k, block))
            found = true_positions(block >= lowest)
            rows, columns = rows_and_columns(found, block.shape[1])
            yield Entries(rows + start, columns, block.take(found), self.shape)

    def ranks_of(
        self, cells: Entries, axis: int | None, priority: np.ndarray | None, scores: np.ndarray
    ) -> Ranks:
        if self.shape[0] * self._width <= MOST_SORTED:
            return stacked(list(self.parts(0)), self.shape).ranks_of(cells, axis, priority, scores)
        if (unlisted := np.isnan(scores)).any():
            order = np.flatnonzero(~unlisted)
            listed = self.ranks_of(cells[order], axis, priority, scores[order])
            return listed._replace(cells=order[listed.cells])
        scored = replace(cells, values=scores)
        few = axis == self._axis and len(cells) <= MOST_COUNTED * self.shape[self._axis]
        sorting = _by_query(cells, self._axis) if few else scored.best_first(axis, priority)
        of_item = np.zeros(0, np.int64) if priority is None else priority
        positives = PositiveCells(
            offsets_from(cells.counts(axis)),
            scores[sorting],
            of_item if priority is None else priority[cells.items(axis)[sorting]],
            *np.zeros((2, len(cells)), np.int64),
        )
        if few:
            self._compare(positives, of_item)
        else:
            self._count(Histogram.of(positives, self.shape[0] * self.shape[1]), axis, of_item)
        order = np.arange(len(cells)) if isinstance(sorting, slice) else sorting
        return Ranks(order, positives.above, positives.tied)

    def _compare(self, positives: PositiveCells, priority: np.ndarray) -> None:
        def compare(first: int, stop: int) -> None:
            for start, block in self._blocks(self._axis, first, stop):
                count_ranks(block, start, priority, positives)

        self._spread(compare, self._axis)

    def _count(self, histogram: Histogram, axis: int | None, priority: np.ndarray) -> None:
        """Read in memory order, and hand over blocks of queries. No two threads share one."""

        def count(first: int, stop: int) -> None:
            histogram.mark(first, stop)
            if axis is None:
                for _, block in self._blocks(self._axis):
                    histogram.add(block.reshape(1, -1), 0, priority)
            elif axis == self._axis:
                for start, block in self._blocks(axis, first, stop):
                    histogram.add(block, start, priority)
            else:
                for start, block in self._turned_blocks(first, stop):
                    histogram.add(block, first, priority[start:])
            histogram.finish(first, stop)

        if axis is None:
            count(0, 1)
        else:
            self._spread(count, axis)

    @property
    def _width(self) -> int:
        return self.matrix.shape[1] if self.columns is None else len(self.columns)

    @cached_property
    def _dtype(self) -> np.dtype:
        """The narrower of the kernels' two types, if it holds every score exactly."""
        return np.dtype(np.float32 if np.can_cast(self.matrix.dtype, np.float32) else np.float64)

    @cached_property
    def _axis(self) -> int:
        return storage_axis(self.matrix) if self.rows is None else 0

    def _spread(self, work: Callable[[int, int], None], axis: int) -> None:
        """Share the queries among the cores, one span each: a span may need a pass over a file."""
        queries, length = self._extent(axis)
        in_chunks(work, queries, max(queries // cores(), BLOCK_CELLS // 4 // length))

    def _extent(self, axis: int) -> tuple[int, int]:
        size = self.shape[0], self._width
        return size[axis], size[1 - axis]

    def _blocks(self, axis: int, first: int = 0, last: int | None = None) -> Blocks:
        """The first query of each block, and the block: contiguous, with a row for each query."""
        queries, length = self._extent(axis)
        last = queries if last is None else last
        if axis == 0:  # Whole rows are read, even if only some columns are scored.
            length = self.matrix.shape[1]
        step = min(max(BLOCK_CELLS // max(length, 1), 1), _BLOCK_ROWS)
        for start in range(first, last, step):
            span = slice(start, min(start + step, last))
            images, tags = (span, slice(None)) if axis == 0 else (slice(None), span)
            cells = self._cells(images, tags)
            edited = self.rows is not None or self.hidden is not None
            block = (cells.T if axis else cells).astype(self._dtype, "C", subok=False, copy=edited)
            if self.rows is not None:
                (block.T if axis else block)[self.rows[images] < 0] = np.nan
            if self.hidden is not None:
                inside = _within(self.hidden, axis, span)
                block[inside.queries(axis) - start, inside.items(axis)] = np.nan
            yield start, block
            release(self.matrix)

    def _turned_blocks(self, first: int, stop: int) -> Blocks:
        """For queries that lie across the memory order: each block's first item, and the block."""
        room = np.empty(0, self._dtype)
        for start, block in self._blocks(self._axis):
            size = (stop - first) * len(block)
            room = room if len(room) else np.empty(size, self._dtype)
            transpose(block, first, turned := room[:size].reshape(-1, len(block)))
            yield start, turned

    def _cells(self, images: slice, tags: slice) -> np.ndarray:
        cells = self.matrix
        if self.columns is None:
            cells = cells[:, tags]
        elif tags != slice(None):
            cells = cells[:, self.columns[tags]]
        cells = cells[images] if self.rows is None else pick_rows(cells, self.rows[images])
        if self.columns is not None and tags == slice(None):
            cells = cells[:, self.columns]  # Last, so that only a block is copied.
        return cells


def stacked(parts: list[Entries], shape: tuple[int, int]) -> Entries:
    """The cells of all parts, which share none."""
    rows, columns, values = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("rows", "columns", "values")
    )
    return Entries(rows, columns, values, shape)[stable_order(rows)]


def _reached_by(k: int, block: np.ndarray) -> np.ndarray:
    """For each row, a score that its best `k` cells reach, and few others. NaN counts as lowest.

    It is the kth best of the maxima of groups of cells, which are far fewer to partition.
    """
    size = max(block.shape[1] // (_GROUPS_PER_RANK * k), 1)
    whole = block.shape[1] // size * size
    maxima = np.fmax.reduce(block[:, :whole].reshape(len(block), size, -1), axis=1)
    return -np.partition(-maxima, k - 1, axis=1)[:, k - 1 : k]


def _within(cells: Entries, axis: int, queries: slice) -> Entries:
    if axis == 0:
        return cells[slice(*np.searchsorted(cells.rows, [queries.start, queries.stop]))]
    return cells[(cells.columns >= queries.start) & (cells.columns < queries.stop)]


def _by_query(cells: Entries, axis: int) -> np.ndarray | slice:
    """An order that groups the cells by query."""
    return stable_order(cells.columns) if axis else slice(None)
