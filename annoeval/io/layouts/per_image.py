"""A folder with a `.txt` file for each image, perhaps beside the images themselves."""

import re
from pathlib import Path

from annoeval.io.cells import is_sure_id
from annoeval.io.files import read_text
from annoeval.io.layout import Document, Folder, Layout
from annoeval.io.table import Table

_SAMPLE = 20
_FEW_LINES = 10
_SHARD = re.compile(r"(?:^|[\W_])(?:rank|part|shard|chunk|refs?|references?)[\W_]*\d*$", re.I)


def _lines(file: Path) -> list[str]:
    return [line.strip() for line in read_text(file).split("\n") if line.strip()]


def _could_be(document: Document[Folder]) -> bool:
    """Text files that are not named as shards, and whose lines do not start with an id."""
    files = document.content.without_images()
    if not files or any(f.suffix.lower() != ".txt" or _SHARD.search(f.stem) for f in files):
        return False
    lines = [line for file in files[:_SAMPLE] for line in _lines(file)[:_SAMPLE]]
    starts = [re.split(r"[\s,;|#]", line)[0] for line in lines]
    return not any(is_sure_id(start) or start.startswith("__label__") for start in starts)


def _matches(document: Document[Folder]) -> bool:
    """Beside their images, or with one line each. Longer files may be shards or references."""
    if not _could_be(document):
        return False
    files = document.content.without_images()
    beside_images = len(files) < len(document.content)
    return beside_images or all(len(_lines(file)) <= 1 for file in files[:_SAMPLE])


def _resembles(document: Document[Folder]) -> bool:
    """More files than lines, or a few lines in files that are named as images are."""
    files = document.content.without_images()
    are_ids = all(file.stem.isdigit() or is_sure_id(file.stem) for file in files)
    most = max(len(files), _FEW_LINES if are_ids else 0)
    return _could_be(document) and len(_lines(files[0])) <= most


def _read(document: Document[Folder]) -> Table:
    files = document.content.without_images()
    values = list(map(_lines, files))
    # One line may join several tags. Several lines are a tag, or a reference, each.
    if all(len(lines) <= 1 for lines in values):
        values = ["".join(lines) for lines in values]  # type: ignore[misc]
    ids = document.content.image_ids()
    return Table.bare(document.source, values, ids, numbers=[f.name for f in files], unit="file")


LAYOUTS = (Layout("per-image", Folder, _read, _matches, resembles=_resembles),)
