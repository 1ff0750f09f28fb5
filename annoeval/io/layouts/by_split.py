"""`{"train": [records], "test": [records]}`, as R2Gen's `annotation.json` is."""

from dataclasses import replace
from typing import Any

from annoeval.io import names
from annoeval.io.layout import Document, Layout, is_records
from annoeval.io.table import Table


def _matches(document: Document[dict[Any, Any]]) -> bool:
    if not document.content.keys() <= set(names.SPLITS):
        return False
    parts = document.content.values()
    return all(isinstance(part, list) for part in parts) and any(map(is_records, parts))


def _read(document: Document[dict[str, list[Any]]]) -> Table:
    records = [record for part in document.content.values() for record in part]
    splits = [split for split, part in document.content.items() for _ in part]
    table = Table.of_records(records, document.source).with_columns({"split": splits})
    return replace(table, by_split="all")


LAYOUTS = (Layout("by-split", dict, _read, _matches),)
