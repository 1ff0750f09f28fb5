"""Which prediction belongs to which image, however the two sides spell its id."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product, repeat
from typing import Any, NamedTuple

import numpy as np

from annoeval.errors import InputError, option, options, some
from annoeval.io.table import plain_name
from annoeval.records import Annotations, Captions, Ids, id_key, id_keys, is_file_name

_FOLDERS = 6  # The most folders that it may take to tell files of one name apart.

Column = Sequence[Any]


class Match(NamedTuple):
    positions: np.ndarray  # int64. For each expected image, its index among the predicted, or -1.
    notes: tuple[str, ...] = ()


def match_ids(predicted: Ids, expected: Ids, missing: str = "error") -> Match:
    """Find each expected image among the predicted. `missing` is "error", "empty" or "skip"."""
    check_missing(missing)
    if predicted.positional or expected.positional:
        return _by_position(predicted, expected)
    if expected.questions:
        predicted = _by_question(predicted, expected)
    positions, notes, merged = _by_id(predicted, expected)
    absent = [expected.ids[row] for row in np.flatnonzero(positions < 0).tolist()]
    if absent:
        notes.append(_judge_absent(predicted, expected, absent, missing))
    if (extra := len(predicted) - _count(positions) - merged) > 0:
        notes.append(f"{extra:,} predictions are for images not in {expected.source}, and ignored")
    return Match(positions, tuple(notes))


def check_missing(missing: str) -> None:
    if missing not in ("error", "empty", "skip"):
        raise InputError(f"{option('missing', missing)} must be error, empty or skip")


def _judge_absent(predicted: Ids, expected: Ids, absent: Column, missing: str) -> str:
    """Refuse images that have no prediction, or give the note on them."""
    found = len(expected) - len(absent)
    if not found or _by_chance(predicted, expected, found):
        raise InputError(
            f"{f'only {found:,}' if found else 'none'} of the ids in {predicted.source} "
            f"({some(predicted.ids, 3)}) are in {expected.source} ({some(expected.ids, 3)}), so "
            "they are other images or are numbered in another way. Check the files and the split, "
            "or " + ". Note: ".join([_how_to_choose(), *expected.notes])
        )
    told = (
        f"{len(absent):,} of the {len(expected):,} images in {expected.source} have no "
        f"prediction in {predicted.source}: {some(absent)}"
    )
    if missing == "error":
        fix = f"Add them, or pass {options('missing', ['empty', 'skip'])}"
        raise InputError(". Note: ".join([f"{told}. {fix}", *expected.notes]))
    return f"{told}; they are {'left out' if missing == 'skip' else 'scored as empty'}"


def _by_chance(predicted: Ids, expected: Ids, found: int) -> bool:
    """Row numbers, and small ids such as nocaps', meet a few ids of any other data set."""

    def are_small(keys: Column) -> bool:
        return len(keys) >= 20 and _are_numbers(keys) and max(keys) < 12 * len(keys)

    few = 2 * found < min(len(predicted), len(expected))
    return few and (are_small(predicted.keys) or are_small(expected.keys))


def _are_numbers(keys: Iterable[Any]) -> bool:
    return set(map(type, keys)) == {int}


def _how_to_choose() -> str:
    return f"choose the ids with {option('id-field', 'NAME')}"


def _by_question(predicted: Ids, expected: Ids) -> Ids:
    """LLaVA's answers, under the images that their questions ask about."""
    field = predicted.reading.fields.get("id", ()) if predicted.reading else ()
    if field and plain_name(field[0]) != "questionid":
        return predicted
    if unasked := [asked for asked in predicted.ids if str(asked) not in expected.questions]:
        raise InputError(f"{predicted.source} answers questions that nobody asked: {some(unasked)}")
    images = [expected.questions[str(asked)] for asked in predicted.ids]
    return replace(predicted, ids=images, aliases=())


def _by_position(predicted: Ids, expected: Ids) -> Match:
    count = len(predicted)
    lines = isinstance(predicted, Captions) and predicted.positional and predicted.texts
    if lines and count > len(expected) and not "".join(lines[len(expected) :]).strip():
        count = len(expected)  # Blank lines at the end of the file.
    unnamed = predicted if predicted.positional else expected
    if count != len(expected):
        raise InputError(
            f"{unnamed.source} has no image ids, so images are paired by position, but "
            f"{predicted.source} has {count:,} and {expected.source} has {len(expected):,}. "
            "Give both sides ids, or one entry for every image"
        )
    if predicted.positional and expected.positional:
        return Match(np.arange(count, dtype=np.int64))
    keys = [] if predicted.positional else list(predicted.keys)
    for first in (0, 1):
        rows = list(range(first, first + count)) if keys else []
        if keys != rows and set(keys) == set(rows):
            raise InputError(
                f"the ids in {predicted.source} look like row numbers out of order, and "
                f"{expected.source} has no ids. Sort the predictions, or give both sides ids"
            )
    note = f"{unnamed.source} has no image ids, so images are paired by their order in each source"
    return Match(np.arange(count, dtype=np.int64), (note,))


