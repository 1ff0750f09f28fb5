"""Whatever the partitioning, a cluster gives what one process gives, or refuses."""

import json
import random

import numpy as np
import pandas as pd
import pytest

import annoeval
from annoeval import InputError, cluster
from annoeval.captions.idf import build_idf
from annoeval.cluster import frequencies, pieces, texts
from annoeval.io import json_text
from annoeval.io.captions import REFERENCES
from annoeval.io.choices import DEFAULTS
from annoeval.io.write import write_table
from annoeval.text import scanner
from tests.captions.test_open_metrics import installed  # noqa: F401

pytestmark = pytest.mark.usefixtures("serial")

METRICS = "BLEU,ROUGE-L,CIDEr,CIDEr-plain"
WORDS = "a dog cat man on the red grass runs café 1 1/2 isn't".split()  # noqa: SIM905
# Whether these keep their full stop depends on the next caption.
STARTS, ENDS = ["The", "A", "5", "two"], ["plan B.", "no.", "fig.", "etc.", "dog."]


def corpus(count=40, seed=0):
    rng = random.Random(seed)

    def caption():
        return " ".join([rng.choice(STARTS), *rng.choices(WORDS, k=3), rng.choice(ENDS)])

    ids = rng.sample(range(10**6), count)
    predictions = [{"image_id": i, "caption": caption()} for i in ids]
    references = [{"image_id": i, "caption": caption()} for i in ids for _ in range(1 + i % 4)]
    rng.shuffle(predictions)
    rng.shuffle(references)
    return predictions, references


@pytest.fixture
def agree(same, tmp_path):
    def check(*inputs, metrics=METRICS, parts=5, **options):
        expected = annoeval.score_captions(*inputs, metrics=metrics, **options)
        path = tmp_path / "each.parquet"
        found = cluster.score_captions(
            *inputs, metrics=metrics, parts=parts, per_image=path, **options
        )
        same(found, expected)
        pd.testing.assert_frame_equal(pd.read_parquet(path), expected.per_image, rtol=0, atol=1e-12)
        return found

    return check


@pytest.mark.parametrize("parts", [1, 2, 7, 60])
@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_any_partitioning(agree, shards, parts, suffix):
    predictions, references = corpus(seed=parts)
    agree(shards("p", predictions, 3, suffix), shards("r", references, 11, suffix), parts=parts)


def test_the_corpus_does_depend_on_the_look_ahead(agree, shards, monkeypatch):
    inputs = list(map(shards, "pr", corpus()))
    monkeypatch.setattr(texts, "_head", lambda texts, settings: [])
    with pytest.raises(AssertionError):
        agree(*inputs, parts=20)


@pytest.mark.parametrize("size", [1, 100, 1000])
@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_a_large_file_is_cut(agree, shards, monkeypatch, size, suffix):
    predictions, references = corpus(8)
    references += references  # Repeated references count twice, in whichever piece they lie.
    monkeypatch.setattr(pieces, "PIECE_BYTES", size)
    monkeypatch.setattr(json_text, "LARGE", size)
    inputs = shards("p", predictions, 1, suffix), shards("r", references, 1, suffix)
    assert len(pieces._cut(pieces.Piece(0, "r", inputs[1], ""), size, REFERENCES, DEFAULTS)) > 1
    agree(*inputs)


@pytest.mark.parametrize("missing", ["empty", "skip"])
@pytest.mark.parametrize("kept", [25, 1])
def test_missing_extra_and_repeated_predictions(agree, shards, missing, kept):
    predictions, references = corpus(60)
    predictions = [*predictions[:kept], {"image_id": -1, "caption": "a"}, predictions[0]]
    found = agree(shards("p", predictions, 3), shards("r", references, 4), missing=missing, parts=9)
    assert len(found.notes) == 2


@pytest.mark.parametrize(
    "options",
    [
        {"metrics": "METEOR"},
        {"metrics": None, "profile": "sacrebleu"},
        {"metrics": None, "profile": "rouge-score"},
        {"metrics": None, "language": "de"},
        {"tokenized": True},
    ],
    ids=str,
)
def test_options(agree, shards, options):
    agree(*map(shards, "pr", corpus(), (2, 3)), **options)


def test_a_given_table_and_objects_in_memory(agree):
    agree(*corpus(), idf=build_idf(corpus(seed=1)[1]))


@pytest.mark.parametrize("foreign", [range(10), range(10, 60)])
def test_the_language_is_judged_once(agree, shards, foreign):
    lines = ["ein Mann mit einem Hund" if i in foreign else "a man with a dog" for i in range(60)]
    rows = [{"prediction": text[4:], "reference": text} for text in lines]  # With no ids.
    found = agree(shards("both", rows, 6), metrics="ROUGE-L,METEOR", parts=6)
    assert (found["METEOR"] is None) == (len(foreign) > 30)


