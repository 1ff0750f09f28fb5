"""Tagging systems scored on the same images, ready to be resampled."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from annoeval.backports import Unpack
from annoeval.errors import InputError, option, option_name, some
from annoeval.io.files import same_source
from annoeval.io.gather import check_two_sides
from annoeval.io.tags import read_tags
from annoeval.options import TagOptions
from annoeval.records import Ids, id_keys
from annoeval.report.estimates import Uncertainty
from annoeval.report.jackknife import by_jackknife
from annoeval.report.resampling import Method
from annoeval.report.systems import Better, Systems, on_shared_images
from annoeval.report.tag_sample import TagSample
from annoeval.sources import Missing, TagSource
from annoeval.tags import Evaluation, evaluate, parse_metric, parse_metrics, result_of
from annoeval.tags.entries import Entries
from annoeval.tags.prepare import choices_of, read_options
from annoeval.tags.protocols import Names
from annoeval.tags.scorer import checked_names

_DEEPEST_CURVE = 20
_SHOWN_TAGS = 10
_PER_TAG = ("MAP", "P(per=tag)@5", "R(per=tag)@5")


@dataclass(frozen=True, eq=False)
class TagSystems(Systems):
    sample: TagSample

    intervals = "jackknife"

    def measure(self, sample: Any, scores: np.ndarray, method: Method) -> list[list[Uncertainty]]:
        return by_jackknife(sample, scores, list(self.better), method)

    def per_image(self) -> dict[str, np.ndarray]:
        names = list(self.results[0].image_scores) or [self.lead]
        return {name: self.sample.values(parse_metric(name)) for name in names}

    def page_data(self, listed: np.ndarray) -> dict[str, object]:
        """The listed images' true and predicted tags."""
        systems, first = self.sample.evaluations, self.sample.evaluations[0]
        vocabulary, codes = self.sample.vocabulary, self.sample.codes
        truth: list[list[int]] = [[] for _ in listed]
        _list_tags(first.truth.take(listed), codes[0], truth, len(vocabulary))
        return {
            "vocabulary": vocabulary,
            "truth": truth,
            "depth": _SHOWN_TAGS,
            "predictions": [_best_tags(e, c, listed) for e, c in zip(systems, codes, strict=True)],
        }

    def page_summary(self, images: np.ndarray | None) -> dict[str, object]:
        """The curves against K and each tag's scores, on a slice of `images` or on all."""
        sample = self.sample if images is None else self.sample.take(images)
        longest = max(each.scores.lengths(-np.inf).max() for each in sample.evaluations)
        cuts = range(1, np.clip(longest, 1, _DEEPEST_CURVE) + 1)
        true_tags = sample.codes[0][sample.evaluations[0].truth.columns]
        support = np.bincount(true_tags, minlength=len(sample.vocabulary))
        # The whole vocabulary for each of many slices would swell the page.
        tags = np.arange(len(support)) if images is None else np.flatnonzero(support)
        per_tag = list(dict.fromkeys([*self.results[0].tag_scores, *_PER_TAG]))[:4]
        return {
            "curves": {kind: self._curves(kind, cuts, images) for kind in ("P", "R", "F1")},
            "tags": tags,
            "support": support[tags],
            "perTag": {name: sample.values(parse_metric(name))[:, tags] for name in per_tag},
        }

    def _curves(self, kind: str, cuts: range, images: np.ndarray | None) -> np.ndarray:
        """By system and cut, a mean over images. Their values are kept, so no slice ranks anew."""
        part = slice(None) if images is None else images
        values = [self.sample.values(parse_metric(f"{kind}@{k}"))[:, part] for k in cuts]
        return np.ma.masked_invalid(values).mean(-1).filled(np.nan).T


