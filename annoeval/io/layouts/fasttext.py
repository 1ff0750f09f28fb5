"""fastText's training files and predictions. A line is an image, even if it is blank."""

from annoeval.io.cells import is_number
from annoeval.io.layout import Document, Layout
from annoeval.io.table import Table
from annoeval.io.tag_cells import Scored
from annoeval.io.text import Text

_PREFIX = "__label__"


def _matches(document: Document[Text]) -> bool:
    words = " ".join(document.content.head).split()
    return not document.header and any(word.startswith(_PREFIX) for word in words)


def _has_scores(words: list[str]) -> bool:
    """`predict-prob` prints a probability after each label, and nothing else."""
    labels = all(word.startswith(_PREFIX) for word in words[::2])
    return len(words) % 2 == 0 and labels and all(map(is_number, words[1::2]))


def _read(document: Document[Text]) -> Table:
    lines = [line.split() for line in document.content.lines()]
    tags = [[w.removeprefix(_PREFIX) for w in words if w.startswith(_PREFIX)] for words in lines]
    if not all(map(_has_scores, lines)):
        return Table.bare(document.source, tags, unit="line")
    scored = [Scored(own, words[1::2]) for own, words in zip(tags, lines, strict=True)]
    return Table.bare(document.source, scored, unit="line")


LAYOUTS = (Layout("fasttext", Text, _read, _matches),)
