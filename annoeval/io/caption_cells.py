"""What a cell of captions holds, and whether another column could hold the captions instead."""

from collections.abc import Mapping, Sequence, Set
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io import gather, names
from annoeval.io.cells import (
    are_plain_words,
    is_blank,
    is_list,
    lists_in,
    may_hold_lists,
    never_repeats,
    shown,
    unwrapped,
)
from annoeval.io.limits import NESTING
from annoeval.io.printed import unprinted
from annoeval.io.schema import Columns, Role
from annoeval.io.table import Table, plain_name, plain_names
from annoeval.ragged import PackedTexts, offsets_of

PREDICTION = Role("prediction", names.PREDICTED_CAPTIONS, names.CAPTIONS)
REFERENCE = Role("reference", names.REFERENCES, names.CAPTIONS, several=True, adds=True)
_SENTENCES = frozenset({"text", "list of text", "record", "list of record"})
_DEEPEST = 5  # A record that lies deeper is offered whole.


def texts_in(table: Table, fields: list[str], role: Role) -> tuple[Sequence[str], np.ndarray]:
    """The texts of all rows, and the offsets of each row's."""
    stored = table.stored(fields[0])
    is_packed = len(fields) == 1 and isinstance(stored, PackedTexts)
    if is_packed and role is REFERENCE and not may_hold_lists(stored):
        return stored, np.arange(len(table) + 1)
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
    # In a frame or a wide table, null is how a blank cell is stored.
    depth = 1 if len(fields) > 1 or (table.unit == "row" and not table.typed) else 0
    parts = []
    for name, cells in zip(fields, columns, strict=True):
        what = f"a caption (text) in {name!r}" if table.header else "a caption (text)"
        parts.append(unwrapped(table, cells, partial(_unwrap, role, depth), what))
    rows = parts[0] if len(parts) == 1 else [list(chain(*row)) for row in zip(*parts, strict=True)]
    return list(chain.from_iterable(rows)), offsets_of(rows)


def _unwrap(role: Role, depth: int, cell: object) -> list[str]:
    """The captions in a cell, in any of the wrappings that frameworks use."""
    if isinstance(cell, str):
        return [str(cell)]
    if role is REFERENCE and depth and is_blank(cell):
        return []  # Padding.
    if depth > NESTING:
        raise LookupError(f"lists nested over {NESTING} deep")
    if isinstance(cell, np.ndarray):
        return _unwrap(role, depth + 1, cell.tolist())
    if isinstance(cell, Set) and role is REFERENCE:
        cell = sorted(cell, key=str)
    if isinstance(cell, Mapping) and all(is_list(cell.get(key)) for key in ("role", "content")):
        turns = zip(cell["role"], cell["content"], strict=False)  # As Arrow may store a chat.
        cell = [{"role": speaker, "content": text} for speaker, text in turns]
    if isinstance(cell, Mapping):
        for usual in (role.own, role.neutral, ["content"]):
            if len(keys := [key for key in usual if key in cell]) > 1:
                path = option(f"{role.name}-field", f"FIELD.{keys[0]}")
                raise LookupError(f"both {some(keys)}. Choose, as in {path}")
            if keys:
                return _unwrap(role, depth + 1, cell[keys[0]])
    if not isinstance(cell, list | tuple):
        raise LookupError(shown(cell))
    for item in cell:
        if isinstance(item, list | tuple) and len(item) > 1 and isinstance(item[0], str):
            raise LookupError(f"{shown(item)}. If these are words, join them with spaces")
    speakers = set(map(_speaker, cell))
    if speakers.intersection(names.ASKERS) and speakers.intersection(names.ANSWERERS):
        cell = [_answer(role, cell)]
    elif role is PREDICTION and speakers.intersection(names.ASKERS):
        raise LookupError("a chat with no answer")
    elif role is PREDICTION and cell and isinstance(cell[-1], Mapping) and "conf" in cell[-1]:
        cell = cell[:1]  # Oscar's n-best list, best first.
    return [text for item in cell for text in _unwrap(role, depth + 1, item)]


def _speaker(turn: object) -> str | None:
    if not isinstance(turn, Mapping) or turn.keys().isdisjoint(["content", "value"]):
        return None
    return next((str(turn[key]).lower() for key in ("role", "from", "type") if key in turn), None)


def _answer(role: Role, chat: Sequence[Any]) -> object:
    """A model's caption is its last answer. In a reference, any answer could be the caption."""
    answers = [turn for turn in chat if _speaker(turn) in names.ANSWERERS]
    key = "value" if "value" in answers[-1] else "content"
    if role is REFERENCE and len(answers) > 1:
        path = option("reference-field", f"FIELD.{chat.index(answers[0])}.{key}")
        raise LookupError(f"a chat with {len(answers)} answers. Choose, as in {path}")
    return answers[-1][key]


def predictions_in(table: Table, fields: list[str]) -> list[str]:
    """One for each row."""
    texts, offsets = texts_in(table, fields, PREDICTION)
    uneven = np.flatnonzero(np.diff(offsets) != 1).tolist()
    for row in uneven:
        if (count := len(set(texts[offsets[row] : offsets[row + 1]]))) != 1:
            several = f"{count}. Are these the references? {gather.if_several()}"
            found = several if count else "an empty list"
            raise InputError(f"{table.where(row)}: expected one predicted caption, found {found}")
    return [texts[start] for start in offsets[:-1].tolist()] if uneven else list(texts)


def check_rivals(columns: Columns, role: Role) -> None:
    """Refuse where a name says too little, and another column could hold the captions too."""
    chosen, table = columns[role.name], columns.table

    def is_alike(name: str) -> bool:
        kinds = columns.kinds(name)
        if not columns.kinds(*chosen) & _SENTENCES:  # The captions are single words.
            return bool(kinds & {*_SENTENCES, "word", "list of word"})
        if kinds == {"word"} and role is PREDICTION:
            return never_repeats(table[name]) and are_plain_words(table[name])
        # Lists that also hold single words are tags or tokens.
        return bool(kinds & _SENTENCES) and "list of word" not in kinds

    def only_repeats(name: str) -> bool:
        """TextCaps has one of a row's references in a column of its own too."""
        texts, offsets = texts_in(table, chosen, role)
        rows = zip(table[name], pairwise(offsets.tolist()), strict=True)
        return all(type(cell) is str and cell in texts[start:stop] for cell, (start, stop) in rows)

    others = filter(is_alike, (path for n in columns.rivals(role) for path in _leaves(table, n)))
    if rivals := [name for name in others if not (role.adds and only_repeats(name))]:
        raise columns.rivalry(role, chosen, rivals)


def _leaves(table: Table, name: str) -> list[str]:
    """The column itself or, if it holds records, the paths to their fields."""
    first = next((cell for cell in table.stored(name) if not is_blank(cell)), None)
    if isinstance(first, str):
        first = unprinted(first)
    if isinstance(first, list) and first:
        first = first[0]
    if not isinstance(first, Mapping) or name.count(".") >= _DEEPEST:
        return [name]
    harmless = plain_names(names.HARMLESS + names.IDS)
    paths = [f"{name}.{key}" for key in first if plain_name(str(key)) not in harmless]
    return [leaf for path in paths for leaf in _leaves(table, path)]
