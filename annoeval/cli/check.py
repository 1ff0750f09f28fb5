"""`annoeval check`"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from annoeval.cli.output import print_notes
from annoeval.cli.verdicts import add_reporting, escaped, print_json, print_table

if TYPE_CHECKING:
    from annoeval.parity.checking import Outcome

EXAMPLE = "annoeval check examples/check.toml"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a TOML file with a [[case]] for each check")
    parser.add_argument("--update", action="store_true", help="record the scores in the file")
    parser.add_argument("--junit", type=Path, metavar="FILE.xml", help="also write JUnit XML")
    add_reporting(parser)


def run(args: argparse.Namespace) -> int:
    from annoeval.parity import check

    outcomes = check(
        args.file, update=args.update, junit=args.junit, mirror=args.mirror, offline=args.offline
    )
    for each in outcomes:
        recorded = [f"recorded {', '.join(each.recorded)}"] if each.recorded else []
        print_notes(f"{each.name}: {note}" for note in (*each.result.notes, *recorded))
    failed = [each for each in outcomes if each.failures]
    if args.json:
        cases = [
            {"name": each.name, "failures": each.failures, "result": each.result.to_dict()}
            for each in outcomes
        ]
        print_json(passed=not failed, cases=cases)
        return int(bool(failed))
    rows = [row for each in outcomes for row in _rows(each)]
    print_table(["case", "verdict", "score", "expected", "found"], rows, args.markdown)
    for each in failed:
        lines = (f"- {escaped(f'{each.name}: {text}', args.markdown)}\n" for text in each.failures)
        print("".join(lines))
    print(f"{len(outcomes) - len(failed)} of {len(outcomes)} cases passed")
    return int(bool(failed))


def _rows(outcome: "Outcome") -> Iterator[list[str]]:
    expected, lead = outcome.expected, [outcome.name, "FAILED" if outcome.failures else "passed"]
    for name in expected.names:
        ours = outcome.result.scores[name]
        yield [*lead, name, expected.wording(name), "undefined" if ours is None else f"{ours:.6f}"]
        lead = ["", ""]
