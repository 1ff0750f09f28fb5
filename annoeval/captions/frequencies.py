"""CIDEr's document frequencies: in how many images' references each n-gram occurs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from annoeval.captions.ngrams import WORD_MASK
from annoeval.captions.sentences import Grouped, References
from annoeval.captions.weights import weight_table
from annoeval.errors import InputError, option_name
from annoeval.kernel import kernel
from annoeval.kernel.threads import side_by_side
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
        import hashlib  # It loads OpenSSL, which most runs do not need.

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
    most of them. Unless `last_counts`, the last image only adds its n-grams to the table.
    """
    tokens = references.tokens.split_at_spaces()
    uncounted = -1 if last_counts else len(references) - 1
    # N-grams are counted in parts, by their first word. That suits threads, and bounds the memory.
    parts = min(len(tokens.ids) // _TOKENS_PER_PART + 1, _MOST_PARTS)
    part_of = (np.arange(len(tokens.words)) % parts).astype(np.uint8)[tokens.ids]
    text = Grouped(tokens.ids, tokens.offsets, references.groups)

    def count_part(part: int) -> tuple[np.ndarray, np.ndarray]:
        starts = np.flatnonzero(part_of == part)
        space = _Space.of(len(starts), order, len(tokens.words))
        found = _count(text, starts, order, least, uncounted, space)
        return space.keys[1:found].copy(), space.counts[1:found].copy()

    all_keys, all_counts, before = [np.zeros(1, np.int64)], [np.zeros(1)], 0
    for keys, counts in side_by_side(count_part, range(parts)):
        keys[keys > WORD_MASK] += before << 32  # All parts share the root.
        all_keys.append(keys)
        all_counts.append(counts)
        before += len(keys)
    keys, counts = np.concatenate(all_keys), np.concatenate(all_counts)
    return Frequencies(tokens.words, keys, counts, len(references))


class _Space(NamedTuple):
    """For counting one part. A window is a place in the text, with the words that start there."""

    # Two lines of them: by node for one length of n-gram, and for the next. Each has its image and
    # its words. A code above all words pads a short one.
    windows: np.ndarray
    tallies: np.ndarray  # By word, and then for that code.
    seen: np.ndarray  # The words that have a tally.
    keys: np.ndarray  # By node, as all that follow.
    counts: np.ndarray
    spans: np.ndarray  # Its length in words, and where its windows start and stop in their line.

    @classmethod
    def of(cls, windows: int, order: int, words: int) -> "_Space":
        nodes = order * windows + 1
        window = np.dtype((np.record, [("image", "u4"), ("words", "u4", (order,))]))
        return cls(
            np.empty((2, windows), window),
            np.zeros((words + 1, 4), np.uint32),
            np.empty(words + 2, np.uint32),
            np.empty(nodes, np.int64),
            np.empty(nodes, np.int32),
            np.empty((nodes, 3), np.int32),
        )


# A word's tally: its windows, their images, 1 + the last of those, and where its next window goes.
_WINDOWS, _IMAGES, _LAST, _NEXT = range(4)


@kernel.with_cost(lambda space, **_: 5 * len(space.keys))
def _count(
    text: Grouped, starts: np.ndarray, order: int, least: int, uncounted: int, space: _Space
) -> int:
    """Build the trie of the n-grams at `starts`, and return its number of nodes.

    As in a radix sort, each node's windows are divided by their next word. They stay in the text's
    order, so those of one image are together. They are moved whole, so that all reads are in order.
    """
    windows, tallies, seen, keys, counts, spans = space
    end = len(tallies) - 1
    _fill_windows(text, starts, end, windows[0])
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, 0, len(starts)
    node, nodes = 0, 1
    while node < nodes and spans[node, 0] < order:
        length, start = int(spans[node, 0]), int(spans[node, 1])
        own, divided = windows[length % 2, start : spans[node, 2]], windows[1 - length % 2]
        words = 0
        for window in own:
            word, image = window.words[length], window.image + 1
            seen[words] = word
            words += 1 if tallies[word, _WINDOWS] == 0 else 0
            tallies[word, _WINDOWS] += 1
            tallies[word, _IMAGES] += 1 if tallies[word, _LAST] != image else 0
            tallies[word, _LAST] = image
        for word in seen[:words]:
            stop, count = start + int(tallies[word, _WINDOWS]), int(tallies[word, _IMAGES])
            if tallies[word, _LAST] == uncounted + 1:
                count -= 1
            if word != end and count >= least:
                keys[nodes], counts[nodes] = node << 32 | int(word), count
                spans[nodes, 0], spans[nodes, 1], spans[nodes, 2] = length + 1, start, stop
                nodes += 1
            tallies[word, _WINDOWS] = tallies[word, _IMAGES] = tallies[word, _LAST] = 0
            tallies[word, _NEXT], start = start, stop
        if length + 1 < order:
            for window in own:
                word = window.words[length]
                divided[tallies[word, _NEXT]] = window
                tallies[word, _NEXT] += 1
        node += 1
    return nodes


def _fill_windows(text: Grouped, starts: np.ndarray, end: int, windows: np.ndarray) -> None:
    row = image = 0
    for window in range(len(starts)):
        while text.offsets[row + 1] <= starts[window]:
            row += 1
        while text.groups[image + 1] <= row:
            image += 1
        windows[window].image = image
        for n in range(len(windows[window].words)):
            at = starts[window] + n
            windows[window].words[n] = text.ids[at] if at < text.offsets[row + 1] else end