def _by_id(predicted: Ids, expected: Ids) -> tuple[np.ndarray, list[str], int]:
    """Join one column of ids or aliases from each side. Mixing columns would match by chance."""
    ours, theirs = [predicted.ids, *predicted.aliases], [expected.ids, *expected.aliases]
    positions, merged = _join(predicted, expected, ours[0], theirs[0])
    found = _count(positions)
    pairs = list(product(range(len(ours)), range(len(theirs))))
    named = [(a, b) for a, b in pairs if _are_files(ours[a]) and _are_files(theirs[b])]
    if named or found == len(expected):  # Then only file names can pair images better.
        pairs = named
    rivals = [
        _join(predicted, expected, ours[a], theirs[b])
        for a, b in pairs
        if (a or b) and _distinct(ours[a]) and _distinct(theirs[b])
        if not (b and _other_numbering(ours[a], theirs[b]))
    ]
    rivals = [rival for rival in rivals if _count(rival[0])]
    if not rivals:
        note = f"{predicted.source} and {expected.source} share ids, but no file names"
        return positions, [note] if found and named and any(named[0]) else [], merged
    best, best_merged = max(rivals, key=lambda rival: _count(rival[0]))
    most = max(found, _count(best))
    if named and _count(best) >= found:  # A file name says more than a number.
        clash = np.any((positions != best) & (positions >= 0))
        note = "the ids and the file names disagree, so images are paired by file name"
        return best, [note] if clash else [], best_merged
    if _count(best) > found:
        positions, merged = best, best_merged
    elif found and _count(best) == found:
        rivals.append((positions, merged))
    for other, _ in rivals:
        clashes = np.flatnonzero((other != positions) & (other >= 0)).tolist()
        if clashes and (named or _count(other) == most):
            raise InputError(
                f"the ids in {predicted.source} fit {expected.source} in two ways, which differ "
                f"on {some(expected.ids[row] for row in clashes)}; {_how_to_choose()}"
            )
    return positions, [], merged


def _are_files(column: Column) -> bool:
    return any(map(is_file_name, column[:1]))


def _other_numbering(ids: Column, alias: Column) -> bool:
    """Row numbers cover a running alias such as imgid, whichever list of images they count."""
    keys, count = set(id_keys(ids)), len(ids)
    are_rows = keys in (set(range(count)), set(range(1, count + 1)))
    return are_rows and not keys.issubset(id_keys(alias))


def _count(positions: np.ndarray) -> int:
    return int(np.count_nonzero(positions >= 0))


def _distinct(column: Column) -> bool:
    present = [value for value in column if value is not None]
    return len(set(present)) == len(present)


def _join(predicted: Ids, expected: Ids, a: Column, b: Column) -> tuple[np.ndarray, int]:
    """The row of `a` for each of `b`, and how many rows of `a` merely repeat another."""
    if a is predicted.ids and b is expected.ids and type(a) is type(b) is list and a == b:
        return np.arange(len(b), dtype=np.int64), 0
    ours = predicted.keys if a is predicted.ids else id_keys(a)
    theirs = expected.keys if b is expected.ids else id_keys(b)
    rows = dict(zip(ours, range(len(a)), strict=True))
    shared = theirs is not b and not _distinct(theirs)
    paths = len(a) and len(b) and has_folder(a[0]) and has_folder(b[0])
    # Where both sides use the same folders, cats/1.jpg is not dogs/1.jpg.
    same_folders = bool(paths and _folders_of(a) & _folders_of(b))
    if shared or same_folders or (paths and len(rows) < len(a)):
        keys = set(theirs) - {None}
        ours, theirs = _longer_keys(a, b, int(same_folders))
        rows = dict(zip(ours, range(len(a)), strict=True))
        exact = set(theirs)
        for image_id, key in zip(a, ours, strict=True):
            if key not in exact and not has_folder(image_id) and id_key(image_id) in keys:
                same = [other for other in b if id_key(other) == id_key(image_id)]
                raise InputError(
                    f"{predicted.source}: the id {image_id!r} could mean {some(same)} in "
                    f"{expected.source}. Spell it as it is spelled there"
                )
    rows.pop(None, None)
    merged = 0
    if len(rows) < len(a):
        wanted = set(theirs)
        for row, key in enumerate(ours):
            if key is not None and rows[key] != row and key in wanted:
                merged += 1
                _check_repeat(predicted, a, row, rows[key])
    return np.fromiter(map(rows.get, theirs, repeat(-1)), np.int64, len(b)), merged


def has_folder(image_id: Any) -> bool:
    return isinstance(image_id, str) and ("/" in image_id or "\\" in image_id)


def _folders_of(paths: Column) -> set[str]:
    return {str(path).replace("\\", "/").split("/")[-2] for path in paths if has_folder(path)}


def _longer_keys(a: Column, b: Column, least: int) -> tuple[Column, Column]:
    """Keys that keep zeros, and as much of the path as it takes to tell images apart."""

    def key(image_id: Any, folders: int) -> str | None:
        path = str(image_id).strip().replace("\\", "/")
        stem = path.rpartition(".")[0] if is_file_name(path) else path
        return None if image_id is None else "/".join(stem.split("/")[-folders - 1 :])

    for folders in range(least, _FOLDERS):
        ours, theirs = ([key(image_id, folders) for image_id in ids] for ids in (a, b))
        if _distinct(theirs) and _distinct(ours):
            return ours, theirs
    return [None if i is None else str(i) for i in a], [None if i is None else str(i) for i in b]


def _check_repeat(predicted: Ids, ids: Column, first: int, second: int) -> None:
    """Two ids may name one image only where its predictions are at hand, and are the same."""
    told = f"{predicted.source}: {ids[first]!r} and {ids[second]!r} name the same image"
    if not isinstance(predicted, Annotations):
        raise InputError(f"{told}. Keep one")
    if predicted.row(first) != predicted.row(second):
        raise InputError(f"{told}, with different predictions. Keep one")
