"""Catches person-time that was given as an offset without its logarithm."""

import re

from riskfactors.arrays import Floats
from riskfactors.design.notes import Note
from riskfactors.design.study import Design
from riskfactors.errors import RiskFactorsError
from riskfactors.model.options import Options

# No two rows' person-time differ by a factor of exp(50).
_WIDEST_LOGARITHM = 50
_NAMED_AS_LOGGED = re.compile(r"log|ln|off", re.IGNORECASE)


def check_offset(design: Design, options: Options) -> list[Note]:
    """Refuse a rate model's offset that cannot be a logarithm, and note a plain column that may not be one."""
    offset = design.encoding.offset
    if offset is None or options.outcome_kind != "count" or offset.name not in offset.expression.columns:
        return []
    ends = design.each(lambda part: _ends(part.offset))
    low, high = min(end for pair in ends for end in pair), max(end for pair in ends for end in pair)
    if low < 0:
        return []
    remedy = f'offset="log({options.offset})"'
    if high - low > _WIDEST_LOGARITHM:
        raise RiskFactorsError(
            f"The offset '{offset.name}' runs from {low:,.6g} to {high:,.6g}, too widely to be a logarithm. "
            f"For person-time or a population's size, give {remedy}."
        )
    if _NAMED_AS_LOGGED.search(offset.name):
        return []
    text = (
        f"The offset '{offset.name}' was taken to be a logarithm already. "
        f"If it is person-time itself, the estimates are wrong: give {remedy}."
    )
    return [Note("offset", text)]


def _ends(values: Floats | None) -> tuple[float, ...]:
    return () if values is None or not len(values) else (values.min(), values.max())
