"""Make a split: its listed images, in list order, each with its annotations or with none."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from annoeval.datasets import prepared
from annoeval.datasets.cards import Card
from annoeval.datasets.image_set import Columns, ImageSet, join, look_up, owners_of, stack, take_all
from annoeval.datasets.readers import image_id
from annoeval.datasets.seeded import draw
from annoeval.datasets.sources import Sources
from annoeval.errors import InputError, some
from annoeval.ragged import take_rows
from annoeval.records import ImageId, is_file_name

_SEED = 0  # of the splits that are a part of another
_MAIN_COLUMN = {"captions": "caption", "tags": "tag", "judgements": "caption_id"}


def known_images(sources: Sources, split: str) -> Columns:
    """The columns of a split's images. Its lists are needed only if nothing of it is prepared."""
    for content in sources.card.contents_of(split):
        if packed := prepared.read(sources.card, split, content):
            return prepared.columns_in(packed.members, "images")
    if whole := sources.card.splits[split].part_of:
        images = known_images(sources, whole)
        return take_all(images, _seeded_rows(sources.card, split, images["image_id"]))
    return listed_images(sources, split)


def listed_images(sources: Sources, split: str) -> Columns:
    """The columns of a split's images, from its lists alone."""
    card, own = sources.card, sources.card.splits[split]
    if own.numbers:
        first, last, step = own.numbers
        images: Columns = {"image_id": list(range(first, last + 1, step))}
    else:
        images = stack([sources.read(key).images for key in own.lists])
    if own.part:
        rows = np.flatnonzero(np.array(images.pop("part", [])) == own.part)
        images = take_all(images, rows)
    ids = images.get("image_id", [])
    if not len(ids) == len(set(ids)) == own.images:
        fix = (
            f"correct it, or `images` in {card.origin}" if card.origin else "use the original file"
        )
        raise InputError(
            f"{', '.join(own.lists)} has {len(ids):,} entries for {len(set(ids)):,} images, but "
            f"{card.name} {split} has {own.images:,}; {fix}"
        )
    if "file_name" not in images and not own.anonymous:
        images["file_name"] = list(map(card.file_name.format, ids))
    return images


def _seeded_rows(card: Card, split: str, ids: Sequence[ImageId]) -> np.ndarray:
    """The rows of the whole that a part takes, in list order. Only the ids decide."""
    own = card.splits[split]
    order = sorted(range(len(ids)), key=lambda row: draw(_SEED, str(ids[row])))
    rows = sorted(order[slice(*own.ranks)])
    if len(rows) != own.images:
        raise InputError(f"the `ranks` of {split} give {len(rows):,} images, not {own.images:,}")
    return np.array(rows, np.int64)


def catalogued(sources: Sources, images: Columns, name: str) -> list[Any]:
    """A fact about each image, from its list or else the card's catalogue."""
    if name in images:
        return list(images[name])
    if not sources.card.catalogue:
        raise InputError(f"{sources.card.name} has no `catalogue` to give each image's {name}")
    facts = stack([sources.read(key).images for key in sources.card.catalogue])
    known = dict(zip(facts["image_id"], facts[name], strict=True))
    return [known.get(key) for key in images["image_id"]]


def prepare(sources: Sources, split: str, content: str) -> prepared.StoredSplit:
    """From the first copies of its files that give the fingerprint on record, if there is one."""
    card, own = sources.card, sources.card.splits[split]
    expected = own.measured.get(content)
    keys = () if own.part_of else (*card.files_of(split, content), *own.lists)
    while True:
        table, unpinned = (_from_whole if own.part_of else _from_files)(sources, split, content)
        # A fingerprint that matches vouches for the files as well as a checksum would.
        packed = prepared.pack(card, split, content, table, {} if expected else unpinned)
        found = packed.header.measured
        if expected is None or found == expected:
            return packed
        problem = (
            f"the copy of {', '.join(unpinned or keys)} does not give {card.name} {split} as "
            f"published: {found.annotations:,} annotations with the fingerprint "
            f"{found.fingerprint}, not {expected.annotations:,} with {expected.fingerprint}"
        )
        if not sources.reject(keys, problem):
            raise InputError(f"{problem}; use the original file")


def _from_whole(sources: Sources, split: str, content: str) -> tuple[ImageSet, dict[str, str]]:
    card, name = sources.card, str(sources.card.splits[split].part_of)
    packed = prepared.read(card, name, content) or prepare(sources, name, content)
    whole = prepared.unpack(packed.members)
    rows = _seeded_rows(card, split, whole.images["image_id"])
    kept, offsets = take_rows(whole.offsets(), rows)
    images, items = take_all(whole.images, rows), take_all(whole.items, kept)
    table = ImageSet(images, owners_of(np.diff(offsets)), items, whole.vocabulary)
    return table, packed.header.unpinned


