"""Defaults, protocols, names and errors, on cases small enough to work out by hand."""

import csv
import os
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from annoeval import InputError, score_tags
from annoeval.records import TagLists
from annoeval.result import split_signature
from tests.conftest import ROOT

EXAMPLE = ROOT / "examples/tags-predictions.json", "--truth", ROOT / "examples/tags-truth.json"


def values(*arguments, **options):
    return pytest.approx(list(score_tags(*arguments, **options).scores.values()))


def test_three_tied_tags():
    scores = {1: {"cat": 1.0, "dog": 1.0, "sky": 1.0}}
    names = [f"AP(ties={ties})" for ties in ("expected", "first", "trec", "grouped")]
    assert values(scores, {1: ["cat"]}, names) == [11 / 18, 1, 1 / 3, 1 / 3]
    assert values({1: {"cat", "dog", "sky"}}, {1: ["cat"]}, "AP") == [11 / 18]


@pytest.mark.parametrize("pair", [(0.99999999, 0.99999998), (20, 18), (-1, -2), (np.inf, 1e308)])
def test_scores_are_ranked_as_given(pair):
    assert values(np.array([pair]), [[1, 0]], "AP") == [1]
    assert values({1: dict(zip("ab", pair, strict=True))}, {1: ["b"]}, "AP") == [0.5]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_threshold_is_met_in_the_scores_own_precision(dtype):
    assert values(
        np.array([[0.7, 0.1]], dtype), [[1, 0]], "R(threshold=0.7),R(threshold=0.71)"
    ) == [1, 0]


def test_undefined_items_are_left_out_and_counted():
    result = score_tags([[0.9, 0.2], [0.1, 0.3]], [[1, 0], [0, 0]], "MAP,P@1,R@1")
    assert result.scores == {"MAP": 1, "P@1": 0.5, "R@1": 1}
    assert result.details["left_out"] == {"MAP": 1, "P@1": 0, "R@1": 1}
    assert "1 of 2 tags are left out of MAP" in result.notes[0]
    assert values([[0.9, 0.2], [0.1, 0.3]], [[1, 0], [0, 0]], "P(empty=drop)@1") == [1]
    nothing = score_tags([[0.9, 0.2]], [[0, 0]], "MAP")
    assert nothing["MAP"] is None and nothing.undefined["MAP"]


def test_a_tag_that_is_not_listed_is_not_retrieved():
    truth = {1: ["a", "b"]}
    assert values({1: ["c", "a"]}, truth, "AP,R@9,P@4,P(over=listed)@4,P") == [
        0.25,
        0.5,
        0.25,
        0.5,
        0.5,
    ]
    assert values(csr_array([[0, -1.0, 0]]), [[1, 1, 0]], "AP") == [0.5]
    assert score_tags({1: ["b"], 2: ["b"]}, {1: ["a"], 2: ["b"]}, "MedR")["MedR"] is None


def test_missing_predictions():
    predictions, truth = {1: ["a"]}, {1: ["a"], 2: ["a"]}
    with pytest.raises(InputError, match="no prediction"):
        score_tags(predictions, truth)
    assert values(predictions, truth, "P@1,MAP", missing="empty") == [0.5, 0.5]
    result = score_tags(predictions, truth, "P@1", missing="skip")
    assert (result["P@1"], result.count) == (1, 1) and "missing:skip" in result.signature


def test_multilabel():
    """Tag 2 is never predicted, and tag 3 is never true."""
    logits = np.array([[2, 1, -1, 3], [1, -1, -2, -1], [-1, 0, -3, -1.0]])
    truth = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [1, 1, 0, 0]])
    expected = {"mAP": (5 / 6 + 1 / 2 + 1 / 2) / 3, "CP": 1 / 4, "CR": 1 / 2, "CF1": 1 / 3}
    expected |= {"OP": 2 / 6, "OR": 2 / 4, "OF1": 0.4, "OF1@3": 0.4}
    for scores, threshold in [(logits, 0), (1 / (1 + np.exp(-logits)), None)]:
        result = score_tags(scores, truth, protocol="multilabel", threshold=threshold)
        assert {name: result[name] for name in expected} == pytest.approx(expected)
    difficult = score_tags([[0.9], [0.8], [0.7]], [[0], [-1], [1]], protocol="multilabel", ignore=0)
    assert (difficult["mAP"], difficult["OP"]) == pytest.approx((1 / 2, 1 / 3))


@pytest.mark.parametrize(
    ("protocol", "names", "formulas"),
    [
        ("multilabel", "mAP,cr, OR@5", "MAP R(per=tag,threshold=0.5) R(per=all,threshold=0.5)@5"),
        ("annotation", "F1,F1@5,P(per=all)@5", "F1(per=tag,of=means)@5 F1@5 P(per=all)@5"),
        ("recommendation", "F1@10..11,F1(per=image)@5", "F1(of=means)@10 F1(of=means)@11 F1@5"),
        ("trec", "map,MAP,ndcg_cut_20", "MAP(per=image) MAP NDCG@20"),
    ],
)
def test_a_protocol_accepts_its_communitys_names(protocol, names, formulas):
    assert list(score_tags(*EXAMPLE[::2], names, protocol=protocol).scores) == formulas.split()


