import shlex
from pathlib import Path

import msgspec
import pytest

from tests.support.advice import outcomes

CONTENT = msgspec.toml.decode(Path(__file__).with_name("cases.toml").read_text(encoding="utf-8"))
CASES = CONTENT["reading"] | CONTENT["conventions"]


@pytest.mark.parametrize("name", CASES)
def test_case(name, cli, tmp_path, monkeypatch):
    case = CASES[name]
    monkeypatch.chdir(tmp_path)
    for file, text in (CONTENT["files"] | case.get("files", {})).items():
        Path(file).parent.mkdir(exist_ok=True)
        Path(file).write_text(text, encoding="utf-8")
    words = shlex.split(case["run"])
    run = cli(*words, "--json")
    if run.status or "asks" in case:
        assert run.status == 2
        assert all(word in run.err for word in case["refuses"])
    assert all(word in run.err + run.out for word in case.get("says", []))
    found = outcomes(cli, *words)
    assert found
    if "scores" in case:
        expected = [None if score == "undefined" else score for score in case["scores"]]
        assert pytest.approx(expected, abs=1e-4) in found
    else:
        assert run.status == 2
