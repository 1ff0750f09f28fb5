"""An XML file for each image, from LabelMe or Pascal VOC. Its tags are its objects' names."""

from pathlib import Path

from annoeval.errors import InputError
from annoeval.io.files import read_bytes
from annoeval.io.layout import Document, Folder, Layout
from annoeval.io.table import Table


def _matches(document: Document[Folder]) -> bool:
    return {file.suffix.lower() for file in document.content.without_images()} == {".xml"}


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


def _read(document: Document[Folder]) -> Table:
    files = document.content.without_images()
    names, tags = zip(*map(_objects, files), strict=True)
    columns = {
        "image_id": document.content.image_ids(),
        "file_name": list(names),
        "tags": list(tags),
    }
    places = [file.name for file in files]
    return Table.of_columns(columns, document.source, places, unit="file", coding="voc")


LAYOUTS = (Layout("xml-objects", Folder, _read, _matches),)
