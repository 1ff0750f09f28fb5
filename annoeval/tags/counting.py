"""The counts behind precision, recall and F1: what a cut-off or a threshold selects.

Where tags tie across a cut-off, each counts by its chance of being selected.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from annoeval.errors import InputError, option
from annoeval.kernel import kernel
from annoeval.tags.entries import Entries, Ranks
from annoeval.tags.formulas import hamming_loss
from annoeval.tags.names import GIVEN, TagMetric
from annoeval.tags.paired import PairedTags
from annoeval.tags.ranking import slots_within
from annoeval.tags.totals import ratio

Array = np.ndarray
# Cells times draws. More take longer in Python than loading a kernel does.
MOST_INTERPRETED = 2_500


def selection(metric: TagMetric) -> tuple[object, ...]:
    """All that a metric's counts depend on."""
    return metric.k, metric.threshold, metric.rel, metric.ties


def image_values(paired: PairedTags, metric: TagMetric) -> np.ndarray:
    truth, images = paired.relevant(metric), len(paired.ids)
    true_positives = paired.keep(
        ("true positives", selection(metric)),
        lambda: np.bincount(truth.rows, _retrieved(paired, metric), images),
    )
    support = truth.counts(0)
    if metric.kind == "Hamming":
        return hamming_loss(true_positives, predicted(paired, metric), support, paired.sizes(0))
    if metric.k and metric.threshold is None and metric.over != "listed":
        # Precision divides by k even if the list is shorter.
        return ratio(metric, true_positives, np.full(images, metric.k), support)
    return ratio(metric, true_positives, predicted(paired, metric), support)


def predicted(paired: PairedTags, metric: TagMetric) -> np.ndarray:
    """How many tags the metric takes as each image's predictions."""
    threshold = _threshold(paired, metric)
    if not isinstance(threshold, np.ndarray):
        lengths = paired.lengths(threshold)
        return np.minimum(lengths, metric.k or lengths)

    def count() -> np.ndarray:
        counts = np.zeros(len(paired.ids))
        for cells, chance in _predictions(paired, metric):
            counts += np.bincount(cells.rows, chance, len(counts))
        return counts

    return paired.keep(("predicted", selection(metric)), count)


def tag_counts(
    paired: PairedTags, metric: TagMetric, weights: np.ndarray | None = None
) -> np.ndarray:
    """By draw of weights: true positives, predicted, support, and the log chance of no hit.

    There is a column for each tag of the vocabulary, and a last one for all other tags.
    `weights` has a row for each image and a column for each draw.
    """
    truth, retrieved = paired.relevant(metric), _retrieved(paired, metric)
    predicted = sum_by_tag(paired, truth[:0], 1, weights)
    for cells, chance in _predictions(paired, metric):
        predicted += sum_by_tag(paired, cells, chance, weights)
    log_missed = np.log(np.maximum(1 - retrieved, 1e-300))
    true_positives, support, log_none = (
        sum_by_tag(paired, truth, amounts, weights) for amounts in (retrieved, 1, log_missed)
    )
    return np.stack([true_positives, predicted, support, log_none], 1)


def sum_by_tag(
    paired: PairedTags, cells: Entries, amounts: np.ndarray | int, weights: np.ndarray | None
) -> np.ndarray:
    """A row for each draw of weights, with the columns of `tag_counts`."""
    known, size = paired.in_vocabulary, int(paired.in_vocabulary.sum())
    slots = cells.columns
    if not known.all():
        slots = np.where(known, known.cumsum() - 1, size)[slots]
    amounts = np.full(len(cells), amounts, float)
    if weights is None:
        return np.bincount(slots, amounts, size + 1).astype(float)[None]
    sums, at = np.zeros((size + 1, weights.shape[1])), np.flatnonzero(amounts)
    spread = _spread.python if len(at) * weights.shape[1] <= MOST_INTERPRETED else _spread
    spread(cells.rows[at], slots[at], amounts[at], weights, sums)
    return sums.T


@kernel
def _spread(images: Array, slots: Array, amounts: Array, weights: Array, sums: Array) -> None:
    for cell in range(len(images)):
        image, slot, amount = images[cell], slots[cell], amounts[cell]
        for draw in range(weights.shape[1]):
            sums[slot, draw] += amount * weights[image, draw]


def _predictions(paired: PairedTags, metric: TagMetric) -> Iterator[tuple[Entries, np.ndarray]]:
    """Block by block: the cells that the metric may take as predictions, and their chances."""
    threshold = _threshold(paired, metric)
    if not metric.k:
        yield from ((cells, np.ones(len(cells))) for cells in paired.scores.parts(0, threshold))
        return
    # A tag that misses its own threshold still takes one of the k places.
    for cells in paired.scores.parts(0, np.min(threshold), metric.k):
        chance = _chance_within(metric.k, cells.ranked(0, paired.priority(metric, 0)), len(cells))
        if isinstance(threshold, np.ndarray):
            chance *= cells.values >= threshold[cells.columns]
        yield cells, chance


def _retrieved(paired: PairedTags, metric: TagMetric) -> np.ndarray:
    """For each relevant cell, the chance that it is among its image's predictions."""
    truth, threshold = paired.relevant(metric), _threshold(paired, metric)
    if isinstance(threshold, np.ndarray):
        threshold = threshold[truth.columns]
    passes = paired.relevant_scores(metric) >= threshold
    if not metric.k:
        return passes.astype(float)
    return passes * _chance_within(metric.k, paired.ranks(metric, 0), len(truth))


def _chance_within(k: int, ranks: Ranks, cell_count: int) -> np.ndarray:
    chance = np.zeros(cell_count)
    chance[ranks.cells] = slots_within(k, ranks.above, ranks.tied) / ranks.tied
    return chance


def _threshold(paired: PairedTags, metric: TagMetric) -> float | np.ndarray:
    """The lowest score that the metric takes as a prediction: one, or each tag's."""
    if paired.precision is None:
        return -np.inf
    if metric.threshold is not None:
        wanted = paired.threshold if metric.threshold == GIVEN else metric.threshold
        with np.errstate(over="ignore"):
            rounded = np.array(np.inf if wanted is None else wanted).astype(paired.precision)
        return rounded.astype(float) if rounded.ndim else float(rounded)
    if metric.k:
        return -np.inf
    if paired.scale.binary:
        return 1.0
    if paired.scale.partial:
        return -np.inf
    name = replace(metric, ties="", empty="")
    raise InputError(
        f"every tag has a score, so {name} needs a cut-off or a threshold. Write "
        f"{name}@5, or pass {option('threshold', 0.5)}"
    )
