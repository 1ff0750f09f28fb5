"""CIDEr-D (Vedantam et al., 2015), which papers and the COCO toolkit call CIDEr.

`cider_d` is the definition. `_compare` gives the same numbers fast, and is tested against it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from annoeval.backports import Self
from annoeval.captions.batch import Corpus
from annoeval.captions.frequencies import Frequencies, count_frequencies
from annoeval.captions.metrics.mean import TokenMean
from annoeval.captions.ngrams import count_matches, ngrams, orders_up_to
from annoeval.captions.sentences import (
    Candidates,
    CodedReferences,
    Grouped,
    References,
    Sentences,
    rows_of,
    sentence,
    steps_to_compare,
)
from annoeval.captions.weights import look_up
from annoeval.errors import option_name
from annoeval.kernel import Pinned, kernel
from annoeval.text.tokens import Tokens

SIGMA = 6.0
SCALE = 10.0


Words = Sequence[str]
Ngram = tuple[str, ...]
Counts = Mapping[Ngram, float]


def cider_d(candidates: Sequence[Words], references: Sequence[Sequence[Words]]) -> list[float]:
    """Each image's score, given its candidate and its references as lists of words."""
    groups = [[ngram_counts(words) for words in group] for group in references]
    # In how many images' references each n-gram occurs.
    frequency = Counter(gram for group in groups for gram in set().union(*group))
    return [
        image_cider(ngram_counts(words), group, frequency, math.log(len(groups)))
        for words, group in zip(candidates, groups, strict=True)
    ]


def ngram_counts(words: Words) -> Counts:
    return {gram: count for n in range(1, 5) for gram, count in ngrams(words, n).items()}


def image_cider(
    candidate: Counts,
    references: Sequence[Counts],
    frequency: Counts,
    log_images: float,
    order: int = 4,
    sigma: float | None = SIGMA,
) -> float:
    """One image's score. Without `sigma` it is plain CIDEr, which neither clips nor penalises."""

    def tf_idf(counts: Counts) -> list[Counts]:
        """A vector for each length of n-gram."""
        vectors = defaultdict[int, dict[Ngram, float]](dict)
        for gram, count in counts.items():
            idf = log_images - math.log(max(frequency.get(gram, 0), 1))
            vectors[len(gram)][gram] = count * idf
        return [vectors[n] for n in range(1, order + 1)]

    def cosine(ours: Counts, theirs: Counts) -> float:
        shared = [(value, theirs[gram]) for gram, value in ours.items() if gram in theirs]
        if sigma is not None:
            shared = [(min(value, other), other) for value, other in shared]
        norms = math.hypot(*ours.values()) * math.hypot(*theirs.values())
        return sum(value * other for value, other in shared) / norms if norms else 0.0

    def length(counts: Counts) -> float:
        """The toolkit measures it in bigrams, so it is 0 where only single words count."""
        return sum(count for gram, count in counts.items() if len(gram) == 2) if order > 1 else 0

    vectors, total = tf_idf(candidate), 0.0
    for reference in references:
        gap = length(candidate) - length(reference)
        penalty = 1 if sigma is None else math.exp(-(gap**2) / (2 * sigma**2))
        total += penalty * sum(map(cosine, vectors, tf_idf(reference)))
    return SCALE * total / (order * len(references))


@dataclass
class Cider(TokenMean):
    """A row is: CIDEr-D, CIDEr without clipping and length penalty, and 1."""

    idf: Frequencies | None = None  # By default the references give it.
    order: int = 4
    sigma: float = SIGMA

    names = ("CIDEr", "CIDEr-plain")
    options = ("idf", "tokenizer")
    held_fixed = "CIDEr's IDF"

    def __post_init__(self) -> None:
        self.depends_on_corpus = self.idf is None

    def configure(self, names: Sequence[str], options: Mapping[str, Any]) -> Self:
        idf = options.get("idf", self.idf)
        if idf is None:
            return self
        from annoeval.captions.idf_file import load_idf

        table = idf if isinstance(idf, Frequencies) else load_idf(idf)
        table.check_tokenizer(options["tokenizer"])
        return replace(self, idf=table)

    def signature(self) -> dict[str, str]:
        fields = {"idf": "refs" if self.idf is None else self.idf.digest}
        usual = (self.order, self.sigma) == (4, SIGMA)
        return fields if usual else fields | {"cider": f"{self.order},{self.sigma:g}"}

    def prepare(self, corpus: Corpus) -> "PreparedCider":
        return PreparedCider(corpus.reference_tokens, self.idf, self.order, self.sigma)

    def undefined(self, images: int) -> str | None:
        if images > 1 or self.idf is not None:
            return None
        return f"one image gives no document frequencies; pass a table with {option_name('idf')}"


