"""Design-based standard errors of a survey's percentages and means. Each is a ratio of two weighted totals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from riskfactors.analysis.descriptive.records import GroupSummary
from riskfactors.arrays import Floats, Mask
from riskfactors.data.values.levels import Levels
from riskfactors.formula.factors import Values
from riskfactors.model.estimation.sandwich import units_of
from riskfactors.study.sample import Sample


def with_standard_errors(
    summaries: Sequence[GroupSummary], values: Values, group: Mask, sample: Sample
) -> list[GroupSummary]:
    """The summaries of one group, whose members with a value are a subpopulation of the sample."""
    assert sample.mass is not None
    units = units_of(sample, "cluster" if sample.clusters else "set" if sample.sets else "person")
    known = group & (values.codes >= 0 if isinstance(values, Levels) else ~np.isnan(values))
    if len(np.unique(units.groups.codes[known])) < 2:  # one unit shows no sampling error
        return list(summaries)
    total = sample.mass @ known

    def error(deviations: Floats) -> float:
        return float(np.sqrt(max(units.variance(np.where(known, deviations / total, 0))[0, 0], 0)))

    if isinstance(values, Levels):
        return [replace(each, se=error(100 * (values.codes == at) - each.percent)) for at, each in enumerate(summaries)]
    return [replace(each, se=error(values - each.mean)) for each in summaries]
