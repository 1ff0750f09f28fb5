"""Tables that are matrices: a column for each tag, or a row of numbers in each cell."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from annoeval.errors import InputError, option, options, some
from annoeval.io import gather, names
from annoeval.io.cells import (
    NUMBERS,
    has_repeats,
    has_ticks,
    is_blank,
    is_number,
    kinds_in,
    numbers,
    two_words,
)
from annoeval.io.matrix import named
from annoeval.io.schema import Columns
from annoeval.io.table import Table, plain_name
from annoeval.records import TagMatrix

# Names of ids that are tags in some vocabularies.
_WORDS = ("image", "images", "photo", "picture", "video", "audio", "file", "path", "key", "name")
_PREFIXES = {"prediction": names.PREDICTED, "truth": (*names.TRUE, "true", "truth")}
_DASHES = ("-", "\u2013", "\u2014")  # Beside ticks, these are blanks.
_FEW = 3  # More columns with grades than this make a graded truth.


def wide_matrix(columns: Columns, role: str) -> TagMatrix:
    """Every column of numbers is a tag, unless its name says that it is something else."""
    table = columns.table
    sided = {} if columns[role] else prefixed(table, role)
    given = columns[role] or columns.assign(role, list(sided))
    ids = table.find_all(columns.schema.ids)
    words = [name for name in ids if _may_be_tag(columns, name)]
    if words and len(words) == len(ids) and _may_count_images(columns, words[0]):
        words.pop(0)
    others = [name for name in table.names if name not in ids and name not in names.INDEXES]
    blocks = set(table.numeric)
    numeric = {name for name in others if name in blocks or _is_numeric(columns, name)}
    columns.claim_ids(not_ids=numeric.union(words, given), index_is_id=True)
    if not given:
        tags = [name for name in columns.free if name in numeric or name in words]
        tags = _without_measures(columns, tags)
        _check_text_columns(columns, [name for name in columns.unknown() if name not in numeric])
        columns.assign(role, tags)
    if not (tags := columns[role]):
        columns.require(columns.schema.roles[0], "tags")
    values = table.block(tags) if table.block and blocks.issuperset(tags) else None
    if values is None or values.dtype.kind == "O":
        blank, yes = _blank_value(columns, role), _word_for_yes(columns)
        values = np.column_stack([_column(table, name, blank, yes) for name in tags])
    is_bare = not table.header or tags == [str(column) for column in range(len(tags))]
    matrix = matrix_of(columns, values)
    if not (given or columns.chose_layout):
        _check_columns(columns, role, matrix.values)
    return named(matrix, None, None if is_bare else [sided.get(name, name) for name in tags])


def prefixed(table: Table, role: str) -> dict[str, str]:
    """One side's columns with their tags, if each tag has two: `true_cat` and `pred_cat`."""
    sides: dict[str, dict[str, str]] = {side: {} for side in _PREFIXES}
    for name in table.names:
        prefix, _, tag = name.partition("_")
        for side, prefixes in _PREFIXES.items():
            if tag and prefix.lower() in prefixes and kinds_in(table, name) <= NUMBERS:
                sides[side][name] = tag
    ours, theirs = (sorted(side.values()) for side in sides.values())
    are_roles = any(plain_name(tag) in names.TAG + names.TAGS + names.SCORES for tag in ours)
    return sides[role] if ours == theirs and len(ours) > 1 and not are_roles else {}


def matrix_of(columns: Columns, values: np.ndarray) -> TagMatrix:
    return TagMatrix(**gather.row_ids(columns), vocabulary=range(values.shape[1]), values=values)


def _may_be_tag(columns: Columns, id_name: str) -> bool:
    if id_name in columns.table.find_all(_WORDS):
        return columns.kinds(id_name) <= NUMBERS
    return columns.kinds(id_name) == {"flag"} and len(columns.table) > 2


def _may_count_images(columns: Columns, name: str) -> bool:
    kinds, cells = columns.kinds(name), columns.table[name]
    is_first = name == columns.table.names[0]
    return "real" not in kinds and (is_first or "whole" in kinds or len(set(cells)) == len(cells))


def _is_numeric(columns: Columns, name: str) -> bool:
    """A stray word among numbers is refused later."""
    kinds = columns.kinds(name)
    if kinds & NUMBERS or not (kinds or name in _harmless(columns)):
        return True
    words = two_words(columns.table[name]) if name not in _harmless(columns) else []
    return bool(words) and (bool(_word_for_yes(columns)) or set(words) <= set(_DASHES))


def _word_for_yes(columns: Columns) -> str | None:
    """The user says that a tag applies where its cell is `ja` with the field `*=ja`."""
    table, role = columns.table, columns.schema.roles[1].name
    every, _, word = columns.fields.get(role, "").partition("=")
    if every != "*":
        return None
    if role not in columns.named and any(table.named(f"{name}={word}") for name in table.names):
        columns.named.add(role)
    return word if role in columns.named else None


def _harmless(columns: Columns) -> list[str]:
    return columns.table.find_all(names.HARMLESS)


