"""Tables that are matrices: a column for each tag, or a row of numbers in each cell."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain, compress, takewhile
from typing import Any

import numpy as np

from annoeval.errors import InputError, option, options, some
from annoeval.io import cells, gather, names
from annoeval.io.cells import NUMBERS, has_ticks, is_blank, two_words
from annoeval.io.matrix import named
from annoeval.io.schema import Columns
from annoeval.io.table import plain_name
from annoeval.records import TagMatrix

# Names of ids that are tags in some vocabularies.
_WORDS = ("image", "images", "photo", "picture", "video", "audio", "file", "path", "key", "name")
_PREFIXES = {"prediction": names.PREDICTED + names.SCORES, "truth": (*names.TRUE, "true", "truth")}
_DASHES = ("-", "\u2013", "\u2014")  # Beside ticks, these are blanks.
_FEW = 3  # More columns with grades than this make a graded truth.


class WideTable:
    """Every column of numbers is a tag, unless its name says that it is something else."""

    def __init__(self, columns: Columns) -> None:
        self.columns, self.table, self.kinds = columns, columns.table, columns.kinds
        self.role, self.number = (role.name for role in columns.schema.roles[:2])
        self.harmless = self.table.find_all(names.HARMLESS)
        # With the field `*=ja`, the user says that a tag applies where its cell is `ja`.
        every, _, word = columns.fields.get(self.number, "").partition("=")
        self.yes = None
        if every == "*" and any(self.table.named(f"{name}={word}") for name in self.table.names):
            self.yes = word
            columns.named.add(self.number)

    def matrix(self) -> TagMatrix:
        columns, table = self.columns, self.table
        sided = {} if columns[self.role] else prefixed(columns)
        given = columns[self.role] or columns.assign(self.role, list(sided))
        numeric = self._numeric_columns()
        columns.claim_ids(not_ids=numeric.union(given), index_is_id=True)
        if not (tags := given or self._claim_tags(numeric)):
            tags = columns.require(columns.schema.roles[0], "tags")
        matrix = matrix_of(columns, self._values(tags))
        if not (given or columns.chose_layout):
            self._check_values(tags, matrix.values)
        is_bare = not table.header or tags == [str(column) for column in range(len(tags))]
        return named(matrix, None, None if is_bare else [sided.get(name, name) for name in tags])

    def _numeric_columns(self) -> set[str]:
        """Those that may be tags. That includes `photo` or `key`, unless it is the only id."""
        table, blocks = self.table, set(self.table.numeric)
        ids = table.find_all(self.columns.schema.ids)
        words = list(filter(self._id_may_be_tag, ids))
        if words and words == ids:
            kinds, is_first = self.kinds(ids[0]), ids[0] == table.names[0]
            may_count = is_first or "whole" in kinds or not cells.has_repeats(table[ids[0]])
            words = words[1:] if may_count and "real" not in kinds else words
        others = (name for name in table.names if name not in ids and name not in names.INDEXES)
        return {*words, *(name for name in others if name in blocks or self._is_numeric(name))}

    def _id_may_be_tag(self, name: str) -> bool:
        if name in self.table.find_all(_WORDS):
            return self.kinds(name) <= NUMBERS
        return self.kinds(name) == {"flag"} and len(self.table) > 2

    def _is_numeric(self, name: str) -> bool:
        """A stray word among numbers is refused later."""
        kinds = self.kinds(name)
        if kinds & NUMBERS or name in self.harmless:
            return bool(kinds & NUMBERS)
        return not kinds or bool(self.yes and two_words(self.table[name])) or self._is_dashes(name)

    def _is_dashes(self, name: str) -> bool:
        return all(is_blank(cell) or str(cell).strip() in _DASHES for cell in self.table[name])

    def _claim_tags(self, numeric: set[str]) -> list[str]:
        """`width` and `fold` are no tags, but with only zeros and ones they could be."""
        columns = self.columns
        tags = [name for name in columns.free if name in numeric]
        measures = [name for name in self.table.find_all(names.MEASURES) if name in tags]
        marks = [name for name in measures if self.kinds(name) == {"flag"}]
        if marks and not columns.chose_layout:
            raise self._doubt(marks, "may or may not be a tag", columns.layout_option("wide"))
        for name in () if columns.chose_layout else columns.unknown():
            is_text = name not in numeric and self.kinds(name) == {"word"}
            if is_text and (words := two_words(self.table[name])):  # Such as `ja` and `nein`.
                yes = options(f"{self.number}-field", [f"*={word}" for word in words])
                raise self._doubt([name], "has no known word for yes", yes)
        mixed = [name for name in self.harmless if self.kinds(name) - NUMBERS]
        dropped = set(measures + mixed) - set(marks)
        return columns.assign(self.role, [name for name in tags if name not in dropped])

    def _values(self, tags: list[str]) -> np.ndarray:
        table, is_truth = self.table, self.role == "truth"
        values = table.block(tags) if table.block and set(table.numeric) >= set(tags) else None
        if values is not None and values.dtype.kind != "O":
            return values
        blank = None  # What a blank cell stands for. None: it is a mistake.
        if is_truth and self.columns.choices.keeps_nan:
            blank = np.nan
        elif (is_truth and table.typed) or any(has_ticks(table[tag]) for tag in tags):
            blank = 0  # People mark the true tags, and leave the rest blank.
        return np.column_stack([self._column(name, blank) for name in tags])

    def _column(self, name: str, blank: float | None) -> np.ndarray:
        table, own = self.table, self.table[name]
        if self.yes and not all(cells.is_number(str(cell)) for cell in own if not is_blank(cell)):
            own = table[f"{name}={self.yes}"]
        elif blank == 0 and (has_ticks(own) or self._is_dashes(name)):
            # Among numbers, though, a dash is a value that is missing.
            own = [None if cell in _DASHES else cell for cell in own]
        return cells.numbers(own, lambda row: f"{table.where(row)}, tag {name!r}", blank)

    def _check_values(self, tags: list[str], values: np.ndarray) -> None:
        """Refuse a few columns whose values are of another kind than the other tags' are."""
        columns, head = self.columns, values[:1000].astype(float)
        counts = np.isfinite(head).all(axis=0) & holds_counts(head)
        distinct = len(np.unique(head[:, 0]))
        is_unlike_grades = distinct == len(head) or distinct > 11 or head[:, 0].min() > 0
        if not columns["id"] and counts[0] and not counts[-1] and is_unlike_grades:
            layouts = ["matrix"] if self.table.header else ["matrix", "id-lines"]
            ways = option("id-field", tags[0]), f"else {columns.layout_option(*layouts)}"
            raise columns.unclear(f"column {tags[0]!r} looks like image ids", *ways)
        is_lone = self.table.header and len(tags) == 1 and columns.schema.task == "tags"
        if is_lone and counts[0] and not columns.choices.graded:
            seen = f"{tags[0]!r} may hold each image's class, or one tag's {self.number}s"
            classes = f"{option(f'{self.role}-field', tags[0])} for classes"
            raise columns.unclear(seen, classes, f"else {columns.layout_option('wide')}")
        if self.role != "truth" or columns.choices.graded or not self.table.header:
            return
        # 255 is a code for "ignore", which the scorer asks about.
        odd = ~np.isin(values, (0, 1, -1, 255)).all(axis=0) & ~np.isnan(values).any(axis=0)
        found = list(compress(tags, odd))
        is_minority = 2 * len(found) < len(tags)
        never_false = (values[:, odd] > 0).all(axis=0).any() and not odd.all()
        if 0 < len(found) <= _FEW and (is_minority or never_false):
            raise self._doubt(found, "holds other numbers than the other tags do", option("graded"))

    def _doubt(self, found: list[str], seen: str, keep: str) -> InputError:
        skip = f"{self.columns.choices.skip_option(found)} to leave it out"
        return self.columns.unclear(f"{some(found)} {seen}", skip, f"{keep} if it is a tag")


