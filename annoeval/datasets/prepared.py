"""A prepared split on disk: an uncompressed zip, with a JSON or .npy member for each column.

Each load computes the fingerprint anew, and holds it to the card's if there is one. The seal covers
all that the fingerprint leaves out. Reading needs neither pandas nor pyarrow.
"""

import hashlib
import io
import os
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from annoeval.datasets.cards import Card, Measured
from annoeval.datasets.image_set import Column, Columns, ImageSet, owners_of
from annoeval.errors import InputError
from annoeval.store.archives import DAMAGE
from annoeval.store.files import cache_folder, whole_file

VERSION = 1
_UNREADABLE = (*DAMAGE, OSError, KeyError, ValueError, msgspec.MsgspecError)


class Header(msgspec.Struct):
    version: int
    recipe: str  # the card's revision
    measured: Measured
    unpinned: dict[str, str]  # the SHA-256 seen for each source that has none on record
    seal: str | None = None  # 0.1.0 wrote none.

    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"{name} has no checksum on record, so only its counts and structure were verified; "
            f"its SHA-256 was {seen}"
            for name, seen in self.unpinned.items()
        )


class StoredSplit(NamedTuple):
    header: Header
    members: dict[str, bytes]


def folder_of(card: Card) -> Path:
    return cache_folder() / "splits" / card.cache_name


def path_of(card: Card, split: str, content: str) -> Path:
    return folder_of(card) / f"{split}.{content}.zip"


def pack(
    card: Card, split: str, content: str, table: ImageSet, unpinned: dict[str, str]
) -> StoredSplit:
    columns: dict[str, Column] = {
        **{f"images/{name}": column for name, column in table.images.items()},
        **{f"items/{name}": column for name, column in table.items.items()},
        "offsets": table.offsets(),
        "vocabulary": table.vocabulary,
    }
    members = dict(_encode(name, column) for name, column in columns.items())
    unannotated = int((np.diff(columns["offsets"]) == 0).sum())
    fingerprint, seal = _hashes(f"{card.name}/{split}:{content}", members)
    measured = Measured(len(table.owners), unannotated, fingerprint)
    return StoredSplit(Header(VERSION, card.revision, measured, unpinned, seal), members)


def _hashes(title: str, members: dict[str, bytes]) -> tuple[str, str]:
    """The fingerprint and the seal.

    The fingerprint covers ids, their order, annotations, vocabulary and features, and is the same
    for every good copy of the sources. The seal covers the rest, and which split this is.
    """
    fingerprint, seal = hashlib.sha256(), hashlib.sha256(os.fsencode(title))
    for name, data in sorted(members.items()):
        is_fact = name.startswith("images/") and Path(name).stem not in ("image_id", "features")
        # NumPy is free to change how it words an array's first line.
        start = data.index(b"\n", 10) + 1 if name.endswith(".npy") else 0
        seal.update(data[:start])
        hashed = seal if is_fact else fingerprint
        hashed.update(f"{name} {len(data) - start}\n".encode())
        hashed.update(memoryview(data)[start:])
    seal.update(fingerprint.digest())
    return fingerprint.hexdigest()[:12], seal.hexdigest()


def _encode(name: str, column: Column) -> tuple[str, bytes]:
    if not isinstance(column, np.ndarray):
        return f"{name}.json", msgspec.json.encode(column)
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(column, column.dtype.newbyteorder("<")))
    return f"{name}.npy", buffer.getvalue()


def _decode(name: str, data: bytes) -> Any:
    return np.load(io.BytesIO(data)) if name.endswith(".npy") else msgspec.json.decode(data)


def columns_in(members: dict[str, bytes], folder: str) -> Columns:
    names = (name for name in members if name.rpartition("/")[0] == folder)
    return {Path(name).stem: _decode(name, members[name]) for name in names}


def unpack(members: dict[str, bytes]) -> ImageSet:
    images, items, others = (columns_in(members, folder) for folder in ("images", "items", ""))
    return ImageSet(images, owners_of(np.diff(others["offsets"])), items, others["vocabulary"])


def write(path: Path, packed: StoredSplit) -> None:
    members = {"header.json": msgspec.json.encode(packed.header), **packed.members}
    with whole_file(path) as staged, zipfile.ZipFile(staged, "w") as zipped:
        for name, data in members.items():
            entry = zipfile.ZipInfo(name)  # dated 1980, so that equal content gives equal bytes
            entry.create_system = 3
            zipped.writestr(entry, data)


def read(card: Card, split: str, content: str) -> StoredSplit | None:
    """None if the split is not prepared, is damaged, or was made from an earlier card."""
    path, own = path_of(card, split, content), card.splits[split]
    try:
        with zipfile.ZipFile(path) as zipped:
            members = {name: zipped.read(name) for name in zipped.namelist()}
        fields = msgspec.json.decode(members.pop("header.json"))
        if fields["version"] > VERSION:
            raise InputError(f"{path} is from a newer annoeval; upgrade, or delete the file")
        header = msgspec.convert(fields, Header)
        fingerprint, seal = _hashes(f"{card.name}/{split}:{content}", members)
        images = len(_decode("offsets.npy", members["offsets.npy"])) - 1
    except InputError:
        raise
    except _UNREADABLE:
        return None
    is_whole = fingerprint == header.measured.fingerprint and header.seal in (seal, None)
    is_current = images == own.images and card.revision in ("", header.recipe)
    is_as_recorded = own.measured.get(content) in (None, header.measured)
    return StoredSplit(header, members) if is_whole and is_current and is_as_recorded else None
