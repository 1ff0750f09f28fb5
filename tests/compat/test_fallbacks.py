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
    "suppress": f"with contextlib.suppress(ImportError): {IMPORT}\n{ADD}\n{IMPORT}",
    "renamed": f"try: {IMPORT}\nexcept ImportError: from renamed.rouge import Rouge",
    "return": f"""
def load():
    try: {IMPORT}
    except ImportError:
        if sys.path: return {ADD}
        raise
load()
{IMPORT}""",
    "other name": f"try: {IMPORT}\nexcept ImportError: {IMPORT.replace('m p', 'm tools.p')}",
}
UNGUARDED = {
    "raise": f"try: {IMPORT}\nexcept ImportError: raise SystemExit('try sys.path.append(it)')",
    "exit": f"try: {IMPORT}\nexcept Exception:\n  print('pip install')\n  sys.exit(1)",
    "another error": f"try: {IMPORT}\nexcept KeyboardInterrupt: pass",
    "another import": f"try: import absent\nexcept ImportError: pass\n{IMPORT}",
    "with": f"with open(__file__): {IMPORT}",
}


@pytest.fixture
def script(run, write):
    write("init_paths.py", f"import sys; {ADD}")
    write("metrics.py", IMPORT)
    return lambda code: run(
        write("script.py", f"import contextlib, importlib.util, sys\n{code}\n{SCORE}")
    )


@pytest.fixture
def edited(copy, tmp_path):
    rouge = copy / "rouge" / "rouge.py"
    rouge.write_text(rouge.read_text().replace("self.beta = 1.2", "self.beta = 1"))
    shutil.copytree(rouge.parent, tmp_path / "renamed")
    return shutil.move(copy, tmp_path / "tools" / copy.name)


@pytest.mark.parametrize("way", FALLING_BACK)
def test_a_fallback_never_gives_the_stock_score_unasked(script, edited, way):
    done = script(FALLING_BACK[way])
    assert "set ANNOEVAL_FALLBACK=run" in done.stderr
    # A bare `except` cannot be stopped, so its fallback runs.
    assert (done.returncode, done.stdout) == ((0, EDITED) if way == "bare handler" else (2, ""))


@pytest.mark.parametrize("way", ["handler", "find_spec", "other name", "renamed"])
def test_the_user_lets_it_run(script, environment, edited, way):
    environment["ANNOEVAL_FALLBACK"] = "run"
    done = script(FALLING_BACK[way])
    assert done.stdout == EDITED, done.stderr


def test_the_user_skips_it(script, environment, edited):
    environment["ANNOEVAL_FALLBACK"] = "skip"
    assert script(FALLING_BACK["handler"]).stdout == STOCK


def test_a_copy_on_the_path_needs_no_answer(script, edited):
    assert script(f"{ADD}\n{FALLING_BACK['handler']}").stdout == EDITED


@pytest.mark.parametrize("way", UNGUARDED)
def test_code_that_could_not_go_on_gets_ours(script, way):
    done = script(UNGUARDED[way])
    assert done.stdout == STOCK, done.stderr


def test_a_launchers_handler_is_no_fallback(script, write):
    write("site-packages/launcher.py", "def call(f):\n  try: f()\n  except Exception: pass")
    code = "sys.path.append('site-packages'); import launcher"
    done = script(f"{code}\nlauncher.call(lambda: __import__('metrics'))\n{IMPORT}")
    assert done.stdout == STOCK, done.stderr


def test_code_without_a_file(run, edited):
    done = run(sys.executable, "-c", f"import sys\n{FALLING_BACK['handler']}\n{SCORE}")
    assert (done.returncode, done.stdout, "<string>:2 would" in done.stderr) == (2, "", True)
    assert run(sys.executable, "-c", f"{IMPORT}\n{SCORE}").stdout == STOCK


@pytest.mark.parametrize("package", ["pyciderevalcap", "coco_caption.pyciderevalcap"])
def test_a_package_that_we_would_supply_gives_way_too(script, environment, write, package):
    write(f"tools/{package.replace('.', '/')}/ciderD/ciderD.py", "print('own')")
    line = f"import {package}.ciderD.ciderD"
    code = f"try: {line}\nexcept ImportError:\n  {ADD}\n  {line}\n{IMPORT}"
    assert script(code).returncode == 2
    environment["ANNOEVAL_FALLBACK"] = "run"
    assert script(code).stdout == "own\n" + STOCK
