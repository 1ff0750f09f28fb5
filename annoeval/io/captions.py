"""Read predictions and references from any file or object that holds captions."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Any

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io import gather
from annoeval.io.caption_cells import PREDICTION, REFERENCE, predictions_in, texts_in
from annoeval.io.caption_doubts import (
    are_bracketed,
    check_rivals,
    check_unjoined,
    is_uniform,
    refuse_uniform,
)
from annoeval.io.cells import ids_in
from annoeval.io.choices import DEFAULTS, NO_SEPARATOR, Choices
from annoeval.io.files import same_source
from annoeval.io.limits import CAPTION_CHARACTERS, REFERENCES_PER_IMAGE
from annoeval.io.read import Reader
from annoeval.io.schema import Columns, Schema
from annoeval.io.table import Table
from annoeval.ragged import offsets_from, offsets_of
from annoeval.reading import announce
from annoeval.records import Captions, ImageId
from annoeval.store.memory import paused_gc

PREDICTIONS = Schema("captions", "predictions", "layout", (PREDICTION,), (REFERENCE,))
REFERENCES = Schema("captions", "references", "reference-layout", (REFERENCE,), (PREDICTION,))
_SLICE = 2**12


def read_predictions(source: Any, choices: Choices = DEFAULTS) -> Captions:
    """One text for each image or, if `choices` keep several, the same number for each."""
    return read_sides(source, choices, PREDICTIONS)[0]


def read_references(source: Any, choices: Choices = DEFAULTS) -> Captions:
    """One or more texts for each image, none blank, in the order that the COCO toolkit has."""
    return read_sides(source, choices, REFERENCES)[0]


def read_pair(
    predictions: Any, references: Any, choices: Choices = DEFAULTS
) -> tuple[Captions, Captions]:
    """Both sides. Without `references`, the predictions must hold their own."""
    if references is None:
        predicted, expected = read_sides(predictions, choices, PREDICTIONS, REFERENCES)
        return predicted, expected
    predicted = read_predictions(predictions, choices)
    is_one_table = same_source(predictions, references)
    if is_one_table:
        choices = choices.beside(predicted.reading)
    expected = read_references(references, choices)
    if is_one_table:
        gather.check_two_sides(predicted, expected, "reference")
    return predicted, expected


@paused_gc()
def read_sides(source: Any, choices: Choices, *schemas: Schema) -> list[Captions]:
    if hasattr(source, "as_captions"):
        source = source.as_captions()
    if isinstance(source, Captions):
        if len(schemas) > 1:
            raise _no_references(source.source)
        announce(source.reading)
        return [checked(source, schemas[0], choices)]
    reader = Reader(schemas[0], choices)
    shards = []
    questions: dict[str, ImageId] = {}
    for table in reader.tables(source):
        if asks_questions(table, schemas[0], choices):
            asked = map(str, ids_in(table, "question_id"))
            questions.update(zip(asked, ids_in(table, "image"), strict=True))
        else:
            shards.append(sides_in(table, schemas, choices, merge=True))
    if not shards:
        raise InputError(
            f"{reader.name(source)} looks like LLaVA's questions, whose text is the prompt. Give "
            f"the references too, or pass {option('reference-field', 'text')}"
        )
    found = []
    for schema, parts in zip(schemas, zip(*shards, strict=True), strict=True):
        whole = combined(parts, reader.name(source), schema, len(schemas) > 1, choices)
        whole = checked(replace(whole, questions=questions), schema, choices)
        found.append(gather.announced(whole, captions=len(whole.texts)))
        if schema is REFERENCES and len(whole) > 1 and is_uniform(whole):
            refuse_uniform(whole, whole.texts[0], choices)
    return found


def asks_questions(table: Table, schema: Schema, choices: Choices) -> bool:
    """LLaVA's answers have only a question id. Its question file says which image that is."""
    asks = table.layout == "llava-questions" and schema is REFERENCES
    return asks and choices.fields.get("reference") != "text"


def sides_in(
    table: Table, schemas: Sequence[Schema], choices: Choices, merge: bool
) -> list[Captions]:
    """For each schema, the table's images or, unless `merge`, its rows."""
    sides: list[Columns] = []
    for schema in schemas:
        role = schema.roles[0]
        if not sides:
            columns = Columns(table, schema, choices)
            columns.require(role, f"{role.name}s")
        else:
            columns = Columns(table, schema, choices.beside(sides[0].reading()))
            if table.is_bare or columns.claim(role) in ([], sides[0]["prediction"]):
                raise _no_references(table.source, sides[0].unknown())
        columns.claim_ids()
        check_rivals(columns, role)
        sides.append(columns)
    found = []
    for columns in sides:
        predicts = columns.schema is PREDICTIONS
        rows = _predicted_rows(columns) if predicts else _reference_rows(columns)
        adds = not predicts or bool(choices.several)
        rows = gather.by_image(rows, columns, adds=adds) if merge else rows
        if table.images is not None and predicts:  # A listed image may have no prediction.
            rows = rows.take(np.flatnonzero(np.diff(rows.offsets)))
        found.append(rows)
    return found


