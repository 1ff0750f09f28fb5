"""SPICE. The heavy tests run Java, with CoreNLP's jars from the cache or ANNOEVAL_TEST_CORENLP."""

import csv
import hashlib
import io
import json
import math
import os
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

import annoeval
from annoeval import InputError
from annoeval.captions.metrics.spice import CATEGORIES, jars, parses, program
from annoeval.store.fetch import PinnedFile
from tests.conftest import ROOT
from tests.support.server import serving

# Parses, with relations as subject, object and predicate.
CAR = {
    "a red car": [["car"], ["car", "red"]],
    "a red automobile on a street": [
        ["automobile"],
        ["automobile", "red"],
        ["automobile", "street", "on"],
        ["street"],
    ],
    "two cars": [["car"], ["car", "two"]],
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Where SPICE writes. Compiled kernels stay in the usual cache."""
    monkeypatch.setattr(parses, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def corenlp(monkeypatch):
    if os.environ.get("ANNOEVAL_TEST_HEAVY") != "1":
        pytest.skip("it needs Java and CoreNLP: set ANNOEVAL_TEST_HEAVY=1")
    monkeypatch.setenv("ANNOEVAL_MIRROR", os.environ.get("ANNOEVAL_TEST_CORENLP", ""))


@pytest.mark.heavy
def test_thumbs_recorded_values(corenlp, data, cache):
    with (data / "captions/thumb/spice-Up-Down.csv").open() as file:
        recorded = {int(row["seg_id"]): float(row["score"]) for row in csv.DictReader(file)}
    recorded = dict(list(recorded.items())[:20])
    rows = map(json.loads, (data / "captions/thumb/judgements.jsonl").read_text().splitlines())
    captions = {int(row["seg_id"]): row["hyp"] for row in rows if row["SYS"] == "Up-Down"}
    predictions = {image: captions[image] for image in recorded}
    references = data / "captions/coco-test/references.json"
    result = annoeval.score_captions(predictions, references, "SPICE", missing="skip")
    ours = dict(zip(result.image_ids, 100 * result.image_scores["SPICE"], strict=True))
    assert ours == pytest.approx(recorded, abs=1e-9)


@pytest.mark.heavy
def test_categories_by_hand(corenlp, cache):
    parses.keep(CAR | {"a street": [["street"]], "": []})
    first, *others = CAR
    references = {1: others, 2: ["a street"]}
    result = annoeval.score_captions({1: first, 2: ""}, references, list(CATEGORIES))
    # Image 1 has 2 of 5 tuples, 1 of 2 objects and 1 of 2 attributes. Image 2 has only an object.
    wanted = [4 / 7 / 2, 2 / 3 / 2, 2 / 3, 0, 0, 1, None]
    assert list(result.scores.values()) == pytest.approx(wanted)
    assert math.isnan(result.image_scores["SPICE-color"][1])


@pytest.mark.heavy
def test_a_tie_between_synonyms_is_always_broken_alike(corenlp, cache):
    """Left to itself, the original merges "glass" into either of the other two by chance."""
    both = [["drinking glass"], ["spyglass"], ["drinking glass", "red"]]
    parses.keep({"c": [*both, ["spyglass", "red"]], "r": [*both, ["glass", "red"]]})
    images = program.Program().evaluate(["c"] * 30, [["r"]] * 30)
    assert len({image["All"]["f"] for image in images}) == 1


@pytest.mark.heavy
def test_run_stands_in_for_the_toolkits(corenlp, tmp_path):
    (tmp_path / "script.py").write_text("""
from pycocoevalcap.spice.spice import Spice
gts = {2: ["a dog"], 1: ["a dog and a cat"], 3: ["a cat"]}
mean, each = Spice().compute_score(gts, {1: ["a dog"], 2: ["a dog"], 3: [""]})
print(f"{mean:.4f}", [image["All"]["re"] for image in each], each[0]["Color"]["f"])
""")
    command = [sys.executable, "-m", "annoeval", "run", "--spice", tmp_path / "script.py"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.stdout == "0.5556 [0.5, 1.0, 0.0] nan\n", done.stderr


@pytest.fixture
def no_java(cache, monkeypatch):
    """All that `Program` looks for is there, but no jar is."""
    monkeypatch.setattr(program, "_java_home", lambda: str(cache))
    monkeypatch.setattr(program, "class_path", list)
    monkeypatch.setattr(program, "find_spec", lambda name: True)


def test_each_caption_is_parsed_once_and_only_references_are_kept(no_java, monkeypatch):
    asked = []

    def run(self, task, items, *_):
        if task == "parse":
            asked.append(items)
            yield [(text, [[text]]) for text in items]

    monkeypatch.setattr(program.Program, "_run", run)
    first, references = program.Program(), [["r", "s"], ["r"], ["s"]]
    first.evaluate(["a", "a", "r"], references)
    first.evaluate(["a", "b", "b"], references)
    program.Program().evaluate(["a", "s", "r"], references)
    assert asked == [["a", "r", "s"], ["b"], ["a"]]


def test_a_child_that_fails_gives_no_score(no_java):
    with pytest.raises(InputError, match=r"ended with status 1\..*said last: \w"):
        annoeval.score_captions({1: "a dog"}, {1: ["a cat"]}, "SPICE")


def test_a_damaged_file_of_parses_is_named(cache):
    parses.keep(CAR)
    assert parses.load(["two cars", "new"]) == {"two cars": CAR["two cars"]}
    next(cache.glob("spice/*")).write_bytes(b"damaged" * 100)
    with pytest.raises(InputError, match=r"parses-.*Delete that file"):
        parses.load(CAR)


def test_what_is_missing_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(program, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install jpype1"):
        program.Program()
    monkeypatch.setattr(program, "find_spec", lambda name: True)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"needs Java 11.*conda install"):
        program.Program()
    monkeypatch.setenv("ANNOEVAL_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=r"needs Stanford CoreNLP.*ANNOEVAL_MIRROR"):
        jars.corenlp(tmp_path)


def test_the_release_is_downloaded_once_and_only_its_jars_stay(tmp_path, monkeypatch):
    def pinned(name, content):
        return PinnedFile(name=name, sha256=hashlib.sha256(content).hexdigest())

    with zipfile.ZipFile(release := io.BytesIO(), "w") as archive:
        for name in ("a.jar", "b.jar", "other.jar"):
            archive.writestr(f"full/{name}", name)
    monkeypatch.setenv("ANNOEVAL_CACHE", str(tmp_path))
    monkeypatch.setenv("ANNOEVAL_OFFLINE", "0")
    monkeypatch.setattr(jars, "CORENLP", [pinned(x, x.encode()) for x in ("a.jar", "b.jar")])
    with serving() as server:
        server.files["/full.zip"] = release.getvalue()
        whole = replace(pinned("full.zip", release.getvalue()), urls=[f"{server.url}/full.zip"])
        monkeypatch.setattr(jars, "RELEASE", whole)
        for _ in range(2):
            assert [path.read_text() for path in jars.corenlp(tmp_path)] == ["a.jar", "b.jar"]
        assert len(server.requests) == 1
    assert sorted(path.name for path in tmp_path.glob("files/*/*")) == ["a.jar", "b.jar"]
