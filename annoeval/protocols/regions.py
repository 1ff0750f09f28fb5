"""Read captioned boxes: a record for each box, or for each image with lists."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io import gather, json_text, names
from annoeval.io.caption_cells import check_rivals, predictions_in
from annoeval.io.cells import NUMBERS, is_list, listed, lists_in, numbers
from annoeval.io.choices import DEFAULTS, Choices
from annoeval.io.files import is_path, read_bytes
from annoeval.io.read import Reader
from annoeval.io.schema import Columns, Role, Schema
from annoeval.io.table import Table
from annoeval.ragged import offsets_of, row_numbers
from annoeval.records import Captions, Ids
from annoeval.store.memory import paused_gc

_TEXTS = ("caption", "captions", "cap", "phrase", "phrases", "text", "description")
_PIECE = 2**20  # Bytes of JSON.
_SIZED = (("x", "y", "width", "height"), ("x", "y", "w", "h"))
_CORNERS = (("x1", "y1", "x2", "y2"), ("xmin", "ymin", "xmax", "ymax"))
PREDICTION = Role("prediction", (*names.PREDICTED_CAPTIONS, "object_descriptions"), _TEXTS)
TRUTH = Role("truth", names.REFERENCES, (*_TEXTS, "object_descriptions"))
BOX = Role("box", ("box", "boxes", "bbox", "bboxes"), several=True)
SCORE = Role("score", names.SCORES, names.VALUES)
_PARTS = Role("parts", ("regions", *chain(*_SIZED, *_CORNERS)))
SCHEMAS = {
    "predictions": Schema(
        "regions", "predictions", "layout", (PREDICTION, BOX, SCORE), (TRUTH, _PARTS)
    ),
    "truth": Schema("regions", "truth", "truth-layout", (TRUTH, BOX), (PREDICTION, _PARTS)),
}
SIZES = Schema("sizes", "sizes", None, (Role("width", ("width",)), Role("height", ("height",))))


@dataclass(frozen=True, eq=False, kw_only=True)
class Regions(Captions):
    PER_ANNOTATION: ClassVar[tuple[str, ...]] = ("texts", "boxes", "scores")

    boxes: np.ndarray  # For each text: left, top, right and bottom.
    scores: np.ndarray  # For each text. The truth's are 0.

    def by_confidence(self, image: int) -> np.ndarray:
        """The positions of an image's boxes, the most confident first."""
        own = np.arange(*self.offsets[image : image + 2])
        return own[np.argsort(-self.scores[own], kind="stable")]


@paused_gc()
def read_regions(
    source: Any, role: str, form: str | None = None, choices: Choices = DEFAULTS
) -> Regions:
    """`role` is "predictions" or "truth". `form` says how a box is listed: "xywh" or "xyxy"."""
    flag = "boxes" if role == "predictions" else "truth-boxes"
    if form not in (None, "xywh", "xyxy"):
        raise InputError(f"{option(flag, form)} must be xywh or xyxy")
    reader, split = Reader(SCHEMAS[role], choices), None
    if hasattr(source, "as_captions"):
        split, source = source.as_captions(), source.annotations
        reader = Reader(SCHEMAS[role], DEFAULTS)
    name = split.source if split else reader.name(source)
    parts = [_regions(table, reader, form, flag) for table in _tables(source, reader)]
    if not (filled := [part for part in parts if part.texts]):
        raise InputError(f"{name} has no regions")
    regions = replace(gather.concatenated(parts, name), reading=filled[0].reading)
    del parts, filled
    regions = gather.by_image(regions, adds=True)
    in_one_field = regions.reading and len(regions.reading.fields.get("box", ())) == 1
    if form is None and in_one_field and _could_be_corners(regions.boxes):
        raise InputError(
            f"{name}: every box could be [x1, y1, x2, y2]. If so, pass {option(flag, 'xyxy')}; "
            f"for [x, y, width, height], pass {option(flag, 'xywh')}"
        )
    if split:
        return replace(regions, split=split.split, notes=split.notes, reading=None)
    return gather.announced(regions, regions=len(regions.texts))


def read_sizes(source: object) -> Ids:
    """A table of images, with the columns `width` and `height`."""
    table = Reader(SIZES, DEFAULTS).one_table(source)
    columns = Columns(table.images or table, SIZES, DEFAULTS)
    sizes = {
        role.name: numbers(columns.table[columns.require(role, role.name)[0]], columns.table.where)
        for role in SIZES.roles
    }
    if not columns.claim_ids():
        raise columns.table.error("no field names the image", "Call it 'image_id'")
    facts = {side: values.tolist() for side, values in sizes.items()}
    return gather.announced(Ids(**gather.row_ids(columns, columns=facts)))


def _tables(source: Any, reader: Reader) -> Iterator[Table]:
    """Large JSON comes in pieces: as Python objects, a box takes several times its text."""
    is_file = is_path(source) and Path(source).suffix == ".json" and Path(source).is_file()
    done = 0
    if is_file and Path(source).stat().st_size > json_text.LARGE:
        with suppress(json_text.NotRecords):
            for piece in json_text.in_pieces(read_bytes(source), _PIECE):
                table = reader.table(reader.document(reader.name(source), piece))
                yield replace(table, numbers=range(done + 1, done + 1 + len(table)))
                done += len(table)
            return
    for table in reader.tables(source):
        yield table.take(range(done, len(table))) if done else table


