"""One score by every route: kernels or sorting, weights or copies, whole or in shards."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from annoeval import matrices as matrix
from annoeval.tags import (
    conventions,
    counting,
    dense,
    evaluate,
    finish,
    matrix_ranks,
    parse_metrics,
    weighted,
)
from annoeval.tags.names import COUNTING
from annoeval.tags.statistics import TagStatistics

NAMES = (
    "P@3,R(over=min)@2,F1(of=means,over=listed)@4,F1(threshold=1),N+@2,F1(per=tag)@3,MAP,AP@3,"
    "F1(per=tag,of=means,threshold=1)@3,P(per=all,over=padded)@1,AP,MAP(per=all),MAP(rel=2),MedR,"
    "MAP(interp=voc2007),MAP(over=hits)@5,NDCG@4,NDCG(per=tag,gain=exp),MRR,hit(per=tag)@2,"
    "F2(per=tag)@3,Hamming@2,AUC,AUC(per=image),AUC(per=all)"
)
TIES = ["expected", "grouped", "first", "trec"]


def metrics(ties):
    return [replace(metric, ties=ties) for metric in parse_metrics(NAMES)]


def generated(seed, images=37, tags=21):
    random = np.random.default_rng(seed)
    scores = random.integers(0, [4, 30, 10_000][seed % 3], (images, tags)) / 2
    if seed % 2:
        scores.flat[random.integers(0, scores.size, 12)] = [np.inf, -np.inf, 1e30] * 4
    grades = random.integers(1, 3, scores.shape) * (random.random(scores.shape) < 0.25)
    grades[:, 2] = grades[4] = 0
    return scores, grades


def scores_of(evaluation, ties):
    return pytest.approx(
        [evaluation.score(metric) for metric in metrics(ties)], abs=1e-12, nan_ok=True
    )


def small_blocks(monkeypatch, counted=16):
    for name, value in {
        "MOST_SORTED": 0,
        "BLOCK_CELLS": 150,
        "MOST_COUNTED": counted,
    }.items():
        monkeypatch.setattr(dense, name, value)
    monkeypatch.setattr(matrix_ranks, "_TILE", 5)
    monkeypatch.setattr(matrix, "_SCAN_CELLS", 50)
    monkeypatch.setattr(matrix, "_FREELY_MAPPED", 600)


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("order", "counted"), [("C", 16), ("F", 16), ("C", 0)])
def test_kernels_agree_with_sorting(monkeypatch, seed, ties, order, counted):
    scores, grades = generated(seed)
    scores = np.asarray(scores, "fd"[seed < 3], order=order)
    expected = scores_of(evaluate(scores, grades), ties)
    small_blocks(monkeypatch, counted)
    evaluation = evaluate(scores, np.asarray(grades, order=order))
    assert [evaluation.score(metric) for metric in metrics(ties)] == expected


@pytest.mark.parametrize("ties", TIES[:3])
def test_a_matrix_with_gaps_agrees_with_lists(monkeypatch, ties):
    """Shuffled rows, a missing image, a tag without a column, and observed tags."""
    scores, grades = generated(1)
    random = np.random.default_rng(0)
    rows, tags = random.permutation(37)[1:].tolist(), [f"t{j}" for j in range(21)]
    told = random.random(scores.shape) < 0.2
    rest, listed, observed = (
        {i: {tags[j]: values[i, j] for j in np.flatnonzero(kept[i])} for i in range(37)}
        for values, kept in [
            (grades, grades * ~told),
            (scores, ~told[:, :20]),
            (told, told),
        ]
    )
    lists = evaluate({i: listed[i] for i in rows}, rest, missing="empty", tags=tags)
    small_blocks(monkeypatch)
    evaluation = evaluate(scores[rows, :20], rest, images=rows, tags=tags[:20], missing="empty")
    hidden = evaluate(listed, observed, tags=tags).truth
    evaluation = replace(evaluation, scores=evaluation.scores.without(hidden))
    assert [evaluation.score(metric) for metric in metrics(ties)] == scores_of(lists, ties)


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize(
    ("form", "seed", "heaviest"), [(np.array, 3, 2), (np.array, 2, 200), (csr_array, 1, 300)]
)
def test_weights_are_copies_of_images(monkeypatch, ties, form, seed, heaviest):
    monkeypatch.setattr(counting, "MOST_INTERPRETED", 0 if form is np.array else 10**6)
    monkeypatch.setattr(weighted, "_MOST_COUNTS", 1 if seed == 2 else 10**6)
    scores, grades = generated(seed)
    weights = np.random.default_rng(0).integers(0, 3, (3, 37))
    weights[0, :3] = heaviest
    evaluation = evaluate(form(scores), grades)
    found = TagStatistics(evaluation, metrics(ties)).resampled(weights)
    for column, row in zip(found, weights, strict=True):
        copies = evaluate(form(np.repeat(scores, row, 0)), np.repeat(grades, row, 0))
        assert list(column) == scores_of(copies, ties)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shuffled", [False, True])
def test_kernels_leave_out_tags_and_labels(monkeypatch, order, shuffled):
    scores, grades = generated(1)
    random = np.random.default_rng(0)
    grades[random.random(grades.shape) < 0.2] = -1
    only = [1, 2, 3, 8, 13, 20]
    expected = scores_of(evaluate(scores[:, only], grades[:, only], ignore=-1), "first")
    small_blocks(monkeypatch)
    rows = random.permutation(37) if shuffled else np.arange(37)
    truth = dict(enumerate(dict(enumerate(row)) for row in grades.tolist()))
    matrix = np.asarray(scores[rows], order=order)
    evaluation = evaluate(matrix, truth, images=rows, only_tags=only, ignore=-1)
    assert [evaluation.score(metric) for metric in metrics("first")] == expected


@pytest.mark.parametrize("options", [{"ignore": -1}, {"ignore": 0, "protocol": "multilabel"}])
def test_weights_with_ignored_labels_and_a_threshold_for_each_tag(options):
    scores, grades = generated(1)
    random = np.random.default_rng(0)
    grades[:, 1:][random.random((37, 20)) < 0.3] = -1
    options = {**options, "threshold": random.integers(0, 15, 21)}
    wanted = [*metrics(""), *parse_metrics("F1,F2(per=tag),Hamming,P(per=all,threshold=given)@2")]
    weights = random.integers(0, 3, (2, 37))
    found = TagStatistics(evaluate(scores, grades, **options), wanted).resampled(weights).T
    for column, row in zip(found.T, weights, strict=True):
        copies = evaluate(np.repeat(scores, row, 0), np.repeat(grades, row, 0), **options)
        assert list(column) == pytest.approx(list(map(copies.score, wanted)), abs=1e-12)


@pytest.mark.parametrize("seed", [1, 2])
def test_parts_of_a_wide_matrix_hold_each_images_best_cells(seed):
    scores, grades = generated(seed, tags=331)
    grades[::2, 4:] = -1  # These images keep only four cells.
    [part] = evaluate(scores, grades, ignore=-1).scores.parts(0, k=3)
    scores[grades < 0] = np.nan
    third = -np.sort(-scores)[:, 2:3]
    assert set(np.flatnonzero(scores >= third)) <= set(part.keys)


def test_totals_add_up_over_shards():
    scores, grades = generated(0)
    whole = evaluate(scores, grades)
    by_image = [evaluate(scores[rows], grades[rows]) for rows in np.split(np.arange(37), [5, 20])]
    by_tag = [evaluate(scores[:, tags], grades[:, tags]) for tags in np.split(np.arange(21), [8])]
    for metric in map(whole.resolve, parse_metrics(NAMES)):
        counts = metric.kind in COUNTING
        if metric.kind != "MedR" and (counts or metric.per != "all"):
            shards = by_image if counts or metric.per == "image" else by_tag
            merged = finish(metric, sum(shard.totals(metric) for shard in shards))
            assert merged == pytest.approx(whole.score(metric), abs=1e-12), metric


def test_every_convention_has_a_name_and_a_score():
    evaluation = evaluate(*generated(0))
    for metric in parse_metrics("F1@3,MAP,MAP@3,NDCG@3,MRR"):
        others = list(conventions(metric))
        assert parse_metrics([str(other) for other in others]) == others
        assert all(0 <= evaluation.score(other) <= 1 for other in others)


def test_a_mapped_file_keeps_its_edits(tmp_path, monkeypatch):
    scores, grades = generated(0)
    np.save(tmp_path / "scores.npy", -scores)
    expected = scores_of(evaluate(scores, grades), "")
    small_blocks(monkeypatch)
    for mode in ("c", "r+"):
        mapped = np.load(tmp_path / "scores.npy", mmap_mode=mode)
        mapped *= -1
        assert [evaluate(mapped, grades).score(metric) for metric in metrics("")] == expected


SPREADS = {
    "probabilities": lambda logits: 1 / (1 + np.exp(-8 * logits)),
    "last bits": lambda logits: 1 + np.round(50 * logits) * 2.0**-52,
    "tiny": lambda logits: logits * 1e-310,
    "huge": lambda logits: logits * 3e307,
    "signed zeros": np.round,
    "filled with -inf": lambda logits: np.where(logits > 0, logits, -np.inf),
    "filled with -1e9": lambda logits: np.where(logits > -1, logits, -1e9).astype(np.float32),
    "constant": np.zeros_like,
}


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("ties", ["expected", "first"])
def test_ranks_are_those_of_plain_comparisons(monkeypatch, spread, ties):
    random = np.random.default_rng(0)
    scores = SPREADS[spread](random.normal(size=(400, 3)))
    true = random.random(scores.shape) < [0.5, 0.1, 0.005]
    expected = []
    for row, tag in np.argwhere(true):
        above, tied = scores[:, tag] > scores[row, tag], scores[:, tag] == scores[row, tag]
        in_order = [above.sum() + tied[:row].sum(), 1]
        expected.append(in_order if ties == "first" else [above.sum(), tied.sum()])
    for _ in ("by sorting", "by the kernels"):
        ranks = evaluate(scores, true).ranks(parse_metrics(f"MAP(ties={ties})")[0], 1)
        assert np.column_stack(ranks[1:])[np.argsort(ranks.cells)].tolist() == expected
        small_blocks(monkeypatch)


@pytest.mark.parametrize("share", [0, 0.03, 0.5])
def test_true_positions(share):
    mask = np.random.default_rng(0).random((37, 21)) < share
    for each in (mask, mask.T, mask[:, ::2]):
        assert matrix.true_positions(each).tolist() == np.flatnonzero(each).tolist()
