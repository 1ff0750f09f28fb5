"""The predictions or the references, spread over the workers, and how they are paired.

Workers keep the rows and send the driver only their ids. The driver numbers and matches those as
one process does, and tells each row which part it goes to.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Any, NamedTuple, TypeVar

import numpy as np

from annoeval.cluster.jobs import Jobs, Parts, members_of
from annoeval.cluster.pieces import NoRows, Piece, as_paths
from annoeval.errors import InputError, option
from annoeval.io import gather, tag_matrices
from annoeval.io.choices import Choices
from annoeval.io.files import same_source
from annoeval.ragged import offsets_of
from annoeval.records import Annotations, Ids, TagMatrix

Rows = Annotations | TagMatrix


class Shard(NamedTuple):
    """One side of a piece, as the ordinary reader gives it. Ids may repeat."""

    rows: Rows
    adds: bool = False  # An image has what all its rows hold. If not, those must be alike.


Read = Callable[[Piece], list[Shard]]  # A shard for each side that the piece holds.
Mail = list[tuple[int, Shard]]  # The rows that a part is sent, each with the number of its file.


class _Brief(NamedTuple):
    """What the driver is told of a shard."""

    file: int
    ids: Annotations  # With no annotations.
    example: Shard  # Of one row.


class Share(NamedTuple):
    """The images of one side that go to one part."""

    numbers: np.ndarray
    names: dict[str, Any]  # Their ids and aliases.
    example: Shard

    def gathered(self, mail: Mail) -> Any:
        """Their record. As in one process, rows are merged within each file, then across files."""
        files = [self.example.rows]  # It gives the part the form of the whole, even with no mail.
        for _, own in groupby(mail, lambda message: message[0]):
            shards = [shard for _, shard in own]
            rows = _stacked([shard.rows for shard in shards], shards[0].rows.source)
            files.append(_by_image(rows, shards[0].adds))
        rows = _stacked(files, self.example.rows.source)
        numbers = np.array(rows.aliases[0])
        order = np.argsort(numbers, kind="stable")[1:]  # The example's number is -1.
        ids = [self.names["ids"][at] for at in self.numbers.searchsorted(numbers[order]).tolist()]
        rows = replace(take(rows, order), ids=ids, aliases=())
        return replace(_by_image(rows, self.example.adds), **self.names)


@dataclass(frozen=True, eq=False)
class Side:
    jobs: Jobs
    shards: Parts  # Lists, in which ours is `at`.
    at: int
    files: list[int]  # For each shard.
    numbers: list[np.ndarray]  # For each shard, the image of each row.
    images: Ids
    example: Shard  # One row, in the columns and number types of all shards together.

    def divided(self, owners: np.ndarray, count: int) -> tuple[list[Share], Parts]:
        """For each part, the images that it owns and their rows. Those of owner -1 go nowhere."""
        routes = [owners[numbers] for numbers in self.numbers]
        columns = self.shards, self.files, self.numbers, routes
        mail = self.jobs.shuffle(_send, *columns, to=count, count=count, at=self.at)
        return list(map(self._share, members_of(owners, count))), mail

    def _share(self, numbers: np.ndarray) -> Share:
        found = self.images.images_at(numbers)
        return Share(numbers, {"ids": found["ids"], "aliases": found["aliases"]}, self.example)


S = TypeVar("S", bound=Side)


def read_pair(
    read: Callable[..., list[S]], predictions: object, expected: object, role: str, choices: Choices
) -> tuple[S, S]:
    """`read` takes a source, the choices and the roles to find there. `role` is `expected`'s."""
    predictions, expected = as_paths(predictions), as_paths(expected)
    is_one_table = expected is None or same_source(predictions, expected)
    if expected is None:
        ours, theirs = read(predictions, choices, "prediction", role)
    else:
        (ours,) = read(predictions, choices, "prediction")
        beside = choices.beside(ours.images.reading) if is_one_table else choices
        (theirs,) = read(expected, beside, role)
    if is_one_table:
        gather.check_two_sides(ours.images, theirs.images, role)
    return ours, theirs


def read_pieces(jobs: Jobs, pieces: list[Piece], read: Read, source: str) -> list[Side]:
    """A side for each shard that `read` finds in a piece."""
    shards, told = jobs.map_and_ask(_read, pieces, doing="reading", read=read)
    filled = [at for at, briefs in enumerate(told) if not isinstance(briefs, str)]
    if not filled:
        raise InputError(next(filter(None, reversed(told)), f"{source} is empty: it has no images"))
    kept, by_side = [shards[at] for at in filled], zip(*(told[at] for at in filled), strict=True)
    return [_side(jobs, kept, at, briefs, source) for at, briefs in enumerate(by_side)]


def side_of(jobs: Jobs, record: Rows) -> Side:
    """For a record that the driver has read."""
    shards = [Shard(record)]
    return _side(jobs, jobs.map(list, [shards]), 0, [_brief(0, *shards)], record.source)


