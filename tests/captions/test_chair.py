"""CHAIR against what PAINT and OPERA's scripts recorded, and against counts by hand."""

import json
import pickle
import shutil
import sys

import pytest

import annoeval
from annoeval import InputError
from annoeval.captions.metrics.chair import truth
from annoeval.result import split_signature
from tests.conftest import need

ALL = "CHAIRs,CHAIRi,CHAIR-recall"
OBJECTS = {1: ["dog", "frisbee"], 2: ["sofa"], 3: []}
REFERENCES = {1: ["A man and his dog."], 2: ["A cat asleep."], 3: ["A blue sky."]}
PREDICTIONS = {1: "A puppy, a dog and two Teddy Bears.", 2: "A couch.", 3: "Clouds."}

pytestmark = pytest.mark.usefixtures("nltk_data")


@pytest.fixture(autouse=True)
def folder(data, monkeypatch):
    monkeypatch.setenv("ANNOEVAL_MIRROR", str(data / "metrics/chair"))
    return data / "metrics/chair"


@pytest.fixture(scope="module")
def coco(data):
    return truth.load_truth(data / "metrics/chair/truth-wordnet.pkl")


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(json.dumps(content))
        return tmp_path / name

    return write


def test_every_recorded_caption_and_the_totals(folder, coco):
    recorded = json.loads((folder / "recorded-paint.json").read_text())
    rows = recorded["sentences"]
    assert len(rows) == 500
    for row in rows:
        assert coco.vocabulary.classes(row["caption"]) == row["mscoco_generated_words"]
    result = annoeval.score_captions({r["image_id"]: r["caption"] for r in rows}, metrics=ALL)
    for ours, theirs in zip(ALL.split(","), ["CHAIRs", "CHAIRi", "Recall"], strict=True):
        assert result[ours] == recorded["overall_metrics"][theirs]
        assert result.image_scores[ours].tolist() == [row["metrics"][theirs] for row in rows]
    signed = split_signature(result.signature)
    assert (signed["chair"], signed["chair-truth"]) == ("wordnet", "coco-wordnet")


@pytest.mark.parametrize(
    ("caption", "classes"),
    [
        ("A bus and two buses.", ["bus", "bus"]),
        ("A man is skiing.", ["person", "skis"]),
        ("People and men with knives and mice.", ["person", "knife", "mouse"]),
        ("A baby elephant near a train track.", ["elephant"]),
        ("Hot dogs and a cheesecake by an iPhone.", ["hot dog"]),
        ("A motor bike and a taxi.", ["car"]),
        ("The toilet has a seat and a sink.", ["toilet", "sink"]),
        ("A stove top oven.", ["oven", "oven"]),
        ("Two wine glasses on a dining table.", ["wine glass", "dining table"]),
        ("A dog-shaped cake/pizza.", []),
        ("", []),
    ],
)
def test_the_originals_quirks(coco, caption, classes):
    assert coco.vocabulary.classes(caption) == classes


def test_both_truths_hold_the_authors_synonyms(folder, coco):
    rows = [line.strip().split(", ") for line in (folder / "synonyms.txt").read_text().split("\n")]
    assert coco.vocabulary.synonyms == {word: row[0] for row in rows for word in row}
    assert truth.load_truth("pattern").vocabulary == coco.vocabulary


def test_own_truth_by_hand(write):
    def score(objects):
        path = write("objects.json", objects)
        return annoeval.score_captions(PREDICTIONS, REFERENCES, ALL, chair_truth=path)

    # Of dog, dog, teddy bear and couch, one is false. Dog and couch are 2 of 5 true classes.
    result = score(OBJECTS)
    assert result.scores == {"CHAIRs": 1 / 3, "CHAIRi": 1 / 4, "CHAIR-recall": 2 / 5}
    assert result.image_scores["CHAIRi"].tolist() == [1 / 3, 0, 0]
    assert score(OBJECTS | {3: ["kite"]}).signature != result.signature
    instances = {
        "images": [{"id": image} for image in (4, 3, 2, 1)],
        "categories": [{"id": n, "name": x} for n, x in enumerate(["dog", "frisbee", "couch"])],
        "annotations": [{"image_id": i, "category_id": n} for n, i in enumerate([1, 1, 2])],
    }
    assert score(instances).scores == result.scores


@pytest.mark.parametrize(
    ("objects", "references", "message"),
    [
        ({1: ["dog"], 2: ["cat"]}, REFERENCES, r"objects.json has no image 3"),
        (OBJECTS | {3: ["sky"]}, REFERENCES, "80 classes.*'sky'"),
        ({image: {"dog": 0.5} for image in OBJECTS}, REFERENCES, "holds numbers"),
        (OBJECTS, None, "reference"),
    ],
)
def test_bad_own_truth_is_refused(write, objects, references, message):
    path = write("objects.json", objects)
    with pytest.raises(InputError, match=message):
        annoeval.score_captions(PREDICTIONS, references, ALL, chair_truth=path)


