"""Caption systems scored on the same images, ready to be resampled."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from annoeval.backports import Unpack
from annoeval.captions.metric import CaptionMetric
from annoeval.captions.registry import Metrics, find_metrics
from annoeval.captions.scorer import PreparedReferences, align, per_image, read_both
from annoeval.captions.settings import Settings
from annoeval.captions.several import BETWEEN_CAPTIONS
from annoeval.captions.statistics import CaptionStatistics
from annoeval.errors import InputError, some
from annoeval.io.captions import read_pair, read_predictions
from annoeval.io.choices import Choices
from annoeval.io.files import is_path
from annoeval.options import CaptionOptions
from annoeval.ragged import pick, take_rows
from annoeval.records import Captions
from annoeval.report.resampling import Sample
from annoeval.report.systems import Better, Systems, on_shared_images
from annoeval.sources import Missing, Predictions, References
from annoeval.text.tokens import Tokens


@dataclass(frozen=True, eq=False)
class CaptionSystems(Systems):
    images: Captions
    statistics: list[CaptionStatistics]
    prepared: PreparedReferences
    predictions: list[Captions]

    def part(self, images: np.ndarray, alone: bool) -> tuple[Sample, np.ndarray]:
        """Scored `alone`, these images are a corpus of their own, with its IDF."""
        if not alone:
            return super().part(images, alone)
        settings, parts = self.prepared.settings, [each.take(images) for each in self.statistics]
        # Only these can change, and others may be slow.
        chosen = {names: each for names, each in settings.chosen.items() if each.depends_on_corpus}
        settings = replace(settings, chosen=chosen, assumed=False)
        prepared = PreparedReferences(self.images.take(images), settings)
        for at, captions in enumerate(self.predictions):
            rows = prepared.rows(prepared.batch(captions.take(images)))
            parts[at] = replace(parts[at], rows=parts[at].rows | rows)
        scores = [list(each.result().scores.values()) for each in parts]
        return Sample(parts), np.array(scores, float)

    def per_image(self) -> dict[str, np.ndarray]:
        names = self.results[0].image_scores
        return {name: np.stack([r.image_scores[name] for r in self.results]) for name in names}

    def page_data(self, listed: np.ndarray) -> dict[str, object]:
        """The listed images' captions, as written and as tokenized."""
        prepared, predictions = self.prepared, []
        for captions in self.predictions:
            batch = prepared.batch(captions)
            shown = _sentences(captions, batch.all_tokens, listed, batch.per_image)
            for key, metric in prepared.settings.metrics.items():
                shown |= metric.page_data(batch.take(listed), prepared.prepared[key])
            predictions.append(shown)
        return {
            "offsets": take_rows(self.images.offsets, listed)[1],
            "references": _sentences(self.images, prepared.corpus.reference_tokens.tokens, listed),
            "predictions": predictions,
        }


def score_systems(
    systems: Mapping[str, Predictions],
    references: References | None,
    metrics: Metrics | None,
    missing: Missing,
    keep: tuple[str, ...],
    **options: Unpack[CaptionOptions],
) -> Systems:
    settings, notes = Settings.choose(metrics, **options), list[str]()
    choices = replace(settings.choices, keep=(*settings.choices.keep, *keep))
    settings = replace(settings, choices=choices)
    read, whole = _read_systems(systems, references, settings, notes)
    predictions, expected = zip(*(align(each, whole, missing) for each in read), strict=True)
    *shared, images = on_shared_images([*predictions, expected[0]], len(whole), notes)
    prepared = PreparedReferences(images, settings, whole)
    statistics = [prepared.statistics(each, missing) for each in shared]
    results, settings = [each.result() for each in statistics], prepared.settings
    baseline, usual = results[0], find_metrics(None, settings.profile)
    defined = [name for name in usual if baseline.scores.get(name) is not None]
    held_fixed = (metric.held_fixed for metric in settings.metrics.values() if metric.held_fixed)
    return CaptionSystems(
        sample=Sample(statistics),
        results=results,
        better={name: _better(name, settings.metric_of(name)) for name in baseline},
        images=images,
        notes=notes,
        lead=defined[-1] if defined else next(iter(baseline)),
        held_fixed=list(dict.fromkeys(held_fixed)),
        statistics=statistics,
        prepared=prepared,
        predictions=shared,
    )


def _read_systems(
    systems: Mapping[str, Any], references: References | None, settings: Settings, notes: list[str]
) -> tuple[list[Captions], Captions]:
    """Each system's predictions, and the references, which may be those in the baseline's file."""
    first, *others = systems.values()
    baseline, expected = read_both(first, references, settings)
    read = [baseline]
    if references is None and settings.needs_references and others:
        notes.append(f"every system is scored against the references in {expected.source}")
        read += (_read_beside(other, expected, settings.choices) for other in others)
    else:
        read += (read_predictions(other, settings.choices) for other in others)
    for at, (name, source) in enumerate(systems.items()):
        if not is_path(source):  # Messages should say which system's object it is.
            read[at] = replace(read[at], source=name)
    wanted = {name for metric in settings.metrics.values() for name in metric.columns}
    # If the baseline's file lists the images, it must not lend its columns to other systems.
    for each in read if references is None else ():
        if absent := sorted(wanted - each.columns.keys()):
            raise InputError(f"{each.source} lacks the column {some(absent)}, which a metric reads")
    # The best of twenty beats the best of five, and diversity too depends on the number.
    if len(set(map(per_image, read))) > 1:
        counts = ", ".join(f"{each.source} has {per_image(each)}" for each in read)
        raise InputError(
            f"these scores depend on the number of captions for each image, and {counts}. Give "
            "every system the same number"
        )
    return read, expected


def _read_beside(source: Any, expected: Captions, choices: Choices) -> Captions:
    """Predictions that may have references of their own, which then show the order of the rows."""
    if is_path(source) and not Path(source).is_file():  # A pipe cannot be read again.
        return read_predictions(source, choices)
    try:
        predicted, own = read_pair(source, None, choices)
    except InputError:
        return read_predictions(source, choices)
    by_order = predicted.positional or expected.positional
    if by_order and list(map(sorted, own.groups())) != list(map(sorted, expected.groups())):
        raise InputError(
            f"{predicted.source} and {expected.source} are paired by order, but their rows "
            "hold different references. Put them in one order, or add image ids"
        )
    return predicted


def _better(name: str, metric: CaptionMetric) -> Better:
    if name in metric.descriptive:
        return None
    return "lower" if name in metric.lower_is_better else "higher"


def _sentences(
    captions: Captions, tokens: Tokens, images: np.ndarray, per_line: int = 1
) -> dict[str, list[Any]]:
    rows, _ = take_rows(captions.offsets, images)
    texts = pick(captions.texts, rows)
    words = list(map(" ".join, tokens.take(rows).to_lists()))
    starts = range(0, len(rows), per_line)
    return {
        key: [BETWEEN_CAPTIONS.join(lines[start : start + per_line]) for start in starts]
        for key, lines in (("texts", texts), ("words", words))
    }
