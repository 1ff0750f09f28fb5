"""Signs that scores would mislead: refusals, and notes that leave the numbers alone."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from annoeval.captions.markers import marked_captions
from annoeval.captions.settings import Settings
from annoeval.errors import InputError, option, options, some
from annoeval.records import Captions
from annoeval.text.languages import WORDS, tokenizer_for, unsegmented
from annoeval.text.tokens import Tokens

MOST_WORDS = 10_000
MANY = 0.05  # This share of blank or unfinished predictions gets a note.
_UNFINISHED = frozenset({"a", "a.", "an", "the", "with", "of", "and"})


class Signs(NamedTuple):
    """Counts of one side's captions. Those of a cluster's parts add up."""

    captions: int
    blank: int
    emptied: int  # They have letters, but the tokenizer leaves none.
    unfinished: int
    markers: Counter[str]  # The captions by their first marker.

    @classmethod
    def of(cls, captions: Captions, tokens: Tokens, settings: Settings) -> "Signs":
        empty = np.flatnonzero(tokens.lengths == 0).tolist()
        texts = settings.cleaned([captions.texts[at] for at in empty + _without_letters(tokens)])
        lettered = list(map(_has_letter, texts))
        blank = len(empty) - sum(lettered[: len(empty)])
        lasts = tokens.ids[tokens.offsets[1:][tokens.lengths > 0] - 1]
        counts = np.bincount(lasts)
        ends = (counts[at] for at in np.flatnonzero(counts) if tokens.words[at] in _UNFINISHED)
        asked = settings.markers is None and not settings.tokenized
        markers = Counter(marked_captions(captions.texts).values() if asked else ())
        return cls(len(tokens), blank, sum(lettered), int(sum(ends)), markers)

    def plus(self, other: "Signs") -> "Signs":
        return Signs(*(ours + theirs for ours, theirs in zip(self, other, strict=True)))  # type: ignore[operator]

    def check(self, source: str, settings: Settings) -> list[str]:
        """Refuse what is true of most captions, and count the rest in notes."""
        notes, filled = [], self.captions - self.blank
        if marked := self.markers.total():
            usual = some((marker for marker, _ in self.markers.most_common()), 3)
            told = f"{source}: {marked:,} of {self.captions:,} captions hold a decoder's {usual}"
            if 2 * marked > filled:
                raise InputError(
                    f"{told}, which would be scored as words. Pass {option('markers', 'strip')} "
                    f"to remove such markers, or {option('markers', 'keep')}"
                )
            notes.append(f"{told}, scored as words; {option('markers', 'strip')} removes them")
        if self.emptied:
            told = f"{source}: the tokenizer leaves no word of {self.emptied:,} captions"
            if 2 * self.emptied > filled:
                raise InputError(f"{told}. Name their language, as in {option('language', 'zh')}")
            notes.append(told)
        return notes

    def of_predictions(self, missing: str) -> list[str]:
        notes = []
        if missing != "empty" and MANY * self.captions <= self.blank < self.captions:
            notes.append(f"{self.blank:,} of the {self.captions:,} predictions are blank")
        if self.unfinished >= MANY * self.captions:
            notes.append(
                f"{self.unfinished:,} of the {self.captions:,} predictions stop at a word such as "
                "'a' or 'with'; were they cut at a length limit?"
            )
        return notes


def _has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))


def _without_letters(tokens: Tokens) -> list[int]:
    """The captions whose tokens are all numbers or signs. The first token rules out most."""
    filled = np.flatnonzero(tokens.lengths)
    firsts = tokens.ids[tokens.offsets[filled]]
    used = np.flatnonzero(np.bincount(firsts)).tolist()
    letterless = np.zeros(len(tokens.words), bool)
    letterless[used] = [not _has_letter(tokens.words[word]) for word in used]
    suspects = filled[letterless[firsts]]
    sentences = zip(suspects.tolist(), tokens.take(suspects).to_lists(), strict=True)
    return [at for at, words in sentences if not _has_letter("".join(words))]


def check_same_script(predicted: Captions, references: Captions) -> None:
    """As when Chinese predictions meet the English references of a file that has both."""
    if not references.texts:  # No chosen metric needs any.
        return
    if unsegmented(predicted.texts) and all(map(str.isascii, references.texts)):
        raise InputError(
            f"{references.source} has no character of the script of {predicted.source}. Name the "
            f"references in that language with {option('reference-field', 'NAME')}"
        )


def untokenized_notes(predicted: Captions, references: Captions, settings: Settings) -> list[str]:
    """VLMEvalKit skips the tokenizer, which changes nothing only in plain lower-case words."""
    layout = predicted.reading.layout if predicted.reading else None
    if layout != "vlmevalkit" or settings.tokenized:
        return []
    texts = [*predicted.texts, *references.texts]
    if settings.tokenize(texts).to_lists() == [text.split() for text in texts]:
        return []
    fix = f"for those, pass {option('tokenized')}"
    return [f"VLMEvalKit's own figures differ from these, as it does not tokenize; {fix}"]


def check_segmented(captions: Captions, settings: Settings) -> None:
    found = unsegmented(captions.texts)
    if found is None:
        return
    script, codes = found
    if settings.tokenizer.removesuffix(WORDS) not in ("char", *map(tokenizer_for, codes)):
        given = f" without {option('tokenized')}" if settings.tokenized else ""
        raise InputError(
            f"{captions.source}: most captions are unsegmented {script}, where a whole clause "
            f"would count as one word; pass {options('language', codes)}{given}"
        )


def check_lengths(captions: Captions, tokens: Tokens) -> None:
    if tokens.lengths.max(initial=0) > MOST_WORDS:
        row = int(tokens.lengths.argmax())
        image = captions.ids[int(np.searchsorted(captions.offsets, row, "right")) - 1]
        raise InputError(
            f"{captions.source}: a caption of image {image!r} has {tokens.lengths[row]:,} words, "
            f"and the limit is {MOST_WORDS:,}; shorten it"
        )


def length_notes(settings: Settings, candidate_words: float, reference_words: float) -> list[str]:
    """Given mean lengths, say when CIDEr's length penalty is what decides it."""
    if not candidate_words:
        return ["every prediction is empty; is the right field being read?"]
    ratio = candidate_words / max(reference_words, 1)
    if "CIDEr" not in settings.names or abs(candidate_words - reference_words) < 9:
        return []
    return [
        f"predictions are {ratio:.1f} times as long as the references ({candidate_words:.0f} "
        f"words against {reference_words:.0f}), so CIDEr's length penalty takes most of its score"
    ]
