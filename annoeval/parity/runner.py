"""Run someone else's scorer in a process of its own, so that it is free to crash or hang."""

import json
import math
import multiprocessing
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from annoeval.errors import InputError
from annoeval.parity.samples import Sample

# A callable, "module:function", or a command as a list of words.
Scorer = Callable[..., object] | str | list[str]

_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)"
_SCORE_LINE = re.compile(
    rf"^\s*(?:(\S+?)(?:[ \t]*[:=][ \t]*|[ \t]+))?({_NUMBER})\s*?$", re.I | re.M
)


class Broke(Exception):
    """The scorer gave no scores."""

    def __init__(self, fault: str, detail: str) -> None:
        super().__init__(fault, detail)  # So that it can be pickled.
        self.fault, self.detail = fault, detail


class _CannotStart(InputError):
    """Any other `InputError` in the scorer is its own crash."""


class Runner:
    def __init__(self, scorer: Scorer, timeout: float, folder: Path) -> None:
        self.scorer, self.timeout, self.folder = scorer, timeout, folder
        self._process: Any = None

    def __call__(self, sample: Sample) -> dict[str, float]:
        """Scores by the scorer's own names. A lone number has the name ""."""
        if self._process is None:
            # A fork can take a lambda or a notebook's function along.
            context: Any = multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn")
            self._pipe, theirs = context.Pipe()
            arguments = self.scorer, self.folder, theirs, self._pipe
            self._process = context.Process(target=_serve, args=arguments)
            self._process.start()
            theirs.close()
        try:
            self._pipe.send(sample)
            late = Broke("hangs", f"no answer in {self.timeout:g} s")
            reply = self._pipe.recv() if self._pipe.poll(self.timeout) else late
        except (EOFError, OSError):
            reply = Broke("crashes", "its process died")
        if isinstance(reply, Exception):
            self.close()  # What it left behind must not spoil the next trial.
            raise reply
        return dict(reply)

    def close(self) -> None:
        if self._process is not None:
            with suppress(AttributeError, OSError):  # Windows has no process groups.
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None


def _serve(scorer: Scorer, folder: Path, pipe: Connection, parents_end: Connection) -> None:
    parents_end.close()
    if hasattr(os, "setsid"):
        os.setsid()  # Its own children, such as a Java process, end with it.
    sys.stdout = sys.stderr = Path(os.devnull).open("w", errors="replace")  # noqa: SIM115
    for descriptor in (1, 2):
        os.dup2(sys.stdout.fileno(), descriptor)
    while True:
        sample = pipe.recv()
        try:
            if isinstance(scorer, list | tuple):
                found = _run_command(scorer, sample, folder)
            else:
                scorer = _load(scorer) if isinstance(scorer, str) else scorer
                found = scorer(*sample)
            pipe.send(_scores(found))
        except (Broke, _CannotStart) as error:
            pipe.send(error)
        except BaseException as error:
            pipe.send(Broke(f"crashes with {type(error).__name__}", str(error)[:300]))


def _load(name: str) -> Callable[..., object]:
    import pkgutil
    import runpy

    file, _, function = name.rpartition(":")
    is_file = file.endswith(".py")
    sys.path.insert(0, str(Path(file).resolve().parent if is_file else Path.cwd()))
    try:
        found = runpy.run_path(file)[function] if is_file else pkgutil.resolve_name(name)
    except BaseException as error:
        found = error
    if not callable(found):
        raise _CannotStart(f"cannot load {name} as module:function or FILE.py:function: {found!r}")
    return found


def _run_command(command: list[str], sample: Sample, folder: Path) -> object:
    """Text reaches the command only in files, and no shell is involved."""
    words, files = list(map(str, command)), sample.files()
    if not any(f"{{{role}}}" in word for word in words for role in files):
        words += [f"{{{role}}}" for role in files]
    for role, content in files.items():
        path = folder / f"{role}.json"
        path.write_text(json.dumps(content), encoding="ascii")
        words = [word.replace(f"{{{role}}}", str(path)) for word in words]
    try:
        run = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise _CannotStart(f"cannot run {words[0]}: {error.strerror}") from None
    out, err = (stream.decode(errors="replace").strip() for stream in (run.stdout, run.stderr))
    if run.returncode:
        raise Broke(f"crashes with status {run.returncode}", err.rpartition("\n")[2][:300])
    for text in (out, out.rpartition("\n")[2]):
        with suppress(ValueError):
            return json.loads(text)
    return dict(_SCORE_LINE.findall(out))


def _scores(found: object) -> dict[str, float]:
    """What is no number becomes NaN, so that it differs from ours and is not overlooked."""
    inner = found.get("scores") if isinstance(found, Mapping) else getattr(found, "scores", None)
    found = inner if isinstance(inner, Mapping) else found
    if not isinstance(found, Mapping):
        return {"": _number(found)} if hasattr(found, "__float__") or isinstance(found, str) else {}
    scores: dict[str, float] = {}
    for name, value in found.items():
        if str(name).lower() == "bleu" and isinstance(value, list | tuple):  # The toolkit's way.
            scores |= {f"{name}_{n}": _number(each) for n, each in enumerate(value, 1)}
        else:
            scores[str(name)] = _number(value)
    return scores


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
