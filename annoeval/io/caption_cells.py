"""What a cell of captions holds: one text, a list, or a framework's wrapping of those."""

from collections.abc import Mapping, Set
from itertools import chain
from typing import Any, cast

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io import gather, names
from annoeval.io.cells import lists_in, may_hold_lists, shown
from annoeval.io.limits import NESTING
from annoeval.io.schema import Role
from annoeval.io.table import Table
from annoeval.ragged import PackedTexts, offsets_of

PREDICTION = Role("prediction", names.PREDICTED_CAPTIONS, names.CAPTIONS)
REFERENCE = Role("reference", names.REFERENCES, names.CAPTIONS, several=True, adds=True)


def texts_in(table: Table, fields: list[str], role: Role) -> tuple[list[str], np.ndarray]:
    """The texts of all rows, and the offsets of each row's."""
    stored = table.stored(fields[0])
    is_packed = len(fields) == 1 and isinstance(stored, PackedTexts)
    if is_packed and role is REFERENCE and not may_hold_lists(stored):
        return cast(list[str], stored), np.arange(len(table) + 1)
    # A model may well write brackets, so its text is a list only where a table had to print one.
    is_repr = str(stored[0]).startswith("[{'")  # As `str` prints a pipeline's output.
    may_be_printed = role is REFERENCE or table.typed or is_repr
    columns = [lists_in(table, name, False) if may_be_printed else table[name] for name in fields]
    types = set(map(type, columns[0]))
    if len(fields) == 1 and types == {str}:
        return columns[0], np.arange(len(table) + 1)
    if len(fields) == 1 and types <= {list, tuple}:
        texts = list(chain.from_iterable(columns[0]))
        if set(map(type, texts)) == {str}:
            return texts, offsets_of(columns[0])
    rows: list[list[str]] = [[] for _ in range(len(table))]
    # In a frame or a wide table, null is how a blank cell is stored.
    depth = 1 if len(fields) > 1 or (table.unit == "row" and not table.typed) else 0
    for name, cells in zip(fields, columns, strict=True):
        for row, cell in enumerate(cells):
            try:
                rows[row] += _unwrap(cell, role, depth)
            except LookupError as error:
                inside = f" in {name!r}" if table.header else ""
                raise InputError(
                    f"{table.where(row)}: expected a caption (text){inside}, found {error.args[0]}"
                ) from None
    return list(chain.from_iterable(rows)), offsets_of(rows)


def _unwrap(cell: Any, role: Role, depth: int) -> list[str]:
    """The captions in a cell, in any of the wrappings that frameworks use."""
    if isinstance(cell, str):
        return [str(cell)]
    if role is REFERENCE and depth and (cell is None or (isinstance(cell, float) and cell != cell)):
        return []  # Padding.
    if depth > NESTING:
        raise LookupError(f"lists nested over {NESTING} deep")
    if isinstance(cell, np.ndarray):
        return _unwrap(cell.tolist(), role, depth + 1)
    if isinstance(cell, Set) and role is REFERENCE:
        return _unwrap(sorted(cell, key=str), role, depth + 1)
    if isinstance(cell, Mapping):
        for usual in (role.own, role.neutral, ["content"]):
            if len(keys := [key for key in usual if key in cell]) > 1:
                path = option(f"{role.name}-field", f"FIELD.{keys[0]}")
                raise LookupError(f"both {some(keys)}. Choose, as in {path}")
            if keys:
                return _unwrap(cell[keys[0]], role, depth + 1)
    elif isinstance(cell, list | tuple):
        for item in cell:
            if isinstance(item, list | tuple) and len(item) > 1 and isinstance(item[0], str):
                raise LookupError(f"{shown(item)}. If these are words, join them with spaces")
        if role is PREDICTION and cell and isinstance(cell[-1], Mapping):
            if cell[-1].get("role") == "assistant":  # A chat: the caption is the last answer.
                cell = cell[-1:]
            elif "conf" in cell[-1]:  # Oscar's n-best list, best first.
                cell = cell[:1]
        return [text for item in cell for text in _unwrap(item, role, depth + 1)]
    raise LookupError(shown(cell))


def predictions_in(table: Table, fields: list[str]) -> list[str]:
    """One for each row."""
    texts, offsets = texts_in(table, fields, PREDICTION)
    uneven = np.flatnonzero(np.diff(offsets) != 1).tolist()
    for row in uneven:
        if (count := len(set(texts[offsets[row] : offsets[row + 1]]))) != 1:
            several = f"{count}. Are these the references? {gather.if_several()}"
            raise InputError(
                f"{table.where(row)}: expected one predicted caption, found "
                + (several if count else "an empty list")
            )
    return [texts[start] for start in offsets[:-1].tolist()] if uneven else texts
