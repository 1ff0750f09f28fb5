"""METEOR's alignments and statistics. The metric is `annoeval.captions.metrics.meteor`."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from annoeval.captions.meteor.align import Job, compile_ahead, run
from annoeval.captions.meteor.installed import english, is_first_run
from annoeval.captions.meteor.score import STAGES
from annoeval.captions.meteor.sentences import (
    Normalised,
    clean_candidate,
    clean_reference,
    split_references,
)
from annoeval.captions.sentences import References
from annoeval.kernel import Pinned
from annoeval.kernel.threads import in_background
from annoeval.ragged import offsets_from
from annoeval.text.tokens import Tokens

_MOST_INTERPRETED = 100  # references, on a first run


class AlignedWords(NamedTuple):
    candidate: range  # positions in `Alignment.candidate_words`
    reference: range
    stage: str  # exact, stem, synonym or paraphrase


class Alignment(NamedTuple):
    reference: int  # among its image's references
    candidate_words: list[str]
    reference_words: list[str]
    matches: list[AlignedWords]  # in the candidate's order


class PreparedMeteor:
    def __init__(self, references: References) -> None:
        self.get_ready(len(references.tokens))
        references, self._added = split_references(references)
        self._groups = references.groups
        self._references = Normalised(references.tokens, clean_reference)
        self._packed = Pinned(self._references.packed)

    @staticmethod
    def get_ready(references: int) -> None:
        """Start to load, or on a first run to build, the tables and the kernel."""
        first_run = is_first_run()
        _tables_ahead()
        if references > _MOST_INTERPRETED or not first_run:
            compile_ahead()

    def statistics(self, candidates: Tokens, images: np.ndarray) -> np.ndarray:
        """The jar's 23 numbers for the first best reference, less the chunk of a whole match."""
        sentences = Normalised(candidates, clean_candidate)
        return self._align(sentences, images, np.empty(0, np.int64)).rows

    def alignments(self, candidates: Tokens, images: np.ndarray) -> list[Alignment]:
        """The alignment behind each row of `statistics`."""
        sentences = Normalised(candidates, clean_candidate)
        job = self._align(sentences, images, offsets_from(sentences.lengths()))
        first = job.references[:, 0]
        added = np.searchsorted(self._added, job.best + 1) - np.searchsorted(self._added, first)
        records = job.matches.tolist()
        return list(
            map(
                Alignment,
                (job.best - first - added).tolist(),
                sentences.words(np.arange(len(images))),
                self._references.words(job.best),
                (_matches(records[start:stop]) for start, stop in pairwise(job.first_match)),
            )
        )

    def _align(self, candidates: Normalised, images: np.ndarray, first_match: np.ndarray) -> Job:
        job = Job.of(
            np.stack([self._groups[:-1][images], self._groups[1:][images]], 1), first_match
        )
        longest = max(candidates.longest, self._references.longest)
        run(english().tables, candidates.packed, self._packed, job, longest)
        return job


@cache
def _tables_ahead() -> None:
    in_background(english)


def _matches(records: list[tuple[int, ...]]) -> list[AlignedWords]:
    matches = [
        AlignedWords(range(start, start + words), range(at, at + reference_words), STAGES[stage])
        for stage, start, words, at, reference_words, _ in records
        if words
    ]
    return sorted(matches, key=lambda match: match.candidate.start)
