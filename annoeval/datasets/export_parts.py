"""What the exported layouts share."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from annoeval.datasets import frames
from annoeval.datasets.image_set import Columns
from annoeval.datasets.split import Split
from annoeval.errors import require

if TYPE_CHECKING:
    import pyarrow


class Part(NamedTuple):
    """One of the splits of an export, with its image files if those were asked for."""

    split: Split
    files: Sequence[Path | None] | None

    def images(self) -> Columns:
        return self.split.table.images | self._paths()

    def columns(self) -> Columns:
        return frames.by_image(self.split.table, self.split.kind) | self._paths()

    def name_among(self, parts: Sequence["Part"]) -> Columns:
        """The column that tells several splits in one file apart."""
        return {"split": [self.split.name] * len(self.split)} if len(parts) > 1 else {}

    def _paths(self) -> Columns:
        if self.files is None:
            return {}
        return {"image_path": [str(file) if file else None for file in self.files]}


def joined(tables: Sequence[Columns]) -> "pyarrow.Table":
    require("pyarrow")
    import pyarrow as pa

    return pa.concat_tables(map(frames.to_arrow, tables), promote_options="default")


def about(parts: Sequence[Part]) -> str:
    """The card's facts and each split's fingerprint, as JSON."""
    first = parts[0].split
    names = ("name", "title", "description", "licence", "citation")
    facts = {name: getattr(first.card, name) for name in names}
    fingerprints = {split.name: split.fingerprint for split, _ in parts}
    return json.dumps(facts | {"content": first.content, "fingerprints": fingerprints})
