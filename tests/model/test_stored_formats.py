"""A file written by a release opens whole. Never write these files again: add some for each new version.

figures.json holds what each model gave in the release that saved it.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from support import close

import riskfactors as rf

SAVED = Path(__file__).parents[1] / "saved"
FIGURES = json.loads((SAVED / "figures.json").read_text(encoding="utf-8"))
READINGS = {
    "effects": lambda model, data: model.effects().iloc[:, -4:],
    "coefficients": lambda model, data: model.summary().coefficients,
    "tests": lambda model, data: model.wald_tests(),
    "predictions": lambda model, data: model.predict(rf.dataset(data).head(4)),
}


@pytest.mark.parametrize("name", FIGURES)
def test_a_saved_model_gives_the_numbers_that_it_was_saved_with(name, tmp_path):
    frozen, loaded = FIGURES[name], rf.load(SAVED / f"{name}.json")
    loaded.save(tmp_path / "again.json")
    for model in (loaded, rf.load(tmp_path / "again.json")):
        assert model.nobs == frozen["nobs"] and list(map(str, model.notes)) == frozen["notes"] and str(model)
        for reading in READINGS.keys() & frozen.keys():
            close(np.ravel(READINGS[reading](model, frozen["data"])), frozen[reading], 1e-8, 1e-300)
