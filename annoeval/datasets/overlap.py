"""The photographs that two splits share, found by their ids and never by their pixels."""

import re
from typing import NamedTuple

from annoeval.datasets.prepare import catalogued, known_images
from annoeval.datasets.split import Split
from annoeval.errors import InputError
from annoeval.records import ImageId


class Overlap(NamedTuple):
    pairs: list[tuple[ImageId, ImageId]]  # each photograph's id in the first and second split
    by: str  # the numbering that was compared
    unknown: tuple[int, int]  # how many images of each split have no such number


def overlap(first: Split, second: Split) -> Overlap:
    by = _numbering(first, second)
    ours, theirs = _numbers(first, by), _numbers(second, by)
    places: dict[ImageId | None, list[ImageId]] = {}
    for key, number in theirs.items():
        if number is not None:
            places.setdefault(number, []).append(key)
    pairs = [(key, other) for key, number in ours.items() for other in places.get(number, ())]
    return Overlap(pairs, by, ([*ours.values()].count(None), [*theirs.values()].count(None)))


def _numbering(*splits: Split) -> str:
    first, second = splits
    anonymous = {split.card.whole_of(split.name).anonymous for split in splits}
    if first.card.cache_name == second.card.cache_name and len(anonymous) == 1:
        return "image"
    for by in ("coco", "flickr"):
        if all(by in (*split.card.photo_ids, *split.card.catalogue_ids) for split in splits):
            return by
    raise InputError(
        f"{first.card.name} {first.name} and {second.card.name} {second.name} have no kind of id "
        "in common, so their overlap cannot be told from their annotations"
    )


def _numbers(split: Split, by: str) -> dict[ImageId, ImageId | None]:
    sources = split.sources()
    images = known_images(sources, split.name)
    ids = numbers = images["image_id"]
    if pattern := split.card.photo_ids.get(by):
        numbers = [found and int(found[1]) for found in (re.search(pattern, str(i)) for i in ids)]
    elif by != "image":
        numbers = [int(n) if n else None for n in catalogued(sources, images, f"{by}_id")]
    return dict(zip(ids, numbers, strict=True))
