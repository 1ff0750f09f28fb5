"""The command line: the only code that prints or exits.

Each command is a module with `add_arguments(parser)`, `run(args) -> exit status` and an `EXAMPLE`
for its help. Only the chosen one is imported, and it imports heavy libraries inside `run`.
"""

import argparse
import atexit
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from annoeval import __version__
from annoeval.cli.strain import OUT_OF_MEMORY, end_soon_after_ctrl_c, is_out_of_memory
from annoeval.errors import TABLE_LIBRARIES, InputError, missing_library, using_flags
from annoeval.store.memory import reuse_freed_memory
from annoeval.store.mirror import sourced

JOBS = {
    "score a system": {
        "captions": "score captions: BLEU, METEOR, ROUGE-L, CIDEr and more",
        "tags": "score tags and rankings: P, R, F1, MAP, NDCG and more",
        "retrieval": "score image-sentence retrieval",
        "dense": "score dense captions of image regions",
        "completion": "tag completion: hide tags, then score their recovery",
        "personal": "personalised tag recommendation: split posts, then score",
        "inspect": "show how a file is read: its layout, fields and first records",
    },
    "make a paper's table": {
        "compare": "set systems side by side, with intervals and significance tests",
        "baseline": "write a simple method's predictions",
        "human": "score each reference against the others",
        "correlate": "correlate per-image scores with human judgements",
    },
    "prepare data and train": {
        "data": "list, prepare, verify, export and make data splits",
        "idf": "build a CIDEr document-frequency table",
        "run": "run a script or command with annoeval in place of pycocoevalcap",
    },
    "check numbers": {
        "check": "check scores against the values recorded in a TOML file",
        "audit": "run another scorer beside ours and find where they disagree",
        "explain": "find the variant or mistake that gives a reported number",
        "conformance": "reproduce published numbers",
    },
}
COMMANDS = {name: summary for commands in JOBS.values() for name, summary in commands.items()}


class CommandParser(argparse.ArgumentParser):
    """The parser of a command or of one of its actions, whose help ends with an example."""

    def format_help(self) -> str:
        _, name, *action = self.prog.split()
        example = import_module(f"annoeval.cli.{name}").EXAMPLE
        lines = re.split(r"(?<!\\)\n", example.strip())
        shown = [line for line in lines if not action or line.startswith(self.prog)]
        return "\n  ".join([f"{super().format_help()}\nexample:", *shown]) + "\n"


def script() -> int:
    """`main`, for a process of its own, which we may tune."""
    if sys.argv[1:2] not in (["run"], ["audit"]):  # Those run the user's code.
        # Parsing makes many objects and few cycles, and Python's clean-up would visit them all.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
        # A thread that returns from a kernel waits this long for the interpreter.
        sys.setswitchinterval(0.0005)
        # A cluster's driver heeds Ctrl-C itself, and must stay until it has stopped its workers.
        if not any(word.partition("=")[0] == "--scheduler" for word in sys.argv):
            end_soon_after_ctrl_c()
        warnings.formatwarning = lambda message, *_, **__: f"note: {message}\n"
    if sys.argv[1:2] in (["captions"], ["tags"]):
        # These multiply no large matrices, and OpenBLAS's idle threads spin on our cores.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        reuse_freed_memory()
    return main()


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:  # As with `| head`. Python would try to flush once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if (message := _message(error)) is None:
            raise
    # By now the failed work's memory is free again.
    print(f"annoeval: error: {message}", file=sys.stderr)
    return 2


def _message(error: Exception) -> str | None:
    """What to tell the user, or None for a fault of ours."""
    if is_out_of_memory(error):
        return OUT_OF_MEMORY
    if isinstance(error, ModuleNotFoundError) and error.name in TABLE_LIBRARIES:
        return str(missing_library(error.name))
    return str(error) if isinstance(error, InputError | OSError) else None


def _run(words: list[str]) -> int:
    name = words[0] if words else ""
    if name not in COMMANDS:
        _overview().parse_args(words[:1])  # Exits, with the help, the version or an error.
    module = import_module(f"annoeval.cli.{name}")
    parser = CommandParser(f"annoeval {name}", description=COMMANDS[name], allow_abbrev=False)
    module.add_arguments(parser)
    args = parser.parse_args(words[1:])
    if name == "run":  # It reads no input, and every import here delays the user's script.
        return int(module.run(args))
    from annoeval.cli.inputs import reporting_inputs

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sources = sourced(getattr(args, "mirror", None), getattr(args, "offline", None))
    with using_flags(), sources, reporting_inputs(quiet=name == "inspect"):
        status = int(module.run(args))
    sys.stdout.flush()
    return status


def _overview() -> argparse.ArgumentParser:
    lines = ["Score image captions and tags. `annoeval COMMAND --help` ends with an example."]
    for job, commands in JOBS.items():
        lines += ["", f"{job}:", *(f"  {name:<13}{what}" for name, what in commands.items())]
    parser = argparse.ArgumentParser(
        "annoeval",
        usage="annoeval [--help] [--version] COMMAND ...",
        description="\n".join(lines),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=f"annoeval {__version__}")
    return parser
