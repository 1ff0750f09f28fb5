"""A user's own file as rows: whose each is, and how to write some of them as they were."""

import csv
import json
import re
from collections.abc import Callable, Container
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from annoeval.errors import InputError, option, options, require
from annoeval.io import names
from annoeval.io.cells import ids_in, is_sure_id
from annoeval.io.choices import Choices
from annoeval.io.files import is_path, read_bytes, suffix_of
from annoeval.io.read import Reader
from annoeval.io.schema import Columns, Role, Schema
from annoeval.io.table import Table
from annoeval.io.text import Text
from annoeval.io.write import write_table
from annoeval.records import ImageId, is_file_name

_CONTENT = Role("content", names.CAPTIONS + names.REFERENCES + names.TAG + names.TAGS)
ROWS = Schema("rows", "rows", "layout", (), (_CONTENT,), (*names.IDS, "image_url", "url"))
# What a spreadsheet would run. Other text that starts with a sign, such as an id, is left alone.
_FORMULA = re.compile(r"\s*(?:=|[+@-].*[(|!])", re.DOTALL)


class Shard(NamedTuple):
    path: Any
    content: Any
    table: Table
    owners: list[ImageId]  # the image of each row
    listed: list[ImageId]  # and of each row of `table.images`
    row_keys: set[str]

    def cut(self, images: Container[ImageId]) -> "Shard":
        """With only the rows of these images in its table."""

        def rows(table: Table, owners: list[ImageId]) -> Table:
            return table.take([row for row, image in enumerate(owners) if image in images])

        listed = self.table.images and rows(self.table.images, self.listed)
        return self._replace(table=replace(rows(self.table, self.owners), images=listed))


class Rows:
    """The rows of a file or of its shards. `images` has each image once, as it is spelled."""

    def __init__(self, source: str | Path, choices: Choices) -> None:
        reader = Reader(ROWS, choices)
        self.shards: list[Shard] = []
        for item, pick in reader.items(source):
            document, pick = reader.open(item, pick, whole=True)
            table = reader.table(document)
            picked = reader.picked(table, pick or "all") if len(table) or table.images else table
            if isinstance(picked, InputError):
                raise picked
            if len(picked) or picked.images:
                table, owners, listed = _owned(picked, choices, is_picked=bool(pick))
                keys = _row_keys(document.content, table)
                self.shards.append(Shard(item, document.content, table, owners, listed, keys))
        self.images = dict.fromkeys(chain.from_iterable(s.owners + s.listed for s in self.shards))
        forms = set(map(_form, self.shards)) or {(".json", _write_json)}
        if len(forms) > 1:
            raise InputError(f"{reader.name(source)}: its files are in different layouts")
        self.ending, self._write = forms.pop()

    def write(self, images: Container[ImageId], target: Path) -> None:
        self._write([shard.cut(images) for shard in self.shards], target)


def _owned(
    table: Table, choices: Choices, is_picked: bool
) -> tuple[Table, list[ImageId], list[ImageId]]:
    """The rows, the image of each, and in COCO's layout that of each entry of `images`."""
    if table.images is None:
        return table, _ids(table, choices), []
    own = _ids(table.images, Choices({"id": "id"}))
    groups = _ids(table.images, choices) if "id" in choices.fields else own
    group_of = dict(zip(map(str, own), groups, strict=True))
    if is_picked:
        table = table.take([row for row, i in enumerate(table["image_id"]) if str(i) in group_of])
    owners = _ids(table, Choices()) if len(table) else []
    return table, [group_of.get(str(image), image) for image in owners], groups


def _ids(table: Table, choices: Choices) -> list[ImageId]:
    columns, chosen = Columns(table, ROWS, choices), choices.fields.get("id")
    if (chosen and not table.named(chosen)) or not columns.claim_ids():
        fix = options("id-field", columns.unknown()[:4] or ["NAME"])
        raise table.error("no field is known to name the image", f"Choose one: {fix}")
    columns.announce_rows()
    name, *aliases = columns["id"]
    ids = ids_in(table, name)
    has_images = any(is_sure_id(str(key)) or re.search(r"\d", str(key)) for key in ids)
    if table.layout == "keyed" and not has_images and not columns.chose_layout:
        raise InputError(
            f"{table.source}: expected images' ids as keys, found {ids[0]!r}. If they are, pass "
            f"{option('layout', 'keyed')}"
        )
    for alias in aliases:
        owners: dict[str, ImageId] = {}
        for row, (image, file) in enumerate(zip(ids, table[alias], strict=True)):
            if is_file_name(file) and owners.setdefault(file, image) != image:
                raise InputError(
                    f"{table.where(row)}: {file!r} has more than one {name}, so it could land in "
                    f"two parts. Pass {option('id-field', alias)}, or {option('id-field', name)} "
                    "if they differ"
                )
    return ids


