"""Lists of lists held as one flat array and its offsets: row i is flat[offsets[i]:offsets[i+1]]."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import chain
from typing import TypeVar, overload

import numpy as np

_Cell = TypeVar("_Cell")


def offsets_from(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def offsets_of(rows: Iterable[Sized]) -> np.ndarray:
    return offsets_from(np.fromiter(map(len, rows), np.int64))


def take_rows(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat positions of the chosen rows, in their order, and the offsets into those."""
    starts = offsets[:-1][rows]
    lengths = offsets[1:][rows] - starts
    taken = offsets_from(lengths)
    positions = np.repeat(starts - taken[:-1], lengths)
    positions += np.arange(len(positions))
    return positions, taken


def row_numbers(offsets: np.ndarray) -> np.ndarray:
    """The row of each flat position."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def pick(cells: Sequence[_Cell], rows: np.ndarray) -> list[_Cell]:
    """As `cells[rows]` is for an array. The rows never become a list, which may be large."""
    return list(map(cells.__getitem__, np.ascontiguousarray(rows).data))


class PackedTexts(Sequence[str]):
    """Millions of texts as a few long strings, which halves their size. A slice is a list."""

    END = "\0"  # Of each text but the last in a block.

    def __init__(self) -> None:
        self.blocks: list[str] = []
        self._starts = [0]  # The number of texts before each block.
        self._offsets: dict[int, np.ndarray] = {}  # Into the blocks that were indexed.

    @classmethod
    def joined(cls, parts: Iterable["PackedTexts"]) -> "PackedTexts":
        whole = cls()
        for part in parts:
            before = len(whole)
            whole.blocks += part.blocks
            whole._starts += [before + start for start in part._starts[1:]]
        return whole

    def extend(self, texts: Sequence[str]) -> None:
        """Raises TypeError, and adds nothing, unless all are texts that can be packed."""
        block = self.END.join(texts)
        if block.count(self.END) != len(texts) - 1:
            raise TypeError("a text holds a null character")
        self.blocks.append(block)
        self._starts.append(len(self) + len(texts))

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(block.split(self.END) for block in self.blocks)

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> list[str]: ...
    def __getitem__(self, at: int | slice) -> str | list[str]:
        places = range(len(self))[at]
        if isinstance(places, int):
            return self._text(places)
        if places.step != 1 or len(places) < 10:
            return list(map(self._text, places))
        first, last = self._block_of(places[0]), self._block_of(places[-1])
        texts = self.END.join(self.blocks[first : last + 1]).split(self.END)
        skipped = places[0] - self._starts[first]
        return texts[skipped : skipped + len(places)]

    def _block_of(self, place: int) -> int:
        return bisect_right(self._starts, place) - 1

    def _text(self, place: int) -> str:
        block = self._block_of(place)
        if block not in self._offsets:
            lengths = np.fromiter(map(len, self.blocks[block].split(self.END)), np.int64)
            self._offsets[block] = offsets_from(lengths + 1)
        offsets, at = self._offsets[block], place - self._starts[block]
        return self.blocks[block][offsets[at] : offsets[at + 1] - 1]

    def take(self, places: np.ndarray) -> "PackedTexts":
        # To unpack a text takes about a twentieth of the time that it takes to look one up.
        texts = list(self) if 20 * len(places) > len(self) else self
        taken = PackedTexts()
        for start in range(0, len(places), 1000):
            taken.extend(pick(texts, places[start : start + 1000]))
        return taken
