"""Ask the user before annoeval's toolkit keeps a project's fallback from running.

annoeval installs or supplies both toolkits, so an `except ImportError` would never run. It may turn
to an edited copy, or it may give up. We do not judge which: the user says.
"""

import ast
import dis
import linecache
import os
import re
import sys
import warnings
from functools import cache
from pathlib import Path
from traceback import walk_stack
from types import FrameType

VARIABLE = "ANNOEVAL_FALLBACK"

_INSTALLED = re.compile(r"[\\/](site|dist)-packages[\\/]")
_PYTHONS_OWN = "<frozen ", str(Path(os.__file__).parent)
_CATCHES = re.compile(r"\b(ImportError|ModuleNotFoundError|Exception|BaseException)\b")
_ENDS = re.compile(r"raise\b|(sys\.)?exit\(")


def may_supply(name: str) -> bool:
    """Whether the import under way, of something that the project lacks, is to succeed."""
    place = fallback()
    if place and os.environ.get(VARIABLE) != "run":
        # A bare `except` catches even SystemExit, so the message cannot travel in it.
        sys.stderr.write(
            f"annoeval: error: {place} would go on without {name}, which may be there only "
            f"through annoeval. To score with the published toolkit, set {VARIABLE}=skip. To let "
            f"the import fail, as for a fallback to your own copy, set {VARIABLE}=run\n"
        )
        raise SystemExit(2)
    return place is None


def fallback() -> str | None:
    """The file and line that would go on if the import under way failed."""
    if os.environ.get(VARIABLE) == "skip":
        return None
    is_importer, is_probe = True, False
    for frame, line in walk_stack(sys._getframe()):
        file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
        is_library = bool(_INSTALLED.search(file))
        if module.startswith("annoeval.") or (file.startswith(_PYTHONS_OWN) and not is_library):
            is_probe |= module == "importlib.util"  # Its `find_spec` would return None.
            continue
        # Launchers and test runners catch every error, and know of no toolkit.
        counts = is_importer or not is_library
        if (is_importer and is_probe) or (counts and _goes_on(frame, line)):
            return f"{file}:{line}"
        is_importer = False
    return None


def _goes_on(frame: FrameType, line: int) -> bool:
    """Whether the frame would survive an ImportError. Without its source, any handler counts."""
    code = dis.Bytecode(frame.f_code)
    if sys.version_info >= (3, 11):
        spans = [(each.start, each.end) for each in vars(code)["exception_entries"]]
    else:
        setups = (step for step in code if step.opname in ("SETUP_FINALLY", "SETUP_WITH"))
        spans = [(step.offset, step.argval) for step in setups]
    if not any(start <= frame.f_lasti < end for start, end in spans):  # In no `try` or `with`.
        return False
    lines = _guarded_lines("".join(linecache.getlines(frame.f_code.co_filename)))
    return lines is None or line in lines


@cache
def _guarded_lines(source: str) -> set[int] | None:
    try:
        with warnings.catch_warnings():  # Python has given them once already.
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
    except SyntaxError:  # It has been edited since, or is a notebook's cell.
        return None
    steps = (step for node in ast.walk(tree) for step in _guarded_steps(node))
    lines = {line for step in steps for line in range(step.lineno, (step.end_lineno or 0) + 1)}
    return lines if source else None


def _guarded_steps(node: ast.AST) -> list[ast.stmt]:
    if isinstance(node, ast.Try):
        for handler in node.handlers:
            if handler.type is None or _CATCHES.search(ast.unparse(handler.type)):
                *before, last = map(ast.unparse, handler.body)
                may_leave = re.search(r"\b(return|continue|break)\b", " ".join(before))
                return [] if _ENDS.match(last) and not may_leave else node.body
    if isinstance(node, ast.With) and any(_CATCHES.search(ast.unparse(i)) for i in node.items):
        return node.body  # `contextlib.suppress`
    return []
