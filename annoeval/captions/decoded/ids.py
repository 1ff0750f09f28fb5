"""Captions as rows of token ids."""

import re
from array import array
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from itertools import chain
from numbers import Integral

import numpy as np

from annoeval.captions.batch import Batch, Corpus
from annoeval.captions.decoded.common import (
    DecodedReader,
    SpecialTokens,
    as_list,
    check_count,
    check_length,
    with_end,
)
from annoeval.captions.sentences import References
from annoeval.captions.settings import Settings
from annoeval.errors import InputError, some
from annoeval.kernel import kernel
from annoeval.ragged import offsets_of
from annoeval.records import Ids
from annoeval.text.tokens import Tokens

_MOST_IDS = 10**7
_MOST_LOOKUPS = 16
_AN_ID = re.compile("0|[1-9][0-9]{0,6}")
# What a token id is. Some models start a row with the token that they end it with.
_WORD, _SKIP, _END, _START_OR_END = range(4)


class _Lookups:
    """For each metric's index, the code of every token id. One that it lacks is coded above it."""

    def __init__(self) -> None:
        self._made: list[tuple[Mapping[str, int], np.ndarray]] = []

    def of(self, index: Mapping[str, int], largest: int) -> np.ndarray:
        for known, lookup in self._made:
            if known is index and largest < len(lookup):
                return lookup
        codes = {int(word): code for word, code in index.items() if _AN_ID.fullmatch(word)}
        size = 2 * max([largest, *codes]) + 1  # With room for later batches.
        lookup = np.arange(len(index), len(index) + size, dtype=np.int32)
        lookup[list(codes)] = list(codes.values())
        self._made = [(index, lookup), *self._made[:_MOST_LOOKUPS]]
        return lookup


class _IdTokens(Tokens):
    """Spelling each id as a word would take as long as CIDEr does, so that waits for a need."""

    token_ids: np.ndarray
    largest: int
    lookups: _Lookups

    def __init__(
        self, token_ids: np.ndarray, offsets: np.ndarray, largest: int, lookups: _Lookups
    ) -> None:
        vars(self).update(token_ids=token_ids, offsets=offsets, largest=largest, lookups=lookups)

    @cached_property
    def words(self) -> list[str]:
        return list(map(str, np.unique(self.token_ids).tolist()))

    @cached_property
    def ids(self) -> np.ndarray:
        return np.unique(self.token_ids, return_inverse=True)[1].astype(np.int32)

    def split_at_spaces(self) -> Tokens:
        return self

    def coded(self, index: Mapping[str, int]) -> tuple[np.ndarray, int]:
        codes = self.lookups.of(index, self.largest).take(self.token_ids)
        return codes, len(index) + self.largest + 1


