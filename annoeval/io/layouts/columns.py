"""A dict whose keys are fields: of columns, as pandas also writes them, or of one record."""

from collections.abc import Mapping
from typing import Any

from annoeval.io import names
from annoeval.io.cells import as_id, is_list, listed
from annoeval.io.layout import Document, Layout, is_records
from annoeval.io.table import INDEX, Table, plain_name, plain_names

Fields = Document[dict[Any, Any]]
_IDS = plain_names(names.IDS)
_HARMLESS = plain_names(names.HARMLESS)


def _is_column(value: Any) -> bool:
    if isinstance(value, Mapping):  # pandas' cells by their index, and not an image's record.
        return not any(plain_name(str(key)) in _IDS or key in names.CAPTIONS for key in value)
    return is_list(value) and not is_records(value)


def _known_keys(document: Fields) -> list[str]:
    return [plain_name(key) for key in document.content if document.knows(key)]


def _could_be_columns(document: Fields) -> bool:
    values = document.content.values()
    if len(values) > 100 or not set(_known_keys(document)) - _IDS:
        return False
    return all(map(_is_column, values)) and len(set(map(len, values))) == 1


def _is_columns(document: Fields) -> bool:
    """An image may be called "text", so there must be an id too, or no unknown key at all."""
    content = document.content
    is_never_keyed = "image_id" in content or document.task in ("judgements", "posts")
    if is_never_keyed and all(map(is_list, content.values())):
        return not any(map(is_records, content.values())) or "image_id" in content
    if not _could_be_columns(document):
        return False
    all_known = all(document.knows(key) or plain_name(str(key)) in _HARMLESS for key in content)
    has_id = any(plain_name(str(key)) in _IDS or str(key).endswith("_id") for key in content)
    return all_known or has_id


def _read_columns(document: Fields) -> Table:
    content = {str(name): cells for name, cells in document.content.items()}
    if not all(isinstance(cells, Mapping) for cells in content.values()):
        columns = {name: listed(cells) for name, cells in content.items()}
    else:
        index = list(dict.fromkeys(row for cells in content.values() for row in cells))
        columns = {name: list(map(cells.get, index)) for name, cells in content.items()}
        columns[INDEX] = index
    return Table.of_columns(columns, document.source, unit="record")


def _is_split_frame(document: Fields) -> bool:
    """pandas' `to_json(orient="split")`."""
    header, rows = document.content.get("columns"), document.content.get("data")
    if not (isinstance(header, list) and isinstance(rows, list)):
        return False
    return all(isinstance(row, list) and len(row) == len(header) for row in rows)


def _read_split_frame(document: Fields) -> Table:
    content = document.content
    header = enumerate(map(str, content["columns"]))
    columns = {name: [row[at] for row in content["data"]] for at, name in header}
    if isinstance(content.get("index"), list):
        columns[INDEX] = content["index"]
    return Table.of_columns(columns, document.source, unit="record")


def _is_record(document: Fields) -> bool:
    """JSON Lines of one line."""
    content = document.content
    if len(content) > 100 and "image_id" not in content:
        return False
    ids = [key for key in content if plain_name(str(key)) in _IDS]
    has_id = any(as_id(content[key]) is not None and " " not in str(content[key]) for key in ids)
    is_wrapper = any(is_records(content.get(key)) for key in names.WRAPPERS)
    return has_id and not is_wrapper and ("image_id" in content or len(_known_keys(document)) > 1)


def _read_record(document: Fields) -> Table:
    return Table.of_records([document.content], document.source)


LAYOUTS = (
    Layout("columns", dict, _read_columns, _is_columns, resembles=_could_be_columns),
    Layout("pandas-split", dict, _read_split_frame, _is_split_frame),
    Layout("record", dict, _read_record, _is_record),
)
