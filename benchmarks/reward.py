"""A reward step as training meets it: `python -m benchmarks.reward JOB ARGUMENT...`.

A model's own work between two steps leaves the processor's caches cold, which a loop of steps alone
would hide. A job does its setup and returns a step, whose median time is printed.
"""

import itertools
import statistics
import sys
import time
from functools import partial

import numpy as np

from benchmarks.jobs import read

BATCH = 60
STEPS = 200
WIDTH = 20  # Of a padded row of token ids.
WEIGHTS = {
    "cider": {"CIDEr": 1},
    "bleu-rouge": {"CIDEr": 1, "BLEU-4": 0.5, "ROUGE-L": 0.5},
    "all": {"CIDEr": 1, "BLEU-4": 0.5, "ROUGE-L": 0.5, "METEOR": 0.5},
}


def batches(candidates):
    """Each step's image ids and candidates. Consecutive steps share no image."""
    starts = range(0, len(candidates) - BATCH, BATCH)
    steps = [(list(range(i, i + BATCH)), candidates[i : i + BATCH]) for i in starts]
    return itertools.cycle(steps)


def written(*files):
    """Candidates as a language model writes them, with a capital and a full stop."""
    captions, groups = read(*files)
    return [f"{caption.capitalize()}." for caption in captions], groups


def words(*files):
    from annoeval import tokenize

    captions, groups = written(*files)
    return tokenize(captions), [tokenize(group) for group in groups]


def ids(*files):
    """Candidates are rows of a padded array, as a decoder gives them."""
    from annoeval import CiderReward

    captions, groups = words(*files)
    vocabulary = {word for texts in [captions, *groups] for text in texts for word in text}
    number = {word: number for number, word in enumerate(sorted(vocabulary), 1)}
    rows = np.zeros((len(captions), WIDTH), np.int64)
    for row, caption in zip(rows, captions, strict=True):
        row[: len(caption)] = [number[word] for word in caption[:WIDTH]]
    references = [[[number[word] for word in text] for text in group] for group in groups]
    reward, steps = CiderReward(references, end_token=0), batches(rows)
    return lambda: reward(*next(steps))


def text(predictions, references, weights="cider"):
    from annoeval import CiderReward

    captions, groups = written(predictions, references)
    reward = CiderReward(dict(enumerate(groups)), weights=WEIGHTS[weights])
    steps = batches(captions)
    return lambda: reward(*next(steps))


def toolkit(predictions, references, weights="cider"):
    """The same metrics, on captions that were tokenized beforehand. METEOR's jar stays running."""
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.meteor.meteor import Meteor
    from pycocoevalcap.rouge.rouge import Rouge

    makers = {
        "CIDEr": lambda: Cider().compute_score,
        "BLEU-4": lambda: partial(Bleu(4).compute_score, verbose=0),
        "ROUGE-L": lambda: Rouge().compute_score,
        "METEOR": lambda: Meteor().compute_score,
    }
    scorers = [makers[name]() for name in WEIGHTS[weights]]
    captions, groups = words(predictions, references)
    groups = [list(map(" ".join, group)) for group in groups]
    steps = batches(list(map(" ".join, captions)))

    def step():
        images, candidates = next(steps)
        results = {image: [caption] for image, caption in zip(images, candidates, strict=True)}
        for scorer in scorers:
            scorer({image: groups[image] for image in images}, results)

    return step


def timings(step, steps=STEPS):
    """The first step's time, and the median of all.

    Between steps come a product of two 1 MB matrices and a sweep over 64 MB, both untimed.
    """
    matrix, memory = np.ones((512, 512), np.float32), np.zeros(1 << 23)
    times = []
    for _ in range(steps):
        matrix @ matrix
        memory += 1
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return times[0], statistics.median(times)


if __name__ == "__main__":
    print("first={}\nseconds={}".format(*timings(globals()[sys.argv[1]](*sys.argv[2:]))))
