"""Projects that plan for an absent toolkit, which annoeval installs or supplies all the same."""

import shutil
import sys

import pytest

IMPORT = "from pycocoevalcap.rouge.rouge import Rouge"
ADD = "sys.path.append('tools')"
SCORE = "print(Rouge().compute_score({1: ['a b c d']}, {1: ['a b']})[0].round(4))"
# Precision is 1 and recall 1/2. The toolkit's beta is 1.2, and the edited copy's is 1.
STOCK, EDITED = "0.6289\n", "0.6667\n"

CHECKED = f"""
import os
HERE = os.path.dirname(__file__)
try: {IMPORT}
except ImportError:
    folder = os.path.join(HERE, "tools")
    if not os.path.isdir(folder): raise
    sys.path.insert(0, folder)
    {IMPORT}"""
FALLING_BACK = {
    "handler": f"try: {IMPORT}\nexcept ImportError:\n  {ADD}\n  {IMPORT}",
    "bare handler": f"try: import pycocoevalcap\nexcept: sys.path += ['tools']\n{IMPORT}",
    "helper": f"def add(): {ADD}\ntry: {IMPORT}\nexcept (OSError, ImportError): add()\n{IMPORT}",
    "helper module": f"try: {IMPORT}\nexcept ModuleNotFoundError: import init_paths\n{IMPORT}",
    "helper in a package": f"try: {IMPORT}\nexcept ImportError: from lib import paths\n{IMPORT}",
    "outer handler": f"try: import metrics\nexcept ImportError: {ADD}\nfrom metrics import Rouge",
    "flag": f"try: {IMPORT}\nexcept ImportError: Rouge = None\nif Rouge is None: {ADD}\n{IMPORT}",
    "function": f"""
def found():
    try: __import__("pycocoevalcap")
    except ImportError: return False
    return True
if not found(): {ADD}
{IMPORT}""",
    "find_spec": f"if importlib.util.find_spec('pycocoevalcap') is None: {ADD}\n{IMPORT}",
    "checked": CHECKED,
    "other name": f"try: {IMPORT}\nexcept ImportError: {IMPORT.replace('m p', 'm tools.p')}",
}
GIVING_UP = {
    "no copy to fall back on": CHECKED,
    "raise": f"try: {IMPORT}\nexcept ImportError: raise SystemExit('try sys.path.append(it)')",
    "flag": f"try: {IMPORT}\nexcept ImportError: Rouge = None\nif Rouge is not None: {ADD}",
    "install": f"try: {IMPORT}\nexcept ImportError:\n  print('pip install')\n  {IMPORT}",
    "find_spec": f"assert importlib.util.find_spec('pycocoevalcap')\n{IMPORT}",
}


@pytest.fixture
def script(run, write):
    write("init_paths.py", f"import sys; {ADD}")
    write("lib/paths.py", f"import sys; {ADD}")
    write("metrics.py", IMPORT)
    return lambda code: run(write("script.py", f"import importlib.util, sys\n{code}\n{SCORE}"))


@pytest.fixture
def edited(copy, tmp_path):
    rouge = copy / "rouge" / "rouge.py"
    rouge.write_text(rouge.read_text().replace("self.beta = 1.2", "self.beta = 1"))
    return shutil.move(copy, tmp_path / "tools" / copy.name)


@pytest.mark.parametrize("way", FALLING_BACK)
def test_a_fallback_reaches_the_edited_copy(script, edited, way):
    done = script(FALLING_BACK[way])
    assert done.stdout == EDITED, done.stderr


def piped(run, code):
    code = code.replace("os.path.dirname(__file__)", "os.getcwd()")
    return run(sys.executable, "-", input=f"import importlib.util, sys\n{code}\n{SCORE}")


@pytest.mark.usefixtures("script", "edited")
@pytest.mark.parametrize("way", FALLING_BACK)
def test_a_fallback_without_source_never_scores_with_the_stock_toolkit(run, way):
    done = piped(run, FALLING_BACK[way])
    if way == "bare handler":  # It catches the refusal too.
        assert done.stdout == EDITED, done.stderr
    else:
        assert (done.returncode, done.stdout) == (1, "")
        assert "Save the script as a file" in done.stderr


@pytest.mark.parametrize("way", GIVING_UP)
def test_a_script_without_source_gets_ours_if_there_is_no_copy(run, way):
    done = piped(run, GIVING_UP[way])
    assert done.stdout == STOCK, done.stderr


@pytest.mark.usefixtures("edited")
def test_a_script_without_source_may_add_its_copy_first(run):
    done = piped(run, f"{ADD}\ntry: {IMPORT}\nexcept ImportError: pass")
    assert done.stdout == EDITED, done.stderr


@pytest.mark.usefixtures("edited")
def test_a_script_without_source_may_use_the_copys_folder_for_other_things(run):
    done = piped(run, f"import os\nwith open(os.path.join('tools', 'log'), 'w'): pass\n{IMPORT}")
    assert done.stdout == STOCK, done.stderr


def test_a_fallback_that_finds_no_copy_gets_ours(script):
    assert script(FALLING_BACK["handler"]).stdout == STOCK


@pytest.mark.parametrize("way", GIVING_UP)
def test_code_that_would_give_up_gets_ours(script, way):
    done = script(GIVING_UP[way])
    assert done.stdout == STOCK, done.stderr


@pytest.mark.parametrize("package", ["pyciderevalcap", "coco_caption.pyciderevalcap"])
def test_a_package_that_we_would_supply_gives_way_too(script, write, package):
    write(f"tools/{package.replace('.', '/')}/ciderD/ciderD.py", "print('own')")
    line = f"import {package}.ciderD.ciderD"
    code = f"try: {line}\nexcept ImportError:\n  {ADD}\n  {line}\n{IMPORT}"
    assert script(code).stdout == "own\n" + STOCK


def test_a_copy_that_comes_too_late_is_refused(script, edited):
    done = script(f"try: {IMPORT}\nexcept ImportError: pass\n{ADD}\n{IMPORT}")
    assert (done.returncode, done.stdout) == (1, "")
    assert "rouge.py is edited" in done.stderr and "Put tools on PYTHONPATH" in done.stderr
