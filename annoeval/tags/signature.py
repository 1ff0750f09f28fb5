"""The signature of a tag result: its settings, and digests of its truth."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from operator import add
from typing import NamedTuple

import numpy as np

from annoeval.errors import number_text
from annoeval.ragged import pick
from annoeval.records import ImageId
from annoeval.result import join_signature
from annoeval.sources import Tag
from annoeval.tags.entries import Entries
from annoeval.tags.evaluation import Evaluation
from annoeval.tags.names import COUNTING, TagMetric


class Fingerprint(NamedTuple):
    """What a signature says of the images. Order and format do not matter, and shards add up."""

    images: int
    truth: int
    left_out: int  # A digest of the cells that are ignored, difficult or judged; 0 without any.
    difficult: int
    support: np.ndarray  # How many images have each tag.

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Fingerprint":
        images, tags = _mixed(_codes(evaluation.ids)), evaluation.tags
        truth = int(images.sum()) + _digest(evaluation.truth, images, tags)
        left_out = 0
        for cells in filter(None, (evaluation.ignored, evaluation.difficult, evaluation.judged)):
            left_out += _digest(replace(cells, values=np.zeros(len(cells))), images, tags)
        difficult = len(evaluation.difficult or ())
        return cls(len(images), truth, left_out, difficult, evaluation.truth.counts(1))

    def plus(self, other: "Fingerprint") -> "Fingerprint":
        return Fingerprint(*map(add, self, other))


def signature(
    evaluation: Evaluation,
    metrics: Sequence[TagMetric],
    threshold: float | np.ndarray | None,
    data: Fingerprint,
) -> str:
    """`metrics` are resolved. `threshold` is the protocol's or the user's, if a metric took it."""
    revision = evaluation.protocol.revision
    if data.difficult and any(m.kind in ("NDCG", "hit", "MRR", "MedR") for m in metrics):
        revision = 2  # In revision 1, these took difficult cases as false.
    return join_signature(
        {
            "tags": revision,
            "protocol": evaluation.protocol.name,
            "ties": evaluation.ties,
            "empty": evaluation.empty,
            "threshold": None if threshold is None else _thresholds(threshold, evaluation.tags),
            "difficult": data.difficult or None,
            **evaluation.settings,
            "truth": f"{data.truth % 2**64:016x}",
            "judged": f"{data.left_out % 2**64:016x}" if data.left_out else None,
            "vocabulary": _vocabulary(evaluation, metrics, data.support),
            "n": data.images,
        }
    )


def truth_digest(truth: Entries, ids: Sequence[ImageId], tags: Sequence[Tag]) -> int:
    """As a `Fingerprint` has it: a sum over the images and their true tags, modulo 2**64."""
    images = _mixed(_codes(ids))
    return (int(images.sum()) + _digest(truth, images, tags)) % 2**64


def vocabulary_digest(tags: Sequence[Tag]) -> str:
    """How many there are, and which."""
    return f"{len(tags)}@{int(_mixed(~_codes(tags)).sum()) % 2**32:08x}"


def _vocabulary(
    evaluation: Evaluation, metrics: Sequence[TagMetric], support: np.ndarray
) -> str | None:
    """The tags that are never true escape the truth's digest, so they count here if they matter."""
    if any(metric.kind in ("Hamming", "AUC") and metric.per != "tag" for metric in metrics):
        tags = evaluation.tags
    elif any(map(_counts_empty_tags, metrics)):
        tags, support = evaluation.vocabulary, support[evaluation.in_vocabulary]
    else:
        return None
    return None if support.all() else vocabulary_digest(tags)


def _counts_empty_tags(metric: TagMetric) -> bool:
    """Whether a tag that is never true can move the score."""
    if metric.per != "tag":
        return metric.over == "padded"
    if metric.kind in ("N+", "MedR") or metric.empty == "drop":
        return False
    return metric.empty != "skip" or (metric.kind in COUNTING and metric.kind != "R")


def _thresholds(threshold: float | np.ndarray, tags: Sequence[Tag]) -> str:
    if not isinstance(threshold, np.ndarray):
        return number_text(threshold)
    pairs = _mixed(_mixed(~_codes(tags)) ^ threshold.view(np.uint64))[np.isfinite(threshold)]
    return f"per-tag@{int(pairs.sum()) % 2**32:08x}"


def _digest(cells: Entries, images: np.ndarray, tags: Sequence[Tag]) -> int:
    used = np.flatnonzero(cells.counts(1))
    codes = np.zeros(len(tags), np.uint64)
    codes[used] = _mixed(~_codes(pick(tags, used)))
    mixed = images[cells.rows]
    mixed ^= codes[cells.columns]
    mixed ^= cells.values.view(np.uint64)
    return int(_mixed(mixed).sum())


def _codes(names: Sequence[object]) -> np.ndarray:
    if isinstance(names, range):
        return np.arange(names.start, names.stop, names.step, dtype=np.uint64)
    return np.fromiter(map(_code, map(str, names)), np.uint64, len(names))


def _code(name: str) -> int:
    if name.isdecimal() and len(name) < 19:
        return int(name)
    digest = blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "big")


def _mixed(codes: np.ndarray) -> np.ndarray:
    """SplitMix64's scrambling, in place. Stored signatures depend on these very steps."""
    codes += np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        codes ^= codes >> np.uint64(shift)
        codes *= np.uint64(factor)
    return codes
