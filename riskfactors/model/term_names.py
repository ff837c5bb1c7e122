"""Which terms a name stands for, in an option such as `keep=` or `unpenalized=`."""

from collections.abc import Iterable

from riskfactors.data.names import match_column
from riskfactors.formula.encoding import Encoding, Term
from riskfactors.formula.variables import find_variables
from riskfactors.messages.errors import RiskFactorsError, suggestion
from riskfactors.messages.parts import Name, Option


def terms_named(encoding: Encoding, option: str, names: Iterable[object], may_lack: bool = False) -> list[Term]:
    """A name is a term's, whatever its spaces and the order of its factors, or stands for a variable's main effects."""
    known: dict[str, list[Term]] = {name: [] for name in encoding.matching}
    for variables in (find_variables(encoding, as_columns=True), find_variables(encoding)):
        for name, variable in variables.items():
            known[name] = [term for term in variable.terms if set(term.factors) <= set(variable.factors)]
    known |= {term.name: [term, *known.get(term.name, [])] for term in encoding.terms}
    spellings, found = {_folded(name): name for name in known}, []
    for given in names:
        spelt = str(given) if str(given) in known else spellings.get(_folded(str(given)))
        spelt = spelt or match_column(str(given), known)
        if spelt is not None:
            found += known[spelt]
        elif not may_lack:
            raise RiskFactorsError(
                "{} names {}, which is not in the model. {}", Option(option), Name(str(given)), suggestion(given, known)
            )
    return found


def _folded(name: str) -> tuple[str, ...]:
    return tuple(sorted(name.replace(" ", "").split(":")))
