"""How well per-image scores agree with human judgements."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from annoeval.backports import Unpack
from annoeval.captions.registry import Metrics
from annoeval.captions.scorer import PreparedReferences
from annoeval.captions.settings import Settings
from annoeval.errors import InputError
from annoeval.io.captions import read_references
from annoeval.options import CaptionOptions
from annoeval.ragged import pick
from annoeval.reading import Reading, reports_inputs
from annoeval.records import Captions
from annoeval.report.judgements import Judgements
from annoeval.result import FORMAT_VERSION, Result
from annoeval.sources import CaptionSplit, References, Source

COEFFICIENTS = ("kendall_b", "kendall_c", "spearman", "pearson")


@dataclass(frozen=True)
class Correlation:
    """What `correlate` returns. `correlation[score][kind]` is a coefficient from -1 to 1.

    Attributes:
        coefficients: For each score, "kendall_b", "kendall_c", "spearman" and "pearson". They are
            None if all scores or all grades are equal.
        count: The number of pairs of a score and a grade.
        signature: The signature of the scores that annoeval computed, if there are any.
        notes: Remarks on the input, such as candidates that were left out.
        readings: How each input was read.
    """

    coefficients: dict[str, dict[str, float | None]]
    count: int
    signature: str | None
    notes: tuple[str, ...]
    readings: tuple[Reading, ...] = ()

    def __getitem__(self, name: str) -> dict[str, float | None]:
        return self.coefficients[name]

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `--json` prints."""
        readings = [reading.to_dict() for reading in self.readings]
        return {
            **vars(self),
            "notes": list(self.notes),
            "readings": readings,
            "format": FORMAT_VERSION,
        }


@reports_inputs
def correlate(
    judgements: Source | CaptionSplit,
    references: References | None = None,
    metrics: Metrics | None = None,
    *,
    scores: Source | Result | None = None,
    score_field: str | None = None,
    grade_field: str | None = None,
    average: bool = False,
    missing: Literal["error", "skip"] = "error",
    **options: Unpack[CaptionOptions],
) -> Correlation:
    """Measure how well caption scores agree with human judgements.

    Each grade is paired with the score of the caption that it judges. The coefficients are
    Kendall's tau-b and tau-c, Spearman's rho and Pearson's r. This needs SciPy.

    Args:
        judgements: A table with a row for each judged caption: an image id, the caption, and one
            grade or a grade for each judge.
        references: The reference captions. With them, or with `metrics` that need none, annoeval
            scores the judged captions itself.
        metrics: The scores to compute, as for `score_captions`.
        scores: Another scorer's values for the captions, as a table, a `Result` or an array.
        score_field: The column that holds such values, in `scores` or else in `judgements`.
        grade_field: The column or columns that hold the grades, if their names are unusual.
        average: Pair each score with the mean of its grades, and not with each of them.
        missing: What to do with a caption that `scores` lacks: "error", or "skip" to leave it out.
        **options: The keywords of `score_captions`.

    Returns:
        A `Correlation`, with the four coefficients of each score.

    Example:
        >>> import annoeval
        >>> judged = {"image_id": [1] * 3, "caption": ["A dog", "A cat", "No"], "grade": [3, 2, 1]}
        >>> annoeval.correlate(judged, {1: ["A dog"]}, "ROUGE-L")["ROUGE-L"]["spearman"]
        1.0
    """
    named = {"score": score_field, "grade": grade_field}
    options["fields"] = {**(options.get("fields") or {}), **{r: n for r, n in named.items() if n}}
    settings = Settings.choose(metrics, **options)
    settings.refuse_several("a judgement is of one caption")
    choices = settings.choices
    we_score = references is not None or not settings.needs_references
    if not we_score and scores is None and "score" not in choices.fields:
        raise InputError("nothing to correlate: give references, scores or the score field")
    judged = Judgements(judgements, choices)
    grades = judged.grades()
    notes: list[str] = []
    given = judged.scores(scores, missing, notes)
    # A candidate that lacks a given score is left out for all, so that they can be compared.
    usable = ~np.isnan(grades).all(1)
    for column in given.values():
        usable &= ~np.isnan(column)
    if not usable.all():
        notes.append(f"{np.sum(~usable):,} candidates lack a grade or a score, and are left out")
    if we_score:
        expected = judged.images() if references is None else read_references(references, choices)
        images, texts = judged.images_in(expected), judged.candidates(expected)
        notes += expected.notes
        if judged.from_references:
            groups = expected.groups()
            own = np.array([text in groups[i] for text, i in zip(texts, images, strict=True)])
            usable &= ~own
            notes.append(f"{own.sum():,} candidates are their image's references, and are left out")

    grades = np.nanmean(grades[usable], 1, keepdims=True) if average else grades[usable]
    graded = ~np.isnan(grades)
    rows = np.flatnonzero(usable)[graded.nonzero()[0]]
    if len(rows) < 2:
        raise InputError(f"{judged.table.source}: fewer than two grades have a score to go with")
    values, signature = {}, None
    if we_score:
        pairs = expected.take(images[rows]), pick(texts, rows)
        result = _score_pairs(*pairs, judged.table.source, settings)
        values, signature = result.image_scores, result.signature
        notes += [*result.notes, *_notes_on_undefined(result)]
    values |= {f"{n} (given)" if n in values else n: column[rows] for n, column in given.items()}
    found = {name: _coefficients(column, grades[graded]) for name, column in values.items()}
    return Correlation(found, len(rows), signature, tuple(dict.fromkeys(notes)))


def _score_pairs(references: Captions, texts: list[str], source: str, settings: Settings) -> Result:
    """Each pair of a candidate and a grade is one of CIDEr's documents, as in published tables."""
    candidates = replace(references, source=source, texts=texts, offsets=np.arange(len(texts) + 1))
    return PreparedReferences(references, settings).statistics(candidates, "error").result()


def _notes_on_undefined(result: Result) -> Iterator[str]:
    for name, scores in result.image_scores.items():
        lacking = np.isnan(scores)
        if lacking.all() and name in result.undefined:
            yield f"{name} is undefined: {result.undefined[name]}"
        elif lacking.any():
            yield f"{name} is undefined for {lacking.sum():,} of the grades, and leaves them out"


def _coefficients(scores: np.ndarray, grades: np.ndarray) -> dict[str, float | None]:
    try:
        from scipy import stats
    except ImportError:
        raise InputError("correlations need SciPy: `pip install scipy`") from None
    defined = ~np.isnan(scores)
    scores, grades = scores[defined], grades[defined]
    if not defined.any() or np.ptp(scores) == 0 or np.ptp(grades) == 0:
        return dict.fromkeys(COEFFICIENTS)
    found = (
        stats.kendalltau(scores, grades, variant="b"),
        stats.kendalltau(scores, grades, variant="c"),
        stats.spearmanr(scores, grades),
        stats.pearsonr(scores, grades),
    )
    return {name: float(each.statistic) for name, each in zip(COEFFICIENTS, found, strict=True)}
