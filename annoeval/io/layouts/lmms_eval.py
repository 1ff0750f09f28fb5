"""lmms-eval's sample logs. Under each metric's name, a record has what that metric was given."""

from collections.abc import Mapping
from dataclasses import replace

from annoeval.io.layout import Document, Layout, with_fields
from annoeval.io.table import Table

_BY_VIDEO = "lmms-eval scores each YouCook2 video apart and averages; here all clips are one corpus"


def _metrics(table: Table) -> list[str]:
    """The columns that hold a prediction, CIDEr's first."""
    if "doc_id" not in table.names:
        return []
    found = [n for n in table.names if isinstance(table[n][0], Mapping) and "pred" in table[n][0]]
    return sorted(found, key=lambda name: (not name.endswith("CIDEr"), name))


def _read(document: Document[Table]) -> Table:
    outer = document.content
    inner = Table.of_records(outer[_metrics(outer)[0]], outer.source)
    table = replace(outer, names=[n for n in outer.names if n not in _metrics(outer)])
    table = table.with_columns({name: inner[name] for name in inner.names})
    if inner.has("video", "timestamp"):
        table = replace(table, notes=(_BY_VIDEO,))
    # The other tasks, such as RefCOCO, score by row.
    image = inner.find(["image_id", "video_id"]) or "doc_id"
    reference = inner.find(["answer", "instruction"])
    return with_fields(table, id=image, prediction="pred", reference=reference)


LAYOUTS = (Layout("lmms-eval", Table, _read, lambda d: _metrics(d.content)),)
