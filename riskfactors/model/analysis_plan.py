"""An analysis given as text, by the command line or a study file. Its formulas may use only the listed functions."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from riskfactors.data.request import Wanted, any_spelling
from riskfactors.design.building import build_design, refuse_unused_options
from riskfactors.formula import terms as formulas
from riskfactors.formula.expressions import Scope, bind, mentioned
from riskfactors.messages.errors import RiskFactorsError, naming, suggestion
from riskfactors.messages.parts import Name, Option
from riskfactors.model.fit import Fit, fit_design
from riskfactors.model.fitting import open_study
from riskfactors.progress import progress
from riskfactors.study.spelling import as_written


@dataclass(frozen=True)
class AnalysisPlan:
    data: str
    """A file's path, or a bundled dataset's name."""
    models: Mapping[str, str]
    """Formulas by name. A lone model's name may be empty."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """Those of `rf.Study` and `rf.fit`."""
    report: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `rf.report`."""

    def fit(self) -> dict[str, Fit]:
        """Every model, on the rows that all of them can use. Only the columns that are named are loaded."""
        parsed = {}
        for name, text in self.models.items():
            with naming(name):
                parsed[name] = formulas.parse(text)
        shown = _columns_of([*self.report.get("exposures", ()), *self.report.get("labels", ())])
        with progress("reading the data"):
            source, options = open_study(
                parsed.values(), self.data, self.arguments, Scope(), in_pieces=True, others=shown
            )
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
            raise RiskFactorsError(
                "{} names {}, which is in no model. {}", Option("unpenalized"), Name(name), suggestion(name, known)
            )
        return fits


def _columns_of(variables: Collection[str]) -> Wanted:
    """Tells whether a column is one of these, or is read by one that is an expression."""
    names = set(variables)
    for variable in variables:
        try:
            names |= mentioned(variable)
        except RiskFactorsError:
            continue  # a plain column's name need not parse
    return any_spelling(names)