def prefixed(columns: Columns) -> dict[str, str]:
    """This side's columns with their tags, if each tag has two: `true_cat` and `pred_cat`."""
    role = columns.schema.roles[0].name
    groups = {side: _by_prefix(columns, prefixes) for side, prefixes in _PREFIXES.items()}
    own = groups.pop(role)
    their_tags = [sorted(group.values()) for other in groups.values() for group in other]
    paired = [group for group in own if sorted(group.values()) in their_tags]
    if len(paired) > 1:  # Such as `pred_cat` for the decisions, and `prob_cat`.
        seen = f"{some(next(iter(group)) for group in paired)} and their like could each be used"
        raise columns.unclear(seen, *(columns.choices.skip_option([*group]) for group in paired))
    return paired[0] if paired else {}


def _by_prefix(columns: Columns, prefixes: Sequence[str]) -> list[dict[str, str]]:
    """For each prefix that several columns of numbers have, those columns with their tags."""
    groups: dict[str, dict[str, str]] = {}
    for name in columns.free:
        prefix, _, tag = name.partition("_")
        is_tag = tag and plain_name(tag) not in names.TAG + names.TAGS + names.SCORES
        if prefix.lower() in prefixes and is_tag and columns.kinds(name) <= NUMBERS:
            groups.setdefault(prefix.lower(), {})[name] = tag
    return [group for group in groups.values() if len(group) > 1]


