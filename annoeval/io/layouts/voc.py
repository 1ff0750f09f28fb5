"""Pascal VOC's file for each class: the truth in `ImageSets/Main`, and a run's results."""

import re
from pathlib import Path
from typing import Any

from annoeval.io.choices import NO_SEPARATOR
from annoeval.io.files import read_text
from annoeval.io.layout import Document, Folder, Layout, each_line
from annoeval.io.table import Table
from annoeval.io.text import Text

_SPLIT = "(?P<split>train|val|trainval|test)"
_TRUTH = rf"(?P<tag>.+)_{_SPLIT}\.txt"
_RESULTS = rf"comp\d+_(?:.+_)?cls_{_SPLIT}_(?P<tag>.+)\.txt"
_LINE = r"\s*(\S+)\s+([-+]?[\d.][-+\d.,eE]*)\s*"


def _classes(folder: Folder) -> dict[Path, re.Match[str]]:
    """Beside these lie the lists of images, such as `val.txt`."""
    named = {f: re.fullmatch(_RESULTS, f.name) or re.fullmatch(_TRUTH, f.name) for f in folder}
    return {file: name for file, name in named.items() if name}


def _matches(document: Document[Folder]) -> bool:
    first = next(iter(_classes(document.content)), None)
    return bool(first and re.fullmatch(_LINE, read_text(first).strip().partition("\n")[0]))


def _read(document: Document[Folder]) -> Table:
    columns: dict[str, list[Any]] = {"image_id": [], "tag": [], "score": [], "split": []}
    places, classes = [], _classes(document.content)
    for file, name in classes.items():
        rows = each_line(Text(str(file), read_text(file).encode()), _LINE, "an image and a number")
        columns["image_id"] += [image for image, _ in rows.values()]
        columns["score"] += [value for _, value in rows.values()]
        columns["tag"] += [name["tag"]] * len(rows)
        columns["split"] += [name["split"]] * len(rows)
        places += [file.name] * len(rows)
    is_truth = not any(file.name.startswith("comp") and "_cls_" in file.name for file in classes)
    return Table.of_columns(
        columns,
        document.source,
        places,
        unit="file",
        separator=NO_SEPARATOR,
        coding="voc" if is_truth else None,
        vocabulary=list(dict.fromkeys(columns["tag"])),
        by_split="ask",
    )


LAYOUTS = (Layout("voc", Folder, _read, _matches),)
