"""Run examples as their reader would."""

import os
import sys
from pathlib import Path


def environment(data=None):
    """With this Python's `annoeval` first on the PATH, and the real data as the mirror."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return os.environ | {"PATH": path} | ({"ANNOEVAL_MIRROR": str(data.resolve())} if data else {})
