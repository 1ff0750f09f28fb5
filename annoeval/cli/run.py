"""`annoeval run`"""

import argparse
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from types import FrameType

from annoeval import compat
from annoeval.compat import journal
from annoeval.compat.java import launcher
from annoeval.errors import InputError

EXAMPLE = """
annoeval run python -c "from pycocoevalcap.eval import Rouge; print(Rouge().method())"
"""

_FROM_KEYBOARD = ("SIGINT", "SIGQUIT")
_FORWARDED = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", *_FROM_KEYBOARD)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "annoeval run [--spice] (SCRIPT.py | -m MODULE | COMMAND) [ARGS ...]"
    parser.add_argument(
        "--spice", action="store_true", help="also stand in for SPICE, which needs Java"
    )
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module")
    parser.add_argument(
        "words",
        nargs=argparse.REMAINDER,
        metavar="COMMAND",
        help="a script, or a command such as torchrun, bash or another python, and its arguments",
    )


def run(args: argparse.Namespace) -> int:
    words = args.words if args.module is None else ["-m", *args.module, *args.words]
    if words[:1] == ["--"]:
        words = words[1:]
    if words in ([], ["-m"]):
        raise InputError("name a script or a command, as in: annoeval run eval.py --its-option")
    is_script = words[0] == "-m" or words[0].endswith(".py")
    path = launcher.path_with_stand_in()
    if not is_script and shutil.which(words[0], path=path) is None:
        raise InputError(
            f"{words[0]} is not a command. For a script whose name does not end in .py, "
            f"put its interpreter first, as in: annoeval run bash {words[0]}"
        )
    command = [sys.executable, *words] if is_script else words
    environment = _environment(path, args.spice)
    if is_script and os.name != "nt":  # Windows cannot replace a process.
        # Python takes our place, so signals, tracebacks and the exit status are the script's own.
        os.execve(sys.executable, command, environment)
    try:
        status = _supervise(command, environment)
    finally:
        journal.report(environment)
    if status < 0:  # End by the signal that ended the command.
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    return status


def _environment(path: str, spice: bool) -> dict[str, str]:
    """With a new journal, and with what `sitecustomize` reads in each Python of the command."""
    descriptor, new_journal = tempfile.mkstemp(prefix="run-", dir=launcher.private_folder())
    os.close(descriptor)
    folders = [str(Path(compat.__file__).with_name("startup")), os.environ.get("PYTHONPATH")]
    added = {
        "PATH": path,
        "PYTHONPATH": os.pathsep.join(filter(None, folders)),
        "ANNOEVAL_RUN": f"{sys.hexversion:x} {sys.prefix}",
        journal.VARIABLE: new_journal,
        journal.REPORTER_VARIABLE: str(os.getpid()),
    }
    # OpenBLAS's idle threads spin for 2**28 cycles, on the cores that scoring needs.
    defaults = {"OPENBLAS_THREAD_TIMEOUT": "22"}
    return defaults | dict(os.environ) | added | ({compat.SPICE_VARIABLE: "1"} if spice else {})


def _supervise(command: list[str], environment: dict[str, str]) -> int:
    """Wait for a command, so as to say afterwards what was replaced."""
    import subprocess

    if os.name == "nt":
        return subprocess.call(command, env=environment)
    child = subprocess.Popen(command, env=environment, close_fds=False)

    def forward(number: int, frame: FrameType | None) -> None:
        # A terminal signals the command too, and a second Ctrl-C would cut its clean-up short.
        if signal.Signals(number).name not in _FROM_KEYBOARD or not _in_foreground():
            child.send_signal(number)

    for name in _FORWARDED:
        signal.signal(getattr(signal, name), forward)
    return child.wait()


def _in_foreground() -> bool:
    try:
        with open(os.ctermid(), "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:  # There is no terminal.
        return False
