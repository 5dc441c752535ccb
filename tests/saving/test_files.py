import datetime as dt
import json
import os
import pickle
import pickletools
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline

from sklearn_choice import (
    ConditionalLogitClassifier,
    ConditionalLogitClassifierCV,
    LogitClassifier,
    load,
    save,
)
from sklearn_choice.datasets import make_choices
from tests.helpers import long_model, travel_model

DAYS = pd.date_range("2026-03-28", periods=4)
LABELS = {
    "large integers": [2**53 + n for n in range(4)],
    "floats": [0.1, 1.0, 2.5, 1e300],
    "text": ["<é>", "$type", "1", "a\nb"],
    "tuples": [("a", 1), ("a", 2), ("b", 1), ("b", 2)],
    "timestamps": list(DAYS),
    "zoned": list(DAYS.tz_localize("Europe/Paris")),
    "dates": [dt.date(2026, 1, day) for day in range(1, 5)],
    "durations": list(DAYS - DAYS[0]),
    "periods": list(DAYS.to_period("D")),
    "intervals": list(pd.interval_range(0, 4)),
    "decimals": [Decimal(n) / 4 for n in range(4)],
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_labels_keep_their_types(uneven, path, labels):
    X, y = uneven
    X = X.assign(
        alternative=[labels[n] for n in X["alternative"]],
        kind=pd.Categorical.from_codes(
            np.arange(len(X)) % 3, pd.Index(labels[:3], tupleize_cols=False)
        ),
    )
    model = long_model(base_alternative=labels[1], fixed={("z0", labels[2]): 0.5}).fit(X, y)
    save(model, path)
    loaded = load(path)
    assert repr(loaded) == repr(model)
    assert repr(loaded.alternatives_) == repr(model.alternatives_)
    assert str(loaded.summary()) == str(model.summary())
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_parameters_of_other_shapes(travel, path):
    X, y = travel
    model = travel_model(features=X.columns[2:4], alpha=np.float32(0.5), bounds={"wait": (None, 0)})
    save(model, path)
    assert load(path).get_params() == model.get_params() | {"features": ["gcost", "wait"]}
    assert not hasattr(load(path), "coef_")
    labels = np.array(["no", "yes"])[y]
    save(LogitClassifier().fit(X.iloc[:, 2:4].to_numpy(), labels), str(path))
    assert load(str(path)).classes_.tolist() == ["no", "yes"]


def test_metadata_requests_are_kept(travel, path):
    model = ConditionalLogitClassifierCV(case="traveller", cv=GroupKFold(3))
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight="weights").set_score_request(groups=False)
        model.cv.set_split_request(groups="person")
    save(model, path)
    loaded = load(path)
    assert str(loaded.get_metadata_routing()) == str(model.get_metadata_routing())
    assert loaded.get_metadata_routing().fit.requests["sample_weight"] == "weights"
    assert loaded.cv.get_metadata_routing().split.requests == {"groups": "person"}
    save(travel_model().fit(*travel), path)
    assert "requests" not in json.loads(path.read_text("utf-8"))


def test_the_file_is_strict_json_that_a_person_can_read(travel, path):
    model = travel_model(features=["gcost", "wait"], fixed={"wait": -0.1}).fit(*travel)
    save(model, path)
    content = json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)
    assert content["parameters"]["case"] == "traveller"
    assert content["coefficients"][-1] == ["wait", "", -0.1, None]
    path.write_text("\ufeff" + json.dumps(content, indent=8), "utf-8", newline="\r\n")
    assert load(path).coef_table().equals(model.coef_table())


def test_a_large_covariance_is_packed_and_keeps_every_bit(path):
    X, y = make_choices(2000, 2, 101, random_state=0)
    model = long_model().fit(X, y)
    save(model, path)
    assert '"base64"' in path.read_text("utf-8")
    assert load(path).coef_table().equals(model.coef_table())


def test_a_damaged_or_later_file_is_refused(travel, path):
    model = travel_model().fit(*travel)
    save(model, path)
    text = path.read_text("utf-8")
    for damaged in (text[:-20], "", "[1]", "{}", text.replace('"wait"', '"walk"', 1)):
        path.write_text(damaged, "utf-8")
        with pytest.raises(ValueError, match="damaged"):
            load(path)
    path.write_bytes(pickle.dumps(model))
    with pytest.raises(ValueError, match=r"pickle\.load"):
        load(path)
    path.write_text(text.replace('"format": 2', '"format": 3'), "utf-8")
    with pytest.raises(ValueError, match="format 3 by a later release"):
        load(path)
    with pytest.raises(ValueError, match="format 3 by a later release"):
        ConditionalLogitClassifier().__setstate__(model.__getstate__() | {"_format": 3})


def test_a_private_file_stays_private(path):
    path.touch(0o600)
    before = path.stat().st_mode
    save(travel_model(), path)
    assert path.stat().st_mode == before


def test_a_failed_write_leaves_the_old_file(travel, path, monkeypatch):
    save(travel_model(), path)
    before = path.read_bytes()

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        save(travel_model().fit(*travel), path)
    with pytest.raises(TypeError, match="use pickle or joblib"):
        save(make_pipeline(travel_model()), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_pickles_name_only_public_classes(travel):
    strings = [arg for _, arg, _ in pickletools.genops(pickle.dumps(travel_model().fit(*travel)))]
    assert {s for s in strings if str(s).startswith("sklearn_choice")} == {"sklearn_choice"}
