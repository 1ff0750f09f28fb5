"""Tables that name their tags in cells: one, several that a mark joins, or a list with scores."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Any, ClassVar

import numpy as np

from annoeval.errors import InputError, option, options, some
from annoeval.io import gather, names
from annoeval.io.cells import (
    Scored,
    as_ids,
    has_ticks,
    is_blank,
    is_empty,
    is_list,
    lists_in,
    most,
    numbers,
    unwrapped,
)
from annoeval.io.choices import NO_SEPARATOR, as_typed, unclear
from annoeval.io.schema import Columns
from annoeval.io.table import Table
from annoeval.notes import Note
from annoeval.ragged import offsets_from, offsets_of, row_numbers
from annoeval.records import Annotations, TagLists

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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TagRows(Annotations):
    """Tags as they are spelled, before shards are joined and the tags are numbered."""

    PER_ANNOTATION: ClassVar[tuple[str, ...]] = ("tags", "scores")

    tags: list[Any]
    scores: np.ndarray | None
    adds: bool  # An image has a row for each tag, and not one with all of them.
    ranked: bool = False  # The scores are ranks.
    vocabulary: Sequence[Any] = ()


def cells_of(table: Table, fields: list[str]) -> list[Any]:
    """Each row's cell. Columns such as `tag1` and `tag2` give a list."""
    if len(fields) == 1:
        return lists_in(table, fields[0])
    rows = zip(*(lists_in(table, name) for name in fields), strict=True)
    return [[cell for cell in row if not is_blank(cell)] for row in rows]


def find_separator(columns: Columns, cells: list[Any]) -> str | None:
    """The mark that joins the tags in these cells."""
    table, given = columns.table, columns.choices.separator or columns.table.separator
    try:
        distinct: Iterable[Any] = set(cells)
    except TypeError:  # Some are lists.
        distinct = cells
    texts = {cell.strip() for cell in distinct if type(cell) is str}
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
    # Nothing else joins tags if the layout has its own mark, or if an image has a row for each.
    is_layouts = given and not columns.choices.separator
    if "|" not in marks and (is_layouts or columns.varies_in_an_image(cells)):
        return None
    plural = columns[columns.schema.roles[0].name][0] not in table.find_all(names.TAG)
    if table.is_bare:  # With no name to go by, a mark joins tags and a space need not.
        plural = ";" in marks or "," in marks
    if marks == ["|"] or (len(marks) == 1 and plural):
        return marks[0]
    if not marks and not given:
        marks = weak_marks(texts, texts)
    if not marks and not given and plural and " " in whole:
        marks = [mark for mark in _WEAK_MARKS if mark in whole]
    if marks:
        raise unsplit(table.source, texts, marks)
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
    # Unlike `none`, a bar lets the other file's cells be split.
    whole = option("separator", NO_SEPARATOR if marks[0] in _MARKS else "|")
    ways = options("separator", map(as_typed, marks)), f"{whole} if this is one tag"
    return unclear(source, f"cannot tell what separates the tags in {some([example])}", *ways)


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
    return None if inside is None else list(_unwrap(inside[1] or "", ",")[0])


def _scored(text: str) -> list[tuple[str, str]] | None:
    pattern, text = re.compile(_SCORED_TAG), text.strip()
    pairs, at = [], 0
    while at < len(text) and (pair := pattern.match(text, at)):
        pairs.append((pair[1], pair[2]))
        at = pair.end()
    return pairs if at == len(text) else None


def _unwrap(cell: Any, separator: str | None) -> Cell:
    if isinstance(cell, Scored):
        return cell
    if isinstance(cell, str):
        parts = cell.split(separator) if separator else [cell]
        return [tag for part in parts if (tag := part.strip())], None
    if hasattr(cell, "items"):
        return list(cell.keys()), [score for _, score in cell.items()]
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if isinstance(cell, Set):  # No order: every tag ties.
        return sorted(cell, key=str), [1.0] * len(cell)
    if isinstance(cell, int | float) and cell == cell:
        return [cell], None
    if not isinstance(cell, list | tuple):
        raise LookupError(some([cell]))
    if len(cell) > 1 and type(cell[1]) is float and len(cell) % 2 == 0:  # ["cat", 0.9, "sky", 0.8]
        tags, scores = cell[::2], cell[1::2]
        if set(map(type, tags)) == {str} and set(map(type, scores)) == {float}:
            return tags, scores
    if not cell or type(cell[0]) in (str, int):
        return _unwrap(cell[0], "|") if _is_ram_pair(cell) else (cell, None)
    if set(map(type, cell)) <= {list, tuple} and set(map(len, cell)) == {2}:
        return Scored(*zip(*cell, strict=True))
    return cell, None


def _is_ram_pair(cell: Sequence[Any]) -> bool:
    """RAM returns its tags twice, in English and in Chinese."""
    if len(cell) != 2 or not all(isinstance(part, str) for part in cell):
        return False
    translated = cell[0].isascii() and bool(_CHINESE.search(cell[1]))
    return " | " in cell[0] or (translated and isinstance(cell, tuple))


