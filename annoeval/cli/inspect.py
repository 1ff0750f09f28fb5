"""`annoeval inspect`"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from annoeval.cli import options
from annoeval.cli.inputs import print_json
from annoeval.errors import InputError, some

if TYPE_CHECKING:
    from annoeval.io.choices import Choices
    from annoeval.records import Ids

EXAMPLE = "annoeval inspect examples/references.json --as references"

_KINDS = ("predictions", "references", "tags", "truth", "regions", "posts", "judgements")
_MOST_ITEMS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="any input: a file, a folder or a pattern")
    parser.add_argument(
        "--as",
        dest="kind",
        choices=_KINDS,
        help="what it holds; tags are predicted ones (default: show each that it can be read as)",
    )
    parser.add_argument(
        "--head", type=int, default=3, metavar="N", help="how many images to show (default: 3)"
    )
    options.add_reading(parser, *options.FIELDS, layouts=["layout"])
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from annoeval.io.choices import Choices
    from annoeval.io.read import reusable
    from annoeval.io.schema import RoleAbsent

    source, layout = reusable(args.file), args.layout
    reading = options.keywords(args) | {"reference_layout": layout, "truth_layout": layout}
    reports, refusals, absent = [], defaultdict(list), set()
    for kind in [args.kind] if args.kind else _KINDS:
        try:
            reports.append(_report(kind, _read(source, kind, Choices.of(reading)), args.head))
        except InputError as error:
            refusals[str(error)].append(kind)
            if isinstance(error, RoleAbsent):
                absent.add(str(error))
    if reports or refusals.keys() - absent:
        for why in absent:
            del refusals[why]
    refused = [f"not as {', '.join(kinds)}: {why}" for why, kinds in refusals.items()]
    if not reports:
        raise InputError("\n".join(refusals if args.kind else refused))
    if args.json:
        print_json({"readings": reports, "refused": refused})
        return 0
    for report in reports:
        _print(report)
    print(*(f"{line}\n" for line in refused), sep="", end="")
    return 0


def _read(source: Any, kind: str, choices: "Choices") -> "Ids":
    from annoeval.io.captions import read_predictions, read_references
    from annoeval.io.tags import read_tags
    from annoeval.protocols.posts import PostTable
    from annoeval.protocols.regions import read_regions
    from annoeval.report.judgements import Judgements

    readers: dict[str, Callable[[], Ids]] = {
        "predictions": lambda: read_predictions(source, choices),
        "references": lambda: read_references(source, choices),
        "tags": lambda: read_tags(source, "prediction", choices=choices),
        "truth": lambda: read_tags(source, "truth", choices=choices),
        "regions": lambda: read_regions(source, "truth", "xywh", choices),
        "posts": lambda: PostTable(source, "posts", "truth", choices).tags(),
        "judgements": lambda: Judgements(source, choices).as_rows(),
    }
    return readers[kind]()


def _report(kind: str, read: "Ids", head: int) -> dict[str, Any]:
    assert read.reading is not None
    first = [{"id": read.ids[at], "items": _items(read, at)} for at in range(len(read))[:head]]
    return {"as": kind, **read.reading.to_dict(), "notes": list(read.notes), "first": first}


def _items(read: Any, image: int) -> list[Any]:
    """An image's annotations, each alone or with its number. Of a matrix, the highest cells."""
    if not hasattr(read, "offsets"):
        cells = zip(read.vocabulary, read.values[image].tolist(), strict=True)
        fields = list(zip(*sorted(cells, key=lambda cell: -cell[1])[:_MOST_ITEMS], strict=True))
    else:
        fields = read.row(image)
        if hasattr(read, "vocabulary"):
            fields[0] = [read.vocabulary[tag] for tag in fields[0]]
    return list(fields[0] if len(fields) == 1 else zip(*fields, strict=True))


def _print(report: dict[str, Any]) -> None:
    lines = {"layout": report["layout"]}
    lines |= {role: some(names, 8) or "by position" for role, names in report["fields"].items()}
    if report["separator"]:
        lines["separator"] = repr(report["separator"])
    if report["unused"]:
        lines["unused"] = some(report["unused"], 20)
    lines["counts"] = ", ".join(f"{count:,} {what}" for what, count in report["counts"].items())
    print(f"{report['source']} as {report['as']}")
    print(*(f"  {name:<11} {value}\n" for name, value in lines.items()), sep="", end="")
    print(*(f"  note: {note}\n" for note in report["notes"]), sep="", end="")
    for record in report["first"]:
        print(f"  {record['id']!r}: {some(record['items'], _MOST_ITEMS)}")
    print()
