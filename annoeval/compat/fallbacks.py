"""What the code that is importing a toolkit would do if that package were absent.

annoeval installs or supplies both toolkits, so a project's `except ImportError` would never run.
Most such handlers give up, and for those the import must succeed. But one that turns to the
project's own copy must run, since that copy may be edited. Only their source tells them apart.
"""

import ast
import dis
import inspect
import linecache
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from functools import cache
from itertools import pairwise, starmap, takewhile
from pathlib import Path
from types import CodeType, FrameType, FunctionType

_MACHINERY = re.compile(r"(_frozen_)?importlib|pkgutil$|runpy$|annoeval\.compat\.")
_GUARD = re.compile("except|suppress")  # Parsing takes a millisecond for each hundred lines.
_CATCHES = re.compile(r"\b(ImportError|ModuleNotFoundError|Exception|BaseException)\b")
_ADDS_TO_PATH = re.compile(r"(.*\.)?(path\.(append|insert|extend)|addsitedir)")
_PATH_ITSELF = re.compile(r".*sys\.path(\[.*\])?")
_LOOKS = re.compile(r"(exists|is_?dir|is_?file|glob|getenv|environ\.get)$")
_TOOLKITS = "pycocoevalcap", "pyciderevalcap"
_MOST_HELPERS = 3  # in a chain of calls or imports from a handler

Scope = Mapping[str, object]


class Plan(Enum):
    NONE = auto()  # The import would fail, so the project counts on the package.
    DO_WITHOUT = auto()
    OWN_COPY = auto()


def plan_for_absence() -> Plan:
    """Follow the ImportError outwards from the import that is under way."""
    stack = list(_stack())
    callers = [frame for frame in stack if not _MACHINERY.match(_module(frame))]
    machinery = stack[: stack.index(callers[0])] if callers else stack
    if "importlib.util" in map(_module, machinery):  # `find_spec` would return None.
        return _plan_of_ifs(callers[:2])
    for depth, frame in enumerate(callers):
        file, line = _place(frame)
        around = _around(file, line) if _GUARD.search(_source(file)) else []
        for handler in filter(None, (_handler(each, line) for each in around)):
            if _finds_copy(handler, frame):
                return Plan.OWN_COPY
            if not any(isinstance(step, ast.Raise) for step in handler):
                return _plan_of_ifs(callers[depth : depth + 2])
    return Plan.NONE


def may_fall_back_unseen() -> bool:
    """Whether a caller that has no source, as under `python -c`, may turn to a copy that exists."""
    callers = (frame for frame in _stack() if not _MACHINERY.match(_module(frame)))
    return any(_mentions_fallback(frame) for frame in callers if not _source(_place(frame)[0]))


def _mentions_fallback(frame: FrameType) -> bool:
    """Bytecode shows what a script names, but not which of that a handler would run."""
    steps = list(_instructions(frame.f_code))
    words = [step.argval for step in steps if isinstance(step.argval, str)]
    if "find_spec" not in words and all(step.opname != "POP_EXCEPT" for step in steps):
        return False
    modules = list(_imported(steps))
    imports = ast.Import(list(map(ast.alias, modules)))
    reached = list(_reached([imports], frame.f_globals, _MOST_HELPERS))
    names_path = any(word == "path" and owner != "os" for owner, word in pairwise(words))
    adds_to_path = (names_path and "sys" in words) or "addsitedir" in words
    if not adds_to_path and not any(starmap(_turns_to_copy, reached)):
        return False
    packages = (part for module in modules for part in module.split("."))
    texts = filter(None, [*words, *packages, *starmap(_text, reached)])
    return _leads_to_copy(texts, frame.f_code.co_filename)


def _imported(steps: Iterable[dis.Instruction]) -> Iterator[str]:
    """As in `_own_modules`, `from a import b` may import both `a` and `a.b`."""
    package = ""
    for step in steps:
        if step.opname == "IMPORT_NAME":
            yield (package := step.argval)
        elif step.opname == "IMPORT_FROM":
            yield f"{package}.{step.argval}"


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _stack() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _place(frame: FrameType) -> tuple[str, int]:
    return frame.f_code.co_filename, frame.f_lineno or 0


def _source(file: str) -> str:
    return "".join(linecache.getlines(file))


@cache
def _parsed(file: str) -> ast.Module:
    try:
        with warnings.catch_warnings():  # Python has given them once already.
            warnings.simplefilter("ignore")
            return ast.parse(_source(file))
    except SyntaxError:  # It has been edited since, or is a notebook's cell.
        return ast.parse("")


@cache
def _around(file: str, line: int) -> list[ast.stmt]:
    """The statements that hold a line, innermost first, as far out as its function."""
    statements = (node for node in ast.walk(_parsed(file)) if isinstance(node, ast.stmt))
    holding = [statement for statement in statements if _holds(statement, line)]
    return list(takewhile(lambda each: not isinstance(each, ast.FunctionDef), reversed(holding)))


