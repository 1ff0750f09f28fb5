"""A reward for self-critical training (Rennie et al., 2017), with the references prepared once."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from annoeval.backports import Unpack
from annoeval.captions.batch import Batch
from annoeval.captions.decoded import reader_for
from annoeval.captions.decoded.common import SpecialTokens, Token, as_list
from annoeval.captions.frequencies import Frequencies
from annoeval.captions.metric import CaptionMetric, checked_rows
from annoeval.captions.metrics.mean import TokenMean
from annoeval.captions.registry import score_names
from annoeval.errors import InputError
from annoeval.options import CaptionOptions
from annoeval.reading import listening
from annoeval.records import Captions, ImageId, id_key, id_keys, is_file_name
from annoeval.sources import Array, References

# Text, words or token ids.
Caption = str | Sequence[str] | Sequence[int] | Array
# The keys are names or `CaptionMetric`s. No narrower type takes a dict that has both.
Weights = Mapping[Any, float]


class _Term(NamedTuple):
    """One metric of the sum, and the weight of each score that is wanted from it."""

    key: str
    metric: CaptionMetric
    prepared: Any
    weights: dict[str, float]

    def parts(self, batch: Batch) -> Iterator[np.ndarray]:
        """With cold caches each NumPy call is a twentieth of a step, so none is made in vain."""
        key, metric, prepared, weights = self
        scores: Mapping[str, np.ndarray]
        if isinstance(metric, TokenMean):  # Its rows need no check, and hold their scores.
            rows = metric.statistics(batch, prepared)
            scores = {name: rows[:, metric.names.index(name)] for name in weights}
        else:
            scores = metric.scores(checked_rows(key, metric, batch, prepared))
        for name, weight in weights.items():
            part = np.array(scores[name], float)
            yield part if weight == 1 else weight * part


class CiderReward:
    """A per-caption reward for self-critical training (Rennie et al., 2017).

    The references and their IDF are prepared once. Each call then scores a batch of sampled
    captions, as text or as token ids. Text is tokenized as for evaluation, so a reward is that
    image's CIDEr in `score_captions`. A reward can be shared by threads, forked and pickled.

    Args:
        references: Each image's reference captions, in any form that `score_captions` reads, or
            as rows of token ids by image. Candidates must be of the same kind, text or ids.
        weights: The scores to add up and their weights, as in `{"CIDEr": 1, "BLEU-4": 0.5}`. A key
            may also be a `CaptionMetric` that has one score. The default is CIDEr alone.
        end_token: The word or id that ends a caption. Whatever follows it is ignored.
        count_end: Whether the end token is scored as the caption's last word. Without it, models
            learn to stop in mid-sentence.
        skip_tokens: Words or ids to drop, such as the start and padding tokens. Negative ids are
            always dropped.
        **options: The options of `score_captions`. `idf` is an IDF table or its path, to use in
            place of the references' own. `tokenized=True` splits text at white space only.

    Example:
        >>> import annoeval
        >>> reward = annoeval.CiderReward({1: ["A dog runs."], 2: ["A cat naps."]})
        >>> reward([1, 1], ["A dog runs.", "A cat."]).round(2).tolist()
        [7.5, 0.0]

        With token ids, where 0 both ends and pads a caption:

        >>> reward = annoeval.CiderReward({1: [[5, 8, 2]], 2: [[5, 7, 3]]}, end_token=0)
        >>> reward([1, 2], [[5, 8, 2, 0, 0], [5, 7, 0, 0, 0]]).round(2).tolist()
        [10.0, 2.75]
    """

    @listening()
    def __init__(
        self,
        references: References,
        *,
        weights: Weights | None = None,
        end_token: Token | None = None,
        count_end: bool = True,
        skip_tokens: Token | Iterable[Token] | None = None,
        **options: Unpack[CaptionOptions],
    ) -> None:
        weights = {"CIDEr": 1.0} if weights is None else weights
        self.weights = _by_score(weights, options.get("profile") or "coco")
        metrics = [metric for metric, weight in weights.items() if weight] or list(weights)
        special = SpecialTokens(end_token, skip_tokens, count_end)
        self._reader = reader_for(references, metrics, special, **options)
        self._corpus, self.settings = self._reader.corpus(references), self._reader.settings
        self.settings.refuse_several("a reward is for one caption")
        images = self._corpus.record
        for metric in self.settings.metrics.values():
            if isinstance(idf := getattr(metric, "idf", None), Frequencies):
                words = self._corpus.reference_tokens.tokens.words
                _check_words(idf, words, end_token if count_end else None)
        if isinstance(images, Captions):
            self.settings = self.settings.for_references(images.texts)
        for name, reason in self.settings.undefined(len(images)).items():
            raise InputError(f"{name} cannot be a reward here: {reason}")
        prepared = self.settings.prepare(self._corpus)
        self._terms = []
        for names in self.settings.chosen:
            key, own = names[0], {name: self.weights[name] for name in names}
            self._terms.append(_Term(key, self.settings.metrics[key], prepared[key], own))
        self._positions = {image: position for position, image in enumerate(images.ids)}
        self._file_names = [c for c in images.aliases if is_file_name(c[0])]

    def __call__(
        self,
        image_ids: Iterable[ImageId | Array] | Array | int,
        candidates: Iterable[Caption] | Array,
    ) -> np.ndarray:
        """Score each candidate against the references of its image.

        Args:
            image_ids: An id for each candidate. Repeat the id of an image that has several.
            candidates: Strings or lists of words. If the references are token ids, a 2-D array or
                tensor of ids, or a list of lists.

        Returns:
            A float64 array with each candidate's reward, unscaled as in the toolkit (1.2, not 120).
        """
        ids = as_list(image_ids)
        try:
            images = np.fromiter(map(self._positions.__getitem__, ids), np.int64, len(ids))
        except (KeyError, TypeError):
            images = np.fromiter(map(self._position, ids), np.int64, len(ids))
        batch = self._reader.batch(self._corpus, images, candidates)
        if not ids:
            return np.zeros(0)
        first, *others = [part for term in self._terms for part in term.parts(batch)]
        return sum(others, first)

    def _position(self, image: object) -> int:
        """For an id in any spelling: 42, "42" or a file name."""
        if isinstance(image, int | str) and image in self._positions:
            return self._positions[image]
        named = is_file_name(image) and len(self._keys) > 1
        position = self._keys[1 if named else 0].get(id_key(image))
        if position is None:
            raise InputError(f"the id {image!r} names no image of the references, or several")
        return position

    @cached_property
    def _keys(self) -> list[dict[ImageId, int]]:
        """Positions by the key of an id, and then by that of a file name."""
        tables = []
        for keys in map(id_keys, [list(self._positions), *self._file_names[:1]]):
            uses = Counter(keys)
            tables.append({key: position for position, key in enumerate(keys) if uses[key] == 1})
        return tables


def _by_score(weights: Weights, profile: str) -> dict[str, float]:
    chosen: dict[str, float] = {}
    for spelling, weight in weights.items():
        name, *others = score_names(spelling, profile)
        if others or name in chosen or not math.isfinite(weight):
            raise InputError(
                f"weights: {spelling!r} must name one score, such as BLEU-4, once, "
                "and have a finite weight"
            )
        chosen[name] = float(weight)
    return {name: weight for name, weight in chosen.items() if weight} or chosen


def _check_words(idf: Frequencies, words: list[str], end_token: Token | None) -> None:
    """A table of other words would give every n-gram the weight of an unseen one."""
    if not idf.words:
        return
    ours, theirs = ("token ids" if "".join(w).isdigit() else "words" for w in (words, idf.words))
    if ours != theirs:
        raise InputError(f"the references are {ours}, but the IDF table holds {theirs}")
    if end_token is not None and str(end_token) not in idf.index:
        raise InputError(
            f"the IDF table lacks the end token {end_token!r}, which would count as a rare word. "
            "Build the table with this end token, or pass count_end=False"
        )
