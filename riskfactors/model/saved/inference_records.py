"""A fit's inference and its summaries of the rows, as plain data and back. What cannot be right raises ValueError."""

import math
from dataclasses import asdict
from functools import partial
from typing import Any

from riskfactors.formula.encoding import Encoding
from riskfactors.formula.variables import find_variables
from riskfactors.inference.base import Inference, Parameters, Signature
from riskfactors.inference.estimates import Scale
from riskfactors.inference.least_squares import LeastSquares
from riskfactors.inference.profile import Profile
from riskfactors.inference.robust import Robust, Sandwich
from riskfactors.inference.shrunken import Shrunken
from riskfactors.model.fitted import Summaries
from riskfactors.model.saved.validation import is_of_type, numbers, require
from riskfactors.study.outcome import Outcome

Record = dict[str, Any]


def inference_record(inference: Inference) -> Record:
    """Its `kind` says which other keys it has."""
    if isinstance(inference, Profile):
        return {
            "kind": "likelihood",
            "is_firth": inference.is_firth,
            "sparse": [] if inference.is_firth else inference.sparse,
            "nuisance": list(inference.nuisance),
            "inflation": inference.inflation,
            "limits": [[*key, *ends] for key, ends in inference.known_limits.items()],
            "statistics": list(inference.known_statistics.items()),
        }
    if isinstance(inference, Robust):
        return {
            "kind": "sandwich",
            "sandwich": asdict(inference.sandwich),
            "has_lone_units": inference.has_lone_units,
            "degrees_of_freedom": [[key, None if math.isinf(df) else df] for key, df in inference.known_df.items()],
        }
    if isinstance(inference, LeastSquares):
        return {"kind": "least squares", "residual_df": inference.residual_df}
    return {"kind": "shrunken"}


def revive_inference(record: Record, parameters: Parameters, scale: Scale) -> Inference:
    match record["kind"]:
        case "likelihood":
            sparse, nuisance = (list(map(int, record[name])) for name in ("sparse", "nuisance"))
            require(all(0 <= at < len(parameters.basis) for at in sparse + nuisance), "its coefficients")
            require(numbers(record["inflation"]) > 0, "its dispersion")
            return Profile(
                parameters,
                scale,
                surface=None,
                is_firth=bool(record["is_firth"]),
                find_sparse=partial(list, sparse),
                nuisance=nuisance,
                inflation=float(record["inflation"]),
                known_limits={(float(a), _signature(of)): (float(lo), float(hi)) for a, of, lo, hi in record["limits"]},
                known_statistics={_signature(of): abs(float(value)) for of, value in record["statistics"]},
            )
        case "sandwich":
            sandwich = Sandwich(**record["sandwich"])
            require(is_of_type(sandwich, Sandwich) and sandwich.units > 1 and (sandwich.df or 1) > 0, "its sandwich")
            known = {
                tuple(map(_signature, key)): math.inf if df is None else abs(float(numbers(df)))
                for key, df in record["degrees_of_freedom"]
            }
            return Robust(parameters, scale, sandwich, None, bool(record["has_lone_units"]), known)
        case "least squares":
            require(is_of_type(record["residual_df"], int) and record["residual_df"] > 0, "its degrees of freedom")
            return LeastSquares(parameters, scale, record["residual_df"])
        case "shrunken":
            return Shrunken(parameters, scale)
    raise ValueError("its kind of inference is not known")


def _signature(pairs: Any) -> Signature:
    return tuple((int(at), float(weight)) for at, weight in pairs)


def summaries_record(summaries: Summaries) -> Record:
    tables = {name: [[key, table.tolist()] for key, table in getattr(summaries, name).items()] for name in _TABLES}
    return vars(summaries) | tables


_TABLES = ("counts", "rates")


def revive_summaries(record: Record, encoding: Encoding, outcome: Outcome) -> Summaries:
    variables, found = find_variables(encoding, as_columns=True) | find_variables(encoding), Summaries()

    def checked(values: Any, *shape: int, least: float = -math.inf) -> Any:
        array = numbers(values).astype(float)
        require(array.shape == shape and (array >= least).all(), "a stored table")
        return array

    for name, last in zip(_TABLES, (len(outcome.levels) or 1, 2)):
        for key, table in record[name]:
            sizes = [len(variables[each].levels) for each in key]
            getattr(found, name)[tuple(key)] = checked(table, *sizes, last, least=0)
    found.landmarks = {name: tuple(checked(points, 3).tolist()) for name, points in record["landmarks"].items()}
    if record["case_odds"] is not None:
        found.case_odds = float(checked(record["case_odds"], least=0))
    if record["intercept_shift"] is not None:
        found.intercept_shift = tuple(checked(record["intercept_shift"], outcome.equations).tolist())
    return found