class _Constants(NamedTuple):
    orders: tuple[int, ...]
    sigma: float
    table: np.ndarray  # Of weights, for `look_up`.
    scales: np.ndarray  # By reference and order: 1 / the norm of its vector, or 0.


class PreparedCider:
    def __init__(
        self,
        references: References,
        idf: Frequencies | None = None,
        order: int = 4,
        sigma: float = SIGMA,
    ) -> None:
        self._order, orders = order, orders_up_to(order)
        references, index = references.split_at_spaces(), None
        if idf is None:
            idf = count_frequencies(references, order)
        else:  # Words are coded as the table has them, so that it is prepared only once.
            others = [word for word in references.tokens.words if word not in idf.index]
            index = idf.index | {word: code for code, word in enumerate(others, len(idf.words))}
        self._references = CodedReferences(references, index)
        scales = np.empty((len(references.tokens), order))
        self._constants = Pinned(_Constants(orders, float(sigma), idf.table, scales))
        ids, offsets, _ = self._references.arrays
        self.coded_statistics(Sentences(ids, offsets), np.empty(0, np.int64))

    def statistics(self, candidates: Tokens, images: np.ndarray) -> np.ndarray:
        return self._run(self._references.candidates(candidates.split_at_spaces(), images))

    def coded_statistics(self, candidates: Sentences, images: np.ndarray) -> np.ndarray:
        """As `statistics`, for candidates that are numbered as the references are."""
        return self._run(Candidates.of(*candidates, images, len(self._references.index)))

    def _run(self, coded: Candidates) -> np.ndarray:
        references, rows = self._references.pinned, np.empty((len(coded.images), 3))

        def work(start: int, stop: int) -> None:
            places = np.empty(coded.vocabulary, np.int64)
            lines = np.empty((4, (coded.longest + 1) * self._order))
            _compare(coded, references, start, stop, self._constants, places, lines, rows)

        coded.in_threads(work)
        return rows


@kernel.with_cost(steps_to_compare)
def _compare(
    candidates: Candidates,
    references: Grouped,
    start: int,
    stop: int,
    constants: _Constants,
    places: np.ndarray,
    lines: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill the candidates' rows. Without images, they are the references: fill their scales.

    Sums run over a candidate's places, so an n-gram that it has twice adds half its part at each.
    """
    orders, sigma, table, reference_scales = constants
    order = len(orders)
    ours, theirs, shares, scales = lines[0], lines[1], lines[2], lines[3]
    for row in range(start, stop):
        words = sentence(candidates, row)
        look_up(table, words, orders, shares)  # The squared weights, so far.
        count_matches(words, words, orders, places, ours)
        for n in range(order):
            total = 0.0
            for cell in range(n, (len(words) - n) * order, order):
                total += ours[cell] * shares[cell]
            scales[n] = 1 / math.sqrt(total) if total else 0.0
        if len(candidates.images) == 0:
            for n in range(order):
                reference_scales[row, n] = scales[n]
            continue

        for at in range(len(words)):  # All of an n-gram's part that no reference changes.
            for n in range(order):
                shares[at * order + n] *= scales[n] / max(ours[at * order + n], 1)
        clipped_sum = plain_sum = 0.0
        first, last = rows_of(references, candidates.images[row])
        for reference in range(first, last):
            other = sentence(references, reference)
            count_matches(words, other, orders, places, theirs)
            clipped = plain = 0.0
            for at in range(len(words)):
                for n in range(order):
                    cell = at * order + n
                    part = theirs[cell] * shares[cell] * reference_scales[reference, n]
                    clipped += part * min(ours[cell], theirs[cell])
                    plain += part * ours[cell]
            # The toolkit measures length in bigrams, so zero words and one word are as long.
            gap = max(len(words), 1) - max(len(other), 1) if order > 1 else 0
            clipped_sum += clipped * math.exp(-gap * gap / (2 * sigma * sigma))
            plain_sum += plain
        rows[row, 0] = clipped_sum * (SCALE / (order * (last - first)))
        rows[row, 1] = plain_sum * (SCALE / (order * (last - first)))
        rows[row, 2] = 1
