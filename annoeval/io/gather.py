"""From the rows of tables to images: ids, shards, repeated rows and COCO's list of images."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count, repeat
from typing import Any, TypeVar, get_args

import numpy as np

from annoeval.errors import InputError, option, options, some
from annoeval.io.cells import has_repeats, ids_in
from annoeval.io.choices import BY_ROW, Choices, unclear
from annoeval.io.ids import has_folder, path_parts
from annoeval.io.schema import Columns
from annoeval.io.table import Table
from annoeval.options import Several
from annoeval.ragged import PackedTexts, offsets_from, take_rows
from annoeval.reading import announce, sought_in
from annoeval.records import Annotations, Captions, Ids

Rows = TypeVar("Rows", bound=Annotations)
Read = TypeVar("Read", bound=Ids)


def row_ids(columns: Columns, /, separator: str | None = None, **more: Any) -> dict[str, Any]:
    """The fields of `Ids`, with an entry for each row of the table. So an id may repeat."""
    table, keys = columns.table, columns["id"]
    ids = table.stored(keys[0]) if keys else range(len(table))
    # Those of a file that lists its images only point to that list, so they may stay packed.
    is_packed = table.images and isinstance(ids, array)
    return {
        "source": table.source,
        "ids": ids_in(table, keys[0]) if keys and not is_packed else ids,
        "aliases": [ids_in(table, key, required=False) for key in keys[1:]],
        "columns": {name: table[column] for name, column in columns.kept.items()},
        "notes": columns.notes,
        "positional": not keys,
        "coding": table.coding,
        "reading": columns.reading(separator),
        **more,
    }


def by_image(rows: Rows, columns: Columns | None = None, *, adds: bool) -> Rows:
    """One entry for each image, in the order of the file's list of images, or else of its rows.

    If rows `adds`, an image has the annotations of all its rows. If not, those must be alike.
    """
    if columns and (listing := columns.table.images) is not None:
        rows = rows if adds else by_image(rows, adds=False)
        return _on_listed_images(rows, listing, columns.choices, adds)
    if rows.positional or not has_repeats(rows.ids):
        return rows
    _, owners = number_distinct(rows.ids)
    starts = first_rows(owners)
    firsts = starts[owners]  # For each row, the first that its image has.

    def differing(cells: Sequence[object]) -> list[int]:
        values = np.fromiter(cells, object, len(cells))
        return list(np.flatnonzero(values != values[firsts]))

    for name, cells in rows.columns.items():
        for row in differing([str(cell).strip() for cell in cells]):
            both = f"both {cells[firsts[row]]!r} and {cells[row]!r} as its {name!r}"
            raise InputError(f"{rows.source}: image {rows.ids[row]!r} has {both}. Keep one")
    # A column that varies within an image, as a caption's id does, is no name for it.
    named = replace(rows, aliases=[alias for alias in rows.aliases if not differing(alias)])
    owners[_repeats(rows, firsts, adds)] = -1
    return _regroup(rows, owners, **named.images_at(starts))


def merged(parts: Sequence[Rows], source: str, adds: bool) -> Rows:
    """Shards that each have an image once, as one that does."""
    whole = concatenated(parts, source)
    return by_image(whole, adds=adds) if len(parts) > 1 else whole


def number_distinct(cells: Sequence[Any], dtype: type = np.int64) -> tuple[list[Any], np.ndarray]:
    """The distinct cells as they first occur, and the place of each cell among those."""
    known: defaultdict[Any, int] = defaultdict(count().__next__)
    numbers: np.ndarray = np.fromiter(map(known.__getitem__, cells), dtype, len(cells))
    return list(known), numbers


def places(ids: Sequence[object], images: Sequence[object]) -> np.ndarray:
    """The place of each id among `images`, or -1."""
    known = dict(zip(images, range(len(images)), strict=True))
    return np.fromiter(map(known.get, ids, repeat(-1)), np.int64, len(ids))


def first_rows(numbers: np.ndarray) -> np.ndarray:
    """Where each of the numbers of `number_distinct` first occurs."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


