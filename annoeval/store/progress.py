"""Progress bars on stderr."""

import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm


def progress(
    description: str, total: int | None, unit: str = "it", delay: float = 1
) -> "tqdm[Any]":
    """A bar that appears only once the job has lasted `delay` seconds."""
    from tqdm import tqdm

    seconds = 0.1 if sys.stderr and sys.stderr.isatty() else 5  # A log keeps every update.
    return tqdm(
        desc=description,
        total=total,
        leave=False,
        mininterval=seconds,
        unit=unit,
        unit_scale=True,
        delay=delay,
    )
