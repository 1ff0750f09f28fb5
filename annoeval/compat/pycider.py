"""`pyciderevalcap`: CIDEr under a stored table, for lists of candidates whose ids may repeat."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from annoeval.captions.metrics.cider import SIGMA
from annoeval.compat import inputs, tokenizer
from annoeval.compat.inputs import ByImage, Groups
from annoeval.compat.patches import is_patched
from annoeval.compat.pycider_scorer import CiderScorer, PlainScorer, stored_table
from annoeval.compat.scorers import cider_scores

PUNCTUATIONS = tokenizer.PUNCTUATIONS
STANFORD_CORENLP_3_4_1_JAR = tokenizer.STANFORD_CORENLP_3_4_1_JAR

Results = Sequence[Mapping[str, Any]]


class CiderD:
    toolkit_globals: Mapping[str, Any] = {"CiderScorer": CiderScorer}
    _name, _method = "CIDEr", "CIDEr-D"

    def __init__(self, n: int = 4, sigma: float = 6.0, df: str | Path = "corpus") -> None:
        self._n, self._sigma, self._df = n, sigma, df  # The original never uses `sigma` either.
        self._idf = stored_table(df)

    @cached_property
    def cider_scorer(self) -> Any:
        """Made on first use. From then on it is the caller's to change, and gives the scores."""
        return self.toolkit_globals["CiderScorer"](n=self._n, df_mode=self._df)

    def compute_score(self, gts: ByImage, res: Results) -> tuple[np.float64, np.ndarray]:
        images = [row["image_id"] for row in res]
        candidates = inputs.only([row["caption"] for row in res], images)
        groups = inputs.listed([gts[image] for image in images], images)
        if "cider_scorer" in vars(self) or is_patched(self.toolkit_globals["CiderScorer"]):
            self.cider_scorer.clear()
            return inputs.filled(self.cider_scorer, candidates, groups).compute_score()
        return cider_scores(candidates, groups, self._n, SIGMA, self._idf, self._name)

    def method(self) -> str:
        return self._method

    # The last two need the scorer of ruotianluo/cider's branch `self_cider`.

    def my_self_cider(self, res: Groups) -> list[np.ndarray]:
        return list(map(self.cider_scorer.my_get_self_cider, res))

    def my_compute_score(
        self, gts: Groups, res: Groups, avg_refs: bool = True
    ) -> tuple[np.float64, np.ndarray]:
        """The original averages over the references whatever `avg_refs` is."""
        pairs = map(self.cider_scorer.my_get_cider, gts, res)
        scores = np.array([matrix.mean(axis=1) for matrix in pairs])
        return scores.mean(), scores


class Cider(CiderD):
    toolkit_globals: Mapping[str, Any] = {"CiderScorer": PlainScorer}
    _name, _method = "CIDEr-plain", "CIDEr"

    def __init__(self, n: int = 4, df: str | Path = "corpus") -> None:
        super().__init__(n, df=df)


class PTBTokenizer(tokenizer.PTBTokenizer):
    def __init__(self, _source: str = "gts") -> None:
        self.source = _source

    def tokenize(self, captions_for_image: Any) -> Any:
        if self.source == "gts":
            return super().tokenize(captions_for_image)
        rows = list(captions_for_image)
        captions = super().tokenize({position: [row] for position, row in enumerate(rows)})
        return [{"image_id": row["image_id"], "caption": captions[i]} for i, row in enumerate(rows)]


class CIDErEvalCap:
    toolkit_globals: Mapping[str, Any] = {
        part.__name__: part for part in (PTBTokenizer, Cider, CiderD)
    }

    def __init__(self, gts: Any, res: Results, df: str | Path) -> None:
        tokenizer_for = self.toolkit_globals["PTBTokenizer"]
        self.gts, self.res = tokenizer_for("gts").tokenize(gts), tokenizer_for("res").tokenize(res)
        self.df = df

    def evaluate(self) -> dict[str, list[np.float64]]:
        parts = self.toolkit_globals
        scorers = {"CIDEr": parts["Cider"](df=self.df), "CIDErD": parts["CiderD"](df=self.df)}
        return {name: list(s.compute_score(self.gts, self.res)[1]) for name, s in scorers.items()}