def test_a_protocol_prints_its_names_beside_their_formulas(cli):
    rows = cli("tags", *EXAMPLE, "--protocol", "multilabel").out.splitlines()
    assert [row.split()[::2] for row in (rows[1], rows[3])] == [
        ["mAP", "MAP"],
        ["CR", "R(per=tag,threshold=0.5)"],
    ]
    assert "--protocol multilabel" in cli("tags", *EXAMPLE, "--metrics", "OF1").err


def test_a_protocol_points_out_its_own_form_of_a_metric():
    assert "MAP(per=image)" in score_tags({1: ["a"]}, {1: ["a"]}, "MAP", protocol="trec").notes[0]


def split():
    lists = TagLists(
        source="toy test",
        ids=[7, 3],
        split="toy/test@1",
        vocabulary=["sky", "cat", "dog"],
        indices=np.array([1, 0], np.int32),
        offsets=np.arange(3),
    )
    return SimpleNamespace(as_tags=lambda: lists)


def test_a_split_orders_a_bare_matrix_and_closes_the_vocabulary():
    result = score_tags(np.array([[0, 2, 1], [2, 1, 0]]), split(), "P@1")
    assert result["P@1"] == 1 and "split:toy/test@1" in result.signature
    predictions = {7: ["cat", "zebra"], 3: ["sky"]}
    assert (
        values(predictions, split(), "P(per=tag)@5,P(per=all)@5", protocol="annotation")
        == [2 / 3] * 2
    )


def test_the_digest_follows_the_truth_alone():
    def digest(truth, **names):
        result = score_tags({7: ["cat"], 3: ["sky"]}, truth, "P@1", **names)
        return split_signature(result.signature)["truth"]

    same = digest({"3": {"sky": 1, "cat": 0}, "7": {"cat": 1, "sky": 0}})
    assert same == digest(split()) == digest(np.eye(2), images=[7, 3], tags=["cat", "sky"])
    assert same != digest({7: ["sky"], 3: ["cat"]}) != digest({7: {"sky": 2}, 3: {"cat": 1}})


def test_spellings_of_tags_and_ids():
    assert values({"42": ["Traffic Light", "7"]}, {42: ["traffic light", 7]}, "P@2") == [1]
    assert values({1: ["cafe\u0301"]}, {1: ["caf\xe9"]}, "P@1") == [1]
    assert values({1: ["Cat", "cat", "dog"]}, {1: ["cat", "dog"]}, "P@2,R@3") == [1, 1]
    assert values({1: {"Apple": 2, "apple": 1}}, {1: ["apple"]}, "MRR") == [0.5]
    assert values({1: {"Cat": 2}, 2: {"cat": 1}}, {1: ["cat"], 2: ["cat"]}, "MRR") == [1]


def test_named_columns_must_meet_the_truth():
    with pytest.raises(InputError, match="do not meet"):
        score_tags(np.eye(2), {1: ["cat"], 2: ["dog"]}, tags=["chat", "chien"])


def test_names():
    result = score_tags(
        {1: ["a"]}, {1: ["a"]}, "f1(OF=means, per=tag)@1..2, miap, p(threshold=.50)"
    )
    assert list(result.scores) == [
        *("F1(per=tag,of=means)@1", "F1(per=tag,of=means)@2", "MAP(per=image)", "P(threshold=0.5)")
    ]
    assert result["F1(of=means,per=tag)@2"] == 1


@pytest.mark.parametrize(
    "name",
    [
        *(
            "BLEU",
            "P@0",
            "P@5..1",
            "P@1..9999",
            "hit",
            "MedR@5",
            "AUC@5",
            "F0",
            "MAP(per=row)",
            "MAP(gain=exp)",
            "",
        ),
        *(
            "P(threshold=nan)",
            "MAP(over=min)",
            "F1(per=all,of=means)@5",
            "P(per=tag,per=all)",
            "P(@",
        ),
    ],
)
def test_bad_names(name):
    with pytest.raises(InputError, match="metric"):
        score_tags({1: ["a"]}, {1: ["a"]}, name)


@pytest.mark.parametrize(
    ("predictions", "truth", "message"),
    [
        (np.array([[0.1, np.nan]]), [[1, 0]], "row 0, tag 1: the score is NaN"),
        (csr_array([[0.1, np.nan]]), [[1, 0]], "NaN"),
        ({1: {"a": np.nan}}, {1: ["a"]}, "image 1, tag 'a'.*NaN"),
        (np.ones((1, 2)), np.array([[1, np.nan]]), "NaN"),
        (np.ones((2, 3)), np.eye(2), r"\(2, 3\).*\(2, 2\)"),
        (np.ones((2, 3)), np.ones((3, 2)), "transposed"),
        (np.ones(3), np.ones(3), "images x tags"),
        ({1: [0, 2]}, {1: ["cat"]}, "do not meet"),
        (np.ones((1, 2)), {1: ["cat", "dog"]}, "`tags`"),
        (np.eye(2), np.full((2, 2), 0.3), "Predictions come first"),
        ([[3, 1], [2, 0]], [[3, 2], [1, 0]], "may be rows of a matrix"),
        ({1: [0.9, 0.1], 2: [0.8, 0.2]}, {1: [1, 0], 2: [0, 1]}, "may be rows of a matrix"),
        ({1: [{"tag": "a", "distance": 0.1}]}, {1: ["a"]}, "'distance' could hold the scores"),
        (np.eye(2), {1: [0], 0: [1]}, "out of order"),
        (np.array([[2**53, 2**53 + 1]]), [[1, 0]], "would tie"),
        ({1: ["a"], 2: {"a": 1}}, {1: ["a"], 2: []}, "one form"),
    ],
)
def test_bad_input(predictions, truth, message):
    with pytest.raises(InputError, match=message):
        score_tags(predictions, truth)


