"""Options that several commands share."""

import argparse
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from annoeval.errors import InputError
from annoeval.options import CAPTION_OPTIONS, FIELDS, NUMBERS, OPTIONS, PAIRS, READING_OPTIONS

TAG_ROLES = ("prediction", "truth", "score", "rank", "grade")


def add_options(parser: "argparse._ActionsContainer", names: Iterable[str]) -> None:
    """The flags of these of the options that `annoeval.options` declares."""
    for name in names:
        option = OPTIONS[name]
        how: dict[str, Any] = {"metavar": option.metavar, "choices": option.choices}
        if option.written is bool:
            how = {"action": "store_true"}
        elif option.written is int:
            how["type"] = int
        elif option.written == NUMBERS:
            how |= {"type": float, "action": "append"}
        elif option.written == PAIRS:
            how |= {"type": pair, "action": "append"}
        parser.add_argument(flag(name), dest=name, help=option.help, **how)


def flag(name: str) -> str:
    return f"--{OPTIONS[name].flag or name.replace('_', '-')}"


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return name, value


def add_reading(parser: argparse.ArgumentParser, *roles: str, layouts: Sequence[str]) -> None:
    """The options for reading, with a field for the id and for each of these roles."""
    group = parser.add_argument_group(
        "reading", "Needed only if an error asks for them. A field inside another is written a.b."
    )
    add_options(group, [name.replace("-", "_") for name in layouts])
    for role in dict.fromkeys(["id", *roles, "skip"]):
        group.add_argument(f"--{role}-field", metavar="NAME", help=f"the field that {FIELDS[role]}")
    add_options(group, ["separator", "blank"])


def add_caption_options(parser: argparse.ArgumentParser) -> None:
    add_options(parser.add_argument_group("caption scores"), CAPTION_OPTIONS)


def add_tag_options(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    group = parser.add_argument_group("tag scores")
    add_options(group, names)
    group.add_argument("--image-ids", metavar="FILE", help="a matrix's rows, one id on each line")


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of these arguments that have a value."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def keywords(args: argparse.Namespace, names: Collection[str] = ()) -> dict[str, Any]:
    """Those of these options that were given, and of the reading options, as Python takes them."""
    found = {
        name: dict(value) if OPTIONS[name].written == PAIRS else value
        for name, value in given(args, *names, *READING_OPTIONS).items()
    }
    if fields := {role: name for role in FIELDS if (name := getattr(args, f"{role}_field", None))}:
        found["fields"] = fields
    if "images" in names and getattr(args, "image_ids", None):
        if args.images and not Path(args.images).is_dir():
            raise InputError("beside --image-ids, --images must be a folder of images")
        found["images"] = args.image_ids
    return found


def add_actions(parser: argparse.ArgumentParser) -> Callable[..., argparse.ArgumentParser]:
    """Gives a function that adds an action: its name, what `args.act` then is, and its summary."""
    actions = parser.add_subparsers(required=True, metavar="ACTION", prog=parser.prog)

    def add_action(name: str, act: Callable[..., object], summary: str) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        action.set_defaults(act=act)
        return action

    return add_action


def add_metrics(parser: argparse.ArgumentParser, examples: str = "BLEU-4,CIDEr") -> None:
    parser.add_argument("--metrics", metavar="LIST", help=f"the scores, such as {examples}")


def add_predictions(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictions", type=Path, nargs="+", help="a file, or its shards; - reads standard input"
    )


def add_references(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-r",
        "--references",
        type=Path,
        action="append",
        metavar="FILE",
        help="reference captions; FILE#SPLIT reads one split; repeat it for parallel line files",
    )
    add_dataset(parser)


def references(args: argparse.Namespace) -> Any:
    return split_or(args, args.references and one_or_all(args.references), "-r")


def add_truth(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("--truth", metavar="FILE", help=what)
    add_dataset(parser)


def required_truth(args: argparse.Namespace, what: str) -> Any:
    if (truth := split_or(args, args.truth, "--truth")) is None:
        raise InputError(f"give the {what} with --truth FILE, or with --dataset and --split")
    return truth


def one_or_all(paths: list[Path]) -> Path | list[Path]:
    return paths[0] if len(paths) == 1 else paths


def add_json(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, with any scores unscaled")


def add_missing(
    parser: argparse.ArgumentParser,
    what: str = "an image that has no prediction",
    choices: Sequence[str] = ("error", "empty", "skip"),
) -> None:
    told = f"what to do with {what} (default: error)"
    parser.add_argument("--missing", choices=choices, default="error", help=told)


def add_target(parser: argparse.ArgumentParser, metavar: str, what: str) -> None:
    parser.add_argument("--to", type=Path, required=True, metavar=metavar, help=what)


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="the random seed (default: 0)"
    )


def add_sources(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mirror",
        action="append",
        metavar="DIR_OR_URL",
        help="look here first for every download; may be repeated (or set ANNOEVAL_MIRROR)",
    )
    parser.add_argument(
        "--offline",
        action="store_true",
        default=None,
        help="use only the cache and the mirror (or set ANNOEVAL_OFFLINE=1)",
    )


def add_dataset(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dataset", metavar="NAME", help="a data set from `annoeval data list`, or ./card.toml"
    )
    parser.add_argument("--split", help="its split, such as karpathy-test")
    add_sources(parser)


def split_or(args: argparse.Namespace, files: Any, option: str) -> Any:
    """The split that --dataset and --split name, or else the `files` that `option` gave."""
    if args.dataset is None and args.split is None:
        return files
    if files:
        raise InputError(f"give {option} or --dataset, not both")
    if args.dataset is None or args.split is None:
        raise InputError("--dataset and --split go together; `annoeval data list` shows them")
    from annoeval import load_split

    return load_split(args.dataset, args.split, mirror=args.mirror, offline=args.offline)
