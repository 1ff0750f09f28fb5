"""Put the tags of the predictions and of the truth on one list."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from unicodedata import normalize

import numpy as np

from annoeval.errors import InputError, option, option_name, some
from annoeval.io.gather import number_distinct
from annoeval.notes import Note
from annoeval.options import SCORED
from annoeval.ragged import pick, row_numbers
from annoeval.records import TagMatrix, Tags, is_bare
from annoeval.sources import Tag


@dataclass(frozen=True, eq=False)
class MatchedTags:
    """A matrix of predictions keeps its columns in front and in their order."""

    tags: Sequence[Tag]
    known: np.ndarray  # Which tags the truth has, or the user's list.
    counted: np.ndarray  # Which tags a mean over tags covers.
    # The place here of each tag of that side, or -1 for one that is left out.
    predicted: np.ndarray
    true: np.ndarray
    respelt: Sequence[Tag] = ()  # Predicted tags that match only in another letter case.

    @cached_property
    def unscored(self) -> np.ndarray:
        """Which tags no prediction has."""
        unscored = np.ones(len(self.tags), bool)
        unscored[self.predicted[self.predicted >= 0]] = False
        return unscored

    def only(self, names: Sequence[Tag] | str) -> "MatchedTags":
        """Without the other tags, as if neither side had ever had them."""
        kept = ~self.unscored
        if names != SCORED:
            found = _find(names, self.tags)
            if strangers := [name for name, at in zip(names, found, strict=True) if at < 0]:
                raise InputError(
                    f"{len(strangers):,} tags to score are in neither the predictions nor the "
                    f"truth: {some(strangers, 3)}. Spell them as there ({some(self.tags, 3)}), or "
                    f"list the whole vocabulary with {option_name('tags')}"
                )
            kept = np.isin(np.arange(len(self.tags)), found)
        if not (kept & ~self.unscored).any():
            raise InputError("none of the tags to score is in the predictions")
        place = np.where(kept, kept.cumsum() - 1, -1)
        return MatchedTags(
            self.named(kept),
            self.known[kept],
            self.counted[kept],
            place[self.predicted],
            place[self.true],
            self.respelt,
        )

    def thresholds(
        self, given: dict[str, float] | list[float], order: Sequence[Tag] | None
    ) -> np.ndarray:
        """One for each tag. A list follows `order`. A tag without scores needs none."""
        fix = f"Give one for each, or one for all, as in {option('threshold', 0.5)}"
        if isinstance(given, list):
            if order is None:
                raise InputError(
                    "the thresholds have no names, and the predictions no columns to give their "
                    f"order. List their tags with {option_name('tags')}"
                )
            if len(given) != len(order):
                raise InputError(
                    f"there are {len(given):,} thresholds for {len(order):,} tags. {fix}"
                )
            given = dict(zip(map(str, order), given, strict=True))
        found = _find(self.tags, list(given))
        if lacking := self.named((found < 0) & ~self.unscored):
            raise InputError(
                f"{len(lacking):,} predicted tags have no threshold: {some(lacking, 3)}. {fix}"
            )
        return np.array([*given.values(), np.inf])[found]

    def named(self, chosen: np.ndarray) -> list[Tag]:
        return pick(self.tags, np.flatnonzero(chosen))

    def notes(self, predicted: Tags, truth: Tags) -> Iterator[str]:
        if tags := self.respelt:
            yield f"{len(tags):,} predicted tags were matched whatever their case: {some(tags, 3)}"
        if tags := self.named(~self.known):
            yield Note("unknown-tags", count=len(tags), source=truth.source, examples=some(tags, 3))
        if isinstance(predicted, TagMatrix) and (tags := self.named(self.unscored)):
            yield f"{len(tags):,} tags have no column in {predicted.source}: {some(tags, 3)}"
        if near := self.near_misses():
            yield near

    def near_misses(self, lead: str = "") -> str:
        """A sentence on predicted tags that miss a true one only by `_`, if there are any."""
        if self.known.all():
            return ""
        spaced = {_spaced(tag): tag for tag in self.named(self.known)}
        if not (near := [tag for tag in self.named(~self.known) if _spaced(tag) in spaced]):
            return ""
        return (
            f"{lead}{len(near):,} predicted tags miss a true tag only by an underscore (_) for a "
            f"space, or by letter case, such as {near[0]!r} and {spaced[_spaced(near[0])]!r}. "
            "Spell them alike if they are the same"
        )


def match_tags(predicted: Tags, truth: Tags, given: list[Tag] | None, exact: bool) -> MatchedTags:
    if is_bare(predicted) or is_bare(truth):
        tags = (predicted if is_bare(predicted) else truth).vocabulary
        ours, theirs = (
            np.arange(len(tags)) if is_bare(side) else np.array(side.vocabulary, np.int64)
            for side in (predicted, truth)
        )
        every = np.ones(len(tags), bool)
        return MatchedTags(tags, every, every, ours, theirs)
    known = {str(tag): tag for tag in [*(given or ()), *truth.vocabulary]}
    spelt, respelt = _respell(predicted, known, exact)
    outside = [tag for tag in spelt if str(tag) not in known]
    closed = given is not None or truth.split is not None or isinstance(truth, TagMatrix)
    first = spelt if isinstance(predicted, TagMatrix) or not closed else []
    all_tags = {str(tag): tag for tag in [*first, *known.values(), *outside]}
    place = {key: column for column, key in enumerate(all_tags)}
    ours, theirs = (
        np.fromiter(map(place.__getitem__, map(str, side)), np.int64, len(side))
        for side in (spelt, truth.vocabulary)
    )
    is_known = np.fromiter(map(known.__contains__, all_tags), bool, len(all_tags))
    counted = is_known if closed else np.ones(len(all_tags), bool)
    vocabulary = MatchedTags(list(all_tags.values()), is_known, counted, ours, theirs, respelt)
    if len(ours) and len(theirs) and vocabulary.unscored[theirs].all():
        raise InputError(
            f"no tag of {predicted.source} ({some(spelt, 3)}) is in {truth.source} "
            f"({some(truth.vocabulary, 3)}): the vocabularies do not meet. Check the files, and "
            "that both use names or both use numbers" + vocabulary.near_misses(". ")
        )
    return vocabulary


def with_vocabulary_of(truth: Tags, other: Tags) -> Tags:
    """The truth, with the other's tags in its vocabulary too, so that they are known as spelled."""
    if isinstance(truth, TagMatrix) or is_bare(truth) or is_bare(other):
        return truth
    known = set(map(str, truth.vocabulary))
    more = [tag for tag in other.vocabulary if str(tag) not in known]
    return replace(truth, vocabulary=[*truth.vocabulary, *more])


