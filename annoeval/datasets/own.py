"""Split a user's own file by image."""

import filecmp
import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from annoeval.datasets.own_rows import Rows
from annoeval.datasets.seeded import Shares, assign, stratify
from annoeval.errors import InputError, some
from annoeval.io.choices import Choices
from annoeval.io.names import CAPTION_NUMBER
from annoeval.io.write import check_output, output_file
from annoeval.records import ImageId, id_key

_CAPTION_NUMBER = re.compile(CAPTION_NUMBER)
_MOST_PATHS_PER_NAME = 4  # on average. Past this, it is the folders that tell images apart.

KeyOf = Callable[[object], str]


def split_file(
    path: str,
    folder: str,
    shares: Shares,
    seed: int,
    *,
    choices: Choices,
    by_tags: bool,
    by_path: bool,
    keep: str | None,
) -> list[dict[str, object]]:
    """Write a file for each part, and say what each got. `keep` is an earlier split's folder."""
    rows = Rows(path, choices)
    if not rows.images:
        raise InputError(f"{path} holds no images")
    key_of = _path if by_path else _name
    key_by_image = {image: key_of(image) for image in rows.images}
    keys = set(key_by_image.values())
    _check_names(path, rows.images, keys)
    earlier = [Path(keep, name + rows.ending) for name in shares] if keep else []
    kept = _kept(earlier, choices, key_of)
    if by_tags:
        parts = stratify(_tags(path, choices, keys, key_of), shares, seed, kept)
    else:
        parts = assign(keys, shares, seed) | kept
    report: list[dict[str, object]] = []
    with ExitStack() as staging:  # No part appears unless all were written.
        for name in shares:
            target = Path(folder, name + rows.ending)
            check_output(target, [path], [rows.ending])
            chosen = {image for image, key in key_by_image.items() if parts[key] == name}
            staged = staging.enter_context(output_file(target))
            rows.write(chosen, staged)
            if target.exists() and not filecmp.cmp(target, staged, shallow=False):
                raise InputError(f"{target} exists and differs; delete it, or choose another --to")
            images = len(set(map(_path, chosen)))
            report.append({"part": name, "images": images, "file": str(target)})
    return report


def _path(image: object) -> str:
    """The image as it is spelled, without a caption's number as in `NAME#0`."""
    return _CAPTION_NUMBER.sub("", str(image)).replace("\\", "/")


def _name(image: object) -> str:
    """One key however the image is spelled."""
    return str(id_key(_path(image)))


def _check_names(source: str, images: Iterable[ImageId], keys: set[str]) -> None:
    paths = set(map(_path, images))
    if len(paths) > _MOST_PATHS_PER_NAME * len(keys):
        raise InputError(
            f"{source}: {len(paths):,} paths have only {len(keys):,} file names, such as "
            f"{some(sorted(keys), 3)}. Pass --by-path if each path is another image, or choose "
            "what to group by with --id-field"
        )


def _kept(files: Iterable[Path], choices: Choices, key_of: KeyOf) -> dict[str, str]:
    """The part that each image has in an earlier split."""
    kept: dict[str, str] = {}
    for file in files:
        if not file.is_file():
            raise InputError(f"--keep needs {file}; give the earlier split's --to and --parts")
        for image in Rows(file, choices).images:
            if (part := kept.setdefault(key_of(image), file.stem)) != file.stem:
                raise InputError(f"{file}: {image!r} is in {part} too; keep it in one part")
    return kept


def _tags(path: str, choices: Choices, keys: set[str], key_of: KeyOf) -> dict[str, set[str]]:
    from annoeval.io.tags import read_tags
    from annoeval.records import TagMatrix

    truth = read_tags(path, "truth", choices=replace(choices, truth_layout=choices.layout))
    if isinstance(truth, TagMatrix):
        held = [np.flatnonzero(row > 0) for row in truth.values]
    else:
        positive = np.ones(len(truth.indices), bool) if truth.values is None else truth.values > 0
        held = [truth.indices[a:b][positive[a:b]] for a, b in pairwise(truth.offsets.tolist())]
    for spellings in (truth.ids, *truth.aliases):
        tags: dict[str, set[str]] = {}
        for image, columns in zip(spellings, held, strict=True):
            tags.setdefault(key_of(image), set()).update(
                str(truth.vocabulary[j]) for j in columns.tolist()
            )
        if tags.keys() == keys:
            return tags
    raise InputError(f"{path}: the rows and their tags name different images; pass --id-field")
