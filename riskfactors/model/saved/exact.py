"""An exact fit is saved as the results of its own tables. Its distributions would tell more than those do."""

import contextlib
import math

import numpy as np

from riskfactors.inference.base import Parameters
from riskfactors.inference.estimates import Scale
from riskfactors.inference.exact import Exact
from riskfactors.inference.exact_limits import ExactResult
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model import hypotheses
from riskfactors.model.effects.records import effects_of, table_comparisons
from riskfactors.model.fitted import Fitted
from riskfactors.model.saved.records import ExactRecord, ExactResultRecord


def work_out_exact(fit: Fitted) -> None:
    for interval in ("exact", "mid-p"):
        fit.inference.estimates(np.eye(len(fit.basis))[int(fit.encoding.intercept) :], interval=interval)
        hypotheses.term_tests(fit, fit.inference.for_interval(interval).test)
        for name, variable in fit.variables.items():
            hypotheses.test_terms(fit, variable.terms, interval)
            with contextlib.suppress(RiskFactorsError):  # a table that cannot be made now is refused after loading too
                effects_of(fit, table_comparisons(fit, variables=[name]), interval=interval)


def exact_record(inference: Exact) -> ExactRecord:
    results = []
    for ((contrast,), alpha, mid_p), found in inference.known_results.items():
        low, high = (None if math.isinf(limit) else limit for limit in (found.low, found.high))
        results.append(ExactResultRecord(contrast, alpha, mid_p, found.value, low, high, found.p_value))
    tests = [(*key, *test) for key, test in inference.known_tests.items()]
    return ExactRecord(results, tests, list(inference.obstacles.items()))


def restored_exact(saved: ExactRecord, parameters: Parameters, scale: Scale) -> Exact:
    inference = Exact(parameters, scale, None, obstacles=dict(saved.obstacles))
    for each in saved.results:
        low, high = -math.inf if each.low is None else each.low, math.inf if each.high is None else each.high
        result = ExactResult(each.value, low, high, each.p_value, None in (each.low, each.high))
        inference.known_results[(each.contrast,), each.alpha, each.mid_p] = result
    for hypothesis, mid_p, statistic, rank, p_value in saved.tests:
        inference.known_tests[hypothesis, mid_p] = statistic, rank, p_value
    return inference
