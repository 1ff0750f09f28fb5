"""Exact, fast scores for image captions and tags, with the standard data splits."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Loaded on first use, so that `import annoeval` and `--help` stay instant. Editors and type
# checkers read the same names from `__init__.pyi`.
_HOMES = {
    "CaptionAccumulator": "annoeval.captions.accumulator",
    "CaptionMetric": "annoeval.captions.metric",
    "CaptionScorer": "annoeval.captions.scorer",
    "CiderReward": "annoeval.captions.reward",
    "InputError": "annoeval.errors",
    "Result": "annoeval.result",
    "build_idf": "annoeval.captions.idf",
    "compare": "annoeval.report.comparison",
    "correlate": "annoeval.report.correlation",
    "hide_tags": "annoeval.protocols.completion",
    "human_score": "annoeval.report.human",
    "load_idf": "annoeval.captions.idf_file",
    "load_split": "annoeval.datasets",
    "mean_metric": "annoeval.captions.metric",
    "predict_baseline": "annoeval.protocols.baselines",
    "save_idf": "annoeval.captions.idf_file",
    "score_captions": "annoeval.captions.scorer",
    "score_completion": "annoeval.protocols.completion",
    "score_dense": "annoeval.protocols.dense",
    "score_personal": "annoeval.protocols.personal",
    "score_retrieval": "annoeval.protocols.retrieval",
    "score_tags": "annoeval.tags",
    "split_posts": "annoeval.protocols.personal",
    "tokenize": "annoeval.captions.tokenizing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'annoeval' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
