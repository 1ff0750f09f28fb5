"""Score tags on a cluster: sums over parts of the images, and rankings over blocks of the tags."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from annoeval.backports import Unpack
from annoeval.cluster.jobs import Jobs, Parts, Scheduler, connect
from annoeval.cluster.output import Columns, write_parts
from annoeval.cluster.sides import divide, paired
from annoeval.cluster.tag_doubts import doubted
from annoeval.cluster.tag_rankings import Values, rank_across
from annoeval.cluster.tag_sides import read_sides
from annoeval.errors import InputError, option_name
from annoeval.io.tags import check_extra_columns
from annoeval.io.write import check_output
from annoeval.options import TagOptions, option_files
from annoeval.reading import reports_inputs
from annoeval.records import Tags
from annoeval.result import Result
from annoeval.sources import FilePath, Missing, TagSource
from annoeval.tags import Evaluation, TagMetric, result_of
from annoeval.tags.entries import Entries
from annoeval.tags.names import COUNTING
from annoeval.tags.prepare import choices_of, match_rows, read_options
from annoeval.tags.protocols import Names
from annoeval.tags.scorer import checked_names, find_metrics
from annoeval.tags.signature import Fingerprint
from annoeval.tags.task import Survey, Task
from annoeval.tags.thresholds import Scale
from annoeval.tags.totals import components, statistics, tag_values
from annoeval.tags.vocabulary import match_tags


class _Sums(NamedTuple):
    """What adds up over parts, for one metric."""

    totals: np.ndarray
    ranks: Counter[float]  # For MedR, which has no totals.
    undefined: int  # Images, for a mean over them.
    predicting: int  # Parts in which a score passes its threshold.

    @classmethod
    def of(cls, part: Evaluation, metric: TagMetric) -> "_Sums":
        undefined = part.left_out(metric)[0] if metric.per == "image" else 0
        if metric.kind == "MedR":
            ranks = part.values(metric)
            return cls(np.zeros(0), Counter(ranks[ranks > 0].tolist()), undefined, 0)
        predicts = metric.threshold is not None and part.predicts(metric)
        return cls(part.totals(metric), Counter(), undefined, int(predicts))

    def plus(self, other: "_Sums") -> "_Sums":
        return _Sums(*map(add, self, other))

    def middle_ranks(self) -> np.ndarray:
        ranks, count = sorted(self.ranks), self.ranks.total()
        ends = np.cumsum([self.ranks[rank] for rank in ranks])
        middle = [(count - 1) // 2, count // 2] if ranks else []
        return np.array(ranks)[np.searchsorted(ends, middle, "right")]


@dataclass(frozen=True, eq=False, kw_only=True)
class _Summed(Evaluation):
    """Stands for all parts when the result is made. It holds no image."""

    data: Fingerprint
    sums: dict[TagMetric, _Sums] = field(default_factory=dict)
    across: Values = field(default_factory=dict)  # Of the metrics that rank across parts.

    def totals(self, name: str | TagMetric) -> np.ndarray:
        sums = self.sums.get(self.resolve(name))
        return sums.totals if sums else statistics([self.values(name)]).sum(-1)

    def left_out(self, name: str | TagMetric) -> tuple[int, int]:
        if (metric := self.resolve(name)).per != "image":
            return super().left_out(metric)
        return self.sums[metric].undefined, self.data.images

    def predicts(self, name: str | TagMetric) -> bool:
        return self.sums[self.resolve(name)].predicting > 0

    def values(self, name: str | TagMetric) -> np.ndarray:
        metric = self.resolve(name)
        if self.lacks_threshold(metric):
            return super().values(metric)
        if metric.kind in COUNTING and metric.per != "image":
            return tag_values(metric, self.totals(metric))
        return self.across[metric] if metric in self.across else self.sums[metric].middle_ranks()


@reports_inputs
def score_tags(
    predictions: TagSource,
    truth: TagSource | None = None,
    metrics: Names | None = None,
    *,
    scheduler: Scheduler = "local",
    per_image: FilePath | None = None,
    parts: int | None = None,
    missing: Missing = "error",
    **options: Unpack[TagOptions],
) -> Result:
    """Score tags on a Dask cluster, for a job that does not fit in one machine's memory.

    Workers read the files and score parts of the images. The scores, each tag's values, the
    signature and the notes are those of `annoeval.score_tags`. Per-image scores go to a file, and
    are not in the result. Local workers import the calling script, so make the call under
    `if __name__ == "__main__":`.

    Args:
        predictions: A file, a folder, a pattern or a list of files, which workers must see at the
            same paths. Objects in memory work too, but this process has to send them.
        truth: The true tags, in the same forms. Leave them out if the predictions' files hold them.
        metrics: Metric names, such as `"F1@5,MAP"`.
        scheduler: `"local"` starts workers on this machine for this call. Otherwise give the
            address of a running scheduler, or a Dask client or cluster, which is left running.
        per_image: A file to write each image's scores to. Its ending chooses the format.
        parts: How many parts the images are divided into. By default their size decides.
        missing: What to do with an image that has no prediction: `"error"`, `"empty"` or `"skip"`.
        **options: The options of `annoeval.score_tags`.

    Returns:
        The scores of all images together, and each tag's values.

    Example:
        >>> from annoeval import cluster
        >>> result = cluster.score_tags(  # doctest: +SKIP
        ...     "scores/", "truth/*.parquet", "F1@5,MAP", scheduler="tcp://head-node:8786"
        ... )
    """
    names = checked_names(metrics, options.get("protocol"))
    if per_image:
        check_output(per_image, [predictions, truth, *option_files(options).values()])
    options = read_options(options)
    with connect(scheduler) as jobs:
        whole, evaluations = _evaluate(jobs, predictions, truth, missing, parts, options)
        wanted = find_metrics(whole, names)
        shown = {str(metric): whole.resolve(metric) for metric in wanted if metric.per == "image"}
        if per_image and not shown:
            raise InputError(
                f"{option_name('per-image')} needs a metric with per=image, as in F1(per=image)@5"
            )
        needed = {part for m in map(whole.resolve, wanted) for part in (m, *components(m))}
        ranking = [m for m in needed if m.kind not in COUNTING and m.per != "image"]
        across = rank_across(jobs, evaluations, ranking, whole)
        summed = needed.difference(ranking)
        scored, found = jobs.map_and_ask(
            _score, evaluations, doing="scoring", metrics=summed, shown=shown, scale=whole.scale
        )
        if per_image:
            write_parts(jobs, scored, per_image)
    sums = {metric: reduce(_Sums.plus, (part[metric] for part in found)) for metric in summed}
    result = result_of(replace(whole, sums=sums, across=across), wanted, whole.data)
    return replace(result, image_scores={})


def _evaluate(
    jobs: Jobs,
    predictions: object,
    truth: object,
    missing: str,
    count: int | None,
    options: TagOptions,
) -> tuple[_Summed, Parts]:
    """The steps of `tags.evaluate`, giving an evaluation for each part and one for them all."""
    choices = choices_of(options)
    ours, theirs = read_sides(jobs, predictions, truth, options.get("transpose", False), choices)
    if options.keys().isdisjoint(["tags", "only_tags"]):
        check_extra_columns(ours.outline, theirs.outline, choices)
    task = Task.of(ours.outline, theirs.outline, missing, options)
    ours, theirs = ours.named(task.predicted), theirs.named(task.truth)
    light = replace(task, predicted=ours.one_image, truth=theirs.one_image)
    true_shares, true_mail = divide(ours, theirs, count)
    truths, true_notes = theirs.finished(true_shares, true_mail)
    labelled = np.zeros(0, np.int64)
    if task.only_labelled:
        labelled = np.flatnonzero(np.concatenate(jobs.ask(_label_counts, truths, task=light)))
    positions, matched = match_rows(ours.images, task, labelled)
    shares, mail, rows = paired(ours, positions, true_shares)
    scores, own_notes = ours.finished(shares, mail)
    made, told = jobs.map_and_ask(
        _pair, scores, truths, rows, doing="pairing", task=light, tags=options.get("tags")
    )
    surveys, prints, precisions = zip(*told, strict=True)
    used = [at for at, survey in enumerate(surveys) if survey.images]
    evaluations = [made[at] for at in used]
    survey = doubted(
        jobs, evaluations, [prints[at] for at in used], task, reduce(Survey.plus, surveys)
    )
    none = np.zeros(0, np.int64)
    nothing = Entries(none, none, np.zeros(0), (0, len(task.vocabulary.tags)))
    whole = _Summed(
        **task.shared() | {"precision": precisions[0]},
        scores=nothing,
        truth=nothing,
        ids=[],
        positional=task.predicted.positional and task.truth.positional,
        scale=survey.scale,
        notes=(*own_notes, *true_notes, *matched, *task.review(survey)),
        data=reduce(Fingerprint.plus, prints),
    )
    return whole, evaluations


def _label_counts(truth: Tags, task: Task) -> np.ndarray:
    return replace(task, truth=truth).read_labels().true.counts(0)


def _pair(
    predicted: Tags, truth: Tags, rows: np.ndarray, task: Task, tags: list[str | int] | None
) -> tuple[Evaluation, tuple[Survey, Fingerprint, np.dtype | None]]:
    if task.vocabulary.respelt and not match_tags(predicted, truth, tags, False).respelt:
        raise InputError(
            f"{predicted.source} scores tags that differ only in letter case. On a cluster, spell "
            f"them as {truth.source} does"
        )
    task = replace(task, predicted=predicted, truth=truth)
    evaluation, survey = task.pair(task.read_labels(), rows)
    return evaluation, (survey, Fingerprint.of(evaluation), evaluation.precision)


def _score(
    part: Evaluation, metrics: set[TagMetric], shown: dict[str, TagMetric], scale: Scale
) -> tuple[Columns, dict[TagMetric, _Sums]]:
    part = replace(part, scale=scale)  # What a metric without a cut-off takes depends on all parts.
    values = {name: part.values(metric) for name, metric in shown.items()}
    finite = {name: np.where(np.isinf(each), np.nan, each) for name, each in values.items()}
    return {"image_id": part.ids, **finite}, {metric: _Sums.of(part, metric) for metric in metrics}
