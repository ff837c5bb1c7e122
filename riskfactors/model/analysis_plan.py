"""An analysis given as text, by the command line or a study file. Its formulas may use only the listed functions."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from riskfactors.data.request import Request, Wanted, any_spelling
from riskfactors.design.building import build_design, refuse_unused_options
from riskfactors.formula import terms as formulas
from riskfactors.formula.expressions import Scope, bind, mentioned
from riskfactors.messages.errors import RiskFactorsError, naming, suggestion
from riskfactors.model.fit import Fit, fit_design
from riskfactors.model.fitting import open_data
from riskfactors.model.options import Options
from riskfactors.progress import progress
from riskfactors.study.declared_codes import with_codes
from riskfactors.study.spelling import as_written


@dataclass(frozen=True)
class Study:
    data: str
    """A file's path, or a bundled dataset's name."""
    models: Mapping[str, str]
    """Formulas by name. A lone model's name may be empty."""
    design: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `rf.fit`."""
    reading: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `rf.read` that `rf.fit` lacks."""
    report: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `rf.report`."""

    def fit(self) -> dict[str, Fit]:
        """Every model, on the rows that all of them can use. Only the columns that are named are loaded."""
        options, parsed = Options(**self.design), {}
        for name, text in self.models.items():
            with naming(name):
                parsed[name] = formulas.parse(text)
        others = [*self.report.get("exposures", ()), *self.report.get("labels", ())]
        wanted = columns_needed(parsed.values(), options, others)
        with progress("reading the data"):
            request = with_codes(Request(**self.reading, wanted=wanted), options, parsed.values())
            source = open_data(self.data, Scope(), request)
        for name, formula in parsed.items():
            with naming(name):
                for code in (*formula.outcome, *formula.factors):
                    bind(code, source.all_names, source.scope)
        source, options = as_written(parsed.values(), source, options)
        expressions = [bind(code, source.all_names, source.scope) for each in parsed.values() for code in each.factors]
        outcomes = [bind(code, source.all_names, source.scope) for each in parsed.values() for code in each.outcome]
        refuse_unused_options(options, expressions, outcomes)
        source = replace(source, complete_on=tuple(name for each in expressions for name in each.columns))
        fits = {}
        for name, formula in parsed.items():
            with naming(name), progress(f"fitting {name}".strip()):
                fits[name] = fit_design(build_design(formula, source, options, is_refit=len(parsed) > 1), options)
        known = {name for fit in fits.values() for name in (*fit.terms, *fit.variables, *fit.encoding.column_levels)}
        for name in set(options.unpenalized) - known:
            raise RiskFactorsError(f"unpenalized= names '{name}', which is in no model. {suggestion(name, known)}")
        return fits


def columns_needed(models: Collection[formulas.Formula], options: Options, others: Collection[str] = ()) -> Wanted:
    """Tells whether some models could read a column. `others` are further columns or expressions."""
    codes = [code for formula in models for code in (*formula.outcome, *formula.factors)]
    names = {*options.design_columns, *others}.union(*map(mentioned, [*codes, *filter(None, [options.offset])]))
    for other in others:
        try:
            names |= mentioned(other)
        except RiskFactorsError:
            continue  # a plain column's name need not parse
    return any_spelling(names)
