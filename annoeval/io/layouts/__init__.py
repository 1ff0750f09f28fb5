"""Every layout. Their order decides nothing: if two match a file, the user is asked."""

from functools import cache
from importlib import import_module

from annoeval.io.layout import Folder, Layout
from annoeval.io.table import Table
from annoeval.io.text import Text

# The modules for each kind of content. Only those that an input needs are imported.
_MODULES = {
    list: ["objects"],
    dict: ["objects", "coco"],
    Text: ["lines", "tag_lines"],
    Table: ["tables"],
    Folder: ["folders"],
}


@cache
def layouts_of(task: str, kind: type | None = None) -> tuple[Layout, ...]:
    """Those that take this `kind` of content, or else all."""
    kinds = [each for each in _MODULES if kind is None or issubclass(kind, each)]
    modules = dict.fromkeys(f"{__name__}.{name}" for each in kinds for name in _MODULES[each])
    found = (one for name in modules for one in import_module(name).LAYOUTS if one.takes in kinds)
    return tuple(layout for layout in found if layout.tasks is None or task in layout.tasks)
