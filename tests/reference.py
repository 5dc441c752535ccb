"""Fits computed in R 4.5 (mlogit, survival, glm, sandwich), on data that we may not ship."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "reference"


def reference_path(file_name):
    if not FOLDER.is_dir():
        pytest.skip("R's reference fits are not beside this checkout, in ../shared/reference.")
    return FOLDER / file_name


def load_reference(name, *, shuffle=False):
    """Return R's results, X, y, and the estimator parameters of R's model."""
    expected = json.loads(reference_path(f"{name}.json").read_text())
    frame = pd.read_csv(FOLDER / expected["data"], dtype={"alt": str})
    frame = frame.sample(frac=1, random_state=0) if shuffle else frame
    spec = expected["spec"]
    params = {
        "case": "case",
        "features": spec["generic"] + spec["case_specific"] + spec["alternative_specific"],
    }
    if expected.get("loglik_constants_only", spec["base"]) is not None:
        params |= {
            "alternative": "alt",
            "fit_intercept": spec["constants"],
            "base_alternative": spec["base"],
            "case_specific": spec["case_specific"],
            "alternative_specific": spec["alternative_specific"],
        }
    return expected, frame.drop(columns="chosen"), frame["chosen"], params


def assert_matches_terms(model, terms, error="se", *, coef_tol=1e-6, rtol=1e-6):
    """Compare coefficients to `coef_tol` standard errors, and errors to `rtol`."""
    table = model.coef_table()
    assert len(table) == len(terms)
    table = table.loc[[(term["feature"], term["alternative"] or "") for term in terms]]
    expected = pd.DataFrame(terms)
    distance = (table["coef"].to_numpy() - expected["coef"]) / expected["se"]
    np.testing.assert_allclose(distance, 0, atol=coef_tol)
    np.testing.assert_allclose(table["std_err"], expected[error].astype(float), rtol=rtol)


def load_swissmetro(name):
    """Like `load_reference`, for Biogeme's examples, with shuffled rows."""
    expected = json.loads(reference_path(f"{name}.json").read_text())
    frame = pd.read_csv(FOLDER / expected["data"]).sample(frac=1, random_state=0)
    params = {"case": "case", "alternative": "alt", "availability": "available"}
    params |= {"features": ["time", "cost"], "base_alternative": "sm"}
    return expected, frame.drop(columns="chosen"), frame["chosen"], params
