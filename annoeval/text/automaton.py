"""Turn a table of regular expressions into one deterministic automaton over UTF-16 units."""

import sys
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

if sys.version_info >= (3, 11):
    from re import _parser as sre_parse  # type: ignore[attr-defined]
else:
    import sre_parse

_UNITS = 0x10000
DEAD, START = 0, 1


class Automaton(NamedTuple):
    """All arrays are uint16."""

    classes: np.ndarray  # Per unit: its row in `moves`.
    moves: np.ndarray  # Per class and state: the next state. A scan is quicker in this order.
    accepts: np.ndarray  # Per state: 1 + the first rule that matches here, or 0.
    heads: np.ndarray  # Per rule with a context: the start state of its token alone. Else DEAD.


class _Part(NamedTuple):
    """A piece of an expression. Sets of positions are bit masks."""

    optional: bool
    first: int
    last: int


_EMPTY = _Part(True, 0, 0)


class _Positions:
    """Glushkov's construction: one position per character that an expression names."""

    def __init__(self) -> None:
        self.follow: list[int] = []
        self.by_set: dict[tuple[Any, ...], int] = {}

    def parse(self, pattern: str) -> _Part:
        return self._sequence(sre_parse.parse(pattern))

    def join(self, left: _Part, right: _Part) -> _Part:
        for position in _bits(left.last):
            self.follow[position] |= right.first
        return _Part(
            left.optional and right.optional,
            left.first | (right.first if left.optional else 0),
            right.last | (left.last if right.optional else 0),
        )

    def _sequence(self, items: Any) -> _Part:
        return reduce(self.join, (self._item(kind.name, value) for kind, value in items), _EMPTY)

    def _item(self, kind: str, value: Any) -> _Part:
        if kind == "SUBPATTERN":
            return self._sequence(value[-1])
        if kind == "BRANCH":
            options = zip(*map(self._sequence, value[1]), strict=True)
            return _Part(*(reduce(or_, field) for field in options))
        if kind == "MAX_REPEAT":
            least, most, body = value
            endless = most > _UNITS
            copies = [self._sequence(body) for _ in range(max(least, 1) if endless else most)]
            if endless:
                self.join(copies[-1], copies[-1])
            copies[least:] = [copy._replace(optional=True) for copy in copies[least:]]
            return reduce(self.join, copies)
        members = tuple((k.name, v) for k, v in value) if kind == "IN" else ((kind, value),)
        position = 1 << len(self.follow)
        self.follow.append(0)
        self.by_set[members] = self.by_set.get(members, 0) | position
        return _Part(False, position, position)


def _bits(mask: int) -> Iterator[int]:
    while mask:
        top = mask.bit_length() - 1
        yield top
        mask ^= 1 << top


def _units(members: tuple[Any, ...]) -> np.ndarray:
    inside = np.zeros(_UNITS, bool)
    for kind, value in members:
        if kind != "NEGATE":
            low, high = value if kind == "RANGE" else (value, value)
            inside[low : high + 1] = True
    return ~inside if members[0][0] in ("NEGATE", "NOT_LITERAL") else inside


def build(rules: Sequence[tuple[str, str]]) -> Automaton:
    """Each rule is a token and the context that must follow it, which may be "".

    Expressions may use literals, [classes] without shorthands, groups, `|` and greedy repeats.
    """
    positions = _Positions()
    whole = [positions.join(positions.parse(token), positions.parse(c)) for token, c in rules]
    alone = [positions.parse(token) if context else _EMPTY for token, context in rules]
    final = {
        position: number
        for number, parts in enumerate(zip(whole, alone, strict=True), 1)
        for position in _bits(parts[0].last | parts[1].last)
    }

    # Units that belong to the same sets share a class.
    member = np.stack([_units(members) for members in positions.by_set], axis=1)
    packed = np.packbits(member, axis=1)
    rows = packed.view(f"V{packed.shape[1]}").ravel()
    _, samples, classes = np.unique(rows, return_index=True, return_inverse=True)
    masks = list(positions.by_set.values())
    columns = [sum(masks[i] for i in np.flatnonzero(member[unit])) for unit in samples]

    # A state is the positions that may come next, and the rule that it accepts.
    states = [(0, 0), (reduce(or_, (part.first for part in whole)), 0)]
    states += [(part.first, 0) for part in alone if part.first]
    numbers = {state: number for number, state in enumerate(states)}

    @cache
    def state_after(matched: int) -> int:
        bits = list(_bits(matched))
        state = (
            reduce(or_, (positions.follow[bit] for bit in bits), 0),
            min((final[bit] for bit in bits if bit in final), default=0),
        )
        if state not in numbers:
            numbers[state] = len(states)
            states.append(state)
        return numbers[state]

    moves = [[state_after(ahead & column) for column in columns] for ahead, _ in states]
    accepts = [rule for _, rule in states]
    heads = [numbers[part.first, 0] for part in alone]
    tables = classes, np.transpose(moves), accepts, heads
    return Automaton(*(np.array(table, np.uint16, order="C") for table in tables))
