"""`annoeval completion`"""

import argparse

from annoeval.cli import options
from annoeval.cli.output import print_result
from annoeval.options import TAG_OPTIONS

EXAMPLE = """
annoeval completion split --truth examples/tags-truth.json --to task
annoeval baseline cooccurrence --observed task/observed.json --to mine.npz  # needs SciPy
annoeval completion score mine.npz --observed task/observed.json --hidden task/hidden.json
"""

_SPLITTING = ("ignore", "graded")
# Its metrics are fixed, all have a cut-off, and an image without a hidden tag is never scored.
_SCORING = [name for name in TAG_OPTIONS if name not in ("protocol", "threshold", "only_labelled")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_action = options.add_actions(parser)
    split = add_action("split", _split, "hide some of each image's tags")
    options.add_truth(split, "every image's tags")
    options.add_options(split, _SPLITTING)
    split.add_argument(
        "--hide",
        type=float,
        default=0.4,
        metavar="SHARE",
        help="the share of each image's tags to hide (default: 0.4)",
    )
    split.add_argument(
        "--noise",
        type=float,
        default=0,
        metavar="SHARE",
        help="wrong tags to add for each true one (default: 0)",
    )
    options.add_seed(split)
    options.add_target(split, "DIR", "the folder for observed.json and hidden.json")
    options.add_reading(split, "truth", "grade", layouts=["truth-layout"])
    score = add_action("score", _score, "score the recovery of the hidden tags")
    score.add_argument("predictions", help="a file of scores or ranked tags")
    score.add_argument(
        "--observed", required=True, metavar="FILE", help="the tags that the system saw"
    )
    score.add_argument(
        "--hidden", required=True, metavar="FILE", help="the tags that it had to find"
    )
    score.add_argument(
        "--at", type=cuts, default="1,3,5", metavar="LIST", help="the cut-offs (default: 1,3,5)"
    )
    options.add_missing(score)
    options.add_json(score)
    options.add_tag_options(score, _SCORING)
    options.add_reading(score, *options.TAG_ROLES, layouts=["layout", "truth-layout"])


def cuts(typed: str) -> list[int]:
    return [int(part) for part in typed.split(",")]


def run(args: argparse.Namespace) -> int:
    args.act(args)
    return 0


def _score(args: argparse.Namespace) -> None:
    from annoeval.protocols.completion import score_completion

    chosen = options.given(args, "at", "missing") | options.keywords(args, _SCORING)
    result = score_completion(args.predictions, args.observed, args.hidden, **chosen)
    print_result(result, args.json)


def _split(args: argparse.Namespace) -> None:
    from annoeval.io.write import check_output, write_table
    from annoeval.protocols.completion import hide_tags

    paths = [args.to / name for name in ("observed.json", "hidden.json")]
    for path in paths:
        check_output(path, [args.truth])
    chosen = options.given(args, "noise", "seed") | options.keywords(args, _SPLITTING)
    made = hide_tags(options.required_truth(args, "tags"), args.hide, **chosen)
    for path, tags in zip(paths, made, strict=True):
        write_table({"image_id": list(tags), "tags": list(tags.values())}, path)
        print(f"{path}: {sum(map(len, tags.values())):,} tags in all, for {len(tags):,} images")
