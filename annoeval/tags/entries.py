"""The listed cells of an images x tags table, and where they rank. Never made dense.

A *query* has one ranking: of an image's tags (axis 0), a tag's images (1), or every cell (None).
A *priority* breaks ties: one number per tag (axis 0) or image (axis 1), lowest first. Without
one, ties stay ties.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from annoeval.ragged import offsets_from, row_numbers, take_rows


class Ranks(NamedTuple):
    """Where the retrieved ones of some cells rank in their queries."""

    cells: np.ndarray  # Their positions among the cells asked for, in any order.
    above: np.ndarray  # How many items rank strictly higher.
    tied: np.ndarray  # How many share the place, the cell itself included.


@dataclass(frozen=True, eq=False)
class Entries:
    """Distinct cells with a score or grade each, sorted by row."""

    rows: np.ndarray  # int64
    columns: np.ndarray  # int64
    values: np.ndarray
    shape: tuple[int, int]

    def __getitem__(self, chosen: np.ndarray | slice) -> "Entries":
        return Entries(self.rows[chosen], self.columns[chosen], self.values[chosen], self.shape)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def extremes(self) -> tuple[float, float]:
        return float(self.values.min(initial=np.inf)), float(self.values.max(initial=-np.inf))

    @property
    def keys(self) -> np.ndarray:
        """Each cell's position in the table, row by row."""
        return self.rows * self.shape[1] + self.columns

    def queries(self, axis: int | None) -> np.ndarray:
        return np.zeros_like(self.rows) if axis is None else (self.rows, self.columns)[axis]

    def items(self, axis: int | None) -> np.ndarray:
        """What each cell is to its query: a tag, or an image."""
        return self.columns if axis == 0 else self.rows

    def query_count(self, axis: int | None) -> int:
        return 1 if axis is None else self.shape[axis]

    def counts(self, axis: int | None) -> np.ndarray:
        """How many cells each query has. Do not write to it."""
        if axis is None:
            return np.array([len(self)])
        return self._column_counts if axis else self._row_counts

    @cached_property
    def _row_counts(self) -> np.ndarray:
        return np.bincount(self.rows, minlength=self.shape[0])

    @cached_property
    def _column_counts(self) -> np.ndarray:
        return np.bincount(self.columns, minlength=self.shape[1])

    def is_binary(self) -> bool:
        return bool(((self.values == 0) | (self.values == 1)).all())

    def moved(self, places: np.ndarray, width: int) -> "Entries":
        """With column j at `places[j]`, in a table of this width. Those at -1 are dropped."""
        moved = Entries(self.rows, places[self.columns], self.values, (self.shape[0], width))
        return moved if (places >= 0).all() else moved[moved.columns >= 0]

    def take(self, images: np.ndarray) -> "Entries":
        """The given rows, in that order. Row -1 is empty."""
        offsets = offsets_from(np.append(self.counts(0), 0))
        positions, taken = take_rows(offsets, images)
        shape = len(images), self.shape[1]
        return Entries(row_numbers(taken), self.columns[positions], self.values[positions], shape)

    def find(self, cells: "Entries") -> np.ndarray:
        """The position here of each of `cells`, or -1."""
        if not len(self):
            return np.full(len(cells), -1)
        order, keys = self._index
        wanted = cells.keys
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[found] == wanted, order[found], -1)

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        keys = self.keys
        order = np.argsort(keys)
        return order, keys[order]

    def without(self, hidden: "Entries") -> "Entries":
        return self[hidden.find(self) < 0]

    def scores_of(self, cells: "Entries") -> np.ndarray:
        """NaN for a cell that is not listed."""
        return np.append(self.values, np.array([np.nan], self.values.dtype))[self.find(cells)]

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """As `scores_of`, for a few cells in any order. Only their rows are searched."""
        asked = self.take(rows)
        listed = asked[asked.columns == columns[asked.rows]]
        found = np.full(len(rows), np.nan)
        found[listed.rows] = listed.values
        return found

    def lengths(self, threshold: float) -> np.ndarray:
        """How many of each image's scores reach the threshold."""
        return np.bincount(self.rows[self.values >= threshold], minlength=self.shape[0])

    def parts(
        self, axis: Literal[0], threshold: float | np.ndarray = -np.inf, k: int | None = None
    ) -> Iterator["Entries"]:
        """By whole images: the cells that reach the threshold, or at least their best `k`.

        `threshold` is one number, or one for each tag.
        """
        lowest = threshold[self.columns] if isinstance(threshold, np.ndarray) else threshold
        yield self[self.values >= lowest]

    def ranked(self, axis: int | None, priority: np.ndarray | None) -> Ranks:
        """Every cell's place, in order of query and then of rank."""
        order = self.best_first(axis, priority)
        counts = self.counts(axis)
        above = np.arange(len(self)) - np.repeat(offsets_from(counts)[:-1], counts)
        if priority is not None:
            return Ranks(order, above, np.ones_like(above))
        starts = np.flatnonzero((above == 0) | changes(self.values[order]))
        sizes = np.diff(starts, append=len(self))
        return Ranks(order, np.repeat(above[starts], sizes), np.repeat(sizes, sizes))

    def best_first(self, axis: int | None, priority: np.ndarray | None) -> np.ndarray:
        queries = self.queries(axis)
        order = _descending(queries, self.values)
        if priority is not None:
            new = changes(self.values[order]) | changes(queries[order])
            ties = np.flatnonzero(~new | np.roll(~new, -1))
            own = priority[self.items(axis)[order[ties]]]
            order[ties] = order[ties[np.argsort((new[ties].cumsum() << 33) + own)]]
        return order

    def ranks_of(
        self, cells: "Entries", axis: int | None, priority: np.ndarray | None, scores: np.ndarray
    ) -> Ranks:
        """`scores` is `scores_of(cells)`, which a matrix needs and callers keep."""
        order, above, tied = self.ranked(axis, priority)
        found = cells.find(self)[order]
        wanted = found >= 0
        return Ranks(found[wanted], above[wanted], tied[wanted])


