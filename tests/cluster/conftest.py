import json
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from annoeval.cluster import captions, jobs, tags


class SerialClient:
    """Runs each task at once, so that many partitionings can be tried in little time."""

    def submit(self, function, *values, key=None, pure=None, **named):
        found = function(*map(self.value, values), **{k: self.value(v) for k, v in named.items()})
        return SimpleNamespace(key=key, result=lambda: found)

    def map(self, function, *columns, **named):
        return [self.submit(function, *row, **named) for row in zip(*columns, strict=True)]

    def gather(self, values):
        return self.value(values)

    def nthreads(self):
        return {"worker": 1}

    def value(self, value):
        if isinstance(value, list):
            return list(map(self.value, value))
        return value.result() if isinstance(value, SimpleNamespace) else value


class SerialJobs(jobs.Jobs):
    def _exchange(self, letters, count):
        mail = [letter for sent in letters[::-1] for letter in sent.result()]  # In no useful order.
        groups = ([(to, [letter for letter in mail if letter[0] == to])] for to in range(count))
        return self.client.map(jobs._inbox, groups)


@pytest.fixture
def serial(monkeypatch):
    for module in (captions, tags):
        monkeypatch.setattr(module, "connect", lambda _: nullcontext(SerialJobs(SerialClient())))


@pytest.fixture
def shards(tmp_path):
    """Write records as a folder of files, or as one file."""

    def write(name, records, count=1, suffix=".jsonl"):
        folder = tmp_path / name
        folder.mkdir()
        for number, rows in enumerate(np.array_split(np.array(records, object), count)):
            path = folder / f"{number}{suffix}"
            if suffix == ".parquet":
                import pyarrow as pa
                import pyarrow.parquet as pq

                pq.write_table(pa.Table.from_pylist(list(rows)), path, row_group_size=7)
            else:
                path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return folder if count > 1 else path

    return write


@pytest.fixture
def same():
    """Assert that a cluster's result is that of one process."""

    def check(found, expected):
        ours, theirs = found.to_dict(), expected.to_dict()
        assert ours.pop("scores") == pytest.approx(theirs.pop("scores"), abs=1e-12)
        assert ours == theirs
        assert list(found.tags) == list(expected.tags)
        assert found.tag_scores.keys() == expected.tag_scores.keys()
        for name, values in expected.tag_scores.items():
            np.testing.assert_allclose(found.tag_scores[name], values, rtol=0, atol=1e-12)

    return check
