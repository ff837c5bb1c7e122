"""Refuses a design that would give a wrong number, before it is fitted."""

from riskfactors.design.measurements import refuse_blatant
from riskfactors.design.notes import Note
from riskfactors.design.set_counts import require_sets
from riskfactors.design.study import Design
from riskfactors.model.offsets import check_offset
from riskfactors.model.options import Options
from riskfactors.model.small_sets import refuse_small_sets


def check_design(design: Design, options: Options) -> list[Note]:
    require_sets(options)
    refuse_blatant(design.suspicions, design.source)
    refuse_small_sets(design, options)
    return check_offset(design, options)
