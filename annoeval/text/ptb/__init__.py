"""The COCO toolkit's tokens: Penn Treebank style, in lower case, without punctuation.

The toolkit runs a Java program, "the jar", and then drops punctuation from its output.
`whole_tokens` is the first step alone, and `tokenize` is both.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import compress, count

from annoeval.kernel import Pinned
from annoeval.text import scanner
from annoeval.text.ptb.case import lower
from annoeval.text.ptb.characters import LINE_BREAKS
from annoeval.text.ptb.dropping import drop_punctuation
from annoeval.text.ptb.rules import RULES
from annoeval.text.ptb.spelling import without_soft_hyphens
from annoeval.text.tokens import Tokens

_SPELLINGS = {number: rule.spelling for number, rule in enumerate(RULES) if rule.spelling}
# Without soft hyphens in the text, plain words need no second look.
_USUAL_SPELLINGS = {
    n: spell for n, spell in _SPELLINGS.items() if spell is not without_soft_hyphens
}


def tokenize(texts: Sequence[str], following: str | None = None) -> Tokens:
    """Tokenize captions as the COCO toolkit does: in lower case, and without punctuation.

    The captions are read as the lines of one file, so the last token of one can depend on the next.

    Args:
        texts: The captions, in the file's order.
        following: The file's text after the last caption's line, or None if the file ends there.
            The function `following` gives as much of it as matters.

    Returns:
        The captions' tokens. `to_lists()` gives them as lists of words.

    Example:
        >>> tokenize(["The man's dog can't swim."]).to_lists()
        [['the', 'man', "'s", 'dog', 'ca', "n't", 'swim']]
    """
    return drop_punctuation(_jar_output(texts, following, lower_case=True))


def tokenize_apart(texts: Sequence[str]) -> Tokens:
    """As `tokenize`, but no caption's tokens depend on the others.

    Each is read as if the next began with `A`, as most captions do.
    """
    machine = _automaton()

    def block(start: int, stop: int) -> scanner.Block:
        return _spelled(scanner.scan(machine, texts[start:stop], "A\n", apart=True), True)

    return drop_punctuation(scanner.in_blocks(block, len(texts)))


def whole_tokens(
    texts: Sequence[str], following: str | None = None, *, lower_case: bool = False
) -> Tokens:
    """Tokenize captions as the toolkit's jar does, with their case and punctuation.

    Args:
        texts: The captions, in the file's order.
        following: As for `tokenize`.
        lower_case: Whether to lower the case, as the jar's `-lowerCase` does.

    Returns:
        All that the jar prints with `-preserveLines`, a sentence for each caption.

    Example:
        >>> whole_tokens(["A sign (red)."]).to_lists()
        [['A', 'sign', '-LRB-', 'red', '-RRB-', '.']]
    """
    return scanner.gather(_jar_output(texts, following, lower_case))


def following(texts: Sequence[str], stop: int) -> str | None:
    """Give the context that a part of a file needs to get the same tokens as in the whole file.

    Tokens depend on later captions only as far as the first that is not blank. They do not depend
    on earlier ones, except in a `<tag a="value">` whose value runs on into a later caption, which
    a cut does not reproduce.

    Args:
        texts: All the file's captions.
        stop: Where the part ends. It holds captions before `texts[stop]`.

    Returns:
        The `following` argument for that part, which is None at the end of the file.

    Example:
        >>> texts = ["Plan B.", "A dog."]
        >>> tokenize(texts[:1], following(texts, 1)).to_lists()
        [['plan', 'b']]
    """
    return _rest(texts, stop, None)


def _rest(texts: Sequence[str], stop: int, after: str | None) -> str | None:
    lines: list[str] = []
    for position in range(stop, len(texts)):
        if lines and lines[-1].strip():
            return "\n".join([*lines, ""])
        lines.append(texts[position].replace("\n", " "))
    if after is not None:
        lines.append(after)
    return "\n".join(lines) if lines else None


@cache
def _automaton() -> Pinned:
    machine = scanner.compiled([(rule.token, rule.before) for rule in RULES])
    machine.classes[[*map(ord, LINE_BREAKS)]] = machine.classes[ord(" ")]
    return Pinned(machine)


def _jar_output(
    texts: Sequence[str], following: str | None, lower_case: bool
) -> Iterable[scanner.Block]:
    machine = _automaton()

    def block(start: int, stop: int) -> scanner.Block:
        rest = _rest(texts, stop, following)
        return _spelled(scanner.scan(machine, texts[start:stop], rest), lower_case)

    # Only a <tag> runs on into later captions, so that a cut can change it.
    no_tag = len(texts) <= scanner.BLOCK and "<" not in "".join(texts)
    return scanner.in_blocks(block, len(texts), cut_anywhere=no_tag)


def _spelled(found: scanner.Scan, lower_case: bool) -> scanner.Block:
    spellings, rules, ids, offsets = found
    spell = _SPELLINGS if "\xad" in spellings else _USUAL_SPELLINGS
    numbers = rules.tolist()
    if not spell.keys().isdisjoint(numbers):
        words = spellings.split("\n")
        for at in compress(count(), map(spell.__contains__, numbers)):
            words[at] = spell[numbers[at]](words[at])
        spellings = "\n".join(words)
    words = (lower(spellings) if lower_case else spellings).split("\n")
    words.pop()  # Nothing follows the last line break.
    return words, ids, offsets
