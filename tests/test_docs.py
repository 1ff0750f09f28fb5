"""Run each page's `sh` and `python` blocks in order, as a reader would.

A `text` block that directly follows one shows what it prints, with `...` for any text.
"""

import re
import shlex
import shutil
import subprocess
import sys
from typing import NamedTuple

import pytest

from tests.conftest import ROOT
from tests.support.examples import environment

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(
    r"(?P<excuse><!-- not run: .+ -->\n+)?"
    r"^```(?P<language>sh|python)\n(?P<code>(?s:.*?))^```"
    r"(\n+```text\n(?P<shown>(?s:.*?))^```)?",
    re.MULTILINE,
)
DOWNLOAD = re.compile(r"^curl -sSfLo (\S+) (\S+)$", re.MULTILINE)
END = "-- the block ends --\n"


class Block(NamedTuple):
    excuse: str | None
    language: str
    code: str
    shown: str | None


def name(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    found = BLOCK.finditer(page.read_text(encoding="utf-8"))
    return [Block(**match.groupdict()) for match in found]


def runnable(page):
    return [block for block in blocks(page) if not block.excuse]


def without_downloads(code, data):
    """Copy each file from the real data, which holds only what `pins.tsv` has a URL for."""
    pins = (ROOT / "tests/fetch_data/pins.tsv").read_text(encoding="utf-8").splitlines()
    files = {line.split("\t")[-1]: data.resolve() / line.split("\t")[0] for line in pins}
    return DOWNLOAD.sub(lambda line: shlex.join(["cp", str(files[line[2]]), line[1]]), code)


def printed_by(blocks, folder, data):
    """What a terminal would show for each block. The Python blocks share their variables."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    program = ["import subprocess as _shell"]
    for block in blocks:
        if block.language == "python":
            program.append(block.code)
        else:
            code = without_downloads(block.code, data) if data else block.code
            program.append(f"_shell.run(['bash', '-euo', 'pipefail', '-c', {code!r}], check=True)")
        program.append(f"print({END!r}, end='')")
    (folder / "page.py").write_text("\n".join(program), encoding="utf-8")
    run = subprocess.run(
        [sys.executable, "page.py"],
        cwd=folder,
        env=environment(data) | {"PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    *printed, last = run.stdout.split(END)
    assert run.returncode == 0, last
    return printed


def trimmed(text):
    return "\n".join(line.rstrip() for line in text.strip("\n").splitlines())


def shows(shown, printed):
    pattern = ".*".join(map(re.escape, trimmed(shown).split("...")))
    return bool(re.fullmatch(pattern, trimmed(printed), re.DOTALL))


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)], ids=name)
def test_examples_run_and_print_what_is_shown(page, data, tmp_path):
    examples = runnable(page)
    for block, printed in zip(examples, printed_by(examples, tmp_path, data), strict=True):
        assert block.shown is None or shows(block.shown, printed), f"{block.code}\n{printed}"


def test_the_first_command_prints_what_the_readme_shows(tmp_path):
    first = blocks(ROOT / "README.md")[0]
    installed = first._replace(code=first.code.rpartition(".venv/bin/")[2])
    [printed] = printed_by([installed], tmp_path, None)
    assert shows(first.shown, printed), printed


def test_other_output_is_noticed():
    assert shows("CIDEr 138.2\n...", "CIDEr 138.2 \n\nimages: 5\n")
    assert not shows("CIDEr 138.2", "CIDEr 138.3")
    assert not shows("CIDEr 138.2", "note: 5 are missing\nCIDEr 138.2")


def test_every_page_is_in_the_contents_and_in_the_sites_navigation():
    contents = (ROOT / "docs/index.md").read_text(encoding="utf-8")
    navigation = (ROOT / "zensical.toml").read_text(encoding="utf-8")
    pages = {name(page).removeprefix("docs/") for page in ROOT.glob("docs/**/*.md")}
    assert set(re.findall(r'"docs/(\S+\.md)"', navigation)) == pages
    assert pages - set(re.findall(r"\]\((\S+\.md)", contents)) == {"index.md"}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)]*\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
