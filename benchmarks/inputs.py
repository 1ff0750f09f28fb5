"""Benchmark inputs, made on first use. Captions are spliced from Flickr30K's, so they are new."""

import json
import os
import random
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import tomlkit

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("ANNOEVAL_TEST_DATA", ROOT.parent / "shared" / "data"))
SCRATCH = Path(tempfile.gettempdir()) / "annoeval-benchmarks"
FIRST_RELEASE = "98e37ff"

COCO = DATA / "captions" / "coco-test"
PURET = COCO / "puret.json", COCO / "references.json"


def made(name, write):
    from annoeval.store.files import whole_file

    if not (SCRATCH / name).exists():
        with whole_file(SCRATCH / name) as staged:
            write(staged)
    return SCRATCH / name


def write_captions(path, ids, texts, references):
    import pandas as pd

    frame = pd.DataFrame({"image_id": ids, "caption": texts})
    if path.suffix == ".json" and references:
        images = json.dumps([{"id": image} for image in dict.fromkeys(ids)])
        path.write_text(f'{{"images": {images}, "annotations": {frame.to_json(orient="records")}}}')
    elif path.suffix in (".json", ".jsonl", ".gz"):
        frame.to_json(path, orient="records", lines=path.suffix != ".json")
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    else:
        frame.to_csv(path, index=False, sep="\t" if path.suffix == ".tsv" else ",")


def caption_files(name, ending, groups):
    """Predictions and references. `groups()` gives each image's prediction, then its references."""
    groups = cache(groups)

    def writer(part, references):
        def write(path):
            ids = [image for image, group in enumerate(groups()) for _ in group[part]]
            write_captions(path, ids, [t for group in groups() for t in group[part]], references)

        return write

    return (
        made(f"{name}-predictions.{ending}", writer(slice(1), False)),
        made(f"{name}-references.{ending}", writer(slice(1, None), True)),
    )


def spliced(images, words=10, references=5, ending="json"):
    """An image's captions join five-word runs from the captions of the same few photographs."""

    def groups():
        from annoeval import load_split

        split = load_split("flickr30k", "karpathy-train", mirror=str(DATA), offline=True)
        photos = [[t.split() for t in g] for g in split.as_captions().to_dict().values()]
        rng = random.Random(images)

        def caption(sources):
            runs = []
            for number, photo in enumerate(sources):
                text = rng.choice(photo)
                start = rng.randrange(max(len(text) - 4, 1)) if number else 0
                runs += text[start : start + 5]
            return " ".join(runs).removesuffix(" .") + "."

        chosen = (rng.choices(photos, k=words // 5) for _ in range(images))
        return [[caption(sources) for _ in range(references + 1)] for sources in chosen]

    return caption_files(f"{images}x{references}x{words}", ending, groups)


def long_answers():
    """Two models' descriptions of about 100 words, paired by position."""

    def groups():
        paths = (DATA / f"captions/long/{name}.jsonl" for name in ("llava-1.5", "instructblip"))
        columns = ([json.loads(line)["caption"] for line in path.open("rb")] for path in paths)
        return list(zip(*columns, strict=True))

    return caption_files("long", "json", groups)


def tag_matrices(images, tags, system=0):
    """Scores and truth, with about 2.5 true tags an image and a long tail of rare tags."""

    def write(path, scores):
        shares = 1 / np.arange(1, tags + 1)
        shares *= 2.5 / shares.sum()
        out = np.lib.format.open_memmap(path, "w+", "f4" if scores else "i1", (images, tags))
        labels, noise = np.random.default_rng(0), np.random.default_rng(system + 1)
        for block in np.array_split(out, images // 2000 + 1):
            block[:] = labels.random(block.shape) < shares
            if scores:
                block[:] = 1.5 * block + noise.normal(-3, 1, block.shape)
        out.flush()

    return (
        made(f"{images}x{tags}-scores{system}.npy", lambda path: write(path, True)),
        made(f"{images}x{tags}-truth.npy", lambda path: write(path, False)),
    )


def similarities():
    rng = np.random.default_rng(0)
    return made("similarities.npy", lambda p: np.save(p, rng.random((5000, 25000), np.float32)))


def check_file():
    paths = dict(zip(("predictions", "references"), map(str, PURET), strict=True))
    case = {"name": "COCO test", **paths, "minimum": {"BLEU-4": 0.3, "METEOR": 0.2, "CIDEr": 1}}
    return made("check.toml", lambda path: path.write_text(tomlkit.dumps({"case": [case]})))


def first_release():
    """The command of release 0.1.0, from this repository's history, with its kernels compiled."""
    folder = SCRATCH / FIRST_RELEASE
    if not folder.exists():
        subprocess.run(["git", "clone", "-q", ROOT, folder], check=True)
        subprocess.run(["git", "-C", folder, "checkout", "-q", FIRST_RELEASE], check=True)
    command = "/usr/bin/env", "-C", folder, f"PYTHONPATH={folder}", sys.executable, "-m", "annoeval"
    subprocess.run(
        [*command, "captions", PURET[0], "-r", PURET[1]], check=True, capture_output=True
    )
    return command
