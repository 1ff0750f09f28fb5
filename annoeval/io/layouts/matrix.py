"""A text file of numbers alone."""

import re

from annoeval.io.cells import ERROR_CELL, is_number, most
from annoeval.io.layout import Document, Layout
from annoeval.io.table import Table
from annoeval.io.text import ONE_COLUMN, Text


def _cells(text: Text, line: str) -> list[str]:
    spaced = text.separator == ONE_COLUMN or re.match(r"[-+\d,.eE]+ +[-+\d.]", text.head[0])
    return line.split() if spaced else line.strip().rstrip(text.separator).split(text.separator)


def is_matrix_text(document: Document[Text]) -> bool:
    """Lines of whole numbers that differ in length are images with their tags' numbers."""
    rows = [_cells(document.content, line) for line in document.content.head]
    sample = (cell for row in rows[:20] for cell in row[:50])
    cells = [cell for cell in sample if not re.fullmatch(ERROR_CELL, cell)]
    if not cells or not all(map(is_number, cells)):
        return False
    return len(set(map(len, rows))) == 1 or not all(map(str.isdigit, cells))


def _read(document: Document[Text]) -> Table:
    text = document.content
    rows = {number: _cells(text, line) for number, line in text.filled_lines().items()}
    top, first = next(iter(rows.items()), (0, []))
    for number, row in rows.items():
        if len(row) != len(first):
            raise text.unexpected(number, f"{len(first)} numbers")
    if len(first) > 2 and first == [str(column) for column in range(len(first))]:
        del rows[top]  # pandas' header
    columns = {str(at): list(cells) for at, cells in enumerate(zip(*rows.values(), strict=True), 1)}
    return Table.of_columns(columns, text.source, list(rows), unit="line", typed=True, header=False)


def _matches(document: Document[Text]) -> bool:
    return not document.numbers_columns and is_matrix_text(document)


def _resembles(document: Document[Text]) -> bool:
    text = document.content
    rows = (_cells(text, line)[:50] for line in text.head[:20])
    scores = (all(map(is_number, row)) and not all(map(str.isdigit, row)) for row in rows)
    return not document.numbers_columns and most(scores)


LAYOUTS = (Layout("matrix", Text, _read, _matches, general=True, resembles=_resembles),)
