"""CIDEr's document frequencies: in how many images' references each n-gram occurs."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from annoeval.captions.ngrams import WORD_MASK
from annoeval.captions.sentences import References, Sentences
from annoeval.captions.weights import weight_table
from annoeval.errors import InputError, option_name
from annoeval.kernel import kernel
from annoeval.kernel.threads import in_chunks
from annoeval.text.tokens import Tokens

_TOKENS_PER_PART = 40_000
_MOST_PARTS = 32  # Each costs a pass over all the sentences.


@dataclass(frozen=True, eq=False)
class Frequencies:
    """An IDF table for CIDEr: in how many images' references each n-gram occurs.

    `build_idf` and `load_idf` return one. Pass it as `idf`, or write it with `save_idf`.

    Attributes:
        documents: The number of images that were counted.
        tokenizer: The name of the tokenizer that made its words, if that is known.

    Example:
        >>> import annoeval
        >>> table = annoeval.build_idf({1: ["A dog runs."], 2: ["A dog naps."]})
        >>> table.documents, table.tokenizer
        (2, 'ptb')
    """

    words: list[str]
    # A trie: node i is the n-gram of node `keys[i] >> 32` plus `words[keys[i] & WORD_MASK]`.
    # Node 0 is the root, and parents come before their children.
    keys: np.ndarray  # int64
    counts: np.ndarray  # float64
    documents: int
    tokenizer: str | None = None

    @classmethod
    def from_rows(
        cls,
        words: Sequence[str],
        rows: np.ndarray,
        counts: np.ndarray,
        documents: int,
        tokenizer: str | None = None,
    ) -> "Frequencies":
        """From n-grams as `rows` gives them, in any order. The counts of equal rows add up.

        Equal weights give equal tables: words and n-grams are sorted, and n-grams of one image,
        which weigh as unseen ones do, are left out.
        """
        keys, nodes = as_trie(rows)
        totals = np.bincount(nodes, counts, len(keys))
        kept = totals[nodes] > 1
        rows = rows[kept]
        used = sorted(np.unique(rows[rows >= 0]).tolist(), key=words.__getitem__)
        codes = np.full(len(words) + 1, -1, np.int32)  # The last is that of the padding.
        codes[used] = np.arange(len(used))
        keys, nodes = as_trie(codes[rows])
        totals = np.bincount(nodes, np.asarray(counts)[kept], len(keys)).astype(float)
        return cls([words[word] for word in used], keys, totals, documents, tokenizer)

    @classmethod
    def from_mapping(cls, counts: Mapping[tuple[str, ...], float], documents: int) -> "Frequencies":
        frequent = {ngram: count for ngram, count in counts.items() if count > 1}
        ngrams = Tokens.from_lists(frequent)
        rows = np.full((len(ngrams), ngrams.lengths.max(initial=0)), -1, np.int32)
        rows[np.arange(rows.shape[1]) < ngrams.lengths[:, None]] = ngrams.ids
        return cls.from_rows(ngrams.words, rows, np.fromiter(frequent.values(), float), documents)

    def rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Each n-gram as a row of positions in `words`, padded with -1, and its count."""
        parents, last = self.keys >> 32, self.keys & WORD_MASK
        rows = np.full((len(self.keys), 1), -1, np.int32)
        level, depth = np.flatnonzero(parents == 0)[1:], 0
        while len(level):
            if depth:
                rows = np.pad(rows, [(0, 0), (0, 1)], constant_values=-1)
            rows[level] = rows[parents[level]]
            rows[level, depth] = last[level]
            level, depth = np.flatnonzero(rows[parents, depth] >= 0), depth + 1
        return rows[1:], self.counts[1:]

    def check_tokenizer(self, tokenizer: str) -> None:
        if self.tokenizer not in (None, tokenizer):
            raise InputError(
                f"the IDF table was made with the tokenizer {self.tokenizer!r}, and these captions "
                f"get {tokenizer!r}, so their words would differ. Give both the same "
                f"{option_name('language')} and {option_name('tokenized')}"
            )

    @cached_property
    def digest(self) -> str:
        content = hashlib.sha256(json.dumps([self.documents, self.words]).encode())
        content.update(self.keys.astype("<i8").tobytes() + self.counts.astype("<f8").tobytes())
        return content.hexdigest()[:16]

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.words)}

    @cached_property
    def table(self) -> np.ndarray:
        return weight_table(self.keys, self.counts, self.documents)


