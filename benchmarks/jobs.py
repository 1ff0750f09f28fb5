"""Work to time inside a process: `python -m benchmarks.jobs JOB ARGUMENT...`.

A job does its setup and returns a step, whose median time is printed. A job that returns nothing
is timed as a whole process.
"""

import itertools
import json
import statistics
import sys
import time
from pathlib import Path


def read(predictions, references):
    """Lists in the references' order: a caption, and a list of captions, for each image."""
    coco, groups = json.loads(Path(references).read_bytes()), {}
    for row in coco["annotations"]:
        groups.setdefault(row["image_id"], []).append(row["caption"])
    found = {row["image_id"]: row["caption"] for row in json.loads(Path(predictions).read_bytes())}
    ids = [image["id"] for image in coco["images"]]
    return [found[image] for image in ids], [groups[image] for image in ids]


def toolkit(*files):
    from conformance.toolkit import toolkit_scores

    toolkit_scores(*read(*files))


def python(predictions, references, profile="coco"):
    from annoeval import score_captions

    pair = read(predictions, references)
    return lambda: score_captions(*pair, profile=profile)


def prepared(predictions, references, profile="coco"):
    from annoeval import CaptionScorer

    captions, groups = read(predictions, references)
    scorer = CaptionScorer(groups, profile=profile)
    return lambda: scorer.score(captions)


def toolkit_metric(predictions, references, name):
    from importlib import import_module

    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    def tokens(groups):
        records = [[{"caption": text} for text in group] for group in groups]
        return PTBTokenizer().tokenize(dict(enumerate(records)))

    captions, groups = read(predictions, references)
    module = name.removesuffix("-L").lower()
    scorer = getattr(import_module(f"pycocoevalcap.{module}.{module}"), module.capitalize())()
    scorer.compute_score(tokens(groups), tokens([text] for text in captions))


def audited(captions, groups):
    """A scorer for `annoeval audit` that adds little time of its own."""
    from annoeval import score_captions

    return dict(score_captions(captions, groups))


def whole(name, *arguments):
    """Another job's setup and one step, so that it is timed as a whole process."""
    globals()[name](*arguments)()


def sacrebleu(*files):
    from sacrebleu.metrics import BLEU

    captions, groups = read(*files)
    streams = list(itertools.zip_longest(*groups))
    return lambda: BLEU().corpus_score(captions, streams)


def bleuscore(*files):
    from bleuscore import compute

    captions, groups = read(*files)
    return lambda: compute(groups, captions, ref_len_method="closest")


def rouge(module, *files):
    from importlib import import_module

    scorer = import_module(f"{module}.rouge_scorer").RougeScorer(["rouge1", "rouge2", "rougeL"])
    captions, groups = read(*files)
    return lambda: list(map(scorer.score_multi, groups, captions))


def nltk(*files):
    from nltk import word_tokenize
    from nltk.translate import bleu_score, meteor_score

    captions, groups = read(*files)

    def step():
        ours = [word_tokenize(caption, preserve_line=True) for caption in captions]
        theirs = [[word_tokenize(text, preserve_line=True) for text in group] for group in groups]
        bleu_score.corpus_bleu(theirs, ours)
        list(map(meteor_score.meteor_score, theirs, ours))

    return step


def tags(*files):
    import numpy as np

    from annoeval import score_tags

    scores, truth = map(np.load, files)
    return lambda: score_tags(scores, truth, ["MAP", "NDCG@5"])


def sklearn(*files):
    import numpy as np
    from sklearn.metrics import average_precision_score, ndcg_score

    scores, truth = map(np.load, files)
    return lambda: (
        average_precision_score(truth, scores),
        ndcg_score(truth, scores, k=5, ignore_ties=True),
    )


def split(name, part):
    from annoeval import load_split

    return lambda: load_split(name, part).as_captions()


def retrieval(path):
    import numpy as np

    from annoeval import score_retrieval

    matrix = np.load(path)
    return lambda: score_retrieval(matrix)


def timings(step):
    """The first step's time, and the median of a second's worth after it, if it can be repeated."""
    times = []
    while sum(times) < 1 or (len(times) < 4 and sum(times) < 5):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return times[0], statistics.median(times[1:] or times)


if __name__ == "__main__":
    if step := globals()[sys.argv[1]](*sys.argv[2:]):
        print("first={}\nseconds={}".format(*timings(step)))
