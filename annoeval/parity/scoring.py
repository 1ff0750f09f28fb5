"""What a case in a check file or a conformance suite scores: captions or tags alike."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from annoeval.captions.registry import score_names
from annoeval.captions.scorer import score_captions
from annoeval.errors import InputError, using_flags
from annoeval.options import OPTIONS, CaptionOptions, TagOptions, option_files
from annoeval.report.tasks import Options, choose_task
from annoeval.result import Result
from annoeval.sources import Missing
from annoeval.tags import evaluate, parse_metrics, result_of
from annoeval.tags.scorer import find_metrics

_Score = TypeVar("_Score")
_FILES = ("predictions", "references", "truth")
if TYPE_CHECKING:
    _Options = msgspec.Struct
else:
    _Options = msgspec.defstruct(
        "_Options",
        [(name, option.written | None, None) for name, option in OPTIONS.items()],
        kw_only=True,
    )


# Both have `images`. The tags' type for it includes the captions'.
class ScoringOptions(TagOptions, CaptionOptions, total=False):  # type: ignore[misc]
    """The keywords of `score_tags`, or those of `score_captions`."""

    missing: Missing


class Inputs(_Options, kw_only=True):
    """What a case in a TOML file scores: the arguments of `score_captions` or `score_tags`."""

    name: str
    predictions: str | list[str] = ""
    references: str | list[str] | None = None
    truth: str | None = None
    dataset: str | None = None
    split: str | None = None
    missing: str = "error"

    def files(self, locate: Callable[[str], Path]) -> dict[str, Any]:
        return {
            key: locate(given) if isinstance(given, str) else list(map(locate, given))
            for key in (*_FILES, *option_files(msgspec.structs.asdict(self)))
            if (given := getattr(self, key))
        }

    def score(self, names: list[str], locate: Callable[[str], Path]) -> Result:
        if not self.predictions:
            raise InputError('name the predictions, as in predictions = "results.json"')
        if sum(map(bool, (self.references, self.truth, self.dataset))) > 1:
            raise InputError("give only one of references, truth and dataset")
        if bool(self.dataset) != bool(self.split):
            raise InputError("dataset and split go together; `annoeval data list` shows them")
        options = {key: getattr(self, key) for key in (*OPTIONS, "missing")}
        options |= self.files(locate)
        predictions, target = options.pop("predictions"), options.pop("references", None)
        tags = bool(self.truth or "truth" in (options["fields"] or {}))
        target = options.pop("truth", target)
        if self.dataset and self.split:
            from annoeval.datasets import load_split

            is_card = self.dataset.lower().endswith(".toml")
            target = load_split(locate(self.dataset) if is_card else self.dataset, self.split)
            tags = means_tags(target, names, options["protocol"])
        with using_flags(False):  # A check file's keys are Python's keywords.
            task, _, given = choose_task(None, None, options, "tags" if tags else "captions")
            return _SCORERS[task](predictions, target, names, given)


def _score_captions(predictions: Any, target: Any, names: list[str], options: Options) -> Result:
    result = score_captions(predictions, target, names or None, **options)
    profile = options.get("profile", "coco")
    return renamed(result, {name: only_score(name, score_names(name, profile)) for name in names})


def _score_tags(predictions: Any, truth: Any, names: list[str], options: Options) -> Result:
    evaluation = evaluate(predictions, truth, **options)
    ours = {name: str(only_score(name, find_metrics(evaluation, name))) for name in names}
    return renamed(result_of(evaluation, names or None), ours)


# Each gives a result with its scores under `names`, as they are spelt. By default, the usual ones.
_SCORERS = {"captions": _score_captions, "tags": _score_tags}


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


def means_tags(split: Any, names: Iterable[str], protocol: str | None) -> bool:
    """A split may hold both, and then a tag protocol or a tag metric chooses the tags."""
    try:
        return bool(split.kind == "tags" or protocol or parse_metrics(",".join(names)))
    except InputError:
        return False
