"""`annoeval personal`"""

import argparse
from pathlib import Path
from typing import Any

from annoeval.cli.options import add_json, add_missing, add_reading, add_seed, keywords
from annoeval.cli.output import print_result

EXAMPLE = """
annoeval personal split examples/posts.csv --core 2 --to posts
annoeval baseline pitf --train posts/train.json --test posts/test.json --to mine.csv
annoeval personal score mine.csv --test posts/test.json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    split = actions.add_parser("split", help="filter posts, and hold some out", allow_abbrev=False)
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
        "--test-share", type=float, metavar="SHARE", help="of each user's posts (default: one post)"
    )
    split.add_argument(
        "--by",
        choices=["random", "time"],
        default="random",
        help="hold out any of a user's posts (the default), or the latest",
    )
    add_seed(split)
    split.add_argument(
        "--to", type=Path, required=True, metavar="DIR", help="for train.json and test.json"
    )
    add_reading(split, "user", "truth", "grade", "time", layouts=["layout"])
    score = actions.add_parser("score", help="score recommendations", allow_abbrev=False)
    score.add_argument("predictions", help="a table of user, image_id and ranked or scored tags")
    score.add_argument("--test", required=True, metavar="FILE", help="the test posts")
    add_missing(score)
    add_json(score)
    roles = ("user", "prediction", "truth", "score", "grade")
    add_reading(score, *roles, layouts=["layout", "truth-layout"])


def columns_of(posts: list[dict[str, Any]]) -> dict[str, list[Any]]:
    return {name: [post[name] for post in posts] for name in posts[0]}


def run(args: argparse.Namespace) -> int:
    from annoeval.io.write import check_output, write_table
    from annoeval.protocols.personal import score_personal, split_posts

    if args.action == "score":
        result = score_personal(args.predictions, args.test, missing=args.missing, **keywords(args))
        print_result(result, args.json, "posts")
        left_out = max(result.details["left_out"].values(), default=0)
        if left_out and not args.json:
            print(f"left out: {left_out:,} of the posts, which have no recommendation")
        return 0
    paths = [args.to / name for name in ("train.json", "test.json")]
    for path in paths:
        check_output(path, [args.triples])
    names = ("top_tags", "core", "test_share", "by", "seed")
    options = {name: getattr(args, name) for name in names} | keywords(args)
    split = split_posts(args.triples, in_wordnet=args.wordnet, **options)
    for path, posts in zip(paths, split, strict=True):
        write_table(columns := columns_of(posts), path)
        users, tags = set(columns["user"]), set().union(*columns["tags"])
        print(f"{path}: {len(posts):,} posts by {len(users):,} users, with {len(tags):,} tags")
    return 0
