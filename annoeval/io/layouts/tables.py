"""Tables that particular sources write, each known by its columns."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from annoeval.errors import InputError
from annoeval.io import names
from annoeval.io.cells import is_list, is_sure_id, lists_in, most, numbers
from annoeval.io.choices import NO_SEPARATOR
from annoeval.io.layout import Document, Layout, for_task, with_fields
from annoeval.io.table import Table

Rows = Document[Table]
_VIZWIZ_FLAGS = ("is_rejected", "is_precanned")
_BY_VIDEO = "lmms-eval scores each YouCook2 video apart and averages; here all clips are one corpus"


def _known(name: str, columns: str = "", roles: Mapping[str, str] = {}, **facts: Any) -> Layout:
    """A table that has these `columns`, where `a|b` is either. Without any, users must name it.

    `roles` are the columns that fill them, and `facts` are further fields of the `Table`.
    """

    def matches(document: Rows) -> bool:
        return all(document.content.find(either.split("|")) for either in columns.split())

    def read(document: Rows) -> Table:
        found = {role: document.content.find(either.split("|")) for role, either in roles.items()}
        return replace(with_fields(document.content, **found), **facts)

    return Layout(name, Table, read, matches if columns else None)


def _is_flickr30k(document: Rows) -> bool:
    return document.content.typed and document.content.has("comment_number", "comment")


def _read_flickr30k(document: Rows) -> Table:
    """In Kaggle's copy, one row lacks the separator between its number and its caption."""
    table = document.content
    number, comment = table.find_all(["comment_number", "comment"])[:2]
    pairs = zip(table[number], table[comment], strict=True)
    mended = [(n or "").lstrip(" 0123456789") if text is None else text for n, text in pairs]
    return table.with_columns({comment: mended})


def _read_vizwiz(document: Rows) -> Table:
    """Its own evaluation drops flagged captions, and images left with none."""
    table = document.content
    flags = zip(*(table[name] for name in table.find_all(_VIZWIZ_FLAGS)), strict=True)
    flagged = [any(str(flag).lower() in ("true", "1") for flag in row) for row in flags]
    if all(flagged):
        raise InputError(f"{table.source}: every caption is marked as rejected or pre-canned")
    if not any(flagged):
        return table
    kept = table.take([row for row, dropped in enumerate(flagged) if not dropped])
    note = f"{table.source}: {sum(flagged):,} rejected or pre-canned captions are left out"
    if (images := table.images) and "id" in images.names and "image_id" in table.names:
        captioned = set(map(str, kept["image_id"]))
        rows = [row for row, image in enumerate(images["id"]) if str(image) in captioned]
        note += f", and with them {len(images) - len(rows):,} images that have no others"
        kept = replace(kept, images=images.take(rows))
    return replace(kept, notes=(note,))


def _is_llava_questions(document: Rows) -> bool:
    """Their `text` is the prompt. They say which image an answer is about."""
    table = document.content
    texts = table.find_all(names.PREDICTED_CAPTIONS + names.REFERENCES + names.CAPTIONS)
    return {"question_id", "image"} <= set(table.names) and texts == ["text"]


def _is_swift(document: Rows) -> bool:
    found = set(document.content.names)
    return {"response", "label", "query"} <= found or {"response", "labels", "messages"} <= found


def _read_swift(document: Rows) -> Table:
    """A row's one image is its id, unless an image is asked about in several rows."""
    table = document.content
    image = table.named("images.0.path") or table.named("images.0")
    if image and len({cell for cell in table[image] if isinstance(cell, str)}) < len(table):
        image = None
    reference = table.find(["labels", "label"])
    return with_fields(table, id=image, prediction="response", reference=reference)


def _is_ofa(document: Rows) -> bool:
    """A row number, the image's id, its references, object labels and the image."""
    table = document.content
    is_headless = not table.header and not document.numbers_columns
    return is_headless and len(table.names) in (4, 5) and all(str(i).isdigit() for i in table["2"])


def _read_ofa(document: Rows) -> Table:
    table = document.content
    references = [(cell or "").split("&&") for cell in table["3"]]
    return Table.bare(table.source, references, table["2"], numbers=table.numbers)


def _is_id_and_caption(document: Rows) -> bool:
    table = document.content
    return list(table.names) == ["1", "2"] and not table.header and not document.numbers_columns


def _read_id_and_caption(document: Rows) -> Table:
    """Oscar's files too, whose second cell is JSON."""
    table = document.content
    if most(" " in (cell or "").strip() and not is_sure_id(cell) for cell in table["1"][:50]):
        return table  # Two captions, so the user must say which is which.
    ids = [re.sub(names.CAPTION_NUMBER, "", cell or "") for cell in table["1"]]
    texts = [cell or "" for cell in table["2"]]
    return Table.bare(table.source, texts, ids, numbers=table.numbers, typed=True)


