"""Sentences as integer tokens: what every tokenizer returns and every metric reads."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, pairwise

import numpy as np

from annoeval.kernel import kernel
from annoeval.ragged import offsets_from, pick, take_rows


@dataclass(frozen=True, eq=False)
class Tokens:
    """Tokenized sentences, held as one array of word numbers.

    Attributes:
        words: The vocabulary. It holds no word twice, and may hold words that are not used.
        ids: Every token, as a position in `words`.
        offsets: Sentence i is `ids[offsets[i]:offsets[i + 1]]`.

    Example:
        >>> tokens = Tokens.from_lists([["a", "dog"], ["a", "cat"]])
        >>> tokens.words, tokens.ids.tolist()
        (['a', 'dog', 'cat'], [0, 1, 0, 2])
        >>> tokens.to_lists()
        [['a', 'dog'], ['a', 'cat']]
    """

    words: list[str]
    ids: np.ndarray  # int32
    offsets: np.ndarray  # int64

    @classmethod
    def from_lists(cls, sentences: Iterable[Sequence[str]]) -> "Tokens":
        lengths: list[int] = []

        def measured(sentence: Sequence[str]) -> Sequence[str]:
            lengths.append(len(sentence))
            return sentence

        index: dict[str, int] = defaultdict(count().__next__)
        flat = chain.from_iterable(map(measured, sentences))
        ids = np.fromiter(map(index.__getitem__, flat), np.int32)
        return cls(list(index), ids, offsets_from(np.array(lengths, np.int64)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, count()))

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def split_at_spaces(self) -> "Tokens":
        """Without empty words, and with words that hold white space (as in `1 1/2`) divided."""
        return self._divided or self

    @cached_property
    def _divided(self) -> "Tokens | None":
        plain = all(self.words) and not has_space(self.words)
        return None if plain else self.rewrite(str.split)

    def to_lists(self) -> list[list[str]]:
        """Each sentence as a list of its words."""
        flat = pick(self.words, self.ids)
        return [flat[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def take(self, sentences: np.ndarray) -> "Tokens":
        positions, offsets = take_rows(self.offsets, sentences)
        return Tokens(self.words, self.ids[positions], offsets)

    def without_unused_words(self) -> "Tokens":
        used = np.zeros(len(self.words), bool)
        used[self.ids] = True
        if used.all():
            return self
        kept = np.flatnonzero(used)
        renumbered = np.empty(len(used), np.int32)
        renumbered[kept] = np.arange(len(kept))
        words = pick(self.words, kept)
        return Tokens(words, renumbered[self.ids], self.offsets)

    def rewrite(self, rule: Callable[[str], Sequence[str]]) -> "Tokens":
        """Replace each word by any number of words, calling `rule` once per distinct word."""
        return self.expand(Tokens.from_lists(map(rule, self.words)))

    def expand(self, parts: "Tokens") -> "Tokens":
        """Replace word i by sentence i of `parts`."""
        if (parts.lengths == 1).all():
            return Tokens(parts.words, parts.ids[self.ids], self.offsets)
        size = parts.lengths.astype(np.int32)[self.ids].sum(dtype=np.int64)
        ids, offsets = np.empty(size, np.int32), np.zeros(len(self.offsets), np.int64)
        _expand(self.ids, self.offsets, parts.ids, parts.offsets, ids, offsets)
        return Tokens(parts.words, ids, offsets)

    def ids_in(self, index: Mapping[str, int]) -> np.ndarray:
        """The tokens under another vocabulary. Words that it lacks get distinct ids above it."""
        codes = map(index.get, self.words, count(len(index)))
        return np.fromiter(codes, np.int32, len(self.words))[self.ids]

    def coded(self, index: Mapping[str, int]) -> tuple[np.ndarray, int]:
        """`ids_in(index)` and a bound above them, kept for the next metric that has this index."""
        last, coded = vars(self).get("_coded", (None, None))
        if last is not index:
            coded = self.ids_in(index), len(index) + len(self.words)
            vars(self)["_coded"] = index, coded
        return coded


def has_space(words: list[str]) -> bool:
    """Whether any of the words holds white space."""
    return len("".join(["x", *words, "x"]).split(maxsplit=1)) > 1


def holds(text: str, sign: str) -> bool:
    """As `in`, for a sign that ends in a rare character. Finding one is ten times as quick."""
    at = text.find(sign[-1])
    while at >= 0 and not text.endswith(sign, 0, at + 1):
        at = text.find(sign[-1], at + 1)
    return at >= 0


@kernel.with_cost(lambda ids, **_: 2 * len(ids))
def _expand(
    ids: np.ndarray,
    offsets: np.ndarray,
    parts: np.ndarray,
    part_offsets: np.ndarray,
    new_ids: np.ndarray,
    new_offsets: np.ndarray,
) -> None:
    size = 0
    for row in range(len(offsets) - 1):
        for word in ids[offsets[row] : offsets[row + 1]]:
            for part in range(part_offsets[word], part_offsets[word + 1]):
                new_ids[size] = parts[part]
                size += 1
        new_offsets[row + 1] = size
