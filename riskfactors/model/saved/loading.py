"""Opens a saved model's file, or says why it cannot be opened."""

import json
import os
import re
import reprlib
from pathlib import Path
from typing import Any

import msgspec

from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import excerpt
from riskfactors.model.fitted import Fitted
from riskfactors.model.saved import validation
from riskfactors.model.saved.file_size import MOST_BYTES, excess
from riskfactors.model.saved.records import FORMAT, VERSION, ModelRecord
from riskfactors.model.saved.restoring import restored
from riskfactors.model.saved.upgrades import upgraded
from riskfactors.version import __version__

_REMEDY = "Give a file written by fit.save() or riskfactors fit --save."
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    SyntaxError,
    TypeError,
    ValueError,
)


def load(path: str | os.PathLike[str]) -> Fitted:
    try:
        return _checked(_parsed(path), path)
    except MemoryError:
        raise RiskFactorsError(f"There is not enough memory to open '{path}'. Use a machine that has more.") from None


def _parsed(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        file = Path(os.path.expanduser(path))
        if not file.is_file() or file.stat().st_size > MOST_BYTES:
            raise RiskFactorsError(f"'{path}' is not a file, or is over {MOST_BYTES:,} bytes. {_REMEDY}")
        content = file.read_bytes()
        if cause := excess(content, FORMAT):
            raise RiskFactorsError(f"'{path}' is not a saved model: {cause}. {_REMEDY}")
        parsed = json.loads(content)
    except RiskFactorsError:
        raise
    except (OSError, TypeError, ValueError, RecursionError) as error:
        raise RiskFactorsError(f"Cannot read '{path}' as a saved model ({error}). {_REMEDY}") from None
    if not isinstance(parsed, dict) or parsed.get("format") != FORMAT:
        raise RiskFactorsError(f"'{path}' is not a saved model. {_REMEDY}")
    if parsed.get("version") not in range(1, VERSION + 1):
        raise RiskFactorsError(
            f"'{path}' has format version {reprlib.repr(parsed.get('version'))}, "
            f"and this release reads up to {VERSION}. Upgrade riskfactors."
        )
    return parsed


def _checked(parsed: dict[str, Any], path: str | os.PathLike[str]) -> Fitted:
    try:
        fit = restored(msgspec.convert(upgraded(parsed), ModelRecord))
        validation.check(fit)
    except _DAMAGE as error:
        cause, release = excerpt(str(error), 400), excerpt(str(parsed.get("written_by")), 20)
        if _numbers_in(release) > _numbers_in(__version__):
            raise RiskFactorsError(
                f"'{path}' was saved by riskfactors {release}, with something that {__version__} cannot read "
                f"({cause}). Upgrade riskfactors."
            ) from error
        raise RiskFactorsError(
            f"The saved model '{path}' is damaged or was edited ({cause}). Save it again."
        ) from error
    return fit


def _numbers_in(release: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", release)))