def _regions(table: Table, reader: Reader, form: str | None, flag: str) -> Regions:
    """One entry for each row, which is a box or an image."""
    schema, choices = reader.schema, reader.choices
    text = schema.roles[0]
    outer = Columns(table, schema, choices)
    nested = table.find(["value" if table.is_bare else "regions"])
    lists = lists_in(table, nested or outer.require(text, "the caption")[0], of_numbers=False)
    outer.claim_ids(not_ids=set(table.names).difference(table.find_all(names.IDS)))
    if not outer["id"]:
        outer.require(Role("id", ()), "the image")
    offsets = np.arange(len(table) + 1)
    if nested or is_list(lists[0]):
        offsets = offsets_of(cell if is_list(cell) else () for cell in lists)
        table = _row_per_box(table, nested, offsets)
    ids = gather.row_ids(outer, columns=_image_sizes(outer, by_row=table is not outer.table))
    if not len(table):
        return Regions(**ids, offsets=offsets, texts=[], boxes=np.zeros((0, 4)), scores=np.zeros(0))
    columns = Columns(table, schema, choices)
    fields = columns.require(text, "the caption")
    boxes = _boxes(columns, form, flag)
    scores = np.zeros(len(table))
    if SCORE in schema.roles:
        scores = numbers(table[columns.require(SCORE, "each box's confidence")[0]], table.where)
    if not nested and len(table) == len(outer.table):
        check_rivals(columns, text)
    columns.assign("id", outer["id"])
    ids["reading"] = columns.reading()
    texts = predictions_in(table, fields)
    return Regions(**ids, offsets=offsets, texts=texts, boxes=boxes, scores=scores)


def _image_sizes(columns: Columns, by_row: bool) -> dict[str, list[object]]:
    """For each row, its image's width and height: from COCO's list, or if rows are images."""
    table, sides = columns.table, ("width", "height")
    if (images := table.images) and {"id", *sides} <= set(images.names):
        rows = gather.places(list(map(str, table[columns["id"][0]])), list(map(str, images["id"])))
        return {side: [images[side][row] if row >= 0 else None for row in rows] for side in sides}
    if by_row and all(side in table.names and columns.kinds(side) <= NUMBERS for side in sides):
        return {side: numbers(table[side], table.where).tolist() for side in sides}
    return {}


def _row_per_box(table: Table, nested: str | None, offsets: np.ndarray) -> Table:
    """The table with its lists spread out."""
    lengths = np.diff(offsets).tolist()

    def spread(name: str) -> list[Any]:
        cells = lists_in(table, name)
        for row, (cell, length) in enumerate(zip(cells, lengths, strict=True)):
            if not is_list(cell) or len(cell) != length:
                raise InputError(f"{table.where(row)}: {name!r} must list one entry for each box")
        return list(chain.from_iterable(map(listed, cells)))

    places: Any = np.asarray(table.numbers)[row_numbers(offsets)]
    if nested:
        flat = Table.of_records(spread(nested), table.source)
        return replace(flat, numbers=places, unit=table.unit, layout=table.layout)
    return Table(table.source, table.names, spread, places, table.unit, layout=table.layout)


def _boxes(columns: Columns, form: str | None, flag: str) -> np.ndarray:
    table = columns.table
    if not columns.claim(BOX):
        sides = next((sides for sides in _SIZED + _CORNERS if table.has(*sides)), None)
        if sides:
            columns.assign("box", table.find_all(sides))
            form = "xyxy" if sides in _CORNERS else "xywh"
    fields = columns["box"] or columns.require(BOX, "the box")
    if len(fields) == 4:
        boxes = np.column_stack([numbers(table[name], table.where) for name in fields])
    else:
        cells = table[fields[0]]
        if isinstance(cells[0], str):  # As a CSV file has them.
            cells = [str(cell).strip(" []()").replace(",", " ").split() for cell in cells]
        for row, cell in enumerate(cells):
            if not is_list(cell) or len(cell) != 4:
                raise InputError(
                    f"{table.where(row)}: expected a box of four numbers, found {some([cell])}"
                )
        boxes = numbers(list(chain.from_iterable(cells)), lambda at: table.where(at // 4))
    boxes = boxes.reshape(-1, 4).astype(np.float64, copy=False)
    if form != "xyxy":
        boxes[:, 2:] += boxes[:, :2]
    sound = np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] >= boxes[:, :2]).all(axis=1)
    if not sound.all():
        other = option(flag, "xywh" if form == "xyxy" else "xyxy")
        raise InputError(
            f"{table.where(int(sound.argmin()))}: read as {form or 'xywh'}, a box has a negative "
            f"or infinite size. Fix it, or pass {other}"
        )
    return boxes


def _could_be_corners(boxes: np.ndarray) -> bool:
    """Whether, of many boxes read as xywh, none has a width under its x or a height under its y."""
    inside = np.count_nonzero((boxes[:, :2] > 0).all(axis=1))
    return bool(inside >= 30 and (boxes[:, 2:] >= 2 * boxes[:, :2]).all())
