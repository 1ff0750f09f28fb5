"""Find the variant or mistake that gives a reported figure."""

import math
from dataclasses import dataclass

from annoeval.backports import Unpack
from annoeval.errors import InputError
from annoeval.parity.expectations import Figure
from annoeval.parity.scoring import ScoringOptions
from annoeval.parity.variants import VARIANTS, Variant
from annoeval.report.tasks import choose_task
from annoeval.sources import Predictions, References, TagSource


@dataclass(frozen=True)
class Explanation:
    """Values are on the figure's own scale."""

    metric: str
    figure: str
    standard: float | None  # What we give, unscaled.
    matches: dict[str, float]
    nearest: dict[str, float]  # If nothing matches.
    tried: int  # Variants with distinct values.
    # The share of figures within 10%, printed to as many digits, that some variant would match.
    chance: float
    notes: tuple[str, ...]


def explain(
    predictions: Predictions | TagSource,
    references: References | None = None,
    *,
    metric: str,
    figure: str | float,
    truth: TagSource | None = None,
    **options: Unpack[ScoringOptions],
) -> Explanation:
    """Look for the definition or the mistake that gives a reported figure.

    It tries one variant at a time, such as text that was not tokenized or a mean over batches, both
    unscaled and multiplied by 100. A match is evidence and not proof, since some match by luck.

    Args:
        predictions: The predictions that the figure was reported for.
        references: The reference captions.
        metric: The name of the reported score.
        figure: The figure as it was printed. Give it as text, to keep its final zeros.
        truth: The true tags, in place of `references`.
        **options: The keywords of `score_captions`, or with `truth` those of `score_tags`.

    Returns:
        An `Explanation`. Its `matches` are the variants that round to the figure. If there is none,
        `nearest` has the three closest.

    Example:
        >>> from annoeval.parity import explain
        >>> files = "examples/predictions.json", "examples/references.json"
        >>> list(explain(*files, metric="CIDEr", figure="16.93").matches)
        ["without CIDEr's factor of 10, x 100"]
    """
    reported, notes = Figure.of(figure), list[str]()
    task, target, given = choose_task(references, truth, options)
    standard, *others = VARIANTS[task](predictions, target, metric, given, notes)
    others = [other for other in others if not abs(other.value - standard.value) < 1e-12]
    variants = [
        Variant(name + suffix, scale * value, family and (family, scale))
        for name, value, family in [standard, *others]
        for scale, suffix in [(1, ""), (100, ", x 100")]
        if math.isfinite(value)
    ]
    if not variants:
        raise InputError(f"{metric} is undefined on this input, whatever the variant")
    matches: dict[object, Variant] = {}
    for variant in variants:
        if reported.fits(variant.value):
            matches.setdefault(variant.family or variant.name, variant)
            if variant.name.startswith(standard.name):
                break  # There is nothing to explain.
    gaps = {abs(variant.value - reported.value): variant for variant in reversed(variants)}
    nearest = [] if matches else [gaps[gap] for gap in sorted(gaps)[:3]]
    return Explanation(
        metric,
        reported.text,
        standard.value if math.isfinite(standard.value) else None,
        {variant.name: variant.value for variant in matches.values()},
        {variant.name: variant.value for variant in nearest},
        len({round(v.value, 12) for v in [standard, *others] if math.isfinite(v.value)}),
        _chance(reported, [variant.value for variant in variants]),
        tuple(notes),
    )


def _chance(figure: Figure, values: list[float]) -> float:
    reach = max(round(figure.value / 10 / figure.unit), 1)
    steps = {round((value - figure.value) / figure.unit) for value in values}
    return sum(abs(step) <= reach for step in steps) / (2 * reach + 1)
