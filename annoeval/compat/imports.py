"""Answer imports of the toolkits' published modules with ours.

An edited module is left alone, and so are the packages around the modules, so the toolkit's data
files are found as ever.
"""

import pkgutil
import re
import sys
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from itertools import product
from pathlib import Path
from types import FunctionType, ModuleType

from annoeval.compat import journal, modules, published
from annoeval.compat.fallbacks import Plan, may_fall_back_unseen, plan_for_absence
from annoeval.compat.patches import is_module_patched
from annoeval.errors import InputError
from annoeval.store.memory import paused_gc

# Projects keep copies below packages of their own, as in `coco_caption.pycocoevalcap.eval`.
_PREFIX = re.compile(r"^.*\.(?=py(coco|cider)evalcap\b)")
_ROOT = str(Path(__file__).parents[2])
_TOOLKIT = "pycocoevalcap"

# The packages that we gave to code which would have done without them.
_optional: set[str] = set()


def redirect() -> None:
    if _Published in sys.meta_path:
        return
    sys.meta_path.insert(0, _Published)
    sys.meta_path.append(_Absent)
    _replace_imported()


class _Published:
    """Asked first."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if name == _TOOLKIT:
            return _own_toolkit()
        if not modules.is_offered(_plain(name)):
            return None
        real = PathFinder.find_spec(name, path)
        if real is None:
            return None
        if _is_replaceable(real):
            return _stand_in(name, real.origin)
        if _plain(name) in modules.FASTER:
            journal.note(journal.LEFT_ALONE, _last(name))
        return None


class _Absent:
    """Asked last: what the project lacks, unless it would then turn to a copy of its own."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        inside = _plain(name) + "."
        is_package = name == "coco_caption" or any(m.startswith(inside) for m in modules.ALL)
        if not is_package and _plain(name) not in modules.ALL:
            return None
        plan = plan_for_absence()
        if plan is Plan.OWN_COPY:
            return None
        if "." not in name and may_fall_back_unseen():
            raise InputError(
                f"this script may turn to its own copy of {name} if the import fails, and without "
                "its source annoeval cannot tell. Save the script as a file, or put the copy's "
                "folder on PYTHONPATH"
            )
        if plan is Plan.DO_WITHOUT:
            _optional.add(name)
        if not is_package:
            return _stand_in(name, None)
        installed = _installed() if name == _TOOLKIT else None
        return installed or ModuleSpec(name, None, is_package=True)


def _own_toolkit() -> ModuleSpec | None:
    """The project's copy, wherever it is on the path.

    The toolkit that annoeval installs would hide a copy, so it counts as absent. It has no
    `__init__.py`, and only fills the gaps of a copy that has none either.
    """
    sites = list(filter(published.holds_pypi_version, sys.path))
    for site in sites:
        _overlook(site)
    copy = PathFinder.find_spec(_TOOLKIT)
    if copy and copy.loader is None and plan_for_absence() is not Plan.OWN_COPY:
        gaps = [str(Path(site, _TOOLKIT)) for site in sites]
        copy.submodule_search_locations = [*(copy.submodule_search_locations or ()), *gaps]
    return copy


def _installed() -> ModuleSpec | None:
    """Spelled with a last separator, a folder gets a new finder, which overlooks nothing."""
    sites = filter(published.holds_pypi_version, sys.path)
    return PathFinder.find_spec(_TOOLKIT, [f"{site}/" for site in sites])


def _overlook(site: str) -> None:
    """Make Python's own search pass over the toolkit in this folder."""
    if finder := pkgutil.get_importer(site):
        find = partial(type(finder).find_spec, finder)
        vars(finder)["find_spec"] = lambda name, *more: None if name == _TOOLKIT else find(name)


def refuse_late_copy() -> None:
    """Without us, an optional import would have failed, and a later one would find the copy."""
    if _optional:
        _refuse_copy_on(tuple(sys.path), len(sys.modules))


@cache  # The answer holds until the path or the number of modules changes.
def _refuse_copy_on(path: tuple[str, ...], imported: int) -> None:
    supplied = [name for name in list(sys.modules) if name.partition(".")[0] in _optional]
    for name, folder in product(supplied, path):
        file = published.file_of(name, folder)
        if _plain(name) not in modules.ALL or not file.is_file():
            continue
        is_in_use = file.absolute() == Path(getattr(sys.modules[name], "__file__", "")).absolute()
        if not is_in_use and not published.is_published(_plain(name), file.read_bytes()):
            raise InputError(
                f"{file} is edited, but {folder} was added to sys.path after {name} had been "
                f"imported, so the edit would not count. Put {folder} on PYTHONPATH"
            )


