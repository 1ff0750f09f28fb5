"""Caption systems scored on the same images, ready to be resampled."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from annoeval.backports import Unpack
from annoeval.captions.registry import Metrics, find_metrics
from annoeval.captions.scorer import PreparedReferences, align, per_image, read_both
from annoeval.captions.settings import Settings
from annoeval.captions.several import BETWEEN_CAPTIONS
from annoeval.captions.statistics import CaptionStatistics
from annoeval.errors import InputError, some
from annoeval.io.captions import read_pair, read_predictions
from annoeval.io.choices import Choices
from annoeval.io.files import is_path
from annoeval.io.ids import match_ids
from annoeval.options import CaptionOptions
from annoeval.ragged import take_rows
from annoeval.records import Captions
from annoeval.report.estimates import by_bootstrap
from annoeval.report.resampling import Sample
from annoeval.report.systems import Better, on_shared_images
from annoeval.result import Result
from annoeval.sources import Missing, Predictions, References
from annoeval.text.tokens import Tokens


@dataclass(frozen=True, eq=False)
class CaptionSystems:
    images: Captions
    statistics: list[CaptionStatistics]
    results: list[Result]
    notes: list[str]
    prepared: PreparedReferences
    predictions: list[Captions]

    intervals = "bootstrap"
    measure = staticmethod(by_bootstrap)

    @classmethod
    def score(
        cls,
        systems: Mapping[str, Predictions],
        references: References | None,
        metrics: Metrics | None,
        missing: Missing,
        keep: tuple[str, ...],
        **options: Unpack[CaptionOptions],
    ) -> "CaptionSystems":
        settings = Settings.choose(metrics, **options)
        choices = replace(settings.choices, keep=(*settings.choices.keep, *keep))
        settings = replace(settings, choices=choices)
        first, *others = systems.values()
        baseline, expected = read_both(first, references, settings)
        inside = references is None and settings.needs_references
        read, notes = [baseline], []
        for other in others:
            predicted, own = _read_system(other, inside, choices)
            read.append(predicted)
            if own and (predicted.positional or expected.positional) and _differ(own, expected):
                raise InputError(
                    f"{predicted.source} and {baseline.source} are paired by order, but their rows "
                    "hold different references. Put them in one order, or add image ids"
                )
        for at, (name, source) in enumerate(systems.items()):
            if not is_path(source):  # Messages should say which system's object it is.
                read[at] = replace(read[at], source=name)
        if references is None:
            _check_own_columns(read, settings)
        if inside and others:
            notes.append(f"every system is scored against the references in {expected.source}")
        _check_counts(read)
        whole = expected
        predictions = [align(each, expected, missing)[0] for each in read]
        if missing == "skip":
            present = np.array([match_ids(each, expected, missing).positions >= 0 for each in read])
            predictions = on_shared_images(predictions, present, notes)
            expected = expected.take(np.flatnonzero(present.all(0)))
        prepared = PreparedReferences(expected, settings, whole)
        statistics = [prepared.statistics(each, missing) for each in predictions]
        results = [each.result() for each in statistics]
        return cls(expected, statistics, results, notes, prepared, predictions)

    @property
    def sample(self) -> Sample:
        return Sample(self.statistics)

    def scored_alone(self, images: np.ndarray) -> tuple[Sample, np.ndarray]:
        """These images as a corpus of their own, with its IDF; and the scores on it."""
        settings, parts = self.prepared.settings, [each.take(images) for each in self.statistics]
        # Only these can change, and others may be slow.
        chosen = {names: each for names, each in settings.chosen.items() if each.depends_on_corpus}
        alone = replace(settings, chosen=chosen, assumed=False)
        prepared = PreparedReferences(self.images.take(images), alone)
        for at, captions in enumerate(self.predictions):
            rows = prepared.rows(prepared.batch(captions.take(images)))
            parts[at] = replace(parts[at], rows=parts[at].rows | rows)
        scores = [list(each.result().scores.values()) for each in parts]
        return Sample(parts), np.array(scores, float)

    def better(self, name: str) -> Better:
        metric = self.prepared.settings.metric_of(name)
        if name in metric.descriptive:
            return None
        return "lower" if name in metric.lower_is_better else "higher"

    @property
    def held_fixed(self) -> list[str]:
        metrics = self.prepared.settings.metrics.values()
        return list(dict.fromkeys(metric.held_fixed for metric in metrics if metric.held_fixed))

    @property
    def lead(self) -> str:
        """The score by which the page first orders the images: the last of the usual ones."""
        baseline, usual = self.results[0], find_metrics(None, self.prepared.settings.profile)
        defined = [name for name in usual if baseline.scores.get(name) is not None]
        return defined[-1] if defined else next(iter(baseline))

    def per_image(self) -> dict[str, np.ndarray]:
        names = self.results[0].image_scores
        return {name: np.stack([r.image_scores[name] for r in self.results]) for name in names}

    def page_data(self, listed: np.ndarray) -> dict[str, object]:
        """The listed images' captions, as written and as tokenized."""
        rows, offsets = take_rows(self.images.offsets, listed)
        tokens = self.prepared.corpus.reference_tokens.tokens
        return {
            "offsets": offsets,
            "references": _sentences(self.images, tokens, rows),
            "predictions": [self._predicted(each, listed) for each in self.predictions],
        }

    def page_summary(self, images: np.ndarray | None) -> dict[str, object]:
        """Captions have no chart or table of their own."""
        return {}

    def _predicted(self, captions: Captions, listed: np.ndarray) -> dict[str, object]:
        batch = self.prepared.batch(captions)
        rows, _ = take_rows(captions.offsets, listed)
        each = _sentences(captions, batch.all_tokens, rows).items()
        found: dict[str, object] = {key: _by_image(texts, batch.per_image) for key, texts in each}
        for key, metric in self.prepared.settings.metrics.items():
            found.update(metric.page_data(batch.take(listed), self.prepared.prepared[key]))
        return found