def _without_measures(columns: Columns, tags: list[str]) -> list[str]:
    """`width` and `fold` are no tags, but with only zeros and ones they could be."""
    measures = [name for name in columns.table.find_all(names.MEASURES) if name in tags]
    marks = [name for name in measures if columns.kinds(name) == {"flag"}]
    if marks and not columns.chose_layout:
        raise _doubt(columns, marks, "may or may not be a tag")
    mixed = [name for name in _harmless(columns) if name in tags and columns.kinds(name) - NUMBERS]
    dropped = set(measures + mixed) - set(marks)
    return [name for name in tags if name not in dropped]


def _check_text_columns(columns: Columns, texts: list[str]) -> None:
    """A column of two words, such as `ja` and `nein`, may be a tag's marks."""
    for name in () if columns.chose_layout else texts:
        if columns.kinds(name) == {"word"} and (words := two_words(columns.table[name])):
            marks = options(f"{columns.schema.roles[1].name}-field", [f"*={w}" for w in words])
            skip = columns.choices.skip_option([name])
            fix = f"If it is a tag, name the word for yes with {marks}; if not, pass {skip}"
            raise columns.table.error(f"{name!r} holds neither numbers nor known marks", fix)


def _blank_value(columns: Columns, role: str) -> float | None:
    """What a blank cell stands for. None: it is a mistake."""
    table = columns.table
    if role == "truth" and columns.choices.keeps_nan:
        return np.nan
    # People mark the true tags, and leave the rest blank.
    if (role == "truth" and table.typed) or any(has_ticks(table[tag]) for tag in columns[role]):
        return 0
    return None


def _column(table: Table, name: str, blank: float | None, yes: str | None) -> np.ndarray:
    cells = table[name]
    if yes and not all(is_number(str(cell)) for cell in cells if not is_blank(cell)):
        cells = table[f"{name}={yes}"]
    elif blank == 0 and _are_ticks(cells):
        cells = [None if cell in _DASHES else cell for cell in cells]
    return numbers(cells, lambda row: f"{table.where(row)}, tag {name!r}", blank)


def _are_ticks(cells: list[object]) -> bool:
    """Among numbers, a dash is a value that is missing."""
    return has_ticks(cells) or all(is_blank(cell) or cell in _DASHES for cell in cells)


def _check_columns(columns: Columns, role: str, values: np.ndarray) -> None:
    """Refuse a few columns whose values are of another kind than the other tags' are."""
    tags = columns[role]
    head = values[:1000].astype(float)
    counts = np.isfinite(head).all(axis=0) & holds_counts(head)
    if not columns["id"] and counts[0] and not counts[-1] and _are_ids(head[:, 0]):
        fix = f"{option('id-field', tags[0])}, or else {columns.layout_option('matrix')}"
        lists = "" if columns.table.header else f" or {columns.layout_option('id-lines')}"
        problem = f"column {tags[0]!r} looks like image ids"
        raise InputError(f"{columns.table.source}: {problem}. Pass {fix}{lists}")
    if role != "truth" or columns.choices.graded or not columns.table.header:
        return
    # 255 is a code for "ignore", which the scorer asks about.
    odd = ~np.isin(values, (0, 1, -1, 255)).all(axis=0) & ~np.isnan(values).any(axis=0)
    found = [tags[column] for column in np.flatnonzero(odd)]
    is_minority = 2 * len(found) < len(tags)
    never_false = (values[:, odd] > 0).all(axis=0).any() and not odd.all()
    if 0 < len(found) <= _FEW and (is_minority or never_false):
        raise _doubt(columns, found, "holds other numbers than the other tags do")


def holds_counts(values: np.ndarray) -> np.ndarray:
    """Which columns are whole numbers that go above 1."""
    is_whole = (values == np.round(values)).all(axis=0)
    return np.asarray(is_whole & (values.max(axis=0) > 1))


def _are_ids(column: np.ndarray) -> bool:
    """Whole numbers that are too varied, or too large, to be grades."""
    distinct = len(np.unique(column))
    return distinct == len(column) or column.min() > 0 or distinct > 11


def _doubt(columns: Columns, found: Sequence[str], problem: str) -> InputError:
    keep = columns.layout_option("wide")
    if "truth" in columns.roles:
        keep = option("graded")
    return InputError(
        f"{columns.table.source}: {some(found)} {problem}. To leave it out, pass "
        f"{columns.choices.skip_option(found)}; if it is a tag, pass {keep}"
    )


def stacked(parts: Sequence[TagMatrix], source: str) -> TagMatrix:
    """Shards as one matrix, with each image once."""
    whole = parts[0]
    if len(parts) > 1:
        blocks = [_in_order(part, whole) for part in parts]
        whole = gather.joined(parts, source, values=np.concatenate(blocks))
    if whole.positional or not has_repeats(whole.ids):
        return whole
    _, owners = gather.number_distinct(whole.ids)
    rows = gather.first_rows(owners)
    differs = (whole.values != whole.values[rows[owners]]).any(axis=1)
    if differs.any():
        image = whole.ids[int(differs.argmax())]
        raise InputError(f"{source} has image {image!r} again, with other values. Keep one")
    return replace(whole, **whole.images_at(rows), values=whole.values[rows])


def _in_order(part: TagMatrix, first: TagMatrix) -> np.ndarray:
    if part.vocabulary == first.vocabulary:
        return part.values
    places = {tag: column for column, tag in enumerate(part.vocabulary)}
    if places.keys() != set(first.vocabulary):
        raise InputError(f"{part.source} and {first.source} have different columns")
    return part.values[:, [places[tag] for tag in first.vocabulary]]
