"""`annoeval idf`"""

import argparse
from pathlib import Path

from annoeval.cli.options import add_options, add_reading, add_references, keywords, references
from annoeval.cli.output import print_notes
from annoeval.errors import InputError

EXAMPLE = "annoeval idf -r examples/references.json --to idf.json"
_OPTIONS = "language", "tokenized", "markers"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_references(parser)
    add_options(parser, _OPTIONS)
    parser.add_argument("--end-token", metavar="WORD", help="count this word after every caption")
    parser.add_argument(
        "--to", type=Path, required=True, metavar="FILE", help="the table to write, as JSON"
    )
    add_reading(parser, "reference", layouts=["reference-layout"])


def run(args: argparse.Namespace) -> int:
    from annoeval.captions.idf import build_idf
    from annoeval.captions.idf_file import save_idf
    from annoeval.io.captions import read_references
    from annoeval.io.choices import Choices
    from annoeval.io.write import check_output

    check_output(args.to, args.references or [], [args.to.suffix.lower()])
    source = references(args)
    if source is None:
        raise InputError("name the references with -r, or with --dataset and --split")
    captions = read_references(source, Choices.of(keywords(args), training=True))
    print_notes(captions.notes)
    options = {name: getattr(args, name) for name in _OPTIONS}
    idf = build_idf(captions, end_token=args.end_token, **options)
    save_idf(idf, args.to)
    print(
        f"{args.to}: {len(idf.keys) - 1:,} n-grams recur in {idf.documents:,} images "
        f"(tok:{idf.tokenizer}|idf:{idf.digest})"
    )
    return 0
