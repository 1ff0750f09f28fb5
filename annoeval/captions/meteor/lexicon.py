"""What the matchers need to know about a word, and the tables in which they look it up."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from annoeval.kernel import Pinned
from annoeval.store.compiled import Arrays
from annoeval.text import snowball

# A word's traits: the hashes of its spelling and its stem, whether it is a function word, its
# number in the paraphrase table, and the synset rows of itself and its base form (0 for none).
TRAITS = 6
SPELLING, STEM, FUNCTION, NUMBER, SENSES, BASE_SENSES = range(TRAITS)

# A phrase is a node of a trie. The node of a one-word phrase is the word's number.
FIRST_CHILD, FIRST_PARAPHRASE, PARAPHRASES, FIRST_WORD = range(4)

_INFLECTIONS = (
    ("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"),
    ("men", "man"), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""),
    ("ing", "e"), ("ing", ""), ("er", ""), ("est", ""), ("er", "e"), ("est", "e"),
)  # fmt: skip
_ENDINGS = tuple(ending for ending, _ in _INFLECTIONS)


class Tables(NamedTuple):
    """The defaults have the right types, so the kernel can be compiled while they are built."""

    synset_offsets: np.ndarray = np.empty(0, np.int32)
    synsets: np.ndarray = np.empty(0, np.int32)
    phrases: np.ndarray = np.empty((0, 4), np.int32)  # by node; siblings in order of last word
    last_words: np.ndarray = np.empty(0, np.uint16)  # by node
    paraphrase_lengths: np.ndarray = np.empty(0, np.uint8)  # in file order
    paraphrase_words: np.ndarray = np.empty(0, np.uint16)


class Lexicon:
    """Words are found in a sorted array, since making dicts of them would slow every start."""

    def __init__(self, arrays: Arrays) -> None:
        self.tables = Pinned(Tables(*(arrays[name] for name in Tables._fields)))
        prefixes = arrays["prefixes"].tobytes().decode().split("\n")
        self.prefixes = {line.split()[0]: "#NUMERIC_ONLY#" in line for line in prefixes}
        self._words = arrays["words"]  # Of all the word lists, in UTF-8. The first is empty.
        self._listed = arrays["listed"]  # Their traits, as far as those lists give them.
        self._known = arrays["traits"]  # All the traits of the paraphrase table's words, by number.

    def traits(self, words: list[str]) -> np.ndarray:
        """An int32 row per word."""
        numbers = self._look_up(words)[:, NUMBER]
        traits = self._known[numbers]
        if rare := np.flatnonzero(numbers == 0).tolist():
            traits[rare] = self.describe([words[at] for at in rare])
        return traits

    def describe(self, words: list[str]) -> np.ndarray:
        traits = self._look_up(words)
        traits[:, [SPELLING, STEM]] = list(map(_hashes, words))
        regular = np.flatnonzero(traits[:, BASE_SENSES] == 0).tolist()
        forms = [(at, base) for at in regular for base in _base_forms(words[at])]
        senses = self._look_up([base for _, base in forms])[:, SENSES].tolist()
        found = {at: row for (at, _), row in zip(forms[::-1], senses[::-1], strict=True) if row}
        traits[list(found), BASE_SENSES] = list(found.values())  # The first that WordNet has.
        return traits

    def _look_up(self, words: list[str]) -> np.ndarray:
        # The array is wider than any of its words, so one that is cut to fit equals none.
        keys = np.array(
            [word.encode("utf-8", "surrogatepass") for word in words], self._words.dtype
        )
        rows = self._words.searchsorted(keys, "right") - 1
        return self._listed[np.where(self._words[rows] == keys, rows, 0)]


def _base_forms(word: str) -> list[str]:
    """What the word might be a regular inflection of."""
    if len(word) < 3 or word.endswith("ss") or not word.endswith(_ENDINGS):
        return []
    return [word[: -len(end)] + base for end, base in _INFLECTIONS if word.endswith(end)]


@lru_cache(1 << 16)
def _hashes(word: str) -> tuple[int, int]:
    spelling, root = _java_hash(word), snowball.stem(word)
    return spelling, spelling if root == word else _java_hash(root)


def _java_hash(word: str) -> int:
    """The jar tells words apart by this hash alone, so `an` matches `c0` exactly."""
    units = (
        word.encode()
        if word.isascii()
        else memoryview(word.encode("utf-16", "surrogatepass")).cast("H")[1:]
    )
    total = 0
    for unit in units:
        total = (31 * total + unit) & 0xFFFFFFFF
    return (total ^ 0x80000000) - 0x80000000
