"""Models that release 0.2.0 saved give the figures that it gave."""

import json
import pickle
import warnings
import zipfile

import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import InconsistentVersionWarning

from sklearn_choice import load
from tests.saving.format2.models import FOLDER, data_of, figures

EXPECTED = json.loads((FOLDER / "figures.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_tables_and_predictions_are_the_same(name, tmp_path):
    with zipfile.ZipFile(FOLDER / "models.zip") as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        saved = load(archive.extract(f"{name}.json", tmp_path))
        pickled = pickle.loads(archive.read("models.pickle"))[name]
    for model in (saved, pickled):
        for figure, values in figures(model, *data_of(model)).items():
            assert_allclose(values, EXPECTED[name][figure], 1e-9, 1e-12, err_msg=figure)
