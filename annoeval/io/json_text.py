"""JSON and JSON Lines. A large file is parsed in pieces, as dicts take many times its size."""

import json
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

from annoeval.errors import InputError
from annoeval.io.limits import NESTING
from annoeval.io.names import IDS
from annoeval.io.table import Table
from annoeval.ragged import PackedTexts

LARGE = 2**21  # Bytes. Below this, importing a faster parser costs more than it saves.
HUGE = 2**26  # Bytes. Above this, columns are packed.
PIECE = 2**16  # Bytes. Small pieces stay in the processor's cache.
_MOST_FIELDS = 200
_FIRST_KEY = rb'\s*\[\s*(\{\s*"[^"]*")'
_TWO_LINES = rb"\s*\{[^\n]*\}[ \t]*\n\s*\{"
_TOO_DEEP = rb'\s*(?:\[\s*|\{\s*"[^"]*"\s*:\s*){%d}' % (NESTING + 1)

Bytes = bytes | memoryview


class NotRecords(ValueError):
    """The bytes cannot be read in pieces. The ordinary parser will say if they are wrong."""


def parse_json(data: bytes, source: str) -> Any:
    """One JSON value, or the list of the values on each line. `data` is UTF-8."""
    try:
        if re.match(_TOO_DEEP, data):
            raise RecursionError
        return _parse(data.decode(), source)
    except RecursionError:
        raise InputError(f"{source}: lists and objects nest over {NESTING} deep") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{source} is not valid JSON, or is cut short: {error}") from None


def _parse(text: str, source: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            for key, value in pairs:
                if value != found[key]:
                    raise InputError(
                        f"{source}: the key {key[:80]!r} appears twice in one object, with "
                        "different values. Keep one, or put both in a list"
                    )
        return found

    # Keys matter where they may be images. A list, or COCO's object, has records instead.
    has_records = re.match(r"\s*\[", text) or re.search(r'"images":\s*\[', text)
    try:
        return json.loads(text, object_pairs_hook=None if has_records else unique)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
    values = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                values.append(json.loads(line))
        except json.JSONDecodeError as error:
            raise InputError(f"{source}, line {number}: not valid JSON: {error.msg}") from None
    return values


def parse_large(data: Bytes, source: str) -> Table | dict[str, Table] | None:
    """Records as a Table, also within COCO's layout. None leaves `data` to the ordinary parser."""
    packs = len(data) > HUGE
    try:
        if re.match(_FIRST_KEY, data) or _are_lines(data):
            return replace(_table(data, source, packs), layout="records")
        parts = _parts(data) if re.search(b'"annotations"', data) else {}
        if not {"images", "annotations"} <= parts.keys():
            return None
        names = [name for name in ("images", "annotations", "categories") if name in parts]
        return {name: _table(parts[name], f"{source}, {name}", packs) for name in names}
    except (ValueError, RecursionError):
        return None


def in_pieces(data: bytes, size: int) -> Iterator[Any]:
    """A list of records, or an object with its `results`, as values that each hold a few."""
    if not re.match(rb"\s*\{", data) or _are_lines(data):
        yield from (piece(Any) for piece in _pieces(data, size))
        return
    if "results" not in (parts := _parts(data)):
        raise NotRecords
    results = parts.pop("results")
    rest = {key: _decoded(value) for key, value in parts.items()}
    for piece in _pieces(results, size):
        yield {**rest, "results": piece(Any)}


def _are_lines(data: Bytes) -> bool:
    start = bytes(data[: 2**20])
    return b"\n" in start and bool(re.match(_TWO_LINES, start))


def _decoded(data: Bytes, kind: Any = Any, form: str = "") -> Any:
    """One value of this kind, or several in the `form` of a "list" or of "lines"."""
    import msgspec

    decoder = msgspec.json.Decoder(list[kind] if form == "list" else kind)
    try:
        return decoder.decode_lines(data) if form == "lines" else decoder.decode(data)
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        raise NotRecords from error


def _parts(data: Bytes) -> dict[str, memoryview]:
    """An object's values, not yet parsed."""
    import msgspec

    return {key: memoryview(raw) for key, raw in _decoded(data, dict[str, msgspec.Raw]).items()}


def _pieces(data: Bytes, size: int) -> Iterator[Callable[[Any], list[Any]]]:
    """For each piece, a function that parses it as records of a given type."""
    view = memoryview(data)
    if re.match(rb"\s*\{", view) and not _are_lines(view):
        raise NotRecords
    # Cut where a record seems to start. A piece that is cut anywhere else fails to parse.
    first = re.match(_FIRST_KEY, view)
    boundary = re.compile(rb",\s*(?=%b)" % re.escape(first[1]) if first else rb"\n")
    start = first.start(1) if first else 0
    while start < len(view):
        cut = boundary.search(view, start + size)
        piece: Bytes = view[start : cut.start() if cut else len(view)]
        if first:
            piece = b"".join([b"[", piece, b"]" if cut else b""])
        yield partial(_decoded, piece, form="list" if first else "lines")
        start = cut.end() if cut else len(view)


def _table(data: Bytes, source: str, packs: bool) -> Table:
    columns: dict[str, Sequence[Any]] = {}
    record, count = _record_type([]), 0
    for piece in _pieces(data, PIECE):
        try:
            records = piece(record)
        except NotRecords:  # Perhaps it has fields that no earlier record had.
            names = list(dict.fromkeys([*columns, *_field_names(piece(Any), source)]))
            if len(names) > _MOST_FIELDS:
                raise
            columns = {name: columns.get(name) or [None] * count for name in names}
            record = _record_type(names)
            records = piece(record)
        for name, field in zip(columns, record.__struct_fields__, strict=True) if records else ():
            columns[name] = _extended(columns[name], list(map(attrgetter(field), records)), packs)
        count += len(records)
    return Table.of_columns(columns, source, unit="record")


def _field_names(records: list[Any], source: str) -> Sequence[str]:
    table = Table.of_records(records, source)
    are_numbers = all(isinstance(table[name][0], int | float | None) for name in table.names)
    # Scores by tag, and `{id: value}`, have keys that are no fields.
    if (are_numbers or len(records[0]) == 1) and not table.find(IDS):
        raise NotRecords
    return table.names


def _record_type(names: list[str]) -> Any:
    """Objects with just these fields, which are made twice as fast as dicts."""
    import msgspec

    fields = {f"field{at}": name for at, name in enumerate(names)}
    defaults = [(field, Any, None) for field in fields]
    return msgspec.defstruct(
        "Record", defaults, rename=fields, forbid_unknown_fields=True, gc=False
    )


def _extended(column: Any, cells: list[Any], packs: bool) -> Sequence[Any]:
    """If it `packs`, a column stays packed for as long as all its cells are texts, or all ints."""
    if packs and not column:
        column = PackedTexts() if isinstance(cells[0], str) else array("q")
    with suppress(TypeError, OverflowError):
        if isinstance(column, PackedTexts):
            column.extend(cells)
            return column
        if isinstance(column, array) and set(map(type, cells)) == {int}:
            column.fromlist(cells)
            return column
    unpacked = column if isinstance(column, list) else list(column)
    unpacked += cells
    return unpacked
