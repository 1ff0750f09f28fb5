"""What decoders leave in captions: special tokens, reasoning, chat templates and subword signs."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

from annoeval.text.tokens import holds

Markers = Literal["strip", "keep"]

_ENDS = (
    r"</s>|</?(?:eos|end|stop|eoc|end_of_turn|end_of_utterance)>|\[(?:SEP|EOS|END)\]"
    r"|<?\bend(?:of)?seq\b>?"
    r"|<[|｜](?:im_)?(?:end|eos|eot|eom|return)(?!_header)[\w▁]*[|｜]>"
)
_OTHERS = (
    r"</?(?:s|bos|sos|start|pad|null|image|img|answer|start_of_turn|extra_id_\d+)>"
    r"|\[(?:CLS|PAD|BOS|SOS|START|DEC)\]|<?\bstart(?:of)?seq\b>?"
    r"|<[|｜](?!unk)[^\s<>|｜]+[|｜]>"
)
_REPLY = (
    r"\[/INST\]|<[|｜]assistant[|｜]>|<\|im_start\|>assistant|<start_of_turn>model"
    r"|<\|start_header_id\|>assistant<\|end_header_id\|>|<\|channel\|>final<\|message\|>"
    r"|### ?(?:Response|Assistant):|(?-i:\bASSISTANT:|(?:^|\n)Assistant:)"
    r"|\n(?:assistant|model)\n|^assistant\n"
    r"|\A\s*(?:system|user) ?[:\n].*assistant[:\n]"  # A whole chat, without its special tokens.
)
_THOUGHT = r"(?:think|thinking|reasoning|thought)>"
# Every marker holds one of these, and looking for them is much quicker than any pattern.
_SIGNS = ("<", "[", "##", "@@", "▁", "Ġ", "seq", "STANT:", "stant:", "stant\n", "\nmodel\n")
# These are in ordinary words too, so they count only if the captions begin with them.
_BARE_STARTS = ("start ", "sos ", "b'", 'b"')


class _Step(NamedTuple):
    marker: re.Pattern[str]
    removed: re.Pattern[str]  # The marker, with what goes with it.
    replacement: str


@cache
def _steps() -> list[_Step]:
    def step(marker: str, removed: str = "{}", replacement: str = " ") -> _Step:
        patterns = (marker, removed.replace("{}", f"(?:{marker})"))
        first, second = (re.compile(each, re.IGNORECASE | re.DOTALL) for each in patterns)
        return _Step(first, second, replacement)

    return [
        step(r"""(?-i:\Ab(['"])(.*)\1\Z)""", replacement=r"\2"),  # As Python prints bytes.
        step(_REPLY, r"\A.*{}"),  # Everything before the last reply is the prompt.
        step(f"</{_THOUGHT}", r"\A.*{}"),
        step(f"<{_THOUGHT}", "{}.*"),  # It never got to an answer.
        step(f"(?!{_ENDS})(?:{_OTHERS})"),
        step(_ENDS, r"\A(?:\s*{})+"),  # BART starts with its end token.
        step(_ENDS, "{}.*"),  # A decoder may run on past the end.
        # Keras' tokenizer takes the brackets off.
        step(r"(?-i:\A\s*(?:start|sos) (.*) (?:end|eos)\s*\Z)", replacement=r"\1"),
        step(r"(?<=\S)@@(?: |\Z)|(?<=\S) ##(?=\w)", replacement=""),
    ]


def strip_markers(texts: Sequence[str]) -> Sequence[str]:
    marked = marked_captions(texts)
    return [_stripped(text) if at in marked else text for at, text in enumerate(texts)]


def _stripped(text: str) -> str:
    if "</w>" in text:  # The end of a word, where a space is only the end of a piece.
        text = text.replace(" ", "").replace("</w>", " ")
    for _, removed, replacement in _steps():
        text = removed.sub(replacement, text)
    if re.search(r"[▁Ġ]\w", text):  # These start a word.
        text = re.sub("[▁Ġ]", " ", text.replace(" ", ""))
    return text.strip()


def marked_captions(texts: Sequence[str]) -> dict[int, str]:
    """The first marker of each caption that has one, by the caption's position."""
    found = {}
    for start in range(0, len(texts), 10_000):
        block = texts[start : start + 10_000]
        whole = " ".join(block)
        signs = [sign for sign in _SIGNS if holds(whole, sign)]
        if block[0].lstrip().startswith(_BARE_STARTS):
            signs += _BARE_STARTS
        for sign in signs:
            for at in (at for at, text in enumerate(block, start) if sign in text):
                if at not in found and (marker := _marker_in(texts[at])):
                    found[at] = marker
    return found


def _marker_in(text: str) -> str | None:
    patterns = [step.marker for step in _steps()] + [re.compile(r"(?:\A| )[▁Ġ](?=\w)|</w>")]
    matches = [match for pattern in patterns if (match := pattern.search(text))]
    return min(matches, key=re.Match.start)[0].strip()[:40] if matches else None
