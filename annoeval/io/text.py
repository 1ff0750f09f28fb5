"""A text file, as lines or as separated cells under a header."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

from annoeval.errors import InputError, some
from annoeval.io.cells import ERROR_CELL, is_number
from annoeval.io.table import Table, plain_name
from annoeval.records import is_file_name

SEPARATORS = "\t,;|"
RARE_SEPARATORS = "*: "  # These count only in a header whose names are all known.
ONE_COLUMN = "\x1f"  # A separator that no text holds.
_HEADER_ROWS = 40  # The header is looked for this far down.
_HEAD_LINES = 200
_OPENS_CELL = re.compile(f'[{SEPARATORS}]"')


class ExtraCells(InputError):
    """A row is longer than the header."""


class Header(NamedTuple):
    separator: str
    line: int  # From 0.


class Text:
    """`data` is UTF-8, with no byte-order mark, and "\\n" at the end of a line."""

    def __init__(self, source: str, data: bytes, suffix: str = "") -> None:
        self.source, self.data, self.suffix = source, data, suffix

    def lines(self) -> list[str]:
        """Blank ones too. Only a line feed ends a line: captions may hold U+2028 and the like."""
        return self.data.decode().removesuffix("\n").split("\n")

    def filled_lines(self) -> dict[int, str]:
        """By their numbers, and without comments."""
        return {number: line for number, line in enumerate(self.lines(), 1) if is_filled(line)}

    def unexpected(self, number: int, expected: str) -> InputError:
        found = some([self.lines()[number - 1]])
        return InputError(f"{self.source}, line {number}: expected {expected}: {found}")

    def stream(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="\n")

    @cached_property
    def head(self) -> list[str]:
        """The first filled lines. A layout matches on these, and then holds all to its grammar."""
        lines = islice(filter(is_filled, self.stream()), _HEAD_LINES)
        return [line.strip(" \n") for line in lines]

    @property
    def is_table(self) -> bool:
        """Its name says so, or every line has a tab."""
        tabbed = bool(self.head) and all("\t" in line for line in self.head)
        return tabbed or self.suffix in (".csv", ".tsv", ".psv", ".tab")

    @cached_property
    def separator(self) -> str:
        """For a file with no known name in a header: the first mark that divides a line."""
        line = next((line for line in self.head if re.search(f"[{SEPARATORS}]", line)), "")
        if "\t" in line:
            return "\t"
        if re.match(r"[-+\d,.eE]+;[-+]?\d+(,\d|$)", line):  # Decimal commas.
            return ";"
        found = re.search("[,;|]", re.sub(r'"[^"]*"', "", line))
        return found[0] if found else ONE_COLUMN

    def top_rows(self, separator: str) -> list[list[str]]:
        """The cells of each line that may be the header."""
        return [line_cells(line, separator) for line in self._top]

    @cached_property
    def _top(self) -> list[str]:
        lines = []
        for line in islice(self.stream(), _HEADER_ROWS):
            lines.append(line[: 2**20])
            # Below a cell that runs over several lines, what looks like a header is its text.
            if line.count('"') % 2 and _OPENS_CELL.search(line):
                break
        return lines

    def known_header(self, known: Collection[str]) -> Header | None:
        """The row above the data that has the most `known` names, under any separator."""
        found = [each for mark in SEPARATORS + RARE_SEPARATORS if (each := self._best(mark, known))]
        return max(found, key=lambda each: each[0])[1] if found else None

    def _best(
        self, mark: str, known: Collection[str]
    ) -> tuple[tuple[int, int, int], Header] | None:
        rows, best, line = self.top_rows(mark), (0, 0), 0
        for at, row in enumerate(rows):
            names = {plain_name(cell[:100]) for cell in row if cell.strip()}
            count = sum(name in known for name in names)
            if len(names) > 1 and _is_data(row):
                break
            if count >= max(best[0], 1) and len(names) > best[1]:
                best, line = (count, len(names)), at
        count, width = best
        fit = count, width, len(rows[line]) if rows else 0
        if not count:
            return None
        if len(rows[line]) == 1:  # One column, in which a comma is text.
            is_first = not any(map(_filled, rows[:line]))
            return (fit, Header(ONE_COLUMN, line)) if is_first or self.is_table else None
        regular = len({len(row) for row in rows[line:] if _filled(row)}) == 1
        if mark in RARE_SEPARATORS:
            sure = regular and count == width > 1
        else:
            sure = regular or count > 1 or self.is_table
        return (fit, Header(mark, line)) if sure else None

    def first_full_row(self) -> int:
        """A title fills one cell, where a header or a row of data fills more."""
        rows = self.top_rows(self.separator)
        least = min(2, max(map(_filled, rows), default=0))
        return next((at for at, row in enumerate(rows) if _filled(row) >= least), 0)

    def rows(self, separator: str, skipped: int = 0) -> Iterator[list[str]]:
        """The cells of each line, whatever its quotes."""
        return (line_cells(line, separator) for line in islice(self.stream(), skipped, None))

    def table(self, separator: str, start: int, header: bool) -> Table:
        """From the line `start` on. A quote that does not pair up is text."""
        # Rows with inline images pass the module's default limit of 128 KiB a cell.
        csv.field_size_limit(2**31 - 1)
        try:
            rows = _reader(islice(self.stream(), start, None), separator)
            quoted = map(_unswallowed, rows) if separator == "\t" else rows
            return _table(quoted, self.source, start, header)
        except csv.Error:
            lines = (line.removesuffix("\n") for line in islice(self.stream(), start, None))
            tabbed = (line.split("\t") for line in lines)
            unquoted = tabbed if separator == "\t" else self.rows(separator, start)
            return _table(unquoted, self.source, start, header)

    def unquoted_table(self, separator: str, start: int) -> Table:
        """Under a header, with the rest of each line in the last column."""
        lines = self.lines()[start:]
        cuts = lines[0].count(separator)
        return _table((line.split(separator, cuts) for line in lines), self.source, start, True)


def _table(rows: Iterator[list[str]], source: str, skipped: int, header: bool) -> Table:
    """Rows of text cells as columns, less blank rows and repeats of the header."""
    head = list(islice(rows, _HEAD_LINES))
    if not any(map(_filled, head)):
        raise InputError(f"{source} is empty")
    top = head.pop(0) if header else []
    width = len(top) if header else max(map(len, head))
    columns: list[list[Any]] = [[] for _ in range(width)]
    numbers: list[Sequence[int]] = []
    number = first = skipped + (2 if header else 1)
    rows = chain(head, rows)
    while batch := list(islice(rows, 1000)):
        kept: Sequence[int] = range(number, number + len(batch))
        number += len(batch)
        even = set(map(len, batch)) == {width}
        flat = list(chain.from_iterable(batch))
        cells: list[Any] = [flat[column::width] for column in range(width)]
        if not even or not all(map(str.strip, cells[0])) or (header and top[0] in cells[0]):
            rows_kept = {
                at: _fit(row, width, f"{source}, row {at}")
                for at, row in zip(kept, batch, strict=True)
                if _filled(row) and row != top
            }
            kept, cells = list(rows_kept), list(zip(*rows_kept.values(), strict=True))
        numbers.append(kept)
        for column, more in zip(columns, cells, strict=False):
            column.extend(_shared(more))
    if header:
        pairs = enumerate(zip(_column_names(top), columns, strict=True), 1)
        named = {name or f"column {i}": cells for i, (name, cells) in pairs if name or any(cells)}
    else:
        named = {str(i): cells for i, cells in enumerate(filter(any, columns), 1)}
    all_kept = sum(map(len, numbers)) == number - first
    places = range(first, number) if all_kept else array("q", chain(*numbers))
    return Table.of_columns(named, source, places, typed=True, header=header)


def _shared(cells: Sequence[object]) -> Iterable[Any]:
    """Where ids or tags repeat, one object for each: less memory, and quicker passes over it."""
    sample = cells[:_HEAD_LINES]
    if len(set(sample)) > len(sample) // 2:
        return cells
    known: dict[Any, Any] = {}
    return map(known.setdefault, cells, cells)


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=separator in ",;|")


def _unswallowed(row: list[str]) -> list[str]:
    """Refuse a cell that is really whole rows, between a stray quote and a later one."""
    for cell in row:
        if "\n" in cell and "\t" in cell:
            lines = "\t".join(row).split("\n")
            if len({line.count("\t") for line in lines if line}) == 1:
                raise csv.Error
    return row


def line_cells(line: str, separator: str) -> list[str]:
    try:
        if '"' in line:
            return next(_reader([line], separator))
    except csv.Error:
        pass
    return [cell.lstrip(" ") for cell in line.removesuffix("\n").split(separator)]


def is_filled(line: str) -> bool:
    """A spreadsheet saves an empty row as its separators."""
    is_comment = line.startswith("#") and not re.match(ERROR_CELL, line)
    return bool(line.strip(" \n\r\xa0" + SEPARATORS)) and not is_comment


def _filled(row: Sequence[str]) -> int:
    return len(list(filter(str.strip, row)))


def _is_data(row: list[str]) -> bool:
    first = next((cell.strip() for cell in row if cell.strip()), "")
    return is_number(first) or is_file_name(first.partition("#")[0])


def _column_names(row: list[str]) -> list[str]:
    """Repeated names are numbered, so that no column is lost."""
    names = [cell.strip() for cell in row]
    counts = Counter(names)
    return [f"{name}_{i}" if name and counts[name] > 1 else name for i, name in enumerate(names, 1)]


def _fit(row: list[str], width: int, where: str) -> list[Any]:
    if "".join(row[width:]).strip():
        raise ExtraCells(
            f"{where}: {len(row)} cells where {width} were expected ({some(row[width:], 1)} is "
            "extra). Put double quotes around text that contains the separator"
        )
    return [*row[:width], *[None] * (width - len(row))]
