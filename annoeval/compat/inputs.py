"""The toolkit's arguments as our metrics take them."""

from collections import deque
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from annoeval.captions.batch import Batch, Corpus
from annoeval.captions.metric import CaptionMetric
from annoeval.captions.sentences import References
from annoeval.compat.imports import refuse_late_copy
from annoeval.errors import InputError, some
from annoeval.ragged import offsets_of
from annoeval.records import Ids
from annoeval.store.memory import paused_gc
from annoeval.text.split import split_words
from annoeval.text.tokens import Tokens

ByImage = Mapping[Any, Sequence[str]]
Groups = Sequence[Sequence[str]]

# The tokenizer's last two outputs, usually references and candidates, with their tokens. Each
# scorer gets these lines back, and need not split them again.
recent_tokens: deque[tuple[list[str], Tokens]] = deque(maxlen=2)


class Refused(InputError, AssertionError):
    """The toolkit asserts, and its callers may catch that."""


def paired(gts: ByImage, res: ByImage) -> tuple[list[str], Groups]:
    """Each image's candidate and its references, in the order of `gts`."""
    if gts.keys() != res.keys():
        raise Refused(f"gts and res differ in the images {some(gts.keys() ^ res.keys())}")
    images = list(gts)
    return only([res[image] for image in images], images), listed(list(gts.values()), images)


def only(groups: Groups, images: Sequence[object]) -> list[str]:
    """The one caption in each image's list."""
    captions = list(chain.from_iterable(listed(groups, images)))
    if len(captions) > len(groups):
        row = next(row for row, group in enumerate(groups) if len(group) > 1)
        raise Refused(f"image {images[row]!r}: expected one candidate, found {len(groups[row])}")
    return captions


def listed(groups: Groups, images: Sequence[object]) -> Groups:
    if not (set(map(type, groups)) <= {list, tuple} and all(groups)):
        for image, group in zip(images, groups, strict=True):
            if not isinstance(group, list | tuple) or not group:
                raise Refused(f"image {image!r}: expected a list of captions, found {group!r:.80}")
    return groups


def filled(scorer: Any, candidates: Sequence[str], groups: Groups) -> Any:
    """One of the toolkit's scorers, with these images added."""
    for pair in zip(candidates, groups, strict=True):
        scorer += pair
    return scorer


def tokens(texts: Sequence[str], single_spaces: bool = False) -> Tokens:
    """Split as `str.split()` does, or as `str.split(" ")`."""
    for lines, known in tuple(recent_tokens):
        # An empty line has no tokens, but splitting it at single spaces gives one empty word.
        if lines == texts and (all(lines) or not single_spaces):
            return known
    try:
        joined = " ".join(texts)
    except TypeError:
        wrong = some(text for text in texts if not isinstance(text, str))
        raise Refused(f"each caption must be a str, not {wrong}") from None
    # Every white space but " " is unprintable.
    if single_spaces and ("  " in f" {joined} " or not joined.isprintable()):
        return Tokens.from_lists(text.split(" ") for text in texts)
    return split_words(texts)


def references(groups: Groups, single_spaces: bool = False) -> References:
    if not all(groups):
        raise Refused("every image needs a reference")
    return References(tokens(list(chain.from_iterable(groups)), single_spaces), offsets_of(groups))


@paused_gc()
def statistics(
    metric: CaptionMetric, candidates: Sequence[str], groups: Groups, single_spaces: bool = False
) -> np.ndarray:
    """Candidate i is scored against group i."""
    refuse_late_copy()
    images = Ids(source="references", ids=range(len(groups)))
    corpus = Corpus(images, lambda: references(groups, single_spaces))
    prepared, positions = metric.prepare(corpus), np.arange(len(candidates))
    batch = Batch(corpus, positions, candidates, lambda: tokens(candidates, single_spaces))
    return np.asarray(metric.statistics(batch, prepared))
