"""Personalised tag recommendation. A post is the tags that one user gave one image."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple, TypedDict

import numpy as np

from annoeval.backports import Unpack
from annoeval.errors import InputError, option, option_name, options, some
from annoeval.io.choices import Choices
from annoeval.io.gather import places
from annoeval.io.ids import Match, check_missing, unmatched
from annoeval.options import ReadingOptions, TagOptions
from annoeval.protocols.holdout import check_share, hold_out
from annoeval.protocols.posts import Post, Posts, PostTable
from annoeval.reading import listening, reports_inputs
from annoeval.records import Ids
from annoeval.result import Result
from annoeval.sources import Missing, Source
from annoeval.store.memory import paused_gc
from annoeval.tags import result_of
from annoeval.tags.prepare import evaluate_task
from annoeval.tags.task import Task
from annoeval.tags.vocabulary import with_vocabulary_of
from annoeval.text.wordnet import wordnet


class _Timed(TypedDict, total=False):
    time: float  # Only in a split by time.


class PostRecord(_Timed):
    user: str
    image_id: str
    tags: list[str]


class PostSplit(NamedTuple):
    """Each side is sorted by user and image."""

    train: list[PostRecord]
    test: list[PostRecord]


@paused_gc()  # A set and a tuple for each post, and no cycles.
@listening()
def split_posts(
    triples: Source,
    *,
    top_tags: int | None = None,
    in_wordnet: bool = False,
    core: int = 1,
    test_share: float | None = None,
    by: Literal["random", "time"] = "random",
    seed: int = 0,
    **reading: Unpack[ReadingOptions],
) -> PostSplit:
    """Split users' posts into a training set and a test set for tag recommendation.

    A post is the tags that one user gave one image. The filters `in_wordnet`, `top_tags` and
    `core` are applied in that order, and then some posts of each user are held out. A user's only
    post goes to the training set.

    Args:
        triples: A file, data frame or list with a user, an image and a tag (or a list of tags) in
            each row.
        top_tags: Keep only this many tags, those that are in most posts.
        in_wordnet: Keep only the one-word tags that WordNet has. This needs NLTK's WordNet data.
        core: Drop users, images and tags that are in fewer posts than this, until none is left to
            drop (the p-core).
        test_share: The share of each user's posts to hold out. The default is one post each.
        by: Hold out "random" posts, or the latest by "time". That needs a column named
            `timestamp`, `time` or `date`.
        seed: Chooses the random posts, and decides among equal times.
        **reading: Options that say how to read the files, such as `fields` and `layout`.

    Returns:
        A named pair, `train` and `test`. Each is a list of dicts with `user`, `image_id` and
        `tags`, and with `time` if the split is by time.

    Example:
        >>> triples = [("u1", "a.jpg", "dog"), ("u1", "b.jpg", "sky"), ("u2", "a.jpg", "pet")]
        >>> train, test = split_posts(triples)
        >>> [post["user"] for post in train], [post["user"] for post in test]
        (['u1', 'u2'], ['u1'])
    """
    if by not in ("random", "time"):
        raise InputError(f"pass {options('by', ['random', 'time'])}, not {by!r}")
    if test_share is not None:
        check_share(test_share, "test-share")
    if core < 1 or (top_tags is not None and top_tags < 1):
        raise InputError(
            f"{option_name('core')} and {option_name('top-tags')} are whole numbers from 1 upwards"
        )
    table = PostTable(triples, "triples", "truth", Choices.of(reading))
    times = table.times() if by == "time" else {}
    posts = table.tag_sets()
    if in_wordnet:
        posts = _with_tags(posts, _in_wordnet(by_frequency(posts)))
        if not posts:
            raise InputError(f"{option('wordnet')} leaves nothing: no tag is an English word")
    if top_tags:
        posts = _with_tags(posts, by_frequency(posts)[:top_tags])
    if not (posts := _core(posts, core)):
        raise InputError(
            f"{option('core', core)} leaves nothing: no users, images and tags are each in {core} "
            f"of the same posts. Lower it. If every image has one user, only {option('core', 1)} "
            "leaves any"
        )
    images: dict[str, dict[str, float]] = defaultdict(dict)
    for user, image in posts:
        images[user][image] = times.get((user, image), 0)
    held = {user: hold_out(own, test_share or 0, seed, user) for user, own in images.items()}
    if not any(held.values()):
        raise InputError("no user has two posts after filtering, so the test split would be empty")
    split = PostSplit([], [])
    for user, image in sorted(posts):
        record: PostRecord = {"user": user, "image_id": image, "tags": sorted(posts[user, image])}
        if times:
            record["time"] = times[user, image]
        (split.test if image in held[user] else split.train).append(record)
    return split


@reports_inputs
def score_personal(
    predictions: Source,
    test: Source,
    *,
    missing: Missing = "error",
    **reading: Unpack[ReadingOptions],
) -> Result:
    """Score the tags that were recommended for each test post.

    A post is the tags that one user gave one image. F1@K is the harmonic mean of the posts' mean
    precision and their mean recall among the best K tags. As in the TagRec framework, a post with
    an empty list is left out of both means, and a note counts such posts.

    Args:
        predictions: Rows with `user`, `image_id`, and either a ranked list of `tags` or one `tag`
            and its `score`.
        test: The true posts, such as the test set from `split_posts`.
        missing: What to do with a test post that is not in the predictions: raise an "error",
            take its list as "empty", or "skip" it.
        **reading: Options that say how to read the files, such as `fields` and `layout`.

    Returns:
        A `Result` with F1@1 to F1@10, named as `F1(of=means)@K`. Either name looks a score up.

    Example:
        The precision is 2/3 and the recall is 1.

        >>> ranked = [{"user": "u1", "image_id": 7, "tags": ["dog", "sky", "pet"]}]
        >>> result = score_personal(ranked, [("u1", 7, "dog"), ("u1", 7, "pet")])
        >>> round(result["F1@3"], 3)
        0.8
    """
    choices = Choices.of(reading)
    predicted = PostTable(predictions, "predictions", "prediction", choices).tags()
    truth = PostTable(test, "test", "truth", choices, "truth-layout").tags()
    rows, notes = _match_posts(predicted, truth, missing)
    known = set(map(str, truth.vocabulary))
    if not known.isdisjoint(map(str, predicted.vocabulary)):
        # The split kept "Dog" and "dog" apart, and so do we.
        truth = with_vocabulary_of(truth, predicted)
        folded = {tag.casefold() for tag in known}
        others = (tag for tag in map(str, predicted.vocabulary) if tag not in known)
        if near := [tag for tag in others if tag.casefold() in folded]:
            notes.append(f"{some(near, 3)} count as wrong: the test tags differ in letter case")
    task = Task.of(predicted, truth, missing, TagOptions(protocol="recommendation"))
    return result_of(replace(evaluate_task(task, Match(rows, tuple(notes))), row_name="post"))


def by_frequency(posts: Posts) -> list[str]:
    """The tags, those in most posts first, and then by name."""
    counts = Counter(tag for tags in posts.values() for tag in tags)
    return sorted(counts, key=lambda tag: (-counts[tag], tag))


def _match_posts(predicted: Ids, truth: Ids, missing: str) -> tuple[np.ndarray, list[str]]:
    """For each test post, its row of the predictions or -1. A post has only one spelling."""
    check_missing(missing)
    rows = places(truth.ids, predicted.ids)
    if (rows < 0).all():
        raise InputError(
            f"no post of {predicted.source}, such as {predicted.ids[0]}, is in {truth.source}, "
            f"which has {truth.ids[0]}. Spell users and images as they are there"
        )
    return rows, unmatched(predicted, truth, rows, missing, unit="posts")


def _in_wordnet(tags: Iterable[str]) -> list[str]:
    try:
        words = wordnet()
    except InputError:
        raise InputError(
            f"{option('wordnet')} needs a sound WordNet: install nltk and run "
            "`python -m nltk.downloader wordnet`, or set NLTK_DATA to its folder"
        ) from None
    return [tag for tag in tags if tag.split() == [tag] and words.synonyms(tag.lower())]


def _with_tags(posts: Posts, tags: Iterable[str]) -> Posts:
    wanted = set(tags)
    return {post: kept for post, own in posts.items() if (kept := own & wanted)}


def _core(posts: Posts, least: int) -> Posts:
    """The largest part in which every user, image and tag is in `least` posts or more.

    Filtering all posts again until nothing changes would take quadratic time on a chain of them.
    """
    if least == 1:
        return posts
    left = {post: set(tags) for post, tags in posts.items()}
    holders: dict[tuple[str, str], set[Post]] = defaultdict(set)
    for post, tags in posts.items():
        for key in [("user", post[0]), ("image", post[1]), *(("tag", tag) for tag in tags)]:
            holders[key].add(post)
    rare = [key for key, held in holders.items() if len(held) < least]
    for kind, name in rare:  # The list grows as removals make others rare.
        for post in list(holders[kind, name]):
            gone = {name} if kind == "tag" else set(left[post])
            left[post] -= gone
            owners = [] if left[post] else [("user", post[0]), ("image", post[1])]
            for key in [*owners, *(("tag", tag) for tag in gone)]:
                holders[key].remove(post)
                if len(holders[key]) == least - 1:
                    rare.append(key)
    return {post: tags for post, tags in left.items() if tags}
