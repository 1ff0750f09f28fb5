"""Cut texts into tokens by a table of rules: the longest match wins, then the first rule."""

from codecs import utf_16_le_decode, utf_16_le_encode
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annoeval.kernel import Pinned, kernel
from annoeval.kernel.threads import cores, side_by_side
from annoeval.store.compiled import cached, entry_name
from annoeval.text import automaton
from annoeval.text.automaton import DEAD, START, Automaton
from annoeval.text.tokens import Tokens

Block = tuple[list[str], np.ndarray, np.ndarray]  # Words, ids and offsets.

BLOCK = 1 << 15  # Texts per scan, which bounds the scratch memory.
_LEAST_BLOCK = 1 << 12  # Fewer are not worth a thread.
_NEWLINE, _SPACE = 10, 32
_STRIDE_BITS, _VISITS = 6, 32  # Every 64 units, remember up to 32 states that passed there.


class Scan(NamedTuple):
    """Tokens as they are written. Line i is `ids[offsets[i]:offsets[i + 1]]`."""

    spellings: str  # Each distinct pair of token and rule, ended by a line break.
    rules: np.ndarray  # The rule of each of those.
    ids: np.ndarray
    offsets: np.ndarray


def compiled(rules: Sequence[tuple[str, str]]) -> Automaton:
    """The automaton of a large table, from the cache if a sound copy is there."""
    table = "\0".join(map("\0".join, rules)).encode()
    name = entry_name("automaton", table, Path(automaton.__file__).read_bytes())
    arrays = cached(name, lambda: automaton.build(rules)._asdict())
    return Automaton(**{field: array.copy() for field, array in arrays.items()})