def _holds(node: ast.stmt | ast.expr, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def _handler(statement: ast.stmt, line: int) -> list[ast.stmt] | None:
    """The block with which a statement would catch an ImportError at this line."""
    if isinstance(statement, ast.Try) and any(_holds(step, line) for step in statement.body):
        for handler in statement.handlers:
            if handler.type is None or _CATCHES.search(ast.unparse(handler.type)):
                return handler.body
    if isinstance(statement, ast.With) and _CATCHES.search(ast.unparse(statement.items[0])):
        return [ast.Pass()]  # `contextlib.suppress`
    return None


def _plan_of_ifs(frames: Iterable[FrameType]) -> Plan:
    """The outcome may be tested later, as in `if not found:`, also by the function's caller."""
    for frame in frames:
        file, line = _place(frame)
        around = _around(file, line)
        asking = [each for each in around if _handler(each, line)] or around
        flags = _names(asking[:1], ast.Store)
        for node in ast.walk(_parsed(file)):
            if isinstance(node, ast.If) and (
                _holds(node.test, line) or flags & _names([node.test], ast.Load)
            ):
                is_negative = re.search(r"^not | is None$| is False$", ast.unparse(node.test))
                branch = node.body if is_negative else node.orelse
                if _finds_copy(branch, frame):
                    return Plan.OWN_COPY
    return Plan.DO_WITHOUT


def _names(roots: Iterable[ast.AST], use: type[ast.expr_context]) -> set[str]:
    names = (node for root in roots for node in ast.walk(root) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, use)}


def _finds_copy(block: Iterable[ast.stmt], frame: FrameType) -> bool:
    """Whether this code would turn to a copy of a toolkit."""
    reached = list(_reached(block, {**frame.f_globals, **frame.f_locals}, _MOST_HELPERS))
    if not any(starmap(_turns_to_copy, reached)):
        return False
    # Code that first checks for its copy would give up if there were none.
    called = (ast.unparse(node.func) for node, _ in reached if isinstance(node, ast.Call))
    if not any(map(_LOOKS.search, called)):
        return True
    return _leads_to_copy(filter(None, starmap(_text, reached)), frame.f_code.co_filename)


def _reached(
    block: Iterable[ast.stmt], scope: Scope, depth: int
) -> Iterator[tuple[ast.AST, Scope]]:
    """The nodes of this code, and of the project's functions and modules that it uses."""
    for node in (node for step in block for node in ast.walk(step)):
        yield node, scope
        if depth and isinstance(node, ast.Call):
            called = _value(node.func, scope)
            if isinstance(called, FunctionType) and _is_own(called.__code__.co_filename):
                yield from _reached(_body(called), called.__globals__, depth - 1)
        elif depth and isinstance(node, ast.Import | ast.ImportFrom):
            for file in _own_modules(node, scope):
                yield from _reached(_parsed(file).body, {"__file__": file}, 0)


def _turns_to_copy(node: ast.AST, scope: Scope) -> bool:
    """It adds to `sys.path`, or imports a toolkit from the project's files."""
    match node:
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            return bool(_PATH_ITSELF.fullmatch(ast.unparse(node)))
        case ast.Call():
            return bool(_ADDS_TO_PATH.fullmatch(ast.unparse(node.func)))
        case ast.Import() | ast.ImportFrom():
            return any(
                name in Path(f).parts for f in _own_modules(node, scope) for name in _TOOLKITS
            )
    return False


def _leads_to_copy(texts: Iterable[str], file: str) -> bool:
    """Whether folders that these texts name, in any order, lead from near a file to a toolkit."""
    paths = [Path(each) for text in texts for each in (text, os.environ.get(text, ""))]
    steps = {part for path in paths for part in path.parts} | {"coco_caption"}
    is_folder = os.path.isdir  # Unlike Path's, it takes a name of any length.
    folders = [Path.cwd(), Path.home(), *Path(file).absolute().parents]
    for folder in folders:  # This list grows.
        inside = {(folder / step).resolve() for step in steps if is_folder(folder / step)}
        folders += inside.difference(folders)
    return any(is_folder(f / name) for f in folders if _is_own(str(f)) for name in _TOOLKITS)


def _text(node: ast.AST, scope: Scope) -> str | None:
    value = _value(node, scope)
    return str(value) if isinstance(value, str | Path) else None


def _value(node: ast.AST, scope: Scope) -> object:
    """Of a constant or a dotted name, found without running anything."""
    match node:
        case ast.Constant():
            return node.value
        case ast.Name():
            return scope.get(node.id)
        case ast.Attribute():
            return inspect.getattr_static(_value(node.value, scope), node.attr, None)
    return None


def _body(function: FunctionType) -> Iterator[ast.stmt]:
    for node in ast.walk(_parsed(function.__code__.co_filename)):
        if isinstance(node, ast.FunctionDef) and node.name == function.__name__:
            yield from node.body


def _own_modules(node: ast.Import | ast.ImportFrom, scope: Scope) -> Iterator[str]:
    """The files of the project's modules that a statement may import."""
    folders, names = sys.path, [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        package = node.module or ""
        names = [package, *(f"{package}.{name}" for name in names)]
        if node.level:
            folders = [str(Path(str(scope.get("__file__")), *[".."] * node.level).resolve())]
    for name in names:
        for folder in filter(_is_own, folders):
            place = Path(folder, *name.split("."))
            files = Path(f"{place}.py"), place / "__init__.py"
            yield from (str(file) for file in files if file.is_file())


def _is_own(path: str) -> bool:
    """Not Python's, nor an installed library's."""
    return not re.search(r"[\\/]((site|dist)-packages|[Ll]ib(64)?[\\/]python\d[\d.]*)\b", path)
