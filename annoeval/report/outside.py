"""Another scorer's values for each image, whose means join a comparison as scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from annoeval.errors import InputError, option_name, some
from annoeval.io.cells import numbers
from annoeval.ragged import pick
from annoeval.records import Ids
from annoeval.report.columns import read_column, rows_for
from annoeval.report.resampling import Sample
from annoeval.report.systems import Better, Scores, Systems
from annoeval.sources import Source
from annoeval.statistics import Rows

# By the score's name, a source for each system.
OutsideSources = Mapping[str, Sequence[Source]]


class Outside:
    """Their tables, which are read before any slow scoring."""

    def __init__(
        self, sources: OutsideSources, lower: Collection[str], systems: int, id_field: str | None
    ) -> None:
        self.lower = [lower] if isinstance(lower, str) else lower
        if unknown := [name for name in self.lower if name not in sources]:
            raise InputError(
                f"{option_name('lower_is_better')} is for the names in {option_name('scores')}, "
                f"which lack {some(unknown)}"
            )
        self.tables: dict[str, list[Ids]] = {}
        chosen = {"id": id_field} if id_field else {}
        fix = "Give the scores the name of their column"
        for name, given in sources.items():
            if not isinstance(given, list | tuple) or len(given) != systems:
                raise InputError(
                    f"{option_name('scores')} must list a table of {name!r} for each of the "
                    f"{systems} systems, in their order"
                )
            self.tables[name] = [
                read_column(source, f"{name} of system {number}", [name, "score"], fix, chosen)
                for number, source in enumerate(given, 1)
            ]

    def beside(self, ours: Systems, notes: list[str]) -> Scores:
        """On our images. The results hold our scores too."""
        baseline = ours.results[0]
        if taken := [
            name for name in self.tables if name in (*baseline, *baseline.labels.values())
        ]:
            raise InputError(
                f"{some(taken)} is scored here too. Give it another name in {option_name('scores')}"
            )
        systems, results = [], []
        for at, result in enumerate(ours.results):
            values = {
                name: _values(tables[at], name, ours.images, notes)
                for name, tables in self.tables.items()
            }
            systems.append(_Means(range(result.count), values))
            scores = result.scores | {name: float(each.mean()) for name, each in values.items()}
            # We cannot know their scale, so tables show them as they were given.
            unscaled, by_image = result.unscaled.union(values), result.image_scores | values
            results.append(replace(result, scores=scores, image_scores=by_image, unscaled=unscaled))
        better: dict[str, Better] = {
            name: "lower" if name in self.lower else "higher" for name in self.tables
        }
        return Scores(Sample(systems), results, better)


@dataclass(frozen=True, eq=False)
class _Means:
    """One system's. It is a `Statistics`: see `annoeval.statistics` for what the methods do."""

    image_ids: range
    values: dict[str, np.ndarray]

    def take(self, images: np.ndarray) -> "_Means":
        return _Means(range(len(images)), {name: own[images] for name, own in self.values.items()})

    def scores(self) -> np.ndarray:
        return np.array([each.mean() for each in self.values.values()])

    def resampled(self, weights: np.ndarray) -> np.ndarray:
        totals = weights @ np.column_stack(list(self.values.values()))
        return totals / weights.sum(axis=1, keepdims=True)

    def additive_rows(self) -> Rows:
        return {name: each[:, None] for name, each in self.values.items()}

    def pooled(self, totals: Rows) -> dict[str, np.ndarray]:
        return {name: rows[:, 0] / len(self.image_ids) for name, rows in totals.items()}


def _values(table: Ids, name: str, images: Ids, notes: list[str]) -> np.ndarray:
    rows = rows_for(images, table, notes)
    if absent := pick(images.ids, np.flatnonzero(rows < 0)):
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
