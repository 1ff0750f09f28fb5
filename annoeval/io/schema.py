"""The roles that a task needs, and which of a table's columns fills each."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, product
from typing import NamedTuple

from annoeval.errors import InputError, option, options, some
from annoeval.io import names
from annoeval.io.cells import (
    are_plain_words,
    counted_other_rows,
    counts_rows,
    has_repeats,
    is_blank,
    kinds_in,
    never_repeats,
)
from annoeval.io.choices import BY_ROW, NO_BLANK, Choices, unclear
from annoeval.io.files import natural_key
from annoeval.io.table import Table, plain_name, plain_names
from annoeval.reading import Reading, announce

_ID_KINDS = frozenset({"flag", "whole", "file", "word", "text"})
_MOST_OFFERS = 4  # A message offers this many columns.


class RoleAbsent(InputError):
    """Nothing fills a role, so the file may simply hold something else."""


class Role(NamedTuple):
    name: str  # Its key in `fields`, so its flag is --NAME-field.
    own: Sequence[str]  # Names that mean only this role.
    neutral: Sequence[str] = ()  # Names that either side may have, such as `caption`.
    spare: Sequence[str] = ()  # Names that count only if there is no other.
    several: bool = False  # It may take `caption_1`, `caption_2` and so on.
    # Whether a column of these kinds of cells can fill it. By default, any can.
    fits: Callable[[frozenset[str]], object] | None = None
    adds: bool = False  # Any other column of its kind would add to it, as more references do.


class Schema(NamedTuple):
    task: str  # Says which layouts apply.
    source: str  # What messages call an input that is not a file.
    layout_option: str | None
    roles: tuple[Role, ...]
    others: tuple[Role, ...] = ()  # Those of the other side, whose columns are no mystery.
    ids: Sequence[str] = names.IDS

    def known(self, choices: Choices) -> frozenset[str]:
        """The plain names that show a row to be a header."""
        roles = self.roles + self.others
        usual = tuple(name for role in roles for name in (*role.own, *role.neutral, *role.spare))
        numbered = [name + end for name in plain_names(usual) for end in ("", "0", "1", "01")]
        # Numbers for the other side's columns say nothing of this side's header.
        theirs = {role.name for role in self.others} - {role.name for role in self.roles}
        given = [name for name in choices.names() if not name.isdecimal()]
        return frozenset([*numbered, *plain_names((*self.ids, *given, *choices.names(theirs)))])


def _words(name: str) -> set[str]:
    """Those of a column's name, in the singular."""
    return set(re.split(r"s?[\W_\d]+|s$", name.lower())) - {""}


def _groups(usual: Iterable[str], columns: Iterable[str]) -> list[list[str]]:
    """The columns with these names. `caption`, `caption_1` and `caption_2` are one group."""
    stems = plain_names(tuple(usual))
    groups: dict[str, list[str]] = {}
    for name in columns:
        if (stem := plain_name(name).rstrip("0123456789")) in stems:
            groups.setdefault(stem, []).append(name)
    return [sorted(group, key=lambda n: natural_key(plain_name(n))) for group in groups.values()]


