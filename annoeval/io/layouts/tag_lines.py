"""Tags in text without a header: lists, matrices, and the lines that particular tools write."""

import re
from collections.abc import Callable
from typing import Any

from annoeval.errors import InputError, option
from annoeval.io.cells import ERROR_CELL, Scored, is_mark, is_number, is_sure_id, most
from annoeval.io.choices import NO_SEPARATOR, unclear
from annoeval.io.layout import Document, Layout, each_line, for_task, id_table, line_table
from annoeval.io.table import Table
from annoeval.io.text import ONE_COLUMN, Text, line_cells

Lines = Document[Text]
_RAM = "Image Tags:"
_FASTTEXT = "__label__"
_IMAGECLEF = r"(\S+)((?: +[-\d.eE]+ [01](?!\S)){2,}) *"
_NUMBER = r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?"
# Where TREC's second field is 0 and not Q0, only the run's name tells it from a matrix.
_RUN = (
    rf"\s*(\S+)\s+(?:[Qq]0|0(?=(?:\s+\S+){{3}}\s+[^-\d.\s]))\s+(\S+)\s+{_NUMBER}\s+(\S+)(?:\s.*)?"
)
_QREL = r"\s*(\S+)\s+[Qq]?0\s+(\S+)\s+([-+]?\d+)\s*"
_EXTREME_SIZES = r"\d{1,9} \d{1,9}( \d{1,9})?"
_EXTREME = r"\s*(?!\s)(\d+(?:, ?\d+)*(?!\S))?((?:\s*\d+:\S+(?!\S))*)\s*"


def _cells(text: Text, line: str) -> list[str]:
    if text.separator == ONE_COLUMN:
        return line.split()
    cells = [cell.strip() for cell in line_cells(line, text.separator)]
    return cells[:1] + list(filter(None, cells[1:]))


def _head(document: Lines) -> list[list[str]]:
    return [_cells(document.content, line)[:51] for line in document.content.head]


def _rows(text: Text, fits: Callable[[int], bool] = bool, expected: str = "") -> dict[int, Any]:
    """The cells of each line, by its number. How many they are must be what `fits`."""
    rows = {number: _cells(text, line) for number, line in text.filled_lines().items()}
    for number, row in rows.items():
        if not fits(len(row)):
            raise text.unexpected(number, expected)
    return rows


def _is_lists(document: Lines) -> bool:
    """`image,tag,tag`. Only a sure id shows that spaces take the commas' place."""
    text = document.content
    if not text.head or document.numbers_columns or _is_matrix(document):
        return False
    return text.separator != ONE_COLUMN or all(is_sure_id(row[0]) for row in _head(document))


def _read_lists(document: Lines) -> Table:
    text, rows = document.content, _rows(document.content)
    widths = set(map(len, rows.values()))
    is_regular = len(widths) == 1 and min(widths) > 1
    if is_regular and all(is_number(cell) for row in rows.values() for cell in row[1:]):
        printed = {number: (row[0], _printed(row[1:])) for number, row in rows.items()}
        # A lone `1,2` may as well be two tags.
        if min(widths) > 2 or any("." in row[1] for row in rows.values()):
            return id_table(text, printed)
    for number, row in rows.items():
        if scores := [cell for cell in row[1:] if not cell.isalnum() and is_number(cell)]:
            columns = f"{option('id-field', 1)} if these are columns"
            lines = f"{option(str(document.layout_option), 'lines')} if the lines have no ids"
            seen = f"{scores[0]!r} may be a score or a tag"
            raise unclear(f"{text.source}, line {number}", seen, columns, lines)
    # One cell may join tags in another way, as in `1,sea;dog`. Then the tag reader splits it.
    joined = max(widths, default=0) <= 2
    cells = {n: (row[0], "".join(row[1:]) if joined else row[1:]) for n, row in rows.items()}
    return id_table(text, cells)


def _printed(numbers: list[str]) -> str:
    """As a printed list, which the tag reader knows may be a row of a matrix."""
    return f"[{' '.join(numbers).replace(',', '.')}]"


def _are_votes(rows: list[list[str]]) -> bool:
    """`image tag score tag score`, where the tags are not numbers of the scores' kind."""
    tags, scores = ([cell for row in rows for cell in row[at::2]] for at in (1, 2))
    numbered = all(map(str.isdigit, tags)) and not all(re.fullmatch(r"-?\d+", s) for s in scores)
    are_paired = all(len(row) % 2 for row in rows) and all(map(is_number, scores))
    return are_paired and (numbered or not all(map(is_number, tags)))


