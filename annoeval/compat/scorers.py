"""pycocoevalcap's `Bleu`, `Rouge`, `Cider` and `Spice`.

Each takes our fast way, unless the caller has changed code that the toolkit's way would run.
"""

# ruff: noqa: T201 - a drop-in prints what the toolkit prints

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from annoeval.captions.frequencies import Frequencies
from annoeval.captions.metrics import bleu, cider
from annoeval.captions.metrics.rouge import BETA, RougeL, f_measure, lcs_length
from annoeval.compat import inputs
from annoeval.compat.inputs import ByImage, Groups
from annoeval.compat.patches import is_overridden, is_patched

if TYPE_CHECKING:
    from annoeval.captions.metrics.spice.program import Evaluation, Program


class Bleu:
    toolkit_globals: Mapping[str, Any] = {}

    def __init__(self, n: int = 4) -> None:
        self._n = n

    def compute_score(
        self, gts: ByImage, res: ByImage, verbose: int = 1
    ) -> tuple[list[float], list[list[float]]]:
        candidates, groups = inputs.paired(gts, res)
        theirs = self.toolkit_globals.get("BleuScorer")
        if theirs and (is_patched(theirs) or verbose > 1):  # It then prints each image's counts.
            scorer = inputs.filled(theirs(n=self._n), candidates, groups)
            return scorer.compute_score(option="closest", verbose=verbose)
        metric = bleu.Bleu(self._n)
        rows = inputs.statistics(metric, candidates, groups)
        total = rows.sum(axis=0)
        if verbose > 0:
            length, closest = total[:2].astype(int).tolist()
            correct, guess = total[2:].astype(int).reshape(2, -1).tolist()
            print({"testlen": length, "reflen": closest, "guess": guess, "correct": correct})
            print("ratio:", (length + bleu.TINY) / (closest + bleu.SMALL))
        scores = metric.scores(np.vstack([rows, total]))
        each = [scores[f"BLEU-{n}"].tolist() for n in range(1, self._n + 1)]
        return [values.pop() for values in each], each

    def method(self) -> str:
        return "Bleu"


def my_lcs(string: Sequence[str], sub: Sequence[str]) -> int:
    return lcs_length(string, sub)


class Rouge:
    toolkit_globals: Mapping[str, Any] = {"my_lcs": my_lcs}

    def __init__(self) -> None:
        self.beta = BETA

    def calc_score(self, candidate: Sequence[str], refs: Sequence[str]) -> float:
        (text,), _ = inputs.paired({0: refs}, {0: candidate})
        words, references = text.split(" "), [reference.split(" ") for reference in refs]
        common = np.array([self.toolkit_globals["my_lcs"](each, words) for each in references])
        recalls = common / list(map(len, references))
        return float(f_measure(common.max() / len(words), recalls.max(), self.beta))

    def compute_score(self, gts: ByImage, res: ByImage) -> tuple[np.float64, np.ndarray]:
        candidates, groups = inputs.paired(gts, res)
        if is_overridden(self.calc_score) or self.toolkit_globals["my_lcs"] is not my_lcs:
            scores = np.array([self.calc_score(res[image], gts[image]) for image in gts])
        else:
            rows = inputs.statistics(RougeL(self.beta), candidates, groups, single_spaces=True)
            scores = RougeL().scores(rows)["ROUGE-L"]
        return scores.mean(), scores

    def method(self) -> str:
        return "Rouge"


def cider_scores(
    candidates: Sequence[str],
    groups: Groups,
    n: int,
    sigma: float,
    idf: Frequencies | None = None,
    name: str = "CIDEr",
) -> tuple[np.float64, np.ndarray]:
    """The mean and each image's, for any of the toolkits' classes."""
    if not groups:
        raise inputs.Refused("there is no image to score")
    order = min(n, 4)  # The toolkit counts no longer n-grams, whatever `n` is.
    metric = cider.Cider(idf, order, sigma)
    scores = metric.scores(inputs.statistics(metric, candidates, groups))[name] * (order / n)
    return scores.mean(), scores


class Cider:
    toolkit_globals: Mapping[str, Any] = {}

    def __init__(
        self, test: object = None, refs: object = None, n: int = 4, sigma: float = 6.0
    ) -> None:
        self._n, self._sigma = n, sigma

    def compute_score(self, gts: ByImage, res: ByImage) -> tuple[np.float64, np.ndarray]:
        candidates, groups = inputs.paired(gts, res)
        theirs = self.toolkit_globals.get("CiderScorer")
        if theirs and is_patched(theirs):
            scorer = theirs(n=self._n, sigma=self._sigma)
            return inputs.filled(scorer, candidates, groups).compute_score()
        return cider_scores(candidates, groups, self._n, self._sigma)

    def method(self) -> str:
        return "CIDEr"


class Spice:
    @cached_property
    def _program(self) -> "Program":
        from annoeval.captions.metrics.spice.program import Program

        return Program()

    def compute_score(self, gts: ByImage, res: ByImage) -> tuple[np.floating, list["Evaluation"]]:
        """Alone among the toolkit's scorers, it lists the images in the order of their ids."""
        candidates, groups = inputs.paired({image: gts[image] for image in sorted(gts)}, res)
        images = self._program.evaluate(candidates, groups)
        return np.mean([image["All"]["f"] for image in images]), images

    def method(self) -> str:
        return "SPICE"
