"""Read predictions and references from any file or object that holds captions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress, takewhile

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io import caption_doubts as doubts
from annoeval.io import gather, names
from annoeval.io.caption_cells import PREDICTION, REFERENCE, check_rivals, predictions_in, texts_in
from annoeval.io.cells import has_repeats, ids_in
from annoeval.io.choices import DEFAULTS, NO_SEPARATOR, Choices, unclear
from annoeval.io.files import same_source
from annoeval.io.limits import CAPTION_CHARACTERS, REFERENCES_PER_IMAGE
from annoeval.io.read import Reader
from annoeval.io.schema import Columns, Schema
from annoeval.io.table import Table, plain_name
from annoeval.ragged import offsets_from, offsets_of
from annoeval.reading import announce
from annoeval.records import Captions, Ids, ImageId, is_file_name
from annoeval.store.memory import paused_gc

PREDICTIONS = Schema("captions", "predictions", "layout", (PREDICTION,), (REFERENCE,))
REFERENCES = Schema("captions", "references", "reference-layout", (REFERENCE,), (PREDICTION,))
_SLICE = 2**12


def read_predictions(source: object, choices: Choices = DEFAULTS) -> Captions:
    """One text for each image or, if `choices` keep several, the same number for each."""
    return read_sides(source, choices, PREDICTIONS)[0]


def read_references(source: object, choices: Choices = DEFAULTS) -> Captions:
    """One or more texts for each image, none blank, in the order that the COCO toolkit has."""
    return read_sides(source, choices, REFERENCES)[0]


def read_pair(
    predictions: object, references: object, choices: Choices = DEFAULTS
) -> tuple[Captions, Captions]:
    """Both sides. Without `references`, the predictions must hold their own."""
    if references is None:
        predicted, expected = read_sides(predictions, choices, PREDICTIONS, REFERENCES)
        return predicted, expected
    predicted = read_predictions(predictions, choices)
    if not same_source(predictions, references):
        return predicted, read_references(references, choices)
    expected = read_references(references, choices.beside(predicted.reading))
    gather.check_two_sides(predicted, expected, "reference")
    return predicted, expected


@paused_gc()
def read_sides(source: object, choices: Choices, *schemas: Schema) -> list[Captions]:
    if hasattr(source, "as_captions"):
        source = source.as_captions()
    if isinstance(source, Captions):
        if len(schemas) > 1:
            raise _no_references(source.source)
        announce(source.reading)
        return [checked(source, schemas[0], choices)]
    reader = Reader(schemas[0], choices)
    name, shards = reader.name(source), []
    questions: dict[str, ImageId] = {}
    for table in reader.tables(source):
        if asks_questions(table, schemas[0], choices):
            asked = map(str, ids_in(table, "question_id"))
            questions.update(zip(asked, ids_in(table, "image"), strict=True))
        else:
            shards.append(sides_in(table, schemas, choices, merge=True))
    if not shards:
        seen = "looks like LLaVA's questions, whose text is the prompt. Give the references too"
        raise InputError(f"{name} {seen}, or pass {option('reference-field', 'text')}")
    found = []
    for schema, parts in zip(schemas, zip(*shards, strict=True), strict=True):
        if schemas == (REFERENCES,) and all(part.positional for part in parts):
            whole = _side_by_side(parts, name)
        else:
            adds = schema is REFERENCES or bool(choices.several)
            whole = gather.merged(parts, name, adds)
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
        columns = Columns(table, schema, choices.beside(sides[0].reading()) if sides else choices)
        if not sides:
            columns.require(role, f"{role.name}s")
        elif table.is_bare or columns.claim(role) in ([], sides[0]["prediction"]):
            raise _no_references(table.source, sides[0].unknown())
        if columns.claim_ids() and len(schemas) > 1 and "id" not in columns.fields:
            columns.table = _without_caption_numbers(table, columns["id"][0])
        check_rivals(columns, role)
        sides.append(columns)
    return [(_predictions if each["prediction"] else _references)(each, merge) for each in sides]


def _no_references(source: str, others: Sequence[str] = ()) -> InputError:
    field = option("reference-field", others[0] if others else "NAME")
    fix = f"Give them with {option('references', 'FILE')}, or name their field with {field}"
    return InputError(f"{source} holds no references beside its predictions. {fix}")


def _predictions(columns: Columns, merge: bool) -> Captions:
    table, fields = columns.table, columns["prediction"]
    if several := columns.choices.several:
        texts, offsets = texts_in(table, fields, PREDICTION)
    else:
        texts, offsets = predictions_in(table, fields), np.arange(len(table) + 1)
    rows = Captions(**gather.row_ids(columns), texts=texts, offsets=offsets)
    if columns.choices.separator != NO_SEPARATOR:
        doubts.check_not_printed(rows, fields[0])
    if not several:
        doubts.check_not_repeated(rows, columns)
    rows = gather.by_image(rows, columns, adds=bool(several)) if merge else rows
    # An image that the file lists may have no prediction.
    return rows if table.images is None else rows.take(np.flatnonzero(np.diff(rows.offsets)))


def _references(columns: Columns, merge: bool) -> Captions:
    columns.check_placeholders("reference")
    texts, offsets = texts_in(columns.table, columns["reference"], REFERENCE)
    separator = columns.choices.separator
    if separator and separator != NO_SEPARATOR:
        if doubts.are_bracketed(texts):
            texts = [text.strip()[1:-1] for text in texts]
        parts = [text.split(separator) for text in texts]
        texts, offsets = list(chain(*parts)), offsets_of(parts)[offsets]
    rows = Captions(**gather.row_ids(columns, separator), texts=texts, offsets=offsets)
    if not separator and len(columns["reference"]) == 1:
        doubts.check_not_words(rows)
    if not separator and len(texts) <= len(rows) and not has_repeats(rows.ids):
        doubts.check_unjoined(rows, plural=plain_name(columns["reference"][0]).endswith("s"))
    return gather.by_image(rows, columns, adds=True) if merge else rows


def _without_caption_numbers(table: Table, field: str) -> Table:
    """Flickr's `name.jpg#0` is a caption of `name.jpg`."""
    parts = (re.fullmatch(f"(.+?){names.CAPTION_NUMBER}", str(c)) for c in table.stored(field))
    images = list(takewhile(is_file_name, (part and part[1] for part in parts)))
    return table.with_columns({field: images}) if len(images) == len(table) else table


