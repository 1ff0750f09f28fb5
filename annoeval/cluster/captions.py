"""Score captions on a cluster, with the reader, the metrics and the checks of one process."""

from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from typing import NamedTuple

import numpy as np

from annoeval.backports import Unpack
from annoeval.captions import checks, statistics
from annoeval.captions.batch import Batch
from annoeval.captions.frequencies import Frequencies
from annoeval.captions.registry import Metrics
from annoeval.captions.scorer import corpus_of, in_order
from annoeval.captions.sentences import References as ReferenceTokens
from annoeval.captions.settings import Settings
from annoeval.cluster import sides
from annoeval.cluster.frequencies import frequency_tables
from annoeval.cluster.jobs import Jobs, Parts, Scheduler, connect
from annoeval.cluster.output import Columns, write_parts
from annoeval.cluster.pieces import Piece, as_paths, pieces_of
from annoeval.cluster.sides import Mail, Shard, Share, Side
from annoeval.cluster.texts import Context, Edge, Texts
from annoeval.errors import InputError, option_name
from annoeval.io import captions as reading
from annoeval.io.captions import PREDICTIONS, REFERENCES, is_uniform, refuse_uniform
from annoeval.io.choices import Choices
from annoeval.io.gather import announced
from annoeval.io.ids import match_ids
from annoeval.io.read import Reader
from annoeval.io.write import check_output
from annoeval.options import CaptionOptions
from annoeval.reading import reports_inputs, unheard
from annoeval.records import Captions, Ids
from annoeval.result import Result
from annoeval.sources import FilePath, Missing, Predictions, References
from annoeval.statistics import Rows
from annoeval.text.tokens import Tokens

# Workers are told the role, since the reader knows a schema by its identity.
_SCHEMAS = {"prediction": PREDICTIONS, "reference": REFERENCES}

Pair = tuple[Captions, Captions]  # A part's predictions and references, for the same images.
_Tokenized = tuple[Tokens, ReferenceTokens]


class _Facts(NamedTuple):
    """What the driver needs of a part's tokens. Lists are for predictions, then references."""

    digest: int
    signs: list[checks.Signs]
    words: list[int]
    notes: list[str]


@reports_inputs
def score_captions(
    predictions: Predictions,
    references: References | None = None,
    metrics: Metrics | None = None,
    *,
    scheduler: Scheduler = "local",
    per_image: FilePath | None = None,
    parts: int | None = None,
    missing: Missing = "error",
    **options: Unpack[CaptionOptions],
) -> Result:
    """Score captions on a Dask cluster, for a job that does not fit in one machine's memory.

    Workers read the files and score parts of the images. The scores, the signature and the notes
    are those of `annoeval.score_captions`. Per-image scores go to a file, and are not in the
    result. Local workers import the calling script, so make the call under
    `if __name__ == "__main__":`.

    Args:
        predictions: A file, a folder, a pattern or a list of files, which workers must see at the
            same paths. Objects in memory work too, but this process has to send them.
        references: The references, in the same forms. Leave them out if the predictions' files
            hold them, or if no metric needs any.
        metrics: Score names, such as `"BLEU-4,CIDEr"`, or `CaptionMetric` objects.
        scheduler: `"local"` starts workers on this machine for this call. Otherwise give the
            address of a running scheduler, or a Dask client or cluster, which is left running.
        per_image: A file to write each image's scores to. Its ending chooses the format.
        parts: How many parts the images are divided into. By default their size decides.
        missing: What to do with an image that has no prediction: `"error"`, `"empty"` or `"skip"`.
        **options: The options of `annoeval.score_captions`, apart from `several`.

    Returns:
        The scores of the whole corpus.

    Example:
        >>> from annoeval import cluster
        >>> result = cluster.score_captions(  # doctest: +SKIP
        ...     "examples/predictions.json", "examples/references.json", per_image="each.parquet"
        ... )
    """
    settings = Settings.choose(metrics, **options)
    settings.refuse_several("a cluster scores one caption for each image")
    if settings.folder:
        settings = replace(settings, folder=settings.folder.absolute())
    for name, metric in settings.metrics.items():
        reads_others = metric.depends_on_corpus and "idf" not in metric.options
        if reads_others or (metric.reads_skipped and missing == "skip"):
            raise InputError(
                f"{name} depends on all images together: leave out {option_name('scheduler')}"
            )
    if per_image:
        check_output(per_image, [predictions, references, options.get("idf")])
    with connect(scheduler) as jobs:
        ours, theirs = _read(jobs, predictions, references, settings)
        pairs, predicted, expected = _pair(ours, theirs, settings, missing, parts)
        split, count = theirs.images.split, len(predicted)
        del ours, theirs  # Workers forget what the driver no longer refers to.
        settings = _review_texts(predicted, expected, settings)
        contexts = (side.contexts(settings) for side in (predicted, expected))
        firsts = predicted.starts[:-1].tolist()
        tokens, facts = jobs.map_and_ask(
            _tokenize, pairs, firsts, *contexts, doing="tokenizing", settings=settings
        )
        notes = _notes(predicted, expected, facts, settings, missing)
        tables: Parts | list[None] = [None] * len(pairs)
        joint = [metric for metric in settings.metrics.values() if metric.depends_on_corpus]
        if joint and count > 1:
            order = max(getattr(metric, "order", 4) for metric in joint)
            tables = frequency_tables(jobs, tokens, count, order)
        scored, sums = jobs.map_and_ask(
            _score, pairs, tokens, tables, doing="scoring", settings=settings, count=count
        )
        if per_image:
            write_parts(jobs, scored, per_image)
    totals = settings.totals({key: np.concatenate([part[key] for part in sums]) for key in sums[0]})
    signed = statistics.signature(settings, missing, sum(f.digest for f in facts), split, count)
    return statistics.corpus_result(settings, totals, count, signed, notes)


