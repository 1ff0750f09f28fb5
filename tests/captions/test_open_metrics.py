"""Metrics and layouts from outside annoeval. Expected values are hand calculations."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import tomlkit

import annoeval
from annoeval import CaptionMetric, InputError, mean_metric
from annoeval.captions import scorer
from annoeval.captions.registry import PROFILES
from annoeval.cli.options import flag
from annoeval.options import OPTIONS, ProfileName
from annoeval.parity.scoring import Inputs
from annoeval.result import split_signature

ROOT = Path(__file__).parents[2]
PLUGIN = ROOT / "examples" / "plugin"
REFERENCES = {1: ["A dog runs.", "A puppy."], 2: ["A cat naps."]}
GOOD = {1: "A puppy runs fast.", 2: "A cat."}  # 3 of 4 words, and 2 of 2.
BAD = {1: "A bird.", 2: "Two birds."}  # 1 of 2, and 0 of 2.


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The example package as an installer leaves it, and inputs in its layout."""
    project = tomlkit.parse((PLUGIN / "pyproject.toml").read_text())["project"]
    info = tmp_path / "site" / "annoeval_example-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: 1.0")
    groups = (
        f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in points.items())
        for group, points in project["entry-points"].items()
    )
    (info / "entry_points.txt").write_text("".join(groups))
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.syspath_prepend(PLUGIN)
    monkeypatch.chdir(tmp_path)
    for name, captions in {"good": GOOD, "bad": BAD}.items():
        Path(f"{name}.txt").write_text("".join(f"{i} => {text}\n" for i, text in captions.items()))
    Path("references.json").write_text(json.dumps(REFERENCES))
    return "-r", "references.json", "--layout", "arrows", "--metrics", "ROUGE-L,Grounded"


def test_a_package_adds_a_metric_with_an_option_and_a_layout(cli, installed):
    assert cli("captions", "good.txt", *installed, "--json").json()["scores"]["grounded"] == 5 / 6
    long = cli("captions", "good.txt", *installed, "--json", "--metric-option", "shortest=4").json()
    assert long["scores"]["grounded"] == 2 / 3
    assert "|idf:refs|shortest:4|rev:1|" in long["signature"]
    assert (
        "they take shortest" in cli("captions", "good.txt", *installed, "--metric-option=a=1").err
    )
    assert "add grounded" in cli("captions", "good.txt", "--metrics", "ground").err


def test_they_work_in_compare_and_the_page(cli, installed):
    found = cli("compare", "bad.txt", "good.txt", *installed, "--json", "--html", "a.html").json()
    estimate = found["scores"]["good"]["grounded"]
    assert estimate["difference"] == pytest.approx(5 / 6 - 1 / 4)
    assert (estimate["low"], estimate["high"]) == (0.75, 1)
    assert '"grounded":[[0.5,0.0],[0.75,1.0]]' in Path("a.html").read_text()


def test_they_work_in_a_check_file(cli, installed):
    case = (
        '[[case]]\npredictions = "good.txt"\nreferences = "references.json"\nlayout = "arrows"\n'
        'metric_options = { shortest = "4" }\nexpect = { grounded = %s }'
    )
    for value, status in [(0.6667, 0), (0.8333, 1)]:
        Path("check.toml").write_text(case % value)
        assert cli("check", "check.toml").status == status


def test_they_work_in_the_reward(installed):
    reward = annoeval.CiderReward("bad.txt", reference_layout="arrows", weights={"grounded": 2})
    assert reward([2, 1, 2], ["Two dogs.", "A bird.", "Cats."]).tolist() == [1, 2, 0]
    by_id = annoeval.CiderReward({1: [[5, 6]], 2: [[7]]}, weights={"grounded": 1})
    assert by_id([1, 2], [[6, 7], [7]]).tolist() == [0.5, 1]


def words(batch):
    return [len(text.split()) for text in batch.predictions]


WORDS = mean_metric("words", words, needs_references=False, unscaled=True, version=3)


def test_references_are_optional_only_if_no_metric_needs_them():
    result = annoeval.score_captions(GOOD, metrics=[WORDS])
    assert (result.scores, result.unscaled) == ({"words": 3}, {"words"})
    assert split_signature(result.signature)["words"] == "3"
    assert annoeval.compare([GOOD, BAD], metrics=WORDS)["system 2"]["words"].difference == -1
    with pytest.raises(InputError, match="holds no references"):
        annoeval.score_captions(GOOD, metrics=[WORDS, "BLEU"])


def test_correlate_needs_no_references_either():
    judged = {"image_id": [1, 1, 2], "caption": ["a b c", "a b", "a"], "grade": [1, 2, 3]}
    assert annoeval.correlate(judged, metrics=WORDS)["words"]["pearson"] == pytest.approx(-1)


