"""`annoeval baseline`"""

import argparse
import re
from pathlib import Path
from typing import Any

from annoeval.cli import options
from annoeval.cli.output import print_notes
from annoeval.cli.personal import columns_of
from annoeval.errors import InputError
from annoeval.protocols.baselines import METHODS, predict_baseline

EXAMPLE = "annoeval baseline popular --dataset flickr8k --split test --to constant.json"

_LISTED = 50
_LABELS = ("ignore", "graded")
_FILES = ("observed", "train_features", "test_features")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", choices=list(dict.fromkeys(name for names in METHODS.values() for name in names)))
    options.add_target(parser, "FILE", ".json, .jsonl, .csv, .tsv or .parquet; .npz keeps all tags")
    options.add_dataset(parser)
    add(
        "--train-split",
        metavar="SPLIT",
        help="the split to train on (default: the one that goes with --split)",
    )
    add("--task", choices=list(METHODS), help="what to predict (default: what the data set holds)")
    add("--train", metavar="FILE", help="training tags, captions or posts")
    test = parser.add_mutually_exclusive_group().add_argument
    test("--test", metavar="FILE", help="a file like --train, of which only the ids are used")
    test("--image-ids", "--images", metavar="FILE", help="the test images, one id on each line")
    test("--observed", metavar="FILE", help="the test images' known tags, to be completed")
    for side in ("train", "test"):
        add(f"--{side}-features", metavar="FILE", help="a matrix with a row for each image")
    add(
        "--neighbours",
        type=int,
        metavar="K",
        help="how many similar images to use (default: 20, and 100 for sparse)",
    )
    add(
        "--rank",
        type=int,
        metavar="N",
        help="the number of factors (default: 40 for low-rank, 32 for pitf)",
    )
    add("--overall", action="store_true", help="predict everyone's popular tags, not each user's")
    options.add_options(parser, ["language", *_LABELS])
    options.add_seed(parser)
    roles = ("reference", "truth", "grade", "user")
    options.add_reading(parser, *roles, layouts=["reference-layout", "truth-layout"])


def run(args: argparse.Namespace) -> int:
    from annoeval.io.tags import read_names
    from annoeval.io.write import EXTENSIONS, check_output, write_table

    train, test = args.train, args.test
    if args.image_ids:
        test = read_names(args.image_ids, "image")
    test = options.split_or(args, test, "--test or --image-ids")
    if args.dataset and not train:
        train = _training_split(args, test)
    elif args.train_split:
        raise InputError("--train-split goes with --dataset and --split, and without --train")
    tasks = [task for task, names in METHODS.items() if args.name in names]
    if not (args.task or args.dataset or args.observed or len(tasks) == 1):
        raise InputError(f"say what to predict with --task {' or --task '.join(tasks)}")
    task = args.task or (
        test.kind if args.dataset and tasks[1:] and not args.observed else tasks[0]
    )
    inputs = options.given(args, "train", "test", "image_ids", *_FILES).values()
    check_output(args.to, inputs, (*EXTENSIONS, ".npz") if task == "tags" else EXTENSIONS)
    chosen = options.given(args, *_FILES, "neighbours", "rank", "language", "seed", "overall")
    chosen |= options.keywords(args, _LABELS)
    made: Any = predict_baseline(args.name, train, test, task=task, **chosen)
    if task == "tags":
        _write_tags(made, args.to)
    elif task == "personal":
        write_table(columns_of(made), args.to)
    elif isinstance(made, dict):
        write_table({"image_id": list(made), "caption": list(made.values())}, args.to)
    else:
        write_table({"caption": made}, args.to)
    print(f"{args.to}: {args.name} for {len(made):,} {'posts' if task == 'personal' else 'images'}")
    return 0


def _training_split(args: argparse.Namespace, test: Any) -> Any:
    from annoeval import load_split

    usual = re.sub(r"\b(test|val)", "train", test.name)
    if test.name == "test" and "trainval" in test.card.splits:  # As in VOC.
        usual = "trainval"
    name = args.train_split or usual
    if name == test.name or name.partition(":")[0] not in test.card.splits:
        raise InputError(f"name a split other than {test.name} to train on, with --train-split")
    if ":" in args.split and ":" not in name:
        name += f":{test.content}"
    return load_split(args.dataset, name, mirror=args.mirror, offline=args.offline)


def _write_tags(made: Any, path: Path) -> None:
    import numpy as np

    from annoeval.io.write import output_file, write_table

    ids: dict[str, Any] = {} if made.positional else {"image_id": made.ids}
    if path.suffix.lower() == ".npz":
        names = ids | ({} if isinstance(made.vocabulary, range) else {"tags": made.vocabulary})
        with output_file(path) as staged, staged.open("wb") as file:
            np.savez(file, scores=made.values, **names)
        return
    best = np.argsort(-made.values, axis=1, kind="stable")[:, :_LISTED]
    tags, scores = np.array(made.vocabulary, object)[best], np.take_along_axis(made.values, best, 1)
    write_table(ids | {"tags": tags.tolist(), "scores": scores.tolist()}, path)
    if len(made.vocabulary) > _LISTED:
        print_notes([f"{path} has each image's best {_LISTED} tags; for MAP, write all to a .npz"])
