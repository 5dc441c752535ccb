import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import sklearn_choice
from sklearn_choice._results.report import latex_text
from sklearn_choice._results.style import Style
from tests.helpers import travel_model

NAME = "<b>cost</b> & $5% a_b|é円"


@pytest.fixture
def summary(travel):
    X, y = travel
    return travel_model().fit(X.rename(columns={"gcost": NAME}), y).summary()


def test_text_has_every_part(summary):
    for part in (
        NAME,
        "Wald test",
        "226.14",
        "constants only",
        "-170.6878",
        "Veall-Zimmermann",
        "AIC",
    ):
        assert part in str(summary)


def test_names_stay_text(summary):
    assert NAME in [cell.text for cell in ElementTree.fromstring(summary._repr_html_()).iter("td")]
    assert r"| &lt;b&gt;cost&lt;/b&gt; &amp; \$5% a\_b\|é円 |" in summary.to_markdown()
    assert r"/b\textgreater{} \& \$5\% a\_b\textbar{}é円" in summary.to_latex()


def test_labels_digits_and_odds_ratios(travel):
    X, y = travel
    X = X.assign(trip=np.where(X["travel"] > 400, "long", "brief"))
    model = travel_model(features=["wait", "trip"]).fit(X, y)
    labels = {"wait": "Waiting", "trip": "Trip", "long": "Far", "air": "Plane", "unused": "?"}
    summary = model.summary(odds_ratios=True, labels=labels, digits=2)
    rows = [re.split(r"  +", line) for line in str(summary).splitlines()]
    assert ["Waiting", f"{np.exp(model.coef_[0]):.2f}"] in [row[:2] for row in rows]
    assert ["Log-likelihood", f"{model.log_likelihood_:.2f}"] in rows
    assert ["Base alternative", "Plane"] in rows
    for part in ("Odds ratio", "Trip: Far", "Reference levels: Trip: brief."):
        assert part in summary.to_latex()
    with pytest.raises(TypeError, match="labels must be a dict"):
        model.summary(labels=["Waiting"])


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("sd.a", "sd: A"),
        ("a:b=x", "A × B: x"),
        ("a.b.c", "A: B: c"),
        ("I(a == 2)", "I(a == 2)"),
        ("log(a):sqrt(b)", "log(A) × sqrt(B)"),
        ("a, log coefficient", "A, log coefficient"),
    ],
)
def test_labels_reach_the_parts_of_a_name(name, shown):
    assert Style({"a": "A", "b": "B"}).feature(name) == shown


def test_labels_reach_tests_and_notes(travel):
    model = sklearn_choice.NestedLogitClassifier(
        case="traveller",
        alternative="mode",
        features=["gcost", "vcost", "wait"],
        nests={"ground": ["bus", "car", "train"]},
        tied=[["gcost", "vcost"]],
    ).fit(*travel)
    labels = {"lambda": "λ", "ground": "Land", "gcost": "Cost", "vcost": "Fare"}
    text = model.summary(labels=labels, odds_ratios=True).to_latex()
    assert r"LR test of $\lambda$ (Land) = 1" in text
    assert not re.findall("ground|gcost|vcost", text)


@pytest.mark.parametrize(
    ("formula", "notes"),
    [("gcost*trip", ["Reference levels: trip=brief."]), ("gcost:trip", [])],
)
def test_a_reference_level_is_named_once_and_only_without_a_term(travel, formula, notes):
    X, y = travel
    X = X.assign(trip=np.where(X["travel"] > 400, "long", "brief"))
    assert travel_model(formula=formula).fit(X, y).summary().notes == notes


def test_long_labels_get_a_line_of_their_own_in_latex(travel):
    model = travel_model(features=["gcost", "income"]).fit(*travel)
    assert "\\\\*" not in model.summary(labels={"income": "Yearly income"}).to_latex()
    text = model.summary(labels={"income": "Household income (thousands)"}).to_latex()
    assert text.count("Household") == 1
    assert "\\multicolumn{8}{l}{Household income (thousands)} \\\\*\n & bus & " in text


def test_latex_keeps_dashes_quotes_and_greek():
    assert latex_text('a--b "c" Δβ Δ β₀') == r"a-{}-b ``c'' Δβ $\Delta$ $\beta$\textsubscript{0}"


def test_importing_gives_no_warning_in_a_notebook():
    sources = Path(sklearn_choice.__file__).parent.rglob("*.py")
    # tqdm.auto warns there unless ipywidgets is installed.
    assert not [path for path in sources if "tqdm.auto" in path.read_text("utf-8")]
