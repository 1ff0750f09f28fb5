"""`pycocoevalcap.cider.cider`"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from annoeval.captions.frequencies import Frequencies
from annoeval.captions.metrics import cider
from annoeval.captions.metrics.cider import Counts, Ngram
from annoeval.compat import inputs
from annoeval.compat.inputs import ORDER, ByImage, Groups, Refused
from annoeval.compat.patches import is_patched


def image_scores(
    candidates: Sequence[str],
    groups: Groups,
    n: int,
    sigma: float,
    idf: Frequencies | None = None,
    name: str = "CIDEr",
) -> np.ndarray:
    if not groups:
        raise Refused("there is no image to score")
    order = min(n, ORDER)
    metric = cider.Cider(idf, order, sigma)
    return metric.scores(inputs.statistics(metric, candidates, groups))[name] * (order / n)


def count_ngrams(text: str) -> defaultdict[Ngram, float]:
    """For callers that set the table or `ref_len` themselves, which the kernel does not take."""
    return defaultdict(int, cider.ngram_counts(text.split()))


def count_documents(
    groups: Iterable[Sequence[Counts]], table: defaultdict[Ngram, float]
) -> defaultdict[Ngram, float]:
    """Add to `table` the number of groups that hold each n-gram."""
    for group in groups:
        for ngram in set().union(*group):
            table[ngram] += 1
    return table


class Cider:
    toolkit_globals: Mapping[str, Any] = {}

    def __init__(self, test: Any = None, refs: Any = None, n: int = 4, sigma: float = 6.0) -> None:
        self._n, self._sigma = n, sigma

    def compute_score(self, gts: ByImage, res: ByImage) -> tuple[np.float64, np.ndarray]:
        candidates, groups = inputs.paired(gts, res)
        theirs = self.toolkit_globals.get("CiderScorer")
        if theirs and is_patched(theirs):
            scorer = theirs(n=self._n, sigma=self._sigma)
            return inputs.filled(scorer, candidates, groups).compute_score()
        scores = image_scores(candidates, groups, self._n, self._sigma)
        return scores.mean(), scores

    def method(self) -> str:
        return "CIDEr"
