"""Captions or tags: which of them a comparison, a check, an audit or an explanation is about."""

from collections.abc import Mapping
from typing import Any, Literal

from annoeval.errors import InputError, option_name
from annoeval.options import CAPTION_OPTIONS, TAG_OPTIONS, that_are_set
from annoeval.report.resampling import check_choice

Task = Literal["captions", "tags"]
# The keywords of `score_captions`, or those of `score_tags`.
Options = dict[str, Any]

# What each task's predictions are scored against, and its options.
_TASKS = {"captions": ("references", CAPTION_OPTIONS), "tags": ("truth", TAG_OPTIONS)}


def choose_task(
    references: object, truth: object, options: Mapping[str, object], task: Task | None = None
) -> tuple[Task, Any, Options]:
    """The `task`, or else tags if there is a `truth`; its target; and the options that are set."""
    task = task or ("captions" if truth is None else "tags")
    check_choice("task", task, Task)
    keyword, known = _TASKS[task]
    targets = {"references": references, "truth": truth}
    target = targets.pop(keyword)
    if any(other is not None for other in targets.values()):
        raise InputError(
            f"give {option_name('references')} for captions or {option_name('truth')} for tags, "
            "not both"
        )
    given = that_are_set(options)
    for other, (other_keyword, theirs) in _TASKS.items():
        if misplaced := [key for key in given if key in theirs and key not in known]:
            setting, target = option_name(misplaced[0]), option_name(other_keyword)
            raise InputError(f"{setting} is a setting for {other}, with {target}")
    return task, target, given
