"""MSR-VTT's `videodatainfo.json`."""

from dataclasses import replace
from typing import Any

from annoeval.io.layout import Document, Layout, is_records
from annoeval.io.table import Table


def _is_msr_vtt(document: Document[dict[str, Any]]) -> bool:
    return all(is_records(document.content.get(part)) for part in ("videos", "sentences"))


def _read_msr_vtt(document: Document[dict[str, Any]]) -> Table:
    """Only the list of videos says which split a sentence is in."""
    videos = Table.of_records(document.content["videos"], f"{document.source}, videos")
    sentences = Table.of_records(document.content["sentences"], document.source)
    if not {"video_id", "split"} <= set(videos.names) or "video_id" not in sentences.names:
        return sentences
    split_of = dict(zip(map(str, videos["video_id"]), videos["split"], strict=True))
    splits = [split_of.get(str(video)) for video in sentences["video_id"]]
    return replace(sentences.with_columns({"split": splits}), by_split="all")


LAYOUTS = (Layout("msr-vtt", dict, _read_msr_vtt, _is_msr_vtt),)
