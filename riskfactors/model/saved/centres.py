"""A random intercept in a saved model. A small centre's intercept would tell of its few people, so it is left out."""

import math
from functools import partial

import numpy as np

from riskfactors.design.identifiers import PEOPLE_A_GROUP
from riskfactors.inference.estimates import Scale
from riskfactors.model.centres.random_intercept import Intercepts, Limits, RandomIntercept, boundary_test
from riskfactors.model.fitted import Fitted
from riskfactors.model.saved import records


def random_record(fit: Fitted) -> records.RandomRecord | None:
    if (random := fit.random) is None:
        return None
    found, (sd, icc) = random.by_centre, random.limits()
    kept = _large_centres(fit) if fit.has_data else range(len(found.labels))
    return records.RandomRecord(
        column=random.column,
        centres=random.centres,
        sd=random.sd,
        statistic=random.test.statistic,
        within_variance=random.within_variance,
        sd_limits=(sd[0], None if math.isinf(sd[1]) else sd[1]),
        icc_limits=icc,
        intercepts=[(found.labels[at], float(found.values[at]), float(found.errors[at])) for at in kept],
    )


def _large_centres(fit: Fitted) -> list[int]:
    """Those with enough people, who are told apart by the study's `id` if it has one."""
    design, centres = fit.design, fit.design.centres
    assert centres is not None
    if fit.options.min_count:
        return []
    if fit.options.id is None:
        people = centres.sums(design.sample.counts)
    else:
        pairs = np.unique([centres.codes, design.source.groups(fit.options.id)[design.sample.rows]], axis=1)
        people = np.bincount(pairs[0], minlength=centres.count).astype(float)
    return np.flatnonzero(people >= PEOPLE_A_GROUP).tolist()


def restored_random(saved: records.RandomRecord, scale: Scale, people: int) -> RandomIntercept:
    labels, values, errors = ([each[at] for each in saved.intercepts] for at in range(3))
    low, high = saved.sd_limits
    return RandomIntercept(
        column=saved.column,
        centres=saved.centres,
        people=people,
        sd=saved.sd,
        test=boundary_test(saved.statistic),
        scale=scale,
        within_variance=saved.within_variance,
        find_intercepts=partial(Intercepts, labels, np.array(values), np.array(errors)),
        known_limits={0.05: Limits((low, math.inf if high is None else high), saved.icc_limits)},
    )
