import copy
import json
import math
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest

from annoeval.errors import option, using_flags
from annoeval.kernel import Pinned, kernel, load, target, threads, workers
from annoeval.kernel.recipe import function_bytes
from annoeval.kernel.threads import side_by_side
from annoeval.store.compiled import private_folder

EXAMPLES = Path(__file__).parents[2] / "examples"
HELPER = "FACTOR = {}\ndef scaled(x):\n    return FACTOR * x\n"
PROGRAM = """
import sys
import numpy as np
from annoeval.kernel import kernel
from helper import scaled

@kernel
def total(values, count) -> int:
    found = 0
    for at in range(count):
        found += scaled(values[at])
    return found

print(total(np.arange(9)[:5], int(sys.argv[1])), "annoeval.kernel.workers" in sys.modules)
assert "numba" not in sys.modules
"""


@pytest.fixture(autouse=True)
def compiling(monkeypatch):
    monkeypatch.delenv("NUMBA_DISABLE_JIT", raising=False)


@pytest.fixture
def program(tmp_path):
    """Run PROGRAM, which prints a sum and whether it had to compile."""

    def run(count=5, **settings):
        environment = os.environ | {"ANNOEVAL_CACHE": str(tmp_path / "cache")} | settings
        command = [sys.executable, "-B", tmp_path / "program.py", str(count)]
        done = subprocess.run(command, env=environment, text=True, capture_output=True)
        return done.stdout.strip() or done.stderr.splitlines()[-1]

    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "helper.py").write_text(HELPER.format(2))
    return run


def test_object_code_is_cached_and_follows_its_helpers(program, tmp_path):
    assert program(NUMBA_CPU_NAME="not-for-kernels") == "20 True"
    assert program() == "20 False"
    (tmp_path / "helper.py").write_text(HELPER.format(3))
    assert program() == "30 True"


def test_bounds_checks_have_code_of_their_own(program):
    assert program(NUMBA_BOUNDSCHECK="0") == "20 True"
    assert program(NUMBA_BOUNDSCHECK="1") == "20 True"
    assert program(6, NUMBA_BOUNDSCHECK="1").startswith("RuntimeError: the kernel total failed")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1", "1.0"),
        ("'left'", "'right'"),
        ("np.int32", "np.int64"),
        ("np.zeros(2, 'i4')", "np.zeros(1, 'i8')"),
        ("np.zeros((2, 3))", "np.zeros((3, 2))"),
        ("(np.arange(2000),)", "(np.where(np.arange(2000) == 999, 0, np.arange(2000)),)"),
        ("namedtuple('Pair', 'a b')", "namedtuple('Pair', 'b a')"),
        ("lambda x=1: x", "lambda x=2: x"),
    ],
)
def test_the_key_follows_every_constant(one, other):
    def key(value):
        scope = {}
        imports = "import numpy as np; from collections import namedtuple"
        exec(f"{imports}\nC = {value}\ndef f(): return [C for _ in range(2)]", scope)
        return function_bytes(scope["f"])

    assert key(one) == key(one) != key(other)


def test_the_key_follows_numbas_version(tmp_path, monkeypatch):
    installed = load._compiler()
    (tmp_path / "numba").mkdir()
    (tmp_path / "numba" / "__init__.py").touch()
    (tmp_path / "numba" / "_version.py").write_text("another")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "numba", raising=False)
    assert load._compiler.__wrapped__() != installed


@pytest.mark.parametrize(("change", "family"), [({"avx512f": True}, "-v3"), ({"avx2": False}, "")])
def test_processors_of_a_family_share_code(monkeypatch, change, family):
    features = dict.fromkeys(target._LEVEL_3, True) | change
    monkeypatch.setattr(llvm, "get_process_triple", lambda: "x86_64-unknown-linux-gnu")
    monkeypatch.setattr(llvm, "get_host_cpu_features", lambda: features)
    assert target.host.__wrapped__()[1] == f"x86-64{family}"


@kernel
def _first(values) -> int:
    if len(values) == 0:
        raise ValueError("empty")
    return values[0]


@kernel
def _factorial(number) -> int:
    return int(math.gamma(number + 1.0))


def test_an_error_in_a_kernel_reaches_the_caller():
    assert _first.compiled(np.array([-1])) == -1
    with pytest.raises(RuntimeError, match="the kernel _first failed"):
        _first.compiled(np.arange(0))


def test_a_strided_array_is_refused():
    with pytest.raises(TypeError, match="contiguous"):
        _first.compiled(np.arange(6)[::-2])


def test_a_kernel_that_needs_numba_at_run_time_is_refused():
    with pytest.raises(ChildProcessError, match="numba_gamma"):
        _factorial.compiled(3)


def test_a_compiler_that_runs_out_of_memory_says_so(monkeypatch):
    monkeypatch.setattr(workers, "_PROGRAM", "bytes(1 << 60)")
    with pytest.raises(MemoryError):
        workers._Pool().compile(b"")


def test_a_first_run_interprets_a_small_input_and_the_next_compiles(tmp_path, monkeypatch):
    monkeypatch.setenv("ANNOEVAL_CACHE", str(tmp_path))
    files = EXAMPLES / "predictions.json", "-r", EXAMPLES / "references.json"

    def run():
        words = "captions", *files, "--json", "--metrics", "ROUGE-L"
        printed = subprocess.check_output([sys.executable, "-m", "annoeval", *words])
        return json.loads(printed), bool(list(private_folder().glob("_score-*")))

    (first, compiled_first), (second, compiled_second) = run(), run()
    assert first == second
    assert (compiled_first, compiled_second) == (False, True)


def test_a_pinned_argument_is_read_in_place_and_a_copy_of_it_apart():
    values = np.arange(4.0)
    pinned = Pinned(values)
    copied = copy.deepcopy(pinned)
    values[:] = 10
    assert (_whole_sum(pinned), _whole_sum(copied)) == (40, 6)


@kernel
def _whole_sum(values):
    total = 0.0
    for value in values:
        total += value
    return int(total)


def test_side_by_side_keeps_the_order_and_the_callers_context():
    with using_flags():
        spelt = side_by_side(option, ["a", "b", "c"])
    assert spelt == ["`--a`", "`--b`", "`--c`"]


def test_an_error_stops_the_chunks_of_other_threads_too(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 2)
    started, failed, done = threading.Event(), threading.Event(), []

    def chunk(start, stop):
        started.set()
        failed.wait()
        time.sleep(0.05)
        done.append(start)

    def fail():
        started.wait()
        failed.set()
        raise ValueError("the first")

    with pytest.raises(ValueError, match="the first"):
        side_by_side(lambda job: job(), [lambda: threads.in_chunks(chunk, 8, 1), fail])
    assert len(done) <= 2
