"""Metric names such as `F1(per=tag,of=means)@5`: one canonical spelling, which parses back."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Final, Literal

from annoeval.errors import InputError, number_text

# The kinds that count decisions. The others go by ranks. F1 stands for every F-beta.
COUNTING = ("P", "R", "F1", "N+", "Hamming")
# As a metric's threshold: that of the `threshold` option, which may be one for each tag.
GIVEN: Final = "given"
_LONGEST_RANGE = 1000
_DEEPEST_CUT = 10**9

# The choices of each kind of metric. The first is the default, and is not printed.
_CHOICES: dict[str, dict[str, tuple[str, ...]]] = {
    "P": {"per": ("image", "tag", "all"), "over": ("", "listed", "padded")},
    "R": {"per": ("image", "tag", "all"), "over": ("", "min")},
    "F1": {
        "per": ("image", "tag", "all"),
        "of": ("items", "means"),
        "over": ("", "listed", "min", "padded"),
    },
    "N+": {"per": ("tag",)},
    "Hamming": {"per": ("image",)},
    "MAP": {
        "per": ("tag", "image", "all"),
        "over": ("", "min", "hits"),
        "interp": ("none", "voc2010", "voc2007"),
    },
    "AUC": {"per": ("tag", "image", "all")},
    "NDCG": {"per": ("image", "tag"), "gain": ("linear", "exp"), "discount": ("usual", "late")},
    "hit": {"per": ("image", "tag")},
    "MRR": {"per": ("image", "tag")},
    "MedR": {"per": ("image", "tag")},
}
# Left unset, these follow the protocol.
_RULES = {
    "ties": ("expected", "grouped", "first", "trec"),
    "empty": ("skip", "zero", "one", "drop", "answered"),
}
_KINDS = {kind.casefold(): kind for kind in _CHOICES} | {
    "precision": "P",
    "recall": "R",
    "ap": "MAP",
    "miap": "MAP",
    "success": "hit",
    "rr": "MRR",
    **dict.fromkeys(("hammingloss", "hamming-loss", "hamming_loss"), "Hamming"),
    **dict.fromkeys(("auroc", "rocauc", "roc-auc", "roc_auc"), "AUC"),
}
_F_BETA = re.compile(r"f([0-9]{1,3}(?:\.[0-9]{1,3})?)")
_NAME = re.compile(r"([^()@]+)(?:\(([^()]*)\))?(?:@([0-9]{1,12})(?:\.\.([0-9]{1,12}))?)?")


@dataclass(frozen=True)
class TagMetric:
    """A formula and its conventions; docs/tags.md explains each. Make one with `parse_metric`."""

    kind: str
    per: str
    k: int | None = None
    threshold: float | Literal["given"] | None = None
    rel: float | None = None
    of: str = "items"
    over: str = ""
    interp: str = "none"
    gain: str = "linear"
    discount: str = "usual"
    ties: str = ""
    empty: str = ""
    beta: float = 1.0

    @property
    def axis(self) -> int | None:
        """That of its queries: 0 for images, 1 for tags, and None for one query of all cells."""
        return {"image": 0, "tag": 1, "all": None}[self.per]

    def __str__(self) -> str:
        shown = [
            f"{key}={getattr(self, key)}"
            for key, choices in _CHOICES[self.kind].items()
            if getattr(self, key) != choices[0]
        ]
        shown += [
            f"{key}={number_text(value)}"
            for key in ("threshold", "rel", *_RULES)
            if (value := getattr(self, key)) not in (None, "")
        ]
        kind = f"F{number_text(self.beta)}" if self.kind == "F1" else self.kind
        parameters = f"({','.join(shown)})" if shown else ""
        return kind + parameters + (f"@{self.k}" if self.k else "")


def split_names(names: str | Iterable[str | TagMetric]) -> list[str | TagMetric]:
    """The items of a list, with any comma-separated string split and its spaces removed."""
    items: list[str | TagMetric] = []
    for item in [names] if isinstance(names, str) else names:
        if isinstance(item, TagMetric):
            items.append(item)
        else:
            items += filter(None, re.split(r",(?![^(]*\))", "".join(str(item).split())))
    return items


def has_own_kind(name: str) -> bool:
    """Whether the name starts as one of ours does."""
    word = re.split("[(@]", name.casefold())[0]
    return word in _KINDS or bool(_F_BETA.fullmatch(word))


def parse_metrics(names: str | Iterable[str | TagMetric]) -> list[TagMetric]:
    """The distinct metrics of a list, or of a comma-separated string, with ranges spelt out."""
    metrics = [metric for name in split_names(names) for metric in _parse(str(name))]
    if not metrics:
        raise InputError("no metric was named; try F1@5 or MAP")
    return list(dict.fromkeys(metrics))


def parse_metric(name: str | TagMetric) -> TagMetric:
    first, *others = parse_metrics([name])
    if others:
        raise InputError(f"{name!r} names several metrics, where one is needed")
    return first


def conventions(metric: TagMetric) -> Iterator[TagMetric]:
    """The metric under every convention, with the same cut-off. Ties and empty rule vary last."""
    choices = _CHOICES[metric.kind] | _RULES
    keys = list(reversed(choices))
    for values in product(*(choices[key] for key in keys)):
        settings: dict[str, Any] = dict(zip(keys, values, strict=True))
        if not _conflict(other := replace(metric, **settings)):
            yield other


def _parse(name: str) -> list[TagMetric]:
    match = _NAME.fullmatch(name.casefold())
    if not match or not has_own_kind(name):
        raise InputError(
            f"unknown metric {name!r}; the metrics are {', '.join(_CHOICES)}, "
            "written as in P@5, F1@1..10, F2, MAP(per=image) or F1(per=tag,threshold=0.5)"
        )
    word, parameters, first, last = match.groups()
    kind = _KINDS.get(word, "F1")
    settings: dict[str, Any] = {"beta": float(word[1:])} if kind == "F1" else {}
    for parameter in filter(None, (parameters or "").split(",")):
        key, _, value = parameter.partition("=")
        setting = _setting(name, kind, key, value)
        if key in settings:
            raise InputError(f"metric {name!r} sets {key} twice")
        settings[key] = setting
    settings.setdefault("per", "image" if word in ("ap", "miap") else _CHOICES[kind]["per"][0])
    cuts = range(int(first), int(last or first) + 1) if first else None
    if cuts is not None and not (
        0 < len(cuts) <= _LONGEST_RANGE and cuts[0] > 0 and cuts[-1] <= _DEEPEST_CUT
    ):
        raise InputError(
            f"metric {name!r}: K runs upwards from 1 to {_DEEPEST_CUT:,}, "
            f"at most {_LONGEST_RANGE:,} values to a range"
        )
    metrics = [TagMetric(kind, k=k, **settings) for k in cuts or [None]]
    if conflict := _conflict(metrics[0]):
        raise InputError(f"metric {name!r}: {conflict}")
    return metrics


def _setting(name: str, kind: str, key: str, value: str) -> str | float:
    choices = _CHOICES[kind] | _RULES
    numbers = ["threshold"] if kind in COUNTING else []
    if kind != "NDCG":
        numbers.append("rel")
    if key in choices:
        if value and value in choices[key]:
            return value
        raise InputError(
            f"metric {name!r}: {key} is one of {', '.join(filter(None, choices[key]))}"
        )
    if key not in numbers:
        raise InputError(f"metric {name!r}: {kind} takes {', '.join([*choices, *numbers])}")
    if (key, value) == ("threshold", GIVEN):
        return GIVEN
    try:
        if math.isfinite(number := float(value)):
            return number + 0.0  # -0.0 prints as 0.
    except ValueError:
        pass
    raise InputError(f"metric {name!r}: {key} needs a number")


def _conflict(metric: TagMetric) -> str | None:
    if metric.kind == "hit" and not metric.k:
        return "it needs a cut-off, as in hit@5"
    if metric.k and (metric.kind in ("MedR", "AUC") or metric.interp != "none"):
        return "it takes no cut-off"
    if metric.over in ("listed", "min", "hits") and not metric.k:
        return f"over={metric.over} needs a cut-off, such as @5"
    if metric.kind in COUNTING and metric.over:
        if metric.over == "padded" and metric.per == "image":
            return "over=padded goes with per=tag or per=all"
        if metric.over != "padded" and metric.per != "image":
            return f"over={metric.over} goes with per=image"
    if metric.of == "means" and metric.per == "all":
        return "pooled counts have one F1: leave out of=means"
    if not metric.beta:
        return "the beta of an F-score is above 0, as in F0.5 or F2"
    if metric.rel is not None and metric.rel <= 0:
        return "rel is the lowest relevant grade, above 0"
    return None
