"""What the counting metrics share whose corpus score is the mean of its images' scores."""

import numpy as np

from annoeval.captions.metric import TokenMetric, mean_scores


class TokenMean(TokenMetric):
    """An image's row is its score for each of `names`, and 1 to count it."""

    def scores(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return mean_scores(self.names, rows)
