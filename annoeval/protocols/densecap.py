"""The truth of Visual Genome's `densecap-*` splits, prepared as DenseCap prepares it."""

import string
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, compress
from typing import TypeGuard

import msgspec
import numpy as np

from annoeval.datasets import Split, load_split
from annoeval.datasets.prepare import catalogued
from annoeval.errors import InputError
from annoeval.protocols.frames import USUAL_SIDE, scales_of
from annoeval.protocols.regions import Regions
from annoeval.ragged import offsets_from, row_numbers
from annoeval.store.files import cache_folder, whole_file

SPLITS = ("densecap-train", "densecap-val", "densecap-test")
FRAME = str(USUAL_SIDE)
MOST_WORDS = 15
LEAST_COUNT = 15
UNKNOWN = "<UNK>"

_RESPELLED = {"½": "half", "¢": "cent", "°": " degree", "ç": "c", "è": "e", "é": "e", "û": "u"}
_RESPELLED |= dict.fromkeys("—…™", "")


class Facts(msgspec.Struct):
    """What the preparation needs that the split itself does not hold."""

    sizes: list[tuple[int, int]]  # Each image's width and height.
    vocabulary: set[str]


def is_densecap(truth: object) -> TypeGuard[Split]:
    return isinstance(truth, Split) and truth.name in SPLITS and truth.content == "regions"


def prepare(true: Regions, split: Split) -> Regions:
    """The split's regions in `FRAME`, with the images' original sizes as their columns."""
    facts = _facts(split)
    phrases = list(_words(true.texts))
    kept = np.array([len(words) <= MOST_WORDS for words in phrases])
    owners = row_numbers(true.offsets)[kept]
    sizes = np.array(facts.sizes)
    return replace(
        true,
        columns={**true.columns, "width": sizes[:, 0].tolist(), "height": sizes[:, 1].tolist()},
        texts=[_spelled(words, facts.vocabulary) for words in compress(phrases, kept)],
        offsets=offsets_from(np.bincount(owners, minlength=len(true))),
        boxes=_boxes(true.boxes[kept], scales_of(FRAME, sizes)[owners]),
        scores=true.scores[kept],
    )


def _words(phrases: Iterable[str]) -> Iterator[list[str]]:
    """Each phrase's words. Cleaning all as one text is several times as fast."""
    text = "\n".join(phrase.replace("\n", " ") for phrase in phrases)
    for character, spelling in _RESPELLED.items():
        text = text.replace(character, spelling)
    text = text.encode().translate(None, string.punctuation.encode()).decode()
    return map(str.split, text.lower().split("\n"))


def _spelled(words: list[str], vocabulary: set[str]) -> str:
    if vocabulary.issuperset(words):
        return " ".join(words)
    return " ".join(word if word in vocabulary else UNKNOWN for word in words)


def _boxes(corners: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """DenseCap counts pixels from 1, clamps to a square, and stores whole centres and sizes."""
    start = np.floor(scales * (corners[:, :2] - 1) + 1 + 0.5)
    size = np.floor(scales * (corners[:, 2:] - corners[:, :2]) + 0.5)
    start = np.clip(start, 1, USUAL_SIDE - 1)
    size = np.minimum(size, USUAL_SIDE - start)
    centre = start + size // 2
    return np.hstack([centre - size / 2, centre + size / 2])


def _facts(split: Split) -> Facts:
    """They are kept in the cache, since counting the words of all three splits takes a while."""
    path = cache_folder() / "densecap" / f"{split.name}-{split.fingerprint}.json"
    with suppress(OSError, msgspec.MsgspecError):
        return msgspec.json.decode(path.read_bytes(), type=Facts)
    sources = split.sources()
    widths, heights = (catalogued(sources, split.table.images, x) for x in ("width", "height"))
    if None in widths:
        lacking = split.ids[widths.index(None)]
        raise InputError(f"image_data.json has no size for image {lacking}; use the original file")
    facts = Facts(list(zip(widths, heights, strict=True)), _vocabulary(split))
    with suppress(OSError), whole_file(path) as staged:  # A read-only cache only costs time.
        staged.write_bytes(msgspec.json.encode(facts))
    return facts


def _vocabulary(split: Split) -> set[str]:
    counts: Counter[str] = Counter()
    for name in SPLITS:
        part = load_split(
            split.card.name, f"{name}:regions", mirror=split.mirror, offline=split.offline
        )
        phrases = _words(part.table.items["caption"])
        counts.update(chain.from_iterable(words for words in phrases if len(words) <= MOST_WORDS))
    return {word for word, count in counts.items() if count >= LEAST_COUNT}
