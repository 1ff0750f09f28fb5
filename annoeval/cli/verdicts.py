"""What `check`, `conformance`, `audit`, `explain` and `compare` share."""

import argparse
import json
from typing import Any

from annoeval.cli import inputs, options
from annoeval.errors import InputError
from annoeval.options import CAPTION_OPTIONS, TAG_OPTIONS


def add_reporting(parser: argparse.ArgumentParser) -> None:
    style = parser.add_mutually_exclusive_group()
    style.add_argument("--markdown", action="store_true", help="print Markdown")
    options.add_json(style)
    options.add_sources(parser)


def add_either_task(parser: argparse.ArgumentParser) -> None:
    options.add_references(parser)
    parser.add_argument("--truth", metavar="FILE", help="the true tags, if these are tags")
    options.add_missing(parser)
    options.add_json(parser)
    options.add_caption_options(parser)
    options.add_tag_options(parser, [name for name in TAG_OPTIONS if name not in CAPTION_OPTIONS])
    layouts = ["layout", "reference-layout", "truth-layout"]
    options.add_reading(parser, "reference", *options.TAG_ROLES, layouts=layouts)


def either_task(args: argparse.Namespace, metrics: list[str]) -> dict[str, Any]:
    """The references or the truth, with the settings that were given."""
    from annoeval.parity.scoring import means_tags

    given = {"references": options.references(args)}
    if args.truth:
        given["truth"] = options.split_or(args, args.truth, "--truth")
    elif args.dataset and means_tags(given["references"], metrics, args.protocol):
        given = {"truth": given["references"]}
    given |= options.keywords(args, CAPTION_OPTIONS | TAG_OPTIONS) | {"missing": args.missing}
    if args.image_ids and given.get("references") is not None and "truth" not in given:
        raise InputError("--image-ids names the rows of a matrix of tags, and these are captions")
    return {key: value for key, value in given.items() if value is not None}


def print_json(**fields: Any) -> None:
    import msgspec

    from annoeval.result import FORMAT_VERSION

    # msgspec writes NaN as null.
    inputs.print_json(json.loads(msgspec.json.encode({**fields, "format": FORMAT_VERSION})))


def print_table(header: list[str], rows: list[list[str]], markdown: bool) -> None:
    from annoeval.report.markup import grid

    cells = [[escaped(cell, markdown) for cell in row] for row in [header, *rows]]
    print(grid(cells, len(header), "markdown" if markdown else "text"), end="\n\n")


def escaped(text: str, markdown: bool) -> str:
    from annoeval.report.markup import ESCAPES

    return ESCAPES["markdown" if markdown else "text"](text)
