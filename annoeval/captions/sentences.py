"""Tokens as the metrics' kernels take them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annoeval.captions.ngrams import BLOCK
from annoeval.kernel import Pinned
from annoeval.kernel.threads import in_chunks
from annoeval.text.tokens import Tokens

# Fewer tokens than this are not worth a thread.
_TOKENS_PER_CHUNK = 12_000


@dataclass(frozen=True, eq=False)
class References:
    """Image i has the sentences `groups[i]:groups[i + 1]` of `tokens`, at least one."""

    tokens: Tokens
    groups: np.ndarray  # int64

    def __len__(self) -> int:
        return len(self.groups) - 1

    def split_at_spaces(self) -> "References":
        return References(self.tokens.split_at_spaces(), self.groups)


class Sentences(NamedTuple):
    ids: np.ndarray
    offsets: np.ndarray


class Candidates(NamedTuple):
    """Sentences, each to be compared with every reference of its image."""

    ids: np.ndarray
    offsets: np.ndarray
    images: np.ndarray
    vocabulary: int  # All ids, the references' too, are under this.
    longest: int  # No sentence has more words.

    @classmethod
    def of(
        cls, ids: np.ndarray, offsets: np.ndarray, images: np.ndarray, vocabulary: int
    ) -> "Candidates":
        # For a small batch, too much scratch costs less than finding the longest sentence.
        longest = len(ids) if len(ids) < _TOKENS_PER_CHUNK else int(np.diff(offsets).max())
        return cls(ids, offsets, images, vocabulary, longest)

    def in_threads(self, work: Callable[[int, int], object]) -> None:
        """Call `work(start, stop)` to cover the sentences."""
        rows_per_chunk = _TOKENS_PER_CHUNK * len(self.offsets) // (len(self.ids) + 1)
        in_chunks(work, len(self.offsets) - 1, rows_per_chunk)


class Grouped(NamedTuple):
    """`References`, as arrays."""

    ids: np.ndarray
    offsets: np.ndarray
    groups: np.ndarray


class CodedReferences:
    """References, numbered by their own vocabulary or by an `index` that has all their words."""

    def __init__(self, references: References, index: Mapping[str, int] | None = None) -> None:
        tokens = references.tokens
        self.index = tokens.index if index is None else index
        ids = tokens.ids if index is None else tokens.ids_in(index)
        self.arrays = Grouped(ids, tokens.offsets, references.groups)
        self.pinned = Pinned(self.arrays)

    def candidates(self, tokens: Tokens, images: np.ndarray) -> Candidates:
        """Numbered in the same way."""
        ids, vocabulary = tokens.coded(self.index)
        return Candidates.of(ids, tokens.offsets, images, vocabulary)


def sentence(sentences: Sentences | Candidates | Grouped, row: int) -> np.ndarray:
    return sentences.ids[sentences.offsets[row] : sentences.offsets[row + 1]]


def rows_of(references: Grouped, image: int) -> tuple[int, int]:
    """Where an image's references start and stop."""
    return references.groups[image], references.groups[image + 1]


def steps_to_compare(candidates: Candidates, references: Grouped, **_: object) -> int:
    """A kernel's cost, if each candidate meets itself and at worst all the references."""
    blocks = len(references.offsets) + (candidates.longest + len(references.ids)) // BLOCK
    return 4 * len(candidates.ids) * blocks


def link(heads: np.ndarray, links: np.ndarray, words: np.ndarray) -> None:
    """Chain the places of each word of a sentence.

    `heads[word]` is the word's last place and `links[place]` the one before it, or -1. Between
    sentences all heads are -1, as `unlink` leaves them.
    """
    for place in range(len(words)):
        links[place] = heads[words[place]]
        heads[words[place]] = place


def unlink(heads: np.ndarray, words: np.ndarray) -> None:
    for place in range(len(words)):
        heads[words[place]] = -1
