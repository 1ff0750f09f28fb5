"""Tokens as the metrics' kernels take them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annoeval.captions.ngrams import BLOCK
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


def sentence(sentences: Sentences, row: int) -> np.ndarray:
    return sentences.ids[sentences.offsets[row] : sentences.offsets[row + 1]]


class Pairs(NamedTuple):
    """Candidate i, with each reference of image `images[i]`. Equal ids are equal words."""

    candidates: Sentences
    images: np.ndarray
    references: Sentences
    groups: np.ndarray
    vocabulary: int  # All ids are under this.
    longest: int  # No candidate has more words.

    def in_threads(self, work: Callable[[int, int], object]) -> None:
        """Call `work(start, stop)` to cover the candidates."""
        ids, offsets = self.candidates
        in_chunks(work, len(offsets) - 1, _TOKENS_PER_CHUNK * len(offsets) // (len(ids) + 1))


class CodedReferences:
    """References, numbered by their own vocabulary or by an `index` that has all their words."""

    def __init__(self, references: References, index: Mapping[str, int] | None = None) -> None:
        tokens = references.tokens
        self.index = tokens.index if index is None else index
        ids = tokens.ids if index is None else tokens.ids_in(index)
        self.sentences, self.groups = Sentences(ids, tokens.offsets), references.groups

    def pairs(self, candidates: Tokens, images: np.ndarray) -> Pairs:
        ids, vocabulary = candidates.coded(self.index)
        return self.coded_pairs(Sentences(ids, candidates.offsets), images, vocabulary)

    def coded_pairs(self, candidates: Sentences, images: np.ndarray, vocabulary: int) -> Pairs:
        ids, offsets = candidates
        # For a small batch, too much scratch costs less than finding the longest candidate.
        longest = len(ids) if len(ids) < _TOKENS_PER_CHUNK else int(np.diff(offsets).max())
        return Pairs(candidates, images, self.sentences, self.groups, vocabulary, longest)


def references_of(pairs: Pairs, row: int) -> tuple[int, int]:
    """Where a candidate's references start and stop."""
    return pairs.groups[pairs.images[row]], pairs.groups[pairs.images[row] + 1]


def steps_to_compare(pairs: Pairs, **_: object) -> int:
    """A kernel's cost, if each candidate meets at worst all the references."""
    blocks = len(pairs.references.offsets) + (pairs.longest + len(pairs.references.ids)) // BLOCK
    return 4 * len(pairs.candidates.ids) * blocks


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
