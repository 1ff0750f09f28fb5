"""Whatever the partitioning, a cluster gives what one process gives, or refuses."""

import random

import numpy as np
import pandas as pd
import pytest

import annoeval
from annoeval import InputError, cluster
from annoeval.cluster import pieces
from annoeval.io import json_text
from annoeval.tags import task
from annoeval.tags.protocols import PROTOCOLS

pytestmark = pytest.mark.usefixtures("serial")

TAGS = [f"t{number}" for number in range(12)]
METRICS = (
    "P@3,F1(of=means)@2,F1(per=tag,of=means)@3,P(per=all)@2,N+@1,R(threshold=0.5),MedR,hit@2,MAP,"
    "MAP(interp=voc2007),MAP(ties=first)@5,MAP(ties=trec),MAP(per=all),MAP(per=all,rel=2)@30,"
    "NDCG(per=tag)@4,MedR(per=tag),MRR(per=tag,empty=zero),P(ties=first)@2,"
    "F2(per=tag)@2,Hamming@2,AUC,AUC(per=image),AUC(per=all)"
)


def records(form, seed, grades=None):
    """Scores that often tie, or grades; some images have no tags."""
    rng, rows = random.Random(seed), []
    for image in rng.sample(range(1000, 1030), 30):
        tags = TAGS if form == "wide" else rng.sample(TAGS[seed:], rng.randrange(form == "long", 6))
        cells = {tag: rng.choice(grades or [0.1, 0.4, 0.5, 0.9]) for tag in tags}
        if form == "long":
            rows += [{"image_id": image, "tag": t, "score": v} for t, v in cells.items()]
        else:
            forms = {"wide": cells, "scored": {"tags": cells}, "ranked": {"tags": tags}}
            rows.append({"image_id": image, **forms[form]})
    rng.shuffle(rows)
    return rows


@pytest.fixture
def agree(same, shards, tmp_path):
    def check(predictions, truth, metrics=None, parts=4, suffix=".jsonl", **options):
        inputs = shards("p", predictions, 3, suffix), shards("t", truth, 1, suffix)
        expected = annoeval.score_tags(*inputs, metrics, **options)
        path = tmp_path / "each.parquet" if expected.image_scores else None
        found = cluster.score_tags(*inputs, metrics, parts=parts, per_image=path, **options)
        same(found, expected)
        if path:
            pd.testing.assert_frame_equal(
                pd.read_parquet(path), expected.per_image, rtol=0, atol=1e-12
            )

    return check


@pytest.mark.parametrize("truth", ["ranked", "long", "wide"])
@pytest.mark.parametrize("form", ["ranked", "scored", "long", "wide"])
def test_every_form(agree, monkeypatch, form, truth):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 700)
    monkeypatch.setattr(json_text, "LARGE", 700)
    agree(records(form, 0), records(truth, 1, [0, 0, 1, 2]), METRICS)


@pytest.mark.parametrize("parts", [1, 25])
@pytest.mark.parametrize("protocol", [None, *PROTOCOLS])
def test_protocols(agree, protocol, parts):
    truth = records("scored", 1, [0, 1, 1])
    next(row for row in truth if row["tags"])["tags"]["t0"] = -1
    agree(records("wide", 0), truth, protocol=protocol, parts=parts, ignore=0, unlisted="negative")


@pytest.mark.parametrize("form", ["scored", "wide"])
@pytest.mark.parametrize(
    "options",
    [
        {"ignore": -1, "unlisted": "negative", "threshold": 0.45},
        {"ignore": 0, "graded": True, "threshold": 0.45, "protocol": "multilabel"},
        {"unlisted": "ignore", "graded": True, "threshold": 0.95},
        {"graded": True, "only_tags": TAGS[2:8], "only_labelled": True, "threshold": 0},
        {"graded": True, "threshold": {tag: at / 12 for at, tag in enumerate(TAGS)}},
    ],
)
def test_options(agree, form, options):
    truth = records("long", 1, [-1, 0, 1])
    agree(records(form, 0), truth, f"{METRICS},F1,F1(per=tag),Hamming", 7, **options)


