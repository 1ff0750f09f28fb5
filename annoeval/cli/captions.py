"""`annoeval captions`"""

import argparse
from pathlib import Path
from typing import Any

from annoeval.cli.options import (
    add_json,
    add_missing,
    add_options,
    add_reading,
    add_references,
    keywords,
    one_or_all,
    references,
)
from annoeval.cli.output import print_result
from annoeval.cli.page_options import add_page, score_with_page
from annoeval.errors import InputError
from annoeval.options import CAPTION_OPTIONS

EXAMPLE = "annoeval captions examples/predictions.json -r examples/references.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictions", type=Path, nargs="+", help="a file, or its shards; - reads standard input"
    )
    add_references(parser)
    parser.add_argument(
        "--metrics", metavar="LIST", help="such as BLEU-4,CIDEr (default: the profile's)"
    )
    add_options(parser, CAPTION_OPTIONS)
    add_missing(parser)
    parser.add_argument(
        "--per-image",
        type=Path,
        metavar="FILE",
        help="write each image's scores as .csv, .tsv, .json, .jsonl or .parquet",
    )
    add_json(parser)
    add_page(parser)
    add_scheduler(parser)
    add_reading(parser, "prediction", "reference", layouts=["layout", "reference-layout"])


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster; `local` starts one"
    )


def cluster_options(args: argparse.Namespace) -> dict[str, Any]:
    """Takes over --per-image, since a cluster writes that table itself."""
    if args.html or args.thumbnails:
        raise InputError("a page needs every image in one process: leave out --scheduler")
    options = {
        name: getattr(args, name) for name in ("scheduler", "per_image", "metrics", "missing")
    }
    args.per_image = None
    return options


def run(args: argparse.Namespace) -> int:
    from annoeval.captions.scorer import score_captions
    from annoeval.io.write import check_output, write_table

    if args.per_image:
        inputs = [*args.predictions, *(args.references or []), args.idf, args.train]
        check_output(args.per_image, inputs)
    predictions = one_or_all(args.predictions)
    options = {"references": references(args), **keywords(args, CAPTION_OPTIONS)}
    if args.scheduler:
        from annoeval import cluster

        result = cluster.score_captions(predictions, **options, **cluster_options(args))
    elif args.html or args.thumbnails:
        result = score_with_page(args, predictions, **options)
    else:
        result = score_captions(predictions, metrics=args.metrics, missing=args.missing, **options)
    if args.per_image:
        columns: dict[str, Any] = {"image_id": result.image_ids, **result.image_scores}
        write_table(columns, args.per_image)
    print_result(result, args.json)
    return 0
