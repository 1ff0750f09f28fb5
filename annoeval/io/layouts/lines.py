"""Text as separated cells, with or without a header, or as lines that each hold a caption."""

import re
from typing import Any

from annoeval.errors import InputError, option
from annoeval.io.cells import is_mark, is_number, is_sure_id, most
from annoeval.io.layout import Document, Layout, each_line, for_task, id_table
from annoeval.io.table import Table
from annoeval.io.text import ONE_COLUMN, ExtraCells, Header, Text

Lines = Document[Text]
_ID = r'[^\s,;|":]*[\d.][^\s,;|":]*'
_ID_LINE = rf"\s*(?:[Ii]mage )?({_ID})(?:\s*(?:[,;|:]|[=-]>)\s*|\s|$)(.*)"
_TITLE_LINES = 3
# Flickr's `name.jpg#0`. A language may come before the number, as in `name.jpg#zhc#0`.
_FLICKR = r'\s*([^\s#,;|"]+)(?:#\w+)?#\d+(?:[\t ,;|]|$)([^\t]*)\t*'
# At the start of a line, a file name may hold spaces, or follow a row number.
_FIRST_FILE = (
    r'(?i)\s*(?!\s)(?:\d+[\t,;|] *(?=\S+\.\w))?"?([^\t,;|"]*?\.(?:jpe?g|png|gif|bmp|webp|tiff?))'
    r'(?=[\s,;|"#]|_\d+[\s,;|"]|$)'
)
_FIRST_WORD = r'\s*"?([^\s,;|"#]*\d[^\s,;|"#]*)'


def _top(text: Text) -> tuple[list[str], list[list[str]]]:
    """The first full row, and the filled rows below it."""
    first, *rest = text.top_rows(text.separator)[text.first_full_row() :]
    return first, [row for row in rest if any(row)]


def _has_header(document: Lines) -> bool:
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
        return _has_columns(text) and is_regular and not has_sentence
    return True


def _may_have_header(document: Lines) -> bool:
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
    return is_name and any(map(document.knows, words))


def _header(document: Lines) -> Header:
    return document.header or Header(document.content.separator, document.content.first_full_row())


def _read_table(document: Lines) -> Table:
    try:
        return document.content.table(*_header(document), header=True)
    except ExtraCells as error:
        if not document.layout_option:
            raise
        fix = option(document.layout_option, "unquoted")
        raise InputError(f"{error}, or if it is all in the last column, pass {fix}") from None


def _has_columns(text: Text) -> bool:
    return text.is_table and text.separator != ONE_COLUMN


def _is_headless(document: Lines) -> bool:
    if document.numbers_columns or document.task in ("tags", "rows"):  # They have other layouts.
        return document.numbers_columns
    return document.task != "captions" or _has_columns(document.content)


def _read_headless(document: Lines) -> Table:
    text = document.content
    return text.table(text.separator, text.first_full_row(), header=False)


def _is_lines(document: Lines) -> bool:
    return not _has_columns(document.content) and not document.numbers_columns


def _read_lines(document: Lines) -> Table:
    text = document.content
    # A table of one column has quotes around any comma.
    lines = list(map("".join, text.rows(ONE_COLUMN))) if text.is_table else text.lines()
    return Table.bare(text.source, lines, unit="line")


def _starts(text: Text) -> list[str]:
    """Each line's first word, if it has a digit or a dot."""
    found = (re.fullmatch(_ID_LINE, line) for line in text.head)
    return [match[1] if match and "#" not in match[1] else "" for match in found]


def _has_ids(document: Lines) -> bool:
    """Below any title, every line starts with a file name or a code."""
    sure = list(map(is_sure_id, _starts(document.content)))
    title = sure.index(True) if True in sure[: _TITLE_LINES + 1] else len(sure)
    enough = len(sure) > 2 * title
    return enough and all(sure[title:]) and _is_lines(document) and not document.header


