"""`pycocoevalcap.rouge`"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from annoeval.captions.metrics.rouge import BETA, RougeL, f_measure, lcs_length
from annoeval.compat import inputs
from annoeval.compat.inputs import ByImage, Groups
from annoeval.compat.patches import is_overridden


def my_lcs(string: Sequence[str], sub: Sequence[str]) -> int:
    return lcs_length(string, sub)


class Rouge:
    toolkit_globals: Mapping[str, Any] = {"my_lcs": my_lcs}

    def __init__(self) -> None:
        self.beta = BETA

    def calc_score(self, candidate: Sequence[str], refs: Sequence[str]) -> float:
        return float(self._scores(*inputs.paired({0: refs}, {0: candidate}))[0])

    def compute_score(self, gts: ByImage, res: ByImage) -> tuple[np.float64, np.ndarray]:
        candidates, groups = inputs.paired(gts, res)
        if is_overridden(self.calc_score):
            scores = np.array([self.calc_score(res[image], gts[image]) for image in gts])
        else:
            scores = self._scores(candidates, groups)
        return scores.mean(), scores

    def method(self) -> str:
        return "Rouge"

    def _scores(self, candidates: Sequence[str], groups: Groups) -> np.ndarray:
        if self.toolkit_globals["my_lcs"] is not my_lcs:
            return np.array(list(map(self._score_by_callers_lcs, candidates, groups)))
        rows = inputs.statistics(RougeL(self.beta), candidates, groups, True)
        return RougeL().scores(rows)["ROUGE-L"]

    def _score_by_callers_lcs(self, candidate: str, group: Sequence[str]) -> float:
        words, references = candidate.split(" "), [text.split(" ") for text in group]
        common = np.array([self.toolkit_globals["my_lcs"](each, words) for each in references])
        recalls = common / list(map(len, references))
        return float(f_measure(common.max() / len(words), recalls.max(), self.beta))
