"""MAP under many sets of image weights at once, as if images were repeated."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from annoeval.kernel import kernel
from annoeval.kernel.threads import in_chunks
from annoeval.ragged import offsets_from
from annoeval.tags import counting
from annoeval.tags.entries import Entries
from annoeval.tags.formulas import divide
from annoeval.tags.names import TagMetric
from annoeval.tags.paired import PairedTags
from annoeval.tags.ranking import expected_precisions, grouped_precisions
from annoeval.tags.totals import apply_empty, statistics

Array = np.ndarray
_MOST_COUNTS = 1 << 18  # Draws times tie groups in one batch, so that they stay in the cache.
_ABOVE, _AT = 0, 1


class _Groups(NamedTuple):
    """The tie groups that hold a relevant cell, in order of query and rank, with weights of 1."""

    offsets: Array  # Where each query's start.
    scores: Array
    priority: Array
    above: Array
    tied: Array
    hits: Array

    def lowest(self) -> Array:
        """For each query, the score under which a cell passes no relevant one."""
        last = np.append(self.scores, np.inf)[self.offsets[1:] - 1]
        return np.where(np.diff(self.offsets) > 0, last, np.inf)


class _Changes(NamedTuple):
    """An entry for each weight that is not 1."""

    draws: Array
    amounts: Array  # The weight minus 1.
    priority: Array  # The image's.


def map_totals(paired: PairedTags, metric: TagMetric, weights: Array) -> Array:
    """For each draw, the totals of plain MAP. `weights` are as `counting.tag_counts` takes them."""
    sums = _precision_sums(paired, metric, weights)
    support = counting.sum_by_tag(paired, paired.relevant(metric), 1, weights)
    if metric.per == "tag":
        sums, support = sums[:, paired.in_vocabulary], support[:, :-1]
    else:
        support = support.sum(1, keepdims=True)
    return statistics([apply_empty(metric, divide(sums, support), support)]).sum(-1)


def _precision_sums(paired: PairedTags, metric: TagMetric, weights: Array) -> Array:
    """AP's numerator for each draw and query.

    It starts from the ranks that the relevant cells have with weights of 1, and reads only the
    images with another weight. The jackknife thus reads each image once.
    """
    axis, scores, ties = metric.axis, paired.ranked_scores(metric), paired.groups(metric)
    positives = replace(paired.relevant(metric), values=paired.relevant_scores(metric))
    positives = positives[~np.isnan(positives.values)]
    priority = paired.priority(metric, axis)
    of_image = np.zeros(len(weights), np.int64) if priority is None else priority
    firsts = positives[positives.best_first(axis, priority)[offsets_from(ties.hits)[:-1]]]
    places = offsets_from(firsts.counts(axis)), firsts.values.astype(float), of_image[firsts.rows]
    groups = _Groups(*places, ties.above, ties.tied, ties.hits)
    lowest = groups.lowest() if axis else groups.lowest()[0]
    deepest = int((groups.above + groups.tied).max(initial=0)) * int(weights.max())
    harmonic = np.append(0, np.cumsum(1 / np.arange(1, deepest + 1)))
    sums = np.zeros((weights.shape[1], positives.query_count(axis)))
    small = scores.shape[0] * scores.shape[1] * len(sums) <= counting.MOST_INTERPRETED
    count, walk = (_count.python, _walk.python) if small else (_count, _walk)

    def tally(parts: Iterable[Entries], changed: _Changes, draws: int) -> Array:
        counts = np.zeros((draws, len(groups.scores), 2), np.int32)
        for part in parts:
            count(groups, changed, part.rows, part.queries(axis), part.values.astype(float), counts)
        return counts

    def work(first: int, last: int) -> None:
        for start in range(first, last, step):
            batch = slice(start, min(start + step, last))
            own = weights[:, batch].T
            draws, images = np.divmod(np.flatnonzero(own != 1), len(weights))
            changed = _Changes(draws, own[draws, images].astype(np.int64) - 1, of_image[images])
            cells = tally(scores.take(images).parts(0, lowest), changed, len(own))
            hits = tally(positives.take(images).parts(0), changed, len(own))
            walk(groups, cells, hits, harmonic, metric.ties == "grouped", sums[batch])

    step = max(_MOST_COUNTS // max(len(groups.scores), 1), 1)
    in_chunks(work, len(sums), step)
    return sums


@kernel
def _count(
    groups: _Groups, changed: _Changes, rows: Array, queries: Array, scores: Array, counts: Array
) -> None:
    """Add each cell's change of weight at the first group that does not outrank it.

    `counts[draw, group]` has the change in the cells just above the group, and in those at it.
    """
    for cell in range(len(rows)):
        row, score = rows[cell], scores[cell]
        priority = changed.priority[row]
        group, stop = groups.offsets[queries[cell]], groups.offsets[queries[cell] + 1]
        high = stop
        while group < high:
            middle = (group + high) // 2
            other = groups.scores[middle]
            if other > score or (other == score and groups.priority[middle] < priority):
                group = middle + 1
            else:
                high = middle
        if group < stop:
            ties = groups.scores[group] == score and groups.priority[group] == priority
            counts[changed.draws[row], group, _AT if ties else _ABOVE] += changed.amounts[row]


@kernel
def _walk(
    groups: _Groups, cells: Array, relevant: Array, harmonic: Array, grouped: bool, sums: Array
) -> None:
    """Go down each ranking, with the changes that `_count` found in all and in relevant cells."""
    for draw in range(len(sums)):
        for query in range(sums.shape[1]):
            moved = hits_above = 0
            total = 0.0
            for group in range(groups.offsets[query], groups.offsets[query + 1]):
                moved += cells[draw, group, _ABOVE]
                above = groups.above[group] + moved
                tied = groups.tied[group] + cells[draw, group, _AT]
                hits = groups.hits[group] + relevant[draw, group, _AT]
                if tied == 1:  # What both tie rules give, less their divisions.
                    total += hits * (hits_above + 1) / (above + 1)
                elif grouped:
                    total += grouped_precisions(above, tied, hits_above, hits, tied)
                else:
                    reciprocals = harmonic[above + tied] - harmonic[above]
                    total += expected_precisions(above, tied, hits_above, hits, tied, reciprocals)
                moved += cells[draw, group, _AT]
                hits_above += hits
            sums[draw, query] = total
