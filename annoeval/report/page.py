"""One self-contained HTML page: the data as JSON, and a script that draws what is in view.

Users' text reaches the page only inside that JSON, and the script sets it only as text.
"""

import base64
import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from annoeval.errors import InputError, option_name
from annoeval.io.files import files_in, is_path, is_paths
from annoeval.io.write import check_output
from annoeval.ragged import pick
from annoeval.report.findings import Findings
from annoeval.report.resampling import difference
from annoeval.report.tables import figures_of
from annoeval.sources import FilePath
from annoeval.store.files import whole_file

MOST_LISTED = 20_000
_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("elements", "charts", "cards", "search", "lists", "images", "tags", "page")


def check_page(
    path: FilePath | None, images: FilePath | None, inputs: Iterable[object] = ()
) -> None:
    """Refuse what would otherwise fail after the work."""
    if path is None and images is not None:
        raise InputError(f"a folder of images goes with {option_name('html')}")
    if path is not None:
        check_output(path, inputs, (".html", ".htm"))
    if images is not None and not Path(images).is_dir():
        raise InputError(f"{images} is not a folder of images")


def write_page(comparison: Findings, path: FilePath, images: FilePath | None = None) -> list[str]:
    check_page(path, images)
    scored, notes = comparison.scored, []
    values, lead = scored.per_image(), scored.lead
    listed = _most_telling(values[lead])
    if len(listed) < len(scored.images):
        notes.append(f"the page lists the {len(listed):,} images at the two extremes of {lead}")
    thumbnails = None
    if images is not None:
        from annoeval.report.thumbnails import make_thumbnails

        thumbnails = make_thumbnails(scored.images, listed, Path(images), notes)
    slices = np.zeros(len(scored.images), int)
    for at, members in enumerate(comparison.members.values()):
        slices[members] = at
    ids = list(map(str, pick(scored.images.ids, listed)))
    root = _root_of(ids)
    told = [_without_folders(note, comparison.paths) for note in comparison.notes] + notes
    data = {
        **comparison.to_dict(),
        "readings": None,  # They hold paths.
        **scored.page_data(listed),
        "notes": [note.replace(root, "") for note in told],
        # JavaScript would reorder an object's keys that look like numbers.
        "systems": list(comparison.results),
        "labels": list(comparison.slices),
        "unscaled": sorted(comparison.baseline.unscaled),
        "decimals": {name: each.decimals for name, each in figures_of(comparison, 1).items()},
        "lead": lead,
        # For all images, and then for each slice.
        "summaries": [
            {
                "histograms": {name: _histogram(rows, part) for name, rows in values.items()},
                **scored.page_summary(part),
            }
            for part in (None, *comparison.members.values())
        ],
        "ids": [image.removeprefix(root) for image in ids],
        "slice": slices[listed],
        "values": {name: rows[:, listed] for name, rows in values.items()},
        "thumbnails": thumbnails,
    }
    with whole_file(Path(path)) as staged:
        # An escaped lone surrogate is valid JSON.
        staged.write_text(_html(data), "utf-8", "backslashreplace", newline="")
    return notes


def paths_in(sources: Iterable[Any]) -> list[str]:
    """Longest first, both as typed and as their files were found."""
    shards = (source if is_paths(source) else [source] for source in sources)
    paths = [os.fspath(path) for each in shards for path in each if is_path(path)]
    for path in list(paths):
        with suppress(InputError):  # An option may name a folder that was never read.
            paths += map(str, files_in(path)[0])
    paths += [path.rpartition("#")[0] for path in paths]
    return sorted({path for path in paths if Path(path).name}, key=len, reverse=True)


def _without_folders(note: str, paths: list[str]) -> str:
    """A page gets shared, and a path may give away a user's or a project's name.

    Any metric or layout may name an input in a note, so this does not rely on a note's fields.
    """
    for path in paths:
        if path in note:
            note = note.replace(path, Path(path).name)
    return note


def _root_of(ids: list[str]) -> str:
    """The folder that all the ids are in, if they are absolute paths. It too may hold a name."""
    shared = os.path.commonprefix(ids)  # noqa: RUF071 - the paths may be another system's
    folder = re.match(r"(?:[A-Za-z]:|~)?[\\/].*[\\/]", shared)
    return folder[0] if folder else ""


def _most_telling(values: np.ndarray) -> np.ndarray:
    """Every image or, of too many, the biggest wins and losses."""
    if values.shape[1] <= MOST_LISTED:
        return np.arange(values.shape[1])
    gaps = values[0] if len(values) == 1 else difference(values[1:], values[0]).sum(0)
    order = np.argsort(np.nan_to_num(gaps), kind="stable")
    return np.sort(np.append(order[: MOST_LISTED // 2], order[-MOST_LISTED // 2 :]))


def _histogram(rows: np.ndarray, images: np.ndarray | None = None) -> dict[str, object]:
    """A slice of `images` keeps the bins of the whole, so that slices can be compared."""
    finite = np.isfinite(rows)
    bottom = float(np.floor(rows[finite].min(initial=0) + 1e-9))
    top = float(np.ceil(rows[finite].max(initial=1) - 1e-9))
    bins = 20 if rows.shape[1] >= 100 else 10
    if images is not None:
        rows, finite = rows[:, images], finite[:, images]
    # A little is added so that a value on an edge, such as 0.6, falls in the bin that starts there.
    counts = [
        np.histogram((row[kept] + 1e-9).clip(bottom, top), bins, (bottom, top))[0]
        for row, kept in zip(rows, finite, strict=True)
    ]
    return {"bottom": bottom, "top": top, "counts": counts}


def _html(data: dict[str, object]) -> str:
    style = (_ASSETS / "page.css").read_text("utf-8")
    script = "\n".join((_ASSETS / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    text = json.dumps(
        data, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_list
    )
    return Template((_ASSETS / "page.html").read_text("utf-8")).substitute(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=text.replace("<", "\\u003c"),
    )


def _list(array: np.ndarray) -> object:
    return np.where(np.isfinite(array), array.round(6), np.array(None)).tolist()


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
