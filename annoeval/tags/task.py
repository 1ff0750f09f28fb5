"""A task: two sides with their tags matched and their options applied, ready to be paired.

Making one reads no image, so a cluster makes it once and pairs each part with it. What can only
be judged on all images together comes from `Survey`s, which add up.
"""

from collections import Counter
from dataclasses import dataclass, replace
from operator import add
from typing import Any, NamedTuple

import numpy as np

from annoeval.errors import InputError, number_text, option, some
from annoeval.options import SCORED, TagOptions
from annoeval.records import TagMatrix, Tags, is_bare
from annoeval.tags.cells import LabelRules, Labels, LabelValues, scores_of
from annoeval.tags.doubts import at_chance, holds_orders, sample_pairs, varies
from annoeval.tags.entries import Entries
from annoeval.tags.evaluation import Evaluation
from annoeval.tags.protocols import Protocol, find_protocol
from annoeval.tags.signature import vocabulary_digest
from annoeval.tags.thresholds import Scale
from annoeval.tags.unnamed import name_matrices
from annoeval.tags.vocabulary import MatchedTags, match_tags

_LEFT_OUT = (
    "labels are ignored",
    "difficult cases are left out of rankings, and count as false in precision and F1, as in "
    "ML-GCN",
    "images have no judgement, and are left out",
    "images have no true tag, and are left out",
)