Writer = Callable[[list[Shard], Path], None]


def _form(shard: Shard) -> tuple[str, Writer]:
    """The ending of a part's file, and what writes it."""
    ending = suffix_of(shard.path) if is_path(shard.path) else ""
    if isinstance(shard.content, Table):
        return ".parquet", _write_parquet
    if isinstance(shard.content, Text) and shard.table.unit == "line":
        return ending if ending not in ("", ".xlsx", ".xls", ".ods") else ".txt", _write_lines
    if isinstance(shard.content, Text):
        return ".tsv" if ending == ".tsv" else ".csv", _write_cells
    ending = ".json" if ending == ".json" or isinstance(shard.content, dict) else ".jsonl"
    is_whole = shard.table.records is None or shard.table.layout == "record"
    return ending, _write_columns if is_whole else _write_json


def _write_columns(shards: list[Shard], target: Path) -> None:
    table = Table.joined([shard.table for shard in shards])
    write_table({name: table[name] for name in table.names}, target)


def _write_cells(shards: list[Shard], target: Path) -> None:
    table = Table.joined([shard.table for shard in shards])
    columns = (map(_inert, table[name]) for name in table.names)
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, "excel-tab" if target.suffix == ".tsv" else "excel")
        if table.header:
            writer.writerow(map(_inert, table.names))
        writer.writerows(zip(*columns, strict=True))


def _inert(cell: str | None) -> str | None:
    return f"'{cell}" if cell and _FORMULA.match(cell) else cell


def _write_lines(shards: list[Shard], target: Path) -> None:
    with target.open("w", encoding="utf-8", newline="") as file:
        for shard in shards:
            lines = shard.content.lines()
            file.writelines(lines[number - 1] + "\n" for number in shard.table.numbers)


def _write_parquet(shards: list[Shard], target: Path) -> None:
    """From the files themselves: the tables that we read have no pixels, types or metadata."""
    require("pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    parts = []
    for shard in shards:
        rows = pa.array([number - 1 for number in shard.table.numbers], "int64")
        parts.append(pq.read_table(pa.BufferReader(read_bytes(shard.path))).take(rows))
    pq.write_table(pa.concat_tables(parts, promote_options="default"), target)


def _write_json(shards: list[Shard], target: Path) -> None:
    records = [record for shard in shards for record in shard.table.records or ()]
    whole: Any = records
    if shards[0].table.unit == "image":  # Each record is a key and its value.
        whole = dict(records) if target.suffix == ".json" else [dict([pair]) for pair in records]
    elif isinstance(shards[0].content, dict):
        whole = _with_records(shards)
    values = whole if target.suffix == ".jsonl" else [whole]
    target.write_text("".join(json.dumps(value) + "\n" for value in values))


def _with_records(shards: list[Shard]) -> dict[str, Any]:
    """The shards' objects as one, whose lists of rows hold only the records of their tables."""
    whole: dict[str, Any] = {}
    for shard in shards:
        kept = _identities(shard.table)
        for key, value in shard.content.items():
            if key in shard.row_keys:
                whole.setdefault(key, []).extend(record for record in value if id(record) in kept)
            else:
                whole.setdefault(key, value)
    return whole


def _row_keys(content: object, table: Table) -> set[str]:
    """The keys of a JSON object under which it has rows."""
    if not isinstance(content, dict) or table.unit == "image":
        return set()
    ours = _identities(table)
    lists = {key: value for key, value in content.items() if isinstance(value, list)}
    held = {key for key, value in lists.items() if not ours.isdisjoint(map(id, value))}
    return held | {*names.SPLITS, "annotations"}


def _identities(table: Table) -> set[int]:
    tables = filter(None, (table, table.images))
    return set(map(id, chain.from_iterable(each.records or () for each in tables)))
