"""Users' own copies, files without a checksum, and the cache of prepared splits."""

import hashlib
import json
import tarfile
import zipfile

import pytest

from annoeval import InputError, load_split, score_captions
from annoeval.datasets import prepared
from annoeval.store.fetch import Unavailable
from tests.conftest import ROOT
from tests.support.generated_data import coco_files, iapr_files, write_tar, write_zip


@pytest.fixture
def flickr8k(data):
    with zipfile.ZipFile(data / "datasets/flickr8k/Flickr8k_text.zip") as zipped:
        names = ("Flickr8k.token.txt", "Flickr_8k.testImages.txt")
        return {name: zipped.read(f"Flickr8k_text/{name}") for name in names}


def test_every_copy_of_flickr8k_gives_the_same_bytes(data, tmp_path, flickr8k, cache):
    lists = {"Flickr_8k.testImages.txt": flickr8k["Flickr_8k.testImages.txt"]}
    kaggle = {"captions.txt": (data / "datasets/flickr8k-kaggle/captions.txt").read_bytes()}
    write_zip(tmp_path / "kaggle/archive.zip", kaggle)
    write_zip(tmp_path / "kaggle/lists.zip", lists)
    (tmp_path / "unpacked").mkdir()
    for number, content in enumerate(flickr8k.values()):
        (tmp_path / "unpacked" / f"renamed-{number}").write_bytes(content)
    rezipped, retarred = (
        write_zip(tmp_path / "a.zip", flickr8k),
        write_tar(tmp_path / "a.tgz", flickr8k),
    )
    made = set()
    for mirror in (data, tmp_path / "kaggle", tmp_path / "unpacked", rezipped, retarred):
        assert load_split("flickr8k", "test", mirror=mirror).notes == ()
        (path,) = cache.glob("splits/*/*")
        made.add(path.read_bytes())
        path.unlink()
    assert len(made) == 1


def test_an_altered_member_is_refused(mirror, flickr8k, cache):
    flickr8k["Flickr8k.token.txt"] = flickr8k["Flickr8k.token.txt"].replace(b"dog", b"cat")
    write_zip(mirror / "Flickr8k_text.zip", flickr8k)
    with pytest.raises(Unavailable, match=r"Flickr8k\.token\.txt has the checksum"):
        load_split("flickr8k", "test", mirror=mirror)
    assert not cache.exists()


def test_kaggles_flickr30k_must_give_the_published_split(data, mirror, copy_in):
    copy_in("flickr30k-entities/test.txt")
    with tarfile.open(data / "datasets/flickr30k/flickr30k.tar.gz") as tar:
        lines = tar.extractfile("results_20130124.token").read().decode().split("\n")[:-1]
    rows = [line.replace("#", "| ", 1).replace("\t", "| ", 1) for line in lines]
    rows[19999] = rows[19999].replace("4| ", "4   ")
    text = "\r\n".join(["image_name| comment_number| comment", *rows, ""])
    write_zip(mirror / "archive.zip", {"flickr30k_images/results.csv": text.replace("dog", "cat")})
    with pytest.raises(InputError, match="does not give flickr30k entities-test as published"):
        load_split("flickr30k", "entities-test", mirror=mirror)
    write_zip(mirror / "archive.zip", {"flickr30k_images/results.csv": text})
    copy_in("flickr30k-entities/val.txt")
    assert 2199200615 in load_split("flickr30k", "entities-val", mirror=mirror).ids


def test_a_split_downloads_only_what_it_needs(data, server, own_card, repin):
    card = own_card("coco")
    for key, file in card.files.items():
        repin(card, key, urls=[f"{server.url}/{file.name}"])
    server.files["/coco_test.txt"] = (data / "datasets/karpathy-coco/coco_test.txt").read_bytes()
    references = data / "captions/coco-test/references-by-file-name.json"
    server.files["/test_captions.json"] = references.read_bytes()
    split = load_split("coco", "karpathy-test", offline=False)
    assert server.requests == []
    assert len(split.as_captions().texts) == 25_010
    assert [path for path, _ in server.requests] == list(server.files)


def test_a_subset_under_the_official_name_is_refused(data):
    with pytest.raises(Unavailable, match="79 images where 5,000 or more are expected"):
        load_split("coco", "val2017:captions", mirror=data)


