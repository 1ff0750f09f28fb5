"""NLTK's METEOR: the formula of Lavie and Agarwal (2007) on a greedy alignment.

    METEOR = P R / (0.9 P + 0.1 R) * (1 - 0.5 (chunks / matched words) ** 3)

Each image takes its best reference, and a corpus gets the mean of its images' scores.

Words are matched as they are, then by Porter stem, then by the WordNet synonyms of that stem. In
each stage the candidate's free words, last to first, take the last free word that fits.
"""

import numpy as np

from annoeval.captions.batch import Corpus
from annoeval.captions.metrics.mean import TokenMean
from annoeval.captions.sentences import (
    Candidates,
    CodedReferences,
    Grouped,
    References,
    Sentences,
    link,
    rows_of,
    sentence,
    unlink,
)
from annoeval.kernel import kernel
from annoeval.ragged import offsets_of
from annoeval.text.libraries import nltk_version, porter_stemmer
from annoeval.text.tokens import Tokens
from annoeval.text.wordnet import wordnet

ALPHA = 0.9
BETA = 3.0
GAMMA = 0.5


def meteor(matches: int, chunks: int, candidate_words: int, reference_words: int) -> float:
    if not matches:
        return 0.0
    mean = matches / (ALPHA * reference_words + (1 - ALPHA) * candidate_words)
    return mean * (1 - GAMMA * (chunks / matches) ** BETA)


class NltkMeteor(TokenMean):
    names = ("METEOR",)
    english_only = True

    def signature(self) -> dict[str, str]:
        return {"nltk": nltk_version(), "wordnet": wordnet().name}

    def prepare(self, corpus: Corpus) -> "PreparedNltkMeteor":
        return PreparedNltkMeteor(corpus.reference_tokens)


class PreparedNltkMeteor:
    def __init__(self, references: References) -> None:
        wordnet()  # Say that it is missing before any work is done.
        words, stems = _words_and_stems(references.tokens)
        self._words = CodedReferences(References(words, references.groups))
        self._stems = CodedReferences(References(stems, references.groups))
        self._longest = int(words.lengths.max(initial=0))

    def statistics(self, candidates: Tokens, images: np.ndarray) -> np.ndarray:
        words, stems = _words_and_stems(candidates)
        by_word, by_stem = (
            self._words.candidates(words, images),
            self._stems.candidates(stems, images),
        )
        index, synonyms = self._stems.index, wordnet().synonyms
        fits = [[index[x] for x in synonyms(stem) if x in index] for stem in stems.words]
        fitting = Sentences(np.array([x for row in fits for x in row], np.int32), offsets_of(fits))
        by_synonym = by_stem._replace(ids=stems.ids)
        ours = by_word, by_stem, by_synonym
        theirs = self._words.arrays, self._stems.arrays, self._stems.arrays
        rows = np.empty((len(images), 2))

        def work(start: int, stop: int) -> None:
            heads = np.full(by_word.vocabulary, -1, np.int32)
            lines = np.empty((3, max(by_word.longest, self._longest)), np.int32)
            _align(ours, theirs, start, stop, fitting, heads, lines, rows)

        by_word.in_threads(work)
        return rows


def _words_and_stems(tokens: Tokens) -> tuple[Tokens, Tokens]:
    words, stem = tokens.rewrite(lambda word: [word.lower()]), porter_stemmer()
    return words, words.rewrite(lambda word: [stem(word)])


@kernel
def _align(
    candidates: tuple[Candidates, ...],
    references: tuple[Grouped, ...],
    start: int,
    stop: int,
    fitting: Sentences,
    heads: np.ndarray,
    lines: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Both sides come coded for each stage. In the last, a candidate's ids are rows of synonyms."""
    links, taken, partners = lines[0], lines[1], lines[2]
    for row in range(start, stop):
        length, highest = len(sentence(candidates[0], row)), 0.0
        first, last = rows_of(references[0], candidates[0].images[row])
        for reference in range(first, last):
            size = len(sentence(references[0], reference))
            for place in range(max(length, size)):
                partners[place], taken[place] = -1, 0
            for stage in range(3):
                words = sentence(candidates[stage], row)
                other = sentence(references[stage], reference)
                link(heads, links, other)
                for place in range(length - 1, -1, -1):
                    if partners[place] >= 0:
                        continue
                    best = -1
                    if stage < 2:
                        best = _last_free(heads, links, taken, words[place])
                    else:
                        for synonym in sentence(fitting, words[place]):
                            best = max(best, _last_free(heads, links, taken, synonym))
                    if best >= 0:
                        partners[place], taken[best] = best, 1
                unlink(heads, other)
            matches = chunks = 0
            for place in range(length):
                if partners[place] >= 0:
                    matches += 1
                    if not (place > 0 and 0 <= partners[place - 1] == partners[place] - 1):
                        chunks += 1
            highest = max(highest, meteor(matches, chunks, length, size))
        rows[row, 0] = highest
        rows[row, 1] = 1


def _last_free(heads: np.ndarray, links: np.ndarray, taken: np.ndarray, word: int) -> int:
    while heads[word] >= 0 and taken[heads[word]]:
        heads[word] = links[heads[word]]
    return int(heads[word])
