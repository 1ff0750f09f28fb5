"""Tag completion: hide some of each image's tags, and score how well they are recovered."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from annoeval.backports import Unpack
from annoeval.datasets.seeded import draw
from annoeval.errors import InputError, option_name
from annoeval.io.gather import places
from annoeval.io.ids import match_ids
from annoeval.io.tags import read_tags
from annoeval.notes import with_code
from annoeval.options import READING_OPTIONS, ReadingOptions, TagOptions, refuse_unknown
from annoeval.protocols.holdout import check_share, hold_out, portion
from annoeval.reading import listening, reports_inputs
from annoeval.records import ImageId, Tags, id_keys, is_bare
from annoeval.result import Result, join_signature, split_signature
from annoeval.sources import Missing, Tag, TagSource
from annoeval.tags import Evaluation, result_of
from annoeval.tags.cells import tag_sets, true_cells
from annoeval.tags.entries import Entries
from annoeval.tags.prepare import choices_of, evaluate_task, read_options, read_task
from annoeval.tags.signature import truth_digest
from annoeval.tags.task import Task
from annoeval.tags.unnamed import name_matrices
from annoeval.tags.vocabulary import with_vocabulary_of

_METRICS = {"P": "P", "R": "R", "coverage": "hit"}


class Completion(NamedTuple):
    """Both sides list every image, in the truth's order."""

    observed: dict[ImageId, list[Tag]]
    hidden: dict[ImageId, list[Tag]]


@listening()
def hide_tags(
    truth: TagSource,
    hide: float = 0.4,
    *,
    noise: float = 0.0,
    seed: int = 0,
    ignore: float | Collection[float] | None = None,
    graded: bool = False,
    **reading: Unpack[ReadingOptions],
) -> Completion:
    """Make a tag completion task by hiding some of each image's tags.

    Give your system the observed tags, and score its output with `score_completion`. An image
    with two tags or more has at least one hidden, and never all. The same seed hides the same
    tags on every machine, whatever the order of the input.

    Args:
        truth: Each image's true tags, in any form that `score_tags` takes.
        hide: The share of each image's tags to hide, between 0 and 1. It is rounded half up.
        noise: How many wrong tags to add to the observed ones, as a share of the image's true
            tags. They are drawn evenly from the tags in use.
        seed: Chooses the hidden tags and the wrong ones.
        ignore: Values of the truth that mark a label to leave out, such as -1.
        graded: Whether the truth's numbers are grades, so that any above 0 is true.
        **reading: Options that say how to read the files, such as `fields` and `layout`.

    Returns:
        A named pair, `observed` and `hidden`. Each is a dict from image id to a list of tags.

    Example:
        >>> observed, hidden = hide_tags({"a.jpg": ["ball", "dog", "grass", "sky"]}, hide=0.25)
        >>> len(observed["a.jpg"]), len(hidden["a.jpg"])
        (3, 1)
    """
    check_share(hide, "hide")
    if not 0 <= noise <= 1:
        raise InputError(
            f"{option_name('noise')} is a share from 0 to 1, such as 0.2, not {noise:g}"
        )
    refuse_unknown(reading, READING_OPTIONS)
    options = TagOptions(ignore=ignore, graded=graded, **reading)
    record = read_tags(truth, "truth", choices=choices_of(options))
    tags = tag_sets(record, options)
    used = sorted(set().union(*tags), key=str)
    made = Completion({}, {})
    for image, key, own in zip(record.ids, id_keys(record.ids), tags, strict=True):
        hidden = hold_out(dict.fromkeys(own, 0), hide, seed, key)
        wrong: set[Tag] = set()
        wanted = min(portion(noise, len(own)), len(used) - len(own))
        attempts = count()
        while len(wrong) < wanted:
            wrong |= {used[draw(seed, f"{key}:wrong:{next(attempts)}") % len(used)]} - own
        # Sorted, so that a tag's place does not tell whether it is wrong.
        made.observed[image] = sorted(own - hidden | wrong, key=str)
        made.hidden[image] = sorted(hidden, key=str)
    if not any(made.hidden.values()):
        raise InputError(f"no image of {record.source} has two tags, so none can be hidden")
    return made


