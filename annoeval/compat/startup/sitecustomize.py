"""`annoeval run` puts this folder on PYTHONPATH, so that workers and launchers get the drop-in.

Every Python under the command runs this file, so it must be valid from Python 2.7 on.
"""

# ruff: noqa: PTH118, PTH120, UP031

import atexit
import os
import sys


def _start(folder):
    # type: (str) -> None
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    # Pythons of several versions may share a prefix. All but ours are left alone.
    if os.environ.get("ANNOEVAL_RUN") == "%x %s" % (sys.hexversion, sys.prefix):
        from importlib.util import find_spec

        if find_spec("annoeval") is None:
            sys.path.append(os.path.normpath(os.path.join(folder, "..", "..", "..")))
        from annoeval.compat import imports, journal

        imports.redirect()
        atexit.register(journal.report, dict(os.environ))


try:
    _start(os.path.dirname(__file__))
finally:
    # Give way to the module of this name that we hide. If there is none, the ImportError is the
    # one that Python expects. Python 2 would empty this module if nothing referred to it.
    _this = sys.modules.pop("sitecustomize")
    __import__("sitecustomize")
