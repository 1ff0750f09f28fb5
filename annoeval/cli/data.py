"""`annoeval data`: list, prepare, verify and export standard splits, or split your own data."""

import argparse
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annoeval.cli.inputs import print_json
from annoeval.cli.options import add_json, add_reading, add_seed, add_sources, keywords
from annoeval.cli.output import print_notes
from annoeval.errors import InputError

if TYPE_CHECKING:
    from annoeval.datasets import Split
    from annoeval.datasets.sources import Sources

EXAMPLE = """
annoeval data list flickr8k
annoeval data prepare flickr8k --split val,test
annoeval data verify flickr8k
annoeval data export flickr8k --split test --to flickr8k-test.json
annoeval data overlap flickr8k/test flickr30k/karpathy-train
annoeval data split examples/references.json --to parts --parts train=60,test=40
"""

_NAME_HELP = "a data set from `annoeval data list`, or ./card.toml"
_SPLIT_HELP = "SPLIT or SPLIT:CONTENT, such as karpathy-test:tags; repeat it, or use commas"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, run: Callable[..., int], summary: str) -> argparse.ArgumentParser:
        command = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(act=run)
        if name != "split":
            add_sources(command)
        if name != "export":
            add_json(command)
        return command

    command = action("list", _list, "show the data sets, or one's card")
    command.add_argument("name", nargs="?", metavar="NAME", help="such as coco")

    command = action("prepare", _prepare, "download, verify and split a data set")
    command.add_argument("name", metavar="NAME", help=_NAME_HELP)
    command.add_argument("--split", action="append", help=f"{_SPLIT_HELP} (default: all)")
    command.add_argument("--all", action="store_true", help="every content, not just the first")
    _add_images(command, "fetch the images too")

    command = action("verify", _verify, "check a data set's files in the cache")
    command.add_argument("name", metavar="NAME", help=_NAME_HELP)

    command = action("export", _export, "write a split for other tools")
    command.add_argument("name", metavar="NAME", help=_NAME_HELP)
    command.add_argument("--split", action="append", required=True, help=_SPLIT_HELP)
    command.add_argument(
        "--to", required=True, metavar="FILE", help="a .json, .jsonl, .parquet, .npz or folder"
    )
    command.add_argument(
        "--format",
        choices=["coco", "karpathy", "jsonl", "parquet", "npz", "huggingface", "webdataset"],
        help="by default, .json is coco and a folder is huggingface",
    )
    _add_images(command, "fetch the images, and put their paths in a file or them in a folder")

    command = action("overlap", _overlap, "list the photographs that two splits share")
    command.add_argument("first", metavar="NAME/SPLIT", help="such as flickr8k/test")
    command.add_argument("second", metavar="NAME/SPLIT", help="such as flickr30k/karpathy-train")

    command = action("split", _split, "split your own data by image, with a seed")
    command.add_argument("file", metavar="FILE", help="captions, tags or any rows that name images")
    command.add_argument("--to", required=True, metavar="DIR", help="gets a file for each part")
    command.add_argument(
        "--parts",
        default="train=80,val=10,test=10",
        help="names with percentages or fractions (default: %(default)s)",
    )
    add_seed(command)
    add_reading(command, "truth", "grade", layouts=["layout"])
    command.add_argument("--stratify", action="store_true", help="share out each tag evenly")
    command.add_argument("--by-path", action="store_true", help="a/1.jpg is not b/1.jpg")
    command.add_argument("--keep", metavar="DIR", help="an earlier split, whose images stay put")


def _add_images(command: argparse.ArgumentParser, summary: str) -> None:
    command.add_argument("--images", action="store_true", help=summary)
    command.add_argument(
        "--missing",
        choices=["error", "skip"],
        default="error",
        help="what to do if some images are not to be had (default: error)",
    )


def run(args: argparse.Namespace) -> int:
    return int(args.act(args))


def _show(args: argparse.Namespace, key: str, rows: list[dict[str, Any]]) -> None:
    if args.json:
        print_json({key: rows})
    elif rows:
        from tabulate import tabulate

        texts = [i for i, cell in enumerate(rows[0].values()) if isinstance(cell, str)]
        print(tabulate(rows, "keys", "plain", intfmt=",", disable_numparse=texts))


def _note(*notes: str) -> None:
    print_notes(dict.fromkeys(notes))


def _list(args: argparse.Namespace) -> int:
    from annoeval.datasets.card_files import card_paths, load_card

    cards = [load_card(name) for name in ([args.name] if args.name else card_paths())]
    rows = [
        {
            "dataset": card.name,
            "split": name,
            "images": split.images,
            "contents": card.contents_of(name) if args.json else " ".join(card.contents_of(name)),
        }
        for card in cards
        for name, split in card.splits.items()
    ]
    _show(args, "splits", rows)
    if args.name and not args.json:
        card = cards[0]
        sections = {
            card.title: card.description,
            "Contents": "\n".join(
                f"- {name}: {c.about or c.kind}" for name, c in card.contents.items()
            ),
            "Known defects": "\n".join(f"- {defect}" for defect in card.defects),
            "Licence": card.licence,
            "Cite": card.citation,
            "Tested": card.tested,
            "Files and checksums": card.origin or card_paths()[card.name],
        }
        print(*(f"\n{title}:\n{text}" for title, text in sections.items() if text), sep="\n")
    return 0