def test_scores_that_wait_for_a_threshold(agree):
    predictions = records("wide", 0)
    predictions[0]["t0"] = 7.0
    agree(predictions, records("ranked", 1), protocol="sklearn")


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ([{"a": 1, "b": -1}, {"a": 0, "b": 1}], "`ignore=-1`"),
        ([{"a": 1, "b": 0}, {"a": 1}], "`unlisted="),
        ([{"a": 1}, {"c": 1}], "`only_tags="),
    ],
)
def test_a_doubt_that_no_part_sees_alone(truth, message):
    predictions = pd.DataFrame({"image_id": [0, 1], "a": [0.2, 0.7], "b": 0.5})
    with pytest.raises(InputError, match=message):
        cluster.score_tags(predictions, dict(enumerate(truth)), parts=9)


@pytest.mark.parametrize("missing", ["empty", "skip"])
@pytest.mark.parametrize("form", ["long", "wide"])
def test_missing_predictions(agree, form, missing):
    predictions = [row for row in records(form, 0) if row["image_id"] % 4]
    agree(predictions, records("long", 2, [1, 2]), METRICS, 7, ".parquet", missing=missing)


def test_repeats_letter_case_and_a_given_vocabulary(agree):
    predictions = [row | {"tag": row["tag"].upper()} for row in records("long", 0)]
    agree(predictions + predictions[:9], records("ranked", 3), METRICS, tags=TAGS[1:])


def test_a_part_with_every_score_is_not_taken_for_a_matrix(agree):
    predictions = records("scored", 0)
    predictions[0]["tags"] = dict.fromkeys(TAGS, 0.3)
    agree(predictions, records("ranked", 1), "P,F1(per=tag)", parts=60)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"tags": ["a"]}, {"tags": ["b"]}], "has image 1 twice"),
        ([{"tag": "a", "score": 1}, {"tag": "a", "score": 2}], "two different values"),
        ([{"tag": "a", "score": 1}, {"tag": "A", "score": 2}], "only in letter case"),
        ([{"tags": ["a"]}, {"image_id": 2, "tags": {"b": 0.5}}], "some have none"),
    ],
)
def test_refusals(shards, rows, message):
    predictions = shards("p", [{"image_id": 1} | row for row in rows], 2)
    with pytest.raises(InputError, match=message):
        cluster.score_tags(predictions, {1: ["a"]})


def test_shards_of_one_wide_row(agree):
    agree(records("wide", 0)[:3], records("ranked", 1), METRICS, missing="skip")


def test_an_image_without_tags_is_repeated_in_a_shard_without_scores(agree):
    empty = {"image_id": 2, "tags": {}}
    agree(
        [{"image_id": 1, "tags": {"a": 0.5}}, empty, empty, empty], [{"image_id": 1, "tags": ["a"]}]
    )


def test_rows_that_look_like_ranks_are_noted(same):
    ranks = pd.DataFrame({"image_id": range(20), "a": 1, "b": 3, "c": 2})
    inputs = ranks, {image: ["a"] for image in range(20)}, "P@1"
    found = cluster.score_tags(*inputs, parts=2)
    assert sum("look like ranks" in note for note in found.notes) == 1
    same(found, annoeval.score_tags(*inputs))


def test_no_image_that_is_scored_has_a_score(agree):
    predictions = [{"image_id": i, "tags": {"a": 0.5} if i == 3 else {}} for i in (1, 2, 3)]
    agree(predictions, [{"image_id": i, "tags": ["a"]} for i in (1, 2)], protocol="sklearn")


@pytest.mark.parametrize("tied", [False, True])
def test_ranks_spread_over_shards(agree, tied):
    rows = records("long", 0)
    ranked = [
        {"image_id": row["image_id"], "tag": row["tag"], "rank": at + 1}
        for at, row in enumerate(rows)
    ]
    ranked.append(ranked[0] | {"tag": "other", "rank": 1 if tied else 999})
    agree(ranked, records("ranked", 1), METRICS, parts=7)


