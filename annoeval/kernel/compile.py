"""Compile recipes into self-contained object code. Only a worker process imports this."""

import gc
import math
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import count, islice
from types import FunctionType
from typing import Any, cast

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.extending import register_jitable
from numba.np.arrayobj import populate_array

from annoeval.kernel import target
from annoeval.kernel.recipe import ENTRY, FAILED, Function, Recipe

# No runtime means no allocation and no reference counts. NumPy's error model divides by zero.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
_WORD = ir.IntType(64)


def serve() -> None:
    """Answer each recipe on stdin with its object code, until stdin closes."""
    gc.disable()  # The process is short-lived, and numba makes millions of objects.
    _stop_numba_at_llvm_ir()
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError):
        while True:
            recipe = Recipe.from_bytes(pickle.load(sys.stdin.buffer))
            pickle.dump(object_code(recipe), answers)
            answers.flush()


def _stop_numba_at_llvm_ir() -> None:
    """numba would optimise and assemble every helper, for calls that this process never makes."""

    def skip(*_: object) -> None:
        pass

    def link_only(library: Any, name: str) -> int:
        library._ensure_finalized()
        return 0

    for owner, step, instead in [
        (JITCodeLibrary, "_optimize_final_module", skip),
        (JITCodeLibrary, "_finalize_specific", skip),
        (JITCodeLibrary, "get_pointer_to_function", link_only),
        (JITCPUCodegen, "set_env", skip),
    ]:
        setattr(owner, step, instead)


def object_code(recipe: Recipe) -> bytes:
    """Its one public function, `ENTRY`, reads the kernel's arguments from 64-bit words."""
    kinds = tuple(map(_numba_type, recipe.layout))
    function = _with_helpers(Function.from_bytes(recipe.function), recipe.check_bounds)
    jitted = numba.njit(function, boundscheck=recipe.check_bounds, **_OPTIONS)
    jitted.compile(kinds)
    module = llvm.parse_assembly(jitted.inspect_llvm(kinds))
    module.link_in(llvm.parse_assembly(str(_entry(jitted.overloads[kinds]))))
    for symbol in [*module.functions, *module.global_variables]:
        if symbol.name != ENTRY and not symbol.is_declaration:
            symbol.linkage = "internal"
    machine = target.machine(recipe.triple, recipe.processor)
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    # Where the code is loaded there is no numba, and a missing function would crash the process.
    outside = [symbol.name for symbol in module.functions if symbol.is_declaration]
    if needed := [name for name in outside if not _is_always_there(name)]:
        raise TypeError(f"kernel {function.__name__} needs numba at run time: it calls {needed}")
    return bytes(machine.emit_object(module))


def _is_always_there(name: str) -> bool:
    """One of LLVM's instructions or of the C library's mathematical functions."""
    return name.startswith("llvm.") or hasattr(math, name) or hasattr(math, name.removesuffix("f"))


def _with_helpers(function: Function, check_bounds: bool) -> FunctionType:
    helpers = {name: _helper(data, check_bounds) for name, data in function.helpers.items()}
    return function.rebuilt(helpers)


@cache
def _helper(data: bytes, check_bounds: bool) -> Any:
    function = Function.from_bytes(data)
    options: dict[str, Any] = _OPTIONS | {"boundscheck": check_bounds}
    if function.returns_array:
        # Without its runtime numba will not return a view, so this becomes part of its caller.
        return numba.njit(_with_helpers(function, check_bounds), inline="always", **options)
    return register_jitable(**options)(_with_helpers(function, check_bounds))


def _numba_type(item: Any) -> Any:
    if item is int or item is float:
        return numba.int64 if item is int else numba.float64
    kind, parts = item
    if isinstance(parts, int):
        return numba.types.Array(numba.from_dtype(kind), parts, "C")
    return numba.types.BaseTuple.from_types(list(map(_numba_type, parts)), kind)


def _entry(compiled: Any) -> ir.Module:
    """The function that rebuilds the kernel's arguments from words, and calls it."""
    context, signature = compiled.target_context, compiled.signature
    module = context.create_module(ENTRY)
    entry = ir.Function(module, ir.FunctionType(_WORD, [_WORD.as_pointer()]), ENTRY)
    builder = ir.IRBuilder(entry.append_basic_block())
    words = _words_at(builder.ptrtoint(entry.args[0], _WORD), builder)
    arguments = [_rebuilt(kind, words, context, builder) for kind in signature.args]
    body = context.declare_function(module, compiled.fndesc)
    returns = signature.return_type
    call = context.call_conv.call_function
    status, value = call(builder, body, returns, signature.args, arguments)
    word = _WORD(0) if returns == numba.none else context.cast(builder, value, returns, numba.int64)
    builder.ret(builder.select(status.is_error, _WORD(FAILED), word))
    return module


def _words_at(address: ir.Value, builder: ir.IRBuilder) -> Iterator[ir.Value]:
    first = builder.inttoptr(address, _WORD.as_pointer())
    return (builder.load(builder.gep(first, [_WORD(at)])) for at in count())


def _rebuilt(kind: Any, words: Iterator[Any], context: Any, builder: ir.IRBuilder) -> Any:
    if isinstance(kind, numba.types.BaseTuple):
        parts = [_rebuilt(part, words, context, builder) for part in cast(Any, kind)]
        return context.make_tuple(builder, kind, parts)
    if not isinstance(kind, numba.types.Array):
        return builder.bitcast(next(words), context.get_value_type(kind))
    array = context.make_array(kind)(context, builder)
    # NumPy's C interface fixes an array's first fields: its data, its rank and its dimensions.
    data, _, dimensions = islice(_words_at(next(words), builder), 3)
    data = builder.inttoptr(data, array.data.type)
    shape = list(islice(_words_at(dimensions, builder), kind.ndim))
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    populate_array(array, data, shape, strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()
