"""Messages in the command line's own spelling."""

import re
from collections.abc import Collection, Sequence

from riskfactors.messages.errors import suggestion
from riskfactors.options import table

_OPTIONS = {each.name: each for each in (*table.FIT, *table.READING, *table.EFFECTS, *table.PREDICTION)}
# The first two branches pass over what a message quotes from the user: a name, and an underlined formula.
_ARGUMENT = re.compile(
    rf"(?<![\w=])'[^'\n]*'|\n    .*|(?<!\S)(?P<name>{'|'.join(_OPTIONS)})=(?![={{\[])"
    r"(?P<value>True\b|False\b|(?=[\w'\"-]))?"
)
_MISSING = re.compile(r"""missing=\{(['"])(?P<column>.*?)\1: (?P<codes>\[[^]]*\]|[^}]*)\}""")
_ELSEWHERE = {
    "group": "Matched sets are --strata, and correlated rows are --cluster.",
    "weights": "Counts of people are --freq-weights, and inverse sampling probabilities are --sampling-weights.",
    "level": "The confidence level is set by --alpha, and a column's levels by --levels.",
}


def as_typed(message: str) -> str:
    """A message with `--case 2` where Python's has `case=2`."""

    def option(found: re.Match[str]) -> str:
        if not found["name"]:
            return found[0]
        named = _OPTIONS[found["name"]]
        if found["value"] == "False":
            return named.denying_flag
        return f"{named.flag} " if found["value"] == "" else named.flag

    return _ARGUMENT.sub(option, _MISSING.sub(_missing_as_typed, message))


def _missing_as_typed(found: re.Match[str]) -> str:
    codes = found["codes"].strip("[]").replace(", ", ",").replace("'", "")
    value = f"{found['column']}={codes}"
    return f"--missing {value}" if re.fullmatch(r"[\w.,=-]+", value) else f'--missing "{value}"'


def advice(words: Sequence[str], flags: Collection[str]) -> str:
    """What to do about words that a command, whose options are `flags`, does not know."""
    for word in words:
        if found := re.match(r"-+([a-z][\w-]*)|([a-z]\w*)=", word, re.IGNORECASE):
            name = found[1] or found[2]
            if "--strata" in flags and name in _ELSEWHERE:
                return _ELSEWHERE[name]
            return suggestion(f"--{name.replace('_', '-')}", flags)
    return "Put the formula in quotes, and any other value that has spaces."