def test_images_without_a_true_tag_need_no_prediction(agree):
    truth = records("ranked", 1)
    labelled = {row["image_id"] for row in truth if row["tags"]}
    predictions = [row for row in records("scored", 0) if row["image_id"] in labelled]
    assert len(predictions) < len(truth)
    agree(predictions, truth, METRICS, only_labelled=True, parts=30)


@pytest.mark.parametrize("named", [False, True])
def test_matrices_without_ids(same, tmp_path, named):
    rng = np.random.default_rng(0)
    scores, truth = rng.integers(0, 4, (30, 12)) / 4, rng.random((30, 12)) < 0.3
    for number, rows in enumerate(np.array_split(scores, 3)):
        np.save(tmp_path / f"s{number}.npy", rows.astype("f8" if number else "f4"))
    names = {"images": [f"{image}x" for image in range(30)], "tags": TAGS} if named else {}
    for predictions, options in ((tmp_path, names), (scores.T, names | {"transpose": True})):
        found = cluster.score_tags(predictions, truth, METRICS, parts=4, **options)
        same(found, annoeval.score_tags(predictions, truth, METRICS, **options))


def test_the_note_on_chance_has_one_process_sample(same, monkeypatch):
    rng = np.random.default_rng(0)
    truth = rng.random((400, 12)) < 0.3
    inputs = rng.random(truth.shape) + 0.1 * truth, truth, "P@1"
    tallies = []
    monkeypatch.setattr(task, "at_chance", lambda *tally: tallies.append(tally))
    same(cluster.score_tags(*inputs, parts=7), annoeval.score_tags(*inputs))
    assert tallies[0] == tallies[1] != (0, 0)


@pytest.mark.parametrize(
    ("predictions", "options"),
    [
        ([{"image_id": i, "a": 0.1 * i, "b": 0.5, "c": 0.3} for i in range(4)], {}),
        ([{"image_id": i, "tags": {"a": 0.1 * i}} for i in range(4)], {}),
        ([{"image_id": i, "tags": ["a"]} for i in range(4)], {"fields": {"score": "p"}}),
    ],
    ids=["extra column", "a table that lacks a tag", "no such field"],
)
def test_errors_are_those_of_one_process(shards, predictions, options):
    truth = [{"image_id": i, "a": i % 2, "b": 1 - i % 2} for i in range(4)]
    inputs = shards("p", predictions, 2), shards("t", truth, 2)
    with pytest.raises(InputError) as expected:
        annoeval.score_tags(*inputs, **options)
    with pytest.raises(InputError) as found:
        cluster.score_tags(*inputs, parts=4, **options)
    assert str(found.value) == str(expected.value)


def test_one_table_with_both_sides(same, shards):
    rows = [
        {"image_id": i, "predicted": TAGS[i:][:3], "truth": TAGS[i % 5 :][:2]} for i in range(9)
    ]
    both = shards("both", rows, 3)
    same(cluster.score_tags(both, parts=2), annoeval.score_tags(both))


@pytest.mark.parametrize("twice", [False, True])
def test_the_predictions_field_is_no_rival_of_the_truths(same, shards, twice):
    rows = [{"image_id": i, "tags": TAGS[i:][:3], "gt": TAGS[i % 5 :][:2]} for i in range(9)]
    inputs = [shards("both", rows, 3)] * (1 + twice)
    same(cluster.score_tags(*inputs, parts=2), annoeval.score_tags(*inputs))


def test_spaces_that_the_other_side_shows_to_join_tags(tmp_path):
    (predicted := tmp_path / "p.csv").write_text("id,label\na,clear road\nb,haze\n")
    (truth := tmp_path / "t.csv").write_text("id,label\na,clear\na,road\nb,haze\n")
    for score in (annoeval.score_tags, cluster.score_tags):
        with pytest.raises(InputError, match="what separates"):
            score(predicted, truth)
