"""What a cell of tags holds: one tag, several that a mark joins, a list, or tags with scores."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from itertools import chain
from typing import Any

import numpy as np

from annoeval.errors import InputError, option, options, some
from annoeval.io.cells import Scored, is_blank, joined_numbers, most
from annoeval.io.choices import NO_SEPARATOR, as_typed

Cell = tuple[Sequence[Any], Sequence[Any] | None]  # Tags, and perhaps their scores.
_MARKS = "|;,\t\n"
_WEAK_MARKS = "/+\xa0 "  # Tags have these inside them too.
# A tag, which is no fraction, and its score: `cat:0.9|`, `cat (0.9), ` or `12 0.9 `.
_SCORED_TAG = (
    r"\s*(?!-?\d*\.\d)([^|;,:=(]{1,100}?) ?[,:=( ] ?(-?\d*\.\d+(?:e-?\d+)?|[01])\)?"
    r"(?: ?[|;,]| |$)"
)
# What `web 2.0` lacks: a mark before the number, a number below 1, or many decimals.
_SURE_SCORE = r"[,:=(] ?-?\d*\.\d|(?<!\d)0?\.\d|\.\d{3}"
_CHINESE = re.compile("[\u4e00-\u9fff]")


def separator_of(
    texts: Set[str], given: str | None, source: str, plural: bool, repeated: Callable[[], bool]
) -> str | None:
    """The mark that joins tags in a column of these distinct `texts`.

    Its name may be `plural`. If an image is `repeated` with other text, each row is one tag.
    """
    whole = "".join(texts)
    marks = [mark for mark in _MARKS if mark in whole]
    if given == NO_SEPARATOR:
        return None
    if given and given != " " and given in whole:
        return given
    if not marks and " " in whole and (given == " " or re.fullmatch(r"[\d\s]*", whole)):
        return " "
    if not any(mark in whole for mark in _MARKS + _WEAK_MARKS):
        return None
    if "|" not in marks and repeated():
        return None
    if marks == ["|"] or (len(marks) == 1 and plural):
        return marks[0]
    if not marks and not given:
        marks = weak_marks(texts, texts)
    if not marks and not given and plural and " " in whole:
        marks = [mark for mark in _WEAK_MARKS if mark in whole]
    if marks:
        raise unsplit(source, texts, marks)
    return None


def weak_marks(texts: Set[str], all_tags: Set[str]) -> list[str]:
    """`traffic light` is one tag, but `clear road` may be two if its words occur elsewhere."""
    for mark in _WEAK_MARKS:
        divided = (_parts(text, mark) for text in texts if mark in text)
        joined = [parts for parts in divided if len(parts) > 1]
        if not joined or (mark == " " and _are_two_word_names(all_tags)):
            continue
        counts = Counter(part for tag in all_tags for part in _parts(tag, mark))
        if most(all(counts[part] > 1 for part in parts) for parts in joined):
            return [mark]
    return []


def _parts(text: str, mark: str) -> set[str]:
    """`c++` has only one."""
    return {part.strip() for part in text.split(mark)} - {""}


def _are_two_word_names(tags: Set[str]) -> bool:
    """In `red car` and `blue van`, each word keeps its place and is never a tag by itself."""
    phrases = [words for tag in tags if len(words := tag.split()) > 1]
    if any(len(words) > 2 for words in phrases):
        return False
    firsts, lasts = {words[0] for words in phrases}, {words[1] for words in phrases}
    return firsts.isdisjoint(lasts) and (firsts | lasts).isdisjoint(tags)


def unsplit(source: str, texts: Set[str], marks: list[str]) -> InputError:
    example = max(sorted(text for text in texts if marks[-1] in text), key=len)
    fix = options("separator", list(map(as_typed, marks)))
    # Unlike `none`, a bar lets the other file's cells be split.
    whole = NO_SEPARATOR if marks[0] in _MARKS else "|"
    return InputError(
        f"{source}: cannot tell what separates the tags in {some([example])}. Pass {fix}, or "
        f"{option('separator', whole)} if this is one tag"
    )


def parsed(cells: list[Any]) -> list[Any]:
    """The column as lists, if every cell is `[cat, sky]` or every cell is `cat:0.9|sky:0.8`."""
    first = next((cell for cell in cells if not is_blank(cell)), None)
    if isinstance(first, list) and set(map(type, first)) == {str} and _scored("|".join(first)):
        lines = ["|".join(map(str, cell)) if isinstance(cell, list) else cell for cell in cells]
        scored = parsed(lines)  # As in a file that has `cat 0.9` on each line.
        return cells if scored is lines else scored
    if not isinstance(first, str):
        return cells
    parse: Callable[[str], list[Any] | None]
    if "." in first and _scored(first) and any(re.search(_SURE_SCORE, str(c)) for c in cells):
        parse = _scored
    elif _bracketed(first) is not None:
        parse = _bracketed
    else:
        return cells
    found = [parse(cell or "") if isinstance(cell, str | None) else None for cell in cells]
    return cells if None in found else found


def _bracketed(text: str) -> list[str] | None:
    inside = re.fullmatch(r"\s*(?:\[([^][]*)\]\s*)?", text)
    return None if inside is None else list(unwrap(inside[1] or "", ",")[0])


def _scored(text: str) -> list[tuple[str, str]] | None:
    pattern, text = re.compile(_SCORED_TAG), text.strip()
    pairs, at = [], 0
    while at < len(text) and (pair := pattern.match(text, at)):
        pairs.append((pair[1], pair[2]))
        at = pair.end()
    return pairs if at == len(text) else None


def unwrap(cell: Any, separator: str | None) -> Cell:
    """Raises LookupError with what was expected."""
    if isinstance(cell, Scored):
        return cell
    if isinstance(cell, str):
        parts = cell.split(separator) if separator else [cell]
        return [tag for part in parts if (tag := part.strip())], None
    if hasattr(cell, "tolist") and not hasattr(cell, "items"):
        cell = cell.tolist()
    if hasattr(cell, "items"):
        return list(cell.keys()), [score for _, score in cell.items()]
    if isinstance(cell, Set):  # No order: every tag ties.
        return sorted(cell, key=str), [1.0] * len(cell)
    if isinstance(cell, int | float) and cell == cell:
        return [cell], None
    if not isinstance(cell, list | tuple):
        raise LookupError(f"a list of tags or tags with scores, found {some([cell])}")
    if len(cell) > 1 and type(cell[1]) is float and _is_tag_then_score(cell):
        return cell[::2], cell[1::2]
    if not cell or type(cell[0]) in (str, int):
        return (unwrap(cell[0], "|")[0] if _is_ram_pair(cell) else cell), None
    if set(map(type, cell)) <= {list, tuple} and set(map(len, cell)) == {2}:
        tags, scores = zip(*cell, strict=True)
        return tags, scores
    return cell, None


def _is_tag_then_score(cell: Sequence[Any]) -> bool:
    """`["cat", 0.9, "sky", 0.8]`"""
    types = set(map(type, cell[::2])), set(map(type, cell[1::2]))
    return len(cell) % 2 == 0 and types == ({str}, {float})


def _is_ram_pair(cell: Sequence[Any]) -> bool:
    """RAM returns its tags twice, in English and in Chinese."""
    if len(cell) != 2 or not all(isinstance(part, str) for part in cell):
        return False
    translated = cell[0].isascii() and bool(_CHINESE.search(cell[1]))
    return " | " in cell[0] or (translated and isinstance(cell, tuple))


def as_rows(cells: Sequence[Any]) -> np.ndarray | None:
    """The cells as a matrix, if each is equally many numbers."""
    first: Any = cells[0] if len(cells) else None
    if isinstance(first, str):
        return _joined_rows(cells)
    if isinstance(first, Mapping | Set) or not hasattr(first, "__len__"):
        return None
    try:
        if not len(first) or isinstance(first[0], str | list | tuple):
            return None
        values = np.array([row.detach().cpu() for row in cells] if hasattr(first, "cpu") else cells)
    except (ValueError, TypeError, AttributeError, RuntimeError, LookupError):
        return None
    return values if values.ndim == 2 and values.dtype.kind in "biuf" else None


def _joined_rows(cells: Sequence[Any]) -> np.ndarray | None:
    rows: list[list[str]] = []
    for cell in cells:
        row = joined_numbers(cell.strip()) if isinstance(cell, str) else None
        if row is None or (rows and len(row) != len(rows[0])):
            return None
        rows.append(row)
    values = np.array(rows, float)
    return values.astype(np.int64) if all(map(str.isdigit, chain(*rows))) else values


def readings_of(values: np.ndarray, positional: bool) -> list[str]:
    """What equally long lists of numbers can be: a "matrix", or "tag-lists" of tags' numbers."""
    if values.dtype.kind not in "iu" or values.min() < 0:
        return ["matrix"]
    ordered = np.sort(values, axis=1)
    repeats = (ordered[:, 1:] == ordered[:, :-1]).any(axis=1)
    only_bits = values.max() <= 1
    if repeats.all() or (only_bits and (positional or repeats.any())):
        return ["matrix"]
    if positional or repeats.any() or (only_bits and values.shape[1] == 2):
        return ["matrix", "tag-lists"]
    return ["tag-lists"]
