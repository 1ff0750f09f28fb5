"""From the scorer's tokens to METEOR's words, normalising each distinct word once."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np

from annoeval.captions.meteor.installed import english
from annoeval.captions.meteor.normalise import normalise
from annoeval.captions.sentences import References
from annoeval.errors import InputError
from annoeval.ragged import offsets_of, pick, take_rows
from annoeval.text.tokens import Tokens

MOST_WORDS = 20_000  # The search packs its counts into 15 bits, and its time is quadratic.
SEPARATOR = "|||"  # Between the fields of the line that the toolkit sends to the jar.
_LEANING = ".,'`‘’| "  # How a word with this ending is normalised depends on the next word.
_is_plain = re.compile("[a-z0-9]+").fullmatch  # Normalising leaves such a word as it is.


class WordArrays(NamedTuple):
    """Token `ids[k]` stands for the words `parts[ids[k]]:parts[ids[k] + 1]` of `traits`."""

    ids: np.ndarray
    offsets: np.ndarray
    parts: np.ndarray
    traits: np.ndarray


class Normalised:
    """Normalised sentences. They share the tokens' arrays where they can."""

    def __init__(self, tokens: Tokens, clean: Callable[[str], str]) -> None:
        tokens = _in_context(tokens.without_unused_words())
        prefixes = english().prefixes
        parts = [
            [text] if _is_plain(text) else normalise(clean(text), prefixes) for text in tokens.words
        ]
        self._words = list(chain.from_iterable(parts))
        traits = english().traits(self._words)
        self.packed = WordArrays(tokens.ids, tokens.offsets, offsets_of(parts), traits)
        lengths = self.lengths()
        self.longest = int(lengths.max(initial=0))
        if self.longest > MOST_WORDS:
            start = " ".join(self.words(np.array([lengths.argmax()]))[0][:10])
            raise InputError(
                f"METEOR splits the caption that starts {start[:80]!r} into {self.longest:,} words "
                f"and takes at most {MOST_WORDS:,}. Shorten it, or leave METEOR out of the metrics."
            )

    def lengths(self) -> np.ndarray:
        ids, offsets, parts, _ = self.packed
        extra = np.diff(parts) - 1
        at, sentences = _find(extra != 0, ids, offsets)
        lengths = np.diff(offsets)
        np.add.at(lengths, sentences, extra[ids[at]])
        return lengths

    def words(self, sentences: np.ndarray) -> list[list[str]]:
        ids, offsets, parts, _ = self.packed
        tokens, token_offsets = take_rows(offsets, sentences)
        positions, ends = take_rows(parts, ids[tokens])
        words = pick(self._words, positions)
        return [words[start:stop] for start, stop in pairwise(ends[token_offsets].tolist())]


def clean_reference(text: str) -> str:
    return text.replace(SEPARATOR, "")


def clean_candidate(text: str) -> str:
    return text.replace(SEPARATOR, "").replace("  ", " ")


def split_references(references: References) -> tuple[References, np.ndarray]:
    """The jar reads `a ||| b` as two references. Also returns which ones that has added."""
    tokens = references.tokens
    if not any(SEPARATOR in word for word in tokens.words):
        return references, np.empty(0, np.int64)
    tokens = tokens.rewrite(lambda word: re.split(f"({re.escape(SEPARATOR)})", word))
    separators = np.array([word == SEPARATOR for word in tokens.words])
    at, sentences = _find(separators, tokens.ids, tokens.offsets)
    tokens = Tokens(tokens.words, tokens.ids, np.insert(tokens.offsets, sentences + 1, at))
    groups = references.groups + np.searchsorted(sentences, references.groups)
    return References(tokens, groups), sentences + 1 + np.arange(len(at))


def _find(
    wanted: np.ndarray, ids: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the wanted words, and the sentence of each."""
    at = np.flatnonzero(wanted[ids] if wanted.any() else ())
    return at, np.searchsorted(offsets, at, "right") - 1


def _in_context(tokens: Tokens) -> Tokens:
    """Join each run of words that cannot be normalised apart into its first token."""
    words, ids, offsets = tokens.words, tokens.ids, tokens.offsets
    joins_next = np.array([word[-1:] in _LEANING for word in words], bool)[ids]
    # Control characters are trimmed at the ends of a sentence only.
    unprintable = np.array([not word.isprintable() for word in words], bool)
    for sentence in set(_find(unprintable, ids, offsets)[1].tolist()):
        joins_next[offsets[sentence] : offsets[sentence + 1]] = True
    if not joins_next.any():
        return tokens
    joins_next[offsets[1:] - 1] = False
    at = np.flatnonzero(joins_next)
    starts, stops = at[~joins_next[at - 1]], at[~joins_next[at + 1]] + 2
    runs: dict[str, int] = defaultdict(count(len(words)).__next__)
    joined = ids.copy()
    joined[at + 1] = runs[""]
    joined[starts] = [
        runs[" ".join([words[word] for word in ids[start:stop].tolist()])]
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
    ]
    return Tokens([*words, *runs], joined, offsets)
