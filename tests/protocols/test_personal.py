import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annoeval import InputError
from annoeval.protocols.personal import score_personal, split_posts
from annoeval.text.wordnet import wordnet
from tests.conftest import ROOT, need
from tests.support.generated_posts import generated_triples

TRIPLES = generated_triples(12, 40, np.random.default_rng(0), posts=10)


def triples_of(posts):
    return {(post["user"], post["image_id"], tag) for post in posts for tag in post["tags"]}


def plain_core(triples, least):
    while True:
        posts = {triple[:2] for triple in triples}
        users, images = (Counter(post[side] for post in posts) for side in (0, 1))
        tags = Counter(triple[2] for triple in triples)
        kept = {(u, i, t) for u, i, t in triples if min(users[u], images[i], tags[t]) >= least}
        if kept == triples:
            return kept
        triples = kept


@given(
    st.sets(st.tuples(*map(st.sampled_from, ("abcdef", "ghijkl", "mnopqrstuv"))), min_size=20),
    st.integers(2, 3),
)
def test_the_core_is_the_fixed_point(triples, least):
    if expected := plain_core(triples, least):
        train, test = split_posts(sorted(triples), core=least)
        assert triples_of(train + test) == expected
    else:
        with pytest.raises(InputError, match=f"`core={least}` leaves nothing"):
            split_posts(sorted(triples), core=least)


@pytest.mark.parametrize(("share", "held"), [(None, 1), (0.25, 3), (0.99, 9)])
def test_whole_posts_are_held_out_for_each_user(share, held):
    split = split_posts([*TRIPLES, ("alone", 1, "t1")], test_share=share)
    assert Counter(post["user"] for post in split.test) == {f"u{n}": held for n in range(12)}
    train, test = ({triple[:2] for triple in triples_of(side)} for side in split)
    assert not train & test and ("alone", "1") in train
    assert split == split_posts([("alone", 1, "t1"), *TRIPLES[::-1]], test_share=share)
    assert split != split_posts([*TRIPLES, ("alone", 1, "t1")], test_share=share, seed=1)


def test_the_latest_posts_are_held_out():
    days = [("a", 3), ("b", 1), ("c", 2), ("d", 1), ("b", 10)]  # A post is as late as its last tag.
    for spelling in ("{}", "{}.5", "2024-05-{:02}", "2024-05-{:02}T08:00+02:00"):
        rows = [
            {"user": "u", "image_id": image, "tag": f"t{day}", "date": spelling.format(day)}
            for image, day in days
        ]
        for share, expected in ((None, "b"), (0.5, "ab")):
            train, test = split_posts(rows, by="time", test_share=share)
            assert "".join(post["image_id"] for post in test) == expected
            assert max(post["time"] for post in train) < min(post["time"] for post in test)
    with pytest.raises(InputError, match="record 6: expected a time"):
        split_posts([*rows, rows[0] | {"date": "May"}], by="time")
    with pytest.raises(InputError, match="no field is known to hold the time"):
        split_posts(TRIPLES, by="time")


def test_equal_times_split_as_at_random():
    rows = [{"user": u, "image_id": i, "tag": t, "time": 5} for u, i, t in TRIPLES]
    held = split_posts(rows[::-1], by="time", seed=3).test
    assert triples_of(held) == triples_of(split_posts(rows, seed=3).test)


def test_movielens_by_time(data, cli, tmp_path):
    file = data / "datasets/movielens/tags.csv"
    assert cli("personal", "split", file, "--latest", "--to", tmp_path).status == 0
    times = pd.read_csv(file).groupby("userId").agg({"timestamp": "max", "movieId": "nunique"})
    test = json.loads((tmp_path / "test.json").read_text())
    expected = times[times.movieId > 1].timestamp.to_dict()
    assert {int(post["user"]): post["time"] for post in test} == expected
    (answers := tmp_path / "answers.json").write_text(
        json.dumps(
            [
                {"user": p["user"], "image_id": p["image_id"], "tags": p["tags"] * (at < 30)}
                for at, p in enumerate(test)
            ]
        )
    )
    done = cli("personal", "score", answers, "--test", tmp_path / "test.json")
    assert "left out: 4 of the posts" in done.out and "4 of 34 posts" in done.err


def test_top_tags_count_posts_and_break_ties_by_name():
    triples = [("u", 1, "z"), ("u", 2, "z"), ("u", 3, "b"), ("u", 3, "b"), ("u", 4, "a")]
    train, test = split_posts(triples, top_tags=2)
    assert triples_of(train + test) == {("u", "1", "z"), ("u", "2", "z"), ("u", "4", "a")}


