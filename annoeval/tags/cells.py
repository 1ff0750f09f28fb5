"""What a record's numbers mean: scores that can be ranked, or labels that are true or ignored."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from annoeval.errors import InputError, number_text, option, option_name
from annoeval.matrices import cells_where, extremes
from annoeval.options import TagOptions
from annoeval.ragged import row_numbers
from annoeval.records import TagLists, TagMatrix, Tags, is_bare
from annoeval.sources import Tag
from annoeval.tags.dense import Dense
from annoeval.tags.entries import Entries
from annoeval.tags.protocols import find_protocol
from annoeval.tags.unnamed import check_unambiguous

# A larger value may be a code, such as 255 for "not labelled", so it needs `graded`.
HIGHEST_PLAIN_GRADE = 10


def scores_of(predicted: Tags, columns: np.ndarray, width: int) -> Dense | Entries:
    """`columns` has the place of each predicted tag, or -1 for one that is not scored."""
    problem = "the score is NaN, which cannot be ranked. Fix the model's output"
    values = predicted.values
    scores: Dense | Entries
    if isinstance(predicted, TagMatrix):
        values = predicted.values
        picked = None if (columns >= 0).all() else np.flatnonzero(columns >= 0)
        scores = Dense(values, (len(predicted), width), extremes(values), columns=picked)
        if np.isnan(scores.extremes[0]):
            row = next(at for at, cells in enumerate(values) if np.isnan(cells).any())
            raise _cell_error(predicted, row, int(np.isnan(values[row]).argmax()), problem)
    elif values is None:
        return _by_place(predicted, columns, width)
    else:
        listed = _listed(predicted, np.result_type(values, np.float32))
        if unranked := listed[np.isnan(listed.values)]:
            raise _cell_error(predicted, unranked.rows[0], unranked.columns[0], problem)
        scores = listed.moved(columns, width)
    if values.dtype.kind in "iu" and max(-scores.extremes[0], scores.extremes[1]) >= 2**53:
        raise InputError(f"{predicted.source}: whole scores past 2**53 would tie. Scale them down")
    return scores


def _by_place(predicted: TagLists, columns: np.ndarray, width: int) -> Entries:
    """Scores for ranked lists: 0 for the first tag, -1 for the next, and so on."""
    lists = _listed(predicted).moved(columns, width)
    if np.bincount(columns[columns >= 0]).max(initial=0) > 1:
        # Of two spellings of a tag, the first one counts.
        lists = lists[np.sort(np.unique(lists.keys, return_index=True)[1])]
    starts = np.searchsorted(lists.rows, np.arange(len(predicted)))
    return replace(lists, values=(starts[lists.rows] - np.arange(len(lists))).astype(float))


def _listed(record: TagLists, kind: DTypeLike = float) -> Entries:
    """Its cells, which are 1 if it has no values."""
    values = np.ones(len(record.indices)) if record.values is None else record.values
    rows, shape = row_numbers(record.offsets), (len(record), len(record.vocabulary))
    return Entries(rows, record.indices.astype(np.int64), values.astype(kind, copy=False), shape)


@dataclass(frozen=True)
class LabelValues:
    """The values that a truth uses, apart from ignored ones. Those of shards add up."""

    false: frozenset[float]  # Of those up to 0: at least the lowest and the highest.
    highest: float
    unlisted: int  # Pairs of its own images and tags.
    ignored: int

    def __add__(self, other: "LabelValues") -> "LabelValues":
        highest = max(self.highest, other.highest)
        counts = self.unlisted + other.unlisted, self.ignored + other.ignored
        return LabelValues(self.false | other.false, highest, *counts)


class Labels(NamedTuple):
    """In the truth's own columns."""

    true: Entries
    ignored: Entries
    listed: Entries | None  # Only if unlisted pairs are ignored.
    used: LabelValues


