"""A model as versioned JSON. It holds estimates, levels, knots and table counts, and no subject's row.

docs/saved-models.md describes the format. Formulas in it are bound again on loading, as untrusted text.
"""

import contextlib
import json
import os
import reprlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from riskfactors.formula import limits
from riskfactors.formula.encoding import Block, Encoding, Term
from riskfactors.formula.expressions import Scope, bind
from riskfactors.formula.factors import Contrast, Factor
from riskfactors.inference.base import Parameters
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import excerpt
from riskfactors.model import hypotheses
from riskfactors.model.effects.records import effects_of, table_comparisons
from riskfactors.model.fit_notes import all_notes
from riskfactors.model.fitted import Fitted
from riskfactors.model.models import model_for
from riskfactors.model.options import Options
from riskfactors.model.origins import origin_of
from riskfactors.model.prediction import case_odds, caveat, intercept_shift
from riskfactors.model.saved import validation as soundness
from riskfactors.model.saved.file_size import MOST_BYTES, excess
from riskfactors.model.saved.inference_records import (
    inference_record,
    revive_inference,
    revive_summaries,
    summaries_record,
)
from riskfactors.model.saved.upgrades import upgraded
from riskfactors.output import write_whole
from riskfactors.study.flow import Count, Flow
from riskfactors.study.outcome import Outcome
from riskfactors.version import __version__

FORMAT = "riskfactors model"
VERSION = 2


def save(fit: Fitted, path: str | os.PathLike[str]) -> None:
    origin_of([fit]).protect_from(path)
    encoding = fit.encoding
    factors = [_factor_record(factor) for factor in encoding.factors.values()]
    notes = all_notes(fit)
    if fit.has_data:
        _work_out_tables(fit)
    (rows, columns), covariance = np.nonzero(fit.basis), fit.inference.parameters.covariance
    record = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "formula": fit.formula,
        "options": asdict(fit.options),
        "method": fit.method,
        "outcome": asdict(fit.outcome),
        "flow": asdict(fit.flow),
        "notes": [{"topic": note.topic, "text": note.text} for note in notes],
        "labels": {name: label for name, label in fit.labels.items() if name in encoding.column_levels},
        "llf": None if np.isnan(fit.llf) else fit.llf,
        "parameters": fit.parameter_count,
        "dispersion": fit.dispersion,
        "columns": encoding.column_levels,
        "dates": encoding.dates,
        "matching": encoding.matching,
        "intercept": encoding.intercept,
        "factors": factors,
        "offset": encoding.offset and _factor_record(encoding.offset),
        "terms": [asdict(term) for term in encoding.terms],
        "names": encoding.names,
        "theta": fit.theta.tolist(),
        "basis": [rows.tolist(), columns.tolist(), fit.basis[rows, columns].tolist()],
        "covariance": covariance[np.tril_indices(len(covariance))].tolist() if fit.inference.has_errors else None,
        "inference": inference_record(fit.inference),
        "summaries": summaries_record(fit.summaries),
    }
    lines = (f" {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in record.items())
    write_whole(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode(errors="backslashreplace"))


def _work_out_tables(fit: Fitted) -> None:
    """What the default tables need of the rows is then remembered, and so saved."""
    inference, coefficients = fit.inference, np.eye(len(fit.basis))
    inference.degrees_of_freedom(coefficients)
    if inference.default_interval == "profile":
        inference.estimates(coefficients)
    intercept_shift(fit)
    if caveat(fit):
        case_odds(fit)
    for name in fit.variables:
        with contextlib.suppress(RiskFactorsError):  # a table that cannot be made now is refused after loading too
            effects_of(fit, table_comparisons(fit, variables=[name]))
    if fit.sandwich:
        hypotheses.term_tests(fit, inference.wald_test)
        for variable in fit.variables.values():
            hypotheses.test_terms(fit, variable.terms)


def _factor_record(factor: Factor) -> dict[str, Any]:
    expression = factor.expression
    if not expression.listed or any(isinstance(value, dict) for value in expression.borrowed.values()):
        raise RiskFactorsError(
            f"'{factor.name}' uses your own Python, which a saved model may not run. "
            "Compute it as a column of the data and fit again, or pickle the fit."
        )
    record = {name: value for name, value in asdict(factor).items() if name not in ("expression", "by_row")}
    return {"code": expression.code, "constants": expression.borrowed, **record}


def load(path: str | os.PathLike[str]) -> Fitted:
    """Read a model written by `Fit.save`. It predicts and gives its tables; what needs the rows is refused."""
    try:
        return _load(path)
    except MemoryError:
        raise RiskFactorsError(f"There is not enough memory to open '{path}'. Use a machine that has more.") from None


def _load(path: str | os.PathLike[str]) -> Fitted:
    remedy = "Give a file written by fit.save() or riskfactors fit --save."
    try:
        file = Path(os.path.expanduser(path))
        if not file.is_file() or file.stat().st_size > MOST_BYTES:
            raise RiskFactorsError(f"'{path}' is not a file, or is over {MOST_BYTES:,} bytes. {remedy}")
        content = file.read_bytes()
        if cause := excess(content, FORMAT):
            raise RiskFactorsError(f"'{path}' is not a saved model: {cause}. {remedy}")
        record = json.loads(content)
        del content
    except RiskFactorsError:
        raise
    except (OSError, TypeError, ValueError, RecursionError) as error:
        raise RiskFactorsError(f"Cannot read '{path}' as a saved model ({error}). {remedy}") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise RiskFactorsError(f"'{path}' is not a saved model. {remedy}")
    if record.get("version") not in range(1, VERSION + 1):
        raise RiskFactorsError(
            f"'{path}' has format version {reprlib.repr(record.get('version'))}, "
            f"and this release reads up to {VERSION}. Upgrade riskfactors."
        )
    try:
        fit = _revive(upgraded(record))
        soundness.check(fit)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, SyntaxError, TypeError, ValueError) as error:
        raise RiskFactorsError(
            f"The saved model '{path}' is damaged or was edited ({excerpt(str(error), 400)}). Save it again."
        ) from error
    return fit


