"""`annoeval correlate`"""

import argparse
import json
from pathlib import Path

from annoeval.cli import options
from annoeval.cli.output import print_notes
from annoeval.options import CAPTION_OPTIONS

EXAMPLE = "annoeval correlate examples/judgements.csv -r examples/references.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("judgements", type=Path, help="a table of image ids, captions and grades")
    parser.add_argument(
        "--average", action="store_true", help="pair each score with its mean grade, not with each"
    )
    options.add_references(parser)
    options.add_metrics(parser)
    parser.add_argument("--scores", type=Path, metavar="FILE", help="another scorer's values")
    options.add_missing(parser, "a candidate that --scores lacks", ["error", "skip"])
    options.add_json(parser)
    options.add_caption_options(parser)
    roles = ("prediction", "reference", "grade", "score")
    options.add_reading(parser, *roles, layouts=["layout", "reference-layout"])


def run(args: argparse.Namespace) -> int:
    from annoeval.report.correlation import correlate
    from annoeval.report.tables import correlation_table

    chosen = options.given(args, "metrics", "scores", "average", "missing")
    chosen |= options.keywords(args, CAPTION_OPTIONS)
    found = correlate(args.judgements, options.references(args), **chosen)
    print_notes(found.notes)
    print(json.dumps(found.to_dict(), allow_nan=False) if args.json else correlation_table(found))
    return 0
