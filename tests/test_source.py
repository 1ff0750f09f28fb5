"""Rules that the package's source must keep."""

import ast
import re
from graphlib import TopologicalSorter

import grimp
import numpy as np
import pytest

from annoeval.errors import option, option_name, using_flags
from tests.conftest import ROOT

PACKAGE = ROOT / "annoeval"
FLAG = re.compile(r"(?<![\w<!-])--([a-z]|$)")
# These spell flags on purpose: ours as declared or in a whole command, or another program's.
SPELL_FLAGS = {
    "errors.py",
    "options.py",
    "captions/checkpoint.py",
    "datasets/own.py",  # These two serve only `data split`.
    "datasets/seeded.py",
    "compat/java/command.py",
    "captions/meteor/build.py",
}


def flags_in(path):
    """The lines on which a string holds a flag. Docstrings may."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    # `--` alone is a dash, unless an f-string goes on to fill in the name.
    parts = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values[:-1]}
    return [
        node.lineno
        for node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings
        if any(letter or node in parts for letter in FLAG.findall(node.value))
    ]


def test_only_the_command_line_spells_flags():
    """Elsewhere `errors.option` does, so that Python callers are told keywords."""
    files = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    others = (name for name in files if not name.startswith("cli/") and name not in SPELL_FLAGS)
    assert {name: lines for name in others if (lines := flags_in(files[name]))} == {}


def test_the_search_finds_flags(tmp_path):
    lines = '"""See --a."""', 'x = "pass `--a`"', 'x = f"--{name}"', 'x = "<!--a--> a -- b"'
    (path := tmp_path / "module.py").write_text("\n".join(lines))
    assert sorted(flags_in(path)) == [2, 3]


@pytest.mark.parametrize(
    ("given", "flag", "keyword"),
    [
        (["graded"], "--graded", "graded=True"),
        (["wordnet"], "--wordnet", "in_wordnet=True"),
        (["dot"], "--dot", "cosine=False"),
        (["first-tag", 1], "--first-tag 1", "first_tag=1"),
        (["ignore", -1.0], "--ignore=-1", "ignore=-1"),
        (["ignore", np.float64("nan")], "--ignore nan", 'ignore=float("nan")'),
        (["id-field", "a b"], "--id-field 'a b'", 'fields={"id": "a b"}'),
    ],
)
def test_an_option_is_spelled_for_its_reader(given, flag, keyword):
    assert option(*given) == f"`{keyword}`"
    with using_flags():
        assert option(*given) == f"`{flag}`"


def test_an_option_without_a_value():
    assert option_name("top-tags") == "`top_tags`"
    with using_flags():
        assert option_name("top_tags") == "`--top-tags`"


def test_no_import_cycle():
    """Imports inside functions, and those for type checkers only, count too."""
    graph = grimp.build_graph("annoeval", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100
