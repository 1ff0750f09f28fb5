"""Threads for kernels. All are daemons, so Ctrl-C does not wait for a running kernel."""

import os
import threading
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import wraps
from itertools import pairwise
from typing import ParamSpec, TypeVar

_MOST_THREADS = 8
_P = ParamSpec("_P")
_T = TypeVar("_T")
_Item = TypeVar("_Item")
_errors: ContextVar[list[BaseException]] = ContextVar("errors")


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_THREADS)


def in_chunks(work: Callable[[int, int], object], rows: int, least: int) -> None:
    """Call `work(start, stop)` to cover `rows`, in threads if each can get `least` rows.

    The threads end with the call, so nothing is left that a fork could break. Even a single row
    gets one if `least` is 0, since only a waiting thread can heed Ctrl-C.
    """
    if not rows or rows < 2 * least:
        work(0, rows)
        return
    chunks = min(4 * cores(), rows // max(least, 1))
    spans = deque(pairwise(rows * chunk // chunks for chunk in range(chunks + 1)))
    # Calls within a call share one list, so that an error or Ctrl-C stops them all.
    errors = _errors.get([])

    def take_spans() -> None:
        _errors.set(errors)
        while not errors:
            try:
                span = spans.popleft()
            except IndexError:
                return
            try:
                work(*span)
            except BaseException as error:
                errors.append(error)

    # Each has the caller's context, which says how to spell options in a message.
    contexts = [copy_context() for _ in range(min(cores(), chunks))]
    threads = [threading.Thread(target=context.run, args=[take_spans]) for context in contexts]
    try:
        for thread in threads:
            start(thread)
        for thread in threads:
            while thread.is_alive():
                thread.join(0.1)  # On Windows, Ctrl-C does not end a wait.
    except BaseException as error:
        errors.append(error)
        raise
    if errors:
        raise errors[0]


def side_by_side(
    function: Callable[[_Item], _T], items: Sequence[_Item], least: int = 1
) -> list[_T]:
    """As `map`, so that one item's Python can run while another is in a kernel.

    `least` is as for `in_chunks`.
    """
    results: dict[int, _T] = {}

    def work(start: int, stop: int) -> None:
        for at in range(start, stop):
            results[at] = function(items[at])

    in_chunks(work, len(items), least)
    return [results[at] for at in range(len(items))]


def in_background(work: Callable[[], object]) -> None:
    """Get a head start on a `once` function. If it fails, so will the call that needs it."""

    def attempt() -> None:
        with suppress(Exception):
            work()

    start(threading.Thread(target=attempt))


def start(thread: threading.Thread) -> None:
    thread.daemon = True
    try:
        thread.start()
    except RuntimeError as error:  # There is no room for its stack.
        raise MemoryError(str(error)) from error


def once(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """As `functools.cache`, but a second thread waits for the first one's result."""
    results: dict[Hashable, _T] = {}
    locks: dict[Hashable, threading.Lock] = {}

    @wraps(function)
    def remembered(*arguments: _P.args, **keywords: _P.kwargs) -> _T:
        key = (*arguments, *keywords.items())
        # A fork has locks of its own, as the threads that held its parent's are gone.
        with locks.setdefault((os.getpid(), key), threading.Lock()):
            if key not in results:
                results[key] = function(*arguments, **keywords)
            return results[key]

    return remembered