class IdReader(DecodedReader[int]):
    """A token id becomes the word that is its decimal number, as in existing IDF tables."""

    def __init__(self, settings: Settings, special: SpecialTokens) -> None:
        super().__init__(settings, special, Integral)
        end = self.end
        if end is not None and end < 0:
            raise InputError(f"end_token is {end}, but negative ids are dropped; give the real one")
        self._may_be_padded = end is None and special.skip is None
        self._words: list[str] = []
        self._lookups = _Lookups()
        roles = {token: _SKIP for token in self.skip if token >= 0}
        if end is not None:
            roles[end] = _START_OR_END if end in self.skip else _END
        _check_limit(most := max(roles, default=0))
        self._roles = np.full(most + 1, _WORD, np.int8)
        self._roles[list(roles)] = list(roles.values())

    def corpus(self, references: object) -> Corpus:
        by_image = references
        if not isinstance(by_image, Mapping):
            by_image = dict(enumerate(as_list(references)))
        groups = [as_list(group) for group in by_image.values()]
        ids, offsets = _flat_ids(list(chain.from_iterable(groups)))
        tokens = self._tokens(ids, offsets)
        images = Ids(source="references", ids=as_list(by_image.keys()))
        # Rows of nothing but padding fill out images that have fewer references than others.
        ends = np.append(tokens.ids, 0)[tokens.offsets[:-1]] == tokens.index.get(str(self.end))
        real = tokens.lengths > ends
        starts = np.append(0, np.cumsum(real))[offsets_of(groups)]
        if bare := np.flatnonzero(np.diff(starts) == 0).tolist():
            raise InputError(f"references, image {some(images.ids[i] for i in bare)}: none given")
        tokens = tokens.take(np.flatnonzero(real))
        if self.count_end and self.end not in ids:
            tokens = with_end(tokens, str(self.end))
        self._words = tokens.words
        return Corpus(images, partial(References, tokens, starts), self.settings.folder)

    def batch(self, corpus: Corpus, positions: np.ndarray, candidates: object) -> Batch:
        tokens = self._tokens(*_flat_ids(candidates))
        check_count(len(positions), len(tokens))
        return Batch(corpus, positions, None, lambda: tokens)

    def _tokens(self, ids: np.ndarray, offsets: np.ndarray) -> Tokens:
        if self._may_be_padded:
            self._refuse_padding(ids, offsets)
        kept, ends = np.empty(len(ids), np.int32), np.empty(len(offsets), np.int64)
        largest = _keep_words(ids, offsets, self._roles, self.count_end, kept, ends)
        _check_limit(largest)
        check_length(ends)
        return _IdTokens(kept[: ends[-1]], ends, largest, self._lookups)

    def _refuse_padding(self, ids: np.ndarray, offsets: np.ndarray) -> None:
        """Padding is an id that repeats at the end of a row and never comes before another."""
        ends = offsets[1:][offsets[1:] - offsets[:-1] > 1]
        repeated = ids[ends - 1][ids[ends - 1] == ids[ends - 2]]
        if len(repeated) and len(ends) > 1 and (pad := int(repeated[0])) >= 0:
            run_ends = np.flatnonzero((ids[:-1] == pad) & (ids[1:] != pad)) + 1
            if np.isin(run_ends, offsets).all() and str(pad) not in self._words:
                raise InputError(
                    f"the id {pad} looks like padding, and would be scored as a word. Pass "
                    f"skip_tokens=[{pad}] or end_token={pad}, or skip_tokens=[] if it is a word"
                )


def holds_ids(references: object) -> bool:
    """Whether the first word of references by image, be they a dict or a list, is a number."""
    first: object = list(references.values()) if isinstance(references, Mapping) else references
    for _ in ("image", "caption", "word"):
        is_array = hasattr(first, "tolist") and getattr(first, "ndim", 0) > 0
        if not isinstance(first, Iterable) or not (isinstance(first, list | tuple) or is_array):
            return False
        first = next((item for item in first if not isinstance(item, list) or item), None)
    return isinstance(first, Integral) or (hasattr(first, "item") and not isinstance(first, str))


def _check_limit(token: int) -> None:
    if token >= _MOST_IDS:
        raise InputError(
            f"the token id {token} is not under {_MOST_IDS:,}; number the words from 0"
        )


def _flat_ids(rows: object) -> tuple[np.ndarray, np.ndarray]:
    try:
        if getattr(rows, "ndim", 0) == 2:
            block = np.asarray(rows.detach().cpu() if hasattr(rows, "detach") else rows)
            ids, width = block.ravel(), block.shape[1]
            offsets = np.arange(0, len(ids) + 1, width) if width else offsets_of(block)
        else:
            listed = as_list(rows)
            ids = np.asarray(array("q", [*chain.from_iterable(listed)]))
            offsets = offsets_of(listed)
        if ids.dtype.kind not in "iu":
            raise TypeError
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            "the references are token ids, so each caption must be a row of integers: "
            "give a 2-D array or tensor, or a list of lists"
        ) from None
    return ids.astype(np.int64, copy=False), offsets


@kernel
def _keep_words(
    ids: np.ndarray,
    offsets: np.ndarray,
    roles: np.ndarray,
    count_end: bool,
    kept: np.ndarray,
    kept_offsets: np.ndarray,
) -> int:
    """Copy each row as far as its end token, without the tokens to skip. Return the largest id."""
    size = largest = kept_offsets[0] = 0
    for row in range(len(offsets) - 1):
        for token in ids[offsets[row] : offsets[row + 1]]:
            if token < 0:
                continue
            if token >= _MOST_IDS:
                return token
            role = roles[token] if token < len(roles) else _WORD
            ends = role == _END or (role == _START_OR_END and size > kept_offsets[row])
            if role == _WORD or (ends and count_end):
                kept[size], largest = token, max(largest, token)
                size += 1
            if ends:
                break
        kept_offsets[row + 1] = size
    return largest
