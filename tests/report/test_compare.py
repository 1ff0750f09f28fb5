import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from annoeval import InputError, score_captions, score_tags
from annoeval.report.comparison import compare
from annoeval.report.systems import name_systems

pytestmark = pytest.mark.usefixtures("in_examples")

CAPTIONS = ["baseline.json", "predictions.json", "-r", "references.json", "--metrics", "bleu,cider"]
TAGS = ["tags-baseline.csv", "tags-predictions.json", "--truth", "tags-truth.json"]
ANIMALS = [1, 4, 8]


def load(name):
    content = json.loads(Path(name).read_text())
    return content if "tags" in name else {row["image_id"]: row["caption"] for row in content}


def without(system, *images):
    return {image: output for image, output in system.items() if int(image) not in images}


def scores(estimates):
    return {metric: estimate.score for metric, estimate in estimates.items()}


@pytest.mark.parametrize(("command", "words"), [("captions", CAPTIONS), ("tags", TAGS)])
def test_scores_and_signatures_are_those_of_each_system_alone(cli, command, words):
    found = cli("compare", *words, "--json").json()
    alone = [cli(command, system, *words[2:], "--json").json() for system in words[:2]]
    assert list(found["signatures"].values()) == [each["signature"] for each in alone]
    baseline, other = found["scores"].values()
    for metric, estimate in other.items():
        first, second = (each["scores"][metric] for each in alone)
        assert (baseline[metric]["score"], baseline[metric]["p"]) == (first, None)
        assert (estimate["score"], estimate["difference"]) == (second, second - first)
        assert 0 <= estimate["low"] <= second <= estimate["high"]


def test_the_seed_decides_and_other_systems_do_not(cli):
    def run(*words):
        return cli("compare", *words, "--json").json()["scores"]["predictions"]["CIDEr"]

    assert run(*CAPTIONS) == run(*CAPTIONS) != run(*CAPTIONS, "--seed", 1)
    assert run(*CAPTIONS[1:])["low"] == run(*CAPTIONS)["low"]


@pytest.mark.parametrize("test", ["randomisation", "bootstrap"])
def test_a_copy_does_not_differ_and_counts_for_holm(test):
    base, references = ["a dog", "the cow"] * 10, [["a brown dog"], ["the cat"]] * 10
    systems = {"base": base, "copy": base, "new": ["a brown dog", "the cat"] * 10}
    found = compare(systems, references, "cider", test=test)
    copy, new = found["copy"]["CIDEr"], found["new"]["CIDEr"]
    assert (copy.difference_low, copy.difference_high, copy.p) == (0, 0, 1)
    assert new.p_holm == 2 * new.p
    assert "IDF is held fixed" in found.table(marks=True)


def test_the_least_possible_p_is_shown_as_a_bound():
    references, wrong = [["a dog"], ["the cat"]] * 20, ["no"] * 40
    systems = {"base": wrong, "copy": wrong, "new": ["a dog", "the cat"] * 20}
    found = compare(systems, references, "ROUGE-L", resamples=600)
    # Holm's correction doubles 1 / 601, and 0.0033 must be rounded up.
    assert [each["ROUGE-L"]["p_text"] for each in found.to_dict()["scores"].values()] == [
        None,
        "1.000",
        "≤0.004",
    ]
    assert "≤0.004" in found.table(shape="long")
    assert "≤0.004" in found.table("markdown", shape="long")
    assert r"$\leq 0.004$" in found.table("latex", shape="long")
    truth = np.tile([[1, 0], [0, 1]], (20, 1))
    for each in compare([1 - truth, truth], truth=truth, metrics="P@1,MAP")["system 2"].values():
        assert (each.p, each.p_text) == (1 / 1001, "≤0.001")


