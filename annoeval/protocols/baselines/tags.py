"""Baselines that score every tag for every image."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from annoeval.errors import InputError
from annoeval.io.choices import Choices
from annoeval.io.gather import places
from annoeval.io.tags import read_tags
from annoeval.options import TagOptions
from annoeval.protocols.baselines.arithmetic import nearest, rounded
from annoeval.protocols.baselines.inputs import BaselineInputs, by_id, check_apart, extra
from annoeval.protocols.vectors import check_cells
from annoeval.records import TagMatrix, Tags, is_bare
from annoeval.sources import Tag
from annoeval.tags.cells import true_cells

Sparse: TypeAlias = Any  # SciPy's `csr_array`, which has no type stubs.

VOTERS = 20
CANDIDATES = 100
PENALTY = 0.05
RIDGE = 0.01  # Lets equal training images share their weight.
RANK = 40


def predict(given: BaselineInputs) -> TagMatrix:
    def read(source: object, choices: Choices = given.choices, name: str = "test") -> Tags:
        return read_tags(source, "truth", choices=choices, name=name)

    train = None if given.train is None else read(given.train, name="train")
    seen = None if given.observed is None else read(given.observed, name="observed")
    test = seen or given.test_images(read)
    if train is not None:
        check_apart(train, test)
    sides = [side for side in (train, seen) if side is not None]
    vocabulary, labels = _indicators(sides, given.labels)
    check_cells(len(test), len(vocabulary), "the predictions")
    ordered = [matrix[by_id(side)] for side, matrix in zip(sides, labels, strict=True)]
    known = extra("scipy.sparse").vstack(ordered)
    if given.method == "popular":
        scores = np.tile(known.sum(axis=0) / known.shape[0], (len(test), 1))
    elif given.method == "cooccurrence":
        scores = _cooccurrence(known, labels[-1])
    elif given.method == "low-rank":
        scores = _low_rank(known, labels[-1], given.size or RANK, given.seed)
    else:
        assert train is not None
        transfer = _votes if given.method == "neighbours" else _reconstruction
        weights, rows = transfer(*given.vectors(train, test), given.size)
        starts = np.arange(len(test) + 1) * rows.shape[1]
        mix = (weights.ravel(), rows.ravel(), starts), (len(test), len(train))
        scores = (extra("scipy.sparse").csr_array(*mix) @ ordered[0]).toarray()
    return TagMatrix(
        source=given.method,
        ids=test.ids,
        positional=test.positional,
        vocabulary=vocabulary,
        values=scores.astype(np.float32),
    )


def _indicators(sides: list[Tags], options: TagOptions) -> tuple[Sequence[Tag], list[Sparse]]:
    """One vocabulary, and for each side a sparse matrix with a 1 for every true tag of an image."""
    first, trues = sides[0], [true_cells(side, options) for side in sides]
    if not any(trues):
        raise InputError(f"{first.source} has no tags to learn from")
    # A data set or a matrix has an order of tags, which some tie rules follow.
    fixed = first.split or isinstance(first, TagMatrix) or is_bare(first)
    listed = sorted((tag for side in sides for tag in side.vocabulary), key=str)
    tags = {str(tag): tag for tag in [*(first.vocabulary if fixed else ()), *listed]}
    matrices = []
    for side, true in zip(sides, trues, strict=True):
        columns = places(list(map(str, side.vocabulary)), list(tags))[true.columns]
        cells = np.ones(len(columns)), (true.rows, columns)
        matrices.append(extra("scipy.sparse").csr_array(cells, (len(side), len(tags))))
    return range(len(tags)) if all(map(is_bare, sides)) else list(tags.values()), matrices


def _cooccurrence(known: Sparse, observed: Sparse) -> np.ndarray:
    """The sum, over an image's tags, of the share of that tag's images that have the other."""
    together = known.T @ known
    return np.asarray((observed / np.maximum(together.diagonal(), 1) @ together).toarray())


def _low_rank(known: Sparse, observed: Sparse, rank: int, seed: int) -> np.ndarray:
    """Each image's tags, projected on the main directions of all images' tags."""
    rank = min(rank, max(min(known.shape) // 2, 1))  # At full rank nothing would be added.
    decompose = extra("sklearn.utils.extmath").randomized_svd
    # Unscaled, each frequent tag would take a direction of its own, and predict only itself.
    scales = np.sqrt(np.maximum(known.sum(axis=0), 1))
    _, strengths, directions = decompose(
        known / scales, rank + 1, n_oversamples=59, random_state=seed % 2**32
    )
    # Among directions as strong as the first one left out, only rounding would choose.
    cut = strengths[rank] if rank < len(strengths) else 0
    directions = directions[strengths > cut + 1e-6 * strengths[0]]
    return rounded(observed / scales @ directions.T @ (directions * scales))


def _votes(known: np.ndarray, asked: np.ndarray, count: int | None) -> tuple[np.ndarray, ...]:
    similarities, rows = nearest(known, asked, count or VOTERS)
    return (1 + similarities) / (2 * rows.shape[1]), rows


def _reconstruction(
    known: np.ndarray, asked: np.ndarray, count: int | None
) -> tuple[np.ndarray, ...]:
    """Sparse non-negative weights that rebuild each image from its nearest training images.

    They minimise |error|^2 / 2 + PENALTY * sum(w) + RIDGE * |w|^2 / 2, which is a least-squares
    problem in the Cholesky factor of the candidates' Gram matrix.
    """
    rows = nearest(known, asked, count or CANDIDATES)[1]
    linalg, nnls = extra("scipy.linalg"), extra("scipy.optimize").nnls
    weights = np.empty(rows.shape)
    with extra("threadpoolctl").threadpool_limits(1):  # Threads slow down such small products.
        for at, near in enumerate(rows):
            candidates = known[near].astype(np.float64)
            lower = np.linalg.cholesky(candidates @ candidates.T + RIDGE * np.eye(len(near)))
            target = linalg.solve_triangular(lower, candidates @ asked[at] - PENALTY, lower=True)
            weights[at] = nnls(lower.T, target, maxiter=30 * len(near))[0]
    return rounded(weights), rows
