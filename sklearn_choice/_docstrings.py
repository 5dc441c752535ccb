"""The text that several docstrings share."""

import re
import textwrap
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
formula : str, optional
    In place of `features`: terms such as ``"cost + cost:log(income) + C(seat, contr.sum)"``.
    Bars separate generic, case-specific and alternative-specific terms, as in R's mlogit.
standardize : bool, default=False
    Apply the penalty to columns that are scaled by their spread within cases, or between
    cases if they describe the case. Coefficients stay in the raw units.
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
scale : str, optional
    A column with one level per case, such as the survey that it comes from. Each level but
    the first gets a term such as ``"scale.survey=b"``, which multiplies its cases' utility.
    An offset is not multiplied.
firth : bool, default=False
    Maximise Firth's penalised likelihood, which has less bias in small samples, and finite
    estimates under separation. `log_likelihood_` and the standard errors have no penalty.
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
fixed : dict, optional
    ``{term: value}``. A fixed term shows its value and no error, and does not count as a
    parameter. Here and below, a column's name stands for all its terms.
tied : list of lists, optional
    The terms of each list share one coefficient. Each keeps its row, and they count once.
bounds : dict, optional
    ``{term: (low, high)}``, with None for no limit. A term that ends on a bound is flagged,
    and treated as fixed for the standard errors.
penalty_weights : dict, optional
    ``{term: weight}`` multiplies the penalty of some slopes; 0 leaves them unpenalised.
on_invalid : {"raise", "drop_case", "drop_row"}, default="raise"
    What to do about missing values, a repeated alternative, or a chosen one that is
    unavailable. With "drop_row" a case goes only if its chosen row does.
handle_unknown : {"error", "ignore"}, default="error"
    With "ignore", a level that the fit never saw counts as 0, as do the constant and the
    other own terms of an unseen alternative.
outcome : {"choice", "rank", "best_worst", "count"}, default="choice"
    What y holds: the one choice; ranks from 1, with 0 or blank for the unranked; 1 for the
    best and -1 for the worst; or how often each alternative was chosen. For the last three,
    wide data's y has a column per alternative. Probabilities are those of being chosen first.
classes : list, optional
    All the labels of wide data. It declares an alternative that has no column of any
    attribute, such as opting out. In sorted order, it also decodes the numbers that
    `cross_val_predict`, voting and stacking put in the place of the labels.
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
    could hide separation is tightened. A large logit ends with a step of up to 100
    times this, which squares the error; its standard errors then have six digits.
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
feature_importances_ : ndarray of shape (n_features,)
    For each column of X, the sum of its terms' absolute coefficients. Feature selectors
    need ``importance_getter="feature_importances_"`` unless `coef_` is one per column.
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
    Only with ``outcome="choice"``.
n_iter_ : int
n_features_in_ : int
feature_names_in_ : ndarray of str
X : DataFrame, array or sparse matrix
    The data, as at fit: raw, if the model is a pipeline.
y : array-like of shape (n_rows,)
    Long layout: marks the chosen row, as 0/1, True/False or yes/no. Wide layout: the
    chosen label.
sample_weight : array-like of shape (n_rows,), optional
    The weight of each row's case, if `weight` is not set.
groups : array-like of shape (n_rows,), optional
    Each row's case id, in the long layout without `case`.
alternatives : array-like of shape (n_rows,), optional
    Each row's label, in the long layout without `alternative`.
model : fitted estimator
    A classifier of this package, or a pipeline, search or `FrozenEstimator` around one.
scenario : dict, Scenario or data, optional
    The changes, as `Scenario` describes them, or a changed copy of X.
over : dict, optional
    A grid for the scenario: ``{column: values}`` or ``{(column, alternative): values}``.
    Several keys give every combination. In place of the values, a dict maps labels to
    changes of any kind. The baseline stays as it is.
feature : column, (column, alternative), or a list of them
    A raw column, or a wide attribute's stem. A column that varies within cases changes
    for one alternative at a time; any other changes for the whole case.
at : {"average", "means"}, default="average"
    Average over the cases, or take one case in which each alternative has its own means.
price : term
    The term that is in money, such as ``"cost"``.
by : column, list of columns, or array-like of shape (n_rows,), optional
    Subgroups of the cases, which become the first levels of the index.
confidence : float, default=0.95
    The level of the intervals.
