"""Find a trustworthy copy of a card's file and read it."""

import csv
import hashlib
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

import msgspec

from annoeval.datasets.cards import Card, File
from annoeval.datasets.image_set import ImageSet
from annoeval.datasets.readers import READERS
from annoeval.errors import InputError, option
from annoeval.store.archives import DAMAGE, ENDINGS, MOST_MEMBER_BYTES, Members, members
from annoeval.store.fetch import Unavailable, digest, fetch
from annoeval.store.memory import paused_gc
from annoeval.store.mirror import Mirror, Places, is_offline

_MALFORMED = (*DAMAGE, OSError, csv.Error, msgspec.MsgspecError, ValueError, OverflowError)
_MISSHAPEN = (LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class Source:
    table: ImageSet
    # For a copy that no checksum vouches for: its name, and the SHA-256 that it had.
    unpinned: tuple[str, str] | None = None
    stand_in: bool = False  # It was read from one of the files that may serve `instead`.


_Attempt = Callable[[], Source]


class Sources:
    """One card's files. Each is read once, however many splits are made from it."""

    def __init__(self, card: Card, mirror: Places, offline: bool | None) -> None:
        self.card = card
        self.mirror = Mirror(mirror)
        self.offline = is_offline(offline)
        self._outcomes: dict[str, Source | Unavailable] = {}
        self._untried: dict[str, Iterator[_Attempt]] = {}
        self._reasons: dict[str, list[str]] = {}

    def read(self, key: str) -> Source:
        if key not in self._outcomes:
            self._untried[key], self._reasons[key] = self._attempts(key), []
            self._outcomes[key] = self._next_good(key)
        if isinstance(outcome := self._outcomes[key], Unavailable):
            raise outcome
        return outcome

    def reject(self, keys: Iterable[str], reason: str) -> bool:
        """Move on from the first of these copies that could be at fault. False if none could."""
        for key in keys:
            source = self.read(key)
            if source.unpinned or source.stand_in:
                self._reasons[key].append(reason)
                self._outcomes[key] = self._next_good(key)
                return True
        return False

    def _next_good(self, key: str) -> Source | Unavailable:
        for attempt in self._untried[key]:
            try:
                return attempt()
            except Unavailable as error:
                self._reasons[key] += error.reasons
        holders = [h for file in self._choices(key) for h in (file, *self._archives(file))]
        names = " or ".join(dict.fromkeys(each.name for each in holders))
        mirrored = f"in a folder, and pass {option('mirror', 'FOLDER')}"
        place = "beside the card" if self.card.origin else mirrored
        return Unavailable(
            f"{self.card.name} needs {names}, and no good copy was found; put one {place}",
            self._reasons[key] + [each.instructions for each in holders if each.instructions],
        )

    def _choices(self, key: str) -> list[File]:
        return [self.card.files[each] for each in (key, *self.card.files[key].instead)]

    def _archives(self, file: File) -> list[File]:
        return [self.card.files[key] for key in file.inside]

    def _attempts(self, key: str) -> Iterator[_Attempt]:
        """Copies at hand first, then downloads, and doubtful copies last."""
        own, *others = self._choices(key)
        checked = self.card.is_fingerprinted(key)
        for stage in (self._at_hand, self._downloads, self._doubtful):
            yield from stage(own, checked)
            for other in others:
                yield from (partial(_as_stand_in, attempt) for attempt in stage(other, checked))

    def _is_doubtful(self, file: File, checked: bool) -> bool:
        """An unpacked member without a checksum of its own could be any version of the file."""
        if checked or file.has_checksum:
            return False
        return any(archive.has_checksum for archive in self._archives(file))

    def _at_hand(self, file: File, checked: bool) -> Iterator[_Attempt]:
        doubtful = self._is_doubtful(file, checked)
        if not doubtful:
            yield partial(self._fetch, file, file)
        for archive in self._archives(file):
            yield partial(self._fetch, file, archive)
        if not doubtful:
            yield from (partial(_repacked, file, path) for path in self._own_archives(file))

    def _downloads(self, file: File, checked: bool) -> Iterator[_Attempt]:
        for holder in (file, *self._archives(file)):
            if holder.urls:
                yield partial(self._fetch, file, holder, download=True)

    def _doubtful(self, file: File, checked: bool) -> Iterator[_Attempt]:
        if self._is_doubtful(file, checked):
            yield partial(self._fetch, file, file)

    def _own_archives(self, file: File) -> Iterator[Path]:
        """Any zip, whose index is quick to read, but a tar only if its name promises the file."""
        known = {self.card.files[key].name.partition(".")[0] for key in file.inside}
        for entry, size in self.mirror.entries.items():
            if size and entry.endswith(ENDINGS):
                path = Path(entry)
                named = path.name.partition(".")[0] in known
                if path.suffix == ".zip" or named or path in self.mirror.paths:
                    yield path

    def _fetch(self, file: File, holder: File, *, download: bool = False) -> Source:
        """From the cache and the mirror, or with `download` from the holder's own URLs."""
        read = partial(_read, file, packed=holder is not file)
        mirror, offline = Mirror(""), self.offline
        if not download:
            holder, mirror = replace(holder, urls=()), self.mirror
        if holder.beside_card and Path(holder.beside_card).exists():
            mirror = Mirror(holder.beside_card)
        if holder.has_checksum or holder.beside_card:
            path = fetch(holder, mirror, offline) if holder.has_checksum else _beside_card(holder)
            try:
                return Source(read(path, vouched=True))
            except InputError as error:
                raise Unavailable(holder.name, [f"{path}: {error}"]) from error
        # Reading it is the only check there is, so it comes before the cache takes the file.
        tables = []
        path = fetch(holder, mirror, offline, check=lambda path: tables.append(read(path)))
        return Source(tables[-1], _seen(file, holder.name, path))


def _beside_card(file: File) -> Path:
    """Without a checksum, a user's file is known only by its place."""
    path = Path(str(file.beside_card))
    if not path.exists():
        raise Unavailable(file.name, [f"{path} does not exist"])
    return path


def _as_stand_in(attempt: _Attempt) -> Source:
    return replace(attempt(), stand_in=True)


class _Absent(InputError):
    pass


def _repacked(file: File, archive: Path) -> Source:
    try:
        return Source(_read(file, archive, packed=True), _seen(file, archive.name, archive))
    except InputError as error:
        # Most archives in a mirror have nothing to do with this file.
        reasons = [] if isinstance(error, _Absent) else [f"{archive}: {error}"]
        raise Unavailable(file.name, reasons) from error


def _seen(file: File, name: str, path: Path) -> tuple[str, str] | None:
    if file.has_checksum:
        return None
    if path.is_file():
        return name, digest(path)
    hashed = hashlib.sha256()
    for _, member in members(path, bool):
        hashed.update(member.read())
    return name, hashed.hexdigest()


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
