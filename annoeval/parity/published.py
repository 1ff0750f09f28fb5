"""Reproduce published numbers from the cases in conformance/cases."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from annoeval.errors import InputError
from annoeval.io.choices import DEFAULTS
from annoeval.io.read import Reader
from annoeval.parity.expectations import Figure
from annoeval.parity.scoring import Inputs
from annoeval.records import id_keys
from annoeval.report.judgements import SCORES
from annoeval.store.fetch import PinnedFile, Unavailable, fetch
from annoeval.store.files import cache_folder, shipped_folder, whole_file
from annoeval.store.mirror import Mirror, sourced

PASSED, FAILED, NOT_RUN, DISCREPANCY = "passed", "FAILED", "not run", "discrepancy in the source"
# Per-image values are published in full, where the order of a sum shows in the last digits.
_EACH_WITHIN = 1e-9


class PublishedFile(msgspec.Struct, forbid_unknown_fields=True):
    url: str
    size: int
    sha256: str


class PublishedCase(Inputs, kw_only=True, forbid_unknown_fields=True):
    source: str
    kind: Literal["corpus", "per-image", "kendall-c"] = "corpus"
    # Figures are text, which keeps their printed precision. Per image, a file takes their place.
    published: dict[str, str]
    scale: int = 1
    # Where the source is at odds with its own scorer: that scorer's figure, which we must give.
    corrected: dict[str, str] = {}  # noqa: RUF012 - msgspec copies it
    needs: str | None = None  # An optional library.
    only_by_name: bool = False  # It downloads a large model, so a run of all cases leaves it out.
    within: float = 0  # For a figure whose last digits depend on the hardware.


class Suite(msgspec.Struct, forbid_unknown_fields=True):
    case: list[PublishedCase]
    files: dict[str, PublishedFile]
    folders: dict[str, list[str]] = {}  # The files that each holds.

    def locate(self, name: str, mirror: Mirror, offline: bool | None) -> Path:
        if name in self.folders:
            folder = cache_folder() / "conformance" / name
            for member in self.folders[name]:
                source = self.locate(member, mirror, offline)
                with whole_file(folder / member) as copy:
                    copy.write_bytes(source.read_bytes())
            return folder
        name, mark, rows = name.partition("#")
        url, size, sha256 = msgspec.structs.astuple(self.files[name])
        path = fetch(PinnedFile(name=name, urls=[url], size=size, sha256=sha256), mirror, offline)
        return Path(f"{path}{mark}{rows}")


class Row(NamedTuple):
    case: str
    score: str
    published: str
    ours: str
    verdict: str
    source: str
    note: str = ""


def suites() -> list[Suite]:
    paths = sorted((shipped_folder("conformance") / "cases").glob("*.toml"))
    return [msgspec.toml.decode(path.read_bytes(), type=Suite) for path in paths]


def conformance(
    names: Iterable[str] = (), *, mirror: str | Path | None = None, offline: bool | None = None
) -> list[Row]:
    """Reproduce published figures from their authors' own predictions.

    The files of each case are downloaded once, and verified by their checksums.

    Args:
        names: Run only the cases whose names start with one of these. By default all run, except
            those that need a large model.
        mirror: Where to look first for the files.
        offline: Never download. A case whose files are not at hand is reported as not run.

    Returns:
        A `Row` for each published figure, with annoeval's figure and a verdict.

    Example:
        >>> from annoeval.parity import conformance
        >>> row = conformance("nlg-eval", offline=True)[0]
        >>> row.score, row.published, row.verdict != "FAILED"
        ('BLEU-1', '.550000', True)
    """
    starts = (names,) if isinstance(names, str) else tuple(names)
    cases = [(case, suite) for suite in suites() for case in suite.case]
    for start in starts:
        if not any(case.name.startswith(start) for case, _ in cases):
            known = ", ".join(case.name for case, _ in cases)
            raise InputError(f"no case starts with {start!r}; the cases are {known}")
    rows: list[Row] = []
    searched = Mirror(mirror)
    for case, suite in cases:
        wanted = case.name.startswith(starts) if starts else not case.only_by_name
        if not wanted:
            continue
        locate = partial(suite.locate, mirror=searched, offline=offline)
        try:
            if case.needs and not find_spec(case.needs):
                raise Unavailable(f"it needs {case.needs}: `pip install {case.needs}`")
            with sourced(mirror, offline):
                found = list(_run(case, locate))
        except Unavailable as error:
            found = [(name, text, "", NOT_RUN, str(error)) for name, text in case.published.items()]
        rows += [Row(case.name, *row[:4], case.source, row[4]) for row in found]
    return rows


def _run(
    case: PublishedCase, locate: Callable[[str], Path]
) -> Iterator[tuple[str, str, str, str, str]]:
    names = list(case.published)
    if case.kind == "kendall-c":
        scores = _correlations(case)
    else:
        result = case.score(names, locate)
        scores = result.scores
    for name, text in case.published.items():
        if case.kind == "per-image":
            table = Reader(SCORES, DEFAULTS).one_table(locate(text))
            theirs = dict(zip(id_keys(table["seg_id"]), map(float, table["score"]), strict=True))
            wanted = [theirs.get(key, np.nan) for key in id_keys(result.image_ids)]
            same = np.sum(abs(case.scale * result.image_scores[name] - wanted) <= _EACH_WITHIN)
            verdict = PASSED if same == len(theirs) == result.count else FAILED
            yield name, f"{len(theirs)} values", f"{same} within {_EACH_WITHIN}", verdict, ""
            continue
        figure, score = Figure.of(case.corrected.get(name, text)), scores[name]
        ours = np.nan if score is None else case.scale * score
        verdict, note = PASSED, ""
        if name in case.corrected:
            verdict, note = DISCREPANCY, f"the source's own scorer gives {name} {figure.text}"
        shown = f"{ours:.{min(figure.decimals + 2, 12)}f}"
        fits = figure.fits(ours) or abs(ours - figure.value) <= case.within
        yield name, text, shown, verdict if fits else FAILED, note


def _correlations(case: PublishedCase) -> dict[str, float | None]:
    from annoeval.datasets import load_split
    from annoeval.report.correlation import correlate

    assert case.dataset and case.split
    judged, references = (
        load_split(case.dataset, f"{case.split}:{content}") for content in ("expert", "captions")
    )
    found = correlate(judged, references, list(case.published))
    return {name: found[name]["kendall_c"] for name in case.published}
