"""Which columns of a table hold its tags and their numbers, and whether it is a matrix."""

from dataclasses import replace
from typing import Any

import numpy as np

from annoeval.errors import InputError, option, options, some
from annoeval.io import gather, names, tag_lists, tag_matrices
from annoeval.io.cells import NUMBERS, is_list, listed, lists_in
from annoeval.io.choices import Choices
from annoeval.io.schema import Columns, Role, Schema
from annoeval.io.table import Table
from annoeval.io.tag_cells import as_rows, readings_of
from annoeval.io.tag_lists import TagRows
from annoeval.io.tag_rivals import MARKS, PAIRS, SINGLES, VECTORS, check_other_numbers, check_rivals
from annoeval.records import TagMatrix

_SPARE = ("doc_id", "doc", "docno", "tag_id", "category_id", "label_id", "class_id")


def _holds_tags(kinds: frozenset[str]) -> bool:
    """Not scores, and not marks alone."""
    return "real" not in kinds and kinds != {"flag"}


def _holds_numbers(kinds: frozenset[str]) -> bool:
    return bool(kinds & (NUMBERS | VECTORS | {"word", "text"}))  # Such as `2|1`.


_NEUTRAL = names.TAG + names.TAGS
PREDICTION = Role("prediction", names.PREDICTED_TAGS, _NEUTRAL, _SPARE, True, _holds_tags)
TRUTH = Role("truth", names.TRUE_TAGS, _NEUTRAL, _SPARE, True, _holds_tags, adds=True)
SCORE = Role("score", names.SCORES + names.PREDICTED, names.GRADES + names.VALUES, several=True)
GRADE = Role("grade", names.GRADES + names.TRUE, names.SCORES + names.VALUES, several=True)
RANK = Role("rank", names.RANKS, several=True)
_IDS = (*names.IDS, "query")
SCHEMAS = {
    "prediction": Schema(
        "tags", "predictions", "layout", (PREDICTION, SCORE, RANK), (TRUTH,), _IDS
    ),
    "truth": Schema("tags", "truth", "truth-layout", (TRUTH, GRADE), (PREDICTION, RANK), _IDS),
}


def part_of(
    table: Table, schema: Schema, choices: Choices, merge: bool = True
) -> TagRows | TagMatrix:
    """One shard's images or, unless `merge`, its rows."""
    columns = Columns(table, schema, choices)
    role = schema.roles[0].name
    if _claim_tags(columns) is None:
        return tag_matrices.wide_matrix(columns, role)
    columns.claim_ids(index_is_id=True)
    in_records = _claim_in_records(columns)
    cells = in_records or tag_lists.tag_cells(columns, role)
    are_ids = choices.lists_ids and table.layout == "keyed"
    are_lists = in_records or are_ids or table.layout in ("tag-lists", "extreme")
    values = None if are_lists else as_rows(cells)
    readings = ["tag-lists"] if values is None else readings_of(values, not columns["id"])
    if not in_records:
        _claim_numbers(columns, values if readings == ["matrix"] else None)
    if table.layout == "matrix":
        readings = ["matrix"]
    if values is not None and "matrix" in readings and len(columns.roles.keys() - {"id"}) == 1:
        check_rivals(columns, one_tag_a_row=False)
        if len(readings) > 1 and columns["id"]:
            raise InputError(ambiguous_lists(table.source, schema))
        return replace(tag_matrices.matrix_of(columns, values), maybe_lists=len(readings) > 1)
    separator = tag_lists.find_separator(columns, role, cells)
    one_tag_a_row = separator is None and not columns.kinds(*columns[role]) - SINGLES
    check_rivals(columns, one_tag_a_row and len(columns[role]) == 1)
    rows = tag_lists.tag_rows(columns, role, cells, separator)
    return gather.by_image(rows, columns, adds=rows.adds) if merge else rows


def ambiguous_lists(source: str, schema: Schema) -> str:
    matrix, lists = (option(str(schema.layout_option), name) for name in ("matrix", "tag-lists"))
    return (
        f"{source}: these lists of whole numbers may be rows of a matrix, or each image's tags. "
        f"Pass {matrix} or {lists}"
    )


