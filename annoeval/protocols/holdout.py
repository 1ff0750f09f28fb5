"""Hold out a seeded share of an image's tags, or of a user's posts."""

from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from typing import TypeVar

from annoeval.datasets.seeded import draw
from annoeval.errors import InputError, option_name

Item = TypeVar("Item")


@lru_cache
def portion(share: float, count: int) -> int:
    """Rounded half up, with the share read as the decimal that was typed."""
    return int(Fraction(str(share)) * count + Fraction(1, 2))


def hold_out(times: Mapping[Item, float], share: float, seed: int, owner: object) -> set[Item]:
    """The latest share of an owner's items: at least one, never all. The seed breaks ties."""
    order = sorted(times, key=lambda item: (-times[item], draw(seed, f"{owner}:{item}")))
    return set(order[: min(max(portion(share, len(order)), 1), len(order) - 1)])


def check_share(share: float, name: str) -> None:
    if not 0 < share < 1:
        raise InputError(
            f"{option_name(name)} is a share between 0 and 1, such as 0.4, not {share:g}"
        )
