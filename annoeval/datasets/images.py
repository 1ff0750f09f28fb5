"""A split's image files: from the mirror, one by one from their host, or out of its archives."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from annoeval.datasets.cards import Card, File, stays_inside
from annoeval.datasets.prepare import catalogued, known_images
from annoeval.datasets.sources import Find, Sources
from annoeval.errors import InputError, option, option_name, some
from annoeval.store.archives import DAMAGE, members
from annoeval.store.fetch import Unavailable
from annoeval.store.files import cache_folder, whole_file
from annoeval.store.mirror import Mirror
from annoeval.store.progress import progress

MOST_IMAGE_BYTES = 64 << 20
MOST_UNPACKED_BYTES = 64 << 30
_WORKERS = 8
_FAILURES_IN_A_ROW = 20  # after which the host is taken to be down
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"BM", b"RIFF")

Files = list[Path | None]  # of a split's images, with None for one that is not to be had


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


def fetch_images(
    sources: Sources, splits: Sequence[str], missing: str
) -> tuple[list[Files], list[str]]:
    """Each split's files, and notes on the missing ones. All are tried before any is an error."""
    files, notes, reasons = [], [], []
    for split in splits:
        job = _Job(sources, split)
        files.append(job.run())
        if note := _report(sources.card, split, list(job.missing)):
            notes.append(note)
            reasons += job.reasons[:8]
    if notes and missing == "error":
        instructions = " ".join(sources.card.images.instructions.split())
        fix = (
            f"Give a folder with them or their archive as {option_name('mirror')}, "
            f"or pass {option('missing', 'skip')} to go on without them"
        )
        raise Unavailable("\n".join(notes), list(filter(None, [*reasons, instructions, fix])))
    return files, notes


def _report(card: Card, split: str, missing: list[str]) -> str | None:
    listing = Path(f"{image_folder(card)}.{split}.missing.txt")
    note = f"{len(missing):,} images of {card.name} {split} were not found: {some(missing, 10)}"
    with suppress(OSError):
        listing.unlink(missing_ok=True)
        if missing:
            with whole_file(listing) as staged:
                staged.write_text("".join(f"{name}\n" for name in missing), "utf-8")
            note += f" (all are listed in {listing})"
    return note if missing else None


def _check_image(path: Path) -> None:
    with path.open("rb") as file:
        if path.stat().st_size > MOST_IMAGE_BYTES or not file.read(8).startswith(_SIGNATURES):
            raise InputError(f"not an image of up to {MOST_IMAGE_BYTES:,} bytes")


