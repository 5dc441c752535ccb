import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from sklearn.model_selection import GridSearchCV

from sklearn_choice import (
    ConditionalLogitClassifier,
    NestedLogitClassifier,
    SeparationWarning,
    _dask,
)
from sklearn_choice.datasets import make_choices
from sklearn_choice.metrics import adjusted_mcfadden_r2_scorer, efron_r2_scorer, mcfadden_r2_scorer
from sklearn_choice.model_selection import CaseKFold
from tests.helpers import assert_same_fit, long_model, widened


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


@pytest.fixture
def in_threads():
    with dask.config.set({"dataframe.shuffle.method": "tasks"}):
        yield


@pytest.fixture
def frame():
    """Cases and clusters straddle partitions, and a level and a label are rare."""
    X, y = make_choices(600, 4, n_case_features=1, min_alternatives=1, shuffle=True, random_state=0)
    return X.assign(
        y=y,
        alternative="m"
        + X["alternative"].where((X["alternative"] > 0) | (X["case"] > 12), 9).astype(str),
        kind=np.where(X.index < 12, "a", np.where(X["x0"] > 0.2, "b", "c")),
        person="p" + (X["case"] // 5).astype(str),
        w=X["case"] % 4,
        x1=X["x1"].mask(X.index % 200 == 0),
    )


def messy_model(**params):
    return long_model(
        weight="w",
        cluster="person",
        on_invalid="drop_row",
        case_specific={"z0": ["m1", "m2"]},
        **params,
    )


def split(frame):
    return frame.drop(columns="y"), frame["y"]


def test_parquet_on_a_cluster_gives_the_results_in_memory(client, frame, tmp_path, capsys):
    frame = frame.astype({"kind": pd.CategoricalDtype(["c", "a", "b"])})
    dd.from_pandas(frame, npartitions=5).to_parquet(tmp_path, write_index=False)
    (X, y), local = split(dd.read_parquet(tmp_path)), split(frame)
    model, expected = messy_model(verbose=1).fit(X, y), messy_model().fit(*local)

    assert_same_fit(model, expected, rtol=1e-8)
    assert model.summary().notes == expected.summary().notes
    assert "Iteration 1" in capsys.readouterr().out
    np.testing.assert_allclose(
        model.predict_proba(X).compute(), expected.predict_proba(local[0]), atol=1e-10
    )
    for scorer in (adjusted_mcfadden_r2_scorer, efron_r2_scorer):
        assert scorer(model, X, y) == pytest.approx(scorer(expected, *local), rel=1e-10)


def test_a_grid_search_runs_on_the_cluster(client, uneven):
    search = GridSearchCV(
        long_model(), {"alpha": [0, 0.1]}, cv=CaseKFold(3, case="case"), scoring=mcfadden_r2_scorer
    )
    expected = search.fit(*uneven).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="dask", n_jobs=-1), get_task_stream(client) as tasks:
        search.fit(*uneven)
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], expected)
    assert any("fit_and_score" in str(task["key"]) for task in tasks.data)


def test_a_fit_survives_the_loss_of_a_worker(client, frame, monkeypatch):
    total, calls = _dask.DistributedBatches.total, []

    def total_with_a_loss(self, function):
        calls.append(function)
        if len(calls) == 4:
            holdings = client.has_what()
            client.restart_workers([max(holdings, key=lambda worker: len(holdings[worker]))])
        return total(self, function)

    monkeypatch.setattr(_dask.DistributedBatches, "total", total_with_a_loss)
    model = messy_model().fit(*split(dd.from_pandas(frame, npartitions=4)))
    assert len(calls) > 4
    assert_same_fit(model, messy_model().fit(*split(frame)), rtol=1e-8)


@pytest.mark.usefixtures("in_threads")
def test_groups_weights_and_more_partitions_than_cases():
    X, y = make_choices(12, 3, 1, constants=False, shuffle=True, random_state=3)
    frame = X.assign(y=y, w=X["case"] % 3)
    rows, results = dd.from_pandas(frame, npartitions=15), []
    for data in (rows, frame):
        arguments = {
            "X": data[["x0"]],
            "y": data["y"],
            "groups": data["case"],
            "sample_weight": data["w"],
        }
        results.append(ConditionalLogitClassifier().fit(**arguments))
        results.append(results[-1].score(**arguments))
    assert_same_fit(results[0], results[2])
    assert results[1] == pytest.approx(results[3])


