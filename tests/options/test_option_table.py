"""The public signatures, the records behind them, the flags and the study file's keys all follow one table."""

import inspect
from dataclasses import fields

import pytest

import riskfactors as rf
from riskfactors.cli import main
from riskfactors.data.request import Request
from riskfactors.model.options import Options
from riskfactors.options import table
from riskfactors.reporting.study_file import KEYS

SIGNATURES = {
    "Study": (*table.READING, *table.DESIGN, *table.DECLARED),
    "fit": table.FIT,
    "read": (*table.READING, table.MISSING),
    "report": table.REPORT,
    "screen": (*table.DESIGN, *table.MODEL, *table.SCREEN),
}


def names(entries):
    return {entry.name for entry in entries}


@pytest.mark.parametrize("function", SIGNATURES)
def test_a_signature_has_the_options_of_the_table(function):
    arguments = set(inspect.signature(getattr(rf, function)).parameters)
    refused = {"impute", "imputed"} if function == "screen" else set()
    assert arguments - {"formula", "data", "fit", "path", *refused} == names(SIGNATURES[function])


def test_each_option_has_a_field_with_the_default_of_the_signature():
    assert {each.name for each in fields(Options)} == names((*table.FIT, *table.DECLARED))
    assert {each.name for each in fields(Request)} >= names(table.READING)
    defaults = {name: inspect.signature(rf.fit).parameters[name].default for name in names(table.FIT)}
    assert Options(**defaults) == Options()


def test_each_option_of_a_study_is_a_flag_and_a_key(capsys):
    entries = (*SIGNATURES["Study"], *table.FIT, *table.REPORT)
    assert main(["report", "--help"]) == 0
    assert {entry.flag for entry in entries} <= set(capsys.readouterr().out.split())
    assert set(KEYS) == names(entries) | {"data", "formula", "models", "outcome"}
