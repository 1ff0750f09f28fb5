"""Baselines that recommend ten tags for each post."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from annoeval.errors import InputError, some
from annoeval.kernel import kernel
from annoeval.protocols.baselines.arithmetic import rounded
from annoeval.protocols.baselines.inputs import BaselineInputs
from annoeval.protocols.personal import PostRecord, by_frequency
from annoeval.protocols.posts import Post, Posts, PostTable

LISTED = 10
RANK = 32
RATE, DECAY = 0.05, 0.005
EPOCHS, MOST_STEPS = 300, 30_000_000


def predict(given: BaselineInputs) -> list[PostRecord]:
    train = PostTable(given.train, "train", "truth", given.choices, "truth-layout").tag_sets()
    # Only who tagged what: the test posts' tags are not read, and need not be there.
    asked = PostTable(given.test, "test", "truth", given.choices, "truth-layout").posts
    test = list(dict.fromkeys(asked))
    if both := [post for post in test if post in train]:
        raise InputError(
            f"{len(both):,} test posts are training posts too ({some(both, 3)}), so the baseline "
            "would see their answers. Make the files with `annoeval personal split`"
        )
    tags = by_frequency(train)
    if given.method == "pitf":
        lists = _pitf(train, test, tags, given)
    else:
        lists = _popular({} if given.overall else train, test, tags)
    return [
        {"user": user, "image_id": image, "tags": [tags[tag] for tag in best]}
        for (user, image), best in zip(test, lists, strict=True)
    ]


def _popular(train: Posts, test: list[Post], tags: list[str]) -> Iterator[list[int]]:
    """The user's most frequent tags, then everyone's."""
    place = {tag: at for at, tag in enumerate(tags)}
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for (user, _), own in train.items():
        counts[user].update(place[tag] for tag in own)
    common = range(min(LISTED, len(tags)))
    best = {
        user: sorted({*own, *common}, key=lambda tag: (-own[tag], tag))[:LISTED]
        for user, own in counts.items()
    }
    return (best.get(user, list(common)) for user, _ in test)


def _pitf(
    train: Posts, test: list[Post], tags: list[str], given: BaselineInputs
) -> Iterator[list[int]]:
    """Rendle and Schmidt-Thieme (WSDM 2010): a tag's score is user . tag + image . tag'."""
    posts, place = sorted(train), {tag: at for at, tag in enumerate(tags)}
    keys = dict.fromkeys(key for post in posts for key in enumerate(post))
    rows = {key: row for row, key in enumerate(keys)}
    owners = np.array([[rows[key] for key in enumerate(post)] for post in posts], np.int64)
    cells = np.sort([at * len(tags) + place[t] for at, p in enumerate(posts) for t in train[p]])
    random = np.random.default_rng(given.seed)
    factors = random.normal(0, 0.01, (len(rows) + 1, given.size or RANK))
    factors[-1] = 0  # For a user or an image that training does not have.
    tag_factors = random.normal(0, 0.01, (len(tags), 2, factors.shape[1]))
    for _ in range(min(EPOCHS, max(MOST_STEPS // len(cells), 1))):
        post, right = np.divmod(cells, len(tags))
        wrong = random.integers(len(tags), size=len(cells))
        drawn = post * len(tags) + wrong
        unused = cells.take(np.searchsorted(cells, drawn), mode="clip") != drawn
        order = random.permutation(np.flatnonzero(unused))
        _learn(factors, tag_factors, owners[post[order]], right[order], wrong[order])
    factors, tag_factors = rounded(factors), rounded(tag_factors)
    for asked in test:
        own = factors[[rows.get(key, -1) for key in enumerate(asked)]]
        scores = tag_factors.reshape(len(tags), -1) @ own.ravel()
        yield np.argsort(-scores, kind="stable")[:LISTED].tolist()


@kernel
def _learn(
    factors: np.ndarray, tags: np.ndarray, owners: np.ndarray, right: np.ndarray, wrong: np.ndarray
) -> None:
    """Gradient steps that each rank a post's own tag above another (BPR)."""
    for step in range(len(right)):
        high, low, margin = right[step], wrong[step], 0.0
        for side in range(2):
            for at in range(factors.shape[1]):
                gap = tags[high, side, at] - tags[low, side, at]
                margin += factors[owners[step, side], at] * gap
        pull = 1 / (1 + math.exp(min(margin, 50.0)))
        for side in range(2):
            row = owners[step, side]
            for at in range(factors.shape[1]):
                own, up, down = factors[row, at], tags[high, side, at], tags[low, side, at]
                factors[row, at] += RATE * (pull * (up - down) - DECAY * own)
                tags[high, side, at] += RATE * (pull * own - DECAY * up)
                tags[low, side, at] -= RATE * (pull * own + DECAY * down)
