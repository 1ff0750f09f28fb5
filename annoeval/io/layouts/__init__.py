"""Every layout. Their order decides nothing: if two match a file, the user is asked."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module

from annoeval.io.layout import Folder, Layout, unchanged
from annoeval.io.table import Table
from annoeval.io.text import Text

# The modules for each kind of content and each task. Only those that an input needs are imported.
_MODULES: dict[type, dict[str, str]] = {
    list: {"any": "records"},
    dict: {
        "any": "columns keyed by_split coco",
        "captions": "video",
        "regions": "densecap",
        "rows": "video densecap",
    },
    Text: {
        "any": "table",
        "captions": "lines flickr fairseq",
        "tags": "tag_lines matrix imageclef trec fasttext extreme",
        "rows": "first_word",
    },
    Table: {
        "captions": "caption_tables lmms_eval",
        "tags": "tag_tables difficult",
        "judgements": "flickr",
    },
    Folder: {"captions": "per_image", "tags": "per_image voc xml_objects"},
}
_PLAIN = Layout("table", Table, unchanged)  # Naming it rules out the layouts of particular sources.


@cache
def layouts_of(task: str, kind: type | None = None) -> tuple[Layout, ...]:
    """Those that take this `kind` of content, or else all."""
    if kind is None:
        return tuple(layout for kind in _MODULES for layout in layouts_of(task, kind))
    found = [_PLAIN] if kind is Table else []
    for takes, modules in _MODULES.items():
        names = f"{modules.get('any', '')} {modules.get(task, '')}".split()
        for name in names if issubclass(kind, takes) else ():
            found += [each for each in _defined_in(name) if each.takes is takes]
    return tuple(layout for layout in found if layout.tasks is None or task in layout.tasks)


def _defined_in(module: str) -> Sequence[Layout]:
    layouts: Sequence[Layout] = import_module(f"{__name__}.{module}").LAYOUTS
    return layouts
