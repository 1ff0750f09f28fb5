"""Write columns as a table, in the format that the file's extension names."""

import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from annoeval.errors import InputError, require
from annoeval.io.cells import listed
from annoeval.io.files import files_in, is_path
from annoeval.reading import check_named_fields
from annoeval.store.files import whole_file

if TYPE_CHECKING:
    import pyarrow as pa

_Columns = Mapping[str, Sequence[Any]]

EXTENSIONS = (".csv", ".tsv", ".jsonl", ".json", ".parquet")
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
# Not a plain number, which is safe. Apostrophes before a formula count, so that ours can be undone.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)'*\s*[=+@-]")


def check_output(
    path: Any, inputs: Iterable[Any] = (), extensions: Sequence[str] = EXTENSIONS
) -> None:
    """Refuse, before the work starts, a path that cannot be written or that holds an input."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{path} is a folder: give the name of a file")
    if target.suffix.lower() not in extensions:
        raise InputError(f"{path}: the name must end in one of {', '.join(extensions)}")
    folder = next(parent for parent in target.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: {folder} is not a writable folder")
    if target.exists() and any(file.exists() and target.samefile(file) for file in _files(inputs)):
        raise InputError(f"{path} is also an input: choose another name for the output")


def _files(inputs: Iterable[Any]) -> Iterable[Path]:
    for source in inputs:
        if isinstance(source, list | tuple):
            yield from _files(item for item in source if is_path(item))
        elif is_path(source):
            yield from files_in("/dev/stdin" if os.fspath(source) == "-" else source)[0]


def output_file(path: str | Path) -> AbstractContextManager[Path]:
    """`whole_file` for a run's output, which must not appear if the run is yet to be refused."""
    check_named_fields()
    return whole_file(path)


def write_table(columns: _Columns, path: Any) -> None:
    """The file appears whole or not at all. NaN is written as an empty cell, or null."""
    check_output(path)
    extension = Path(path).suffix.lower()
    with output_file(path) as staged:
        if extension == ".parquet":
            require("pyarrow")
            import pyarrow.parquet as pq

            pq.write_table(as_arrow(columns), staged)
        else:
            write_text(as_text(columns, extension), extension, staged)


def write_text(pieces: Iterable[str], extension: str, path: Path) -> None:
    """Write what `as_text` gave for a table, or for each of its parts in turn."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        is_list = extension == ".json"
        file.write("[" if is_list else "")
        file.writelines(pieces)
        file.write("\n]\n" if is_list else "")


def as_text(columns: _Columns, extension: str, first: bool = True) -> Iterator[str]:
    """A line for each row. Unless they are the file's `first`, they follow other rows."""
    cells = _plain_columns(columns)
    rows = zip(*cells.values(), strict=True)
    if extension in _DELIMITERS:
        import csv

        # `writerow` returns what `write` does, which here is the line itself.
        writer = csv.writer(SimpleNamespace(write=str), delimiter=_DELIMITERS[extension])
        if first:
            yield writer.writerow(map(for_spreadsheet, cells))
        yield from (writer.writerow(map(for_spreadsheet, row)) for row in rows)
        return
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for row in rows:
        record = encode(dict(zip(cells, row, strict=True)))
        if extension == ".jsonl":
            yield f"{record}\n"
        else:
            yield f"\n{record}" if first else f",\n{record}"
        first = False


def _plain_columns(columns: _Columns) -> dict[str, list[Any]]:
    return {name: [_plain(cell) for cell in listed(column)] for name, column in columns.items()}


def _plain(cell: object) -> Any:
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def for_spreadsheet(cell: object) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(cell, str):
        return "'" + cell if _FORMULA.match(cell) else cell
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | tuple | dict) else cell


def as_arrow(columns: _Columns) -> "pa.Table":
    import pyarrow as pa

    def array(column: list[Any]) -> Any:
        try:
            return pa.array(column)
        except (pa.ArrowException, OverflowError, UnicodeError):  # Such as ids of mixed types.
            texts = (None if c is None else str(c).encode(errors="replace") for c in column)
            return pa.array(texts, pa.string())

    return pa.table({name: array(column) for name, column in _plain_columns(columns).items()})
