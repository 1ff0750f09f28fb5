"""Which image each caption of a retrieval task belongs to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from annoeval.errors import InputError, option, option_name, some
from annoeval.io.cells import ids_in
from annoeval.io.choices import DEFAULTS
from annoeval.io.files import name_of
from annoeval.io.gather import first_rows, number_distinct, places
from annoeval.io.matrix import array_files, checked_names
from annoeval.io.names import FILE_NAMES, IMAGE_IDS
from annoeval.io.read import Reader
from annoeval.io.schema import Role, Schema
from annoeval.io.table import Table
from annoeval.io.tags import read_names
from annoeval.io.text import Text
from annoeval.protocols.similarities import Similarities, as_index
from annoeval.records import ImageId, TagMatrix, id_keys
from annoeval.sources import CaptionSplit, NameList

_OWNER = Role("owner", ("owner", "owners", *IMAGE_IDS, *FILE_NAMES))
_SCHEMA = Schema("owners", "owners", None, (_OWNER,), ids=())
_SAMPLED = 100
# Rounding makes copies of a row differ, by less than this share of what other rows do.
_COPY_GAP = 0.02


class Owners(NamedTuple):
    """Each caption's image, as the user gave it."""

    source: str
    ids: Sequence[ImageId]
    numbered: bool = False  # They count the images from 0, whatever ids those have.


