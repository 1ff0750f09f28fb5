"""The environment of a command under `annoeval run`, and how its Pythons pick that up."""

import atexit
import os
import sys
from contextlib import suppress
from pathlib import Path

from annoeval.compat import SPICE_VARIABLE, journal

# The id of the process that prints the journal as it ends.
REPORTER_VARIABLE = "ANNOEVAL_RUN_REPORTER"


def environment(spice: bool) -> dict[str, str]:
    """Our variables, with a new journal and the stand-in for `java` first on PATH."""
    import tempfile

    from annoeval.compat.java import launcher

    descriptor, path = tempfile.mkstemp(prefix="run-", dir=launcher.private_folder())
    os.close(descriptor)
    folders = [str(Path(__file__).with_name("startup")), os.environ.get("PYTHONPATH")]
    added = {
        "PATH": launcher.path_with_stand_in(),
        "PYTHONPATH": os.pathsep.join(filter(None, folders)),
        "ANNOEVAL_RUN": f"{sys.hexversion:x} {sys.prefix}",
        journal.VARIABLE: path,
        REPORTER_VARIABLE: str(os.getpid()),
    }
    # OpenBLAS's idle threads spin for 2**28 cycles, on the cores that scoring needs.
    defaults = {"OPENBLAS_THREAD_TIMEOUT": "22"}
    return defaults | dict(os.environ) | added | ({SPICE_VARIABLE: "1"} if spice else {})


def start_python() -> None:
    """Called by `sitecustomize` in each process of annoeval's own Python."""
    from annoeval.compat import imports

    imports.redirect()
    atexit.register(report, dict(os.environ))


def report(variables: dict[str, str]) -> None:
    if variables.get(REPORTER_VARIABLE) == str(os.getpid()):
        line = journal.close(Path(variables[journal.VARIABLE]))
        with suppress(OSError):  # The script may have closed or replaced `sys.stderr`.
            os.write(2, f"{line}\n".encode())