def _plain(name: str) -> str:
    return _PREFIX.sub("", name)


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def _is_replaceable(real: ModuleSpec) -> bool:
    name = _plain(real.name)
    if name not in modules.FASTER:
        return published.is_published(name, _source(real), published.FOR_PYTHON_2)
    if real.origin is None or not published.is_published(name, _source(real)):
        return False
    folder, package = Path(real.origin).parent, name.rpartition(".")[0]
    stand_in = modules.FASTER[name]
    if hidden := stand_in.hides:
        place = folder.joinpath(*hidden.split(".")[:-1])
        found = PathFinder.find_spec(_last(hidden), [str(place)])
        if found and not published.is_published(f"{package}.{hidden}", _source(found)):
            return False
    return all(published.is_archive(folder / archive, archive) for archive in stand_in.archives)


def _source(spec: ModuleSpec) -> bytes:
    read = getattr(spec.loader, "get_data", None)  # A folder of the module's name has no source.
    return read(spec.origin) if read else b""


def _stand_in(name: str, origin: str | None) -> ModuleSpec | None:
    if _plain(name) in modules.BORROWED:  # A project's copy may hide the installed toolkit.
        files = (published.pypi_file(_plain(name), folder) for folder in sys.path)
        return next((spec_from_file_location(name, file) for file in files if file), None)
    # Callers look for the toolkit's jars beside its `__file__`.
    spec = ModuleSpec(name, _Ours(), origin=origin)  # type: ignore[arg-type]
    spec.has_location = origin is not None
    return spec


class _Ours:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        stand_in = modules.STAND_INS[_plain(module.__name__)]
        for other, _, name in (each.rpartition(".") for each in stand_in.imports):
            vars(module).setdefault(name, getattr(import_module(other, module.__package__), name))
        with paused_gc():
            home = import_module(f"annoeval.compat.{stand_in.home}")
        for name in stand_in.names:
            _give(module, name.partition("=")[0], getattr(home, name.rpartition("=")[2]))
        journal.note(journal.IN_PROCESS, _last(module.__name__))


def _give(module: ModuleType, name: str, ours: object) -> None:
    """A class with `toolkit_globals` reads its module's names, so that changes to them count."""
    names = vars(module)
    if isinstance(ours, type) and hasattr(ours, "toolkit_globals"):
        names[name] = type(name, (ours,), {"__module__": module.__name__, "toolkit_globals": names})
    elif isinstance(ours, list):
        names.setdefault(name, ours.copy())
    else:
        names[name] = ours


def _replace_imported() -> None:
    """Refill modules that were imported before, and mend the globals that were taken from them."""
    # By the id of the old one, which this keeps alive.
    replaced: dict[int, tuple[object, object]] = {}
    for name, module in list(sys.modules.items()):
        if _plain(name) not in modules.FASTER or not modules.is_offered(_plain(name)):
            continue
        spec = getattr(module, "__spec__", None)
        if spec and _is_replaceable(spec) and not is_module_patched(module):
            before = dict(vars(module))
            _Ours().exec_module(module)
            for key, old in before.items():
                if isinstance(old, type | FunctionType) and old.__module__ == name:
                    replaced[id(old)] = old, vars(module)[key]
    for module in list(sys.modules.values()) if replaced else ():
        if issubclass(type(module), ModuleType):
            names = object.__getattribute__(module, "__dict__")  # `vars` would load a lazy module.
            names.update({k: replaced[id(v)][1] for k, v in names.items() if id(v) in replaced})


class _InstallWhenUnpickled:
    def __reduce__(self) -> tuple[object, ...]:
        code = f"import sys; sys.path.append({_ROOT!r}); import annoeval.compat as c; c.install()"
        return exec, (code, {})


@cache  # Once is enough.
def pass_on_to_children() -> None:
    """A spawned child unpickles this data, and only then imports the main module."""
    import multiprocessing.spawn

    original = multiprocessing.spawn.get_preparation_data

    def with_install(name: str) -> dict[str, object]:
        return original(name) | {"annoeval": _InstallWhenUnpickled()}

    multiprocessing.spawn.get_preparation_data = with_install
