"""`annoeval conformance`"""

import argparse
from collections import Counter

from annoeval.cli.output import print_notes
from annoeval.cli.verdicts import add_reporting, escaped, print_json, print_table

EXAMPLE = "annoeval conformance coco-puret"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cases",
        nargs="*",
        metavar="CASE",
        help="run the cases whose names start with this (default: all)",
    )
    parser.add_argument("--require-all", action="store_true", help="fail if a case cannot be run")
    add_reporting(parser)


def run(args: argparse.Namespace) -> int:
    from annoeval.parity.published import DISCREPANCY, FAILED, NOT_RUN, PASSED, conformance

    rows = conformance(args.cases, mirror=args.mirror, offline=args.offline)
    counts = Counter(dict.fromkeys([PASSED, DISCREPANCY, FAILED, NOT_RUN], 0))
    counts.update(row.verdict for row in rows)
    print_notes(
        dict.fromkeys(f"{r.case} is not run: {r.note}" for r in rows if r.verdict == NOT_RUN)
    )
    if args.json:
        print_json(figures=[row._asdict() for row in rows], counts=counts)
    else:
        header = ["case", "score", "published", "ours", "verdict"]
        print_table(header, [list(row[:5]) for row in rows], args.markdown)
        sources = {row.case: row.source for row in rows}
        for row in rows:
            if row.note and row.verdict != NOT_RUN:
                sources[row.case] += f"; {row.note}"
        for case, source in sources.items():
            print("-", escaped(f"{case}: {source}", args.markdown))
        print("\n" + ", ".join(f"{verdict.lower()}: {n}" for verdict, n in counts.items()))
    lacking = counts[NOT_RUN] == len(rows) or (args.require_all and counts[NOT_RUN])
    return int(bool(counts[FAILED] or lacking))
