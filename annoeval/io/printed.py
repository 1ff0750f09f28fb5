"""Lists and dicts that JSON, Python or NumPy printed into a cell of text."""

import json
import re
from ast import literal_eval
from contextlib import suppress
from typing import Any

_BRACKETS = frozenset("[({")
_NULL = r"(?:None|null|nan)\b"
LIST_START = r"""\s*(?:\[\s*(?:\]\s*$|["'{\[(]|np\.)|\(['"].*['"],?\)$|\{\s*["'}])"""
_JSON_START = r'\s*(?:\[\s*\{|[\[{])\s*"'
_FENCED = r"(?s)```(?:json)?\s*([\[{].*)```\s*"  # As chat models write JSON.
_NUMBER_LIST = r"\s*(?:tensor\(|array\()?[\[(]([-+\d\s.,eE]+)[\])]\)?\s*"
_STRING = r"""(?:'[^'\\\n]*(?:\\.[^'\\\n]*)*'|"[^"\\\n]*(?:\\.[^"\\\n]*)*")"""
# NumPy prints no commas between strings, and Python's parser would join them into one.
_STRINGS = rf"\[\s*(?:(?:{_STRING}|np\.str_\({_STRING}\)|{_NULL})[\s,]*)*\]"
_STRING_LIST = rf"\s*(?:array\()?({_STRINGS})(?:,\s*dtype=[^()]*\)|\))?\s*"


def unprinted(text: str, of_numbers: bool = True) -> Any:
    """The list or dict that was printed as `text`, or else `text` itself."""
    if text.startswith("```") and (fenced := re.fullmatch(_FENCED, text)):
        inside = unprinted(fenced[1], of_numbers)
        return text if isinstance(inside, str) else inside
    if _BRACKETS.isdisjoint(text[:8]):
        return text
    if text == "set()":
        return set()
    if re.match(_JSON_START, text):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if found := re.fullmatch(_STRING_LIST, text):
            strings = re.findall(_STRING, found[1])
            return [literal_eval(each) if "\\" in each else each[1:-1] for each in strings]
        if of_numbers and (found := re.fullmatch(_NUMBER_LIST, text)):
            words = found[1].replace(",", " ").split()
            are_whole = all(len(word) < 19 and word.removeprefix("-").isdigit() for word in words)
            return list(map(int if are_whole else float, words))
        if re.match(LIST_START, text):
            return literal_eval(re.sub(rf"np\.\w+\(([^()]*)\)|({_STRING})", r"\1\2", text.strip()))
    return text
