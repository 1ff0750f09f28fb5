"""What the matchers need to know about a word, and the tables in which they look it up."""

from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from annoeval.kernel import Pinned
from annoeval.store.compiled import Arrays
from annoeval.text import snowball

# A word's traits: the hashes of its spelling and its stem, whether it is a function word, its
# number in the paraphrase table, and the synset rows of itself and its base form (0 for none).
SPELLING, STEM, FUNCTION, NUMBER, SENSES, BASE_SENSES = range(6)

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
    def __init__(self, arrays: Arrays) -> None:
        def lines(name: str) -> list[str]:
            return arrays[name].tobytes().decode().split("\n")

        self.tables = Pinned(Tables(*(arrays[name] for name in Tables._fields)))
        self.prefixes = {line.split()[0]: "#NUMERIC_ONLY#" in line for line in lines("prefixes")}
        self._function_words = set(lines("function_words"))
        self._lemmas = lines("lemmas")
        self._irregular = {
            form: row for row, form in enumerate(lines("irregular"), len(self._lemmas))
        }
        vocabulary = lines("vocabulary")
        self._numbers = dict(zip(vocabulary, range(len(vocabulary)), strict=True))
        self._known = arrays["traits"]
        self._remembered = lru_cache(1 << 16)(self.describe)

    def traits(self, words: list[str]) -> np.ndarray:
        """An int32 row per word. Those of the paraphrase table's words are in the cache."""
        numbers = [self._numbers.get(word, 0) for word in words]
        traits = self._known[np.array(numbers, np.int64)]
        if rare := [at for at, number in enumerate(numbers) if not number]:
            traits[rare] = [self._remembered(words[at]) for at in rare]
        return traits

    def describe_vocabulary(self) -> np.ndarray:
        return np.array([self.describe(word) for word in self._numbers], np.int32)

    def describe(self, word: str) -> tuple[int, ...]:
        spelling, root = _java_hash(word), snowball.stem(word)
        return (
            spelling,
            spelling if root == word else _java_hash(root),
            word in self._function_words,
            self._numbers.get(word, 0),
            self._senses(word),
            self._irregular.get(word) or self._base_senses(word),
        )

    def _senses(self, word: str) -> int:
        row = bisect_left(self._lemmas, word, hi=len(self._lemmas) - 1)
        return row if self._lemmas[row] == word else 0

    def _base_senses(self, word: str) -> int:
        if len(word) > 2 and word.endswith(_ENDINGS) and not word.endswith("ss"):
            for ending, base in _INFLECTIONS:
                if word.endswith(ending) and (row := self._senses(word[: -len(ending)] + base)):
                    return row
        return 0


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
