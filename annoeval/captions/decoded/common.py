"""What readers of text and of token ids share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from annoeval.captions.batch import Batch, Corpus
from annoeval.captions.checks import MOST_WORDS
from annoeval.captions.settings import Settings
from annoeval.errors import InputError, some
from annoeval.text.tokens import Tokens

Token = int | str


def as_list(values: Any) -> list[Any]:
    """Plain values from a list, an array, a tensor or a list of tensors."""
    listed = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(listed, list):
        if isinstance(listed, str | Integral):
            return [listed]
        if isinstance(listed, Mapping) or not isinstance(listed, Iterable):
            raise InputError(f"expected a list, an array or a tensor, not {type(values).__name__}")
        listed = list(listed)
    if listed and hasattr(listed[0], "tolist"):
        return [value.tolist() if hasattr(value, "tolist") else value for value in listed]
    return listed


class SpecialTokens(NamedTuple):
    end: Any
    skip: Any
    count_end: bool  # The end token is scored as a word.


class Reader(ABC):
    def __init__(self, settings: Settings, special: SpecialTokens, kind: type) -> None:
        end, skip, count_end = special
        self.settings = settings
        self.end = end
        # A tokenizer without padding has None for its pad_token_id.
        self.skip = [] if skip is None else [t for t in as_list(skip) if t is not None]
        self.count_end = count_end and end is not None
        wrong = [t for t in [end, *self.skip] if t is not None and not isinstance(t, kind)]
        wrong += [t for t in [end, *self.skip] if isinstance(t, str) and t.split() != [t]]
        if wrong:
            raise InputError(
                f"end_token and skip_tokens must be {'words' if kind is str else 'token ids'}, "
                f"as the references are, not {some(wrong)}"
            )

    @abstractmethod
    def corpus(self, references: Any) -> Corpus: ...

    @abstractmethod
    def batch(self, corpus: Corpus, positions: np.ndarray, candidates: Any) -> Batch: ...


def with_end(tokens: Tokens, end: str) -> Tokens:
    words = tokens.words if end in tokens.words else [*tokens.words, end]
    offsets = tokens.offsets + np.arange(len(tokens.offsets))
    ids, others = np.full(offsets[-1], words.index(end), np.int32), np.ones(offsets[-1], bool)
    others[offsets[1:] - 1] = False
    ids[others] = tokens.ids
    return Tokens(words, ids, offsets)


def check_count(images: int, candidates: int) -> None:
    if candidates != images:
        raise InputError(
            f"{images:,} image ids for {candidates:,} candidates; give an id for each "
            "candidate, repeating those of images with several"
        )


def check_length(offsets: np.ndarray) -> None:
    if offsets[-1] > MOST_WORDS and np.diff(offsets).max() > MOST_WORDS:
        raise InputError(f"a caption is over the limit of {MOST_WORDS:,} words; shorten it")
