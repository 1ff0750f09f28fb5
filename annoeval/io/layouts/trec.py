"""TREC runs and qrels. The query takes the image's place, and the document the tag's."""

import re
from dataclasses import replace

from annoeval.io.choices import NO_SEPARATOR
from annoeval.io.layout import Document, Layout, each_line, line_table
from annoeval.io.table import Table
from annoeval.io.text import Text

_NUMBER = r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?"
# Where the second field is 0 and not Q0, only the run's name tells it from a matrix.
_RUN = (
    rf"\s*(\S+)\s+(?:[Qq]0|0(?=(?:\s+\S+){{3}}\s+[^-\d.\s]))\s+(\S+)\s+{_NUMBER}\s+(\S+)(?:\s.*)?"
)
_QREL = r"\s*(\S+)\s+[Qq]?0\s+(\S+)\s+([-+]?\d+)\s*"


def _is_run(document: Document[Text]) -> bool:
    return any(re.fullmatch(_RUN, line) for line in document.content.head[:3])


def _is_qrels(document: Document[Text]) -> bool:
    head = document.content.head
    cells = {cell for line in head for cell in line.split()[1:]}
    only_marks = cells <= {"0", "1", "-1"} and len(head) > 1  # Then it is a matrix.
    return bool(head) and not only_marks and all(re.fullmatch(_QREL, line) for line in head)


def _resembles_qrels(document: Document[Text]) -> bool:
    lines = document.content.head[:3]
    found = (re.fullmatch(_QREL, line) for line in lines)
    return any(match and not match[2].isdigit() for match in found)


def _table(text: Text, grammar: str, expected: str) -> Table:
    rows = each_line(text, grammar, expected, titled=True)
    return line_table(text, rows, "query_id", "tag", "score", separator=NO_SEPARATOR)


def _read_run(document: Document[Text]) -> Table:
    return _table(document.content, _RUN, "`query Q0 tag rank score name`")


def _read_qrels(document: Document[Text]) -> Table:
    return replace(_table(document.content, _QREL, "`query 0 tag grade`"), coding="trec")


LAYOUTS = (
    Layout("trec-run", Text, _read_run, _is_run),
    Layout("trec-qrels", Text, _read_qrels, _is_qrels, resembles=_resembles_qrels),
)
