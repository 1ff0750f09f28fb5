"""A user's own card: what it may do, and what it may not."""

import hashlib
import json

import pytest

from annoeval import InputError, load_split
from tests.support.generated_data import JPEG, write_zip

CARD = """
[images]
folder = "photos"

[contents.tags]
kind = "tags"

[splits.train]
images = 2
lists = ["train/tags.csv"]

[splits.test]
images = 1
lists = ["test/tags.csv"]

[files."train/tags.csv"]
format = "tags-csv"

[files."test/tags.csv"]
format = "tags-csv"
"""
FILES = {
    "train/tags.csv": 'image,tag\na.png,dog\na.png,"sky, blue"\nb.png,dog\n',
    "test/tags.csv": "image,tag\nc.png,cat\n",
}


@pytest.fixture
def card(tmp_path):
    def write(text=CARD, files=FILES, folder="mine"):
        for name, content in {"coco.toml": text, **files}.items():
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / name).write_text(content)
        return tmp_path / folder / "coco.toml"

    return write


def test_splits_share_their_columns_and_follow_edits(card):
    path = card()
    train, test = load_split(path, "train"), load_split(path, "test")
    assert train.vocabulary == test.vocabulary == ["cat", "dog", "sky, blue"]
    assert (train.multi_hot().tolist(), train.notes) == ([[0, 1, 1], [0, 1, 0]], ())
    other = card(files=FILES | {"test/tags.csv": "image,tag\nc.png,cow\n"}, folder="theirs")
    assert load_split(other, "test")[0]["tags"] == ["cow"]
    assert load_split(path, "test")[0]["tags"] == ["cat"]
    (path.parent / "test/tags.csv").write_text("image,tag\nc.png,rabbit\n")
    assert load_split(path, "test")[0]["tags"] == ["rabbit"]


def test_the_commands_take_it(card, cli, monkeypatch):
    monkeypatch.chdir(card().parent)
    assert len(cli("data", "list", "./coco.toml", "--json").json()["splits"]) == 2
    assert cli("data", "prepare", "./coco.toml").status == 0
    assert cli("data", "verify", "./coco.toml").status == 0
    assert (
        cli("data", "overlap", "./coco.toml/train", "coco.toml/test", "--json").json()["count"] == 0
    )


def test_its_folder_of_images_is_linked_unless_a_name_is_there_twice(card):
    path = card()
    for name in ("a.png", "day/b.png", "day/c.png", "night/c.png"):
        (path.parent / "photos" / name).parent.mkdir(exist_ok=True)
        (path.parent / "photos" / name).write_bytes(JPEG + name.encode())
    assert load_split(path, "train").download_images()[1].read_bytes() == JPEG + b"day/b.png"
    with pytest.raises(InputError, match=r"several files are called c\.png"):
        load_split(path, "test").download_images()
    moved = load_split(card(CARD.replace("photos", "photos/night")), "train")
    assert moved.download_images(missing="skip") == [None, None]


