"""Where our files live, and how they come to exist whole or not at all."""

import errno
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_ABANDONED_AFTER = 24 * 3600  # seconds
_unfinished: set[Path] = set()


def is_private(status: os.stat_result) -> bool:
    """On POSIX: it is this user's, no link, and nobody else may write it."""
    others_can_write = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return status.st_uid == os.geteuid() and not (others_can_write or stat.S_ISLNK(status.st_mode))


def cache_folder() -> Path:
    if chosen := os.environ.get("ANNOEVAL_CACHE"):
        return Path(chosen).expanduser()
    return default_cache_folder()


def default_cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("annoeval")


def shipped_folder(name: str) -> Path:
    """A top-level folder of the repository, which the wheel carries inside the package."""
    package = Path(__file__).parent.parent
    in_wheel = package / "shipped"
    return (in_wheel if in_wheel.is_dir() else package.parent) / name


@contextmanager
def whole_file(path: str | Path) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` only if the block succeeds."""
    given = Path(path)
    if str(given).startswith(("/dev/std", "/dev/fd/")) or (given.exists() and not given.is_file()):
        yield from _poured_into(given)
        return
    target = given.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    _sweep(target.parent)
    # The name keeps its ending, from which writers choose their format.
    staged = target.with_name(f".partial-{os.urandom(6).hex()}-{target.name[-32:]}")
    _unfinished.add(staged)
    try:
        mode = target.stat().st_mode & 0o777 if target.exists() else None
        staged.touch(0o666 if mode is None else 0o600)
        yield staged
        if mode is not None:
            with suppress(OSError):  # Some file systems have no permissions.
                staged.chmod(mode)
        staged.replace(target)
    except OSError as error:
        if str(error.filename) == str(staged) or error.errno in (errno.ENOSPC, errno.EFBIG):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            staged.unlink()
        _unfinished.discard(staged)


def discard_unfinished() -> None:
    """For a process that is about to end without leaving its `whole_file` blocks."""
    for staged in list(_unfinished):
        with suppress(OSError):
            staged.unlink()


def _poured_into(stream: Path) -> Iterator[Path]:
    """A pipe or a device must be written to, and never replaced."""
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        yield (staged := Path(folder, stream.name))
        with staged.open("rb") as source, stream.open("ab") as sink:
            shutil.copyfileobj(source, sink)


@cache  # Once is enough, and a folder may get 100,000 images.
def _sweep(folder: Path) -> None:
    """Delete what killed runs left. A recent file may belong to one that is still at work."""
    for path in folder.glob(f".partial-{'[0-9a-f]' * 12}-*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_AFTER:
                path.unlink()