def divide(predicted: Side, expected: Side, count: int | None) -> tuple[list[Share], Parts]:
    """The expected images, in about `count` parts of consecutive ones."""
    images = len(expected.images)
    count = min(count or expected.jobs.parts_for(predicted.shards, expected.shards), images)
    return expected.divided(np.arange(images) * count // images, count)


def paired(
    predicted: Side, positions: np.ndarray, expected: list[Share]
) -> tuple[list[Share], Parts, list[np.ndarray]]:
    """The predictions divided as the expected images are, and the `positions` within each part.

    Predictions for other images are dealt out too, since one process checks them.
    """
    if np.bincount(positions[positions >= 0]).max(initial=0) > 1:
        raise InputError(
            f"a prediction in {predicted.images.source} fits two images whose ids differ only in "
            "type, such as 42 and '42'. On a cluster, spell each image's id alike everywhere"
        )
    wanted = [positions[share.numbers] for share in expected]
    owners = np.arange(len(predicted.images)) % len(expected)
    for part, own in enumerate(wanted):
        owners[own[own >= 0]] = part
    shares, mail = predicted.divided(owners, len(expected))
    rows = [
        np.where(own >= 0, share.numbers.searchsorted(own), -1)
        for share, own in zip(shares, wanted, strict=True)
    ]
    return shares, mail, rows


def take(rows: Rows, images: np.ndarray) -> Any:
    if isinstance(rows, TagMatrix):
        return replace(rows, **rows.images_at(images), values=rows.values[images])
    return rows.take(images)


def _read(piece: Piece, read: Read) -> tuple[list[Shard], list[_Brief] | str]:
    try:
        shards = read(piece)
    except NoRows as why:
        return [], str(why)
    return shards, [_brief(piece.file, shard) for shard in shards]


def _brief(file: int, shard: Shard) -> _Brief:
    rows = shard.rows
    if not len(rows):
        raise InputError(f"{rows.source} holds no annotations")
    ids = Annotations(**rows.as_ids(), offsets=np.zeros(len(rows) + 1, np.int64))
    return _Brief(file, replace(ids, columns={}), Shard(_fullest(rows), shard.adds))


def _fullest(rows: Rows) -> Rows:
    """The row that best shows what kind of cells they have."""
    row = 0 if isinstance(rows, TagMatrix) else np.diff(rows.offsets).argmax()
    return take(rows, np.array([row]))


def _side(jobs: Jobs, shards: Parts, at: int, briefs: Sequence[_Brief], source: str) -> Side:
    files = [_file_ids(list(own)) for _, own in groupby(briefs, lambda brief: brief.file)]
    rows = gather.concatenated(files, source)
    images = gather.by_image(rows, adds=True)
    numbers = np.split(gather.places(rows.ids, images.ids), offsets_of(b.ids for b in briefs)[1:-1])
    examples = [brief.example.rows for brief in briefs]
    if len(set(map(type, examples))) > 1:
        raise InputError(f"{source}: some of these files are matrices and some are lists")
    example = replace(_fullest(_stacked(examples, source)), aliases=[[-1]], notes=())
    adds = all(brief.example.adds for brief in briefs)
    of_shards = [brief.file for brief in briefs]
    return Side(jobs, shards, at, of_shards, numbers, Ids(**images.as_ids()), Shard(example, adds))


def _file_ids(briefs: list[_Brief]) -> Annotations:
    """The pieces of a file, which must have been read in one way, as one."""
    ids = _stacked([brief.ids for brief in briefs], briefs[0].ids.source)
    if ids.reading is None:
        return ids
    readings = [brief.ids.reading for brief in briefs if brief.ids.reading]
    forms = {repr(reading._replace(unused=(), sought={})) for reading in readings}
    if len(forms) > 1 or len({brief.example.adds for brief in briefs}) > 1:
        raise InputError(
            f"{ids.source}: its rows differ in their fields, or in what separates tags. Make them "
            f"alike, or give each tag a row and pass {option('separator', 'none')}"
        )
    unused = dict.fromkeys(name for reading in readings for name in reading.unused)
    return replace(ids, reading=ids.reading._replace(unused=list(unused)))


def _stacked(parts: Sequence[Any], source: str) -> Any:
    """One after the other, with their ids as they are: only the driver may equate spellings."""
    stack = tag_matrices.stacked if isinstance(parts[0], TagMatrix) else gather.concatenated
    whole = stack([replace(part, positional=True) for part in parts], source)
    if parts[0].positional:
        return whole
    return replace(whole, ids=list(chain(*(part.ids for part in parts))), positional=False)


def _by_image(rows: Rows, adds: bool) -> Any:
    if isinstance(rows, TagMatrix):
        return tag_matrices.stacked([rows], rows.source)
    return gather.by_image(rows, adds=adds)


def _send(
    shards: list[Shard], file: int, numbers: np.ndarray, owners: np.ndarray, count: int, at: int
) -> Iterator[tuple[int, tuple[int, Shard]]]:
    """Each row travels with its image's number as its one alias."""
    rows, adds = shards[at]
    images = numbers.tolist()
    ids = images if rows.positional else rows.ids
    rows = replace(rows, ids=ids, aliases=[images], notes=(), questions={})
    for part, chosen in enumerate(members_of(owners, count)):
        if len(chosen):
            yield part, (file, Shard(take(rows, chosen), adds))