def listed_owners(
    owners: NameList | CaptionSplit | None, per_image: int | None, names: Sequence[ImageId]
) -> Owners | None:
    """From a list, a prepared split, or the number of captions that each image has.

    `names` are those of the captions, or a range.
    """
    captions = len(names)
    if per_image is not None:
        source = option("captions-per-image", per_image)
        if owners is not None:
            raise InputError(f"give only one of {source}, {option_name('owners')} and a data set")
        if per_image < 1 or captions % per_image:
            raise InputError(f"{source} does not divide the {captions:,} captions")
        return Owners(source, (np.arange(captions) // per_image).tolist(), numbered=True)
    if owners is None:
        return None
    if not (as_captions := getattr(owners, "as_captions", None)):
        return Owners(name_of(owners, "owners"), _read_owners(owners, names))
    split = as_captions()
    counts = np.diff(split.offsets)
    each, rest = divmod(captions, len(split))
    if not rest and each <= counts.min():  # As for COCO, of whose captions papers take five each.
        counts = np.full(len(split), each)
    return Owners(split.source, np.repeat(split.ids, counts).tolist())


def _read_owners(source: object, captions: Sequence[ImageId]) -> list[ImageId]:
    """From a list, a file with one id a line, or a table with a row for each caption."""
    if array_files(source):
        return read_names(source, "owner", distinct=False)
    reader = Reader(_SCHEMA, DEFAULTS)
    document = reader.open(source, "")[0]
    name, content = document.source, document.content
    if isinstance(source, set) or not isinstance(content, list | Text | Table):
        raise InputError(f"{name}: expected a list in the captions' order, or one owner a line")
    if isinstance(content, Text) and not document.header:
        if not content.is_table:
            return checked_names([line for line in content.lines() if line.strip()], name, "owner")
        table = content.table(content.separator, content.first_full_row(), header=False)
    elif isinstance(content, list) and not (content and isinstance(content[0], dict)):
        return checked_names(content, name, "owner")
    else:
        table = reader.table(document)
    column = table.find(_OWNER.own) if len(table.names) > 1 else table.names[0]
    if column is None:
        raise table.error("no field is known to hold each caption's image", "Call it 'image_id'")
    keys = list(id_keys(captions))
    for other in table.names:
        found = list(id_keys(table[other]))
        if other != column and found != keys and set(found) == set(keys):
            raise table.error(f"{other!r} lists the captions in another order", "Sort the rows")
    return ids_in(table, column)


def without_copies(scores: Similarities, listed: Owners) -> Similarities:
    """One row for each image, where there is one for each of its captions, as in VSE++."""
    images = scores.images
    if not images.positional or not len(images) == len(listed.ids) == len(scores.captions):
        return scores
    owners = number_distinct(id_keys(listed.ids))[1]
    rows = first_rows(owners)
    if len(rows) == len(images):
        return scores
    copies = np.delete(np.arange(len(images)), rows)[:_SAMPLED]
    within = _gaps(images.values[copies], images.values[rows[owners[copies]]])
    distinct = images.values[rows[:_SAMPLED]]
    if len(rows) > 1 and within.mean() > _COPY_GAP * _gaps(distinct[1:], distinct[:-1]).max():
        raise InputError(
            f"{listed.source} gives {len(rows):,} images for the {len(images):,} rows of "
            f"{images.source}, but an image's rows are not copies of each other. Check its order"
        )
    return scores.with_rows(as_index(rows), [listed.ids[row] for row in rows])


def find_owners(
    images: TagMatrix, captions: Sequence[ImageId], listed: Owners | None
) -> np.ndarray:
    """Each caption's row of `images`. `captions` are their names, or a range if they have none."""
    named = _from_names(images, captions)
    if listed is None:
        return _in_order(images, len(captions)) if named is None else named
    source, ids, numbered = listed
    if numbered:
        images = replace(images, ids=range(len(images)))
    rows = _rows_of(ids, source, images, len(captions))
    if named is not None and (differs := rows != named).any():
        at = int(differs.argmax())
        raise InputError(
            f"{source} gives the caption {captions[at]!r} to the image {ids[at]!r}, against its "
            f"name. To go by the names, give neither {option_name('owners')} nor a data set"
        )
    return rows


def _from_names(images: TagMatrix, captions: Sequence[ImageId]) -> np.ndarray | None:
    """For captions that are named after their image, as `1.jpg` or as Flickr's `1.jpg#0`."""
    if isinstance(captions, range):
        return None
    numbered = all("#" in str(name) for name in captions)
    ids = [str(name).rpartition("#")[0] for name in captions] if numbered else captions
    if images.positional:
        fits = numbered and len(set(ids)) == len(images)
    else:
        fits = set(id_keys(ids)) == set(id_keys(images.ids))
    return _rows_of(ids, "the list of captions", images, len(captions)) if fits else None


def _in_order(images: TagMatrix, captions: int) -> np.ndarray:
    count = len(images)
    if captions % count:
        swapped = f"Are they swapped (for a matrix, see {option('transpose')})? If not, list"
        raise InputError(
            f"{images.source}: {captions:,} captions do not divide among {count:,} images. "
            f"{swapped if captions < count else 'List'} each caption's image with "
            + option_name("owners")
        )
    if count == captions > 3 and _repeats_rows(images.values):
        raise InputError(
            f"{images.source} seems to have an image's row once for each of its captions, and the "
            f"copies would compete. Pass their number, as in {option('captions-per-image', 5)}, or "
            f"{option('captions-per-image', 1)} if the images are all different"
        )
    return np.arange(captions) // (captions // count)


def _repeats_rows(values: np.ndarray) -> bool:
    """Many data loaders yield an image for each caption."""
    head = values[: _SAMPLED + 1]
    gaps = _gaps(head[1:], head[:-1])
    return bool(np.mean(gaps < _COPY_GAP * gaps.max()) >= 0.5)


def _gaps(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The mean difference between each row and its counterpart."""
    rows, others = (np.nan_to_num(x.astype(np.float64), posinf=0, neginf=0) for x in (rows, others))
    return np.abs(rows - others).mean(axis=1)


def _rows_of(ids: Sequence[ImageId], source: str, images: TagMatrix, captions: int) -> np.ndarray:
    """Owners are the matrix's ids, row numbers, or ids in the rows' order."""
    keys = id_keys(ids)
    order = list(dict.fromkeys(keys))
    if (len(order), len(keys)) != (len(images), captions):
        raise InputError(
            f"{source} has {len(order):,} images and {len(keys):,} captions, but the scores are "
            f"for {len(images):,} and {captions:,}. Give each caption one of those images"
        )
    if images.positional and set(order) != set(images.ids):
        rows, from_one = places(keys, order), list(range(1, len(order) + 1))
        shuffled = order != from_one and set(order) == set(from_one)
        if shuffled or (np.diff(rows) < 0).any():
            raise InputError(
                f"{source} is out of order, so it does not show which row of {images.source} is "
                "which image. Give each caption's row number, from 0"
            )
        return rows
    known = set(images.keys)
    if unknown := [key for key in order if key not in known]:
        raise InputError(f"{source}: the images {some(unknown)} are not rows of {images.source}")
    return places(keys, images.keys)