def _read(jobs: Jobs, predictions: object, references: object, settings: Settings) -> list[Side]:
    read = partial(_read_sides, jobs)
    if references is None and not settings.needs_references:  # The predicted images stand in.
        (ours,) = read(as_paths(predictions), settings.choices, "prediction")
        return [ours, replace(ours, images=replace(ours.images, notes=()))]
    ours, theirs = sides.read_pair(read, predictions, references, "reference", settings.choices)
    if references is not None and theirs.images.positional and len(set(theirs.files)) > 1:
        raise InputError(
            f"{theirs.images.source}: a cluster cannot pair several files of references without "
            f"ids. Give them ids, or leave out {option_name('scheduler')}"
        )
    return [ours, theirs]


def _read_sides(jobs: Jobs, source: object, choices: Choices, *roles: str) -> list[Side]:
    schemas = [_SCHEMAS[role] for role in roles]
    reader = Reader(schemas[0], choices)
    if pieces := pieces_of(jobs, source, reader):
        read = partial(_read_piece, roles=roles, choices=choices)
        return sides.read_pieces(jobs, pieces, read, reader.name(source))
    with unheard():
        return [sides.side_of(jobs, side) for side in reading.read_sides(source, choices, *schemas)]


def _read_piece(piece: Piece, roles: tuple[str, ...], choices: Choices) -> list[Shard]:
    schemas = [_SCHEMAS[role] for role in roles]
    table = piece.table(Reader(schemas[0], choices))
    if reading.asks_questions(table, schemas[0], choices):
        raise InputError(f"{piece.source}: a cluster cannot pair answers through a question file")
    found = reading.sides_in(table, schemas, choices, merge=piece.span is None)
    return [Shard(rows, schema is REFERENCES) for rows, schema in zip(found, schemas, strict=True)]


def _pair(
    ours: Side, theirs: Side, settings: Settings, missing: str, count: int | None
) -> tuple[Parts, Texts, Texts]:
    """Pairs in the references' order, and each side's texts in them."""
    jobs, predicted = ours.jobs, announced(ours.images, captions=len(ours.images))
    shares, mail = sides.divide(ours, theirs, count)
    if theirs.shards is ours.shards and theirs.at == ours.at:  # No references were given.
        references = jobs.map(_without_texts, shares, mail)
    else:
        references, found = jobs.map_and_ask(_checked, shares, mail, doing="pairing")
        sizes, kinds = zip(*found, strict=True)
        expected = announced(theirs.images, captions=sum(sizes))
        first, *others = chain(*kinds)
        if len(expected) > 1 and all(other == first for other in others):
            refuse_uniform(expected, first[0], settings.choices)
    match = match_ids(predicted, theirs.images, missing)
    predictions = sides.paired(ours, match.positions, shares)
    pairs, edges = jobs.map_and_ask(
        _align, *predictions, references, doing="pairing", missing=missing, settings=settings
    )
    pairs = [pair for pair, both in zip(pairs, edges, strict=True) if both[0].size]

    def texts(side: int, images: Ids, *notes: str) -> Texts:
        own = [both[side] for both in edges if both[0].size]
        sizes, fetch = [edge.size for edge in own], partial(_texts_at, side=side)
        return Texts(jobs, pairs, sizes, fetch, own, images.source, (*images.notes, *notes))

    return pairs, texts(0, predicted, *match.notes), texts(1, theirs.images)


