"""Another scorer's values for each image, whose means join a comparison as scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from annoeval.errors import InputError, option_name, some
from annoeval.io.cells import numbers
from annoeval.records import Ids, ImageId
from annoeval.report.columns import read_column, rows_for
from annoeval.report.resampling import Sample
from annoeval.report.systems import Better
from annoeval.result import Result
from annoeval.sources import Source
from annoeval.statistics import Rows

# By the score's name, a source for each system.
OutsideSources = Mapping[str, Sequence[Source]]


@dataclass(frozen=True, eq=False)
class OutsideScores:
    """One system's. It is a `Statistics`: see `annoeval.statistics` for what the methods do."""

    image_ids: Sequence[ImageId]
    values: dict[str, np.ndarray]

    def added_to(self, result: Result) -> Result:
        """We cannot know their scale, so tables show them as they were given."""
        return replace(
            result,
            scores=result.scores | dict(zip(self.values, self.scores().tolist(), strict=True)),
            image_scores=result.image_scores | self.values,
            unscaled=result.unscaled.union(self.values),
        )

    def take(self, images: np.ndarray) -> "OutsideScores":
        ids = [self.image_ids[image] for image in images.tolist()]
        return OutsideScores(ids, {name: each[images] for name, each in self.values.items()})

    def scores(self) -> np.ndarray:
        return np.array([each.mean() for each in self.values.values()])

    def resampled(self, weights: np.ndarray) -> np.ndarray:
        totals = weights @ np.column_stack(list(self.values.values()))
        return totals / weights.sum(axis=1, keepdims=True)

    def additive_rows(self) -> Rows:
        ones = np.ones(len(self.image_ids))
        return {name: np.column_stack([each, ones]) for name, each in self.values.items()}

    def pooled(self, totals: Rows) -> dict[str, np.ndarray]:
        return {name: rows[:, 0] / rows[:, 1] for name, rows in totals.items()}


def better_outside(outside: Collection[str], lower: Collection[str]) -> dict[str, Better]:
    lower = [lower] if isinstance(lower, str) else lower
    if unknown := [name for name in lower if name not in outside]:
        raise InputError(
            f"{option_name('lower_is_better')} is for the names in {option_name('scores')}, "
            f"which lack {some(unknown)}"
        )
    return {name: "lower" if name in lower else "higher" for name in outside}


def read_outside(sources: OutsideSources, systems: int, id_field: str | None) -> list[list[Ids]]:
    """By system and score. This comes before any slow scoring."""
    for name, given in sources.items():
        if not isinstance(given, list | tuple) or len(given) != systems:
            raise InputError(
                f"{option_name('scores')} must list a table of {name!r} for each of the "
                f"{systems} systems, in their order"
            )
    chosen = {"id": id_field} if id_field else {}
    fix = "Give the scores the name of their column"
    return [
        [
            read_column(given[at], f"{name} of system {at + 1}", [name, "score"], fix, chosen)
            for name, given in sources.items()
        ]
        for at in range(systems)
    ]


def join_outside(
    tables: list[list[Ids]], images: Ids, results: list[Result], notes: list[str]
) -> tuple[Sample, list[Result]]:
    """The outside scores of `images`, and the systems' results with those added."""
    systems = []
    for own in tables:
        values = {name: _values(each, name, images, notes) for each in own for name in each.columns}
        systems.append(OutsideScores(images.ids, values))
    ours = results[0]
    if taken := [name for name in systems[0].values if name in (*ours, *ours.labels.values())]:
        raise InputError(
            f"{some(taken)} is scored here too. Give it another name in {option_name('scores')}"
        )
    pairs = zip(systems, results, strict=True)
    return Sample(systems), [each.added_to(result) for each, result in pairs]


def _values(table: Ids, name: str, images: Ids, notes: list[str]) -> np.ndarray:
    rows = rows_for(images, table, notes)
    if absent := [images.ids[image] for image in np.flatnonzero(rows < 0).tolist()]:
        raise InputError(
            f"{table.source} has no score for image {some(absent)}. Add them, or compare the "
            "systems on the images that it has"
        )

    def where(image: int) -> str:
        return f"{table.source}, image {images.ids[image]!r}"

    values = numbers([table.columns[name][row] for row in rows.tolist()], where).astype(float)
    if np.isinf(values).any():
        raise InputError(f"{where(int(np.isinf(values).argmax()))}: the score is infinite")
    return values
