"""Rankings that cross the parts: each tag's images, or all cells at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from annoeval.cluster.jobs import Jobs, Parts, members_of
from annoeval.errors import InputError
from annoeval.ragged import offsets_of, pick
from annoeval.records import ImageId
from annoeval.tags import Evaluation, TagMetric
from annoeval.tags.dense import stacked
from annoeval.tags.entries import Entries
from annoeval.tags.ranking import TieGroups, average_precision, misordered, roc_area
from annoeval.tags.totals import apply_empty

Values = dict[TagMetric, np.ndarray]
_Layers = tuple[Sequence[ImageId], list[Entries]]  # Images, and their scores, truth and difficult.


def rank_across(jobs: Jobs, parts: Parts, metrics: list[TagMetric], whole: Evaluation) -> Values:
    """Each tag's value, or the one pooled value."""
    values = {metric: _rank_cells(jobs, parts, metric) for metric in metrics if metric.per == "all"}
    if by_tag := [metric for metric in metrics if metric.per == "tag"]:
        values |= _rank_images(jobs, parts, by_tag, whole)
    return values


@dataclass(frozen=True, eq=False, kw_only=True)
class _Block(Evaluation):
    """It lacks the images that list none of its tags, so it is told how many there are in all."""

    tag_sizes: np.ndarray

    def sizes(self, axis: int | None, ranked: bool = False) -> np.ndarray:
        return self.tag_sizes


def _rank_images(jobs: Jobs, parts: Parts, metrics: list[TagMetric], whole: Evaluation) -> Values:
    """A block has every nth tag, with the images that list one of them."""
    count, named = len(parts), any(metric.ties == "trec" for metric in metrics)
    blocks = jobs.shuffle(_by_tag, parts, to=count, count=count, named=named)
    sizes = sum(jobs.each(jobs.map(Evaluation.sizes, parts, axis=1, ranked=True)))
    found = jobs.ask(
        _rank_block, blocks, range(count), count=count, metrics=metrics, whole=whole, sizes=sizes
    )
    order = np.argsort(np.flatnonzero(whole.in_vocabulary) % count, kind="stable").argsort()
    return {m: np.concatenate([block[m] for block in found])[order] for m in metrics}


def _by_tag(part: Evaluation, count: int, named: bool) -> Iterator[tuple[int, _Layers]]:
    scores = stacked(list(part.scores.parts(0)), part.scores.shape)
    split = [
        map(cells.__getitem__, members_of(cells.columns % count, count))
        for cells in (scores, part.truth, part.difficult or part.truth[:0])
    ]
    for block, layers in enumerate(zip(*split, strict=True)):
        listed = np.bincount(np.concatenate([cells.rows for cells in layers])) > 0
        images, places = np.flatnonzero(listed), listed.cumsum() - 1
        ids = pick(part.ids, images) if named else range(len(images))
        yield block, (ids, [replace(cells, rows=places[cells.rows]) for cells in layers])


def _rank_block(
    sent: list[_Layers],
    block: int,
    count: int,
    metrics: list[TagMetric],
    whole: Evaluation,
    sizes: np.ndarray,
) -> Values:
    ids, layers = zip(*sent, strict=True)
    *starts, images = offsets_of(ids).tolist()
    shape = images, len(whole.tags)
    scores, truth, difficult = (
        stacked([replace(c, rows=c.rows + at) for c, at in zip(own, starts, strict=True)], shape)
        for own in zip(*layers, strict=True)
    )
    evaluation = _Block(
        tag_sizes=sizes,
        scores=scores,
        truth=truth,
        difficult=difficult or None,
        ids=range(images) if isinstance(ids[0], range) else list(chain(*ids)),
        tags=whole.tags,
        positional=whole.positional,
        in_vocabulary=whole.in_vocabulary & (np.arange(shape[1]) % count == block),
    )
    return {metric: evaluation.values(metric) for metric in metrics}


class _Scores(NamedTuple):
    """Both in rising order."""

    hits: np.ndarray  # Of the relevant cells.
    every: np.ndarray


def _rank_cells(jobs: Jobs, parts: Parts, metric: TagMetric) -> np.ndarray:
    """Pooled MAP or AUC. A block has a range of scores, and knows how many cells lie above it."""
    if metric.interp != "none" or metric.over == "hits":
        raise InputError("a cluster cannot score MAP(per=all) with interp or over=hits")
    scores, told = jobs.map_and_ask(_sorted_scores, parts, doing="ranking", metric=metric)
    true, cells, samples = zip(*told, strict=True)
    relevant, sample = np.array([sum(true)]), np.sort(np.concatenate(samples))
    bounds = sample[:: len(sample) // len(parts) + 1][1:]
    blocks = jobs.shuffle(_by_score, scores, to=len(bounds) + 1, bounds=bounds)
    sizes = np.array(jobs.ask(_sizes, blocks))
    above = sizes.sum(axis=0) - sizes.cumsum(axis=0)
    value = np.sum(jobs.ask(_share, blocks, above, relevant=relevant, metric=metric), axis=0)
    if metric.kind == "AUC":
        found, listed = sizes.sum(axis=0)
        value = roc_area(value, relevant, found, listed, np.sum(cells, axis=0))
    return apply_empty(metric, value, relevant)


def _sorted_scores(
    part: Evaluation, metric: TagMetric
) -> tuple[_Scores, tuple[int, np.ndarray, np.ndarray]]:
    """Also the number of relevant cells, that of all that count, and a sample of the scores."""
    cells, truth = part.pooled(metric)
    scores = _Scores(np.sort(cells.values[truth.find(cells) >= 0]), np.sort(cells.values))
    sample = scores.every[:: len(cells) // 64 + 1]
    return scores, (len(truth), part.sizes(None, ranked=True), sample)


def _by_score(scores: _Scores, bounds: np.ndarray) -> Iterator[tuple[int, _Scores]]:
    return enumerate(map(_Scores, *(np.split(own, own.searchsorted(bounds)) for own in scores)))


def _sizes(sent: list[_Scores]) -> tuple[int, int]:
    return sum(len(one.hits) for one in sent), sum(len(one.every) for one in sent)


def _share(
    sent: list[_Scores], above: np.ndarray, relevant: np.ndarray, metric: TagMetric
) -> np.ndarray:
    hits, every = map(np.concatenate, zip(*sent, strict=True))
    groups = TieGroups.of_scores([(hits, np.sort(every))], relevant)
    groups = groups._replace(hits_above=groups.hits_above + above[0], above=groups.above + above[1])
    return misordered(groups) if metric.kind == "AUC" else average_precision(groups, metric)