def test_spellings_and_a_coco_file(agree, shards, tmp_path):
    predictions, references = corpus()
    images = [{"id": p["image_id"], "file_name": f"{p['image_id']:012}.jpg"} for p in predictions]
    (coco := tmp_path / "coco.json").write_text(
        json.dumps({"images": images[::-1], "annotations": references})
    )
    named = [p | {"image_id": f"val/COCO_val2014_{p['image_id']:012}.jpg"} for p in predictions]
    agree(shards("p", named, 3), coco)
    padded = [r | {"image_id": f"0{r['image_id']}"} for r in references[50:]]
    folder = shards("r", references[:50], 2)
    (folder / "9.jsonl").write_text("\n".join(map(json.dumps, padded)))
    expected = annoeval.score_captions(predictions, folder, METRICS)
    found = cluster.score_captions(predictions, folder, METRICS, parts=4)
    assert (found.scores, found.signature) == (pytest.approx(expected.scores), expected.signature)


def test_one_name_in_several_folders(agree, shards):
    predictions, references = (
        [row | {"image_id": f"{row['image_id']}/{row['image_id'] % 15}.jpg"} for row in side]
        for side in corpus()
    )
    agree(shards("p", predictions, 9), shards("r", references, 9))
    moved = [row | {"image_id": "data/" + row["image_id"]} for row in predictions]
    agree(shards("m", moved, 3), shards("t", references))


def test_folders_count_only_where_both_sides_use_them(agree):
    def rows(*folders):
        return {f"{folder}/{i}.jpg": f"a dog {i}" for i, folder in enumerate(folders)}

    agree(rows(*"aaaa"), rows(*"bbbb"))
    agree(rows("x/a", "x/b", "x/c"), rows(*"abc"))
    with pytest.raises(InputError, match="none of the ids"):
        cluster.score_captions(rows(*"ab"), rows(*"ba"), METRICS, parts=50)


def test_file_names_decide_over_ids(agree):
    def named(rows, shift):
        return [row | {"file_name": f"x{(row['image_id'] + shift) % 9}.jpg"} for row in rows]

    rows = [{"image_id": i, "caption": f"a dog {i}"} for i in range(9)]
    agree(named(rows, 0), named(rows, 0))
    assert "paired by file name" in agree(named(rows, 1), named(rows, 0)).notes[0]
    agree(named(rows, 1), named(rows, 0), fields={"id": "file_name"})


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: rows[8:],
        lambda rows: [row | {"image_id": at} for at, row in enumerate(rows)],
        lambda rows: [*rows, rows[0] | {"caption": "another"}],
        lambda rows: [*rows[1:], rows[0] | {"caption": None}],
        lambda rows: [*rows[1:], rows[0] | {"caption": "a " * 10_001}],
        lambda rows: [row | {"caption": "一只狗在草地上跑"} for row in rows],
    ],
    ids=["missing", "others", "conflict", "null", "long", "unsegmented"],
)
def test_errors_are_those_of_one_process(shards, spoil):
    predictions, references = corpus()
    inputs = shards("p", spoil(predictions), 3), shards("r", references, 4), METRICS
    with pytest.raises(InputError) as expected:
        annoeval.score_captions(*inputs)
    with pytest.raises(InputError) as found:
        cluster.score_captions(*inputs, parts=4)
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("block", [3, 4, 1000])
def test_a_tag_that_closes_in_a_later_part(agree, monkeypatch, block):
    for module in (scanner, texts):
        monkeypatch.setattr(module, "BLOCK", block)
    lines = ['a <a href="x', "the dog", 'on y"> grass', "a cat", "a dog"] * 4
    rows = [{"id": i, "prediction": a, "reference": lines[i - 1]} for i, a in enumerate(lines)]
    agree(rows, parts=7)


def test_an_outside_metric_and_layout(agree, installed):  # noqa: F811
    options = {"layout": "arrows", "metric_options": {"shortest": "1"}}
    found = agree("good.txt", "references.json", metrics="CIDEr,grounded", parts=2, **options)
    assert found["grounded"] == 5 / 6


def test_a_metric_sees_columns_and_cleaned_text_and_needs_no_references(agree, shards):
    rows = [{"image_id": i, "caption": "a " * i + "</s> b", "weight": i % 3} for i in range(1, 20)]
    weighted = annoeval.mean_metric(
        "weighted", _weighted, needs_references=False, columns=["weight"]
    )
    agree(shards("p", rows, 3), metrics=[weighted], markers="strip")


def _weighted(batch):
    return [len(t) * w for t, w in zip(batch.predictions, batch.columns["weight"], strict=True)]


