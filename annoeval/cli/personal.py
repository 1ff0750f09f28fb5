"""`annoeval personal`"""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from annoeval.cli import options
from annoeval.cli.output import print_result

EXAMPLE = """
annoeval personal split examples/posts.csv --core 2 --to posts
annoeval baseline pitf --train posts/train.json --test posts/test.json --to mine.csv
annoeval personal score mine.csv --test posts/test.json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_action = options.add_actions(parser)
    split = add_action("split", _split, "filter posts, and hold some out")
    split.add_argument("triples", help="a table with the columns user, image_id and tag")
    split.add_argument("--wordnet", action="store_true", help="keep only tags that WordNet has")
    split.add_argument("--top-tags", type=int, metavar="N", help="keep the N most frequent tags")
    split.add_argument(
        "--core",
        type=int,
        default=1,
        metavar="P",
        help="keep users, images and tags with P posts or more",
    )
    split.add_argument(
        "--test-share",
        type=float,
        metavar="SHARE",
        help="the share of each user's posts to hold out (default: one post)",
    )
    split.add_argument(
        "--latest", action="store_true", help="hold out a user's latest posts, not random ones"
    )
    options.add_seed(split)
    options.add_target(split, "DIR", "the folder for train.json and test.json")
    options.add_reading(split, "user", "truth", "grade", "time", layouts=["layout"])
    score = add_action("score", _score, "score recommendations")
    score.add_argument("predictions", help="a table of user, image_id and ranked or scored tags")
    score.add_argument("--test", required=True, metavar="FILE", help="the test posts")
    options.add_missing(score)
    options.add_json(score)
    options.add_reading(score, "user", *options.TAG_ROLES, layouts=["layout", "truth-layout"])


def columns_of(posts: Sequence[Mapping[str, object]]) -> dict[str, list[Any]]:
    return {name: [post[name] for post in posts] for name in posts[0]}


def run(args: argparse.Namespace) -> int:
    args.act(args)
    return 0


def _score(args: argparse.Namespace) -> None:
    from annoeval.protocols.personal import score_personal

    chosen = options.keywords(args)
    result = score_personal(args.predictions, args.test, missing=args.missing, **chosen)
    print_result(result, args.json, "posts")
    left_out = max(result.details["left_out"].values(), default=0)
    if left_out and not args.json:
        print(f"left out: {left_out:,} of the posts, which have no recommendation")


def _split(args: argparse.Namespace) -> None:
    from annoeval.io.write import check_output, write_table
    from annoeval.protocols.personal import split_posts

    paths = [args.to / name for name in ("train.json", "test.json")]
    for path in paths:
        check_output(path, [args.triples])
    chosen = options.given(args, "top_tags", "core", "test_share", "seed") | options.keywords(args)
    by: Literal["time", "random"] = "time" if args.latest else "random"
    split = split_posts(args.triples, in_wordnet=args.wordnet, by=by, **chosen)
    for path, posts in zip(paths, split, strict=True):
        write_table(columns := columns_of(posts), path)
        users, tags = set(columns["user"]), set().union(*columns["tags"])
        print(f"{path}: {len(posts):,} posts by {len(users):,} users, with {len(tags):,} tags")