def test_an_image_must_be_cocos_in_any_spelling():
    spelt = {"COCO_val2014_000000082807.jpg": "A dog and a zebra."}
    assert annoeval.score_captions(spelt, metrics="CHAIRi")["CHAIRi"] == 1 / 2
    with pytest.raises(InputError, match=r"no image 1\. .*chair_truth"):
        annoeval.score_captions({82807: "A dog.", 1: "A cat."}, metrics=ALL)
    with pytest.raises(InputError, match="by image id"):
        annoeval.score_captions(["A dog."], metrics=ALL)


def test_with_no_mention_chair_i_is_undefined():
    result = annoeval.score_captions({82807: "Nothing."}, metrics=ALL)
    assert result.scores == {"CHAIRs": 0, "CHAIRi": None, "CHAIR-recall": 0}


def test_no_other_pickle_is_loaded(tmp_path):
    class Calls:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "chair.pkl").write_bytes(content := pickle.dumps(Calls()))
    with pytest.raises(InputError, match="no other pickle"):
        annoeval.score_captions({82807: "A dog."}, metrics=ALL, chair_truth=tmp_path / "chair.pkl")
    with pytest.raises(pickle.UnpicklingError):
        truth.unpickle(content, truth._ALLOWED)
    assert not (tmp_path / "ran").exists()


def test_what_is_missing_is_named(monkeypatch):
    def absent(text):
        raise LookupError

    monkeypatch.setattr("nltk.word_tokenize", absent)
    with pytest.raises(InputError, match=r"run `python -m nltk\.downloader punkt_tab"):
        annoeval.score_captions({82807: "A dog."}, metrics=ALL)
    monkeypatch.setitem(sys.modules, "nltk", None)
    with pytest.raises(InputError, match="pip install"):
        annoeval.score_captions({82807: "A dog."}, metrics=ALL)


def test_check_and_correlate(cli, write, tmp_path):
    for name, content in {"p": PREDICTIONS, "r": REFERENCES, "o": OBJECTS}.items():
        write(f"{name}.json", content)
    (tmp_path / "check.toml").write_text(
        '[[case]]\nname = "own"\npredictions = "p.json"\nreferences = "r.json"\n'
        'chair_truth = "o.json"\nexpect = { CHAIRi = 0.25 }\n'
    )
    assert cli("check", tmp_path / "check.toml").status == 0
    grades = {"A dog.": 3, "A dog and a zebra.": 2, "A zebra.": 1}
    judged = [{"image_id": 82807, "caption": c, "grade": grade} for c, grade in grades.items()]
    found = annoeval.correlate(judged, metrics="CHAIRi")
    assert found["CHAIRi"]["kendall_b"] == pytest.approx(-1)


def test_the_page_marks_hallucinated_words(tmp_path):
    need(shutil.which("chromium"), "the page's tests need Chromium")
    from playwright.sync_api import sync_playwright

    text = 'İ 🐕 "A dog" by two Teddy  Bears, zebra-like <b>Zebras</b>.'
    systems = {"a": {82807: "A dog.", 974: "An elephant."}, "b": {82807: text, 974: "A man."}}
    annoeval.compare(systems, metrics=ALL).write_html(tmp_path / "page.html")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto((tmp_path / "page.html").as_uri())
        assert tab.locator("article mark.fault").all_text_contents() == ["Teddy  Bears", "Zebras"]
        assert text in tab.locator("article .output div").all_text_contents()
        assert tab.locator("article header .loss").all_text_contents() == ["+100.0 CHAIRs"]

        samples = [{82807: ["A dog and a zebra.", "Two kites."]}]
        annoeval.compare(samples, metrics=ALL, several="mean").write_html(tmp_path / "mean.html")
        tab.goto((tmp_path / "mean.html").as_uri())
        assert tab.locator("article mark.fault").all_text_contents() == ["zebra", "kites"]
        assert "A dog and a zebra. | Two kites." in tab.inner_text("article")


def test_a_slice_with_no_mention_has_no_chair_i():
    systems = {"mute": {82807: "Nothing.", 974: "A zebra."}, "b": {82807: "A dog.", 974: "A man."}}
    found = annoeval.compare(systems, metrics="CHAIRi", by="g", groups={82807: "x", 974: "y"})
    assert found.slices["x"].scores["mute"]["CHAIRi"].score is None
    assert found["mute"]["CHAIRi"].low == 1  # A resample with no mention is not perfect either.


def test_own_truth_serves_each_candidate_of_an_image(write):
    grades = {"A frisbee.": 3, "A frisbee and a zebra.": 2, "A zebra.": 1}
    judged = [{"image_id": 1, "caption": c, "grade": grade} for c, grade in grades.items()]
    found = annoeval.correlate(judged, REFERENCES, "CHAIRi", chair_truth=write("o.json", OBJECTS))
    assert found["CHAIRi"]["pearson"] == pytest.approx(-1)
