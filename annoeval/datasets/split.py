"""`load_split`, and the split that it returns."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from annoeval.datasets import frames, prepared
from annoeval.datasets.card_files import load_card
from annoeval.datasets.cards import Card, Kind, role
from annoeval.datasets.image_set import SPELLINGS, ImageSet, take
from annoeval.errors import InputError, option, require, some
from annoeval.ragged import offsets_from, row_numbers
from annoeval.records import Captions, ImageId, TagLists
from annoeval.store.mirror import Places

if TYPE_CHECKING:
    import datasets
    import pandas
    import pyarrow

    from annoeval.datasets.samples import Sample, Samples
    from annoeval.datasets.sources import Sources
    from annoeval.datasets.vocabulary import CaptionVocabulary


def load_split(
    name: str | Path, split: str, *, mirror: Places = None, offline: bool | None = None
) -> "Split":
    """Load a split of a standard data set, or of your own.

    The first call downloads the files that the split needs, verifies them and keeps the result in
    the cache. A split that has both captions and tags fetches nothing until you use one of them.

    Args:
        name: A data set from `annoeval data list`, such as "coco", or the path of a `.toml` card.
        split: The split's name, such as "karpathy-test". To choose a content other than the first,
            add it after a colon, as in "guillaumin-test:german".
        mirror: A folder, file or URL to try before the data set's own hosts, or a list of them.
            The default is `ANNOEVAL_MIRROR`.
        offline: Use only the cache and the mirror. The default is `ANNOEVAL_OFFLINE`.

    Returns:
        A `Split`, which the scorers take as references and a `DataLoader` takes as training data.

    Raises:
        InputError: The name is unknown, or no good copy of a file was found.

    Example:
        >>> load_split("examples/card.toml", "test")
        <Split card test:captions, 2 images>
    """
    card = load_card(name)
    loaded = Split(card, *card.find_split(split), mirror, offline)
    if len({card.contents[each].kind for each in loaded.contents} - {"judgements"}) < 2:
        _ = loaded.table  # A failure should show here, and not at the first use.
    return loaded


class Split:
    """The images of a split, in the order of the published list, with their annotations.

    Get one from `load_split`. A split may offer several contents, such as captions and tags.
    `annotations` and the tables show one of them: the one that you named, or else the first.

    Attributes:
        name: The split's full name, such as "karpathy-test".
        content: The name of the content that is shown.
        kind: What that content holds: "captions", "tags" or "judgements".
        card: The data set's facts, such as its `licence` and `citation`.

    Example:
        >>> test = load_split("examples/card.toml", "test")
        >>> len(test), test.ids
        (2, [4, 7])
        >>> test[0]["tags"]
        ['cat', 'couch']
    """

    def __init__(
        self,
        card: Card,
        name: str,
        content: str | None = None,
        mirror: Places = None,
        offline: bool | None = None,
    ) -> None:
        self.card, self.name, self.mirror, self.offline = card, name, mirror, offline
        self.contents = (content,) if content else card.contents_of(name)
        self.content = self.contents[0]
        self.kind = card.contents[self.content].kind

    def __len__(self) -> int:
        return self.card.splits[self.name].images

    def __getitem__(self, index: int) -> "Sample":
        """Return one image as a training sample.

        The sample has `image_id`, and those of `path`, `captions`, `tags`, `labels` (the tags as a
        multi-hot vector) and `features` that the split's contents give.
        """
        return self._samples[index]

    @cached_property
    def _samples(self) -> "Samples":
        from annoeval.datasets.samples import Samples

        kinds = {self.card.contents[content].kind for content in self.contents}
        try:
            parts = [self.of_kind(kind) for kind in ("captions", "tags") if kind in kinds]
            return Samples(self.card, [part.table for part in parts or [self]])
        except InputError as error:
            if kinds >= {"captions", "tags"}:
                alone = f"{self.name}:{self.content}"
                raise InputError(f"{error}\nFor one content alone, load {alone!r}") from error
            raise

    def __repr__(self) -> str:
        return f"<Split {self.card.name} {self.name}:{self.content}, {len(self):,} images>"

    def sources(self) -> "Sources":
        from annoeval.datasets.sources import Sources

        return Sources(self.card, self.mirror, self.offline)

    def prepare(self, sources: "Sources | None" = None) -> prepared.StoredSplit:
        """From the cache, or else made anew. Given `sources`, a failure to cache it is an error."""
        if packed := prepared.read(self.card, self.name, self.content):
            return packed
        from annoeval.datasets.prepare import prepare

        packed = prepare(sources or self.sources(), self.name, self.content)
        with suppress(*([] if sources else [OSError])):  # A read-only cache only costs time.
            prepared.write(prepared.path_of(self.card, self.name, self.content), packed)
        return packed

    @cached_property
    def _loaded(self) -> tuple[prepared.Header, ImageSet]:
        header, members = self.prepare()
        return header, prepared.unpack(members)

    @property
    def table(self) -> ImageSet:
        return self._loaded[1]

    @property
    def fingerprint(self) -> str:
        """A hash of the ids, their order and their annotations, as signatures show it."""
        return self._loaded[0].measured.fingerprint

    @property
    def notes(self) -> tuple[str, ...]:
        """A note for each source file that could not be checked against a checksum."""
        return self._loaded[0].notes()

    @property
    def ids(self) -> list[ImageId]:
        """The id of each image, in order."""
        return list(self.table.images["image_id"])

    @property
    def vocabulary(self) -> list[str]:
        """The tags in column order. It is empty if the content is not tags."""
        return self.table.vocabulary

    @property
    def features(self) -> np.ndarray:
        """The matrix of published features, with a row for each image."""
        if "features" not in self.table.images:
            raise InputError(f"{self._title} has no features; corel5k's mulan splits have")
        return np.asarray(self.table.images["features"])

    @property
    def offsets(self) -> np.ndarray:
        """Image `i` has the rows of `annotations` from `offsets[i]` to `offsets[i + 1]`."""
        return self.table.offsets()

    @property
    def annotations(self) -> dict[str, Any]:
        """The annotations as flat columns: NumPy arrays of numbers, and lists of text.

        Example:
            >>> load_split("examples/card.toml", "test:tags").annotations["tag"][:2]
            ['cat', 'couch']
        """
        table = self.table
        columns = {"image_id": take(table.images["image_id"], table.owners), **table.items}
        if "tag" in columns:
            columns["tag"] = take(table.vocabulary, columns["tag"])
        return columns

    def as_captions(self) -> Captions:
        """Return the references as the caption scorers read them.

        An image without a caption cannot be scored, so it is left out and a note names it.
        """
        if self.kind != "captions":
            return self.of_kind("captions").as_captions()
        texts, owners = self.table.items["caption"], self.table.owners
        if not all(map(str.strip, texts)):
            kept = np.flatnonzero([bool(text.strip()) for text in texts])
            texts, owners = take(texts, kept), owners[kept]
        counts = np.bincount(owners, minlength=len(self))
        fields = self._fields()
        if lacking := take(fields["ids"], np.flatnonzero(counts == 0)):
            fields["notes"] += (
                f"{len(lacking):,} of the {len(self):,} images of {self._title} have no reference "
                f"and are not scored: {some(lacking)}",
            )
        captions = Captions(**fields, texts=list(texts), offsets=offsets_from(counts))
        return captions.take(np.flatnonzero(counts)) if lacking else captions

    def as_tags(self) -> TagLists:
        """Return each image's distinct tags as the tag scorers read them.

        An image without tags stays in. In VOC, a true tag has the value 1 and a difficult one 0.
        """
        if self.kind != "tags":
            return self.of_kind("tags").as_tags()
        fields = {**self._fields(), "vocabulary": list(self.vocabulary)}
        items = self.table.items
        if "difficult" in items:
            fields |= {"values": np.where(items["difficult"], 0.0, 1.0), "coding": "voc"}
            return TagLists(**fields, indices=items["tag"], offsets=self.offsets)
        indices, offsets = self.table.distinct_tags()
        return TagLists(**fields, indices=indices, offsets=offsets)

    def multi_hot(self, tags: Sequence[str] | None = None, *, difficult: int = 0) -> np.ndarray:
        """Return the tags as a matrix of 0 and 1.

        Args:
            tags: The tags to give columns, in order. The default is the whole vocabulary.
            difficult: The value for the pairs that VOC marks as difficult.

        Returns:
            An int8 array with a row for each of `ids` and a column for each tag.

        Example:
            >>> load_split("examples/card.toml", "test").multi_hot(["cat", "water"]).tolist()
            [[1, 0], [0, 1]]
        """
        if difficult not in range(-128, 128):
            raise InputError(f"`difficult` must fit int8, as 1, 0 and -1 do, not be {difficult!r}")
        lists = self.as_tags()
        known = {tag: code for code, tag in enumerate(lists.vocabulary)}
        chosen = list(known if tags is None else tags)
        if unknown := [tag for tag in chosen if tag not in known]:
            raise InputError(f"{self._title} does not have the tags {some(unknown)}")
        if len(set(chosen)) < len(chosen):
            raise InputError("`tags` names a tag twice")
        places = np.full(len(known), -1)
        places[[known[tag] for tag in chosen]] = np.arange(len(chosen))
        rows, columns = row_numbers(lists.offsets), places[lists.indices]
        cells = np.ones(len(rows)) if lists.values is None else np.where(lists.values, 1, difficult)
        kept = columns >= 0
        matrix = np.zeros((len(self), len(chosen)), np.int8)
        matrix[rows[kept], columns[kept]] = cells[kept]
        return matrix

    def caption_vocabulary(self, min_count: int = 5) -> "CaptionVocabulary":
        """Build a vocabulary from the captions of this training split.

        Args:
            min_count: Keep the words that occur at least this often.

        Raises:
            InputError: This is a validation or test split.

        Example:
            >>> load_split("examples/card.toml", "train").caption_vocabulary(6).words
            ['<pad>', '<start>', '<end>', '<unk>', 'a', 'on', 'the']
        """
        from annoeval.datasets.vocabulary import CaptionVocabulary

        if role(self.name.replace("_", "-")) in ("val", "valid", "validation", "dev", "test"):
            raise InputError(
                f"{self._title} is held out: build the vocabulary from the training split, "
                "and encode this one with it"
            )
        return CaptionVocabulary.from_captions(self.as_captions().texts, min_count)

    def of_kind(self, kind: Kind) -> "Split":
        """The same images with the first content that is captions, or that is tags."""
        if kind == self.kind:
            return self
        offered = self._offered(kind)
        if not offered:
            raise InputError(f"{self.card.name} {self.name} has no {kind}")
        if len(self.contents) == 1:
            raise InputError(
                f"{self._title}:{self.content} holds {self.kind}; "
                f"for {kind}, pass {option('split', f'{self.name}:{offered[0]}')}"
            )
        return self.of_content(offered[0])

    def of_content(self, content: str) -> "Split":
        return Split(self.card, self.name, content, self.mirror, self.offline)

    def _offered(self, kind: Kind) -> list[str]:
        contents = self.card.contents_of(self.name)
        return [each for each in contents if self.card.contents[each].kind == kind]

    @property
    def _title(self) -> str:
        return f"{self.card.name} {self.name}"

    def _fields(self) -> dict[str, Any]:
        images = self.table.images
        choice = "" if self.content == self._offered(self.kind)[0] else f":{self.content}"
        return {
            "source": self._title + choice,
            "ids": self.ids,
            "aliases": [images[name] for name in SPELLINGS if name in images],
            "columns": self.table.facts(),
            "split": f"{self.card.name}/{self.name}{choice}@{self.fingerprint}",
            "notes": self.notes,
        }

    def to_arrow(self, *, flat: bool = False) -> "pyarrow.Table":
        """Return the split as an Arrow table.

        Args:
            flat: Give a row for each annotation. By default there is a row for each image, which
                holds lists of its annotations.
        """
        return frames.to_arrow(self.annotations if flat else frames.by_image(self.table, self.kind))

    def to_pandas(self, *, flat: bool = False) -> "pandas.DataFrame":
        """Return the rows of `to_arrow` as a pandas DataFrame.

        Example:
            >>> list(load_split("examples/card.toml", "test").to_pandas(flat=True))
            ['image_id', 'caption']
        """
        require("pandas")
        return self.to_arrow(flat=flat).to_pandas()

    def to_datasets(self, *, flat: bool = False) -> "datasets.Dataset":
        """Return the rows of `to_arrow` as a Hugging Face `Dataset`.

        It carries the card's description, citation and licence. Unless `flat` is set, the column
        `tag_ids` holds the tags as `ClassLabel`s.
        """
        try:
            from datasets import Dataset, DatasetInfo
        except ImportError as error:
            raise InputError("to_datasets needs `pip install datasets`") from error
        card = self.card
        info = DatasetInfo(card.description, card.citation, license=card.licence)
        if flat:
            return Dataset(self.to_arrow(flat=True), info)
        table = frames.to_arrow(frames.by_image(self.table, self.kind, tag_ids=True))
        return Dataset(table.replace_schema_metadata(frames.hub_features(self.vocabulary)), info)

    def download_images(self, missing: Literal["error", "skip"] = "error") -> list[Path | None]:
        """Put the split's images in the cache, and return their paths.

        Args:
            missing: What to do about an image that cannot be had. "error" raises `InputError` once
                the others are fetched, and "skip" gives None for it.

        Returns:
            A path for each of `ids`. An image that the card lists as broken has None.
        """
        from annoeval.datasets.images import fetch_images

        if missing not in ("error", "skip"):
            raise InputError(f"missing is 'error' or 'skip', not {missing!r}")
        (files,), _ = fetch_images(self.sources(), [self.name], missing)
        return files