class Columns:
    """Accounts for every column of a table: it fills a role, or it is unused."""

    def __init__(self, table: Table, schema: Schema, choices: Choices) -> None:
        self.table, self.schema, self.choices = table, schema, choices
        self.fields = {**table.fields, **choices.fields}
        if table.images is not None:  # Then the user's id field is one of the images'.
            self.fields["id"] = "image_id"
        self.chose_layout = table.layout == choices.layout_for(schema.layout_option)
        self.roles: dict[str, list[str]] = {}
        self.named: set[str] = set()  # The roles that the user or the layout filled.
        self.neutral: set[str] = set()  # The roles that went to a neutral name.
        self.found = set(table.had)  # Names that the user gave, and that the input has.
        self.notes = table.notes
        self.kept = {name: column for name in choices.keep if (column := table.named(name))}
        aside = {*self._given("skip"), *self.kept.values()}
        self.free = [name for name in table.names if name not in aside]
        self._kinds_in = cache(partial(kinds_in, table))

    def __getitem__(self, role: str) -> list[str]:
        return self.roles.get(role, [])

    def kinds(self, *columns: str) -> frozenset[str]:
        return frozenset().union(*map(self._kinds_in, columns))

    def varies_in_an_image(self, cells: Iterable[object]) -> bool:
        """Whether some image has several rows, which differ in these cells."""
        images = list(map(str, self.table[self["id"][0]])) if self["id"] else []
        return len(set(zip(images, map(str, cells), strict=False))) > len(set(images))

    def assign(self, role: str, columns: Sequence[str]) -> list[str]:
        if columns:
            self.roles[role] = list(columns)
            taken = {*columns, *(name.rpartition("=")[0] for name in columns)}
            self.free = [name for name in self.free if name not in taken]
        return list(columns)

    def claim(self, role: Role, strict: bool = True) -> list[str]:
        """Fill a role. If `strict`, a field that the user named for it must be there."""
        if self.table.is_bare:
            inside = self.fields.get(role.name, "")
            name = inside if inside.startswith("value.") and self.table.named(inside) else "value"
            if name == inside:
                self.named.add(role.name)
            return self.assign(role.name, [name] if "value" in self.free else [])
        if role.name in self.fields and (found := self._chosen(role)):
            self.named.add(role.name)
            return self.assign(role.name, found)
        if role.name in self.fields and strict:
            raise self._misspelt(role.name)
        # A name that was given for another role may have been meant for the other file.
        given = set(chain(*map(self._given, self.fields)))
        unnamed = [name for name in self.free if name not in given]
        for free, usual in product((unnamed, self.free), (role.own, role.neutral, role.spare)):
            groups = self._fitting(role, usual, free)
            if not role.several:
                groups = [[name] for group in groups for name in group]
            if len(groups) > 1:
                raise self.rivalry(role, groups[0], [group[0] for group in groups[1:]])
            if groups:
                if usual is not role.own:
                    self.neutral.add(role.name)
                return self.assign(role.name, groups[0])
        return []

    def _fitting(self, role: Role, usual: Sequence[str], free: list[str]) -> list[list[str]]:
        groups = _groups(usual, free)
        return [group for group in groups if not role.fits or role.fits(self.kinds(*group))]

    def _given(self, role: str) -> list[str]:
        """The columns among the `a,b` given for a role, unless that is one column's name."""
        chosen = self.fields.get(role, "")
        parts = [chosen] if chosen and self.table.named(chosen) else chosen.split(",")
        return [name for part in parts if part and (name := self.table.named(part))]

    def _chosen(self, role: Role) -> list[str]:
        """All that were given for a role, or none. `caption` may stand for numbered ones."""
        chosen, found = self.fields[role.name], self._given(role.name)
        if self.table.named(chosen) or (role.several and len(found) == len(chosen.split(","))):
            return found
        return next(iter(_groups([chosen], self.table.names)), []) if role.several else []

    def _misspelt(self, role: str) -> InputError:
        fix = f"Correct {option(f'{role}-field', self.fields[role])}"
        return self.table.error(f"there is no field {self.fields[role]!r}", fix)

    def holds(self, role: Role) -> bool:
        """Whether an unused column is clearly this role's."""
        is_given = any(name in self.free for name in self._given(role.name))
        return is_given or bool(self._fitting(role, role.own, self.free))

    def require(self, role: Role, what: str) -> list[str]:
        if found := self.claim(role):
            return found
        if len(self.free) == len(self.table.names) == 1 and self.chose_layout:
            return self.assign(role.name, self.free)
        hint = "" if self.table.header else "there is no header, so columns go by number, and "
        offers = self.unknown()
        together = [",".join(offers)] if role.adds and len(offers) > 1 else []
        fix = options(f"{role.name}-field", offers[-_MOST_OFFERS:] + together or ["NAME"])
        error = self.table.error(f"{hint}no field is known to hold {what}", f"Name it: {fix}")
        raise RoleAbsent(*error.args)

    def claim_ids(self, not_ids: Collection[str] = (), index_is_id: bool = False) -> list[str]:
        """The column that names the image, then its aliases. None of them: rows go by position."""
        table, chosen = self.table, self.fields.get("id")
        if table.is_bare:
            by_row = chosen == BY_ROW and self.schema.layout_option == "layout"
            return self.assign("id", [] if by_row else table.find_all(["id"]))
        if found := self._given("id"):  # Each file may have its own of `a,b`.
            self.named.add("id")
            return self.assign("id", found[:1])
        if chosen == BY_ROW:
            return []
        free = [name for name in self.free if name not in not_ids]
        found = self._usual_ids(free) or self._other_id(free, index_is_id)
        if chosen and not found:
            raise self._misspelt("id")
        if chosen:
            self.notes += (f"{table.source} has no {chosen!r}, so its ids are {found[0]!r}",)
        return self.assign("id", found)

    def _usual_ids(self, free: list[str]) -> list[str]:
        """The columns that have an id's name, best first."""
        table, weak = self.table, self.table.find_all(names.WEAK_IDS)

        def can_be_id(name: str) -> bool:
            """Not a decoded image, a list or a score. A stray bad cell is refused later."""
            return bool(self.kinds(name) & _ID_KINDS) and not self.kinds(name) >= {"flag", "real"}

        def weakness(name: str) -> int:
            """Karpathy's `filepath` is only a folder, and `id` may be a caption's."""
            if "file" in self.kinds(name):
                return 0
            return 2 if plain_name(name) in ("filepath", "path") else 1 if name in weak else 0

        found = [n for n in table.find_all(self.schema.ids) if n in free and can_be_id(n)]
        if table.find(names.IMAGE_IDS) in found:
            found = [name for name in found if name not in weak]
        is_doubtful = len(found) == 1 and found[0] in weak and not self.fields.get("id")
        if is_doubtful and len(table) > 1 and counts_rows(table.stored(found[0])):
            # Another column may name the images. Real ids often run from 1 too, so only file
            # names cast doubt on those.
            rivals = {"word", "file"} if plain_name(found[0]) in ("index", "idx") else {"file"}
            if any(never_repeats(table[n]) for n in self.unknown() if self.kinds(n) <= rivals):
                return []
        return sorted(found, key=weakness)

    def _other_id(self, free: list[str], index_is_id: bool) -> list[str]:
        """A lone `something_id`, a URL or a frame's index. Any other likely one is asked about."""
        table, unaccounted = self.table, {*self.unknown(), *names.INDEXES}
        likely = [n for n in free if n in unaccounted and set() < self.kinds(n) <= _ID_KINDS]
        likely = [n for n in likely if n in names.INDEXES or self.kinds(n) - {"text", "flag"}]
        by_name = [name for name in likely if re.search(r"(\b|_)(id|ID)$|[a-z]I[dD]$", name)]
        of_roles = table.find_all(name for role in self.schema.roles for name in role.spare)
        if len(by_name) == 1 and by_name[0] not in of_roles:  # Not `label_id`.
            return by_name
        by_row = f"{option('id-field', BY_ROW)} to pair rows by position"
        if urls := [name for name in table.find_all(names.SPARE_IDS) if name in free]:
            if blanks := [row for row, cell in enumerate(table[urls[0]]) if is_blank(cell)]:
                seen = f"only {urls[0]!r} could name the image, and here it is blank"
                raise unclear(table.where(blanks[0]), seen, by_row, option("id-field", "NAME"))
            return urls[:1]
        for index in (name for name in names.INDEXES if name in likely):
            are_numbers = self.kinds(index) <= {"flag", "whole"}
            if not are_numbers or (index_is_id and not counted_other_rows(table[index])):
                return [index]
            # Rows that hold both sides need no ids, so old row numbers do no harm.
            # Repeated ones may still gather an image's tags.
            may_gather = index_is_id and has_repeats(table[index])
            has_both = any(map(self.holds, self.schema.others)) and not may_gather
            if has_both or counts_rows(table[index]):
                likely.remove(index)
        varied = [name for name in likely if len(set(map(str, table[name]))) > 1]
        if varied and "id" not in self.fields:
            fix = f"Pass {options('id-field', varied[:_MOST_OFFERS])}, or {by_row}"
            raise table.error("cannot tell which field names the image", fix)
        return []

    def check_placeholders(self, role: str) -> None:
        """R writes `NA` for a missing value, and pandas may write `nan`. Either could be meant."""
        for name in self[role] if self.table.typed and self.choices.blank != NO_BLANK else ():
            cells = self.table[name]
            for word in (word for word in names.PLACEHOLDERS if word in cells):
                seen = f"{word!r} in {name!r} may stand for a missing value"
                blank = option("blank", ",".join([*self.choices.blanks, word]))
                ways = f"{blank} if it does", f"else {option('blank', NO_BLANK)}"
                raise unclear(self.table.where(cells.index(word)), seen, *ways)

    def unknown(self) -> list[str]:
        """The unused columns that might have been meant to fill a role."""
        if not self.free:
            return []
        accounted = set(self.table.find_all([*names.HARMLESS, *names.INDEXES, *self.schema.ids]))
        for role in self.schema.others:
            accounted.update(self._given(role.name), *_groups(role.own, self.free))
        # `model` and `name` are harmless only while they hold names, codes or addresses.
        accounted -= {n for n in self.table.find_all(names.ORIGINS) if self._holds_outputs(n)}
        accounted -= {name for name in self.table.find_all(["name"]) if "text" in self.kinds(name)}
        return [name for name in self.free if name not in accounted]

    def _holds_outputs(self, name: str) -> bool:
        kinds, cells = self.kinds(name), self.table.stored(name)
        if any(kind.startswith("list") for kind in kinds):
            return True
        return never_repeats(cells) and bool(kinds - {"word", "file"} or are_plain_words(cells))

    def rivals(self, role: Role) -> list[str]:
        """The unknown columns that could fill a role in place of its own, or add to them.

        A role's own name rules out the first, but for one like `output_clean` beside `output`.
        """
        if role.name in self.named:
            return []
        if role.adds or role.name in self.neutral:
            return self.unknown()
        return [name for name in self.unknown() if _words(self[role.name][0]) <= _words(name)]

    def rivalry(self, role: Role, chosen: list[str], rivals: list[str], *more: str) -> InputError:
        offers = [",".join(chosen), *rivals[:_MOST_OFFERS]]
        if role.adds:
            offers.append(",".join(chosen + rivals))
        seen = f"{some(chosen + rivals, 8)} could each be the {role.name} field"
        return self.unclear(seen, options(f"{role.name}-field", offers), *more)

    def unclear(self, seen: str, *ways: str) -> InputError:
        return unclear(self.table.source, seen, *ways)

    def layout_option(self, *layouts: str) -> str:
        return options(self.schema.layout_option or "layout", layouts)

    def announce_rows(self) -> Reading:
        """For a task that takes the rows as they are."""
        reading = self.reading()._replace(counts={"rows": len(self.table)})
        announce(reading)
        return reading

    def reading(self, separator: str | None = None) -> Reading:
        table, fields = self.table, {"id": [], **self.roles}
        taken = set(self.kept.values()).union(*self.roles.values())
        taken |= {name.rpartition("=")[0] for name in taken}
        unused = [name for name in table.names if name not in taken]
        if table.is_bare:  # Its two columns have no names that the user would know.
            fields = {role: own for role, own in fields.items() if own not in (["id"], ["value"])}
        sought = dict(self._sought())
        return Reading(table.source, table.layout, fields, unused, separator, sought=sought)

    def _sought(self) -> Iterator[tuple[str, InputError | None]]:
        """Each field that the user named, with an error if this input lacks it."""

        def has(name: str) -> bool:
            is_taken = plain_name(name) in map(plain_name, chain(*self.roles.values()))
            return is_taken or name in self.found or bool(self.table.named(name))

        for role, chosen in self.choices.fields.items():
            fields = "no named fields" if self.table.is_bare else some(self.table.names, 30)
            # Such as `caption` for `caption_1` and `caption_2`, or a name with a comma in it.
            is_whole = (role != "id" and role in self.named) or has(chosen)
            for name in () if (role, chosen) == ("id", BY_ROW) else chosen.split(","):
                lack = f"no input has the field of {option(f'{role}-field', name)}"
                error = InputError(f"{lack}: {self.table.source} has {fields}")
                yield name, None if is_whole or has(name) else error
