"""How each input was read, which every command and result reports."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, NamedTuple, ParamSpec, TypeVar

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
    # For each field that the user named: None if the input has it, and else the error to raise
    # if no other input has it either.
    sought: Mapping[str, Exception | None] = {}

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
Log = tuple[list[Reading], Listener | None]  # What a command or function has read, and who is told.
_logs: ContextVar[tuple[Log, ...]] = ContextVar("logs", default=())


def announce(reading: Reading | None) -> None:
    """Tell whoever listens. Records that were made in memory have no reading."""
    if reading is not None:
        for heard, listener in _logs.get():
            heard.append(reading)
            if listener:
                listener(reading)


@contextmanager
def _logging(*logs: Log) -> Iterator[None]:
    token = _logs.set(logs)
    try:
        yield
    finally:
        _logs.reset(token)


def unheard() -> AbstractContextManager[None]:
    return _logging()


@contextmanager
def listening(listener: Listener | None = None) -> Iterator[list[Reading]]:
    """Readings reach `listener` at once, so that they also stand above a later error."""
    heard: list[Reading] = []
    with _logging(*_logs.get(), (heard, listener)):
        yield heard
        check_named_fields()


def check_named_fields() -> None:
    """Once all inputs are read, refuse a field that the user named and that none of them has."""
    for heard, _ in _logs.get()[-1:]:
        for error in filter(None, sought_in(heard).values()):
            raise error


def sought_in(readings: Iterable[Reading]) -> dict[str, Exception | None]:
    """The `sought` of several inputs together. An error is that of the one with most fields."""
    by_size = sorted(readings, key=lambda each: len(each.fields) + len(each.unused))
    sought = [pair for reading in by_size for pair in reading.sought.items()]
    return dict(sought) | {name: None for name, error in sought if error is None}


def reports_inputs(function: Callable[Arguments, Report]) -> Callable[Arguments, Report]:
    """Fills the `readings` of the dataclass that `function` returns with what it read."""

    @wraps(function)
    def reporting(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Report:
        with listening() as heard:
            report = function(*arguments, **keywords)
        readings = (reading._replace(sought={}) for reading in heard)
        return replace(report, readings=tuple({repr(each): each for each in readings}.values()))

    return reporting
