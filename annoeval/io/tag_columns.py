"""Which columns of a table hold its tags and their numbers, unless an unused one casts doubt."""

from dataclasses import replace
from typing import Any

from annoeval.errors import InputError, option, options, some
from annoeval.io import gather, names, tag_lists, tag_matrices
from annoeval.io.cells import (
    NUMBERS,
    has_commas_between_digits,
    is_list,
    joined_numbers,
    listed,
    lists_in,
    two_words,
)
from annoeval.io.choices import Choices
from annoeval.io.schema import Columns, Role, Schema
from annoeval.io.table import Table
from annoeval.records import TagMatrix

# Kinds of cells.
_NAMES = frozenset({"word", "text", "file"})
_PAIRS = frozenset({"record", "list of record", "list of list"})
_VECTORS = frozenset(f"list of {kind}" for kind in NUMBERS)

_NEUTRAL = names.TAG + names.TAGS
_SPARE = ("doc_id", "doc", "docno", "tag_id", "category_id", "label_id", "class_id")
_MARKS = ("label", "present")  # Names for whether a row's tag is true.
_IDS = (*names.IDS, "query")


def _holds_tags(kinds: frozenset[str]) -> bool:
    """Not scores, and not marks alone."""
    return "real" not in kinds and kinds != {"flag"}


PREDICTION = Role("prediction", names.PREDICTED_TAGS, _NEUTRAL, _SPARE, True, _holds_tags)
TRUTH = Role("truth", names.TRUE_TAGS, _NEUTRAL, _SPARE, True, _holds_tags, adds=True)
SCORE = Role("score", names.SCORES + names.PREDICTED, names.GRADES + names.VALUES, several=True)
GRADE = Role("grade", names.GRADES + names.TRUE, names.SCORES + names.VALUES, several=True)
RANK = Role("rank", names.RANKS, several=True)
SCHEMAS = {
    "prediction": Schema(
        "tags", "predictions", "layout", (PREDICTION, SCORE, RANK), (TRUTH,), _IDS
    ),
    "truth": Schema("tags", "truth", "truth-layout", (TRUTH, GRADE), (PREDICTION, RANK), _IDS),
}


def part_of(
    table: Table, schema: Schema, choices: Choices, merge: bool = True
) -> tag_lists.TagRows | TagMatrix:
    """One shard's images or, unless `merge`, its rows."""
    columns = _TagColumns(table, schema, choices)
    if not columns.claim_tags():
        return tag_matrices.WideTable(columns).matrix()
    columns.claim_ids(index_is_id=True)
    columns.check_placeholders(columns.tag.name)
    in_records = columns.claim_in_records()
    fields = columns[columns.tag.name]
    cells = in_records or tag_lists.cells_of(table, fields)
    if not in_records and len(fields) == 1:
        cells = tag_lists.parsed(cells)
    are_ids = choices.lists_ids and table.layout == "keyed"
    are_lists = in_records or are_ids or table.layout in ("tag-lists", "extreme")
    values = None if are_lists else tag_matrices.as_rows(cells)
    readings = tag_matrices.readings_of(values, positional=not columns["id"])
    if not in_records and readings != ["matrix"]:
        columns.claim_numbers()
    if table.layout == "matrix":
        readings = ["matrix"]
    if values is not None and "matrix" in readings and len(columns.roles.keys() - {"id"}) == 1:
        columns.check_rivals(one_tag_a_row=False)
        if len(readings) > 1 and columns["id"]:
            raise InputError(ambiguous_lists(table.source, schema))
        return replace(tag_matrices.matrix_of(columns, values), maybe_lists=len(readings) > 1)
    separator = tag_lists.find_separator(columns, cells)
    are_single = len(fields) == 1 and columns.kinds(*fields) <= NUMBERS | _NAMES
    columns.check_rivals(one_tag_a_row=are_single and separator is None)
    rows = tag_lists.tag_rows(columns, cells, separator)
    return gather.by_image(rows, columns, adds=rows.adds) if merge else rows


def ambiguous_lists(source: str, schema: Schema) -> str:
    seen = "these lists of whole numbers may be rows of a matrix, or each image's tags"
    return f"{source}: {seen}. Pass {options(str(schema.layout_option), ['matrix', 'tag-lists'])}"


