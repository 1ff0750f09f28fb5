"""Find a kernel's object code in the cache, or have it made, and link it into this process."""

import ctypes
import os
import struct
import sys
import threading
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from annoeval.kernel import target
from annoeval.kernel.recipe import ENTRY, FAILED, Layout, Recipe, function_bytes
from annoeval.kernel.threads import in_background, once
from annoeval.store.compiled import cached, entry_name, store, stored

_CHECK_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK", "0") != "0"

# Held across a fork, so that no child inherits a half-linked kernel or a lock without an owner.
_linking = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_linking.acquire, after_in_parent=_linking.release, after_in_child=_linking.release
    )


@once
def load(function: Callable[..., object], layout: Layout) -> Callable[..., int]:
    address = _link(_object_code(function, layout))
    entry = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)(address)
    pack = struct.Struct(_word_format((tuple, layout))).pack

    def call(*values: int | float) -> int:
        result: int = entry(pack(*values))
        if result == FAILED:
            raise RuntimeError(
                f"the kernel {function.__name__} failed; NUMBA_DISABLE_JIT=1 shows where"
            )
        return result

    return call


def compile_ahead(function: Callable[..., object], layout: Layout) -> None:
    if stored(_name(function, layout)) is None:
        in_background(lambda: _object_code(function, layout))


@once
def is_new(function: Callable[..., object], layout: Layout) -> bool:
    """Whether no earlier run has called this kernel. Leaves word for later runs that one has."""
    name = _name(function, layout)
    called = f"called-{name}"
    if stored(name) is not None or stored(called) is not None:
        return False
    store(called, {})
    return True


@once
def _object_code(function: Callable[..., object], layout: Layout) -> bytes:
    def build() -> dict[str, np.ndarray]:
        from annoeval.kernel.workers import compile_elsewhere

        return {"code": np.frombuffer(compile_elsewhere(_recipe(function, layout)), np.uint8)}

    return cached(_name(function, layout), build)["code"].tobytes()


def _recipe(function: Callable[..., object], layout: Layout) -> bytes:
    with _linking:
        triple, processor = target.host()
    return Recipe(function_bytes(function), layout, triple, processor, _CHECK_BOUNDS).to_bytes()


@cache
def _name(function: Callable[..., object], layout: Layout) -> str:
    return entry_name(function.__name__, _recipe(function, layout), *_compiler())


@cache
def _compiler() -> list[bytes]:
    """All that turns a recipe into code. numba's version is read without importing it."""
    numba = find_spec("numba")
    if numba is None or numba.origin is None:
        raise ModuleNotFoundError("No module named 'numba'", name="numba")
    files = [
        Path(numba.origin).with_name("_version.py"),
        *sorted(Path(__file__).parent.glob("*.py")),
    ]
    versions = sys.implementation.cache_tag, np.__version__, llvmlite.__version__
    return [repr((versions, llvm.llvm_version_info)).encode(), *map(Path.read_bytes, files)]


def _link(code: bytes) -> int:
    with _linking:
        empty = llvm.parse_assembly("")
        engine = llvm.create_mcjit_compiler(empty, target.machine(*target.host()))
        engine.remove_module(empty)  # Or it would be compiled, which takes longer than linking.
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        address: int = engine.get_function_address(ENTRY)
        engine.detach()  # Never freed: the code must outlive every thread that runs it.
    return address


def _word_format(item: Any) -> str:
    """A `struct` format. An array is one address."""
    if item is int or item is float:
        return "q" if item is int else "d"
    parts = item[1]
    return "Q" if isinstance(parts, int) else "".join(map(_word_format, parts))
