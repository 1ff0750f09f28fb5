"""A reader for each `format` that the cards name: the members of a source to an ImageSet."""

import csv
import html
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import PurePosixPath
from typing import IO

import msgspec
import numpy as np

from annoeval.datasets import coco, genome, msrc
from annoeval.datasets.image_set import Column, Columns, ImageSet, owners_of
from annoeval.errors import some
from annoeval.records import ImageId, id_key
from annoeval.store.archives import Members

_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d+);")


def image_id(name: str) -> ImageId:
    """A file name without folder and ending, as a number if it is one."""
    return id_key(_file_name(name))


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].strip()


def _lines(file: IO[bytes]) -> list[str]:
    text = file.read().decode("utf-8-sig").replace("\r", "")
    return [line for line in text.split("\n") if line.strip()]


def _named(names: Iterable[str]) -> Columns:
    paths = list(names)
    ids = list(map(image_id, paths))
    if len(set(ids)) < len(set(paths)):
        uses = Counter(map(image_id, set(paths)))
        alike = [path for path, key in zip(paths, ids, strict=True) if uses[key] > 1]
        raise ValueError(f"without folders and endings, these names are one id: {some(alike)}")
    return {"image_id": ids, "file_name": list(map(_file_name, paths))}


def _by_name(names: list[str], **items: Column) -> ImageSet:
    table = ImageSet.of_rows(names, **items)
    return ImageSet(_named(table.images["image_id"]), table.owners, items)


def _grouped(names: Iterable[str], column: str, groups: list[list[str]]) -> ImageSet:
    return ImageSet(_named(names), owners_of([*map(len, groups)]), {column: [*chain(*groups)]})