class _Job:
    """Takes a split's images out of `missing`, and keeps the `reasons` for what went wrong."""

    def __init__(self, sources: Sources, split: str) -> None:
        self.sources, self.card, self.split = sources, sources.card, split
        self.images = known_images(sources, split)
        if "file_name" not in self.images:
            raise InputError(f"{self.card.name} {split} does not say which images its rows are")
        self.names = self.images["file_name"]
        paths = zip(self.names, image_paths(self.card, self.names), strict=True)
        broken = {self.card.file_name.format(key) for key in self.card.images.broken}
        self.paths = {name: path for name, path in paths if name not in broken}
        self.missing = {name: path for name, path in self.paths.items() if not path.exists()}
        self.reasons: list[str] = []
        self._depths = sorted({name.count("/") + 1 for name in self.missing}, reverse=True)

    def run(self) -> Files:
        """Try the sources, cheapest first."""
        card, sources = self.card, self.sources
        keys = card.whole_of(self.split).archives or card.images.archives
        archives = [card.files[key] for key in keys]
        if card.images.folder:
            if (folder := Path(card.origin).parent / card.images.folder).is_dir():
                self._from_mirror(Mirror(folder))
            else:
                self.reasons.append(f"the card's folder {folder} does not exist")
        self._from_mirror(sources.mirror)
        if card.images.url:  # They are served singly, so an archive is used only if it is here.
            local = Sources(card, sources.mirror.paths, True) if sources.mirror.urls else sources
            self._from_archives(archives, local.at_hand)
            if sources.offline:
                self.reasons.append("their host was not tried, being offline")
            elif self.missing:
                self._from_host(card.images.url)
        else:
            self._from_archives(archives, sources.at_hand)
            self._from_archives(archives, sources.from_hosts)
        return [None if name in self.missing else self.paths.get(name) for name in self.names]

    def _name(self, path: PurePosixPath) -> str | None:
        """Which missing image this is. Its folder counts: data sets share names like 1.jpg."""
        for depth in self._depths:
            name = "/".join(path.parts[-depth:])
            if name in self.missing and re.search(self.card.images.path, str(path)):
                return name
        return None

    def _from_mirror(self, mirror: Mirror) -> None:
        if not self.missing:
            return
        found: dict[str, list[Path]] = {}
        for entry, size in mirror.entries.items():
            if size and (name := self._name(PurePosixPath(entry.replace(os.sep, "/")))):
                found.setdefault(name, []).append(Path(entry))
        for name, copies in found.items():
            # Our cards tell their images by name and folder. A user's namesakes may be any two.
            if self.card.origin and len({copy.resolve() for copy in copies}) > 1:
                self.reasons.append(f"several files are called {name}: {some(map(str, copies))}")
                continue
            for copy in copies:
                if name in self.missing:
                    self._link(name, copy)
        for archive in filter(Path.is_file, mirror.paths):
            if self.missing:
                with suppress(InputError, *DAMAGE):  # The file may be there for the annotations.
                    self._check(archive)
                    self._unpack(archive)

    def _link(self, name: str, source: Path) -> None:
        try:
            _check_image(source)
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

    def _store(self, name: str, origin: object, write: Callable[[Path], object]) -> bool:
        """Keep what `write` puts at the path that it is given, if that is an image."""
        try:
            with whole_file(self._cleared(name)) as staged:
                write(staged)
                _check_image(staged)
        except InputError as error:
            self.reasons.append(f"{origin}: {error}")
            return False
        del self.missing[name]
        return True

    def _cleared(self, name: str) -> Path:
        """Its place, without a link whose image has gone: writing there would follow the link."""
        target = self.missing[name]
        target.parent.mkdir(parents=True, exist_ok=True)
        if not target.exists():
            target.unlink(missing_ok=True)
        return target

    def _from_archives(self, archives: list[File], find: Find) -> None:
        for archive in archives:
            try:
                if self.missing:
                    self._unpack(find(archive, None if archive.has_checksum else self._check))
            except Unavailable as error:
                self.reasons += error.reasons
            except (InputError, *DAMAGE) as error:
                self.reasons.append(f"{archive.name} cannot be unpacked: {error}")

    def _check(self, archive: Path) -> None:
        """Read an archive that has no checksum to its end, before any of it is believed."""
        pattern = re.compile(rf"{self.card.images.path}.*\.(jpe?g|png|bmp)$")
        try:
            images = members(archive, lambda path: pattern.search(str(path)), MOST_UNPACKED_BYTES)
            found = sum(1 for _ in images)
        except (*DAMAGE, OSError) as error:
            raise InputError(f"a damaged archive ({error})") from error
        if not found:
            raise InputError("it holds none of this data set's images")

    def _unpack(self, archive: Path) -> None:
        with progress(archive.name, len(self.missing), "image") as bar:
            for path, file in members(archive, self._name, MOST_UNPACKED_BYTES):
                write = partial(Path.write_bytes, data=file.read(MOST_IMAGE_BYTES + 1))
                self._store(str(self._name(path)), path, write)
                bar.update()

    def _urls(self, template: str) -> dict[str, str]:
        urls = catalogued(self.sources, self.images, "url") if "{url}" in template else self.names
        folder = partial(coco_folder, self.split)
        return {
            name: template.format(url=url, file_name=quote(name), folder=folder(name))
            for name, url in zip(self.names, urls, strict=True)
            if name in self.missing and url and "visualgenome.org" not in url
        }

    def _from_host(self, template: str) -> None:
        from annoeval.store.download import download, new_session

        def one(name: str, url: str) -> bool:
            return self._store(name, url, partial(download, session, url, most=MOST_IMAGE_BYTES))

        urls, failures = self._urls(template), 0
        with new_session() as session, progress("images", len(urls), "image") as bar:
            pool = ThreadPoolExecutor(_WORKERS)
            try:
                for stored in pool.map(one, urls, urls.values()):
                    bar.update()
                    failures = 0 if stored else failures + 1
                    if failures == _FAILURES_IN_A_ROW:
                        break
            finally:
                pool.shutdown(cancel_futures=True)
