"""METEOR's own second tokenisation (`-norm`), applied after the toolkit's."""

import re
from collections.abc import Mapping

from annoeval.text.ptb.case import lower

_LETTER = "A-Za-zÀ-ÖØ-öø-žЀ-ԧᴀ-ᵿꙀ-ꙮ꙾-ꚗ"
_ALNUM = _LETTER + "0-9"
_SPACE = " \t\n\x0b\f\r"
TRIMMED = "".join(map(chr, range(0x21)))  # by Java's `trim`

# Each pass is a character without which it cannot match, a pattern and its replacement. A match
# uses up its neighbours, so `a,b,c` loses only its first comma.
_PASSES = [
    ("", f"[^{_ALNUM}{_SPACE}.'`,‘’-]", lambda found: f" {found[0]} "),
    # The jar hides a run of dots behind this name, and takes the name itself for dots.
    ("..", r"\.(\.+)", r" DOTMULTI\1"),
    ("DOTMULTI.", r"DOTMULTI(\.+)", lambda found: "DOT" * len(found[1]) + "DOTMULTI "),
    (",", "([^0-9]),([^0-9])", r"\1 , \2"),
    (",", "([0-9]),([^0-9])", r"\1 , \2"),
    (",", "([^0-9]),([0-9])", r"\1 , \2"),
    ("", "[`‘’]", "'"),
    ("", "[“”]|''", ' " '),
    ("–", "–", "-"),
    ("--", "--", "-"),
    ("-", f"([{_ALNUM}.])-([{_ALNUM}])", r"\1 \2"),
    ("'", f"([^{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
    ("'", f"([^{_ALNUM}])'([{_LETTER}])", r"\1 ' \2"),
    ("'", f"([{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
    ("'", f"([{_LETTER}])'([{_LETTER}])", r"\1 '\2"),
    ("'", "([0-9])'(s)", r"\1 '\2"),
]


def normalise(text: str, prefixes: Mapping[str, bool]) -> list[str]:
    """`prefixes` holds the words that keep their dot, and whether only before a number."""
    text = f" {text.strip(TRIMMED)} "
    for needed, pattern, replacement in _PASSES:
        if needed in text:
            text = re.sub(pattern, replacement, text)  # type: ignore[call-overload]
    words = re.findall("[^ \t\n\f\r]+", text)
    text = " ".join(
        _dotted(word, following, prefixes) if word[-1] == "." and len(word) > 1 else word
        for word, following in zip(words, [*words[1:], " "], strict=False)
    )
    if "DOTMULTI" in text:
        text = re.sub("(?:DOT)+(MULTI)?", lambda m: "." * m[0].count("DOT") if m[1] else m[0], text)
    text = re.sub("[ \xa0\u2000-\u200a\u202f\u205f\u3000]+", " ", text).strip(TRIMMED)
    return lower(text).split(" ") if text else []


def _dotted(word: str, following: str, prefixes: Mapping[str, bool]) -> str:
    rest = word[:-1]
    if "." in rest and re.search(f"[{_LETTER}]", rest):
        return word.replace(".", "")
    if rest in prefixes and (not prefixes[rest] or "0" <= following[0] <= "9"):
        return word
    return word if "a" <= following[0] <= "z" else rest + " ."
