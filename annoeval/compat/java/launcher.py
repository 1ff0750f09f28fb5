"""The file named `java` that goes first on PATH, and the real one behind it."""

import os
import shlex
import shutil
import sys
import tempfile
import warnings
import zlib
from pathlib import Path

from annoeval.errors import InputError
from annoeval.store.files import is_private

_FOLDER_PREFIX = "annoeval-java-"


def command() -> list[str]:
    """Our Python, deaf to the variables and working directory of a caller's other Python."""
    root = str(Path(__file__).parents[3])
    # Our own libraries may have come by PYTHONPATH.
    given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    later = [str(Path(folder).absolute()) for folder in given if folder]
    code = (
        f"import sys; sys.path = [{root!r}, *filter(None, sys.path), *{later!r}]; "
        "from annoeval.compat.java.command import main; sys.exit(main(sys.argv[1:]))"
    )
    return [sys.executable, "-E", "-c", code]


def path_with_stand_in() -> str:
    if os.name == "nt":  # Windows would start only a java.exe.
        return os.environ.get("PATH", os.defpath)
    script = os.fsencode(f'#!/bin/sh\nexec {shlex.join(command())} "$@"\n')
    folder = private_folder() / f"{_FOLDER_PREFIX}{zlib.crc32(script):08x}"
    folder.mkdir(0o700, exist_ok=True)
    descriptor, staged = tempfile.mkstemp(dir=folder)
    with os.fdopen(descriptor, "wb") as file:
        file.write(script)
        os.fchmod(descriptor, 0o700)
    Path(staged).replace(folder / "java")
    if not os.access(folder / "java", os.X_OK):
        problem = f"annoeval cannot stand in for Java, as {folder.parent} may hold no programs"
        warnings.warn(f"{problem}. Set TMPDIR to another folder", stacklevel=2)
    return os.pathsep.join([str(folder), *_other_folders()])


def real_java() -> str | None:
    return shutil.which("java", path=os.pathsep.join(_other_folders()))


def private_folder() -> Path:
    """Not the cache, which labs share. It is kept, since a process may outlive its run."""
    if os.name == "nt":  # Each user has a temporary folder.
        return Path(tempfile.gettempdir())
    folder = Path(tempfile.gettempdir(), f"annoeval-{os.geteuid()}")
    folder.mkdir(0o700, exist_ok=True)
    if not is_private(folder.lstat()):
        raise InputError(
            f"{folder} must be a folder that you alone can write, as programs are run from it. "
            "Remove it, or set TMPDIR to a folder of your own"
        )
    return folder


def _other_folders() -> list[str]:
    """Without the stand-ins of outer runs, which would pass a call back and forth."""
    path = os.environ.get("PATH", os.defpath)
    folders = path.split(os.pathsep) if path else []
    return [folder for folder in folders if not Path(folder).name.startswith(_FOLDER_PREFIX)]
