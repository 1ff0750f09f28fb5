"""Dense captioning's mean AP over IoU and METEOR thresholds (Johnson et al., CVPR 2016)."""

from dataclasses import replace
from itertools import accumulate
from typing import Literal, NamedTuple
from zlib import crc32

import numpy as np

from annoeval.backports import Unpack
from annoeval.captions.checks import Signs
from annoeval.captions.markers import Markers
from annoeval.captions.scorer import PreparedReferences
from annoeval.captions.settings import Settings
from annoeval.captions.statistics import reference_digest
from annoeval.errors import InputError, option, option_name
from annoeval.io.choices import Choices
from annoeval.io.ids import match_ids
from annoeval.options import ReadingOptions
from annoeval.protocols import densecap, frames
from annoeval.protocols.regions import Regions, read_regions, read_sizes
from annoeval.ragged import row_numbers
from annoeval.reading import reports_inputs
from annoeval.records import Captions
from annoeval.result import Result, join_signature
from annoeval.sources import Missing, References, Source
from annoeval.store.memory import paused_gc
from annoeval.tags.ranking import TieGroups, interpolated_precision

BoxFormat = Literal["xywh", "xyxy"]

REVISION = 2
MERGE_IOU = 0.7
IOUS = (0.3, 0.4, 0.5, 0.6, 0.7)
METEORS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.25)
MOST_TRUE_BOXES = 2_000
# DenseCap adds 0.01 until the sum passes 1. Rounding takes it past 1 after 0.99, and puts most
# levels just above their decimal, so that a recall of exactly 1/2 misses the level 0.5.
_RECALLS = np.array(list(accumulate([0.01] * 99, initial=0.0)))


@reports_inputs
@paused_gc()  # Millions of boxes and captions, and no cycles.
def score_dense(
    predictions: Source,
    truth: References,
    *,
    missing: Missing = "error",
    boxes: BoxFormat | None = None,
    truth_boxes: BoxFormat | None = None,
    frame: int | str | None = None,
    sizes: Source | None = None,
    markers: Markers | None = None,
    **reading: Unpack[ReadingOptions],
) -> Result:
    """Score dense captions, which are boxes with a caption and a confidence each.

    This is the mean average precision of Johnson, Karpathy and Fei-Fei (DenseCap, CVPR 2016). A
    predicted box is correct if it overlaps a true box enough (IoU) and its caption is close enough
    to that box's captions (METEOR). AP is averaged over five IoU and six METEOR thresholds. Visual
    Genome's `densecap-*` splits are prepared and scored as DenseCap does it.

    Args:
        predictions: A file or list with a record for each box (`image_id`, `box`, `caption` and
            `score`), or for each image (`boxes`, `captions` and `scores`).
        truth: The true regions in the same form without scores, or a split from `load_split`.
        missing: What to do with an image that has no prediction: raise an "error", score it as
            "empty", or "skip" it.
        boxes: How a predicted box is listed: "xywh" (the default) or "xyxy".
        truth_boxes: How a true box is listed.
        frame: The size of the resized images that the predicted boxes refer to: a longer side,
            such as 720 for DenseCap and GRiT, or "WIDTHxHEIGHT". "original" takes the boxes as
            they are, even if they seem to be on another scale.
        sizes: A table with each image's `image_id`, `width` and `height`. `frame` needs it if the
            truth has no sizes.
        markers: Whether to "strip" or "keep" a decoder's markers, such as `</s>`.
        **reading: Options that say how to read the files, such as `id_field`.

    Returns:
        A `Result` with "mAP" and "detection-mAP", which ignores the captions. Its `details` hold
        the AP at each pair of thresholds.

    Example:
        The IoU is 0.55, which passes three of the five thresholds.

        >>> truth = [{"image_id": 1, "box": [0, 0, 100, 100], "caption": "a red kite"}]
        >>> found = [{"image_id": 1, "box": [0, 0, 100, 55], "caption": "a red kite", "score": 1}]
        >>> score_dense(found, truth)["mAP"]
        0.6
    """
    predicted_frame, true_frame = frames.checked_frame(frame), frames.ORIGINAL
    choices = Choices.of(reading)
    true = read_regions(truth, "truth", truth_boxes, choices)
    predicted = read_regions(predictions, "predictions", boxes, choices)
    match = match_ids(predicted, true, missing)
    # From here on, both sides have the truth's images. Row -1 is one more, which has no boxes.
    padded = replace(predicted, offsets=np.append(predicted.offsets, predicted.offsets[-1]))
    predicted = padded.take(match.positions)
    if as_densecap := densecap.is_densecap(truth):
        if sizes is not None:
            raise InputError(
                f"{true.source} has its images' sizes: leave out {option_name('sizes')}"
            )
        true, true_frame = densecap.prepare(true, truth), densecap.FRAME
    image_sizes = frames.original_sizes(true, true if sizes is None else read_sizes(sizes))
    sizes_digest = None
    if predicted_frame != true_frame:
        if image_sizes is None:
            raise InputError(
                f"{option('frame', frame)} needs each image's width and height, and {true.source} "
                f"has none. Pass {option_name('sizes')}, such as Visual Genome's image_data.json"
            )
        wanted, given = (frames.scales_of(x, image_sizes) for x in (true_frame, predicted_frame))
        scales = (wanted / given)[row_numbers(predicted.offsets)]
        predicted = replace(predicted, boxes=frames.scaled(predicted.boxes, scales))
        if sizes is not None:
            sizes_digest = f"{crc32(image_sizes.astype('<f8').tobytes()):08x}"
    if frame != frames.ORIGINAL:
        frames.check_fit(predicted, true, image_sizes, predicted_frame, true_frame)

    images = np.flatnonzero((match.positions >= 0) | (missing != "skip"))
    claims, targets = _claim_all(predicted, true, images, strays_claim=as_densecap)
    ious, scores = np.array(claims.ious), predicted.scores[claims.boxes]
    meteors = _meteors(predicted, claims, true.source, markers, as_written=as_densecap)
    every = np.sort(predicted.scores)

    def precision(iou: float, meteor: float) -> float:
        """AP, in which boxes of equal confidence are one step."""
        correct = scores[(ious >= iou) & (meteors > meteor)]
        groups = TieGroups.of_scores([(correct, every)], np.array([targets]))
        return float(interpolated_precision(groups, _RECALLS)[0])

    table = [[precision(iou, meteor) for meteor in METEORS] for iou in IOUS]
    detection = [precision(iou, -1) for iou in IOUS]
    digest = crc32(true.boxes.astype("<f8").tobytes(), reference_digest(true) % 2**32)
    fields = {
        "dense": REVISION,
        "prep": "densecap" if as_densecap else "none",
        "frame": predicted_frame,
        "sizes": sizes_digest,
        "markers": markers,
        "missing": missing,
        "split": true.split,
        "truth": f"{digest:08x}",
        "n": len(images),
    }
    return Result(
        scores={"mAP": float(np.mean(table)), "detection-mAP": float(np.mean(detection))},
        count=len(images),
        signature=join_signature(fields),
        notes=(*true.notes, *match.notes),
        details={"merged_boxes": targets, "AP": {"IoU": IOUS, "METEOR": METEORS, "table": table}},
    )


