"""Tags in lines without a header: RAM's and ImageCLEF's lists, tagvotes, and RAM's printout."""

import re
from collections.abc import Iterable

from annoeval.errors import InputError, option
from annoeval.io.cells import is_mark, is_number, is_sure_id, most
from annoeval.io.layout import Document, Layout, line_table
from annoeval.io.layouts.matrix import is_matrix_text
from annoeval.io.table import Table
from annoeval.io.tag_cells import Scored
from annoeval.io.text import ONE_COLUMN, Text, line_cells

_RAM = "Image Tags:"


def _cells(text: Text, line: str) -> list[str]:
    if text.separator == ONE_COLUMN:
        return line.split()
    cells = [cell.strip() for cell in line_cells(line, text.separator)]
    return cells[:1] + list(filter(None, cells[1:]))


def _head(text: Text) -> list[list[str]]:
    return [_cells(text, line)[:51] for line in text.head]


def _rows(text: Text) -> dict[int, list[str]]:
    return {number: _cells(text, line) for number, line in text.filled_lines().items()}


def _is_lists(document: Document[Text]) -> bool:
    """`image,tag,tag`. Only a sure id shows that spaces take the commas' place."""
    text = document.content
    if not text.head or document.numbers_columns or is_matrix_text(document):
        return False
    return text.separator != ONE_COLUMN or all(is_sure_id(row[0]) for row in _head(text))


def _read_lists(document: Document[Text]) -> Table:
    text, rows = document.content, _rows(document.content)
    widths = set(map(len, rows.values()))
    is_regular = len(widths) == 1 and min(widths) > 1
    if is_regular and all(is_number(cell) for row in rows.values() for cell in row[1:]):
        # As printed lists, which the tag reader knows may be rows of a matrix.
        printed = {
            n: (row[0], f"[{' '.join(row[1:]).replace(',', '.')}]") for n, row in rows.items()
        }
        if min(widths) > 2 or any("." in cell for _, cell in printed.values()):
            return line_table(text, printed, "id", "value", header=False)
    for number, row in rows.items():
        if scores := [cell for cell in row[1:] if not cell.isalnum() and is_number(cell)]:
            raise InputError(
                f"{text.source}, line {number}: cannot tell whether {scores[0]!r} is a score or a "
                f"tag. If these are columns, pass {option('id-field', 1)}; if each line is one "
                f"image's tags with no id, pass {option(document.layout_option, 'lines')}"
            )
    # One cell may join tags in another way, as in `1,sea;dog`. Then the tag reader splits it.
    joined = all(len(row) <= 2 for row in rows.values())
    cells = {n: (row[0], "".join(row[1:]) if joined else row[1:]) for n, row in rows.items()}
    return line_table(text, cells, "id", "value", header=False)


def _is_vote(row: list[str]) -> bool:
    return len(row) % 2 == 1 and all(map(is_number, row[2::2]))


def _are_votes(rows: Iterable[list[str]]) -> bool:
    """`image tag score tag score`, where the tags are not numbers of the scores' kind."""
    rows = list(rows)
    tags, scores = ([cell for row in rows for cell in row[at::2]] for at in (1, 2))
    numbered = all(map(str.isdigit, tags)) and not all(re.fullmatch(r"-?\d+", s) for s in scores)
    return all(map(_is_vote, rows)) and (numbered or not all(map(is_number, tags)))


def _resembles_votes(document: Document[Text]) -> bool:
    rows = _head(document.content)
    are_marked = all(len(row) == 3 and is_mark(row[2]) for row in rows)  # `image,cat,yes`
    return are_marked or most(len(row) > 1 and _are_votes([row]) for row in rows)


def _read_votes(document: Document[Text]) -> Table:
    text, cells = document.content, {}
    for number, row in _rows(text).items():
        if len(row) % 2 == 0:
            raise text.unexpected(number, "`image tag score`")
        cells[number] = row[0], Scored(row[1::2], row[2::2])
    return line_table(text, cells, "id", "value", header=False)


def _counts_up(document: Document[Text]) -> bool:
    """An image's first two lines end in 1 and 2, which may be ranks or scores."""
    rows = _head(document.content)[:2]
    return [row[2:] for row in rows] == [["1"], ["2"]] and rows[0][0] == rows[1][0]


def _read_ranked(document: Document[Text]) -> Table:
    text, rows = document.content, _rows(document.content)
    for number, row in rows.items():
        if len(row) != 3:
            raise text.unexpected(number, "`image tag rank`")
    return line_table(text, rows, "image_id", "tag", "rank")


def _has_no_ids(document: Document[Text]) -> bool:
    """A word that starts one line is a tag in another."""
    rows = _head(document.content)
    starts = {row[0] for row in rows if not is_number(row[0])}
    return document.content.separator != ONE_COLUMN and any(starts & {*row[1:]} for row in rows)


def _read_lines(document: Document[Text]) -> Table:
    lines = document.content.lines()
    if any(line.startswith(_RAM) for line in lines):
        lines = [line.removeprefix(_RAM) for line in lines if line.startswith(_RAM)]
    return Table.bare(document.source, lines, unit="line")


def _is_ram_output(document: Document[Text]) -> bool:
    return any(line.startswith(_RAM) for line in document.content.head)


def _is_votes(document: Document[Text]) -> bool:
    return _are_votes(_head(document.content)) and not document.header and not _counts_up(document)


LAYOUTS = (
    Layout("id-lines", Text, _read_lists, _is_lists, general=True),
    Layout("tagvotes", Text, _read_votes, _is_votes, resembles=_resembles_votes),
    Layout("ranked", Text, _read_ranked, resembles=_counts_up),
    Layout("lines", Text, _read_lines, _is_ram_output, resembles=_has_no_ids),
)