def _may_have_ids(document: Lines) -> bool:
    """`2 dogs run` may be image 2, or a caption."""
    starts = _starts(document.content)
    return _is_lines(document) and most(re.search(r"\d|\.\w{3}", start) for start in starts)


def _read_id_lines(document: Lines) -> Table:
    text = document.content
    table = id_table(text, each_line(text, _ID_LINE, "an image and then its caption", titled=True))
    if not any(table["value"]):
        raise InputError(f"{text.source} holds ids or file names, but no captions")
    quoted = re.compile(r'"([^"]*(?:""[^"]*)*)"').fullmatch
    texts = [m[1].replace('""', '"') if (m := quoted(cell)) else cell for cell in table["value"]]
    ids = [re.sub(r"^\[?(\d+)[.)\]]$", r"\1", cell) for cell in table["id"]]  # `1.` or `[1]`.
    return table.with_columns({"id": ids, "value": texts})


def _flickr_lines(document: Lines) -> list[bool]:
    is_csv = document.content.suffix == ".csv"  # It has quotes.
    return [not is_csv and bool(re.fullmatch(_FLICKR, line)) for line in document.content.head]


def _is_flickr(document: Lines) -> bool:
    fits = _flickr_lines(document)
    return any(fits[:_TITLE_LINES]) and all(fits[fits.index(True) :]) and not document.header


def _read_flickr(document: Lines) -> Table:
    text = document.content
    return id_table(text, each_line(text, _FLICKR, "`name.jpg#0` and a caption", titled=True))


def _is_fairseq(document: Lines) -> bool:
    return bool(re.search(rb"(?:^|\n)[HD]-\d+\t", document.content.data[: 2**18]))


def _read_fairseq(document: Lines) -> Table:
    """Lines come in batch order. The first hypothesis is the best, and D is H detokenized."""
    found: dict[str, dict[int, str]] = {"T": {}, "H": {}, "D": {}}
    for line in document.content.lines():
        if start := re.match(r"([THD])-(\d{1,18})\t", line):
            rest = line[start.end() :]
            caption = rest if start[1] == "T" else rest.partition("\t")[2]
            found[start[1]].setdefault(int(start[2]), caption)
    predictions = found["H"] | found["D"]
    ids = sorted(predictions)
    columns: dict[str, list[Any]] = {"prediction": [predictions[i] for i in ids]}
    if ids != list(range(len(ids))):  # Every row of a data set, in order, needs no ids.
        columns["id"] = ids
    if found["T"]:
        columns["reference"] = [found["T"].get(i) for i in ids]
    return Table.of_columns(columns, document.source, ids, unit="sentence")


def _is_whole_lines(document: Lines) -> bool:
    return not document.numbers_columns


def _read_first_words(document: Lines) -> Table:
    """Any lines that start with their image, for a task that needs no more of them than that."""
    lines, ids = document.content.filled_lines(), []
    for number, line in lines.items():
        if not (first := re.match(_FIRST_FILE, line) or re.match(_FIRST_WORD, line)):
            expected = "an image's id or file name first, or a header with image_id"
            raise document.content.unexpected(number, expected)
        ids.append(first[1])
    return Table.bare(document.source, [*lines.values()], ids, numbers=list(lines), unit="line")


_OF_CAPTIONS = (
    Layout("lines", Text, _read_lines, _is_lines, general=True),
    Layout("id-lines", Text, _read_id_lines, _has_ids, resembles=_may_have_ids),
    Layout("flickr", Text, _read_flickr, _is_flickr, resembles=lambda d: most(_flickr_lines(d))),
    Layout("fairseq", Text, _read_fairseq, _is_fairseq),
)
LAYOUTS = (
    Layout("table", Text, _read_table, _has_header, resembles=_may_have_header),
    Layout("headless", Text, _read_headless, _is_headless, general=True),
    Layout("unquoted", Text, lambda d: d.content.unquoted_table(*_header(d))),
    *for_task("captions", _OF_CAPTIONS),
    Layout("id-lines", Text, _read_first_words, _is_whole_lines, ["rows"], general=True),
)