def _without_texts(share: Share, mail: Mail) -> Captions:
    captions = share.gathered(mail)
    return replace(captions, texts=[], offsets=np.zeros(len(captions) + 1, np.int64))


def _checked(share: Share, mail: Mail) -> tuple[Captions, tuple[int, list[list[str] | None]]]:
    """Also how many they are, and the first image's, with None if another image's differ."""
    references = reading.checked(share.gathered(mail), REFERENCES)
    kinds = [references.row(0)[0], *([] if is_uniform(references) else [None])]
    return references, (len(references.texts), kinds)


def _align(
    share: Share, mail: Mail, rows: np.ndarray, expected: Captions, missing: str, settings: Settings
) -> tuple[Pair, list[Edge]]:
    if len(predicted := share.gathered(mail)):
        predicted = reading.checked(predicted, PREDICTIONS)
    pair = in_order(predicted, expected, rows, missing)
    return pair, [Edge.of(side.texts, settings) for side in pair]


def _texts_at(pair: Pair, rows: np.ndarray, side: int) -> list[str]:
    return [pair[side].texts[row] for row in rows.tolist()]


def _review_texts(predicted: Texts, expected: Texts, settings: Settings) -> Settings:
    """The language and the script are judged once, on the samples that one process takes."""
    settings = settings.for_references(expected.outline.texts)
    for side in (expected, predicted):
        checks.check_segmented(side.outline, settings)
    samples = [edge.widest for edge in expected.edges if edge.size]
    checks.check_same_script(predicted.outline, replace(expected.outline, texts=samples))
    return settings


def _tokenize(
    pair: Pair, first: int, *contexts: Context, settings: Settings
) -> tuple[_Tokenized, _Facts]:
    tokens, signs = [], []
    for captions, context in zip(pair, contexts, strict=True):
        tokens.append(context.tokenize(captions.texts, settings))
        checks.check_lengths(captions, tokens[-1])
        signs.append(checks.Signs.of(captions, tokens[-1], settings))
    words = [len(side.ids) for side in tokens]
    notes = checks.untokenized_notes(*pair, settings)
    facts = _Facts(statistics.reference_digest(pair[1], first), signs, words, notes)
    return (tokens[0], ReferenceTokens(tokens[1], pair[1].offsets)), facts


def _notes(
    predicted: Texts, expected: Texts, facts: list[_Facts], settings: Settings, missing: str
) -> tuple[str, ...]:
    ours, theirs = (reduce(checks.Signs.plus, [f.signs[side] for f in facts]) for side in (0, 1))
    words = np.sum([part.words for part in facts], axis=0)
    mean_lengths = words / [ours.captions, max(theirs.captions, 1)]
    return (
        *expected.notes,
        *theirs.check(expected.source, settings),
        *predicted.notes,
        *ours.check(predicted.source, settings),
        *checks.length_notes(settings, *mean_lengths),
        *ours.of_predictions(missing),
        *dict.fromkeys(note for part in facts for note in part.notes),
    )


def _score(
    pair: Pair, tokens: _Tokenized, table: Frequencies | None, settings: Settings, count: int
) -> tuple[Columns, Rows]:
    if table is not None:
        joint = {names: m for names, m in settings.chosen.items() if m.depends_on_corpus}
        given = replace(settings, chosen=joint).with_options(idf=table)
        settings = replace(settings, chosen=settings.chosen | given.chosen)
    predicted, expected = pair
    corpus = replace(corpus_of(expected, settings), tokenize=lambda: tokens[1])
    texts = settings.cleaned(predicted.texts)
    batch = Batch(corpus, np.arange(len(corpus)), texts, lambda: tokens[0], predicted.columns)
    rows = settings.rows(batch, settings.prepare(corpus))
    each = statistics.CaptionStatistics(settings, rows, expected.ids, "").image_scores(count)
    return {"image_id": expected.ids, **each}, settings.totals(rows)