def test_what_is_withheld_says_why():
    truth = {1: ["a"], 2: [], 3: [], 4: []}
    systems = [dict.fromkeys(truth, tags) for tags in (["b", "a"], ["a", "b"])]
    groups = {1: "one", 2: "rest", 3: "rest", 4: "rest"}
    found = compare(systems, truth=truth, metrics="P@1,MAP", by="kind", groups=groups)
    precision, ranking = found.to_dict()["scores"]["system 2"].values()
    assert (precision["withheld"], ranking["low"], ranking["p"]) == (None, None, None)
    assert "undefined without them" in ranking["withheld"]
    assert found.slices["one"].withheld == ["n/a for P@1, MAP: there is only one image."]
    for style in ("text", "markdown", "latex"):
        whole = found.table(style, shape="long").partition("kind = one")[0]
        assert f"n/a for MAP: {ranking['withheld']}." in whole
        assert whole.count("n/a") == 5  # Two scores, a difference, its p, and the sentence.
    truth = {image: ["a"] for image in range(20)}
    half_lost = {image: ["a" if image < 11 else "b"] for image in truth}
    median = compare([truth, half_lost], truth=truth, metrics="MedR")["system 2"]["MedR"]
    assert (median.score, median.high, median.p) == (1, None, None)
    assert "bound their median" in median.withheld


def test_the_description_names_the_methods(cli):
    found = cli("compare", *TAGS, "--metrics=F1@5,MAP", "--json").json()
    assert found["tests"] == {"F1@5": "randomisation", "MAP": "jackknife"}
    assert found["description"][0] == "95% jackknife intervals from 8 groups of images, seed 0."
    assert found["description"][2] == "For MAP, the test is the paired jackknife."
    found = cli("compare", *TAGS, "--metrics=F1@5,MAP", "--test=bootstrap", "--json").json()
    assert set(found["tests"].values()) == {"jackknife"}
    assert "paired jackknife test" in found["description"][1]


def test_skipping_leaves_an_image_out_for_every_system():
    systems = [without(load("baseline.json"), 1), without(load("predictions.json"), 2, 3)]
    with pytest.raises(InputError, match="no prediction in system 1"):
        compare(systems, "references.json", "cider")
    found = compare(systems, "references.json", "cider", missing="skip")
    alone = score_captions(without(systems[0], 2, 3), "references.json", "cider", missing="skip")
    assert (found.whole.count, scores(found["system 1"])) == (5, alone.scores)
    assert "3 of the 8 images lack a prediction" in found.notes[0]
    assert "not in references.json" not in " ".join(found.notes)
    lines = list(load("predictions.json").values())
    found = compare([systems[0], lines], "references.json", "rouge-l", missing="skip")
    alone = score_captions(without(load("predictions.json"), 1), "references.json", missing="skip")
    assert found["system 2"]["ROUGE-L"].score == alone["ROUGE-L"]
    with pytest.raises(InputError, match="no image has a prediction from every system"):
        compare([{1: "a"}, {2: "b"}], "references.json", "cider", missing="skip")


def test_skipping_for_tags():
    whole = load("tags-predictions.json")
    found = compare([without(whole, 1), without(whole, 3)], truth="tags-truth.json", missing="skip")
    alone = score_tags(without(whole, 1, 3), "tags-truth.json", missing="skip")
    assert found.whole.count == 6
    assert scores(found["system 1"]) == scores(found["system 2"]) == pytest.approx(alone.scores)


def test_skipping_when_the_truth_is_a_bare_matrix():
    names = {"images": list("wxyz"), "tags": ["a", "b"]}
    truth = np.array([[1, 0], [1, 0], [0, 1], [0, 1]])
    systems = [{image: ["a"] for image in images} for images in ("wxy", "xyz")]
    found = compare(systems, truth=truth, metrics="P@1", missing="skip", **names)
    estimate = found["system 2"]["P@1"]
    assert (found.whole.count, estimate.score, estimate.difference) == (2, 0.5, 0)
    with pytest.raises(InputError, match="name different images for its rows"):
        compare(systems, truth=truth[:3], metrics="P@1", tags=["a", "b"])


def test_rows_without_ids_must_hold_the_same_references():
    rows = [{"prediction": text, "references": [text]} for text in ("a dog", "a cat")]
    with pytest.raises(InputError, match="paired by order, but their rows hold different"):
        compare([rows, rows[::-1]], metrics="ROUGE-L")
    found = compare([rows, rows, ["a dog", "a cat"]], metrics="ROUGE-L")
    assert found["system 3"]["ROUGE-L"].score == 1


