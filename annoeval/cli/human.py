"""`annoeval human`"""

import argparse

from annoeval.cli import options
from annoeval.cli.output import print_result
from annoeval.errors import InputError
from annoeval.options import CAPTION_OPTIONS

EXAMPLE = "annoeval human -r examples/references.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_references(parser)
    options.add_metrics(parser)
    options.add_json(parser)
    options.add_caption_options(parser)
    options.add_reading(parser, "reference", layouts=["reference-layout"])


def run(args: argparse.Namespace) -> int:
    from annoeval.report.human import human_score

    if (references := options.references(args)) is None:
        raise InputError("give the references with -r, or with --dataset and --split")
    result = human_score(references, args.metrics, **options.keywords(args, CAPTION_OPTIONS))
    print_result(result, args.json)
    return 0
