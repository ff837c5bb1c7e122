"""A file written by a release opens whole. Never write these files again: add some for each new version.

figures.json holds what each model gave in the release that saved it.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from support import close

import riskfactors as rf
from riskfactors.messages.parts import Name
from riskfactors.model.saved.upgrades import upgraded
from riskfactors.study.flow import ReasonKind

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


def test_notes_and_exclusions_keep_their_parts(tmp_path):
    fit = rf.fit("case ~ estrogen + obesity + gallbladder", rf.dataset("endometrial").head(120), strata="set")
    fit.save(tmp_path / "fit.json")
    loaded = rf.load(tmp_path / "fit.json")
    assert [(note.topic, note.pieces) for note in loaded.notes] == [(note.topic, note.pieces) for note in fit.notes]
    assert any(isinstance(piece, Name) for note in loaded.notes for piece in note.pieces)
    old = rf.load(SAVED / "version-1-matched.json")
    for model in (loaded, old):
        reasons = [(reason.kind, reason.column) for reason, _ in model.flow.excluded]
        assert reasons == [(ReasonKind.MISSING, "obesity"), (ReasonKind.SET_WITHOUT_CASE, None)]


@pytest.mark.parametrize("change", [{"copies": 20}, {"inference": {"kind": "pooled"}}])
@pytest.mark.parametrize(("release", "remedy"), [("99.0.0", "Upgrade riskfactors"), ("0.1.0", "damaged")])
def test_what_a_later_release_added_is_refused_and_never_ignored(change, release, remedy, tmp_path):
    path = tmp_path / "fit.json"
    rf.load(SAVED / "version-1.json").save(path)
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change | {"written_by": release}))
    with pytest.raises(rf.RiskFactorsError, match=remedy):
        rf.load(path)


@pytest.mark.parametrize(
    ("words", "kind", "column"),
    [
        ("missing missing age", "missing", "missing age"),
        ("not in every model", "not_in_every_model", None),
        ("a count of zero", "zero_count", None),
        ("a weight of zero", "zero_weight", None),
        ("in a set with no case", "set_without_case", None),
        ("in a set with no control", "set_without_control", None),
    ],
)
def test_the_words_of_an_exclusion_in_version_1_give_its_kind(words, kind, column):
    record = json.loads((SAVED / "version-1.json").read_text(encoding="utf-8"))
    count = {"rows": 3, "people": 3}
    record["flow"]["excluded"] = [[words, count]]
    assert upgraded(record)["flow"]["excluded"] == [{"kind": kind, "column": column, "count": count}]
