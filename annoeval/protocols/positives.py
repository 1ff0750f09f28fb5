"""Retrieval with a list of right answers for each query, as in ECCV Caption and CxC."""

from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

from annoeval.errors import InputError, option_name, some
from annoeval.io.choices import Choices
from annoeval.io.tags import read_tags
from annoeval.records import ImageId, id_keys
from annoeval.sources import Source
from annoeval.tags.cells import tag_sets
from annoeval.tags.ranking import TieGroups, hits_within, precisions_within


class Positives(NamedTuple):
    groups: TieGroups  # Where they rank. R, the support, includes those that the matrix lacks.
    digest: str
    notes: list[str]


def rank_positives(
    source: Source,
    way: str,
    scores: np.ndarray,
    queries: Sequence[ImageId],
    candidates: Sequence[ImageId],
) -> Positives:
    """`queries` are the ids of the rows of `scores`, and `candidates` those of its columns."""
    asking, answering = ("image", "caption") if way == "i2t" else ("caption", "image")
    name, units = f"{way} positives", (f"{asking}s", f"{answering}s")
    record = read_tags(source, "truth", choices=Choices(lists_ids=True), name=name, units=units)
    rows, columns = _places(queries, asking), _places(candidates, answering)
    listed = {
        query: set(id_keys(list(answers)))
        for query, answers in zip(id_keys(record.ids), tag_sets(record), strict=True)
        if answers
    }
    if not listed:
        raise InputError(f"{record.source} lists no positives")
    if unknown := [query for query in listed if query not in rows]:
        raise InputError(
            f"{record.source}: {len(unknown):,} queries, such as {some(unknown, 3)}, are not among "
            f"the {asking}s that were scored. List those in order with "
            + option_name(f"{asking}-ids")
        )
    asked = sorted(listed, key=rows.__getitem__)
    answers = [[columns[key] for key in listed[query] if key in columns] for query in asked]
    if hopeless := [query for query, found in zip(asked, answers, strict=True) if not found]:
        raise InputError(
            f"{record.source}: no positive of {some(hopeless, 3)} is among the {answering}s that "
            f"were scored. List those in order with {option_name(f'{answering}-ids')}"
        )
    notes = []
    if absent := sorted(set().union(*listed.values()) - columns.keys(), key=str):
        notes.append(
            f"{record.source}: {len(absent):,} {answering}s ({some(absent, 3)}) are positives but "
            "were not scored, and count as not found"
        )

    def ranking(query: ImageId, found: list[int]) -> tuple[np.ndarray, np.ndarray]:
        # NumPy sorts half precision slowly.
        row = np.ascontiguousarray(scores[rows[query]], np.result_type(scores, np.float32))
        return row[found], np.sort(row[row >= row[found].min()])

    support = np.array([len(listed[query]) for query in asked])
    groups = TieGroups.of_scores(map(ranking, asked, answers), support)
    pairs = sorted(f"{query}\t{answer}" for query in listed for answer in listed[query])
    return Positives(groups, f"{crc32(str(pairs).encode()):08x}", notes)


def precisions_at_r(way: str, groups: TieGroups) -> dict[str, float]:
    """Over the first R results of a query with R positives, and over every order of ties.

    R-Precision is the share of them that are positives. mAP@R adds the precision at each of those
    positives, and divides by R.
    """
    r = groups.support[groups.queries]
    sums = {"R-Precision": hits_within(groups, r), "mAP@R": precisions_within(groups, r)}
    return {f"{way}-{name}": float(np.mean(each / groups.support)) for name, each in sums.items()}


def _places(ids: Sequence[ImageId], item: str) -> dict[ImageId, int]:
    places = {key: place for place, key in enumerate(id_keys(ids))}
    if len(places) < len(ids):
        raise InputError(
            f"two {item}s have one id. List distinct ones with {option_name(f'{item}-ids')}"
        )
    return places
