"""`annoeval tags`"""

import argparse
from typing import Any

from annoeval.cli import options
from annoeval.cli.output import print_result
from annoeval.cli.scoring import add_outputs, score
from annoeval.errors import InputError
from annoeval.options import TAG_OPTIONS, option_files

EXAMPLE = "annoeval tags examples/tags-predictions.json --truth examples/tags-truth.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_predictions(parser)
    options.add_truth(parser, "the true tags or their grades, unless the predictions hold them")
    options.add_metrics(parser, "'F1@1..10,MAP(per=image)', or a protocol's names")
    options.add_missing(parser)
    options.add_tag_options(parser, TAG_OPTIONS)
    add_outputs(parser, "image", "tag")
    options.add_reading(parser, *options.TAG_ROLES, layouts=["layout", "truth-layout"])


def run(args: argparse.Namespace) -> int:
    from annoeval.io.tags import read_tag_pair
    from annoeval.io.write import check_output, write_table
    from annoeval.tags import score_tags
    from annoeval.tags.prepare import choices_of

    chosen = options.keywords(args, TAG_OPTIONS)
    predictions: Any = options.one_or_all(args.predictions)
    outputs = [path for path in (args.per_image, args.per_tag) if path]
    for path in outputs:
        check_output(path, [predictions, args.truth, *option_files(chosen).values()])
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--per-image and --per-tag name the same file")
    truth = options.split_or(args, args.truth, "--truth")
    if truth is None and (args.html or args.thumbnails) and not args.scheduler:
        predictions, truth = read_tag_pair(predictions, None, choices=choices_of(chosen))
    result = score(args, score_tags, predictions, truth=truth, **chosen)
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
