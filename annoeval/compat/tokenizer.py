"""`pycocoevalcap.tokenizer`"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from annoeval.compat import inputs
from annoeval.compat.published import TOKENIZER_JAR
from annoeval.records import Captions
from annoeval.store.memory import paused_gc
from annoeval.text import ptb
from annoeval.text.tokens import Tokens

STANFORD_CORENLP_3_4_1_JAR = TOKENIZER_JAR
PUNCTUATIONS = "'' ' `` ` -LRB- -RRB- -LCB- -RCB- . ? ! , : - -- ... ;".split()  # noqa: SIM905
_PUBLISHED = frozenset(PUNCTUATIONS)


class PTBTokenizer:
    toolkit_globals: Mapping[str, Any] = {"PUNCTUATIONS": PUNCTUATIONS}

    def __init__(self, verbose: bool = True) -> None:
        """Forks silence Java with `verbose`. We print nothing."""

    @paused_gc()
    def tokenize(self, captions_for_image: Mapping[Any, Sequence[Any]]) -> dict[Any, list[str]]:
        return tokenized(
            {image: [row["caption"] for row in rows] for image, rows in captions_for_image.items()},
            self.toolkit_globals["PUNCTUATIONS"],
        )


def tokenized(
    captions: Mapping[Any, Sequence[str]], dropped: Collection[str]
) -> dict[Any, list[str]]:
    """An image without captions is left out, as the toolkit leaves it out."""
    raw = Captions.from_dict({image: texts for image, texts in captions.items() if texts}, "")
    if set(dropped) == _PUBLISHED:
        tokens = ptb.tokenize(raw.texts)
        texts = _joined(tokens)
        inputs.recent_tokens.append((texts, tokens))
    else:
        lines = (line.rstrip().split(" ") for line in jar_lines(raw.texts, lower_case=True))
        texts = [" ".join(word for word in words if word not in dropped) for words in lines]
    return replace(raw, texts=texts).to_dict()


def jar_lines(lines: Sequence[str], lower_case: bool) -> list[str]:
    """What the jar prints for a file of these lines."""
    return _joined(ptb.whole_tokens(lines, lower_case=lower_case))


def _joined(tokens: Tokens) -> list[str]:
    """Each sentence's words with spaces between them, by one join of all and one split."""
    spaced = [f"{word} " for word in tokens.words]
    last = [f"{word}\n" for word in tokens.words]
    pieces = np.array([*spaced, *last, "\n"], object)
    ids, is_empty = tokens.ids.copy(), tokens.lengths == 0
    ids[tokens.offsets[1:][~is_empty] - 1] += len(spaced)
    ids = np.insert(ids, tokens.offsets[1:][is_empty], len(pieces) - 1)
    return "".join(pieces[ids].tolist()).split("\n")[:-1]
