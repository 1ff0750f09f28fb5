"""`annoeval retrieval`"""

import argparse

from annoeval.cli.options import add_dataset, add_json, given, split_or
from annoeval.cli.output import print_result

EXAMPLE = "annoeval retrieval examples/similarities.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("similarities", nargs="?", help="an images x captions matrix")
    parser.add_argument(
        "--transpose", action="store_true", help="the matrix has a row for each caption"
    )
    parser.add_argument(
        "--t2i",
        metavar="FILE",
        help="a captions x images matrix, by which captions rank images",
    )
    for item in ("image", "caption"):
        parser.add_argument(f"--{item}-embeddings", metavar="FILE", help=f"a row for each {item}")
    parser.add_argument("--dot", action="store_true", help="use dot products instead of cosines")
    parser.add_argument(
        "--owners",
        metavar="FILE",
        help="each caption's image, one on each line (default: as many for each image, in order)",
    )
    parser.add_argument(
        "--captions-per-image",
        type=int,
        metavar="N",
        help="needed if the matrix repeats an image's row for each of its N captions",
    )
    add_dataset(parser)
    for way, query, answer in (("i2t", "image", "caption"), ("t2i", "caption", "image")):
        parser.add_argument(
            f"--{way}-positives", metavar="FILE", help=f"all the right {answer}s of each {query}"
        )
    for item in ("image", "caption"):
        parser.add_argument(f"--{item}-ids", metavar="FILE", help=f"the {item}s' ids, in order")
    parser.add_argument(
        "--folds",
        type=int,
        default=1,
        metavar="N",
        help="average over N blocks of images; 5 for COCO's 1K",
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    from annoeval.protocols.retrieval import score_retrieval

    chosen = given(args, "t2i", "image_embeddings", "caption_embeddings", "transpose", "folds")
    chosen |= given(args, "image_ids", "caption_ids", "i2t_positives", "t2i_positives")
    chosen |= given(args, "captions_per_image")
    owners = split_or(args, args.owners, "--owners")
    result = score_retrieval(args.similarities, owners=owners, cosine=not args.dot, **chosen)
    print_result(result, args.json)
    return 0
