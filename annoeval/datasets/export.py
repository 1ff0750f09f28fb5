"""Write prepared splits in the layouts that other tools read."""

import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from annoeval.datasets.cards import role
from annoeval.datasets.export_folders import write_hub, write_webdataset
from annoeval.datasets.frames import by_image, to_arrow, to_rows
from annoeval.datasets.image_set import Column, Columns, ImageSet
from annoeval.datasets.images import Files, coco_folder
from annoeval.datasets.split import Split
from annoeval.errors import InputError, option_name
from annoeval.io.write import check_output
from annoeval.store.files import whole_file
from annoeval.store.mirror import Mirror

_BY_ENDING = {".json": "coco", ".jsonl": "jsonl", ".parquet": "parquet", ".npz": "npz"}
_WORD = re.compile(r"[^\W_]+")
_BOX = ("x", "y", "width", "height")

Record = dict[str, Any]


def choose_layout(to: str | Path, layout: str | None) -> str:
    """By default the ending decides."""
    is_folder = Path(to).is_dir() or str(to).endswith("/")
    ending = "" if is_folder else Path(to).suffix.lower()
    layout = layout or (_BY_ENDING.get(ending) if ending else "huggingface")
    if layout is None:
        endings = ", ".join(_BY_ENDING)
        raise InputError(f"{to}: end the name in one of {endings}, or give {option_name('format')}")
    if is_folder and layout in _FILE_WRITERS:
        raise InputError(f"{to} is a folder: give the name of a file")
    return layout


def export(splits: Sequence[Split], to: Path, layout: str, files: Sequence[Files] | None) -> int:
    """Given each split's image `files`, a file gets their paths and a folder their bytes.

    Returns the number of images.
    """
    if len({(split.content, *split.table.items) for split in splits}) > 1:
        raise InputError("splits that are exported together must have the same content")
    if layout in _FOLDER_WRITERS:
        return _FOLDER_WRITERS[layout](splits, files, to)
    if to.is_file():
        sources = [*splits[0].card.own_files(), *Mirror(splits[0].mirror).paths]
        check_output(to, filter(Path.is_file, sources), [to.suffix.lower()])
    table = ImageSet.joined([split.table for split in splits])
    if files:
        table.images["image_path"] = [file and str(file) for own in files for file in own]
    with whole_file(to) as staged:
        _FILE_WRITERS[layout](splits, table, staged)
    return len(table)


def _write_coco(splits: Sequence[Split], table: ImageSet, path: Path) -> None:
    images = [{"id": row.pop("image_id"), **row} for row in to_rows(table.images)]
    if len({image["id"] for image in images}) < len(images):
        raise InputError("these splits share images, which one COCO file cannot list twice")
    codes = {tag: code for code, tag in enumerate(table.vocabulary, 1)}
    head = {
        "info": {"description": f"{splits[0].card.title}: {', '.join(s.name for s in splits)}"},
        "licenses": [],
        "type": "instances" if codes else "captions",
        "images": images,
        # The caption toolkit's COCO class expects categories only of instances.
        **({"categories": [{"id": c, "name": tag} for tag, c in codes.items()]} if codes else {}),
    }

    def annotation(number: int, row: Record) -> Record:
        if "x" in row:
            row["bbox"] = [row.pop(side) for side in _BOX]
        if "tag" in row:
            row["category_id"] = codes[row.pop("tag")]
        return {"id": number, **row}

    rows = (row for split in splits for row in to_rows(split.annotations))
    _write_json(head, "annotations", map(annotation, count(1), rows), path)


def _write_karpathy(splits: Sequence[Split], table: ImageSet, path: Path) -> None:
    if splits[0].kind != "captions":
        raise InputError(f"Karpathy's layout holds captions, not {splits[0].kind}")
    rows = to_rows(by_image(table, "captions") | {"split": _names(splits)})
    _write_json({"dataset": splits[0].card.name}, "images", _karpathy_images(rows), path)


