"""The options that commands share. Each is named after the argument that it becomes in Python."""

import argparse
import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from riskfactors.messages.errors import RiskFactorsError


@dataclass(frozen=True)
class Option:
    """An option. One whose `form` is `NAME=...` may be repeated, and becomes a dict of converted values.

    One with no `form` is a switch.
    """

    name: str
    form: str
    help: str
    convert: Callable[[str], Any] = str
    flag: str = ""
    denial: str = ""
    """The help of a `--no-` form, which gives False, if the option has one."""

    @property
    def typed(self) -> str:
        return self.flag or "--" + self.name.replace("_", "-")

    @property
    def denied(self) -> str:
        return "--no-" + self.typed.removeprefix("--")


def _comma_separated(text: str) -> list[str]:
    return next(csv.reader([text.replace("\r", " ").replace("\n", " ")], skipinitialspace=True))


MISSING = Option(
    "missing",
    "[COLUMN=]A,B",
    "the study's own codes for missing, in one column or in all but sets, clusters and weights; "
    "COLUMN= with no code says that its values are all real; repeatable",
    _comma_separated,
)
MODEL = (
    Option("case", "VALUE", "the outcome value that means a case; not needed for 0/1, yes/no or case/control"),
    Option("reference", "COLUMN=LEVEL", "the level that the others are compared with; repeat for more columns"),
    Option("levels", "COLUMN=A,B,C", "a column's levels in order, reference first; repeatable", _comma_separated),
    MISSING,
    Option("strata", "COLUMN[,COLUMN]", "the matched sets, for conditional logistic regression", _comma_separated),
    Option("offset", "EXPRESSION", "a term whose coefficient is fixed at 1; for person-time, 'log(years)'"),
    Option("freq_weights", "COLUMN", "the number of people that each row stands for"),
    Option(
        "set_counts",
        "COLUMN",
        "the number of matched sets that are like this one, as in a table of pair types",
        denial="the frequency weights count people within a stratum, although they are the same throughout each",
    ),
    Option("sampling_weights", "COLUMN", "inverse sampling probabilities; brings robust standard errors"),
    Option("cluster", "COLUMN", "groups of correlated rows, for robust standard errors"),
    Option("robust", "", "robust (sandwich) standard errors", bool, denial="the model's own standard errors"),
    Option("family", "NAME", "binomial (the default), gaussian, poisson, negative_binomial, multinomial or ordinal"),
    Option("link", "NAME", "for the binomial family: logit (the default), log, identity, probit or cloglog"),
    Option("solver", "NAME", "newton (the default), gd, sgd, cg, bfgs or lbfgs"),
    Option("l1", "STRENGTH", "the lasso penalty, on glmnet's scale", float),
    Option("l2", "STRENGTH", "the ridge penalty, on glmnet's scale", float),
    Option("unpenalized", "A,B", "the terms that the penalty spares", _comma_separated),
    Option("method", "auto|ml|firth", "auto, the default, is maximum likelihood where it exists, else Firth's method"),
)
SCREENED_MODEL = tuple(option for option in MODEL if option.name not in ("solver", "l1", "l2", "unpenalized"))
READING = (
    Option("sheet", "NAME", "a workbook's sheet, by name or by position from 1"),
    Option("header", "ROW", "the row of a text file or sheet that holds the names, from 1", int),
    Option("encoding", "NAME", "a text file's encoding, if it is not UTF-8, UTF-16 or Windows-1252"),
)
EFFECTS = (
    Option("per", "COLUMN=UNITS", "give a numeric variable's effect per so many units; repeatable", float),
    Option("alpha", "ALPHA", "1 minus the confidence level (default 0.05)", float),
    Option("interval", "wald|profile", "the kind of interval (default wald; profile if sparse, or for Firth's method)"),
)
SCREEN = (
    Option("exposures", "A,B", "the columns to screen: names, or patterns in quotes such as 'snp_*'", _comma_separated),
    *(option for option in EFFECTS if option.name == "alpha"),
)
WORDING = (
    Option("title", "TEXT", "the report's title"),
    Option("labels", "COLUMN=TEXT", "the text to show for a variable; repeatable", flag="--label"),
    Option("exposures", "A,B", "the variables of interest, for the summary and their own sections", _comma_separated),
    Option(
        "sections",
        "A,B",
        "write only these sections; 'usual' is the default set, so 'usual,prediction' adds one to it",
        _comma_separated,
    ),
    Option("p_values", "", "add p-values to Table 1", bool),
)
PREDICTION = (
    Option("prevalence", "FRACTION", "for a case-control sample, the outcome's prevalence, such as 0.01", float),
    Option("alpha", "ALPHA", "add confidence limits: 0.05 for 95%%", float),
    Option("threshold", "RISK", "add each row's class: a case at this risk or more", float),
)


def declare(parser: argparse.ArgumentParser, title: str, options: Sequence[Option]) -> None:
    """Add the options to a command, under a heading in its help."""
    group = parser.add_argument_group(title)
    for option in options:
        if option.form:
            group.add_argument(option.typed, dest=option.name, metavar=option.form, help=option.help, action="append")
        else:
            group.add_argument(option.typed, dest=option.name, help=option.help, action="append_const", const="on")
        if option.denial:
            group.add_argument(option.denied, dest=option.name, help=option.denial, action="append_const", const=False)


def attach_negatives(words: Sequence[str]) -> list[str]:
    """`--missing -9,-8` as `--missing=-9,-8`, since argparse would take the value for another option."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[\w-]+", joined[-1]) and re.match(r"-\d", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def chosen(arguments: argparse.Namespace, options: Sequence[Option]) -> dict[str, Any]:
    """The options that were typed, as keyword arguments. The rest keep Python's defaults."""
    return {
        option.name: _value(option, typed) for option in options if (typed := getattr(arguments, option.name, None))
    }


def _value(option: Option, typed: list[Any]) -> Any:
    if False in typed:
        if any(typed):
            raise RiskFactorsError(f"{option.typed} and {option.denied} are both given. Use one or the other.")
        return False
    if option is MISSING:
        return _missing_codes(typed)
    if "=" not in option.form:
        if len(typed) > 1:
            raise RiskFactorsError(f"{option.typed} is given {len(typed)} times. Give it once.")
        return _converted(option, typed[0])
    values = {}
    for pair in typed:
        name, _, value = (part.strip() for part in pair.partition("="))
        if not name or not value:
            raise RiskFactorsError(f"Cannot read {option.typed} {pair!r}. Write it as {option.typed} {option.form}.")
        if name in values:
            raise RiskFactorsError(f"{option.typed} names {name!r} twice. Give it once for each column.")
        values[name] = _converted(option, value)
    return values


def _missing_codes(typed: list[str]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for each in typed:
        name, _, listed = each.partition("=") if "=" in each else ("*", "", each)
        codes.setdefault(name.strip(), []).extend(_comma_separated(listed.strip()))
    return codes


def _converted(option: Option, text: str) -> Any:
    try:
        return option.convert(text)
    except ValueError:
        raise RiskFactorsError(f"{option.typed} needs a number, such as 10 or 0.05, not {text!r}.") from None
