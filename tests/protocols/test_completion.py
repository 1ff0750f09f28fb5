import hashlib
import json

import numpy as np
import pytest

from annoeval import InputError, load_split
from annoeval.protocols.completion import hide_tags, score_completion

TRUTH = {image: [f"t{(image + 3 * k) % 31}" for k in range(image % 8)] for image in range(1, 60)}


def test_a_share_is_hidden_but_never_none_or_all():
    for share, sizes in [(0.5, [0, 0, 1, 2, 2, 3, 3, 4]), (0.01, [0, 0, 1, 1, 1, 1, 1, 1])]:
        observed, hidden = hide_tags(TRUTH, share)
        for image, tags in TRUTH.items():
            assert sorted(observed[image] + hidden[image]) == sorted(tags)
            assert len(hidden[image]) == sizes[len(tags)]
    assert {len(tags) for tags in hide_tags(TRUTH, 0.99).observed.values()} == {0, 1}


def test_the_choice_is_the_documented_hash():
    order = sorted(TRUTH[5], key=lambda tag: hashlib.sha256(f"7:5:{tag}".encode()).digest())
    assert hide_tags(TRUTH, 0.4, seed=7).hidden[5] == sorted(order[:2])


def test_order_does_not_matter_and_the_seed_does():
    backwards = {image: tags[::-1] for image, tags in reversed(TRUTH.items())}
    assert hide_tags(backwards, noise=0.5) == hide_tags(TRUTH, noise=0.5)
    assert hide_tags(TRUTH, seed=1).hidden != hide_tags(TRUTH).hidden


def test_noise_adds_only_wrong_tags():
    clean, noisy = hide_tags(TRUTH), hide_tags(TRUTH, noise=0.5)
    assert noisy.hidden == clean.hidden
    for image, tags in TRUTH.items():
        added = set(noisy.observed[image]) - set(clean.observed[image])
        assert len(added) == (len(tags) + 1) // 2 and not added & set(tags)
    assert len(hide_tags({1: ["a", "b"]}, noise=1).observed[1]) == 1  # No tag is wrong here.


def test_by_hand():
    observed = {1: ["a"], 2: ["b"], 3: ["c"]}
    hidden = {1: ["b", "c"], 2: ["d"], 3: []}
    ranked = {1: ["a", "b", "d", "c"], 2: ["b", "a", "c", "d"], 3: ["a"]}
    result = score_completion(ranked, observed, hidden, [2])
    # Image 1 is left with b d, of which b is right; image 2 with a c. Image 3 hides nothing.
    assert result.scores == {"P@2": 0.25, "R@2": 0.25, "coverage@2": 0.5}
    assert result.count == 2 and result["hit@2"] == 0.5
    assert result.notes == ("1 images have no hidden tag, and are not scored",)
    other = score_completion(ranked, observed | {3: ["a"]}, hidden, [2])
    assert other.signature != result.signature
    flat = score_completion(np.ones((3, 4)), observed, hidden, [1], tags=list("abcd"))
    assert flat["P@1"] == pytest.approx((2 / 3 + 1 / 3) / 2)


def test_observed_tags_leave_the_ranking_in_any_letter_case():
    assert score_completion({1: ["Dog", "Grass"]}, {1: ["dog"]}, {1: ["grass"]}, 1)["P@1"] == 1
    # Repeating the observed "Dog" earns nothing for the hidden "dog".
    assert score_completion({1: ["Dog", "x"]}, {1: ["Dog"]}, {1: ["dog"]}, 1)["P@1"] == 0


def test_a_row_for_each_tag():
    scores = np.array([[0.9], [0.1], [0.5]])
    result = score_completion(scores, {7: ["a"]}, {7: ["c"]}, 1, tags=list("abc"), transpose=True)
    assert result["P@1"] == 1


@pytest.mark.parametrize("name", ["iapr-tc12", "corel5k"])
def test_real_labels_against_a_plain_loop(name, data):
    split = load_split(name, "guillaumin-test", mirror=data)
    observed, hidden = hide_tags(split, noise=0.2)
    tags = split.vocabulary
    scores = np.random.default_rng(0).random((len(split), len(tags)))
    rows = []
    for image, row in zip(split.ids, scores, strict=True):
        best = [tags[at] for at in np.argsort(-row) if tags[at] not in observed[image]][:5]
        if hits := [tag in best for tag in hidden[image]]:
            rows.append([sum(hits) / 5, np.mean(hits), any(hits)])
    result = score_completion(scores, observed, hidden, [5], tags=tags)
    assert list(result.scores.values()) == pytest.approx(np.mean(rows, axis=0), abs=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hide_tags(TRUTH, 40), "share between 0 and 1"),
        (lambda: hide_tags(TRUTH, noise=float("nan")), "`noise` is a share"),
        (lambda: hide_tags({1: ["a"], 2: ["b"]}), "has two tags"),
        (lambda: score_completion(TRUTH, TRUTH, TRUTH), "no tag that is not in observed"),
        (lambda: score_completion(TRUTH, {1: ["t1"]}, {1: [], 2: ["t2"]}), "lacks images"),
    ],
)
def test_errors(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_command(cli, tmp_path):
    (truth := tmp_path / "truth.json").write_text(json.dumps(TRUTH))
    assert cli("completion", "split", "--truth", truth, "--to", tmp_path).status == 0
    observed, hidden = tmp_path / "observed.json", tmp_path / "hidden.json"
    done = cli("completion", "score", truth, "--observed", observed, "--hidden", hidden, "--json")
    assert done.json()["scores"]["P@1"] == done.json()["scores"]["R@5"] == 1
    again = cli("completion", "split", "--truth", hidden, "--to", tmp_path)
    assert again.status == 2 and "also an input" in again.err


def test_observed_tags_stay_with_their_image_when_another_is_skipped():
    observed, hidden = {3: ["c"], 2: ["b"], 1: ["a"]}, {1: ["b"], 2: ["c"], 3: ["a"]}
    # Without its observed tag, image 2 ranks its hidden tag first, and image 3 second.
    ranked = {2: ["b", "c", "a"], 3: ["c", "b", "a"]}
    result = score_completion(ranked, observed, hidden, at=1, missing="skip")
    assert result.image_scores["P@1"].tolist() == [1, 0]


def test_a_misspelt_keyword_or_field_is_refused():
    truth = [{"image_id": 1, "tags": ["dog", "sky"]}]
    with pytest.raises(TypeError, match="share"):
        hide_tags(truth, share=0.9)
    with pytest.raises(InputError, match="nope"):
        hide_tags(truth, fields={"id": "nope"})
