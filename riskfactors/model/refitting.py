"""Another model of a study that has been fitted."""

import re
import sys
from collections import ChainMap
from dataclasses import fields, replace
from typing import TypeVar

from riskfactors.data.missing_codes import by_column
from riskfactors.data.request import Request
from riskfactors.design.building import build_design
from riskfactors.formula import terms as formulas
from riskfactors.formula.expressions import Scope
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import listing
from riskfactors.model.estimation.from_design import estimate_model
from riskfactors.model.fitted import Fitted
from riskfactors.model.options import Options
from riskfactors.study.declared_codes import joined_codes, with_codes
from riskfactors.study.plan import Source
from riskfactors.study.spelling import as_written

F = TypeVar("F", bound=Fitted)


def callers_scope() -> Scope:
    """The names visible to whoever called the function that calls this."""
    frame = sys._getframe(2)
    return Scope(ChainMap(frame.f_locals, frame.f_globals), trusted=True)


def updated(old: formulas.Formula, text: str) -> formulas.Formula:
    """A formula in which a dot stands for that side of the old one, as in `. ~ . + age`."""
    found = re.fullmatch(r"\s*\.?\s*~(\s*\.\s*(?=[+-]|$))?(.*)", text, re.DOTALL) if isinstance(text, str) else None
    if found is None:
        return formulas.parse(text)
    start = old.with_terms(list(old.terms)).text if found[1] else f"{' + '.join(old.outcome)} ~"
    new = formulas.parse(f"{start} {found[2].strip()}")
    return new.with_terms(list(new.terms)) if found[1] else new


def refit(fit: F, formula: formulas.Formula, options: Options | None = None, source: Source | None = None) -> F:
    """Another model with a fit's design, on its rows or on those of another source."""
    source, options = as_written([formula], source or fit.design.source, options or fit.options)
    if options.missing != fit.options.missing:
        options = replace(options, missing=joined_codes(fit.options, options))
        source = source.with_missing(with_codes(Request(), options, [formula]))
    elif unspared := (source.blanks.keys() & options.design_columns) - set(by_column(options.missing)):
        if fit.design.is_partitioned:
            raise RiskFactorsError(f"{listing(sorted(unspared))} was read with missing=. Fit the data again.")
        blanks = {name: codes for name, codes in source.blanks.items() if name not in unspared}
        source = replace(source, blanks=blanks, typed={k: v for k, v in source.typed.items() if k not in unspared})
    vetted = source.vetted.union(*(each.columns for each in fit.design.measured))
    same_scale = (options.family, options.link_name) == (fit.options.family, fit.options.link_name)
    source = replace(source, vetted=vetted, vetted_offset=fit.options.offset if same_scale else None)
    design = build_design(formula, source, options, is_refit=True)
    new = estimate_model(design, options)
    return replace(fit, **{each.name: getattr(new, each.name) for each in fields(new) if each.name != "labels"})
