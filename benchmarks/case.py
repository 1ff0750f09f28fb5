"""One row of the benchmark: what is timed, beside what, and its targets."""

import sys
from typing import NamedTuple


class Case(NamedTuple):
    ours: tuple
    peer: tuple = ()
    peer_name: str = ""
    ratio: float = 0  # The peer's time over ours is at least this.
    seconds: float = 0  # Our time, and our memory, are at most these.
    megabytes: float = 0
    cold: bool = False  # Start with an empty cache.
    first_ratio: float = 0  # As `ratio`, for a job's first step.


def command(*words):
    return (sys.executable, "-m", "annoeval", *words)


def job(*words, module="jobs"):
    return (sys.executable, "-m", f"benchmarks.{module}", *words)
