"""`annoeval data`: list, prepare, verify and export standard splits, or split your own data."""

import argparse
import json
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from annoeval.cli.inputs import print_json
from annoeval.cli.options import add_actions, add_json, add_reading, add_seed, add_sources, keywords
from annoeval.cli.output import print_notes
from annoeval.errors import InputError

if TYPE_CHECKING:
    from annoeval.datasets import Split
    from annoeval.datasets.images import Files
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
    add_action = add_actions(parser)

    def action(name: str, run: Callable[..., int], summary: str) -> argparse.ArgumentParser:
        command = add_action(name, run, summary)
        if name in ("prepare", "verify", "export"):
            command.add_argument("name", metavar="NAME", help=_NAME_HELP)
        if name != "split":
            add_sources(command)
        if name != "export":
            add_json(command)
        return command

    command = action("list", _list, "show the data sets, or one's card")
    command.add_argument("name", nargs="?", metavar="NAME", help="such as coco")

    command = action("prepare", _prepare, "download, verify and split a data set")
    command.add_argument("--split", action="append", help=f"{_SPLIT_HELP} (default: all)")
    command.add_argument("--all", action="store_true", help="every content, not just the first")
    _add_images(command, "fetch the images too")

    action("verify", _verify, "check a data set's files in the cache")

    command = action("export", _export, "write a split for other tools")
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
    command.add_argument("--to", required=True, metavar="DIR", help="the folder for the parts")
    command.add_argument(
        "--parts",
        default="train=80,val=10,test=10",
        help="names with percentages or fractions (default: %(default)s)",
    )
    add_seed(command)
    add_reading(command, "truth", "grade", layouts=["layout"])
    command.add_argument(
        "--stratify", action="store_true", help="divide each tag's images by the same shares"
    )
    command.add_argument(
        "--by-path",
        action="store_true",
        help="use whole paths as ids, so that a/1.jpg and b/1.jpg are two images",
    )
    command.add_argument(
        "--keep", metavar="DIR", help="an earlier split, whose images keep their parts"
    )


def _add_images(command: argparse.ArgumentParser, summary: str) -> None:
    command.add_argument("--images", action="store_true", help=summary)
    command.add_argument(
        "--missing",
        choices=["error", "skip"],
        default="error",
        help="what to do if some images are unavailable (default: error)",
    )


def run(args: argparse.Namespace) -> int:
    return int(args.act(args))


def _show(args: argparse.Namespace, key: str, rows: Sequence[Mapping[str, object]]) -> None:
    if args.json:
        print_json({key: rows})
    elif rows:
        from tabulate import tabulate

        texts = [i for i, cell in enumerate(rows[0].values()) if isinstance(cell, str)]
        print(tabulate(rows, "keys", "plain", intfmt=",", disable_numparse=texts))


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
    from msgspec.structs import asdict

    chosen = _named(args, args.name, args.split)
    sources = chosen[0].sources()
    rows = []
    notes: list[str] = []
    failed: dict[str, list[str]] = {}
    for split in chosen:
        for content in split.contents if args.all else [split.content]:
            try:
                header = split.of_content(content).prepare(sources).header
                row = {"split": split.name, "content": content, "images": len(split)}
                rows.append(row | asdict(header.measured))
                notes += header.notes()
                if args.images and content == split.content:
                    _fetch_images([split], sources, args.missing)
            except InputError as error:
                failed.setdefault(str(error), []).append(f"{split.name}:{content}")
    _show(args, "splits", rows)
    others = dict.fromkeys(content for split in chosen for content in split.contents[1:])
    if others and not args.all and not args.split:
        notes.append(f"also offered, with --all or --split SPLIT:CONTENT: {', '.join(others)}")
    print_notes(dict.fromkeys(notes))
    if failed:
        raise InputError("\n".join(f"{', '.join(names)}: {why}" for why, names in failed.items()))
    return 0


def _fetch_images(splits: list["Split"], sources: "Sources", missing: str) -> list["Files"]:
    from annoeval.datasets.images import fetch_images, image_folder

    files, notes = fetch_images(sources, [split.name for split in splits], missing)
    for split, own in zip(splits, files, strict=True):
        count = len(own) - own.count(None)
        print_notes([f"{count:,} images of {split.name} are in {image_folder(split.card)}"])
    print_notes(notes)
    return files


def _verify(args: argparse.Namespace) -> int:
    from annoeval.datasets import prepared
    from annoeval.datasets.card_files import load_card
    from annoeval.store.fetch import cached_copies, digest

    card, again = load_card(args.name), f"annoeval data prepare {args.name}"
    statuses = {
        path: "ok" if digest(path) == path.parent.name else "its checksum has changed; delete it"
        for path in dict.fromkeys(p for file in card.files.values() for p in cached_copies(file))
    }
    for split in card.splits:
        for content in card.contents_of(split):
            if (path := prepared.path_of(card, split, content)).exists():
                damaged = f"damaged or out of date; run `{again} --split {split}:{content}`"
                statuses[path] = "ok" if prepared.read(card, split, content) else damaged
    if not statuses:
        raise InputError(f"nothing of {card.name} is cached; run `{again}`")
    _show(args, "files", [{"file": str(path), "status": said} for path, said in statuses.items()])
    return int(any(status != "ok" for status in statuses.values()))


def _export(args: argparse.Namespace) -> int:
    from annoeval.datasets.export import choose_layout, export

    splits = _named(args, args.name, args.split)
    layout = choose_layout(args.to, args.format)
    print_notes(dict.fromkeys(note for split in splits for note in split.notes))
    files = _fetch_images(splits, splits[0].sources(), args.missing) if args.images else None
    count = export(splits, Path(args.to), layout, files)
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
            note = f"{unknown:,} images of {typed} have no {found.by} id, and were not compared"
            print_notes([note])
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
        print_notes([f"after adding images, pass --keep {args.to}, or else these can change parts"])
    print_notes(f"{row['part']} got no images" for row in rows if not row["images"])
    return 0
