"""What must hold for every card: on real files where there are any, else on generated ones."""

from itertools import combinations

import numpy as np
import pytest

from annoeval.datasets import Split, card_files, cards
from annoeval.datasets.prepare import listed_images
from annoeval.datasets.readers import READERS
from annoeval.datasets.sources import Sources
from annoeval.store.memory import paused_gc
from tests.fetch_data import pins
from tests.support import generated_data as generate

NAMES = list(card_files.card_paths())
# Images without annotation, from the data sets' documentation.
UNANNOTATED = {
    ("corel5k", "guillaumin-train"): 7,
    ("esp-game", "guillaumin-train"): 2,
    ("mirflickr-25k", "test"): 212,
    ("mirflickr-25k", "train"): 25_000 - 24_581 - 212,
}


@pytest.mark.parametrize("name", NAMES)
def test_a_card_is_complete_and_uses_all_its_files(name):
    card = card_files.load_card(name)
    assert "No URL was tried live." in " ".join(card.tested.split())
    assert card.description and card.licence and card.citation and card.defects
    read = {*card.catalogue}
    for split, own in card.splits.items():
        read |= {*own.lists, *own.imgid_among}
        assert {*own.measured, *own.files} <= set(card.contents_of(split))
        for content in card.contents_of(split):
            read |= {*card.files_of(split, content), card.contents[content].vocabulary}
    read |= {other for key in read - {None} for other in card.files[key].instead}
    files = [card.files[key] for key in read - {None}]
    assert all(f.format in READERS and (f.has_checksum or f.least_images) for f in files)
    archives = {*card.images.archives, *(key for file in files for key in file.inside)}
    assert read - {None} | archives == set(card.files)


def test_commit_pinned_files_are_those_that_the_tests_read():
    known = {url: (file.size, file.sha256) for file in pins().values() for url in file.urls}
    files = [file for name in NAMES for file in card_files.load_card(name).files.values()]
    pinned = {url: f for f in files for url in f.urls if "raw.githubusercontent" in url}
    unseen = [file.name for url, file in pinned.items() if url not in known]
    assert len(pinned) > 70 and unseen == ["TrainImagelist.txt", "val.json"]
    assert all(known[url] == (f.size, f.sha256) for url, f in pinned.items() if url in known)


def generated(name, ids, data, mirror):
    """The archives of which no real copy is at hand, with every listed image."""
    if name == "coco":
        val = ids("karpathy-train")[82_783:] + ids("karpathy-val") + ids("karpathy-test")
        train = ids("karpathy-train")[:82_783]
        parts = {2014: (train, val), 2017: (train + val[5000:], val[:5000])}
        for year, (train, val) in parts.items():
            files = generate.coco_files(f"train{year}", train) | generate.coco_files(
                f"val{year}", val
            )
            yield generate.write_zip(mirror / f"annotations_trainval{year}.zip", files)
    if name == "visual-genome":
        everything = ids("bottom-up-train") + ids("bottom-up-val") + ids("bottom-up-test")
        for file, text in generate.genome_files(everything).items():
            yield generate.write_zip(mirror / f"{file}.zip", {file: text})
    if name == "iapr-tc12":
        files = generate.iapr_files(ids("guillaumin-train") + ids("guillaumin-test"))
        yield generate.write_tar(mirror / "iaprtc12.tgz", files)
    if name == "nus-wide":
        concepts = (data / "datasets/image-annot-quirks/nuswide/nus1_dict81.txt").read_text()
        lists, labels = generate.nus_files(concepts.split(), {"Train": 161_789, "Test": 107_859})
        del lists["TestImagelist.txt"]  # The real one serves.
        yield generate.write_zip(mirror / "ImageList.zip", lists)
        labels = {f"Groundtruth/{name}": text for name, text in labels.items()}
        yield generate.write_zip(mirror / "NUS-WIDE.zip", labels)
    if name == "vizwiz-captions":
        (mirror / "val.json").write_text(generate.vizwiz_file(range(23_431, 31_181)))
        yield mirror / "val.json"


def unannotated(split):
    if split.content in split.card.splits[split.name].measured:
        return UNANNOTATED.get((split.card.name, split.name), 0)
    if split.card.name == "iapr-tc12":
        return int((split.name, split.content) == ("guillaumin-train", "english"))
    if split.card.name == "nus-wide":
        return sum(row % 100 >= 81 for row in range(len(split)))
    return sum(image % 100 == 0 for image in split.ids)


@pytest.mark.parametrize("name", NAMES)
@paused_gc()
def test_counts_disjointness_and_kept_images(name, data, mirror, own_card, repin):
    card = own_card(name)
    (mirror / "real").symlink_to(data)
    lists = Sources(card, data, True)
    for archive in generated(name, lambda s: listed_images(lists, s)["image_id"], data, mirror):
        if card.files[archive.name].has_checksum:
            repin(card, archive.name, archive)
    sources, ids = Sources(card, mirror, True), {}
    for split_name, own in card.splits.items():
        if own.part_of:
            continue
        contents = card.contents_of(split_name)
        if name == "visual-genome" and cards.role(split_name) != "test":
            contents = contents[:1]  # The others are made just as the test splits' are.
        for content in contents:
            split = Split(card, split_name, content)
            measured = split.prepare(sources).header.measured
            assert ids.setdefault(split_name, split.ids) == split.ids
            assert len(split.ids) == len(set(split.ids)) == own.images
            counts = np.diff(split.offsets)
            assert measured.annotations == counts.sum() > 0
            assert measured.unannotated == (counts == 0).sum() == unannotated(split)
            keys = card.files_of(split_name, content)
            copies = [[key, *card.files[key].inside] for key in keys]
            pinned = all(any(card.files[key].has_checksum for key in each) for each in copies)
            assert bool(split.notes) != (pinned or content in own.measured)
    for first, second in combinations(ids, 2):
        if first.replace(cards.role(first), "") == second.replace(cards.role(second), ""):
            assert set(ids[first]).isdisjoint(ids[second]) or "trainval" in (first, second)
    for split_name, own in card.splits.items():
        if own.part_of and cards.role(split_name) == "val":
            train, val = (
                Split(card, n) for n in (split_name.replace("-val", "-train"), split_name)
            )
            assert sorted(train.ids + val.ids) == sorted(ids[own.part_of])
            assert len(val.ids) == len(ids[own.part_of]) // 10
