"""Write columns as a table, in the format that the file's extension names."""

import json
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from annoeval.errors import InputError, require
from annoeval.io.cells import listed
from annoeval.io.files import files_in, is_path
from annoeval.reading import check_named_fields
from annoeval.store.files import whole_file

EXTENSIONS = (".csv", ".tsv", ".jsonl", ".json", ".parquet")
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


def write_table(columns: Mapping[str, Sequence[Any]], path: Any) -> None:
    """The file appears whole or not at all. NaN is written as an empty cell, or null."""
    check_output(path)
    extension = Path(path).suffix.lower()
    cells = {name: [_plain(cell) for cell in listed(column)] for name, column in columns.items()}
    rows = zip(*cells.values(), strict=True)
    with output_file(path) as staged:
        if extension == ".parquet":
            _write_parquet(cells, staged)
            return
        with staged.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            if extension in (".csv", ".tsv"):
                import csv

                writer = csv.writer(file, delimiter="," if extension == ".csv" else "\t")
                writer.writerow(map(for_spreadsheet, cells))
                writer.writerows(map(for_spreadsheet, row) for row in rows)
                return
            encode = json.JSONEncoder(ensure_ascii=False).encode
            lines = (encode(dict(zip(cells, row, strict=True))) for row in rows)
            if extension == ".json":
                file.write("[\n" + ",\n".join(lines) + "\n]\n")
            else:
                file.writelines(line + "\n" for line in lines)


def _plain(cell: object) -> Any:
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def for_spreadsheet(cell: object) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(cell, str):
        return "'" + cell if _FORMULA.match(cell) else cell
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | tuple | dict) else cell


def _write_parquet(cells: Mapping[str, list[Any]], path: Path) -> None:
    require("pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    def array(column: list[Any]) -> Any:
        try:
            return pa.array(column)
        except (pa.ArrowException, OverflowError, UnicodeError):  # Such as ids of mixed types.
            texts = (None if c is None else str(c).encode(errors="replace") for c in column)
            return pa.array(texts, pa.string())

    pq.write_table(pa.table({name: array(column) for name, column in cells.items()}), path)
