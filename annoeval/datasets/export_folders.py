"""The layouts that are folders and hold the images: Hugging Face's, and WebDataset's."""

import io
import json
import re
import shutil
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from annoeval.datasets import frames
from annoeval.datasets.cards import role
from annoeval.datasets.image_set import ImageSet
from annoeval.datasets.images import Files, image_paths
from annoeval.datasets.split import Split
from annoeval.errors import InputError

_BATCH = 1000  # images in a shard or a row group
_OURS = re.compile(r"README\.md|data(/\w+-00000-of-00001\.parquet)?|[\w-]+-\d{6}\.tar")


def write_hub(splits: Sequence[Split], files: Sequence[Files] | None, target: Path) -> int:
    names = [{"val": "validation"}.get(role(s.name), role(s.name)) for s in splits]
    if len(set(names)) < len(names):
        names = [split.name.replace("-", "_") for split in splits]
    table = ImageSet.joined([split.table for split in splits])  # so that all have one schema
    rows = frames.to_arrow(frames.by_image(table, splits[0].kind, tag_ids=True))
    import pyarrow as pa
    import pyarrow.parquet as pq

    files = files or list(map(_cached_images, splits))
    has_images = any(map(any, files))
    rows = rows.replace_schema_metadata(frames.hub_features(table.vocabulary, image=has_images))
    image = pa.field("image", pa.struct({"bytes": pa.binary(), "path": pa.string()}))
    with _whole_folder(target, splits) as staged:
        (staged / "data").mkdir()
        for name, paths in zip(names, files, strict=True):
            own, rows = rows[: len(paths)], rows[len(paths) :]
            shard = staged / "data" / f"{name}-00000-of-00001.parquet"
            if not has_images:
                pq.write_table(own, shard)
                continue
            with pq.ParquetWriter(shard, own.schema.append(image)) as writer:
                for start in range(0, len(paths), _BATCH):
                    batch = slice(start, start + _BATCH)
                    cells = pa.array(map(_image_cell, paths[batch]), image.type)
                    writer.write_table(own[batch].append_column(image, cells))
    return len(table)


def _cached_images(split: Split) -> Files:
    if "file_name" not in split.table.images:
        return [None] * len(split)
    paths = image_paths(split.card, split.table.images["file_name"])
    return [path if path.exists() else None for path in paths]


def _image_cell(file: Path | None) -> dict[str, bytes | str] | None:
    return {"bytes": file.read_bytes(), "path": file.name} if file else None


def write_webdataset(splits: Sequence[Split], files: Sequence[Files] | None, target: Path) -> int:
    count = 0
    with _whole_folder(target, splits) as staged:
        for place, split in enumerate(splits):
            samples = enumerate(_samples(split, files[place] if files else None))
            for shard, batch in groupby(samples, lambda sample: sample[0] // _BATCH):
                with tarfile.open(staged / f"{split.name}-{shard:06}.tar", "w") as tar:
                    for _, members in batch:
                        _add_members(tar, members)
                        count += 1
    return count


def _samples(split: Split, files: Files | None) -> Iterator[dict[str, bytes]]:
    """Each one's members. A sample without its image would stop a loader, so it is left out."""
    rows = frames.to_rows(frames.by_image(split.table, split.kind, tag_ids=True))
    for number, row in enumerate(rows):
        key = f"{split.name}-{number:06}"  # An id may hold a dot, which would end the key.
        members = {f"{key}.json": msgspec.json.encode(row)}
        if "captions" in row:
            members[f"{key}.txt"] = "".join(row["captions"][:1]).encode()
        if files is None:
            yield members
        elif file := files[number]:
            yield members | {key + (file.suffix.lower() or ".jpg"): file.read_bytes()}


def _add_members(tar: tarfile.TarFile, members: dict[str, bytes]) -> None:
    for name, data in members.items():
        entry = tarfile.TarInfo(name)  # dated 1970, so that equal content gives equal bytes
        entry.size = len(data)
        tar.addfile(entry, io.BytesIO(data))


@contextmanager
def _whole_folder(target: Path, splits: Sequence[Split]) -> Iterator[Path]:
    """Yield a folder with the card in it. It takes the place of `target` if the block succeeds."""
    readme = _readme(splits).encode()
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


def _readme(splits: Sequence[Split]) -> str:
    """With the header that Hugging Face's hub reads."""
    card, kind = splits[0].card, splits[0].kind
    task = "image-classification" if kind == "tags" else "image-to-text"
    header = f"---\npretty_name: {json.dumps(card.title)}\ntask_categories: [{task}]\n---"
    defects = "\n".join(f"- {defect}" for defect in card.defects)
    sections = {"Licence": card.licence, "Citation": card.citation, "Known defects": defects}
    made = "\n".join(f"- {s.name}:{s.content}, fingerprint {s.fingerprint}" for s in splits)
    facts = [f"## {title}\n\n{text}" for title, text in sections.items() if text]
    blocks = [header, f"# {card.title}", card.description, "Exported by annoeval.", made, *facts]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _replaceable(folder: Path, readme: bytes) -> bool:
    """It is empty, or holds an unedited export of these very splits and nothing else."""
    names = {path.relative_to(folder).as_posix() for path in folder.rglob("*")}
    same = "README.md" in names and (folder / "README.md").read_bytes() == readme
    return not names or (same and all(map(_OURS.fullmatch, names)))
