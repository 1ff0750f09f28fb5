"""Whether a user's lists and files of annotations mean the same images by the same ids.

Our cards have counts and fingerprints for this. Unchecked, a listed image would quietly get no
annotations, or another image's.
"""

from collections.abc import Iterable, Sequence

from annoeval.datasets.readers import image_id
from annoeval.datasets.sources import Sources
from annoeval.errors import InputError, some
from annoeval.records import ImageId, is_file_name


def check_pairing(
    sources: Sources, split: str, files: Sequence[str], ids: Sequence[ImageId]
) -> None:
    """`ids` are the split's images, and `files` hold their annotations."""
    lists = sources.card.splits[split].lists
    listed, annotated = _names(sources, lists), _names(sources, files)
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
    known = {*ids, *_names(sources, every_list)}
    if strays := [key for key in annotated if key not in known]:
        raise InputError(
            f"{', '.join(files)} lacks {some(absent, 3)} of the split {split}, and has "
            f"{some(strays, 3)}, which no list has. Spell them alike if they are the same, or else "
            "give each image that has no annotations an empty entry"
        )


def _names(sources: Sources, keys: Iterable[str]) -> dict[ImageId, str]:
    """Each id in these files, with its image's file name if they give one."""
    names: dict[ImageId, str] = {}
    for key in keys:
        images = sources.read(key).images
        ids = images.get("image_id", [])
        names.update(zip(ids, images.get("file_name") or [""] * len(ids), strict=True))
    return names