def _named(args: argparse.Namespace, name: str, typed: list[str] | None) -> list["Split"]:
    from annoeval.datasets import Split
    from annoeval.datasets.card_files import load_card

    card = load_card(name)
    words = [word for each in typed or card.splits for word in each.split(",")]
    chosen = dict.fromkeys(map(card.find_split, words))
    return [Split(card, split, content, args.mirror, args.offline) for split, content in chosen]


def _prepare(args: argparse.Namespace) -> int:
    import msgspec

    from annoeval.datasets import Split

    chosen = _named(args, args.name, args.split)
    sources = chosen[0].sources()
    wanted = [(s, content) for s in chosen for content in s.contents[: None if args.all else 1]]
    rows: list[dict[str, Any]] = []
    notes: list[str] = []
    failed: dict[str, list[str]] = {}
    for whole, content in wanted:
        split = Split(whole.card, whole.name, content, args.mirror, args.offline)
        try:
            measured = msgspec.structs.asdict(split.prepare(sources).measured)
            rows.append({"split": split.name, "content": content, "images": len(split), **measured})
            notes += split.notes
            if args.images and content == whole.content:
                _fetch_images([split], sources, args.missing)
        except InputError as error:
            failed.setdefault(str(error), []).append(f"{split.name}:{content}")
    _show(args, "splits", rows)
    others = dict.fromkeys(content for split in chosen for content in split.contents[1:])
    if others and not args.all and not args.split:
        notes.append(f"also offered, with --all or --split SPLIT:CONTENT: {', '.join(others)}")
    _note(*notes)
    if failed:
        raise InputError("\n".join(f"{', '.join(names)}: {why}" for why, names in failed.items()))
    return 0


def _fetch_images(
    splits: list["Split"], sources: "Sources", missing: str
) -> list[list[Path | None]]:
    """Try for every image of every split before any that is missing stops the command."""
    from annoeval.datasets.images import fetch_images, image_folder

    fetched = [fetch_images(sources, split.name) for split in splits]
    absent = [error for _, error in fetched if error]
    if absent and missing == "error":
        fix = "Give a folder with them or their archive as --mirror, or pass `--missing skip`"
        raise InputError("\n".join([*map(str, absent), f"{fix} to go on without them"]))
    for split, (files, _) in zip(splits, fetched, strict=True):
        count = len(files) - files.count(None)
        _note(f"{count:,} images of {split.name} are in {image_folder(split.card)}")
    _note(*(error.args[0] for error in absent))
    return [files for files, _ in fetched]


def _verify(args: argparse.Namespace) -> int:
    from annoeval.datasets.card_files import load_card
    from annoeval.datasets.verify import verify

    card = load_card(args.name)
    rows = [{"file": str(path), "status": problem or "ok"} for path, problem in verify(card)]
    if not rows:
        raise InputError(
            f"nothing of {card.name} is cached; run `annoeval data prepare {args.name}`"
        )
    _show(args, "files", rows)
    return int(any(row["status"] != "ok" for row in rows))


def _export(args: argparse.Namespace) -> int:
    from annoeval.datasets.export import choose_layout, export

    splits = _named(args, args.name, args.split)
    layout = choose_layout(args.to, args.format)
    _note(*(note for split in splits for note in split.notes))
    images = _fetch_images(splits, splits[0].sources(), args.missing) if args.images else None
    count = export(splits, args.to, layout, images)
    print(f"wrote {count:,} images to {args.to}", file=sys.stderr)
    return 0


def _overlap(args: argparse.Namespace) -> int:
    from annoeval.datasets.overlap import overlap

    sides = []
    for typed in (args.first, args.second):
        named = re.fullmatch(r"(.+\.toml|[^/:]+)[/:]([^,]+)", typed)
        if not named:
            raise InputError(f"write {typed!r} as NAME/SPLIT, such as flickr8k/test")
        sides += _named(args, named[1], [named[2].replace("/", ":")])
    found = overlap(*sides)
    for typed, unknown in zip((args.first, args.second), found.unknown, strict=True):
        if unknown:
            _note(f"{unknown:,} images of {typed} have no {found.by} id, and were not compared")
    if args.json:
        print(json.dumps({"count": len(found.pairs), "by": found.by, "pairs": found.pairs}))
        return 0
    print(f"{len(found.pairs):,} shared photographs, by {found.by} id")
    print(*(f"{ours}\t{theirs}\n" for ours, theirs in found.pairs), sep="", end="")
    return 0


def _split(args: argparse.Namespace) -> int:
    from annoeval.datasets.own import split_file
    from annoeval.datasets.seeded import parse_parts
    from annoeval.io.choices import Choices

    rows = split_file(
        args.file,
        args.to,
        parse_parts(args.parts),
        args.seed,
        choices=Choices.of(keywords(args)),
        by_tags=args.stratify,
        by_path=args.by_path,
        keep=args.keep,
    )
    _show(args, "parts", rows)
    if args.stratify:
        _note(f"after adding images, pass --keep {args.to}, or else these can change parts")
    _note(*(f"{row['part']} got no images" for row in rows if not row["images"]))
    return 0
