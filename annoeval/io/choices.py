"""What the user says about how to read the inputs. Every reader takes all of it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from annoeval.errors import InputError, option, some
from annoeval.options import FIELDS, READING_OPTIONS, refuse_unknown
from annoeval.reading import Reading

BY_ROW = "row"  # The id field that stands for "pair by position".
NO_SEPARATOR = NO_BLANK = "none"


def as_typed(separator: str) -> str:
    """As a user gives it in a shell."""
    return separator.replace("\n", "\\n").replace("\t", "\\t")


def unclear(where: str, seen: str, *ways: str) -> InputError:
    """Stop at what was `seen`. Each way is an option that settles it, and when it is right."""
    return InputError(f"{where}: {seen}. Pass {', or '.join(filter(None, ways))}")


@dataclass(frozen=True)
class Choices:
    """The reading options, and what follows for reading from the other options."""

    fields: Mapping[str, str] = field(default_factory=dict)
    layout: str | None = None
    reference_layout: str | None = None
    truth_layout: str | None = None
    separator: str | None = None
    blank: str | None = None
    # These follow from other options.
    training: bool = False  # The input is to be learnt from, so no test split is assumed.
    graded: bool = False  # The truth's numbers are said to be grades or codes.
    keeps_nan: bool = False  # NaN is one of those codes, and tables save it as a blank.
    lists_ids: bool = False  # A dict's lists hold ids, so they are never rows of a matrix.
    keep: tuple[str, ...] = ()  # Columns to keep for each image, as for slices.
    several: Literal["first", "all"] | None = None  # Which of an image's predictions to keep.

    @classmethod
    def of(cls, reading: Mapping[str, Any], **more: Any) -> "Choices":
        refuse_unknown(reading, READING_OPTIONS)
        chosen = dict(reading)
        fields = chosen.pop("fields", None) or {}
        if not isinstance(fields, Mapping):
            raise InputError(f'fields takes a dict, such as {{"id": "NAME"}}, not {some([fields])}')
        if unknown := fields.keys() - set(FIELDS):
            raise InputError(f"fields takes {', '.join(FIELDS)}, not {some(unknown)}")
        if chosen.get("separator") == "":
            raise InputError(f"the separator is empty: to split nothing, make it {NO_SEPARATOR}")
        if chosen.get("separator"):  # A shell makes these two hard to type.
            chosen["separator"] = chosen["separator"].replace("\\t", "\t").replace("\\n", "\n")
        names = {role: str(name) for role, name in fields.items() if name is not None}
        return cls(names, **chosen, **more)

    @classmethod
    def taken_from(cls, options: dict[str, Any], **more: Any) -> "Choices":
        """Removes the reading options from a function's other keywords."""
        reading = {name: options.pop(name) for name in READING_OPTIONS if name in options}
        return cls.of(reading, **more)

    @property
    def blanks(self) -> list[str]:
        """The words that stand for a blank cell."""
        return self.blank.split(",") if self.blank and self.blank != NO_BLANK else []

    def layout_for(self, option: str | None) -> str | None:
        """The value of "layout", "reference-layout" or "truth-layout"."""
        return option and getattr(self, option.replace("-", "_"), None)

    def names(self, but: Collection[str] = ()) -> list[str]:
        """The column names that the user gave, `but` not for these roles."""
        given = [*(names for role, names in self.fields.items() if role not in but), *self.keep]
        return [part for names in given for part in (names, *names.split(","))]

    def beside(self, predicted: Reading | None) -> "Choices":
        """For the other side of a table that holds both: the predictions' field is no mystery."""
        taken = predicted.fields.get("prediction") if predicted else None
        if not taken:
            return self
        return replace(self, fields={"prediction": ",".join(taken), **self.fields})

    def skip_option(self, columns: Sequence[str]) -> str:
        """The option that leaves these columns out, with those that are skipped already."""
        return option("skip-field", ",".join(filter(None, [self.fields.get("skip"), *columns])))


DEFAULTS = Choices()
