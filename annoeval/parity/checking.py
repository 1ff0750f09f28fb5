"""Check files: cases in TOML that hold a project's scores to recorded values."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from annoeval.errors import InputError, option
from annoeval.io.files import read_text
from annoeval.io.write import check_output
from annoeval.parity.expectations import Expectation
from annoeval.parity.scoring import Inputs
from annoeval.result import Result
from annoeval.sources import FilePath
from annoeval.store.files import whole_file
from annoeval.store.mirror import sourced

VERSION = 1
_KEYS = [*Inputs.__struct_fields__, *Expectation.__dataclass_fields__]


@dataclass(frozen=True)
class Outcome:
    name: str
    expected: Expectation
    result: Result
    recorded: tuple[str, ...] = ()  # What `update` changed.

    @property
    def failures(self) -> list[str]:
        return self.expected.failures(self.result)


def check(
    path: FilePath,
    *,
    update: bool = False,
    junit: FilePath | None = None,
    mirror: str | Path | None = None,
    offline: bool | None = None,
) -> list[Outcome]:
    """Run the cases of a check file, each of which holds scores to recorded values.

    Args:
        path: The check file, in TOML. Paths in it are relative to its folder.
        update: First record in the file each signature, and each expected value that fails.
        junit: Also write the outcomes to this JUnit XML file.
        mirror: Where to look first for the files of a data set that a case names.
        offline: Never download such files.

    Returns:
        An `Outcome` for each case, with its `name`, its `result` and a list of `failures`.

    Example:
        >>> from annoeval.parity import check
        >>> any(outcome.failures for outcome in check("examples/check.toml"))
        False
    """
    path = Path(path)
    text, locate = read_text(path), path.parent.joinpath
    with _within(path):
        cases = _cases(text, update)
    if junit:
        inputs = [file for case, _ in cases for file in case.files(locate).values()]
        check_output(junit, [path, *inputs], [".xml"])
    outcomes = []
    for case, expected in cases:
        with _within(f"{path}: case {case.name!r}"), sourced(mirror, offline):
            result = case.score(expected.names, locate)
            outcome = Outcome(case.name, expected, result)
            outcomes.append(_recorded(outcome) if update else outcome)
    if any(outcome.recorded for outcome in outcomes):
        _rewrite(path, text, outcomes)
    if junit:
        _write_junit(outcomes, str(path), Path(junit))
    return outcomes


@contextmanager
def _within(place: object) -> Iterator[None]:
    try:
        yield
    except (InputError, msgspec.DecodeError) as error:
        raise InputError(f"{place}: {error}") from None


def _cases(text: str, update: bool) -> list[tuple[Inputs, Expectation]]:
    document = msgspec.toml.decode(text)
    if (version := document.get("version", VERSION)) != VERSION:
        raise InputError(f"version {version!r} is not {VERSION}, which we read; upgrade annoeval")
    _refuse_unknown(document, ["version", "case"])
    tables = document.get("case")
    if not tables or not isinstance(tables, list) or not all(isinstance(t, dict) for t in tables):
        raise InputError("it checks nothing: start each case with [[case]]")
    cases = []
    for number, table in enumerate(tables, 1):
        with _within(f"case {table.get('name', number)!r}"):
            _refuse_unknown(table, _KEYS)
            case = msgspec.convert({"name": f"case {number}"} | table, Inputs)
            expected = msgspec.convert(table, Expectation)
            if not expected.names and not update:
                raise InputError(
                    "it checks no score: give expect, minimum or maximum, or run with "
                    + option("update")
                )
            cases.append((case, expected))
    [(name, count)] = Counter(case.name for case, _ in cases).most_common(1)
    if count > 1:
        raise InputError(f"{count} cases are named {name!r}; give each its own name")
    return cases


def _refuse_unknown(table: Iterable[str], known: list[str]) -> None:
    for key in table:
        if key not in known:
            close = get_close_matches(key.lower(), known, 1, cutoff=0.7)
            fix = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
            raise InputError(f"unknown key {key!r}; {fix}")


def _recorded(outcome: Outcome) -> Outcome:
    """A value that still passes stays as it was typed, and a minimum or maximum never moves."""
    old, result = outcome.expected, outcome.result
    digits = max(6, 2 - math.floor(math.log10(old.tolerance))) if old.tolerance else 99
    new = {
        name: round(ours, digits)
        for name, ours in result.scores.items()
        if ours is not None
        and (not old.names or (name in old.expect and not old.meets(name, ours)))
    }
    if not new and not old.names:
        raise InputError("every score is undefined, so there is nothing to record")
    expected = replace(old, expect={**old.expect, **new}, signature=result.signature)
    recorded = tuple(new) if old.signature == result.signature else (*new, "signature")
    return replace(outcome, expected=expected, recorded=recorded)


def _rewrite(path: Path, text: str, outcomes: list[Outcome]) -> None:
    import tomlkit

    if not path.is_file() or read_text(path) != text:
        raise InputError(f"{path} changed while it was checked, or is no file; nothing is recorded")
    document: Any = tomlkit.parse(text)
    for table, outcome in zip(document["case"], outcomes, strict=True):
        # Comments at a table's end belong to the next case, so new keys go before them.
        body, tail = table.value.body, list[Any]()
        while body[-1][0] is None:
            tail.insert(0, body.pop())
        for name in outcome.recorded:
            if name == "signature":
                table[name] = outcome.expected.signature
            else:
                table.setdefault("expect", tomlkit.inline_table())
                table["expect"][name] = outcome.expected.expect[name]
        body.extend(tail)
    ending = "\r\n" if b"\r\n" in path.read_bytes() else "\n"
    with whole_file(path) as staged:
        staged.write_text(tomlkit.dumps(document), encoding="utf-8", newline=ending)


def _write_junit(outcomes: list[Outcome], suite_name: str, path: Path) -> None:
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    failed = sum(bool(outcome.failures) for outcome in outcomes)
    root = Element("testsuites")
    counts = {"tests": str(len(outcomes)), "failures": str(failed), "errors": "0", "skipped": "0"}
    suite = SubElement(root, "testsuite", counts, name=suite_name)
    for outcome in outcomes:
        case = SubElement(suite, "testcase", name=outcome.name, classname="annoeval")
        if failures := outcome.failures:
            SubElement(case, "failure", message=failures[0]).text = "\n".join(failures)
    indent(root)
    # XML has no way to hold these characters.
    text = re.sub("[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]", "\ufffd", tostring(root, "unicode"))
    with whole_file(path) as staged:
        staged.write_text(text + "\n", encoding="utf-8", errors="replace")
