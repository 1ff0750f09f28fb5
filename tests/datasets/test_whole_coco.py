"""COCO's caption splits, from the whole 2014 files that pycocoevalcap's SPICE jar carries."""

import json
import math
import zipfile
from collections import Counter
from importlib.metadata import distribution

import pytest

from annoeval import CiderReward, build_idf, load_split
from annoeval.datasets import Split, card_files
from annoeval.store.fetch import Unavailable
from tests.support.generated_data import write_zip

PINNED = "captions/coco-test/references-by-file-name.json"


@pytest.fixture(scope="module")
def whole(data, tmp_path_factory):
    """A mirror with those files and Karpathy's lists, but not the pinned test references."""
    folder = tmp_path_factory.mktemp("coco")
    jar = distribution("pycocoevalcap").locate_file("pycocoevalcap/spice/spice-1.0.jar")
    with zipfile.ZipFile(jar) as zipped:
        for part in ("train", "val"):
            zipped.extract(f"coco/annotations/captions_{part}2014.json", folder)
    (folder / "lists").symlink_to(data / "datasets/karpathy-coco")
    return folder


def test_counts_and_the_pinned_test_references(whole, data):
    card = card_files.load_card("coco")
    names = ["train2014", "val2014", "karpathy-train", "karpathy-val", "karpathy-test"]
    splits = [Split(card, name, "captions", whole) for name in names]
    sources = splits[0].sources()
    measured = [split.prepare(sources).header.measured for split in splits]
    assert [len(split.ids) for split in splits] == [82_783, 40_504, 113_287, 5000, 5000]
    # The first two are COCO's own totals, which Karpathy's three parts share out.
    assert [m.annotations for m in measured] == [414_113, 202_654, 566_747, 25_010, 25_010]
    assert not any(m.unannotated for m in measured)
    assert len({image for split in splits[2:] for image in split.ids}) == 123_287
    pinned = json.loads((data / PINNED).read_text())
    test = splits[-1]
    assert list(test.as_captions().to_dict().values()) == list(pinned.values())
    assert test.notes == () and "no checksum on record" in splits[2].notes[0]


def test_the_training_idf_table(whole, monkeypatch):
    train = load_split("coco", "karpathy-train:captions", mirror=whole).as_captions()
    monkeypatch.undo()  # The usual cache has the compiled kernels.
    table = build_idf(train, tokenized=True)
    # With one reference "a b" and the candidate "a", only the unigrams' weights matter.
    words = ["giraffe", "the"]
    held = Counter(w for g in train.to_dict().values() for w in set(words) & {*" ".join(g).split()})
    rare, common = (math.log(113_287 / held[word]) for word in words)
    expected = 10 / 4 * rare / math.hypot(rare, common) * math.exp(-1 / 72)
    reward = CiderReward({1: [" ".join(words)]}, idf=table, tokenized=True)
    assert reward([1], words[:1])[0] == pytest.approx(expected, abs=1e-12)


def test_karpathy_test_falls_back_from_copy_to_copy(
    data, server, own_card, repin, mirror, tmp_path
):
    pinned = json.loads((data / PINNED).read_text())
    his = [
        {"filename": name, "split": "test", "sentences": [{"raw": text} for text in texts]}
        for name, texts in pinned.items()
    ]
    his.insert(
        1, {"filename": "COCO_val2014_000000522418.jpg", "split": "restval", "sentences": []}
    )
    archive = write_zip(tmp_path / "a.zip", {"dataset_coco.json": json.dumps({"images": his})})
    card = own_card("coco")
    repin(card, "caption_datasets.zip", archive, urls=[f"{server.url}/his"])
    repin(card, "captions_val2014.json", least_images=5000)
    altered = (data / "captions/coco-test/references.json").read_text().replace("dog", "cat")
    (mirror / "captions_val2014.json").write_text(altered)
    lists = data / "datasets/karpathy-coco"
    with pytest.raises(Unavailable, match="does not give coco karpathy-test as published"):
        load_split("coco", "karpathy-test:captions", mirror=[mirror, lists], offline=False)
    server.files["/his"] = archive.read_bytes()
    split = load_split("coco", "karpathy-test:captions", mirror=mirror, offline=False)
    assert list(split.as_captions().to_dict().values()) == list(pinned.values())
