"""`@kernel`: a numba function whose machine code later runs load without importing numba.

Importing numba and loading from its own cache costs more than scoring a whole test split.
So a kernel is compiled once, in another process, and its object code is cached and loaded by
llvmlite alone. Calls release the GIL. In exchange a kernel:

- takes C-contiguous arrays, ints, floats, bools and named tuples of those, which may be `Pinned`;
- returns an int or nothing, and writes its results into arrays that it is given;
- never allocates: the caller passes scratch arrays;
- raises only for a fault of ours, which the caller gets as a `RuntimeError`;
- never lets a signed integer overflow, which numba leaves undefined.

Plain functions that it calls by name are compiled with it. `NUMBA_BOUNDSCHECK=1` compiles with
bounds checks, and `NUMBA_DISABLE_JIT=1` runs kernels as Python.
"""

import operator
import os
from collections.abc import Callable
from functools import partial, update_wrapper

import numpy as np

from annoeval.kernel.recipe import Layout

_INTERPRET = os.environ.get("NUMBA_DISABLE_JIT", "0") != "0"
_MOST_INTERPRETED_STEPS = 150_000  # Python takes about as long as the compiler does.
# A kernel gets the address of an array's C fields, which follow this, and reads them itself.
_OBJECT_HEAD = object.__basicsize__


class Pinned:
    """An argument of many calls, such as prepared references. Its addresses are taken only once."""

    def __init__(self, argument: object) -> None:
        self.argument = argument
        self.values: list[float] = []
        (self.layout,) = _flatten((argument,), self.values)

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return Pinned, (self.argument,)  # A copy is at other addresses.


class kernel:
    def __init__(
        self, function: Callable[..., int | None], steps: Callable[..., int] | None = None
    ) -> None:
        self.python = function
        self._steps = steps
        self._interpreted_steps = 0
        self._entries: dict[Layout, Callable[..., int]] = {}
        update_wrapper(self, function)

    @classmethod
    def with_cost(
        cls, steps: Callable[..., int]
    ) -> Callable[[Callable[..., int | None]], "kernel"]:
        """A kernel that a machine's first run interprets, while that is quicker than compiling.

        `steps` gets the arguments by name, and roughly bounds the turns of the inner loop.
        """
        return partial(cls, steps=steps)

    def __call__(self, *arguments: object) -> int:
        values: list[float] = []
        layout = _flatten(arguments, values)
        if not _INTERPRET and (entry := self._entries.get(layout)):
            return entry(*values)
        plain = tuple(each.argument if isinstance(each, Pinned) else each for each in arguments)
        if _INTERPRET or self._worth_interpreting(layout, plain):
            return int(self.python(*plain) or 0)
        return self._entry(layout)(*values)

    def compiled(self, *arguments: object) -> int:
        """Call the machine code, whatever the settings: for work that Python would never finish."""
        values: list[float] = []
        return self._entry(_flatten(arguments, values))(*values)

    def compile_ahead(self, *arguments: object) -> None:
        """Start to compile for arguments of these types, if need be, and do not wait."""
        from annoeval.kernel.load import compile_ahead

        layout = _flatten(arguments, [])
        if layout not in self._entries and not _INTERPRET:
            compile_ahead(self.python, layout)

    def _entry(self, layout: Layout) -> Callable[..., int]:
        if layout not in self._entries:
            from annoeval.kernel.load import load

            self._entries[layout] = load(self.python, layout)
        return self._entries[layout]

    def _worth_interpreting(self, layout: Layout, arguments: tuple[object, ...]) -> bool:
        from annoeval.kernel.load import is_new

        if self._steps is None:
            return False
        names = self.python.__code__.co_varnames
        self._interpreted_steps += self._steps(**dict(zip(names, arguments, strict=False)))
        return self._interpreted_steps <= _MOST_INTERPRETED_STEPS and is_new(self.python, layout)

    def __reduce__(self) -> str:
        return self.python.__name__


def _flatten(arguments: tuple[object, ...], values: list[float]) -> Layout:
    """Append the C arguments to `values`, and return the types that they stand for."""
    layout: list[object] = []
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            if not argument.flags.c_contiguous:
                raise TypeError("kernels take C-contiguous arrays")
            values.append(id(argument) + _OBJECT_HEAD)
            layout.append((argument.dtype, argument.ndim))
        elif type(argument) is int:
            values.append(argument)
            layout.append(int)
        elif isinstance(argument, Pinned):
            values += argument.values
            layout.append(argument.layout)
        elif isinstance(argument, tuple):
            layout.append((type(argument), _flatten(argument, values)))
        elif isinstance(argument, float | np.floating):
            values.append(float(argument))
            layout.append(float)
        else:
            values.append(operator.index(argument))  # type: ignore[arg-type]
            layout.append(int)
    return tuple(layout)