def matrix_of(columns: Columns, values: np.ndarray) -> TagMatrix:
    return TagMatrix(**gather.row_ids(columns), vocabulary=range(values.shape[1]), values=values)


def holds_counts(values: np.ndarray) -> np.ndarray:
    """Which columns are whole numbers that go above 1."""
    return np.asarray((values == np.round(values)).all(axis=0) & (values.max(axis=0) > 1))


def as_rows(column: Sequence[Any]) -> np.ndarray | None:
    """A column's cells as a matrix, if each is equally many numbers."""
    first: Any = column[0] if len(column) else None
    if isinstance(first, str):
        split = (isinstance(cell, str) and cells.joined_numbers(cell.strip()) for cell in column)
        rows: list[Any] = list(takewhile(bool, split))
        if len(rows) < len(column) or len(set(map(len, rows))) > 1:
            return None
        values = np.array(rows, float)
        return values.astype(np.int64) if all(map(str.isdigit, chain(*rows))) else values
    if isinstance(first, Mapping | Set) or not hasattr(first, "__len__"):
        return None
    try:
        if not len(first) or isinstance(first[0], str | list | tuple):
            return None
        values = np.array([r.detach().cpu() for r in column] if hasattr(first, "cpu") else column)
    except (ValueError, TypeError, AttributeError, RuntimeError, LookupError):
        return None
    return values if values.ndim == 2 and values.dtype.kind in "biuf" else None


def readings_of(values: np.ndarray | None, positional: bool) -> list[str]:
    """What equally long lists of numbers can be: a "matrix", or "tag-lists" of tags' numbers."""
    if values is None:
        return ["tag-lists"]
    if values.dtype.kind not in "iu" or values.min() < 0:
        return ["matrix"]
    repeats = (np.diff(np.sort(values, axis=1)) == 0).any(axis=1)
    only_bits = values.max() <= 1
    if repeats.all() or (only_bits and (positional or repeats.any())):
        return ["matrix"]
    if positional or repeats.any() or (only_bits and values.shape[1] == 2):
        return ["matrix", "tag-lists"]
    return ["tag-lists"]


def stacked(parts: Sequence[TagMatrix], source: str) -> TagMatrix:
    """Shards as one matrix, with each image once."""
    whole = parts[0]
    if len(parts) > 1:
        blocks = [_in_order(part, whole) for part in parts]
        whole = gather.joined(parts, source, values=np.concatenate(blocks))
    if whole.positional or not cells.has_repeats(whole.ids):
        return whole
    _, owners = gather.number_distinct(whole.ids)
    rows = gather.first_rows(owners)
    differs = (whole.values != whole.values[rows[owners]]).any(axis=1)
    if differs.any():
        image = whole.ids[int(differs.argmax())]
        raise InputError(f"{source} has image {image!r} again, with other values. Keep one")
    return replace(whole, **whole.images_at(rows), values=whole.values[rows])


def _in_order(part: TagMatrix, first: TagMatrix) -> np.ndarray:
    if part.vocabulary == first.vocabulary:
        return part.values
    if set(part.vocabulary) != set(first.vocabulary):
        raise InputError(f"{part.source} and {first.source} have different columns")
    return part.values[:, gather.places(first.vocabulary, part.vocabulary)]
