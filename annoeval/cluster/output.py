"""Write the per-image table: workers format their parts, and the driver appends one at a time."""

import tempfile
from pathlib import Path
from typing import Any, TypeAlias

from annoeval.cluster.jobs import Jobs, Parts
from annoeval.io.write import output_file, write_table
from annoeval.sources import FilePath

Columns: TypeAlias = dict[str, Any]  # "image_id", and then the scores.


def write_parts(jobs: Jobs, scored: Parts, path: FilePath) -> None:
    suffix = Path(path).suffix.lower()
    files = jobs.each(jobs.map(_formatted, scored, suffix=suffix), "writing")
    with output_file(Path(path)) as staged, staged.open("wb") as out:
        if suffix == ".parquet":
            import pyarrow as pa
            import pyarrow.parquet as pq

            names, numbered = zip(*jobs.ask(_columns, scored), strict=True)
            ids = pa.int64() if all(numbered) else pa.string()
            schema = pa.schema(dict.fromkeys(names[0], pa.float64()) | {"image_id": ids})
            with pq.ParquetWriter(out, schema) as writer:
                for data in files:
                    writer.write_table(pq.ParquetFile(pa.BufferReader(data)).read().cast(schema))
            return
        for number, data in enumerate(files):
            if number and suffix != ".jsonl":  # The header or the opening bracket comes once.
                data = b",\n" * (suffix == ".json") + data.partition(b"\n")[2]
            out.write(data.removesuffix(b"\n]\n") if suffix == ".json" else data)
        out.write(b"\n]\n" * (suffix == ".json"))


def _formatted(part: Columns, suffix: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write_table(part, path := Path(folder, f"part{suffix}"))
        return path.read_bytes()


def _columns(part: Columns) -> tuple[list[str], bool]:
    """Their names, and whether the ids fit a column of numbers."""
    return list(part), all(type(i) is int and abs(i) < 2**63 for i in part["image_id"])
