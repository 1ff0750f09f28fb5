"""What `--help` shows, and that its examples run."""

import argparse
import re
import shutil
import subprocess
from collections import defaultdict
from importlib import import_module

import numpy as np
import pytest
from PIL import Image

from annoeval.cli import COMMANDS, JOBS
from tests.conftest import ROOT
from tests.support.examples import environment


def parsers(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            yield from action.choices.values()


def every_parser():
    for name in COMMANDS:
        parser = argparse.ArgumentParser(f"annoeval {name}")
        import_module(f"annoeval.cli.{name}").add_arguments(parser)
        yield from parsers(parser)


def test_the_overview_lists_each_command_under_its_job(cli):
    sections = [section.splitlines() for section in cli("--help").out.split("\n\n")]
    listed = {title: [line.split()[0] for line in lines] for title, *lines in sections}
    for job, commands in JOBS.items():
        assert listed[f"{job}:"] == list(commands)


@pytest.mark.parametrize("words", [[], ["caption"], ["--json", "captions"], ["--", "captions"]])
def test_a_command_must_come_first(cli, words):
    run = cli(*words)
    assert (run.status, run.out) == (2, "")
    assert "COMMAND" in run.err


@pytest.mark.parametrize("command", [parser.prog for parser in every_parser()])
def test_help_ends_with_an_example(cli, command):
    example = cli(*command.split()[1:], "--help").out.partition("\nexample:\n")[2]
    assert re.search(f"^  {command}", example, re.MULTILINE)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_example_runs(name, request, tmp_path):
    example = import_module(f"annoeval.cli.{name}").EXAMPLE
    downloads = name in ("baseline", "conformance", "data") or "--dataset" in example
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    run = subprocess.run(
        ["bash", "-euc", example],
        cwd=tmp_path,
        env=environment(request.getfixturevalue("data") if downloads else None),
        capture_output=True,
        text=True,
    )
    finds_faults = name == "audit"
    assert run.returncode == int(finds_faults), run.stderr
    assert run.stdout


def kind_of_value(action):
    if action.nargs == 0:
        return "none"
    if action.choices:
        return "choice"
    return "path" if re.search("FILE|DIR", action.metavar or "") else "text"


def test_a_flag_takes_one_kind_of_value_in_every_command():
    kinds = defaultdict(set)
    for parser in every_parser():
        for action in parser._actions:
            for flag in action.option_strings:
                kinds[flag].add(kind_of_value(action))
    # Release 0.1.0 documented `data prepare --images` and `compare --test bootstrap`.
    assert {flag for flag in kinds if len(kinds[flag]) > 1} == {"--images", "--test"}


@pytest.fixture
def matrix(tmp_path):
    """Scores whose rows are in another order than the truth's, and the ids of those rows."""
    (tmp_path / "truth.json").write_text('{"a": ["cat"], "b": ["dog"]}')
    np.savez(tmp_path / "scores.npz", scores=[[0.1, 0.9], [0.8, 0.2]], tags=["cat", "dog"])
    (tmp_path / "ids.txt").write_text("b\na\n")
    return tmp_path / "scores.npz", "--truth", tmp_path / "truth.json", "--metrics=P@1", "--json"


def test_image_ids_name_the_rows_of_a_matrix(cli, matrix, tmp_path):
    for name in ("a.png", "b.png"):
        Image.new("RGB", (4, 4)).save(tmp_path / name)
    ids = "--image-ids", tmp_path / "ids.txt"
    page = "--images", tmp_path, "--html", tmp_path / "page.html"
    assert cli("tags", *matrix).json()["scores"] == {"P@1": 0}
    assert cli("tags", *matrix, *ids).json()["scores"] == {"P@1": 1}
    assert cli("tags", *matrix, *ids, *page).json()["scores"] == {"P@1": 1}
    assert "must be a folder" in cli("tags", *matrix, *ids, "--images", ids[1]).err


def test_a_field_of_ranks_can_be_named(cli, matrix, tmp_path):
    rows = "image_id,tag,place\na,cat,1\na,dog,2\nb,cat,2\nb,dog,1\n"
    (tmp_path / "ranks.csv").write_text(rows)
    run = cli("tags", tmp_path / "ranks.csv", *matrix[1:], "--rank-field=place")
    assert run.json()["scores"] == {"P@1": 1}


def test_image_ids_are_refused_for_captions(cli):
    files = ROOT / "examples/predictions.json", "-r", ROOT / "examples/references.json"
    assert "these are captions" in cli("compare", *files, "--image-ids=ids.txt").err