def _lmms_metrics(document: Rows) -> list[str]:
    """Under each metric's name, lmms-eval logs what that metric was given. CIDEr's comes first."""
    table = document.content
    columns = table.names if "doc_id" in table.names else ()
    found = [n for n in columns if isinstance(table[n][0], Mapping) and "pred" in table[n][0]]
    return sorted(found, key=lambda name: (not name.endswith("CIDEr"), name))


def _read_lmms_eval(document: Rows) -> Table:
    outer, metrics = document.content, _lmms_metrics(document)
    inner = document.table_of(outer[metrics[0]])
    table = outer.without(metrics).with_columns({name: inner[name] for name in inner.names})
    if inner.has("video", "timestamp"):
        table = replace(table, notes=(_BY_VIDEO,))
    # The other tasks, such as RefCOCO, score by row.
    image = inner.find(["image_id", "video_id"]) or "doc_id"
    reference = inner.find(["answer", "instruction"])
    return with_fields(table, id=image, prediction="pred", reference=reference)


def _beside_difficult(document: Rows) -> str | None:
    """The column of tags, in a table that marks VOC's difficult cases."""
    table = document.content
    tags = table.fields.get("truth") or table.find(["tags", "tag"])
    return tags if {"image_id", "difficult"} <= set(table.names) else None


def _read_difficult(document: Rows) -> Table:
    """From a list beside the tags, or a flag in each row. A true tag is 1, a difficult one 0."""
    table, tag = document.content, str(_beside_difficult(document))
    tags, marks = lists_in(table, tag), lists_in(table, "difficult")
    columns: dict[str, list[Any]]
    if all(map(is_list, marks)) and all(map(is_list, tags)):
        pairs = zip(tags, marks, strict=True)
        columns = {tag: [dict.fromkeys(hard, 0) | dict.fromkeys(true, 1) for true, hard in pairs]}
    else:  # A tag is true if any of its objects is not difficult.
        keys = [(str(image), str(own)) for image, own in zip(table["image_id"], tags, strict=True)]
        flags = numbers(marks, table.where, blank=0)
        true = {key for key, flag in zip(keys, flags, strict=True) if not flag}
        columns = {"grade": [int(key in true) for key in keys]}
    table = table.without(["difficult"]).with_columns(columns)
    return replace(with_fields(table, truth=tag), coding="voc")


def _is_flickr8k(document: Rows) -> bool:
    table = document.content
    return not table.header and len(table.names) == 5 and "#" in str(table["2"][0])


def _read_flickr8k(document: Rows) -> Table:
    """Three experts' grades from 1 to 4, or the crowd's share and then its two counts."""
    table = document.content
    experts = {cell for name in "345" for cell in table[name]} <= set("1234")
    grades = ["grade_1", "grade_2", "grade_3"] if experts else ["share_yes"]
    columns = {name: table[str(at)] for at, name in enumerate(["image", "caption_id", *grades], 1)}
    return Table.of_columns(columns, table.source, table.numbers, typed=True)


_OF_CAPTIONS = (
    _known("karpathy", "sentences split", by_split="test"),
    _known("vatex", "videoID enCap|chCap", {"reference": "enCap|chCap"}),
    _known("llama-factory", "predict label", {"prediction": "predict", "reference": "label"}),
    # Its columns need nothing, but its own scores skip the tokenizer.
    _known("vlmevalkit", "index question answer prediction"),
    Layout("kaggle-flickr30k", Table, _read_flickr30k, _is_flickr30k),
    Layout("vizwiz", Table, _read_vizwiz, lambda d: d.content.find(_VIZWIZ_FLAGS)),
    Layout("llava-questions", Table, lambda d: d.content, _is_llava_questions),
    Layout("ms-swift", Table, _read_swift, _is_swift),
    Layout("ofa", Table, _read_ofa, _is_ofa),
    Layout("id-caption", Table, _read_id_and_caption, _is_id_and_caption),
    Layout("lmms-eval", Table, _read_lmms_eval, _lmms_metrics),
)
_NIH = {"id": "Image_Index", "truth": "Finding_Labels"}  # Its other columns describe the patient.
_OPEN_IMAGES = "ImageID Source LabelName Confidence"
_OF_TAGS = (
    _known("nih", " ".join(_NIH.values()), _NIH, separator="|"),
    # A confidence of 1 or 0 is verified, and any other pair is not.
    _known("open-images", _OPEN_IMAGES, coding="open-images", separator=NO_SEPARATOR),
    _known("kaggle", separator=" "),  # No header tells its two tags from `traffic light`.
    _known("matrix"),  # Each cell is a row of a matrix.
    _known("tag-lists"),  # Each cell lists tags' numbers.
    _known("wide"),  # Each column is a tag.
    Layout("difficult", Table, _read_difficult, _beside_difficult),
)
LAYOUTS = (
    _known("table"),  # Naming it rules out the layouts of particular sources.
    *for_task("captions", _OF_CAPTIONS),
    *for_task("tags", _OF_TAGS),
    Layout("flickr8k", Table, _read_flickr8k, _is_flickr8k, ["judgements"]),
)
