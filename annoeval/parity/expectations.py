"""Hold scores to recorded values or to printed figures, and say what moved."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from annoeval.errors import InputError
from annoeval.result import DATA_FIELDS, Result, split_signature

# Half of the last digit of a score as papers print it, such as 40.9.
TOLERANCE = 0.0005
# So that binary rounding does not decide a value that lies exactly on a bound.
_SLACK = 1e-12
# Fields on the data that 0.1.0 did not write, so a pinned signature may lack them.
_LATER_FIELDS = ("vocabulary", "judged")


class Figure(NamedTuple):
    """A number as someone printed it, whose digits say how closely it is known."""

    text: str
    value: float
    decimals: int

    @classmethod
    def of(cls, figure: str | float) -> "Figure":
        text = str(figure).strip().removesuffix("%").strip().replace(",", ".")
        if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{0,30})?|\.[0-9]{1,30}", text):
            raise InputError(f"{figure!r} is not a figure; type it as it was printed, such as 35.0")
        return cls(text, float(text), len(text.partition(".")[2]))

    @property
    def unit(self) -> float:
        return 10.0**-self.decimals

    def fits(self, value: float) -> bool:
        """Whether `value` rounds to this figure."""
        return abs(value - self.value) <= self.unit / 2 + _SLACK


@dataclass(frozen=True)
class Expectation:
    expect: Mapping[str, float] = field(default_factory=dict)
    minimum: Mapping[str, float] = field(default_factory=dict)
    maximum: Mapping[str, float] = field(default_factory=dict)
    tolerance: float = TOLERANCE
    signature: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.tolerance < math.inf:
            raise InputError(f"the tolerance must be a number from 0 up, not {self.tolerance}")
        for name, value in [*self.expect.items(), *self.minimum.items(), *self.maximum.items()]:
            if not math.isfinite(value):
                raise InputError(f"{name} must be held to a finite number, not {value}")
        for name, value in self.minimum.items():
            if value <= 0:
                raise InputError(f"a minimum of {value:g} for {name} checks nothing; raise it")
        for name, value in self.expect.items():
            if self.tolerance >= max(abs(value), 0.1):
                raise InputError(
                    f"with a tolerance of {self.tolerance:g}, even 0 passes for {name} {value:g}. "
                    "Tolerances are not x 100 here: half a point is 0.005"
                )

    @property
    def names(self) -> list[str]:
        return list({**self.expect, **self.minimum, **self.maximum})

    def wording(self, name: str) -> str:
        """All that a score is held to, for a table."""
        forms = (
            (self.expect, f"{{}} +/- {self.tolerance:g}"),
            (self.minimum, "at least {}"),
            (self.maximum, "at most {}"),
        )
        return ", ".join(form.format(values[name]) for values, form in forms if name in values)

    def meets(self, name: str, ours: float | None) -> bool:
        return ours is not None and abs(ours - self.expect[name]) <= self.tolerance + _SLACK

    def failures(self, result: Result) -> list[str]:
        """`result` has its scores under our `names`."""
        moved, missed = list(self._moved(result.signature)), list(self._missed(result))
        if missed and not moved:
            missed.append(self._suspect(result.signature))
        return [*moved, *missed, *self._idle(result)]

    def _suspect(self, signature: str) -> str:
        if not self.signature:
            return "no signature is pinned, so the data or the settings may have moved too"
        if unpinned := sorted(split_signature(signature).keys() - split_signature(self.signature)):
            return (
                f"the pinned signature has no {' or '.join(unpinned)}, so that may have moved too"
            )
        return "the references and settings are as pinned, so look to the predictions"

    def _moved(self, signature: str) -> Iterator[str]:
        if self.signature is None:
            return
        pinned, now = split_signature(self.signature), split_signature(signature)
        now = {key: now[key] for key in now if key in pinned or key not in _LATER_FIELDS}
        if any(f"threshold={pinned.get('threshold')})" in name for name in self.names):
            now.setdefault("threshold", pinned["threshold"])  # A score's own name holds it.
        changed = [key for key in {**pinned, **now} if pinned.get(key) != now.get(key)]
        data = {*DATA_FIELDS, *_LATER_FIELDS}
        for what in ("data", "settings"):
            if keys := [key for key in changed if (key in data) == (what == "data")]:
                told = (f"{k} was {pinned.get(k, 'unset')}, is {now.get(k, 'unset')}" for k in keys)
                yield f"the {what} moved: {'; '.join(told)}"

    def _missed(self, result: Result) -> Iterator[str]:
        for name in self.names:
            ours = result.scores[name]
            if ours is None or not math.isfinite(ours):
                yield f"{name} is undefined: {result.undefined.get(name) or 'not a number'}"
                continue
            moved = f"the score moved: {name} is {ours:.9g}"
            if name in self.expect and not self.meets(name, ours):
                wanted = self.expect[name]
                yield f"{moved}, not {wanted} +/- {self.tolerance:g}{_hint(wanted, ours)}"
            if name in self.minimum and ours < (least := self.minimum[name]) - _SLACK:
                yield f"{moved}, below the minimum of {least}{_hint(least, ours)}"
            if name in self.maximum and ours > (most := self.maximum[name]) + _SLACK:
                yield f"{moved}, above the maximum of {most}"

    def _idle(self, result: Result) -> Iterator[str]:
        """A maximum that was typed x 100 would pass for ever."""
        for name, most in self.maximum.items():
            ours = result.scores[name]
            if ours is not None and name not in result.unscaled and most >= max(10 * abs(ours), 1):
                yield (
                    f"a maximum of {most:g} checks nothing, as {name} is {ours:.9g} "
                    f"(scores are not x 100 here: did you mean {most / 100:.9g}?)"
                )


def is_percent(theirs: float, ours: float) -> bool:
    return ours > 1e-6 and abs(theirs / ours - 100) < 10


def _hint(wanted: float, ours: float) -> str:
    likely = is_percent(wanted, ours) or (wanted > 10 and wanted > 20 * ours)
    return f" (scores are not x 100 here: did you mean {wanted / 100:.9g}?)" if likely else ""