def as_trie(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the rows and of all their prefixes, and each row's node."""
    levels, nodes = [np.zeros(1, np.int64)], np.zeros(len(rows), np.int64)
    for column in rows.T:
        longer = np.flatnonzero(column >= 0)
        level, places = np.unique(nodes[longer] << 32 | column[longer], return_inverse=True)
        nodes[longer] = sum(map(len, levels)) + places
        levels.append(level)
    return np.concatenate(levels), nodes


def count_frequencies(
    references: References, order: int = 4, least: int = 2, *, last_counts: bool = True
) -> Frequencies:
    """The n-grams of at least `least` images.

    An n-gram of one image weighs the same as an unseen one, so by default it is left out. That is
    most of them. Unless `last_counts`, the last image only adds its n-grams to the table. Shorter
    n-grams come first.
    """
    tokens = references.tokens.split_at_spaces()
    sentences = Sentences(tokens.ids, tokens.offsets)
    # N-grams are counted in parts, by their first word. That suits threads, and bounds the memory.
    count = min(len(tokens.ids) // _TOKENS_PER_PART + 1, _MOST_PARTS)
    part_of = (np.arange(len(tokens.words)) % count).astype(np.uint8)[tokens.ids]
    parts: dict[int, _Nodes] = {}

    def work(first: int, last: int) -> None:
        for part in range(first, last):
            starts = np.flatnonzero(part_of == part)
            nodes, lasts = _tallied(sentences, references.groups, starts, order)
            if not last_counts:
                nodes.counts[lasts == len(references) - 1] -= 1
            parts[part] = nodes.take(np.flatnonzero(nodes.counts[1:] >= least) + 1)

    in_chunks(work, count, 1)
    nodes = _joined([parts.pop(part) for part in range(count)])
    keys, counts, _ = nodes.take(np.argsort(nodes.lengths, kind="stable")[1:])
    return Frequencies(tokens.words, keys, counts.astype(float), len(references))


class _Nodes(NamedTuple):
    """A trie's nodes, the root first."""

    keys: np.ndarray
    counts: np.ndarray  # int32
    lengths: np.ndarray  # int8, in words

    def take(self, chosen: np.ndarray) -> "_Nodes":
        """The root, and then these nodes. Each one's parent must be among them."""
        chosen = np.append(0, chosen)
        numbers = np.empty(len(self.keys), np.int32)
        numbers[chosen] = np.arange(len(chosen))
        keys = self.keys[chosen]
        keys = numbers[keys >> 32].astype(np.int64) << 32 | keys & WORD_MASK
        return _Nodes(keys, self.counts[chosen], self.lengths[chosen])


def _joined(parts: list[_Nodes]) -> _Nodes:
    """Tries that share only their root, as one."""
    pieces, before = [[column[:1] for column in parts[0]]], 0
    for keys, counts, lengths in parts:
        keys[lengths > 1] += before << 32
        pieces.append([keys[1:], counts[1:], lengths[1:]])
        before += len(keys) - 1
    return _Nodes(*map(np.concatenate, zip(*pieces, strict=True)))


def _tallied(
    sentences: Sentences, groups: np.ndarray, starts: np.ndarray, order: int
) -> tuple[_Nodes, np.ndarray]:
    """All the n-grams that start at these positions, and the last image of each."""
    most = order * len(starts) + 1
    slots, keys = np.zeros(1 << most.bit_length(), np.int32), np.zeros(most, np.int64)
    tallies, lengths = np.zeros((most, 2), np.int32), np.zeros(most, np.int8)
    tallies[0, 1] = -1  # The root has no image.
    found = _tally(sentences, groups, starts, order, slots, keys, tallies, lengths)
    return _Nodes(keys[:found], tallies[:found, 0], lengths[:found]), tallies[:found, 1]


@kernel.with_cost(lambda starts, order, **_: 4 * order * len(starts))
def _tally(
    sentences: Sentences,
    groups: np.ndarray,
    starts: np.ndarray,
    order: int,
    slots: np.ndarray,
    keys: np.ndarray,
    tallies: np.ndarray,
    lengths: np.ndarray,
) -> int:
    """Return the number of nodes. A node's tally is its number of images, and the last of them."""
    nodes, row, image = 1, 0, 0
    for start in starts:
        while sentences.offsets[row + 1] <= start:
            row += 1
        while groups[image + 1] <= row:
            image += 1
        node = 0
        for depth in range(min(order, sentences.offsets[row + 1] - start)):
            word = int(sentences.ids[start + depth])
            slot = _slot_of(slots, keys, node, word)
            if slots[slot] == 0:
                slots[slot] = nodes
                keys[nodes] = node << 32 | word
                tallies[nodes, 1], lengths[nodes] = -1, depth + 1
                nodes += 1
            node = int(slots[slot])
            tallies[node, 0] += tallies[node, 1] != image
            tallies[node, 1] = image
    return nodes


def _slot_of(slots: np.ndarray, keys: np.ndarray, parent: int, word: int) -> int:
    """The slot that holds this child of `parent`, or the empty slot (0) where it belongs."""
    key, mask = parent << 32 | word, len(slots) - 1
    mixed = parent * 0x2C1B3C6D + word * 0x297A2D39
    slot = (mixed ^ mixed >> 19) & mask
    while slots[slot] and keys[slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot
