"""Which prediction belongs to which image, however the two sides spell its id."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product, repeat
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from annoeval.errors import InputError, option, options, some
from annoeval.io.choices import unclear
from annoeval.io.table import plain_name
from annoeval.ragged import pick
from annoeval.records import Annotations, Captions, Ids, id_key, id_keys, is_file_name

_FOLDERS = 6  # The most folders that it may take to tell files of one name apart.

Column = Sequence[Any]


class Match(NamedTuple):
    positions: np.ndarray  # int64. For each expected image, its index among the predicted, or -1.
    notes: tuple[str, ...] = ()


class _Join(NamedTuple):
    positions: np.ndarray  # As in a `Match`.
    merged: int = 0  # How many of the predicted merely repeat another.

    @property
    def found(self) -> int:
        return int(np.count_nonzero(self.positions >= 0))

    def against(self, other: "_Join") -> list[int]:
        """The images for which it finds another prediction than `other` does."""
        return list(np.flatnonzero((self.positions != other.positions) & (self.positions >= 0)))


def match_ids(predicted: Ids, expected: Ids, missing: str = "error") -> Match:
    """Find each expected image among the predicted. `missing` is "error", "empty" or "skip"."""
    check_missing(missing)
    if predicted.positional or expected.positional:
        return _by_position(predicted, expected)
    if expected.questions:
        predicted = _by_question(predicted, expected)
    (positions, merged), notes = _by_id(predicted, expected)
    _check_same_images(predicted, expected, int((positions >= 0).sum()))
    return Match(positions, (*notes, *unmatched(predicted, expected, positions, missing, merged)))


def unmatched(
    predicted: Ids,
    expected: Ids,
    positions: np.ndarray,
    missing: str,
    merged: int = 0,
    unit: str = "images",
) -> list[str]:
    """Notes on what only one side has, or the refusal of what has no prediction."""
    notes = []
    if absent := pick(expected.ids, np.flatnonzero(positions < 0)):
        told = (
            f"{len(absent):,} of the {len(expected):,} {unit} in {expected.source} have no "
            f"prediction in {predicted.source}: {some(absent)}"
        )
        if missing == "error":
            fix = f"Add them, or pass {options('missing', ['empty', 'skip'])}"
            raise InputError(f"{told}. {fix}{_hints(expected)}")
        notes.append(f"{told}; they are {'left out' if missing == 'skip' else 'scored as empty'}")
    if (extra := len(predicted) - (len(expected) - len(absent)) - merged) > 0:
        notes.append(f"{extra:,} predictions are for {unit} not in {expected.source}, and ignored")
    return notes


def check_missing(missing: str) -> None:
    if missing not in ("error", "empty", "skip"):
        raise InputError(f"{option('missing', missing)} must be error, empty or skip")


def _check_same_images(predicted: Ids, expected: Ids, found: int) -> None:
    def are_small(keys: Column) -> bool:
        return len(keys) >= 20 and set(map(type, keys)) == {int} and max(keys) < 12 * len(keys)

    are_few = 2 * found < min(len(predicted), len(expected))
    # Row numbers, and small ids such as nocaps', meet a few ids of any other data set by chance.
    if not found or (are_few and (are_small(predicted.keys) or are_small(expected.keys))):
        raise InputError(
            f"{f'only {found:,}' if found else 'none'} of the ids in {predicted.source} "
            f"({some(predicted.ids, 3)}) are in {expected.source} ({some(expected.ids, 3)}), so "
            "they are other images or are numbered in another way. Check the files and the split, "
            f"or choose the ids with {option('id-field', 'NAME')}{_hints(expected)}"
        )


def _hints(expected: Ids) -> str:
    return "".join(f". Note: {note}" for note in expected.notes)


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
    positions = np.arange(count, dtype=np.int64)
    if predicted.positional and expected.positional:
        return Match(positions)
    keys = [] if predicted.positional else list(predicted.keys)
    if _are_row_numbers(keys) and keys != sorted(keys):
        raise InputError(
            f"the ids in {predicted.source} look like row numbers out of order, and "
            f"{expected.source} has no ids. Sort the predictions, or give both sides ids"
        )
    note = f"{unnamed.source} has no image ids, so images are paired by their order in each source"
    return Match(positions, (note,))


def _are_row_numbers(keys: Column) -> bool:
    """From 0 or from 1, in any order."""
    return set(keys) in (set(range(len(keys))), set(range(1, len(keys) + 1)))


def _by_id(predicted: Ids, expected: Ids) -> tuple[_Join, list[str]]:
    """Join one column of ids or aliases from each side. Mixing columns would match by chance."""
    own = _join(predicted, expected, predicted.ids, expected.ids)
    pairs = list(product([predicted.ids, *predicted.aliases], [expected.ids, *expected.aliases]))
    named = [pair for pair in pairs if all(any(map(is_file_name, ids[:1])) for ids in pair)]
    rivals = []
    # If there are file names, or the ids leave nothing out, only file names can pair images better.
    for a, b in named if named or own.found == len(expected) else pairs:
        is_alias = b is not expected.ids
        if not (is_alias or a is not predicted.ids) or not (_distinct(a) and _distinct(b)):
            continue
        # Row numbers cover a running alias such as imgid, whichever list of images they count.
        if is_alias and _are_row_numbers(keys := id_keys(a)) and set(keys) - set(id_keys(b)):
            continue
        if (rival := _join(predicted, expected, a, b)).found:
            rivals.append(rival)
    if not rivals:
        note = f"{predicted.source} and {expected.source} share ids, but no file names"
        return own, [note] if own.found and named and named[0] is not pairs[0] else []
    best = max(rivals, key=attrgetter("found"))
    if named and best.found >= own.found:  # A file name says more than a number.
        note = "the ids and the file names disagree, so images are paired by file name"
        return best, [note] if own.against(best) else []
    best = max(own, best, key=attrgetter("found"))
    for other in rivals:
        if (named or other.found == best.found) and (rows := other.against(best)):
            differ = f"which differ on {some(expected.ids[row] for row in rows)}"
            seen = f"its ids fit {expected.source} in two ways, {differ}"
            raise unclear(predicted.source, seen, option("id-field", "NAME"))
    return best, []


def _distinct(column: Column) -> bool:
    present = [value for value in column if value is not None]
    return len(set(present)) == len(present)


def _join(predicted: Ids, expected: Ids, a: Column, b: Column) -> _Join:
    """The row of `a` for each of `b`."""
    if a is predicted.ids and b is expected.ids and type(a) is type(b) is list and a == b:
        return _Join(np.arange(len(b), dtype=np.int64))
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
    twins = []
    if len(rows) < len(a):
        wanted = set(theirs) - {None}
        twins = [(i, rows[key]) for i, key in enumerate(ours) if key in wanted and rows[key] != i]
    for first, second in twins:  # Their predictions must be at hand, and the same.
        if not isinstance(predicted, Annotations) or predicted.row(first) != predicted.row(second):
            both = f"{a[first]!r} and {a[second]!r} name the same image"
            raise InputError(f"{predicted.source}: {both}. Keep one")
    return _Join(np.fromiter(map(rows.get, theirs, repeat(-1)), np.int64, len(b)), len(twins))


def has_folder(image_id: object) -> bool:
    return isinstance(image_id, str) and ("/" in image_id or "\\" in image_id)


def path_parts(image_id: object) -> list[str]:
    return str(image_id).strip().replace("\\", "/").split("/")


def _folders_of(paths: Column) -> set[str]:
    return {path_parts(path)[-2] for path in paths if has_folder(path)}


def _longer_keys(a: Column, b: Column, least: int) -> tuple[Column, Column]:
    """Keys that keep zeros, and as much of the path as it takes to tell images apart."""

    def key(image_id: object, folders: int) -> str | None:
        path = "/".join(path_parts(image_id)[-folders - 1 :])
        stem = path.rpartition(".")[0] if is_file_name(path) else path
        return None if image_id is None else stem

    for folders in range(least, _FOLDERS):
        ours, theirs = ([key(image_id, folders) for image_id in ids] for ids in (a, b))
        if _distinct(theirs) and _distinct(ours):
            return ours, theirs
    return [None if i is None else str(i) for i in a], [None if i is None else str(i) for i in b]
