"""The ranking metrics of `formulas.py`, for all queries at once and with ties.

They need only where the relevant items rank. Items that tie form a group, and a metric is its mean
over the group's orders (McSherry and Najork, ECIR 2008) unless it says otherwise.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from annoeval.errors import InputError
from annoeval.tags.entries import Entries, Ranks, changes
from annoeval.tags.formulas import divide
from annoeval.tags.names import TagMetric

# The usual VOC 2007 code steps like this, so a recall of exactly 3/10 misses the level 0.3.
_VOC2007_LEVELS = np.arange(0.0, 1.1, 0.1)
_TABLED = 2048
_HIGHEST_EXPONENT = 900


class TieGroups(NamedTuple):
    """The tie groups that hold a relevant item, in order of query and then of rank."""

    queries: np.ndarray
    above: np.ndarray  # Items that rank higher.
    tied: np.ndarray  # Items in the group.
    hits_above: np.ndarray  # Relevant items that rank higher.
    hits: np.ndarray  # Relevant items in the group.
    support: np.ndarray  # For each query: all its relevant items, retrieved or not.

    @classmethod
    def of(cls, truth: Entries, axis: int | None, ranks: Ranks) -> "TieGroups":
        queries, above, tied = truth.queries(axis).take(ranks.cells), ranks.above, ranks.tied
        keys = queries * (above.max(initial=0) + 1)
        keys += above
        if (keys[1:] < keys[:-1]).any():
            order = np.argsort(keys, kind="stable")  # Quick on keys that are nearly in order.
            keys, queries, above, tied = keys[order], queries[order], above[order], tied[order]
        starts = np.flatnonzero(changes(keys))
        hits = np.diff(starts, append=len(keys))
        if len(starts) < len(keys):
            queries, above, tied = queries.take(starts), above.take(starts), tied.take(starts)
        firsts = np.flatnonzero(changes(queries))
        hits_above = starts - np.repeat(starts[firsts], np.diff(firsts, append=len(starts)))
        return cls(queries, above, tied, hits_above, hits, truth.counts(axis))

    @classmethod
    def of_scores(
        cls, queries: Iterable[tuple[np.ndarray, np.ndarray]], support: np.ndarray
    ) -> "TieGroups":
        """Each query has the scores of its relevant items and, sorted, those of all its items."""
        parts = []
        for query, (relevant, every) in enumerate(queries):
            levels, counts = np.unique(relevant, return_counts=True)
            low, high = (every.searchsorted(levels, side)[::-1] for side in ("left", "right"))
            hits = counts[::-1]
            above, tied = len(every) - high, high - low
            parts.append((np.full(len(hits), query), above, tied, hits.cumsum() - hits, hits))
        return cls._make([*map(np.concatenate, zip(*parts, strict=True)), support])

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.queries, values, len(self.support))


def slots_within(k: int | np.ndarray | None, above: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """How many of a group's places lie in the top `k`."""
    return tied if k is None else np.clip(k - above, 0, tied)


def average_precision(groups: TieGroups, metric: TagMetric) -> np.ndarray:
    if metric.interp == "voc2007":
        return interpolated_precision(groups, _VOC2007_LEVELS)
    if metric.interp == "voc2010":
        return interpolated_precision(groups)
    over = groups.support
    if metric.over == "min":
        over = np.minimum(over, metric.k or over)
    elif metric.over == "hits":
        found = hits_within(groups, metric.k)
        over = np.where(found > 0, found, over)
    return divide(precisions_within(groups, metric.k, metric.ties == "grouped"), over)


def hits_within(groups: TieGroups, k: int | np.ndarray | None) -> np.ndarray:
    """Each query's relevant items in its top `k`, which is one number or one for each group."""
    return groups.sum(groups.hits * slots_within(k, groups.above, groups.tied) / groups.tied)


def precisions_within(
    groups: TieGroups, k: int | np.ndarray | None, grouped: bool = False
) -> np.ndarray:
    """AP's numerator: the sum of the precisions at those items."""
    _, above, tied, hits_above, hits, _ = groups
    slots = slots_within(k, above, tied)
    sums = slots * (hits_above + 1) / (above + 1)  # What both tie rules give for a group of one.
    ties = np.flatnonzero(tied > 1)
    tie = above[ties], tied[ties], hits_above[ties], hits[ties], slots[ties]
    if grouped:
        sums[ties] = grouped_precisions(*tie)
    else:
        sums[ties] = expected_precisions(*tie, _reciprocals(above[ties], slots[ties]))
    return groups.sum(sums)


def expected_precisions(
    above: Any, tied: Any, hits_above: Any, hits: Any, slots: Any, reciprocals: Any
) -> Any:
    """The expected sum of the precisions at a group's relevant items, in its first `slots` places.

    Place i is relevant with chance hits / tied, and then each earlier place of the group is
    with chance `others`. `reciprocals` is the sum of 1 / rank over those places.
    """
    others = (hits - 1) / np.maximum(tied - 1, 1)
    total = slots * others + (hits_above + 1 - others * (above + 1)) * reciprocals
    return hits * total / np.maximum(tied, 1)


def grouped_precisions(above: Any, tied: Any, hits_above: Any, hits: Any, slots: Any) -> Any:
    """The same sum if each relevant item takes the precision at the end of its group."""
    found = hits * slots / np.maximum(tied, 1)
    return found * (hits_above + found) / np.maximum(above + slots, 1)


