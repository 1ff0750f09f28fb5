"""Find each image's file in a folder."""

import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from annoeval.errors import InputError, some
from annoeval.ragged import pick
from annoeval.records import Ids, id_key, is_file_name


def find_images(images: Ids, listed: np.ndarray, folder: Path) -> list[Path | None]:
    """The files of the images at the positions `listed`. None for one with no file, or several.

    Ids only choose among the files found in `folder`: none is ever opened as a path.
    """
    files = defaultdict(list)
    for parent, _, names in os.walk(folder):
        for name in filter(is_file_name, names):
            files[id_key(name)].append(Path(parent, name))
    # A file name says more than a number, which may be some other file's name by chance.
    columns = (column for column in (images.ids, *images.aliases) if is_file_name(column[0]))
    column = next(columns, images.ids)
    wanted = pick(column, listed)
    paths = [_choose(name, files.get(id_key(str(name).rpartition("/")[2]), [])) for name in wanted]
    if not any(paths):
        raise InputError(f"{folder} holds no image that is named after {some(wanted, 3)}")
    return paths


def _choose(name: object, paths: list[Path]) -> Path | None:
    """Among files of one number or stem, the one whose path ends as the name does."""
    parts = tuple(str(name).replace("\\", "/").split("/"))
    for depth in range(1, len(parts) + 1):
        if len(paths) > 1:
            paths = [path for path in paths if path.parts[-depth:] == parts[-depth:]]
    return paths[0] if len(paths) == 1 else None
