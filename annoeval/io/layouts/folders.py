"""Folders whose files are no shards: there is one for each image, or one for each tag."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from annoeval.errors import InputError
from annoeval.io.cells import has_repeats, is_sure_id
from annoeval.io.choices import NO_SEPARATOR
from annoeval.io.files import read_bytes, read_text
from annoeval.io.layout import Document, Folder, Layout, columns_of, each_line
from annoeval.io.table import Table
from annoeval.io.text import Text
from annoeval.records import is_file_name

Files = Document[Folder]
_SAMPLE = 20
_FEW_LINES = 10
_SHARD = r"(?i)(?:^|[\W_])(?:rank|part|shard|chunk|refs?|references?)[\W_]*\d*$"
_SPLIT = "(?P<split>train|val|trainval|test)"
_VOC_TRUTH = rf"(?P<tag>.+)_{_SPLIT}\.txt"
_VOC_RUN = rf"comp\d+_(?:.+_)?cls_{_SPLIT}_(?P<tag>.+)\.txt"
_VOC_LINE = r"\s*(\S+)\s+([-+]?[\d.][-+\d.,eE]*)\s*"


def _files(document: Files) -> list[Path]:
    """The images themselves may lie beside them."""
    return [file for file in document.content if not is_file_name(file.name)]


def _image_ids(files: list[Path]) -> list[str]:
    """For files named after their images. A folder tells those of one name apart."""
    nested = has_repeats([file.stem for file in files])
    return [f"{file.parent.name}/{file.stem}" if nested else file.stem for file in files]


def _lines(file: Path) -> list[str]:
    return [line.strip() for line in read_text(file).split("\n") if line.strip()]


def _are_plain_texts(files: list[Path]) -> bool:
    """Text files that are not named as shards, and whose lines do not start with an id."""
    if not files or any(f.suffix.lower() != ".txt" or re.search(_SHARD, f.stem) for f in files):
        return False
    lines = [line for file in files[:_SAMPLE] for line in _lines(file)[:_SAMPLE]]
    starts = [re.split(r"[\s,;|#]", line)[0] for line in lines]
    return not any(is_sure_id(start) or start.startswith("__label__") for start in starts)


def _is_per_image(document: Files) -> bool:
    """Beside their images, or with one line each. Longer files may be shards or references."""
    if not _are_plain_texts(files := _files(document)):
        return False
    beside_images = len(files) < len(document.content)
    return beside_images or all(len(_lines(file)) <= 1 for file in files[:_SAMPLE])


def _may_be_per_image(document: Files) -> bool:
    """More files than lines, or a few lines in files that are named as images are."""
    files = _files(document)
    are_ids = all(file.stem.isdigit() or is_sure_id(file.stem) for file in files)
    most = max(len(files), _FEW_LINES if are_ids else 0)
    return _are_plain_texts(files) and len(_lines(files[0])) <= most


def _read_per_image(document: Files) -> Table:
    files = _files(document)
    values: list[Any] = list(map(_lines, files))
    # One line may join several tags. Several lines are a tag, or a reference, each.
    if all(len(lines) <= 1 for lines in values):
        values = list(map("".join, values))
    places = [file.name for file in files]
    return Table.bare(document.source, values, _image_ids(files), numbers=places, unit="file")


def _voc_classes(document: Files) -> dict[Path, re.Match[str]]:
    """The files of `ImageSets/Main`, or of a run. Beside them lie lists such as `val.txt`."""
    files = document.content
    named = {f: re.fullmatch(_VOC_RUN, f.name) or re.fullmatch(_VOC_TRUTH, f.name) for f in files}
    return {file: name for file, name in named.items() if name}


def _is_voc(document: Files) -> bool:
    first = next(iter(_voc_classes(document)), None)
    return bool(first and re.fullmatch(_VOC_LINE, read_text(first).strip().partition("\n")[0]))


def _read_voc(document: Files) -> Table:
    columns: dict[str, list[Any]] = {"image_id": [], "tag": [], "score": [], "split": []}
    places, classes = [], _voc_classes(document)
    for file, name in classes.items():
        text = Text(str(file), read_text(file).encode())
        rows = each_line(text, _VOC_LINE, "an image and a number").values()
        columns["image_id"] += [image for image, _ in rows]
        columns["score"] += [value for _, value in rows]
        columns["tag"] += [name["tag"]] * len(rows)
        columns["split"] += [name["split"]] * len(rows)
        places += [file.name] * len(rows)
    is_run = any(file.name.startswith("comp") and "_cls_" in file.name for file in classes)
    table = Table.of_columns(columns, document.source, places, unit="file", by_split="ask")
    tags = list(dict.fromkeys(columns["tag"]))
    return replace(table, vocabulary=tags, separator=NO_SEPARATOR, coding=None if is_run else "voc")


def _objects(file: Path) -> tuple[str | None, dict[str, int]]:
    """The image's file name, and its tags: 1, or 0 if all of a tag's objects are difficult."""
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(read_bytes(file))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{file} is not well-formed XML: {error}") from None
    if root.tag != "annotation":
        raise InputError(f"{file}: expected <annotation>, found <{root.tag}>")
    tags: dict[str, int] = {}
    for found in root.findall("object"):
        name, deleted, difficult = (
            found.findtext(field, "").strip() for field in ("name", "deleted", "difficult")
        )
        if name and deleted != "1":
            tags[name] = max(tags.get(name, 0), 0 if difficult == "1" else 1)
    return root.findtext("filename", "").strip() or None, tags


def _is_xml(document: Files) -> bool:
    return {file.suffix.lower() for file in _files(document)} == {".xml"}


def _read_xml(document: Files) -> Table:
    """From LabelMe or Pascal VOC. An image's tags are its objects' names."""
    files = _files(document)
    objects = columns_of(list(map(_objects, files)), ["file_name", "tags"])
    columns, places = {"image_id": _image_ids(files), **objects}, [file.name for file in files]
    return Table.of_columns(columns, document.source, places, unit="file", coding="voc")


_BOTH = ("captions", "tags")
LAYOUTS = (
    Layout("per-image", Folder, _read_per_image, _is_per_image, _BOTH, resembles=_may_be_per_image),
    Layout("voc", Folder, _read_voc, _is_voc, ["tags"]),
    Layout("xml-objects", Folder, _read_xml, _is_xml, ["tags"]),
)
