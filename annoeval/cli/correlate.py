"""`annoeval correlate`"""

import argparse
import json
from pathlib import Path

from annoeval.cli.options import (
    add_json,
    add_options,
    add_reading,
    add_references,
    keywords,
    references,
)
from annoeval.cli.output import print_notes
from annoeval.options import CAPTION_OPTIONS

EXAMPLE = "annoeval correlate examples/judgements.csv -r examples/references.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("judgements", type=Path, help="a table of image ids, captions and grades")
    parser.add_argument(
        "--average", action="store_true", help="pair each score with its mean grade, not with each"
    )
    add_references(parser)
    parser.add_argument("--metrics", metavar="LIST", help="such as BLEU-4,CIDEr")
    add_options(parser, CAPTION_OPTIONS)
    parser.add_argument("--scores", type=Path, metavar="FILE", help="another scorer's values")
    parser.add_argument(
        "--missing",
        choices=["error", "skip"],
        default="error",
        help="what to do with a candidate that --scores lacks (default: error)",
    )
    add_json(parser)
    roles = ("prediction", "reference", "grade", "score")
    add_reading(parser, *roles, layouts=["layout", "reference-layout"])


def run(args: argparse.Namespace) -> int:
    from annoeval.report.correlation import correlate
    from annoeval.report.tables import correlation_table

    options = ("scores", "average", "missing")
    found = correlate(
        args.judgements,
        references(args),
        args.metrics,
        **{name: getattr(args, name) for name in options},
        **keywords(args, CAPTION_OPTIONS),
    )
    print_notes(found.notes)
    print(json.dumps(found.to_dict(), allow_nan=False) if args.json else correlation_table(found))
    return 0
