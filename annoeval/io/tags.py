"""Read predicted and true tags from any file or object that holds them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io import gather, matrix, tag_lists, tag_matrices
from annoeval.io.cells import listed
from annoeval.io.choices import DEFAULTS, Choices, unclear
from annoeval.io.files import is_path, name_of, same_source
from annoeval.io.read import Reader
from annoeval.io.table import Table
from annoeval.io.tag_columns import SCHEMAS, part_of
from annoeval.io.text import Text
from annoeval.reading import Reading, announce
from annoeval.records import TagLists, TagMatrix, Tags, is_bare, is_file_name
from annoeval.store.memory import paused_gc

_FEWEST_ROWS = 5  # In fewer, grades may well never repeat.


def read_tags(
    source: object,
    role: str,
    transpose: bool = False,
    choices: Choices = DEFAULTS,
    name: str | None = None,
    units: tuple[str, str] = ("images", "tags"),
) -> Tags:
    """`role` is "prediction" or "truth". `transpose` is for a matrix whose rows are tags.

    `name` is what messages call an object in memory, if not by its role. `units` are
    what its rows and columns are counted as.
    """
    if hasattr(source, "as_tags"):
        source = source.as_tags()
    if isinstance(source, Tags):
        announce(source.reading)
        return source
    reader = Reader(SCHEMAS[role]._replace(source=name or SCHEMAS[role].source), choices)
    name = reader.name(source)
    if arrays := _arrays(source, name, role, transpose):
        first = arrays[0]
        are_lists = reader.named == "tag-lists" and len(arrays) == 1 and first.positional
        if not (are_lists and isinstance(first, TagMatrix)):
            return finished([as_read(each, name) for each in arrays], name, *units)
        source = reader.document(name, first.values.tolist())
    with paused_gc():
        parts = [part_of(table, reader.schema, choices) for table in reader.tables(source)]
        record = finished(parts, name, *units)
    if not transpose:
        return record
    if not isinstance(record, TagMatrix) or not record.positional or not is_bare(record):
        raise InputError(f"{name} names its images or tags, so it cannot be transposed")
    return replace(matrix.as_matrix(record.values, name, True), reading=record.reading)


def read_tag_pair(
    predictions: object, truth: object, transpose: bool = False, choices: Choices = DEFAULTS
) -> tuple[Tags, Tags]:
    """Both sides. Without `truth`, the predictions' table must hold it too."""
    is_one_table = truth is None or same_source(predictions, truth)
    if truth is None:
        predicted, true = _read_both(predictions, choices)
    else:
        predicted = read_tags(predictions, "prediction", transpose, choices)
        theirs = choices.beside(predicted.reading) if is_one_table else choices
        true = read_tags(truth, "truth", False, theirs)
    if is_one_table:
        gather.check_two_sides(predicted, true, "truth")
    check_number_fields(predicted, true, choices)
    _check_not_tag_numbers(predicted, true, choices)
    if not choices.separator:
        check_split([predicted, true], list(filter(_has_lone_tags, [predicted, true])))
    return predicted, true


def _read_both(source: object, choices: Choices) -> list[Tags]:
    reader = Reader(SCHEMAS["prediction"], choices)
    name = reader.name(source)
    is_matrix = isinstance(source, Tags) or matrix.is_matrix(source) or matrix.array_files(source)
    tables = [] if is_matrix else list(reader.tables(source))
    if not tables or not all(table.header for table in tables):
        raise no_truth(name)
    predicted = finished([part_of(table, reader.schema, choices) for table in tables], name)
    theirs = choices.beside(predicted.reading)
    return [predicted, finished([part_of(each, SCHEMAS["truth"], theirs) for each in tables], name)]


def no_truth(source: str) -> InputError:
    return InputError(f"{source} holds no truth. Give it with {option('truth', 'FILE')}")


def _arrays(source: Any, name: str, role: str, transpose: bool) -> list[Tags]:
    """Matrices need no layout: in memory, by name in a dict, or in NumPy's or MATLAB's files."""
    if matrix.is_matrix(source):
        return [matrix.as_matrix(source, name, transpose)]
    values = source.values() if isinstance(source, Mapping) and len(source) < 20 else ()
    if any(isinstance(value, np.ndarray) and value.ndim == 2 for value in values):
        arrays = {str(key): np.asarray(value) for key, value in source.items()}
        return [matrix.from_arrays(arrays, name, role, transpose)]
    return [
        matrix.from_arrays(matrix.read_arrays(file, pick), str(file), role, transpose, pick)
        for file, pick in matrix.array_files(source)
    ]


def _check_not_tag_numbers(predicted: Tags, true: Tags, choices: Choices) -> None:
    """Two arrays of each image's best tags have the shapes of scores and grades."""
    is_told = choices.graded or choices.layout or choices.truth_layout
    if not is_told and _may_hold_tag_numbers(predicted) and _may_hold_tag_numbers(true):
        seen = f"its rows and those of {predicted.source} may be tags' numbers, and not grades"
        lists = " and ".join(option(name, "tag-lists") for name in ("layout", "truth-layout"))
        raise unclear(true.source, seen, f"{lists} for numbers", f"else {option('graded')}")


