import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import clone, config_context
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice.metrics import mcfadden_r2_scorer
from sklearn_choice.model_selection import CaseKFold, case_train_test_split

KEYS = {"case": "case", "alternative": "alternative"}
SHUFFLED = {"shuffle": True, "random_state": 0}


def held_out(cv, X, ids, **beside):
    return [set(np.asarray(ids)[test]) for _, test in cv.split(X, **beside)]


@pytest.mark.parametrize("options", [{}, SHUFFLED])
def test_folds_partition_the_cases_whatever_the_row_order(uneven, options):
    X, _ = uneven
    cv, ids = CaseKFold(7, case="case", **options), X["case"].to_numpy()
    for train, test in cv.split(X):
        assert sorted([*train, *test]) == list(range(len(X)))
        assert not set(ids[train]) & set(ids[test])
    folds = held_out(cv, X, ids)
    assert sorted(map(len, folds)) == [42] + [43] * 6
    assert set.union(*folds) == set(range(300))
    assert held_out(cv, X[::-1], ids[::-1]) == folds
    assert (folds[0] == set(range(43))) == (not options)
    assert cv.get_n_splits() == 7


@pytest.mark.parametrize(
    ("convert", "case"),
    [
        (lambda ids: pd.DataFrame({"id": ids.map("c{:03}".format)}), "id"),
        (lambda ids: pd.DataFrame({"id": ids + 2**60}), "id"),
        (lambda ids: pd.DataFrame({"id": pd.to_datetime(ids, unit="D")}), "id"),
        (lambda ids: pd.DataFrame({"id": ids.astype("category")}), "id"),
        (lambda ids: pd.DataFrame({"a": ids // 10, "b": ids % 10}).set_index("a"), ["a", "b"]),
        (lambda ids: pl.DataFrame({"id": ids.to_numpy()}), "id"),
        (lambda ids: ids.to_numpy()[:, None], 0),
    ],
)
def test_ids_of_any_kind(uneven, convert, case):
    ids = uneven[0]["case"]
    expected = held_out(CaseKFold(case="case", **SHUFFLED), uneven[0], ids)
    assert held_out(CaseKFold(case=case, **SHUFFLED), convert(ids), ids) == expected


def test_groups_decide_but_must_not_cut_a_case(uneven):
    X, _ = uneven
    person = X["case"] % 20
    assert list(map(len, held_out(CaseKFold(case="case"), X, person, groups=person))) == [4] * 5
    with pytest.raises(ValueError, match="cases have rows in several groups"):
        list(CaseKFold(case="case").split(X, groups=X["alternative"]))


def test_with_groups_x_may_be_anything(uneven):
    ids = uneven[0]["case"]
    expected = held_out(CaseKFold(), uneven[0], ids, groups=ids)
    for X in (np.zeros(len(ids)), ["text"] * len(ids), sparse.coo_array((len(ids), 2))):
        assert held_out(CaseKFold(), X, ids, groups=ids) == expected
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        list(CaseKFold().split(np.zeros(5), groups=ids))


def test_a_row_without_an_id_is_never_tested(uneven):
    X = uneven[0].assign(case=uneven[0]["case"].mask(uneven[0].index == 3))
    assert all(3 in train for train, _ in CaseKFold(case="case").split(X))
    assert sum(map(len, case_train_test_split(X, case="case"))) == len(X)
    with pytest.raises(ValueError, match="1 row has a missing id in groups"):
        list(CaseKFold().split(X, groups=X["case"]))


def test_in_scikit_learns_tools_with_and_without_routing(uneven):
    X, y = uneven
    model, scoring = ConditionalLogitClassifier(**KEYS), {"scoring": mcfadden_r2_scorer}
    named = cross_val_score(model, X, y, cv=CaseKFold(3, case="case"), **scoring)
    search = GridSearchCV(ConditionalLogitClassifier(), {"alpha": [0]}, cv=CaseKFold(3), **scoring)
    with config_context(enable_metadata_routing=True):
        search.fit(X.drop(columns=list(KEYS)), y, groups=X["case"], alternatives=X["alternative"])
    assert search.best_score_ == pytest.approx(named.mean())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "which rows form a case"),
        ({"case": "trip"}, "no column or index level 'trip'"),
        ({"case": "alternative"}, "more than the 4 ids"),
        ({"case": "case", "n_splits": 1}, "n_splits"),
        ({"case": "case", "random_state": 0}, "shuffle is False"),
    ],
)
def test_refusals(uneven, options, message):
    with pytest.raises(ValueError, match=message):
        list(CaseKFold(**options).split(uneven[0]))


