import subprocess
import sys

from annoeval.cli import COMMANDS

PROGRAM = """
import contextlib, io, sys
from annoeval.cli import main
for words in [[], *([command] for command in sys.argv[1:])]:
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
        main([*words, "--help"])
print(sorted({"numba", "pandas", "datasets", "scipy", "pyarrow"} & set(sys.modules)))
"""


def test_import_and_help_load_no_heavy_library():
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, *COMMANDS], text=True)
    assert output.strip() == "[]"


def test_a_profile_loads_only_its_own_metrics():
    program = """
import sys, annoeval
annoeval.score_captions(["a dog"], [["a dog"]], profile="sacrebleu")
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "annoeval.captions.metrics.smoothed_bleu" in loaded
    assert not {"annoeval.captions.meteor", "annoeval.captions.metrics.bertscore"} & set(loaded)