def test_unpacked_coco_is_used_with_a_note_but_a_changed_archive_is_not(mirror):
    files = coco_files("val2017", list(range(1, 5001)))
    archive = write_zip(mirror / "annotations_trainval2017.zip", files)
    with pytest.raises(Unavailable, match="where 252,907,541 are on record"):
        load_split("coco", "val2017:captions", mirror=mirror)
    with zipfile.ZipFile(archive) as zipped:
        zipped.extractall(mirror)
    captions = load_split("coco", "val2017", mirror=mirror).as_captions()
    seen = hashlib.sha256(files["annotations/captions_val2017.json"].encode()).hexdigest()
    assert seen in captions.notes[0] and "no checksum on record" in captions.notes[0]
    assert captions.to_dict()[7] == ["Photo\n7. \n"]


def test_iapr_text_is_checked_before_it_is_cached(tmp_path, server, own_card, repin, data, cache):
    card = own_card("iapr-tc12")
    ids = load_split("iapr-tc12", "train", mirror=data).ids
    for language in ("eng", "ger"):
        repin(card, f"annotations_complete_{language}", least_images=300)
    repin(card, "iaprtc12.tgz", urls=[f"{server.url}/t"])
    whole = write_tar(tmp_path / "t", iapr_files([*ids[:400], 4092])).read_bytes()
    few = write_tar(tmp_path / "t", iapr_files(ids[:9])).read_bytes()
    server.files["/t"], server.faults["/t"] = whole, [b"<html>", whole[:-9], few]
    for told in ("not a zip or tar", "is damaged", "9 images where 300"):
        with pytest.raises(Unavailable, match=told):
            load_split("iapr-tc12", "train:english", mirror=data, offline=False)
        assert not list(cache.glob("files/*/*"))
    english = load_split("iapr-tc12", "train", mirror=data, offline=False).as_captions()
    german = load_split("iapr-tc12", "train:german", mirror=data).as_captions()
    assert (english.to_dict()[25], german.to_dict()[25]) == (["café & bar 25;"], ["Gebäude 25;"])
    assert german.split.startswith("iapr-tc12/guillaumin-train:german@")
    assert hashlib.sha256(whole).hexdigest() in english.notes[0]
    assert 4092 in german.ids and 4092 not in english.ids


def test_images_without_a_reference_are_not_scored(mirror, monkeypatch):
    text = coco_files("val2017", list(range(1, 5001)))["annotations/captions_val2017.json"]
    (mirror / "captions_val2017.json").write_text(text)
    split = load_split("coco", "val2017:captions", mirror=mirror)
    assert len(split.to_pandas()) == 5000
    monkeypatch.undo()
    predictions = {image: f"photo {image}" for image in split.ids}
    result = score_captions(predictions=predictions, references=split, metrics=["ROUGE-L"])
    assert (result.count, result["ROUGE-L"]) == (4950, pytest.approx(1))
    assert any("50 of the 5,000 images" in note for note in result.notes)


def test_a_damaged_split_is_reported_and_made_again(cli, data, cache):
    assert cli("data", "verify", "corel5k").status == 2
    assert cli("data", "prepare", "corel5k", "--mirror", data).status == 0
    assert cli("data", "verify", "corel5k").status == 0
    path = cache / "splits/corel5k/guillaumin-test.tags.zip"
    good = path.read_bytes()
    for bad in (good.replace(b'"mountain"', b'"fountain"'), good[:1000]):
        path.write_bytes(bad)
        report = cli("data", "verify", "corel5k")
        assert report.status == 1 and report.out.count("damaged or") == 1
        with pytest.raises(Unavailable):
            load_split("corel5k", "guillaumin-test").as_tags()
        assert "mountain" in load_split("corel5k", "guillaumin-test", mirror=data).vocabulary
        assert path.read_bytes() == good


def test_verify_finds_a_changed_download(cli, data, server, cache):
    server.files["/Corel5k-test-sparse.arff"] = (
        data / "datasets/mulan-corel5k/Corel5k-test-sparse.arff"
    ).read_bytes()
    load_split("corel5k", "mulan-test", mirror=server.url)
    next(cache.glob("files/*/*")).write_text("changed")
    report = cli("data", "verify", "corel5k", "--json")
    assert report.status == 1
    assert [row["status"] == "ok" for row in report.json()["files"]] == [False, True]