def _no_references(source: str, others: Sequence[str] = ()) -> InputError:
    field = option("reference-field", others[0] if others else "NAME")
    return InputError(
        f"{source} holds no references beside its predictions. Give them with "
        f"{option('references', 'FILE')}, or name their field with {field}"
    )


def _predicted_rows(columns: Columns) -> Captions:
    table, fields = columns.table, columns["prediction"]
    if columns.choices.several:
        texts, offsets = texts_in(table, fields, PREDICTION)
    else:
        texts, offsets = predictions_in(table, fields), np.arange(len(table) + 1)
    return Captions(**gather.row_ids(columns), texts=texts, offsets=offsets)


def _reference_rows(columns: Columns) -> Captions:
    texts, offsets = texts_in(columns.table, columns["reference"], REFERENCE)
    separator = columns.choices.separator
    if separator and separator != NO_SEPARATOR:
        if are_bracketed(texts):
            texts = [text.strip()[1:-1] for text in texts]
        parts = [text.split(separator) for text in texts]
        texts, offsets = list(chain(*parts)), offsets_of(parts)[offsets]
    rows = Captions(**gather.row_ids(columns, separator), texts=texts, offsets=offsets)
    if not separator:
        check_unjoined(rows, columns["reference"][0])
    return rows


def combined(
    parts: Sequence[Captions],
    source: str,
    schema: Schema,
    paired: bool,
    choices: Choices = DEFAULTS,
) -> Captions:
    """Shards as one. References without ids are parallel files, unless `paired` in their rows."""
    adds = schema is REFERENCES
    if adds and not paired and all(part.positional for part in parts):
        length = max(map(_used_lines, parts))
        if len(parts) == 1 and length == len(parts[0]):
            return replace(parts[0], source=source)
        if any(len(part) < length for part in parts):
            sizes = ", ".join(f"{part.source} has {len(part):,}" for part in parts)
            raise InputError(f"files without ids need one line for each image, but {sizes}")
        parts = [part.take(np.arange(length)) for part in parts]
        whole = gather.by_image(gather.concatenated(parts, source), adds=True)
        return replace(whole, positional=True)
    whole = gather.concatenated(parts, source)
    return gather.by_image(whole, adds=adds or bool(choices.several)) if len(parts) > 1 else whole


def _used_lines(part: Captions) -> int:
    """Without the blank ones at the end."""
    count = len(part)
    while count == part.offsets[count] > 0 and not part.texts[count - 1].strip():
        count -= 1
    return count


def _extremes(texts: Sequence[str]) -> tuple[int, bool]:
    """The greatest length, and whether any is blank. In slices, which packed texts unpack once."""
    lengths, has_spaces = {1}, False
    for start in range(0, len(texts), _SLICE):
        part = texts[start : start + _SLICE]
        lengths.update(map(len, part))
        has_spaces = has_spaces or any(map(str.isspace, part))
    return max(lengths), has_spaces or 0 in lengths


def checked(captions: Captions, schema: Schema, choices: Choices = DEFAULTS) -> Captions:
    """Drop blank references, and hold every image to its count and the limits."""

    def refuse(faulty: np.ndarray, problem: str) -> None:
        if len(images := np.flatnonzero(faulty)):
            ids = (images + 1).tolist() if captions.positional else captions.take(images).ids
            what = "position" if captions.positional else "image"
            raise InputError(f"{captions.source}, {what} {some(ids)}: {problem}")

    texts = captions.texts
    if not len(captions):
        raise InputError(f"{captions.source} holds no captions")
    longest, has_blanks = _extremes(texts)
    if longest > CAPTION_CHARACTERS:
        long = offsets_from(np.array([len(text) > CAPTION_CHARACTERS for text in texts]))
        problem = f"a caption is over the limit of {CAPTION_CHARACTERS:,} characters"
        refuse(np.diff(long[captions.offsets]), problem)
    if schema is PREDICTIONS and choices.several:
        counts = np.diff(captions.offsets)
        refuse(counts == 0, "expected a predicted caption")
        if choices.several == "first":
            firsts = captions.items_at(captions.offsets[:-1])
            return replace(captions, **firsts, offsets=np.arange(len(captions) + 1))
        usual = int(np.bincount(counts).argmax())
        problem = f"the other images have {usual} predictions each. Give all the same number"
        refuse(counts != usual, problem)
        problem = f"over the limit of {REFERENCES_PER_IMAGE:,} predictions. Is the id field right?"
        refuse(counts > REFERENCES_PER_IMAGE, problem)
        return captions
    if schema is PREDICTIONS:
        refuse(np.diff(captions.offsets) != 1, "expected one predicted caption")
        return captions
    if has_blanks:
        kept = [bool(text.strip()) for text in texts]
        offsets = offsets_from(np.array(kept, np.int64))[captions.offsets]
        captions = replace(captions, texts=list(compress(texts, kept)), offsets=offsets)
    counts = np.diff(captions.offsets)
    refuse(counts == 0, "no reference that is not blank. Add one, or remove the image")
    problem = f"over the limit of {REFERENCES_PER_IMAGE:,} references. Is the id field right?"
    refuse(counts > REFERENCES_PER_IMAGE, problem)
    return captions
