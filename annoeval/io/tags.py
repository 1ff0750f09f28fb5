"""Read predicted and true tags from any file or object that holds them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from annoeval.errors import InputError, option
from annoeval.io import gather, tag_lists, tag_matrices
from annoeval.io.cells import listed
from annoeval.io.choices import DEFAULTS, Choices
from annoeval.io.files import is_path, name_of, same_source
from annoeval.io.matrix import as_matrix, checked_names, distinct_names, is_matrix
from annoeval.io.matrix_files import array_files, from_arrays, read_arrays
from annoeval.io.read import Reader
from annoeval.io.table import Table
from annoeval.io.tag_columns import SCHEMAS, part_of
from annoeval.io.tag_doubts import check_number_fields, check_split, has_lone_tags
from annoeval.io.text import Text
from annoeval.reading import Reading, announce
from annoeval.records import TagLists, TagMatrix, Tags, is_bare, is_file_name
from annoeval.store.memory import paused_gc


def read_tags(
    source: Any,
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
    if arrays := list(_arrays(source, name, role, transpose)):
        return finished(arrays, name, *units)
    with paused_gc():
        parts = [part_of(table, reader.schema, choices) for table in reader.tables(source)]
        record = finished(parts, name, *units)
    if not transpose:
        return record
    if not isinstance(record, TagMatrix) or not record.positional or not is_bare(record):
        raise InputError(f"{name} names its images or tags, so it cannot be transposed")
    return replace(as_matrix(record.values, name, True), reading=record.reading)


def read_tag_pair(
    predictions: Any, truth: Any, transpose: bool = False, choices: Choices = DEFAULTS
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
    if not choices.separator:
        check_split([predicted, true], list(filter(has_lone_tags, [predicted, true])))
    return predicted, true


def _read_both(source: Any, choices: Choices) -> list[Tags]:
    reader = Reader(SCHEMAS["prediction"], choices)
    name = reader.name(source)
    is_table = not (isinstance(source, Tags) or is_matrix(source) or array_files(source))
    tables = list(reader.tables(source)) if is_table else []
    if not tables or not all(table.header for table in tables):
        raise no_truth(name)
    predicted = finished([part_of(table, reader.schema, choices) for table in tables], name)
    theirs = choices.beside(predicted.reading)
    return [predicted, finished([part_of(each, SCHEMAS["truth"], theirs) for each in tables], name)]


def no_truth(source: str) -> InputError:
    return InputError(f"{source} holds no truth. Give it with {option('truth', 'FILE')}")


def _arrays(source: Any, name: str, role: str, transpose: bool) -> Iterator[Tags]:
    """Matrices need no layout: in memory, by name in a dict, or in NumPy's or MATLAB's files."""
    found = []
    if is_matrix(source):
        found.append(as_matrix(source, name, transpose))
    values = source.values() if isinstance(source, Mapping) and len(source) < 20 else ()
    if any(isinstance(value, np.ndarray) and value.ndim == 2 for value in values):
        arrays = {str(key): np.asarray(value) for key, value in source.items()}
        found.append(from_arrays(arrays, name, role, transpose))
    for file, pick in array_files(source):
        found.append(from_arrays(read_arrays(file, pick), str(file), role, transpose, pick))
    return (as_read(matrix, name) for matrix in found)


def as_read(matrix: Tags, name: str) -> Tags:
    fields: dict[str, list[str]] = {"id": []} if matrix.positional else {}
    return replace(matrix, reading=Reading(name, "matrix", fields))


def finished(
    parts: Sequence[Any], source: str, rows: str = "images", columns: str = "tags"
) -> Tags:
    """Shards as one record."""
    record: Tags
    if len(set(map(type, parts))) > 1:
        raise InputError(f"{source}: some of these files are matrices and some are lists")
    if isinstance(parts[0], TagMatrix):
        record = tag_matrices.stacked(parts, source)
    elif isinstance(parts[0], TagLists):  # Sparse matrices.
        record = gather.concatenated(parts, source)
    else:
        whole = gather.concatenated(parts, source)
        adds = all(part.adds for part in parts)
        record = tag_lists.numbered(gather.by_image(whole, adds=adds) if len(parts) > 1 else whole)
    first = record.ids[0] if len(record) else None
    if isinstance(first, str) and "/" in first and not is_file_name(first):
        # RAM's truth has `test/0a1b` where its predictions have `test/0a1b.jpg`.
        record = replace(record, aliases=[*record.aliases, [f"{i}.jpg" for i in record.ids]])
    return gather.announced(
        replace(record, source=source), rows, **{columns: len(record.vocabulary)}
    )


def read_names(source: Any, what: str, distinct: bool = True) -> list[Any]:
    """The names of a matrix's rows or columns: a list, or a file with one on each line."""
    name = name_of(source, f"{what}s")
    if files := array_files(source):
        source = np.ravel(read_arrays(*files[0]).get(files[0][1] or "array", []))
    elif is_path(source):
        source = Reader(SCHEMAS["truth"], DEFAULTS).open(source, "")[0].content
    if isinstance(source, Text):
        source = [line for line in source.lines() if line.strip()]
    if isinstance(source, Mapping | set | Table) or not hasattr(source, "__len__"):
        raise InputError(f"{name}: expected a list in the matrix's order, or one {what} a line")
    return (distinct_names if distinct else checked_names)(listed(source), name, what)
