"""Writing a file whole or not at all."""

import os
import signal
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from riskfactors.messages.errors import RiskFactorsError

_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def require_writable(path: str | os.PathLike[str]) -> Path:
    """The file that a path leads to, through any links, if it may be written."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise RiskFactorsError(f"Cannot write to {path!r}. Give the name of a file.")
    with _explained(path):
        target = Path(os.path.realpath(os.path.expanduser(path)))
        try:
            mode = target.stat().st_mode
        except FileNotFoundError:
            target.parent.stat()
            return target
    if not stat.S_ISREG(mode):
        raise RiskFactorsError(f"Cannot write '{path}': it is a folder or a device. Give the name of a file.")
    if not (mode & _WRITABLE and os.access(target, os.W_OK)):
        raise RiskFactorsError(f"Cannot write '{path}': it is read-only. Give another name, or allow writing to it.")
    return target


def write_whole(path: str | os.PathLike[str], content: bytes, like: Path | None = None) -> None:
    """Replace a file in one step, so that a failure leaves what was there.

    It keeps its owner and permissions, or takes those of the file `like`, if that exists.
    """
    target = require_writable(path)
    draft, like = target.with_name(f".riskfactors-{os.urandom(6).hex()}.part"), like or target
    with _explained(path), unwinding_on_termination():
        before = like.stat() if like.exists() else None
        mode = 0o600 if before else 0o666  # nobody else may open the draft of a file that could be private
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                if before:
                    _copy_access(before, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _copy_access(before: os.stat_result, draft: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # any member may keep the group, and only an administrator the owner
            os.chown(draft, -1, before.st_gid)
            os.chown(draft, before.st_uid, -1)
    draft.chmod(stat.S_IMODE(before.st_mode))


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RiskFactorsError(
            f"Cannot write '{path}': {error.strerror}. Check that the folder exists, has room and may be written to, "
            "and that the file is not open in another program."
        ) from error


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Let the block tidy up before SIGTERM or SIGHUP ends the process. A program's own handlers are left alone."""
    received: list[int] = []

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second signal must not cut the tidying short
            raise SystemExit(128 + number)

    on_main_thread = threading.current_thread() is threading.main_thread()
    taken = [number for number in _TERMINATIONS if on_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, unwind)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
