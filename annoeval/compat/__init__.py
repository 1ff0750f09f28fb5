"""pycocoevalcap's and pyciderevalcap's interfaces on annoeval's metrics.

We stand in at two places. `imports` replaces a module that is a published file, unedited. All other
code runs as it is, and `java` answers its calls to the toolkit's jars.

This module loads no numpy: under `annoeval run` it is imported before the script.
"""

import os

from annoeval.compat.modules import SPICE_VARIABLE


def install(*, spice: bool = False) -> None:
    """Make code that imports pycocoevalcap or pyciderevalcap run on annoeval, without Java.

    The toolkits' unedited modules are replaced by ours. An edited module runs as it is, and
    annoeval answers its calls to Java. This holds for the calling process and its
    `multiprocessing` children. Call it before the toolkit is imported, if you can.

    Args:
        spice: Also score SPICE in `COCOEvalCap`, and replace the toolkit's `Spice`. This needs the
            extra `spice`, and Java.

    Example:
        >>> import annoeval.compat
        >>> annoeval.compat.install()
        >>> from pycocoevalcap.rouge.rouge import Rouge
        >>> mean, by_image = Rouge().compute_score({1: ["a dog runs"]}, {1: ["a dog sits"]})
        >>> print(f"{mean:.3f}")
        0.667
    """
    from annoeval.compat import imports
    from annoeval.compat.java.launcher import path_with_stand_in

    if spice:
        os.environ[SPICE_VARIABLE] = "1"
    os.environ["PATH"] = path_with_stand_in()
    imports.redirect()
    imports.pass_on_to_children()
