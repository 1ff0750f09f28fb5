"""Find a trustworthy copy of a card's file and read it."""

import csv
import hashlib
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec

from annoeval.datasets.cards import Card, File
from annoeval.datasets.image_set import ImageSet
from annoeval.datasets.readers import READERS
from annoeval.errors import InputError, option
from annoeval.store.archives import DAMAGE, ENDINGS, MOST_MEMBER_BYTES, Members, members
from annoeval.store.fetch import Check, Unavailable, digest, fetch
from annoeval.store.memory import paused_gc
from annoeval.store.mirror import Mirror, Places, is_offline

_MALFORMED = (*DAMAGE, OSError, csv.Error, msgspec.MsgspecError, ValueError, OverflowError)
_MISSHAPEN = (LookupError, TypeError, AttributeError)

Find = Callable[[File, Check | None], Path]


class Copy(NamedTuple):
    file: File  # the one that was asked for, or one that may serve `instead`
    table: ImageSet
    unpinned: dict[str, str]  # If no checksum vouches for it: its name and its SHA-256.


class Sources:
    """One card's files. Each is read once, however many splits are made from it."""

    def __init__(self, card: Card, mirror: Places, offline: bool | None) -> None:
        self.card = card
        self.mirror = Mirror(mirror)
        self.offline = is_offline(offline)
        self._chosen: dict[str, Copy | None] = {}
        self._others: dict[str, Iterator[Copy]] = {}
        self._reasons: dict[str, list[str]] = {key: [] for key in card.files}

    def read(self, key: str) -> ImageSet:
        return self.copy_of(key).table

    def copy_of(self, key: str) -> Copy:
        if key not in self._chosen:
            self._others[key] = self._good_copies(key)
            self._chosen[key] = next(self._others[key], None)
        if copy := self._chosen[key]:
            return copy
        holders = [holder for file in self._choices(key) for holder in self._holders(file)]
        names = " or ".join(dict.fromkeys(each.name for each in holders))
        mirrored = f"in a folder, and pass {option('mirror', 'FOLDER')}"
        place = "beside the card" if self.card.origin else mirrored
        raise Unavailable(
            f"{self.card.name} needs {names}, and no good copy was found; put one {place}",
            self._reasons[key] + [each.instructions for each in holders if each.instructions],
        )

    def reject(self, keys: Iterable[str], reason: str) -> bool:
        """Move on from the first of these copies that could be at fault. False if none could."""
        for key in keys:
            copy = self.copy_of(key)
            if copy.unpinned or copy.file is not self.card.files[key]:
                self._reasons[key].append(reason)
                self._chosen[key] = next(self._others[key], None)
                return True
        return False

    def at_hand(self, file: File, check: Check | None) -> Path:
        """Its path in the cache, beside the card or in the mirror."""
        beside = file.beside_card and Path(file.beside_card).exists()
        if file.beside_card and not file.has_checksum:  # Then it is known only by its place.
            if not beside:
                raise Unavailable(file.name, [f"{file.beside_card} does not exist"])
            return Path(file.beside_card)
        mirror = Mirror(file.beside_card) if beside else self.mirror
        return fetch(replace(file, urls=()), mirror, self.offline, check)

    def from_hosts(self, file: File, check: Check | None) -> Path:
        return fetch(file, Mirror(""), self.offline, check)

    def _choices(self, key: str) -> list[File]:
        return [self.card.files[each] for each in (key, *self.card.files[key].instead)]

    def _holders(self, file: File) -> list[File]:
        return [file, *(self.card.files[key] for key in file.inside)]

    def _good_copies(self, key: str) -> Iterator[Copy]:
        """Those at hand first, then downloads, and doubtful ones last."""
        choices, reasons = self._choices(key), self._reasons[key]
        doubtful = [file for file in choices if self._is_doubtful(file, key)]
        for file in choices:
            if file in doubtful:
                yield from _copies_in(file, self._holders(file)[1:], self.at_hand, reasons)
            else:
                yield from _copies_in(file, self._holders(file), self.at_hand, reasons)
                yield from self._repacked(file, reasons)
        for file in choices:
            hosted = [holder for holder in self._holders(file) if holder.urls]
            yield from _copies_in(file, hosted, self.from_hosts, reasons)
        for file in doubtful:
            yield from _copies_in(file, [file], self.at_hand, reasons)

    def _is_doubtful(self, file: File, key: str) -> bool:
        """An unpacked member without a checksum of its own could be any version of the file."""
        if file.has_checksum or self.card.is_fingerprinted(key):
            return False
        return any(holder.has_checksum for holder in self._holders(file))

    def _repacked(self, file: File, reasons: list[str]) -> Iterator[Copy]:
        """From any zip, whose index is quick to read, but a tar only if its name promises it."""
        known = {self.card.files[key].name.partition(".")[0] for key in file.inside}
        sized = (entry for entry, size in self.mirror.entries.items() if size)
        for path in (Path(entry) for entry in sized if entry.endswith(ENDINGS)):
            named = path.name.partition(".")[0] in known
            if path.suffix == ".zip" or named or path in self.mirror.paths:
                try:
                    yield Copy(file, _read(file, path, packed=True), _seen(file, path.name, path))
                except _Absent:  # Most archives in a mirror have nothing to do with this file.
                    continue
                except InputError as error:
                    reasons.append(f"{path}: {error}")