def _descending(queries: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The order by query and then from the highest score, several times faster than an argsort.

    One plain sort does it, of words that hold the query, the score's leading bits and the position.
    """
    query_bits, position_bits = int(queries.max(initial=1)).bit_length(), len(scores).bit_length()
    words = np.subtract(0, scores, dtype=np.float64).view(np.int64)  # This leaves no -0.
    words ^= (words >> 63) | np.int64(-(2**63))  # Now they order as unsigned numbers.
    words = words.view(np.uint64)
    words >>= np.uint64(query_bits + position_bits)
    words <<= np.uint64(position_bits)
    words |= np.arange(len(scores), dtype=np.uint64)
    words |= queries.view(np.uint64) << np.uint64(64 - query_bits)
    words.sort()
    order = words.view(np.int64) & ((1 << position_bits) - 1)
    words >>= np.uint64(position_bits)
    # Scores that differ only in their last bits may still be out of order.
    alike = np.flatnonzero(words[1:] == words[:-1])
    swapped = alike[scores[order[alike]] < scores[order[alike + 1]]]
    if len(swapped):
        runs = np.unique(words[swapped])
        spans = words.searchsorted(runs), words.searchsorted(runs, "right")
        again = np.concatenate(list(map(np.arange, *spans)))
        order[again] = order[again[np.lexsort((-scores[order[again]], words[again]))]]
    return order


def stable_order(queries: np.ndarray) -> np.ndarray:
    """A stable argsort, several times faster than NumPy's: one plain sort of packed pairs."""
    packed = queries << 32
    packed |= np.arange(len(queries))
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed


def changes(values: np.ndarray) -> np.ndarray:
    """True where a run of equal values starts."""
    changed = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changed[1:])
    return changed
