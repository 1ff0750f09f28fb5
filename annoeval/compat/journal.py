"""The processes of one `annoeval run` note what they replace, for the line that ends the run."""

import os
from contextlib import suppress
from pathlib import Path

VARIABLE = "ANNOEVAL_RUN_JOURNAL"
REPORTER_VARIABLE = "ANNOEVAL_RUN_REPORTER"  # The id of the process that prints it as it ends.

IN_PROCESS = "replaced the modules"
FOR_JAVA = "stood in for Java's"
LEFT_ALONE = "left alone the project's own"
REAL_JAVA = "used the real Java for"
FAILED = "error:"
_KINDS = IN_PROCESS, FOR_JAVA, LEFT_ALONE, REAL_JAVA, FAILED


def note(kind: str, what: str) -> None:
    # Outside a run there is no journal, and a process may outlive its run.
    with suppress(KeyError, OSError):
        descriptor = os.open(os.environ[VARIABLE], os.O_WRONLY | os.O_APPEND)
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{kind}\t{' '.join(what.split())}\n")


def report(variables: dict[str, str]) -> None:
    if variables.get(REPORTER_VARIABLE) == str(os.getpid()):
        line = f"annoeval: {_close(Path(variables[VARIABLE]))}\n"
        with suppress(OSError):  # The script may have closed or replaced `sys.stderr`.
            os.write(2, line.encode())


def _close(path: Path) -> str:
    """Delete the journal, and sum it up."""
    try:
        lines = path.read_text(encoding="utf-8").splitlines()
        path.unlink()
    except FileNotFoundError:  # A long run may outlast the files of the temporary folder.
        return "the list of what was replaced has been deleted"
    noted: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    for kind, _, what in sorted({line.partition("\t") for line in lines}):
        noted.setdefault(kind, []).append(what)
    parts = [f"{kind} {', '.join(names)}" for kind, names in noted.items() if names]
    if not noted[IN_PROCESS] and not noted[FOR_JAVA]:
        parts.insert(0, "replaced nothing")
    return "; ".join(parts)
