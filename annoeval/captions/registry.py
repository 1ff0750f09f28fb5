"""Every caption metric by name: each profile's, those of all profiles, and other packages'.

Ours come in groups, each imported when a name is first sought in it, so that a run loads only
what it scores.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TypeAlias

from annoeval import plugins
from annoeval.captions.metric import CaptionMetric, check_declared
from annoeval.errors import InputError, options
from annoeval.result import name_key

PLUGINS = "annoeval.metrics"

# Names, in a list or joined by commas, and metric objects.
Metrics: TypeAlias = str | CaptionMetric | Iterable[str | CaptionMetric]
_Group = Callable[[], list[CaptionMetric]]


@cache
def _toolkit() -> list[CaptionMetric]:
    from annoeval.captions.metrics import bleu, cider, meteor, rouge

    return [bleu.Bleu(), meteor.Meteor(), rouge.RougeL(), cider.Cider()]


@cache
def _on_toolkit_tokens() -> list[CaptionMetric]:
    from annoeval.captions.metrics import mutual_bleu, rouge_f, self_cider, spice

    return [rouge_f.RougeF("S"), spice.Spice(), mutual_bleu.MutualBleu(), self_cider.SelfCider()]


@cache
def _sacrebleu() -> list[CaptionMetric]:
    from annoeval.captions.metrics.smoothed_bleu import SacreBleu

    return [SacreBleu(suffix) for suffix in ("", "-unsmoothed", "-floor", "-addk")]


@cache
def _nltk() -> list[CaptionMetric]:
    from annoeval.captions.metrics import nltk_meteor, smoothed_bleu

    return [nltk_meteor.NltkMeteor(), *map(smoothed_bleu.NltkBleu, range(8))]


@cache
def _rouge_score() -> list[CaptionMetric]:
    from annoeval.captions.metrics.rouge_f import RougeF

    return [RougeF(kind, stemmed) for stemmed in (False, True) for kind in "12L"]


@cache
def _in_every_profile() -> list[CaptionMetric]:
    """A new metric of ours goes here."""
    from annoeval.captions.metrics.bertscore import BertScore
    from annoeval.captions.metrics.chair import Chair
    from annoeval.captions.metrics.clipscore import ClipScore
    from annoeval.captions.metrics.distinct import Div
    from annoeval.captions.metrics.length import Length
    from annoeval.captions.metrics.novel import Novel
    from annoeval.captions.metrics.vocabulary import Vocabulary

    return [Chair(), BertScore(), ClipScore(), Length(), Vocabulary(), Novel(), Div()]


@dataclass(frozen=True)
class Profile:
    """Whose numbers to give."""

    tokenizer: str
    own: list[_Group]
    defaults: str
    plain_words: bool = False  # Letter case and punctuation do not count, in any language.
    signature: Mapping[str, str] = field(default_factory=dict)  # Whatever is scored.

    @property
    def groups(self) -> list[_Group]:
        return [*self.own, _in_every_profile]

    @property
    def metrics(self) -> dict[str, CaptionMetric]:
        metrics = (metric for group in self.groups for metric in group())
        return {name: metric for metric in metrics for name in metric.names}

    def find(self, spelling: str) -> dict[str, CaptionMetric]:
        """The scores meant, whatever the case or punctuation. `BLEU` is every order."""
        plain = name_key(spelling)
        if (gap := re.fullmatch("rouges([0-9]{1,5})", plain)) and "ROUGE-S" in self.metrics:
            from annoeval.captions.metrics.rouge_f import RougeF

            return {f"ROUGE-S{int(gap[1])}": RougeF("S", gap=int(gap[1]))}
        for group in self.groups:
            scores = ((name, metric) for metric in group() for name in metric.names)
            if found := {name: metric for name, metric in scores if plain in _keys(name)}:
                return found
        return {}


@cache
def _keys(name: str) -> tuple[str, str]:
    return name_key(name), name_key(re.sub(r"^BLEU-\d", "BLEU", name))


PROFILES = {
    "coco": Profile(
        tokenizer="ptb",
        own=[_toolkit, _on_toolkit_tokens],
        defaults="BLEU, METEOR, ROUGE-L, CIDEr",
        plain_words=True,
        signature={"idf": "refs"},
    ),
    "sacrebleu": Profile(
        tokenizer="13a",
        own=[_sacrebleu],
        defaults="BLEU",
    ),
    "nltk": Profile(
        tokenizer="nltk",
        own=[_nltk],
        defaults="BLEU, METEOR",
    ),
    "rouge-score": Profile(
        tokenizer="rouge-score",
        own=[_rouge_score],
        defaults="ROUGE-1, ROUGE-2, ROUGE-L",
        plain_words=True,
    ),
}


def find_metrics(metrics: Metrics | None, profile: str) -> dict[str, CaptionMetric]:
    """The metric behind each score that is asked for, in that order."""
    if metrics is None:
        metrics = PROFILES[profile].defaults
    found: dict[str, CaptionMetric] = {}
    for item in [metrics] if isinstance(metrics, str | CaptionMetric) else metrics:
        for name, metric in _scores_of(item, profile):
            # Two objects of ours that have one name, such as ROUGE-S4's, are alike.
            if found.setdefault(name, metric) != metric:
                raise InputError(f"two metrics give a score named {name!r}; rename one")
    if not found:
        raise InputError(f"no metric is named; {_on_offer(profile)}")
    return found


def score_names(metrics: Metrics, profile: str) -> tuple[str, ...]:
    return tuple(find_metrics(metrics, profile))


def _scores_of(item: str | CaptionMetric, profile: str) -> list[tuple[str, CaptionMetric]]:
    if isinstance(item, CaptionMetric):
        check_declared(item)
        return [(name, item) for name in item.names]
    if not isinstance(item, str):
        raise InputError(
            f"{item!r} is neither a score's name nor a CaptionMetric object. "
            "`annoeval.mean_metric(name, function)` makes one of a function"
        )
    spellings = item.replace(",", " ").split()
    found = (PROFILES[profile].find(name) or _plugin(name, profile) for name in spellings)
    return [score for scores in found for score in scores.items()]


def _plugin(spelling: str, profile: str) -> dict[str, CaptionMetric]:
    metric = plugins.load(PLUGINS, spelling)
    if metric is None:
        others = [key for key, other in PROFILES.items() if other.find(spelling)]
        hint = f"; {spelling} needs {options('profile', others)}" if others else ""
        raise InputError(f"unknown metric {spelling!r}; {_on_offer(profile)}{hint}")
    if isinstance(metric, CaptionMetric):
        check_declared(metric)
        for name in metric.names:
            if name.casefold() == spelling.casefold():
                return {name: metric}
    raise InputError(
        f"the entry point {spelling!r} of {PLUGINS} must be a CaptionMetric object that has a "
        f"score of that name, not {metric!r}"
    )


def _on_offer(profile: str) -> str:
    names = (re.sub(r"BLEU-\d(?=-)", "BLEU-n", name) for name in PROFILES[profile].metrics)
    offer = f"profile {profile} has {', '.join(dict.fromkeys(names))}"
    added = plugins.offered(PLUGINS)
    return f"{offer}; other packages add {', '.join(added)}" if added else offer
