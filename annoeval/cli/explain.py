"""`annoeval explain`"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from annoeval.cli.options import one_or_all
from annoeval.cli.output import print_notes
from annoeval.cli.verdicts import add_either_task, either_task, print_json
from annoeval.errors import InputError

if TYPE_CHECKING:
    from annoeval.parity.explaining import Explanation

EXAMPLE = """
annoeval explain examples/predictions.json -r examples/references.json \\
    --reported CIDEr=169.3
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("predictions", type=Path, nargs="+", help="a file, or its shards")
    parser.add_argument(
        "--reported",
        action="append",
        required=True,
        metavar="NAME=FIGURE",
        help="with every digit that was printed, as in BLEU-4=35.0; repeat it for more",
    )
    add_either_task(parser)


def run(args: argparse.Namespace) -> int:
    from annoeval.parity import explain

    pairs = [text.rpartition("=")[::2] for text in args.reported]
    if not all(name for name, _ in pairs):
        raise InputError("write --reported NAME=FIGURE, as in CIDEr=103.5")
    options = either_task(args, [name for name, _ in pairs])
    predictions = one_or_all(args.predictions)
    found = [explain(predictions, metric=n.strip(), figure=f, **options) for n, f in pairs]
    print_notes(dict.fromkeys(note for each in found for note in each.notes))
    if args.json:
        print_json(explanations=found)
    else:
        print("\n\n".join(map(_told, found)))
    return int(not all(each.matches for each in found))


def _told(found: "Explanation") -> str:
    digits = len(found.figure.partition(".")[2]) + 2
    verdict = "is reproduced by:" if found.matches else "is reproduced by no variant. The nearest:"
    lines = [f"{found.metric} {found.figure} {verdict}"]
    lines += [f"  {v:.{digits}f}  {name}" for name, v in (found.matches or found.nearest).items()]
    standard = "undefined" if found.standard is None else f"{found.standard:.6f}"
    lines.append(f"The standard score is {standard}. Distinct values tried: {found.tried}.")
    if found.matches:
        share = f"{found.chance:.0%}" if found.chance >= 0.01 else "under 1%"
        weight = "so this is weak evidence" if found.chance > 0.1 else "so this is not proof"
        lines.append(f"By chance, {share} of such figures within 10% would match one, {weight}.")
    return "\n".join(lines)
