"""What the toolkit does with the jar's output: it strips each line and drops punctuation."""

from collections.abc import Iterable

from annoeval.text import scanner
from annoeval.text.tokens import Tokens, has_space

# Brackets and runs such as `!!` are not on the toolkit's list, so they stay.
_PUNCTUATION = ["''", "'", "``", "`", ".", "?", "!", ",", ":", "-", "--", "...", ";"]


def drop_punctuation(output: Iterable[scanner.Block]) -> Tokens:
    return scanner.gather(map(_strip_line_ends, output), dropped=_PUNCTUATION)


def _strip_line_ends(block: scanner.Block) -> scanner.Block:
    """An address may end in a no-break space or the like, which the end of a line loses."""
    words, ids, offsets = block
    stripped = list(map(str.rstrip, words)) if has_space(words) else words
    if stripped == words:
        return block
    last = offsets[1:][offsets[1:] > offsets[:-1]] - 1
    ids = ids.copy()
    ids[last] += len(words)
    return words + stripped, ids, offsets
