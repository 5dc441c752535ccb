"""Models that release 0.1.0 pickled give the figures that it gave."""

import json
import pickle
import subprocess
import sys
import warnings

import joblib
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning

from sklearn_choice import load, save
from sklearn_choice.inference import likelihood_ratio_test
from tests.saving.format1.models import FOLDER, figures, models

CASES = {name: (X, y) for name, _, X, y in models()}
EXPECTED = json.loads((FOLDER / "figures.json").read_text())


@pytest.fixture(scope="module", params=["pickle", "joblib"])
def stored(request):
    path = FOLDER / f"models.{request.param}"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        return joblib.load(path) if request.param == "joblib" else pickle.loads(path.read_bytes())


@pytest.mark.parametrize("name", CASES)
def test_tables_and_predictions_are_the_same(stored, name, tmp_path):
    copies = [stored[name], pickle.loads(pickle.dumps(stored[name]))]
    if name not in ("pipeline", "search"):
        save(stored[name], tmp_path / "model.json")
        copies.append(load(tmp_path / "model.json"))
        assert str(copies[-1].summary()) == str(stored[name].summary())
    for model in copies:
        for figure, values in figures(model, *CASES[name]).items():
            # A panel's joint likelihood is simulated anew, and errors of shares were numerical.
            rtol = {"rho": 1e-3 if name == "panel" else 1e-9, "shares": 1e-5}.get(figure, 1e-9)
            assert_allclose(values, EXPECTED[name][figure], rtol, 1e-12, err_msg=figure)


def test_they_keep_their_notes_and_work_beside_new_fits(stored):
    text = " ".join(str(stored["troubled"].summary()).split())
    for words in ("Dropped 1 case", "collinearity with earlier terms: twice", "exists for leak"):
        assert words in text
    assert "Refit it to get t and F" in stored["clustered"].summary().notes[0]
    X, y = CASES["nested"]
    assert stored["nested"].scales_ == pytest.approx(clone(stored["nested"]).fit(X, y).scales_)
    logit = clone(stored["long"]).set_params(features=["gcost"], alternative_specific=None)
    assert likelihood_ratio_test(logit.fit(X, y), stored["nested"]).df == 5
    search = stored["search"]
    refitted = clone(search).fit(X, y)
    assert refitted.best_score_ == pytest.approx(search.best_score_)
    assert search.score(X, y) == pytest.approx(refitted.score(X, y))
    assert stored["unfitted"].get_params()["nests"] == {"a": [1, 2]}
    assert stored["unfitted"].get_params()["fixed"] is None


def test_they_open_before_the_package_is_imported():
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb'))['long'].n_cases_)"
    command = [sys.executable, "-c", code, FOLDER / "models.pickle"]
    assert subprocess.check_output(command, text=True, cwd=FOLDER.parents[2]).strip() == "210"
