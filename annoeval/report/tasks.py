"""What comparisons, checks, audits and explanations need to know of captions and of tags.

They look the task up once, and then treat both alike. A task's code is imported when it is used.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from annoeval.errors import InputError, option_name
from annoeval.options import CAPTION_OPTIONS, TAG_OPTIONS
from annoeval.result import Result

if TYPE_CHECKING:
    from annoeval.report.caption_systems import CaptionSystems
    from annoeval.report.tag_systems import TagSystems

# Several systems' statistics on the same images. Both classes have the same members.
Systems: TypeAlias = "CaptionSystems | TagSystems"
# The keywords of `score_captions`, or those of `score_tags`.
Options = dict[str, Any]
_Score = TypeVar("_Score")


class Task(ABC):
    name: str
    target: str  # The keyword for what predictions are scored against.
    options: Collection[str]

    def given(self, options: Mapping[str, object]) -> Options:
        """The options that are set. Wrong ones are refused here, before anything slow is read."""
        given = {
            key: value for key, value in options.items() if value is not None and value is not False
        }
        for other in TASKS.values():
            for key in other.options:
                if key in given and key not in self.options:
                    raise InputError(f"{key} is a setting for {other.name}, with {other.target}")
        self.check(given)
        return given

    @abstractmethod
    def check(self, options: Options) -> None:
        """Refuse an unknown profile, protocol or the like."""

    @abstractmethod
    def score(self, predictions: Any, target: Any, names: list[str], options: Options) -> Result:
        """A result with its scores under `names`, as they are spelt. By default, the usual ones."""

    @abstractmethod
    def systems(self) -> "type[Systems]": ...


class _Captions(Task):
    name, target, options = "captions", "references", CAPTION_OPTIONS

    def check(self, options: Options) -> None:
        from annoeval.captions.settings import Settings

        Settings.choose(profile=options.get("profile"), language=options.get("language"))

    def score(self, predictions: Any, target: Any, names: list[str], options: Options) -> Result:
        from annoeval.captions.registry import score_names
        from annoeval.captions.scorer import score_captions

        profile = options.get("profile", "coco")
        ours = {name: only_score(name, score_names(name, profile)) for name in names}
        result = score_captions(predictions, target, list(ours.values()) or None, **options)
        return renamed(result, ours)

    def systems(self) -> "type[Systems]":
        from annoeval.report.caption_systems import CaptionSystems

        return CaptionSystems


class _Tags(Task):
    name, target, options = "tags", "truth", TAG_OPTIONS

    def check(self, options: Options) -> None:
        from annoeval.tags.protocols import find_protocol

        find_protocol(options.get("protocol"))

    def score(self, predictions: Any, target: Any, names: list[str], options: Options) -> Result:
        from annoeval.tags import evaluate, result_of
        from annoeval.tags.scorer import find_metrics

        evaluation = evaluate(predictions, target, **options)
        ours = {name: only_score(name, find_metrics(evaluation, name)) for name in names}
        result = result_of(evaluation, list(ours.values()) or None)
        return renamed(result, {name: str(metric) for name, metric in ours.items()})

    def systems(self) -> "type[Systems]":
        from annoeval.report.tag_systems import TagSystems

        return TagSystems


CAPTIONS: Task = _Captions()
TAGS: Task = _Tags()
TASKS = {task.name: task for task in (CAPTIONS, TAGS)}


def task_for(references: object, truth: object, name: str | None = None) -> tuple[Task, Any]:
    """The task of this `name`, or else tags if there is a `truth`; and the task's target."""
    if name is not None and name not in TASKS:
        raise InputError(f"the task is {' or '.join(TASKS)}, not {name!r}")
    implied = CAPTIONS if truth is None else TAGS
    task = TASKS[name] if name else implied
    targets = {"references": references, "truth": truth}
    target = targets.pop(task.target)
    if any(other is not None for other in targets.values()):
        raise InputError(
            f"give {option_name('references')} for captions or {option_name('truth')} for tags, "
            "not both"
        )
    return task, target


def only_score(name: str, meant: Sequence[_Score]) -> _Score:
    """The one score that `name` stands for."""
    if len(meant) > 1:
        raise InputError(f"{name!r} names several scores; write one, such as {meant[-1]}")
    return meant[0]


def renamed(result: Result, ours: Mapping[str, str]) -> Result:
    """With only these scores, each under another name. If there are none, as it is."""
    if not ours:
        return result
    return replace(
        result,
        scores={name: result.scores[own] for name, own in ours.items()},
        undefined={name: result.undefined.get(own, "") for name, own in ours.items()},
        unscaled=frozenset(name for name, own in ours.items() if own in result.unscaled),
    )