def test_a_mean_over_tags_needs_the_same_tags():
    truth = {1: ["a"], 2: ["b"]}
    first = {1: {"a": 0.9, "b": 0.1}, 2: {"a": 0.2, "b": 0.8}}
    systems = [first, {image: row | {"z": 0.01} for image, row in first.items()}]
    systems = [pd.DataFrame(each).T.rename_axis("image_id") for each in systems]
    options = {"truth": truth, "metrics": "R(per=tag,empty=zero)@1"}
    with pytest.raises(
        InputError, match="different tags for each system, since only some have 'z'"
    ):
        compare(systems, **options)
    for found in (
        compare(systems, tags=["a", "b"], **options),
        compare(systems, None, "MAP", truth=truth),
    ):
        assert [each.difference for each in found["system 2"].values()] == [0]


def test_the_bootstrap_gives_no_p_on_a_handful_of_images():
    systems, references = [["a dog", "a cat"], ["a cow", "a pig"]], [["a dog"], ["a cat"]]
    found = compare(systems, references, "ROUGE-L", test="bootstrap")
    assert found["system 2"]["ROUGE-L"].p is None
    assert "gives no p on under 20 images" in found.notes[1]
    # Two of the four ways to swap leave a gap as large.
    swapped = compare(systems, references, "ROUGE-L")["system 2"]["ROUGE-L"]
    assert swapped.p == pytest.approx(0.5, abs=0.05)


def test_intervals_stay_within_what_a_score_can_be():
    # Each tag has one image, so leaving any out lowers the score.
    truth = np.eye(30, dtype=int)
    found = compare([1 - truth, truth], truth=truth, metrics="N+@1,R(per=tag,empty=zero)@1")
    count, recall = found["system 2"].values()
    assert (count.high, count.difference_high, recall.high, recall.difference_high) == (
        30,
        30,
        1,
        1,
    )
    # A third of the resamples lack the one image with a matching 4-gram.
    bleu = compare(
        [["a b c d", *["a b x y"] * 9]], [["a b c d"]] * 10, "BLEU-4", reference_layout="list"
    )["system 1"]
    assert bleu["BLEU-4"].low < 1e-6


def test_slices_pool_statistics_under_the_whole_idf():
    predictions = load("predictions.json")
    found = compare({"new": predictions}, "references.json", "BLEU-2,CIDEr", by="Subject")
    assert {k: v.count for k, v in found.slices.items()} == {"animals": 3, "people": 3, "things": 2}
    part = {image: predictions[image] for image in ANIMALS}
    bleu = score_captions(part, "references.json", "BLEU-2", missing="skip")["BLEU-2"]
    cider = found.results["new"].per_image.set_index("image_id").loc[ANIMALS, "CIDEr"].mean()
    expected = {"BLEU-2": bleu, "CIDEr": cider}
    assert scores(found.slices["animals"].scores["new"]) == pytest.approx(expected)


def test_slices_from_a_table(cli, tmp_path):
    table = tmp_path / "groups.csv"
    table.write_text("Image ID;Size\n8;10\n4;10\n1;10\n1;10\n2;9\n3;\n")
    run = cli("compare", *TAGS, "--by", "size", "--groups", table, "--json")
    slices = run.json()["slices"]
    assert [(k, v["count"]) for k, v in slices.items()] == [("(none)", 4), ("9", 1), ("10", 3)]
    part = without(load("tags-predictions.json"), 2, 3, 5, 6, 7)
    for metric, score in score_tags(part, "tags-truth.json", missing="skip").scores.items():
        assert slices["10"]["scores"]["tags-predictions"][metric]["score"] == pytest.approx(score)
    single = slices["9"]["scores"]["tags-predictions"]["F1@5"]
    assert (single["low"], single["p"]) == (None, None)
    assert "3 images are not in" in run.err
    table.write_text("id,size\n1,a\n1,b\n")
    assert "image '1' has both" in cli("compare", *TAGS, "--by=size", "--groups", table).err


