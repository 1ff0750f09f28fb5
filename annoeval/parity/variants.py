"""The other ways in which people arrive at a score: definitions, conventions and mistakes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from annoeval.captions.batch import Batch, Corpus
from annoeval.captions.markers import strip_markers
from annoeval.captions.metric import checked_rows
from annoeval.captions.registry import PROFILES, score_names
from annoeval.captions.scorer import PreparedReferences, align, read_both
from annoeval.captions.sentences import References
from annoeval.captions.settings import Settings
from annoeval.errors import InputError
from annoeval.parity.scoring import only_score
from annoeval.ragged import take_rows
from annoeval.records import Captions, id_keys
from annoeval.report.tasks import Options
from annoeval.result import Result
from annoeval.statistics import Rows
from annoeval.tags import Evaluation, TagMetric, conventions, evaluate
from annoeval.tags.names import COUNTING
from annoeval.tags.scorer import find_metrics
from annoeval.text.tokens import Tokens

_BATCHES = (8, 16, 32, 50, 64, 100, 128, 256)


def _plain_words(text: str) -> str:
    return " ".join(re.sub(r"[^\w\s]", "", text.lower()).split())


_REWRITES: dict[str, Callable[[str], str]] = {
    "not tokenized": str,
    "only lower-cased, not tokenized": str.lower,
    "lower-cased, with punctuation deleted, not tokenized": _plain_words,
}


class Variant(NamedTuple):
    name: str
    value: float
    family: object = None  # Of the matches in one family, only the first is worth naming.


def caption_variants(
    predictions: Any, references: Any, metric: str, options: Options, notes: list[str]
) -> Iterator[Variant]:
    """The score as asked for comes first."""
    options = dict(options)
    missing, own_profile = options.pop("missing", "error"), options.setdefault("profile", "coco")
    predicted, everything = read_both(predictions, references, Settings.choose(metric, **options))
    aligned, expected = align(predicted, everything, missing)
    notes += [*expected.notes, *aligned.notes]
    name = only_score(metric, score_names(metric, own_profile))
    stem = re.sub(r"(BLEU-\d|ROUGE-.|[A-Za-z]+).*", r"\1", name)
    orders = score_names("BLEU", own_profile) if stem.startswith("BLEU") else ()

    def forms(profile: str) -> list[str]:
        return [other for other in PROFILES[profile].metrics if f"{other}-".startswith(f"{stem}-")]

    def prepare(theirs: Captions, names: list[str], **changes: Any) -> PreparedReferences:
        whole = everything if theirs is expected else None
        return PreparedReferences(theirs, Settings.choose(names, **options | changes), whole)

    def scored(ours: Captions, theirs: Captions, names: list[str], **changes: object) -> Result:
        return prepare(theirs, names, **changes).statistics(ours, missing).result()

    def variant(label: str, ours: Captions, theirs: Captions, **changes: object) -> Variant:
        return Variant(label, _number(scored(ours, theirs, [name], **changes).scores[name]))

    @cache
    def rewritten(rule: Callable[[str], str]) -> tuple[Captions, Captions]:
        return _rewritten(aligned, rule), _rewritten(expected, rule)

    # One run serves every variant that keeps the text and the profile.
    prepared = prepare(expected, [name, *forms(own_profile), *orders])
    statistics = prepared.statistics(aligned, missing)
    usual = statistics.result()
    yield (standard := Variant("the standard score", _number(usual.scores[name])))
    if options.get("markers") == "strip":
        sides = (aligned, expected)
        yield variant("with the decoder's markers kept", *sides, markers="keep")
        aligned, expected = (replace(c, texts=list(strip_markers(c.texts))) for c in sides)
    options["markers"] = "keep"  # Some variants add their own.
    if options.get("language") not in ("zh", "ja"):  # Unsegmented text is refused.
        for label, rule in _REWRITES.items():
            yield variant(label, *rewritten(rule), tokenized=True)._replace(family="text")
    yield variant("with an end token counted", *rewritten(lambda text: f"{text} <eos>"))

    for key in filter(forms, PROFILES):
        names = forms(key)
        try:
            result = usual if key == own_profile else scored(aligned, expected, names, profile=key)
            yield from _forms(result, names, key)
            if key == "nltk":  # NLTK takes tokens, which its users often make themselves.
                result = scored(*rewritten(_plain_words), names, profile=key, tokenized=True)
                yield from _forms(result, names, key, " on lower-cased words")
        except InputError as error:
            notes.append(f"{key}'s {stem} was not tried: {error}")

    counts = np.diff(expected.offsets)
    for most, label in [(5, "the first five references only"), (1, "the first reference only")]:
        if counts.max() > most:
            groups = {image: texts[:most] for image, texts in expected.to_dict().items()}
            yield variant(label, aligned, Captions.from_dict(groups, expected.source))
    if missing != "error":
        other, label = ("empty", "scored as empty") if missing == "skip" else ("skip", "left out")
        yield variant(f"missing predictions {label}", *align(predicted, everything, other))
    if stem == "CIDEr":
        yield Variant("without CIDEr's factor of 10", standard.value / 10)
    elif orders:
        values = {order: _number(usual.scores[order]) for order in orders}
        yield from (Variant(f"{order} instead", value) for order, value in values.items())
        yield Variant("the mean of BLEU-1 to BLEU-4", sum(values.values()) / 4)

    places = {key: place for place, key in enumerate(id_keys(predicted.ids))}
    own_order = np.argsort([places.get(key, -1) for key in id_keys(expected.ids)], kind="stable")
    sequences = {"": own_order}
    if (np.diff(own_order) < 0).any():
        sequences[", in the references' order"] = np.arange(len(expected))
    yield from _batched(name, prepared, prepared.batch(aligned), statistics.rows, sequences)


def _rewritten(captions: Captions, rule: Callable[[str], str]) -> Captions:
    return replace(captions, texts=list(map(rule, captions.texts)))


def _forms(result: Result, names: list[str], profile: str, text: str = "") -> Iterator[Variant]:
    for name in names:
        whose = f"{'the toolkit' if profile == 'coco' else profile}'s {name}{text}"
        yield Variant(whose, _number(result.scores[name]), (profile, text))
        mean = float(result.image_scores[name].mean())
        yield Variant(f"the mean of per-image scores, by {whose}", mean, (profile, text, "mean"))


def _batched(
    name: str,
    prepared: PreparedReferences,
    candidates: Batch,
    whole: Rows,
    sequences: dict[str, np.ndarray],
) -> Iterator[Variant]:
    """Means of the scores of batches, which take the images in each of these `sequences`."""
    settings, expected = prepared.settings, prepared.captions
    key = next(names[0] for names in settings.chosen if name in names)
    metric = settings.metrics[key]

    def total(images: np.ndarray) -> np.ndarray:
        if not metric.depends_on_corpus:
            return metric.total(whole[key][images])
        batch = _as_corpus(candidates, expected, images)
        return metric.total(checked_rows(key, metric, batch, metric.prepare(batch.corpus)))

    for size in (size for size in _BATCHES if size < len(expected)):
        for suffix, order in sequences.items():
            batches = np.split(order, range(size, len(order), size))
            rows = {key: np.concatenate(list(map(total, batches)))}
            scores, label = settings.scores(rows, corpus=True)[name], f"batches of {size}{suffix}"
            weighted = float(np.average(scores, weights=list(map(len, batches))))
            yield Variant(f"averaged over {label}", weighted, size)
            yield Variant(f"averaged over {label}, unweighted", float(scores.mean()), size)


def _as_corpus(candidates: Batch, expected: Captions, images: np.ndarray) -> Batch:
    """These images as a corpus, with its own document frequencies for example."""
    sentences, groups = take_rows(expected.offsets, images)
    tokens = References(_part(candidates.corpus.reference_tokens.tokens, sentences), groups)
    return replace(
        candidates.take(images),
        corpus=Corpus(expected.take(images), lambda: tokens, candidates.corpus.folder),
        positions=np.arange(len(images)),
        tokenize=lambda: _part(candidates.tokens, images),
    )


def _part(tokens: Tokens, sentences: np.ndarray) -> Tokens:
    """With only their own words, or each batch would index the whole vocabulary."""
    return tokens.take(sentences).without_unused_words()


def tag_variants(
    predictions: Any, truth: Any, metric: str, options: Options, notes: list[str]
) -> Iterator[Variant]:
    """The score as asked for comes first, as NaN if it needs a cut-off that was not named."""
    evaluation = evaluate(predictions, truth, **options)
    notes += evaluation.notes
    asked = only_score(metric, find_metrics(evaluation, metric))

    def score(reading: TagMetric, on: Evaluation = evaluation) -> float:
        try:
            return on.score(reading)
        except InputError:
            return np.nan

    yield Variant("the standard score", score(asked))
    for label, other in _other_labels(evaluation):
        yield Variant(label, score(asked, other))
    cuts = [asked]
    uncut = asked.kind in COUNTING and not asked.k and asked.threshold is None
    if uncut:
        cuts += [replace(asked, k=k) for k in (3, 5, 10)]
    if uncut or asked.threshold is not None:
        cuts += [replace(asked, threshold=value) for value in (0.5, 0.0, 0.8)]
    for cut in dict.fromkeys(cuts):
        plain = [
            replace(
                reading,
                ties="" if reading.ties == evaluation.ties else reading.ties,
                empty="" if reading.empty == evaluation.empty else reading.empty,
            )
            for reading in conventions(cut)
        ]
        for reading in sorted(plain, key=lambda each: (str(each).count("="), each.ties != "first")):
            family = replace(reading, ties="", empty="", over="")
            yield Variant(str(reading), score(reading), family)


def _other_labels(evaluation: Evaluation) -> Iterator[tuple[str, Evaluation]]:
    if evaluation.unmasked is not None or evaluation.difficult:
        scores = evaluation.scores if evaluation.unmasked is None else evaluation.unmasked
        plain = replace(evaluation, scores=scores, ignored=None, judged=None, difficult=None)
        yield "with the ignored labels counted as false", plain
    labelled = np.flatnonzero(evaluation.truth.counts(0))
    if 0 < len(labelled) < len(evaluation.ids):
        yield "on the labelled images only", evaluation.take(labelled)


def _number(score: float | None) -> float:
    return np.nan if score is None else score


VARIANTS = {"captions": caption_variants, "tags": tag_variants}
