"""One value for each image, from a table of the user's: its slice, or another scorer's score."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from annoeval.io import gather, names
from annoeval.io.choices import Choices
from annoeval.io.ids import match_ids
from annoeval.io.read import Reader
from annoeval.io.schema import Columns, Schema
from annoeval.records import Annotations, Ids
from annoeval.sources import Source

_IDS = (*names.IDS, "seg_id")  # That is WMT's name, which THumB's scores follow.


def read_column(
    source: Source, what: str, fields: Sequence[str], fix: str, chosen: Mapping[str, str] = {}
) -> Ids:
    """The first of `fields` that the table has, as the column `fields[0]` of its images.

    Messages call a table in memory `what`. `chosen` may name the id field.
    """
    schema = Schema("groups", what, None, (), ids=_IDS)
    reader, parts = Reader(schema, Choices(chosen, keep=tuple(fields))), []
    for found in reader.tables(source):
        table = found.images or found
        present = ["value"] if table.is_bare else [name for name in fields if table.named(name)]
        if not present:
            raise table.error(f"there is no field {' or '.join(map(repr, fields))}", fix)
        columns = Columns(table, schema, replace(reader.choices, keep=(present[0],)))
        columns.claim_ids()
        cells = {fields[0]: table[columns.kept[present[0]]]}
        offsets = np.zeros(len(table) + 1, int)
        parts.append(Annotations(**gather.row_ids(columns, columns=cells), offsets=offsets))
    rows = gather.concatenated(parts, reader.name(source))
    return gather.announced(gather.by_image(rows, adds=True))


def rows_for(images: Ids, table: Ids, notes: list[str]) -> np.ndarray:
    """Each image's row in a table from `read_column`, or -1."""
    rows = match_ids(table, images, "skip").positions
    if table.positional or images.positional:
        notes.append(f"the rows of {table.source} are paired with the images by their order")
    return rows
