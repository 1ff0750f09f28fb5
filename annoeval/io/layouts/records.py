"""A list: of records, of batches of them, of pairs of an id and a value, or of values alone."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

from annoeval.io import names
from annoeval.io.cells import as_id, is_list, is_sure_id
from annoeval.io.layout import Document, Layout, is_records
from annoeval.io.layouts.keyed import keyed_table
from annoeval.io.table import Table, plain_name, plain_names

Items = Document[list[Any]]
_IDS = plain_names(names.IMAGE_IDS + names.FILE_NAMES)


def _first(items: list[Any]) -> Any:
    return next((item for item in items if not isinstance(item, list | Mapping) or item), None)


def _is_keyed(document: Items) -> bool:
    """Each line is `{id: value}`."""
    items = document.content
    if not all(isinstance(item, Mapping) and len(item) == 1 for item in items):
        return False
    keys = {key for item in items for key in item}
    scores = all(isinstance(value, Number) for item in items for value in item.values())
    return not (scores or any(map(document.knows, keys))) and (len(keys) > 1 or len(items) == 1)


def _is_records(document: Items) -> bool:
    first = _first(document.content)
    if not isinstance(first, Mapping) or _is_keyed(document):
        return False
    if document.task == "tags" and all(isinstance(value, Number) for value in first.values()):
        # Scores by tag, unless one of the numbers is an id.
        return any(document.knows(key) and type(value) is int for key, value in first.items())
    return True


def _is_batches(document: Items) -> bool:
    """As gathered from every rank. Without ids, each inner list is one image's."""
    first = _first(document.content)
    has_ids = is_records(first) and not _IDS.isdisjoint(plain_name(str(key)) for key in first[0])
    return has_ids and all(isinstance(batch, list) for batch in document.content)


def _are_pairs(document: Items, sure: bool = True) -> bool:
    def is_pair(item: Any) -> bool:
        if not isinstance(item, list | tuple) or len(item) != 2 or as_id(item[0]) is None:
            return False
        key, value = item
        if is_list(value) or isinstance(value, Mapping):
            return True
        if document.task == "tags" or not isinstance(value, str):
            return False
        if not isinstance(key, str) or is_sure_id(key):
            return True
        return not sure and " " not in key and any(map(str.isdigit, key))

    return all(map(is_pair, document.content))


def _read_records(document: Items) -> Table:
    return Table.of_records(document.content, document.source)


def _read_batches(document: Items) -> Table:
    records = [record for batch in document.content for record in batch]
    return Table.of_records(records, document.source)


def _read_keyed(document: Items) -> Table:
    return keyed_table(document, [pair for item in document.content for pair in item.items()])


def _read_pairs(document: Items) -> Table:
    ids, values = map(list, zip(*document.content, strict=True))
    return Table.bare(document.source, values, ids, unit="item", records=document.content)


def _are_triples(document: Items) -> bool:
    return all(isinstance(item, list | tuple) and len(item) == 3 for item in document.content)


def _read_triples(document: Items) -> Table:
    users, images, tags = map(list, zip(*document.content, strict=True))
    return Table.of_columns({"user": users, "image_id": images, "tag": tags}, document.source)


def _read_values(document: Items) -> Table:
    return Table.bare(document.source, document.content, unit="item")


LAYOUTS = (
    Layout("records", list, _read_records, _is_records),
    Layout("batches", list, _read_batches, _is_batches),
    Layout("keyed", list, _read_keyed, _is_keyed),
    Layout("pairs", list, _read_pairs, _are_pairs, resembles=lambda d: _are_pairs(d, sure=False)),
    Layout("triples", list, _read_triples, _are_triples, ["posts"]),
    Layout("list", list, _read_values, lambda _: True, ["captions", "tags"], general=True),
)
