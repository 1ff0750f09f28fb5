"""Human judgements of captions, several to an image, and other scorers' values for them."""

import re
from typing import Any

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io import names
from annoeval.io.caption_cells import PREDICTION, REFERENCE, check_rivals, predictions_in
from annoeval.io.cells import NUMBERS, cells_in, ids_in, is_blank, listed, numbers
from annoeval.io.choices import Choices
from annoeval.io.gather import row_ids
from annoeval.io.ids import match_ids
from annoeval.io.read import Reader
from annoeval.io.schema import Columns, Role, Schema
from annoeval.ragged import pick
from annoeval.records import Captions, Ids, id_keys
from annoeval.result import Result

_GRADES = ("human_score", "human", "judgement", "judgment", "grade", "rating", "share_yes")
GRADE = Role("grade", _GRADES, several=True)
SCORE = Role("score", (), several=True)
SYSTEM = Role("system", ("system", "sys"), ("model",))
CAPTION_ID = Role("caption", ("caption_id",))
_ROLES = (PREDICTION, GRADE, SYSTEM, CAPTION_ID)
JUDGEMENTS = Schema("judgements", "judgements", "layout", _ROLES, (REFERENCE,))
SCORES = Schema("judgements", "scores", None, _ROLES, (Role("score", ("seg_id", "score")),))


class Judgements:
    """A row for each judged candidate."""

    def __init__(self, source: Any, choices: Choices) -> None:
        source = source.annotations if hasattr(source, "as_captions") else source
        self.columns = _columns(source, JUDGEMENTS, choices)
        self.table = self.columns.table
        self.columns.require(GRADE, "the grades")
        _claim_candidates(self.columns)
        self.reading = self.columns.announce_rows()

    def as_rows(self) -> Captions:
        """For showing: each row's image, and its candidate and grades as they are spelled."""
        fields = self.columns["prediction"] + self.columns["caption"] + self.columns["grade"]
        texts = [str(self.table[name][row]) for row in range(len(self.table)) for name in fields]
        offsets = np.arange(len(self.table) + 1) * len(fields)
        return Captions(**row_ids(self.columns, reading=self.reading), texts=texts, offsets=offsets)

    def grades(self) -> np.ndarray:
        """A column for each judge. NaN where one gave no grade."""
        return np.column_stack([_values(self.columns, name) for name in self.columns["grade"]])

    @property
    def from_references(self) -> bool:
        """The candidates are the data set's own captions, named as in `dog.jpg#2`."""
        return any("#" in str(self.table[name][0]) for name in self.columns["caption"])

    def images_in(self, references: Captions) -> np.ndarray:
        """The position of each row's image."""
        return self._find(self._ids(), references)

    def images(self) -> Captions:
        """The judged images with no references, for metrics that need none."""
        return Captions.from_dict(dict.fromkeys(self._ids(), ()), self.table.source)

    def _ids(self) -> list[Any]:
        if not self.columns["id"]:
            fix = f"Name it: {option('id-field', 'NAME')}"
            raise self.table.error("no field names the image", fix)
        return ids_in(self.table, self.columns["id"][0])

    def candidates(self, references: Captions) -> list[str]:
        if not self.columns["prediction"] and self.from_references:
            return self._look_up(references)
        if not self.columns["prediction"]:
            self.columns.require(PREDICTION, "the captions")
        check_rivals(self.columns, PREDICTION)
        return predictions_in(self.table, self.columns["prediction"])

    def scores(self, source: Any, missing: str, notes: list[str]) -> dict[str, np.ndarray]:
        """Values from elsewhere, in our order: from `source`, or else from our own table."""
        if source is None:
            return {name: _values(self.columns, name) for name in self.columns.claim(SCORE)}
        other = _columns(_as_table(source), SCORES, self.columns.choices)
        if not other.claim(SCORE):
            ours = set(self.table.names)
            free = [
                n for n in other.free if n not in ours and not _is_id(n) and n not in names.INDEXES
            ]
            free = [name for name in free if name not in other.table.find_all(names.IDS)]
            other.assign("score", [name for name in free if other.kinds(name) & NUMBERS])
        if not other["score"]:
            other.require(SCORE, "scores")
        _claim_candidates(other, strict=False)
        other.announce_rows()
        rows = self._rows_in(other, missing, notes)
        return {name: np.append(_values(other, name), np.nan)[rows] for name in other["score"]}

    def _find(self, ids: list[Any], references: Captions) -> np.ndarray:
        distinct = list(dict.fromkeys(ids))
        judged = Ids(source=self.table.source, ids=distinct)
        if references.positional:
            raise InputError(f"{references.source} has no image ids, which judgements need")
        positions = match_ids(judged, references, "skip").positions.tolist()
        places = {distinct[at]: row for row, at in enumerate(positions) if at >= 0}
        if absent := [image for image in distinct if image not in places]:
            raise InputError(
                f"{self.table.source}: {references.source} lacks the images {some(absent)}. "
                f"Check the references, or choose the ids with {option('id-field', 'NAME')}"
            )
        return np.array([places[image] for image in ids], np.int64)

    def _look_up(self, references: Captions) -> list[str]:
        cells = self.table[self.columns["caption"][0]]
        found = [re.fullmatch(r"(.+)#(\d{1,9})", str(cell).strip()) for cell in cells]
        if None in found:
            raise InputError(f"{self.table.where(found.index(None))}: expected an id like a.jpg#2")
        images = self._find([match[1] for match in found if match], references)
        places = references.offsets[images] + [int(match[2]) for match in found if match]
        if (beyond := np.flatnonzero(places >= references.offsets[images + 1])).size:
            row = int(beyond[0])
            raise InputError(f"{self.table.where(row)}: {references.source} has no {cells[row]!r}")
        return pick(references.texts, places)

    def _rows_in(self, other: Columns, missing: str, notes: list[str]) -> np.ndarray:
        """The row of `other` for each of ours, or -1, by all that both say of a candidate."""
        ours, theirs = self.table, other.table
        wanted, keys = _shared_keys(self.columns, other)
        if wanted == keys and len(theirs) == len(ours):
            if len(set(keys)) < len(theirs):
                notes.append(f"the rows of {theirs.source} are paired with the grades by order")
            return np.arange(len(theirs))
        rows = {key: row for row, key in enumerate(keys)}
        if not rows or len(rows) < len(keys):
            raise InputError(
                f"cannot pair the {len(theirs):,} rows of {theirs.source} with the "
                f"{len(ours):,} of {ours.source}. Keep them in one order, or give "
                "both an image id and a system or caption field that tell every row apart"
            )
        told = [ours[name] for name in self.columns["system"] + self.columns["prediction"]]
        if len(keys[0]) == 1 and len(set(wanted)) < len(set(zip(wanted, *told, strict=True))):
            raise InputError(
                f"{theirs.source} has one score for an image, but {ours.source} judges "
                "several candidates. Give the scores a system or caption field too"
            )
        found = np.array([rows.get(key, -1) for key in wanted])
        if (absent := np.flatnonzero(found < 0)).size and missing != "skip":
            raise InputError(
                f"{theirs.source} has no score for {len(absent):,} candidates, the first at "
                f"{ours.where(int(absent[0]))}. Add them, or pass {option('missing', 'skip')}"
            )
        return found


