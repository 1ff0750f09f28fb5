"""What a caption metric is: statistics for each image that add up, and a formula on their sum."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from annoeval.backports import Self
from annoeval.captions.batch import Batch, Corpus
from annoeval.errors import InputError, option, some
from annoeval.text.tokens import Tokens


class CaptionMetric(ABC):
    """The base class of caption metrics. Subclass it for a score that is not a mean over images.

    A subclass gives `names`, `statistics` and `scores`, and all else has a default. `statistics`
    returns a row of counts for each prediction, and `scores` is the formula. annoeval applies the
    formula to one row for an image's score, and to sums of rows for the corpus, for slices and for
    resamples.

    Pass the object in `metrics`. To name it on the command line and in check files, give each of
    its scores an entry point in the group `annoeval.metrics`.

    A metric holds only its options and never changes, since threads and workers share it. Import
    heavy libraries inside its methods. Raise `InputError` to refuse input, or to say what must be
    installed.

    Example:
        This metric pools its counts over the corpus, as BLEU does.

        >>> import annoeval
        >>> class Copied(annoeval.CaptionMetric):
        ...     names = ("copied",)
        ...
        ...     def prepare(self, corpus):
        ...         return [set(" ".join(texts).split()) for texts in corpus.references]
        ...
        ...     def statistics(self, batch, known):
        ...         pairs = zip(map(str.split, batch.predictions), batch.positions)
        ...         return [(sum(w in known[at] for w in words), len(words)) for words, at in pairs]
        ...
        ...     def scores(self, rows):
        ...         return {"copied": rows[:, 0] / rows[:, 1].clip(1)}
        >>> annoeval.score_captions({1: "a b", 2: "c"}, {1: ["a"], 2: ["c"]}, [Copied()]).scores
        {'copied': 0.6666666666666666}
    """

    # Its scores. However many of them are chosen, `statistics` runs once.
    names: Sequence[str]
    # Those that tables must not multiply by 100, such as counts.
    unscaled: Collection[str] = ()
    # Those where the lowest wins, and those where none does, such as a length.
    lower_is_better: Collection[str] = ()
    descriptive: Collection[str] = ()
    # If no chosen metric needs references, the user need not give any.
    needs_references: bool = True
    # The columns of the inputs that it reads from `batch.columns`.
    columns: Collection[str] = ()
    # The attributes that users may set, by a keyword that `annoeval.options.CaptionOptions`
    # declares or else by `--metric-option NAME=VALUE`. "language" and "tokenizer" are always set.
    options: Collection[str] = ()
    # Where images have several predictions, it scores them together, from `batch.all_tokens` or
    # `batch.all_predictions`. Any other metric is given one at a time.
    takes_several: bool = False
    # It also needs them: one prediction for each image has no score.
    compares_several: bool = False
    # It reads `corpus.whole`, so the signature must cover the references of skipped images.
    reads_skipped: bool = False
    # In another language it is not run, and its scores are undefined.
    english_only: bool = False
    # A row depends on the corpus's other images, so that parts cannot be scored apart.
    depends_on_corpus: bool = False
    # What it takes from the whole corpus and keeps in every resample, for a comparison to say.
    held_fixed: str | None = None
    # The reason to give when the formula makes a corpus score NaN.
    why_nan: str = "its formula gives no number for these captions"

    def configure(self, names: Sequence[str], options: Mapping[str, Any]) -> Self:
        """Return a copy for one run, given the scores that it wants and the options that it sets.

        This comes before any input is read. Extend it to check or load what an option names.
        """
        configured = copy(self)
        vars(configured).update(options)
        return configured

    def signature(self) -> Mapping[str, object]:
        """Return fields for the signature: any setting that decides the scores, such as a model."""
        return {}

    def get_ready(self, references: int) -> None:  # noqa: B027
        """Start slow work in the background, before this many references are tokenized."""

    def prepare(self, corpus: Corpus) -> Any:
        """Do once what all batches share, such as loading a model. `statistics` gets the result."""
        return None

    @abstractmethod
    def statistics(self, batch: Batch, prepared: Any) -> ArrayLike:
        """Return a row of finite numbers for each prediction. It must not depend on the others."""

    @abstractmethod
    def scores(self, rows: np.ndarray) -> Mapping[str, np.ndarray]:
        """Apply the formula to each row, and return an array of scores for each name.

        A row holds one image's statistics, or the sum of several images'. Give NaN where the score
        is undefined.
        """

    def corpus_scores(self, totals: np.ndarray) -> Mapping[str, np.ndarray]:
        """Override this if the formula for a set of images differs from that for one image."""
        return self.scores(totals)

    def total(self, rows: np.ndarray) -> np.ndarray:
        """Pool several rows into an array of one row. By default this is their sum.

        Override it for a score that follows from no sum, such as the size of the vocabulary. Then
        `statistics` may return objects, such as each caption's set of words, and this their union.
        It is also called on rows that it returned. Such a score gets no interval and no test.
        """
        return rows.sum(axis=0, keepdims=True)

    @property
    def adds_up(self) -> bool:
        return type(self).total is CaptionMetric.total

    def undefined(self, images: int) -> str | None:
        """If the metric cannot score a corpus of this many images, return the reason."""
        return None

    def notes(self, totals: np.ndarray) -> Iterable[str]:
        """What the user should know of this corpus score, such as how many captions were cut."""
        return ()

    def page_data(self, batch: Batch, prepared: Any) -> Mapping[str, list[Any]]:
        """Return data for the report page: under each key, a JSON value for each prediction.

        To mark wrong words, use the key "faults". Its value for a prediction is a list of pairs,
        each with a piece of the text and the reason why that piece is wrong, or None.
        """
        return {}


def check_declared(metric: CaptionMetric) -> None:
    """Refuse the likely slips in a metric's attributes, before any input is read."""
    kind = type(metric).__name__
    for attribute in ("names", "unscaled", "lower_is_better", "descriptive", "columns", "options"):
        value = getattr(metric, attribute, None)
        if isinstance(value, str) or not isinstance(value, Collection):
            raise InputError(f'{kind}.{attribute} must be names, as in ("name",), not {value!r}')
    if "image_id" in metric.names:
        raise InputError("a score cannot be named 'image_id', which is the column of the ids")


