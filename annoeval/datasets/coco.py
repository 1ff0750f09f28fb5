"""COCO's JSON layout, which nocaps, VizWiz and many users' files share."""

import re
from pathlib import PurePosixPath
from typing import IO, Any

import msgspec

from annoeval.datasets.image_set import Columns, ImageSet, look_up
from annoeval.records import ImageId

_FLICKR_PHOTO = re.compile(r"/(\d+)_\w+\.\w+$")
_NOT_FACTS = ("id", "license", "date_captured", "features", "part", "card", "file")


class _Annotation(msgspec.Struct, gc=False):
    image_id: ImageId
    caption: str | None = None
    category_id: int | None = None
    # VizWiz marks the captions that its own evaluation drops.
    is_precanned: bool = False
    is_rejected: bool = False


class _File(msgspec.Struct):
    images: list[dict[str, Any]]
    annotations: list[_Annotation] = []
    categories: list[dict[str, Any]] = []


def _images(listed: list[dict[str, Any]]) -> Columns:
    """Every field that could group the images, but not those about their provenance."""
    fields = set().union(*listed)
    ids = msgspec.convert([image["id"] for image in listed], list[ImageId])
    images: Columns = {"image_id": ids}
    for name in ("file_name", "width", "height"):
        if name in fields:
            images[name] = [image.get(name) for image in listed]
    if "flickr_url" in fields:
        photos = [_FLICKR_PHOTO.search(image.get("flickr_url") or "") for image in listed]
        images["flickr_id"] = [photo and int(photo[1]) for photo in photos]
    for name in sorted(fields - {*images, *_NOT_FACTS}):
        if re.fullmatch(r"\w+", name) and not name.endswith("url"):
            images[name] = [image.get(name) for image in listed]
    return images


def _table(data: _File, ids: list[ImageId], items: Columns, tags: list[str]) -> ImageSet:
    images = _images(data.images)
    rows = {key: row for row, key in enumerate(images["image_id"])}
    return ImageSet(images, look_up(rows, ids), items, tags)


def captions(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    data = msgspec.json.decode(file.read(), type=_File)
    kept = [each for each in data.annotations if not (each.is_precanned or each.is_rejected)]
    texts = [each.caption for each in kept]
    if None in texts:
        raise ValueError("an annotation has no caption")
    return _table(data, [each.image_id for each in kept], {"caption": texts}, [])


def instances(path: PurePosixPath, file: IO[bytes]) -> ImageSet:
    data = msgspec.json.decode(file.read(), type=_File)
    names = dict(sorted((category["id"], category["name"]) for category in data.categories))
    pairs = sorted({(each.image_id, each.category_id) for each in data.annotations})
    items = {"tag": [names[category] for _, category in pairs]}
    return _table(data, [image for image, _ in pairs], items, [*names.values()])
