"""What a card says, and how a user's words select a split and its content.

A card is data, and checks itself as it is read. It chooses among our readers, reads from its own
folder, and gives no name that could lead out of the cache.
"""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from string import Formatter
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from annoeval.datasets.readers import READERS
from annoeval.errors import InputError, some
from annoeval.store.fetch import PinnedFile

Kind = Literal["captions", "tags", "judgements"]
Name = Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9_-]*\Z")]
Step = Annotated[int, Meta(ge=1)]


@dataclass(frozen=True, kw_only=True)
class File(PinnedFile):
    urls: Sequence[Annotated[str, Meta(pattern="^https?://")]] = ()
    sha256: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")] | None = None
    format: str | None = None  # names its reader; an archive has none
    inside: tuple[str, ...] = ()  # archives that hold it
    instead: tuple[str, ...] = ()  # files with the same content in another layout
    least_images: int = 0  # what a copy without a checksum must cover
    instructions: str | None = None
    beside_card: str | None = None  # where a user's card would have it; no card sets this


class Part(msgspec.Struct, forbid_unknown_fields=True):
    """A table of a card."""


class Content(Part):
    kind: Kind
    about: str = ""
    files: tuple[str, ...] = ()  # if empty: the split's own files, or else its lists
    vocabulary: str | None = None  # the tags to keep, in column order
    without: tuple[str, ...] = ()  # the tags to leave out
    texts: str | None = None  # the captions that judgements point to


class Measured(Part):
    annotations: int
    unannotated: int
    fingerprint: str


class SplitCard(Part):
    images: int
    lists: tuple[str, ...] = ()
    part: str | None = None  # where one list holds several splits
    numbers: tuple[int, int, Step] | None = None  # first, last and step, in place of a list
    part_of: str | None = None  # another split, in place of a list
    ranks: tuple[int, int] = (0, 0)  # the slice to take of that split's seeded order
    imgid_among: tuple[str, ...] = ()  # Karpathy's imgid is the rank of a name in these lists
    anonymous: bool = False  # its ids are row numbers, which say nothing of the photograph
    contents: tuple[str, ...] = ()  # if empty: all that the card has
    files: dict[str, tuple[str, ...]] = {}
    archives: tuple[str, ...] = ()  # of its images; if empty, all that the card has
    measured: dict[str, Measured] = {}


class ImageFiles(Part):
    instructions: str = ""
    folder: str | None = None  # beside a user's card
    path: str = ""  # a pattern that an image's path in an archive or mirror must have
    archives: tuple[str, ...] = ()
    url: str | None = None  # where the host serves them singly
    broken: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if not stays_inside(self.folder or ""):
            raise ValueError("the images' `folder` must lie in the card's folder; link it there")
        _check_template(self.url or "", ["file_name", "folder", "url"])