def _reciprocals(above: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """The sum of 1 / rank over `slots` ranks after `above`: from a table, then from a series."""
    table = np.append(0, np.cumsum(1 / np.arange(1, _TABLED + 1)))
    near = table[np.minimum(above + slots, _TABLED)] - table[np.minimum(above, _TABLED)]
    low, high = np.maximum(above, _TABLED) + 0.5, np.maximum(above + slots, _TABLED) + 0.5
    return near + np.log1p((high - low) / low) + (1 / high**2 - 1 / low**2) / 24


def interpolated_precision(groups: TieGroups, levels: np.ndarray | None = None) -> np.ndarray:
    """AP with each precision raised to the best at any later rank, taking ties as one step.

    It is the mean over the relevant items, or over the given recall levels.
    """
    queries, above, tied, hits_above, hits, support = groups
    # Complex numbers order by real part first, so the running maximum restarts with each query.
    precision = -queries + 1j * ((hits_above + hits) / (above + tied))
    best = np.maximum.accumulate(precision[::-1])[::-1].imag
    if levels is None:
        return divide(groups.sum(best * hits), support)
    reached = np.searchsorted(levels, (hits_above + hits) / support[queries], "right")
    earlier = np.where(hits_above > 0, np.roll(reached, 1), 0)
    return np.where(support > 0, groups.sum(best * (reached - earlier)) / len(levels), np.nan)


def misordered(groups: TieGroups) -> np.ndarray:
    """How often an irrelevant item outranks a retrieved relevant one. A tie counts half."""
    _, above, tied, hits_above, hits, _ = groups
    return groups.sum(hits * (above - hits_above + (tied - hits) / 2))


def roc_area(
    wrong: np.ndarray, support: np.ndarray, found: np.ndarray, listed: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """The share of pairs of a relevant and an irrelevant item that are in the right order.

    `wrong` is from `misordered`. Of a query's `size` items, `listed` are retrieved, and `found` of
    those are relevant. The rest tie in the last place.
    """
    missed = support - found
    wrong = wrong + missed * (listed - found + (size - listed - missed) / 2)
    return 1 - divide(wrong, support * (size - support).astype(float))


def ndcg(truth: Entries, axis: int | None, ranks: Ranks, metric: TagMetric) -> np.ndarray:
    queries, count = truth.queries(axis), truth.query_count(axis)
    if metric.gain == "exp" and truth.values.max(initial=0) > _HIGHEST_EXPONENT:
        raise InputError(f"gain=exp takes grades up to {_HIGHEST_EXPONENT}: use the linear gain")
    gains = truth.values if metric.gain == "linear" else np.exp2(truth.values) - 1
    support = truth.counts(axis)
    depth = max(ranks.above.max(initial=0) + ranks.tied.max(initial=1), support.max(initial=1))
    depth = min(depth, metric.k or depth)
    top = np.arange(1, depth + 1)
    discounts = 1 / np.log2(top + 1 if metric.discount == "usual" else np.maximum(top, 2))
    summed = np.append(0, discounts.cumsum())

    def gained(ranks: Ranks) -> np.ndarray:
        cells, above, tied = ranks
        discount = summed.take(above + tied, mode="clip")
        discount -= summed.take(above, mode="clip")
        discount /= tied
        discount *= gains.take(cells)
        return np.bincount(queries.take(cells), discount, count)

    if len(gains) and gains.min() == gains.max():
        ideal = gains[0] * summed[np.minimum(support, depth)]
    else:
        ideal = gained(truth.ranked(axis, None))
    return divide(gained(ranks), ideal)


def first_hit(groups: TieGroups, metric: TagMetric) -> np.ndarray:
    """hit, reciprocal rank or rank of each query's first relevant item, which may be at inf."""

    def worth(ranks: np.ndarray) -> np.ndarray:
        within = ranks <= (metric.k or np.inf)
        return {"hit": within, "MRR": within / ranks, "MedR": ranks}[metric.kind].astype(float)

    first = groups.hits_above == 0
    above, tied, hits = groups.above[first], groups.tied[first], groups.hits[first]
    values = worth(above + 1)
    mixed = np.flatnonzero(tied > hits)
    if metric.kind == "MedR":
        values = above + (tied + 1) / (hits + 1)
    elif len(mixed):
        cases, case_of = np.unique(
            [above[mixed], tied[mixed], hits[mixed]], axis=1, return_inverse=True
        )
        means = [
            _chance_of_first(size, relevant) @ worth(higher + np.arange(1, size - relevant + 2))
            for higher, size, relevant in cases.T
        ]
        values[mixed] = np.array(means)[case_of.ravel()]
    if_none_retrieved = np.inf if metric.kind == "MedR" else 0.0
    result = np.where(groups.support > 0, if_none_retrieved, np.nan)
    result[groups.queries[first]] = values
    return result


def _chance_of_first(tied: int, hits: int) -> np.ndarray:
    """The chance that each place of a group holds its first relevant item."""
    if_none_earlier = hits / np.arange(tied, hits - 1, -1)
    return if_none_earlier * np.append(1, np.cumprod(1 - if_none_earlier[:-1]))
