"""`annoeval tags`"""

import argparse
from pathlib import Path
from typing import Any

from annoeval.cli.captions import add_scheduler, cluster_options
from annoeval.cli.options import (
    add_dataset,
    add_json,
    add_missing,
    add_options,
    add_reading,
    keywords,
    one_or_all,
    split_or,
)
from annoeval.cli.output import print_result
from annoeval.cli.page_options import add_page, score_with_page
from annoeval.errors import InputError
from annoeval.options import TAG_OPTIONS, option_files

EXAMPLE = "annoeval tags examples/tags-predictions.json --truth examples/tags-truth.json"

TAG_ROLES = ("prediction", "truth", "score", "grade")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictions",
        type=Path,
        nargs="+",
        help="scores or ranked tags, or their shards; - reads standard input",
    )
    parser.add_argument(
        "--truth",
        metavar="FILE",
        help="the true tags or their grades, unless the predictions' table holds them",
    )
    add_dataset(parser)
    parser.add_argument(
        "--metrics", metavar="LIST", help="such as 'F1@1..10,MAP(per=image)', or a protocol's names"
    )
    add_options(parser, TAG_OPTIONS)
    add_missing(parser)
    for item in ("image", "tag"):
        parser.add_argument(
            f"--per-{item}",
            type=Path,
            metavar="FILE",
            help=f"write each {item}'s scores as .csv, .tsv, .json, .jsonl or .parquet",
        )
    add_json(parser)
    add_page(parser)
    add_scheduler(parser)
    add_reading(parser, *TAG_ROLES, layouts=["layout", "truth-layout"])


def run(args: argparse.Namespace) -> int:
    from annoeval.io.tags import read_tag_pair
    from annoeval.io.write import check_output, write_table
    from annoeval.tags import score_tags
    from annoeval.tags.prepare import choices_of

    options, args.predictions = keywords(args, TAG_OPTIONS), one_or_all(args.predictions)
    outputs = [path for path in (args.per_image, args.per_tag) if path]
    for path in outputs:
        check_output(path, [args.predictions, args.truth, *option_files(options).values()])
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--per-image and --per-tag name the same file")
    truth = split_or(args, args.truth, "--truth")
    if args.scheduler:
        from annoeval import cluster

        result = cluster.score_tags(args.predictions, truth, **options, **cluster_options(args))
    elif args.html or args.thumbnails:
        predictions = args.predictions
        if truth is None:
            predictions, truth = read_tag_pair(predictions, None, choices=choices_of(options))
        result = score_with_page(args, predictions, truth=truth, **options)
    else:
        result = score_tags(args.predictions, truth, args.metrics, missing=args.missing, **options)
    tables: list[tuple[str, Any, dict[str, Any], dict[str, Any]]] = [
        ("image", args.per_image, {"image_id": result.image_ids}, result.image_scores),
        ("tag", args.per_tag, {"tag": result.tags}, result.tag_scores),
    ]
    for item, path, _, columns in tables:
        if path and not columns:
            raise InputError(f"--per-{item} needs a metric with per={item}, as in F1(per={item})@5")
    for _, path, keys, columns in tables:
        if path:
            write_table({**keys, **columns}, path)
    print_result(result, args.json)
    return 0