effects : DataFrame
    Indexed by the subgroups, ``feature``, ``changed_alternative`` ("" if the whole case
    changes) and ``alternative``, whose probability responds. Without labels, ``"each"``
    alternative changes in turn, and the rows are its ``"own"`` response and that of the
    ``"others"``. The columns are as in `predicted_shares`."""

_TRAVEL_MODEL = """\
>>> from sklearn_choice import ConditionalLogitClassifier
>>> from sklearn_choice.datasets import load_travel_mode
>>> X, y = load_travel_mode(return_X_y=True)
>>> model = ConditionalLogitClassifier(
...     case="traveller", alternative="mode", features=["gcost", "wait", "income"]
... ).fit(X, y)"""

_MEASURE = """\
y_true : array-like of shape (n_rows,)
    With `groups`, marks each case's chosen row; without, the chosen label.
y_proba : array-like of shape (n_rows,), (n_rows, 2) or (n_rows, n_alternatives)
    As from ``predict_proba``. It is rescaled to sum to one in each case, and an exact
    zero counts as machine epsilon (or the smallest other value, if that is less).
groups : array-like of shape (n_rows,) or None
    Each row's case id. None says that each row is a case.
alternatives : array-like, optional
    With `groups`, each row's label. Without, the label of each column of `y_proba`;
    by default the sorted labels of `y_true`. A frame's columns that are named after the
    labels, as "car" or "av_car", are matched by name.
sample_weight : array-like of shape (n_rows,), optional
    The weight of each row's case.
null : {"constants", "equal"}, optional
    The null model of a measure that has one. It is fitted to the cases being scored,
    with their weights, choice sets and offset. The default is "constants", which with
    `groups` needs `alternatives`.
weight_type : {"sampling", "frequency"}, default="sampling"
    Whether the weights count repeated cases.
offset, availability : array-like, optional
    One value per row with `groups`; without, a column per alternative.
on_invalid : {"raise", "drop_case", "drop_row"}, default="raise"
    What to do about missing values, such as the probabilities of dropped cases."""

_SCORE = """
Returns
-------
float
    Higher is better."""

_BINNED_DISPLAY = """\
Make one with `from_estimator`, `from_predictions` or `from_cv_results`. With several
curves, the parameters and the artists are lists with an item per curve.

Parameters
----------
prob_true, prob_pred : ndarray
    The share chosen and the mean probability in each bin that is shown.
ci_lower, ci_upper : ndarray, optional
    The Wilson interval of `prob_true`, from the effective size under sampling weights.
counts : ndarray, optional
    The rows in each bin.
shares : ndarray, optional
    Each bin's share of the total weight, which sets the area of its marker.
bin_edges : ndarray, optional
    The edges of all bins, hidden ones included.
pos_label : label, optional
    The alternative that the curve belongs to; None if all are pooled.
name : str, optional
    For the legend.

Other Parameters
----------------
which : "auto", "pooled", "each", label or list of labels, default="auto"
    The alternatives to draw. "auto" is the second of two labelled ones, else "pooled".
n_bins : int, default=20
strategy : {"quantile", "uniform"}, default="quantile"
    Bins of equal counts or of equal width.
bin_edges : array-like, optional
    Your own edges, in place of those two; 0 and 1 are added. A bin holds its upper edge.
min_count : float, default=5
    Hide the bins with fewer rows.
confidence : float, default=0.95
    The level of the intervals.
n_simulations : int, default=0
    Pool the probabilities at this many draws of the coefficients before binning, to
    carry the model's uncertainty. It needs a model with standard errors.
random_state : int or RandomState, optional
    Seeds the draws.

Attributes
----------
line_ : Line2D
markers_ : PathCollection
intervals_ : LineCollection
labels_ : list of Annotation
    The counts, if they are shown.
ax_ : Axes, or an array of them for panels
figure_ : Figure"""

_TEXTS = {re.split(r"[ ,]", entry)[0]: entry for entry in re.split(r"\n(?=\S)", _SHARED)}
_TEXTS |= {"measure": _MEASURE, "score": _SCORE, "binned display": _BINNED_DISPLAY}
_TEXTS |= {"travel model": _TRAVEL_MODEL}


def documented(target: Documented) -> Documented:
    """Expand docstring lines such as ``<case, alternative>`` into the shared text."""

    def texts(line: re.Match[str]) -> str:
        return textwrap.indent("\n".join(_TEXTS[name] for name in line[2].split(", ")), line[1])

    target.__doc__ = re.sub(r"^( *)<([\w, ]+)>$", texts, target.__doc__ or "", flags=re.MULTILINE)
    return target
