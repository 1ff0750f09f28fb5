"""`score_tags`: from predictions and truth to a result with its notes and tables."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from annoeval.backports import Unpack
from annoeval.errors import InputError
from annoeval.kernel.threads import side_by_side
from annoeval.options import TagOptions
from annoeval.reading import reports_inputs
from annoeval.result import Result
from annoeval.sources import Missing, TagSource
from annoeval.tags import notes
from annoeval.tags.evaluation import Evaluation
from annoeval.tags.names import GIVEN, TagMetric, split_names
from annoeval.tags.prepare import evaluate
from annoeval.tags.protocols import NO_PROTOCOL, Names, Protocol, find_protocol
from annoeval.tags.signature import Fingerprint, signature

_PROBABLE = 0.5  # The protocols' threshold for probabilities.
_LEAST_THREADED = 50_000  # True cells.


@dataclass(frozen=True, eq=False, repr=False)
class TagResult(Result):
    """A score can be asked for by any spelling of its name, or by its protocol's name for it."""

    protocol: Protocol = NO_PROTOCOL
    threshold: float | str = GIVEN  # That of the protocol's metrics.

    def _spelled(self, name: str) -> list[str]:
        with suppress(InputError):
            meant = list(map(str, self.protocol.find(name, self.threshold)))
            if self.scores.keys() >= set(meant):
                return meant
        known_as = self.details["known_as"]
        names = {ours: ours for ours in self.scores} | known_as
        wanted = name.replace(" ", "").casefold()
        return list({ours for theirs, ours in names.items() if theirs.casefold() == wanted})


@reports_inputs
def score_tags(
    predictions: TagSource,
    truth: TagSource | None = None,
    metrics: Names | None = None,
    *,
    missing: Missing = "error",
    **options: Unpack[TagOptions],
) -> Result:
    """Score predicted tags against the true tags.

    Each side may be a path, a dict by image id, a data frame, or a dense or sparse matrix with a
    row for each image and a column for each tag. Images are matched by id, or by position if a
    side has no ids. Without a protocol, tied scores count by their mean over every order, and a
    mean leaves out the images or tags for which its metric is undefined.

    Args:
        predictions: Each image's tags, either ranked best first or with a score for each.
        truth: Each image's true tags, or a split from `load_split`. Leave it out if
            `predictions` holds the truth too.
        metrics: Names such as "F1@5" or "MAP(per=image)", in a list or joined by commas. The
            default is the protocol's metrics, or else P@5, R@5, F1@5, NDCG@5, MAP and
            MAP(per=image).
        missing: What to do with an image that has no prediction: raise an "error", score it as
            "empty", or "skip" it.
        **options: The flags of `annoeval tags`, as keywords. `protocol` takes a community's
            metrics and its rules for ties and undefined values. `images`, `tags`, `first_tag` and
            `transpose` describe the rows and columns of a plain matrix. `ignore`, `unlisted` and
            `graded` say what the truth's numbers mean. `threshold` is the lowest score that counts
            as a prediction. `only_tags` and `only_labelled` narrow what is scored.

    Returns:
        A `Result` with a score for each metric, and the values of each image and each tag.

    Example:
        >>> predictions = {"a.jpg": ["cat", "dog"], "b.jpg": ["sky", "sea"]}
        >>> truth = {"a.jpg": ["cat"], "b.jpg": ["sea", "sky"]}
        >>> result = score_tags(predictions, truth, ["P@2", "R@2"])
        >>> result["P@2"], result["R@2"]
        (0.75, 1.0)
    """
    names = checked_names(metrics, options.get("protocol"))
    return result_of(evaluate(predictions, truth, missing=missing, **options), names)


def checked_names(names: Names | None, protocol: str | None) -> list[str | TagMetric] | None:
    """The names as a list. Call it before any slow reading, since it refuses unknown ones."""
    listed = None if names is None else split_names(names)
    find_protocol(protocol).find(listed)
    return listed


def find_metrics(evaluation: Evaluation, names: Names | None = None) -> list[TagMetric]:
    """The metrics for our names or for the protocol's. With None, those of the protocol."""
    return evaluation.protocol.find(names, _protocol_threshold(evaluation))


