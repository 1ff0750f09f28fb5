"""`data export` and `data split`, on files a little larger than COCO's and NUS-WIDE's."""

import json
from functools import partial

import numpy as np

from benchmarks.case import Case, command
from benchmarks.inputs import SCRATCH, made, spliced, tag_matrices

CAPTIONED, TAGGED = 200_000, 107_859
CARD = """
contents.{kind} = {{ kind = "{kind}" }}
splits.train = {{ images = {images}, lists = ["{file}"] }}
files."{file}" = {{ format = "{layout}" }}
"""


def captions(ending="json"):
    return spliced(CAPTIONED, ending=ending)[1]


def tags():
    def write(path):
        truth = np.load(tag_matrices(TAGGED, 81)[1])
        rows = ([f"tag{column}" for column in np.flatnonzero(row)] for row in truth)
        path.write_text(json.dumps({f"{image}.jpg": row for image, row in enumerate(rows)}))

    return made(f"{TAGGED}x81-tags.json", write)


def card(kind):
    file, images, layout = {
        "captions": (captions, CAPTIONED, "coco-captions"),
        "tags": (tags, TAGGED, "tags-by-name"),
    }[kind]
    text = CARD.format(kind=kind, images=images, file=file().name, layout=layout)
    return made(f"{kind}-card.toml", lambda path: path.write_text(text))


def export(kind, layout):
    to = SCRATCH / f"export-{kind}-{layout}"
    words = card(kind), "--split", "train", "--format", layout, "--to", to
    return Case(command("data", "export", *words))


def split(file, *words):
    to = SCRATCH / f"parts-{file().name}{''.join(words)}"
    return Case(command("data", "split", file(), "--to", to, *words))


LAYOUTS = {
    "captions": ["coco", "karpathy", "jsonl", "parquet", "npz", "huggingface", "webdataset"],
    "tags": ["coco", "parquet", "npz"],
}
CASES = {
    **{
        f"export {kind} as {layout}": partial(export, kind, layout)
        for kind, layouts in LAYOUTS.items()
        for layout in layouts
    },
    "split captions in COCO's layout": partial(split, captions),
    "split captions in CSV": partial(split, partial(captions, "csv")),
    "split tags": partial(split, tags),
    "split tags, stratified": partial(split, tags, "--stratify"),
}
