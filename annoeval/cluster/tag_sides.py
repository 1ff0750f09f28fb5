"""Predicted or true tags on the workers, with one vocabulary for all parts."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from annoeval.cluster.jobs import Jobs, Parts
from annoeval.cluster.pieces import Piece, pieces_of
from annoeval.cluster.sides import Mail, Shard, Share, Side, read_pair, read_pieces, side_of, take
from annoeval.io import tags as reading
from annoeval.io.choices import Choices
from annoeval.io.matrix import array_files, from_arrays, read_arrays
from annoeval.io.read import Reader
from annoeval.io.tag_columns import SCHEMAS, part_of
from annoeval.io.tag_lists import TagRows, numbered
from annoeval.io.tags import check_number_fields, check_split
from annoeval.notes import Note
from annoeval.ragged import row_numbers
from annoeval.records import Ids, TagLists, TagMatrix, Tags, is_bare

_HEAD = 1000  # The checks on a whole matrix read no more rows than this.

Tag = str | int
# Where a tag first stands: its image, its rank there, its shard and its position in that.
First = tuple[int, float, int, int]


@dataclass(frozen=True, eq=False)
class TagSide(Side):
    outline: Tags  # It has all ids and the vocabulary, but of a matrix only the first rows.

    @property
    def one_image(self) -> Tags:
        """The outline, small enough to send to every worker."""
        first = take(self.outline, np.arange(1))
        return replace(first, positional=self.outline.positional)

    @property
    def has_lone_tags(self) -> bool:
        """Each image has one row, and the first of them holds one tag that nothing split."""
        first, reading = self.example.rows, self.outline.reading
        if not isinstance(first, TagRows) or not reading or reading.separator:
            return False
        rows = sum(map(len, self.numbers))
        return first.scores is None and len(first.tags) == 1 and rows == len(self.outline)

    def named(self, outline: Tags) -> "TagSide":
        """Once a matrix's rows and columns have their names."""
        return replace(self, images=Ids(**outline.as_ids()), outline=outline)

    def finished(self, shares: list[Share], mail: Parts) -> tuple[Parts, tuple[str, ...]]:
        """Each part's record, and the side's notes."""
        jobs, example, last = self.jobs, self.example.rows, None
        if isinstance(example, TagRows) and example.ranked:
            tied, ranks = zip(*jobs.ask(_ties, shares, mail), strict=True)
            last = max(ranks) if any(tied) else None
        records, repeats = jobs.map_and_ask(
            _finish, shares, mail, doing="pairing", outline=self.one_image, last_rank=last
        )
        note = Note("repeated-tags", source=self.outline.source, count=sum(repeats))
        return records, (*self.outline.notes, *([note] if any(repeats) else []))


def read_sides(
    jobs: Jobs, predictions: object, truth: object, transpose: bool, choices: Choices
) -> tuple[TagSide, TagSide]:
    """As `io.tags.read_tag_pair`."""
    read = partial(_read, jobs, transpose)
    ours, theirs = read_pair(read, predictions, truth, "truth", choices)
    check_number_fields(ours.outline, theirs.outline, choices)
    if not choices.separator:
        lone = [side.outline for side in (ours, theirs) if side.has_lone_tags]
        check_split([ours.outline, theirs.outline], lone)
    return ours, theirs


def _read(
    jobs: Jobs, transpose: bool, source: object, choices: Choices, *roles: str
) -> list[TagSide]:
    reader = Reader(SCHEMAS[roles[0]], choices)
    transpose = transpose and roles == ("prediction",)
    if not transpose and (pieces := pieces_of(jobs, source, reader)):
        read = partial(_read_piece, roles=roles, choices=choices)
        sides = read_pieces(jobs, pieces, read, reader.name(source))
        return [TagSide(**vars(side), outline=_outline(side)) for side in sides]
    if len(roles) > 1:
        records = [*reading.read_tag_pair(source, None, choices=choices)]
    else:
        records = [reading.read_tags(source, roles[0], transpose, choices)]
    return [TagSide(**vars(side_of(jobs, record)), outline=record) for record in records]


