"""Write prepared splits in the layouts that other tools read."""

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
from annoeval.datasets.export_parts import Part, about, joined
from annoeval.datasets.frames import to_rows
from annoeval.datasets.image_set import Column, stack
from annoeval.datasets.images import coco_folder
from annoeval.datasets.split import Split
from annoeval.errors import InputError, option_name, require
from annoeval.io.write import check_output
from annoeval.ragged import offsets_from
from annoeval.store.files import whole_file
from annoeval.store.mirror import Mirror

_BY_ENDING = {".json": "coco", ".jsonl": "jsonl", ".parquet": "parquet", ".npz": "npz"}
_WORD = re.compile(r"[^\W_]+")
_BOX = ("x", "y", "width", "height")

Images = Sequence[Sequence[Path | None]]  # each split's image files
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


def export(
    splits: Sequence[Split], to: str | Path, layout: str | None = None, images: Images | None = None
) -> int:
    """Given `images`, a file gets their paths and a folder their bytes. Counts the rows."""
    layout = choose_layout(to, layout)
    if len({split.content for split in splits}) > 1:
        raise InputError("splits that are exported together must have the same content")
    parts = [Part(split, images[n] if images else None) for n, split in enumerate(splits)]
    if layout in _FOLDER_WRITERS:
        return _FOLDER_WRITERS[layout](parts, Path(to))
    if Path(to).is_file():
        check_output(to, _own_sources(splits[0]), [Path(to).suffix.lower()])
    with whole_file(to) as staged:
        _FILE_WRITERS[layout](parts, staged)
    return sum(map(len, splits))


def _own_sources(split: Split) -> list[str | Path]:
    """The user's files that the split may be made from."""
    beside_card = (file.beside_card for file in split.card.files.values())
    places = [split.card.origin, *beside_card, *Mirror(split.mirror).paths]
    return [place for place in places if place and Path(place).is_file()]


def _write_coco(parts: Sequence[Part], path: Path) -> None:
    splits = [part.split for part in parts]
    first = splits[0]
    images = [
        {"id": row.pop("image_id"), **row} for part in parts for row in to_rows(part.images())
    ]
    if len({image["id"] for image in images}) < len(images):
        raise InputError("these splits share images, which one COCO file cannot list twice")
    codes = {tag: code for code, tag in enumerate(first.vocabulary, 1)}
    head = {
        "info": {"description": f"{first.card.title}: {', '.join(s.name for s in splits)}"},
        "licenses": [],
        "type": "instances" if codes else "captions",
        "images": images,
        # The caption toolkit's COCO class expects categories only of instances.
        **({"categories": [{"id": c, "name": tag} for tag, c in codes.items()]} if codes else {}),
    }
    rows = (row for split in splits for row in to_rows(split.annotations))

    def annotation(number: int, row: Record) -> Record:
        if "x" in row:
            row["bbox"] = [row.pop(side) for side in _BOX]
        if "tag" in row:
            row["category_id"] = codes[row.pop("tag")]
        return {"id": number, **row}

    _write_json(head, "annotations", map(annotation, count(1), rows), path)


def _write_karpathy(parts: Sequence[Part], path: Path) -> None:
    first = parts[0].split
    if first.kind != "captions":
        raise InputError(f"Karpathy's layout holds captions, not {first.kind}")
    _write_json({"dataset": first.card.name}, "images", _karpathy_images(parts), path)


def _karpathy_images(parts: Sequence[Part]) -> Iterator[Record]:
    imgids, sentids = count(), count()
    for part in parts:
        for row in to_rows(part.columns()):
            imgid = row.get("imgid", next(imgids))
            sentences = [
                {"tokens": _WORD.findall(raw.lower()), "raw": raw, "imgid": imgid, "sentid": number}
                for raw, number in zip(row["captions"], sentids, strict=False)
            ]
            folder = coco_folder(part.split.name, row["file_name"])
            yield {
                "filename": row["file_name"],
                **({"filepath": folder, "cocoid": row["image_id"]} if folder else {}),
                **({"image_path": row["image_path"]} if "image_path" in row else {}),
                "imgid": imgid,
                "split": role(part.split.name),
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


def _write_jsonl(parts: Sequence[Part], path: Path) -> None:
    with path.open("wb") as file:
        for part in parts:
            for row in to_rows(part.columns() | part.name_among(parts)):
                file.write(msgspec.json.encode(row) + b"\n")


def _write_parquet(parts: Sequence[Part], path: Path) -> None:
    require("pyarrow")
    import pyarrow.parquet as pq

    table = joined([part.columns() | part.name_among(parts) for part in parts])
    pq.write_table(table.replace_schema_metadata({"card": about(parts)}), path)


def _write_npz(parts: Sequence[Part], path: Path) -> None:
    splits = [part.split for part in parts]
    first = splits[0]
    if first.kind == "judgements":
        raise InputError(".npz holds captions or tags; export judgements to .jsonl or .parquet")
    columns = stack([part.images() | part.name_among(parts) for part in parts])
    if first.kind == "tags":
        columns["labels"] = np.concatenate([split.multi_hot() for split in splits])
        columns["tags"] = first.vocabulary
        if "difficult" in first.table.items:
            columns["difficult"] = np.concatenate([s.multi_hot(difficult=-1) < 0 for s in splits])
    else:
        columns["captions"] = [text for split in splits for text in split.table.items["caption"]]
        columns["offsets"] = offsets_from(np.concatenate([np.diff(s.offsets) for s in splits]))
    # Text is padded to the longest, which `savez_compressed` would take seconds to squeeze out.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for name, cells in ({"card": np.array(about(parts))} | columns).items():
            with zipped.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, _without_objects(cells))


def _without_objects(cells: Column) -> np.ndarray:
    """NumPy would pickle a column with gaps. As text, a gap is the empty string."""
    if isinstance(cells, list) and not all(isinstance(cell, int | float) for cell in cells):
        return np.array(["" if cell is None else str(cell) for cell in cells])
    return np.asarray(cells)


_FILE_WRITERS: dict[str, Callable[[Sequence[Part], Path], None]] = {
    "coco": _write_coco,
    "karpathy": _write_karpathy,
    "jsonl": _write_jsonl,
    "parquet": _write_parquet,
    "npz": _write_npz,
}
_FOLDER_WRITERS = {"huggingface": write_hub, "webdataset": write_webdataset}
