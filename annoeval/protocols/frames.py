"""Boxes, and the frame they are measured in: an image's own pixels, or a resized copy's."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io.ids import match_ids
from annoeval.protocols.regions import Regions
from annoeval.ragged import pick
from annoeval.records import Ids

ORIGINAL = "original"
USUAL_SIDE = 720  # DenseCap's, which later work kept.
# The sample that `check_fit` looks at.
_IMAGES, _PREDICTED_BOXES, _TRUE_BOXES = 100, 100, 500


def checked_frame(typed: int | str | None) -> str:
    """`ORIGINAL`, the longer side of resized images as in "720", or their size as in "640x480"."""
    frame = ORIGINAL if typed is None else str(typed)
    if frame != ORIGINAL and not re.fullmatch("[1-9][0-9]{0,5}(x[1-9][0-9]{0,5})?", frame):
        raise InputError(
            f"{typed!r} is not a frame. Pass the longer side as in {option('frame', 720)}, the "
            f"width and height as in {option('frame', '1000x1000')}, or {option('frame', ORIGINAL)}"
        )
    return frame


def scales_of(frame: str, sizes: np.ndarray) -> np.ndarray:
    """What resizing multiplies by, for each row of an original width and height."""
    if frame == ORIGINAL:
        return np.ones(sizes.shape)
    if "x" in frame:
        return np.array(frame.split("x"), int) / sizes
    return np.tile(int(frame) / sizes.max(axis=1, keepdims=True), 2)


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
    lacking = pick(true.ids, np.flatnonzero(~sound))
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


def check_fit(
    predicted: Regions, true: Regions, sizes: np.ndarray | None, claimed: str, common: str
) -> None:
    """Refuse predicted boxes whose extent shows that they are in another frame than `claimed`.

    Both sides now have the same images, whose sizes are `sizes`, and are in the frame `common`.
    """
    images = np.flatnonzero((np.diff(predicted.offsets) > 0) & (np.diff(true.offsets) > 0))
    if not len(images):
        return
    sample = images[:: len(images) // _IMAGES + 1].tolist()
    ours = [predicted.boxes[predicted.by_confidence(at)[:_PREDICTED_BOXES]] for at in sample]
    theirs = [true.boxes[slice(*true.offsets[at : at + 2])][:_TRUE_BOXES] for at in sample]
    if sizes is not None:
        sizes = sizes[sample]
        back = 1 / scales_of(common, sizes)
        ours, theirs = list(map(scaled, ours, back)), list(map(scaled, theirs, back))
    if reason := _misfit(ours, theirs, sizes):
        read = "as original pixels" if claimed == ORIGINAL else f"with {option('frame', claimed)}"
        raise InputError(
            f"read {read}, the boxes of {predicted.source} are in another frame than those of "
            f"{true.source}: {reason}. For images resized to a longer side, pass it, as in "
            f"{option('frame', USUAL_SIDE)} for DenseCap and GRiT; for a fixed width and height, "
            f"as in {option('frame', '1000x1000')}, or {option('frame', '1x1')} for shares. To "
            f"take the boxes as they are, pass {option('frame', ORIGINAL)}"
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
        after = _found(map(scaled, predicted, np.broadcast_to(scales, ours.shape)), true)
        gained, lost = np.count_nonzero(after & ~found), np.count_nonzero(found & ~after)
        # McNemar's test, at three standard errors, and an effect that is not small. Extents alone
        # would not do: they also differ where either side has few boxes.
        if gained > 1.5 * lost and gained - lost > 3 * np.sqrt(gained + lost):
            return "at another scale they would find many more of the true boxes"
    return None


def _found(predicted: Iterable[np.ndarray], true: Sequence[np.ndarray]) -> np.ndarray:
    """For each true box, whether a predicted one lies on it."""
    pairs = zip(predicted, true, strict=True)
    return np.concatenate([overlap(ours, theirs).max(axis=0) >= 0.5 for ours, theirs in pairs])
