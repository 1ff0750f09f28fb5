"""ROUGE-1, -2, -L and -S (Lin, 2004) as the balanced F-measure against the best reference.

    ROUGE = 2 P R / (P + R)

P and R are the shares of the candidate and of the reference that the two have in common: of their
words, their bigrams, their length in a common subsequence, or their ordered pairs of words.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from annoeval.captions.batch import Corpus
from annoeval.captions.metrics.mean import TokenMean
from annoeval.captions.metrics.rouge import common_length, f_measure, lcs_length
from annoeval.captions.ngrams import clipped_total, count_matches, ngrams
from annoeval.captions.sentences import (
    Candidates,
    CodedReferences,
    Grouped,
    References,
    link,
    rows_of,
    sentence,
    steps_to_compare,
    unlink,
)
from annoeval.kernel import kernel
from annoeval.text.libraries import nltk_version, porter_stemmer
from annoeval.text.tokens import Tokens

_ANY_GAP = 1 << 30
_KINDS = "12LS"
_UNIGRAMS, _BIGRAMS, _SUBSEQUENCE, _SKIP_BIGRAMS = range(4)


def rouge_f(
    candidate: Sequence[str], references: Sequence[Sequence[str]], kind: str, gap: int = _ANY_GAP
) -> float:
    """One image's score, in plain form. `_score` gives the same fast, and is tested against it."""

    def units(words: Sequence[str]) -> Counter[tuple[str, ...]]:
        if kind != "S":
            return ngrams(words, 2 if kind == "2" else 1)
        return Counter((a, b) for at, a in enumerate(words) for b in words[at + 1 : at + gap + 2])

    scores = []
    for reference in references:
        ours, theirs = units(candidate), units(reference)
        common = lcs_length(candidate, reference) if kind == "L" else (ours & theirs).total()
        scores.append(f_measure(common / max(ours.total(), 1), common / max(theirs.total(), 1), 1))
    return max(scores)


@dataclass
class RougeF(TokenMean):
    kind: str  # 1, 2, L or S
    stemmed: bool = False
    gap: int | None = None  # The most words between those of a pair, for ROUGE-S.

    def __post_init__(self) -> None:
        gap, stem = "" if self.gap is None else self.gap, "-stem" if self.stemmed else ""
        self.names = (f"ROUGE-{self.kind}{gap}{stem}",)
        self.english_only = self.stemmed

    def signature(self) -> dict[str, str]:
        return {"nltk": nltk_version()} if self.stemmed else {}

    def prepare(self, corpus: Corpus) -> "PreparedRougeF":
        gap = _ANY_GAP if self.gap is None else self.gap
        return PreparedRougeF(corpus.reference_tokens, self.kind, self.stemmed, gap)


class PreparedRougeF:
    def __init__(self, references: References, kind: str, stemmed: bool, gap: int) -> None:
        self._kind, self._stemmed, self._reach = _KINDS.index(kind), stemmed, gap + 1
        words = self._words(references.tokens)
        self._references = CodedReferences(References(words, references.groups))
        self._longest = int(words.lengths.max(initial=0))

    def statistics(self, candidates: Tokens, images: np.ndarray) -> np.ndarray:
        coded = self._references.candidates(self._words(candidates), images)
        rows = np.empty((len(images), 2))

        def work(start: int, stop: int) -> None:
            by_word = np.full((3, coded.vocabulary), -1, np.int64)
            by_word[0] = 0
            lines = np.empty((2, max(2 * coded.longest, self._longest)), np.int64)
            _score(
                coded,
                self._references.pinned,
                start,
                stop,
                self._kind,
                self._reach,
                by_word,
                lines,
                rows,
            )

        coded.in_threads(work)
        return rows

    def _words(self, tokens: Tokens) -> Tokens:
        if not self._stemmed:
            return tokens.split_at_spaces()
        stem = porter_stemmer()
        return tokens.rewrite(lambda word: [stem(word) if len(word) > 3 else word])


@kernel.with_cost(steps_to_compare)
def _score(
    candidates: Candidates,
    references: Grouped,
    start: int,
    stop: int,
    kind: int,
    reach: int,
    by_word: np.ndarray,
    lines: np.ndarray,
    rows: np.ndarray,
) -> None:
    """`reach` is how far apart the two words of a skip-bigram may stand."""
    places, ours, theirs = by_word[0], lines[0], lines[1]
    for row in range(start, stop):
        words, best = sentence(candidates, row), 0.0
        if kind <= _BIGRAMS:
            count_matches(words, words, (0, 1), places, ours)
        first, last = rows_of(references, candidates.images[row])
        for reference in range(first, last):
            other = sentence(references, reference)
            if kind <= _BIGRAMS:
                count_matches(words, other, (0, 1), places, theirs)
                common = clipped_total(ours, theirs, range(kind, 2 * len(words), 2))
            elif kind == _SUBSEQUENCE:
                common = common_length(words, other, places, ours)
            else:
                common = _common_skip_bigrams(words, other, reach, by_word, lines)
            precision = common / max(_units(len(words), kind, reach), 1)
            recall = common / max(_units(len(other), kind, reach), 1)
            best = max(best, f_measure(precision, recall, 1.0))
        rows[row, 0] = best
        rows[row, 1] = 1


def _units(words: int, kind: int, reach: int) -> int:
    if kind != _SKIP_BIGRAMS:
        return words - 1 if kind == _BIGRAMS else words
    farthest = min(words, reach)  # There are `words - d` pairs at the distance d.
    return farthest * (2 * words - 1 - farthest) // 2


def _common_skip_bigrams(
    words: np.ndarray, other: np.ndarray, reach: int, by_word: np.ndarray, links: np.ndarray
) -> int:
    """Pairs are counted for one first word at a time, so memory does not grow with their number."""
    counts, ours, theirs, common = by_word[0], by_word[1], by_word[2], 0
    link(ours, links[0], words)
    link(theirs, links[1], other)
    for place in range(len(words)):
        word = words[place]
        if theirs[word] >= 0 and ours[word] == place:
            _tally(words, links[0], ours[word], reach, counts, 1)
            common += _tally(other, links[1], theirs[word], reach, counts, -1)
            _tally(words, links[0], ours[word], reach, counts, -1)
    unlink(ours, words)
    unlink(theirs, other)
    return common


def _tally(
    words: np.ndarray, links: np.ndarray, place: int, reach: int, counts: np.ndarray, step: int
) -> int:
    """Add `step` for each word in reach of a chain's places. Return how many had a count."""
    counted = 0
    while place >= 0:
        for second in words[place + 1 : place + reach + 1]:
            counted += int(counts[second] > 0)
            counts[second] = max(counts[second] + step, 0)
        place = int(links[place])
    return counted