def _repeats(rows: Annotations, firsts: np.ndarray, adds: bool) -> np.ndarray:
    """Which rows only repeat a list, as TextCaps and padded shards do."""
    later = firsts != np.arange(len(rows))
    if not adds:
        for row in np.flatnonzero(later).tolist():
            if rows.row(row) != rows.row(firsts[row]):
                raise _twice(rows, firsts[row], row)
        return later
    repeats, are_lists, seen = np.zeros(len(rows), bool), np.diff(rows.offsets) > 1, set()
    for row in np.flatnonzero(are_lists).tolist() if (are_lists & later).any() else ():
        repeats[row] = (key := (firsts[row], repr(rows.row(row)))) in seen
        seen.add(key)
    return repeats


def _twice(rows: Annotations, first: int, second: int) -> InputError:
    fields = rows.reading.fields.get("id") if rows.reading else None
    field = repr(fields[0]) if fields else "that id"
    return InputError(
        f"{rows.source} has image {rows.ids[second]!r} twice, with {some(rows.row(first)[0], 3)} "
        f"and with {some(rows.row(second)[0], 3)}. Keep one. If the file holds several systems, "
        f"pick one with FILE#FIELD=VALUE. If {field} does not name the image, pass "
        f"{option('id-field', 'NAME')}, or {option('id-field', BY_ROW)} to pair rows by position"
        + (f". {if_several()}" if isinstance(rows, Captions) else "")
    )


def if_several() -> str:
    ways = options("several", get_args(Several))
    return f"If they are one system's captions of the image, pass {ways}"


def _regroup(rows: Rows, owners: np.ndarray, **images: Any) -> Rows:
    """Each of the `images` with the annotations of the rows that it owns, in their order."""
    items, offsets = {}, rows.offsets
    if np.any(owners < 0) or np.any(owners[1:] < owners[:-1]):
        order = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
        positions, offsets = take_rows(offsets, order)
        items, owners = rows.items_at(positions), owners[order]
    offsets = offsets[offsets_from(np.bincount(owners, minlength=len(images["ids"])))]
    return replace(rows, **images, **items, offsets=offsets)


def _on_listed_images(rows: Rows, listing: Table, choices: Choices, adds: bool) -> Rows:
    """COCO's list of images, each once, with its other names and its annotations."""
    if not (own := listing.find(["id", "image_id"])):
        raise listing.error("an image needs an 'id'", "Add it")
    if has_repeats(ids := ids_in(listing, own)):  # Generated files list it for each caption.
        ids, numbers = number_distinct(ids)
        listing = listing.take(first_rows(numbers).tolist())
    owners = places(rows.ids, ids)
    if lost := np.flatnonzero(owners < 0).tolist():  # Perhaps "42" for 42.
        owners[lost] = places([str(rows.ids[row]) for row in lost], list(map(str, ids)))
    if len(rows) and not np.any(owners >= 0):
        raise InputError(
            f"{rows.source}: its annotations ({some(rows.ids, 3)}) belong to none of its images "
            f"({some(ids, 3)}). Each 'image_id' must be an image's 'id'"
        )
    if unlisted := np.count_nonzero(owners < 0):
        note = f"{unlisted:,} annotations of images that it does not list are ignored"
        rows = replace(rows, notes=(*rows.notes, f"{rows.source}: {note}"))
    others = listing.find_all(["file_name", "open_images_id"])
    if chosen := listing.named(choices.fields.get("id", "")):
        ids, others = ids_in(listing, chosen), []
    aliases = [ids_in(listing, name, required=False) for name in others]
    facts = {name: listing[column] for name in choices.keep if (column := listing.named(name))}
    if rows.columns:  # Facts that only the annotations hold.
        grouped = by_image(rows, adds=True)
        for name, cells in grouped.columns.items():
            known = dict(zip(map(str, grouped.ids), cells, strict=True))
            facts.setdefault(name, [known.get(str(image)) for image in ids])
    found = _regroup(rows, owners, ids=ids, aliases=aliases, columns=facts)
    return by_image(found, adds=adds) if chosen else found


