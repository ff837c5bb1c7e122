"""Refuses a design that would give a wrong number, before it is fitted."""

from riskfactors.design.notes import Note
from riskfactors.design.study import Design
from riskfactors.model.offsets import check_offset
from riskfactors.model.options import Options


def check_design(design: Design, options: Options) -> list[Note]:
    return check_offset(design, options)
