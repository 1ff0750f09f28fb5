"""What `captions`, `tags` and `compare` share: the page, the cluster and the tables of scores."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annoeval.cli.options import add_json, given
from annoeval.cli.output import print_notes
from annoeval.errors import InputError
from annoeval.options import option_files
from annoeval.result import Result

if TYPE_CHECKING:
    from annoeval.report.comparison import Comparison


def add_outputs(parser: argparse.ArgumentParser, *items: str) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster; `local` starts one"
    )
    group = parser.add_argument_group("output")
    for item in items:
        group.add_argument(
            f"--per-{item}",
            type=Path,
            metavar="FILE",
            help=f"write each {item}'s scores as .csv, .tsv, .json, .jsonl or .parquet",
        )
    add_json(group)
    add_page(group)


def add_page(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a report page")
    parser.add_argument(
        "--thumbnails",
        type=Path,
        metavar="DIR",
        help="the images to show on the page (default: the folder that --images names)",
    )


def compare_with_page(args: argparse.Namespace, systems: list[Any], **options: Any) -> "Comparison":
    """Call `compare`, and write the page if it is asked for."""
    from annoeval.report.comparison import compare
    from annoeval.report.page import check_page

    if args.images and Path(args.images).is_dir():
        if "truth" in options:  # Only a page has a use for the files of tagged images.
            options["images"] = args.image_ids
        if args.html or "truth" in options:
            args.thumbnails = args.thumbnails or args.images
    inputs = [*map(options.get, ("references", "truth", "groups")), *option_files(options).values()]
    inputs += options.get("scores", {}).values()
    check_page(args.html, args.thumbnails, [*systems, *inputs])
    comparison = compare(systems, **given(args, "metrics", "missing") | options)
    if args.html:
        print_notes(comparison.write_html(args.html, args.thumbnails))
    return comparison


def score(
    args: argparse.Namespace, scorer: Callable[..., Result], predictions: Any, **options: Any
) -> Result:
    """One system's result: from `scorer`, from its namesake on a cluster, or with a page."""
    options |= given(args, "metrics", "missing")
    with_page = args.html or args.thumbnails
    if args.scheduler:
        from annoeval import cluster

        if with_page:
            raise InputError("a page needs every image in one process: leave out --scheduler")
        options |= given(args, "scheduler", "per_image")
        args.per_image = None  # A cluster writes that table itself.
        scorer = getattr(cluster, scorer.__name__)
    elif with_page:  # The inputs are read only once, as they may be pipes.
        return compare_with_page(args, [predictions], **options).baseline
    return scorer(predictions, **options)
