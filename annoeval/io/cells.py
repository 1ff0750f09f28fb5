"""What cells hold: ids, numbers and lists, as Python values or as someone typed them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import filterfalse, islice
from math import isnan
from typing import Any, NamedTuple, TypeVar

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io.choices import unclear
from annoeval.io.printed import LIST_START, unprinted
from annoeval.io.table import Table
from annoeval.ragged import PackedTexts
from annoeval.records import ImageId, is_file_name

T = TypeVar("T")
Where = Callable[[int], str]  # Names the place of a cell, for a message.

_TICKS = ("x", "✓", "✔")
_YES = (*_TICKS, "true", "yes", "y", "t", "present", "positive", "pos", "accepted")
_NO = ("✗", "✘", "false", "no", "n", "f", "absent", "negative", "neg", "rejected")
_MARKS = dict.fromkeys(_YES, "1") | dict.fromkeys(_NO, "0")
ERROR_CELL = r"#(?:N/A|NAME\?|GETTING_DATA|(?:DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC|ERROR|FIELD)!)"
_DECIMAL_COMMA = r"[-+]?\d+,\d+([eE][-+]?\d+)?"
# Digits after a zero, or a word with a digit, but none like "3D" or "5-year-old".
_CODE = r"(?ai)0\d+|(?!\d+[a-z-]*$)(?=\D*\d)[\w./@-]{5,}"
_JOINED_NUMBERS = r"[-+.\deE]+(?:(?: *[|;,] *| +)[-+.\deE]+)+"
# `write_table` puts this before text that a spreadsheet would run.
_APOSTROPHE = r"'(?='*\s*[=+@-])"
_NOT_AS_TYPED = f"\n(?:{ERROR_CELL}|{_APOSTROPHE})"
_SAMPLE = 100
_BLOCK = 1000

NUMBERS = frozenset({"flag", "whole", "real"})


class Scored(NamedTuple):
    """A cell of tags that a layout has taken apart already."""

    tags: Sequence[Any]
    scores: Sequence[Any]


def shown(cell: object) -> str:
    return "null or nothing" if cell is None else some([cell])


def is_empty(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_blank(cell: object) -> bool:
    """Empty, or NaN as frames store that."""
    return is_empty(cell) or (isinstance(cell, float) and cell != cell)


def is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0


def listed(cells: Any) -> list[Any]:
    """Plain Python values from an array, a tensor or any other sequence."""
    return list(cells.tolist() if hasattr(cells, "tolist") else cells)


def kinds_in(table: Table, name: str) -> frozenset[str]:
    """What a column holds, going by its first filled cells.

    That is a flag (yes or no), whole, real, file, word or text; "list of" one of those; a
    record; or an object, such as an image.
    """
    filled = filterfalse(is_blank, table.stored(name))
    return frozenset(filter(None, map(_kind_of, islice(filled, _SAMPLE))))


def _kind_of(cell: Any, nested: bool = False) -> str | None:
    if type(cell) is int:
        return "flag" if cell in (0, 1) else "whole"
    if isinstance(cell, str) and not nested:
        cell = unprinted(cell)
    if isinstance(cell, Mapping):
        return "record"
    if is_list(cell) or isinstance(cell, Set):
        kinds = ("list" if nested else _kind_of(item, True) for item in cell)
        return next((f"list of {kind}" for kind in kinds), None)
    if not isnan(value := _number(cell)):
        return "flag" if value in (0, 1) else "whole" if value.is_integer() else "real"
    if not isinstance(cell, str | os.PathLike):
        return "object"
    text = str(cell).strip()
    if is_file_name(text):
        return "file"
    if "." in text and joined_numbers(text):
        return "list of real"
    if re.search("[ |;]", text) or not text.isascii():
        return "text"
    return "word" if len(text) < 1000 else "object"  # Base64 is no word.


def joined_numbers(text: str) -> list[str] | None:
    """The numbers in `0 1 0` or `0.9|0.2`, as they are spelled. `0,5` is one number."""
    if not re.fullmatch(_JOINED_NUMBERS, text) or re.fullmatch(_DECIMAL_COMMA, text):
        return None
    words = re.split("[ |;,]+", text)
    return words if all(map(is_number, words)) else None


def has_commas_between_digits(cells: Sequence[object]) -> bool:
    """As in `1,2`, which may be a decimal or two numbers, in a column that has nothing else."""
    has_comma = False
    for cell in filterfalse(is_blank, cells):
        if is_list(cell) or not re.fullmatch(r"\s*\d+(, ?\d+)*\s*", str(cell)):
            return False
        has_comma = has_comma or "," in str(cell)
    return has_comma


def never_repeats(cells: Sequence[object]) -> bool:
    """Going by the first cells. One cell alone shows that only if it is several words."""
    head = list(map(str, cells[:_SAMPLE]))
    return len(set(head)) == len(head) and (len(head) > 1 or head[0].count(" ") > 1)


def has_repeats(cells: Sequence[object]) -> bool:
    """The first cells mostly settle it."""
    return any(len(set(part)) < len(part) for part in (cells[:_SAMPLE], cells))


def two_words(cells: Sequence[object]) -> list[str]:
    """The words of a column that has at most two, as `ja` and `nein` are. If not, none."""
    words = set()
    for cell in filterfalse(is_blank, cells):
        words.add(str(cell).strip().casefold())
        if len(words) > 2:
            return []
    return sorted(words)


def most(tests: Iterable[object]) -> bool:
    """For doubts: a vote may refuse a reading, but never choose one."""
    passed = list(map(bool, tests))
    return 2 * sum(passed) > len(passed)


def are_plain_words(cells: Sequence[object]) -> bool:
    """Mostly letters alone, as answers and tags are, and codes and addresses are not."""
    return most(str(cell).isalpha() for cell in cells[:_SAMPLE])


def has_ticks(cells: Sequence[object]) -> bool:
    """People tick what is true, and leave the rest blank."""
    return any(type(cell) is str and cell.lower() in _TICKS for cell in cells[:_SAMPLE])


def _as_lines(cells: Sequence[Any]) -> Iterator[str]:
    """Blocks with each text cell after a line feed. One search is quicker than a look at each."""
    if isinstance(cells, PackedTexts):
        yield from ("\n" + block.replace(cells.END, "\n") for block in cells.blocks)
        return
    for start in range(0, len(cells), _BLOCK):
        block = cells[start : start + _BLOCK]
        try:
            yield "\n" + "\n".join(block)
        except TypeError:
            yield "\n" + "\n".join([cell for cell in block if type(cell) is str])


def may_hold_lists(cells: Sequence[object]) -> bool:
    starts = ("\n[", "\n [", "([", "\n(", "\n{", "\nset(")
    pairs = ((start, lines) for lines in _as_lines(cells) for start in starts)
    return any(start[-1] in lines and start in lines for start, lines in pairs)


def cells_in(table: Table, name: str) -> list[Any]:
    """A column's cells. In a typed table, a spreadsheet's error is refused."""
    cells = table[name]
    blocks = (lines for lines in _as_lines(cells) if "#" in lines or "'" in lines)
    if not table.typed or not any(re.search(_NOT_AS_TYPED, lines) for lines in blocks):
        return cells
    for row, cell in enumerate(cells):
        if re.fullmatch(ERROR_CELL, str(cell)):
            raise InputError(f"{table.where(row)}: {name!r} holds the spreadsheet error {cell}")
    escaped = re.compile(_APOSTROPHE).match
    return [cell[1:] if type(cell) is str and escaped(cell) else cell for cell in cells]


def as_id(cell: Any) -> ImageId | None:
    """None for what cannot be an id."""
    if getattr(cell, "shape", None) in ((), (1,)):
        cell = cell.item()
    if isinstance(cell, str | os.PathLike):
        return str(os.fspath(cell)).strip() or None
    if isinstance(cell, float):  # Past 2**53 a float has lost digits of the id.
        return int(cell) if cell.is_integer() and abs(cell) <= 2**53 else None
    return int(cell) if isinstance(cell, int) and not isinstance(cell, bool) else None


def as_ids(cells: Sequence[object], where: Where, what: str) -> list[Any]:
    """Cells that must each be an id, as a tag must too."""
    if None in (found := list(map(as_id, cells))):
        at = found.index(None)
        expected = f"expected {what} (text or a whole number)"
        raise InputError(f"{where(at)}: {expected}, found {shown(cells[at])}")
    return found


def unwrapped(table: Table, cells: list[Any], unwrap: Callable[[Any], T], what: str) -> list[T]:
    """What each cell holds. `unwrap` raises LookupError with what it found instead of `what`."""
    held: list[T] = []
    try:
        for cell in cells:
            held.append(unwrap(cell))
    except LookupError as found:
        where = table.where(len(held))
        raise InputError(f"{where}: expected {what}, found {found.args[0]}") from None
    return held


def is_sure_id(word: str) -> bool:
    """A file name, or a code such as `video7010` or `000042`. A plain number may be a word."""
    return is_file_name(word) or bool(re.fullmatch(_CODE, word))


def ids_in(table: Table, name: str, required: bool = True) -> list[Any]:
    """A column of ids, in which 42 and "42" are both spelled as whichever came first."""
    cells = cells_in(table, name) if required else table[name]
    types = set(map(type, cells))
    if types == {int}:
        return cells
    if types == {str} and all(ids := list(map(str.strip, cells))):
        return ids
    spellings: dict[str, ImageId] = {}
    what = f"an image id in {name!r}"
    found = as_ids(cells, table.where, what) if required else map(as_id, cells)
    return [None if each is None else spellings.setdefault(str(each), each) for each in found]


def counts_rows(cells: Sequence[object]) -> bool:
    """0, 1, 2, ... or 1, 2, 3, ..."""
    first = 1 if str(cells[0]) == "1" else 0
    return all(str(cell) == str(row) for row, cell in enumerate(cells, first))


def counted_other_rows(cells: Sequence[object]) -> bool:
    """Row numbers out of order or repeated, as an index is after frames are sorted or joined."""
    found = set(map(str, cells))
    first = 0 if "0" in found else 1
    return not counts_rows(cells) and found == set(map(str, range(first, first + len(found))))


def numbers(cells: Sequence[Any], where: Where, blank: float | None = None) -> np.ndarray:
    """Scores or grades, from numbers, from text such as `0,5` or `50%`, or from yes and no.

    An empty cell is `blank`. NaN is refused, unless that is NaN.
    """
    try:
        if len(cells) and type(cells[0]) is np.float32 and len(set(map(type, cells))) == 1:
            return np.array(cells)
        values = np.fromiter(map(float, cells), np.float64, len(cells))
    except (ValueError, TypeError, OverflowError):
        _check_ticks(cells, where)
        values = np.array([blank if is_empty(cell) else _number(cell) for cell in cells], float)
    for at in np.flatnonzero(np.isnan(values)).tolist():
        cell = cells[at]
        if blank is not None and np.isnan(blank) and (is_blank(cell) or str(cell).lower() == "nan"):
            continue
        found = "nothing, or NaN" if is_blank(cell) else some([cell])
        if re.fullmatch(ERROR_CELL, str(cell)):
            found = f"the spreadsheet error {cell}"
        raise InputError(f"{where(at)}: expected a number (not NaN), found {found}")
    return values


def _check_ticks(cells: Sequence[object], where: Where) -> None:
    """An `x` is a tick, but beside another kind of tick it may well be a cross."""
    marks = {cell.strip().lower() for cell in cells if type(cell) is str}
    if "x" in marks and (others := sorted(marks.intersection(_TICKS) - {"x"})):
        one, every = (option("grade-field", f"{name}={others[0]}") for name in ("FIELD", "*"))
        seen = f"its column has both 'x' and {others[0]!r}, so name the mark for yes"
        raise unclear(where(0), seen, one, f"{every} if each tag has a column")


def is_number(word: str) -> bool:
    """As typed in digits. NaN counts, so that it is refused as a number and not read as a tag."""
    word = word.strip().lower()
    return word == "nan" or (word not in _MARKS and not isnan(_number(word)))


def is_mark(word: str) -> bool:
    """Such as `x`, `yes` or `FALSE`."""
    return word.strip().lower() in _MARKS


def _number(cell: Any) -> float:
    if isinstance(cell, str):
        cell = _MARKS.get(cell.strip().lower(), cell.strip())
        if cell.endswith("%") and cell[:-1].rstrip()[-1:].isdigit():
            return _number(cell[:-1]) / 100
        if "," in cell and re.fullmatch(_DECIMAL_COMMA, cell):
            cell = cell.replace(",", ".")
        if "_" in cell:  # To Python, 1_2 is twelve.
            return np.nan
    try:
        return np.nan if getattr(cell, "ndim", 0) else float(cell)
    except (ValueError, TypeError, OverflowError):
        return np.nan


def lists_in(table: Table, name: str, of_numbers: bool = True) -> list[Any]:
    """A column's cells, with lists and dicts that were printed as text turned back."""
    cells = cells_in(table, name)
    if not may_hold_lists(cells):
        return cells
    found = [unprinted(cell, of_numbers) if type(cell) is str else cell for cell in cells]
    if any(new is not old for new, old in zip(found, cells, strict=True)):
        for row, cell in enumerate(found):
            if type(cell) is str and re.match(LIST_START, cell):
                raise InputError(f"{table.where(row)}: cannot read the list {some([cell])}")
    return found
