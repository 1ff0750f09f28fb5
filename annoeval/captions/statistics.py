"""Statistics per image, from which every corpus score, slice and resample follows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from zlib import crc32

import numpy as np

from annoeval.captions.settings import Settings
from annoeval.ragged import pick
from annoeval.records import Captions, ImageId
from annoeval.result import Result, join_signature
from annoeval.statistics import Rows


@dataclass(frozen=True, eq=False)
class CaptionStatistics:
    """One system's. It is a `Statistics`: see `annoeval.statistics` for what the methods do."""

    settings: Settings
    rows: Rows  # By metric, a row for each image.
    image_ids: Sequence[ImageId]
    signature: str
    notes: tuple[str, ...] = ()

    def take(self, images: np.ndarray) -> "CaptionStatistics":
        ids = pick(self.image_ids, images)
        return replace(self, image_ids=ids, rows={key: r[images] for key, r in self.rows.items()})

    def scores(self) -> np.ndarray:
        return np.concatenate([*self.pooled(self.settings.totals(self.rows)).values()])

    def resampled(self, weights: np.ndarray) -> np.ndarray:
        weights = weights.astype(float)
        found = self.pooled({key: weights @ rows for key, rows in self.additive_rows().items()})
        unknown = np.full(len(weights), np.nan)
        return np.column_stack([found.get(name, unknown) for name in self.settings.names])

    def additive_rows(self) -> Rows:
        return {key: rows for key, rows in self.rows.items() if self.settings.metrics[key].adds_up}

    def pooled(self, totals: Rows) -> dict[str, np.ndarray]:
        return self.settings.scores(totals, corpus=True)

    def image_scores(self, count: int) -> dict[str, np.ndarray]:
        """Each image's scores, as one of a corpus of `count` images."""
        undefined = self.settings.undefined(count)
        blank = {name: np.full(len(self.image_ids), np.nan) for name in undefined}
        return self.settings.scores(self.rows) | blank

    def result(self) -> Result:
        count, totals = len(self.image_ids), self.settings.totals(self.rows)
        result = corpus_result(self.settings, totals, count, self.signature, self.notes)
        return replace(result, image_ids=self.image_ids, image_scores=self.image_scores(count))


def corpus_result(
    settings: Settings, totals: Rows, count: int, signature: str, notes: Sequence[str]
) -> Result:
    """The scores that follow from the totals of `count` images."""
    values = {name: float(each[0]) for name, each in settings.scores(totals, corpus=True).items()}
    lacking = [name for name, value in values.items() if np.isnan(value)]
    undefined = {name: settings.metric_of(name).why_nan for name in lacking}
    undefined |= settings.undefined(count)
    said = (note for key, metric in settings.metrics.items() for note in metric.notes(totals[key]))
    return Result(
        scores={name: None if name in undefined else value for name, value in values.items()},
        count=count,
        signature=signature,
        undefined=undefined,
        notes=(*notes, *settings.notes, *dict.fromkeys(said)),
        unscaled=frozenset(name for name in values if name in settings.metric_of(name).unscaled),
    )


def signature(
    settings: Settings,
    missing: str,
    digest: int,
    split: str | None,
    count: int,
    per_image: int = 1,
    whole_digest: int | None = None,
) -> str:
    """`whole_digest` is that of the references with their skipped images, if those count."""
    data = {
        "k": per_image if per_image > 1 else None,
        "split": split,
        "all-refs": None if whole_digest is None else _hex(whole_digest),
        "refs": _hex(digest),
        "n": count,
    }
    return join_signature({**settings.signature_fields(), "missing": missing, **data})


def _hex(digest: int) -> str:
    return f"{digest % 2**64:016x}"


def reference_digest(references: Captions, first: int = 0) -> int:
    """The same whatever file they came from. It covers their order, on which tokens depend.

    The digests of consecutive parts, each given its `first` position, add up to that of the whole.
    """
    texts = map(str.strip, references.texts)
    sums = [
        crc32("\0".join([str(key), *islice(texts, count)]).encode("utf-8", "surrogatepass"))
        for key, count in zip(references.keys, np.diff(references.offsets).tolist(), strict=True)
    ]
    mixed = np.array(sums, np.uint64) | np.arange(first, first + len(sums), dtype=np.uint64) << 32
    # SplitMix64's multipliers, but not its shifts. Stored signatures depend on these very steps.
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ mixed >> 30) * np.uint64(multiplier)
    return int((mixed ^ mixed >> 31).sum())
