"""Which scores count as predictions."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from annoeval import InputError, score_tags
from annoeval.result import split_signature

TAGS = ["cat", "traffic light", "7"]
SCORES = pd.DataFrame([[0.9, 0.3, 0.2], [0.6, 0.1, 0.4]], ["a", "b"], TAGS)
TRUTH = {"a": ["cat", "traffic light"], "b": ["7"]}
PERFECT = dict(zip(TAGS, [0.7, 0.25, 0.4], strict=True))


@pytest.mark.parametrize("row", [[1.0000001, 0], [0.9, -1e-7], [1, 0]])
def test_probabilities_are_cut_at_a_half_whatever_their_rounding(row):
    result = score_tags(np.array([row]), [[1, 0]], protocol="sklearn")
    assert result["F1-micro"] == 1 and split_signature(result.signature)["threshold"] == "0.5"
    assert "threshold" not in score_tags(np.array([row]), [[1, 0]], "MAP").signature


@pytest.mark.parametrize("protocol", ["multilabel", "sklearn"])
@pytest.mark.parametrize(("row", "threshold"), [([0.9, -2], 0), ([90, 10], 50), ([-1, -3], -2)])
def test_other_scores_wait_for_a_threshold(protocol, row, threshold):
    inputs = np.array([row, row[::-1]]), np.eye(2)
    result = score_tags(*inputs, protocol=protocol)
    waiting = [name for name in result.scores if "threshold" in name]
    assert list(result.undefined) == waiting and result["MAP"] == 1
    assert all("`threshold`" in reason for reason in result.undefined.values())
    assert "threshold" not in result.signature and len(result.notes) == 1
    result = score_tags(*inputs, protocol=protocol, threshold=threshold)
    assert set(result.scores.values()) == {1} and f"|threshold:{threshold}|" in result.signature


def test_a_threshold_is_for_metrics_without_a_cut_of_their_own():
    result = score_tags(SCORES, TRUTH, "R,R@3,R(threshold=0),R(threshold=given)@1", threshold=0.25)
    assert list(result.scores.values()) == [1, 1, 1, 0.25]
    assert score_tags(SCORES, TRUTH, "R", threshold=0.5)["R"] == 0.25
    unused = score_tags(SCORES, TRUTH, "R@3", threshold=0.5)
    assert "changes none" in unused.notes[0] and "threshold" not in unused.signature


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"protocol": "multilabel"}, "no score passes the threshold 0.5"),
        ({"metrics": "F1(threshold=0.5)"}, "no score passes the threshold 0.5"),
        ({"metrics": "F1", "threshold": [0.46, 0.16, 0.21]}, "no score passes its tag's threshold"),
        ({"metrics": "F1", "threshold": 0}, "every score passes the threshold 0"),
    ],
)
def test_a_threshold_that_decides_nothing_is_pointed_out(options, words):
    assert any(words in note for note in score_tags(SCORES / 2, TRUTH, **options).notes)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", json.dumps({"other": 0.1} | PERFECT)),
        ("t.json", "[0.7, 0.25, 0.4]"),
        ("t.txt", "0.7\n0.25\n\n0.4\n"),
        ("t.csv", "threshold\n0.7\n0.25\n0.4\n"),
        ("t.csv", "tag,threshold\n7,0.4\nCat,0.7\ntraffic light,0.25\n"),
        ("t.csv", "class;best\n7;0.4\ncat;0.7\ntraffic light;0.25\n"),
        ("t.txt", "cat\t0.7\ntraffic light\t0.25\n7\t0.4\n"),
        ("t.csv", "\ufeffTuned on val\r\n\r\nThreshold\r\n0,7\r\n0,25\r\n\r\n0,4\r\n"),
        ("t.csv", "0.7;;\n0.25;;\n;;\n0.4;;\n"),
        (
            "t.csv",
            "Tuned;;\n;;\nThreshold;Label;F1\n0,4;7;1\n;;\n0,7;cat ;1\n0,25;traffic light;1\n",
        ),
        ("t.csv", "threshold,tag\n0.4,7\n0.7,cat\n0.25,traffic light\n"),
        ("t.csv", ",tag,threshold\n0,7,0.4\n1,cat,0.7\n2,traffic light,0.25\n"),
        ("t.csv", ",0\n7,0.4\ncat,0.7\ntraffic light,0.25\n"),
        ("t.csv", "7,0.4\ncat,0.7\nlabel,0.9\ntraffic light,0.25\n"),
    ],
)
def test_a_file_with_a_threshold_for_each_tag(cli, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    SCORES.to_csv(scores := tmp_path / "scores.csv", index_label="image_id")
    (truth := tmp_path / "truth.json").write_text(json.dumps(TRUTH))
    options = "--protocol", "multilabel", "--metrics", "OF1,F1", "--threshold", tmp_path / name
    found = cli("tags", scores, "--truth", truth, *options, "--json").json()
    assert list(found["scores"].values()) == [1, 1]
    in_python = score_tags(SCORES, TRUTH, "OF1,F1", protocol="multilabel", threshold=PERFECT)
    assert found["signature"] == in_python.signature


def test_thresholds_in_python_and_in_the_signature():
    forms = PERFECT, pd.Series(PERFECT), np.array([*PERFECT.values()]), PERFECT | {"7": 0.3}
    results = [score_tags(SCORES, TRUTH, "F1", threshold=form) for form in forms]
    assert [result["F1"] for result in results] == [1] * 4
    assert len({result.signature for result in results}) == 2


def test_numbered_tags_with_their_thresholds_are_no_list(tmp_path):
    (path := tmp_path / "t.tsv").write_text("1\t0.2\n0\t0.8\n")
    assert score_tags(np.array([[0.7, 0.3]]), [[0, 1]], "F1", threshold=path)["F1"] == 1


def test_a_comma_that_may_divide_columns_is_asked_about(tmp_path):
    scores, path = np.array([[1.5, 1.5]]), tmp_path / "t.csv"
    path.write_text("0,1\n1,2\n")
    with pytest.raises(InputError, match="may be one threshold, or a tag's number"):
        score_tags(scores, np.ones((1, 2)), "R", threshold=path)
    for header, recall in [("threshold", 1), ("tag,threshold", 0.5)]:
        path.write_text(f"{header}\n0,1\n1,2\n")
        assert score_tags(scores, np.ones((1, 2)), "R", threshold=path)["R"] == recall


@pytest.mark.parametrize(
    ("text", "message"), [("", "has no thresholds"), ("cat,0.5\ncat,0.6\n", "'cat' is named twice")]
)
def test_bad_files_of_thresholds(tmp_path, text, message):
    (path := tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        score_tags(SCORES, TRUTH, "F1", threshold=path)


def test_thresholds_in_frames_and_workbooks(tmp_path):
    table = pd.DataFrame({"tag": [*PERFECT], "threshold": [*PERFECT.values()]})
    table.to_excel(tmp_path / "named.xlsx")
    table.to_excel(tmp_path / "bare.xlsx", index=False, header=False)
    forms = table, table.set_index("tag"), table[["threshold"]], table.to_dict("records")
    for form in (*forms, tmp_path / "named.xlsx", tmp_path / "bare.xlsx"):
        assert score_tags(SCORES, TRUTH, "F1", threshold=form)["F1"] == 1


@pytest.mark.parametrize("k", [None, 2])
def test_a_threshold_for_each_tag_against_scikit_learn(k):
    random = np.random.default_rng(0)
    scores, thresholds, true = (
        random.random((50, 6)),
        random.random(6),
        random.random((50, 6)) < 0.4,
    )
    chosen = (scores >= thresholds) & ((-scores).argsort().argsort() < (k or 6))
    cut = f"@{k}" if k else ""
    for per, average in [("tag", "macro"), ("image", "samples"), ("all", "micro")]:
        expected = sk.precision_recall_fscore_support(
            true, chosen, average=average, zero_division=0
        )
        names = [f"{kind}(per={per},threshold=given,empty=zero){cut}" for kind in ("P", "R", "F1")]
        found = score_tags(scores, true, names, threshold=thresholds).scores
        assert list(found.values()) == pytest.approx(expected[:3], abs=1e-12)


@pytest.mark.parametrize(
    ("scores", "threshold", "message"),
    [
        (SCORES, "nan", "finite"),
        (SCORES, {"cat": "high"}, "tag 'cat'.*'high'"),
        (SCORES, {"cat": 0.5}, "2 predicted tags have no threshold"),
        (SCORES, [0.5, 0.5], "2 thresholds for 3 tags"),
        (SCORES.to_dict("index"), [0.5] * 3, "`tags`"),
        (SCORES, "half", "cannot read"),
    ],
)
def test_bad_thresholds(scores, threshold, message):
    with pytest.raises(InputError, match=message):
        score_tags(scores, TRUTH, "F1", threshold=threshold)


def test_an_array_of_one_number_is_one_threshold():
    scores = np.array([[0.9, 0.6], [0.2, 0.8]])
    assert score_tags(scores, np.eye(2), "P", threshold=np.array(0.7))["P"] == 1
