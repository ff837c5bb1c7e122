"""Refuses a design that would give a wrong number, before it is fitted."""

from riskfactors.design.design import Design
from riskfactors.messages.notes import Note
from riskfactors.model.estimation.offsets import check_offset
from riskfactors.model.estimation.small_sets import refuse_small_sets
from riskfactors.model.options import Options
from riskfactors.study.measurements import refuse_blatant
from riskfactors.study.set_counts import require_sets


def check_design(design: Design, options: Options) -> list[Note]:
    require_sets(options)
    refuse_blatant(design.suspicions, design.source)
    refuse_small_sets(design, options)
    return check_offset(design, options)
