"""Divide images by a column of the references, or of a table of the user's."""

import unicodedata

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io.files import natural_key
from annoeval.records import Ids
from annoeval.report.columns import read_column, rows_for
from annoeval.sources import Source

MOST_SLICES = 1000
NO_VALUE = "(none)"


def slice_images(
    images: Ids, by: str, groups: Source | None, notes: list[str]
) -> dict[str, np.ndarray]:
    """The positions of the images with each value of the column `by`, with 2 before 10.

    The column is in `groups` or, without that, was kept when `images` were read.
    """
    if groups is not None:
        table = read_column(groups, "groups", [by], f"Correct {option('by', by)}")
        rows = rows_for(images, table, notes)
        if absent := np.count_nonzero(rows < 0):
            told = f"{absent:,} images are not in {table.source}"
            notes.append(f"{told}, and form the slice {NO_VALUE}")
        cells = [table.columns[by][row] if row >= 0 else None for row in rows.tolist()]
    elif by in images.columns:
        cells = list(images.columns[by])
    else:
        raise InputError(
            f"{images.source} has no column {by!r}. Correct {option('by', by)}, or give a table "
            f"of image ids and that column with {option('groups', 'FILE')}"
        )
    members: dict[str, list[int]] = {}
    labels, firsts = list(map(_label, cells)), dict[str, str]()
    spelt = {
        label: firsts.setdefault(unicodedata.normalize("NFKC", label).casefold(), label)
        for label in dict.fromkeys(labels)
    }
    if merged := [label for label, first in spelt.items() if label != first]:
        notes.append(f"values of {by!r} are matched whatever their case: {some(merged)}")
    for image, label in enumerate(labels):
        members.setdefault(spelt[label], []).append(image)
    if len(members) > MOST_SLICES:
        raise InputError(
            f"{by!r} has {len(members):,} values, and the limit is {MOST_SLICES:,} slices: "
            "choose a column that groups the images"
        )
    order = sorted(members, key=natural_key)
    return {label: np.array(members[label]) for label in order}


def _label(cell: object) -> str:
    return ("" if cell is None or cell != cell else str(cell).strip()) or NO_VALUE
