"""The other ways in which people arrive at a score: definitions, conventions and mistakes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from annoeval.captions.batch import Corpus
from annoeval.captions.markers import strip_markers
from annoeval.captions.registry import PROFILES, score_names
from annoeval.captions.scorer import PreparedReferences, align, read_both
from annoeval.captions.sentences import References
from annoeval.captions.settings import Settings
from annoeval.errors import InputError
from annoeval.ragged import take_rows
from annoeval.records import Captions, id_keys
from annoeval.report.tasks import CAPTIONS, TAGS, Options, only_score
from annoeval.tags import Evaluation, TagMetric, conventions, evaluate
from annoeval.tags.names import COUNTING
from annoeval.tags.scorer import find_metrics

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

    def scored(ours: Captions, theirs: Captions, names: list[str], **changes: Any) -> Any:
        whole = everything if theirs is expected else None
        prepared = PreparedReferences(theirs, Settings.choose(names, **options | changes), whole)
        return prepared.statistics(ours, missing).result()

    def variant(label: str, ours: Captions, theirs: Captions, **changes: Any) -> Variant:
        return Variant(label, _number(scored(ours, theirs, [name], **changes).scores[name]))

    def rewritten(rule: Callable[[str], str]) -> list[Captions]:
        return [replace(c, texts=list(map(rule, c.texts))) for c in (aligned, expected)]

    yield (standard := variant("the standard score", aligned, expected))
    if options.get("markers") == "strip":
        sides = (aligned, expected)
        yield variant("with the decoder's markers kept", *sides, markers="keep")
        aligned, expected = (replace(c, texts=list(strip_markers(c.texts))) for c in sides)
    options["markers"] = "keep"  # Some variants add their own.
    if options.get("language") not in ("zh", "ja"):  # Unsegmented text is refused.
        for label, rule in _REWRITES.items():
            yield variant(label, *rewritten(rule), tokenized=True)._replace(family="text")
    yield variant("with an end token counted", *rewritten(lambda text: f"{text} <eos>"))

    stem = re.sub(r"(BLEU-\d|ROUGE-.|[A-Za-z]+).*", r"\1", name)
    for key, profile in PROFILES.items():
        if not (names := [n for n in profile.metrics if f"{n}-".startswith(f"{stem}-")]):
            continue
        # NLTK takes tokens, which its users often make themselves.
        for text in ("", " on lower-cased words")[: 1 + (key == "nltk")]:
            ours, theirs = rewritten(_plain_words) if text else (aligned, expected)
            given = bool(text or options.get("tokenized"))
            try:
                result = scored(ours, theirs, names, profile=key, tokenized=given)
            except InputError as error:
                notes.append(f"{key}'s {stem} was not tried: {error}")
                break
            for other in names:
                whose = f"{'the toolkit' if key == 'coco' else key}'s {other}{text}"
                yield Variant(whose, _number(result.scores[other]), (key, text))
                mean = float(result.image_scores[other].mean())
                yield Variant(
                    f"the mean of per-image scores, by {whose}", mean, (key, text, "mean")
                )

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
    elif stem.startswith("BLEU"):
        orders = {n: _number(v) for n, v in scored(aligned, expected, ["BLEU"]).scores.items()}
        yield from (Variant(f"{other} instead", value) for other, value in orders.items())
        yield Variant("the mean of BLEU-1 to BLEU-4", sum(orders.values()) / 4)

    settings = Settings.choose([name], **options).for_references(expected.texts)
    places = {key: place for place, key in enumerate(id_keys(predicted.ids))}
    own_order = np.argsort([places.get(key, -1) for key in id_keys(expected.ids)], kind="stable")
    sequences = {"": own_order}
    if (np.diff(own_order) < 0).any():
        sequences[", in the references' order"] = np.arange(len(expected))
    yield from _batched(aligned, expected, settings, sequences)


def _batched(
    aligned: Captions, expected: Captions, settings: Settings, sequences: dict[str, np.ndarray]
) -> Iterator[Variant]:
    prepared = PreparedReferences(expected, settings)
    candidates, [name] = prepared.batch(aligned), settings.names
    [(key, metric)] = settings.metrics.items()
    whole = prepared.rows(candidates)[key]

    def total(images: np.ndarray) -> np.ndarray:
        if not metric.depends_on_corpus:
            return metric.total(whole[images])
        # Each batch is a corpus, with its own document frequencies for example.
        sentences, groups = take_rows(expected.offsets, images)
        tokens = References(prepared.corpus.reference_tokens.tokens.take(sentences), groups)
        corpus = Corpus(expected.take(images), lambda: tokens, settings.folder)
        batch = replace(candidates.take(images), corpus=corpus, positions=np.arange(len(images)))
        return metric.total(settings.rows(batch, settings.prepare(corpus))[key])

    for size in (size for size in _BATCHES if size < len(expected)):
        for suffix, order in sequences.items():
            batches = np.split(order, range(size, len(order), size))
            rows = {key: np.concatenate(list(map(total, batches)))}
            scores, label = settings.scores(rows, corpus=True)[name], f"batches of {size}{suffix}"
            weighted = float(np.average(scores, weights=list(map(len, batches))))
            yield Variant(f"averaged over {label}", weighted, size)
            yield Variant(f"averaged over {label}, unweighted", float(scores.mean()), size)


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
                ties=reading.ties * (reading.ties != evaluation.ties),
                empty=reading.empty * (reading.empty != evaluation.empty),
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


VARIANTS = {CAPTIONS: caption_variants, TAGS: tag_variants}
