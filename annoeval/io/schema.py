"""The roles that a task needs, and which of a table's columns fills each."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from annoeval.errors import InputError, option, options, some
from annoeval.io import names
from annoeval.io.cells import are_plain_words, counts_rows, is_blank, kinds_in, never_repeats
from annoeval.io.choices import BY_ROW, Choices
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
    fits: Callable[[frozenset[str]], bool] | None = None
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
        # Numbers for the other side's columns say nothing of this side's header.
        theirs = {role.name for role in self.others} - {role.name for role in self.roles}
        given = [name for name in choices.names() if not name.isdecimal()]
        named = map(plain_name, [*given, *choices.names(theirs)])
        return _with_numbers(usual).union(plain_names(tuple(self.ids)), named)


@cache
def _with_numbers(usual: tuple[str, ...]) -> frozenset[str]:
    return frozenset(name + end for name in plain_names(usual) for end in ("", "0", "1", "01"))


def _words(name: str) -> set[str]:
    """Those of a column's name, in the singular."""
    return set(re.split(r"s?[\W_\d]+|s$", name.lower())) - {""}


class Columns:
    """Accounts for every column of a table: it fills a role, or it is unused."""

    def __init__(self, table: Table, schema: Schema, choices: Choices) -> None:
        self.table, self.schema, self.choices = table, schema, choices
        self.fields = {**table.fields, **choices.fields}
        if table.images is not None:  # Then the user's id field is one of the images'.
            self.fields["id"] = "image_id"
        self.roles: dict[str, list[str]] = {}
        self.named: set[str] = set()  # The roles that the user or the layout filled.
        self.neutral: set[str] = set()  # The roles that went to a neutral name.
        self.found = set(table.had)  # Names that the user gave, and that the input has.
        self.notes: list[str] = []
        self._kinds: dict[str, frozenset[str]] = {}
        self.kept = {name: column for name in choices.keep if (column := table.named(name))}
        aside = {*self._listed(self.fields.get("skip", "")), *self.kept.values()}
        self.free = [name for name in table.names if name not in aside]

    def __getitem__(self, role: str) -> list[str]:
        return self.roles.get(role, [])

    def kinds(self, *columns: str) -> frozenset[str]:
        for name in columns:
            if name not in self._kinds:
                self._kinds[name] = kinds_in(self.table, name)
        return frozenset().union(*map(self._kinds.__getitem__, columns))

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
            return self.assign(role.name, [name] if "value" in self.free else [])
        if role.name in self.fields and (found := self._given(role, strict)):
            self.named.add(role.name)
            return self.assign(role.name, found)
        given = {name for chosen in self.fields.values() for name in self._listed(chosen)}
        # A name that was given for another role may have been meant for the other file.
        for free in ([name for name in self.free if name not in given], self.free):
            for usual in (role.own, role.neutral, role.spare):
                if found := self._claim_among(role, usual, free):
                    if usual is not role.own:
                        self.neutral.add(role.name)
                    return found
        return []

    def _claim_among(self, role: Role, usual: Sequence[str], free: list[str]) -> list[str]:
        groups = self._fitting(role, usual, free)
        if not role.several:
            groups = [[name] for group in groups for name in group]
        if len(groups) > 1:
            raise self.rivalry(role, groups[0], [group[0] for group in groups[1:]])
        return self.assign(role.name, groups[0] if groups else [])

    def _fitting(self, role: Role, usual: Sequence[str], free: list[str]) -> list[list[str]]:
        groups = self._groups(usual, free)
        return [group for group in groups if not role.fits or role.fits(self.kinds(*group))]

    def holds(self, role: Role) -> bool:
        """Whether an unused column is clearly this role's."""
        if self._fitting(role, role.own, self.free):
            return True
        return any(name in self.free for name in self._listed(self.fields.get(role.name, "")))

    def require(self, role: Role, what: str) -> list[str]:
        if found := self.claim(role):
            return found
        if len(self.free) == len(self.table.names) == 1 and self.chose_layout:
            return self.assign(role.name, self.free)
        hint = "" if self.table.header else "there is no header, so columns go by number, and "
        offers = self.unknown()
        flag = f"{role.name}-field"
        together = [",".join(offers)] if role.adds and len(offers) > 1 else []
        fix = options(flag, offers[-_MOST_OFFERS:] + together or ["NAME"])
        error = self.table.error(f"{hint}no field is known to hold {what}", f"Name it: {fix}")
        raise RoleAbsent(*error.args)

    def _given(self, role: Role, strict: bool) -> list[str]:
        chosen = self.fields[role.name]
        found = self._listed(chosen)
        if len(found) == 1 and self.table.named(chosen):
            return found
        if role.several and len(found) == len(chosen.split(",")):
            return found
        if role.several and (numbered := self._groups([chosen], self.table.names)):
            return numbered[0]
        if strict:
            fix = f"Correct {option(f'{role.name}-field', chosen)}"
            raise self.table.error(f"there is no field {chosen!r}", fix)
        return []

    def _listed(self, chosen: str) -> list[str]:
        """The columns among `a,b`, unless that is one column's name."""
        parts = [chosen] if chosen and self.table.named(chosen) else chosen.split(",")
        return [name for part in parts if part and (name := self.table.named(part))]

    @staticmethod
    def _groups(usual: Iterable[str], columns: Iterable[str]) -> list[list[str]]:
        """The columns with these names. `caption`, `caption_1` and `caption_2` are one group."""
        stems = plain_names(tuple(usual))
        groups: dict[str, list[str]] = {}
        for name in columns:
            if (stem := plain_name(name).rstrip("0123456789")) in stems:
                groups.setdefault(stem, []).append(name)
        return [
            sorted(group, key=lambda n: natural_key(plain_name(n))) for group in groups.values()
        ]

    def claim_ids(self, not_ids: Collection[str] = (), index_is_id: bool = False) -> list[str]:
        """The column that names the image, then its aliases. None of them: rows go by position."""
        table, chosen = self.table, self.fields.get("id")
        if table.is_bare:
            by_row = chosen == BY_ROW and self.schema.layout_option == "layout"
            return self.assign("id", [] if by_row else table.find_all(["id"]))
        if chosen and (found := self._listed(chosen)):  # Each file may have its own of `a,b`.
            self.named.add("id")
            return self.assign("id", found[:1])
        if chosen == BY_ROW:
            return []
        free = [name for name in self.free if name not in not_ids]
        usual = table.find_all(self.schema.ids)
        found = [name for name in usual if name in free and self._can_be_id(name)]
        if table.find(names.IMAGE_IDS) in found:
            found = [name for name in found if name not in table.find_all(names.WEAK_IDS)]
        if len(found) > 1:
            found.sort(key=self._weakness)
        if not chosen and len(found) == 1 and self._only_counts_rows(found[0]):
            found = []
        found = found or self._other_id(free, index_is_id)
        if chosen and not found:
            fix = f"Correct {option('id-field', chosen)}"
            raise table.error(f"there is no field {chosen!r}", fix)
        if chosen:
            self.notes.append(f"{table.source} has no {chosen!r}, so its ids are {found[0]!r}")
        return self.assign("id", found)

    def _can_be_id(self, name: str) -> bool:
        """Not a decoded image, a list or a score. A stray bad cell is refused later."""
        return bool(self.kinds(name) & _ID_KINDS) and not self.kinds(name) >= {"flag", "real"}

    def _only_counts_rows(self, name: str) -> bool:
        """An `id` or `index` of 0, 1, 2, beside an unknown column with a name for each row."""
        if name not in self.table.find_all(names.WEAK_IDS) or not counts_rows(
            self.table.stored(name)
        ):
            return False
        # Real ids often run from 1 too, so only file names cast doubt on them.
        rivals = {"word", "file"} if plain_name(name) in ("index", "idx") else {"file"}
        named = (other for other in self.unknown() if self.kinds(other) <= rivals)
        return len(self.table) > 1 and any(never_repeats(self.table[other]) for other in named)

    def _weakness(self, name: str) -> int:
        """Karpathy's `filepath` is only a folder, and `id` may be a caption's."""
        if plain_name(name) in ("filepath", "path"):
            return 0 if "file" in self.kinds(name) else 2
        is_weak = name in self.table.find_all(names.WEAK_IDS) and "file" not in self.kinds(name)
        return 1 if is_weak else 0

    def _other_id(self, free: list[str], index_is_id: bool) -> list[str]:
        """A lone `something_id`, a URL or a frame's index. Any other likely one is asked about."""
        unaccounted = {*self.unknown(), *names.INDEXES}
        unknown = [name for name in free if name in unaccounted]
        likely = [name for name in unknown if self.kinds(name) and self.kinds(name) <= _ID_KINDS]
        likely = [n for n in likely if n in names.INDEXES or self.kinds(n) - {"text", "flag"}]
        by_name = [name for name in likely if re.search(r"(\b|_)(id|ID)$|[a-z]I[dD]$", name)]
        if len(by_name) == 1:
            return by_name
        if urls := [name for name in self.table.find_all(names.SPARE_IDS) if name in free]:
            return self._spare_id(urls[0])
        for index in (name for name in likely if name in names.INDEXES):
            if index_is_id or not self.kinds(index) <= {"flag", "whole"}:
                return [index]
            # Rows that hold both sides need no ids, so old row numbers do no harm.
            if any(map(self.holds, self.schema.others)) or counts_rows(self.table[index]):
                likely = [name for name in likely if name != index]
        varied = [name for name in likely if len(set(map(str, self.table[name]))) > 1]
        if varied and "id" not in self.fields:
            fix = options("id-field", varied[:_MOST_OFFERS])
            raise self.table.error(
                "cannot tell which field names the image",
                f"Pass {fix}, or {option('id-field', BY_ROW)} to pair rows by position",
            )
        return []

    def _spare_id(self, name: str) -> list[str]:
        """Nothing else names the image, but this column may never have been meant to."""
        for row, cell in enumerate(self.table[name]):
            if is_blank(cell):
                raise InputError(
                    f"{self.table.where(row)}: only {name!r} could name the image, and here it is "
                    f"blank. Pass {option('id-field', BY_ROW)} to pair rows by position, or name "
                    f"another field with {option('id-field', 'NAME')}"
                )
        return [name]

    def unknown(self) -> list[str]:
        """The unused columns that might have been meant to fill a role."""
        if not self.free:
            return []
        others = [name for role in self.schema.others for name in role.own]
        accounted = {name for group in self._groups(others, self.free) for name in group}
        accounted.update(self.table.find_all([*names.HARMLESS, *names.INDEXES, *self.schema.ids]))
        for role in self.schema.others:
            accounted.update(self._listed(self.fields.get(role.name, "")))
        accounted -= self._misnamed()
        return [name for name in self.free if name not in accounted]

    def _misnamed(self) -> set[str]:
        """Columns such as `model` or `name` whose cells are no names, codes or addresses."""
        outputs = set(filter(self._holds_outputs, self.table.find_all(names.ORIGINS)))
        titles = {name for name in self.table.find_all(["name"]) if "text" in self.kinds(name)}
        return outputs | titles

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
        own = _words(self[role.name][0])
        return [name for name in self.unknown() if own <= _words(name)]

    def rivalry(
        self, role: Role, chosen: Sequence[str], rivals: Sequence[str], more: str = ""
    ) -> InputError:
        offers = [",".join(chosen), *rivals[:_MOST_OFFERS]]
        if role.adds:
            offers.append(",".join([*chosen, *rivals]))
        return InputError(
            f"{self.table.source}: {some([*chosen, *rivals], 8)} could each be the {role.name} "
            f"field. Choose with {options(f'{role.name}-field', offers)}{more}"
        )

    @property
    def chose_layout(self) -> bool:
        return self.table.layout == self.choices.layout_for(self.schema.layout_option or "")

    def layout_option(self, name: str) -> str:
        return option(self.schema.layout_option or "layout", name)

    def announce_rows(self) -> Reading:
        """For a task that takes the rows as they are."""
        reading = self.reading()._replace(counts={"rows": len(self.table)})
        announce(reading)
        return reading

    def reading(self, separator: str | None = None) -> Reading:
        taken = set(self.kept.values()).union(*self.roles.values())
        taken |= {name.rpartition("=")[0] for name in taken}
        unused = [name for name in self.table.names if name not in taken]
        fields = dict(self.roles)
        if self.table.is_bare:  # Its two columns have no names that the user would know.
            fields = {role: own for role, own in fields.items() if own not in (["id"], ["value"])}
        if "id" not in self.roles:
            fields["id"] = []
        ordered = dict(sorted(fields.items(), key=lambda item: item[0] != "id"))
        table, sought = self.table, dict(self._sought())
        return Reading(table.source, table.layout, ordered, unused, separator, sought=sought)

    def _sought(self) -> Iterator[tuple[str, InputError | None]]:
        """Each field that the user named, with an error if this input lacks it."""
        for role, chosen in self.choices.fields.items():
            if (role, chosen) == ("id", BY_ROW):
                continue
            # Such as `caption` for `caption_1` and `caption_2`, or a name with a comma in it.
            is_filled = role != "id" and role in self.named
            is_whole = is_filled or self._has(chosen)
            for name in chosen.split(","):
                yield name, None if is_whole or self._has(name) else self._lacks(role, name)

    def _lacks(self, role: str, name: str) -> InputError:
        fields = "no named fields" if self.table.is_bare else some(self.table.names, 30)
        given = option(f"{role}-field", name)
        return InputError(f"no input has the field of {given}: {self.table.source} has {fields}")

    def _has(self, name: str) -> bool:
        taken = {plain_name(column) for columns in self.roles.values() for column in columns}
        return name in self.found or plain_name(name) in taken or bool(self.table.named(name))
