"""The one error that users are meant to see, and the words that messages share."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec

TABLE_LIBRARIES = "pandas", "pyarrow"  # A plain install has neither.

_flags = ContextVar("flags", default=False)

# The switches that Python callers spell in another way than the flag.
_KEYWORDS = {"dot": "cosine=False", "wordnet": "in_wordnet=True"}


class InputError(ValueError):
    """Input that cannot be scored. The message names the file, the record and the fix.

    It is a `ValueError`.

    Example:
        >>> import annoeval
        >>> try:
        ...     annoeval.score_captions({1: "a dog"}, {1: ["a dog"], 2: ["a cat"]})
        ... except annoeval.InputError as error:
        ...     print(error)  # doctest: +NORMALIZE_WHITESPACE
        1 of the 2 images in references have no prediction in predictions: 2.
        Add them, or pass `missing="empty"` or `missing="skip"`
    """


def require(*libraries: str) -> None:
    """Call this before importing any of `TABLE_LIBRARIES`."""
    for library in libraries:
        if find_spec(library) is None:
            raise missing_library(library)


def missing_library(library: str) -> InputError:
    return InputError(
        f"{library} is not installed. DataFrames and Parquet need: `pip install pandas pyarrow`"
    )


def some(items: Iterable[object], most: int = 5) -> str:
    """List the first few items for a message: `1, 2, 3 and 40 more`."""
    listed = list(items)
    shown = ", ".join(repr(item)[:80] for item in listed[:most])
    return shown if len(listed) <= most else f"{shown} and {len(listed) - most:,} more"


def number_text(value: object) -> str:
    """As short as it reads back: 0.5, 50 or -1."""
    return str(value).removesuffix(".0")


def option(name: str, value: object = True) -> str:
    """An option as its reader would type it: `--id-field image`, or `fields={"id": "image"}`."""
    if uses_flags():
        return f"`{_as_flag(name, value)}`"
    return f"`{_KEYWORDS.get(name) or _as_keyword(name, value)}`"


def _as_flag(name: str, value: object) -> str:
    import shlex

    if value is True:
        return f"--{name}"
    text = number_text(value) if isinstance(value, float) else str(value)
    joint = "=" if text.startswith("-") else " "
    return f"--{name}{joint}{shlex.quote(text)}"


def _as_keyword(name: str, value: object) -> str:
    if name.endswith("-field"):
        name, value = "fields", {name.removesuffix("-field"): value}
    if isinstance(value, str | dict):
        value = json.dumps(value, ensure_ascii=False)
    elif isinstance(value, float):
        value = number_text(value) if math.isfinite(value) else f'float("{value}")'
    return f"{name.replace('-', '_')}={value}"


def option_name(name: str) -> str:
    """An option without a value: `--test-share`, or `test_share`. `name` is either spelling."""
    if uses_flags():
        return f"`--{name.replace('_', '-')}`"
    return f"`{name.replace('-', '_')}`"


def options(name: str, values: Iterable[object]) -> str:
    """The ways to set one option."""
    return " or ".join(option(name, value) for value in values)


def uses_flags() -> bool:
    return _flags.get()


@contextmanager
def using_flags(flags: bool = True) -> Iterator[None]:
    """Within this, messages spell options as a command's flags, and not as keywords."""
    token = _flags.set(flags)
    try:
        yield
    finally:
        _flags.reset(token)