def test_a_full_matrix_needs_a_cut_unless_it_is_binary():
    assert values(np.array([[1, 0, 1]]), [[1, 1, 0]], "P,R") == [0.5, 0.5]
    for scores in (np.array([[0.9, 0.1]]), {0: {0: 0.9, 1: 0.1}}):
        with pytest.raises(InputError, match="cut-off or a threshold"):
            score_tags(scores, np.array([[1, 0]]), "F1")


def test_a_zero_among_marks_is_no_prediction():
    assert values({1: {"a": 1, "b": 0}}, {1: ["a", "c"]}, "P,R") == [1, 0.5]


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_numbered_columns_match_by_number(form):
    scores = pd.DataFrame([[0.1, 0.9], [0.8, 0.2]], columns=[2, 0])
    assert values(scores, form([[1, 0, 0], [0, 0, 1]]), "P@1,MAP") == [1, 1]


def test_tags_that_share_a_rank_tie():
    ranks = pd.DataFrame({"image_id": 1, "tag": ["b", "a", "c"], "rank": [1, 1, 3]})
    assert values(ranks, {1: ["a"]}, "P@1,R(threshold=0.5)") == [0.5, 1]


def test_scores_beside_tags_are_not_overlooked():
    items = {1: [{"Label": "b", "Score": 0.1}, {"Label": "a", "Score": 0.9}]}
    records = [{"image_id": 1, "tags": ["b", "a"], "probs": [0.1, 0.9]}]
    for predictions in (items, records):
        assert values(predictions, {1: ["a"]}, "P@1") == [1]
    marks = pd.DataFrame({"image_id": 1, "tag": ["a", "b"], "present": ["yes", "no"]})
    assert values(items, marks, "R@1") == [1]
    with pytest.raises(InputError, match="'seen'"):
        score_tags(items, marks.rename(columns={"present": "seen"}))


def test_an_argsort_is_pointed_out():
    assert "argsort" in score_tags(np.argsort(np.eye(4)), np.eye(4)).notes[0]


def test_a_million_tags_are_never_made_dense():
    images, tags = 20_000, 1_000_000
    columns = np.arange(images * 5) * 7 % tags
    scores = csr_array(
        (np.tile([5.0, 4, 3, 2, 1], images), columns, np.arange(images + 1) * 5), (images, tags)
    )
    truth = csr_array((np.ones(images), columns[1::5], np.arange(images + 1)), (images, tags))
    tracemalloc.start()
    result = score_tags(scores, truth, "MRR,MAP,R(per=tag)@2")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(result.scores.values()) == [0.5, 1, 1] and peak < 300e6


def test_the_command_writes_both_tables(cli, tmp_path):
    files = "--per-image", tmp_path / "images.csv", "--per-tag", tmp_path / "tags.csv"
    run = cli("tags", *EXAMPLE, "--metrics", "P@5,R(per=tag)@5", "--json", *files)
    assert run.json()["scores"]["P@5"] == pytest.approx(25 / 40)
    images, tags = (list(csv.reader(path.read_text().splitlines())) for path in files[1::2])
    assert images[:2] == [["image_id", "P@5"], ["1", "0.6"]]
    assert ["ball", "0.0"] in tags and ["dog", "1.0"] in tags


def test_the_command_refuses(cli, tmp_path):
    truth = tmp_path / "truth.json"
    truth.write_bytes(EXAMPLE[2].read_bytes())
    for words, message in [
        ([EXAMPLE[0]], "--truth"),
        ([*EXAMPLE, "--protocol", "voc"], "unknown protocol"),
        ([*EXAMPLE, "--metrics", "P@5", "--per-tag", tmp_path / "t.csv"], "per=tag"),
        ([*EXAMPLE[:2], truth, "--per-image", truth], "also an input"),
    ]:
        run = cli("tags", *words)
        assert run.status == 2 and message in run.err


def test_small_input_compiles_nothing(tmp_path):
    code = (
        "import sys, numpy, annoeval; annoeval.score_tags(*sys.argv[1:]);"
        "annoeval.score_tags(numpy.eye(9), numpy.eye(9));"
        "assert not {'numba', 'llvmlite', 'pandas', 'scipy'} & set(sys.modules)"
    )
    env = os.environ | {"ANNOEVAL_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code, *EXAMPLE[::2]], check=True, env=env, cwd=ROOT)
