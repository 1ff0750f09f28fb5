"""From the user's predictions, truth and options to an `Evaluation`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from annoeval.backports import Unpack
from annoeval.errors import InputError, option_name
from annoeval.io.choices import Choices
from annoeval.io.ids import Match, match_ids
from annoeval.io.tags import check_extra_columns, read_names, read_tag_pair
from annoeval.options import (
    READING_OPTIONS,
    SCORED,
    TAG_OPTIONS,
    TagOptions,
    refuse_unknown,
    that_are_set,
)
from annoeval.records import Ids, TagMatrix, Tags, id_keys
from annoeval.sources import TagSource
from annoeval.tags.cells import ignored_values
from annoeval.tags.evaluation import Evaluation
from annoeval.tags.protocols import find_protocol
from annoeval.tags.task import Task
from annoeval.tags.thresholds import read_thresholds
from annoeval.tags.unnamed import rows_option


def evaluate(
    predictions: TagSource,
    truth: TagSource | None = None,
    *,
    missing: str = "error",
    **options: Unpack[TagOptions],
) -> Evaluation:
    """Read and match both sides. The options are those of `score_tags`."""
    return evaluate_task(read_task(predictions, truth, missing, read_options(options)))


def read_task(
    predictions: TagSource, truth: TagSource | None, missing: str, options: TagOptions
) -> Task:
    choices = choices_of(options)
    predicted, true = read_tag_pair(predictions, truth, options.get("transpose", False), choices)
    if options.keys().isdisjoint(["tags", "only_tags"]):
        check_extra_columns(predicted, true, choices)
    return Task.of(predicted, true, missing, options)


def evaluate_task(task: Task, match: Match | None = None) -> Evaluation:
    """`match` is for rows that are not matched as images are."""
    labels = task.read_labels()
    rows, matched = match or match_rows(task.predicted, task, labels.true.rows)
    evaluation, survey = task.pair(labels, rows)
    notes = *task.predicted.notes, *task.truth.notes, *matched, *task.review(survey)
    return replace(evaluation, notes=notes)


def read_options(options: Mapping[str, Any]) -> TagOptions:
    """The options that are given, checked, and with their files read. It may be applied again."""
    refuse_unknown(options, TAG_OPTIONS | READING_OPTIONS)
    given = that_are_set(options)
    for name, value in given.items():
        if name in TAG_OPTIONS and (choices := TAG_OPTIONS[name].choices) and value not in choices:
            listed = " or ".join(map(str, choices))
            raise InputError(f"{option_name(name)} is {listed}, not {value!r}")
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


def match_rows(predicted: Ids, task: Task, true: np.ndarray) -> Match:
    """For each image of the truth, its row of the predictions or -1. Those in `true` have a tag."""
    truth = task.truth
    by_id = not (predicted.positional or truth.positional)
    if not (task.only_labelled and by_id and len(predicted) < len(truth) and len(true)):
        match = match_ids(predicted, truth, task.missing)
        _check_order(predicted, truth)
        return match
    # The other images need no prediction.
    labelled = np.unique(true).tolist()
    ids, *aliases = ([column[row] for row in labelled] for column in (truth.ids, *truth.aliases))
    match = match_ids(predicted, Ids(source=truth.source, ids=ids, aliases=aliases), task.missing)
    rows = np.full(len(truth), -1)
    rows[labelled] = match.positions
    return Match(rows, match.notes)


def _check_order(predicted: Ids, truth: Tags) -> None:
    """Rows without ids are paired in order with the truth's lists, so those must be in order."""
    if not predicted.positional or truth.positional or truth.split or isinstance(truth, TagMatrix):
        return
    keys = list(id_keys(truth.ids))
    if set(keys) == set(range(len(keys))) and keys != sorted(keys):
        raise InputError(
            f"the ids in {truth.source} look like row numbers out of order, and "
            f"{predicted.source} has none. List its rows' ids with {rows_option()}"
        )
