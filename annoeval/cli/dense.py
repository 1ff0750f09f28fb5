"""`annoeval dense`"""

import argparse

from annoeval.cli import options
from annoeval.cli.output import print_result

EXAMPLE = "annoeval dense examples/regions-predictions.json --truth examples/regions-truth.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("predictions", help="boxes, each with an image, a caption and a score")
    options.add_truth(parser, "the true boxes and their captions")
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
    options.add_missing(parser)
    options.add_json(parser)
    options.add_options(parser, ["markers"])
    roles = ("prediction", "truth", "score", "box")
    options.add_reading(parser, *roles, layouts=["layout", "truth-layout"])


def run(args: argparse.Namespace) -> int:
    from annoeval.protocols.dense import score_dense

    truth = options.required_truth(args, "true regions")
    chosen = options.given(args, "missing", "boxes", "truth_boxes", "frame", "sizes", "markers")
    result = score_dense(args.predictions, truth, **chosen, **options.keywords(args))
    print_result(result, args.json)
    return 0
