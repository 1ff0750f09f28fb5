"""`annoeval human`"""

import argparse

from annoeval.cli.options import (
    add_json,
    add_options,
    add_reading,
    add_references,
    keywords,
    references,
)
from annoeval.cli.output import print_result
from annoeval.errors import InputError
from annoeval.options import CAPTION_OPTIONS

EXAMPLE = "annoeval human -r examples/references.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_references(parser)
    parser.add_argument("--metrics", metavar="LIST", help="such as BLEU-4,CIDEr")
    add_options(parser, CAPTION_OPTIONS)
    add_json(parser)
    add_reading(parser, "reference", layouts=["reference-layout"])


def run(args: argparse.Namespace) -> int:
    from annoeval.report.human import human_score

    given = references(args)
    if given is None:
        raise InputError("give the references with -r, or with --dataset and --split")
    print_result(human_score(given, args.metrics, **keywords(args, CAPTION_OPTIONS)), args.json)
    return 0
