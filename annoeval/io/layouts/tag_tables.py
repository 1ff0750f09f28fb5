"""Tables of tags that particular sources write, and names for what a table's numbers are."""

from dataclasses import replace

from annoeval.io.choices import NO_SEPARATOR
from annoeval.io.layout import Document, Layout, unchanged, with_fields
from annoeval.io.table import Table

Rows = Document[Table]
_NIH_IMAGE, _NIH_TAGS = "Image Index", "Finding Labels"


def _is_nih(document: Rows) -> bool:
    return document.content.has(_NIH_IMAGE, _NIH_TAGS)


def _read_nih(document: Rows) -> Table:
    """ChestX-ray14's `Data_Entry_2017.csv`, whose other columns describe the patient."""
    return replace(with_fields(document.content, id=_NIH_IMAGE, truth=_NIH_TAGS), separator="|")


def _is_open_images(document: Rows) -> bool:
    return document.content.has("ImageID", "Source", "LabelName", "Confidence")


def _read_open_images(document: Rows) -> Table:
    """A confidence of 1 or 0 is verified, and any other pair is not."""
    return replace(document.content, coding="open-images", separator=NO_SEPARATOR)


def _read_kaggle(document: Rows) -> Table:
    """Spaces join its labels. Nothing in the header tells them from tags like `traffic light`."""
    return replace(document.content, separator=" ")


LAYOUTS = (
    Layout("nih", Table, _read_nih, _is_nih),
    Layout("open-images", Table, _read_open_images, _is_open_images),
    Layout("kaggle", Table, _read_kaggle),
    Layout("matrix", Table, unchanged),  # Each cell is a row of a matrix.
    Layout("tag-lists", Table, unchanged),  # Each cell lists tags' numbers.
    Layout("wide", Table, unchanged),  # Each column is a tag.
)