def _claim_tags(columns: Columns) -> list[str] | None:
    """The columns whose cells name tags. None if each column is a tag instead."""
    table, role = columns.table, columns.schema.roles[0]
    is_numbered = not (table.header or table.is_bare) and role.name not in columns.fields
    if table.layout == "wide" or is_numbered or tag_matrices.prefixed(table, role.name):
        return None
    found = columns.claim(role)
    if not found and role is PREDICTION:  # Scores by tag, or a matrix's row, need no tags beside.
        lists = Role(role.name, names.SCORES, fits=lambda kinds: bool(kinds & (VECTORS | PAIRS)))
        found = columns.claim(lists)
    if not found and len(columns.unknown()) <= 2:  # One label, which may only be 0 or 1.
        lone = [name for name in columns.unknown() if name not in table.find_all(names.SCORES)]
        if len(lone) == 1 and "real" not in columns.kinds(*lone):
            found = columns.claim(role._replace(fits=None, several=False))
    kinds = columns.kinds(*found)
    if len(found) > 1 and kinds <= NUMBERS and table.layout != "tag-lists":
        if role.name in columns.named:
            return None
        fix = f"{columns.layout_option('wide')} or {columns.layout_option('tag-lists')}"
        raise table.error(f"{some(found, 3)} may hold grades, or tags' numbers", f"Pass {fix}")
    if role.name in columns.named and "real" in kinds:
        return None
    return found or None


def _claim_in_records(columns: Columns) -> list[Any] | None:
    """Each row's tags, if its cell is like `[{"label": "cat", "score": 0.9}]`.

    Those records are a table with a row for each tag, whose fields fill roles as any table's do.
    """
    table, role = columns.table, columns.schema.roles[0]
    outer, key = columns[role.name][0], None
    if outer not in table.names:
        outer, _, key = outer.rpartition(".")
    if len(columns[role.name]) > 1 or not outer or "list of record" not in columns.kinds(outer):
        return None
    cells = [listed(cell) if is_list(cell) else cell for cell in lists_in(table, outer)]
    records = [record for cell in cells if is_list(cell) for record in cell]
    items = Table.of_records(records, f"{table.source}, {outer}")
    if not (key := key or items.find(("name", *names.TAG))):
        fix = options(f"{role.name}-field", [f"{outer}.{name}" for name in items.names])
        raise items.error("no field is known to hold tags", f"Name it: {fix}")
    fields = {own: name.removeprefix(f"{outer}.") for own, name in columns.fields.items()}
    inner = Columns(items, columns.schema, replace(columns.choices, fields=fields))
    inner.assign(role.name, [key])
    inner.assign("id", items.find_all(_SPARE))
    _claim_numbers(inner, None)
    check_other_numbers(inner, one_tag_a_row=True)
    for own in inner.roles.keys() - {role.name, "id"}:
        columns.assign(own, [f"{outer}.{name}" for name in inner[own]])
    columns.named |= inner.named
    columns.found.update(name for name in columns.choices.names() if items.named(name))
    return [[item.get(key) for item in cell] if is_list(cell) else cell for cell in cells]


def _claim_numbers(columns: Columns, matrix: np.ndarray | None) -> None:
    """The tags' scores, ranks or grades. A score for a whole row of tags is none of those."""
    tags, role = columns.schema.roles[:2]
    if columns.table.is_bare or matrix is not None:
        return
    kinds = columns.kinds(*columns[tags.name])
    if kinds & PAIRS:
        return
    has_lists = any(kind.startswith("list") for kind in kinds) and len(columns[tags.name]) == 1
    role = role._replace(fits=(lambda own: bool(own & VECTORS)) if has_lists else _holds_numbers)
    if tags is TRUTH and columns.holds(PREDICTION):
        role = role._replace(neutral=())  # The scores are the predictions'.
    elif tags is TRUTH and "score" in columns.fields:
        columns.fields.setdefault("grade", columns.fields["score"])
    marks = Role(role.name, MARKS, fits=lambda own: own == {"flag"})
    if tags is TRUTH and role.name not in columns.fields and columns.claim(marks):
        return
    by_rank = tags is PREDICTION and "rank" in columns.fields
    found = [] if by_rank else columns.claim(role, strict=False)
    if not found and tags is PREDICTION:
        columns.claim(RANK._replace(fits=role.fits))
