"""The tokens of mteval-v13a, which sacrebleu calls `13a` and uses by default.

ASCII punctuation is parted from words, with these exceptions: an apostrophe, a hyphen that does not
follow a digit, and a full stop or comma inside a number. The tests compare this with sacrebleu.
"""

import re
from collections.abc import Sequence

from annoeval.text.split import split_words
from annoeval.text.tokens import Tokens, holds

# In this order, so `&amp;lt;` is `<` but `&amp;quot;` is not a quotation mark.
_ENTITIES = {"&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"}
# All punctuation but the apostrophe, unless it is one of the other two exceptions.
_ALONE = re.compile(r"([!-&(-/:-@\[-`{-~])(?<![^0-9]-)(?<![.,](?=[0-9]))")
_MARKS_BEFORE_DIGIT = re.compile(r"[.,](?<![.,].)[.,]*(?=[0-9])")


def tokenize(texts: Sequence[str]) -> Tokens:
    whole = "".join(texts)
    if holds(whole, "<skipped>") or holds(whole, "-\n"):  # A hyphen at a line's end joins words.
        texts = [text.rstrip().replace("<skipped>", "").replace("-\n", "") for text in texts]
    # No other rule looks past white space, so each distinct word is cut only once.
    tokens = split_words(texts)
    words = "\n".join(["", *tokens.words])
    for entity, character in _ENTITIES.items():
        words = words.replace(entity, character)
    words = _MARKS_BEFORE_DIGIT.sub(_part_from_digit, words)
    words = " ".join(_ALONE.split(words))
    return tokens.expand(split_words(words.split("\n")[1:]))


def _part_from_digit(marks: re.Match[str]) -> str:
    """The script reads marks in pairs: `1.5` is a token, and so is the end of `a..5` or `1...5`."""
    after_digit = "0" <= marks.string[marks.start() - 1] <= "9"
    is_odd = len(marks[0]) % 2 == 1
    return marks[0] if after_digit == is_odd else marks[0] + " "