def test_reading_options(agree, shards, tmp_path):
    rows = [
        {"k": i, "out": f"a {i}", "gt": f"a {i};the {i % 4}", "split": i % 2} for i in range(20)
    ]
    fields = {"id": "k", "prediction": "out", "reference": "gt"}
    agree(f"{shards('both', rows, 12)}#split=1", fields=fields, separator=";")
    for name in "pr":
        (tmp_path / f"{name}.txt").write_text("".join(f"a {name} dog {i}\n" for i in range(9)))
    agree(tmp_path / "p.txt", tmp_path / "r.txt")


def test_a_named_field_that_only_some_pieces_have(agree, shards, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 100)
    monkeypatch.setattr(json_text, "LARGE", 100)
    predictions, references = corpus(8)
    predictions[-1]["remark"] = "a second try"
    agree(shards("p", predictions), references, fields={"skip": "remark"})


def test_an_empty_shard(agree, shards):
    predictions, references = map(shards, "pr", corpus(), (2, 2))
    (predictions / "2.json").write_text("[]")
    agree(predictions, references)


def test_refusals(shards, monkeypatch):
    predictions, references = corpus()
    with pytest.raises(InputError, match="depends on all images"):
        cluster.score_captions(predictions, references, "BLEU-4-smooth5", profile="nltk")
    twice = [*predictions, predictions[0] | {"image_id": f"{predictions[0]['image_id']}.jpg"}]
    with pytest.raises(InputError, match="name the same image"):
        cluster.score_captions(twice, references)
    with pytest.raises(InputError, match="every image has the same reference"):
        cluster.score_captions(
            predictions, shards("r", [r | {"caption": "a"} for r in predictions], 3)
        )
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1)
    later = [row | {"prediction": "b"} for row in predictions[20:]]
    with pytest.raises(InputError, match="differ in their fields"):
        cluster.score_captions(shards("p", predictions[:20] + later), references)


def test_a_metric_that_reads_skipped_images_is_refused():
    metric = annoeval.mean_metric("weighted", _weighted)
    metric.reads_skipped = True
    with pytest.raises(InputError, match="depends on all images"):
        cluster.score_captions(*corpus(), [metric], missing="skip")


def test_hashes_that_differ_in_one_sum_are_counted_apart():
    hashes = np.array([[1, 2, 3], [9, 2, 3], [1, 2, 9], [1, 34, 3], [1, 2, 3]], np.uint32)
    question = frequencies._Question(0, hashes, np.array([1, 2, 3, 1, 4], np.uint8))
    [(_, (frequent, totals))] = frequencies._answer([question])
    assert (frequent.tolist(), totals.tolist()) == ([0, 1, 2, 4], [5, 2, 3, 5])


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".json"])
def test_the_table_has_the_bytes_of_one_process(tmp_path, suffix):
    ours, theirs = tmp_path / f"a{suffix}", tmp_path / f"b{suffix}"
    cluster.score_captions(*corpus(), "ROUGE-L", parts=4, per_image=ours)
    result = annoeval.score_captions(*corpus(), "ROUGE-L")
    write_table({"image_id": result.image_ids, **result.image_scores}, theirs)
    assert ours.read_bytes() == theirs.read_bytes()


@pytest.mark.parametrize("parts", [1, 5])
def test_a_shard_for_each_folder(agree, shards, parts):
    rows = [
        {"image_id": f"{kind}/{i}.jpg", "caption": f"{i} {kind}"}
        for kind in ("cats", "dogs")
        for i in range(4)
    ]
    found = agree(shards("p", rows, 2), shards("r", rows, 2), parts=parts)
    assert (found.count, found["ROUGE-L"]) == (8, 1)


def test_row_numbers_that_cover_an_alias_are_refused_as_in_one_process():
    predictions = [{"image_id": row, "caption": "a dog"} for row in range(30)]
    references = [
        {"cocoid": 900 + row, "imgid": 2 * row, "caption": f"a {row}"} for row in range(9)
    ]
    with pytest.raises(InputError, match="none of the ids") as expected:
        annoeval.score_captions(predictions, references, METRICS)
    with pytest.raises(InputError) as found:
        cluster.score_captions(predictions, references, METRICS, parts=4)
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("parts", [1, 2, 9])
@pytest.mark.parametrize("field", ["image_id", "img_id"])
def test_paths_without_endings(agree, parts, field):
    predictions = {f"test/x{i}": f"a dog {i}" for i in range(12)}
    agree(predictions, predictions | {"other/x1": "a cat"}, missing="skip", parts=parts)
    references = [
        {"image_id": f"test/x{i + 1}", field: f"test/x{i}.jpg", "caption": f"a {i}"}
        for i in range(12)
    ]
    agree(predictions, references, missing="skip", parts=parts)
