"""Exact n-gram counting: in plain form, and with bit masks for the metrics' kernels.

Each word of one sentence gets a mask of the places where another sentence has it. A bigram is
there wherever its first word's mask meets its second's, moved back a place, and so on: the
Shift-And method (Baeza-Yates and Gonnet, 1992). References need no preparation for this.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from annoeval.errors import InputError

# Of an n-gram's key in a table of frequencies: the node of its prefix << 32 | its last word.
WORD_MASK = (1 << 32) - 1

BLOCK = 62  # Places in one mask. A sum of two masks still fits a signed integer.


def ngrams(words: Sequence[str], n: int) -> Counter[tuple[str, ...]]:
    """For the metrics' plain forms. All that follows is for their kernels."""
    return Counter(tuple(words[at : at + n]) for at in range(len(words) - n + 1))


def orders_up_to(order: int) -> tuple[int, ...]:
    """0, 1, 2, ...: the compiler knows the length of a tuple, and unrolls the loops over it."""
    if not 1 <= order <= BLOCK:
        raise InputError(f"the n-gram order must be from 1 to {BLOCK}, not {order}")
    return tuple(range(order))


def find_places(words: np.ndarray, block: np.ndarray, places: np.ndarray) -> None:
    """For each of `words`, set bit j of `places[word]` if `block[j]` is that word."""
    for at in range(len(words)):  # An unsigned index spares numba a test of its sign.
        places[np.uint32(words[at])] = 0
    for place in range(len(block)):
        places[np.uint32(block[place])] |= 1 << place


def count_matches(
    words: np.ndarray,
    other: np.ndarray,
    orders: tuple[int, ...],
    places: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Set `counts[at * len(orders) + n]` to how often `words[at : at + n + 1]` is in `other`.

    That is 0 where `words` ends too soon. `places` is scratch, with a cell for each word's id.
    """
    order = len(orders)
    stride = BLOCK - order + 1  # Blocks overlap, so that each n-gram is whole in one of them.
    for first in range(0, max(len(other), 1), stride):
        find_places(words, other[first : first + BLOCK], places)
        for at in range(len(words)):
            starts = (1 << stride) - 1
            for n in range(order):
                starts &= places[np.uint32(words[at + n])] >> n if at + n < len(words) else 0
                earlier = counts[at * order + n] if first else 0
                counts[at * order + n] = earlier + bit_count(starts)


def clipped_total(ours: np.ndarray, theirs: np.ndarray, cells: range) -> int:
    """The sum of min(ours, theirs) over distinct n-grams, given both counts at every place."""
    total = 0.0
    for cell in cells:
        if ours[cell]:  # The n-gram has that many places, and each adds its share.
            total += min(ours[cell], theirs[cell]) / ours[cell]
    return int(total + 0.5)


def bit_count(mask: int) -> int:
    """The compiler makes one instruction of this."""
    count = 0
    while mask:
        mask &= mask - 1
        count += 1
    return count
