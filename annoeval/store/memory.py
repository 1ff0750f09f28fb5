"""Python's garbage collector and the C library's allocator, for jobs of many objects."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # From glibc's malloc.h.


@contextmanager
def paused_gc() -> Iterator[None]:
    """For work that makes millions of lasting objects, where collecting can double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def reuse_freed_memory() -> None:
    """For a process of our own. glibc would keep a heap for each thread, and map arrays anew."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, 32 << 20)
    _call_glibc("mallopt", _M_TRIM_THRESHOLD, 64 << 20)


def return_freed_memory() -> None:
    """glibc would keep the holes that many freed strings leave, where no large array fits."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(function: str, *arguments: int) -> None:
    """With another C library, do nothing."""
    import ctypes

    if sys.platform == "linux" and (call := getattr(ctypes.CDLL(None), function, None)):
        call(*arguments)
