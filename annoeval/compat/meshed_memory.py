"""The two classes of the meshed-memory transformer's `evaluation` that its training loop uses.

That name is too common for `install` to claim, so import them from here.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from annoeval.captions.frequencies import count_frequencies
from annoeval.captions.metrics.cider import Counts
from annoeval.compat import inputs, tokenizer
from annoeval.compat.inputs import ByImage
from annoeval.compat.pycider_scorer import CiderScorer
from annoeval.compat.scorers import cider_scores

Texts = str | Sequence[str]


class Cider:
    """CIDEr-D with the interface of the meshed-memory transformer's `evaluation.Cider`.

    Args:
        gts: Tokenized references by image, which fix the document frequencies. Without them, each
            call counts the frequencies in its own references.
        n: The length of the longest n-gram.
        sigma: The width of the Gaussian penalty on a difference in length.

    Example:
        >>> gts = {0: ["a dog runs"], 1: ["a cat sits"]}
        >>> mean, by_image = Cider(gts).compute_score({0: gts[0]}, {0: ["a dog runs"]})
        >>> print(f"{mean:.1f}")
        7.5
    """

    def __init__(self, gts: ByImage | None = None, n: int = 4, sigma: float = 6.0) -> None:
        self._n, self._sigma = n, sigma
        self._groups = [list(group) for group in gts.values()] if gts else []
        self._idf = count_frequencies(inputs.references(self._groups)) if gts else None

    # These two are made on first use. From then on they are the caller's, and decide the scores.

    @cached_property
    def doc_frequency(self) -> Counts | None:
        scorer = inputs.filled(CiderScorer(), [""] * len(self._groups), self._groups)
        scorer.compute_doc_freq()
        return scorer.document_frequency if self._groups else None

    @cached_property
    def ref_len(self) -> float | None:
        return math.log(len(self._groups)) if self._groups else None

    def compute_score(self, gts: ByImage, res: ByImage) -> tuple[np.float64, np.ndarray]:
        """Return the mean score and each image's. `res` has a list of one caption for each."""
        candidates, groups = inputs.paired(gts, res)
        if vars(self).keys().isdisjoint(["doc_frequency", "ref_len"]):
            return cider_scores(candidates, groups, self._n, self._sigma, self._idf)
        if self.doc_frequency is None and self.ref_len is None:
            return cider_scores(candidates, groups, self._n, self._sigma)
        scorer = inputs.filled(CiderScorer(n=self._n, sigma=self._sigma), candidates, groups)
        scores = np.array(scorer.scores_under(self.doc_frequency, self.ref_len))
        return scores.mean(), scores

    def __str__(self) -> str:
        return "CIDEr"


class PTBTokenizer:
    """The tokenizer with the interface of the meshed-memory transformer's `evaluation`.

    Example:
        >>> PTBTokenizer.tokenize(["A dog runs.", "It's a cat!"])
        {0: ['a dog runs'], 1: ["it 's a cat"]}
    """

    punctuations = tokenizer.PUNCTUATIONS.copy()

    @classmethod
    def tokenize(cls, corpus: Mapping[Any, Texts] | Sequence[Texts]) -> dict[Any, list[str]]:
        """Tokenize a dict of lists of captions, a list of such lists, or a list of captions."""
        items = enumerate(corpus) if isinstance(corpus, Sequence) else corpus.items()
        captions = {i: [x] if isinstance(x, str) else x for i, x in items}
        return tokenizer.tokenized(captions, cls.punctuations)