def _is_votes(document: Lines) -> bool:
    return _are_votes(_head(document)) and not document.header and not _counts_up(document)


def _resembles_votes(document: Lines) -> bool:
    rows = _head(document)
    are_marked = all(len(row) == 3 and is_mark(row[2]) for row in rows)  # `image,cat,yes`
    return are_marked or most(len(row) > 1 and _are_votes([row]) for row in rows)


def _read_votes(document: Lines) -> Table:
    rows = _rows(document.content, lambda width: width % 2 == 1, "`image tag score`")
    cells = {number: (row[0], Scored(row[1::2], row[2::2])) for number, row in rows.items()}
    return id_table(document.content, cells)


def _counts_up(document: Lines) -> bool:
    """An image's first two lines end in 1 and 2, which may be ranks or scores."""
    rows = _head(document)[:2]
    return [row[2:] for row in rows] == [["1"], ["2"]] and rows[0][0] == rows[1][0]


def _read_ranked(document: Lines) -> Table:
    rows = _rows(document.content, lambda width: width == 3, "`image tag rank`")
    return line_table(document.content, rows, "image_id", "tag", "rank")


def _is_ram_output(document: Lines) -> bool:
    return any(line.startswith(_RAM) for line in document.content.head)


def _has_no_ids(document: Lines) -> bool:
    """A word that starts one line is a tag in another."""
    rows = _head(document)
    starts = {row[0] for row in rows if not is_number(row[0])}
    return document.content.separator != ONE_COLUMN and any(starts & {*row[1:]} for row in rows)


def _read_lines(document: Lines) -> Table:
    lines = document.content.lines()
    printed = [line.removeprefix(_RAM) for line in lines if line.startswith(_RAM)]
    return Table.bare(document.source, printed or lines, unit="line")


def _numbers(text: Text, line: str) -> list[str]:
    """The cells in a row of a matrix."""
    spaced = text.separator == ONE_COLUMN or re.match(r"[-+\d,.eE]+ +[-+\d.]", text.head[0])
    return line.split() if spaced else line.strip().rstrip(text.separator).split(text.separator)


def _is_matrix(document: Lines) -> bool:
    """Lines of whole numbers that differ in length are images with their tags' numbers."""
    rows = [_numbers(document.content, line) for line in document.content.head]
    sample = (cell for row in rows[:20] for cell in row[:50])
    cells = [cell for cell in sample if not re.fullmatch(ERROR_CELL, cell)]
    if document.numbers_columns or not cells or not all(map(is_number, cells)):
        return False
    return len(set(map(len, rows))) == 1 or not all(map(str.isdigit, cells))


def _resembles_matrix(document: Lines) -> bool:
    rows = (_numbers(document.content, line)[:50] for line in document.content.head[:20])
    scores = (all(map(is_number, row)) and not all(map(str.isdigit, row)) for row in rows)
    return not document.numbers_columns and most(scores)


def _read_matrix(document: Lines) -> Table:
    text = document.content
    rows = {number: _numbers(text, line) for number, line in text.filled_lines().items()}
    top, first = next(iter(rows.items()), (0, []))
    for number, row in rows.items():
        if len(row) != len(first):
            raise text.unexpected(number, f"{len(first)} numbers")
    if len(first) > 2 and first == [str(column) for column in range(len(first))]:
        del rows[top]  # pandas' header
    columns = {str(at): list(cells) for at, cells in enumerate(zip(*rows.values(), strict=True), 1)}
    return Table.of_columns(columns, text.source, list(rows), unit="line", typed=True, header=False)


def _is_imageclef(document: Lines) -> bool:
    lines = [re.fullmatch(_IMAGECLEF, line) for line in document.content.head]
    return all(lines) and any("." in line[2] and "." not in line[1][:2] for line in lines if line)


def _read_imageclef(document: Lines) -> Table:
    """A run of its photo annotation tasks: an image, then a score and a decision per concept."""
    rows = each_line(document.content, _IMAGECLEF, "an image, and pairs of a score and a decision")
    if len({len(pairs.split()) for _, pairs in rows.values()}) > 1:
        raise InputError(
            f"{document.source}: each image has scores for its own list of concepts, which the "
            "file does not name. Write each line as `image tag score tag score ...`"
        )
    scores = {at: (image, _printed(pairs.split()[::2])) for at, (image, pairs) in rows.items()}
    note = f"{document.source}: its scores are read, and not its decisions"
    return id_table(document.content, scores, notes=(note,))


def _is_run(document: Lines) -> bool:
    return any(re.fullmatch(_RUN, line) for line in document.content.head[:3])


