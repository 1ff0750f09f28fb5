"""Captions as text or lists of words."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from annoeval import sources
from annoeval.captions.batch import Batch, Corpus
from annoeval.captions.decoded.common import (
    DecodedReader,
    SpecialTokens,
    as_list,
    check_count,
    check_length,
    with_end,
)
from annoeval.captions.scorer import tokenize
from annoeval.captions.sentences import References
from annoeval.captions.settings import Settings
from annoeval.errors import InputError, some
from annoeval.io.captions import read_references
from annoeval.records import Captions
from annoeval.text import named, ptb
from annoeval.text.tokens import Tokens


class TextReader(DecodedReader[str]):
    def __init__(self, settings: Settings, special: SpecialTokens) -> None:
        super().__init__(settings, special, str)
        end = self.end
        # For all captions at once, each after a line break. Patterns that start with plain text
        # are searched fastest, so they are not joined into one.
        self._cuts = [(re.compile(_whole(token)), " ") for token in self.skip]
        if end is not None:
            self._cuts.insert(0, (re.compile(_whole(end) + ".*"), ""))
        if end in self.skip:  # It may start a caption too.
            starts = "|".join(map(_whole, self.skip))
            self._cuts.insert(0, (re.compile(rf"\n(?:[^\S\n]*(?:{starts}))+"), "\n"))

    def corpus(self, references: sources.References) -> Corpus:
        source = references
        if isinstance(source, Mapping) and _holds_word_lists(source.values()):
            source = {image: _texts(group) for image, group in source.items()}
        elif isinstance(source, list | tuple) and _holds_word_lists(source):
            source = [_texts(group) for group in source]
        captions = read_references(source, replace(self.settings.choices, training=True))
        captions = replace(captions, texts=self._cut(captions.texts))
        return Corpus(captions, partial(self._reference_tokens, captions), self.settings.folder)

    def batch(self, corpus: Corpus, positions: np.ndarray, candidates: object) -> Batch:
        texts = self._cut(candidates)
        check_count(len(positions), len(texts))
        written = self.settings.cleaned(texts)
        return Batch(corpus, positions, written, lambda: self._ended(self._apart(written)))

    def _reference_tokens(self, captions: Captions) -> References:
        return References(self._ended(tokenize(captions, self.settings)), captions.offsets)

    def _apart(self, written: Sequence[str]) -> Tokens:
        """Tokenize each text as if it were alone."""
        if self.settings.tokenizer == "ptb":
            return ptb.tokenize_apart(written)
        name = "space" if self.settings.tokenized else self.settings.tokenizer
        return named.tokenize(name, written)

    def _cut(self, captions: object) -> list[str]:
        """Texts without special tokens, and without what follows an end token."""
        texts = _texts(captions)
        if not self._cuts:
            return texts
        lines = "\n".join(["", *texts])
        if lines.count("\n") > len(texts):
            lines = "".join("\n" + text.replace("\n", " ") for text in texts)
        for pattern, instead in self._cuts:
            lines = pattern.sub(instead, lines)
        return list(map(str.rstrip, lines.split("\n")[1:]))

    def _ended(self, tokens: Tokens) -> Tokens:
        if self.settings.tokenizer == "none":
            tokens = tokens.split_at_spaces()
        tokens = with_end(tokens, str(self.end)) if self.count_end else tokens
        check_length(tokens.offsets)
        return tokens


def _whole(token: str) -> str:
    """A pattern that finds `</s>` in `dog.</s>`, but `0` or `.` only between spaces."""
    text = re.escape(token)
    return text if token[0] + token[-1] in ("<>", "[]") else rf"{text}(?<!\S{text})(?!\S)"


def _holds_word_lists(groups: Iterable[object]) -> bool:
    first = next(iter(groups), None)
    return isinstance(first, list | tuple) and any(isinstance(c, list | tuple) for c in first)


def _texts(captions: object) -> list[str]:
    listed = as_list(captions)
    if set(map(type, listed)) <= {str}:
        return listed
    return [text if isinstance(text, str) else _joined(text) for text in listed]


def _joined(words: object) -> str:
    if isinstance(words, list | tuple) and all(isinstance(word, str) for word in words):
        holds_captions = len(words) > 1 and " " in "".join(words)
        if not holds_captions:
            return " ".join(words)
    raise InputError(
        "the references are text, so each caption must be a str or a list of words, "
        f"not {some([words])}. Give several captions of an image one by one, each with its id"
    )
