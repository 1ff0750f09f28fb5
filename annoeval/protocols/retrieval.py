"""Image-sentence retrieval: each image ranks the captions, and each caption the images."""

from dataclasses import replace
from zlib import crc32

import numpy as np

from annoeval.errors import InputError, option, option_name
from annoeval.io.files import name_of
from annoeval.io.tags import read_names
from annoeval.matrices import release, storage_axis
from annoeval.protocols.owners import Owners, find_owners, listed_owners, without_copies
from annoeval.protocols.positives import precisions_at_r, rank_positives
from annoeval.protocols.similarities import Similarities, as_index, read_embeddings, read_matrices
from annoeval.reading import reports_inputs
from annoeval.records import ImageId, id_keys
from annoeval.result import Result, join_signature
from annoeval.sources import CaptionSplit, MatrixSource, NameList, Source
from annoeval.tags import parse_metric
from annoeval.tags.ranking import TieGroups, first_hit

REVISION = 1
CUTS = (1, 5, 10)
WAYS = ("i2t", "t2i")
_RANKS = frozenset(f"{way}-{name}" for way in WAYS for name in ("MedR", "MeanR"))
_CACHED_CELLS = 1 << 18


@reports_inputs
def score_retrieval(
    similarities: MatrixSource | None = None,
    *,
    t2i: MatrixSource | None = None,
    image_embeddings: MatrixSource | None = None,
    caption_embeddings: MatrixSource | None = None,
    owners: NameList | CaptionSplit | None = None,
    captions_per_image: int | None = None,
    i2t_positives: Source | None = None,
    t2i_positives: Source | None = None,
    image_ids: NameList | None = None,
    caption_ids: NameList | None = None,
    folds: int = 1,
    cosine: bool = True,
    transpose: bool = False,
) -> Result:
    """Score image-sentence retrieval in both directions.

    Each image ranks all captions ("i2t"), and each caption ranks all images ("t2i"). A query's
    rank is that of its best right answer, and tied scores count by their mean over every order.
    Give either a similarity matrix or both sides' embeddings. Unless `owners` or the captions'
    names say otherwise, every image has equally many captions, which follow each other.

    Args:
        similarities: An images x captions matrix or its file. Higher means more alike.
        t2i: A second matrix, with a row for each caption, from a model that re-ranks. Captions
            then rank images by this one.
        image_embeddings: A row for each image.
        caption_embeddings: A row for each caption.
        owners: Each caption's image, as a row number from 0 or as an id. It may also be a split
            from `load_split` whose images and captions are in the matrix's order.
        captions_per_image: How many captions each image has. Give it if the matrix repeats an
            image's row for each of its captions, as VSE++ does.
        i2t_positives: For each image to score, the ids of all its right captions, as ECCV Caption
            and CxC list them.
        t2i_positives: For each caption to score, the ids of all its right images.
        image_ids: The ids of the rows.
        caption_ids: The ids of the columns.
        folds: Average over this many consecutive blocks of images. COCO's 1K setting is 5.
        cosine: Compare embeddings by their cosine. If False, by their dot product.
        transpose: Whether `similarities` has a row for each caption.

    Returns:
        A `Result` with R@1, R@5, R@10, MedR and MeanR for each direction, named as in "i2t-R@1",
        and "rsum", the sum of the six recalls. Lists of positives add R-Precision and mAP@R.

    Example:
        The first two captions belong to the first image, and the third to the second.

        >>> import numpy as np
        >>> similarities = np.array([[0.9, 0.2, 0.3], [0.5, 0.6, 0.4]])
        >>> result = score_retrieval(similarities, owners=[0, 0, 1])
        >>> result["i2t-R@1"], round(result["t2i-R@1"], 3)
        (0.5, 0.667)
    """
    if similarities is not None and image_embeddings is None and caption_embeddings is None:
        scores = read_matrices(similarities, t2i, transpose)
    elif similarities is not None or image_embeddings is None or caption_embeddings is None:
        raise InputError("give a similarity matrix, or both image and caption embeddings")
    elif transpose or t2i is not None:
        raise InputError(
            f"{option('transpose')} and {option_name('t2i')} are for a matrix, not for embeddings"
        )
    else:
        scores = read_embeddings(image_embeddings, caption_embeddings, cosine)
    if caption_ids is not None:
        scores = replace(scores, captions=_names(caption_ids, "caption", len(scores.captions)))
    if listed := listed_owners(owners, captions_per_image, scores.captions):
        scores = without_copies(scores, listed)
    if image_ids is not None:
        scores = scores.with_rows(slice(None), _names(image_ids, "image", len(scores.images)))
    if i2t_positives is None and t2i_positives is None:
        return _by_owners(scores, find_owners(scores.images, scores.captions, listed), folds)
    if folds != 1:
        raise InputError(
            f"positives are ranked among all images and captions: leave out {option_name('folds')}"
        )
    return _by_positives(scores, listed, {"i2t": i2t_positives, "t2i": t2i_positives})


def _names(source: NameList, item: str, count: int) -> list[ImageId]:
    names = read_names(source, item)
    if len(names) != count:
        raise InputError(
            f"{name_of(source, f'{item} ids')} has {len(names):,} ids, but the scores are for "
            f"{count:,} {item}s. List one for each, with no header"
        )
    return names


