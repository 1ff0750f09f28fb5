"""A caption's tokens can depend on the captions around it, and those may lie in other parts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse, groupby, islice
from typing import NamedTuple, cast

import numpy as np

from annoeval.captions.settings import Settings
from annoeval.cluster.jobs import Spread
from annoeval.records import Captions
from annoeval.text.scanner import BLOCK
from annoeval.text.tokens import Tokens

_BLANK_LINES = 16  # No rule of the tokenizer tells more empty lines from this many.
_OPEN_TAG = re.compile(r"""<[A-Za-z].*= *("[^"]*|'[^']*)$""")


class Edge(NamedTuple):
    """What the driver knows of a part's captions."""

    size: int
    head: list[str]
    open_tag: bool  # One ends as `<a href="x` does, and any later one may close that.
    widest: str  # One that is not ASCII, if any is.

    @classmethod
    def of(cls, texts: Sequence[str], settings: Settings) -> "Edge":
        tagged = (text.replace("\n", " ") for text in settings.cleaned(texts) if "<" in text)
        widest = next(filterfalse(str.isascii, texts), "")
        return cls(len(texts), _head(texts, settings), any(map(_OPEN_TAG.search, tagged)), widest)


class Context(NamedTuple):
    """The captions around a part's own on which its tokens depend."""

    before: list[str]
    after: list[str]

    def tokenize(self, texts: Sequence[str], settings: Settings) -> Tokens:
        tokens = settings.tokenize([*self.before, *texts, *self.after])
        own = tokens.offsets[len(self.before) :][: len(texts) + 1]
        return Tokens(tokens.words, tokens.ids[own[0] : own[-1]], own - own[0])


@dataclass(frozen=True)
class Texts(Spread):
    """One side's captions across the parts."""

    edges: list[Edge]
    source: str
    notes: tuple[str, ...]

    @property
    def outline(self) -> Captions:
        """For the checks that read a sample of a record's texts."""
        texts = cast(Sequence[str], self)
        return Captions(source=self.source, ids=[], offsets=self.starts[:1], texts=texts)

    def contexts(self, settings: Settings) -> list[Context]:
        found, after, starts = [], list[str](), self.starts
        open_tags = np.array([edge.open_tag for edge in self.edges])
        for part in reversed(range(len(self.edges))):
            # One process scans in blocks, and an open tag reaches no further than its own.
            start, stop = starts[part : part + 2].tolist()
            first, last = start - start % BLOCK, stop + -stop % BLOCK
            if open_tags[(starts[:-1] < last) & (starts[1:] > first)].any():
                found.append(Context(self[first:start], self[stop : last + BLOCK]))
            else:
                found.append(Context([], after))
            after = _head(self.edges[part].head + after, settings)
        return found[::-1]


def _head(texts: Sequence[str], settings: Settings) -> list[str]:
    """As far as the tokenizer looks ahead: to one past the first caption that is not blank."""
    filled = (at for at, text in enumerate(texts) if settings.cleaned([text])[0].strip())
    start = texts[: next(filled, len(texts)) + 2]
    runs = (islice(run, None if text else _BLANK_LINES) for text, run in groupby(start))
    return [text for run in runs for text in run]
