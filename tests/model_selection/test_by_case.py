"""Each splitter on cases equals the same splitter on a table with one row per case."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import clone, config_context
from sklearn import model_selection as sk
from sklearn.ensemble import StackingClassifier

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice.datasets import make_choices
from sklearn_choice.model_selection import ByCase, CaseKFold
from tests.helpers import long_model, widened

SEEDED = {"random_state": 0}
SPLITTERS = [
    (sk.KFold(4), {}),
    (sk.KFold(4, shuffle=True, **SEEDED), {}),
    (sk.RepeatedKFold(n_splits=2, n_repeats=2, **SEEDED), {}),
    (sk.ShuffleSplit(3, train_size=20, test_size=10, **SEEDED), {}),
    (sk.StratifiedKFold(3, shuffle=True, **SEEDED), {}),
    (sk.StratifiedShuffleSplit(2, test_size=0.3, **SEEDED), {}),
    (sk.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, **SEEDED), {}),
    (sk.LeaveOneOut(), {}),
    (sk.GroupKFold(3), {"group": "person"}),
    (sk.StratifiedGroupKFold(3), {"group": "person"}),
    (sk.GroupShuffleSplit(2, **SEEDED), {"group": "person"}),
    (sk.LeaveOneGroupOut(), {"group": "person"}),
    (sk.LeavePGroupsOut(2), {"group": "person"}),
    (sk.TimeSeriesSplit(3), {}),
    (sk.TimeSeriesSplit(3, gap=2, max_train_size=20), {"order": "day"}),
    (sk.PredefinedSplit(np.arange(60) % 4 - 1), {}),
]


@pytest.fixture(scope="module")
def long():
    X, y = make_choices(60, 3, min_alternatives=2, shuffle=True, random_state=1)
    day = pd.Timestamp("2026-01-01") + pd.to_timedelta(X["case"] * 7 % 31, unit="D")
    return X.assign(person=(X["case"] % 7).map("p{}".format), day=day), y


def id_sets(splits, ids):
    return [tuple(set(np.asarray(ids)[rows]) for rows in split) for split in splits]


@pytest.mark.parametrize(("cv", "keys"), SPLITTERS, ids=lambda value: type(value).__name__)
def test_every_splitter_in_both_layouts(long, cv, keys):
    X, y = long
    wide, chosen = widened(X, y)
    table = wide.sort_values("day", kind="stable") if "order" in keys else wide
    groups = table["person"] if "group" in keys else None
    expected = id_sets(cv.split(table, chosen[table.index], groups), table.index)

    by_case = ByCase(cv, case="case", **keys)
    splits = list(by_case.split(X, y))
    assert id_sets(splits, X["case"]) == expected
    for rows in (rows for split in splits for rows in split):
        assert X["case"].isin(X["case"].iloc[rows]).sum() == len(rows)
    assert by_case.get_n_splits(X) == len(expected)
    if not isinstance(cv, sk.PredefinedSplit):
        assert id_sets(by_case.split(wide[::-1], chosen[::-1]), wide.index[::-1]) == expected


def test_predefined_folds_by_row(long):
    X, _ = long
    folds = np.where(X["case"] < 10, 5, -1)
    [(train, test)] = ByCase(sk.PredefinedSplit(folds), case="case").split(X)
    assert (set(X["case"][test]), len(train)) == (set(range(10)), np.sum(folds < 0))


def test_the_labels_to_stratify_on_come_in_any_way(long):
    X, y = long
    cv = sk.StratifiedKFold(3)
    expected = id_sets(ByCase(cv, case="case").split(X, y), X["case"])
    named = X["alternative"].map(dict(enumerate("abc")))
    twice = X.assign(position=X.groupby("case").cumcount())
    ranks = (1 - y).groupby(X["case"]).rank(method="first")
    for splits in (
        ByCase(cv, case="case").split(X.assign(name=named), y.map({0: "no", 1: "Yes"})),
        ByCase(cv, case="case").split(X.set_index(["case", "alternative"]), ranks.to_numpy()),
        ByCase(cv, case="case").split(pl.from_pandas(X), y.to_numpy()),
        ByCase(cv, case="case", alternative="alternative").split(twice, y),
        ByCase(cv, case=None).split(np.zeros((len(X), 1)), y, X["case"], named),
    ):
        assert id_sets(splits, X["case"]) == expected
    with pytest.raises(ValueError, match="any of 'alternative', 'position' could hold"):
        ByCase(cv, case="case").split(twice, y)
    with pytest.raises(ValueError, match=r"no column of X.*alternative="):
        ByCase(cv, case="case").split(X.drop(columns="alternative"), y)
    assert len(list(ByCase(cv, case="case").split(X, y.mask(X["case"] == 3, 0)))) == 3


def test_iso_dates_order_like_dates(long):
    X, _ = long
    cv = ByCase(sk.TimeSeriesSplit(), case="case", order="day")
    as_text = X.assign(day=X["day"].dt.strftime("%Y-%m-%d"))
    assert id_sets(cv.split(as_text), X["case"]) == id_sets(cv.split(X), X["case"])


@pytest.mark.parametrize(
    ("cv", "keys", "message"),
    [
        (sk.KFold(), {"case": None}, "which rows form a case"),
        (sk.GroupKFold(), {}, "GroupKFold needs groups.*group='person'"),
        (sk.GroupKFold(2), {"group": "alternative"}, "60 cases have rows in several groups"),
        (sk.TimeSeriesSplit(), {"order": "x0"}, "several values of 'x0'"),
        (sk.TimeSeriesSplit(), {"order": "person"}, "order=, which is text"),
        (sk.TimeSeriesSplit(), {"case": "person"}, "case=, which is text"),
        (sk.StratifiedKFold(), {"case": "person"}, "no single chosen row.*StratifiedGroupKFold"),
        (sk.PredefinedSplit([0, 1]), {}, "2 values, but X has .* 60 cases"),
    ],
)
def test_refusals(long, cv, keys, message):
    with pytest.raises(ValueError, match=message):
        list(ByCase(cv, **{"case": "case"} | keys).split(*long))


def test_routed_ids_and_labels(uneven):
    X, y = uneven
    cv = sk.StratifiedKFold(2)
    expected = sk.cross_val_score(long_model(), X, y, cv=ByCase(cv, case="case"))
    search = sk.GridSearchCV(ConditionalLogitClassifier(), {}, cv=ByCase(cv, case=None))
    with config_context(enable_metadata_routing=True):
        search.fit(X.to_numpy()[:, 2:], y, groups=X["case"], alternatives=X["alternative"])
    assert search.best_score_ == pytest.approx(expected.mean())


def test_stacking_seeds_the_splitter_as_it_does_its_own(uneven):
    X, y = uneven
    cv = ByCase(sk.KFold(2, shuffle=True), case="case")
    stack = StackingClassifier([("logit", long_model())], cv=cv).fit(X, y)
    assert b"_by_case" not in pickle.dumps(cv)
    assert "ByCase(" in repr(cv)
    copies = [clone(stack).cv, pickle.loads(pickle.dumps(cv))]
    first, second = (id_sets(copy.split(X), X["case"]) for copy in copies)
    assert first == second


def test_case_k_fold_is_k_fold_by_case(long):
    X, _ = long
    options = {"shuffle": True, **SEEDED}
    ours, wrapped = CaseKFold(case="case", **options), ByCase(sk.KFold(**options), case="case")
    assert id_sets(ours.split(X), X["case"]) == id_sets(wrapped.split(X), X["case"])