class _Claims(NamedTuple):
    """The predicted boxes that claim a true one, with its IoU and its captions."""

    boxes: list[int]
    ious: list[float]
    references: list[list[str]]


def _claim_all(
    predicted: Regions, true: Regions, images: np.ndarray, strays_claim: bool
) -> tuple[_Claims, int]:
    """The claims that can pass a threshold, and the number of true boxes after merging.

    A true box goes to the first box that overlaps it more than any other, however little.
    """
    claims, targets = _Claims([], [], []), 0
    for image in images.tolist():
        first, last = true.offsets[image : image + 2].tolist()
        if last - first > MOST_TRUE_BOXES:
            raise InputError(
                f"{true.source}: image {true.ids[image]!r} has {last - first:,} regions, and the "
                f"limit is {MOST_TRUE_BOXES:,}. Check the image ids"
            )
        if first == last:
            continue
        merged, groups = merge_boxes(true.boxes[first:last])
        targets += len(groups)
        ranked = predicted.by_confidence(image)
        ious = frames.overlap(predicted.boxes[ranked], merged)
        nearest, best = ious.argmax(axis=1), ious.max(axis=1)
        if strays_claim:
            # DenseCap gives a box that overlaps nothing the index -1, which is the last true box.
            nearest[best == 0] = len(groups) - 1
        claiming = np.flatnonzero((best > 0) | strays_claim)
        firsts = claiming[np.unique(nearest[claiming], return_index=True)[1]]
        kept = firsts[best[firsts] >= IOUS[0]]
        claims.boxes.extend(ranked[kept].tolist())
        claims.ious.extend(best[kept].tolist())
        for target in nearest[kept].tolist():
            claims.references.append([true.texts[first + at] for at in groups[target]])
    if not targets:
        raise InputError(f"no region of {true.source} is left to score")
    return claims, targets


def merge_boxes(boxes: np.ndarray) -> tuple[np.ndarray, list[list[int]]]:
    """The box that overlaps most others joins them in their mean; then the rest, in turn."""
    near = frames.overlap(boxes, boxes) >= MERGE_IOU
    left, groups, means = np.ones(len(boxes), bool), [], []
    counts = near.sum(axis=1)
    while counts[busiest := counts.argmax()] > 1:
        (group,) = (near[busiest] & left).nonzero()
        left[group] = False
        counts = (counts - near[group].sum(axis=0)) * left
        groups.append(group.tolist())
        means.append(boxes[group].sum(axis=0) / len(group))
    return np.vstack([*means, boxes[left]]), groups + np.flatnonzero(left)[:, None].tolist()


def _meteors(
    predicted: Regions, claims: _Claims, source: str, markers: Markers | None, as_written: bool
) -> np.ndarray:
    boxes, _, references = claims
    if not boxes:
        return np.zeros(0)
    settings = Settings.choose("METEOR", language="en", markers=markers)
    if as_written:
        settings = replace(settings, tokenizer="space")
    ids = [predicted.ids[image] for image in row_numbers(predicted.offsets)[boxes].tolist()]
    texts = [predicted.texts[at] for at in boxes]
    ours = Captions(source=predicted.source, ids=ids, texts=texts, offsets=np.arange(len(ids) + 1))
    true = replace(Captions.from_dict(dict(enumerate(references)), source), ids=ids)
    theirs = PreparedReferences(true, settings)
    batch = theirs.batch(ours)
    Signs.of(ours, batch.tokens, settings).check(ours.source, settings)
    return settings.scores(theirs.rows(batch))["METEOR"]
