"""The Extreme Classification Repository's files, in which labels are numbers from 0.

A data file has `points features labels`, and then lines of `label,label feature:value ...`.
A sparse matrix has `points labels`, and then lines of `label:score ...`.
"""

import re
from typing import Any

from annoeval.errors import InputError
from annoeval.io.layout import Document, Layout
from annoeval.io.table import Table
from annoeval.io.text import Text

_SIZES = r"\d{1,9} \d{1,9}( \d{1,9})?"
_LINE = r"\s*(?!\s)(\d+(?:, ?\d+)*(?!\S))?((?:\s*\d+:\S+(?!\S))*)\s*"


def _matches(document: Document[Text]) -> bool:
    lines = document.content.head
    sized = bool(lines) and re.fullmatch(_SIZES, lines[0])
    body = lines[1:] if sized else lines
    return any(":" in line for line in body) and all(re.fullmatch(_LINE, line) for line in body)


def _read(document: Document[Text]) -> Table:
    source, lines = document.source, document.content.lines()
    sizes = list(map(int, lines.pop(0).split())) if re.fullmatch(_SIZES, lines[0].strip()) else []
    first = 2 if sizes else 1
    if sizes and (len(lines) < sizes[0] or "".join(lines[sizes[0] :]).strip()):
        raise InputError(f"{source} has {len(lines):,} rows, but its first line says {sizes[0]:,}")
    cells: list[Any] = []
    for number, line in enumerate(lines[: sizes[0]] if sizes else lines, first):
        if not (found := re.fullmatch(_LINE, line)):
            raise document.content.unexpected(number, "labels")
        if len(sizes) == 3 or (not sizes and (found[1] or line.startswith(" "))):
            cells.append([int(label) for label in (found[1] or "").replace(",", " ").split()])
        else:
            pairs = (pair.split(":", 1) for pair in found[2].split())
            cells.append([(int(label), score) for label, score in pairs])
    numbers, labels = range(first, first + len(cells)), range(sizes[-1] if sizes else 0)
    return Table.bare(source, cells, numbers=numbers, unit="line", vocabulary=labels)


LAYOUTS = (Layout("extreme", Text, _read, _matches),)