def _as_table(scores: Any) -> Any:
    if isinstance(scores, Result):
        return {"image_id": scores.image_ids, **scores.image_scores}
    is_flat = isinstance(scores, list | tuple) and all(isinstance(v, int | float) for v in scores)
    return {"score": listed(scores)} if is_flat or getattr(scores, "ndim", 0) == 1 else scores


def _columns(source: Any, schema: Schema, choices: Choices) -> Columns:
    return Columns(Reader(schema, choices).one_table(source), schema, choices)


def _claim_candidates(columns: Columns, strict: bool = True) -> None:
    """What tells candidates apart. Rows need no ids if they are only paired with scores."""
    for role in (SYSTEM, CAPTION_ID, PREDICTION):
        columns.claim(role, strict)
    table = columns.table
    if not strict and not table.named(columns.fields.get("id", "")):
        columns.fields.pop("id", None)
    columns.claim_ids(not_ids=set(columns.free).difference(table.find_all(names.IDS)))
    if "id" not in columns.named:
        columns.assign("id", columns["id"] + list(filter(_is_id, columns.free)))


def _is_id(name: str) -> bool:
    """Such as `seg_id` in the WMT layout, which THumB follows."""
    return bool(re.search(r"(\b|_)id$", name, re.I))


def _shared_keys(ours: Columns, theirs: Columns) -> list[list[tuple[Any, ...]]]:
    """For each side's rows, the image, the system and the caption, where both sides have them."""
    twins = [
        (name, twin) for name in ours["id"] if (twin := theirs.table.named(name)) in theirs["id"]
    ]
    id_pair = (twins or list(zip(ours["id"], theirs["id"], strict=False)))[:1]
    keys = []
    for at, side in enumerate((ours, theirs)):
        parts = [id_keys(ids_in(side.table, pair[at])) for pair in id_pair]
        caption = "caption" if ours["caption"] and theirs["caption"] else "prediction"
        for role in ("system", caption):
            if ours[role] and theirs[role]:
                parts.append([" ".join(str(cell).split()) for cell in side.table[side[role][0]]])
        keys.append(list(zip(*parts, strict=True)))
    return keys


def _values(columns: Columns, name: str) -> np.ndarray:
    """A column of finite numbers, with NaN for a blank cell."""
    table = columns.table
    cells = cells_in(table, name)
    rows = [row for row, cell in enumerate(cells) if not is_blank(cell)]
    values = np.full(len(cells), np.nan)
    values[rows] = numbers(
        [cells[row] for row in rows], lambda at: f"{table.where(rows[at])}, {name!r}"
    )
    if np.isinf(values).any():
        raise InputError(f"{table.where(int(np.isinf(values).argmax()))}: {name!r} is infinite")
    return values
