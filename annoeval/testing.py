"""Assertions for a project's own tests. They need no test framework."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ParamSpec

from annoeval.errors import InputError
from annoeval.parity import audit, check
from annoeval.parity.expectations import TOLERANCE, Expectation
from annoeval.parity.runner import Scorer
from annoeval.parity.scoring import renamed
from annoeval.result import Result
from annoeval.sources import FilePath

Arguments = ParamSpec("Arguments")

__tracebackhide__ = True  # pytest then points at the caller's line.


def assert_scores(
    result: Result,
    expect: Mapping[str, float] | None = None,
    *,
    minimum: Mapping[str, float] | None = None,
    maximum: Mapping[str, float] | None = None,
    tolerance: float = TOLERANCE,
    signature: str | None = None,
) -> None:
    """Assert that a result has the expected scores, as a case in a check file does.

    Values are not multiplied by 100. An undefined score never passes.

    Args:
        result: A result for captions or for tags.
        expect: Scores by name, which the result must match within `tolerance`.
        minimum: Lower bounds by name. No tolerance applies to them.
        maximum: Upper bounds by name, for scores such as CHAIR where the lowest wins.
        tolerance: How far a score may lie from its expected value, in either direction.
        signature: The signature that the result must have. It pins the data and the settings.

    Raises:
        AssertionError: With a line for each thing that moved.

    Example:
        >>> import annoeval
        >>> from annoeval.testing import assert_scores
        >>> files = "examples/predictions.json", "examples/references.json"
        >>> result = annoeval.score_captions(*files, "BLEU-4,CIDEr")
        >>> assert_scores(result, {"CIDEr": 1.6926}, minimum={"BLEU-4": 0.3})
    """
    expected = Expectation(expect or {}, minimum or {}, maximum or {}, tolerance, signature)
    if not expected.names:
        raise InputError("this checks no score: give expect, minimum or maximum")
    ours = {name: result.key_of(name) for name in expected.names}
    _fail(expected.failures(renamed(result, ours)))


def assert_check_file(
    path: FilePath, *, mirror: str | Path | None = None, offline: bool | None = None
) -> None:
    """Assert that every case of a check file passes.

    Args:
        path: The check file.
        mirror: Where to look first for the files of a data set that a case names.
        offline: Never download such files.

    Raises:
        AssertionError: With a line for each failure, after the name of its case.

    Example:
        >>> from annoeval.testing import assert_check_file
        >>> assert_check_file("examples/check.toml")
    """
    outcomes = check(path, mirror=mirror, offline=offline)
    _fail([f"{each.name}: {failure}" for each in outcomes for failure in each.failures])


def _like(
    _: Callable[Arguments, object],
) -> Callable[[Callable[..., None]], Callable[Arguments, None]]:
    """Tells type checkers that the decorated function takes the arguments of this one."""
    return lambda function: function


@_like(audit)
def assert_agrees(scorer: Scorer, *data: Any, **options: Any) -> None:
    """Assert that another scorer gives annoeval's scores, on edge cases and on your data.

    A score that could not be compared gives a warning.

    Args:
        scorer: The other scorer, as for `annoeval.parity.audit`.
        *data: The further arguments of `audit`: predictions, references and metrics.
        **options: The keywords of `audit`, such as `tolerance`.

    Raises:
        AssertionError: With the smallest input that shows each disagreement.

    Example:
        >>> import annoeval
        >>> from annoeval.testing import assert_agrees
        >>> def scorer(predictions, references):
        ...     return annoeval.score_captions(predictions, references, "ROUGE-L").scores
        >>> assert_agrees(scorer)
    """
    report = audit(scorer, *data, **options)
    if report.findings:
        _fail([*map(str, report.findings), *report.notes])
    for note in report.notes:  # Such as a score that was not compared.
        warnings.warn(note, stacklevel=2)


def _fail(failures: list[str]) -> None:
    if failures:
        raise AssertionError("\n".join(failures))
