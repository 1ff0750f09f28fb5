"""Lists and dicts, from JSON or from Python: of records, by image, or of columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from numbers import Number
from operator import itemgetter
from typing import Any

from annoeval.io import names
from annoeval.io.cells import as_id, counts_rows, has_repeats, is_list, is_sure_id, listed, most
from annoeval.io.layout import Document, Layout, columns_of, is_records
from annoeval.io.table import INDEX, Table, plain_name, plain_names
from annoeval.records import is_file_name

Items = Document[list[Any]]
Fields = Document[dict[Any, Any]]
_SURE_IDS = names.IMAGE_IDS + names.FILE_NAMES
_OWN_LAYOUTS = frozenset({"annotations", "videos", "opt"})  # COCO, MSR-VTT and DenseCap.
_MOST_FIELDS = 100  # A dict with more keys is by image.
_FEWEST_ROWS = 20  # Of a frame whose rows and columns both have only numbers.


def _among(keys: Mapping[Any, Any], usual: tuple[str, ...]) -> list[Any]:
    """The keys that have one of these names."""
    wanted = plain_names(usual)
    return [key for key in keys if plain_name(str(key)) in wanted]


def _first(items: list[Any]) -> Any:
    return next((item for item in items if not isinstance(item, list | Mapping) or item), None)


def _is_records(document: Items) -> bool:
    first = _first(document.content)
    if not isinstance(first, Mapping) or _is_keyed_lines(document):
        return False
    if document.task == "tags" and all(isinstance(value, Number) for value in first.values()):
        # Scores by tag, unless one of the numbers is an id.
        return any(document.knows(key) and type(value) is int for key, value in first.items())
    return True


def _is_batches(document: Items) -> bool:
    """As gathered from every rank. Without ids, each inner list is one image's."""
    first = _first(document.content)
    has_ids = is_records(first) and bool(_among(first[0], _SURE_IDS))
    return has_ids and all(isinstance(batch, list) for batch in document.content)


def _is_keyed_lines(document: Items) -> bool:
    """Each line is `{id: value}`."""
    items = document.content
    if not all(isinstance(item, Mapping) and len(item) == 1 for item in items):
        return False
    keys = {key for item in items for key in item}
    scores = all(isinstance(value, Number) for item in items for value in item.values())
    return not (scores or any(map(document.knows, keys))) and (len(keys) > 1 or len(items) == 1)


def _by_image(document: Document[Any], parts: Sequence[Mapping[Any, Any]]) -> Table:
    """Dicts of `{id: value}` as one table."""
    pairs = list(chain.from_iterable(part.items() for part in parts))
    keys, values = list(map(itemgetter(0), pairs)), list(map(itemgetter(1), pairs))
    has_fields = bool(values) and all(isinstance(value, Mapping) for value in values)
    if has_fields and document.task == "tags":  # Unless they are scores by tag.
        first: Mapping[Any, Any] = next(filter(None, values), {})
        has_fields = any(document.knows(k) and not isinstance(v, Number) for k, v in first.items())
    if not has_fields:
        return Table.bare(document.source, values, keys, numbers=keys, unit="image", records=pairs)
    table = document.table_of(values)
    # pandas' orient="index" has row numbers for keys.
    if not table.has("image_id") and not (table.find(names.FILE_NAMES) and counts_rows(keys)):
        table = table.with_columns({"image_id": keys})
    return replace(table, numbers=keys, unit="image", records=pairs)


def _are_pairs(document: Items, sure: bool = True) -> bool:
    def is_pair(item: object) -> bool:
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


def _read_pairs(document: Items) -> Table:
    ids, values = map(list, zip(*document.content, strict=True))
    return Table.bare(document.source, values, ids, unit="item", records=document.content)


def _are_rows(rows: object, width: int) -> bool:
    if not isinstance(rows, list):
        return False
    return all(isinstance(row, list | tuple) and len(row) == width for row in rows)


def _read_triples(document: Items) -> Table:
    columns = columns_of(document.content, ["user", "image_id", "tag"])
    return Table.of_columns(columns, document.source)


def _is_column(value: object) -> bool:
    if isinstance(value, Mapping):  # pandas' cells by their index, and not an image's record.
        return not _among(value, names.IDS) and value.keys().isdisjoint(names.CAPTIONS)
    return is_list(value) and not is_records(value)


def _could_be_columns(document: Fields) -> bool:
    content = document.content
    if len(content) > _MOST_FIELDS:
        return False
    has_role = set(filter(document.knows, content)).difference(_among(content, names.IDS))
    are_columns = bool(has_role) and all(map(_is_column, content.values()))
    return are_columns and len(set(map(len, content.values()))) == 1


def _is_columns(document: Fields) -> bool:
    """An image may be called "text", so there must be an id too, or no unknown key at all."""
    content = document.content
    is_never_keyed = "image_id" in content or document.task in ("judgements", "posts")
    if is_never_keyed and all(map(is_list, content.values())):
        return not any(map(is_records, content.values())) or "image_id" in content
    if not _could_be_columns(document):
        return False
    has_id = bool(_among(content, names.IDS)) or any(str(key).endswith("_id") for key in content)
    return has_id or all(map(document.knows, content.keys() - _among(content, names.HARMLESS)))


