"""The kernel: align each candidate with its references, and keep the first best."""

from functools import cache
from typing import NamedTuple

import numpy as np

from annoeval.captions.meteor.lexicon import (
    BASE_SENSES,
    FUNCTION,
    NUMBER,
    SENSES,
    SPELLING,
    STEM,
    TRAITS,
    Tables,
)
from annoeval.captions.meteor.matches import index_candidate, link_phrases, list_matches
from annoeval.captions.meteor.score import MATCHED, STATISTICS, formula
from annoeval.captions.meteor.scratch import MATCH, WIDTH, Beam, Pair, allocate, int64
from annoeval.captions.meteor.search import begin, carry_on, choose, finish, grow
from annoeval.captions.meteor.sentences import WordArrays
from annoeval.captions.meteor.tally import alone, cover, tally, uncover
from annoeval.kernel import Pinned, kernel
from annoeval.kernel.threads import in_chunks

_ROUNDING = 1e-9
_WORDS_PER_THREAD = 2000


class Job(NamedTuple):
    """Each candidate's references, and the arrays that its results go into."""

    references: np.ndarray  # where its references start and stop
    rows: np.ndarray
    best: np.ndarray  # its best reference
    first_match: np.ndarray  # its place in `matches`, which is empty if they are not wanted
    matches: np.ndarray

    @classmethod
    def of(cls, references: np.ndarray, first_match: np.ndarray) -> "Job":
        rows, best = np.empty((len(references), STATISTICS)), np.empty(len(references), np.int64)
        return cls(references, rows, best, first_match, np.empty(first_match.max(initial=0), MATCH))


