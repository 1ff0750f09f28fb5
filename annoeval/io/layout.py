"""A layout is one way to lay annotations out in a file, and reads that as a table."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from annoeval.io.table import Table, plain_name
from annoeval.io.text import Header, Text, is_filled

Content = TypeVar("Content")


class Folder(tuple[Path, ...]):
    """The files of a folder or a pattern. Unless a layout takes them together, they are shards."""


class Document(Generic[Content]):
    """One input: a `Text`, a `Table`, a `Folder`, or a dict or list from JSON or from Python."""

    def __init__(
        self, source: str, content: Content, task: str, known: frozenset[str], option: str | None
    ) -> None:
        self.source, self.content, self.task = source, content, task
        self.known = known  # The plain names of the task's fields, and the user's.
        self.layout_option = option  # The option that names this input's layout.
        # If the user named a field by its number, there is no header.
        self.numbers_columns = not known.isdisjoint("123456789")

    @cached_property
    def header(self) -> Header | None:
        """The row of a text that names known fields."""
        names = {name for name in self.known if not name.isdecimal()}
        return self.content.known_header(names) if isinstance(self.content, Text) else None

    def knows(self, name: object) -> bool:
        return isinstance(name, str) and plain_name(name) in self.known

    def table_of(self, records: Sequence[object]) -> Table:
        return Table.of_records(records, self.source)


class Layout(NamedTuple):
    name: str
    takes: type  # The kind of content. A layout that takes a Table also refines any other's.
    read: Callable[[Document[Any]], Table]
    # Goes by structure alone: keys, names or a strict grammar. None: only if the user names it.
    matches: Callable[[Document[Any]], object] | None = None
    tasks: Collection[str] | None = None  # None: every task.
    general: bool = False  # Gives way to any layout that is not.
    # May go by how values look, since all it can do is stop a general layout from being assumed.
    resembles: Callable[[Document[Any]], object] | None = None


def for_task(task: str, layouts: Iterable[Layout]) -> list[Layout]:
    return [layout._replace(tasks=[task]) for layout in layouts]


def with_fields(table: Table, **fields: str | None) -> Table:
    """Says which columns fill these roles, unless the user says otherwise."""
    found = {role: name for role, name in fields.items() if name}
    return replace(table, fields={**table.fields, **found})


def is_records(value: object) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], Mapping)
    return isinstance(value, Table)


def columns_of(rows: Collection[Any], names: Iterable[str]) -> dict[str, list[Any]]:
    return {name: list(map(itemgetter(at), rows)) for at, name in enumerate(names)}


def each_line(text: Text, grammar: str, expected: str, titled: bool = False) -> dict[int, Any]:
    """The groups of every filled line, by its number. If `titled`, the first few may differ."""
    lines = text.lines()
    matches = map(re.compile(f"(?!#)(?:{grammar})").fullmatch, lines)
    found = {number: match.groups() for number, match in enumerate(matches, 1) if match}
    first = next(iter(found), 1) if titled else 1
    for number in range(first, len(lines) + 1) if len(found) < len(lines) else ():
        if number not in found and is_filled(lines[number - 1]):
            raise text.unexpected(number, expected)
    return found


def line_table(text: Text, rows: Mapping[int, Any], *names: str, **how: Any) -> Table:
    """Lines' cells as columns with these names."""
    columns = columns_of(rows.values(), names)
    return Table.of_columns(columns, text.source, list(rows), unit="line", typed=True, **how)


def id_table(text: Text, rows: Mapping[int, Any], **how: Any) -> Table:
    """Lines that each have an id and a value, as a bare table."""
    return line_table(text, rows, "id", "value", header=False, **how)
