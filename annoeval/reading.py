"""How each input was read, which every command and result reports."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, NamedTuple, ParamSpec, TypeVar

from annoeval.errors import InputError, option, some

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Arguments = ParamSpec("Arguments")
Report = TypeVar("Report", bound="DataclassInstance")

_MOST_NAMES = 6


class Reading(NamedTuple):
    """How one input was read. `result.readings` has one for each, and `str` gives it as a line.

    Example:
        >>> import annoeval
        >>> predictions = [{"image_id": 1, "output": "a dog", "seconds": 0.2}]
        >>> result = annoeval.score_captions(predictions, {1: ["a dog"]}, "BLEU-1")
        >>> result.readings[0].fields, result.readings[0].unused
        ({'id': ['image_id'], 'prediction': ['output']}, ['seconds'])
    """

    source: str
    layout: str
    fields: Mapping[str, Sequence[str]]  # The columns in each role. No id: rows go by position.
    unused: Sequence[str] = ()
    separator: str | None = None  # What divided the items in a cell.
    counts: Mapping[str, int] = {}  # Of images, and of captions, tags or the like.
    # Whether the input has each field that the user named, by its role and its name.
    sought: Mapping[tuple[str, str], bool] = {}

    def __str__(self) -> str:
        parts = [f"{role} = {_brief(names) or 'position'}" for role, names in self.fields.items()]
        if self.separator:
            parts.append(f"split at {self.separator!r}")
        if self.unused:
            parts.append(f"unused: {_brief(self.unused)}")
        parts.append(", ".join(f"{count:,} {what}" for what, count in self.counts.items()))
        return f"{self.source} as {self.layout}: {'; '.join(parts)}"

    def to_dict(self) -> dict[str, object]:
        """As it stands under `readings` in a result's JSON."""
        fields = {role: list(names) for role, names in self.fields.items()}
        found = {**self._asdict(), "fields": fields, "unused": list(self.unused)}
        del found["sought"]
        return found


def _brief(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMES
    shown = ", ".join(name if name.isprintable() else repr(name) for name in names[:_MOST_NAMES])
    return f"{shown} and {rest:,} more" if rest > 0 else shown


Listener = Callable[[Reading], object]
_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


def announce(reading: Reading | None) -> None:
    """Tell whoever listens. Records that were made in memory have no reading."""
    if reading is not None:
        for listener in _listeners.get():
            listener(reading)


@contextmanager
def _heard_by(listeners: tuple[Listener, ...]) -> Iterator[None]:
    token = _listeners.set(listeners)
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Readings reach `listener` at once, so that they also stand above a later error.

    Only at the end is it known whether some input had each field that the user named.
    """
    heard: list[Reading] = []
    with _heard_by((*_listeners.get(), listener, heard.append)):
        yield
    check_sought(heard)


def check_sought(readings: Sequence[Reading]) -> None:
    """A field that the user named may be missing from one input, but not from all."""
    for (role, name), found in sought_in(readings).items():
        if not found:
            told = "; ".join(map(_fields_of, distinct(readings)))
            raise InputError(f"no input has the field of {option(f'{role}-field', name)}: {told}")


def sought_in(readings: Iterable[Reading]) -> dict[tuple[str, str], bool]:
    """Whether any of these inputs has each field that the user named."""
    sought: dict[tuple[str, str], bool] = {}
    for reading in readings:
        for field, found in reading.sought.items():
            sought[field] = found or sought.get(field, False)
    return sought


def _fields_of(reading: Reading) -> str:
    names = [name for names in (*reading.fields.values(), reading.unused) for name in names]
    return f"{reading.source} has {some(names, 12) or 'no named fields'}"


def unheard() -> AbstractContextManager[None]:
    return _heard_by(())


def reports_inputs(function: Callable[Arguments, Report]) -> Callable[Arguments, Report]:
    """Fills the `readings` of the dataclass that `function` returns with what it read."""

    @wraps(function)
    def reporting(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Report:
        heard: list[Reading] = []
        with listening(heard.append):
            report = function(*arguments, **keywords)
        return replace(report, readings=distinct(heard))

    return reporting


def distinct(readings: Iterable[Reading]) -> tuple[Reading, ...]:
    reported = (reading._replace(sought={}) for reading in readings)
    return tuple({repr(reading): reading for reading in reported}.values())
