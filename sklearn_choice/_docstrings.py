"""The documentation of parameters and attributes that several estimators share."""

import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Any)

_SHARED = """\
case : str or list of str, optional
    The column or index level that says which rows form a case; a list is a compound
    key. Without it, the long layout needs ``groups=`` in every call.
alternative : str, optional
    The column or index level with each row's label. Without labels there are no
    constants, and every feature is generic.
features : list, optional
    The columns to use; by default all that have no role. Text and categorical
    columns are dummy-coded, with the first level left out.
fit_intercept : bool, default=True
    Give each alternative but the base a constant.
base_alternative : label, optional
    By default the first in sorted, or category, order.
case_specific : "auto", list or dict, default="auto"
    Columns with one coefficient per alternative but the base. "auto" takes those
    that vary within no case. ``{column: [alternatives]}`` names the alternatives.
alternative_specific : list or dict, optional
    Varying columns with one coefficient per alternative, or
    ``{column: [alternatives]}``. All other columns get one generic coefficient.
availability : str, optional
    A 0/1 column. An unavailable row counts as absent, and may have missing cells.
offset : str, optional
    A column that is added to utility with the coefficient 1.
weight : str, optional
    A column with the weight of each case. Scorers read it too.
weight_type : {"sampling", "frequency"}, default="sampling"
    Sampling weights are rescaled to mean 1 and get robust errors. Frequency weights
    are the same as repeating cases.
cluster : str or list of str, optional
    A column whose groups of cases, such as persons, may be correlated.
cov_type : {"auto", "hessian", "robust", "cluster"}, default="auto"
    "auto" clusters if `cluster` is set, is robust under sampling weights, and else
    inverts the Hessian. Sandwiches carry the factor G / (G - 1).
alpha : float, default=0.0
    The strength of the elastic net on the mean loss per case, as in `ElasticNet`.
    Constants are not penalised. With a penalty there are no standard errors.
l1_ratio : float, default=0.0
    The lasso's share of the penalty.
on_invalid : {"raise", "drop_case", "drop_row"}, default="raise"
    What to do about missing values, a repeated alternative, or a chosen one that is
    unavailable. With "drop_row" a case goes only if its chosen row does.
layout : {"long", "wide"}, default="long"
    Long data has a row per case and alternative, and y marks the chosen row. Wide
    data has a row per case, and y is the chosen label.
attributes : list or dict, optional
    For wide data: stems (``"price"`` finds ``price_car`` and ``price_bus``) or
    ``{stem: {alternative: column}}``. An alternative without a column gets 0.
    `features`, `alternative_specific`, `availability` and `offset` name attributes by
    their stems. All other columns are case-specific.
tol : float, default=1e-8
    Stop once a Newton step would move the utilities by less than this, as a root
    mean square. It does not depend on the columns' units. A value so loose that it
    could hide separation is tightened.
max_iter : int, default=100
    The most iterations.
warm_start : bool, default=False
    Start from the last fit's coefficients.
n_jobs : int, optional
    The number of threads that share the cases; -1 for all cores.
verbose : int, default=0
    Print a line per iteration.
intercept_ : ndarray of shape (n_constants,)
    The constants of the alternatives but the base.
coef_ : ndarray of shape (n_terms - n_constants,)
    The other coefficients, in the order of `coef_table`.
covariance_ : ndarray of shape (n_terms, n_terms)
    In the order of `coef_table`; NaN for terms without a standard error.
log_likelihood_, log_likelihood_null_ : float
    The null has constants only where alternatives have labels, else equal shares.
n_cases_ : int
    The cases used; with frequency weights, their total weight.
alternatives_ : ndarray or None
    The labels.
classes_ : ndarray
    Long layout: y's values for "not chosen" and "chosen". Wide layout: the labels.
n_iter_ : int
n_features_in_ : int
feature_names_in_ : ndarray of str
X : DataFrame, array or sparse matrix
    The data, in the layout of the fit.
y : array-like of shape (n_rows,)
    Long layout: marks the chosen row, as 0/1, True/False or yes/no. Wide layout: the
    chosen label.
sample_weight : array-like of shape (n_rows,), optional
    The weight of each row's case, if `weight` is not set.
groups : array-like of shape (n_rows,), optional
    Each row's case id, in the long layout without `case`.
alternatives : array-like of shape (n_rows,), optional
    Each row's label, in the long layout without `alternative`."""


def documenter(shared: str) -> Callable[[Documented], Documented]:
    """Make a decorator that expands docstring lines such as ``<case, alternative>``."""
    by_name = {
        re.split(r"[ ,]", entry)[0]: entry for entry in re.split(r"\n(?=\S)", shared.strip())
    }

    def entries(line: re.Match[str]) -> str:
        return textwrap.indent("\n".join(by_name[name] for name in line[2].split(", ")), line[1])

    def decorate(target: Documented) -> Documented:
        target.__doc__ = re.sub(
            r"^( *)<([\w, ]+)>$", entries, target.__doc__ or "", flags=re.MULTILINE
        )
        return target

    return decorate


documented = documenter(_SHARED)
