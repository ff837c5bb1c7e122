"""A report's sentences keep their counts as typed parts."""

import numpy as np
import pandas as pd

import riskfactors as rf
from riskfactors.document.numbers import counted_people
from riskfactors.messages.parts import Message, People
from riskfactors.reporting.context import Estimation, context_of
from riskfactors.reporting.sections.methods import methods
from riskfactors.reporting.sentences import all_of, continued


def test_phrases_keep_their_counts_and_any_braces():
    phrase = continued(all_of(["The {rest}", counted_people(1, "case"), counted_people(1200, "person", "people")]))
    assert phrase == "the {rest}, 1 case and 1,200 people"
    assert [each for each in phrase.pieces if isinstance(each, People)] == [People(1), People(1200)]


def test_the_methods_count_exclusions_and_sets_in_parts():
    simulated = pd.DataFrame(
        {"pair": np.repeat(np.arange(60), 2), "ill": [1, 0] * 60, "x": np.random.default_rng(1).normal(size=120)}
    )
    simulated["late"] = (simulated.pair >= 53).astype(int)
    simulated.loc[0, "x"] = np.nan
    fit = rf.fit("ill ~ x", rf.Study(simulated, strata="pair", exclude={"Late": "late > 0"}))
    paragraphs = methods(context_of(fit, None, None, Estimation(), False), [])
    counts = [each.count for block in paragraphs for each in Message(block.text).pieces if isinstance(each, People)]
    # Read and excluded; the sets and their make-up; the eligible, one with no x, and that one's partner.
    assert counts == [120, 14, 52, 1, 1, 106, 1, 1]


def test_the_table_of_missing_values_says_that_broken_sets_are_not_in_it():
    study = rf.Study("endometrial", strata="set", exclude={"One case": "(set == 1) & (case == 1)"})
    table = str(rf.table(rf.fit("case ~ obesity", study), "missing values"))
    assert "n = 248" in table and "in the matched sets that still gave a comparison" in " ".join(table.split())