def _side_by_side(parts: Sequence[Captions], source: str) -> Captions:
    """Files of references without ids, each with a line for every image."""
    length = max(map(_used_lines, parts))
    if len(parts) == 1 and length == len(parts[0]):
        return replace(parts[0], source=source)
    if any(len(part) < length for part in parts):
        sizes = ", ".join(f"{part.source} has {len(part):,}" for part in parts)
        raise InputError(f"files without ids need one line for each image, but {sizes}")
    parts = [part.take(np.arange(length)) for part in parts]
    return replace(gather.merged(parts, source, adds=True), positional=True)


def _used_lines(part: Captions) -> int:
    """Without the blank ones at the end."""
    count = len(part)
    while count == part.offsets[count] > 0 and not part.texts[count - 1].strip():
        count -= 1
    return count


def checked(captions: Captions, schema: Schema, choices: Choices = DEFAULTS) -> Captions:
    """Drop blank references, and hold every image to its count and the limits."""

    def refuse(faulty: np.ndarray, problem: str) -> None:
        if len(images := np.flatnonzero(faulty)):
            ids = (images + 1).tolist() if captions.positional else captions.take(images).ids
            what = "position" if captions.positional else "image"
            raise InputError(f"{captions.source}, {what} {some(ids)}: {problem}")

    if not len(captions):
        raise InputError(f"{captions.source} holds no captions")
    texts, lengths, has_spaces = captions.texts, {1}, False
    for start in range(0, len(texts), _SLICE):  # In slices, which packed texts unpack once.
        lengths.update(map(len, part := texts[start : start + _SLICE]))
        has_spaces = has_spaces or any(map(str.isspace, part))
    if max(lengths) > CAPTION_CHARACTERS:
        long = offsets_from(np.array([len(text) > CAPTION_CHARACTERS for text in texts]))
        problem = f"a caption is over the limit of {CAPTION_CHARACTERS:,} characters"
        refuse(np.diff(long[captions.offsets]), problem)
    if schema is REFERENCES and (has_spaces or 0 in lengths):
        kept = [bool(text.strip()) for text in texts]
        offsets = offsets_from(np.array(kept, np.int64))[captions.offsets]
        captions = replace(captions, texts=list(compress(texts, kept)), offsets=offsets)
    counts = np.diff(captions.offsets)
    if schema is REFERENCES:
        refuse(counts == 0, "no reference that is not blank. Add one, or remove the image")
    else:
        refuse(counts == 0 if choices.several else counts != 1, "expected one predicted caption")
        if choices.several == "first":
            firsts = captions.items_at(captions.offsets[:-1])
            return replace(captions, **firsts, offsets=np.arange(len(captions) + 1))
        usual = int(np.bincount(counts).argmax())
        refuse(counts != usual, f"the other images have {usual} predictions each. Give all as many")
    problem = f"over the limit of {REFERENCES_PER_IMAGE:,} {schema.source}. Is the id field right?"
    refuse(counts > REFERENCES_PER_IMAGE, problem)
    return captions


def is_uniform(references: Captions) -> bool:
    first = references.row(0)
    return all(references.row(image) == first for image in range(1, len(references)))


def refuse_uniform(references: Ids, text: str, choices: Choices) -> None:
    """One reference for every image is a prompt or a placeholder, unless the user insists."""
    insists = choices.training or choices.reference_layout or "reference" in choices.fields
    if references.reading is None or insists:
        return
    meant = option("reference-layout", references.reading.layout)
    if fields := references.reading.fields.get("reference"):
        meant = option("reference-field", ",".join(fields))
    ways = f"the right field as {option('reference-field', 'NAME')}", f"{meant} if this is meant"
    raise unclear(references.source, f"every image has the same reference, {some([text])}", *ways)
