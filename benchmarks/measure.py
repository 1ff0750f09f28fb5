"""Time one process, and take its peak memory."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache
from typing import NamedTuple

from benchmarks.inputs import DATA, ROOT


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    first: float  # A job's first step. It is 0 for a whole process.


def run(words, **environment):
    """A job that times its own step is taken at its word."""
    offline = {"ANNOEVAL_OFFLINE": "1", "ANNOEVAL_MIRROR": str(DATA)}
    # A child counts its parent's memory as its own, so a small process stands between.
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.measure", *map(str, words)],
        env=os.environ | offline | environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    found = (re.search(f"^{name}=(.+)", done.stdout, re.MULTILINE) for name in Timing._fields)
    return Timing(*(float(match[1]) if match else 0 for match in found))


def run_cold(words):
    with tempfile.TemporaryDirectory() as empty:
        return run(words, ANNOEVAL_CACHE=empty)


@cache
def measure(words, cold=False):
    """The median of at least three runs, which also sets aside one that had to fill the cache."""
    start, runs = time.perf_counter(), []
    while len(runs) < 3 or time.perf_counter() - start < 4:
        runs.append(run_cold(words) if cold else run(words))
    return Timing(*map(statistics.median, zip(*runs, strict=True)))


if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
    print(f"seconds={time.perf_counter() - start}\nmegabytes={usage.ru_maxrss * 1024 / 1e6}")
    sys.exit(os.waitstatus_to_exitcode(status))
