"""BLEU (Papineni et al., 2002), as the COCO toolkit computes it.

    BLEU-n = brevity * (p1 * ... * pn) ** (1 / n)

pk is the share of the candidate's k-grams that match. A k-gram matches at most as often as it
occurs in any one reference. brevity is exp(1 - r / c) if the candidate's length c is under r, the
length of the closest reference, and otherwise 1. A corpus pools all these counts.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annoeval.captions.batch import Corpus
from annoeval.captions.metric import TokenMetric
from annoeval.captions.ngrams import clipped_total, count_matches, ngrams, orders_up_to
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

# The toolkit adds these to every numerator and denominator. They decide per-image scores.
TINY = 1e-15
SMALL = 1e-9


def bleu_counts(candidate: Sequence[str], references: Sequence[Sequence[str]]) -> list[int]:
    """One image's row, in plain form. `_count` gives the same fast, and is tested against it."""
    lengths = sorted(map(len, references))  # On a tie, the shorter is the closest.
    closest = min(lengths, key=lambda length: abs(length - len(candidate)))
    matches, possible = [], []
    for n in range(1, 5):
        most = Counter[tuple[str, ...]]()
        for reference in references:
            most |= ngrams(reference, n)
        matches.append((ngrams(candidate, n) & most).total())
        possible.append(ngrams(candidate, n).total())
    return [len(candidate), closest, *matches, *possible]


@dataclass
class Bleu(TokenMetric):
    """A row is: candidate length, reference length, matches by order, n-grams by order."""

    order: int = 4

    def __post_init__(self) -> None:
        orders = range(1, self.order + 1)
        self.names = [f"BLEU-{n}{suffix}" for suffix in ("", "-noBP") for n in orders]

    @cached_property
    def _exponents(self) -> np.ndarray:
        return 1 / np.arange(1, self.order + 1)[:, None]

    def prepare(self, corpus: Corpus) -> "PreparedBleu":
        return PreparedBleu(corpus.reference_tokens, self.order)

    def scores(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        order, columns = self.order, rows.T
        precisions = (columns[2 : 2 + order] + TINY) / (columns[2 + order :] + SMALL)
        ratio = (columns[0] + TINY) / (columns[1] + SMALL)
        with np.errstate(under="ignore"):
            means = precisions.cumprod(axis=0) ** self._exponents
            scores = means * np.exp(np.minimum(1 - 1 / ratio, 0))
        return dict(zip(self.names, [*scores, *means], strict=True))


class PreparedBleu:
    def __init__(self, references: References, order: int = 4) -> None:
        self._references = CodedReferences(references.split_at_spaces())
        self._orders = orders_up_to(order)

    def statistics(self, candidates: Tokens, images: np.ndarray) -> np.ndarray:
        coded = self._references.candidates(candidates.split_at_spaces(), images)
        order = len(self._orders)
        rows = np.empty((len(images), 2 + 2 * order))

        def work(start: int, stop: int) -> None:
            places = np.empty(coded.vocabulary, np.int64)
            lines = np.empty((3, coded.longest * order))
            _count(coded, self._references.pinned, start, stop, self._orders, places, lines, rows)

        coded.in_threads(work)
        return rows


@kernel.with_cost(steps_to_compare)
def _count(
    candidates: Candidates,
    references: Grouped,
    start: int,
    stop: int,
    orders: tuple[int, ...],
    places: np.ndarray,
    lines: np.ndarray,
    rows: np.ndarray,
) -> None:
    order = len(orders)
    # How often each of the candidate's n-grams is in itself, in a reference, and in any at most.
    ours, theirs, most = lines[0], lines[1], lines[2]
    for row in range(start, stop):
        words = sentence(candidates, row)
        cells = len(words) * order
        count_matches(words, words, orders, places, ours)
        for cell in range(cells):
            most[cell] = 0
        closest = 1 << 40
        first, last = rows_of(references, candidates.images[row])
        for reference in range(first, last):
            other = sentence(references, reference)
            count_matches(words, other, orders, places, theirs)
            for cell in range(cells):
                most[cell] = max(most[cell], theirs[cell])
            nearer = abs(len(other) - len(words)) - abs(closest - len(words))
            if nearer < 0 or (nearer == 0 and len(other) < closest):
                closest = len(other)
        rows[row, 0] = len(words)
        rows[row, 1] = closest
        for n in range(order):
            rows[row, 2 + n] = clipped_total(ours, most, range(n, cells, order))
            rows[row, 2 + order + n] = max(len(words) - n, 0)
