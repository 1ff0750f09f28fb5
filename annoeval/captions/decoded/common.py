"""What readers of text and of token ids share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from annoeval.captions.batch import Batch, Corpus
from annoeval.captions.checks import MOST_WORDS
from annoeval.captions.settings import Settings
from annoeval.errors import InputError, some
from annoeval.sources import References
from annoeval.text.tokens import Tokens

Token = int | str
_Token = TypeVar("_Token", bound=Token)


def as_list(values: object) -> list[Any]:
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
    end: Token | None
    skip: Token | Iterable[Token] | None
    count_end: bool  # The end token is scored as a word.


class DecodedReader(ABC, Generic[_Token]):
    def __init__(self, settings: Settings, special: SpecialTokens, kind: type) -> None:
        # A tokenizer without padding has None for its pad_token_id.
        listed = [] if special.skip is None else as_list(special.skip)
        skip = [token for token in listed if token is not None]
        given = skip if special.end is None else [special.end, *skip]
        wrong = [t for t in given if not isinstance(t, kind)]
        wrong += [t for t in given if isinstance(t, str) and t.split() != [t]]
        if wrong:
            raise InputError(
                f"end_token and skip_tokens must be {'words' if kind is str else 'token ids'}, "
                f"as the references are, not {some(wrong)}"
            )
        self.settings = settings
        self.end = cast(_Token | None, special.end)
        self.skip: list[_Token] = skip
        self.count_end = special.count_end and self.end is not None

    @abstractmethod
    def corpus(self, references: References) -> Corpus: ...

    @abstractmethod
    def batch(self, corpus: Corpus, positions: np.ndarray, candidates: object) -> Batch: ...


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
