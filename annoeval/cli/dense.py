"""`annoeval dense`"""

import argparse

from annoeval.cli.options import (
    add_dataset,
    add_json,
    add_missing,
    add_options,
    add_reading,
    keywords,
    split_or,
)
from annoeval.cli.output import print_result
from annoeval.errors import InputError

EXAMPLE = "annoeval dense examples/regions-predictions.json --truth examples/regions-truth.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("predictions", help="boxes, each with an image, a caption and a score")
    parser.add_argument("--truth", metavar="FILE", help="the true boxes and their captions")
    add_dataset(parser)
    for option, side in (("--boxes", "predicted"), ("--truth-boxes", "true")):
        parser.add_argument(
            option, choices=["xywh", "xyxy"], help=f"how a {side} box is listed (default: xywh)"
        )
    parser.add_argument(
        "--frame",
        metavar="SIZE",
        help="for boxes of resized images: their longer side (720 for DenseCap and GRiT), or "
        "WIDTHxHEIGHT; 'original' takes the boxes as they are, unchecked",
    )
    parser.add_argument(
        "--sizes", metavar="FILE", help="each image's width and height, if the truth has none"
    )
    add_missing(parser)
    add_json(parser)
    add_options(parser, ["markers"])
    add_reading(parser, "prediction", "truth", "score", "box", layouts=["layout", "truth-layout"])


def run(args: argparse.Namespace) -> int:
    from annoeval.protocols.dense import score_dense

    if (truth := split_or(args, args.truth, "--truth")) is None:
        raise InputError("give the true regions with --truth FILE, or with --dataset and --split")
    names = ("missing", "boxes", "truth_boxes", "frame", "sizes", "markers")
    options = {name: getattr(args, name) for name in names} | keywords(args)
    print_result(score_dense(args.predictions, truth, **options), args.json)
    return 0
