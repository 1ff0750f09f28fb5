"""Images and their annotations as columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any, TypeVar

import numpy as np

from annoeval.ragged import offsets_from, pick
from annoeval.records import ImageId

_Key = TypeVar("_Key")
Column = list[Any] | np.ndarray
Columns = dict[str, Any]  # Each is a Column, and its name tells of which type.
SPELLINGS = ("file_name", "list_name", "imgid")  # the images' columns that are ids too
_USUAL = ("image_id", *SPELLINGS, "row", "part", "features", "width", "height", "flickr_id")


@dataclass(frozen=True)
class ImageSet:
    """Annotation j belongs to image `owners[j]`. Images have an `image_id`, or go by position."""

    images: Columns
    owners: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))
    items: Columns = field(default_factory=dict)
    vocabulary: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(next(iter(self.images.values())))

    @classmethod
    def of_rows(cls, ids: Sequence[ImageId], **items: Column) -> "ImageSet":
        """From an image id for each annotation."""
        rows = {key: row for row, key in enumerate(dict.fromkeys(ids))}
        return cls({"image_id": list(rows)}, look_up(rows, ids), items)

    @classmethod
    def of_matrix(cls, images: Columns, tags: list[str], holds: np.ndarray) -> "ImageSet":
        """From a truth value for each image and tag."""
        owners, columns = np.nonzero(holds)
        return cls(images, owners, {"tag": take(tags, columns)}, tags)

    @classmethod
    def joined(cls, tables: Sequence["ImageSet"]) -> "ImageSet":
        """Splits of one content, end to end. A fact that only some have is None in the others."""
        names = dict.fromkeys(name for table in tables for name in table.images)
        images = [{name: [None] * len(table) for name in names} | table.images for table in tables]
        owners = owners_of(np.concatenate([np.diff(table.offsets()) for table in tables]))
        return cls(stack(images), owners, stack([t.items for t in tables]), tables[0].vocabulary)

    def offsets(self) -> np.ndarray:
        """Where each image's annotations start, once they are in image order."""
        bounds = np.arange(len(self) + 1, dtype=self.owners.dtype)
        return np.searchsorted(self.owners, bounds).astype(np.int64)

    def facts(self) -> Columns:
        """The images' columns that are particular to a data set, such as nocaps' domain."""
        return {name: column for name, column in self.images.items() if name not in _USUAL}

    def distinct_tags(self, *, difficult: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The indices and offsets of each image's true tags, or else of its difficult ones."""
        width = len(self.vocabulary)
        pairs = self.owners.astype(np.int64) * width + self.items["tag"]
        if "difficult" in self.items:
            pairs = pairs[self.items["difficult"] == difficult]
        pairs.sort()
        owners, indices = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], width)
        return indices.astype(np.int32), offsets_from(np.bincount(owners, minlength=len(self)))


def look_up(rows: Mapping[_Key, int], keys: Sequence[_Key]) -> np.ndarray:
    """The row of each key, or -1."""
    return np.fromiter(map(rows.get, keys, repeat(-1)), np.int32, len(keys))


def owners_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)


def take(column: Column, rows: np.ndarray) -> Column:
    return column[rows] if isinstance(column, np.ndarray) else pick(column, rows)


def take_all(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: take(column, rows) for name, column in columns.items()}


def join(columns: Sequence[Column]) -> Column:
    if len(columns) == 1:
        return columns[0]
    if isinstance(columns[0], np.ndarray):
        return np.concatenate(columns)
    return list(chain.from_iterable(columns))


def stack(tables: Sequence[Columns]) -> Columns:
    """The columns that all have, end to end."""
    shared = [name for name in tables[0] if all(name in table for table in tables)]
    return {name: join([table[name] for table in tables]) for name in shared}
