"""A layout is one way to lay annotations out in a file, and reads that as a table."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from annoeval.io.cells import has_repeats
from annoeval.io.table import Table, plain_name
from annoeval.io.text import Header, Text, is_filled
from annoeval.records import is_file_name

Content = TypeVar("Content")


class Folder(tuple[Path, ...]):
    """The files of a folder or a pattern. Unless a layout takes them together, they are shards."""

    def without_images(self) -> list[Path]:
        return [file for file in self if not is_file_name(file.name)]

    def image_ids(self) -> list[str]:
        """For files named after their images. A folder tells those of one name apart."""
        files = self.without_images()
        nested = has_repeats([file.stem for file in files])
        return [f"{file.parent.name}/{file.stem}" if nested else file.stem for file in files]


class Document(Generic[Content]):
    """One input: a `Text`, a `Table`, a `Folder`, or a dict or list from JSON or from Python."""

    def __init__(
        self,
        source: str,
        content: Content,
        task: str,
        known: frozenset[str],
        layout_option: str = "layout",
    ) -> None:
        self.source, self.content, self.task = source, content, task
        self.known = known  # The plain names of the task's fields, and the user's.
        self.layout_option = layout_option  # The option that names this input's layout.

    @cached_property
    def header(self) -> Header | None:
        """The row of a text that names known fields."""
        names = {name for name in self.known if not name.isdecimal()}
        return self.content.known_header(names) if isinstance(self.content, Text) else None

    @property
    def numbers_columns(self) -> bool:
        """The user named a field by its number, so there is no header."""
        return not self.known.isdisjoint("123456789")

    def knows(self, name: object) -> bool:
        return isinstance(name, str) and plain_name(name) in self.known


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


def unchanged(document: Document[Table]) -> Table:
    return document.content


def with_fields(table: Table, **fields: str | None) -> Table:
    """Says which columns fill these roles, unless the user says otherwise."""
    return replace(table, fields={role: name for role, name in fields.items() if name})


def is_records(value: object) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], Mapping)
    return isinstance(value, Table)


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
    columns = {name: list(map(itemgetter(at), rows.values())) for at, name in enumerate(names)}
    return Table.of_columns(columns, text.source, list(rows), unit="line", typed=True, **how)
