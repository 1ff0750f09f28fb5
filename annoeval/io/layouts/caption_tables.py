"""Tables of captions that particular sources write, each known by its columns."""

import re
from dataclasses import replace

from annoeval.errors import InputError
from annoeval.io import names
from annoeval.io.cells import is_sure_id, most
from annoeval.io.layout import Document, Layout, unchanged, with_fields
from annoeval.io.table import Table

Rows = Document[Table]
_VIZWIZ_FLAGS = ("is_rejected", "is_precanned")
_VATEX_LANGUAGES = ("enCap", "chCap")


def _is_karpathy(document: Rows) -> bool:
    return {"sentences", "split"} <= set(document.content.names)


def _read_karpathy(document: Rows) -> Table:
    """`dataset_*.json` stands for its test split, unless another is picked."""
    return replace(document.content, by_split="test")


def _is_flickr30k(document: Rows) -> bool:
    return document.content.typed and document.content.has("comment_number", "comment")


def _read_flickr30k(document: Rows) -> Table:
    """In Kaggle's copy, one row lacks the separator between its number and its caption."""
    table = document.content
    number, comment = table.find_all(["comment_number", "comment"])[:2]
    pairs = zip(table[number], table[comment], strict=True)
    mended = [(n or "").lstrip(" 0123456789") if text is None else text for n, text in pairs]
    return table.with_columns({comment: mended})


def _is_vatex(document: Rows) -> bool:
    return document.content.has("videoID") and bool(document.content.find(_VATEX_LANGUAGES))


def _read_vatex(document: Rows) -> Table:
    return with_fields(document.content, reference=document.content.find(_VATEX_LANGUAGES))


def _is_vizwiz(document: Rows) -> bool:
    return bool(document.content.find(_VIZWIZ_FLAGS))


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


def _is_vlmevalkit(document: Rows) -> bool:
    """Its columns need nothing, but its own scores skip the tokenizer."""
    return document.content.has("index", "question", "answer", "prediction")


def _is_llama_factory(document: Rows) -> bool:
    return {"predict", "label"} <= set(document.content.names)


def _read_llama_factory(document: Rows) -> Table:
    return with_fields(document.content, prediction="predict", reference="label")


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
    if table.header or len(table.names) not in (4, 5) or document.numbers_columns:
        return False
    return all(str(cell).isdigit() for cell in table["2"])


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
    ids = [re.sub(r"(#\w+)?#\d+$", "", cell or "") for cell in table["1"]]
    texts = [cell or "" for cell in table["2"]]
    return Table.bare(table.source, texts, ids, numbers=table.numbers, typed=True)


LAYOUTS = (
    Layout("karpathy", Table, _read_karpathy, _is_karpathy),
    Layout("kaggle-flickr30k", Table, _read_flickr30k, _is_flickr30k),
    Layout("vatex", Table, _read_vatex, _is_vatex),
    Layout("vizwiz", Table, _read_vizwiz, _is_vizwiz),
    Layout("llava-questions", Table, unchanged, _is_llava_questions),
    Layout("vlmevalkit", Table, unchanged, _is_vlmevalkit),
    Layout("llama-factory", Table, _read_llama_factory, _is_llama_factory),
    Layout("ms-swift", Table, _read_swift, _is_swift),
    Layout("ofa", Table, _read_ofa, _is_ofa),
    Layout("id-caption", Table, _read_id_and_caption, _is_id_and_caption),
)
