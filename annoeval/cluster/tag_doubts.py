"""The doubts of `tags.doubts` that look across images, raised on all parts as on one."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from annoeval.cluster.jobs import Jobs, Parts, Spread
from annoeval.records import TagLists
from annoeval.tags import Evaluation
from annoeval.tags.dense import Dense, stacked
from annoeval.tags.doubts import holds_orders, sample_pairs, varies
from annoeval.tags.entries import Entries
from annoeval.tags.signature import Fingerprint
from annoeval.tags.task import Survey, Task


@dataclass(frozen=True)
class _Cells:
    """The truth or the scores of all parts, with what `sample_pairs` uses of `Entries`."""

    images: Spread  # Fetches an image's value in a column.
    true: Spread  # Fetches a true cell's row within its part, and its column.
    shape: tuple[int, int]

    def __len__(self) -> int:
        return len(self.true)

    def __getitem__(self, chosen: slice) -> Entries:
        wanted = np.arange(*chosen.indices(len(self)))
        rows, columns = np.array(self.true.at(wanted)).T
        rows += self.images.starts[self.true.owners(wanted)]
        return Entries(rows, columns, np.ones(len(rows)), self.shape)

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.array(self.images.at(rows, columns), float)


def doubted(
    jobs: Jobs, parts: Parts, prints: list[Fingerprint], task: Task, survey: Survey
) -> Survey:
    """The sum of the parts' surveys, with one process's values where those do not add up."""
    sizes, shape = [part.images for part in prints], (survey.images, len(task.vocabulary.tags))
    true = Spread(jobs, parts, [int(part.support.sum()) for part in prints], _true_cells)
    scores, truth = (
        cast(Entries, _Cells(Spread(jobs, parts, sizes, fetch), true, shape))
        for fetch in (_scores_at, _truth_at)
    )
    wins, losses = sample_pairs(scores, truth)
    survey = survey._replace(wins=wins, losses=losses, like_ranks=holds_orders(task.predicted))
    if survey.unscored and not survey.varied and isinstance(task.predicted, TagLists):
        samples = [cells for cells in jobs.ask(_extreme_scores, parts) if cells is not None]
        survey = survey._replace(varied=bool(samples) and varies(stacked(samples, shape)))
    return survey


def _scores(part: Evaluation) -> Dense | Entries:
    return part.scores if part.unmasked is None else part.unmasked


def _true_cells(part: Evaluation, cells: np.ndarray) -> list[tuple[int, int]]:
    return list(zip(part.truth.rows[cells], part.truth.columns[cells], strict=True))


def _scores_at(part: Evaluation, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return _scores(part).at(rows, columns)


def _truth_at(part: Evaluation, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return part.truth.at(rows, columns)


def _extreme_scores(part: Evaluation) -> Entries | None:
    """Each tag's lowest and highest, if the lists have scores."""
    lists = _scores(part)
    if part.precision is None or not isinstance(lists, Entries):
        return None
    rising = lists[np.argsort(lists.values)]
    ends = [one[np.unique(one.columns, return_index=True)[1]] for one in (rising, rising[::-1])]
    return stacked(ends, lists.shape)
