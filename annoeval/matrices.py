"""Go through a large matrix in blocks, be it in memory or memory-mapped."""

import math
import mmap
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from annoeval.kernel.threads import side_by_side

_SCAN_CELLS = 1 << 18
_FREELY_MAPPED = 1 << 27  # bytes
_T = TypeVar("_T")


def storage_axis(matrix: np.ndarray) -> int:
    """0 if rows lie together in memory, 1 if columns do."""
    return int(abs(matrix.strides[0]) < abs(matrix.strides[1]))


def release(matrix: np.ndarray) -> None:
    """Unmap the pages read so far from a mapped file, which would otherwise count as our memory.

    They stay in the system's file cache. A copy-on-write map would lose its edits, so it is left.
    """
    owner = matrix
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    shared = getattr(owner, "mode", None) in ("r", "r+", "w+")
    if shared and isinstance(owner.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        owner.base.madvise(mmap.MADV_DONTNEED)


def pick_rows(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`matrix[rows]`. Scattered rows would map a whole file, so it is read region by region."""
    if not isinstance(matrix.base, np.ndarray) or matrix.nbytes < _FREELY_MAPPED:
        return matrix[rows]
    picked = np.empty((len(rows), matrix.shape[1]), matrix.dtype)
    order = np.argsort(rows)
    regions = rows[order] * abs(matrix.strides[0]) // _FREELY_MAPPED
    for near in np.split(order, np.flatnonzero(np.diff(regions)) + 1):
        picked[near] = matrix[rows[near]]
        release(matrix)
    return picked


def true_positions(mask: np.ndarray) -> np.ndarray:
    """`np.flatnonzero`, twice as fast on a mostly false mask, as it skips 8 cells at once."""
    packed = np.packbits(mask, axis=None)
    filled = np.flatnonzero(packed != 0)
    if 2 * len(filled) > len(packed):
        return np.flatnonzero(mask)
    bits = np.flatnonzero(np.unpackbits(packed.take(filled)).view(bool))
    return filled.take(bits >> 3) * 8 + (bits & 7)


def rows_and_columns(positions: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    rows = positions // width  # Several times faster than `np.divmod`.
    return rows, positions - rows * width


def _scan(matrix: np.ndarray, work: Callable[[int, np.ndarray], _T]) -> list[_T]:
    """`work(first cell, block)` for blocks in memory order that fit the processor's cache."""
    lines = matrix.T if storage_axis(matrix) else matrix
    step = max(_SCAN_CELLS // lines.shape[1], 1)

    def scan(at: int) -> _T:
        found = work(at * step * lines.shape[1], lines[at * step : (at + 1) * step])
        if at % 16 == 15:
            release(matrix)
        return found

    return side_by_side(scan, range(math.ceil(len(lines) / step)), least=4)


def extremes(matrix: np.ndarray) -> tuple[float, float]:
    """The lowest and the highest value. NaN if any is."""

    def ends(_: int, block: np.ndarray) -> tuple[float, float]:
        if block.dtype == np.float16:  # NumPy compares half precision slowly.
            block = block.astype(np.float32)
        return block.min(), block.max()

    bounds = np.array(_scan(matrix, ends))
    return float(bounds.min()), float(bounds.max())


def cells_where(
    matrix: np.ndarray, test: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and values (in float64) of the cells that pass, sorted by row."""

    def cells(first: int, block: np.ndarray) -> tuple[np.ndarray, ...]:
        found = true_positions(test(block))
        return *rows_and_columns(found + first, block.shape[1]), block.take(found).astype(float)

    lines, items, values = map(np.concatenate, zip(*_scan(matrix, cells), strict=True))
    if storage_axis(matrix) == 0:
        return lines, items, values
    order = np.argsort(items, kind="stable")
    return items[order], lines[order], values[order]