def _revive(record: dict[str, Any]) -> Fitted:
    encoding, theta = _revive_encoding(record), np.array(record["theta"], dtype=float)
    options, outcome = Options(**record["options"]), Outcome(**record["outcome"])
    count, model = encoding.width * outcome.equations, model_for(options, outcome)
    size = count + model.extra_parameters(outcome)
    whole = encoding.is_whole() and size <= 2 * limits.COEFFICIENTS and encoding.names == record["names"]
    if not whole or theta.shape != (size,):
        raise ValueError("its coefficients do not match its formula")
    basis, covariance, lower = np.zeros((count, size)), np.full((size, size), np.nan), np.tril_indices(size)
    rows, columns, values = record["basis"]
    basis[rows, columns] = values
    if not options.is_penalised:
        covariance[lower] = covariance.T[lower] = np.array(record["covariance"], dtype=float).reshape(len(lower[0]))
    flow = record["flow"]
    excluded = tuple((str(reason), Count(**count)) for reason, count in flow["excluded"])
    return Fitted(
        formula=record["formula"],
        options=options,
        outcome=replace(outcome, levels=tuple(outcome.levels)),
        encoding=encoding,
        flow=Flow(
            **flow | {"read": Count(**flow["read"]), "analysed": Count(**flow["analysed"]), "excluded": excluded}
        ),
        method=record["method"],
        inference=revive_inference(record["inference"], Parameters(theta, covariance, basis), model.scale),
        llf=np.nan if record["llf"] is None else float(record["llf"]),
        parameter_count=float(record["parameters"]),
        dispersion=None if record["dispersion"] is None else float(record["dispersion"]),
        fitting_notes=tuple(Note(note["topic"], note["text"]) for note in record["notes"]),
        labels=dict(record["labels"]),
        summaries=revive_summaries(record["summaries"], encoding, outcome),
    )


def _revive_encoding(record: dict[str, Any]) -> Encoding:
    columns = {name: tuple(levels) for name, levels in record["columns"].items()}

    def factor(fields: dict[str, Any]) -> Factor:
        fields = dict(fields)
        expression = bind(fields.pop("code"), columns, Scope(fields.pop("constants")))
        contrasts = tuple(Contrast(**contrast) for contrast in fields.pop("contrasts"))
        return Factor(expression, levels=tuple(fields.pop("levels")), contrasts=contrasts, **fields)

    factors = {fields["code"]: factor(fields) for fields in record["factors"]}
    terms = []
    for term in record["terms"]:
        blocks = (Block(tuple(b["factors"]), tuple(b["full"]), b["start"], b["stop"]) for b in term["blocks"])
        terms.append(Term(term["name"], tuple(term["factors"]), tuple(blocks)))
    return Encoding(
        columns,
        factors,
        tuple(terms),
        bool(record["intercept"]),
        record["offset"] and factor(record["offset"]),
        tuple(record["dates"]),
        tuple(record["matching"]),
    )
