"""`annoeval completion`"""

import argparse
from pathlib import Path

from annoeval.cli.options import (
    add_dataset,
    add_json,
    add_missing,
    add_options,
    add_reading,
    add_seed,
    keywords,
    split_or,
)
from annoeval.cli.output import print_result
from annoeval.cli.tags import TAG_ROLES
from annoeval.errors import InputError
from annoeval.options import TAG_OPTIONS

EXAMPLE = """
annoeval completion split --truth examples/tags-truth.json --to task
annoeval baseline cooccurrence --observed task/observed.json --to mine.npz
annoeval completion score mine.npz --observed task/observed.json --hidden task/hidden.json
"""

_SPLITTING = ("ignore", "graded")
# Its metrics are fixed, all have a cut-off, and an image without a hidden tag is never scored.
_SCORING = [name for name in TAG_OPTIONS if name not in ("protocol", "threshold", "only_labelled")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    split = actions.add_parser("split", help="hide tags", allow_abbrev=False)
    split.add_argument("--truth", metavar="FILE", help="every image's tags")
    add_dataset(split)
    add_options(split, _SPLITTING)
    split.add_argument(
        "--hide",
        type=float,
        default=0.4,
        metavar="SHARE",
        help="of each image's tags (default: 0.4)",
    )
    split.add_argument(
        "--noise",
        type=float,
        default=0,
        metavar="SHARE",
        help="wrong tags to add for each true one (default: 0)",
    )
    add_seed(split)
    split.add_argument(
        "--to", type=Path, required=True, metavar="DIR", help="for observed.json and hidden.json"
    )
    add_reading(split, "truth", "grade", layouts=["truth-layout"])
    score = actions.add_parser("score", help="score the hidden tags", allow_abbrev=False)
    score.add_argument("predictions", help="a file of scores or ranked tags")
    score.add_argument("--observed", required=True, metavar="FILE", help="what the system was told")
    score.add_argument("--hidden", required=True, metavar="FILE", help="what it had to find")
    score.add_argument(
        "--at", type=cuts, default="1,3,5", metavar="LIST", help="the cut-offs (default: 1,3,5)"
    )
    add_options(score, _SCORING)
    add_missing(score)
    add_json(score)
    add_reading(score, *TAG_ROLES, layouts=["layout", "truth-layout"])


def cuts(typed: str) -> list[int]:
    return [int(part) for part in typed.split(",")]


def run(args: argparse.Namespace) -> int:
    from annoeval.io.write import check_output, write_table
    from annoeval.protocols.completion import hide_tags, score_completion

    if args.action == "score":
        options = {"at": args.at, "missing": args.missing, **keywords(args, _SCORING)}
        result = score_completion(args.predictions, args.observed, args.hidden, **options)
        print_result(result, args.json)
        return 0
    paths = [args.to / name for name in ("observed.json", "hidden.json")]
    for path in paths:
        check_output(path, [args.truth])
    if (truth := split_or(args, args.truth, "--truth")) is None:
        raise InputError("give the tags with --truth FILE, or with --dataset and --split")
    options = keywords(args, _SPLITTING)
    made = hide_tags(truth, args.hide, noise=args.noise, seed=args.seed, **options)
    for path, tags in zip(paths, made, strict=True):
        write_table({"image_id": list(tags), "tags": list(tags.values())}, path)
        print(f"{path}: {sum(map(len, tags.values())):,} tags of {len(tags):,} images")
    return 0
