"""A verified copy of a pinned file: from the cache, the mirror or its URLs, in that order.

The cache holds `files/SHA256/NAME`, so that each entry says what its bytes must be.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from annoeval.errors import InputError, option
from annoeval.store.files import cache_folder
from annoeval.store.mirror import Mirror, Places, is_offline

Check = Callable[[Path], object]


class Unavailable(InputError):
    """No source has the file. `reasons` says what was wrong with each copy that was tried."""

    def __init__(self, message: str, reasons: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.reasons = list(dict.fromkeys(reasons))

    def __str__(self) -> str:
        return "\n  ".join([self.args[0], *self.reasons])


@dataclass(frozen=True, kw_only=True)
class PinnedFile:
    name: str
    urls: Sequence[str] = ()
    size: int | None = None
    sha256: str | None = None
    md5: str | None = None  # only where no SHA-256 is on record

    @property
    def has_checksum(self) -> bool:
        return bool(self.sha256 or self.md5)


def digest(path: Path, algorithm: str = "sha256") -> str:
    hashed = hashlib.new(algorithm, usedforsecurity=False)
    with path.open("rb") as file:
        while chunk := file.read(1 << 18):
            hashed.update(chunk)
    return hashed.hexdigest()


def fetch(
    pinned: PinnedFile,
    mirror: Places | Mirror = None,
    offline: bool | None = None,
    check: Check | None = None,
) -> Path:
    """The path of verified bytes. A file in a mirror folder is used in place, under its own name.

    `check` rejects a copy by raising InputError. A file without a checksum must have one.
    """
    if not pinned.has_checksum and check is None:
        raise ValueError(f"nothing would verify {pinned.name}")
    mirror = mirror if isinstance(mirror, Mirror) else Mirror(mirror)
    reasons: list[str] = []
    if found := _cached(pinned, check, reasons):
        return found
    for path in mirror.find(pinned.name, pinned.size):
        try:
            _verify(pinned, path, check)
            return path
        except (InputError, OSError) as error:
            if path.name == pinned.name:
                reasons.append(f"{path}: {error}")
    layouts = [pinned.name, *([f"{pinned.sha256}/{pinned.name}"] if pinned.sha256 else [])]
    urls = [f"{base}/{quote(layout)}" for base in mirror.urls for layout in layouts]
    if is_offline(offline):
        reasons += [f"{url}: not tried, being offline" for url in pinned.urls]
    else:
        urls += pinned.urls
    if urls and (found := _downloaded(pinned, urls, check, reasons)):
        return found
    raise Unavailable(
        f"no good copy of {pinned.name} was found; put one in a folder, and pass "
        f"{option('mirror', 'FOLDER')}",
        reasons,
    )


def _verify(pinned: PinnedFile, path: Path, check: Check | None, sha256: str | None = None) -> None:
    if pinned.size is not None and (size := path.stat().st_size) != pinned.size:
        raise InputError(f"{size:,} bytes where {pinned.size:,} are on record")
    for algorithm, expected in (("sha256", sha256 or pinned.sha256), ("md5", pinned.md5)):
        if expected and (seen := digest(path, algorithm)) != expected:
            raise InputError(f"its {algorithm} checksum is {seen}, not {expected}")
    if check:
        check(path)


def cached_copies(pinned: PinnedFile) -> list[Path]:
    """What the cache has under this file's name, not yet verified."""
    paths = (cache_folder() / "files").glob(f"{pinned.sha256 or '*'}/*")
    return sorted(path for path in paths if path.name == pinned.name)


def _cached(pinned: PinnedFile, check: Check | None, reasons: list[str]) -> Path | None:
    for path in cached_copies(pinned):
        try:
            _verify(pinned, path, check, sha256=path.parent.name)
            return path
        except InputError as error:
            reasons.append(f"{path}: {error}")
    return None


def _downloaded(
    pinned: PinnedFile, urls: list[str], check: Check | None, reasons: list[str]
) -> Path | None:
    from filelock import FileLock

    folder = cache_folder() / "partial"
    folder.mkdir(parents=True, exist_ok=True)
    # One part for each URL, so that a bad source cannot spoil a good one's progress.
    parts = {url: folder / hashlib.sha256(url.encode()).hexdigest()[:32] for url in urls}
    with FileLock(folder / f"{pinned.name}.lock"):
        if found := _cached(pinned, check, reasons):  # Another process was at it.
            return found
        for url, part in parts.items():
            try:
                _complete(pinned, url, part, check)
            except InputError as error:
                reasons.append(f"{url}: {error}")
                if part.exists() and not part.stat().st_size:
                    part.unlink()
                continue
            target = cache_folder() / "files" / (pinned.sha256 or digest(part)) / pinned.name
            target.parent.mkdir(parents=True, exist_ok=True)
            part.replace(target)
            for other in parts.values():
                other.unlink(missing_ok=True)
            return target
    return None


def _complete(pinned: PinnedFile, url: str, part: Path, check: Check | None) -> None:
    from annoeval.store.download import MOST_BYTES, download, new_session

    inherited = part.exists()
    with new_session() as session:
        download(session, url, part, pinned.size or MOST_BYTES)
    try:
        _verify(pinned, part, check)
    except InputError:
        part.unlink()
        if not inherited:
            raise
        _complete(pinned, url, part, check)  # The fault may lie in what an earlier run left.
