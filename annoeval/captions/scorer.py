"""Score captions: read, match by id, tokenize once, and run the metrics."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np

from annoeval.backports import Unpack
from annoeval.captions.batch import Batch, Corpus, Samples
from annoeval.captions.checks import (
    Signs,
    check_lengths,
    check_same_script,
    check_segmented,
    length_notes,
    untokenized_notes,
)
from annoeval.captions.registry import Metrics
from annoeval.captions.sentences import References as ReferenceTokens
from annoeval.captions.settings import Settings
from annoeval.captions.statistics import CaptionStatistics, reference_digest, signature
from annoeval.io.captions import read_pair, read_predictions, read_references
from annoeval.io.ids import match_ids
from annoeval.options import CaptionOptions
from annoeval.ragged import pick
from annoeval.reading import announce, reports_inputs
from annoeval.records import Captions
from annoeval.result import Result
from annoeval.sources import Missing, Predictions, References
from annoeval.statistics import Rows
from annoeval.store.memory import return_freed_memory
from annoeval.store.progress import progress
from annoeval.text.tokens import Tokens

_IMAGES_PER_STEP = 50_000


@reports_inputs
def score_captions(
    predictions: Predictions,
    references: References | None = None,
    metrics: Metrics | None = None,
    *,
    missing: Missing = "error",
    **options: Unpack[CaptionOptions],
) -> Result:
    """Score each image's predicted caption against its references.

    By default the scores are those of the COCO caption toolkit (Chen et al., 2015). Predictions
    and references are paired by image id, and the text is tokenized for you.

    Args:
        predictions: A path, dict, list, DataFrame or Dataset with a caption for each image.
        references: Any of those with each image's references, or a prepared split. Leave it out
            if the predictions hold their own, or if no metric needs any.
        metrics: Score names, in a list or joined by commas, or `CaptionMetric` objects. The
            default is BLEU-1 to BLEU-4, METEOR, ROUGE-L and CIDEr.
        missing: What to do with an image that has no prediction: raise an `"error"`, score it
            as `"empty"`, or `"skip"` it.
        **options: The options of `annoeval captions` as keywords, such as `profile`, `language`,
            `idf`, `tokenized`, `markers`, `several` and `fields`.

    Returns:
        The unscaled scores, with their signature and each image's scores.

    Example:
        >>> import annoeval
        >>> predictions = {1: "A dog runs.", 2: "A cat sleeps."}
        >>> references = {1: ["A dog runs.", "A puppy."], 2: ["A cat naps."]}
        >>> result = annoeval.score_captions(predictions, references, "BLEU-1")
        >>> round(result["BLEU-1"], 3)
        0.833
    """
    settings = Settings.choose(metrics, **options)
    batch, unscored = _checked_batch(predictions, references, settings, missing)
    settings = unscored.settings
    if settings.reads_only_tokens:
        batch = batch.without_text()  # Of a large job, that is a quarter of the memory.
    rows = _rows(settings, batch, _prepare(settings, batch.corpus))
    return replace(unscored, rows=rows).result()


def _checked_batch(
    predictions: Predictions, references: References | None, settings: Settings, missing: str
) -> tuple[Batch, CaptionStatistics]:
    predicted, whole = read_both(predictions, references, settings)
    aligned, expected = align(predicted, whole, missing)
    return CheckedReferences(expected, settings, whole).checked(aligned, missing)


class CaptionScorer:
    """References that are prepared once, to score new predictions at every epoch.

    It gives the same results as `score_captions`, and reads and tokenizes the references only once.

    Args:
        references: Each image's references, in any form that `score_captions` takes.
        metrics: The scores to compute, as for `score_captions`.
        **options: The options of `score_captions`.

    Example:
        >>> import annoeval
        >>> scorer = annoeval.CaptionScorer({1: ["A dog runs."], 2: ["A cat naps."]}, "ROUGE-L")
        >>> scorer.score({1: "A dog runs.", 2: "Two birds."})["ROUGE-L"]
        0.5
    """

    def __init__(
        self,
        references: References,
        metrics: Metrics | None = None,
        **options: Unpack[CaptionOptions],
    ) -> None:
        self.settings = Settings.choose(metrics, **options)
        self.references = read_references(references, self.settings.choices)
        self.prepared = PreparedReferences(self.references, self.settings)

    @reports_inputs
    def score(self, predictions: Predictions, *, missing: Missing = "error") -> Result:
        """Score these predictions. Both arguments are as for `score_captions`."""
        return self.statistics(predictions, missing=missing).result()

    def statistics(
        self, predictions: Predictions, *, missing: Missing = "error"
    ) -> CaptionStatistics:
        predicted = read_predictions(predictions, self.settings.choices)
        announce(self.references.reading)
        aligned, expected = align(predicted, self.references, missing)
        # Document frequencies are those of the images scored, so a subset is prepared anew.
        prepared = self.prepared
        if expected is not self.references:
            prepared = PreparedReferences(expected, self.settings, self.references)
        return prepared.statistics(aligned, missing)


class CheckedReferences:
    """A corpus that is tokenized and fit to score. `whole` has the skipped images too."""

    def __init__(
        self, captions: Captions, settings: Settings, whole: Captions | None = None
    ) -> None:
        settings = settings.for_references(captions.texts)
        self.captions, self.settings = captions, settings
        for metric in settings.metrics.values():
            metric.get_ready(len(captions.texts))
        self.corpus, self.whole_digest = corpus_of(captions, settings), None
        wanted = any(metric.reads_skipped for metric in settings.metrics.values())
        if wanted and whole is not None and len(whole) > len(captions):
            self.corpus = replace(self.corpus, whole=corpus_of(whole, settings))
            self.whole_digest = reference_digest(whole)
        signs = Signs.of(captions, self.corpus.reference_tokens.tokens, settings)
        self.notes = (*captions.notes, *signs.check(captions.source, settings))
        self.digest = reference_digest(captions)

    def batch(self, aligned: Captions) -> Batch:
        """For the same number of predictions to each of our images, in our order."""
        texts, positions = self.settings.cleaned(aligned.texts), np.arange(len(aligned))
        tokens = partial(tokenize, aligned, self.settings)
        count = per_image(aligned)
        if count == 1:
            return Batch(self.corpus, positions, texts, tokens, aligned.columns)

        @cache
        def nth(n: int) -> Tokens:
            alone = replace(
                aligned, texts=aligned.texts[n::count], offsets=aligned.offsets // count
            )
            return tokenize(alone, self.settings)

        samples = Samples(count, texts, cache(tokens), nth)
        first = partial(nth, 0)
        return Batch(self.corpus, positions, texts[::count], first, aligned.columns, samples)

    def checked(self, aligned: Captions, missing: str) -> tuple[Batch, CaptionStatistics]:
        """The batch to score, and its statistics with all but their rows."""
        check_same_script(aligned, self.captions)
        batch, settings = self.batch(aligned), self.settings
        sides = batch.all_tokens, self.corpus.reference_tokens.tokens
        mean_lengths = (len(tokens.ids) / max(len(tokens), 1) for tokens in sides)
        signs = Signs.of(aligned, batch.all_tokens, settings)
        notes = (
            *self.notes,
            *aligned.notes,
            *signs.check(aligned.source, settings),
            *length_notes(settings, *mean_lengths),
            *signs.of_predictions(missing),
            *untokenized_notes(aligned, self.captions, settings),
        )
        data = self.digest, self.captions.split, len(aligned), batch.per_image, self.whole_digest
        signed = signature(settings, missing, *data)
        return batch, CaptionStatistics(settings, {}, aligned.ids, signed, notes)


class PreparedReferences(CheckedReferences):
    """With what each metric has prepared from the corpus, to score several sets of predictions."""

    def __init__(
        self, captions: Captions, settings: Settings, whole: Captions | None = None
    ) -> None:
        super().__init__(captions, settings, whole)
        self.prepared = _prepare(self.settings, self.corpus)

    def statistics(self, aligned: Captions, missing: str) -> CaptionStatistics:
        batch, unscored = self.checked(aligned, missing)
        return replace(unscored, rows=self.rows(batch))

    def rows(self, batch: Batch) -> Rows:
        return _rows(self.settings, batch, self.prepared)


def _prepare(settings: Settings, corpus: Corpus) -> dict[str, object]:
    if len(corpus) <= _IMAGES_PER_STEP:
        return settings.prepare(corpus)
    return_freed_memory()
    with progress("preparing references", len(corpus), " images", delay=0):
        prepared = settings.prepare(corpus)
    return_freed_memory()
    return prepared


def _rows(settings: Settings, batch: Batch, prepared: Mapping[str, object]) -> Rows:
    if len(batch) <= _IMAGES_PER_STEP:
        return settings.rows(batch, prepared)
    rows: Rows = {}
    with progress("scoring", len(batch), " images") as bar:
        for step in np.array_split(np.arange(len(batch)), len(batch) // _IMAGES_PER_STEP + 1):
            for key, found in settings.rows(batch.take(step), prepared).items():
                if key not in rows:
                    rows[key] = np.empty((len(batch), *found.shape[1:]), found.dtype)
                rows[key][step] = found
            bar.update(len(step))
    return rows


def read_both(
    predictions: Predictions, references: References | None, settings: Settings
) -> tuple[Captions, Captions]:
    """If no references are given or needed, the second has the predicted images and no text."""
    if references is not None or settings.needs_references:
        return read_pair(predictions, references, settings.choices)
    predicted = read_predictions(predictions, settings.choices)
    offsets = np.zeros(len(predicted) + 1, np.int64)
    return predicted, replace(predicted, texts=[], offsets=offsets, notes=())


def corpus_of(references: Captions, settings: Settings) -> Corpus:
    cleaned = replace(references, texts=settings.cleaned(references.texts))
    return Corpus(cleaned, partial(_reference_tokens, references, settings), settings.folder)


def _reference_tokens(references: Captions, settings: Settings) -> ReferenceTokens:
    return ReferenceTokens(tokenize(references, settings), references.offsets)


def align(predicted: Captions, expected: Captions, missing: str) -> tuple[Captions, Captions]:
    """The predictions in the references' order, and the references that are to be scored."""
    match = match_ids(predicted, expected, missing)
    aligned, expected = in_order(predicted, expected, match.positions, missing)
    return replace(aligned, notes=(*predicted.notes, *match.notes)), expected


def in_order(
    predicted: Captions, expected: Captions, positions: np.ndarray, missing: str
) -> tuple[Captions, Captions]:
    """As `align`, once the ids are matched."""
    if missing == "skip" and (positions < 0).any():
        expected = expected.take(np.flatnonzero(positions >= 0))
        positions = positions[positions >= 0]
    count = per_image(predicted)
    texts = [*predicted.texts, *[""] * count]  # Position -1, no prediction, has empty captions.
    rows = np.add.outer(positions * count, np.arange(count)).ravel()
    aligned = replace(
        expected,
        source=predicted.source,
        reading=predicted.reading,
        texts=pick(texts, rows),
        offsets=np.arange(len(positions) + 1) * count,
        columns={
            name: [cells[position] if position >= 0 else None for position in positions.tolist()]
            for name, cells in predicted.columns.items()
        },
    )
    return aligned, expected


def per_image(predicted: Captions) -> int:
    """How many predictions each image has. The reader makes sure that all have as many."""
    return len(predicted.texts) // len(predicted) if len(predicted) else 1


def tokenize(captions: Captions, settings: Settings) -> Tokens:
    check_segmented(captions, settings)
    tokens = settings.tokenize(captions.texts)
    check_lengths(captions, tokens)
    return tokens
