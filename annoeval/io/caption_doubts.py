"""Values that cast doubt on how a table of captions was read. Each refusal names a way on."""

import re
from collections.abc import Iterable, Mapping
from itertools import compress, groupby, pairwise

from annoeval.errors import InputError, option, options, some
from annoeval.io.cells import has_repeats, most
from annoeval.io.choices import BY_ROW, NO_SEPARATOR, as_typed, unclear
from annoeval.io.printed import unprinted
from annoeval.io.schema import Columns
from annoeval.records import Captions

# What people join references with. Sentences seldom hold the first kind, and often the second.
_RARE_JOINS = ("|||", "||", "|", "&&", "<sep>", "[SEP]", "###", " ## ", ".,", "\t")
_COMMON_JOINS = ("\n", ";", " / ")
_ABBREVIATION = r"(\b[A-Z]\w*|\.\w|\betc)\.(?=, )"  # `D.C., ` ends no sentence.
_SAMPLE = 100  # Rows.
_LONGEST_WORD = 6  # Most words are no longer, and most captions without spaces are.
_FEWEST_WORDS = 4
_FEWEST_RUNS = 5


def check_unjoined(references: Captions, plural: bool) -> None:
    """Refuse a lone reference for each image that may be several in one cell."""

    def doubt(example: str, mark: str) -> InputError:
        split = f"{option('separator', as_typed(mark))} if that ends each"
        seen = f"{some([example])} may be several references"
        return unclear(references.source, seen, split, f"else {option('separator', NO_SEPARATOR)}")

    texts = [text.strip() for text in references.texts]
    if texts and are_bracketed(texts) and all(", " in text for text in texts):
        raise doubt(texts[0], ", ")
    texts = [re.sub(_ABBREVIATION, r"\1", text) if ".," in text else text for text in texts]
    for mark in filter("".join(texts).__contains__, _RARE_JOINS + _COMMON_JOINS):
        counts = [text.count(mark) for text in texts]
        share = sum(map(bool, counts)) / len(texts)
        if mark in _RARE_JOINS:
            likely = plural or share > 0.1
        else:
            likely = share > 0.5 if plural else len(texts) > 1 and len(set(counts)) == 1
        if likely:
            raise doubt(next(compress(references.texts, counts)), mark)


def are_bracketed(texts: Iterable[str]) -> bool:
    """As a list is printed without quotes."""
    return all(text[:1] == "[" and text[-1:] == "]" for text in map(str.strip, texts))


def check_not_words(references: Captions) -> None:
    """Refuse a list of references that may be the words of one."""
    spans = pairwise(references.offsets[: _SAMPLE + 1].tolist())
    rows = [references.texts[start:stop] for start, stop in spans]
    items = [item for row in rows for item in row]
    are_words = " " not in "".join(items) and most(len(item) <= _LONGEST_WORD for item in items)
    if are_words and most(len(row) >= _FEWEST_WORDS for row in rows):
        raise InputError(
            f"{references.source}: {some([max(rows, key=len)])} may be the words of one reference. "
            f"If so, join them with spaces. If each is a reference, pass "
            f"{option('separator', NO_SEPARATOR)}"
        )


def check_not_printed(predicted: Captions, field: str) -> None:
    """A model may well write brackets, but not a whole list or record for most images."""
    cells = [unprinted(text, of_numbers=False) for text in predicted.texts[:_SAMPLE]]
    if not most(isinstance(cell, list | Mapping) and cell for cell in cells):
        return
    cell = next(cell for cell in cells if isinstance(cell, list | Mapping) and cell)
    keys = list(cell)[:4] if isinstance(cell, Mapping) else [0]
    inside = options("prediction-field", [f"{field}.{key}" for key in keys])
    if isinstance(cell, list) and len(cell) > 1 and " " not in "".join(map(str, cell)):
        inside = "a file in which the words are joined with spaces"
    whole = f"{option('separator', NO_SEPARATOR)} to score it as it is written"
    seen = f"most predictions are a printed list or record, such as {some([cell])}"
    raise unclear(predicted.source, seen, inside, whole)


def check_not_repeated(predicted: Captions, columns: Columns) -> None:
    """A table with a row for each reference repeats each prediction, which a model does not."""
    texts, is_keyed = predicted.texts, columns.table.is_bare and not predicted.positional
    if is_keyed or "id" in columns.fields or texts[:1] != texts[1:2]:
        return
    runs = [len(list(run)) for _, run in groupby(texts)]
    # The end of a shard can cut the last run.
    if len(runs) >= _FEWEST_RUNS and min(runs[:-1]) > 1 and not has_repeats(predicted.ids):
        own = option("id-field", columns["id"][0] if columns["id"] else BY_ROW)
        raise InputError(
            f"{predicted.source}: every prediction is repeated in the next row, as if there were a "
            f"row for each reference. If so, give the rows their image's id, and name that with "
            f"{option('id-field', 'NAME')}. If each row is an image, pass {own}"
        )
