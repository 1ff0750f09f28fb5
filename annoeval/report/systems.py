"""What comparing captions and comparing tags share: the systems' names and their images."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from annoeval.errors import InputError, some
from annoeval.io.files import is_path

# Which of two scores wins. None if a score only describes, as a length does.
Better = Literal["higher", "lower"] | None


def name_systems(
    systems: Any, names: Sequence[str] | None = None
) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """Each source under a label of its own, and each system's name with the labels of its runs.

    A path is named by as little of it as tells it from the others.
    """
    if isinstance(systems, Mapping):
        systems, names = list(systems.values()), names or list(systems)
    listed = list(systems) if isinstance(systems, list | tuple) else [systems]
    if not listed:
        raise InputError("there is no system to compare")
    if names is None:
        choices = zip(*(_names(source, n) for n, source in enumerate(listed, 1)), strict=True)
        names = next(choice for choice in choices if len(set(choice)) == len(choice))
    if len(names) != len(listed):
        raise InputError(f"{len(names)} names for {len(listed)} systems: give each system a name")
    counts, labels = Counter(map(str, names)), []
    runs: dict[str, list[str]] = {name: [] for name in counts}
    for name in map(str, names):
        labels.append(f"{name} (run {len(runs[name]) + 1})" if counts[name] > 1 else name)
        runs[name].append(labels[-1])
    if repeated := [label for label, count in Counter(labels).items() if count > 1]:
        raise InputError(f"{some(repeated)} names both a system and a run: rename the system")
    return dict(zip(labels, listed, strict=True)), runs


def _names(source: Any, number: int) -> list[str]:
    """From the shortest to one that is sure to be distinct."""
    if not is_path(source):
        return [f"system {number}"] * 8
    path = Path(os.fspath(source))
    short = path.name.partition("#")[2] or Path(path.name.removesuffix(".gz")).stem
    tails = (str(Path(*path.parts[-depth:])) for depth in range(1, 6))
    return [short, path.parent.name or short, *tails, f"{short} ({number})"]


def folders_of(sources: Iterable[Any]) -> list[str]:
    """How the paths among `sources` start, as typed or with `~` expanded. The longest is first."""
    paths: list[Any] = []
    for source in sources:
        shards = isinstance(source, list | tuple) and source and isinstance(source[0], os.PathLike)
        paths += source if shards else [source] if is_path(source) else []
    typed = {os.fspath(path).rstrip(os.sep).removesuffix(Path(path).name) for path in paths}
    return sorted({*typed, *map(os.path.expanduser, typed)} - {""}, key=len, reverse=True)


def on_shared_images(systems: list[Any], predicted: np.ndarray, notes: list[str]) -> list[Any]:
    """Keep the images that all have. Each system has those marked in its row of `predicted`."""
    shared = np.asarray(predicted.all(0))
    if not shared.any():
        raise InputError("no image has a prediction from every system, so they cannot be compared")
    if (predicted == shared).all():
        return systems
    notes.append(
        f"{np.sum(~shared):,} of the {shared.size:,} images lack a prediction from some system, "
        "and are left out for all"
    )
    pairs = zip(systems, predicted, strict=True)
    return [each.take(np.flatnonzero(shared[row])) for each, row in pairs]
