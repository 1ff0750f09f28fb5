"""Refuse a table of tags with an unused column that could hold them, or change their meaning."""

from annoeval.errors import InputError, option, options, some
from annoeval.io import names
from annoeval.io.cells import NUMBERS, joined_numbers, two_words
from annoeval.io.schema import Columns

_WORDS = frozenset({"word", "text", "file", "list of word", "list of text"})
SINGLES = NUMBERS | {"word", "text", "file"}
PAIRS = frozenset({"record", "list of record", "list of list"})
VECTORS = frozenset(f"list of {kind}" for kind in NUMBERS)
MARKS = ("label", "present")  # Names for whether a row's tag is true.
_FIXED = ("coco", "nih")  # Layouts whose other columns are known.


def check_rivals(columns: Columns, one_tag_a_row: bool) -> None:
    if columns.free and not columns.table.coding and columns.table.layout not in _FIXED:
        _check_other_tags(columns)
        check_other_numbers(columns, one_tag_a_row)


def _check_other_tags(columns: Columns) -> None:
    tags = columns.schema.roles[0]
    own = columns.kinds(*columns[tags.name])
    alike = _WORDS | PAIRS
    if own <= NUMBERS:
        alike |= {"whole"}
    if own & VECTORS:
        alike |= VECTORS
    others = columns.rivals(tags)
    if tags.name not in columns.named:  # Two words such as `ja` and `nein` may overrule a tag.
        words = (name for name in columns.unknown() if columns.kinds(name) <= SINGLES - NUMBERS)
        marks = (name for name in words if name not in others and two_words(columns.table[name]))
        others += [name for name in marks if _varies(columns, name, within_image=True)]
    if rivals := [name for name in others if columns.kinds(name) & alike]:
        more = "".join(_as_numbers(columns, name) for name in rivals[:2])
        raise columns.rivalry(tags, columns[tags.name], rivals, more)


def _as_numbers(columns: Columns, name: str) -> str:
    """How to say that a column of text is about the tags, if it could be."""
    cells, flag = columns.table[name], f"{columns.schema.roles[1].name}-field"
    if joined_numbers(str(cells[0])):
        return f". If {name!r} has a number for each tag, pass {_number_options(columns, name)}"
    if columns.kinds(name) <= SINGLES and (words := two_words(cells)):
        fix = options(flag, [f"{name}={word}" for word in words])
        return f". If {name!r} says whether a tag applies, name its word for yes: {fix}"
    return ""


def _number_options(columns: Columns, name: str) -> str:
    tags, numbers = columns.schema.roles[:2]
    fix = option(f"{numbers.name}-field", name)
    if tags.name == "prediction":
        fix += f", or {option('rank-field', name)} if the lowest is the best"
    return fix


def _misnamed_marks(columns: Columns) -> list[str]:
    """Yes and no under a harmless name. `is_valid` is harmless while it is about the image."""
    table = columns.table
    harmless = [name for name in table.find_all(names.HARMLESS) if name in columns.free]
    marks = [name for name in harmless if columns.kinds(name) == {"flag"}]
    measures = table.find_all(names.MEASURES)
    return [name for name in marks if _varies(columns, name, within_image=name in measures)]


def _varies(columns: Columns, name: str, within_image: bool) -> bool:
    cells = list(map(str, columns.table[name]))
    if not within_image:
        return len(set(cells)) > 1
    images = list(map(str, columns.table[columns["id"][0]])) if columns["id"] else []
    return len(set(zip(images, cells, strict=False))) > len(set(images))


def check_other_numbers(columns: Columns, one_tag_a_row: bool) -> None:
    tags, numbers = columns.schema.roles[:2]
    own, unknown = columns.kinds(*columns[tags.name]), columns.unknown()
    alike = NUMBERS if one_tag_a_row else VECTORS
    if one_tag_a_row:
        unknown += [name for name in _misnamed_marks(columns) if name not in unknown]
    if columns[numbers.name] or columns["rank"] or own & PAIRS:  # A yes or no may overrule them.
        alike = frozenset() if numbers.name in columns.named else alike & {"flag"}
        unknown = [name for name in unknown if name not in columns.table.find_all(MARKS)]
    rivals = [name for name in unknown if columns.kinds(name) & alike]
    if len(columns[tags.name]) > 1 and not columns[numbers.name]:  # `w1` and `w2` beside `tag1`.
        numbered = [n for n in unknown if n[-1].isdigit() and columns.kinds(n) <= NUMBERS]
        rivals = [",".join(numbered)] if numbered else rivals
    if rivals:
        fix = _number_options(columns, rivals[0])
        if own <= NUMBERS:
            fix += f", or {columns.layout_option('wide')} if each is a tag"
        skip = columns.choices.skip_option(rivals)
        raise InputError(
            f"{columns.table.source}: {some(rivals)} could hold the {numbers.name}s of "
            f"{some(columns[tags.name], 1)}. Pass {fix}, or else {skip}"
        )
