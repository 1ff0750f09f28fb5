"""Rewrite the table in docs/parity-table.md. Arguments go to `annoeval conformance`."""

import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "parity-table.md"
START, END = "<!-- conformance -->\n\n", "\n<!-- end -->"

if __name__ == "__main__":
    words = [sys.executable, "-m", "annoeval", "conformance", "--require-all", "--markdown"]
    run = subprocess.run([*words, *sys.argv[1:]], stdout=subprocess.PIPE, text=True)
    if run.returncode:
        sys.exit(f"{run.stdout}\n{PAGE.name} is unchanged, since not every case passed")
    text = PAGE.read_text("utf-8")
    PAGE.write_text(
        text.partition(START)[0] + START + run.stdout + text[text.index(END) :], "utf-8"
    )
