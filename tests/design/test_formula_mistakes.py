"""A mistake in a formula is named, and nothing in a formula is ever executed."""

import re

import pytest

from sklearn_choice import ConditionalLogitClassifier, LogitClassifier
from tests.helpers import travel_model

MISTAKES = {
    "gcots + wait": "X has no such column. Did you mean 'gcost'?",
    "gcost + income**2": "Write I(income**2)",
    "income^2": "Write I(income**2)",
    "I(income^2)": "a power is written income**2",
    "wait + gcost/income": "Write I(gcost/income)",
    "wait*wait": "Write I(wait*wait)",
    "2*wait": "Write I(2*wait)",
    "gcost - vcost": "no such term to remove",
    "size > 2": "inside I(...)",
    "I(size > 1 & wait > 5)": "in brackets",
    "chosen ~ gcost": "the left-hand side chosen ~",
    "gcost - 1 | income": "the constants belong to the second part",
    "gcost | size | wait | travel": "at most three parts",
    "gcost | 1 | gcost": "in two parts",
    "gcost | log(wait)": "several values of the case-specific column 'wait'",
    "log(size - 1):gcost": "114 cases have no finite value of the formula's log(size - 1) (ids 1,",
    "gcost + log(wait)": "210 cases have no finite value of the formula's log(wait)",
    "log(seat)": "mixes numbers with text",
    "I(seat == 'B')": "'seat' has no level 'B'",
    "I(gcost == 'a')": "compares numbers with text",
    "C(seat, contr.treatment('z'))": "its levels are 'a', 'b'",
    "C(seat, levels=['a'])": "must list each of 'a', 'b'",
    "bs(gcost, df=2)": "df must be a whole number from 3",
    "bs(gcost, knots=[1000])": "the knots must lie between",
    "poly(size > 1, 2)": "at least 3 distinct values",
    "log(poly(gcost, 2))": "makes several columns",
    "log(gcost, 2)": "write it as log(x)",
    "gcost:traveller": "formula= lists 'traveller', which has another role",
    "np.log(gcost)": "write log(...)",
    "lg(gcost)": "Did you mean log?",
    "I(gcost * MISTAKES)": "no such column",
    "I(gcost.real)": "it may hold only columns",
    "I(gcost[0])": "it may hold only columns",
    "{[k for k in gcost]}": "it may hold only columns",
    "print(gcost)": "its functions are abs,",
    "C(seat, contr.custom)": "the contrasts are",
    "bs(gcost, _state=1)": "write it as bs(x, df=",
    "": "formula must be text",
}


@pytest.fixture
def data(travel):
    X, y = travel
    return X.assign(seat=["a", "b", "b"] * 280), y


@pytest.mark.parametrize("formula", MISTAKES)
def test_mistake_is_named(data, formula):
    with pytest.raises(ValueError, match=re.escape(MISTAKES[formula])):
        travel_model(formula=formula).fit(*data)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"features": ["wait"]}, "takes the place of features="),
        ({"alternative_specific": ["gcost"]}, "the formula's terms are 'log(gcost)', 'size'"),
        ({"alternative_specific": ["size"]}, "bars put in another part"),
        ({"alternative": None}, "need labelled alternatives"),
    ],
)
def test_settings_that_contradict_the_formula(data, params, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        travel_model(formula="log(gcost) | size", **params).fit(*data)


def test_stems_where_there_can_be_none(travel):
    X, y = travel
    X = X.assign(a_0=X["wait"], a_1=X["gcost"])
    with pytest.raises(ValueError, match="no such column"):
        LogitClassifier(formula="a").fit(X, y)
    with pytest.raises(ValueError, match=r"log\(a\) in its second part"):
        ConditionalLogitClassifier(layout="wide", formula="1 | log(a)").fit(X, y)


def test_an_array_is_told_how_to_get_its_names_back(travel):
    X, y = travel
    with pytest.raises(ValueError, match="Bagging hands on an array"):
        LogitClassifier(formula="log(gcost)").fit(X[["gcost"]].to_numpy(), y)


def test_new_data_meets_the_same_rules(data):
    X, y = data
    formula = "log(gcost):seat + wait:income"
    model = travel_model(formula=formula).fit(X, y)
    for changes, message in (
        ({"seat": "c"}, "The level 'c' in 'seat' was not seen"),
        ({"gcost": X["gcost"].mask(X.index == 5)}, "missing .* values in 'gcost'"),
        ({"gcost": X["gcost"].mask(X.index == 5, 0)}, r"1 case has no finite value .* \(id 2\)"),
        ({"income": X.index}, "case-specific column 'income'"),
    ):
        with pytest.raises(ValueError, match=message):
            model.predict_proba(X.assign(**changes))
    blank = X.assign(gcost=X["gcost"].mask(X.index == 5))
    assert travel_model(formula=formula, on_invalid="drop_case").fit(blank, y).n_cases_ == 209
