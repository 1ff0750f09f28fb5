"""A split's image files: from the mirror, one by one from their host, or out of its archives."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO
from urllib.parse import quote

from annoeval.datasets.cards import Card, File, stays_inside
from annoeval.datasets.image_set import Columns
from annoeval.datasets.prepare import catalogued, known_images
from annoeval.datasets.sources import Sources
from annoeval.errors import InputError, some
from annoeval.store.archives import DAMAGE, members
from annoeval.store.fetch import Unavailable, fetch
from annoeval.store.files import cache_folder, whole_file
from annoeval.store.mirror import Mirror
from annoeval.store.progress import progress

MOST_IMAGE_BYTES = 64 << 20
MOST_UNPACKED_BYTES = 64 << 30
_WORKERS = 8
_FAILURES_IN_A_ROW = 20  # after which the host is taken to be down
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"BM", b"RIFF")


def image_folder(card: Card) -> Path:
    name = card.cache_name
    if card.origin:  # Once it points to other images, it must not find the earlier ones.
        pins = [card.files[key].sha256 for key in card.images.archives]
        name += "-" + hashlib.sha256(repr((card.images, pins)).encode()).hexdigest()[:8]
    return cache_folder().absolute() / "images" / name


def image_paths(card: Card, file_names: Sequence[str]) -> list[Path]:
    """Where the cache has each image, or would have it."""
    for name in file_names:
        if not isinstance(name, str) or not stays_inside(name):
            raise InputError(f"{card.name} lists {name!r}, which is not an image's name")
    folder = image_folder(card)
    return [folder / name for name in file_names]


def coco_folder(split: str, file_name: str) -> str | None:
    found = re.search(r"(train|val)201[47]", file_name + split)
    return found[0] if found else None


def fetch_images(sources: Sources, split: str) -> tuple[list[Path | None], Unavailable | None]:
    """Each image's file, or None. If some were not to be had, also the error that names them."""
    card = sources.card
    images = known_images(sources, split)
    if "file_name" not in images:
        raise InputError(f"{card.name} {split} does not say which images its rows are")
    names = images["file_name"]
    paths = dict(zip(names, image_paths(card, names), strict=True))
    broken = {card.file_name.format(key) for key in card.images.broken}
    job = _Job(sources, {n: p for n, p in paths.items() if n not in broken and not p.exists()})
    for step in job.steps(split, images):
        if job.missing:
            step()
    files = [None if name in broken or name in job.missing else paths[name] for name in names]
    return files, _report(card, split, list(job.missing), job.reasons)


def _report(card: Card, split: str, missing: list[str], reasons: list[str]) -> Unavailable | None:
    listing = Path(f"{image_folder(card)}.{split}.missing.txt")
    if not missing:
        with suppress(OSError):
            listing.unlink()
        return None
    named = some(missing, 10)
    with suppress(OSError):
        with whole_file(listing) as staged:
            staged.write_text("".join(f"{name}\n" for name in missing), "utf-8")
        named += f" (all are listed in {listing})"
    return Unavailable(
        f"{len(missing):,} images of {card.name} {split} were not found: {named}",
        [*reasons[:8], *filter(None, [" ".join(card.images.instructions.split())])],
    )


def _check_image(start: bytes, size: int) -> None:
    if size > MOST_IMAGE_BYTES or not start.startswith(_SIGNATURES):
        raise InputError(f"not an image of up to {MOST_IMAGE_BYTES:,} bytes")


