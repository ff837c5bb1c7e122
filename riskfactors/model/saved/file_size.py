"""Tells from its bytes whether a large file could be a saved model, since JSON can take 30 times its size to parse."""

import re

from riskfactors.formula import limits

MOST_BYTES = 1_000_000_000
_ALWAYS_PARSED = 10_000_000
"""Bytes that are quick to parse, whatever they hold."""
_MOST_PARTS = 5_000_000
"""Of lists, names and numbers outside the matrices. A model has a few dozen for each term."""
_THETA = re.compile(rb'"theta"\s*:\s*\[([^\]"]*)')


def excess(content: bytes, mark: str) -> str | None:
    """Why a file is too large for what it is, if it is. A model is large only by its square matrices."""
    if len(content) <= _ALWAYS_PARSED:
        return None
    if mark.encode() not in content:
        return f"it is over {_ALWAYS_PARSED:,} bytes and has no model's heading"
    if content.count(b"[") + content.count(b"{") + content.count(b'"') // 2 > _MOST_PARTS:
        return f"it has over {_MOST_PARTS:,} lists and names"
    size = 1 + max((content.count(b",", *found.span(1)) for found in _THETA.finditer(content)), default=0)
    if size > 2 * limits.COEFFICIENTS:
        return f"it has over {2 * limits.COEFFICIENTS:,} parameters"
    most = _MOST_PARTS + 4 * size**2  # the covariance, and the basis as rows, columns and values
    if content.count(b",") > most:
        return f"it has over {most:,} values, too many for its coefficients"
    return None
