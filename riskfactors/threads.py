"""Keeps NumPy's linear algebra on one thread during a loop of many small fits.

BLAS threads wait for each other at every product. Small products gain little from them, and when other work holds a
core, the waiting takes many times as long as the arithmetic.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

_lock = Lock()
_limit = ExitStack()
_loops_running = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting belongs to the whole process, so where loops overlap, the last to end puts it back."""
    global _loops_running
    with _lock:
        if not _loops_running:
            _limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _loops_running += 1
    try:
        yield
    finally:
        with _lock:
            _loops_running -= 1
            if not _loops_running:
                _limit.close()


@cache
def _thread_pools() -> Any:
    """Found once, since the search takes longer than a small fit."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
