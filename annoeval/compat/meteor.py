"""`pycocoevalcap.meteor`, and the protocol that it speaks with the jar."""

import subprocess
import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from annoeval.captions.meteor.normalise import TRIMMED
from annoeval.captions.meteor.score import CHUNKS, LENGTH, MATCHED, STATISTICS
from annoeval.captions.meteor.sentences import SEPARATOR
from annoeval.captions.metrics import meteor
from annoeval.compat import inputs
from annoeval.compat.inputs import ByImage
from annoeval.compat.java import launcher
from annoeval.compat.patches import is_overridden
from annoeval.compat.published import METEOR_JAR
from annoeval.errors import InputError


class Meteor:
    """Scores in this process, unless a caller has taken over `meteor_p` or `_stat`."""

    def __init__(self) -> None:
        self.lock = threading.Lock()

    @cached_property
    def meteor_p(self) -> subprocess.Popen[bytes]:
        """Callers write to the toolkit's process, or shut it down. Ours starts only for them."""
        words = ["-jar", METEOR_JAR, "-", "-", "-stdio", "-l", "en", "-norm"]
        command, pipe = [*launcher.command(), *words], subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe)

    def compute_score(self, gts: ByImage, res: ByImage) -> tuple[float, list[float]]:
        candidates, groups = inputs.paired(gts, res)
        if "meteor_p" not in vars(self) and not is_overridden(self._stat):
            return _scores(_statistics(candidates, groups))
        with self.lock:
            lines = list(map(self._stat, candidates, groups))
            *each, total = map(float, self._ask(["EVAL", *lines], len(lines) + 1))
        return total, each

    def method(self) -> str:
        return "METEOR"

    def close(self) -> None:
        """nlg-eval's copy has this."""

    def _stat(self, hypothesis_str: str, reference_list: Sequence[str]) -> str:
        candidate = hypothesis_str.replace(SEPARATOR, "")
        return self._ask(["SCORE", *reference_list, candidate], 1)[0]

    def _score(self, hypothesis_str: str, reference_list: Sequence[str]) -> float:
        return Meteor.compute_score(self, {0: reference_list}, {0: [hypothesis_str]})[1][0]

    def _ask(self, fields: list[str], answers: int) -> list[str]:
        line = f" {SEPARATOR} ".join(fields).replace("\n", " ")
        if "meteor_p" not in vars(self):
            return answer(line).split("\n")
        process = vars(self)["meteor_p"]
        process.stdin.write(f"{line}\n".encode())
        process.stdin.flush()
        return [process.stdout.readline().decode().strip() for _ in range(answers)]

    def __del__(self) -> None:
        if process := vars(self).get("meteor_p"):
            process.kill()
            process.wait()


def answer(line: str) -> str:
    """As the jar answers a line in its `-stdio` mode."""
    verb, *fields = line.removesuffix("\r").split(SEPARATOR)
    while fields and not fields[-1]:  # Java's `split` drops these.
        fields.pop()
    fields = [field.strip(TRIMMED) for field in fields]
    if verb.startswith("SCORE"):
        if len(fields) < 2:
            return "Error: specify hypothesis and at least one reference"
        return _statistics_line(fields[-1], fields[:-1])
    if not verb.startswith(("EVAL", "SING")):
        return "Error: specify SCORE or EVAL or SING"
    if not fields:
        return "Error: specify Meteor stats"
    total, each = _scores(_read_statistics(fields))
    return "\n".join(map(repr, [*each, total] if verb.startswith("EVAL") else each[:1]))


def _statistics(candidates: Sequence[str], groups: inputs.Groups) -> np.ndarray:
    return inputs.statistics(meteor.Meteor(), candidates, groups, single_spaces=True)


def _scores(rows: np.ndarray) -> tuple[float, list[float]]:
    """The corpus score, and each row's."""
    *each, total = meteor.Meteor().scores(np.vstack([rows, rows.sum(axis=0)]))["METEOR"].tolist()
    return total, each


def _statistics_line(candidate: str, references: Sequence[str]) -> str:
    (row,) = _statistics([candidate], [references])
    if row[MATCHED] and not row[CHUNKS]:  # Our rows leave out the one chunk of a whole match.
        row[CHUNKS] = 1
    return " ".join(map(str, row.tolist()))


def _read_statistics(fields: list[str]) -> np.ndarray:
    try:
        rows = np.array([field.split() for field in fields], float)
        rows = rows.reshape(len(fields), STATISTICS)
    except ValueError:
        raise InputError(f"each field of METEOR's EVAL must be {STATISTICS} numbers") from None
    all_matched = (rows[:, MATCHED : MATCHED + 2] == rows[:, LENGTH : LENGTH + 2]).all(axis=1)
    rows[all_matched & (rows[:, CHUNKS] == 1), CHUNKS] = 0
    return rows