def test_a_split_outlives_a_change_of_its_sources(data, own_card, repin):
    fingerprint = load_split("corel5k", "guillaumin-test", mirror=data).fingerprint
    card = own_card("corel5k")
    repin(card, "test.json", sha256="0" * 64)
    assert load_split("corel5k", "guillaumin-test").fingerprint == fingerprint
    card.revision = "2"
    with pytest.raises(Unavailable):
        load_split("corel5k", "guillaumin-test")


def test_a_newer_split_is_refused(cache):
    header = json.dumps({"version": prepared.VERSION + 1})
    write_zip(cache / "splits/flickr8k/test.captions.zip", {"header.json": header})
    with pytest.raises(InputError, match="from a newer annoeval"):
        load_split("flickr8k", "test")


def test_a_cache_that_cannot_be_written_only_stops_prepare(cli, data, cache):
    cache.write_text("a file is in the way")
    assert len(load_split("flickr8k", "test", mirror=data).as_captions().texts) == 5000
    assert cli("data", "prepare", "flickr8k", "--mirror", data).status == 2


def test_prepare_does_what_it_can_and_names_the_rest(cli, data):
    result = cli("data", "prepare", "iapr-tc12", "--all", "--mirror", data, "--json")
    train, test, *seeded = (row["annotations"] for row in result.json()["splits"])
    assert (train, test, sum(seeded)) == (101_188, 11_053, 101_188)
    assert result.status == 2 and "guillaumin-test:german" in result.err


def test_list(cli):
    assert "113,287" in cli("data", "list").out
    assert "Hodosh" in cli("data", "list", "flickr8k").out
    assert cli("data", "list", "iapr-tc12", "--json").json()["splits"][1]["images"] == 1962


def test_coco_meets_flickr_through_its_photo_urls(cli, mirror, copy_in, own_card, repin):
    copy_in("karpathy-coco/coco_test.txt", "multi30k-splits")
    card = own_card("coco")
    for part, image in (("train2014", 57870), ("val2014", 391895)):
        text = coco_files(part, [image])[f"annotations/captions_{part}.json"]
        path = mirror / f"captions_{part}.json"
        path.write_text(text.replace(str(image + 10**12), "1007129816"))
        repin(card, path.name, path, least_images=1)
    sides = ("coco/karpathy-test", "flickr30k/karpathy-test")
    found = cli("data", "overlap", *sides, "--mirror", mirror, "--json").json()
    assert (found["by"], found["pairs"]) == ("flickr", [[391895, 1007129816]])


@pytest.mark.parametrize("new_header", [False, True])
def test_an_edited_split_with_sound_zip_checksums_is_not_believed(data, new_header):
    split = load_split("corel5k", "guillaumin-test", mirror=data)
    header = prepared.read(split.card, split.name, "tags").header
    split.table.vocabulary.reverse()
    edited = prepared.pack(split.card, split.name, "tags", split.table, {})
    path = prepared.path_of(split.card, split.name, "tags")
    prepared.write(path, edited if new_header else edited._replace(header=header))
    with pytest.raises(Unavailable):
        load_split("corel5k", "guillaumin-test").as_tags()


def with_another_domain(members):
    members["images/domain.json"] = members["images/domain.json"].replace(b"near", b"out", 1)


def with_names_exchanged(members):
    members["images/file_name.json"] = json.dumps(
        json.loads(members["images/file_name.json"])[::-1]
    )


def without_domains(members):
    del members["images/domain.json"]


@pytest.mark.parametrize("damage", [with_another_domain, with_names_exchanged, without_domains])
def test_damage_outside_the_fingerprint_is_found(cli, data, damage):
    split = load_split("nocaps", "val", mirror=data)
    packed = prepared.read(split.card, "val", "captions")
    damage(packed.members)
    prepared.write(prepared.path_of(split.card, "val", "captions"), packed)
    assert cli("data", "verify", "nocaps").status == 1
    with pytest.raises(Unavailable):
        load_split("nocaps", "val").as_captions()


def test_a_split_under_the_name_of_another_is_found(cli):
    card = ROOT / "examples" / "card.toml"
    split = load_split(card, "test:tags")
    tags, captions = (prepared.path_of(split.card, "test", name) for name in ("tags", "captions"))
    captions.write_bytes(tags.read_bytes())
    assert cli("data", "verify", card).status == 1
    assert len(load_split(card, "test:captions").annotations["caption"]) == 6