def _has_tags_for_keys(document: Fields) -> bool:
    """pandas writes a wide table as `{tag: {image: score}}`, which is otherwise by image."""
    keys = list(map(str, islice(document.content, _MOST_FIELDS)))
    first = next(iter(document.content.values()))
    if any(map(is_file_name, keys)) or not (is_list(first) or isinstance(first, Mapping)):
        return False
    are_words = most(len(key) > 2 and not re.search(r"\d", key) for key in keys)
    is_tall = len(first) > len(document.content)
    if hasattr(first, "keys"):  # A dict or a Series.
        inner = list(map(str, islice(first.keys(), _MOST_FIELDS)))
        are_ids = are_words and most(key.isdigit() or is_sure_id(key) for key in inner)
        is_long = not keys[0].isdigit() or len(first) >= _FEWEST_ROWS
        are_rows = is_tall and is_long and counts_rows(inner)
        resembles = are_ids or are_rows or most(map(is_file_name, inner))
    else:
        cells = listed(first) if are_words and is_tall else []
        kinds = set(map(type, cells))
        resembles = kinds == {float} or (kinds <= {int, bool} and has_repeats(cells))
    columns = document.content.values()
    return resembles and all(type(c) is type(first) and len(c) == len(first) for c in columns)


def _resembles_columns(document: Fields) -> bool:
    return _could_be_columns(document) or (document.task == "tags" and _has_tags_for_keys(document))


def _read_columns(document: Fields) -> Table:
    content = {str(name): cells for name, cells in document.content.items()}
    if not all(hasattr(cells, "keys") for cells in content.values()):
        columns = {name: listed(cells) for name, cells in content.items()}
    else:
        index = list(dict.fromkeys(row for cells in content.values() for row, _ in cells.items()))
        columns = {name: list(map(cells.get, index)) for name, cells in content.items()}
        columns[INDEX] = index
    return Table.of_columns(columns, document.source, unit="record")


def _is_split_frame(document: Fields) -> bool:
    """pandas' `to_json(orient="split")`."""
    header = document.content.get("columns")
    return isinstance(header, list) and _are_rows(document.content.get("data"), len(header))


def _read_split_frame(document: Fields) -> Table:
    content = document.content
    columns = columns_of(content["data"], map(str, content["columns"]))
    if isinstance(content.get("index"), list):
        columns[INDEX] = content["index"]
    return Table.of_columns(columns, document.source, unit="record")


def _is_record(document: Fields) -> bool:
    """JSON Lines of one line."""
    content = document.content
    has_fields = len(content) <= _MOST_FIELDS and sum(map(document.knows, content)) > 1
    if not has_fields and "image_id" not in content:
        return False
    ids = [content[key] for key in _among(content, names.IDS)]
    has_id = any(as_id(value) is not None and " " not in str(value) for value in ids)
    return has_id and not any(is_records(content.get(key)) for key in names.WRAPPERS)


def _wrapped(document: Fields) -> list[Any]:
    """The keys that hold the rows. There is none if other keys hold images in the same way."""
    content = document.content
    if len(content) > _MOST_FIELDS or content.keys() <= set(names.SPLITS):
        return []
    if not _OWN_LAYOUTS.isdisjoint(content):
        return []
    lists = [key for key, value in content.items() if is_records(value)]
    usual = _among(content, names.WRAPPERS)
    if len(lists) == 1 and lists[0] in usual:
        return lists
    unnumbered = (key for key in lists if not re.search(r"\d", str(key)))
    if with_ids := [key for key in unnumbered if _among(content[key][0], _SURE_IDS)]:
        return with_ids if len(lists) == 1 else [key for key in with_ids if key in usual]
    holders = [key for key in usual if isinstance(content[key], Mapping)]
    return [key for key in holders if not any(map(document.knows, content[key]))]


def _read_wrapped(document: Fields) -> Table:
    inner = document.content[_wrapped(document)[0]]
    return _by_image(document, [inner]) if isinstance(inner, Mapping) else document.table_of(inner)


def _is_by_split(document: Fields) -> bool:
    """`{"train": [records], "test": [records]}`, as R2Gen's `annotation.json` is."""
    parts = document.content.values()
    if not document.content.keys() <= set(names.SPLITS):
        return False
    return all(isinstance(part, list) for part in parts) and any(map(is_records, parts))


def _read_by_split(document: Fields) -> Table:
    table = document.table_of(list(chain(*document.content.values())))
    splits = [split for split, part in document.content.items() for _ in part]
    return replace(table.with_columns({"split": splits}), by_split="all")


def _read_values(document: Items) -> Table:
    return Table.bare(document.source, document.content, unit="item")


LAYOUTS = (
    Layout("records", list, lambda d: d.table_of(d.content), _is_records),
    Layout("batches", list, lambda d: d.table_of(list(chain(*d.content))), _is_batches),
    Layout("keyed", list, lambda d: _by_image(d, d.content), _is_keyed_lines),
    Layout("pairs", list, _read_pairs, _are_pairs, resembles=lambda d: _are_pairs(d, sure=False)),
    Layout("triples", list, _read_triples, lambda d: _are_rows(d.content, 3), ["posts"]),
    Layout("list", list, _read_values, lambda _: True, ["captions", "tags"], general=True),
    Layout("columns", dict, _read_columns, _is_columns, resembles=_resembles_columns),
    Layout("pandas-split", dict, _read_split_frame, _is_split_frame),
    Layout("record", dict, lambda d: d.table_of([d.content]), _is_record),
    Layout("keyed", dict, lambda d: _by_image(d, [d.content]), lambda _: True, general=True),
    Layout("wrapped", dict, _read_wrapped, lambda d: len(_wrapped(d)) == 1),
    Layout("by-split", dict, _read_by_split, _is_by_split),
)