def _by_owners(scores: Similarities, owner: np.ndarray, folds: int) -> Result:
    count = len(scores.images)
    if folds < 1 or count % folds:
        raise InputError(f"{count:,} images do not make {folds} equal folds")
    size, parts = count // folds, []
    for first in range(0, count, size):
        own = np.flatnonzero(owner // size == first // size)
        i2t, t2i = scores.blocks(slice(first, first + size), as_index(own))
        by_image, by_caption = _own_groups(i2t, owner[own] - first)
        if t2i is not i2t:
            by_caption = _own_groups(t2i, owner[own] - first)[1]
        parts.append(_summary("i2t", by_image) | _summary("t2i", by_caption))
    values = {name: float(np.mean([part[name] for part in parts])) for name in parts[0]}
    return _result(scores, values, f"{crc32(owner.astype('<i8').tobytes()):08x}", folds)


def _by_positives(
    scores: Similarities, listed: Owners | None, sources: dict[str, Source | None]
) -> Result:
    images, captions = scores.images.ids, scores.captions
    if listed and scores.images.positional:  # The captions' owners name the rows.
        rows = find_owners(scores.images, captions, listed)
        by_row = dict(zip(rows.tolist(), id_keys(listed.ids), strict=True))
        images = [by_row[row] for row in images]
    i2t, t2i = scores.blocks(slice(None), slice(None))
    sides = {"i2t": (i2t, images, captions), "t2i": (t2i.T, captions, images)}
    values: dict[str, float] = {}
    digests, notes, queries = [], [], {}
    for way, source in sources.items():
        if source is not None:
            groups, digest, said = rank_positives(source, way, *sides[way])
            values |= _summary(way, groups) | precisions_at_r(way, groups)
            digests.append(f"{way}={digest}")
            notes += said
            queries[way] = len(groups.support)
    result = _result(scores, values, ",".join([*digests, f"captions={len(captions)}"]))
    details = result.details | {"queries": queries}
    return replace(result, notes=(*notes, *result.notes), details=details)


def _result(scores: Similarities, values: dict[str, float], truth: str, folds: int = 1) -> Result:
    recalls = [value for name, value in values.items() if "-R@" in name]
    if len(recalls) == len(WAYS) * len(CUTS):
        values = values | {"rsum": sum(recalls)}
    count, notes = len(scores.images), []
    if count // folds >= 20 and values.get("t2i-MedR", 0) > 0.75 * (count // folds):
        notes.append("the ranks are worse than chance; if these are distances, negate them")
    settings = {"retrieval": REVISION, "similarity": scores.kind, "ties": "expected"}
    return Result(
        scores=dict(values),
        count=count,
        signature=join_signature(settings | {"folds": folds, "truth": truth, "n": count}),
        notes=tuple(notes),
        unscaled=_RANKS,
        details={"caption_count": len(scores.captions)},
    )


def _own_groups(matrix: np.ndarray, owner: np.ndarray) -> tuple[TieGroups, TieGroups]:
    """Where each image's best caption ranks in its row, and each caption's image in its column."""
    own = matrix[owner, np.arange(len(owner))]
    best = np.full(len(matrix), own.min())
    np.maximum.at(best, owner, own)
    if storage_axis(matrix):
        by_caption, by_image = _count_ranks(matrix.T, own, best)
    else:
        by_image, by_caption = _count_ranks(matrix, best, own)
    equally_best = np.bincount(owner[own == best[owner]])
    return _first_groups(by_image, equally_best), _first_groups(by_caption, np.ones_like(owner))


def _count_ranks(
    matrix: np.ndarray, row_scores: np.ndarray, column_scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For rows and for columns: how many cells are above the given score, and how many equal it."""
    by_row, by_column = (np.zeros((2, size), np.int64) for size in matrix.shape)
    step = min(max(_CACHED_CELLS // matrix.shape[1], 1), 255)  # A column's count fits a byte.
    kind = np.result_type(matrix, np.float32)  # NumPy compares half precision slowly.
    for start in range(0, len(matrix), step):
        span = slice(start, start + step)
        block = np.asarray(matrix[span], kind)
        for at, test in enumerate((np.greater, np.equal)):
            by_row[at, span] = list(map(np.count_nonzero, test(block, row_scores[span, None])))
            by_column[at] += test(block, column_scores).view(np.uint8).sum(axis=0, dtype=np.uint8)
    release(matrix)
    return by_row, by_column


def _first_groups(ranks: np.ndarray, hits: np.ndarray) -> TieGroups:
    """`hits` counts the right answers among the tied cells."""
    above, tied = ranks
    return TieGroups(np.arange(len(above)), above, tied, np.zeros_like(above), hits, hits)


def _summary(way: str, groups: TieGroups) -> dict[str, float]:
    """The scores that follow from the rank of each query's first right answer."""
    ranks = first_hit(groups, parse_metric("MedR"))
    values = {f"R@{k}": first_hit(groups, parse_metric(f"hit@{k}")).mean() for k in CUTS}
    values |= {"MedR": np.median(ranks), "MeanR": ranks.mean()}
    return {f"{way}-{name}": float(value) for name, value in values.items()}
