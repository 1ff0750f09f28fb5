"""Run a slow tokenizer on each distinct word once, and on the few texts where context matters.

The tokenizers of sacrebleu and NLTK treat a word between two spaces alike wherever it stands.
They differ at the two ends of a text, and around quotes and line ends.
"""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from annoeval.text.split import split_words
from annoeval.text.tokens import Tokens

Split = Callable[[str], list[str]]

_ODD_SPACE = re.compile(r"""[->'"][^\S ]|[^\S ]['"]|[\x1c-\x1f]""")
_MARK = "zq"  # Stands between words, to show where the tokens of each end.
_WORDS_PER_CALL = 32


def by_word(
    split: Split,
    texts: Sequence[str],
    keeps: Callable[[str], object] | None = None,
    last_stop: bool = False,
) -> Tokens:
    """The same as `split` on each text.

    `keeps` knows words that stay as they are, and `last_stop` says that `split` parts a full stop
    from its word only at the end of a text.
    """
    tokens = split_words(texts)
    words, ids, filled = list(tokens.words), tokens.ids.copy(), np.flatnonzero(tokens.lengths)
    first, last = tokens.offsets[filled], tokens.offsets[filled + 1] - 1

    whole = np.zeros(len(texts), bool)
    whole[filled] = _marked(tokens, first, lambda word: not word[0].isalnum())
    whole[filled] |= _marked(tokens, last, _ends_oddly)
    whole[[n for n, t in enumerate(texts) if not t.isprintable() and _ODD_SPACE.search(t)]] = True

    parts = list(_between_spaces(split, words, keeps))
    if last_stop:
        ends = last[_marked(tokens, last, lambda word: word[-1] == ".")]
        stopped, places = np.unique(ids[ends], return_inverse=True)
        ids[ends] = len(parts) + places
        parts += _between_spaces(split, [f"{words[n][:-1]} ." for n in stopped.tolist()], None)
    # A text that is split whole takes the place of its first word, and its others become nothing.
    ids[np.repeat(whole, tokens.lengths)] = len(parts)
    rows = np.flatnonzero(whole & (tokens.lengths > 0))
    ids[tokens.offsets[rows]] = len(parts) + 1 + np.arange(len(rows))
    parts += [[], *(split(texts[row]) for row in rows.tolist())]
    return Tokens(words, ids, tokens.offsets).expand(Tokens.from_lists(parts))


def _ends_oddly(word: str) -> bool:
    return not (word[-1].isalnum() or (word[-1] in ".!?。" and f"x{word}"[-2].isalpha()))


def _marked(tokens: Tokens, positions: np.ndarray, test: Callable[[str], bool]) -> np.ndarray:
    ids, marks = tokens.ids[positions], np.zeros(len(tokens.words), bool)
    marks[ids] = True
    marks[marks] = [test(tokens.words[word]) for word in np.flatnonzero(marks).tolist()]
    return marks[ids]


def _between_spaces(
    split: Split, words: list[str], keeps: Callable[[str], object] | None
) -> Iterator[list[str]]:
    kept = list(map(keeps, words)) if keeps else [False] * len(words)
    asked = [word for word, stays in zip(words, kept, strict=True) if not stays]
    starts = range(0, len(asked), _WORDS_PER_CALL)
    found = (part for at in starts for part in _together(split, asked[at : at + _WORDS_PER_CALL]))
    return ([word] if stays else next(found) for word, stays in zip(words, kept, strict=True))


def _together(split: Split, words: list[str]) -> list[list[str]]:
    pieces = " ".join(split(f" {_MARK} ".join(["x", *words, "x"]))).split(_MARK)[1:-1]
    if len(pieces) == len(words):
        return [piece.split() for piece in pieces]
    return [split(f"x {word} x")[1:-1] for word in words]  # A word holds the mark.