class _Job:
    def __init__(self, sources: Sources, missing: dict[str, Path]) -> None:
        self.sources, self.missing = sources, missing
        self.facts = sources.card.images
        self.reasons: list[str] = []
        self._depths = sorted({name.count("/") + 1 for name in missing}, reverse=True)

    def steps(self, split: str, images: Columns) -> Iterator[Callable[[], None]]:
        """The sources, cheapest first."""
        card, mirror, nowhere = self.sources.card, self.sources.mirror, Mirror("")
        archives = [card.files[key] for key in card.whole_of(split).archives or self.facts.archives]
        if self.facts.folder:
            yield partial(self._from_folder, Path(card.origin).parent / self.facts.folder)
        yield partial(self._from_mirror, mirror)
        # Where images are served singly, an archive is used only if it is already here.
        at_hand = Mirror(mirror.paths) if self.facts.url and mirror.urls else mirror
        for archive in archives:
            yield partial(self._from_archive, replace(archive, urls=()), at_hand)
        if self.facts.url:
            yield partial(self._download, split, images)
        else:
            for archive in archives:
                yield partial(self._from_archive, archive, nowhere)

    def _from_folder(self, folder: Path) -> None:
        if folder.is_dir():
            self._from_mirror(Mirror(folder))
        else:
            self.reasons.append(f"the card's folder {folder} does not exist")

    def _from_mirror(self, mirror: Mirror) -> None:
        found: dict[str, list[Path]] = {}
        for entry, size in mirror.entries.items():
            if size and (name := self._name(PurePosixPath(entry.replace(os.sep, "/")))):
                found.setdefault(name, []).append(Path(entry))
        for name, copies in found.items():
            # Our cards tell their images by name and folder. A user's namesakes may be any two.
            if self.sources.card.origin and len({copy.resolve() for copy in copies}) > 1:
                self.reasons.append(f"several files are called {name}: {some(map(str, copies))}")
                continue
            for copy in copies:
                if name in self.missing:
                    self._link(name, copy)
        for archive in filter(Path.is_file, mirror.paths):
            if self.missing:
                with suppress(InputError):  # The file may be there for the annotations.
                    self._check(archive)
                    self._unpack(archive)

    def _name(self, path: PurePosixPath) -> str | None:
        """Which missing image this is. Its folder counts: data sets share names like 1.jpg."""
        for depth in self._depths:
            name = "/".join(path.parts[-depth:])
            if name in self.missing and re.search(self.facts.path, str(path)):
                return name
        return None

    def _keep(self, path: PurePosixPath, file: IO[bytes]) -> None:
        if name := self._name(path):
            try:
                self._store(name, file.read(MOST_IMAGE_BYTES + 1))
            except InputError as error:
                self.reasons.append(f"{path}: {error}")

    def _store(self, name: str, data: bytes) -> None:
        _check_image(data, len(data))
        with whole_file(self._cleared(name)) as staged:
            staged.write_bytes(data)
        del self.missing[name]

    def _link(self, name: str, source: Path) -> None:
        try:
            with source.open("rb") as file:
                _check_image(file.read(8), source.stat().st_size)
        except (InputError, OSError) as error:
            return self.reasons.append(f"{source}: {error}")
        target = self._cleared(name)
        try:
            target.symlink_to(source.resolve())
        except FileExistsError:  # Another process was at it.
            pass
        except OSError:  # The cache's file system has no links.
            with whole_file(target) as staged:
                shutil.copyfile(source, staged)
        del self.missing[name]

    def _cleared(self, name: str) -> Path:
        """Its place, without a link whose image has gone: writing there would follow the link."""
        target = self.missing[name]
        target.parent.mkdir(parents=True, exist_ok=True)
        if not target.exists():
            target.unlink(missing_ok=True)
        return target

    def _unpack(self, archive: Path) -> None:
        try:
            with progress(archive.name, len(self.missing), "image") as bar:
                for path, file in members(archive, self._name, MOST_UNPACKED_BYTES):
                    self._keep(path, file)
                    bar.update()
        except DAMAGE as error:
            raise InputError(f"a damaged archive ({error})") from error

    def _from_archive(self, archive: File, mirror: Mirror) -> None:
        if archive.beside_card and Path(archive.beside_card).exists():
            mirror = Mirror(archive.beside_card)
        try:
            check = None if archive.has_checksum else self._check
            self._unpack(fetch(archive, mirror, self.sources.offline, check))
        except InputError as error:
            self.reasons += getattr(error, "reasons", [f"{archive.name}: {error}"])

    def _check(self, archive: Path) -> None:
        """Read an archive that has no checksum to its end, before any of it is believed."""
        pattern = re.compile(rf"{self.facts.path}.*\.(jpe?g|png|bmp)$")
        try:
            images = members(archive, lambda path: pattern.search(str(path)), MOST_UNPACKED_BYTES)
            found = sum(1 for _ in images)
        except (*DAMAGE, OSError) as error:
            raise InputError(f"a damaged archive ({error})") from error
        if not found:
            raise InputError("it holds none of this data set's images")

    def _urls(self, split: str, images: Columns) -> dict[str, str]:
        template, names = str(self.facts.url), images["file_name"]
        urls = catalogued(self.sources, images, "url") if "{url}" in template else names
        return {
            name: template.format(url=url, file_name=quote(name), folder=coco_folder(split, name))
            for name, url in zip(names, urls, strict=True)
            if name in self.missing and url and "visualgenome.org" not in url
        }

    def _download(self, split: str, images: Columns) -> None:
        from annoeval.store.download import download, new_session

        if self.sources.offline:
            return self.reasons.append("their host was not tried, being offline")
        urls = self._urls(split, images)

        def one(name: str) -> str | None:
            part = Path(scratch) / quote(name, safe="")
            try:
                download(session, urls[name], part, MOST_IMAGE_BYTES)
                self._store(name, part.read_bytes())
            except InputError as error:
                return f"{urls[name]}: {error}"
            finally:
                part.unlink(missing_ok=True)
            return None

        failures = 0
        with (
            TemporaryDirectory() as scratch,
            new_session() as session,
            progress("images", len(urls), "image") as bar,
        ):
            pool = ThreadPoolExecutor(_WORKERS)
            try:
                for reason in pool.map(one, urls):
                    bar.update()
                    self.reasons += [reason] if reason else []
                    failures = failures + 1 if reason else 0
                    if failures == _FAILURES_IN_A_ROW:
                        break
            finally:
                pool.shutdown(cancel_futures=True)
