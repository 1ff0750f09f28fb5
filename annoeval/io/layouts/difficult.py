"""Tables that mark VOC's difficult cases: as a flag in each row, or as a list beside the tags."""

from dataclasses import replace
from typing import Any

from annoeval.io.cells import is_list, lists_in, numbers
from annoeval.io.layout import Document, Layout
from annoeval.io.table import Table


def _tag_column(table: Table) -> str | None:
    return table.fields.get("truth") or table.find(["tags", "tag"])


def _matches(document: Document[Table]) -> bool:
    table = document.content
    return {"image_id", "difficult"} <= set(table.names) and _tag_column(table) is not None


def _read(document: Document[Table]) -> Table:
    """In VOC's coding, where a true tag is 1 and a difficult one 0."""
    table, tag = document.content, str(_tag_column(document.content))
    tags, marks = lists_in(table, tag), lists_in(table, "difficult")
    columns: dict[str, list[Any]]
    if all(map(is_list, marks)) and all(map(is_list, tags)):
        pairs = zip(tags, marks, strict=True)
        columns = {tag: [dict.fromkeys(hard, 0) | dict.fromkeys(true, 1) for true, hard in pairs]}
    else:  # A tag is true if any of its objects is not difficult.
        keys = [(str(image), str(own)) for image, own in zip(table["image_id"], tags, strict=True)]
        flags = numbers(marks, table.where, blank=0)
        true = {key for key, flag in zip(keys, flags, strict=True) if not flag}
        columns = {"grade": [int(key in true) for key in keys]}
    table = replace(table, names=[name for name in table.names if name != "difficult"])
    return replace(table.with_columns(columns), coding="voc", fields={**table.fields, "truth": tag})


LAYOUTS = (Layout("difficult", Table, _read, _matches),)
