"""Paths to bytes to content. The bytes decide what a file is, because a pipe has no name."""

import codecs
import os
import re
import sys
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

from annoeval.errors import InputError
from annoeval.io import json_text
from annoeval.io.limits import check_unpacked
from annoeval.io.text import Text

_LIKE_JSON = re.compile(rb'\s*(\{\s*["}]|\[\s*[]["{])')
# How pickles, NumPy arrays, bzip2, xz and zstd begin.
_BINARY = re.compile(rb"\x80[\x02-\x05]|\x93NUMPY|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd")
_JSON_LINES = (".jsonl", ".ndjson")


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def is_paths(source: Any) -> bool:
    """A list of `Path`. One of `str` is text."""
    is_list = isinstance(source, list | tuple) and len(source) > 0
    return is_list and isinstance(source[0], os.PathLike) and all(map(is_path, source))


def name_of(source: Any, name: str) -> str:
    """What messages call a source: its path, or else `name`."""
    if not is_path(source):
        return name
    return "standard input" if os.fspath(source) == "-" else os.fspath(source)


def same_source(one: object, other: object) -> bool:
    """The same object, or the same rows of the same files."""
    if not (is_path(one) and is_path(other)):
        return one is other
    (ours, pick), (theirs, other_pick) = files_in(one), files_in(other)
    return pick == other_pick and list(map(Path.resolve, ours)) == list(map(Path.resolve, theirs))


def natural_key(name: object) -> str:
    """Sorts 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name))


def suffix_of(path: Any) -> str:
    """In lower case, and under any `.gz`."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def files_in(source: Any) -> tuple[list[Path], str]:
    """The files that a path, a folder or a pattern stands for, and what follows its `#`."""
    typed, pick = os.path.expanduser(source), ""  # noqa: PTH111 - Path's raises on "~typo"
    if "#" in Path(typed).name and not os.path.lexists(typed):
        typed, _, pick = typed.rpartition("#")
    path = Path(typed)
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a long name
        found = [file for file in path.iterdir() if not file.name.startswith((".", "_"))]
    elif re.search(r"[*?[]", typed) and not os.path.lexists(path):
        import glob

        found = [Path(file) for file in glob.glob(typed, recursive=True)]  # noqa: PTH207
    else:
        return [path], pick
    if not (files := [file for file in found if file.is_file()]):
        raise InputError(f"{path}: no files there")
    return sorted(files, key=natural_key), pick


def read_bytes(path: Any) -> bytes:
    """The whole file, unpacked if it is gzipped."""
    source = name_of(path, "")
    try:
        data = sys.stdin.buffer.read() if os.fspath(path) == "-" else Path(path).read_bytes()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {source[:300]}: {reason}") from None
    return _gunzip(data, source) if data.startswith(b"\x1f\x8b") else data


def _gunzip(data: bytes, source: str) -> bytes:
    import gzip
    import zlib

    unpacked = BytesIO()
    try:
        with gzip.open(BytesIO(data)) as file:
            while block := file.read(2**24):
                unpacked.write(block)
                check_unpacked(unpacked.tell(), len(data), source)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{source} is a damaged or unfinished gzip file: {error}") from None
    return unpacked.getvalue()


def _utf8(data: bytes, source: str) -> bytes:
    if _BINARY.match(data):
        raise InputError(f"{source} is a binary file. Unpack it, or save its content as JSON")
    try:
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            data = data.decode("utf-16").encode()
        if not data.isascii():
            # In blocks: as one string, a file with a single emoji takes four times its size.
            blocks = (data[at : at + 2**22] for at in range(0, len(data), 2**22))
            deque(codecs.iterdecode(blocks, "utf-8"), 0)
            # Files that were joined with `cat` have a mark at the start of each part.
            data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, data.find(error.object) + error.start) + 1
        raise InputError(
            f"{source}, line {line}: not UTF-8 text, and older encodings cannot be told apart. "
            "Save the file as UTF-8 (in Excel: CSV UTF-8, or .xlsx)"
        ) from None
    if b"\0" in data[:4]:
        raise InputError(f"{source} is not UTF-8 text. Save the file as UTF-8")
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n")  # Python's csv on Windows, without newline="".
        data = data.replace(b"\r\n" if b"\n" in data else b"\r", b"\n")
    return data


def read_text(path: object) -> str:
    """The file's text, with "\\n" at the end of each line."""
    return _utf8(read_bytes(path), name_of(path, "")).decode()


def load(path: Any, whole: bool = False) -> Any:
    """A file's content, as `parse` gives it."""
    source, suffix = name_of(path, ""), suffix_of(path)
    with suppress(OSError, ValueError):  # `read_bytes` will say what is wrong.
        if not whole and suffix == ".json" and Path(path).stat().st_size > json_text.HUGE:
            import mmap

            # To copy such a file into memory takes a third of the time that parsing it does.
            with Path(path).open("rb") as file:
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if large := json_text.parse_large(memoryview(mapped), source):
                return large
    return parse(read_bytes(path), source, suffix, whole)


def parse(data: bytes, source: str, suffix: str, whole: bool = False) -> Any:
    """A `Table` for Parquet, `Sheets` for a workbook, a JSON value, or else a `Text`.

    Unless JSON is wanted `whole`, a long list of records comes as a `Table` too.
    """
    if data.startswith(b"PAR1"):
        from annoeval.io.frames import parquet_table

        return parquet_table(data, source)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from annoeval.io.sheets import sheets

        return Sheets(sheets(data, source))
    data = _utf8(data, source)
    if suffix not in (".json", *_JSON_LINES) and not _LIKE_JSON.match(data):
        return Text(source, data, suffix)
    if not data or data.isspace():
        return []
    if not whole and len(data) > json_text.LARGE and (large := json_text.parse_large(data, source)):
        return large
    value = json_text.parse_json(data, source)
    one_line = suffix in _JSON_LINES and isinstance(value, dict) and b"\n" not in data.strip()
    return [value] if one_line else value


class Sheets(dict[str, Text]):
    def choose(self, source: str, pick: str, known: Collection[str]) -> Text:
        """The sheet that is picked, or else the only one that holds a table."""
        tables = [name for name, text in self.items() if text.known_header(known)] or list(self)
        if pick in self or len(tables) == 1:
            return self[pick if pick in self else tables[0]]
        if not tables:
            raise InputError(f"{source} is empty")
        picks = " or ".join(f"`{source}#{name}`" for name in tables)
        raise InputError(f"{source} has a table in several sheets. Pick one: {picks}")
