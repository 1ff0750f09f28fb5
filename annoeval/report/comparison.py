"""Compare systems on the same images: intervals, paired tests and slices."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

import numpy as np

from annoeval.backports import Unpack
from annoeval.errors import InputError, option, option_name
from annoeval.options import CaptionOptions, TagOptions
from annoeval.reading import reports_inputs
from annoeval.report.estimates import Estimate, Parts, Slice, over_runs
from annoeval.report.findings import Findings, SliceIdf
from annoeval.report.outside import Outside, OutsideSources
from annoeval.report.page import paths_in, write_page
from annoeval.report.resampling import Method, Test, check_choice
from annoeval.report.slices import slice_images
from annoeval.report.systems import FEWEST_FOR_BOOTSTRAP, Scores, name_systems
from annoeval.report.tables import WideTable, figures_of, long_table
from annoeval.report.tasks import Options, Task, choose_task
from annoeval.result import Result
from annoeval.sources import FilePath, Missing, Predictions, References, Source, TagSource

if TYPE_CHECKING:
    from annoeval.captions.registry import Metrics

# With fewer images, bootstrap intervals cover the truth clearly less often than they claim.
FEW_IMAGES = 50
MOST_DIGITS = 12

Style = Literal["text", "markdown", "csv", "latex"]
Shape = Literal["wide", "long"]
# Each has a `score_systems`. A task's code is imported only when it is used.
_MODULES = {"captions": "annoeval.report.caption_systems", "tags": "annoeval.report.tag_systems"}


class Comparison(Findings):
    """What `compare` returns: every system's scores, with intervals and tests.

    `comparison[system][metric]` is an `Estimate`. For a system with several runs, it is their mean.
    It has the `score` with its interval from `low` to `high`, the `difference` from the baseline
    with `difference_low` and `difference_high`, and the p-values `p` and `p_holm`. A `Slice` has a
    `count` of images, and their estimates as `scores[system][metric]`. Printing a comparison shows
    its table.

    Attributes:
        whole: A `Slice` with the estimates on all images, in which each run counts as a system.
        slices: A `Slice` for each value of the column `by`.
        results: Each system's `Result`, with its signature and per-image scores.
        runs: The labels of each system's runs. A lone run has the system's name.
        means: If a system has several runs, `whole` and `slices` again for the means over runs.
        notes: Remarks on the input and on how far the intervals can be trusted.

    Example:
        >>> import annoeval
        >>> systems = {"old": "examples/baseline.json", "new": "examples/predictions.json"}
        >>> found = annoeval.compare(systems, "examples/references.json", "CIDEr", by="subject")
        >>> round(found["new"]["CIDEr"].score, 3), "animals" in found.slices
        (1.693, True)
    """

    def __str__(self) -> str:
        return self.table()

    def table(
        self,
        style: Style = "text",
        *,
        shape: Shape = "wide",
        intervals: bool = False,
        marks: bool = False,
        digits: int = 1,
    ) -> str:
        """Write the table of results, with lines below it that say how it was made.

        Args:
            style: "text", "markdown", "csv" or "latex". LaTeX needs the package booktabs.
            shape: A "wide" table has a row for each system, as in a paper. A "long" one has a row
                for each score of each system, always with its interval, difference and p-value.
            intervals: Add each score's interval to a wide table.
            marks: Add † where a score differs significantly from the baseline's.
            digits: How many digits follow the point, in scores that are multiplied by 100.

        Returns:
            The table as text.

        Example:
            >>> import annoeval
            >>> systems = {"old": "examples/baseline.json", "new": "examples/predictions.json"}
            >>> print(annoeval.compare(systems, "examples/references.json", "CIDEr").table("csv"))
            system,CIDEr
            old,76.7
            new,169.3
        """
        check_choice("style", style, Style)
        check_choice("shape", shape, Shape)
        check_digits(digits)
        if shape == "long":
            return long_table(self, style, figures_of(self, digits))
        return WideTable(self, figures_of(self, digits), intervals, marks).render(style)

    def write_html(self, path: FilePath, images: FilePath | None = None) -> list[str]:
        """Write the report page, a single HTML file that opens offline.

        Args:
            path: The file to write. Its name must end in .html or .htm.
            images: A folder of the images, to show them as thumbnails. This needs Pillow.

        Returns:
            Notes on what the page lacks, such as images that were not found.
        """
        return write_page(self, path, images)


class _Method(TypedDict, total=False):
    names: Sequence[str] | None
    by: str | None
    groups: Source | None
    scores: OutsideSources | None
    lower_is_better: Collection[str]
    test: Test
    resamples: int
    confidence: float
    seed: int
    missing: Missing


class _ForCaptions(_Method, CaptionOptions, total=False):
    slice_idf: SliceIdf


class _ForTags(_Method, TagOptions, total=False): ...


@overload
def compare(
    systems: Mapping[str, Predictions] | Sequence[Predictions] | FilePath,
    references: References | None = None,
    metrics: "Metrics | None" = None,
    **options: Unpack[_ForCaptions],
) -> Comparison: ...


@overload
def compare(
    systems: Mapping[str, TagSource] | Sequence[TagSource] | FilePath,
    *,
    truth: TagSource,
    metrics: str | Iterable[str] | None = None,
    **options: Unpack[_ForTags],
) -> Comparison: ...


@reports_inputs
def compare(
    systems: Mapping[str, Predictions | TagSource] | Sequence[Predictions | TagSource] | FilePath,
    references: References | None = None,
    metrics: "Metrics | None" = None,
    *,
    truth: TagSource | None = None,
    names: Sequence[str] | None = None,
    by: str | None = None,
    groups: Source | None = None,
    slice_idf: SliceIdf = "whole",
    scores: OutsideSources | None = None,
    lower_is_better: Collection[str] = (),
    test: Test = Method.test,
    resamples: int = Method.resamples,
    confidence: float = Method.confidence,
    seed: int = Method.seed,
    missing: Missing = "error",
    **options: Any,
) -> Comparison:
    """Score several systems on the same images, and test each against the first.

    Caption scores get bootstrap intervals (Koehn, 2004), and tag scores get jackknife intervals.
    The tests are paired, and Holm's (1979) method corrects their p-values over the systems.

    Args:
        systems: Each system's predictions, as a list or as a dict by name. The first is the
            baseline.
        references: The reference captions, as for `score_captions`.
        metrics: The scores to compute, as for `score_captions` or `score_tags`.
        truth: The true tags. Give it in place of `references` to compare tagging systems.
        names: A name for each system. By default they come from the paths. Systems that share a
            name are runs of one system, which is shown as their mean and standard deviation.
        by: A column of the references, the truth or `groups`. The systems are also compared on
            each slice, that is, on the images with each value of this column.
        groups: A table of image ids and the column `by`, or a dict from image id to value.
        slice_idf: With "whole", CIDEr keeps the document frequencies of all images in every
            slice. With "own", each slice is scored as if it were the only file.
        scores: Another scorer's values for each image, as `{name: [a table for each system]}`.
            Their means are compared as further scores.
        lower_is_better: The names in `scores` for which the lowest value wins.
        test: "randomisation" or "bootstrap". Tag scores that are not means over images always get
            the jackknife's t test.
        resamples: How many resamples or swaps to draw, up to 100,000.
        confidence: The level of the intervals.
        seed: The seed of all random draws.
        missing: What to do with an image that a system lacks: "error", "empty" to score it as an
            empty prediction, or "skip" to leave it out for all systems.
        **options: The keywords of `score_captions`, or with `truth` those of `score_tags`.

    Returns:
        A `Comparison`, in which `comparison[system][metric]` is an `Estimate`.

    Example:
        >>> import annoeval
        >>> references = {1: ["A dog runs."], 2: ["A cat naps."]}
        >>> old, new = {1: "Birds.", 2: "A cat naps."}, {1: "A dog runs.", 2: "A cat naps."}
        >>> found = annoeval.compare({"old": old, "new": new}, references, "ROUGE-L")
        >>> found["new"]["ROUGE-L"].difference
        0.5
    """
    method, (named, runs) = Method(test, resamples, confidence, seed), name_systems(systems, names)
    task, target, options = choose_task(references, truth, options)
    _check_slicing(by, groups, slice_idf, task, options)
    keep, scores = (by,) if by and groups is None else (), scores or {}
    outside = Outside(scores, lower_is_better, len(named), options.get("fields", {}).get("id"))

    score_systems = import_module(_MODULES[task]).score_systems
    scored = score_systems(named, target, metrics, missing, keep, **options)
    notes = [*scored.notes, *_notes_of(dict(zip(named, scored.results, strict=True)))]
    members = {} if by is None else slice_images(scored.images, by, groups, notes)
    kinds: list[Scores] = [scored, outside.beside(scored, notes)] if scores else [scored]

    def estimated(images: np.ndarray | None) -> Slice:
        found: dict[str, dict[str, Estimate]] = {name: {} for name in named}
        for kind in kinds:
            rows = kind.estimates(images, method, alone=slice_idf == "own")
            for name, row in zip(named, rows, strict=True):
                found[name] |= row
        return Slice(len(scored.images if images is None else images), found)

    whole, slices = estimated(None), {label: estimated(each) for label, each in members.items()}
    Parts(whole, slices).add_holm(method)
    means = None
    if len(runs) < len(named):
        sliced = {label: over_runs(part, runs, method) for label, part in slices.items()}
        means = Parts(over_runs(whole, runs, method), sliced)
        means.add_holm(method)
    tests = {name: each for kind in kinds for name, each in kind.tests(test).items()}
    cautions = _cautions(list(slices.values()) or [whole], method, scored.intervals, tests)
    options.pop("images", None)  # No note names it, and it may be a very large folder.
    sources = [*named.values(), target, groups, *options.values(), *chain(*scores.values())]
    return Comparison(
        whole=whole,
        by=by,
        slices=slices,
        slice_idf=slice_idf,
        runs=runs,
        means=means,
        outside=list(scores),
        better={name: each for kind in kinds for name, each in kind.better.items()},
        method=method,
        intervals=scored.intervals,
        tests=tests,
        notes=(*notes, *cautions),
        cautions=tuple(cautions),
        results=dict(zip(named, kinds[-1].results, strict=True)),
        scored=scored,
        members=members,
        paths=paths_in(sources),
    )


def check_digits(digits: int) -> None:
    if not 0 <= digits <= MOST_DIGITS:
        raise InputError(f"{option_name('digits')} must be from 0 to {MOST_DIGITS}, not {digits}")


def _check_slicing(
    by: str | None, groups: object, slice_idf: SliceIdf, task: Task, options: Options
) -> None:
    check_choice("slice_idf", slice_idf, SliceIdf)
    own = option("slice-idf", "own")
    if by is None and (groups is not None or slice_idf == "own"):
        given = own if groups is None else option_name("groups")
        raise InputError(f"{given} needs {option_name('by')}, to name the column to slice by")
    if slice_idf == "own" and task != "captions":
        raise InputError(f"{option_name('slice_idf')} is for captions: {task} have no IDF")
    if slice_idf == "own" and "idf" in options:
        raise InputError(f"give {option_name('idf')} or {own}, not both")


def _notes_of(results: dict[str, Result]) -> list[str]:
    """Each note once, with the system's name unless it holds for all."""
    common = set.intersection(*(set(result.notes) for result in results.values()))
    notes = (
        note if note in common else f"{name}: {note}"
        for name, result in results.items()
        for note in result.notes
    )
    return list(dict.fromkeys(notes))


def _cautions(
    parts: list[Slice], method: Method, intervals: str, tests: dict[str, str]
) -> list[str]:
    notes, others = [], len(parts[0].scores) - 1
    fewest = min(part.count for part in parts)
    if intervals == "bootstrap" and fewest < FEW_IMAGES:
        notes.append(
            f"intervals from under {FEW_IMAGES} images (here, {fewest}) tend to be too narrow"
        )
    bootstrap_test = method.test == "bootstrap" and "bootstrap" in tests.values()
    if others and bootstrap_test and fewest < FEWEST_FOR_BOOTSTRAP:
        notes.append(f"the bootstrap test gives no p on under {FEWEST_FOR_BOOTSTRAP} images")
    family = others * len(parts)
    if family * method.least_p > (1 - method.confidence) / 5:
        notes.append(
            f"after correcting for {family:,} tests, {method.resamples:,} resamples can give no p "
            f"under {min(family * method.least_p, 1):.3f}; raise {option_name('resamples')}"
        )
    return notes