def name_list(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    return ImageSet(_named(_lines(file)))


def first_words(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    return ImageSet(_named(line.split()[0] for line in _lines(file)))


def id_list(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    return ImageSet({"image_id": list(map(int, _lines(file)))})


def json_ids(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    ids = msgspec.json.decode(file.read(), type=list[int] | dict[str, list[int]])
    if isinstance(ids, list):
        return ImageSet({"image_id": ids})
    parts = [part for part, listed in ids.items() for _ in listed]
    return ImageSet({"image_id": [key for listed in ids.values() for key in listed], "part": parts})


def vocabulary(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    tags = [line.strip() for line in _lines(file)]
    if twice := [tag for tag, count in Counter(tags).items() if count > 1]:
        raise ValueError(f"it lists {some(twice)} twice")
    return ImageSet({"image_id": []}, vocabulary=tags)


def token_file(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    rows = [line.partition("\t") for line in _lines(file)]
    return _by_name([row[0].rpartition("#")[0] for row in rows], caption=[row[2] for row in rows])


def two_columns(column: str, path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    text = io.StringIO(file.read().decode("utf-8-sig"), newline="")
    header, *rows = filter(None, csv.reader(text))
    if header[1:] != [column]:
        raise ValueError(f"its first line must be image,{column}")
    for row in rows:
        if len(row) != 2:
            raise ValueError(f"the row of {row[0]!r} has {len(row)} cells; quote any comma")
    return _by_name([row[0] for row in rows], **{column: [row[1] for row in rows]})


def kaggle_pipes(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    rows = re.findall(r"(?m)^(\d+\.jpg)\| \d(?:\| | +)(.*)", "\n".join(_lines(file)))
    return _by_name([row[0] for row in rows], caption=[row[1] for row in rows])


def lists_by_name(column: str, path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    groups = msgspec.json.decode(file.read(), type=dict[str, list[str]])
    return _grouped(groups, column, list(groups.values()))


class _Sentence(msgspec.Struct, gc=False):
    raw: str


class _KarpathyImage(msgspec.Struct, gc=False):
    filename: str
    split: str
    sentences: list[_Sentence]


class _Karpathy(msgspec.Struct):
    images: list[_KarpathyImage]


def karpathy_test(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    listed = msgspec.json.decode(file.read(), type=_Karpathy).images
    images = [image for image in listed if image.split == "test"]
    groups = [[sentence.raw for sentence in image.sentences] for image in images]
    return _grouped((image.filename for image in images), "caption", groups)


def nocaps_corpus(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    rows = msgspec.json.decode(file.read())
    table = _grouped((row["image_id"] for row in rows), "caption", [row["caption"] for row in rows])
    table.images["domain"] = [row["split"].replace("_", "-") for row in rows]  # as the authors do
    return table


def judgements(columns: dict[str, type], path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    names, caption_ids, *cells = zip(*(line.split("\t") for line in _lines(file)), strict=True)
    values = {
        name: np.array(list(map(kind, column)), np.float64 if kind is float else np.int32)
        for (name, kind), column in zip(columns.items(), cells, strict=True)
    }
    return _by_name(list(names), caption_id=list(caption_ids), **values)


def tag_samples(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    samples = msgspec.json.decode(file.read())["samples"]
    labels = [sample["image_labels"] for sample in samples]
    return _grouped((sample["image_name"] for sample in samples), "tag", labels)


def tag_members(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    """The numbers of the images that have the tag which the file is named for."""
    ids = list(map(int, _lines(file)))
    return ImageSet.of_rows(ids, tag=[path.stem] * len(ids))


def mulan(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    lines = _lines(file)
    names = [line.split()[1] for line in lines if line.startswith("@attribute")]
    rows = lines[lines.index("@data") + 1 :]
    matrix = np.zeros((len(rows), len(names)), np.uint8)
    for row, line in enumerate(rows):
        matrix[row, list(map(int, re.findall(r"(\d+) 1\b", line)))] = 1
    width = sum(name.startswith("Cluster") for name in names)
    ids = [f"{path.name.split('-')[1]}-{row}" for row in range(len(rows))]
    images = {"image_id": ids, "features": matrix[:, :width]}
    return ImageSet.of_matrix(images, names[width:], matrix[:, width:])


def nus_list(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    # The folder stays in the id, since nothing promises that file names differ across folders.
    names = [line.strip().replace("\\", "/") for line in _lines(file)]
    return ImageSet({"image_id": [name.removesuffix(".jpg") for name in names], "file_name": names})


def _by_class(found: Members, pattern: str, count: int) -> tuple[list[str], np.ndarray]:
    """From a file of numbers for each class: their names, and the numbers with a column each."""
    files = {}
    for path, file in found:
        if named := re.fullmatch(pattern, path.name):
            text = io.StringIO(file.read().decode("utf-8-sig"))
            files[named[1]] = np.loadtxt(text, np.int32, ndmin=2)
    if len(files) != count:
        raise ValueError(f"{len(files)} files are named like {pattern}, not {count}")
    names = sorted(files)
    return names, np.stack([files[name].T for name in names], axis=-1)


def nus_labels(part: str, found: Members) -> ImageSet:
    names, (flags,) = _by_class(found, rf"Labels_(\w+)_{part}\.txt", 81)
    # Only 1 is a positive: one line of the lake file holds a stray negative number.
    return ImageSet.of_matrix({"row": range(len(flags))}, names, flags == 1)


def voc(part: str, found: Members) -> ImageSet:
    """In CLASS_PART.txt, an image is flagged 1 (present), -1 (absent) or 0 (difficult)."""
    names, (ids, flags) = _by_class(found, rf"([a-z]+)_{part}\.txt", 20)
    if (ids != ids[:, :1]).any():
        raise ValueError(f"the class files for {part} list different images")
    tagged = ImageSet.of_matrix({"image_id": ids[:, 0].tolist()}, names, flags >= 0)
    tagged.items["difficult"] = flags[flags >= 0] == 0
    return tagged


def iapr(found: Members) -> ImageSet:
    # Not an XML parser: the files declare no encoding, and need not be well formed.
    texts = {}
    for path, file in found:
        if path.suffix in (".eng", ".ger") and path.stem.isdecimal():
            text = re.search(r"(?s)<DESCRIPTION>(.*?)</DESCRIPTION>", file.read().decode("latin-1"))
            if text and text[1].strip():
                texts[int(path.stem)] = _ENTITY.sub(lambda m: html.unescape(m[0]), text[1].strip())
    return ImageSet.of_rows(list(texts), caption=list(texts.values()))


def _single(reader: Callable[[PurePosixPath, IO[bytes]], ImageSet], found: Members) -> ImageSet:
    tables = [reader(path, file) for path, file in found]
    if len(tables) != 1:
        raise ValueError(f"{len(tables)} members have its name")
    return tables[0]


_FILE_READERS: dict[str, Callable[[PurePosixPath, IO[bytes]], ImageSet]] = {
    "names": name_list,
    "first-words": first_words,
    "ids": id_list,
    "json-ids": json_ids,
    "vocabulary": vocabulary,
    "synonyms": vocabulary,  # Commas part the words for one tag.
    "token": token_file,
    "captions-csv": partial(two_columns, "caption"),
    "tags-csv": partial(two_columns, "tag"),
    "kaggle-pipes": kaggle_pipes,
    "captions-by-name": partial(lists_by_name, "caption"),
    "tags-by-name": partial(lists_by_name, "tag"),
    "karpathy-test": karpathy_test,
    "nocaps-corpus": nocaps_corpus,
    "expert-grades": partial(judgements, {"grade_1": int, "grade_2": int, "grade_3": int}),
    "crowd-votes": partial(judgements, {"share_yes": float, "yes": int, "no": int}),
    "coco-captions": coco.captions,
    "coco-instances": coco.instances,
    "tag-samples": tag_samples,
    "tag-members": tag_members,
    "mulan": mulan,
    "nus-list": nus_list,
    "genome-images": genome.images,
    "genome-paragraphs": genome.paragraphs,
    "genome-regions": genome.regions,
    "genome-objects": genome.objects,
    "genome-attributes": genome.attributes,
    "genome-relationships": genome.relationships,
}
READERS: dict[str, Callable[[Members], ImageSet]] = {
    **{name: partial(_single, reader) for name, reader in _FILE_READERS.items()},
    "nus-train-labels": partial(nus_labels, "Train"),
    "nus-test-labels": partial(nus_labels, "Test"),
    **{f"voc-{part}": partial(voc, part) for part in ("train", "val", "trainval", "test")},
    "msrc": msrc.tags,
    "iapr": iapr,
}
