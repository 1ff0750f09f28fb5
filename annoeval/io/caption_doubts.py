"""Refuse captions whose only reading the other columns, or the texts, make doubtful."""

import re
from collections.abc import Iterable, Mapping
from itertools import compress, pairwise

from annoeval.errors import InputError, option, some
from annoeval.io import names
from annoeval.io.caption_cells import PREDICTION, texts_in
from annoeval.io.cells import are_plain_words, has_repeats, is_blank, never_repeats
from annoeval.io.choices import NO_SEPARATOR, Choices, as_typed
from annoeval.io.printed import unprinted
from annoeval.io.schema import Columns, Role
from annoeval.io.table import Table, plain_name, plain_names
from annoeval.records import Captions, Ids

_SENTENCES = frozenset({"text", "list of text", "record", "list of record"})
_LISTS = frozenset({"list of text", "list of word"})
_WORDS = frozenset({"word", "list of word"})
# What people join references with. Sentences seldom hold the first kind, and often the second.
_RARE_JOINS = ("|||", "||", "|", "&&", "<sep>", "[SEP]", "###", " ## ", ".,", "\t")
_COMMON_JOINS = ("\n", ";", " / ")
_ABBREVIATION = r"(\b[A-Z]\w*|\.\w|\betc)\.(?=, )"  # `D.C., ` ends no sentence.
_DEEPEST = 5  # A record that lies deeper is offered whole.


def check_rivals(columns: Columns, role: Role) -> None:
    """Refuse where a name says too little, and another column could hold the captions too."""
    chosen, table = columns[role.name], columns.table
    if not (unknown := columns.rivals(role)):
        return
    alike = _SENTENCES if columns.kinds(*chosen) & _SENTENCES else _SENTENCES | _WORDS

    def is_alike(name: str) -> bool:
        kinds = columns.kinds(name)
        if kinds == {"word"} and role is PREDICTION and never_repeats(table[name]):
            return are_plain_words(table[name]) or "word" in alike
        # Lists that also hold single words are tags or tokens.
        return bool(kinds & alike) and kinds & _LISTS <= alike

    others = [path for name in unknown for path in _leaves(table, name)]
    rivals = list(filter(is_alike, others))
    if role.adds:
        rivals = [name for name in rivals if not _only_repeats(table, name, chosen, role)]
    if rivals:
        raise columns.rivalry(role, chosen, rivals)


def _only_repeats(table: Table, name: str, chosen: list[str], role: Role) -> bool:
    """TextCaps has one of a row's references in a column of its own too."""
    texts, offsets = texts_in(table, chosen, role)
    rows = zip(table[name], pairwise(offsets.tolist()), strict=True)
    return all(type(cell) is str and cell in texts[start:stop] for cell, (start, stop) in rows)


def _leaves(table: Table, name: str) -> list[str]:
    """The column itself or, if it holds records, the paths to their fields."""
    first = next((cell for cell in table.stored(name) if not is_blank(cell)), None)
    if isinstance(first, str):
        first = unprinted(first)
    if isinstance(first, list) and first:
        first = first[0]
    if not isinstance(first, Mapping) or name.count(".") >= _DEEPEST:
        return [name]
    harmless = plain_names(names.HARMLESS + names.IDS)
    paths = [f"{name}.{key}" for key in first if plain_name(str(key)) not in harmless]
    return [leaf for path in paths for leaf in _leaves(table, path)]


def check_unjoined(references: Captions, field: str) -> None:
    """Refuse a lone reference for each image that may be several in one cell."""
    if len(references.texts) > len(references) or has_repeats(references.ids):
        return
    texts = [text.strip() for text in references.texts]
    if are_bracketed(texts) and all(", " in text for text in texts):
        raise InputError(
            f"{references.source}: cannot tell where the references in {some(texts[:1])} end. If "
            f"every comma ends one, pass {option('separator', ', ')}; if each cell is one, pass "
            f"{option('separator', NO_SEPARATOR)}"
        )
    texts = [re.sub(_ABBREVIATION, r"\1", text) if ".," in text else text for text in texts]
    whole, plural = "".join(texts), plain_name(field).endswith("s")
    for mark in (mark for mark in _RARE_JOINS + _COMMON_JOINS if mark in whole):
        counts = [text.count(mark) for text in texts]
        share = sum(map(bool, counts)) / len(texts)
        if mark in _RARE_JOINS:
            likely = plural or share > 0.1
        else:
            likely = share > 0.5 if plural else len(texts) > 1 and len(set(counts)) == 1
        if likely:
            example = next(compress(references.texts, counts))
            raise InputError(
                f"{references.source}: {some([example])} may be several references. Pass "
                f"{option('separator', as_typed(mark))} to split them, or else "
                f"{option('separator', NO_SEPARATOR)}"
            )


def are_bracketed(texts: Iterable[str]) -> bool:
    """As a list is printed without quotes."""
    return all(text[:1] == "[" and text[-1:] == "]" for text in map(str.strip, texts))


def is_uniform(references: Captions) -> bool:
    first = references.row(0)
    return all(references.row(image) == first for image in range(1, len(references)))


def refuse_uniform(references: Ids, text: str, choices: Choices) -> None:
    """One reference for every image is a prompt or a placeholder, unless the user insists."""
    insists = choices.training or choices.reference_layout or "reference" in choices.fields
    if references.reading is None or insists:
        return
    fields = references.reading.fields.get("reference")
    same = option("reference-layout", references.reading.layout)
    if fields:
        same = option("reference-field", ",".join(fields))
    raise InputError(
        f"{references.source}: every image has the same reference, {some([text])}. Name the right "
        f"field with {option('reference-field', 'NAME')}, or if this is meant, pass {same}"
    )
