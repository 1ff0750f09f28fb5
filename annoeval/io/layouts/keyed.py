"""A dict by image, and such a dict or a list of records under one key beside other facts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Number
from operator import itemgetter
from typing import Any

from annoeval.io import names
from annoeval.io.cells import counts_rows
from annoeval.io.layout import Document, Layout, is_records
from annoeval.io.table import Table, plain_name, plain_names

Keyed = Document[dict[Any, Any]]
_WRAPPERS = plain_names(names.WRAPPERS)
_OWN_LAYOUTS = frozenset({"annotations", "videos", "opt"})  # COCO, MSR-VTT and DenseCap.
_SPLITS = frozenset(names.SPLITS)


def keyed_table(document: Document[Any], pairs: Sequence[tuple[Any, Any]]) -> Table:
    keys, values = list(map(itemgetter(0), pairs)), list(map(itemgetter(1), pairs))
    has_fields = bool(values) and all(isinstance(value, Mapping) for value in values)
    if has_fields and document.task == "tags":  # Unless they are scores by tag.
        first: Mapping[Any, Any] = next(filter(None, values), {})
        has_fields = any(document.knows(k) and not isinstance(v, Number) for k, v in first.items())
    if not has_fields:
        return Table.bare(document.source, values, keys, numbers=keys, unit="image", records=pairs)
    table = Table.of_records(values, document.source)
    # pandas' orient="index" has row numbers for keys.
    if not table.find(["image_id"]) and not (table.find(names.FILE_NAMES) and counts_rows(keys)):
        table = table.with_columns({"image_id": keys})
    return replace(table, numbers=keys, unit="image", records=pairs)


def _read(document: Keyed) -> Table:
    return keyed_table(document, list(document.content.items()))


def _wrapped(document: Keyed) -> list[Any]:
    """The keys that hold the rows. There is none if other keys hold images in the same way."""
    content = document.content
    if len(content) > 100 or content.keys() <= _SPLITS or not _OWN_LAYOUTS.isdisjoint(content):
        return []
    lists = [key for key, value in content.items() if is_records(value)]
    usual = [key for key in content if plain_name(str(key)) in _WRAPPERS]
    if len(lists) == 1 and lists[0] in usual:
        return lists
    with_ids = [key for key in lists if _has_ids(content[key]) and not re.search(r"\d", str(key))]
    if with_ids:
        return with_ids if len(lists) == 1 else [key for key in with_ids if key in usual]
    holders = [key for key in usual if isinstance(content[key], Mapping)]
    return [key for key in holders if not any(map(document.knows, content[key]))]


def _has_ids(records: Any) -> bool:
    first = records if isinstance(records, Table) else Table.of_records(records[:1], "")
    return bool(first.find(names.IMAGE_IDS + names.FILE_NAMES))


def _read_wrapped(document: Keyed) -> Table:
    inner = document.content[_wrapped(document)[0]]
    if isinstance(inner, Mapping):
        return keyed_table(document, list(inner.items()))
    return Table.of_records(inner, document.source)


LAYOUTS = (
    Layout("keyed", dict, _read, lambda _: True, general=True),
    Layout("wrapped", dict, _read_wrapped, lambda document: len(_wrapped(document)) == 1),
)
