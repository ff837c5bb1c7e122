"""A power calculation's numbers as text, and its sentence for a protocol."""

import math
from collections.abc import Mapping, Sequence

from riskfactors.document import numbers
from riskfactors.messages.parts import joined
from riskfactors.planning.power_formulas import Scenario

HEADERS = {
    "exposed": "Controls exposed",
    "odds_ratio": "Odds ratio",
    "protective_odds_ratio": "Protective odds ratio",
    "cases": "Cases",
    "controls": "Controls",
    "power": "Power",
    "controls_per_case": "Controls per case",
    "matched": "Matched",
    "correlation": "Correlation",
    "alpha": "Two-sided level",
}
SUBJECTS = {"cases": "Number of cases needed", "power": "Power", "odds_ratio": "Least detectable odds ratio"}
_MOST_LISTED = 6


def _plain(value: float) -> str:
    text = numbers.significant(value, 6)
    return text.rstrip("0").rstrip(".") if "." in text else text


def given(name: str, value: float) -> str:
    """An assumption, with the digits that it was given."""
    if name == "matched":
        return "Yes" if value else "No"
    return f"{_plain(100 * value)}%" if name in ("exposed", "power") else _plain(value)


def found(name: str, value: float) -> str:
    """An answer, to the digits that the method supports."""
    if name == "power":
        return ">99.9%" if value > 0.999 else f"{numbers.fixed(100 * value, 1)}%"
    if name in ("cases", "controls"):
        return numbers.count(value)
    return "none" if math.isnan(value) else numbers.ratio(value, max(2, numbers.decimals_for(abs(value - 1))))


def sentence(study: Scenario, unknown: str) -> str:
    asked = {name: (value,) for name, value in vars(study).items()}
    people = f"{numbers.counted(study.cases, 'case')} and {numbers.counted(study.controls, 'control')}"
    power = (found if unknown == "power" else given)("power", study.power)
    ratio = given("odds_ratio", study.odds_ratio)
    if unknown == "odds_ratio":
        ratio = f"{found(unknown, study.odds_ratio)} or more"
        if not math.isnan(study.protective_odds_ratio):
            ratio += f" (or {found(unknown, study.protective_odds_ratio)} or less)"
    design = f"A study of {people}, individually matched 1:{study.controls_per_case:g},"
    if not study.matched:
        design = f"An unmatched study of {people}"
    verb = "is needed for" if unknown == "cases" else "has"
    return f"{design} {verb} {power} power to detect an odds ratio of {ratio} {_assumptions(asked)}."


def summary(asked: Mapping[str, Sequence[float]], unknown: str) -> str:
    """One sentence for several scenarios, to stand beside their table."""
    phrases = {"cases": "{} cases", "power": "{} power", "odds_ratio": "an odds ratio of {}"}
    known = " and ".join(text.format(_values(asked, name)) for name, text in phrases.items() if name != unknown)
    designs = " or ".join("individually matched" if each else "unmatched" for each in asked["matched"])
    controls = "control" if tuple(asked["controls_per_case"]) == (1,) else "controls"
    return (
        f"The {SUBJECTS[unknown].lower()} was calculated for {known}, with {_values(asked, 'controls_per_case')} "
        f"{designs} {controls} per case, {_assumptions(asked)}."
    )


def _values(asked: Mapping[str, Sequence[float]], name: str) -> str:
    if len(asked[name]) > _MOST_LISTED:
        return f"{given(name, min(asked[name]))} to {given(name, max(asked[name]))}"
    *others, last = (given(name, value) for value in asked[name])
    return str(joined([joined(others, ", "), last], " or "))


def _assumptions(asked: Mapping[str, Sequence[float]]) -> str:
    assumed, methods = f"{_values(asked, 'exposed')} of controls are exposed", []
    if not all(asked["matched"]):
        methods.append("chi-square test without continuity correction; Fleiss, Levin and Paik 2003")
    if any(asked["matched"]):
        assumed += f" and that the correlation of exposure within matched sets is {_values(asked, 'correlation')}"
        methods.append("Mantel-Haenszel test of matched sets without continuity correction; Dupont 1988")
    level = _values(asked, "alpha")
    return f"at a two-sided significance level of {level}, assuming that {assumed} ({'; or '.join(methods)})"
