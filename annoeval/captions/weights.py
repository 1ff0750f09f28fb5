"""CIDEr's weight for each n-gram, in a hash table that its kernel can read.

Between a training run's steps the table leaves the processor's caches, and a large one never fits.
So a look-up touches one record, whose place follows from the words alone, so that no read from
memory waits for another. A record is checked, exactly, by its last word and its prefix's slot.
"""

import math

import numpy as np

from annoeval.captions.ngrams import WORD_MASK
from annoeval.kernel import kernel

# The key is (1 + the slot of the prefix, or 0 for a single word) << 32 | the last word.
_RECORD = np.dtype((np.record, [("key", "i8"), ("square", "f8")]))
_EMPTY = -1
_MOST_SPARE = 1 << 19  # Empty records shorten each search, but a large table must save memory.


def weight_table(keys: np.ndarray, counts: np.ndarray, documents: int) -> np.ndarray:
    """From the trie of `Frequencies`. An empty record has the weight of an unseen n-gram."""
    table = np.empty(2 * len(keys) + min(4 * len(keys), _MOST_SPARE), _RECORD)
    _fill(table, keys, counts, documents, *np.zeros((2, len(keys)), np.uint32))
    return table


def look_up(
    table: np.ndarray, words: np.ndarray, orders: tuple[int, ...], squares: np.ndarray
) -> None:
    """Each n-gram's squared weight, laid out as `count_matches` lays out its counts."""
    order = len(orders)
    for at in range(len(words)):
        code = prefix = 0
        for n in range(order):
            squares[at * order + n] = 0
            if at + n < len(words):
                word = int(words[at + n])
                code = _hash(code, word)
                slot = _slot_of(table, code, prefix << 32 | word)
                squares[at * order + n] = table[np.uint64(slot)].square
                prefix = slot + 1  # If that slot is empty, then no key holds it.


def _hash(prefix: int, word: int) -> int:
    return (prefix ^ (word + 1)) * 0x61C8_8647 & WORD_MASK


def _slot_of(table: np.ndarray, code: int, key: int) -> int:
    """The slot that holds this key, or the empty one where it belongs."""
    slot = code * len(table) >> 32
    while True:
        found = table[np.uint64(slot)].key  # An unsigned index spares numba a test of its sign.
        if (found == key) | (found == _EMPTY):  # One branch, which is seldom mispredicted.
            return slot
        slot = slot + 1 if slot + 1 < len(table) else 0


@kernel.with_cost(lambda keys, **_: 4 * len(keys))
def _fill(
    table: np.ndarray,
    keys: np.ndarray,
    counts: np.ndarray,
    documents: int,
    codes: np.ndarray,
    prefixes: np.ndarray,
) -> None:
    unseen = math.log(float(documents))
    for slot in range(len(table)):
        table[slot].key, table[slot].square = _EMPTY, unseen * unseen
    for node in range(1, len(keys)):
        parent, word = int(keys[node]) >> 32, int(keys[node]) & WORD_MASK
        code, key = _hash(int(codes[parent]), word), int(prefixes[parent]) << 32 | word
        slot = _slot_of(table, code, key)
        idf = unseen - math.log(max(float(counts[node]), 1.0))
        table[slot].key, table[slot].square = key, idf * idf
        codes[node], prefixes[node] = code, slot + 1
