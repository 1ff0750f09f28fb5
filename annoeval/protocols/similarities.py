"""What a retrieval model wrote: one matrix, one for each direction, or embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from annoeval.errors import InputError, option_name
from annoeval.protocols.vectors import check_cells, read_numbers, vectors
from annoeval.records import ImageId, TagMatrix, id_keys
from annoeval.sources import MatrixSource

Index = slice | np.ndarray
_SAMPLED = 32  # Rows and columns that are looked at for signs of re-ranking.


@dataclass(frozen=True)
class Similarities:
    kind: str  # As the signature names it.
    images: TagMatrix  # A row for each: its similarities to the captions, or its embedding.
    captions: Sequence[ImageId]  # Their names, or a range.
    caption_vectors: np.ndarray | None = None
    t2i: TagMatrix | None = None  # What captions rank by, if not `images`. It has the same shape.

    def with_rows(self, rows: Index, ids: Sequence[ImageId]) -> "Similarities":
        def taken(matrix: TagMatrix) -> TagMatrix:
            return replace(matrix, values=matrix.values[rows], ids=ids, positional=False)

        t2i = None if self.t2i is None else taken(self.t2i)
        return replace(self, images=taken(self.images), t2i=t2i)

    def blocks(self, rows: slice, columns: Index) -> tuple[np.ndarray, np.ndarray]:
        """Images x captions scores for each direction. They are one array if they are the same."""
        if self.caption_vectors is None:
            block = self.images.values[rows, columns]
        else:
            images, captions = self.images.values[rows], self.caption_vectors[columns]
            check_cells(len(images), len(captions), "the similarities")
            block = images @ captions.T
        other = block if self.t2i is None else self.t2i.values[rows, columns]
        for matrix, scores in ((self.images, block), (self.t2i, other)):
            if matrix is not None and np.isnan(scores.max()):
                image = matrix.ids[rows][int(np.isnan(scores.max(axis=1)).argmax())]
                raise InputError(
                    f"{matrix.source}, image {image!r}: a value is NaN. Fix the model's output"
                )
        return block, other


def as_index(positions: np.ndarray) -> Index:
    """A slice if the rising positions are evenly spaced, since that takes no copy."""
    steps = np.unique(np.diff(positions))
    if len(steps) > 1:
        return positions
    return slice(positions[0], positions[-1] + 1, steps.max(initial=1))


def read_embeddings(images: MatrixSource, captions: MatrixSource, cosine: bool) -> Similarities:
    rows = read_numbers(images, "image embeddings", ("images", "dimensions"))
    columns = read_numbers(captions, "caption embeddings", ("captions", "dimensions"))
    if len(rows.vocabulary) != len(columns.vocabulary):
        raise InputError(
            f"{rows.source} has {len(rows.vocabulary):,} columns and {columns.source} has "
            f"{len(columns.vocabulary):,}: both need a row for each item, of one length"
        )
    rows = replace(rows, values=vectors(rows, cosine))
    return Similarities("cosine" if cosine else "dot", rows, columns.ids, vectors(columns, cosine))


def read_matrices(first: MatrixSource, t2i: MatrixSource | None, transpose: bool) -> Similarities:
    rows = read_numbers(first, "similarities", ("images", "captions"), transpose)
    if t2i is None:
        _check_serves_both(rows)
        return Similarities("given", rows, rows.vocabulary)
    other = _like(read_numbers(t2i, "t2i", ("rows", "columns")), rows)
    return Similarities("per-direction", rows, rows.vocabulary, t2i=other)


def _like(t2i: TagMatrix, first: TagMatrix) -> TagMatrix:
    """The second matrix, turned as the first is. If square, it has a row for each caption."""
    names = [t2i.ids, t2i.vocabulary]
    values = t2i.values
    if values.T.shape == first.values.shape:
        values, names = values.T, names[::-1]
    if values.shape != first.values.shape:
        raise InputError(
            f"{t2i.source} has the shape {values.shape}, and {first.source} {first.values.shape}: "
            "both must score every image with every caption"
        )
    for ours, theirs in zip(names, (first.ids, first.vocabulary), strict=True):
        named = not isinstance(ours, range) and not isinstance(theirs, range)
        if named and list(id_keys(ours)) != list(id_keys(theirs)):
            raise InputError(
                f"{t2i.source} must name the images and captions of {first.source}, in their order"
            )
    return replace(first, source=t2i.source, values=values)


def _check_serves_both(matrix: TagMatrix) -> None:
    """A model that re-ranks scores each query's best few, and gives all others one low value."""
    by_image = _shortlist(matrix.values[:_SAMPLED])
    by_caption = _shortlist(matrix.values[:, :_SAMPLED].T)
    shorter, longer = sorted([by_image, by_caption])
    if longer >= 10 and not shorter:
        raise InputError(
            f"{matrix.source} scores only the best {longer:,} for each "
            f"{'image' if by_image else 'caption'}, as a model that re-ranks does, so it serves "
            "one direction. Give the matrix by which images rank captions, and pass the other as "
            + option_name("t2i")
        )


def _shortlist(rows: np.ndarray) -> int:
    """How many cells of each row are above a value that fills the rest, or 0 if that varies."""
    counts = np.count_nonzero(rows > rows.min(), axis=1)
    regular = len(rows) > 2 and counts.min() == counts.max() < rows.shape[1] - 1
    return int(counts[0]) if regular else 0
