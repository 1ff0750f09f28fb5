"""Build the manual as a site in build/site: python scripts/build_site.py

A link or an anchor that leads nowhere fails the build.
"""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "build" / "site-source"
# The pages, and what they link to. The site keeps the repository's layout, so that a relative
# link works in both.
FILES = ["README.md", "CHANGELOG.md", "LICENSE", "NOTICE"]
FOLDERS = ["docs", "examples", "dataset_cards", "annoeval", "benchmarks", "conformance"]

shutil.rmtree(SOURCE, ignore_errors=True)
for folder in FOLDERS:
    shutil.copytree(ROOT / folder, SOURCE / folder, ignore=shutil.ignore_patterns("__pycache__"))
for file in FILES:
    shutil.copy(ROOT / file, SOURCE)
sys.exit(
    subprocess.call([sys.executable, "-m", "zensical", "build", "--strict", "--clean"], cwd=ROOT)
)
