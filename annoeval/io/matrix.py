"""Arrays, tensors and sparse matrices as records, and names for their rows and columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io.cells import as_id
from annoeval.records import TagLists, TagMatrix

Record = TypeVar("Record", bound=TagMatrix | TagLists)


def is_matrix(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind not in "OUS"
    return any(hasattr(value, name) for name in ("tocsr", "detach", "__dlpack__"))


def as_matrix(value: Any, source: str, transpose: bool = False) -> TagMatrix | TagLists:
    """A matrix without names. A sparse one lists just its stored entries."""
    if hasattr(value, "detach"):
        value = _from_tensor(value)
    if hasattr(value, "mask") and np.ma.is_masked(value):  # `np.ma` is slow to import.
        raise InputError(f"{source} is a masked array: fill it, or use a sparse matrix")
    if not hasattr(value, "tocsr"):
        value = np.asarray(value)
    if value.ndim != 2 or 0 in value.shape:
        raise InputError(f"{source} has the shape {value.shape}: expected images x tags")
    if value.dtype.kind not in "biuf" or value.dtype.itemsize > 8:
        raise InputError(f"{source} holds {value.dtype}: expected real numbers of up to 64 bits")
    value = value.T if transpose else value
    images, tags = value.shape
    bare: dict[str, Any] = {"source": source, "ids": range(images), "positional": True}
    if isinstance(value, np.ndarray):
        return TagMatrix(**bare, vocabulary=range(tags), values=value)
    rows = value.tocsr(copy=True)
    rows.sum_duplicates()
    offsets = rows.indptr.astype(np.int64)
    return TagLists(
        **bare, vocabulary=range(tags), indices=rows.indices, offsets=offsets, values=rows.data
    )


def _from_tensor(tensor: Any) -> Any:
    tensor = tensor.detach().cpu()
    is_short = tensor.is_floating_point() and tensor.element_size() < 4
    if is_short and str(tensor.dtype) != "torch.float16":
        tensor = tensor.float()  # NumPy has no bfloat16.
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    from scipy.sparse import coo_array

    cells = tensor.to_sparse().coalesce()
    return coo_array((cells.values().numpy(), tuple(cells.indices().numpy())), tuple(cells.shape))


def named(record: Record, images: Sequence[Any] | None, tags: Sequence[Any] | None) -> Record:
    """The record with these names for its rows and columns."""
    changes: dict[str, Any] = {}
    if tags is not None:
        changes["vocabulary"] = _fitted(record, tags, len(record.vocabulary), "columns", "tag")
    if images is not None:
        changes["ids"] = _fitted(record, images, len(record), "rows", "image")
        changes["positional"] = False
    return replace(record, **changes)


def _fitted(record: Record, names: Sequence[Any], size: int, lines: str, what: str) -> list[Any]:
    if len(names) != size:
        flipped = len(names) in (len(record), len(record.vocabulary))
        hint = f". It looks transposed: a row is an image (see {option('transpose')})"
        raise InputError(
            f"{record.source} has {size:,} {lines}, but there are {len(names):,} {what}s"
            + (hint if flipped else "")
        )
    return distinct_names(names, f"the {lines} of {record.source}", what)


def distinct_names(names: Sequence[Any], source: str, what: str) -> list[Any]:
    clean = checked_names(names, source, what)
    if len(set(map(str, clean))) < len(clean):
        twice = [name for name, count in Counter(map(str, clean)).items() if count > 1]
        raise InputError(f"{source}: the {what} {some(twice)} is named twice. Rename or drop one")
    return clean


def checked_names(names: Sequence[Any], source: str, what: str) -> list[Any]:
    clean = [
        as_id(name.decode(errors="replace") if isinstance(name, bytes) else name) for name in names
    ]
    if None in clean:
        found = some([names[clean.index(None)]])
        raise InputError(
            f"{source}: expected text or a whole number for each {what}, found {found}"
        )
    return clean
