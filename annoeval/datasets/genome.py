"""Visual Genome's JSON lists, decoded a megabyte at a time and kept as columns."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from pathlib import PurePosixPath
from typing import IO, Any

import msgspec
import numpy as np

from annoeval.datasets.image_set import Columns, ImageSet, owners_of, stack
from annoeval.store.progress import progress

CHUNK_BYTES = 1 << 20


class _Region(msgspec.Struct, gc=False):
    region_id: int
    x: int
    y: int
    width: int
    height: int
    phrase: str


class _Object(msgspec.Struct, gc=False, rename={"width": "w", "height": "h"}):
    object_id: int
    x: int
    y: int
    width: int
    height: int
    name: str | None = None
    names: tuple[str, ...] = ()
    attributes: tuple[str, ...] | None = None

    def all_names(self) -> tuple[str, ...]:
        return self.names if self.name is None else (self.name,)

    def first_name(self) -> str:
        return _clean(next(iter(self.all_names()), ""))


class _Relationship(msgspec.Struct, gc=False):
    relationship_id: int
    predicate: str
    subject: _Object
    object: _Object


class _Entry(msgspec.Struct, gc=False):
    image_id: int | None = None
    id: int | None = None
    regions: tuple[_Region, ...] | None = None
    objects: tuple[_Object, ...] | None = None
    attributes: tuple[_Object, ...] | None = None
    relationships: tuple[_Relationship, ...] | None = None


_BOX = ("x", "y", "width", "height")


@lru_cache(1 << 16)  # Besides time, this saves holding millions of equal strings.
def _clean(tag: str) -> str:
    return " ".join(tag.lower().split())


def _batches(path: PurePosixPath, file: IO[bytes]) -> Iterator[list[_Entry]]:
    """Cut before the last thing that opens as the first entry does.

    A cut inside an entry or a string does not parse, so a bad guess only costs time.
    """
    decode = msgspec.json.Decoder(list[_Entry]).decode
    pending = bytearray(file.read(CHUNK_BYTES))
    opening = re.search(rb'\{\s*"\w+"', pending)
    marker, retry_at = bytes(opening[0]) if opening else b"{", 0
    # Another thread inflates the next chunk while this one decodes.
    with ThreadPoolExecutor(1) as reader, progress(path.name, None, "B") as bar:
        ahead = reader.submit(file.read, CHUNK_BYTES)
        while chunk := ahead.result():
            ahead = reader.submit(file.read, CHUNK_BYTES)
            bar.update(len(chunk))
            pending += chunk
            cut = pending.rfind(marker)
            comma = pending.rfind(b",", 0, cut)
            if len(pending) < retry_at or comma < 0 or pending[comma + 1 : cut].strip():
                continue
            try:
                entries = decode(pending[:comma] + b"]")
            except msgspec.ValidationError:
                raise
            except msgspec.DecodeError:
                retry_at = 2 * len(pending)
                continue
            pending[:cut], retry_at = b"[", 0
            yield entries
    yield decode(pending)


def _read(
    path: PurePosixPath,
    file: IO[bytes],
    field: str,
    columns: Callable[[list[Any]], Columns],
    rows: Callable[[Any], Sequence[Any]] = tuple,
) -> ImageSet:
    ids: list[int] = []
    lengths, batches = [], []
    for entries in _batches(path, file):
        groups = []
        for entry in entries:
            key = entry.id if entry.image_id is None else entry.image_id
            if key is None or getattr(entry, field) is None:
                raise ValueError(f"entry {len(ids) + 1} lacks its image id or its {field}")
            ids.append(key)
            groups.append(rows(getattr(entry, field)))
        lengths += list(map(len, groups))
        batches.append(columns(list(chain.from_iterable(groups))))
    return ImageSet({"image_id": ids}, owners_of(lengths), stack(batches))


def _numbers(records: Sequence[Any], *names: str) -> Columns:
    return {
        name.replace(".", "_"): np.fromiter(map(attrgetter(name), records), np.int32, len(records))
        for name in names
    }


def regions(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    def columns(rows: list[_Region]) -> Columns:
        return {**_numbers(rows, "region_id", *_BOX), "caption": [row.phrase for row in rows]}

    return _read(path, file, "regions", columns)


def _tagged_boxes(rows: list[tuple[_Object, str]]) -> Columns:
    boxes = _numbers([row[0] for row in rows], "object_id", *_BOX)
    return {**boxes, "tag": [_clean(row[1]) for row in rows]}


def objects(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    def rows(found: list[_Object]) -> list[tuple[_Object, str]]:
        return [(each, name) for each in found for name in each.all_names()]

    return _read(path, file, "objects", _tagged_boxes, rows)


def attributes(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    def rows(found: list[_Object]) -> list[tuple[_Object, str]]:
        return [(each, attribute) for each in found for attribute in each.attributes or ()]

    def columns(rows: list[tuple[_Object, str]]) -> Columns:
        return {**_tagged_boxes(rows), "name": [row[0].first_name() for row in rows]}

    return _read(path, file, "attributes", columns, rows)


def relationships(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    boxes = [f"{end}.{side}" for end in ("subject", "object") for side in _BOX]

    def columns(rows: list[_Relationship]) -> Columns:
        return {
            "subject": [row.subject.first_name() for row in rows],
            "tag": [_clean(row.predicate) for row in rows],
            "object": [row.object.first_name() for row in rows],
            **_numbers(rows, "relationship_id", *boxes),
        }

    return _read(path, file, "relationships", columns)


def paragraphs(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    entries = msgspec.json.decode(file.read())
    pairs = dict.fromkeys((entry["image_id"], entry["paragraph"]) for entry in entries)
    return ImageSet.of_rows([pair[0] for pair in pairs], caption=[pair[1] for pair in pairs])


def images(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    entries = msgspec.json.decode(file.read())
    names = ("url", "width", "height", "coco_id", "flickr_id")
    ids = [entry.get("image_id") or entry["id"] for entry in entries]
    facts = {name: [entry[name] for entry in entries] for name in names}
    return ImageSet({"image_id": ids, **facts})
