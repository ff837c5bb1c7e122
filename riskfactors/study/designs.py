"""The designs that a study may declare, which are kept below the table of options since that offers them."""

from riskfactors.options.designs import DESIGNS, UNDECLARED, StudyDesign

__all__ = ["DESIGNS", "UNDECLARED", "StudyDesign"]
