"""What readers return and scorers take, whatever the file looked like."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Literal

import numpy as np

from annoeval.backports import Self
from annoeval.ragged import PackedTexts, offsets_of, pick, take_rows
from annoeval.reading import Reading

ImageId = int | str
Coding = Literal["voc", "trec", "open-images"]

_ENDINGS = "jpg jpeg png gif bmp webp tif tiff ppm avif heic dcm wav flac mp3 mp4 avi webm"
_EXTENSIONS = frozenset(_ENDINGS.split())
_NUMBERED = re.compile(r"(?:COCO_[a-z]+\d{4}_)?(-?\d{1,100})(?:\.0+)?", re.ASCII | re.IGNORECASE)


def id_key(image_id: object) -> ImageId:
    """One key for every spelling: 42, "042", 42.0, "val2014/COCO_val2014_000000000042.jpg".

    Distinct images can share a key ("001" and "1", "a/1.jpg" and "b/1.jpg"): check for that.
    """
    if type(image_id) is int:
        return image_id
    name = str(image_id).strip()
    stem, _, extension = name.rpartition(".")
    if stem and extension.lower() in _EXTENSIONS:
        name = stem if stem.isalnum() else stem.rpartition("/")[2].rpartition("\\")[2]
    elif "/COCO_" in name:
        name = name.rpartition("/")[2]
    if name.isdigit() and name.isascii() and len(name) <= 100:
        return int(name)
    number = _NUMBERED.fullmatch(name)
    return int(number[1]) if number else name


def id_keys(ids: Sequence[object]) -> Sequence[Any]:
    """`id_key` of each id. None stays None."""
    if set(map(type, ids)) == {int}:
        return ids
    return [None if image_id is None else id_key(image_id) for image_id in ids]


def is_file_name(value: object) -> bool:
    if not isinstance(value, str):
        return False
    _, dot, extension = value.rstrip().rpartition(".")
    return bool(dot) and extension.lower() in _EXTENSIONS


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ids:
    """Image ids, in the order and spelling of their source. Readers make them distinct."""

    source: str  # How messages name it: a path, or "references".
    ids: Sequence[ImageId]
    # Other spellings of the ids, such as file names: one entry per image, or None.
    aliases: Sequence[Sequence[ImageId | None]] = ()
    # Other facts that were asked for, one entry per image, such as nocaps' domain.
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    # `dataset/split@fingerprint`, when these are a prepared split.
    split: str | None = None
    notes: tuple[str, ...] = ()
    # The source named no images, so `ids` only counts them from 0.
    positional: bool = False
    # What the truth's numbers mean, where its layout or its card defines that.
    coding: Coding | None = None
    # The image that each of LLaVA's question ids asks about.
    questions: Mapping[str, ImageId] = field(default_factory=dict)
    reading: Reading | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def keys(self) -> Sequence[ImageId]:
        return id_keys(self.ids)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "keys"}

    def as_ids(self) -> dict[str, Any]:
        """These fields alone, to make another kind of record for the same images."""
        return {name: getattr(self, name) for name in Ids.__dataclass_fields__}

    def images_at(self, images: np.ndarray) -> dict[str, Any]:
        """The fields that have an entry for each image, cut down to these."""
        return {
            "ids": _pick(self.ids, images),
            "aliases": [_pick(alias, images) for alias in self.aliases],
            "columns": {name: _pick(cells, images) for name, cells in self.columns.items()},
            "positional": False,
        }


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Annotations(Ids):
    """Image i has the annotations from `offsets[i]` to `offsets[i + 1]`."""

    # The fields that hold a list or an array with an entry for each annotation.
    PER_ANNOTATION: ClassVar[tuple[str, ...]] = ()

    offsets: np.ndarray  # int64

    def items_at(self, positions: np.ndarray) -> dict[str, Any]:
        """Each of those fields, cut down to the annotations at `positions`."""
        return {name: _pick(getattr(self, name), positions) for name in self.PER_ANNOTATION}

    def row(self, image: int) -> list[list[Any]]:
        """One image's entries in each of those fields, for comparing."""
        span = slice(*self.offsets[image : image + 2])
        fields = (getattr(self, name) for name in self.PER_ANNOTATION)
        parts = (cells[span] for cells in fields if cells is not None)
        return [part.tolist() if isinstance(part, np.ndarray) else part for part in parts]

    def take(self, images: np.ndarray) -> Self:
        positions, offsets = take_rows(self.offsets, images)
        return replace(self, **self.images_at(images), **self.items_at(positions), offsets=offsets)


def _pick(cells: Any, positions: np.ndarray) -> Any:
    if cells is None:
        return None
    if isinstance(cells, np.ndarray):
        return cells[positions]
    if isinstance(cells, PackedTexts):
        return cells.take(positions)
    return pick(cells, positions)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Captions(Annotations):
    """One prediction for each image, or its references."""

    PER_ANNOTATION: ClassVar[tuple[str, ...]] = ("texts",)

    texts: Sequence[str]  # A list, or for a very large file `PackedTexts`.

    @classmethod
    def from_dict(cls, captions: Mapping[Any, Sequence[str]], source: str) -> "Captions":
        texts = [text for group in captions.values() for text in group]
        offsets = offsets_of(captions.values())
        return cls(source=source, ids=list(captions), texts=texts, offsets=offsets)

    def groups(self) -> list[list[str]]:
        texts = list(self.texts)
        return [texts[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def to_dict(self) -> dict[ImageId, list[str]]:
        return dict(zip(self.ids, self.groups(), strict=True))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TagLists(Annotations):
    """Each annotation is the tag `vocabulary[indices[j]]`."""

    PER_ANNOTATION: ClassVar[tuple[str, ...]] = ("indices", "values")

    vocabulary: Sequence[Any]
    indices: np.ndarray  # int32
    # A score or grade for each entry of `indices`. None: a plain set, or a ranking, best first.
    values: np.ndarray | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TagMatrix(Ids):
    """A score or grade for every image and tag."""

    vocabulary: Sequence[Any]  # A `range` if the columns have no names, as for a sparse matrix.
    values: np.ndarray
    # Nested Python lists that could as well be each image's tag numbers.
    maybe_lists: bool = False


Tags = TagMatrix | TagLists


def is_bare(record: Tags) -> bool:
    """Whether it is a matrix whose columns have no names."""
    return isinstance(record.vocabulary, range)