class Card(Part, kw_only=True):
    name: str
    origin: str = ""  # the path of a user's card; no card sets this
    revision: str = ""  # if given, a split that was prepared under another is made again
    title: str = ""
    description: str = ""
    licence: str = ""
    citation: str = ""
    tested: str = ""
    defects: tuple[str, ...] = ()
    file_name: str = "{}.jpg"
    list_name: str | None = None  # how INRIA's lists spell an id
    photo_ids: dict[str, str] = {}  # for each public numbering, a pattern that finds it in our id
    catalogue: tuple[str, ...] = ()  # files with further facts on each image
    catalogue_ids: tuple[str, ...] = ()  # the public numberings that those add
    images: ImageFiles = msgspec.field(default_factory=ImageFiles)
    contents: Annotated[dict[Name, Content], Meta(min_length=1)]
    splits: Annotated[dict[Name, SplitCard], Meta(min_length=1)]
    files: dict[str, File]

    def __post_init__(self) -> None:
        _check_template(self.file_name, [""])
        _check_template(self.list_name or "", ["id", "thousands", "last_two"])
        for pattern in (self.images.path, *self.photo_ids.values()):
            re.compile(pattern)
        for split in self.splits:
            self._check_split(split)
        for content in self.contents.values():
            self._check_readable(filter(None, (*content.files, content.vocabulary, content.texts)))
        for file in self.files.values():
            _check_among(file.inside, self.files, "file")
            self._check_readable(file.instead)
        self._check_readable(self.catalogue)
        _check_among(self.images.archives, self.files, "file")

    def _check_split(self, name: str) -> None:
        own = self.splits[name]
        if sum(map(bool, (own.lists, own.numbers, own.part_of))) != 1:
            raise ValueError(f"the split {name} needs one of `lists`, `numbers` and `part_of`")
        wholes = [split for split, other in self.splits.items() if not other.part_of]
        _check_among([own.part_of or name], wholes, "split")
        _check_among([*own.contents, *own.files, *own.measured], self.contents, "content")
        _check_among(own.archives, self.images.archives, "archive of images")
        self._check_readable((*own.lists, *own.imgid_among))
        for content in self.contents_of(name):
            if not self.files_of(name, content):
                raise ValueError(f"the split {name} needs `files` for {content}")
            self._check_readable(self.files_of(name, content))

    def _check_readable(self, keys: Iterable[str]) -> None:
        for key in keys:
            _check_among([key], self.files, "file")
            if self.files[key].format not in READERS:
                raise ValueError(f"the `format` of {key} must be one of {', '.join(READERS)}")

    @property
    def cache_name(self) -> str:
        """Users' cards may share a name, with each other and with ours."""
        if not self.origin:
            return self.name
        return f"{self.name}-{hashlib.sha256(os.fsencode(self.origin)).hexdigest()[:8]}"

    def own_files(self) -> list[Path]:
        """A user's card, and the places of the files beside it."""
        places = (self.origin, *(file.beside_card for file in self.files.values()))
        return [Path(place) for place in places if place]

    def whole_of(self, split: str) -> SplitCard:
        """The split that says where this one's images and annotations come from."""
        return self.splits[self.splits[split].part_of or split]

    def contents_of(self, split: str) -> tuple[str, ...]:
        return self.whole_of(split).contents or tuple(self.contents)

    def files_of(self, split: str, content: str) -> tuple[str, ...]:
        whole = self.whole_of(split)
        return whole.files.get(content) or self.contents[content].files or whole.lists

    def is_fingerprinted(self, key: str) -> bool:
        """Whether a fingerprint on record checks all that is made from this file."""
        return key not in self.catalogue and all(
            content in own.measured
            for split, own in self.splits.items()
            for content in self.contents_of(split)
            if key in (*own.lists, *self.files_of(split, content))
        )

    def find_split(self, typed: str) -> tuple[str, str | None]:
        """The split and the content, if any, that `SPLIT` or `SPLIT:CONTENT` names."""
        word, _, content = (part.strip() for part in typed.lower().partition(":"))
        found = [word] if word in self.splits else self._splits_meant(word)
        if len(found) > 1:
            raise InputError(f"{self.name} has several {word} splits; name one: {', '.join(found)}")
        if not found:
            raise InputError(f"{self.name} has no split {typed!r}; it has {', '.join(self.splits)}")
        offered = self.contents_of(found[0])
        if content and content not in offered:
            raise InputError(
                f"{self.name} {found[0]} has no content {content!r}; it has {', '.join(offered)}"
            )
        return found[0], content or None

    def _splits_meant(self, word: str) -> list[str]:
        word = re.sub(r"(validation|valid|dev)\b", "val", re.sub("[_ ]", "-", word))
        if word in self.splits:
            return [word]
        # A seeded part must be named in full, or `val` would lie inside `train`.
        return [s for s, own in self.splits.items() if role(s) == word and not own.part_of]


def role(split: str) -> str:
    """train, val or test."""
    return split.rpartition("-")[2].rstrip("0123456789")


def stays_inside(name: str) -> bool:
    """Whether it names something under the folder that it is joined to, on any system."""
    path = PurePosixPath(name)
    return not (path.is_absolute() or ".." in path.parts or re.search(r"[\\:\0]", name))


def _check_template(template: str, names: list[str]) -> None:
    """Python's own would also follow attributes, as in `{0.__class__}`."""
    for _, name, width, conversion in Formatter().parse(template):
        plain = name in names and not conversion and re.fullmatch(r"(0\d\d?)?", width or "")
        if name is not None and not plain:
            allowed = ", ".join(f"{{{each}}}" for each in names)
            raise ValueError(f"{template!r} may hold only {allowed}, with a width such as :06")


def _check_among(names: Iterable[str], known: Collection[str], noun: str) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"the {noun} {name!r} is not among the card's: {some(known)}")
