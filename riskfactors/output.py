"""Writing a file whole or not at all."""

import os
import shutil
from pathlib import Path

from riskfactors.errors import RiskFactorsError


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace a file in one step, so that a failure leaves what was there."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise RiskFactorsError(f"Cannot write '{path}': it is a folder or a device. Give the name of a file.")
    draft = target.with_name(f".riskfactors-{os.urandom(6).hex()}.part")
    try:
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(content)
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RiskFactorsError(
            f"Cannot write '{path}': {error.strerror}. Check that the folder exists, has room and may be written to, "
            "and that the file is not open in another program."
        ) from error