def _is_qrels(document: Lines) -> bool:
    head = document.content.head
    cells = {cell for line in head for cell in line.split()[1:]}
    only_marks = cells <= {"0", "1", "-1"} and len(head) > 1  # Then it is a matrix.
    return bool(head) and not only_marks and all(re.fullmatch(_QREL, line) for line in head)


def _resembles_qrels(document: Lines) -> bool:
    found = (re.fullmatch(_QREL, line) for line in document.content.head[:3])
    return any(match and not match[2].isdigit() for match in found)


def _trec(grammar: str, expected: str, **facts: Any) -> Callable[[Lines], Table]:
    """The query takes the image's place, and the document the tag's."""

    def read(document: Lines) -> Table:
        text, names = document.content, ("query_id", "tag", "score")
        rows = each_line(text, grammar, expected, titled=True)
        return line_table(text, rows, *names, separator=NO_SEPARATOR, **facts)

    return read


def _is_fasttext(document: Lines) -> bool:
    words = " ".join(document.content.head).split()
    return not document.header and any(word.startswith(_FASTTEXT) for word in words)


def _read_fasttext(document: Lines) -> Table:
    """Its training files and predictions. A line is an image, even if it is blank."""
    lines = [line.split() for line in document.content.lines()]
    cells: list[Any] = [
        [word.removeprefix(_FASTTEXT) for word in words if word.startswith(_FASTTEXT)]
        for words in lines
    ]
    # `predict-prob` prints a probability after each label, and nothing else.
    scored = [Scored(tags, words[1::2]) for tags, words in zip(cells, lines, strict=True)]
    are_paired = all(len(words) == 2 * len(tags) for tags, words in zip(cells, lines, strict=True))
    has_scores = are_paired and all(is_number(word) for cell in scored for word in cell.scores)
    return Table.bare(document.source, scored if has_scores else cells, unit="line")


def _is_extreme(document: Lines) -> bool:
    lines = document.content.head
    body = lines[1:] if lines and re.fullmatch(_EXTREME_SIZES, lines[0]) else lines
    return any(":" in line for line in body) and all(re.fullmatch(_EXTREME, line) for line in body)


def _read_extreme(document: Lines) -> Table:
    """The Extreme Classification Repository's files, in which labels are numbers from 0.

    A data file has `points features labels`, and then lines of `label,label feature:value ...`.
    A sparse matrix has `points labels`, and then lines of `label:score ...`.
    """
    source, lines = document.source, document.content.lines()
    is_sized = re.fullmatch(_EXTREME_SIZES, lines[0].strip())
    sizes, first = (list(map(int, lines.pop(0).split())), 2) if is_sized else ([], 1)
    if sizes and (len(lines) < sizes[0] or "".join(lines[sizes[0] :]).strip()):
        raise InputError(f"{source} has {len(lines):,} rows, but its first line says {sizes[0]:,}")
    cells: list[Any] = []
    for number, line in enumerate(lines[: sizes[0]] if sizes else lines, first):
        if not (found := re.fullmatch(_EXTREME, line)):
            raise document.content.unexpected(number, "labels")
        if len(sizes) == 3 or (not sizes and (found[1] or line.startswith(" "))):
            cells.append([int(label) for label in (found[1] or "").replace(",", " ").split()])
        else:
            pairs = (pair.split(":", 1) for pair in found[2].split())
            cells.append([(int(label), score) for label, score in pairs])
    numbers, labels = range(first, first + len(cells)), range(sizes[-1] if sizes else 0)
    return Table.bare(source, cells, numbers=numbers, unit="line", vocabulary=labels)


_read_qrels = _trec(_QREL, "`query 0 tag grade`", coding="trec")
_OF_TAGS = (
    Layout("id-lines", Text, _read_lists, _is_lists, general=True),
    Layout("tagvotes", Text, _read_votes, _is_votes, resembles=_resembles_votes),
    Layout("ranked", Text, _read_ranked, resembles=_counts_up),
    Layout("lines", Text, _read_lines, _is_ram_output, resembles=_has_no_ids),
    Layout("matrix", Text, _read_matrix, _is_matrix, general=True, resembles=_resembles_matrix),
    Layout("imageclef", Text, _read_imageclef, _is_imageclef),
    Layout("trec-run", Text, _trec(_RUN, "`query Q0 tag rank score name`"), _is_run),
    Layout("trec-qrels", Text, _read_qrels, _is_qrels, resembles=_resembles_qrels),
    Layout("fasttext", Text, _read_fasttext, _is_fasttext),
    Layout("extreme", Text, _read_extreme, _is_extreme),
)
LAYOUTS = for_task("tags", _OF_TAGS)