def joined(parts: Sequence[Read], source: str, **fields: Any) -> Read:
    """The ids of several shards, one after the other, with these further `fields`."""
    if len({part.positional for part in parts}) > 1:
        raise InputError(f"{source}: some of these files have image ids and some have none")
    first = parts[0]
    shared = [name for name in first.columns if all(name in part.columns for part in parts)]
    sought = sought_in(part.reading for part in parts if part.reading)
    return replace(
        first,
        source=source,
        ids=range(sum(map(len, parts))) if first.positional else _one_spelling(parts),
        aliases=[list(chain(*cells)) for cells in zip(*(p.aliases for p in parts), strict=False)],
        columns={name: [cell for part in parts for cell in part.columns[name]] for name in shared},
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        reading=first.reading and first.reading._replace(sought=sought),
        **fields,
    )


def concatenated(parts: Sequence[Rows], source: str) -> Rows:
    """Several shards' rows, one after the other. So an id may repeat."""
    if len(parts) == 1:
        return replace(parts[0], source=source)
    items: dict[str, Any] = {}
    for name in parts[0].PER_ANNOTATION:
        cells = [getattr(part, name) for part in parts if part.offsets[-1]]
        cells = cells or [getattr(parts[0], name)]
        if len({each is None for each in cells}) > 1:
            raise InputError(f"{source}: some of these files have {name} and some have none")
        if isinstance(cells[0], np.ndarray):
            items[name] = np.concatenate(cells)
        elif all(isinstance(each, PackedTexts) for each in cells):
            items[name] = PackedTexts.joined(cells)
        else:
            items[name] = None if cells[0] is None else list(chain(*cells))
    offsets = offsets_from(np.concatenate([np.diff(part.offsets) for part in parts]))
    return joined(parts, source, offsets=offsets, **items)


def _one_spelling(parts: Sequence[Ids]) -> list[Any]:
    """Every part's ids, spelled as in the first file that has the image."""
    ids = [image for part in parts for image in part.ids]
    names = list(map(str, ids))
    first: dict[Any, Any] = {}
    if any(len(set(part.keys)) < len(set(part.ids)) for part in parts):
        return list(map(first.setdefault, names, ids))  # Zeros or folders tell images apart.
    pairs = list(zip(chain(*(part.keys for part in parts)), names, strict=True))
    paths = defaultdict(set)
    for key, name in pairs:
        if has_folder(name):
            paths[key].add(name)
    apart = {key for key, found in paths.items() if _in_other_folders(found)}
    images = [(key, name) if key in apart else key for key, name in pairs]
    return list(map(first.setdefault, images, ids))


def _in_other_folders(paths: set[str]) -> bool:
    """cats/1.jpg is not dogs/1.jpg, but it may be data/cats/1.jpg."""
    folders = [path_parts(path)[-2::-1] for path in paths]
    longest = max(folders, key=len)
    return any(own != longest[: len(own)] for own in folders)


def announced(read: Read, unit: str = "images", **counts: int) -> Read:
    """The finished record, whose reading now has its counts and is told to listeners."""
    if read.reading is None:
        return read
    reading = read.reading._replace(source=read.source, counts={unit: len(read), **counts})
    announce(reading)
    return replace(read, reading=reading)


def check_two_sides(predicted: Ids, expected: Ids, role: str) -> None:
    """One column never serves as both sides."""
    if predicted.reading is None or expected.reading is None:
        return
    ours, theirs = (
        {name for key, names in side.fields.items() if key != "id" for name in names}
        for side in (predicted.reading, expected.reading)
    )
    if theirs and theirs <= ours:
        both = " and ".join(option(f"{side}-field", "NAME") for side in ("prediction", role))
        seen = f"{some(sorted(theirs))} would be both the prediction and the {role}"
        raise unclear(predicted.source, seen, both, f"give the {role} in a file of its own")