def _from_files(sources: Sources, split: str, content: str) -> tuple[ImageSet, dict[str, str]]:
    card = sources.card
    own, kind = card.splits[split], card.contents[content]
    images = listed_images(sources, split)
    images |= _other_spellings(sources, split, images)
    keys = card.files_of(split, content)
    tables = [sources.read(key) for key in keys]
    if card.origin:
        _check_pairing(sources, split, keys, images["image_id"])
    images = images | {n: cells for n, cells in _facts(tables, images).items() if n not in images}
    owners = np.concatenate([_rows(table, images["image_id"], keys) for table in tables])
    items = stack([table.items for table in tables])
    if _MAIN_COLUMN[kind.kind] not in items:
        raise InputError(f"the `format` of {', '.join(keys)} holds no {kind.kind}")
    vocabulary: list[str] = []
    if kind.kind == "tags":
        groups = [g for g in _synonyms(sources, split, content) if g[0] not in kind.without]
        vocabulary = [group[0] for group in groups]
        codes = {word: code for code, group in enumerate(groups) for word in group}
        items["tag"] = look_up(codes, items["tag"])
        owners[items["tag"] < 0] = -1
    if kind.texts:
        items["caption"] = _captions_at(items["caption_id"], sources.read(kind.texts))
    kept = np.flatnonzero(owners >= 0)
    if not len(kept):
        raise InputError(f"{', '.join(keys)} has no {kind.kind} for any image of {split}")
    kept = kept[np.argsort(owners[kept], kind="stable")]
    copies = map(sources.copy_of, (*own.lists, *keys))
    unpinned = {name: seen for copy in copies for name, seen in copy.unpinned.items()}
    return ImageSet(images, owners[kept], take_all(items, kept), vocabulary), unpinned


def _check_pairing(sources: Sources, split: str, files: Sequence[str], ids: list[ImageId]) -> None:
    """A user's lists and annotations must mean the same images by the same ids.

    Our cards have counts and fingerprints for this. Unchecked, a listed image would quietly get no
    annotations, or another image's.
    """
    lists = sources.card.splits[split].lists
    listed, annotated = _file_names(sources, lists), _file_names(sources, files)
    for key in ids:
        ours, theirs = listed.get(key, ""), annotated.get(key, "")
        if is_file_name(ours) and is_file_name(theirs) and image_id(ours) != image_id(theirs):
            raise InputError(
                f"the id {key!r} is {ours} in {', '.join(lists)}, but {theirs} in "
                f"{', '.join(files)}. Name the images by the same ids in both"
            )
    if not (absent := [key for key in ids if key not in annotated]):
        return
    every_list = (key for own in sources.card.splits.values() for key in own.lists)
    known = {*ids, *_file_names(sources, every_list)}
    if strays := [key for key in annotated if key not in known]:
        raise InputError(
            f"{', '.join(files)} lacks {some(absent, 3)} of the split {split}, and has "
            f"{some(strays, 3)}, which no list has. Spell them alike if they are the same, or else "
            "give each image that has no annotations an empty entry"
        )


def _file_names(sources: Sources, keys: Iterable[str]) -> dict[ImageId, str]:
    """Each id in these files, with its image's file name if they give one."""
    names: dict[ImageId, str] = {}
    for images in (sources.read(key).images for key in keys):
        ids = images.get("image_id", [])
        names.update(zip(ids, images.get("file_name") or [""] * len(ids), strict=True))
    return names


def _other_spellings(sources: Sources, split: str, images: Columns) -> Columns:
    card, own = sources.card, sources.card.splits[split]
    spellings: Columns = {}
    if own.imgid_among:
        names = join([sources.read(key).images["file_name"] for key in own.imgid_among])
        ranks = {name: rank for rank, name in enumerate(sorted(names))}
        spellings["imgid"] = [ranks[name] for name in images["file_name"]]
    if card.list_name and not own.anonymous:
        spellings["list_name"] = [
            card.list_name.format(id=key, thousands=key // 1000, last_two=key % 100)
            for key in images["image_id"]
        ]
    return spellings


def _facts(tables: Sequence[ImageSet], images: Columns) -> Columns:
    """What the files of annotations say about these images."""
    known: dict[str, dict[ImageId, object]] = {}
    for table in tables:
        for name, cells in table.facts().items():
            known.setdefault(name, {}).update(zip(table.images["image_id"], cells, strict=True))
    return {name: list(map(cells.get, images["image_id"])) for name, cells in known.items()}


def _rows(table: ImageSet, ids: Sequence[ImageId], keys: Iterable[str]) -> np.ndarray:
    """For each of the table's annotations, its image's place in `ids`, or -1."""
    if "image_id" in table.images:
        rows = look_up({key: row for row, key in enumerate(ids)}, table.images["image_id"])
        return np.append(rows, np.int32(-1))[table.owners]
    if len(table) != len(ids):
        raise InputError(f"{', '.join(keys)} has {len(table):,} rows for {len(ids):,} images")
    return table.owners.astype(np.int32)


def _synonyms(sources: Sources, split: str, content: str) -> list[list[str]]:
    """The words for each tag, in column order: from the vocabulary, or else from the files."""
    card = sources.card
    if key := card.contents[content].vocabulary:
        lines = sources.read(key).vocabulary
        if card.files[key].format == "synonyms":
            return [line.split(",") for line in lines]
        return [[line] for line in lines]
    # All splits need the same columns. In our cards, any one's files have every tag.
    splits = [s for s in card.splits if content in card.contents_of(s)] if card.origin else [split]
    tables = [sources.read(key) for s in splits for key in card.files_of(s, content)]
    if all(table.vocabulary for table in tables):
        return [[tag] for tag in dict.fromkeys(join([table.vocabulary for table in tables]))]
    tags = set().union(*(table.items.get("tag", ()) for table in tables))
    return [[tag] for tag in sorted(tags - {""})]


def _captions_at(caption_ids: list[str], source: ImageSet) -> list[str]:
    """The texts that `NAME#NUMBER` point to."""
    groups: dict[ImageId, list[str]] = {}
    for owner, text in zip(source.owners.tolist(), source.items["caption"], strict=True):
        groups.setdefault(source.images["image_id"][owner], []).append(text)
    pointers = (caption_id.rpartition("#") for caption_id in caption_ids)
    return [groups[image_id(name)][int(number)] for name, _, number in pointers]
