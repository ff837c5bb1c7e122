"""The variance that a sandwich misses where nearly everyone at some level has the same 0/1 outcome.

A linear or Poisson model fits such people almost without error, so their residuals say that their risk is well known.
Their variance is raised to that of a risk estimated with one more case and one more non-case (Agresti and Caffo 2000).
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.design.design import Design
from riskfactors.design.matrix import codes_of
from riskfactors.model.estimation.sparseness import Cell


def unseen_meat(design: Design, cells: Sequence[Cell]) -> Floats:
    return np.sum(design.each(partial(_in_part, cells)), axis=0)


def _in_part(cells: Sequence[Cell], part: Design) -> Floats:
    variances = np.zeros(len(part.sample))
    for variables in dict.fromkeys(cell.variables for cell in cells):
        by_cell = np.zeros([len(each.levels) for each in variables])
        for cell in cells:
            if cell.variables == variables and cell.counts.any():
                seen, likely = (each / each.sum() for each in (cell.counts, cell.counts + 1))
                by_cell[cell.places] = likely.prod() - seen.prod()
        variances = np.maximum(variances, by_cell[tuple(codes_of(part.values(each)) for each in variables)])
    return part.matrix.gram(variances if part.sample.counts is None else variances * part.sample.counts)
