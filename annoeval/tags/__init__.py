"""Tag and ranking metrics.

`formulas.py` defines each metric. `score_tags` is `result_of(evaluate(...))`, in these steps:

1. `prepare.py` reads both sides. `task.py` applies the options, with `vocabulary.py` to match
   their tags and `cells.py` to say what their numbers mean.
2. `paired.py` holds the two tables, as `Entries` or a `Dense` matrix, and ranks the true cells.
3. `evaluation.py` gives each metric's values, by `ranking.py` or `counting.py`.
4. `scorer.py` makes the result, with its notes and signature.

Resampling (`statistics.py`), shards and other protocols build on the `Evaluation` of step 3.
"""

from annoeval.tags.evaluation import Evaluation
from annoeval.tags.names import TagMetric, conventions, parse_metric, parse_metrics
from annoeval.tags.prepare import evaluate
from annoeval.tags.scorer import result_of, score_tags
from annoeval.tags.totals import finish

__all__ = [
    "Evaluation",
    "TagMetric",
    "conventions",
    "evaluate",
    "finish",
    "parse_metric",
    "parse_metrics",
    "result_of",
    "score_tags",
]
