"""What a comparison found, which its table, its page and its JSON show."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from annoeval.reading import Reading
from annoeval.report.estimates import Estimate, Parts, Slice
from annoeval.report.resampling import Method
from annoeval.report.systems import Better, Systems
from annoeval.result import FORMAT_VERSION, Result

SliceIdf = Literal["whole", "own"]


class _ByAnySpelling(dict[str, Estimate]):
    """Takes the names that a result takes, such as `Bleu_4` or a protocol's own."""

    def __init__(self, estimates: dict[str, Estimate], result: Result) -> None:
        super().__init__(estimates)
        self._result = result

    def __missing__(self, name: str) -> Estimate:
        return dict(self)[self._result.key_of(name)]


@dataclass(frozen=True, eq=False)
class Findings:
    """`findings[system][metric]` is an `Estimate`. The first system is the baseline.

    Where a system has several runs, all but `runs` and `means` take each run as a system.
    """

    whole: Slice
    by: str | None
    slices: dict[str, Slice]
    slice_idf: SliceIdf
    runs: dict[str, list[str]]  # By system, the labels of its runs. A lone run has its name.
    means: Parts | None  # If any system has several.
    outside: list[str]  # The scores that came from another scorer.
    better: dict[str, Better]  # By metric.
    method: Method
    intervals: str  # "bootstrap" or "jackknife".
    tests: dict[str, str]  # By metric.
    notes: tuple[str, ...]
    cautions: tuple[str, ...]  # Those of the notes that are about resampling the images.
    results: dict[str, Result] = field(repr=False)
    # What the page shows beyond the scores.
    scored: Systems = field(repr=False)
    members: dict[str, np.ndarray] = field(repr=False)
    # Those of the inputs, whose folders the page keeps out of its notes.
    paths: list[str] = field(repr=False)
    readings: tuple[Reading, ...] = ()

    def __getitem__(self, system: str) -> dict[str, Estimate]:
        means = self.means.whole.scores if self.means else {}
        return _ByAnySpelling((self.whole.scores | means)[system], self.baseline)

    @property
    def baseline(self) -> Result:
        return replace(next(iter(self.results.values())), readings=self.readings)

    def to_dict(self) -> dict[str, Any]:
        """Return everything as plain, unscaled data: the object that `--json` prints."""
        return {
            **Parts(self.whole, self.slices).to_dict(),
            "baseline": next(iter(self.results)),
            "by": self.by,
            "slice_idf": self.slice_idf,
            "runs": self.runs,
            "means": self.means.to_dict() if self.means else None,
            "outside": self.outside,
            "better": self.better,
            "method": asdict(self.method),
            "intervals": self.intervals,
            "tests": self.tests,
            "description": self.description(),
            "signatures": {name: result.signature for name, result in self.results.items()},
            "undefined": {name: result.undefined for name, result in self.results.items()},
            "notes": list(self.notes),
            "readings": [reading.to_dict() for reading in self.readings],
            "format": FORMAT_VERSION,
        }

    def description(
        self, intervals: bool = True, tests: bool = True, of_means: bool = False
    ) -> list[str]:
        """The method, in sentences fit for the caption of a table that shows these things."""
        if of_means and self.means:
            said, resampled = self._on_runs(intervals, tests), False
        else:
            said, resampled = self._on_intervals() if intervals else [], intervals or tests
            said += self._on_tests() if tests and len(self.results) > 1 else []
        if self.outside:
            said.append(f"Means of another scorer's values: {', '.join(self.outside)}.")
        return said + self._on_held_fixed(resampled)

    def _on_runs(self, intervals: bool, tests: bool) -> list[str]:
        counts = ", ".join(f"{name} ({len(own)})" for name, own in self.runs.items())
        said = [f"Means and sample standard deviations over runs: {counts}."]
        if intervals:
            said.append(f"{100 * self.method.confidence:g}% t intervals over the runs.")
        if tests:
            said.append(self._on_test("Welch's t test over the runs", next(iter(self.runs))))
        return said

    def _on_intervals(self) -> list[str]:
        method = self.method
        resamples = f"bootstrap intervals from {method.resamples:,} resamples of the images"
        groups = f"jackknife intervals from {method.groups(self.whole.count):,} groups of images"
        source = groups if self.intervals == "jackknife" else resamples
        said = [f"{100 * method.confidence:g}% {source}, seed {method.seed}."]
        if self.outside and source != resamples:
            said.append(f"For {', '.join(self.outside)}, they are {resamples}.")
        return said

    def _on_tests(self) -> list[str]:
        test = self.method.test if self.method.test in self.tests.values() else self.intervals
        said = [self._on_test(f"paired {test} test", next(iter(self.results)))]
        systems = self.whole.scores.values()
        tested = [name for name in self.tests if any(s[name].p is not None for s in systems)]
        if others := [name for name in tested if self.tests[name] != test]:
            said.append(f"For {', '.join(others)}, the test is the paired {self.intervals}.")
        return said

    def _on_test(self, test: str, baseline: str) -> str:
        family = ", and within slices over the slices too" if self.slices else ""
        return (
            f"p: two-sided {test} against {baseline}, with Holm's correction over the "
            f"systems{family}, for each metric."
        )

    def _on_held_fixed(self, resampled: bool) -> list[str]:
        said, fixed_in = [], ["resample"] if resampled else []
        if self.slices and self.slice_idf == "whole":
            fixed_in.append("slice")
        for what in self.scored.held_fixed:
            if self.slice_idf == "own":
                said.append(f"Each slice is scored alone, so {what} is the slice's own.")
            if fixed_in:
                said.append(f"{what} is held fixed in every {' and '.join(fixed_in)}.")
        return said
