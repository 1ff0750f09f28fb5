"""The true tags of a record, for work that does not score it."""

from dataclasses import replace

from annoeval.options import TagOptions
from annoeval.records import TagMatrix, Tags, is_bare
from annoeval.sources import Tag
from annoeval.tags.entries import Entries
from annoeval.tags.labels import LabelRules
from annoeval.tags.unnamed import name_matrices


def true_cells(record: Tags, options: TagOptions | None = None) -> Entries:
    """Its true labels by the scorer's `ignore` and `graded`. Without `options`, all above 0."""
    name_matrices(record, record, None, None)  # It refuses lists that could as well be a matrix.
    if options is None:
        return LabelRules().read(record).true
    rules = LabelRules.of(record, options)
    labels = rules.read(record)
    rules.check_true(labels.used, record.source)
    return labels.true


def tag_sets(record: Tags, options: TagOptions | None = None) -> list[set[Tag]]:
    """Each image's true tags."""
    true = true_cells(record, options)
    tags: list[set[Tag]] = [set() for _ in record.ids]
    for row, column in zip(true.rows.tolist(), true.columns.tolist(), strict=True):
        tags[row].add(record.vocabulary[column])
    return tags


def with_vocabulary_of(truth: Tags, other: Tags) -> Tags:
    """The truth, with the other's tags in its vocabulary too, so that they are known as spelled."""
    if isinstance(truth, TagMatrix) or is_bare(truth) or is_bare(other):
        return truth
    known = set(map(str, truth.vocabulary))
    more = [tag for tag in other.vocabulary if str(tag) not in known]
    return replace(truth, vocabulary=[*truth.vocabulary, *more])