def checked_rows(key: str, metric: CaptionMetric, batch: Batch, prepared: Any) -> np.ndarray:
    """Anyone may have written the metric, and a bad row would spoil every score in silence."""
    if absent := [name for name in metric.columns if name not in batch.columns]:
        raise InputError(f"{key} needs the column {some(absent)}, which the inputs lack")
    if metric.compares_several and batch.per_image < 2:
        raise InputError(
            f"{key} compares an image's captions with each other, and each image has one. Give "
            f"two or more for each, and pass {option('several', 'mean')}"
        )
    rows = np.asarray(metric.statistics(batch, prepared), float if metric.adds_up else None)
    if rows.shape[:1] != (len(batch),) or (metric.adds_up and rows.ndim != 2):
        raise InputError(
            f"{key} must give a row for each of {len(batch):,} predictions, and gave the "
            f"shape {rows.shape}"
        )
    if metric.adds_up and not np.isfinite(rows).all():
        faulty = np.flatnonzero(~np.isfinite(rows).all(axis=1))
        raise InputError(f"{key} gave no finite number for image {some(batch.take(faulty).ids)}")
    return rows


def mean_metric(
    name: str,
    function: Callable[[Batch], ArrayLike],
    *,
    needs_references: bool = True,
    columns: Collection[str] = (),
    unscaled: bool = False,
    version: int | str = 1,
) -> CaptionMetric:
    """Make a caption metric from a function that gives a number for each prediction.

    The corpus score is the mean of those numbers. The metric works wherever ours do: in
    `score_captions`, in comparisons, as a reward and on a cluster.

    Args:
        name: The score's name.
        function: It takes a batch, and returns a number for each of the batch's predictions. A
            batch has `ids`, `predictions`, `references`, `tokens`, `images` and `columns`.
        needs_references: Whether the function reads the references.
        columns: The columns of the input files that the function reads from `batch.columns`.
        unscaled: Whether tables show the score as it is. Otherwise they multiply it by 100.
        version: It enters the signature, so raise it when the function changes.

    Returns:
        The metric, to pass in `metrics`.

    Example:
        >>> import annoeval
        >>> def words(batch):
        ...     return [len(text.split()) for text in batch.predictions]
        >>> length = annoeval.mean_metric("words", words, needs_references=False, unscaled=True)
        >>> annoeval.score_captions({1: "a dog", 2: "a black cat"}, metrics=[length]).scores
        {'words': 2.5}
    """
    return _Mean((name,), function, version, needs_references, columns, (name,) if unscaled else ())


@dataclass(eq=False)
class _Mean(CaptionMetric):
    names: Sequence[str]
    function: Callable[[Batch], ArrayLike]
    version: int | str
    needs_references: bool
    columns: Collection[str]
    unscaled: Collection[str]

    def signature(self) -> Mapping[str, object]:
        return {self.names[0]: self.version}

    def statistics(self, batch: Batch, prepared: None) -> np.ndarray:
        given = self.function(batch)
        values = np.asarray(list(given) if isinstance(given, Iterator) else given, float)
        if values.ndim != 1:
            raise InputError(f"{self.names[0]} must give one number for each prediction")
        return mean_rows(values)

    def scores(self, rows: np.ndarray) -> Mapping[str, np.ndarray]:
        return mean_scores(self.names, rows)


def mean_rows(*values: np.ndarray) -> np.ndarray:
    """The statistics of means over images: each image's values, and 1 to count it."""
    return np.column_stack([*values, np.ones(len(values[0]))])


def mean_scores(names: Sequence[str], rows: np.ndarray) -> dict[str, np.ndarray]:
    """The formula that goes with `mean_rows`."""
    means = rows[:, :-1] / rows[:, -1:]
    return dict(zip(names, means.T, strict=True))


class PreparedTokens(Protocol):
    def statistics(self, candidates: Tokens, images: np.ndarray) -> np.ndarray:
        """A row for each candidate, against the references of image `images[i]` (int64)."""


class TokenMetric(CaptionMetric):
    """A metric that reads only tokens, and whose prepared references do the counting."""

    def statistics(self, batch: Batch, prepared: PreparedTokens) -> np.ndarray:
        return prepared.statistics(batch.tokens, batch.positions)