def _read_piece(piece: Piece, roles: tuple[str, ...], choices: Choices) -> list[Shard]:
    schemas = [SCHEMAS[role] for role in roles]
    if isinstance(piece.path, Path) and array_files(piece.path):
        if len(roles) > 1:
            raise reading.no_truth(piece.source)
        arrays = read_arrays(piece.path, piece.pick)
        matrix = from_arrays(arrays, piece.source, roles[0], False, piece.pick)
        return [Shard(reading.as_read(matrix, piece.source))]
    table = piece.table(Reader(schemas[0], choices))
    if len(roles) > 1 and not table.header:
        raise reading.no_truth(piece.source)
    parts = [part_of(table, schemas[0], choices, piece.span is None)]
    beside = choices.beside(parts[0].reading)
    parts += [part_of(table, schema, beside, piece.span is None) for schema in schemas[1:]]
    return [Shard(_shared(p), p.adds) if isinstance(p, TagRows) else Shard(p) for p in parts]


def _shared(rows: TagRows) -> TagRows:
    """With one object for each tag, which a pickle then holds only once."""
    known: dict[Tag, Tag] = {}
    return replace(rows, tags=list(map(known.setdefault, rows.tags, rows.tags)))


def _outline(side: Side) -> Tags:
    example, images = side.example.rows, side.images
    whole: Ids
    if isinstance(example, TagMatrix):
        head = side.divided(np.where(np.arange(len(images)) < _HEAD, 0, -1), 1)
        whole = replace(side.jobs.ask(Share.gathered, *head)[0], **images.as_ids())
    elif isinstance(example, TagRows):  # As if the first image had every tag.
        tags = _tags_in_order(side)
        offsets = np.append(0, np.full(len(images), len(tags)))
        whole = replace(example, **images.as_ids(), tags=tags, offsets=offsets, scores=None)
    else:
        offsets = np.zeros(len(images) + 1, np.int64)
        whole = replace(example, **images.as_ids(), offsets=offsets)
    return replace(reading.finished([whole], images.source), notes=images.notes)


def _tags_in_order(side: Side) -> list[Tag]:
    """By their first place in one process's record, on which `ties=first` depends."""
    firsts: dict[Tag, First] = {}
    told = side.jobs.map(_firsts, side.shards, side.numbers, range(len(side.shards)), at=side.at)
    for found in side.jobs.each(told):
        firsts |= {tag: min(first, firsts.get(tag, first)) for tag, first in found.items()}
    return sorted(firsts, key=firsts.__getitem__)


def _firsts(shards: list[Shard], numbers: np.ndarray, shard: int, at: int) -> dict[Tag, First]:
    rows = shards[at].rows
    assert isinstance(rows, TagRows)
    images = numbers[row_numbers(rows.offsets)]
    ranks = rows.scores if rows.ranked and rows.scores is not None else np.zeros(len(images))
    backwards = np.lexsort((ranks, images))[::-1].tolist()
    cells = dict(zip(map(rows.tags.__getitem__, backwards), backwards, strict=True))
    return {tag: (int(images[at]), float(ranks[at]), shard, at) for tag, at in cells.items()}


def _ties(share: Share, mail: Mail) -> tuple[bool, float]:
    """Whether two tags of an image share a rank, and the last rank."""
    rows = share.gathered(mail)
    last = -np.inf if rows.scores is None else rows.scores.max(initial=0)
    return numbered(rows).values is not None, last


def _finish(share: Share, mail: Mail, outline: Tags, last_rank: float | None) -> tuple[Tags, int]:
    """Also how many repeats were dropped. A tie in any part makes scores of the ranks in all."""
    rows = replace(share.gathered(mail), positional=outline.positional)
    if isinstance(rows, TagMatrix) and not len(rows):
        return outline, 0  # A matrix needs a row, though no image of this part refers to it.
    if not isinstance(rows, TagRows):
        return replace(rows, vocabulary=outline.vocabulary), 0
    if last_rank is not None and rows.scores is not None:
        rows = replace(rows, ranked=False, scores=last_rank + 1 - rows.scores)
    record: TagLists = numbered(rows)
    indices = record.indices
    if not is_bare(record):
        columns = {str(tag): column for column, tag in enumerate(outline.vocabulary)}
        indices = np.array([columns[str(tag)] for tag in record.vocabulary], np.int32)[indices]
    repeats = len(rows.tags) - len(indices)
    return replace(record, vocabulary=outline.vocabulary, indices=indices), repeats