def test_a_pinned_file_is_downloaded_or_taken_from_an_archive(card, server):
    body = FILES["test/tags.csv"].encode()
    server.files["/t"] = body
    pin = f'sha256 = "{hashlib.sha256(body).hexdigest()}"\nurls = ["{server.url}/t"]\n'
    files = {"train/tags.csv": FILES["train/tags.csv"]}
    assert load_split(card(CARD + pin, files), "test", offline=False)[0]["tags"] == ["cat"]
    path = card(CARD + 'inside = ["all.zip"]\n[files."all.zip"]\n', files, "zipped")
    write_zip(path.parent / "all.zip", {"tags.csv": "image,tag\nc.png,hen\n"})
    assert load_split(path, "test")[0]["tags"] == ["hen"]


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('"tags-csv"', '"os:system"', "`format` of train/tags.csv must be one of names"),
        ('"test/tags.csv"', '"../tags.csv"', "must lie in the card's folder"),
        ('"test/tags.csv"', '"/tags.csv"', "must lie in the card's folder"),
        ("splits.test", 'splits."../../test"', r"matching regex .* in `\$\.(splits|contents)`"),
        ("contents.tags", 'contents."a/b"', r"matching regex .* in `\$\.(splits|contents)`"),
        ('"photos"', '"../photos"', "`folder` must lie in"),
        ("[images]", 'file_name = "{0.__class__}"\n[images]', "may hold only {}"),
        ("[images]", '[images]\nurl = "{file_name.x}"', "may hold only {file_name}"),
        ("[images]", "[images]\npath = '('", "the pattern"),
        ("format =", 'sha256 = "../../x"\nformat =', r"matching regex .*sha256"),
        ("format =", 'urls = ["http://127.0.0.1/a"]\nformat =', "needs a `sha256`"),
        (
            "format =",
            f'sha256 = "{"0" * 64}"\nurls = ["file:a"]\nformat =',
            r"matching regex .*https",
        ),
        ("format =", 'beside_card = "/a"\nformat =', "unknown fields 'beside_card'"),
        ("format =", f'sha256 = "{"0" * 64}"\nformat =', "its sha256 checksum is"),
        ("kind =", "knd =", "unknown field `knd`"),
        ('kind = "tags"', 'kind = "captions"', "holds no captions"),
        ('["test/tags.csv"]', '["test.csv"]', "the file 'test.csv' is not among"),
        ('lists = ["test/tags.csv"]', "", "needs one of `lists`"),
        ("test/tags.csv", "tags.csv", "tags.csv does not exist"),
        ("images = 1", "images = 3", "correct it, or `images` in"),
        ("[images]", "[images", r"coco\.toml: Expected"),
    ],
)
def test_a_wrong_card_is_refused(card, cache, old, new, told):
    with pytest.raises(InputError, match=told):
        load_split(card(CARD.replace(old, new)), "test")
    assert not cache.exists()


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("c.png,cat\n", "first line must be image,tag"),
        ("image,tag\nc.png,cat,dog\n", "has 3 cells"),
        ("image,tag\nday/c.png,cat\nnight/c.png,dog\n", "these names are one id"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(card, text, told):
    with pytest.raises(InputError, match=told):
        load_split(card(files=FILES | {"test/tags.csv": text}), "test")


def test_names_in_a_card_or_its_files_do_not_lead_out_of_the_cache(card, cache, tmp_path):
    listed = {
        "images": [{"id": 1, "file_name": "../../../c.png", "../note": 1}],
        "annotations": [{"image_id": 1, "category_id": 1}],
        "categories": [{"id": 1, "name": "cat"}],
    }
    text = (
        'name = "../../out"\norigin = ""\n' + CARD.removesuffix('"tags-csv"\n') + '"coco-instances"'
    )
    path = card(text, FILES | {"test/tags.csv": json.dumps(listed)})
    before = set(tmp_path.rglob("*"))
    with pytest.raises(InputError, match="not an image's name"):
        load_split(path, "test").download_images()
    assert all(new.is_relative_to(cache) for new in set(tmp_path.rglob("*")) - before)


LISTED = """
[contents.tags]
kind = "tags"
files = ["tags"]
{more}
[splits.test]
images = 2
lists = ["list.txt"]

[files."list.txt"]
format = "names"

[files."words.txt"]
format = "vocabulary"

[files.tags]
format = "{format}"
"""


@pytest.fixture
def listed(card):
    def load(names, tags, words="", format="tags-csv"):
        text = LISTED.format(more='vocabulary = "words.txt"' if words else "", format=format)
        return load_split(card(text, {"list.txt": names, "tags": tags, "words.txt": words}), "test")

    return load


@pytest.mark.parametrize(
    ("name", "annotated"),
    [("my dog.jpg", "my dog.jpg"), ("b", "b.JPG"), ("b", "b.webp"), ("b.jpg ", "img\\b.jpg")],
)
def test_a_listed_image_finds_its_annotations(listed, name, annotated):
    split = listed(f"a.jpg\n \n{name}\n", f"image,tag\na.jpg,cat\n{annotated},dog\n")
    assert [sample["tags"] for sample in split] == [["cat"], ["dog"]]


def test_a_misspelt_image_is_not_left_without_tags(listed):
    rows = "image,tag\na.jpg,cat\nB.jpg,dog\n"
    with pytest.raises(InputError, match=r"lacks 'b'.*has 'B'.*empty entry"):
        listed("a.jpg\nb.jpg", rows)
    assert listed("a.jpg\nb.jpg", rows + "b.jpg,\n")[1]["tags"] == []
    assert listed("a.jpg\nb.jpg", "image,tag\na.jpg,cat\n")[1]["tags"] == []


def test_numbered_files_are_not_paired_with_other_images_ids(listed):
    coco = {
        "images": [{"id": 1, "file_name": "2.jpg"}, {"id": 2, "file_name": "1.jpg"}],
        "annotations": [{"image_id": 1, "category_id": 1}],
        "categories": [{"id": 1, "name": "cat"}],
    }
    with pytest.raises(InputError, match=r"the id 1 is 1\.jpg in list\.txt, but 2\.jpg"):
        listed("1.jpg\n2.jpg", json.dumps(coco), format="coco-instances")
    assert listed("1\n2", json.dumps(coco), format="coco-instances")[0]["tags"] == ["cat"]


def test_a_vocabulary_has_one_whole_tag_on_each_line(listed):
    rows = 'image,tag\na,"sky, blue"\nb,dog\n'
    assert listed("a\nb", rows, "sky, blue\ndog \n").multi_hot().tolist() == [[1, 0], [0, 1]]
    with pytest.raises(InputError, match="'dog' twice"):
        listed("a\nb", rows, "dog\nsky\ndog\n")


def test_export_spares_the_cards_own_files(cli, card):
    path = card()
    source = path.parent / "train/tags.csv"
    result = cli("data", "export", path, "--split", "test", "--format", "jsonl", "--to", source)
    assert result.status == 2 and "also an input" in result.err
    assert source.read_text() == FILES["train/tags.csv"]


def test_export_spares_an_export_of_other_splits(cli, card, tmp_path):
    words = ["data", "export", card(), "--format", "webdataset", "--to", tmp_path / "shards"]
    statuses = [cli(*words, "--split", split).status for split in ("train", "train", "test")]
    assert statuses == [0, 0, 2]
    assert (tmp_path / "shards/train-000000.tar").exists()


def test_a_value_for_difficult_pairs_must_fit_the_matrix(card):
    for value in (255, 0.5):
        with pytest.raises(InputError, match="int8"):
            load_split(card(), "train").multi_hot(difficult=value)


def test_a_failed_download_is_not_blamed_on_being_offline(card, server):
    pin = f'sha256 = "{"0" * 64}"\nurls = ["{server.url}/gone"]\n'
    path = card(CARD + pin, {"train/tags.csv": FILES["train/tags.csv"]})
    with pytest.raises(InputError, match="404") as refusal:
        load_split(path, "test", offline=False)
    assert "being offline" not in str(refusal.value)


def test_export_keeps_a_fact_that_only_one_split_has(cli, card, tmp_path):
    coco = {
        "images": [{"id": "c", "file_name": "c.png", "city": "Oslo"}],
        "annotations": [{"image_id": "c", "category_id": 1}],
        "categories": [{"id": 1, "name": "cat"}],
    }
    text = CARD.removesuffix('"tags-csv"\n') + '"coco-instances"'
    path, to = card(text, FILES | {"test/tags.csv": json.dumps(coco)}), tmp_path / "all.jsonl"
    assert cli("data", "export", path, "--split", "train,test", "--to", to).status == 0
    rows = map(json.loads, to.read_text().splitlines())
    assert [(row["split"], row["city"], row["tags"]) for row in rows] == [
        ("train", None, ["dog", "sky, blue"]),
        ("train", None, ["dog"]),
        ("test", "Oslo", ["cat"]),
    ]
