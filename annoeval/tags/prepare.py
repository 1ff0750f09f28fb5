"""From the user's predictions, truth and options to an `Evaluation`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from annoeval.backports import Unpack
from annoeval.errors import InputError, option_name
from annoeval.io.choices import Choices
from annoeval.io.ids import match_ids
from annoeval.io.tags import check_extra_columns, read_names, read_tag_pair, read_tags
from annoeval.options import READING_OPTIONS, SCORED, TAG_OPTIONS, TagOptions, refuse_unknown
from annoeval.records import Ids, TagMatrix, Tags, id_keys, is_bare
from annoeval.sources import TagSource
from annoeval.tags.entries import Entries
from annoeval.tags.evaluation import Evaluation
from annoeval.tags.labels import LabelRules, ignored_values
from annoeval.tags.protocols import find_protocol
from annoeval.tags.task import Task
from annoeval.tags.thresholds import read_thresholds
from annoeval.tags.unnamed import name_matrices


def evaluate(
    predictions: TagSource,
    truth: TagSource | None = None,
    *,
    missing: str = "error",
    observed: TagSource | None = None,
    **options: Unpack[TagOptions],
) -> Evaluation:
    """Read and match both sides. The options are those of `score_tags`.

    `observed` lists, like the truth, tags that the system was told. They leave both the ranking
    and the truth, as tag completion needs.
    """
    options = read_options(options)
    choices = choices_of(options)
    predicted, true = read_tag_pair(predictions, truth, options.get("transpose", False), choices)
    if options.keys().isdisjoint(["tags", "only_tags"]):
        check_extra_columns(predicted, true, choices)
    task = Task.of(predicted, true, missing, options)
    if observed is not None:  # A rare tag may be hidden in every image, so that no system knows it.
        task = replace(task, every_tag=False)
    labels = task.read_labels()
    rows, notes = match_rows(task.predicted, task, labels.true.rows)
    evaluation, survey = task.pair(labels, rows)
    notes = [*predicted.notes, *true.notes, *notes, *task.review(survey)]
    if observed is not None:
        told = _observed(read_truth(observed, options, "observed"), task, evaluation, options)
        rest = evaluation.truth.without(told)
        if both := len(evaluation.truth) - len(rest):
            notes.append(f"{both:,} tags of {true.source} are observed too, and are not scored")
        evaluation = replace(evaluation, scores=evaluation.scores.without(told), truth=rest)
    return replace(evaluation, notes=tuple(notes))


def read_options(options: Mapping[str, Any]) -> TagOptions:
    """The options that are given, checked, and with their files read. It may be applied again."""
    refuse_unknown(options, TAG_OPTIONS | READING_OPTIONS)
    given = {}
    for name, value in options.items():
        if value is None or value is False:
            continue
        if name in TAG_OPTIONS and (choices := TAG_OPTIONS[name].choices) and value not in choices:
            listed = " or ".join(map(str, choices))
            raise InputError(f"{option_name(name)} is {listed}, not {value!r}")
        given[name] = value
    find_protocol(given.get("protocol"))
    for name, what in (("images", "image"), ("tags", "tag")):
        if name in given:
            given[name] = read_names(given[name], what)
    only_tags = given.get("only_tags", SCORED)
    if not isinstance(only_tags, str) or only_tags != SCORED:
        only_tags = sorted(only_tags, key=str) if isinstance(only_tags, set) else only_tags
        given["only_tags"] = read_names(only_tags, "tag")
    if "threshold" in given:
        given["threshold"] = read_thresholds(given["threshold"])
    return cast(TagOptions, given)


def choices_of(options: Mapping[str, Any]) -> Choices:
    """How to read both sides. A truth whose codes are named may hold more than zeros and ones."""
    ignored = ignored_values(options.get("ignore"))
    coded = bool(options.get("graded") or ignored)
    return Choices.taken_from(dict(options), graded=coded, keeps_nan=bool(np.isnan(ignored).any()))


def read_truth(source: TagSource, options: TagOptions, name: str = "truth") -> Tags:
    return read_tags(source, "truth", choices=choices_of(options), name=name)


def match_rows(predicted: Ids, task: Task, true: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """For each image of the truth, its row of the predictions or -1. Those in `true` have a tag."""
    truth = task.truth
    by_id = not (predicted.positional or truth.positional)
    if not (task.only_labelled and by_id and len(predicted) < len(truth) and len(true)):
        match = match_ids(predicted, truth, task.missing)
        _check_order(predicted, truth)
        return match.positions, list(match.notes)
    # The other images need no prediction.
    labelled = np.unique(true).tolist()
    ids, *aliases = ([column[row] for row in labelled] for column in (truth.ids, *truth.aliases))
    match = match_ids(predicted, Ids(source=truth.source, ids=ids, aliases=aliases), task.missing)
    rows = np.full(len(truth), -1)
    rows[labelled] = match.positions
    return rows, list(match.notes)


def _check_order(predicted: Ids, truth: Tags) -> None:
    """Rows without ids are paired in order with the truth's lists, so those must be in order."""
    if not predicted.positional or truth.positional or truth.split or isinstance(truth, TagMatrix):
        return
    keys = list(id_keys(truth.ids))
    if set(keys) == set(range(len(keys))) and keys != sorted(keys):
        raise InputError(
            f"the ids in {truth.source} look like row numbers out of order, and "
            f"{predicted.source} has none. List its rows' ids with {option_name('images')}"
        )


def _observed(observed: Tags, task: Task, evaluation: Evaluation, options: TagOptions) -> Entries:
    """Its true cells, in the evaluation's rows and columns."""
    if is_bare(observed) and not is_bare(task.truth) and not isinstance(evaluation.tags, range):
        observed = name_matrices(observed, task.truth, None, None, options.get("first_tag"))[0]
    place = {str(tag): column for column, tag in enumerate(evaluation.tags)}
    columns = np.array([place.get(str(tag), -1) for tag in observed.vocabulary], np.int64)
    cells = LabelRules(task.labels.ignore).read(observed).true.moved(columns, len(place))
    cells = cells.take(match_ids(observed, task.truth, "empty").positions)
    if len(evaluation.ids) == len(task.truth):
        return cells
    ids = task.predicted.ids if task.truth.positional else task.truth.ids
    row = {image: at for at, image in enumerate(ids)}
    return cells.take(np.array([row[image] for image in evaluation.ids], np.int64))