def tag_rows(columns: Columns, cells: list[Any], separator: str | None) -> TagRows:
    table = columns.table
    scores: Any = None
    singles = separator is None and set(map(type, cells)) <= {str, int, type(None)}
    if singles and not table.is_bare:  # The common case of millions of rows.
        blanks = set(filter(is_empty, set(cells)))
        tags = [cell for cell in cells if cell not in blanks] if blanks else cells
        filled = [cell not in blanks for cell in cells] if blanks else np.ones(len(cells))
        offsets = offsets_from(np.asarray(filled, np.int64))
    else:
        if table.unit == "row":  # As in a frame. In JSON, null is a mistake.
            cells = ["" if cell is None else cell for cell in cells]
        what = "a list of tags or tags with scores"
        found = unwrapped(table, cells, lambda cell: _unwrap(cell, separator), what)
        tags = list(chain.from_iterable(own for own, _ in found))
        offsets, scores = offsets_of(own for own, _ in found), _own_scores(table, found)
    if numeric := columns["score"] or columns["grade"] or columns["rank"]:
        scores = _scores_beside(table, numeric, np.diff(offsets))

    def row_of(at: int) -> str:
        return table.where(int(np.searchsorted(offsets, at, "right")) - 1)

    if not set(map(type, tags)) <= {str, int}:
        tags = as_ids(tags, row_of, "a tag")
    if scores is not None:
        unticked = 0 if has_ticks(scores) else None
        scores = numbers(scores, lambda at: f"{row_of(at)}, tag {tags[at]!r}", unticked)
    return TagRows(
        **gather.row_ids(columns, separator),
        offsets=offsets,
        tags=tags,
        scores=scores,
        adds=singles or table.images is not None or table.layout == "tagvotes",
        ranked=bool(columns["rank"]),
        vocabulary=table.vocabulary,
    )


def _own_scores(table: Table, found: list[Cell]) -> list[Any] | None:
    rows = {scores is not None: row for row, (tags, scores) in enumerate(found) if len(tags)}
    if len(rows) > 1:
        other = f"{table.unit} {table.numbers[rows[False]]} has a plain list. Use one form for all"
        raise InputError(f"{table.where(rows[True])} has scores or a set, but {other}")
    return list(chain.from_iterable(scores or () for _, scores in found)) if True in rows else None


def _scores_beside(table: Table, fields: list[str], lengths: np.ndarray) -> list[Any]:
    """A score for each tag, from a column of numbers, of lists, or of numbers joined as text."""
    cells = cells_of(table, fields)
    if lengths.max(initial=0) <= 1 and not any(map(is_list, cells[:100])):
        return cells if lengths.all() else list(compress(cells, lengths.tolist()))
    scores: list[Any] = []
    for row, (cell, length) in enumerate(zip(cells, lengths.tolist(), strict=True)):
        if isinstance(cell, str):
            cell = cell.split(next((mark for mark in "|;," if mark in cell and length > 1), None))
        elif not is_list(cell):
            cell = [] if is_blank(cell) else [cell]
        if len(cell) != length:
            skip = f"{option('skip-field', ','.join(fields))} if those are not the tags' own"
            seen = f"{length} tags, but {len(cell)} numbers in {fields[0]!r}"
            raise unclear(table.where(row), seen, skip)
        scores.extend(cell)
    return scores


def numbered(rows: TagRows) -> TagLists:
    """The finished record. Each image must be in one row."""
    vocabulary, indices = _vocabulary(rows)
    values, offsets, notes = rows.scores, rows.offsets, rows.notes
    owners = row_numbers(offsets)
    if rows.ranked and values is not None:
        order = np.lexsort((values, owners))
        vocabulary, indices = _vocabulary(replace(rows, tags=[rows.tags[at] for at in order]))
        ranks = values[order]
        tied = (np.diff(ranks) == 0) & (np.diff(owners) == 0) & (np.diff(indices) != 0)
        values = ranks.max() + 1 - ranks if tied.any() else None  # A list cannot hold a tie.
    keys = owners * len(vocabulary) + indices
    if not np.diff(np.sort(keys)).all():
        _, firsts, first_of = np.unique(keys, return_index=True, return_inverse=True)
        if values is not None and (clash := values != values[firsts][first_of]).any():
            image, tag = rows.ids[owners[clash.argmax()]], vocabulary[indices[clash.argmax()]]
            twice = f"{tag!r} has two different values. Keep one"
            raise InputError(f"{rows.source}, image {image!r}: {twice}")
        notes += (Note("repeated-tags", source=rows.source, count=len(keys) - len(firsts)),)
        firsts.sort()
        indices, offsets = indices[firsts], np.searchsorted(firsts, offsets)
        values = None if values is None else values[firsts]
    ids = replace(rows, notes=notes).as_ids()
    return TagLists(**ids, vocabulary=vocabulary, indices=indices, offsets=offsets, values=values)


def _vocabulary(rows: TagRows) -> tuple[Sequence[Any], np.ndarray]:
    """The file's list of tags or else those that occur, and each tag's place among them."""
    if isinstance(rows.vocabulary, range) and rows.vocabulary:
        if beyond := [tag for tag in set(rows.tags) if tag not in rows.vocabulary]:
            size = len(rows.vocabulary)
            raise InputError(f"{rows.source} has {size:,} labels, from 0, but uses {some(beyond)}")
        return rows.vocabulary, np.array(rows.tags, np.int32)
    distinct, indices = gather.number_distinct(rows.tags, np.int32)
    spelt = [tag.strip() if type(tag) is str else tag for tag in distinct]
    if "" in spelt:
        image = rows.ids[row_numbers(rows.offsets)[np.argmax(indices == spelt.index(""))]]
        raise InputError(f"{rows.source}, image {image!r}: expected a tag, found a blank")
    if spelt == distinct and len(set(map(type, spelt))) <= 1:
        return spelt, indices
    merged = {tag: at for at, tag in enumerate(dict.fromkeys(map(str, spelt)))}  # 7 is " 7".
    return list(merged), np.array([merged[str(tag)] for tag in spelt], np.int32)[indices]