def test_train_test_split_keeps_cases_types_and_order(uneven):
    X, y = uneven
    others = (y.tolist(), sparse.coo_array(X.to_numpy()), pl.DataFrame({"y": y.to_numpy()}))
    train, test, _, marks, _, matrix, _, polars = case_train_test_split(
        X, *others, case="case", test_size=0.2, random_state=0
    )
    assert (train["case"].nunique(), test["case"].nunique()) == (240, 60)
    assert not set(train["case"]) & set(test["case"])
    assert test.index.is_monotonic_increasing
    assert marks == polars["y"].to_list() == y[test.index].tolist()
    np.testing.assert_array_equal(matrix.toarray(), test)


def test_train_test_split_by_groups_and_in_order(uneven):
    X, y = uneven
    parts = case_train_test_split(
        X["case"], groups=X["case"], train_size=10, test_size=5, shuffle=False
    )
    assert list(map(set, parts)) == [set(range(10)), set(range(10, 15))]
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        case_train_test_split(X, y[1:], case="case")


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_splitter_survives_stacking_cloning_and_pickling(uneven, shuffle):
    X, y = uneven
    cv = CaseKFold(3, case="case", shuffle=shuffle)
    stack = StackingClassifier([("logit", ConditionalLogitClassifier(**KEYS))], cv=cv).fit(X, y)
    assert "case='case'" in repr(cv)
    assert b"_split" not in pickle.dumps(cv).replace(b"n_splits", b"")
    copies = [clone(stack).cv, pickle.loads(pickle.dumps(cv)), cv]
    first, *others = (held_out(copy, X, X["case"]) for copy in copies)
    assert others == [first, first]


def test_a_series_in_another_order_is_refused(uneven):
    X, y = uneven
    moved, cv = X.sort_values("case"), CaseKFold(case="case")
    for split in (
        lambda: list(cv.split(moved, y)),
        lambda: list(cv.split(moved, groups=X["case"])),
        lambda: list(CaseKFold().split(X.to_numpy(), y, moved["case"])),
        lambda: case_train_test_split(moved, y, case="case"),
        lambda: case_train_test_split(moved, y[moved.index], X, case="case"),
        lambda: case_train_test_split(moved, groups=X["case"]),
    ):
        with pytest.raises(ValueError, match=r"index.*\.loc\[.*to_numpy"):
            split()
    assert len(list(cv.split(moved, y.set_axis(y.index + 1)))) == 5


@pytest.mark.parametrize("as_array", [False, True])
def test_empty_rows_change_no_fold_and_are_tested_once(uneven, as_array):
    X = uneven[0]
    sheet = X.reindex(range(-2, len(X) + 1))
    ids, empty = sheet["case"], {0, 1, len(X) + 2}
    cv, beside = (CaseKFold(), {"groups": ids}) if as_array else (CaseKFold(case="case"), {})
    splits = list(cv.split(sheet.to_numpy() if as_array else sheet, **beside))
    found = [set(ids.iloc[test].dropna()) for _, test in splits]
    assert found == held_out(CaseKFold(case="case"), X, X["case"])
    assert not any(empty & set(train) for train, _ in splits)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(sheet)))
