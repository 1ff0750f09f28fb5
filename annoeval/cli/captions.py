"""`annoeval captions`"""

import argparse
from typing import Any

from annoeval.cli import options
from annoeval.cli.output import print_result
from annoeval.cli.scoring import add_outputs, score
from annoeval.options import CAPTION_OPTIONS

EXAMPLE = "annoeval captions examples/predictions.json -r examples/references.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_predictions(parser)
    options.add_references(parser)
    options.add_metrics(parser, "BLEU-4,CIDEr (default: the profile's)")
    options.add_missing(parser)
    options.add_caption_options(parser)
    add_outputs(parser, "image")
    options.add_reading(parser, "prediction", "reference", layouts=["layout", "reference-layout"])


def run(args: argparse.Namespace) -> int:
    from annoeval.captions.scorer import score_captions
    from annoeval.io.write import check_output, write_table

    if args.per_image:
        inputs = [*args.predictions, *(args.references or []), args.idf, args.train]
        check_output(args.per_image, inputs)
    chosen = {"references": options.references(args), **options.keywords(args, CAPTION_OPTIONS)}
    result = score(args, score_captions, options.one_or_all(args.predictions), **chosen)
    if args.per_image:
        columns: dict[str, Any] = {"image_id": result.image_ids, **result.image_scores}
        write_table(columns, args.per_image)
    print_result(result, args.json)
    return 0