def scan(
    machine: Automaton | Pinned,
    texts: Sequence[str],
    following: str | None = None,
    apart: bool = False,
) -> Scan:
    """Scan texts as the lines of a file, which goes on with `following`.

    If `apart`, each text is a file of its own, which goes on with that (in ASCII). Rule 0 is white
    space, which is skipped. So is what no rule matches. A "\\n" inside a text is read as a space.
    """
    if "\n" in "".join(texts):
        texts = [line.replace("\n", " ") for line in texts]
    rest = "" if following is None else "\n" + following
    between, gap = (rest, len(rest)) if apart else ("\n", 0)
    joined = between.join(texts) + rest
    text = np.frombuffer(bytearray(utf_16_le_encode(joined, "surrogatepass")[0]), np.uint16)
    most = len(text) + 2
    ids, offsets = np.empty(most, np.int32), np.zeros(len(texts) + 1, np.int64)
    # Most tokens are repeats. If there is too little room for the others, the scan starts again.
    room = min(most, max(_LEAST_ROOM, most // 64))
    while True:
        words = _Words.with_room(room, units=min(2 * most, 16 * room))
        visits = np.zeros(((most >> _STRIDE_BITS) + 1, _VISITS), np.uint16)
        found = _scan(machine, text, gap, visits, words, ids, offsets)
        if found != _FULL:
            break
        room *= 4
    spellings, _ = utf_16_le_decode(words.units[: words.starts[found]].data, "surrogatepass", True)
    return Scan(spellings, words.rules[:found], ids[: offsets[-1]], offsets)


def in_blocks(
    work: Callable[[int, int], Block], texts: int, cut_anywhere: bool = True
) -> Iterable[Block]:
    """Each block's `work(start, stop)`, in threads. Only `cut_anywhere` allows smaller blocks."""
    if texts < 2 * _LEAST_BLOCK and texts <= BLOCK:
        return [work(0, texts)]
    share = max(texts // cores() + 1, _LEAST_BLOCK)
    size = min(share, BLOCK) if cut_anywhere else BLOCK
    return _in_rounds(work, range(0, texts, size))


def _in_rounds(work: Callable[[int, int], Block], starts: range) -> Iterator[Block]:
    """A few blocks at a time, as each has scratch and a vocabulary until it is gathered."""
    for at in range(0, len(starts), 2 * cores()):
        chosen = starts[at : at + 2 * cores()]
        yield from side_by_side(lambda start: work(start, start + starts.step), chosen)


def gather(blocks: Iterable[Block], dropped: Sequence[str] = ()) -> Tokens:
    """Join blocks, and use them up. Equal words become one, and `dropped` ones are left out."""
    index: dict[str, int] = defaultdict(count().__next__, dict.fromkeys(dropped, -1))
    # These grow in place, where joining arrays would hold all the tokens twice.
    all_ids, all_offsets, total = bytearray(), bytearray(8), 0
    for words, ids, offsets in blocks:
        codes = np.fromiter(map(index.__getitem__, words), np.int32, len(words))
        kept = _renumber(ids, offsets, codes, total)
        all_ids += ids[:kept].data
        all_offsets += offsets[1:].data
        total += kept
    words = list(index)[len(dropped) :]
    return Tokens(words, np.frombuffer(all_ids, np.int32), np.frombuffer(all_offsets, np.int64))


@kernel.with_cost(lambda ids, **_: len(ids))
def _renumber(ids: np.ndarray, offsets: np.ndarray, codes: np.ndarray, before: int) -> int:
    """In place, without the ids whose code is -1. Return how many are kept."""
    start = kept = 0
    for line in range(1, len(offsets)):
        for at in range(start, offsets[line]):
            if codes[ids[at]] >= 0:
                ids[kept] = codes[ids[at]]
                kept += 1
        start, offsets[line] = offsets[line], before + kept
    return kept


class _Words(NamedTuple):
    """The distinct tokens, and a hash table over them that doubles as it fills."""

    units: np.ndarray
    starts: np.ndarray
    rules: np.ndarray
    hashes: np.ndarray
    slots: np.ndarray

    @classmethod
    def with_room(cls, words: int, units: int) -> "_Words":
        return cls(
            np.empty(units, np.uint16),
            np.empty(words + 1, np.int64),
            np.empty(words, np.uint16),
            np.empty(words, np.int64),
            np.empty(4 * words + _FIRST_SLOTS, np.int32),
        )


_FIRST_SLOTS = 1024
_LEAST_ROOM = 1 << 17
_FULL = -1


@kernel.with_cost(lambda text, **_: 4 * len(text))
def _scan(
    machine: Automaton,
    text: np.ndarray,
    gap: int,
    visits: np.ndarray,
    words: _Words,
    ids: np.ndarray,
    offsets: np.ndarray,
) -> int:
    """Fill `ids` and `offsets`, and return the number of distinct tokens, or `_FULL`.

    If there is a `gap`, that many units follow each line. Its rules see those and no further.
    """
    at = stop = rule = tokens = found = 0
    slots = _FIRST_SLOTS
    words.starts[0] = 0
    _rehash(words, found, slots)
    for line in range(len(offsets) - 1):
        end = at
        while end < len(text) and _unit(text, end) != _NEWLINE:
            end += 1
        visible = text[: end + gap if gap else len(text)]
        while at <= end:
            # A token that holds a line end goes on here: it is one token on each of its lines.
            if stop <= at:
                if at + 1 < end and _unit(text, at) == _SPACE < _unit(text, at + 1) < 127:
                    at += 1  # The usual gap between words, which needs no automaton.
                rule, stop = _longest_match(machine, visible, at, visits)
            if rule > 0 and at < end:
                word = _intern(words, found, slots, text[at : min(stop, end)], rule)
                if word == _FULL:
                    return _FULL
                if word == found:
                    found += 1
                    if 2 * found > slots:
                        slots *= 2
                        _rehash(words, found, slots)
                ids[tokens] = word
                tokens += 1
            at = min(stop, end + 1)
        offsets[line + 1] = tokens
        if gap:
            at = stop = end + gap
    return found


def _unit(text: np.ndarray, at: int) -> int:
    return int(text[np.uint64(at)])  # An unsigned index spares numba a test of its sign.


def _step(machine: Automaton, state: int, unit: int) -> int:
    return int(machine.moves[machine.classes[unit], np.uint64(state)])


def _longest_match(
    machine: Automaton, text: np.ndarray, start: int, visits: np.ndarray
) -> tuple[int, int]:
    """The rule that wins at `start` (-1 for none), and where its token stops."""
    state, rule, stop, at = START, -1, start + 1, start
    while at < len(text):
        state = _step(machine, state, _unit(text, at))
        if state == DEAD:
            break
        at += 1
        if machine.accepts[state]:
            rule, stop = int(machine.accepts[state]) - 1, at
        elif at % (1 << _STRIDE_BITS) == 0 and _passed_before(visits[at >> _STRIDE_BITS], state):
            break
    if rule < 0 or machine.heads[rule] == DEAD:
        return rule, stop
    # The token is the longest start of the match that leaves some context.
    state, matched = int(machine.heads[rule]), stop
    for at in range(start, matched - 1):
        state = _step(machine, state, _unit(text, at))
        if machine.accepts[state]:
            stop = at + 1
    for stride in range((stop >> _STRIDE_BITS) + 1, (matched >> _STRIDE_BITS) + 1):
        for visit in range(_VISITS):  # These visits did lead to a match.
            visits[stride, visit] = DEAD
    return rule, stop


def _passed_before(visits: np.ndarray, state: int) -> bool:
    """Note a visit. An earlier one in this state found no match, so neither can this one.

    That keeps the scan linear (Reps, "Maximal-munch" tokenization in linear time, 1998).
    """
    for visit in range(len(visits)):
        if visits[visit] == state:
            return True
        if visits[visit] == DEAD:
            visits[visit] = state
            break
    return False


def _intern(words: _Words, found: int, slots: int, token: np.ndarray, rule: int) -> int:
    """The token's id. A new token is stored, and gets the id `found`, or else `_FULL`."""
    code = rule
    for at in range(len(token)):
        code = (code * 1_000_003 + _unit(token, at)) & 0xFFFF_FFFF
    code = (code * 0x61C8_8647 >> 24) & 0xFFFF_FFFF
    slot = code & (slots - 1)
    while words.slots[slot] >= 0:
        word = int(words.slots[slot])
        start = words.starts[word]
        if words.rules[word] == rule and words.starts[word + 1] - start == len(token) + 1:
            same = 0
            while same < len(token) and _unit(words.units, start + same) == _unit(token, same):
                same += 1
            if same == len(token):
                return word
        slot = (slot + 1) & (slots - 1)
    start = words.starts[found]
    if found == len(words.rules) or start + len(token) >= len(words.units):
        return _FULL
    for unit in range(len(token)):
        words.units[start + unit] = token[unit]
    words.units[start + len(token)] = _NEWLINE
    words.starts[found + 1] = start + len(token) + 1
    words.slots[slot], words.rules[found], words.hashes[found] = found, rule, code
    return found


def _rehash(words: _Words, found: int, slots: int) -> None:
    for slot in range(slots):
        words.slots[slot] = -1
    for word in range(found):
        slot = words.hashes[word] & (slots - 1)
        while words.slots[slot] >= 0:
            slot = (slot + 1) & (slots - 1)
        words.slots[slot] = word
