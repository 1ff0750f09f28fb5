from itertools import permutations
from math import comb

import numpy as np
import pandas as pd
import pytest

from annoeval import InputError, load_split
from annoeval.protocols.retrieval import score_retrieval
from tests.conftest import ROOT


def plain(scores, owners):
    by_image = [list(owners[np.argsort(-row)]).index(i) + 1 for i, row in enumerate(scores)]
    by_text = [list(np.argsort(-c)).index(i) + 1 for i, c in zip(owners, scores.T, strict=True)]
    return [
        value
        for ranks in map(np.array, (by_image, by_text))
        for value in (*(np.mean(ranks <= k) for k in (1, 5, 10)), np.median(ranks), ranks.mean())
    ]


def values(*arguments, **options):
    """Both directions' scores, without rsum."""
    return list(score_retrieval(*arguments, **options).scores.values())[:-1]


def noisy(owners):
    scores = np.random.default_rng(0).normal(size=(owners.max() + 1, len(owners)))
    scores[owners, np.arange(len(owners))] += 1.5
    return scores


def test_by_hand(cli):
    # The images' best captions rank 1, 3 and 1; the captions' images 1, 3, 1, 2, 1 and 1.
    done = cli("retrieval", ROOT / "examples/similarities.csv", "--json").json()
    expected = [2 / 3, 1, 1, 1, 5 / 3, 4 / 6, 1, 1, 1, 9 / 6, 16 / 3]
    assert list(done["scores"].values()) == pytest.approx(expected)


@pytest.mark.parametrize("images", [20, 200])
def test_against_sorting(images):
    owners = np.arange(images * 5) // 5
    scores = noisy(owners)
    assert (
        values(scores) == values(scores.T, transpose=True) == pytest.approx(plain(scores, owners))
    )


