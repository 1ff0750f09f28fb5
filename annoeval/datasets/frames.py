"""A split with a row for each image: as plain Python, or for Arrow and the libraries on it."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from annoeval.datasets.cards import Kind
from annoeval.datasets.image_set import Column, ImageSet, take
from annoeval.errors import require

if TYPE_CHECKING:
    import pyarrow


class Lists(NamedTuple):
    """A column whose row i is `cells[offsets[i]:offsets[i + 1]]`. A dict's cells are records."""

    cells: Column | dict[str, Column]
    offsets: np.ndarray


def by_image(table: ImageSet, kind: Kind, *, tag_ids: bool = False) -> dict[str, Any]:
    columns, items, offsets = dict(table.images), dict(table.items), table.offsets()
    if kind == "captions":
        columns["captions"] = Lists(items["caption"], offsets)
    if kind == "tags":
        items["tag"] = take(table.vocabulary, items["tag"])
        indices, bounds = table.distinct_tags()
        columns["tags"] = Lists(take(table.vocabulary, indices), bounds)
        if tag_ids:
            columns["tag_ids"] = Lists(indices.astype(np.int64), bounds)
        if items.pop("difficult", None) is not None:
            indices, bounds = table.distinct_tags(difficult=True)
            columns["difficult"] = Lists(take(table.vocabulary, indices), bounds)
    if len(items) > 1:  # They have more than their text, such as boxes or grades.
        columns["annotations"] = Lists(items, offsets)
    return columns


def to_rows(columns: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for row in zip(*map(_cells, columns.values()), strict=True):
        yield dict(zip(columns, row, strict=True))


def _cells(column: Column | Lists) -> Iterator[Any]:
    if not isinstance(column, Lists):
        return iter(column.tolist() if isinstance(column, np.ndarray) else column)
    flat = to_rows(column.cells) if isinstance(column.cells, dict) else _cells(column.cells)
    return (list(islice(flat, length)) for length in np.diff(column.offsets).tolist())


def to_arrow(columns: dict[str, Any]) -> "pyarrow.Table":
    require("pyarrow")
    import pyarrow as pa

    def array(column: Column | Lists) -> "Column | pyarrow.ListArray":
        if not isinstance(column, Lists):
            return list(column) if isinstance(column, np.ndarray) and column.ndim > 1 else column
        if isinstance(column.cells, dict):
            cells = pa.table(column.cells).to_struct_array().combine_chunks()
        else:
            cells = pa.array(column.cells, pa.string() if isinstance(column.cells, list) else None)
        return pa.ListArray.from_arrays(column.offsets, cells)

    return pa.table({name: array(column) for name, column in columns.items()})


def hub_features(vocabulary: list[str], *, image: bool = False) -> dict[str, str]:
    """Arrow metadata from which Hugging Face's `datasets` takes the types that Arrow lacks."""
    features: dict[str, object] = {"image": {"_type": "Image"}} if image else {}
    if vocabulary:
        label = {"_type": "ClassLabel", "names": vocabulary}
        features["tag_ids"] = {"_type": "Sequence", "feature": label}
    return {"huggingface": json.dumps({"info": {"features": features}})}