class _Absent(InputError):
    pass


def _copies_in(file: File, holders: list[File], find: Find, reasons: list[str]) -> Iterator[Copy]:
    for holder in holders:
        try:
            yield _copy_in(file, holder, find)
        except Unavailable as error:
            reasons += error.reasons


def _copy_in(file: File, holder: File, find: Find) -> Copy:
    packed = holder is not file
    if holder.has_checksum or holder.beside_card:
        path = find(holder, None)
        try:
            return Copy(file, _read(file, path, packed=packed, vouched=True), {})
        except InputError as error:
            raise Unavailable(holder.name, [f"{path}: {error}"]) from error
    # Reading it is the only check there is, so it comes before the cache takes the file.
    tables = []
    path = find(holder, lambda path: tables.append(_read(file, path, packed=packed)))
    return Copy(file, tables[-1], _seen(file, holder.name, path))


def _seen(file: File, name: str, path: Path) -> dict[str, str]:
    if file.has_checksum:
        return {}
    if path.is_file():
        return {name: digest(path)}
    hashed = hashlib.sha256()
    for _, member in members(path, bool):
        hashed.update(member.read())
    return {name: hashed.hexdigest()}


def _read(file: File, path: Path, *, packed: bool, vouched: bool = False) -> ImageSet:
    assert file.format
    try:
        with paused_gc():
            table = READERS[file.format](_members(file, path, packed))
    except InputError:
        raise
    except (*_MALFORMED, *_MISSHAPEN) as error:
        raise InputError(f"{file.name} is damaged or not laid out as expected ({error})") from error
    if not vouched and len(table) < file.least_images:
        raise InputError(f"{len(table):,} images where {file.least_images:,} or more are expected")
    return table


def _members(file: File, path: Path, packed: bool) -> Members:
    if not packed and path.is_file():
        if path.stat().st_size > MOST_MEMBER_BYTES:
            raise InputError(f"larger than the limit of {MOST_MEMBER_BYTES:,} bytes")
        with path.open("rb") as stream:
            yield PurePosixPath(file.name), stream
        return
    name = None
    for name, member in members(path, lambda name: file.name in name.parts):
        if not file.sha256:
            yield name, member
            continue
        data = member.read((file.size or MOST_MEMBER_BYTES) + 1)
        if (seen := hashlib.sha256(data).hexdigest()) != file.sha256:
            raise InputError(f"{name} has the checksum {seen}, not {file.sha256}")
        yield name, io.BytesIO(data)
        return
    if name is None:
        raise _Absent(f"it has no {file.name}")
