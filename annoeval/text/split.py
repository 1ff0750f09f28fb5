"""Tokenizers that only pick runs of characters: words between white space, and rouge-score's."""

from collections.abc import Callable, Sequence
from functools import cache

from annoeval.kernel import Pinned
from annoeval.text import scanner
from annoeval.text.tokens import Tokens

# What `str.isspace` accepts, but for "\n", which the scanner keeps for the end of a text.
_SPACES = r"\t\v\f\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
# In lower case the Kelvin sign is a `k`, and `İ` is an `i` with a combining dot, which ends a word.
_ALPHANUMERIC = r"0-9A-Za-z\u212a"


def split_words(texts: Sequence[str]) -> Tokens:
    """`str.split()` on each text. Two surrogates that form a pair become its character."""
    return _runs(texts, f"[{_SPACES}]+", rf"[^{_SPACES}\n]+", str)


def alphanumeric_words(texts: Sequence[str]) -> Tokens:
    """As in rouge-score: the runs of `a-z` and `0-9` in each text's lower case."""
    word = f"[{_ALPHANUMERIC}]+|[{_ALPHANUMERIC}]*İ"
    return _runs(texts, " +", word, lambda words: words.replace("İ", "i").lower())


def _runs(texts: Sequence[str], gap: str, word: str, spell: Callable[[str], str]) -> Tokens:
    machine = _automaton(gap, word)

    def block(start: int, stop: int) -> scanner.Block:
        found = scanner.scan(machine, texts[start:stop])
        return spell(found.spellings).split("\n")[:-1], found.ids, found.offsets

    return scanner.gather(scanner.in_blocks(block, len(texts)))


@cache
def _automaton(gap: str, word: str) -> Pinned:
    return Pinned(scanner.compiled([(gap, ""), (word, "")]))
