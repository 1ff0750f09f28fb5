"""Scores, with the signature that says exactly what was computed on what."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from annoeval.errors import require
from annoeval.reading import Reading

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

FORMAT_VERSION = 1

# The fields of a signature that describe the data. All others are settings.
DATA_FIELDS = frozenset({"refs", "all-refs", "truth", "split", "n"})


def join_signature(fields: Mapping[str, object]) -> str:
    return "|".join(f"{key}:{value}" for key, value in fields.items() if value is not None)


def split_signature(signature: str) -> dict[str, str]:
    return {key: value for key, _, value in (part.partition(":") for part in signature.split("|"))}


def name_key(name: str) -> str:
    """One key for every spelling of a score's name: `Bleu_4`, `bleu4` and `BLEU@4` are BLEU-4."""
    key = re.sub(r"[-_@\s]", "", name.casefold()).replace("ciderd", "cider")
    return re.sub(r"(?<=^rouges)0+(?=\d)", "", key)


@dataclass(frozen=True, eq=False)
class Result(Mapping[str, float | None]):
    """The scores of one system, as a read-only mapping from a score's name to its value.

    Values are unscaled, so a BLEU-4 that a paper prints as 25.0 is 0.25 here. A name may be spelt
    in any way that `metrics` takes. In a notebook a result shows as a table.

    Attributes:
        scores: The scores by name, as a plain dict. A score that is undefined is None.
        count: The number of images that were scored.
        signature: The settings and data behind the scores. Two results can be compared if their
            signatures are equal.
        undefined: For each undefined score, the reason.
        notes: What you should know before you report the scores.
        readings: How each input was read: its layout, its fields and its counts.
        details: Whatever else a protocol reports. These are further keys of the JSON object.

    Example:
        >>> import annoeval
        >>> result = annoeval.score_captions({1: "a dog"}, {1: ["a dog"]}, "ROUGE-L")
        >>> result["ROUGE_L"], "rougeL" in result, dict(result)
        (1.0, True, {'ROUGE-L': 1.0})
    """

    scores: dict[str, float | None]
    count: int
    signature: str
    undefined: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    readings: tuple[Reading, ...] = ()
    # Names of scores that are counts or ranks, which tables do not multiply by 100.
    unscaled: frozenset[str] = frozenset()
    # Further entries of the JSON object.
    details: dict[str, Any] = field(default_factory=dict)
    image_ids: Sequence[int | str] = ()
    image_scores: "dict[str, np.ndarray]" = field(default_factory=dict)
    tags: Sequence[int | str] = ()
    tag_scores: "dict[str, np.ndarray]" = field(default_factory=dict)
    # A protocol's own name for each score that has another than ours.
    labels: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "notes", tuple(map(str, self.notes)))  # Without their codes.

    def __getitem__(self, name: str) -> float | None:
        return self.scores[self.key_of(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.scores)

    def __len__(self) -> int:
        return len(self.scores)

    def key_of(self, name: str) -> str:
        """The name under which `scores` has this score."""
        if name in self.scores:
            return name
        meant = self._spelled(name) if isinstance(name, str) else []
        if len(meant) != 1:
            problem = "names several scores" if meant else "was not computed"
            raise KeyError(f"{name!r} {problem}; this result has {', '.join(self.scores)}")
        return meant[0]

    def _spelled(self, name: str) -> list[str]:
        """The keys of `scores` that `name` may mean."""
        return [known for known in self.scores if name_key(known) == name_key(name)]

    def __repr__(self) -> str:
        return f"Result(scores={self.scores}, count={self.count}, signature={self.signature!r})"

    def table(self) -> list[tuple[str, ...]]:
        """The table that the command prints, as rows of text. The first row is the header."""
        if not self.labels:
            return [("metric", "score x 100"), *((name, self._shown(name)) for name in self)]
        rows = [(self.labels.get(name, name), self._shown(name), name) for name in self]
        return [("metric", "score x 100", "formula"), *rows]

    def _shown(self, name: str) -> str:
        value = self.scores[name]
        if value is None:
            return f"undefined: {self.undefined[name]}"
        return f"{value:5g} (not x 100)" if name in self.unscaled else f"{100 * value:5.1f}"

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        from html import escape

        def each(tag: str, texts: Iterable[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        header, *rows = self.table()
        body = "".join(f"<tr>{each('td', row)}</tr>" for row in rows)
        below = [f"signature: {self.signature}", *(f"note: {note}" for note in self.notes)]
        return f"<table><tr>{each('th', header)}</tr>{body}</table>{each('p', below)}"

    @cached_property
    def per_image(self) -> "pd.DataFrame":
        """Each image's scores, as a DataFrame. It needs pandas."""
        return _frame("image_id", self.image_ids, self.image_scores)

    @cached_property
    def per_tag(self) -> "pd.DataFrame":
        """Each tag's scores, as a DataFrame. It needs pandas."""
        return _frame("tag", self.tags, self.tag_scores)

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return {
            "scores": self.scores,
            "count": self.count,
            "signature": self.signature,
            "undefined": self.undefined,
            "notes": list(self.notes),
            "readings": [reading.to_dict() for reading in self.readings],
            **self.details,
            "format": FORMAT_VERSION,
        }


def _frame(key: str, keys: Iterable[int | str], columns: Mapping[str, object]) -> "pd.DataFrame":
    require("pandas")
    import pandas as pd

    return pd.DataFrame({key: list(keys), **columns})
