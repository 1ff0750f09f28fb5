"""Captions to token ids and back, in the words that the scores count."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from annoeval.errors import InputError
from annoeval.ragged import row_numbers
from annoeval.records import ImageId
from annoeval.sources import CaptionSplit
from annoeval.text import ptb
from annoeval.text.tokens import Tokens

_SPECIAL = ["<pad>", "<start>", "<end>", "<unk>"]


class CaptionVocabulary:
    """Turns captions into token ids and back.

    The words are those that CIDEr counts: lower-cased by the evaluation's tokenizer, without
    punctuation. The ids `pad`, `start`, `end` and `unknown` are 0 to 3.

    Args:
        words: The `words` of an earlier vocabulary, to get the same ids again.

    Attributes:
        words: The word with id `i` is `words[i]`. Save this list with a checkpoint.

    Example:
        >>> vocabulary = CaptionVocabulary.from_captions(["A dog runs.", "A dog."], min_count=2)
        >>> rows = vocabulary.encode(["a dog sleeps"])
        >>> rows.tolist()
        [[1, 4, 5, 3, 2]]
        >>> vocabulary.decode(rows)
        ['a dog <unk>']
    """

    pad, start, end, unknown = range(4)

    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(words)
        self._ids = {word: number for number, word in enumerate(self.words)}
        if self.words[:4] != _SPECIAL or len(self._ids) < len(self.words):
            raise InputError(f"the words must be distinct, and start with {', '.join(_SPECIAL)}")

    @classmethod
    def from_captions(cls, captions: Sequence[str], min_count: int = 5) -> "CaptionVocabulary":
        """Build a vocabulary of the words that occur at least `min_count` times.

        The most frequent words come first, and ties are in alphabetical order.
        """
        tokens = _tokenize(captions)
        counts = np.bincount(tokens.ids, minlength=len(tokens.words)).tolist()
        least = max(min_count, 1)
        pairs = zip(tokens.words, counts, strict=True)
        kept = sorted((-n, word) for word, n in pairs if n >= least and word not in _SPECIAL)
        return cls([*_SPECIAL, *(word for _, word in kept)])

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, captions: Sequence[str], max_words: int | None = None) -> np.ndarray:
        """Turn captions into token ids.

        Args:
            captions: A list of captions.
            max_words: Cut each caption after this many words.

        Returns:
            An int64 array with a row for each caption: `start`, the words, `end` and padding.
        """
        if isinstance(captions, str):
            raise InputError("encode takes a list of captions, even if there is only one")
        tokens = _tokenize(captions)
        ids = tokens.ids_in(self._ids)
        ids[(ids >= len(self)) | (ids < self.unknown)] = self.unknown
        lengths = tokens.lengths if max_words is None else np.minimum(tokens.lengths, max_words)
        rows = row_numbers(tokens.offsets)
        places = np.arange(len(ids)) - tokens.offsets[rows]
        kept = places < lengths[rows]
        block = np.full((len(tokens), lengths.max(initial=0) + 2), self.pad, np.int64)
        block[:, 0] = self.start
        block[rows[kept], places[kept] + 1] = ids[kept]
        block[np.arange(len(block)), lengths + 1] = self.end
        return block

    def encode_references(self, split: CaptionSplit) -> dict[ImageId, list[list[int]]]:
        """Turn each image's captions into lists of ids, as `CiderReward` takes them.

        A word outside the vocabulary gets an id of its own. If it were `unknown`, a model would be
        rewarded for saying `<unk>`.
        """
        captions = split.as_captions()
        tokens = _tokenize(captions.texts)
        ordinary = {word: number for word, number in self._ids.items() if number > self.unknown}
        codes = [ordinary.get(word, rare) for rare, word in enumerate(tokens.words, len(self))]
        ids = np.array(codes)[tokens.ids].tolist()
        rows = [ids[a:b] for a, b in pairwise(tokens.offsets.tolist())]
        groups = (rows[a:b] for a, b in pairwise(captions.offsets.tolist()))
        return dict(zip(captions.ids, groups, strict=True))

    def decode(self, rows: np.ndarray | Iterable[Iterable[int]]) -> list[str]:
        """Return the text of each row of an array, tensor or list, up to its first `end`."""
        return [self._text(row) for row in (rows.tolist() if hasattr(rows, "tolist") else rows)]

    def _text(self, row: Iterable[int]) -> str:
        words = []
        for token in row:
            if token == self.end:
                break
            if token >= self.unknown:
                words.append(self.words[token if token < len(self) else self.unknown])
        return " ".join(words)


def _tokenize(captions: Sequence[str]) -> Tokens:
    """As CIDEr does. A caption's last token may depend on the next, so each is followed by `A`."""
    lines = [line for caption in captions for line in (caption, "A")]
    return ptb.tokenize(lines).take(np.arange(0, len(lines), 2)).split_at_spaces()
