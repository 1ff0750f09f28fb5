"""`pyciderevalcap`'s scorers, for where the package is absent or is written for Python 2.

There are two packages of that name. In ruotianluo/cider the constructor takes `df_mode`. In
vrama91/cider, `compute_score` and `compute_cider` do. One class serves both.
"""

import copy
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from annoeval.captions.frequencies import Frequencies
from annoeval.captions.idf_file import COCO_VAL_IMAGES, load_idf
from annoeval.captions.metrics.cider import Counts, Ngram, image_cider, ngram_counts
from annoeval.captions.pickled_idf import unpickle
from annoeval.compat.inputs import Refused


def stored_table(df: str | Path) -> Frequencies | None:
    """`df` is "corpus", the name of a pickle in `data/`, or a path."""
    return None if df == "corpus" else load_idf(_find(df))


def _find(df: str | Path) -> Path:
    places = [Path("data", f"{df}.p"), Path(df), Path("data", df)]
    return next((path for path in places if path.is_file()), places[0])


class CiderScorer:
    _clips = True

    def __init__(self, *arguments: Any, **options: Any) -> None:
        starts_with_captions = len(arguments) > 1 and isinstance(arguments[1], list | tuple)
        if starts_with_captions:
            arguments = ("corpus", *arguments)
        self._set_up(*arguments, **options)

    def _set_up(
        self,
        df_mode: str | Path = "corpus",
        test: str | None = None,
        refs: Sequence[str] | None = None,
        n: int = 4,
        sigma: float = 6.0,
    ) -> None:
        self.df_mode, self.n, self.sigma = df_mode, n, sigma
        self.document_frequency: defaultdict[Ngram, float] = defaultdict(float)
        self.ref_len: float | None = None  # the logarithm of the number of images
        if stored := stored_table(df_mode):
            self.ref_len = math.log(stored.documents)
            rows, counts = stored.rows()
            for row, count in zip(rows.tolist(), counts.tolist(), strict=True):
                ngram = tuple(stored.words[word] for word in row if word >= 0)
                self.document_frequency[ngram] = count
        self.clear()
        self.cook_append(test, refs)

    def clear(self) -> None:
        self.crefs: list[list[Counts]] = []
        self.ctest: list[Counts | None] = []

    def cook_append(self, test: str | None, refs: Sequence[str] | None) -> None:
        if refs is not None:
            self.crefs.append([_counts(text) for text in refs])
            self.ctest.append(None if test is None else _counts(test))

    def __iadd__(self, other: "CiderScorer | tuple[str, Sequence[str]]") -> "CiderScorer":
        if isinstance(other, tuple):
            self.cook_append(*other)
        else:
            self.crefs += other.crefs
            self.ctest += other.ctest
        return self

    def copy_empty(self) -> "CiderScorer":
        empty = copy.copy(self)
        empty.clear()
        if self.df_mode == "corpus":
            empty.document_frequency = defaultdict(float)
        return empty

    def copy(self) -> "CiderScorer":
        return self.copy_empty().__iadd__(self)

    def size(self) -> int:
        return len(self.crefs)

    def compute_doc_freq(self) -> None:
        for group in self.crefs:
            for ngram in set().union(*group):
                self.document_frequency[ngram] += 1

    def compute_cider(self, df_mode: str | None = None) -> list[np.float64]:
        if (df_mode or self.df_mode) == "corpus":
            self.ref_len = math.log(self.size())
        elif df_mode == "coco-val-df":
            self.ref_len = math.log(COCO_VAL_IMAGES)
        return self.scores_under(self.document_frequency, self.ref_len)

    def scores_under(self, table: Counts | None, ref_len: float | None) -> list[np.float64]:
        if table is None or ref_len is None:
            raise Refused("set both the table and ref_len, the logarithm of its number of images")
        settings = table, ref_len, self.n, self.sigma if self._clips else None
        scores = []
        for candidate, references in zip(self.ctest, self.crefs, strict=True):
            if candidate is None:
                raise Refused("an image was added without a candidate")
            scores.append(np.float64(image_cider(candidate, references, *settings)))
        return scores

    def compute_score(
        self, df_mode: str | None = None, option: object = None, verbose: int = 0
    ) -> tuple[np.float64, np.ndarray]:
        if not self.crefs:
            raise Refused("there is no image to score")
        if (df_mode or self.df_mode) == "corpus":
            if df_mode is None:  # ruotianluo's counts afresh, and vrama91's adds to the table.
                self.document_frequency = defaultdict(float)
            self.compute_doc_freq()
            if max(self.document_frequency.values(), default=0) > self.size():
                raise Refused("a document frequency is above the number of images: counted twice?")
        elif df_mode is not None:
            self.document_frequency = _bare_table(_find(df_mode))
        scores = np.array(self.compute_cider(df_mode))
        return scores.mean(), scores


class PlainScorer(CiderScorer):
    _clips = False


def _counts(text: str) -> Counts:
    return defaultdict(int, ngram_counts(text.split()))


def _bare_table(path: Path) -> defaultdict[Ngram, float]:
    """vrama91's pickles hold no number of images, without which `load_idf` refuses them."""
    table = unpickle(path.read_bytes())
    return defaultdict(float, table.get("document_frequency", table))
