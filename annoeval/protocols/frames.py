"""Boxes, and the frame they are measured in: an image's own pixels, or a resized copy's."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io.ids import match_ids
from annoeval.protocols.regions import Regions
from annoeval.records import Ids

ORIGINAL = "original"
USUAL_SIDE = 720  # DenseCap's, which later work kept.
# The sample that `check_frame` looks at.
_IMAGES, _PREDICTED_BOXES, _TRUE_BOXES = 100, 100, 500


@dataclass(frozen=True)
class Frame:
    """Images resized to a longer side of `(N,)`, or to a width and height of `(W, H)`."""

    sides: tuple[int, ...] = ()  # Empty if they are not resized.

    @classmethod
    def parse(cls, typed: int | str | None) -> "Frame":
        if typed is None or typed == ORIGINAL:
            return cls()
        if not re.fullmatch("[1-9][0-9]{0,5}(x[1-9][0-9]{0,5})?", str(typed)):
            raise InputError(
                f"{typed!r} is not a frame. Pass the longer side as in {option('frame', 720)}, the "
                f"width and height as in {option('frame', '1000x1000')}, or "
                + option("frame", ORIGINAL)
            )
        return cls(tuple(map(int, str(typed).split("x"))))

    def __str__(self) -> str:
        return "x".join(map(str, self.sides)) or ORIGINAL

    def scales(self, sizes: np.ndarray) -> np.ndarray:
        """What resizing multiplies by, for each row of an original width and height."""
        if len(self.sides) == 2:
            return np.array(self.sides) / sizes
        if len(self.sides) == 1:
            return np.tile(self.sides[0] / sizes.max(axis=1, keepdims=True), 2)
        return np.ones(sizes.shape)


def original_sizes(true: Regions, known: Ids) -> np.ndarray | None:
    """The original width and height of each true image, if `known` has such columns."""
    if not {"width", "height"} <= known.columns.keys():
        return None
    rows = match_ids(known, true, "skip").positions
    sizes = np.array([known.columns["width"], known.columns["height"]], float).T[rows]
    sound = (rows >= 0) & np.isfinite(sizes).all(axis=1) & (sizes > 0).all(axis=1)
    if sound.all():
        return sizes
    if known is true:  # A truth's own sizes may have gaps, which matter only for a frame.
        return None
    lacking = [true.ids[row] for row in np.flatnonzero(~sound).tolist()]
    raise InputError(f"{known.source} has no width and height above 0 for {some(lacking)}")


def scaled(boxes: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Corners, multiplied by a scale for x and one for y."""
    return boxes * np.tile(scales, 2)


def overlap(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The intersection over union of each pair. Boxes without area overlap nothing."""
    one, other = ours.T.copy()[:, :, None], theirs.T.copy()[:, None, :]
    width, height = np.maximum(np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2]), 0)
    shared = width * height
    union = np.add(*((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other))) - shared
    return shared / np.maximum(union, np.finfo(float).tiny)


def check_frame(
    predicted: Regions, true: Regions, sizes: np.ndarray | None, claimed: Frame, common: Frame
) -> None:
    """Refuse predicted boxes whose extent shows that they are in another frame than `claimed`.

    Both sides now have the same images, whose sizes are `sizes`, and are in the frame `common`.
    """
    images = np.flatnonzero((np.diff(predicted.offsets) > 0) & (np.diff(true.offsets) > 0))
    if not len(images):
        return
    images = images[:: len(images) // _IMAGES + 1]
    ours = [predicted.boxes[predicted.by_confidence(at)[:_PREDICTED_BOXES]] for at in images]
    theirs = [true.boxes[slice(*true.offsets[at : at + 2])][:_TRUE_BOXES] for at in images]
    if sizes is not None:
        sizes = sizes[images]
        back = 1 / common.scales(sizes)
        ours, theirs = list(map(scaled, ours, back)), list(map(scaled, theirs, back))
    if reason := _misfit(ours, theirs, sizes):
        given = f"with {option('frame', str(claimed))}"
        raise InputError(
            f"read {given if claimed.sides else 'as original pixels'}, the boxes of "
            f"{predicted.source} are in another frame than those of {true.source}: {reason}. For "
            f"images resized to a longer side, pass it, as in {option('frame', USUAL_SIDE)} for "
            "DenseCap and GRiT; for a fixed width and height, as in "
            f"{option('frame', '1000x1000')}, or {option('frame', '1x1')} for shares. To take the "
            f"boxes as they are, pass {option('frame', ORIGINAL)}"
        )


def _misfit(
    predicted: Sequence[np.ndarray], true: Sequence[np.ndarray], sizes: np.ndarray | None
) -> str | None:
    """What shows that some images' predicted boxes are not in the original pixels, if anything."""
    # How far each image's boxes reach to the right and down.
    ours = np.array([boxes[:, 2:].max(axis=0) for boxes in predicted])
    theirs = np.array([boxes[:, 2:].max(axis=0) for boxes in true])
    if min(ours.max(), theirs.max()) <= 2 and max(ours.max(), theirs.max()) > 20:
        return "one side's boxes seem to be shares of the image, and the other's pixels"
    if sizes is not None:
        pairs = zip(predicted, sizes, strict=True)
        outside = np.concatenate([(boxes[:, 2:] > 1.1 * size).any(axis=1) for boxes, size in pairs])
        if outside.mean() > 0.25:
            return f"{outside.mean():.0%} of the predicted boxes end far outside their image"
        theirs = sizes
    ours = np.maximum(ours, 1e-9)
    our_sides, their_sides = (extents.max(axis=1, keepdims=True) for extents in (ours, theirs))
    candidates = [
        theirs / ours,  # An image's boxes span its frame, if they are many.
        their_sides / our_sides,
        their_sides / our_sides.max(),  # If they are few, all images' boxes together do.
        their_sides / USUAL_SIDE,
        USUAL_SIDE / their_sides,
    ]
    found = _found(predicted, true)
    for scales in candidates:
        rescaled = map(scaled, predicted, np.broadcast_to(scales, ours.shape))
        if _clearly_more(_found(rescaled, true), found):
            return "at another scale they would find many more of the true boxes"
    return None


def _found(predicted: Iterable[np.ndarray], true: Sequence[np.ndarray]) -> np.ndarray:
    """For each true box, whether a predicted one lies on it."""
    pairs = zip(predicted, true, strict=True)
    return np.concatenate([overlap(ours, theirs).max(axis=0) >= 0.5 for ours, theirs in pairs])


def _clearly_more(after: np.ndarray, before: np.ndarray) -> bool:
    """McNemar's test, at three standard errors, and an effect that is not small.

    Extents alone would not do: they also differ where either side has few boxes.
    """
    gained, lost = np.count_nonzero(after & ~before), np.count_nonzero(before & ~after)
    return bool(gained > 1.5 * lost and gained - lost > 3 * np.sqrt(gained + lost))
