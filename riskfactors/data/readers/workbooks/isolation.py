"""A call made in a process of its own, within limits of memory and time.

The workbook parser is compiled code that sets aside whatever memory a file asks for, and ends the whole process when
that fails. Apart from the user's session, such an end is only a refusal.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from riskfactors.messages.errors import RiskFactorsError

Result = TypeVar("Result")


@dataclass(frozen=True)
class Allowance:
    """Bytes of memory and seconds of processor time. They bind where the system enforces such limits."""

    memory: int
    seconds: int


def isolated(call: Callable[[], Result], allowance: Allowance) -> Result:
    """The result of a call that can be pickled, or its RiskFactorsError.

    Running out is a MemoryError or a TimeoutError, and any other end a ChildProcessError with its last words.
    """
    ended = subprocess.run(
        [sys.executable, "-P", "-c", f"import {__name__} as module; module.answer()"],
        input=pickle.dumps((call, allowance)),
        capture_output=True,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "RUST_BACKTRACE": "0"},
        check=False,
    )
    if ended.returncode == 0:
        result: Result | RiskFactorsError = pickle.loads(ended.stdout)
        if isinstance(result, RiskFactorsError):
            raise result
        return result
    said = ended.stderr.decode(errors="replace").strip()
    if sys.platform != "win32" and ended.returncode == -signal.SIGXCPU:
        raise TimeoutError
    # SIGKILL is how a system that is short of memory ends a process.
    killed = sys.platform != "win32" and ended.returncode == -signal.SIGKILL
    if killed or "MemoryError" in said or "memory allocation of" in said:
        raise MemoryError
    raise ChildProcessError(said.rpartition("\n")[2] or f"exit status {ended.returncode}")


def answer() -> None:
    """The other end of `isolated`."""
    call, allowance = pickle.load(sys.stdin.buffer)
    _impose(allowance)
    try:
        result = call()
    except RiskFactorsError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)


def _impose(allowance: Allowance) -> None:
    if sys.platform != "win32":
        import resource

        limits = {resource.RLIMIT_AS: allowance.memory, resource.RLIMIT_CPU: allowance.seconds, resource.RLIMIT_CORE: 0}
        for kind, most in limits.items():
            soft, hard = resource.getrlimit(kind)
            if soft == resource.RLIM_INFINITY or most < soft:
                with suppress(ValueError):  # macOS declines to limit memory
                    resource.setrlimit(kind, (most, hard))