class _TagColumns(Columns):
    def __init__(self, table: Table, schema: Schema, choices: Choices) -> None:
        super().__init__(table, schema, choices)
        self.tag, self.number = schema.roles[:2]  # PREDICTION and SCORE, or TRUTH and GRADE.

    def claim_tags(self) -> bool:
        """Whether there are columns whose cells name tags. If not, each column is a tag."""
        table, role = self.table, self.tag
        is_numbered = not (table.header or table.is_bare) and role.name not in self.fields
        if table.layout == "wide" and role.name in self.fields:
            self.claim(role)
        if table.layout == "wide" or tag_matrices.prefixed(self):
            return False
        found = [] if is_numbered else self.claim(role)
        if (not found or role.name in self.named) and self._claim_joined_numbers():
            return True
        if is_numbered:
            return False
        if not found and role is PREDICTION:  # Scores by tag, or a matrix's row, need no tags.
            found = self.claim(Role(role.name, names.SCORES, fits=(_VECTORS | _PAIRS).intersection))
        if not found and len(self.unknown()) <= 2:  # One label, which may only be 0 or 1.
            lone = [name for name in self.unknown() if name not in table.find_all(names.SCORES)]
            if len(lone) == 1 and "real" not in self.kinds(*lone):
                found = self.claim(role._replace(fits=None, several=False))
        kinds = self.kinds(*found)
        may_be_grades = len(found) > 1 and kinds <= NUMBERS and table.layout != "tag-lists"
        if role.name in self.named:
            return not may_be_grades and "real" not in kinds
        if may_be_grades:
            seen = f"{some(found, 3)} may hold grades, or tags' numbers"
            raise self.unclear(seen, self.layout_option("wide", "tag-lists"))
        return bool(found)

    def _claim_joined_numbers(self) -> bool:
        """`1,2` is a decimal elsewhere, but where tags are expected it may be two of them."""
        role = self.tag
        usual = self.table.find_all([*role.own, *role.neutral])
        if len(self.table.names) == 2 and not self.chose_layout:  # An id, and one more.
            usual.append(self.table.names[1])
        given = self[role.name] if len(self[role.name]) == 1 else []
        for name in given or (name for name in usual if name in self.free):
            if not has_commas_between_digits(self.table[name]):
                continue
            is_told = self.choices.separator == "," or self.table.layout == "tag-lists"
            if not (is_told or name.lower().endswith(names.TAGS)):
                seen = f"{name!r} may hold decimals, or tags' numbers that commas join"
                ways = f"{self.layout_option('wide')} for decimals", option("separator", ",")
                raise self.unclear(seen, *ways)
            self.assign(role.name, [name])
            return True
        return False

    def claim_in_records(self) -> list[Any] | None:
        """Each row's tags, if its cell is like `[{"label": "cat", "score": 0.9}]`.

        Those records are a table with a row for each tag, whose fields fill roles as usual.
        """
        table, role = self.table, self.tag.name
        outer, key = self[role][0], None
        if outer not in table.names:
            outer, _, key = outer.rpartition(".")
        if len(self[role]) > 1 or not outer or "list of record" not in self.kinds(outer):
            return None
        cells = [listed(cell) if is_list(cell) else cell for cell in lists_in(table, outer)]
        records = [record for cell in cells if is_list(cell) for record in cell]
        items = Table.of_records(records, f"{table.source}, {outer}")
        if not (key := key or items.find(("name", *names.TAG))):
            fix = options(f"{role}-field", [f"{outer}.{name}" for name in items.names])
            raise items.error("no field is known to hold tags", f"Name it: {fix}")
        fields = {own: name.removeprefix(f"{outer}.") for own, name in self.fields.items()}
        inner = _TagColumns(items, self.schema, replace(self.choices, fields=fields))
        inner.assign(role, [key])
        inner.assign("id", items.find_all(_SPARE))
        inner.claim_numbers()
        inner._check_other_numbers(one_tag_a_row=True)
        for own in inner.roles.keys() - {role, "id"}:
            self.assign(own, [f"{outer}.{name}" for name in inner[own]])
        self.named |= inner.named
        self.found.update(filter(items.named, self.choices.names()))
        return [[item.get(key) for item in cell] if is_list(cell) else cell for cell in cells]

    def claim_numbers(self) -> None:
        """The tags' scores, ranks or grades. A score for a whole row of tags is none of those."""
        tags = self[self.tag.name]
        if self.table.is_bare or self.kinds(*tags) & _PAIRS:
            return
        has_lists = len(tags) == 1 and any(kind.startswith("list") for kind in self.kinds(*tags))
        fitting = _VECTORS if has_lists else _VECTORS | NUMBERS | {"word", "text"}  # As `2|1` is.
        role = self.number._replace(fits=fitting.intersection)
        if self.tag is PREDICTION:
            if "rank" in self.fields or not self.claim(role, strict=False):
                self.claim(RANK._replace(fits=role.fits))
            return
        if self.holds(PREDICTION):
            role = role._replace(neutral=())  # The scores are the predictions'.
        elif "score" in self.fields:
            self.fields.setdefault("grade", self.fields["score"])
        marks = Role("grade", _MARKS, fits=lambda kinds: kinds == {"flag"})
        if "grade" in self.fields or not self.claim(marks):
            self.claim(role, strict=False)

    def check_rivals(self, one_tag_a_row: bool) -> None:
        """Refuse an unused column that could hold the tags, or change what they mean."""
        is_all_known = self.table.coding or self.table.layout in ("coco", "nih")
        if self.free and not is_all_known:
            self._check_other_tags()
            self._check_other_numbers(one_tag_a_row)

    def _check_other_tags(self) -> None:
        own, others = self.kinds(*self[self.tag.name]), self.rivals(self.tag)
        alike = _NAMES | _PAIRS | {"list of word", "list of text"}
        if own <= NUMBERS:
            alike |= {"whole"}
        if own & _VECTORS:
            alike |= _VECTORS
        if self.tag.name not in self.named:  # Two words such as `ja` and `nein` may overrule a tag.
            words = (n for n in self.unknown() if n not in others and self.kinds(n) <= _NAMES)
            marks = (name for name in words if two_words(self.table[name]))
            others += [name for name in marks if self.varies_in_an_image(self.table[name])]
        if rivals := [name for name in others if self.kinds(name) & alike]:
            more = map(self._as_numbers, rivals[:2])
            raise self.rivalry(self.tag, self[self.tag.name], rivals, *more)

    def _as_numbers(self, name: str) -> str:
        """How to say that a column of text is about the tags, if it could be."""
        if joined_numbers(str(self.table[name][0])):
            return self._number_options(name)
        words = two_words(self.table[name]) if self.kinds(name) <= NUMBERS | _NAMES else []
        marks = options(f"{self.number.name}-field", [f"{name}={word}" for word in words])
        return marks and f"{marks} if that word says that a tag applies"

    def _number_options(self, name: str) -> str:
        fix = f"{option(f'{self.number.name}-field', name)} for the tags' {self.number.name}s"
        ranks = f", or {option('rank-field', name)} if the lowest is the best"
        return fix + ranks if self.tag is PREDICTION else fix

    def _check_other_numbers(self, one_tag_a_row: bool) -> None:
        tags, number, others = self[self.tag.name], self.number.name, self.unknown()
        alike = NUMBERS if one_tag_a_row else _VECTORS
        if one_tag_a_row:
            harmless = (name for name in self.table.find_all(names.HARMLESS) if name not in others)
            others += list(filter(self._marks_tags, harmless))
        if self[number] or self["rank"] or self.kinds(*tags) & _PAIRS:  # A no may overrule them.
            alike = frozenset() if number in self.named else alike & {"flag"}
            others = [name for name in others if name not in self.table.find_all(_MARKS)]
        rivals = [name for name in others if self.kinds(name) & alike]
        if len(tags) > 1 and not self[number]:  # `w1` and `w2` beside `tag1`.
            numbered = [n for n in others if n[-1].isdigit() and self.kinds(n) <= NUMBERS]
            rivals = [",".join(numbered)] if numbered else rivals
        if rivals:
            ways = [self._number_options(rivals[0]), f"else {self.choices.skip_option(rivals)}"]
            if self.kinds(*tags) <= _VECTORS:
                ways.insert(1, f"{option(f'{self.tag.name}-field', rivals[0])} to use it alone")
            if self.kinds(*tags) <= NUMBERS:
                ways.insert(1, f"{self.layout_option('wide')} if each is a tag")
            raise self.unclear(f"{some(rivals)} could hold the {number}s of {some(tags, 1)}", *ways)

    def _marks_tags(self, name: str) -> bool:
        """Yes and no under a harmless name. `is_valid` is harmless while it is about the image."""
        if name not in self.free or self.kinds(name) != {"flag"}:
            return False
        if name in self.table.find_all(names.MEASURES):
            return self.varies_in_an_image(self.table[name])
        return len(set(map(str, self.table[name]))) > 1
