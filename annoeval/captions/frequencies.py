"""CIDEr's document frequencies: in how many images' references each n-gram occurs."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annoeval.captions.ngrams import WORD_MASK, Trie, slot_of, slots_for
from annoeval.captions.sentences import References, Sentences
from annoeval.errors import InputError, option_name
from annoeval.kernel import kernel
from annoeval.text.tokens import Tokens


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
    def weights(self) -> np.ndarray:
        """Each node's inverse document frequency. Node 0 gets that of an unseen n-gram."""
        weights = np.log(float(self.documents)) - np.log(np.maximum(self.counts, 1.0))
        weights[0] = np.log(float(self.documents))
        return weights

    @cached_property
    def trie(self) -> Trie:
        return hashed(self.keys)


def hashed(keys: np.ndarray) -> Trie:
    trie = Trie(np.zeros(slots_for(len(keys)), np.int32), keys)
    _fill(trie)
    return trie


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

    An n-gram of one image weighs the same as an unseen one, so by default it is left out, and with
    it every longer n-gram that holds it. That is most of them. Unless `last_counts`, the last
    image only adds its n-grams to the table.
    """
    tokens = references.tokens.split_at_spaces()
    sentences = Sentences(tokens.ids, tokens.offsets)
    prefixes = np.zeros(len(tokens.ids), np.int32)
    keys, counts, nodes = [np.zeros(1, np.int64)], [np.zeros(1)], 1
    for depth in range(order):
        most = min(int(np.count_nonzero(prefixes >= 0)), len(tokens.words) ** (depth + 1)) + 1
        # Four slots for every three possible nodes are enough, as n-grams repeat.
        level = Trie(np.zeros(slots_for(most * 2 // 3), np.int32), np.empty(most, np.int64))
        tallies = np.zeros((most, 2), np.int32)
        found = _count_level(sentences, references.groups, depth, prefixes, level, tallies)
        if not last_counts:
            tallies[:, 0] -= tallies[:, 1] == len(references)
        kept = np.flatnonzero(tallies[1:found, 0] >= least) + 1
        keys.append(level.keys[kept])
        counts.append(tallies[kept, 0])
        del level, tallies
        renumbered = np.full(found, -1, np.int32)
        renumbered[kept] = np.arange(nodes, nodes + len(kept))
        prefixes = renumbered[prefixes]
        nodes += len(kept)
    return Frequencies(tokens.words, np.concatenate(keys), np.concatenate(counts), len(references))


@kernel.with_cost(lambda prefixes, **_: 4 * len(prefixes))
def _count_level(
    sentences: Sentences,
    groups: np.ndarray,
    depth: int,
    prefixes: np.ndarray,
    level: Trie,
    tallies: np.ndarray,
) -> int:
    """Extend each position's n-gram (-1 for none) by a word, to a node of `level` or to 0.

    A node's tally is its number of images, and the last of them.
    """
    nodes = 1
    for image in range(len(groups) - 1):
        for row in range(groups[image], groups[image + 1]):
            end = sentences.offsets[row + 1]
            for start in range(sentences.offsets[row], end):
                parent = int(prefixes[start])
                prefixes[start] = 0
                if start + depth >= end or parent < 0 or (depth and prefixes[start + 1] < 0):
                    continue
                word = int(sentences.ids[start + depth])
                slot = slot_of(level, parent, word)
                if level.slots[slot] == 0:
                    level.slots[slot] = nodes
                    level.keys[nodes] = parent << 32 | word
                    nodes += 1
                node = level.slots[slot]
                prefixes[start] = node
                tallies[node, 0] += tallies[node, 1] != image + 1
                tallies[node, 1] = image + 1
    return nodes


@kernel.with_cost(lambda trie, **_: 4 * len(trie.keys))
def _fill(trie: Trie) -> None:
    for node in range(1, len(trie.keys)):
        key = int(trie.keys[node])
        trie.slots[slot_of(trie, key >> 32, key & WORD_MASK)] = node
