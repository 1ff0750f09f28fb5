"""A split's images one at a time, for a training loop."""

import operator
import sys
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from annoeval.datasets.cards import Card
from annoeval.datasets.image_set import ImageSet, take
from annoeval.datasets.images import image_paths
from annoeval.datasets.prepared import folder_of
from annoeval.errors import InputError


class Texts(list[str]):
    """One image's captions or tags. PyTorch batches them as a list for each image.

    It would transpose a plain list, and refuse a batch in which their numbers differ.
    """


class _Contents(TypedDict, total=False):
    path: str
    captions: list[str]
    tags: list[str]
    labels: np.ndarray
    features: np.ndarray


class Sample(_Contents):
    image_id: int | str


class Samples:
    """Joins tables of the same images: one of captions, one of tags, or one of each."""

    def __init__(self, card: Card, tables: Sequence[ImageSet]) -> None:
        self._images = tables[0].images
        self._paths = list(map(str, image_paths(card, self._images.get("file_name", []))))
        ids = self._images["image_id"]
        # A batch's ids become one tensor, or one list of strings.
        self._ids = ids if len(set(map(type, ids))) == 1 else list(map(str, ids))
        self._captions: tuple[list[str], np.ndarray] | None = None
        self._tags: tuple[list[str], np.ndarray, np.ndarray] | None = None
        for table in tables:
            if table.images["image_id"] != ids:  # They were made from different copies of a list.
                folder = folder_of(card)
                raise InputError(f"the contents of {card.name} differ in order; delete {folder}")
            if "tag" in table.items:
                self._tags = table.vocabulary, *table.distinct_tags()
            elif "caption" in table.items:
                self._captions = table.items["caption"], table.offsets()

    def __getitem__(self, index: int) -> Sample:
        row = range(len(self._ids))[operator.index(index)]
        _teach_torch()
        sample: Sample = {"image_id": self._ids[row]}
        if self._paths:
            sample["path"] = self._paths[row]
        if "features" in self._images:
            sample["features"] = self._images["features"][row].astype(np.float32)
        if self._captions:
            texts, offsets = self._captions
            sample["captions"] = Texts(texts[offsets[row] : offsets[row + 1]])
        if self._tags:
            vocabulary, indices, offsets = self._tags
            codes = indices[offsets[row] : offsets[row + 1]]
            sample["tags"] = Texts(take(vocabulary, codes))
            sample["labels"] = np.zeros(len(vocabulary), np.float32)
            sample["labels"][codes] = 1
        return sample


def _teach_torch() -> None:
    """Through the table that `default_collate` documents. Each worker process has its own."""
    if collate := sys.modules.get("torch.utils.data._utils.collate"):
        collate.default_collate_fn_map[Texts] = _as_lists


def _as_lists(batch: Sequence[Texts], **_: object) -> list[list[str]]:
    return [list(texts) for texts in batch]
