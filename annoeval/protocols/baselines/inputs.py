"""A baseline's inputs, kept apart: training data, the test split's ids, and features."""

from collections.abc import Callable, KeysView, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from annoeval.datasets import Split
from annoeval.errors import InputError, option_name, some
from annoeval.io.cells import listed
from annoeval.io.choices import Choices
from annoeval.io.ids import match_ids
from annoeval.io.matrix import distinct_names
from annoeval.options import TagOptions
from annoeval.protocols.baselines.arithmetic import unit_rows
from annoeval.protocols.vectors import read_numbers, vectors
from annoeval.ragged import pick
from annoeval.records import Ids, id_keys
from annoeval.sources import MatrixSource, References, Tag, TagSource


@dataclass(frozen=True)
class BaselineInputs:
    method: str
    train: TagSource | References | None
    test: TagSource | References | None
    observed: TagSource | None
    features: tuple[MatrixSource | None, MatrixSource | None]
    size: int | None  # The number of neighbours, or the rank.
    language: str | None
    seed: int
    overall: bool
    choices: Choices
    labels: TagOptions  # Which of the training labels are true.

    def test_images(self, read: Callable[[object, Choices], Ids]) -> Ids:
        """The test split without its annotations."""
        if _lists_ids(self.test):
            if not (ids := listed(self.test)):
                raise InputError("the test split has no images")
            return Ids(source="test", ids=distinct_names(ids, "test", "image"))
        return Ids(**read(self.test, replace(self.choices, training=False)).as_ids())

    def vectors(self, train: Ids, test: Ids) -> tuple[np.ndarray, np.ndarray]:
        """Both sides' features as `unit_rows`, the training images' in `by_id` order."""
        known, ours = _features(self.features[0], self.train, train, "train")
        asked, theirs = _features(self.features[1], self.test, test, "test")
        named = not (isinstance(ours, range) or isinstance(theirs, range))
        if len(ours) != len(theirs) or (named and ours != theirs):
            raise InputError(
                f"training images have {len(ours):,} features and test images {len(theirs):,}: "
                "both need the same columns, in the same order"
            )
        if len(known) > 1 and np.array_equal(known, asked):
            raise InputError(
                "the training and test features are the same, so the baseline would see the "
                "answers. Give each side its own images' features"
            )
        return known[by_id(train)], asked


def _lists_ids(test: Any) -> bool:
    if hasattr(test, "iloc") and test.ndim == 1 and test.index.dtype.kind != "i":
        return False  # A pandas series with ids in its index.
    flat = isinstance(test, list | tuple | range | KeysView) or getattr(test, "ndim", 0) == 1
    return flat and all(map(np.isscalar, listed(test)))


def extra(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"{error}. For this baseline: pip install scipy scikit-learn") from None


def by_id(images: Ids) -> np.ndarray:
    """An order of the images that does not depend on that of their file."""
    return np.argsort([str(key) for key in id_keys(images.ids)], kind="stable")


def check_apart(train: Ids, test: Ids) -> None:
    if (train.positional or test.positional) and train.source != test.source:
        return
    known = set(id_keys(train.ids))
    both = [image for image, key in zip(test.ids, id_keys(test.ids), strict=True) if key in known]
    # Files of one name in different folders are different images.
    exact = set(train.ids)
    foldered = all("/" in str(side.ids[0]) for side in (train, test))
    if both := [image for image in both if image in exact or not foldered]:
        raise InputError(
            f"{len(both):,} images of {test.source} are in {train.source} too ({some(both, 3)}), "
            "so the baseline would see their answers. Use separate images, with distinct ids"
        )


def _features(
    given: MatrixSource | None, split: object, images: Ids, side: str
) -> tuple[np.ndarray, Sequence[Tag]]:
    """A row for each image, and the names of the columns."""
    if given is None:
        if not isinstance(split, Split) or "features" not in split.table.images:
            raise InputError(
                f"give a row of features for each image with {option_name(f'{side}-features')}"
            )
        given = {"features": split.features, "image_ids": split.ids}
    matrix = read_numbers(given, f"{side} features", ("images", "dimensions"))
    try:
        rows = match_ids(matrix, images, "skip").positions
    except InputError as error:
        raise InputError(f"the features do not match the images: {error}") from None
    if absent := pick(images.ids, np.flatnonzero(rows < 0)):
        raise InputError(f"{matrix.source} has no features for {some(absent)} of {images.source}")
    return unit_rows(vectors(matrix, unit=False))[rows], matrix.vocabulary