def test_wordnet(tmp_path, monkeypatch):
    try:
        wordnet()
    except InputError:
        with pytest.raises(InputError, match="`in_wordnet=True` needs"):
            split_posts(TRIPLES, in_wordnet=True)
        need(Path("/usr/share/wordnet").is_dir(), "WordNet is absent: install wordnet-base")
        shutil.copytree("/usr/share/wordnet", tmp_path / "corpora/wordnet")
        monkeypatch.setenv("NLTK_DATA", str(tmp_path))
    tags = ["Dogs", "geese", "img0042", "canoneos", "dog n"]
    train, test = split_posts([("u", at, tag) for at, tag in enumerate(tags)], in_wordnet=True)
    assert {tag for *_, tag in triples_of(train + test)} == {"Dogs", "geese"}
    with pytest.raises(InputError, match="`in_wordnet=True` leaves nothing"):
        split_posts(TRIPLES, in_wordnet=True)


def test_by_hand():
    test = [("u", 1, "a"), ("u", 1, "b"), ("v", 1, "c")]
    ranked = [
        {"user": "v", "image_id": 1, "tags": ["a", "c"]},
        {"user": "u", "image_id": "1", "tags": ["a", "x", "b"]},
    ]
    result = score_personal(ranked, test)
    # At 1: P = 1/2, R = 1/4. At 2: P = 1/2, R = 3/4. From 3: P = 3 / 2K, R = 1.
    deeper = [6 / (2 * k + 3) for k in range(3, 11)]
    assert list(result.scores.values()) == pytest.approx([1 / 3, 0.6, *deeper])
    assert result["F1@2"] == pytest.approx(0.6)
    scored = [
        {"user": post["user"], "image_id": 1, "tag": tag, "score": -at}
        for post in ranked
        for at, tag in reversed(list(enumerate(post["tags"])))
    ]
    assert score_personal(scored, test).scores == result.scores
    with pytest.raises(InputError, match=r"2 posts in test .*user 'u', image '1'"):
        score_personal(ranked[:1], test)
    with pytest.raises(InputError, match="no post of predictions"):
        score_personal([("w", 1, "a")], test)
    with pytest.raises(InputError, match="'fit' could hold the scores"):
        score_personal([{"user": "u", "image_id": 1, "tag": "a", "fit": 0.5}], test)


def test_letter_case_counts_as_it_does_in_the_split():
    result = score_personal([("u", 1, "Dog"), ("u", 1, "sky")], [("u", 1, "dog"), ("u", 1, "sky")])
    assert result["F1@1"] == 0 and "letter case" in result.notes[0]


def test_ties_do_not_follow_the_truth():
    tied = [{"user": "u", "image_id": 1, "tag": tag, "score": 1} for tag in "ba"]
    assert score_personal(tied, [("u", 1, "a")])["F1@1"] == 0


def test_numbered_tags_and_other_columns():
    train, test = split_posts({"userID": [1, 1], "movieID": [1, 2], "tagID": [4, 5], "day": [9, 9]})
    assert triples_of(train + test) == {("1", "1", "4"), ("1", "2", "5")}


@pytest.mark.parametrize(
    ("triples", "message"),
    [
        ([("u", 1, "a"), ("v", 1, "a")], "no user has two posts"),
        ([{"image_id": 1, "tag": "a"}], "to hold the user"),
        ([{"id": 1, "user": "u", "picture": 1, "tag": "a"}], "to hold the image"),
        ([{"user": "u", "image_id": 1, "word_number": 4}], "to hold (the )?tags?"),
        ([("u", 1)], "no known layout"),
        ([], "is empty"),
    ],
)
def test_errors(triples, message):
    with pytest.raises(InputError, match=message):
        split_posts(triples)


def test_command(cli, tmp_path):
    done = cli("personal", "split", ROOT / "examples/posts.csv", "--to", tmp_path)
    assert "9 posts by 3 users" in done.out
    test = tmp_path / "test.json"
    assert "posts: 3" in cli("personal", "score", test, "--test", test).out
    done = cli("personal", "score", test, "--test", test, "--json").json()
    assert done["count"] == 3 and done["scores"]["F1(of=means)@1"] == pytest.approx(14 / 25)


def test_times_that_mix_numbers_and_dates_are_refused():
    times = enumerate(["20240101", "2023-05-01"])
    rows = [{"user": "u", "image_id": image, "tag": "a", "date": time} for image, time in times]
    with pytest.raises(InputError, match="do not compare"):
        split_posts(rows, by="time")