def _find(names: Iterable[Tag], among: Sequence[Tag]) -> np.ndarray:
    """Where each name is, or else the only one that differs from it just in case. -1 if nowhere."""
    exact = {str(tag): at for at, tag in enumerate(among)}
    folded: dict[str, int] = {}
    for key, at in exact.items():
        folded[_folded(key)] = -1 if _folded(key) in folded else at
    found = [exact.get(str(name), folded.get(_folded(name), -1)) for name in names]
    return np.array(found, np.int64)


def _respell(predicted: Tags, known: dict[str, Tag], exact: bool) -> tuple[list[Tag], list[Tag]]:
    """The predicted tags, in the truth's letter case where only that differs; and which changed."""
    tags = list(predicted.vocabulary)
    strangers = [at for at, tag in enumerate(tags) if str(tag) not in known]
    if exact or not strangers:
        return tags, []
    true = list(known.values())
    twins = _find((tags[at] for at in strangers), true).tolist()
    matches = {at: true[twin] for at, twin in zip(strangers, twins, strict=True) if twin >= 0}
    spelt = [matches.get(at, tag) for at, tag in enumerate(tags)]
    if not matches or _scored_twice(predicted, spelt):
        return tags, []
    return spelt, [tags[at] for at in matches]


def _folded(tag: Tag) -> str:
    return normalize("NFC", str(tag).casefold())


def _spaced(tag: Tag) -> str:
    return _folded(tag).replace("_", " ")


def _scored_twice(predicted: Tags, tags: list[Tag]) -> bool:
    """If an image has a score for both "Apple" and "apple", letter case has a meaning."""
    distinct, columns = number_distinct(list(map(str, tags)))
    if isinstance(predicted, TagMatrix):
        return len(distinct) < len(tags)
    cells = row_numbers(predicted.offsets) * len(tags) + columns[predicted.indices]
    return predicted.values is not None and not np.diff(np.sort(cells)).all()
