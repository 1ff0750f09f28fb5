"""The log of `fairseq-generate`."""

import re
from typing import Any

from annoeval.io.layout import Document, Layout
from annoeval.io.table import Table
from annoeval.io.text import Text


def _matches(document: Document[Text]) -> bool:
    return bool(re.search(rb"(?:^|\n)[HD]-\d+\t", document.content.data[: 2**18]))


def _read(document: Document[Text]) -> Table:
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


LAYOUTS = (Layout("fairseq", Text, _read, _matches),)
