"""Name the rows and columns of a matrix that came without names."""

from collections.abc import Sequence

from annoeval.errors import InputError, option, option_name, options, some
from annoeval.io.matrix import named
from annoeval.io.tag_columns import SCHEMAS, ambiguous_lists
from annoeval.records import ImageId, TagMatrix, Tags, is_bare
from annoeval.sources import Tag


def name_matrices(
    predicted: Tags,
    truth: Tags,
    images: list[ImageId] | None,
    tags: list[Tag] | None,
    first_tag: int | None = None,
) -> tuple[Tags, Tags]:
    """Give unnamed rows and columns the user's names, or else the other side's."""
    check_unambiguous(predicted, truth, "prediction")
    check_unambiguous(truth, predicted, "truth")
    sides = [predicted, truth]
    if images is not None and not (predicted.positional or truth.positional):
        raise InputError(
            f"{option_name('images')} names the rows of a matrix, but both sides have ids already"
        )
    predicted, truth = (
        named(side, images if side.positional else None, tags if is_bare(side) else None)
        for side in sides
    )
    if is_bare(predicted) and is_bare(truth):
        shapes = [(len(side), len(side.vocabulary)) for side in sides]
        by_position = predicted.positional or truth.positional
        if shapes[0][1] != shapes[1][1] or (by_position and shapes[0] != shapes[1]):
            flipped = shapes[0] == shapes[1][::-1]
            raise InputError(
                f"{predicted.source} has the shape {shapes[0]} and {truth.source} has {shapes[1]}. "
                + (f"One is transposed (see {option('transpose')}): " if flipped else "")
                + "both must be images x tags"
            )
        predicted, truth = _numbered(predicted, first_tag), _numbered(truth, first_tag)
    elif is_bare(predicted):
        predicted = _name_columns(predicted, truth, first_tag)
    elif is_bare(truth):
        truth = _name_columns(truth, predicted, first_tag)
        if is_bare(truth) and isinstance(predicted, TagMatrix):  # Its numbers may be in any order.
            truth = named(truth, None, truth.vocabulary)
    return predicted, truth


def check_unambiguous(side: Tags, other: Tags, role: str) -> None:
    """Only a sure matrix on the other side settles that nested whole numbers are one too."""
    unsettled = other.maybe_lists if isinstance(other, TagMatrix) else not is_bare(other)
    if isinstance(side, TagMatrix) and side.maybe_lists and unsettled:
        raise InputError(ambiguous_lists(side.source, SCHEMAS[role]))


def _name_columns(unnamed: Tags, other: Tags, first_tag: int | None) -> Tags:
    width = len(unnamed.vocabulary)
    numbers = [] if other.split else _numbers(other.vocabulary)
    starts = [first for first in (0, 1) if numbers and all(0 <= n - first < width for n in numbers)]
    if first_tag in starts or (first_tag is None and starts == [0]) or not other.vocabulary:
        return _numbered(unnamed, first_tag)
    is_table = isinstance(other, TagMatrix)
    if other.split or (is_table and (len(other.vocabulary) == width or not starts)):
        return named(unnamed, None, other.vocabulary)
    if starts == [0, 1]:
        raise InputError(
            f"the tag numbers in {other.source} run from {min(numbers)} to {max(numbers)}, so they "
            f"may count the {width:,} columns of {unnamed.source} from 0 or from 1. Pass "
            f"{options('first-tag', starts)}, or list the columns' tags with {option_name('tags')}"
        )
    numbered = f", or pass {option('first-tag', starts[0])} to number them" if starts else ""
    raise InputError(
        f"the {width:,} columns of {unnamed.source} have no names, and {other.source} has tags "
        f"such as {some(other.vocabulary, 3)}. List the columns' tags with {option_name('tags')}"
        + numbered
    )


def _numbers(tags: Sequence[Tag]) -> list[int]:
    """The tags as numbers, if all are plain whole numbers."""
    texts = list(map(str, tags))
    plain = all(text.isdecimal() and len(text) < 19 and text == str(int(text)) for text in texts)
    return list(map(int, texts)) if plain else []


def _numbered(unnamed: Tags, first_tag: int | None) -> Tags:
    """A matrix without names counts its columns from 0."""
    from_one = range(1, len(unnamed.vocabulary) + 1)
    return named(unnamed, None, from_one) if first_tag == 1 else unnamed