def _karpathy_images(rows: Iterable[Record]) -> Iterator[Record]:
    sentids = count()
    for place, row in enumerate(rows):
        imgid = place if row.get("imgid") is None else row["imgid"]
        sentences = [
            {"tokens": _WORD.findall(raw.lower()), "raw": raw, "imgid": imgid, "sentid": number}
            for raw, number in zip(row["captions"], sentids, strict=False)
        ]
        folder = coco_folder(row["split"], row["file_name"])
        yield {
            "filename": row["file_name"],
            **({"filepath": folder, "cocoid": row["image_id"]} if folder else {}),
            **({"image_path": row["image_path"]} if "image_path" in row else {}),
            "imgid": imgid,
            "split": role(row["split"]),
            "sentids": [sentence["sentid"] for sentence in sentences],
            "sentences": sentences,
        }


def _write_json(head: Record, key: str, records: Iterable[Record], path: Path) -> None:
    """An object whose last field is a list that is never whole in memory."""
    with path.open("wb") as file:
        file.write(msgspec.json.encode(head | {key: []}).removesuffix(b"]}"))
        for number, record in enumerate(records):
            file.write((b"," if number else b"") + msgspec.json.encode(record))
        file.write(b"]}\n")


def _write_jsonl(splits: Sequence[Split], table: ImageSet, path: Path) -> None:
    rows = to_rows(by_image(table, splits[0].kind) | _told_apart(splits))
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(row) + b"\n" for row in rows)


def _write_parquet(splits: Sequence[Split], table: ImageSet, path: Path) -> None:
    rows = to_arrow(by_image(table, splits[0].kind) | _told_apart(splits))
    import pyarrow.parquet as pq

    pq.write_table(rows.replace_schema_metadata({"card": _about(splits)}), path)


def _write_npz(splits: Sequence[Split], table: ImageSet, path: Path) -> None:
    columns = {"card": np.array(_about(splits))} | table.images | _told_apart(splits)
    if splits[0].kind == "captions":
        columns |= {"captions": table.items["caption"], "offsets": table.offsets()}
    elif splits[0].kind == "tags":
        columns["labels"] = np.concatenate([split.multi_hot() for split in splits])
        columns["tags"] = table.vocabulary
        if "difficult" in table.items:
            columns["difficult"] = np.concatenate([s.multi_hot(difficult=-1) < 0 for s in splits])
    else:
        raise InputError(".npz holds captions or tags; export judgements to .jsonl or .parquet")
    # Text is padded to the longest, which `savez_compressed` would take seconds to squeeze out.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for name, cells in columns.items():
            with zipped.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, _without_objects(cells))


def _without_objects(cells: Column) -> np.ndarray:
    """NumPy would pickle a column with gaps. As text, a gap is the empty string."""
    if isinstance(cells, list) and not all(isinstance(cell, int | float) for cell in cells):
        return np.array(["" if cell is None else str(cell) for cell in cells])
    return np.asarray(cells)


def _names(splits: Sequence[Split]) -> list[str]:
    """The split of each image."""
    return [split.name for split in splits for _ in range(len(split))]


def _told_apart(splits: Sequence[Split]) -> Columns:
    return {"split": _names(splits)} if len(splits) > 1 else {}


def _about(splits: Sequence[Split]) -> str:
    """The card's facts and each split's fingerprint, as JSON."""
    names = ("name", "title", "description", "licence", "citation")
    facts = {name: getattr(splits[0].card, name) for name in names}
    fingerprints = {split.name: split.fingerprint for split in splits}
    return json.dumps(facts | {"content": splits[0].content, "fingerprints": fingerprints})


_FILE_WRITERS: dict[str, Callable[[Sequence[Split], ImageSet, Path], None]] = {
    "coco": _write_coco,
    "karpathy": _write_karpathy,
    "jsonl": _write_jsonl,
    "parquet": _write_parquet,
    "npz": _write_npz,
}
_FOLDER_WRITERS = {"huggingface": write_hub, "webdataset": write_webdataset}
