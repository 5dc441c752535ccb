"""Errors and intervals from refits to resampled data."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import check_random_state, check_scalar
from tqdm import tqdm

from sklearn_choice._data.spec import Metadata
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.evaluation import is_training_data
from sklearn_choice._evaluate.jobs import run_jobs
from sklearn_choice._models.base import silent_fits
from sklearn_choice._results.results import term_index
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice.inference._comparable import training_difference
from sklearn_choice.inference._resampling import Resampler

Statistic = Callable[[Any, Data], Any]


@documented
def bootstrap(
    model: Any,
    X: Data,
    y: Data,
    statistic: Statistic | None = None,
    *,
    n_resamples: int = 999,
    confidence: float = 0.95,
    random_state: Any = None,
    n_jobs: int | None = None,
    progress: bool = True,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> pd.DataFrame:
    """Estimate errors and intervals by refitting the model to resampled data.

    A resample draws clusters if the model has them, else persons, else cases or counted
    choices, with replacement. A pipeline or search is refitted as a whole.

    Parameters
    ----------
    <model>
    X, y : array-like
        The data that the model was fitted to.
    statistic : callable, optional
        Takes a refitted model and its resample of X. Returns a number, an array, a dict, a
        Series, or one of this package's tables of estimates. By default, the coefficients.
    n_resamples : int, default=999
    <confidence>
    random_state : int or RandomState, optional
        The same seed gives the same table for any `n_jobs`.
    n_jobs : int, optional
        The number of processes.
    progress : bool, default=True
        Show a progress bar once the refits have taken a second.
    <groups, alternatives, sample_weight>

    Returns
    -------
    DataFrame
        The columns of `coef_table`; for a `statistic`, the first is ``estimate``. The interval
        is between percentiles, and the p-value is that of ``z``. Resamples that fail are
        left out with a `FitFailedWarning`, and counted in ``attrs["n_failed"]``.

    Examples
    --------
    >>> from sklearn_choice.inference import bootstrap
    <travel model>
    >>> table = bootstrap(model, X, y, n_resamples=99, random_state=0, progress=False)
    >>> print(table.loc[("wait", ""), "std_err"].round(2))
    0.02
    """
    fit = ModelOnData(
        model, X, y, Metadata(groups, alternatives, sample_weight), caller="bootstrap"
    )
    uncertainty = fit.results.uncertainty
    # With few clusters the percentiles move out, as t's quantiles do.
    tail = special.ndtr(-uncertainty.quantile(confidence))
    check_scalar(n_resamples, "n_resamples", Integral, min_val=2)
    if y is None:
        raise ValueError("bootstrap needs y, the choices that the model was fitted to.")
    if not (statistic is None or callable(statistic)):
        raise TypeError(f"statistic must be a function of (model, X); got {statistic!r}.")
    if not fit.results.is_fit:
        raise ValueError("bootstrap needs a fitted model, but these coefficients were set.")
    with silent_fits():
        again = fit.with_model(fit.refit(start=fit.results))
    if difference := training_difference(fit.results, again.results) or _other_values(fit, again):
        raise ValueError(
            "bootstrap needs the X, y and any sample_weight that the model was fitted to, but "
            f"the fit and these differ: {difference}."
        )

    estimate = _values(fit, statistic)
    replicate = partial(_replicate, Resampler.of(fit), statistic, estimate.index)
    seeds = check_random_state(random_state).randint(2**31, size=n_resamples, dtype=np.int64)
    done = run_jobs(replicate, seeds, n_jobs)
    shown = tqdm(done, "Resamples", n_resamples, leave=False, disable=not progress, delay=1)
    rows, causes = zip(*shown, strict=True)
    failures = Counter(filter(None, causes))
    if failures:
        _report(failures, n_resamples, all_failed=bool(np.isnan(rows).all()))

    values = pd.DataFrame(np.array(rows))
    if statistic is None:
        values.loc[:, np.isin(fit.results.status, ["fixed", "omitted", "separated"])] = np.nan
    std_err = values.std().to_numpy()
    z = estimate.to_numpy() / np.where(std_err > 0, std_err, np.nan)
    columns = {"estimate" if statistic else "coef": estimate, "std_err": std_err, "z": z}
    lower, upper = values.quantile([tail, 1 - tail]).to_numpy()
    table = pd.DataFrame(
        columns | {"p_value": uncertainty.p_value(z), "ci_lower": lower, "ci_upper": upper}
    )
    table.attrs = {"n_resamples": n_resamples, "n_failed": failures.total()}
    return table


def _other_values(fit: ModelOnData, again: ModelOnData) -> str | None:
    """Tell if X's values are not those of the fit, which counts and hashes do not show."""
    if fit.design.persons is not None or is_training_data(fit):
        return None
    # After a step that cross-fits, such as TargetEncoder, no fit reproduces its log-likelihood.
    return "their values give another log-likelihood" if is_training_data(again) else None


def _replicate(
    resampler: Resampler, statistic: Statistic | None, index: pd.Index, seed: int
) -> tuple[FloatArray, str]:
    """Return the values in one resample, and the reason if some are NaN."""
    full, missing = resampler.data.results, np.full(len(index), np.nan)
    try:
        with silent_fits():
            refitted = resampler.refitted(seed)
        values = _values(refitted, statistic).replace([-np.inf, np.inf], np.nan)
    except (ValueError, KeyError, ArithmeticError) as error:
        return missing, f"{type(error).__name__}: {error}"
    results = refitted.results
    lost = results.separated | results.omitted
    if results.names == full.names:
        lost &= ~(full.separated | full.omitted)
    if not results.estimate.at_maximum:
        return missing, "the fit did not converge"
    if len(values) != len(index) or not values.index.isin(index).all():
        return missing, "it has other terms or rows, as when a level was not drawn"
    if lost.any():
        cause = f"no estimate exists for {results.parameters.listed(lost)}"
        return missing if statistic else _in_order(values.mask(lost), index), cause
    return _in_order(values, index), "the statistic is not finite" if values.isna().any() else ""


def _in_order(values: pd.Series, index: pd.Index) -> FloatArray:
    return (values if values.index.equals(index) else values.reindex(index)).to_numpy()


def _values(fit: ModelOnData, statistic: Statistic | None) -> pd.Series:
    if statistic is None:
        fit.results.require_coefficients()
        return pd.Series(fit.results.coefficients, term_index(fit.results.names))
    found = statistic(fit.model, fit.X)
    if isinstance(found, pd.DataFrame):
        found = found["estimate" if "estimate" in found else "coef"]
    return pd.Series(
        found if isinstance(found, Mapping | pd.Series) else np.ravel(found), dtype=float
    )


def _report(failures: Counter[str], n_resamples: int, *, all_failed: bool) -> None:
    causes = "".join(f"\n- {count} times: {cause}" for cause, count in failures.most_common(3))
    if all_failed:
        raise ValueError(f"All {n_resamples} resamples failed:{causes}")
    message = (
        f"{failures.total()} of {n_resamples} resamples failed. They are left out for the "
        "estimates that they lack, whose intervals may therefore be too narrow. For a logit, "
        f"firth=True avoids separation. The most common causes:{causes}"
    )
    warnings.warn(message, FitFailedWarning, stacklevel=3)
