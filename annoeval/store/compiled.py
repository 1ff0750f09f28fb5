"""What is slow to compile: machine code, and the tables by which it indexes memory.

Whoever can write these can run code as this user, or change a score. So each user has a folder of
their own in the cache, and reads nothing there that anyone else could have written.
"""

import json
import mmap
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from math import prod
from pathlib import Path

import numpy as np
import xxhash

from annoeval.store.files import cache_folder, default_cache_folder, is_private, whole_file

Arrays = dict[str, np.ndarray]
_CHECKSUM = 16  # A file is a checksum, a line of JSON and the arrays.
_ALIGN = 16


def entry_name(label: str, *ingredients: bytes) -> str:
    """A file name that changes with anything from which the file is made."""
    digests = b"".join(map(xxhash.xxh3_128_digest, ingredients))
    return f"{label}-{xxhash.xxh3_128_hexdigest(digests)}"


def cached(name: str, build: Callable[[], Arrays]) -> Arrays:
    """The stored arrays, or else those that `build` gives. Of many processes, one builds."""
    if (arrays := stored(name)) is not None:
        return arrays
    from filelock import FileLock

    with ExitStack() as held:
        with suppress(OSError):
            folder = _writable_folder()
            held.enter_context(FileLock(folder / f"{name}.lock", mode=0o600))
            for left_by_a_killed_process in folder.glob(f".partial-*-{name[-32:]}"):
                left_by_a_killed_process.unlink()
        if (arrays := stored(name)) is None:
            arrays = build()
            store(name, arrays)
        return arrays


def stored(name: str) -> Arrays | None:
    """Read-only arrays, mapped into memory. None if the file is absent, damaged or not ours."""
    try:
        with open(private_folder() / name, "rb", opener=_open_private) as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):  # An empty file cannot be mapped.
        return None
    checksum = xxhash.xxh3_128(name.encode())  # So that no entry can stand in for another.
    checksum.update(memoryview(mapped)[_CHECKSUM:])
    if mapped[:_CHECKSUM] != checksum.digest():
        return None
    arrays = {}
    at = mapped.find(b"\n", _CHECKSUM) + 1
    for label, (dtype, shape) in json.loads(mapped[_CHECKSUM:at]).items():
        at += -at % _ALIGN
        arrays[label] = np.frombuffer(mapped, dtype, prod(shape), at).reshape(shape)
        at += arrays[label].nbytes
    return arrays


def store(name: str, arrays: Arrays) -> None:
    """Keep the arrays for later runs, or warn that they cannot be kept."""
    layout = {label: (array.dtype.str, array.shape) for label, array in arrays.items()}
    parts = [json.dumps(layout).encode() + b"\n", *map(np.ndarray.tobytes, arrays.values())]
    checksum = xxhash.xxh3_128(name.encode())
    try:
        path = _writable_folder() / name
        path.unlink(missing_ok=True)  # Or its successor would get the same permissions.
        with whole_file(path) as staged, staged.open("wb") as file:
            staged.chmod(0o600)
            file.seek(_CHECKSUM)
            for part in parts:
                for piece in part, bytes(-len(part) % _ALIGN):
                    checksum.update(piece)
                    file.write(piece)
            file.seek(0)
            file.write(checksum.digest())
    except OSError:
        warnings.warn(
            f"{private_folder()} cannot be written, or others can write it, so every run compiles "
            "again; set ANNOEVAL_CACHE to a folder of your own",
            stacklevel=1,  # From one place, it is shown once.
        )


def private_folder() -> Path:
    cache = cache_folder()
    if sys.platform != "win32":
        return cache / f"compiled-{os.geteuid()}"
    # Python cannot read Windows' access lists. They keep other users out of the home folder.
    at_home = cache.resolve().is_relative_to(Path.home().resolve())
    return (cache if at_home else default_cache_folder()) / "compiled"


def _writable_folder() -> Path:
    folder = private_folder()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    _check_private(folder.lstat())
    return folder


def _open_private(path: str, flags: int) -> int:
    """The checks are of what was opened, since others may be able to rename the folder."""
    if sys.platform == "win32":
        return os.open(path, flags)
    with ExitStack() as opened:
        folder = os.open(Path(path).parent, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        opened.callback(os.close, folder)
        _check_private(os.fstat(folder))
        file = os.open(Path(path).name, flags | os.O_NOFOLLOW, dir_fd=folder)
        opened.callback(os.close, file)
        _check_private(os.fstat(file))
        return os.dup(file)


def _check_private(status: os.stat_result) -> None:
    if sys.platform != "win32" and not is_private(status):
        raise PermissionError("another user can write this")
