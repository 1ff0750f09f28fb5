"""Every tokenizer, by the names that signatures give them."""

import re
import threading
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

from annoeval.errors import InputError
from annoeval.text import mteval, ptb
from annoeval.text.languages import WORDS
from annoeval.text.libraries import library
from annoeval.text.split import alphanumeric_words, split_words
from annoeval.text.tokens import Tokens
from annoeval.text.wordwise import Split, by_word

_SACREBLEU = {
    "intl": ("intl", "TokenizerV14International"),
    "zh": ("zh", "TokenizerZh"),
    "ja-mecab": ("ja_mecab", "TokenizerJaMecab"),
    "char": ("char", "TokenizerChar"),
}
_TWO_WORDS = {"cannot", "gimme", "gonna", "gotta", "lemme", "wanna"}
_SURROGATE = re.compile("[\ud800-\udfff]")
_threads = threading.local()


def tokenize(name: str, texts: Sequence[str], following: str | None = None) -> Tokens:
    """`following` is the text after these, if they are part of a file. Only ptb looks at it."""
    if name == "ptb":
        return ptb.tokenize(texts, following)
    if name == "none":  # The toolkit's scorers split at single spaces.
        return Tokens.from_lists(text.split(" ") for text in texts)
    if name.endswith(WORDS):
        return tokenize(name.removesuffix(WORDS), texts).rewrite(_plain_word)
    if name == "space":
        return split_words(texts)
    if name == "rouge-score":
        return alphanumeric_words(texts)
    if name == "13a":
        return mteval.tokenize(texts)
    if name == "nltk":
        split = library("nltk.tokenize.destructive", "nltk").NLTKWordTokenizer().tokenize
        return by_word(split, texts, _is_plain_to_nltk, last_stop=True)
    if name == "ja-mecab":
        return _japanese(texts)
    split = _sacrebleu(name)
    if name in ("zh", "char"):
        texts = _spaced(split, texts)
    return by_word(split, texts, keeps=None if name == "char" else _is_plain)


def _is_plain(word: str) -> bool:
    return word.isascii() and word.isalnum()


def _is_plain_to_nltk(word: str) -> bool:
    return _is_plain(word) and word.lower() not in _TWO_WORDS


def _plain_word(word: str) -> list[str]:
    marks = all(unicodedata.category(character)[0] == "P" for character in word)
    return [] if marks else [word.lower()]


def _new_sacrebleu(name: str) -> Callable[[str], str]:
    module, kind = _SACREBLEU[name]
    return getattr(library(f"sacrebleu.tokenizers.tokenizer_{module}", "sacrebleu"), kind)()


@cache
def _sacrebleu(name: str) -> Split:
    tokenizer = _new_sacrebleu(name)
    return lambda text: tokenizer(text.rstrip()).split()


def _spaced(split: Split, texts: Sequence[str]) -> list[str]:
    """With spaces around each character that is a token wherever it stands."""
    beyond_ascii = (character for character in set("".join(texts)) if not character.isascii())
    alone = {ord(c): f" {c} " for c in beyond_ascii if split(f"x{c}x") == ["x", c, "x"]}
    return [text.translate(alone) for text in texts]


def _japanese(texts: Sequence[str]) -> Tokens:
    if not hasattr(_threads, "mecab"):  # A tagger keeps the state of its sentence.
        for module in ("MeCab", "ipadic"):
            library(module, "sacrebleu[ja]")
        _threads.mecab = _new_sacrebleu("ja-mecab")
    for text in filter(_SURROGATE.search, texts):
        raise InputError(f"the caption {text[:80]!r} holds half a character; remove that")
    return split_words([_threads.mecab(text) for text in texts])