@pytest.mark.usefixtures("in_threads")
def test_wide_partitions_that_each_hold_one_label(uneven):
    X, y = widened(*uneven)
    frame = X.assign(y=y).sort_values("y").reset_index(drop=True)
    rows = dd.from_pandas(frame, npartitions=6)
    params = {"layout": "wide", "attributes": ["x0", "x1"], "availability": "av"}
    model, expected = (
        ConditionalLogitClassifier(**params).fit(*split(data)) for data in (rows, frame)
    )
    assert_same_fit(model, expected)
    np.testing.assert_allclose(
        model.predict_proba(split(rows)[0]).compute(), expected.predict_proba(frame)
    )


@pytest.mark.usefixtures("in_threads")
def test_separation_and_faults_are_named(uneven):
    X, y = uneven
    X, y = split(
        dd.from_pandas(X.assign(y=y, tip=y * (X["case"] == 5)).set_index("case"), npartitions=3)
    )
    with pytest.warns(SeparationWarning, match="tip"):
        long_model().fit(X, y)
    with pytest.raises(ValueError, match="no chosen row"):
        long_model().fit(X, y * 0)
    with pytest.raises(ValueError, match="which rows form a case"):
        long_model(case=None).fit(X, y)
    with pytest.raises(TypeError, match="Dask Series"):
        long_model().fit(X, y.compute())
    with pytest.raises(TypeError, match="rows in memory"):
        NestedLogitClassifier(nests={"a": [0, 1]}, case="case", alternative="alternative").fit(X, y)


@pytest.mark.parametrize("n_partitions", [1, 3])
def test_without_a_cluster(uneven, tmp_path, n_partitions):
    X, y = uneven
    frame = X.assign(y=y, x1=(10 * X["x1"]).round().astype("Int64").mask(X.index == 700))
    for number in range(n_partitions):
        frame[number::n_partitions].to_parquet(tmp_path / f"{number}.parquet", index=False)
    X, y = split(dd.read_parquet(tmp_path))
    model = long_model(on_invalid="drop_case").fit(X, y)
    assert_same_fit(model, long_model(on_invalid="drop_case").fit(*split(frame)))
    np.testing.assert_allclose(model.predict_proba(X).compute(), model.predict_proba(X.compute()))


@pytest.mark.usefixtures("in_threads")
@pytest.mark.parametrize("layout", ["long", "wide"])
def test_partitions_agree_on_categories_and_blanks(uneven, layout):
    X, y = uneven
    X = X.assign(x1=X["x1"].mask(X["alternative"] == 2), blank=np.nan)
    X["seat"] = np.where(X["case"] < 200, np.where(X["case"] % 2, "b", "c"), "a")
    X, y = (X, y) if layout == "long" else widened(X, y)
    wide = {"layout": "wide", "attributes": ["x0", "x1"], "availability": "av"}
    model = long_model if layout == "long" else lambda: ConditionalLogitClassifier(**wide)
    frame = X.assign(y=y).sort_values("seat", ascending=False).reset_index(drop=True)
    frame = frame.reindex(range(len(frame) + 2))
    rows = dd.from_pandas(frame, npartitions=3).astype({"seat": "category"})
    found, expected = model().fit(*split(rows)), model().fit(*split(frame))
    assert_same_fit(found, expected)
    assert found.summary().notes == expected.summary().notes
    np.testing.assert_allclose(
        found.predict_proba(split(rows)[0]).compute(), expected.predict_proba(frame)
    )


@pytest.mark.usefixtures("in_threads")
def test_typos_scaled_offsets_and_stray_labels_are_refused(uneven):
    X, y = uneven
    frame = X.assign(y=y)
    scaled = frame.assign(x1=X["x1"] / X["x1"].std())
    with pytest.raises(ValueError, match="offset 'x1' has variance 1"):
        long_model(offset="x1").fit(*split(dd.from_pandas(scaled, npartitions=3)))
    with pytest.raises(ValueError, match="1 case has several values of the column 'z0'"):
        long_model().fit(
            *split(dd.from_pandas(frame.assign(z0=X["z0"].mask(X.index == 0, 9)), npartitions=3))
        )
    X, y = widened(X, y)
    rows = dd.from_pandas(X.assign(y=y.mask(y.index == 290, -99)), npartitions=3)
    model = ConditionalLogitClassifier(layout="wide", attributes=["x0", "x1"], availability="av")
    with pytest.raises(ValueError, match="no alternative: -99"):
        model.fit(*split(rows))
