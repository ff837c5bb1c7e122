"""A line of progress on standard error, for work that lasts. It is silent unless that is a terminal."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

DELAY = 1.5
"""Seconds of work before anything is shown."""
_REFRESH = 0.2
_stack: list["Task"] = []


class Task:
    """A piece of work. Set `label` or `done` as it goes."""

    def __init__(self, label: str, total: int | None) -> None:
        self.label, self.total, self.done = label, total, 0

    def __str__(self) -> str:
        return self.label if self.total is None else f"{self.label} ({self.done:,} of {self.total:,})"


def _is_watched() -> bool:
    on_main_thread = threading.current_thread() is threading.main_thread()
    return on_main_thread and sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Task]:
    """Show the work in hand while the block runs, then wipe the line. Tasks may nest."""
    task = Task(label, total)
    if not _is_watched():
        yield task
        return
    finished = threading.Event()
    painter = None if _stack else threading.Thread(target=_paint, args=(finished,), daemon=True)
    _stack.append(task)
    try:
        if painter:
            painter.start()
        yield task
    finally:
        _stack.remove(task)
        finished.set()
        if painter:
            painter.join()


def counted(label: str, items: Collection[T]) -> Iterator[T]:
    """Each item in turn, showing how many are done."""
    if not len(items):
        return
    with progress(label, len(items)) as task:
        for item in items:
            yield item
            task.done += 1


def _paint(finished: threading.Event) -> None:
    start, shown = time.monotonic(), 0
    while not finished.wait(_REFRESH if shown else DELAY):
        line = f"{time.monotonic() - start:.0f} s: {', '.join(map(str, _stack[:2]))}"
        line = "".join(filter(str.isprintable, line))[: shutil.get_terminal_size().columns - 1]
        sys.stderr.write(f"\r{line.ljust(shown)}")
        sys.stderr.flush()
        shown = len(line)
    if shown:
        sys.stderr.write(f"\r{' ' * shown}\r")
        sys.stderr.flush()
