"""CIDEr's document frequencies, summed across workers.

Each part counts its own n-grams. An n-gram travels as a hash to the one reducer that this picks,
and the part gets back the totals of its own n-grams, those of its predictions included.

A hash is three sums of the n-gram's words' random values, weighted by place, modulo a prime. Two
n-grams differ in some word's weight, so each sum agrees with chance 2**-32, and all three with
2**-96. Among the ten billion n-grams of a hundred million images, any such pair has chance 1e-9.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from annoeval.captions.frequencies import Frequencies, count_frequencies
from annoeval.captions.ngrams import WORD_MASK
from annoeval.captions.sentences import References
from annoeval.cluster.jobs import Jobs, Parts, members_of
from annoeval.kernel import kernel
from annoeval.ragged import offsets_of
from annoeval.text.tokens import Tokens

_PRIME, _MULTIPLIER = 2**32 - 5, 48271


class _Question(NamedTuple):
    """The n-grams that a part sends to one reducer."""

    sender: int
    hashes: np.ndarray
    counts: np.ndarray


_Answer = tuple[np.ndarray, np.ndarray]  # Positions in a question, and their totals.
_Counted = tuple[Frequencies, np.ndarray]  # A part's n-grams, and the reducer of each.


def frequency_tables(jobs: Jobs, tokens: Parts, documents: int, order: int) -> Parts:
    """A table for each part, which has its predictions' tokens and its `References`."""
    count = len(tokens)
    counted, questions = jobs.unzip(_count, tokens, range(count), order=order, count=count)
    answers = jobs.shuffle(_answer, jobs.shuffle(enumerate, questions, to=count), to=count)
    return jobs.map(_table, counted, answers, documents=documents)


def _count(
    part: tuple[Tokens, References], sender: int, order: int, count: int
) -> tuple[_Counted, list[_Question]]:
    trie = _every_ngram(*part, order)
    trie = replace(trie, counts=trie.counts.astype(np.min_scalar_type(trie.documents)))
    digests = b"".join(xxh3_128_digest(word.encode(errors="surrogatepass")) for word in trie.words)
    hashes = np.zeros((len(trie.keys), 3), np.uint32)
    _hash(trie.keys, np.frombuffer(digests, "<u4").reshape(-1, 4), hashes)
    reducers = (hashes[:, 0] % count).astype(np.min_scalar_type(count))
    questions = [
        _Question(sender, hashes.take(nodes, axis=0), trie.counts[nodes])
        for nodes in members_of(reducers, count)
    ]
    return (trie, reducers), questions


def _every_ngram(predictions: Tokens, references: References, order: int) -> Frequencies:
    """One that only predictions have is there with a count of 0."""
    own = references.tokens
    words = list(dict.fromkeys([*own.words, *predictions.words]))
    index = {word: code for code, word in enumerate(words)}
    ids = np.append(own.ids, predictions.ids_in(index))
    both = Tokens(words, ids, np.append(own.offsets, predictions.offsets[1:] + len(own.ids)))
    groups = np.append(references.groups, len(both))
    return count_frequencies(References(both, groups), order, least=0, last_counts=False)


@kernel.with_cost(lambda hashes, **_: hashes.size)
def _hash(keys: np.ndarray, words: np.ndarray, hashes: np.ndarray) -> None:
    for node in range(1, len(keys)):
        parent, word = keys[node] >> 32, keys[node] & WORD_MASK
        for at in range(hashes.shape[1]):
            weighted = int(hashes[parent, at]) * _MULTIPLIER
            hashes[node, at] = (weighted + int(words[word, at])) % _PRIME


def _answer(questions: list[_Question]) -> Iterator[tuple[int, _Answer]]:
    hashes = np.concatenate([question.hashes for question in questions])
    totals = np.concatenate([question.counts for question in questions], dtype=np.int32)
    slots = np.zeros(1 << (3 * len(totals) // 2).bit_length(), np.int32)
    _add_up(hashes, totals, slots, np.empty_like(totals))
    ends = offsets_of(question.counts for question in questions)[1:-1]
    for question, found in zip(questions, np.split(totals, ends), strict=True):
        frequent = np.flatnonzero(found > 1)  # Any other weighs as an unseen n-gram does.
        yield question.sender, (frequent, found[frequent])


@kernel.with_cost(lambda hashes, **_: hashes.size)
def _add_up(hashes: np.ndarray, counts: np.ndarray, slots: np.ndarray, firsts: np.ndarray) -> None:
    """Replace each count by the total for its hash. A slot holds 1 + that hash's first row."""
    for row in range(len(hashes)):
        slot = int(hashes[row, 1]) & (len(slots) - 1)
        while slots[slot] and not _is_same(hashes[row], hashes[slots[slot] - 1]):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot]:
            counts[slots[slot] - 1] += counts[row]
        else:
            slots[slot] = row + 1
        firsts[row] = slots[slot] - 1
    for row in range(len(hashes)):
        counts[row] = counts[firsts[row]]


def _is_same(one: np.ndarray, other: np.ndarray) -> bool:
    return one[0] == other[0] and one[1] == other[1] and one[2] == other[2]


def _table(counted: _Counted, answers: list[_Answer], documents: int) -> Frequencies:
    trie, reducers = counted
    totals = np.zeros(len(reducers), np.int32)
    for nodes, (frequent, found) in zip(members_of(reducers, len(answers)), answers, strict=True):
        totals[nodes[frequent]] = found
    kept = np.append(0, np.flatnonzero(totals))  # With an n-gram, that keeps its parent.
    keys, renumbered = trie.keys[kept], np.zeros(len(totals), np.int32)
    renumbered[kept] = np.arange(len(kept))
    keys = renumbered[keys >> 32].astype(np.int64) << 32 | keys & WORD_MASK
    return replace(trie, keys=keys, counts=totals[kept].astype(float), documents=documents)
