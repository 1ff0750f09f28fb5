"""`annoeval audit`"""

import argparse
import os
import shlex
from pathlib import Path

from annoeval.cli.options import given, one_or_all
from annoeval.cli.output import print_notes
from annoeval.cli.verdicts import add_either_task, either_task, print_json
from annoeval.errors import InputError

EXAMPLE = "annoeval audit --function examples/my_scorer.py:score"

_NUMBERS = {
    "scale": (1, "100 if it gives percentages"),
    "tolerance": (1e-6, "the largest unscaled difference that counts as equal"),
    "timeout": (120, "seconds to wait for each answer"),
    "patience": (60, "seconds to spend on shrinking each finding"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictions", type=Path, nargs="*", help="your data, besides the edge cases"
    )
    scorer = parser.add_mutually_exclusive_group(required=True)
    scorer.add_argument("--function", metavar="MODULE:NAME", help="the scorer, or FILE.py:NAME")
    scorer.add_argument(
        "--command", dest="words", metavar="LINE", help="as in 'score {predictions} {references}'"
    )
    parser.add_argument(
        "--task", choices=["captions", "tags"], help="for a scorer of tags, if you give no --truth"
    )
    parser.add_argument(
        "--metrics",
        metavar="LIST",
        help="compare only these scores; if the scorer returns one number, this names it",
    )
    for name, (default, what) in _NUMBERS.items():
        told = f"{what} (default: {default})"
        parser.add_argument(f"--{name}", type=float, default=default, metavar="N", help=told)
    add_either_task(parser)


def run(args: argparse.Namespace) -> int:
    from annoeval.parity import audit

    try:
        scorer = args.function or shlex.split(args.words or "", posix=os.name == "posix")
    except ValueError as error:
        raise InputError(f"--command: {error}") from None
    if not scorer:
        raise InputError("name a scorer with --function or --command")
    report = audit(
        scorer,
        one_or_all(args.predictions) or None,
        **given(args, "metrics", "task", *_NUMBERS),
        **either_task(args, [args.metrics] if args.metrics else []),
    )
    print_notes(report.notes)
    if args.json:
        findings = [{**vars(finding), "sample": finding.input} for finding in report.findings]
        print_json(**vars(report) | {"findings": findings})
    else:
        for finding in report.findings:
            print(finding, end="\n\n")
        print(f"compared: {', '.join(report.compared) or 'nothing'}")
        print(f"inputs: {report.inputs}, findings: {len(report.findings)}")
    return int(bool(report.findings))
