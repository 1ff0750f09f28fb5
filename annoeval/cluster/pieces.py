"""Cut the input into pieces that a worker can read: files, or spans of a large one."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from annoeval.cluster.jobs import Jobs
from annoeval.errors import InputError
from annoeval.io.choices import Choices
from annoeval.io.files import is_path, parse, read_bytes, suffix_of
from annoeval.io.frames import parquet_table
from annoeval.io.layout import Document, Folder
from annoeval.io.read import Reader
from annoeval.io.schema import Schema
from annoeval.io.table import Table

PIECE_BYTES = 2**24
# In any other layout, what a row means may depend on the rest of its file.
_BY_ROW = ("table", "records", "wide", "matrix", "tag-lists", "open-images")


class NoRows(InputError):
    """Only an error if no other piece has rows. Its text, if any, says why the pick found none."""


@dataclass(frozen=True)
class Piece:
    file: int
    source: str  # As the user wrote it.
    path: Path | Folder  # Absolute, as workers have another working directory.
    pick: str
    span: range | None = None  # Row groups of Parquet, or the bytes in which lines start.

    def table(self, reader: Reader) -> Table:
        """The rows that are picked."""
        document, pick = reader.open(reader.document(self.source, self._content()), self.pick)
        table = reader.table(document)
        picked = reader.picked(table, pick) if len(table) or table.images else ""
        if not isinstance(picked, Table):
            raise NoRows(str(picked))
        return picked

    def _content(self) -> object:
        if isinstance(self.path, Folder):
            return self.path
        if self.span is None:
            return parse(read_bytes(self.path), self.source, suffix_of(self.path))
        if self.path.suffix == ".parquet":
            return parquet_table(self.path, self.source, self.span)
        with self.path.open("rb") as file:
            if self.span.start:
                file.seek(self.span.start - 1)
                file.readline()
            start = file.tell()
            data = file.read(max(self.span.stop - start, 0))
            if data and not data.endswith(b"\n"):
                data += file.readline()
        place = f"from byte {start:,}"
        records = Table.of_records(parse(data, f"{self.source}, {place}", ".jsonl"), self.source)
        return replace(records, source=self.source, layout="records", unit=f"{place}, record")


def as_paths(source: object) -> object:
    """To a cluster, a list of str is one of files."""
    if isinstance(source, list | tuple) and source and all(map(is_path, source)):
        return list(map(Path, source))
    return source


def pieces_of(jobs: Jobs, source: object, reader: Reader) -> list[Piece]:
    """The pieces in their order. There are none of what only the driver can read."""
    files = []
    for number, (item, pick) in enumerate(reader.items(source)):
        if isinstance(item, Document) and isinstance(item.content, Folder):
            folder = Folder(Path(file).absolute() for file in item.content)
            files.append(Piece(number, item.source, folder, pick))
        elif isinstance(item, Path) and _is_shared(item):
            files.append(Piece(number, reader.name(item), item.absolute(), pick))
        else:
            return []
    cuts = jobs.ask(_cut, files, size=PIECE_BYTES, schema=reader.schema, choices=reader.choices)
    return [piece for cut in cuts for piece in cut]


def _is_shared(path: Path) -> bool:
    ours = os.fspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/"))
    return path.is_file() and not ours


def _cut(piece: Piece, size: int, schema: Schema, choices: Choices) -> list[Piece]:
    path = piece.path
    if isinstance(path, Folder) or (length := path.stat().st_size) <= size:
        return [piece]
    with suppress(ValueError, OSError):  # The reader of whole files will say what is wrong.
        if path.suffix == ".parquet":
            import pyarrow.parquet as pq

            groups = pq.read_metadata(path).num_row_groups
            length, size = groups, max(groups * size // length, 1)
        elif path.suffix not in (".jsonl", ".ndjson"):
            return [piece]
        head = replace(piece, span=range(1), pick="all").table(Reader(schema, choices))
        has_ids = head.find([choices.fields.get("id", ""), *schema.ids])
        if head.layout in _BY_ROW and has_ids and len(head.names) > 1:
            spans = (range(length)[start : start + size] for start in range(0, length, size))
            return [replace(piece, span=span) for span in spans]
    return [piece]
