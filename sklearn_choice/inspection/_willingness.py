"""What one more unit of an attribute is worth in money."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state, check_scalar

from sklearn_choice._data.spec import Metadata, check_option, listed
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta, covariance_root, tidy_index, with_notes
from sklearn_choice._results.results import Results
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice.inspection._marginal_utility import (
    MarginalUtility,
    marginal_utilities,
    utility_of_price,
)
from sklearn_choice.inspection._places import cells_in_use, inapplicable
from sklearn_choice.inspection._ratios import Ratio, ratio_kind
from sklearn_choice.inspection._subgroups import subgroup_names, subgroups

_N_DRAWS = 10_000


@documented
def willingness_to_pay(
    model: Any,
    term: Any,
    *,
    price: Any,
    X: Data = None,
    by: Any = None,
    method: str = "delta",
    confidence: float = 0.95,
    n_draws: int | None = None,
    random_state: Any = None,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> pd.DataFrame:
    """Estimate the price rise that would cancel one more unit of an attribute.

    That is minus the ratio of the two marginal utilities, so it is negative for something
    that people dislike, such as waiting. Where it differs between cases or persons, the
    result is its mean.

    Parameters
    ----------
    model : fitted estimator
        An estimator of this package, or a pipeline, search or `FrozenEstimator` around one.
    term : column, term, or a list of them
        Such as ``"wait"``, ``("time", "car")`` or ``"class=first"``. A text column's name
        stands for all its levels.
    <price>
    X : DataFrame or array, optional
        The raw data to average over. It is needed where the value may differ between cases:
        in an interaction or a curve, and behind a pipeline step that is not known to be linear.
    <by>
    method : {"delta", "krinsky_robb"}, default="delta"
        Krinsky and Robb draw the parameters from their normal distribution, and take
        percentiles of the ratio. It has no variance, so ``std_err`` is then half the width
        of the central 68.3%. With G clusters, both come from t with G - 1 degrees of freedom.
    <confidence>
    n_draws : int, optional
        For Krinsky-Robb only; 10,000 by default.
    random_state : int or RandomState, optional
        For Krinsky-Robb only.
    <groups, alternatives, sample_weight>

    Returns
    -------
    DataFrame
        Indexed by the subgroups, ``feature`` and ``alternative``, with the columns of
        `predicted_shares`. With a random price, a last level ``statistic`` holds the
        ``"mean"`` and the quantiles ``"5%"``, ``"25%"``, ``"50%"``, ``"75%"`` and ``"95%"``
        over people; with latent classes, the mean and each class.

    Examples
    --------
    >>> from sklearn_choice.inspection import willingness_to_pay
    <travel model>
    >>> willingness_to_pay(model, "wait", price="gcost").iloc[0].round(2).to_dict()
    {'estimate': -8.74, 'std_err': 3.82, 'ci_lower': -16.22, 'ci_upper': -1.25}
    """
    check_option("method", method, ["delta", "krinsky_robb"])
    if method == "delta" and not (n_draws is None and random_state is None):
        raise ValueError("n_draws and random_state apply to method='krinsky_robb' only.")
    if X is None and any(v is not None for v in (by, groups, alternatives, sample_weight)):
        raise ValueError("by=, groups=, alternatives= and sample_weight= describe rows: pass X=.")
    metadata = Metadata(groups, alternatives, sample_weight)
    sample = ModelOnData(model, X, None, metadata, caller="willingness_to_pay")
    targets = [term] if isinstance(term, tuple) else listed("term", term)
    if not targets:
        raise ValueError("willingness_to_pay needs at least one term.")
    delta, money = Delta(sample.results), utility_of_price(sample, price, tolerated=0.5)
    valued = [utility for target in targets for utility in marginal_utilities(sample, target)]

    parts = subgroups(sample, by)
    ratios = {
        (*group, *utility.name): _ratio(sample, utility, money, rows)
        for group, (_, rows) in parts.items()
        for utility in valued
    }
    keys = [(*key, name) for key, ratio in ratios.items() for name in ratio.statistics]
    names = [*subgroup_names(sample, by), "feature", "alternative"]
    is_plain = len(keys) == len(ratios)
    index = tidy_index(list(ratios), names) if is_plain else tidy_index(keys, [*names, "statistic"])
    quantities = [delta.of_function(ratio, ratio.involved) for ratio in ratios.values()]
    table = delta.table(quantities, index, confidence)

    known = table["std_err"].notna().to_numpy()
    if method == "krinsky_robb" and known.any():
        draws = _krinsky_robb_draws(delta.results, list(ratios.values()), n_draws, random_state)
        found = _error_and_interval(draws[:, known], delta.results, confidence)
        table.loc[known, ["std_err", "ci_lower", "ci_upper"]] = found
    notes = [note or ratio.caveat for ratio in ratios.values() for note in ratio.notes]
    return with_notes(table, notes)


def _ratio(
    sample: ModelOnData, utility: MarginalUtility, money: MarginalUtility, rows: Any
) -> Ratio:
    """Pair two marginal utilities in the cells of some rows; each case keeps its own weight."""
    terms = np.append(utility.terms, money.terms)
    kind = ratio_kind(sample.results.family, money.terms)
    if utility.cells is None and money.cells is None:
        return kind(sample.results, terms, utility.columns, money.columns, np.ones(1))
    choices, n_columns = sample.choices, len(utility.terms)
    case = np.repeat(choices.cases.codes, choices.grid[1])
    in_rows = np.zeros(choices.grid, dtype=bool)
    in_rows[rows] = True
    cells = np.flatnonzero(_cells(sample, utility) & in_rows.ravel())
    paying = _cells(sample, money)
    # One alternative's price serves its whole case.
    partner = np.full(len(choices.cases), -1)
    partner[case[paying]] = np.flatnonzero(paying)
    partners = partner[case[cells]] if money.name[1] != "" else np.where(paying[cells], cells, -1)
    cells, partners = cells[partners >= 0], partners[partners >= 0]
    if not len(cells):
        raise ValueError(
            f"No alternative in X, or in one of its subgroups, has both {utility.name[0]!r} and "
            f"the price {money.name[0]!r}."
        )
    weight = sample.rows.weight[cells // choices.grid[1]] / np.bincount(case[cells])[case[cells]]
    pairs = np.hstack([_columns_at(utility, cells), _columns_at(money, partners)])
    # Rounding in the differences must not make equal cells look distinct.
    codes = pd.DataFrame(pairs.astype(np.float32)).groupby(list(range(len(terms)))).ngroup()
    distinct = pairs[np.unique(codes, return_index=True)[1]]
    shares = np.bincount(codes, weight) / weight.sum()
    return kind(sample.results, terms, distinct[:, :n_columns], distinct[:, n_columns:], shares)


def _cells(sample: ModelOnData, utility: MarginalUtility) -> Any:
    if utility.cells is not None:
        return utility.cells
    name, label = utility.name
    if label != "":
        return cells_in_use(sample, label).ravel()
    return (cells_in_use(sample) & ~sample.choices.cells_of(inapplicable(sample, name))).ravel()


def _columns_at(utility: MarginalUtility, cells: Any) -> FloatArray:
    return utility.columns[0 * cells if utility.cells is None else cells]


def _krinsky_robb_draws(
    results: Results, ratios: list[Ratio], n_draws: int | None, random_state: Any
) -> FloatArray:
    """Return ``(n_draws, n_values)``, for draws of the coefficients that the ratios involve."""
    n_draws = _N_DRAWS if n_draws is None else n_draws
    check_scalar(n_draws, "n_draws", Integral, min_val=2)
    involved = np.unique(np.concatenate([ratio.involved for ratio in ratios]))
    convert, covariance = results.parameters.to_coefficients, results.uncertainty.covariance
    assert covariance is not None
    root = covariance_root(convert(convert(covariance).T)[np.ix_(involved, involved)])
    random = check_random_state(random_state)
    shifts = random.standard_normal((n_draws, len(root))) @ root.T
    if df := results.uncertainty.df:
        shifts /= np.sqrt(random.chisquare(df, (n_draws, 1)) / df)
    return np.hstack([ratio.shifted(involved, shifts) for ratio in ratios])


def _error_and_interval(draws: FloatArray, results: Results, confidence: float) -> FloatArray:
    """Read both off percentiles, since a ratio's draws have no variance."""
    tail = float(results.uncertainty.p_value(np.array(1.0))) / 2
    shares = [tail, 1 - tail, (1 - confidence) / 2, (1 + confidence) / 2]
    below, above, lower, upper = np.quantile(draws, shares, axis=0)
    return np.column_stack([(above - below) / 2, lower, upper])
