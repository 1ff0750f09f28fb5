"""`annoeval compare`"""

import argparse
import json
from pathlib import Path

from annoeval.cli.options import add_metrics, add_seed, given, pair
from annoeval.cli.output import print_notes
from annoeval.cli.scoring import add_page, compare_with_page
from annoeval.cli.verdicts import add_either_task, either_task
from annoeval.errors import InputError

EXAMPLE = """
annoeval compare examples/baseline.json examples/predictions.json \\
    -r examples/references.json --marks --format latex
"""

_METHOD = (
    *("names", "by", "groups", "slice_idf", "lower_is_better"),
    *("test", "resamples", "confidence", "seed"),
)
# The keywords of `Comparison.table`, and their flags.
_TABLE = {
    "style": "--format",
    "shape": "--table",
    "intervals": "--intervals",
    "marks": "--marks",
    "digits": "--digits",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "systems",
        nargs="+",
        metavar="SYSTEM",
        help="a file of predictions; the first is the baseline",
    )
    add(
        "--name",
        dest="names",
        action="append",
        metavar="NAME",
        help="a system's label; repeat it for each. Files with one name are runs of one system",
    )
    add_metrics(parser, "BLEU-4,CIDEr or F1@5,MAP")
    add("--by", metavar="COLUMN", help="also compare within each value of this column")
    add("--groups", type=Path, metavar="FILE", help="a table of image ids and that column")
    add(
        "--slice-idf",
        choices=["whole", "own"],
        help="take CIDEr's IDF from the whole set (default), or from each slice's own images",
    )
    add(
        "--scores",
        type=pair,
        action="append",
        metavar="NAME=FILE",
        help="another scorer's value for each image; repeat it for each system, in their order",
    )
    add(
        "--lower-is-better",
        action="append",
        metavar="NAME",
        help="a score from --scores whose lowest value is the best",
    )
    add(
        "--test",
        choices=["randomisation", "bootstrap"],
        help="the significance test (default: randomisation); some tag scores get a t test",
    )
    add("--resamples", type=int, metavar="N", help="random draws to make (default: 1000)")
    add("--confidence", type=float, metavar="SHARE", help="the intervals' level (default: 0.95)")
    add_seed(parser)
    add_either_task(parser)
    add_page(parser)
    _add_table(parser)


def _add_table(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the table").add_argument
    add(
        "--format",
        dest="style",
        choices=["text", "markdown", "csv", "latex"],
        help="the table's format (default: text)",
    )
    add(
        "--table",
        dest="shape",
        choices=["wide", "long"],
        help="wide, the default, has a row for each system; long has every difference and p",
    )
    add("--intervals", action="store_true", default=None, help="add each score's interval")
    add("--marks", action="store_true", default=None, help="mark significant differences")
    add("--digits", type=int, metavar="N", help="the number of decimals (default: 1)")


def run(args: argparse.Namespace) -> int:
    from annoeval.report.comparison import check_digits

    table, method = given(args, *_TABLE), given(args, *_METHOD)
    if args.json and table:
        raise InputError(f"give --json or {_TABLE[next(iter(table))]}, not both")
    check_digits(args.digits or 0)
    scores: dict[str, list[str]] = {}
    for name, path in args.scores or ():
        scores.setdefault(name, []).append(path)
    options = either_task(args, [args.metrics] if args.metrics else [])
    comparison = compare_with_page(args, args.systems, scores=scores, **options, **method)
    in_cells = (args.intervals or args.marks) and not comparison.means
    resampling_shown = in_cells or args.shape == "long" or args.json or args.html
    needless = () if resampling_shown else comparison.cautions
    print_notes(note for note in comparison.notes if note not in needless)
    if args.json:
        print(json.dumps(comparison.to_dict(), allow_nan=False))
    else:
        print(comparison.table(**table))
    return 0