def _read_system(source: Any, inside: bool, choices: Choices) -> tuple[Captions, Captions | None]:
    """Its predictions and, if references may be `inside`, any of its own."""
    is_pipe = is_path(source) and not Path(source).is_file()  # It cannot be read again.
    if inside and not is_pipe:
        with suppress(InputError):
            predicted, own = read_pair(source, None, choices)
            return predicted, own
    return read_predictions(source, choices), None


def _check_own_columns(systems: list[Captions], settings: Settings) -> None:
    """The baseline's file lists the images, and must not lend its columns to other systems."""
    wanted = {name for metric in settings.metrics.values() for name in metric.columns}
    for each in systems:
        if absent := sorted(wanted - each.columns.keys()):
            raise InputError(f"{each.source} lacks the column {some(absent)}, which a metric reads")


def _check_counts(systems: list[Captions]) -> None:
    """The best of twenty beats the best of five, and diversity too depends on the number."""
    if len(set(map(per_image, systems))) > 1:
        counts = ", ".join(f"{each.source} has {per_image(each)}" for each in systems)
        raise InputError(
            f"these scores depend on the number of captions for each image, and {counts}. Give "
            "every system the same number"
        )


def _by_image(texts: list[str], count: int) -> list[str]:
    starts = range(0, len(texts), count)
    return [BETWEEN_CAPTIONS.join(texts[start : start + count]) for start in starts]


def _differ(*sides: Captions) -> bool:
    ours, theirs = (list(map(sorted, each.groups())) for each in sides)
    return ours != theirs


def _sentences(captions: Captions, tokens: Tokens, rows: np.ndarray) -> dict[str, list[str]]:
    return {
        "texts": [captions.texts[row] for row in rows.tolist()],
        "words": list(map(" ".join, tokens.take(rows).to_lists())),
    }