def _may_hold_tag_numbers(side: Tags) -> bool:
    """Grades repeat within a row, as most are 0. The numbers of an image's tags never do."""
    if not isinstance(side, TagMatrix) or not is_bare(side) or len(side) < _FEWEST_ROWS:
        return False
    head = side.values[:100]
    return head.dtype.kind in "iu" and head.max() > 1 and bool(np.diff(np.sort(head)).all())


def as_read(record: Tags, name: str) -> Tags:
    return replace(record, reading=Reading(name, "matrix", {"id": []} if record.positional else {}))


def finished(parts: Sequence[Any], source: str, unit: str = "images", items: str = "tags") -> Tags:
    """Shards as one record."""
    record: Tags
    if len(set(map(type, parts))) > 1:
        raise InputError(f"{source}: some of these files are matrices and some are lists")
    if isinstance(parts[0], TagMatrix):
        record = tag_matrices.stacked(parts, source)
    elif isinstance(parts[0], TagLists):  # Sparse matrices.
        record = gather.concatenated(parts, source)
    else:
        record = tag_lists.numbered(gather.merged(parts, source, all(part.adds for part in parts)))
    first = record.ids[0] if len(record) else None
    if isinstance(first, str) and "/" in first and not is_file_name(first):
        # RAM's truth has `test/0a1b` where its predictions have `test/0a1b.jpg`.
        record = replace(record, aliases=[*record.aliases, [f"{i}.jpg" for i in record.ids]])
    counts = {items: len(record.vocabulary)}
    return gather.announced(replace(record, source=source), unit, **counts)


def check_number_fields(predicted: Tags, true: Tags, choices: Choices) -> None:
    """A field of scores or grades may be in either file, but it must be in one."""
    given = {role: name for role, name in choices.fields.items() if role in ("score", "grade")}
    filled = {role for side in (predicted, true) if side.reading for role in side.reading.fields}
    marks_all = any(name.startswith("*=") for name in given.values())
    if given and not marks_all and filled.isdisjoint(["score", "grade"]):
        fields = " or ".join(option(f"{role}-field", name) for role, name in given.items())
        raise InputError(f"neither {predicted.source} nor {true.source} has the field of {fields}")


def check_split(sides: Sequence[Tags], lone: Sequence[Tags]) -> None:
    """Tags on either side may show that those of the `lone` sides are several, joined by spaces."""
    for side in lone:
        every = {str(tag) for each in sides for tag in each.vocabulary}
        whole = {str(tag) for each in sides if each not in lone for tag in each.vocabulary}
        doubtful = set(map(str, side.vocabulary)) - whole
        if marks := tag_lists.weak_marks(doubtful, every):
            raise tag_lists.unsplit(side.source, doubtful, marks)


def _has_lone_tags(side: Tags) -> bool:
    """One for each image, from a cell that nothing split."""
    if not isinstance(side, TagLists) or not side.reading or side.reading.separator:
        return False
    return side.values is None and bool(np.diff(side.offsets).max(initial=0) == 1)


def check_extra_columns(predicted: Tags, truth: Tags, choices: Choices) -> None:
    """Refuse a column of predictions that the truth lacks, if there is a sign that it is no tag."""
    reading = predicted.reading
    if not (reading and isinstance(predicted, TagMatrix)) or is_bare(predicted) or is_bare(truth):
        return
    if reading.layout in ("wide", "matrix") or "prediction" in choices.fields:
        return
    true = {str(tag).casefold() for tag in truth.vocabulary}
    extra = np.array([str(tag).casefold() not in true for tag in predicted.vocabulary])
    if not extra.any() or extra.all():
        return
    if not isinstance(truth, TagMatrix):  # Its lists need not have every tag.
        if 2 * extra.sum() >= len(extra):
            return
        # Only another kind of number than the known tags have is a sign.
        head, is_tag = predicted.values[:1000], ~extra
        is_share = ((head > -0.001) & (head < 1.001)).mean(axis=0) > 0.9
        kinds = (~is_share, tag_matrices.holds_counts(head))
        extra &= np.any([is_odd for is_odd in kinds if not is_odd[is_tag].any()], axis=0)
    if found := list(map(str, compress(predicted.vocabulary, extra))):
        skip = f"{choices.skip_option(found)} to leave them out"
        seen = f"the columns {some(found)} are no tags of {truth.source}"
        raise unclear(predicted.source, seen, skip, f"{option('layout', 'wide')} if they are tags")


def read_names(source: object, what: str, distinct: bool = True) -> list[Any]:
    """The names of a matrix's rows or columns: a list, or a file with one on each line."""
    name = name_of(source, f"{what}s")
    if files := matrix.array_files(source):
        source = np.ravel(matrix.read_arrays(*files[0]).get(files[0][1] or "array", []))
    elif is_path(source):
        source = Reader(SCHEMAS["truth"], DEFAULTS).open(source, "")[0].content
    if isinstance(source, Text):
        source = [line for line in source.lines() if line.strip()]
    if isinstance(source, Mapping | set | Table) or not hasattr(source, "__len__"):
        raise InputError(f"{name}: expected a list in the matrix's order, or one {what} a line")
    return (matrix.distinct_names if distinct else matrix.checked_names)(listed(source), name, what)
