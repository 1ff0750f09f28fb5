"""Rankings that cross the parts: each tag's images, or all cells at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from annoeval.cluster.jobs import Jobs, Parts, members_of
from annoeval.errors import InputError
from annoeval.ragged import offsets_from
from annoeval.tags import Evaluation, TagMetric
from annoeval.tags.dense import stacked
from annoeval.tags.entries import Entries, changes
from annoeval.tags.ranking import TieGroups, average_precision, misordered, roc_area
from annoeval.tags.totals import apply_empty

Values = dict[TagMetric, np.ndarray]


@dataclass(frozen=True, eq=False, kw_only=True)
class _Block(Evaluation):
    """It lacks the images that list none of its tags, so it is told how many there are in all."""

    tag_sizes: np.ndarray

    def sizes(self, axis: int | None, ranked: bool = False) -> np.ndarray:
        return self.tag_sizes


def rank_images(jobs: Jobs, parts: Parts, metrics: list[TagMetric], whole: Evaluation) -> Values:
    """Each tag's value. A block has every nth tag, with the images that list one of them."""
    if not metrics:
        return {}
    count, named = len(parts), any(metric.ties == "trec" for metric in metrics)
    blocks = jobs.shuffle(_by_tag, parts, to=count, count=count, named=named)
    sizes = sum(jobs.each(jobs.map(_ranking_sizes, parts, axis=1)))
    found = jobs.ask(
        _rank_block, blocks, range(count), count=count, metrics=metrics, whole=whole, sizes=sizes
    )
    order = np.argsort(np.flatnonzero(whole.in_vocabulary) % count, kind="stable").argsort()
    return {m: np.concatenate([block[m] for block in found])[order] for m in metrics}


def _ranking_sizes(part: Evaluation, axis: int | None) -> np.ndarray:
    return part.sizes(axis, ranked=True)


def _by_tag(part: Evaluation, count: int, named: bool) -> Iterator[tuple[int, Any]]:
    scores = stacked(list(part.scores.parts(0)), part.scores.shape)
    split = [
        map(cells.__getitem__, members_of(cells.columns % count, count))
        for cells in (scores, part.truth, part.difficult or part.truth[:0])
    ]
    for block, layers in enumerate(zip(*split, strict=True)):
        images = np.flatnonzero(np.bincount(np.concatenate([cells.rows for cells in layers])))
        if len(images) or block == 0:
            ids = [part.ids[row] for row in images.tolist()] if named else range(len(images))
            yield block, (ids, [replace(c, rows=np.searchsorted(images, c.rows)) for c in layers])


def _rank_block(
    sent: list[Any], block: int, count: int, metrics: list[TagMetric], whole: Any, sizes: np.ndarray
) -> Values:
    starts = offsets_from(np.array([len(ids) for ids, _ in sent], np.int64)).tolist()
    shape = starts[-1], len(whole.tags)

    def joined(layer: int) -> Entries:
        moved = [
            replace(one[layer], rows=one[layer].rows + start)
            for (_, one), start in zip(sent, starts, strict=False)
        ]
        return stacked(moved or [whole.truth], shape)

    named = sent and isinstance(sent[0][0], list)
    evaluation = _Block(
        tag_sizes=sizes,
        scores=joined(0),
        truth=joined(1),
        difficult=joined(2) or None,
        ids=[image for ids, _ in sent for image in ids] if named else range(shape[0]),
        tags=whole.tags,
        positional=whole.positional,
        in_vocabulary=whole.in_vocabulary & (np.arange(shape[1]) % count == block),
    )
    return {metric: evaluation.values(metric) for metric in metrics}


def rank_cells(jobs: Jobs, parts: Parts, metrics: list[TagMetric]) -> Values:
    """Pooled MAP and AUC. A block has a range of scores, and knows how many cells lie above it."""
    values = {}
    for metric in metrics:
        if metric.interp != "none" or metric.over == "hits":
            raise InputError("a cluster cannot score MAP(per=all) with interp or over=hits")
        tallies = jobs.map(_tally, parts, metric=metric)
        true, samples = zip(*jobs.ask(_sample, tallies), strict=True)
        sample = np.sort(np.concatenate(samples))
        bounds = sample[:: len(sample) // len(parts) + 1][1:]
        blocks = jobs.shuffle(_by_score, tallies, to=len(bounds) + 1, bounds=bounds)
        sizes = np.array(jobs.ask(_sizes, blocks))
        above = sizes.cumsum(axis=0) - sizes
        relevant = np.array([sum(true)])
        shares = jobs.ask(_share, blocks, list(above), relevant=relevant, metric=metric)
        value = np.sum(shares, axis=0)
        if metric.kind == "AUC":
            listed, found = sizes.sum(axis=0)
            cells = np.sum(jobs.ask(_ranking_sizes, parts, axis=None), axis=0)
            value = roc_area(value, relevant, found, listed, cells)
        values[metric] = apply_empty(metric, value, relevant)
    return values


def _tally(part: Evaluation, metric: TagMetric) -> tuple[int, np.ndarray, np.ndarray]:
    """The number of relevant cells, the negated scores in order, and which are relevant."""
    cells, truth = part.pooled(metric)
    order = np.argsort(-cells.values)
    return len(truth), -cells.values[order], (truth.find(cells) >= 0)[order]


def _sample(tally: Any) -> tuple[int, np.ndarray]:
    return tally[0], tally[1][:: len(tally[1]) // 64 + 1]


def _by_score(tally: Any, bounds: np.ndarray) -> Iterator[tuple[int, Any]]:
    cuts = np.searchsorted(tally[1], bounds)
    return enumerate(zip(np.split(tally[1], cuts), np.split(tally[2], cuts), strict=True))


def _sizes(sent: list[Any]) -> tuple[int, int]:
    return sum(len(hits) for _, hits in sent), sum(int(hits.sum()) for _, hits in sent)


def _share(
    sent: list[Any], higher: np.ndarray, relevant: np.ndarray, metric: TagMetric
) -> np.ndarray:
    scores, hits = map(np.concatenate, zip(*sent, strict=True))
    order = np.argsort(scores)
    starts = np.flatnonzero(changes(scores[order]))
    ends = np.append(starts, len(order))
    before = offsets_from(hits[order])[ends]
    kept = np.diff(before) > 0
    above, earlier = starts + higher[0], before[:-1] + higher[1]
    groups = (
        column[kept] for column in (0 * starts, above, np.diff(ends), earlier, np.diff(before))
    )
    ranked = TieGroups(*groups, relevant)  # type: ignore[call-arg]
    return misordered(ranked) if metric.kind == "AUC" else average_precision(ranked, metric)
