"""A kernel as bytes: its code, its helpers, its constants, its types and its target.

The compiler gets these bytes and nothing else, so their hash is a complete key for the cache.
"""

import io
import marshal
import math
import pickle
from collections import namedtuple
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

# By argument: `int`, `float`, an array's dtype and dimensions, or a tuple's class and layout.
Layout = tuple[Any, ...]

ENTRY = "annoeval_entry"  # The machine code's one public function.
FAILED = -(1 << 63)  # What it returns if the kernel raises.


class Recipe(NamedTuple):
    function: bytes
    layout: Layout
    triple: str
    processor: str
    check_bounds: bool

    def to_bytes(self) -> bytes:
        return _pickled(tuple(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Recipe":
        return cls(*pickle.loads(data))


class Function(NamedTuple):
    """A function without its module."""

    code: bytes
    defaults: tuple[object, ...] | None
    constants: dict[str, object]
    helpers: dict[str, bytes]
    returns_array: bool

    @classmethod
    def from_bytes(cls, data: bytes) -> "Function":
        return cls(*pickle.loads(data))

    def rebuilt(self, helpers: dict[str, object]) -> FunctionType:
        scope = {"__name__": __name__, **self.constants, **helpers}
        return FunctionType(marshal.loads(self.code), scope, None, self.defaults)


@cache
def function_bytes(function: FunctionType) -> bytes:
    """A global of any other kind than those taken here is undefined to the compiler."""
    constants, helpers = {}, {}
    for name in _names(function.__code__):
        value = function.__globals__.get(name)
        if isinstance(value, FunctionType) and value is not function:
            helpers[name] = function_bytes(value)
        elif _is_constant(value):
            constants[name] = value
    # Version 2 of `marshal` does not depend on which objects are shared.
    code = marshal.dumps(_without_folder(function.__code__), 2)
    returns_array = function.__annotations__.get("return") is np.ndarray
    return _pickled(tuple(Function(code, function.__defaults__, constants, helpers, returns_array)))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _without_folder(code: CodeType) -> CodeType:
    """So that the cache serves the same code wherever it is installed."""
    constants = [_without_folder(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.replace(co_filename=Path(code.co_filename).name, co_consts=tuple(constants))


def _is_constant(value: object) -> bool:
    if isinstance(value, type):
        return issubclass(value, tuple | np.generic)
    if isinstance(value, int | float | str | bytes | tuple | np.ndarray | np.generic | np.dtype):
        return True
    return value is np or value is math


class _Pickler(pickle.Pickler):
    """Equal values give equal bytes, and reading them imports none of the kernel's modules."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, 4)
        self.fast = True  # No references to objects seen before.

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, ModuleType):
            return import_module, (value.__name__,)
        if isinstance(value, type) and hasattr(value, "_fields"):
            return _named_tuple, (value.__name__, value._fields)
        return NotImplemented


def _pickled(value: object) -> bytes:
    target = io.BytesIO()
    _Pickler(target).dump(value)
    return target.getvalue()


@cache
def _named_tuple(name: str, fields: tuple[str, ...]) -> type:
    return namedtuple(name, fields)