def test_slices_from_a_dict_whatever_the_letter_case():
    groups = {image: "Odd" if image % 2 else "even" for image in range(1, 9)} | {7: "odd "}
    found = compare("baseline.json", "references.json", "BLEU-1", by="kind", groups=groups)
    assert {label: part.count for label, part in found.slices.items()} == {"Odd": 4, "even": 4}


def test_nocaps_holds_its_own_references_and_domain(cli, data):
    path = data / "captions/nocaps-in-domain/viecap.json"
    found = cli("compare", path, "--by", "split", "--metrics", "cider", "--json").json()
    assert round(found["slices"]["in_domain"]["scores"]["viecap"]["CIDEr"]["score"], 3) == 0.592


def test_undefined_scores_stay_undefined():
    found = compare([["a dog"], ["a cat"]], [["a dog"]], "BLEU-1,CIDEr")
    assert found["system 2"]["CIDEr"].score is found["system 2"]["BLEU-1"].low is None
    assert "undefined" in found.table()
    truth = {1: ["a"], 2: ["b"], 3: ["b"]}
    found = compare([{1: ["a"], 2: ["a"], 3: ["a"]}, truth], truth=truth, metrics="MedR,N+@1")
    assert scores(found["system 1"]) == {"MedR": None, "N+@1": 1}
    assert found["system 2"]["MedR"].p is None
    assert "N+@1 (not x 100)" in found.table(shape="long")
    json.dumps(found.to_dict(), allow_nan=False)


def test_a_matrix_beside_lists_and_logits_beside_probabilities():
    truth, matrix = {"x": ["a"], "y": ["b"]}, np.array([[0.1, 0.9], [0.2, 0.8]])
    names = {"images": ["y", "x"], "tags": ["a", "b"]}
    found = compare([matrix, truth], truth=truth, metrics="P@1", **names)
    assert found["system 2"]["P@1"].difference == 0.5
    with pytest.raises(InputError, match="different scales"):
        compare([matrix, matrix - 0.5], truth=np.eye(2, dtype=int), protocol="multilabel")


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["x/a.json.gz", "y/b.csv"], ["a", "b"]),
        (["x/a.json", "y/a.json"], ["x", "y"]),
        (["all.csv#model=big", "all.csv#model=small"], ["model=big", "model=small"]),
        (["/home/me/x/out/a.json", "/home/me/y/out/a.json"], ["x/out/a.json", "y/out/a.json"]),
        (["a.json", "a.json"], ["a (1)", "a (2)"]),
    ],
)
def test_names(paths, names):
    assert list(name_systems(paths)[0]) == names


def test_an_option_of_the_other_task_is_refused():
    with pytest.raises(InputError, match="`protocol` is a setting for tags"):
        compare(["predictions.json"], "references.json", protocol="trec")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*CAPTIONS, "--resamples", "5"], "`--resamples` must be from 100"),
        ([*CAPTIONS, "--confidence", "95"], "such as 0.95"),
        ([*CAPTIONS, "--seed=-1"], "negative"),
        ([*CAPTIONS, "--name", "a"], "1 names for 2 systems"),
        ([*CAPTIONS, "--by", "colour"], "references.json has no column 'colour'"),
        ([*CAPTIONS, "--groups", "judgements.csv"], "needs `--by`"),
        ([*CAPTIONS, "--protocol", "trec"], "`--protocol` is a setting for tags, with `--truth`"),
        ([*TAGS, "--language", "de"], "`--language` is a setting for captions"),
        ([*TAGS, "-r", "references.json"], "not both"),
        ([*CAPTIONS, "--html", "baseline.json"], "must end in"),
        ([*CAPTIONS, "--thumbnails", "."], "goes with `--html`"),
        (CAPTIONS[:2], "holds no references"),
    ],
)
def test_refusals(cli, words, message):
    run = cli("compare", *words)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_a_comparison_takes_any_spelling_of_a_score():
    found = compare({"a": ["a dog"], "b": ["a cat"]}, [["a dog"]], "BLEU-1")
    assert found["b"]["bleu_1"].score == pytest.approx(0.5)
    with pytest.raises(KeyError, match="was not computed"):
        found["b"]["CIDEr"]
