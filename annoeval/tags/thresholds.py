"""The scale of a system's scores, and the thresholds that a user gives for them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from annoeval.errors import InputError, some
from annoeval.io import names
from annoeval.io.cells import cells_in, is_number, numbers
from annoeval.io.choices import DEFAULTS
from annoeval.io.matrix import distinct_names
from annoeval.io.read import Reader
from annoeval.io.schema import Role, Schema
from annoeval.io.table import Table
from annoeval.io.text import Text
from annoeval.tags.dense import Dense
from annoeval.tags.entries import Entries

# How far rounding may push a probability past 0 or 1.
_ROUNDING = 0.001
_THRESHOLD = Role("threshold", ("threshold", "thresholds", "best_threshold", "cutoff"))
# Only these names show a row to be the header. Any other, even `label`, may be a tag.
_SCHEMA = Schema("thresholds", "threshold", None, (_THRESHOLD,), ids=())

# One for all tags, one for each tag by name, or one for each column.
Thresholds = float | dict[str, float] | list[float]


@dataclass(frozen=True)
class Scale:
    """What the scores are like, before any is left out. Those of shards add up."""

    low: float = math.inf
    high: float = -math.inf
    binary: bool = True  # Every score is 0 or 1.
    partial: bool = False  # They are lists, and some image's list lacks a tag.

    @classmethod
    def of(cls, scores: Dense | Entries) -> "Scale":
        low, high = scores.extremes
        binary = low >= 0 and high <= 1 and scores.is_binary()
        partial = isinstance(scores, Entries) and len(scores) < math.prod(scores.shape)
        return cls(low, high, binary, partial)

    def __add__(self, other: "Scale") -> "Scale":
        ends = min(self.low, other.low), max(self.high, other.high)
        return Scale(*ends, self.binary and other.binary, self.partial or other.partial)

    @property
    def probabilities(self) -> bool:
        return self.low >= -_ROUNDING and self.high <= 1 + _ROUNDING


def read_thresholds(source: object) -> Thresholds:
    """From a number, a mapping, a sequence, or a file that holds one of those or a table."""
    reader, ndim = Reader(_SCHEMA, DEFAULTS), getattr(source, "ndim", None)
    if isinstance(source, Real) or (isinstance(source, str) and is_number(source)) or ndim == 0:
        return _finite(source, _SCHEMA.source)
    if ndim == 1 and hasattr(source, "iloc") and hasattr(source, "to_dict"):  # A pandas series.
        source = source.to_dict()
    document = reader.open(source, "")[0]
    name, content = document.source, document.content
    if isinstance(content, Text):
        content = _number_lines(content) or reader.table(document)
    elif isinstance(content, list) and content and isinstance(content[0], dict):
        content = reader.table(document)
    if isinstance(content, Table):
        content = _from_table(content)
    if isinstance(content, Mapping):
        return {str(tag): _finite(value, f"{name}, tag {tag!r}") for tag, value in content.items()}
    if not isinstance(content, list):
        return _finite(content, name)
    return [_finite(value, name) for value in content]


def _number_lines(text: Text) -> list[str] | None:
    """One number a line, perhaps under a title. Its decimal comma divides no columns."""
    lines = [line.strip(' \t,;"') for line in text.filled_lines().values()]
    while lines and not is_number(lines[0]) and not re.search("[\t,;|]", lines[0]):
        del lines[0]
    if not lines or not all(map(is_number, lines)):
        return None
    before_commas = {line.partition(",")[0] for line in lines if "," in line}
    if len(lines) == len(before_commas) == len(text.filled_lines()):
        raise InputError(
            f"{text.source}: {lines[0]!r} may be one threshold, or a tag's number and its "
            "threshold. Add the header `threshold`, or `tag,threshold`"
        )
    return lines


def _from_table(table: Table) -> dict[object, object] | list[object]:
    if not len(table):
        raise InputError(f"{table.source} has no thresholds")
    columns = [name for name in table.names if name not in names.INDEXES] or table.names
    values = table.find(_THRESHOLD.own) or columns[-1]
    others = [name for name in columns if name != values] or table.find_all(names.INDEXES)
    if table.find(_THRESHOLD.own):
        others = [name for name in table.find_all([*names.TAG, "name"]) if name in others] or others
    if not others or others == [values]:
        return table[values]
    if len(others) > 1:
        raise table.error("expected a tag and its threshold", "Call them `tag` and `threshold`")
    tags = distinct_names(cells_in(table, others[0]), table.source, "tag")
    return dict(zip(tags, table[values], strict=True))


def _finite(value: object, place: str) -> float:
    number = float(numbers([value], lambda _: f"{place}, where a finite threshold is needed")[0])
    if not math.isfinite(number):
        raise InputError(f"{place}: expected a finite number as a threshold, found {some([value])}")
    return number + 0.0  # -0.0 prints as 0.
