"""A hash of the analysed values, which does not depend on how a file stored them."""

import hashlib
import json
from collections.abc import Iterable

import numpy as np
import pandas as pd

from riskfactors.data.values.levels import Levels
from riskfactors.model.fit import Fit


def fingerprint(fits: Iterable[Fit]) -> str:
    """SHA-256 of the outcome, weights, sets, clusters and columns of some models of the same rows, in row order."""
    models = list(fits)
    designs = {name: fit.design for fit in models for name in fit.encoding.column_levels}
    digest, sample = hashlib.sha256(), models[-1].design.sample

    def add(description: object, values: np.ndarray) -> None:
        digest.update(json.dumps([description, len(values)]).encode())
        digest.update((values.astype("<f8") + 0.0).astype("<f8").tobytes())  # adding zero turns −0 into 0

    for role, values in (("outcome", sample.y), ("counts", sample.counts), ("weights", sample.weights)):
        if values is not None:
            add(role, values)
    strata = sample.survey.strata if sample.survey and models[-1].options.sampling_strata else None
    for role, groups in (("sets", sample.sets), ("clusters", sample.clusters), ("strata", strata)):
        if groups is not None:
            add(role, pd.factorize(groups.codes)[0])
    for name in sorted(designs):
        column = designs[name].column(name)
        if not isinstance(column, Levels):
            add([name], column.astype("datetime64[s]").astype(np.int64) if column.dtype.kind == "M" else column)
        elif not any(isinstance(label, str) for label in column.labels):
            add([name], np.array(column.labels, dtype=float)[column.codes])
        else:
            codes, seen = pd.factorize(column.codes)
            add([name, [str(column.labels[code]) for code in seen]], codes)
    return digest.hexdigest()