@reports_inputs
def score_completion(
    predictions: TagSource,
    observed: TagSource,
    hidden: TagSource,
    at: int | Iterable[int] = (1, 3, 5),
    *,
    missing: Missing = "error",
    **options: Unpack[TagOptions],
) -> Result:
    """Score how well a system recovers the tags that `hide_tags` hid.

    The observed tags are taken out of each image's ranking. Of the best N tags that remain, P@N
    is the share that were hidden, R@N is the share of the hidden tags that they include, and
    coverage@N is 1 if they include any. Each is averaged over the images that have a hidden tag.

    Args:
        predictions: Each image's ranked or scored tags, in any form that `score_tags` takes.
        observed: The tags that the system was given.
        hidden: The tags that it should find.
        at: The cut-off N, or several.
        missing: What to do with an image that has no prediction: raise an "error", score it as
            "empty", or "skip" it.
        **options: Those of `score_tags`, except `protocol` and `threshold`.

    Returns:
        A `Result` with P@N, R@N and coverage@N for each cut-off.

    Example:
        "dog" was observed, so the best two tags are "grass" and "cat".

        >>> ranked = {1: ["dog", "grass", "cat", "ball"]}
        >>> score_completion(ranked, {1: ["dog"]}, {1: ["grass", "ball"]}, at=2).scores
        {'P@2': 0.5, 'R@2': 0.5, 'coverage@2': 1.0}
    """
    options = read_options(options)
    if unused := [name for name in ("protocol", "threshold") if name in options]:
        raise TypeError(f"score_completion takes no {unused[0]!r}")
    seen = read_tags(observed, "truth", choices=choices_of(options), name="observed")
    unseen = read_tags(hidden, "truth", choices=choices_of(options), name="hidden")
    task = read_task(predictions, with_vocabulary_of(unseen, seen), missing, options)
    seen_rows = match_ids(seen, task.truth, "skip").positions
    if (seen_rows < 0).any():
        raise InputError(f"{seen.source} lacks images of {unseen.source}: use one split's files")
    # A rare tag may be hidden in every image, so that no system knows it.
    evaluation = evaluate_task(replace(task, every_tag=False))
    # A system may well know tags that no test image has.
    harmless = with_code(evaluation.notes, "unknown-tags")
    notes = [note for note in evaluation.notes if note not in harmless]

    told = true_cells(seen, TagOptions(ignore=options.get("ignore"), graded=True))
    digest = truth_digest(told, seen.ids, seen.vocabulary)
    told = _placed(told.take(seen_rows), seen, task, evaluation, options.get("first_tag"))
    rest = evaluation.truth.without(told)
    if not rest:
        raise InputError(f"{unseen.source} has no tag that is not in {seen.source} too")
    if both := len(evaluation.truth) - len(rest):
        notes.append(f"{both:,} tags of {unseen.source} are observed too, and are not scored")
    scored = np.unique(rest.rows)
    if unscored := len(evaluation.ids) - len(scored):
        notes.append(f"{unscored:,} images have no hidden tag, and are not scored")
    evaluation = replace(evaluation, scores=evaluation.scores.without(told), truth=rest)

    cuts = at if isinstance(at, Iterable) else [at]
    names = {f"{name}@{n}": f"{kind}@{n}" for n in cuts for name, kind in _METRICS.items()}
    result = result_of(evaluation.take(scored), names.values())
    fields = {"protocol": "completion", "observed": f"{digest:016x}"}
    return replace(
        result,
        scores={name: result.scores[metric] for name, metric in names.items()},
        image_scores={name: result.image_scores[metric] for name, metric in names.items()},
        signature=join_signature(split_signature(result.signature) | fields),
        notes=tuple(notes),
        details={"known_as": {metric: name for name, metric in names.items() if name != metric}},
    )


def _placed(
    told: Entries, seen: Tags, task: Task, evaluation: Evaluation, first_tag: int | None
) -> Entries:
    """From the truth's rows and the columns of `seen` to those of the evaluation."""
    if is_bare(seen) and not is_bare(task.truth) and not isinstance(evaluation.tags, range):
        seen = name_matrices(seen, task.truth, None, None, first_tag)[0]
    ids = task.predicted.ids if task.truth.positional else task.truth.ids
    columns = places(list(map(str, seen.vocabulary)), list(map(str, evaluation.tags)))
    return told.moved(columns, len(evaluation.tags)).take(places(evaluation.ids, ids))
