"""A home-made BLEU-1, with faults for `annoeval audit --function examples/my_scorer.py:score`."""

from collections import Counter


def score(predictions, references):
    matches = words = 0
    for prediction, its_references in zip(predictions, references, strict=True):
        allowed = Counter()
        for reference in its_references:
            allowed |= Counter(reference.split())
        matches += (Counter(prediction.split()) & allowed).total()
        words += len(prediction.split())
    return {"BLEU-1": matches / words}
