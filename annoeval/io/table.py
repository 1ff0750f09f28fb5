"""Named columns, whatever held them, with the place of each row for messages."""

import re
from collections.abc import Callable, Iterable, KeysView, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from annoeval.errors import InputError, some
from annoeval.io.printed import unprinted
from annoeval.records import Coding

INDEX = "__index_level_0__"  # A frame's unnamed index, under the name that Parquet gives it.


@lru_cache(maxsize=2**16)
def plain_name(name: str) -> str:
    """`Image ID`, `imageId` and `image_id` are one name."""
    return re.sub(r"[\W_]+", "", name).casefold()


@lru_cache(maxsize=256)
def plain_names(names: tuple[str, ...]) -> KeysView[str]:
    """As a set that keeps their order."""
    return dict.fromkeys(map(plain_name, names)).keys()


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """`table[name]` is a list of cells, fetched on first use. An absent cell is None."""

    source: str
    names: Sequence[str]
    fetch: Callable[[str], Sequence[Any]]
    numbers: Sequence[Any]  # What each row is called in its source: usually a number from 1.
    unit: str = "row"
    typed: bool = False  # Every cell is text as someone typed it: CSV and spreadsheets.
    header: bool = True  # Without one, the columns are "1", "2", ..., or those of `bare`.
    records: Sequence[Any] | None = None  # The JSON object behind each row.
    block: Callable[[Sequence[str]], np.ndarray] | None = None  # Several columns at once.
    numeric: Sequence[str] = ()  # The columns that it takes.
    # The rest is what a layout knows of its files.
    layout: str = "table"
    fields: Mapping[str, str] = field(default_factory=dict)  # Defaults for the user's `fields`.
    separator: str | None = None
    coding: Coding | None = None
    vocabulary: Sequence[Any] = ()  # The tags, if the file lists them.
    images: "Table | None" = None  # The images, if the file lists them. This sets their order.
    by_split: str | None = None  # It has several splits. This is read if the user picks none.
    notes: tuple[str, ...] = ()
    # Those of the names that the user gave which it had when it was read, before any reshaping.
    had: frozenset[str] = frozenset()
    _fetched: dict[str, Sequence[Any]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of_columns(
        cls, columns: Mapping[str, Sequence[Any]], source: str, numbers: Any = None, **how: Any
    ) -> "Table":
        lengths = {len(cells) for cells in columns.values()}
        if len(lengths) > 1:
            raise InputError(f"{source}: the columns {some(columns)} differ in length")
        if numbers is None:
            numbers = range(1, max(lengths, default=0) + 1)
        return cls(source, list(columns), columns.__getitem__, numbers, **how)

    @classmethod
    def bare(cls, source: str, values: list[Any], ids: Any = None, **how: Any) -> "Table":
        """Cells with no field names: "value" and, unless they are paired by position, "id"."""
        columns = {"value": values} if ids is None else {"id": ids, "value": values}
        return cls.of_columns(columns, source, header=False, **how)

    @classmethod
    def of_records(cls, records: "Sequence[Any] | Table", source: str) -> "Table":
        if isinstance(records, Table):
            return records
        if not all(issubclass(kind, Mapping) for kind in set(map(type, records))):
            row = next(i for i, record in enumerate(records) if not isinstance(record, Mapping))
            found = some([records[row]])
            raise InputError(f"{source}, record {row + 1}: expected named fields, found {found}")
        alike = not records or len(set().union(*records)) == len(records[0])
        order = chain.from_iterable(records[:1] if alike else records)
        keys = {str(key): key for key in dict.fromkeys(order)}

        def fetch(name: str) -> list[Any]:
            key = keys[name]
            try:
                return list(map(itemgetter(key), records))
            except KeyError:
                return [record.get(key) for record in records]

        return cls(source, list(keys), fetch, range(1, len(records) + 1), "record", records=records)

    @classmethod
    def joined(cls, tables: Sequence["Table"]) -> "Table":
        """The rows of one table after those of another."""
        if len(tables) == 1:
            return tables[0]

        def fetch(name: str) -> list[Any]:
            parts = (each[name] if name in each.names else [None] * len(each) for each in tables)
            return list(chain.from_iterable(parts))

        names = list(dict.fromkeys(name for table in tables for name in table.names))
        numbers = [f"{n} of {table.source}" for table in tables for n in table.numbers]
        return replace(
            tables[0], names=names, fetch=fetch, numbers=numbers, records=None, block=None
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, name: str) -> list[Any]:
        if not isinstance(cells := self.stored(name), list):
            cells = self._fetched[name] = list(cells)
        return cells

    def stored(self, name: str) -> Sequence[Any]:
        """A column as it is held: of a very large file, an `array` of ints or `PackedTexts`."""
        if name not in self._fetched:
            fetch = self.fetch if name in self._names else self._derived
            self._fetched[name] = fetch(name)
        return self._fetched[name]

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.names)

    @property
    def is_bare(self) -> bool:
        return not self.header and "value" in self._names

    def _derived(self, path: str) -> list[Any]:
        field, equals, value = path.rpartition("=")
        if equals and field in self._names:
            wanted = value.strip().casefold()
            return [int(str(cell).strip().casefold() == wanted) for cell in self[field]]
        outer, dot, key = path.rpartition(".")
        if not dot:
            raise KeyError(path)
        return [_inside(cell, key) for cell in self[outer]]

    def named(self, name: str) -> str | None:
        """The column that a user means by `name`.

        The path `a.b` leads to a field inside one. `a=yes` is 1 where `a` is `yes`, and else 0.
        """
        if name in self._names:
            return name
        field, _, value = name.rpartition("=")
        if field and (column := self.find([field])):
            return f"{column}={value}" if any(self[f"{column}={value}"]) else None
        outer, _, key = name.rpartition(".")
        path = outer and (column := self.named(outer)) and f"{column}.{key}"
        if path and any(cell is not None for cell in self[path]):
            return path
        return self.find([name])

    def find_all(self, synonyms: Iterable[str]) -> list[str]:
        """The columns with any of these names, whatever their case and punctuation, best first."""
        wanted = plain_names(tuple(synonyms))
        return [name for plain in wanted for name in self._by_plain_name.get(plain, ())]

    @cached_property
    def _by_plain_name(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for name in self.names:
            columns.setdefault(plain_name(name), []).append(name)
        return columns

    def find(self, synonyms: Iterable[str]) -> str | None:
        return next(iter(self.find_all(synonyms)), None)

    def has(self, *names: str) -> bool:
        return all(self.find([name]) for name in names)

    def error(self, problem: str, fix: str) -> InputError:
        return InputError(f"{self.source}: {problem}. Its fields are {some(self.names, 30)}. {fix}")

    def where(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.numbers[row]}"

    def take(self, rows: Sequence[int]) -> "Table":
        def pick(cells: Sequence[object]) -> list[Any]:
            return list(map(cells.__getitem__, rows))

        return replace(
            self,
            fetch=lambda name: pick(self[name]),
            numbers=pick(self.numbers),
            records=self.records and pick(self.records),
            block=None,
        )

    def without(self, columns: Sequence[str]) -> "Table":
        return replace(self, names=[name for name in self.names if name not in columns])

    def with_blanks(self, words: Sequence[str]) -> "Table":
        """A table in which each cell that is one of these words is empty."""
        return replace(self, fetch=lambda name: ["" if c in words else c for c in self[name]])

    def with_columns(self, columns: Mapping[str, list[Any]]) -> "Table":
        """A table with these columns added or replaced."""

        def fetch(name: str) -> Sequence[Any]:
            return columns[name] if name in columns else self.stored(name)

        return replace(self, names=list(dict.fromkeys([*self.names, *columns])), fetch=fetch)


def _inside(cell: object, key: str) -> Any:
    """A field of a record, or of each record in a list, or a list's item by its number."""
    if isinstance(cell, str):
        cell = unprinted(cell)
    if isinstance(cell, Mapping):
        return cell.get(key)
    if not isinstance(cell, list | tuple | np.ndarray):
        return None
    if key.isdecimal():
        return cell[int(key)] if int(key) < len(cell) else None
    return [item.get(key) for item in cell if isinstance(item, Mapping) and key in item] or None