@dataclass(frozen=True)
class LabelRules:
    ignore: tuple[float, ...] = ()
    unlisted: str | None = None
    # The user, the layout or the card has said what the values mean, so none is doubted.
    known: bool = False
    sparse: bool = False  # A sparse matrix, in which an unlisted pair is a 0.

    @classmethod
    def of(cls, truth: Tags, options: TagOptions) -> "LabelRules":
        is_list = not isinstance(truth, TagMatrix)
        ignore, unlisted = ignored_values(options.get("ignore")), options.get("unlisted")
        graded = bool(options.get("graded"))
        if truth.coding == "voc" and not ignore and not graded:
            ignore = (0.0,)
        if truth.coding == "open-images":
            unlisted = unlisted or "ignore"
        if unlisted == "ignore" and not is_list:
            raise InputError(
                f"{truth.source} is a matrix, which leaves no pair unlisted. Name the value that "
                f"marks an unknown label instead, as in {option('ignore', -1)}"
            )
        are_qrels = find_protocol(options.get("protocol")).qrels and is_list and not is_bare(truth)
        known = graded or are_qrels or truth.coding is not None
        return cls(ignore, unlisted, known, sparse=is_list and is_bare(truth))

    def read(self, truth: Tags) -> Labels:
        false: set[float] = set()

        def not_false(values: np.ndarray) -> np.ndarray:
            kept = _marked(values) | self._ignored(values) if self.ignore else _marked(values)
            if values.size:
                false.update(_false_values(values, kept))
            return kept

        shape = len(truth), len(truth.vocabulary)
        stored = float if truth.values is None else truth.values.dtype
        if isinstance(truth, TagMatrix):
            listed, unlisted = None, 0
            cells = Entries(*cells_where(truth.values, not_false), shape)
        else:
            listed = _listed(truth)
            cells = listed[not_false(listed.values.astype(stored, copy=False))]
            unlisted = shape[0] * shape[1] - len(listed)
        true, ignored = cells, cells[:0]
        if self.ignore:
            left_out = self._ignored(cells.values.astype(stored))
            true, ignored = cells[~left_out], cells[left_out]
        _check_grades(truth, true, self.known)
        false.difference_update(self.ignore)
        used = LabelValues(frozenset(false), true.values.max(initial=0), unlisted, len(ignored))
        return Labels(true, ignored, listed if self.unlisted == "ignore" else None, used)

    def _ignored(self, values: np.ndarray) -> np.ndarray:
        tests = [np.isnan(values) if np.isnan(code) else values == code for code in self.ignore]
        return np.logical_or.reduce(tests)

    def check(self, used: LabelValues, source: str) -> None:
        """Refuse a truth whose values have more than one usual meaning."""
        if self.unlisted == "ignore" and not used.false:
            raise InputError(
                f"{source} lists no false label, so nothing could be wrong if the unlisted pairs "
                f"were ignored. Pass {option('unlisted', 'negative')}"
            )
        if used.ignored and not used.false and not used.unlisted:
            ignored = " and ".join(map(number_text, self.ignore))
            raise InputError(
                f"{source} has no false label if {ignored} is ignored, so nothing could be wrong. "
                f"If that value means false, leave out {option_name('ignore')}"
            )
        if self.known:
            return
        if len(used.false) > 1:
            low, high = min(used.false), max(used.false)
            raise InputError(
                f"{source} has both {high:g} and {low:g} beside its true labels, and either may "
                f"mark a label to leave out. Pass {option('ignore', low)} if {high:g} is false (as "
                f"in mmpretrain and CheXpert), {option('ignore', high)} if {low:g} is false (as in "
                f"VOC and ML-GCN), or {option('graded')} if both are false"
            )
        self.check_true(used, source)
        spelt_out = used.false - {0} if self.sparse else used.false
        if spelt_out and used.unlisted and used.highest <= 1 and not self.unlisted:
            code = min(spelt_out)
            unsure = f", or {option('ignore', code)} if {code:g} means unsure" if code else ""
            raise InputError(
                f"{source} marks some pairs as false with {code:g}, and does not list "
                f"{used.unlisted:,} others. Pass {option('unlisted', 'ignore')} if nobody checked "
                f"those (as in Open Images), or {option('unlisted', 'negative')} if they are false "
                f"too{unsure}"
            )

    def check_true(self, used: LabelValues, source: str) -> None:
        """That part of `check` which matters where only the true labels are used."""
        if used.highest > HIGHEST_PLAIN_GRADE and not self.known:
            raise InputError(
                f"{source} has the value {number_text(used.highest)}, which may be a code and not "
                f"a grade. Pass {option('ignore', used.highest)} to leave those labels out, or "
                f"{option('graded')} if they are true"
            )


def true_cells(record: Tags, options: TagOptions | None = None) -> Entries:
    """For work that scores nothing: the true labels by `options`, or else all above 0."""
    check_unambiguous(record, record, "prediction")
    if options is None:
        return LabelRules().read(record).true
    rules = LabelRules.of(record, options)
    labels = rules.read(record)
    rules.check_true(labels.used, record.source)
    return labels.true


def tag_sets(record: Tags, options: TagOptions | None = None) -> list[set[Tag]]:
    """Each image's true tags."""
    true = true_cells(record, options)
    tags: list[set[Tag]] = [set() for _ in record.ids]
    for row, column in zip(true.rows.tolist(), true.columns.tolist(), strict=True):
        tags[row].add(record.vocabulary[column])
    return tags


def _cell_error(record: Tags, row: int, column: int, problem: str) -> InputError:
    place = f"row {record.ids[row]}" if record.positional else f"image {record.ids[row]!r}"
    return InputError(f"{record.source}, {place}, tag {record.vocabulary[column]!r}: {problem}")


def ignored_values(ignore: object) -> tuple[float, ...]:
    if ignore is None:
        return ()
    try:
        given = np.array(list(ignore) if isinstance(ignore, set) else ignore, float)
    except (TypeError, ValueError):
        raise InputError(
            f"{option_name('ignore')} takes numbers, such as -1, not {ignore!r}"
        ) from None
    return tuple((np.unique(given) + 0.0).tolist())  # -0.0 prints as 0.


def _marked(grades: np.ndarray) -> np.ndarray:
    """Which grades are above 0, or NaN."""
    if grades.dtype.kind == "b":
        return grades
    return ~(grades <= 0) if grades.dtype.kind == "f" else grades > 0


def _false_values(values: np.ndarray, not_false: np.ndarray) -> list[float]:
    """The lowest and the highest. Most truths have just one, which needs no copy to find."""
    lowest = values.min()
    if lowest == 0 or (not_false | (values == lowest)).all():
        return [float(lowest) + 0.0] if lowest <= 0 else []
    false = values[~not_false]
    return [float(false.min()) + 0.0, float(false.max()) + 0.0]


def _check_grades(truth: Tags, cells: Entries, known: bool) -> None:
    if not (finite := np.isfinite(cells.values)).all():
        at = finite.argmin()
        problem = (
            "the grade is NaN or infinite, where a number is needed. To leave such labels out, "
            f"pass {option('ignore', cells.values[at])}"
        )
        raise _cell_error(truth, cells.rows[at], cells.columns[at], problem)
    every_cell = isinstance(truth, TagMatrix) and len(cells) == truth.values.size
    if every_cell and not known and (cells.values <= 1).all() and (cells.values < 1).any():
        raise InputError(
            f"{truth.source} holds only values between 0 and 1, as scores do, so every tag would "
            "be true. Predictions come first, then the truth. Round smoothed labels, or pass "
            f"{option('graded')} if these are grades"
        )
