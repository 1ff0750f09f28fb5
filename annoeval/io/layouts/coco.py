"""COCO's annotations, which nocaps and VizWiz share, and other objects that are known by keys."""

from dataclasses import replace
from typing import Any

import numpy as np

from annoeval.errors import InputError, some
from annoeval.io.layout import Document, Layout, is_records, with_fields
from annoeval.io.table import Table

Parts = Document[dict[str, Any]]


def _part(document: Parts, name: str) -> Table | None:
    records: Any = document.content.get(name)
    return Table.of_records(records, f"{document.source}, {name}") if is_records(records) else None


def _is_coco(document: Parts) -> bool:
    annotations = document.content.get("annotations")
    return is_records(annotations) or (annotations == [] and "images" in document.content)


def _read_coco(document: Parts) -> Table:
    rows = _part(document, "annotations") or Table.of_columns({"image_id": []}, document.source)
    images, categories = _part(document, "images"), _part(document, "categories")
    rows = replace(rows, source=document.source, unit="annotation", images=images)
    if document.task != "tags" or categories is None or not rows.has("category_id"):
        return rows
    # An image's tags are the categories of its objects.
    if not categories.has("id", "name"):
        raise categories.error("a category needs an 'id' and a 'name'", "Add them")
    tags = dict(zip(map(str, categories["id"]), categories["name"], strict=True))
    numbers = list(map(str, rows["category_id"]))
    if unknown := set(numbers) - tags.keys():
        raise InputError(f"{document.source} does not list the categories {some(sorted(unknown))}")
    rows = rows.with_columns({"category": [tags[number] for number in numbers]})
    return with_fields(rows, truth="category", prediction="category")


def _is_msr_vtt(document: Parts) -> bool:
    return all(is_records(document.content.get(part)) for part in ("videos", "sentences"))


def _read_msr_vtt(document: Parts) -> Table:
    """`videodatainfo.json`, in which only the list of videos says which split a sentence is in."""
    videos, sentences = (document.table_of(document.content[n]) for n in ("videos", "sentences"))
    if not {"video_id", "split"} <= set(videos.names) or "video_id" not in sentences.names:
        return sentences
    split_of = dict(zip(map(str, videos["video_id"]), videos["split"], strict=True))
    splits = [split_of.get(str(video)) for video in sentences["video_id"]]
    return replace(sentences.with_columns({"split": splits}), by_split="all")


def _is_densecap(document: Parts) -> bool:
    return document.content.keys() == {"opt", "results"} and is_records(document.content["results"])


def _read_densecap(document: Parts) -> Table:
    """`run_model.lua` puts boxes half a pixel further right and down than its evaluator does."""
    table = document.table_of(document.content["results"])
    try:
        boxes = [np.reshape(own, (-1, 4)) - [0.5, 0.5, 0, 0] for own in table["boxes"]]
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{document.source}: expected 'boxes' of four numbers each") from None
    return table.with_columns({"boxes": boxes})


LAYOUTS = (
    Layout("coco", dict, _read_coco, _is_coco),
    Layout("msr-vtt", dict, _read_msr_vtt, _is_msr_vtt, ["captions", "rows"]),
    Layout("densecap", dict, _read_densecap, _is_densecap, ["regions", "rows"]),
)
