"""One system's scores on a set of images, before they are summed up: captions and tags alike."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from annoeval.backports import Self
from annoeval.records import ImageId

# Arrays by metric, with a row for each image or for each total of images.
Rows = dict[str, np.ndarray]


class Statistics(Protocol):
    """All that resampling needs of a task. Scores go in the order of the system's result."""

    @property
    def image_ids(self) -> Sequence[ImageId]: ...

    def take(self, images: np.ndarray) -> Self:
        """The same on the images at these positions."""

    def scores(self) -> np.ndarray:
        """The corpus scores alone. NaN is undefined."""

    def resampled(self, weights: np.ndarray) -> np.ndarray:
        """By draw and score, where `weights[draw]` says how often each image counts."""

    def additive_rows(self) -> Rows:
        """The statistics that add up over images, so that two systems can swap an image's."""

    def pooled(self, totals: Rows) -> dict[str, np.ndarray]:
        """By name, the scores that follow from sums of those: one for each row of `totals`."""