def test_folds_with_uneven_scattered_captions():
    owners = np.random.default_rng(1).permutation(np.r_[np.arange(100).repeat(2), 0:100:3])
    scores = noisy(owners)
    parts = [(first, owners // 20 == first // 20) for first in range(0, 100, 20)]
    folds = [plain(scores[first : first + 20, own], owners[own] - first) for first, own in parts]
    assert values(scores, owners=owners, folds=5) == pytest.approx(np.mean(folds, axis=0))


def test_a_constant_matrix_scores_as_chance():
    by_image = [1 - comb(495, k) / comb(500, k) for k in (1, 5, 10)]
    expected = [*by_image, 83.5, 83.5, 0.01, 0.05, 0.1, 50.5, 50.5]
    assert values(np.ones((100, 500))) == pytest.approx(expected)
    collapsed = np.ones((100, 8))
    assert values(image_embeddings=collapsed, caption_embeddings=collapsed)[0] == pytest.approx(
        0.01
    )


def test_ties_against_every_order():
    scores, owners = np.array([[1, 1, 1], [0, 1, 2]]), np.array([0, 0, 1])
    orders = [plain(scores + np.reshape(p, (2, 3)) / 9, owners) for p in permutations(range(6))]
    found, means = np.array(values(scores, owners=owners)), np.mean(orders, axis=0)
    assert found[[0, 4, 5, 9]] == pytest.approx(means[[0, 4, 5, 9]])


@pytest.mark.parametrize("kind", ["f2", "i2", "?"])
def test_any_type_and_memory_order(kind):
    scores = noisy(np.arange(600) // 2).astype(kind)  # Over 255 rows tie in a column.
    assert values(scores) == values(np.asfortranarray(scores)) == values(scores.astype("f8"))
    assert values(np.ones((300, 300), kind))[-1] == 150.5


def test_captions_that_name_their_image():
    owners = np.arange(40) // 2
    scores, images = noisy(owners), [f"{row}x.jpg" for row in range(20)]
    frame = pd.DataFrame(scores, images, [f"{images[at // 2]}#{at % 2}" for at in range(40)])
    assert values(frame.iloc[:, ::-1]) == pytest.approx(plain(scores, owners))
    square = pd.DataFrame(scores[:, ::2], images, images)
    assert values(square.iloc[:, ::-1]) == pytest.approx(plain(scores[:, ::2], np.arange(20)))


def test_distances_get_a_note():
    assert "negate" in score_retrieval(1 - np.eye(30)).notes[0]
    assert not score_retrieval(np.ones((30, 30))).notes


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", ""])
def test_a_bad_first_cell_loses_no_row(cell, tmp_path):
    (file := tmp_path / "scores.csv").write_text(f"{cell},0.1,0.2\n0.4,0.3,0.2\n0.5,0.6,0.7\n")
    with pytest.raises(InputError, match=r"line 1|first cell"):
        score_retrieval(file)


def test_embeddings():
    random = np.random.default_rng(0)
    images = random.normal(size=(30, 8))
    captions = images.repeat(2, axis=0) + random.normal(size=(60, 8))
    owners, dots = np.arange(60) // 2, images @ captions.T
    cosines = dots / np.outer(*(np.linalg.norm(side, axis=1) for side in (images, captions)))
    both = {"image_embeddings": images, "caption_embeddings": captions}
    assert values(**both) == pytest.approx(plain(cosines, owners))
    assert values(**both, cosine=False) == pytest.approx(plain(dots, owners))
    named = {f"i{row}": vector for row, vector in enumerate(images.tolist())}
    assert values(image_embeddings=named, caption_embeddings=dict(reversed(named.items())))[0] == 1


def test_owners_as_names(tmp_path):
    owners = np.array([0, 0, 0, 1, 2, 2])
    scores = noisy(owners)
    (file := tmp_path / "owners.txt").write_text("b.jpg\nb.jpg\nb.jpg\nc.jpg\na.jpg\na.jpg\n")
    assert values(scores, owners=file) == pytest.approx(plain(scores, owners))
    np.savez(tmp_path / "named.npz", scores=scores[::-1], image_ids=["a", "c", "b"])
    assert values(tmp_path / "named.npz", owners=file) == values(scores, owners=file)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("owners.txt", "\ufeff1\r\n0\r\n\r\n1\r\n"),
        ("owners.txt", "image_id\n1\n0\n1\n"),
        ("owners.csv", '"1";;\n0;;\n;;\n1;;\n'),
        ("owners.csv", "Test set;\n;\ncaption_id;Image ID\n0;1\n1;0\n2;1\n"),
        ("owners.csv", ",owner\n0,1\n1,0\n2,1\n"),
        ("owners.json", '[{"image_id": 1}, {"image_id": 0}, {"image_id": 1}]'),
    ],
)
def test_owners_as_a_spreadsheet_saves_them(tmp_path, name, text):
    scores = noisy(owners := np.array([1, 0, 1]))
    (tmp_path / name).write_bytes(text.encode())
    assert values(scores, owners=tmp_path / name) == pytest.approx(plain(scores, owners))


@pytest.mark.parametrize(
    ("text", "message"),
    [("caption,image\n1,0\n0,1\n2,1\n", "another order"), ("0,1\n1,0\n2,1\n", "Call it")],
)
def test_a_table_of_owners_that_may_mislead(tmp_path, text, message):
    (path := tmp_path / "owners.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        values(noisy(np.array([1, 0, 1])), owners=path)


def test_owners_from_a_split(data):
    scores = noisy(np.arange(5000) // 5)
    assert values(scores, owners=load_split("flickr8k", "test", mirror=data)) == values(scores)


def test_rows_repeated_for_uneven_captions():
    owners = np.array([0, 0, 0, 1, 2, 2, 3])
    scores, names = noisy(owners), [f"{9 - row}.jpg" for row in owners]
    assert values(scores[owners], owners=names) == pytest.approx(plain(scores, owners))


def test_captions_per_image_go_by_rows_not_ids():
    owners = np.arange(8) // 2
    found = values(noisy(owners), captions_per_image=2, image_ids=[3, 2, 1, 0])
    assert found == pytest.approx(plain(noisy(owners), owners))


def test_a_square_t2i_has_a_row_for_each_caption():
    scores = noisy(np.arange(30))
    assert values(scores, t2i=scores.T) == values(scores)


def test_positives_by_hand():
    # The positives rank 1 and 3, and one more was not scored. So R is 3.
    names = {"image_ids": ["a", "b"], "caption_ids": list("wxyz")}
    scores, positives = np.array([[4, 3, 2, 1], [0, 0, 0, 0]]), {"a": ["w", "y", "gone"]}
    result = score_retrieval(scores, i2t_positives=positives, **names)
    assert list(result.scores.values()) == pytest.approx([1, 1, 1, 1, 1, 2 / 3, (1 + 2 / 3) / 3])
    assert "'gone'" in result.notes[0] and result.details["queries"] == {"i2t": 1}
    other = score_retrieval(scores, i2t_positives={"a": ["w"]}, **names)
    assert other.signature != result.signature


def test_tied_positives_against_every_order():
    scores, positives = np.array([3, 2, 2, 2, 2, 1]), {0: [1, 2, 5]}
    orders = []
    for order in permutations(range(1, 5)):
        hits = np.isin([0, *order, 5], positives[0])
        precisions = hits * hits.cumsum() / np.arange(1, 7)
        orders.append([hits.argmax() + 1, hits[:3].mean(), precisions[:3].mean()])
    result = score_retrieval(scores[:, None], t2i_positives=positives)
    assert list(result.scores.values())[-3:] == pytest.approx(np.mean(orders, axis=0))


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (np.ones((10, 2)), {}, "`transpose=True`"),
        (np.ones((2, 5)), {}, "`owners`"),
        ({1: {"b": 0.5}, 2: {"a": 0.5}}, {}, "not a matrix"),
        (np.eye(4), {"folds": 3}, "3 equal folds"),
        (np.eye(4), {"owners": [0, 1, 2]}, "3 images and 3 captions"),
        (np.ones((2, 3)), {"owners": ["a", "b", "a"]}, "out of order"),
        (np.eye(3), {"owners": [3, 1, 2]}, "out of order"),
        (np.eye(3).repeat(2, 0).repeat(2, 1), {}, "copies would compete"),
        (noisy(np.arange(9)).repeat(3, 0)[1:10] + 1e-7 * np.eye(9), {}, "copies would compete"),
        (
            pd.DataFrame(np.eye(2), list("ab"), list("ba")),
            {"owners": list("ab")},
            "against its name",
        ),
        (np.diag([1, 1, 1, np.nan]), {"folds": 2}, "image 3: a value is NaN"),
        (np.eye(2), {"t2i": np.diag([1, np.nan])}, "t2i, image 1: a value is NaN"),
        (np.ones((2, 4)), {"t2i": np.ones((4, 3))}, "every image with every caption"),
        (
            pd.DataFrame(np.eye(2), list("ab"), list("xy")),
            {"t2i": pd.DataFrame(np.eye(2), list("yx"), list("ab"))},
            "in their order",
        ),
        (np.eye(4), {"captions_per_image": 2}, "not copies"),
        (np.ones((2, 6)), {"captions_per_image": 2}, "has 3 images and 6 captions"),
        (np.eye(4), {"captions_per_image": 3}, "does not divide"),
        (np.eye(4), {"captions_per_image": 1, "owners": range(4)}, "only one of"),
        (np.eye(4), {"image_ids": [1, 2]}, "has 2 ids"),
        (np.eye(4), {"i2t_positives": {7: [0]}}, "`image_ids`"),
        (np.eye(4), {"i2t_positives": {0: [7]}}, "`caption_ids`"),
        (np.eye(4), {"t2i_positives": {0: [0]}, "folds": 2}, "`folds`"),
        (None, {"image_embeddings": np.eye(2)}, "both image and caption"),
        (None, {"image_embeddings": np.eye(2), "caption_embeddings": np.eye(4)}, "one length"),
    ],
)
def test_errors(scores, options, message):
    with pytest.raises(InputError, match=message):
        score_retrieval(scores, **options)