def run(tables: Pinned, candidates: WordArrays, references: Pinned, job: Job, longest: int) -> None:
    def work(start: int, stop: int) -> None:
        room = 1024 + 64 * longest
        while True:
            space = allocate(longest, room)
            start = align_best(tables, candidates, references, job, start, stop, *space)
            if start == stop:
                return
            room *= 2

    count = len(job.rows)
    in_chunks(work, count, _WORDS_PER_THREAD * count // max(len(candidates.ids), 1))


@cache
def compile_ahead() -> None:
    wide, narrow = np.empty(0, np.int64), np.empty(0, np.int32)
    nothing = WordArrays(narrow, wide, wide, narrow.reshape(0, TRAITS))
    job = Job.of(wide.reshape(0, 2), wide)
    align_best.compile_ahead(Tables(), nothing, nothing, job, 0, 0, *allocate(0, 0))


def _steps(job: Job, pair: Pair, **_: object) -> int:
    """Each word of a pair may match every word of the other side, on each path of the beam."""
    pairs = int((job.references[:, 1] - job.references[:, 0]).sum())
    longest = len(pair.candidate)
    return pairs * longest**2 * min(longest // 2, WIDTH)


# One long function, since numba compiles and links all that it calls once more for each level.
@kernel.with_cost(_steps)
def align_best(
    tables: Tables,
    candidates: WordArrays,
    references: WordArrays,
    job: Job,
    start: int,
    stop: int,
    pair: Pair,
    beam: Beam,
) -> int:
    """Do candidates `start:stop` of the job. Returns `stop`, or the first that needs more room."""
    candidate, reference, matches, row = pair.candidate, pair.reference, pair.matches, pair.row
    zero = int64(0)
    for item in range(start, stop):
        length = _load(candidates, item, candidate)
        if not link_phrases(tables, candidate, length, pair.any_word, pair.candidate_links):
            return item
        if not index_candidate(tables, pair, length):
            return item
        for at in range(length):
            pair.in_candidate[candidate[at].number] = 1
        highest = -1.0
        # A high score, found early, spares the search of references whose ceiling is below it.
        opening, closing = job.references[item, 0], job.references[item, 1]
        likeliest = _likeliest(references, opening, closing, pair.in_candidate)
        for turn in range(likeliest, likeliest + closing - opening):
            sentence = turn if turn < closing else turn - closing + opening
            size = _load(references, sentence, reference)
            if not link_phrases(tables, reference, size, pair.in_candidate, pair.reference_links):
                return item
            identical = length == size and _same(candidate, reference, length)

            # Repetitive texts have too many matches to hold, so they come in batches.
            uncover(candidate, length)
            uncover(reference, size)
            listed, batches = zero, 0
            while listed < size:
                at, listed = listed, list_matches(tables, pair, length, listed, size, identical)
                if listed == at:
                    return item
                for match in range(reference[listed].first_match):
                    cover(candidate, reference, matches[match])
                batches += 1
            if highest >= 0:
                tally(candidate, length, reference, size, zero, row)
                ceiling = formula(row) if row[MATCHED] else 0.0
                if ceiling + _ROUNDING < highest:
                    continue

            begin(beam, length)
            paths, taken, listed = int64(1), zero, size if batches == 1 else zero
            for at in range(size):
                if at == listed:
                    listed = list_matches(tables, pair, length, at, size, identical)
                first, end = reference[at].first_match, reference[at + 1].first_match
                fixed = end == first + 1 and alone(candidate, reference, matches[first])
                if end > first and not fixed:
                    paths = choose(beam, paths, at, matches, first, end)
                    taken = grow(beam, paths, at, matches, length, taken)
                elif fixed or (at and reference[at - 1].cover):  # Otherwise no chunk is open.
                    taken = carry_on(beam, paths, at, matches[first], fixed, taken)
            chunks, last = finish(beam, paths, size)

            uncover(candidate, length)
            uncover(reference, size)
            match = last
            while match:
                cover(candidate, reference, beam.taken[match])
                match = beam.taken[match].before
            tally(candidate, length, reference, size, chunks, row)
            score = formula(row) if last else 0.0
            if score > highest or (score == highest and sentence < job.best[item]):
                highest, job.best[item] = score, sentence
                _keep(job, item, row, beam.taken, last)
        for at in range(length):
            pair.in_candidate[candidate[at].number] = 0
    return stop


def _load(sentences: WordArrays, sentence: int, words: np.ndarray) -> int:
    ids, offsets, parts, traits = sentences
    length = 0
    for token in range(offsets[sentence], offsets[sentence + 1]):
        for row in range(parts[ids[token]], parts[ids[token] + 1]):
            word = words[length]
            word.spelling, word.stem = traits[row, SPELLING], traits[row, STEM]
            word.function, word.number = traits[row, FUNCTION], traits[row, NUMBER]
            word.senses, word.base_senses = traits[row, SENSES], traits[row, BASE_SENSES]
            word.row = row
            length += 1
    words[length].number = 0  # No phrase reads past this.
    return length


def _likeliest(references: WordArrays, first: int, stop: int, in_candidate: np.ndarray) -> int:
    """The reference of whose words, by weight, the candidate has the largest share."""
    ids, offsets, parts, traits = references
    likeliest, largest = first, 0.0
    for sentence in range(first, stop):
        found, whole = 0, 1
        for token in range(offsets[sentence], offsets[sentence + 1]):
            for row in range(parts[ids[token]], parts[ids[token] + 1]):
                weight = 1 if traits[row, FUNCTION] else 3
                found += weight * in_candidate[traits[row, NUMBER]]
                whole += weight
        if found / whole > largest:
            likeliest, largest = sentence, found / whole
    return likeliest


def _same(candidate: np.ndarray, reference: np.ndarray, length: int) -> bool:
    at = 0
    while at < length and candidate[at].spelling == reference[at].spelling:
        at += 1
    return at == length


def _keep(job: Job, item: int, row: np.ndarray, taken: np.ndarray, last: int) -> None:
    for column in range(STATISTICS):
        job.rows[item, column] = row[column]
    if len(job.matches):
        for place in range(job.first_match[item], job.first_match[item + 1]):
            job.matches[place] = taken[last]
            last = taken[last].before
