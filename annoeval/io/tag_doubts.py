"""Refuse a reading of one side's tags that the other side makes doubtful."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io.choices import Choices
from annoeval.io.tag_lists import unsplit, weak_marks
from annoeval.io.tag_matrices import holds_counts
from annoeval.records import TagLists, TagMatrix, Tags, is_bare


def check_number_fields(predicted: Tags, true: Tags, choices: Choices) -> None:
    """A field of scores or grades may be in either file, but it must be in one."""
    readings = [side.reading for side in (predicted, true) if side.reading]
    if any("score" in each.fields or "grade" in each.fields for each in readings):
        return
    if any(choices.fields.get(role, "").startswith("*=") for role in ("score", "grade")):
        return
    for role in ("score", "grade"):
        if role in choices.fields:
            given = option(f"{role}-field", choices.fields[role])
            raise InputError(
                f"neither {predicted.source} nor {true.source} has the field of {given}"
            )


def check_split(sides: Sequence[Tags], lone: Sequence[Tags]) -> None:
    """Tags on either side may show that those of the `lone` sides are several, joined by spaces."""
    for side in lone:
        every = {str(tag) for each in sides for tag in each.vocabulary}
        whole = {str(tag) for each in sides if each not in lone for tag in each.vocabulary}
        doubtful = set(map(str, side.vocabulary)) - whole
        if marks := weak_marks(doubtful, every):
            raise unsplit(side.source, doubtful, marks)


def has_lone_tags(side: Tags) -> bool:
    """One for each image, from a cell that nothing split."""
    if not isinstance(side, TagLists) or not side.reading or side.reading.separator:
        return False
    return side.values is None and bool(np.diff(side.offsets).max(initial=0) == 1)


def check_extra_columns(predicted: Tags, truth: Tags, choices: Choices) -> None:
    """Refuse a column of predictions that the truth lacks, if there is a sign that it is no tag."""
    reading = predicted.reading
    if not (reading and isinstance(predicted, TagMatrix)) or is_bare(predicted) or is_bare(truth):
        return
    if reading.layout in ("wide", "matrix") or "prediction" in choices.fields:
        return
    true = {str(tag).casefold() for tag in truth.vocabulary}
    extra = np.array([str(tag).casefold() not in true for tag in predicted.vocabulary])
    if not extra.any() or extra.all():
        return
    if not isinstance(truth, TagMatrix):  # Its lists need not have every tag.
        if 2 * extra.sum() >= len(extra):
            return
        extra &= _unlike_tags(predicted.values[:1000], ~extra)
    if found := list(map(str, compress(predicted.vocabulary, extra))):
        raise InputError(
            f"{predicted.source} has the columns {some(found)}, which are no tags of "
            f"{truth.source}. To leave them out, pass {choices.skip_option(found)}; if "
            f"they are tags, pass {option('layout', 'wide')}"
        )


def _unlike_tags(values: np.ndarray, is_tag: np.ndarray) -> np.ndarray:
    """Which columns hold another kind of number than those that are known to be tags."""
    is_share = ((values > -0.001) & (values < 1.001)).mean(axis=0) > 0.9
    is_count = holds_counts(values)
    unlike = np.zeros(len(is_tag), bool)
    if is_share[is_tag].all():
        unlike |= ~is_share
    if not is_count[is_tag].any():
        unlike |= is_count
    return unlike
