"""Write the per-image table: workers format their parts, and the driver appends one at a time."""

from pathlib import Path
from typing import Any, TypeAlias

from annoeval.cluster.jobs import Jobs, Parts
from annoeval.io.write import as_arrow, as_text, output_file, write_text
from annoeval.sources import FilePath

Columns: TypeAlias = dict[str, Any]  # "image_id", and then the scores.


def write_parts(jobs: Jobs, scored: Parts, path: FilePath) -> None:
    extension = Path(path).suffix.lower()
    with output_file(Path(path)) as staged:
        if extension == ".parquet":
            _write_parquet(jobs, scored, staged)
        else:
            firsts = [number == 0 for number in range(len(scored))]
            texts = jobs.map(_text, scored, firsts, extension=extension)
            write_text(jobs.each(texts, "writing"), extension, staged)


def _text(part: Columns, first: bool, extension: str) -> str:
    return "".join(as_text(part, extension, first))


def _write_parquet(jobs: Jobs, scored: Parts, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    names, numbered = zip(*jobs.ask(_columns, scored), strict=True)
    ids = pa.int64() if all(numbered) else pa.string()
    schema = pa.schema(dict.fromkeys(names[0], pa.float64()) | {"image_id": ids})
    with pq.ParquetWriter(path, schema) as writer:
        for table in jobs.each(jobs.map(as_arrow, scored), "writing"):
            writer.write_table(table.cast(schema))


def _columns(part: Columns) -> tuple[list[str], bool]:
    """Their names, and whether the ids fit a column of numbers."""
    return list(part), all(type(i) is int and abs(i) < 2**63 for i in part["image_id"])