def _protocol_threshold(evaluation: Evaluation) -> float | str:
    if isinstance(evaluation.threshold, np.ndarray):
        return GIVEN
    if evaluation.threshold is not None:
        return evaluation.threshold
    if evaluation.precision is None:
        return 0  # Lists without scores pass any.
    return _PROBABLE if evaluation.scale.probabilities else GIVEN


def _threshold_setting(
    evaluation: Evaluation, metrics: list[TagMetric]
) -> float | np.ndarray | None:
    """The user's or the protocol's threshold, if a metric takes it and does not just name one."""
    usual = find_metrics(evaluation)
    takers = [m for m in metrics if m.threshold is not None and m in usual]
    takers += [m for m in map(evaluation.resolve, metrics) if m.threshold == GIVEN]
    if evaluation.precision is None or all(map(evaluation.lacks_threshold, takers)):
        return None
    return _PROBABLE if evaluation.threshold is None else evaluation.threshold


def _score_side_by_side(evaluation: Evaluation, metrics: list[TagMetric]) -> None:
    """The means over images share no ranking with the other metrics. The evaluation keeps all."""
    if len(evaluation.truth) < _LEAST_THREADED:
        return
    evaluation.relevant_scores(metrics[0])  # Both sides need these.
    jobs: list[Callable[[], object]] = [
        lambda: [evaluation.score(metric) for metric in metrics if metric.per != "image"],
        lambda: [evaluation.score(metric) for metric in metrics if metric.per == "image"],
        lambda: _fingerprint(evaluation),
    ]
    side_by_side(lambda job: job(), jobs)


def _fingerprint(evaluation: Evaluation) -> Fingerprint:
    return evaluation.keep("fingerprint", lambda: Fingerprint.of(evaluation))


def result_of(
    evaluation: Evaluation, names: Names | None = None, data: Fingerprint | None = None
) -> Result:
    """`data` is for an evaluation that stands for images which it does not hold."""
    metrics = find_metrics(evaluation, names)
    resolved = list(map(evaluation.resolve, metrics))
    _score_side_by_side(evaluation, metrics)
    scores: dict[str, float | None] = {}
    undefined: dict[str, str] = {}
    tables: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for metric in metrics:
        name, score = str(metric), evaluation.score(metric)
        scores[name] = score if np.isfinite(score) else None
        if scores[name] is None:
            undefined[name] = notes.why_undefined(evaluation, metric, score)
        values = evaluation.values(metric)
        tables[metric.per][name] = np.where(np.isinf(values), np.nan, values)

    protocol, usual_threshold = evaluation.protocol, _protocol_threshold(evaluation)
    theirs = {metric: protocol.name_for(metric, usual_threshold) for metric in metrics}
    labels = {str(m): name for m, name in theirs.items() if name and name != str(m)}
    threshold = _threshold_setting(evaluation, metrics)
    said = [
        *evaluation.notes,
        *notes.on_left_out(evaluation, {m: theirs[m] or str(m) for m in metrics}),
        *notes.on_thresholds(evaluation, resolved, threshold),
    ]
    if protocol is not NO_PROTOCOL:
        others = [metric for metric in metrics if not theirs[metric]]
        said += notes.on_other_forms(protocol.name, others, find_metrics(evaluation))

    data = data or _fingerprint(evaluation)
    return TagResult(
        scores=scores,
        count=data.images,
        signature=signature(evaluation, resolved, threshold, data),
        undefined=undefined,
        notes=tuple(said),
        unscaled=frozenset(str(metric) for metric in metrics if metric.kind in ("N+", "MedR")),
        details={
            "tag_count": len(evaluation.vocabulary),
            "left_out": {str(metric): evaluation.left_out(metric)[0] for metric in metrics},
            "known_as": {label: name for name, label in labels.items()},
        },
        image_ids=evaluation.ids,
        image_scores=tables["image"],
        tags=evaluation.vocabulary,
        tag_scores=tables["tag"],
        labels=labels,
        protocol=protocol,
        threshold=usual_threshold,
    )
