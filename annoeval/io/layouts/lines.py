"""Captions in lines of text: one image a line, perhaps after its id."""

import re

from annoeval.errors import InputError
from annoeval.io.cells import is_sure_id, most
from annoeval.io.layout import Document, Layout, each_line, line_table
from annoeval.io.layouts.table import is_tabular
from annoeval.io.table import Table
from annoeval.io.text import ONE_COLUMN, Text

_ID = r'[^\s,;|":]*[\d.][^\s,;|":]*'
_ID_LINE = rf"\s*(?:[Ii]mage )?({_ID})(?:\s*(?:[,;|:]|[=-]>)\s*|\s|$)(.*)"
_TITLE_LINES = 3


def _is_lines(document: Document[Text]) -> bool:
    return not is_tabular(document.content) and not document.numbers_columns


def _read_lines(document: Document[Text]) -> Table:
    text = document.content
    lines = text.lines()
    if text.is_table:  # One column, which has quotes around any comma.
        lines = ["".join(row) for row in text.rows(ONE_COLUMN)]
    return Table.bare(text.source, lines, unit="line")


def _starts(text: Text) -> list[str]:
    """Each line's first word, if it has a digit or a dot."""
    found = (re.fullmatch(_ID_LINE, line) for line in text.head)
    return [match[1] if match and "#" not in match[1] else "" for match in found]


def _is_id_lines(document: Document[Text]) -> bool:
    """Below any title, every line starts with a file name or a code."""
    sure = list(map(is_sure_id, _starts(document.content)))
    title = sure.index(True) if True in sure[: _TITLE_LINES + 1] else len(sure)
    enough = len(sure) > 2 * title
    return enough and all(sure[title:]) and _is_lines(document) and not document.header


def _has_numbers(document: Document[Text]) -> bool:
    """`2 dogs run` may be image 2, or a caption."""
    starts = _starts(document.content)
    return _is_lines(document) and most(re.search(r"\d|\.\w{3}", start) for start in starts)


def _read_id_lines(document: Document[Text]) -> Table:
    text = document.content
    rows = each_line(text, _ID_LINE, "an image and then its caption", titled=True)
    table = line_table(text, rows, "id", "value", header=False)
    if not any(table["value"]):
        raise InputError(f"{text.source} holds ids or file names, but no captions")
    quoted = re.compile(r'"([^"]*(?:""[^"]*)*)"').fullmatch
    texts = [m[1].replace('""', '"') if (m := quoted(cell)) else cell for cell in table["value"]]
    ids = [re.sub(r"^\[?(\d+)[.)\]]$", r"\1", cell) for cell in table["id"]]  # `1.` or `[1]`.
    return table.with_columns({"id": ids, "value": texts})


LAYOUTS = (
    Layout("lines", Text, _read_lines, _is_lines, general=True),
    Layout("id-lines", Text, _read_id_lines, _is_id_lines, resembles=_has_numbers),
)
