"""Everything that decides caption scores, apart from the captions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from annoeval.backports import Unpack
from annoeval.captions.batch import Batch, Corpus
from annoeval.captions.markers import Markers, strip_markers
from annoeval.captions.metric import CaptionMetric, TokenMetric, checked_rows
from annoeval.captions.registry import PROFILES, Metrics, find_metrics
from annoeval.captions.several import for_several, predictions_to_keep
from annoeval.errors import InputError, option, option_name, some
from annoeval.io.choices import Choices
from annoeval.kernel.threads import side_by_side
from annoeval.options import CAPTION_OPTIONS, CaptionOptions, Several, refuse_unknown, that_are_set
from annoeval.result import DATA_FIELDS
from annoeval.sources import FilePath
from annoeval.statistics import Rows
from annoeval.text import named
from annoeval.text.languages import WORDS, is_foreign, language_code, tokenizer_for
from annoeval.text.libraries import nltk_version
from annoeval.text.tokens import Tokens

# Goes up whenever any score of any input changes.
REVISION = 1

# The options that concern every metric. Any other goes to the metrics that take it.
_GENERAL = ("profile", "language", "tokenized", "markers", "several", "images", "metric_options")
_OUR_FIELDS = {"profile", "tok", "lang", "markers", "several", "rev", "missing", "k", *DATA_FIELDS}

_WORTH_THREADS = 1000  # images

_T = TypeVar("_T")
# Each metric, under the names of the scores that are wanted from it.
_Chosen = dict[tuple[str, ...], CaptionMetric]


@dataclass(frozen=True, eq=False)
class Settings:
    names: tuple[str, ...]  # The scores, in the order that they were asked for.
    chosen: _Chosen
    profile: str
    tokenizer: str
    language: str
    choices: Choices  # How to read the inputs.
    folder: Path | None = None  # Of images.
    notes: tuple[str, ...] = ()
    markers: Markers | None = None
    several: Several | None = None
    assumed: bool = False  # No language was given, and English is only the default.
    foreign: bool = False  # The references belie that default.

    @classmethod
    def choose(
        cls, metrics: Metrics | None = None, **options: Unpack[CaptionOptions]
    ) -> "Settings":
        given = that_are_set(options)
        choices = Choices.taken_from(given)
        refuse_unknown(given, CAPTION_OPTIONS)
        profile, markers = given.get("profile", "coco"), given.get("markers")
        if markers not in (None, "strip", "keep"):
            raise InputError(f"{option('markers', markers)} must be strip or keep")
        if profile not in PROFILES:
            raise InputError(f"unknown profile {profile!r}; choose from {', '.join(PROFILES)}")
        found = find_metrics(metrics, profile)
        language = language_code(given.get("language", "en"))
        tokenizer = _tokenizer_name(profile, language, given.get("tokenized", False))
        declared = {key: value for key, value in given.items() if key not in _GENERAL}
        offered = _metric_options(given.get("metric_options", {}), found) | declared
        chosen = _configured(_by_metric(found), offered, language, tokenizer)
        columns = [name for metric in chosen.values() for name in metric.columns]
        taken = {name for metric in chosen.values() for name in metric.options}
        kept = predictions_to_keep(given.get("several"), chosen.values())
        return cls(
            names=tuple(found),
            chosen=chosen,
            profile=profile,
            tokenizer=tokenizer,
            language=language,
            choices=replace(choices, keep=tuple(dict.fromkeys(columns)), several=kept),
            folder=_folder(given["images"]) if "images" in given else None,
            notes=tuple(_unused_note(name) for name in declared if name not in taken),
            markers=markers,
            several=given.get("several"),
            assumed="language" not in given,
        )

    def with_options(self, **options: object) -> "Settings":
        """With more options for the metrics that take them, as a cluster's own `idf`."""
        chosen = _configured(self.chosen, options, self.language, self.tokenizer)
        return replace(self, chosen=chosen)

    def for_references(self, texts: Sequence[str]) -> "Settings":
        """These settings, without English-only scores if the references are not English."""
        if not self.assumed or not is_foreign(texts):
            return self
        fix = f"name their language with {option_name('language')}"
        note = f"the references do not look English; {fix}"
        return replace(self, assumed=False, foreign=True, notes=(*self.notes, note))

    @cached_property
    def metrics(self) -> dict[str, CaptionMetric]:
        """The metrics to run, each under the first of its chosen names."""
        why = None if self.language == "en" else f"the language is {self.language}"
        if self.foreign:
            fix = option("language", "en")
            why = f"the references do not look English (if they are, pass {fix})"
        return {
            names[0]: _EnglishOnly(names, why)
            if why and metric.english_only
            else for_several(metric, names, self.several)
            for names, metric in self.chosen.items()
        }

    def refuse_several(self, why: str) -> None:
        """For a caller that has one caption for each image. `why` says so."""
        for names, metric in self.chosen.items():
            if metric.compares_several:
                raise InputError(f"{names[0]} compares an image's captions, and {why}")
        if self.several:
            raise InputError(f"{why}: leave out {option_name('several')}")

    @property
    def needs_references(self) -> bool:
        return any(metric.needs_references for metric in self.chosen.values())

    @property
    def reads_only_tokens(self) -> bool:
        return all(isinstance(metric, TokenMetric) for metric in self.metrics.values())

    @property
    def tokenized(self) -> bool:
        return self.tokenizer in ("none", "space")

    def tokenize(self, texts: Sequence[str], following: str | None = None) -> Tokens:
        return named.tokenize(self.tokenizer, self.cleaned(texts), following)

    def cleaned(self, texts: Sequence[str]) -> Sequence[str]:
        return strip_markers(texts) if self.markers == "strip" else texts

    def prepare(self, corpus: Corpus) -> dict[str, Any]:
        def prepared(key: str) -> Any:
            return self.metrics[key].prepare(corpus)

        return self._for_each(prepared, len(corpus), lambda: corpus.reference_tokens)

    def rows(self, batch: Batch, prepared: Mapping[str, object]) -> Rows:
        """Each metric's statistics for the batch, given what `prepare` made of its corpus."""

        def statistics(key: str) -> np.ndarray:
            return checked_rows(key, self.metrics[key], batch, prepared[key])

        return self._for_each(statistics, len(batch), lambda: batch.tokens)

    def _for_each(
        self, work: Callable[[str], _T], images: int, tokenize: Callable[[], object]
    ) -> dict[str, _T]:
        """By metric. Those that only count tokens spend most of their time without the GIL."""
        keys = list(self.metrics)
        if images >= _WORTH_THREADS and self.reads_only_tokens:
            tokenize()  # Left to its first use, it would be done in every thread.
            return dict(zip(keys, side_by_side(work, keys), strict=True))
        return {key: work(key) for key in keys}

    def totals(self, rows: Rows) -> Rows:
        """The rows of images, or the stacked totals of parts, pooled into one row."""
        return {key: self.metrics[key].total(each) for key, each in rows.items()}

    def scores(self, rows: Rows, corpus: bool = False) -> dict[str, np.ndarray]:
        """By name, the scores for each row. `corpus` says that the rows are totals."""
        found: dict[str, np.ndarray] = {}
        for names in (names for names in self.chosen if names[0] in rows):
            metric = self.metrics[names[0]]
            scores = (metric.corpus_scores if corpus else metric.scores)(rows[names[0]])
            for name in names:
                found[name] = np.asarray(scores.get(name, np.nan), float)
                if found[name].shape != (len(rows[names[0]]),):
                    raise InputError(f"the metric's `scores` must give {name} a value for each row")
        return {name: found[name] for name in self.names if name in found}

    def metric_of(self, name: str) -> CaptionMetric:
        return next(self.metrics[names[0]] for names in self.chosen if name in names)

    def undefined(self, images: int) -> dict[str, str]:
        reasons = {name: self.metric_of(name).undefined(images) for name in self.names}
        return {name: reason for name, reason in reasons.items() if reason}

    def signature_fields(self) -> dict[str, object]:
        added: dict[str, object] = {"nltk": nltk_version()} if self.tokenizer == "nltk" else {}
        for key, metric in self.metrics.items():
            for name, value in metric.signature().items():
                clashes = name in _OUR_FIELDS or added.setdefault(name, value) != value
                if clashes or ":" in name or "|" in f"{name}{value}":
                    raise InputError(f"{key} cannot add the field '{name}:{value}' to a signature")
        general = {"profile": self.profile, "tok": self.tokenizer, "lang": self.language}
        fixed = PROFILES[self.profile].signature
        asked = {"markers": self.markers, "several": self.several}
        return {**general, **asked, **fixed, **added, "rev": REVISION}


