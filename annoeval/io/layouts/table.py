"""Separated text: cells under a header, or with none in columns called 1, 2 and so on."""

import re

from annoeval.io.cells import is_mark, is_number, is_sure_id
from annoeval.io.layout import Document, Layout
from annoeval.io.table import Table, plain_name
from annoeval.io.text import ONE_COLUMN, Header, Text


def _top(text: Text) -> tuple[list[str], list[list[str]]]:
    """The first full row, and the filled rows below it."""
    first, *rest = text.top_rows(text.separator)[text.first_full_row() :]
    return first, [row for row in rest if any(row)]


def _has_header(document: Document[Text]) -> bool:
    """A row of known names, or else a first row that holds no id and no number."""
    text = document.content
    if document.header or document.numbers_columns or not text.head:
        return bool(document.header)
    first, rest = _top(text)
    is_regular = all(len(row) == len(first) for row in rest[:3])
    if not first[0] and len(first) > 1 and is_regular:  # pandas leaves its index unnamed.
        return True
    if any(map(is_number, first)) or is_sure_id(first[0].partition("#")[0]):
        return False
    if document.task == "tags":  # Else `a,cat,sky` is an image with its tags.
        values = [cell for row in rest for cell in row[1:] if cell.strip()]
        return bool(values) and all(is_number(cell) or is_mark(cell) for cell in values)
    if document.task in ("captions", "rows"):  # Else these are lines.
        has_sentence = any(cell.count(" ") > 1 for cell in first)
        return is_tabular(text) and is_regular and not has_sentence
    return True


def _may_have_header(document: Document[Text]) -> bool:
    """Such as `blip_caption` above plain lines, or `pic,guess` above numbered images."""
    text = document.content
    if len(text.head) < 2:
        return False
    if document.task == "tags":
        first, rest = _top(text)
        numbered = [any(map(str.isdigit, row[0])) for row in rest]
        return len(first) > 1 and not re.search(r"\d", "".join(first)) and all(numbered)
    if text.head[0].strip() == "0":  # The name that pandas gives a list.
        return True
    words = text.head[0].replace("_", " ").split()
    is_name = " " not in text.head[0] or (text.is_table and len(words) < 3)
    return is_name and any(plain_name(word) in document.known for word in words)


def _header(document: Document[Text]) -> Header:
    return document.header or Header(document.content.separator, document.content.first_full_row())


def _read(document: Document[Text]) -> Table:
    return document.content.table(*_header(document), header=True)


def _read_unquoted(document: Document[Text]) -> Table:
    return document.content.unquoted_table(*_header(document))


def _is_headless(document: Document[Text]) -> bool:
    text = document.content
    if document.numbers_columns or document.task in ("tags", "rows"):  # They have other layouts.
        return document.numbers_columns
    return document.task != "captions" or is_tabular(text)


def is_tabular(text: Text) -> bool:
    return text.is_table and text.separator != ONE_COLUMN


def _read_headless(document: Document[Text]) -> Table:
    text = document.content
    return text.table(text.separator, text.first_full_row(), header=False)


LAYOUTS = (
    Layout("table", Text, _read, _has_header, resembles=_may_have_header),
    Layout("headless", Text, _read_headless, _is_headless, general=True),
    Layout("unquoted", Text, _read_unquoted),
)
