"""Run another scorer beside ours, and shrink each disagreement to a small input."""

import math
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from annoeval.backports import Unpack
from annoeval.errors import InputError, option, option_name, some
from annoeval.parity.expectations import is_percent
from annoeval.parity.runner import Broke, Runner, Scorer
from annoeval.parity.samples import PLAIN, SAMPLES, Sample
from annoeval.parity.scoring import ScoringOptions
from annoeval.reading import unheard
from annoeval.report.tasks import Options, choose_task
from annoeval.sources import Predictions, References, TagSource

# Our name for each of the scorer's own that is to be compared.
_Names = dict[str, str]


@dataclass
class Finding:
    cases: list[str]  # Edge cases, or "your data".
    fault: str  # "differs", "hangs", or "crashes" and how.
    detail: str
    scores: dict[str, tuple[float, float]]  # Theirs and ours, where they differ.
    sample: Sample  # Predictions, and references or truth.
    smallest: bool = False  # Shrinking came to its end within the time allowed.

    def __str__(self) -> str:
        lines = [f"{', '.join(self.cases)}: {self.fault}{self.detail and ': '}{self.detail}"]
        lines += [f"{n}: theirs {a:.9g}, ours {b:.9g}" for n, (a, b) in self.scores.items()]
        lines += [f"{role} = {part!r:.2000}" for role, part in self.input.items()]
        if not self.smallest:
            lines.append("(shrinking ran out of time)")
        return "\n  ".join(lines)

    @property
    def input(self) -> dict[str, object]:
        return self.sample.shown()


@dataclass
class Audit:
    compared: list[str] = field(default_factory=list)
    inputs: int = 0
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def audit(
    scorer: Scorer,
    predictions: Predictions | TagSource | None = None,
    references: References | None = None,
    metrics: str | Iterable[str] | None = None,
    *,
    truth: TagSource | None = None,
    task: Literal["captions", "tags"] | None = None,
    scale: float = 1,
    tolerance: float = 1e-6,
    timeout: float = 120,
    patience: float = 60,
    **options: Unpack[ScoringOptions],
) -> Audit:
    """Run another scorer beside annoeval, and shrink each disagreement to a small input.

    Both score a set of edge cases, and then your data if you give any. The other scorer runs in a
    process of its own, so a crash or a hang is a finding too.

    Args:
        scorer: A function, "module:function", or a command as a list of words. A function takes a
            list of captions and a list of references for each, or for tags two images x tags
            matrices, the scores and the truth. It returns scores by name.
        predictions: Your own predictions, to try after the edge cases.
        references: Their reference captions.
        metrics: Compare only these scores. One name also names a lone number from the scorer.
        truth: The true tags, in place of `references`.
        task: "tags" audits a scorer of tags without any data of yours.
        scale: 100 if the scorer gives percentages.
        tolerance: The largest unscaled difference that counts as equal.
        timeout: How many seconds one call of the scorer may take.
        patience: How many seconds to spend on shrinking each finding.
        **options: The keywords of `score_captions` or `score_tags`.

    Returns:
        An `Audit`, with the names of the scores that were `compared`, its `findings` and `notes`.

    Example:
        >>> import annoeval
        >>> from annoeval.parity import audit
        >>> def untokenized(predictions, references):
        ...     return annoeval.score_captions(predictions, references, "ROUGE-L", tokenized=True)
        >>> audit(untokenized).findings[0].cases
        ['letter case']
    """
    meant = task or ("tags" if options.get("protocol") else None)
    task, target, given = choose_task(references, truth, options, meant)
    if not (0 <= tolerance < math.inf and 0 < scale < math.inf and 0 < timeout <= 1e6):
        raise InputError("the tolerance must be a number from 0 up, the scale and timeout above 0")
    if predictions is None and target is not None:
        raise InputError("give the predictions too, or no data at all for the edge cases alone")
    samples, given = SAMPLES[task](predictions, target, given)
    asked = [] if metrics is None else samples[PLAIN].score_names(metrics, given)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Runner(scorer, timeout, Path(folder))) as runner,
    ):
        try:
            keys = list(runner(samples[PLAIN]))
        except Broke as error:
            first = Finding([PLAIN], error.fault, error.detail, {}, samples[PLAIN], True)
            return Audit([], 1, [first], ["it fails on plain input, so nothing more was tried"])
        names = _our_names(keys, asked, samples[PLAIN], given)
        report = _Auditor(runner, given, scale, tolerance, patience).run(samples, names)
    if not asked and (others := [key for key in keys if key not in names]):
        fix = f"name any of ours with {option_name('metrics')}"
        report.notes.insert(0, f"not compared: {some(others)}; {fix}")
    return report