@dataclass
class _EnglishOnly(CaptionMetric):
    """Stands in for a metric that cannot score this language."""

    names: Sequence[str]
    why: str

    def statistics(self, batch: Batch, prepared: None) -> np.ndarray:
        return np.ones((len(batch), 1))

    def scores(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {name: np.full(len(rows), np.nan) for name in self.names}

    def undefined(self, images: int) -> str:
        return f"it is for English only, and {self.why}"


def _by_metric(found: Mapping[str, CaptionMetric]) -> _Chosen:
    distinct = {id(metric): metric for metric in found.values()}.values()
    return {tuple(name for name in found if found[name] is metric): metric for metric in distinct}


def _configured(
    chosen: _Chosen, given: dict[str, object], language: str, tokenizer: str
) -> _Chosen:
    options = given | {"language": language, "tokenizer": tokenizer}
    return {
        names: metric.configure(names, {k: options[k] for k in metric.options if k in options})
        for names, metric in chosen.items()
    }


def _metric_options(given: Mapping[str, str], found: Mapping[str, CaptionMetric]) -> dict[str, str]:
    known = {name for metric in found.values() for name in metric.options}
    known -= {*CAPTION_OPTIONS, "tokenizer"}
    if unknown := given.keys() - known:
        offer = f"they take {', '.join(sorted(known))}" if known else "they take none"
        raise InputError(f"the chosen metrics have no option {some(sorted(unknown))}; {offer}")
    return dict(given)


def _unused_note(name: str) -> str:
    metrics = (metric for each in PROFILES.values() for metric in each.metrics.values())
    users = " or ".join(dict.fromkeys(each.names[0] for each in metrics if name in each.options))
    unused = option_name(name.replace("_", "-"))
    return f"{unused} is not used: only {users} needs it, and that is not being scored"


def _folder(images: FilePath) -> Path:
    if not Path(images).is_dir():
        raise InputError(f"{images} is not a folder of images")
    return Path(images)


def _tokenizer_name(profile: str, language: str, tokenized: bool) -> str:
    if tokenized:
        return "none" if profile == "coco" else "space"
    if language == "en":
        return PROFILES[profile].tokenizer
    return tokenizer_for(language) + (WORDS if PROFILES[profile].plain_words else "")
