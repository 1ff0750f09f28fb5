"""docs/api.md is current and whole, and every doctest in the package holds."""

import doctest
import re
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec

import pytest

import annoeval
from annoeval import parity
from tests.conftest import ROOT, need

PAGE = (ROOT / "docs/api.md").read_text(encoding="utf-8")
ENTRIES = dict(re.findall(r"^### (\S+)\n(.*?)(?=^###? |\Z)", PAGE, re.MULTILINE | re.DOTALL))
# An entry's examples, with no name but those that they import.
RUN = """
import doctest, sys
test = doctest.DocTestParser().get_doctest(sys.stdin.read(), {"__name__": "__main__"}, "", "", 0)
sys.exit(doctest.DocTestRunner().run(test).failed)
"""


def test_the_page_is_current():
    need(find_spec("griffe"), "griffe is absent: install the `docs` extra")
    from scripts.api_page import page

    assert page() == PAGE, "run `python scripts/api_page.py`"


def test_every_public_name_has_an_entry():
    assert {*annoeval.__all__, *parity.__all__} - ENTRIES.keys() == set()


@pytest.mark.parametrize("name", ENTRIES)
def test_the_entry_has_an_example_that_holds(name):
    examples = "\n".join(re.findall(r"```pycon\n(.*?)```", ENTRIES[name], re.DOTALL))
    assert name.rpartition(".")[2] in examples or name in ("Result", "Comparison", "Split")
    assert ">>>" in examples
    # In a process of its own, since `install` changes one for good.
    run = subprocess.run(
        [sys.executable, "-c", RUN], input=examples, cwd=ROOT, capture_output=True, encoding="utf-8"
    )
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_doctests_of_other_names_hold(monkeypatch):
    monkeypatch.chdir(ROOT)
    runner = doctest.DocTestRunner()
    for path in (ROOT / "annoeval").rglob("*.py"):
        if ">>>" not in path.read_text(encoding="utf-8"):
            continue
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for test in doctest.DocTestFinder().find(import_module(name)):
            if any(example.source.splitlines()[0] not in PAGE for example in test.examples):
                runner.run(test)
    assert (runner.failures, runner.tries > 0) == (0, True)