class Survey(NamedTuple):
    """Facts about paired images."""

    images: int
    left_out: np.ndarray  # A count for each of `_LEFT_OUT`.
    label_values: LabelValues
    scale: Scale
    gaps: int  # How many of the predicted tags are lacking, over all lists that have any.
    varied: int  # Above 0 if lists give some tag two different scores.
    unscored: Counter[int]  # The true tags that no prediction has.
    wins: int  # See `sample_pairs`.
    losses: int
    like_ranks: int

    def plus(self, other: "Survey") -> "Survey":
        return Survey(*map(add, self, other))


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    predicted: Tags
    truth: Tags
    protocol: Protocol
    labels: LabelRules
    vocabulary: MatchedTags
    threshold: float | np.ndarray | None
    missing: str
    only_labelled: bool
    every_tag: bool  # A table of scores must have a column for every true tag.
    settings: dict[str, str | None]

    @classmethod
    def of(cls, predicted: Tags, truth: Tags, missing: str, options: TagOptions) -> "Task":
        """`options` have been through `read_options`."""
        given: dict[str, Any] = dict(options)
        protocol = find_protocol(given.get("protocol"))
        labels = LabelRules.of(truth, options)
        has_columns = isinstance(predicted, TagMatrix) or is_bare(predicted)
        tags, first_tag = given.get("tags"), given.get("first_tag")
        predicted, truth = name_matrices(predicted, truth, given.get("images"), tags, first_tag)
        vocabulary = match_tags(predicted, truth, tags, protocol.exact_tags)
        if (only_tags := given.get("only_tags")) is not None:
            vocabulary = vocabulary.only(only_tags)
        threshold = given.get("threshold")
        if isinstance(threshold, list | dict):
            order = predicted.vocabulary if has_columns else tags
            threshold = vocabulary.thresholds(threshold, order)
        # A protocol's difficult cases have a field of their own.
        ignore = [value for value in labels.ignore if value != 0 or not protocol.difficult]
        only_labelled = bool(given.get("only_labelled"))
        settings = {
            "ignore": ",".join(map(number_text, ignore)) or None,
            "unlisted": "ignore" if labels.unlisted == "ignore" else None,
            "first-tag": "1" if first_tag == 1 else None,
            "only-tags": None if only_tags is None else vocabulary_digest(vocabulary.tags),
            "only-labelled": "yes" if only_labelled else None,
            "missing": missing,
            "split": truth.split,
        }
        return cls(
            predicted=predicted,
            truth=truth,
            protocol=protocol,
            labels=labels,
            vocabulary=vocabulary,
            threshold=threshold,
            missing=missing,
            only_labelled=only_labelled,
            every_tag=missing != "empty" and not protocol.short_lists,
            settings=settings,
        )

    def shared(self) -> dict[str, Any]:
        """The fields of an `Evaluation` that no image bears on."""
        precision = None
        if (scores := self.predicted.values) is not None:
            precision = scores.dtype if scores.dtype.kind == "f" else np.dtype(float)
        return {
            "tags": self.vocabulary.tags,
            "in_vocabulary": self.vocabulary.counted,
            "protocol": self.protocol,
            "precision": precision,
            "threshold": self.threshold,
            "settings": self.settings,
        }

    def read_labels(self) -> Labels:
        """In the task's columns."""
        true, ignored, listed, used = self.labels.read(self.truth)
        place = self.vocabulary.true, len(self.vocabulary.tags)
        listed = None if listed is None else listed.moved(*place)
        return Labels(true.moved(*place), ignored.moved(*place), listed, used)

    def pair(self, labels: Labels, rows: np.ndarray) -> tuple[Evaluation, Survey]:
        """`rows` has, for each image of the truth, its row of the predictions or -1."""
        scores = scores_of(self.predicted, self.vocabulary.predicted, len(self.vocabulary.tags))
        if len(rows) != len(self.predicted) or (rows != np.arange(len(rows))).any():
            scores = scores.take(rows)
        ignored, difficult = labels.ignored, labels.ignored[:0]
        if self.protocol.difficult:
            ignored, difficult = ignored[ignored.values != 0], ignored[ignored.values == 0]
        paired = Evaluation(
            **self.shared(),
            scores=scores,
            truth=labels.true,
            ids=self.predicted.ids if self.truth.positional else self.truth.ids,
            ignored=ignored or None,
            judged=None if labels.listed is None else labels.listed.without(ignored),
            difficult=difficult or None,
            columns=self.truth.columns,
            positional=self.predicted.positional and self.truth.positional,
        )
        answered = rows >= 0 if self.missing == "skip" else np.ones(len(rows), bool)
        kept = judged = answered & self._judged(paired)
        if self.only_labelled:
            kept = judged & (labels.true.counts(0) > 0)
        if not kept.all():
            paired = paired.take(np.flatnonzero(kept))
        left_out = [len(paired.ignored or ()), len(paired.difficult or ())]
        left_out += [int(np.sum(answered & ~judged)), int(np.sum(judged & ~kept))]
        survey = self._survey(paired, labels.used, np.array(left_out))
        return replace(paired, scale=survey.scale).masked(), survey

    def _judged(self, paired: Evaluation) -> np.ndarray:
        """Which images have a label that counts."""
        judged = np.ones(len(paired.ids), bool)
        if paired.ignored or paired.judged is not None:
            judged = paired.sizes(0) > 0
        if not self.protocol.qrels:
            return judged
        if isinstance(self.truth, TagMatrix):
            return judged & (paired.truth.counts(0) > 0)
        return judged & (np.diff(self.truth.offsets) > 0)

    def _survey(self, paired: Evaluation, used: LabelValues, left_out: np.ndarray) -> Survey:
        scores, truth = paired.scores, paired.truth
        unscored = self.vocabulary.unscored
        lacking = np.flatnonzero(unscored & (truth.counts(1) > 0))
        lists = scores if isinstance(scores, Entries) else truth[:0]  # A matrix has none.
        wins, losses = sample_pairs(scores, truth)
        return Survey(
            images=len(paired.ids),
            left_out=left_out,
            label_values=used,
            scale=Scale.of(scores),
            gaps=int(np.count_nonzero(lists.counts(0)) * np.count_nonzero(~unscored)) - len(lists),
            varied=len(lacking) > 0 and self.predicted.values is not None and varies(lists),
            unscored=Counter(lacking.tolist()),
            wins=wins,
            losses=losses,
            like_ranks=holds_orders(self.predicted),
        )

    def review(self, survey: Survey) -> list[str]:
        """Refuse what cannot be meant, and give the notes."""
        self.labels.check(survey.label_values, self.truth.source)
        if not survey.images:
            raise InputError(f"no image of {self.truth.source} is left to score")
        self._check_unscored(survey)
        source, notes = self.predicted.source, [*self.vocabulary.notes(self.predicted, self.truth)]
        if survey.like_ranks:
            notes.append(
                f"{source} is read as scores, highest first, though its rows look like ranks or "
                "an argsort. Negate ranks, and give an argsort as a dict of lists"
            )
        if at_chance(survey.wins, survey.losses):
            notes.append(
                f"{source} is about as good as chance: images with a tag hardly score higher for "
                "it than others do. Check that its columns and rows are in the truth's order"
            )
        counts = zip(survey.left_out.tolist(), _LEFT_OUT, strict=True)
        notes += [f"{count:,} {what}" for count, what in counts if count]
        if self.labels.ignore and not survey.label_values.ignored and not self.truth.coding:
            codes = " or ".join(map(number_text, self.labels.ignore))
            notes.append(f"no label of {self.truth.source} reads as {codes}, so none is ignored")
        if self.labels.unlisted == "ignore":
            notes.append(f"pairs that {self.truth.source} does not list are ignored")
        return notes

    def _check_unscored(self, survey: Survey) -> None:
        """A table of scores that lacks true tags was probably never meant to cover them."""
        # Lists of the same tags are a table too, unless all are one list of the most popular.
        is_table = isinstance(self.predicted, TagMatrix) or (survey.varied and not survey.gaps)
        if not (survey.unscored and self.every_tag and is_table):
            return
        scored = np.count_nonzero(~self.vocabulary.unscored)
        tags = [self.vocabulary.tags[column] for column in sorted(survey.unscored)]
        raise InputError(
            f"{self.predicted.source} has no scores for {len(tags):,} true tags of "
            f"{self.truth.source}: {some(tags, 3)}. Pass {option('only-tags', SCORED)} to score "
            f"just its own {scored:,} tags, as zero-shot papers do, or "
            f"{option('missing', 'empty')} to count the others as never predicted"
            + self.vocabulary.near_misses(". But ")
        )