def score_systems(
    systems: Mapping[str, TagSource],
    truth: TagSource,
    metrics: Names | None,
    missing: Missing,
    keep: tuple[str, ...],
    **given: Unpack[TagOptions],
) -> Systems:
    wanted = checked_names(metrics, given.get("protocol"))
    options: Any = read_options(given)  # Read once: a file may be a pipe.
    choices, transpose = choices_of(options), options.get("transpose", False)
    true = read_tags(truth, "truth", choices=replace(choices, keep=keep))
    read = []
    for name, source in systems.items():
        read.append(read_tags(source, "prediction", transpose, choices, name))
        if same_source(source, truth):
            check_two_sides(read[-1], true, "truth")
    # One system may be a bare matrix beside others that name their images.
    mixed = any(each.positional for each in read) and not true.positional
    found = []
    for each in read:
        own = dict(options, images=None) if mixed and not each.positional else options
        found.append(evaluate(each, true, missing=missing, **own))
    if len({each.settings["only-tags"] for each in found}) > 1:
        fix = option("only-tags", "FILE")
        raise InputError(f"the systems score different tags. List some with {fix}")
    notes: list[str] = []
    ids = options.get("images") if true.positional else true.ids
    if ids is not None and missing == "skip":
        found = on_shared_images(found, len(ids), notes)
    if ids is None and len({tuple(id_keys(r.ids)) for r in read if not r.positional}) > 1:
        raise InputError(
            f"{true.source} has no image ids, and the systems name different images for its "
            f"rows. Name the rows with {option_name('images')}"
        )
    results = [result_of(each, wanted) for each in found]
    names = [set(result.scores) for result in results]
    if differing := set.union(*names) - set.intersection(*names):
        raise InputError(
            f"the systems' scores are on different scales, so only some get {some(differing)}. "
            f"Turn logits into probabilities, or pass {option('threshold', 'NUMBER')} for all"
        )
    sample = TagSample.of(found, parse_metrics(results[0].scores))
    _check_same_tags(sample)
    better: dict[str, Better] = {
        str(each): "lower" if each.kind in ("MedR", "Hamming") else "higher"
        for each in sample.metrics
    }
    images, lead = _images_of(found[0], true), next(iter(results[0].image_scores), "F1@5")
    return TagSystems(sample, results, better, images, notes, lead, held_fixed=())


def _check_same_tags(sample: TagSample) -> None:
    """A tag that only one system knows of must not count in that system's mean."""
    known = [np.array(list(map(str, each.tags)))[each.in_vocabulary] for each in sample.evaluations]
    shared = list(set.intersection(*map(set, known)))
    over_tags = [metric for metric in sample.metrics if metric.per == "tag"]
    for each, tags in zip(sample.evaluations, known, strict=True):
        own = ~np.isin(tags, shared)
        for name in over_tags if own.any() else ():
            if counted := tags[own & ~np.isnan(each.values(name))].tolist():
                raise InputError(
                    f"{name} would go over different tags for each system, since only some have "
                    f"{some(counted)}. List the tags that count with {option_name('tags')}"
                )


def _images_of(evaluation: Evaluation, true: Ids) -> Ids:
    images = Ids(source=true.source, ids=evaluation.ids, columns=evaluation.columns)
    if true.positional:
        return replace(images, positional=list(images.ids) == list(range(len(images))))
    aliases = (dict(zip(true.ids, alias, strict=True)) for alias in true.aliases)
    return replace(images, aliases=[[alias[image] for image in images.ids] for alias in aliases])


def _best_tags(evaluation: Evaluation, codes: np.ndarray, listed: np.ndarray) -> list[list[int]]:
    lists: list[list[int]] = [[] for _ in listed]
    # In a matrix of probabilities or of 0s and 1s, a zero is no prediction.
    unsigned = evaluation.precision is not None and evaluation.scores.extremes[0] == 0
    scores = evaluation.scores
    if len(listed) < len(evaluation.ids):  # Chosen rows are copied as they are read.
        scores = scores.take(listed)
    for part in scores.parts(0, k=_SHOWN_TAGS):
        _list_tags(part[part.values > 0] if unsigned else part, codes, lists, _SHOWN_TAGS)
    return lists


def _list_tags(cells: Entries, codes: np.ndarray, lists: list[list[int]], most: int) -> None:
    """Add each image's best tags to its list. Ties keep the vocabulary's order."""
    order, above, _ = cells.ranked(0, np.arange(len(codes)))
    best = cells[order[above < most]]
    for image, tag in zip(best.rows.tolist(), codes[best.columns].tolist(), strict=True):
        lists[image].append(tag)