def _our_names(keys: list[str], asked: list[str], plain: Sample, options: Options) -> _Names:
    names = {"": asked[0]} if keys == [""] and len(asked) == 1 else {}
    is_wanted, fix = asked.__contains__ if asked else plain.is_usual, option_name("metrics")
    for key in filter(None, keys):
        try:
            found = list(filter(is_wanted, plain.score_names(key, options)))
        except InputError:
            continue
        if len(found) > 1:
            raise InputError(f"the scorer's {key!r} could be {some(found)}: name one with {fix}")
        if found:
            names[key] = found[0]
    if (lacking := [name for name in asked if name not in names.values()]) or not names:
        got = "a lone number" if keys == [""] else some(keys) or "no number"
        raise InputError(
            f"the scorer gave {got}, but not {some(lacking) or 'a score that we know'}. "
            f"Have it give scores by name, as in BLEU-4: 0.41, or name one with {fix}"
        )
    return names


@dataclass
class _Auditor:
    runner: Runner
    options: Options
    scale: float
    tolerance: float
    patience: float
    defined: set[str] = field(default_factory=set)  # Ours, on some input.

    def run(self, samples: Mapping[str, Sample], names: _Names) -> Audit:
        report = Audit(list(names.values()))
        for case, sample in samples.items():
            report.inputs += 1
            if not (found := self._compare(sample, names)):
                continue
            failed = [earlier for finding in report.findings for earlier in finding.cases]
            small = self._shrink(found, names, failed)
            same = (f for f in report.findings if (f.fault, f.input) == (small.fault, small.input))
            if (known := next(same, small)) is small:
                report.findings.append(small)
            known.cases.append(case)
            if case == PLAIN and found.scores:
                report.notes += _plain_notes(found)
                names = {key: name for key, name in names.items() if name not in found.scores}
            if not names:
                break
        if not report.findings and (never := [n for n in report.compared if n not in self.defined]):
            raise InputError(f"nothing was compared for {some(never)}: ours is never defined here")
        return report

    def _compare(self, sample: Sample, names: _Names) -> Finding | None:
        with unheard():  # The sample is no input of the user's.
            ours = sample.score([*names.values()], self.options).scores
        self.defined |= {name for name, value in ours.items() if value is not None}
        try:
            theirs = self.runner(sample)
        except Broke as error:
            return Finding([], error.fault, error.detail, {}, sample)
        scores = {}
        for key, name in names.items():
            value, right = theirs.get(key, math.nan) / self.scale, ours[name]
            if right is not None and not abs(value - right) <= self.tolerance:
                scores[name] = value, right
        return Finding([], "differs", "", scores, sample) if scores else None

    def _shrink(self, best: Finding, names: _Names, failed: list[str]) -> Finding:
        """A smaller input counts only if it shows the same fault, in one of the same scores."""
        deadline, tried = time.monotonic() + self.patience, {best.sample.key()}
        names = {key: name for key, name in names.items() if name in best.scores} or names

        def fails(sample: Sample) -> bool:
            nonlocal best
            if time.monotonic() >= deadline:
                raise TimeoutError
            if (key := sample.key()) in tried:
                return False
            tried.add(key)
            with suppress(InputError):  # We refuse this input, so it shows nothing.
                if (found := self._compare(sample, names)) and found.fault == best.fault:
                    best = found
                    return True
            return False

        with suppress(TimeoutError):
            before = None
            while best is not before:
                before = best
                best.sample.smaller(fails, failed)
            best.smallest = True
        return best


def _plain_notes(finding: Finding) -> list[str]:
    pairs = finding.scores.values()
    notes = [f"not tried on other inputs, being wrong on plain input: {', '.join(finding.scores)}"]
    if all(is_percent(*pair) for pair in pairs):
        notes.append(f"its scores look x 100: pass {option('scale', 100)}")
    elif all(abs(theirs - ours) <= 0.0005 for theirs, ours in pairs):
        notes.append(f"if it rounds its scores, say so, as with {option('tolerance', 0.0005)}")
    return notes
