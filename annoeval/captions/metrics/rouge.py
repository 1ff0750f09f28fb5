"""ROUGE-L (Lin, 2004), as the COCO toolkit computes it.

    ROUGE-L = (1 + beta ** 2) P R / (R + beta ** 2 P)

P and R are the longest common subsequence's share of the candidate and of a reference. Each is the
highest over the image's references. A corpus gets the mean of its images' scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from annoeval.captions.batch import Corpus
from annoeval.captions.metrics.mean import TokenMean
from annoeval.captions.ngrams import BLOCK, bit_count, find_places
from annoeval.captions.sentences import (
    Candidates,
    CodedReferences,
    Grouped,
    References,
    rows_of,
    sentence,
    steps_to_compare,
)
from annoeval.kernel import kernel
from annoeval.text.tokens import Tokens

BETA = 1.2


def rouge_l(candidate: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """One image's score, in plain form. `_score` gives the same fast, and is tested against it."""
    words, others = candidate or [""], [reference or [""] for reference in references]
    precision = max(lcs_length(words, other) / len(words) for other in others)
    recall = max(lcs_length(words, other) / len(other) for other in others)
    return f_measure(precision, recall, BETA)


def lcs_length(one: Sequence[str], other: Sequence[str]) -> int:
    above = [0] * (len(other) + 1)
    for word in one:
        row = [0]
        for at, theirs in enumerate(other):
            row.append(above[at] + 1 if word == theirs else max(above[at + 1], row[at]))
        above = row
    return above[-1]


def f_measure(precision: float, recall: float, beta: float) -> float:
    below = recall + beta * beta * precision
    return (1 + beta * beta) * precision * recall / below if below > 0 else 0.0


@dataclass
class RougeL(TokenMean):
    beta: float = BETA

    names = ("ROUGE-L",)

    def signature(self) -> dict[str, float]:
        return {} if self.beta == BETA else {"rouge-beta": self.beta}

    def prepare(self, corpus: Corpus) -> "PreparedRougeL":
        return PreparedRougeL(corpus.reference_tokens, self.beta)


class PreparedRougeL:
    def __init__(self, references: References, beta: float = BETA) -> None:
        self._references, self._beta = CodedReferences(references), float(beta)

    def statistics(self, candidates: Tokens, images: np.ndarray) -> np.ndarray:
        coded = self._references.candidates(candidates, images)
        rows = np.empty((len(images), 2))

        def work(start: int, stop: int) -> None:
            places = np.empty(coded.vocabulary, np.int64)
            carries = np.empty(coded.longest, np.int64)
            _score(coded, self._references.pinned, start, stop, self._beta, places, carries, rows)

        coded.in_threads(work)
        return rows


@kernel.with_cost(steps_to_compare)
def _score(
    candidates: Candidates,
    references: Grouped,
    start: int,
    stop: int,
    beta: float,
    places: np.ndarray,
    carries: np.ndarray,
    rows: np.ndarray,
) -> None:
    for row in range(start, stop):
        words = sentence(candidates, row)
        precision = recall = 0.0
        first, last = rows_of(references, candidates.images[row])
        for reference in range(first, last):
            other = sentence(references, reference)
            # To the toolkit an empty caption is one empty word, which matches another.
            both_empty = len(words) == len(other) == 0
            common = 1 if both_empty else common_length(words, other, places, carries)
            precision = max(precision, common / max(len(words), 1))
            recall = max(recall, common / max(len(other), 1))
        rows[row, 0] = f_measure(precision, recall, beta)
        rows[row, 1] = 1


def common_length(
    words: np.ndarray, other: np.ndarray, places: np.ndarray, carries: np.ndarray
) -> int:
    """Bit-parallel LCS (Crochemore et al., 2001): each zero bit of `steps` is a common word."""
    full, common = (1 << BLOCK) - 1, 0
    for first in range(0, len(other), BLOCK):
        find_places(words, other[first : first + BLOCK], places)
        steps = full
        for at in range(len(words)):
            hits = steps & places[np.uint32(words[at])]
            total = steps + hits + (carries[at] if first else 0)
            carries[at] = total >> BLOCK
            steps = (total | (steps - hits)) & full
        common += bit_count(full - steps)
    return common
