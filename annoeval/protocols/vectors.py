"""Matrices of plain numbers: features, embeddings and similarities."""

import re

import numpy as np

from annoeval.errors import InputError
from annoeval.io.tags import read_tags
from annoeval.ragged import row_numbers
from annoeval.records import TagMatrix, is_bare
from annoeval.sources import MatrixSource


def read_numbers(
    source: MatrixSource, name: str, units: tuple[str, str], transpose: bool = False
) -> TagMatrix:
    record = read_tags(source, "prediction", transpose, name=name, units=units)
    if isinstance(record, TagMatrix):
        if all(re.fullmatch(r"-?\d*\.\d+(e[-+]?\d+)?", str(x)) for x in record.vocabulary[:3]):
            raise InputError(
                f"{record.source}: the first row has numbers, but no number in its first cell. "
                "Fill that in"
            )
        return record
    if record.values is None or not is_bare(record):  # Only a sparse matrix has fixed columns.
        raise InputError(f"{record.source} is not a matrix of numbers: save it as .npy or .npz")
    check_cells(len(record), len(record.vocabulary), record.source)
    values = np.zeros((len(record), len(record.vocabulary)), np.result_type(record.values, "f4"))
    values[row_numbers(record.offsets), record.indices] = record.values
    return TagMatrix(**record.as_ids(), vocabulary=record.vocabulary, values=values)


def check_cells(rows: int, columns: int, what: str) -> None:
    if rows * columns > 10**9:
        raise InputError(
            f"{what} would be a full matrix of {rows:,} x {columns:,}, and the limit is a billion "
            "cells. Use fewer rows or columns"
        )


def vectors(matrix: TagMatrix, unit: bool = True) -> np.ndarray:
    """A copy of the rows in floating point, scaled to length 1 if `unit`. Zeros stay zeros."""
    values = np.array(matrix.values, np.result_type(matrix.values, np.float32))
    lengths = np.sqrt(np.einsum("ij,ij->i", values, values))
    if not (finite := np.isfinite(lengths)).all():
        raise InputError(
            f"{matrix.source}, row {matrix.ids[int(finite.argmin())]!r}: a value is NaN, infinite "
            "or too large to square. Fix the model's output"
        )
    if unit:
        values /= np.where(lengths > 0, lengths, 1)[:, None]
    return values
