"""Tables that name their tags in cells: a row for each tag, or a list for each image."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Any, ClassVar

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io import gather, names
from annoeval.io.cells import as_id, has_ticks, is_blank, is_empty, is_list, lists_in, numbers
from annoeval.io.schema import Columns
from annoeval.io.table import Table
from annoeval.io.tag_cells import Cell, parsed, separator_of, unwrap
from annoeval.notes import Note
from annoeval.ragged import offsets_from, offsets_of, row_numbers
from annoeval.records import Annotations, TagLists


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TagRows(Annotations):
    """Tags as they are spelled, before shards are joined and the tags are numbered."""

    PER_ANNOTATION: ClassVar[tuple[str, ...]] = ("tags", "scores")

    tags: list[Any]
    scores: np.ndarray | None
    adds: bool  # An image has a row for each tag, and not one with all of them.
    ranked: bool = False  # The scores are ranks.
    vocabulary: Sequence[Any] = ()


def tag_cells(columns: Columns, role: str) -> list[Any]:
    """Each row's cell. Columns such as `tag1` and `tag2` give a list."""
    cells = [lists_in(columns.table, name) for name in columns[role]]
    if len(cells) == 1:
        return parsed(cells[0]) if role in ("prediction", "truth") else cells[0]
    return [[cell for cell in row if not is_blank(cell)] for row in zip(*cells, strict=True)]


def find_separator(columns: Columns, role: str, cells: list[Any]) -> str | None:
    table = columns.table
    try:
        distinct: Iterable[Any] = set(cells)
    except TypeError:  # Some are lists.
        distinct = cells
    texts = {cell.strip() for cell in distinct if type(cell) is str}
    if table.separator and not columns.choices.separator:
        return separator_of(texts, table.separator, table.source, False, lambda: True)

    def is_repeated() -> bool:
        ids = list(map(str, table[columns["id"][0]])) if columns["id"] else []
        return len(set(ids)) < len(set(zip(ids, map(str, cells), strict=False)))

    if table.is_bare:  # With no name to go by, a mark joins tags and a space need not.
        plural = any(mark in text for text in texts for mark in ";,")
    else:
        plural = columns[role][0] not in table.find_all(names.TAG)
    return separator_of(texts, columns.choices.separator, table.source, plural, is_repeated)


def tag_rows(columns: Columns, role: str, cells: list[Any], separator: str | None) -> TagRows:
    table = columns.table
    singles = separator is None and set(map(type, cells)) <= {str, int, type(None)}
    if singles and not table.is_bare:  # The common case of millions of rows.
        blanks = set(filter(is_empty, set(cells)))
        tags = [cell for cell in cells if cell not in blanks] if blanks else cells
        filled = [cell not in blanks for cell in cells] if blanks else np.ones(len(cells))
        offsets, scores = offsets_from(np.asarray(filled, np.int64)), None
    else:
        found = _unwrapped(table, cells, separator)
        tags = list(chain.from_iterable(own for own, _ in found))
        offsets, scores = offsets_of(own for own, _ in found), _own_scores(table, found)
    numeric = columns["score"] or columns["grade"] or columns["rank"]
    if numeric:
        scores = _scores_beside(columns, numeric, offsets)

    def where(at: int) -> str:
        return f"{table.where(int(np.searchsorted(offsets, at, 'right')) - 1)}, tag {tags[at]!r}"

    if not set(map(type, tags)) <= {str, int}:
        spelt = list(map(as_id, tags))
        if None in spelt:
            raise InputError(f"{where(spelt.index(None))}: expected a tag (text or a whole number)")
        tags = spelt
    blank = 0 if scores is not None and has_ticks(scores) else None
    return TagRows(
        **gather.row_ids(columns, separator),
        offsets=offsets,
        tags=tags,
        scores=None if scores is None else numbers(scores, where, blank),
        adds=singles or table.images is not None or table.layout == "tagvotes",
        ranked=bool(columns["rank"]),
        vocabulary=table.vocabulary,
    )


def _unwrapped(table: Table, cells: list[Any], separator: str | None) -> list[Cell]:
    found: list[Cell] = []
    blank_is_null = table.unit == "row"  # As in a frame. In JSON, null is a mistake.
    try:
        for cell in cells:
            found.append(((), None) if cell is None and blank_is_null else unwrap(cell, separator))
    except LookupError as error:
        raise InputError(f"{table.where(len(found))}: expected {error.args[0]}") from None
    return found


