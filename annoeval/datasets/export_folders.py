"""The layouts that are folders and hold the images: Hugging Face's, and WebDataset's."""

import io
import json
import re
import shutil
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import msgspec

from annoeval.datasets import frames
from annoeval.datasets.cards import role
from annoeval.datasets.export_parts import Part, joined
from annoeval.datasets.images import image_paths
from annoeval.datasets.split import Split
from annoeval.errors import InputError, require

if TYPE_CHECKING:
    import pyarrow

_BATCH = 1000  # images in a shard or a row group
_OURS = re.compile(r"README\.md|data(/\w+-00000-of-00001\.parquet)?|[\w-]+-\d{6}\.tar")


def write_hub(parts: Sequence[Part], target: Path) -> int:
    splits = [part.split for part in parts]
    names = [{"val": "validation"}.get(role(s.name), role(s.name)) for s in splits]
    if len(set(names)) < len(names):
        names = [split.name.replace("-", "_") for split in splits]
    tables = [frames.by_image(split.table, split.kind, tag_ids=True) for split in splits]
    rows = joined(tables).select(list(tables[0]))
    files = [part.files or _cached_images(part.split) for part in parts]
    has_images = any(map(any, files))
    features = frames.hub_features(splits[0].vocabulary, image=has_images)
    with _whole_folder(target, parts) as staged:
        (staged / "data").mkdir()
        start = 0
        for name, paths in zip(names, files, strict=True):
            table = rows.slice(start, len(paths)).replace_schema_metadata(features)
            shard = staged / "data" / f"{name}-00000-of-00001.parquet"
            _write_parquet(table, paths if has_images else [], shard)
            start += len(paths)
    return start


def _cached_images(split: Split) -> list[Path | None]:
    if "file_name" not in split.table.images:
        return [None] * len(split)
    paths = image_paths(split.card, split.table.images["file_name"])
    return [path if path.exists() else None for path in paths]


def _write_parquet(table: "pyarrow.Table", images: Sequence[Path | None], path: Path) -> None:
    require("pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    if not images:
        return pq.write_table(table, path)
    image = pa.field("image", pa.struct({"bytes": pa.binary(), "path": pa.string()}))
    with pq.ParquetWriter(path, table.schema.append(image)) as writer:
        for start in range(0, len(images), _BATCH):
            batch = images[start : start + _BATCH]
            cells = [file and {"bytes": file.read_bytes(), "path": file.name} for file in batch]
            rows = table.slice(start, _BATCH)
            writer.write_table(rows.append_column(image, pa.array(cells, image.type)))


def write_webdataset(parts: Sequence[Part], target: Path) -> int:
    count = 0
    with _whole_folder(target, parts) as staged:
        for part in parts:
            samples, number = _samples(part), 0
            while shard := list(islice(samples, _BATCH)):
                _write_tar(shard, staged / f"{part.split.name}-{number:06}.tar")
                number += 1
                count += len(shard)
    return count


def _samples(part: Part) -> Iterator[dict[str, bytes | Path]]:
    """Each one's members. A sample without its image would stop a loader, so it is left out."""
    split = part.split
    rows = frames.to_rows(frames.by_image(split.table, split.kind, tag_ids=True))
    for number, row in enumerate(rows):
        key = f"{split.name}-{number:06}"  # An id may hold a dot, which would end the key.
        members: dict[str, bytes | Path] = {f"{key}.json": msgspec.json.encode(row)}
        if "captions" in row:
            members[f"{key}.txt"] = "".join(row["captions"][:1]).encode()
        if part.files is not None:
            if (file := part.files[number]) is None:
                continue
            members[key + (file.suffix.lower() or ".jpg")] = file
        yield members


def _write_tar(samples: list[dict[str, bytes | Path]], path: Path) -> None:
    with tarfile.open(path, "w") as tar:
        for members in samples:
            for name, content in members.items():
                data = content.read_bytes() if isinstance(content, Path) else content
                entry = tarfile.TarInfo(name)  # dated 1970, so that equal content gives equal bytes
                entry.size = len(data)
                tar.addfile(entry, io.BytesIO(data))


@contextmanager
def _whole_folder(target: Path, parts: Sequence[Part]) -> Iterator[Path]:
    """Yield a folder with the card in it. It takes the place of `target` if the block succeeds."""
    readme = _readme(parts).encode()
    if target.exists() and not (target.is_dir() and _replaceable(target, readme)):
        raise InputError(
            f"{target} holds other files: give a new or empty folder. Splits that are to share a "
            "folder must be exported together"
        )
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
        staged = Path(scratch) / "new"
        staged.mkdir()
        (staged / "README.md").write_bytes(readme)
        yield staged
        if target.exists():
            shutil.move(target, Path(scratch) / "old")
        staged.rename(target)


def _readme(parts: Sequence[Part]) -> str:
    """With the header that Hugging Face's hub reads."""
    card, kind = parts[0].split.card, parts[0].split.kind
    task = "image-classification" if kind == "tags" else "image-to-text"
    header = f"---\npretty_name: {json.dumps(card.title)}\ntask_categories: [{task}]\n---"
    defects = "\n".join(f"- {defect}" for defect in card.defects)
    sections = {"Licence": card.licence, "Citation": card.citation, "Known defects": defects}
    made = "\n".join(f"- {s.name}:{s.content}, fingerprint {s.fingerprint}" for s, _ in parts)
    facts = [f"## {title}\n\n{text}" for title, text in sections.items() if text]
    blocks = [header, f"# {card.title}", card.description, "Exported by annoeval.", made, *facts]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _replaceable(folder: Path, readme: bytes) -> bool:
    """It is empty, or holds an unedited export of these very splits and nothing else."""
    names = {path.relative_to(folder).as_posix() for path in folder.rglob("*")}
    same = "README.md" in names and (folder / "README.md").read_bytes() == readme
    return not names or (same and all(map(_OURS.fullmatch, names)))
