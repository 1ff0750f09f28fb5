"""Runs of ImageCLEF's photo annotation tasks: an image, then a score and a decision per concept."""

import re

from annoeval.errors import InputError
from annoeval.io.layout import Document, Layout, each_line, line_table
from annoeval.io.table import Table
from annoeval.io.text import Text

_LINE = r"(\S+)((?: +[-\d.eE]+ [01](?!\S)){2,}) *"


def _matches(document: Document[Text]) -> bool:
    lines = [re.fullmatch(_LINE, line) for line in document.content.head]
    return all(lines) and any("." in line[2] and "." not in line[1][:2] for line in lines if line)


def _read(document: Document[Text]) -> Table:
    rows = each_line(document.content, _LINE, "an image, and pairs of a score and a decision")
    if len({len(pairs.split()) for _, pairs in rows.values()}) > 1:
        raise InputError(
            f"{document.source}: each image has scores for its own list of concepts, which the "
            "file does not name. Write each line as `image tag score tag score ...`"
        )
    scores = {
        number: (image, f"[{' '.join(pairs.split()[::2])}]")
        for number, (image, pairs) in rows.items()
    }
    note = f"{document.source}: its scores are read, and not its decisions"
    return line_table(document.content, scores, "id", "value", header=False, notes=(note,))


LAYOUTS = (Layout("imageclef", Text, _read, _matches),)