def _own_scores(table: Table, found: list[Cell]) -> list[Any] | None:
    rows = {scores is not None: row for row, (tags, scores) in enumerate(found) if len(tags)}
    if len(rows) > 1:
        raise InputError(
            f"{table.where(rows[True])} has scores or a set, but {table.unit} "
            f"{table.numbers[rows[False]]} has a plain list. Use one form throughout"
        )
    return list(chain.from_iterable(scores or () for _, scores in found)) if True in rows else None


def _scores_beside(columns: Columns, fields: list[str], offsets: np.ndarray) -> list[Any]:
    """A score for each tag, from a column of numbers, of lists, or of numbers joined as text."""
    table, lengths = columns.table, np.diff(offsets)
    role = next(role for role, own in columns.roles.items() if own == fields)
    cells = tag_cells(columns, role)
    if lengths.max(initial=0) <= 1 and not any(map(is_list, cells[:100])):
        return cells if lengths.all() else list(compress(cells, lengths.tolist()))
    scores: list[Any] = []
    for row, (cell, length) in enumerate(zip(cells, lengths.tolist(), strict=True)):
        if isinstance(cell, str):
            mark = next((mark for mark in "|;," if mark in cell and length > 1), None)
            cell = cell.split(mark)
        if not is_list(cell):
            cell = [] if is_blank(cell) else [cell]
        own = list(cell)
        if len(own) != length:
            raise InputError(
                f"{table.where(row)}: {length} tags, but {len(own)} numbers in {fields[0]!r}. If "
                f"those are not the tags' own, pass {option('skip-field', ','.join(fields))}"
            )
        scores += own
    return scores


def numbered(rows: TagRows) -> TagLists:
    """The finished record. Each image must be in one row."""
    vocabulary, indices = _vocabulary(rows)
    values, offsets, notes = rows.scores, rows.offsets, rows.notes
    owners = row_numbers(offsets)
    if rows.ranked and values is not None:
        order = np.lexsort((values, owners))
        vocabulary, indices = _vocabulary(replace(rows, tags=[rows.tags[at] for at in order]))
        ranks = values[order]
        tied = (np.diff(ranks) == 0) & (np.diff(owners) == 0) & (np.diff(indices) != 0)
        values = ranks.max() + 1 - ranks if tied.any() else None  # A list cannot hold a tie.
    keys = owners * len(vocabulary) + indices
    if not np.diff(np.sort(keys)).all():
        _, firsts, first_of = np.unique(keys, return_index=True, return_inverse=True)
        if values is not None and (clash := values != values[firsts][first_of]).any():
            image, tag = rows.ids[owners[clash.argmax()]], vocabulary[indices[clash.argmax()]]
            raise InputError(
                f"{rows.source}, image {image!r}: {tag!r} has two different values. Keep one"
            )
        notes += (Note("repeated-tags", source=rows.source, count=len(keys) - len(firsts)),)
        firsts.sort()
        indices, offsets = indices[firsts], np.searchsorted(firsts, offsets)
        values = None if values is None else values[firsts]
    return TagLists(
        **replace(rows, notes=notes).as_ids(),
        vocabulary=vocabulary,
        indices=indices,
        offsets=offsets,
        values=values,
    )


def _vocabulary(rows: TagRows) -> tuple[Sequence[Any], np.ndarray]:
    """The file's list of tags or else those that occur, and each tag's place among them."""
    if isinstance(rows.vocabulary, range) and rows.vocabulary:
        if beyond := [tag for tag in set(rows.tags) if tag not in rows.vocabulary]:
            size = len(rows.vocabulary)
            raise InputError(f"{rows.source} has {size:,} labels, from 0, but uses {some(beyond)}")
        return rows.vocabulary, np.array(rows.tags, np.int32)
    distinct, indices = gather.number_distinct(rows.tags, np.int32)
    spelt = [tag.strip() if type(tag) is str else tag for tag in distinct]
    if "" in spelt:
        image = rows.ids[row_numbers(rows.offsets)[np.argmax(indices == spelt.index(""))]]
        raise InputError(f"{rows.source}, image {image!r}: expected a tag, found a blank")
    if spelt == distinct and len(set(map(type, spelt))) <= 1:
        return spelt, indices
    merged = {tag: at for at, tag in enumerate(dict.fromkeys(map(str, spelt)))}  # 7 is " 7".
    return list(merged), np.array([merged[str(tag)] for tag in spelt], np.int32)[indices]
