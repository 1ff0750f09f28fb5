"""What a metric sees: the corpus that it prepares for, and each batch of predictions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from annoeval.captions.sentences import References
from annoeval.errors import InputError, option, some
from annoeval.io.images import find_images
from annoeval.ragged import pick
from annoeval.records import Captions, Ids, ImageId
from annoeval.text.tokens import Tokens

_NO_TEXT = "this metric reads text, and the captions are token ids; decode them"


@dataclass(frozen=True, eq=False)
class Corpus:
    """All the images that are scored. Each list has an entry for each, and is made on first use."""

    record: Ids  # `Captions`, unless the references are token ids.
    tokenize: Callable[[], References]
    folder: Path | None = None
    whole: "Corpus | None" = None  # All that the references list, if some images are skipped.

    def __len__(self) -> int:
        return len(self.record)

    @property
    def ids(self) -> Sequence[ImageId]:
        """As the user spelt them. `annoeval.records.id_key` gives 42 for "42.jpg" and the like.

        If `record.positional`, the input named no images, and these only count its rows.
        """
        return self.record.ids

    @cached_property
    def references(self) -> list[list[str]]:
        """As written. Each list is empty if no references were given."""
        if not isinstance(self.record, Captions):
            raise InputError(_NO_TEXT)
        return self.record.groups()

    @cached_property
    def reference_tokens(self) -> References:
        return self.tokenize()

    @cached_property
    def images(self) -> list[Path]:
        """The files, from the folder that `--images` names."""
        if self.folder is None:
            raise InputError(f"a metric looks at the images: pass {option('images', 'DIR')}")
        if self.record.positional:
            raise InputError(f"{self.record.source} has no image ids to find the images by")
        paths = find_images(self.record, np.arange(len(self)), self.folder)
        if absent := [image for image, path in zip(self.ids, paths, strict=True) if path is None]:
            raise InputError(f"{self.folder} has no file, or several, for image {some(absent)}")
        return [path for path in paths if path]


@dataclass(frozen=True, eq=False)
class Samples:
    """Several predictions for each of a batch's images, one image after another.

    A caption's tokens can depend on the caption that follows it, so there are two ways to them.
    """

    count: int  # For each image.
    texts: Sequence[str]
    tokenize: Callable[[], Tokens]  # All of them, as one file.
    tokenize_nth: Callable[[int], Tokens]  # Each image's nth, as a file of their own.

    def take(self, images: np.ndarray) -> "Samples":
        rows = np.add.outer(images * self.count, np.arange(self.count)).ravel()
        return replace(
            self,
            texts=pick(self.texts, rows),
            tokenize=lambda: self.tokenize().take(rows),
            tokenize_nth=lambda n: self.tokenize_nth(n).take(images),
        )


@dataclass(frozen=True, eq=False)
class Batch:
    """Predictions to score. Each list has an entry for each, and is made on first use.

    A batch may hold any of the corpus's images, in any order, and an image several times.
    """

    corpus: Corpus
    positions: np.ndarray  # int64: where each prediction's image is in the corpus.
    texts: Sequence[str] | None  # None for token ids.
    tokenize: Callable[[], Tokens]
    own_columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    samples: Samples | None = None  # If images have several predictions. `texts` are their first.

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def ids(self) -> list[ImageId]:
        return pick(self.corpus.ids, self.positions)

    @property
    def predictions(self) -> Sequence[str]:
        """As written."""
        if self.texts is None:
            raise InputError(_NO_TEXT)
        return self.texts

    @cached_property
    def tokens(self) -> Tokens:
        """The predictions, by the profile's tokenizer. `tokens.to_lists()` gives their words."""
        return self.tokenize()

    @cached_property
    def references(self) -> list[list[str]]:
        return pick(self.corpus.references, self.positions)

    @cached_property
    def images(self) -> list[Path]:
        return pick(self.corpus.images, self.positions)

    @cached_property
    def columns(self) -> dict[str, Sequence[Any]]:
        """Those that the metrics ask for, from the predictions or else from the references."""
        shared = self.corpus.record.columns.items()
        return {name: pick(cells, self.positions) for name, cells in shared} | {**self.own_columns}

    @property
    def per_image(self) -> int:
        """How many predictions each image has."""
        return self.samples.count if self.samples else 1

    @property
    def all_predictions(self) -> Sequence[str]:
        """`per_image` texts for each image, one image after another."""
        return self.samples.texts if self.samples else self.predictions

    @cached_property
    def all_tokens(self) -> Tokens:
        return self.samples.tokenize() if self.samples else self.tokens

    def nth(self, n: int) -> "Batch":
        """With only one prediction for each image, counted from 0."""
        if self.samples is None:
            return self
        texts = self.samples.texts[n :: self.samples.count]
        tokenize = partial(self.samples.tokenize_nth, n)
        return replace(self, texts=texts, tokenize=tokenize, samples=None)

    def without_text(self) -> "Batch":
        """With only the ids and tokens of both sides, so that the text can be freed."""
        ours, theirs, record = self.tokens, self.corpus.reference_tokens, self.corpus.record
        images = Ids(**{each.name: getattr(record, each.name) for each in fields(Ids)})
        return Batch(Corpus(images, lambda: theirs), self.positions, None, lambda: ours)

    def take(self, rows: np.ndarray) -> "Batch":
        return replace(
            self,
            positions=self.positions[rows],
            texts=None if self.texts is None else pick(self.texts, rows),
            tokenize=lambda: self.tokens.take(rows),
            own_columns={name: pick(cells, rows) for name, cells in self.own_columns.items()},
            samples=self.samples and self.samples.take(rows),
        )