def test_a_batch_is_aligned_with_the_references_in_every_step(tmp_path, monkeypatch):
    monkeypatch.setattr(scorer, "_IMAGES_PER_STEP", 1)
    seen = []

    def look(batch):
        columns = batch.columns["beam"], batch.columns["domain"]
        files, tokens = [path.name for path in batch.images], batch.tokens.to_lists()
        each = batch.ids, batch.predictions, batch.references, tokens, files, *columns
        seen.extend(zip(*each, strict=True))
        return np.zeros(len(batch))

    for name in ("1.jpg", "002.png"):
        (tmp_path / name).touch()
    predictions = [
        {"image_id": 2, "caption": "Cats!", "beam": 5},
        {"image_id": 1, "caption": "A Dog.", "beam": 3},
    ]
    references = [
        {"image_id": 1, "references": ["x y", "z"], "domain": "in"},
        {"image_id": 2, "references": ["w"], "domain": "out"},
    ]
    metric = mean_metric("look", look, columns=["beam", "domain"])
    annoeval.score_captions(predictions, references, [metric], images=tmp_path)
    assert seen == [
        (1, "A Dog.", ["x y", "z"], ["a", "dog"], "1.jpg", 3, "in"),
        (2, "Cats!", ["w"], ["cats"], "002.png", 5, "out"),
    ]
    with pytest.raises(InputError, match="looks at the images"):
        annoeval.score_captions(predictions, references, [metric])
    (tmp_path / "1.jpg").unlink()
    with pytest.raises(InputError, match="no file, or several, for image 1"):
        annoeval.score_captions(predictions, references, [metric], images=tmp_path)


def test_a_system_gets_no_other_systems_column_nor_a_row_an_image(tmp_path):
    beam = mean_metric(
        "b", lambda batch: batch.columns["beam"], columns=["beam"], needs_references=False
    )
    with pytest.raises(InputError, match="system 2 lacks the column 'beam'"):
        annoeval.compare([[{"image_id": 1, "caption": "a", "beam": 3}], {1: "b"}], metrics=beam)
    (tmp_path / "0.jpg").touch()
    size = mean_metric("size", lambda batch: [path.stat().st_size for path in batch.images])
    with pytest.raises(InputError, match="no image ids"):
        annoeval.score_captions(["a dog"], [["a cat"]], size, images=tmp_path)


class Vocabulary(CaptionMetric):
    names = unscaled = ("vocabulary",)
    needs_references = False

    def statistics(self, batch, prepared):
        return list(map(set, batch.tokens.to_lists()))

    def total(self, rows):
        return np.array([set().union(*rows)])

    def scores(self, rows):
        return {"vocabulary": np.array(list(map(len, rows)))}


def test_a_score_that_is_no_sum_has_slices_but_no_interval():
    groups = {"image_id": [1, 2], "kind": ["dog", "cat"]}
    found = annoeval.compare([BAD, GOOD], None, [Vocabulary(), WORDS], by="kind", groups=groups)
    estimate = found["system 2"]["vocabulary"]
    assert (estimate.score, estimate.difference, estimate.low, estimate.p) == (5, 1, None, None)
    assert "cannot be resampled" in found.table(intervals=True)
    assert found.slices["cat"].scores["system 2"]["vocabulary"].score == 2
    assert found["system 2"]["words"].p is not None


def test_negative_scores_are_tested_and_drawn_as_positive_ones_are(tmp_path):
    negated = mean_metric("negated", lambda batch: -np.array(words(batch)), needs_references=False)
    systems = [{i: "a " * (1 + (i * step) % 7) for i in range(30)} for step in (0, 3)]
    found = annoeval.compare(systems, metrics=[negated, WORDS])
    assert found["system 2"]["negated"].p == found["system 2"]["words"].p < 0.01
    found.write_html(tmp_path / "a.html")
    assert '"negated":{"bottom":-7.0,' in (tmp_path / "a.html").read_text()


def with_slip(**attributes):
    metric = mean_metric("m", words)
    vars(metric).update(attributes)
    return metric


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ([with_slip(unscaled=True)], "unscaled must be names"),
        ([with_slip(names="m")], "names must be names"),
        ([with_slip(scores=lambda rows: {"m": 1.0})], "a value for each row"),
        ([mean_metric("image_id", words)], "cannot be named 'image_id'"),
        ([mean_metric("m", lambda batch: [1.0])], "a row for each of 2"),
        ([mean_metric("m", lambda batch: [[1, 2], [3, 4]])], "one number for each"),
        ([mean_metric("m", lambda batch: [1.0, np.nan])], "no finite number for image 2"),
        ([mean_metric("m", words, columns=["beam"])], "needs the column 'beam'"),
        ([mean_metric("refs", words)], "cannot add the field"),
        ([mean_metric("CIDEr", words), "CIDEr"], "two metrics"),
        ([words], "mean_metric"),
    ],
)
def test_a_faulty_metric_is_refused(metrics, message):
    with pytest.raises(InputError, match=message):
        annoeval.score_captions(GOOD, REFERENCES, metrics)


def test_a_metric_of_text_refuses_token_ids():
    with pytest.raises(InputError, match="decode them"):
        annoeval.CiderReward({1: [[5]], 2: [[7]]}, weights={WORDS: 1})([1], [[5]])


def test_every_option_is_a_flag_and_a_key(cli):
    flags = set(re.findall(r"--[\w-]+", cli("compare", "--help").out))
    assert {flag(name) for name in OPTIONS} - flags == {"--fields"}
    assert OPTIONS.keys() <= set(Inputs.__struct_fields__)
    assert ProfileName.__args__ == tuple(PROFILES)
