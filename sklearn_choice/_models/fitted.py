"""What every fitted estimator shows and stores: its tables, attributes and pickled state."""

from collections.abc import Mapping
from importlib import import_module
from itertools import compress
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sklearn_choice._models.selectors import by_column, guarded
from sklearn_choice._results.report import Report
from sklearn_choice._results.results import Results
from sklearn_choice._results.style import Style
from sklearn_choice._results.summary import summarise
from sklearn_choice._state import FORMAT, flatten, require_known_format, restore
from sklearn_choice._typing import FloatArray


class FittedModel(BaseEstimator):
    """The side of an estimator that reads `_results`, which holds all that a fit leaves."""

    _title: ClassVar[str]
    _results: Results

    def coef_table(self, confidence: float = 0.95, odds_ratios: bool = False) -> pd.DataFrame:
        """Tabulate the coefficients.

        Parameters
        ----------
        confidence : float, default=0.95
            The level of the intervals.
        odds_ratios : bool, default=False
            Report ``exp(coef)`` as the column ``odds_ratio``, with its interval and the
            delta-method error, as Stata does. The test stays that of the coefficient. Scales
            and spreads are unchanged.

        Returns
        -------
        DataFrame
            Indexed by ``(feature, alternative)``, with the columns ``coef``, ``std_err``,
            ``z``, ``p_value``, ``ci_lower`` and ``ci_upper``. Constants have the feature
            ``"const"`` and generic terms the alternative ``""``. All but ``coef`` are NaN
            for terms that are fixed, omitted, separated or at a bound, and in a penalised fit.
            With G clusters, tests and intervals use t with G - 1 degrees of freedom.
        """
        return self._fitted().table(confidence, odds_ratios)

    def summary(
        self,
        confidence: float = 0.95,
        *,
        odds_ratios: bool = False,
        labels: Mapping[Any, str] | None = None,
        digits: int | None = None,
    ) -> Report:
        """Summarise the sample, the coefficients, the tests of all slopes and the fit.

        Parameters
        ----------
        confidence : float, default=0.95
            The level of the intervals.
        odds_ratios : bool, default=False
            Show ``exp(coef)``, as `coef_table` does.
        labels : dict, optional
            The names to print for columns, levels, alternatives or single terms, as in
            ``{"gcost": "Cost", "air": "Plane", ("income", "bus"): "Income, for the bus"}``.
            Names that the model lacks are passed over, so one dict can serve all models.
        digits : int, optional
            The decimals of estimates; by default they have five significant digits.

        Returns
        -------
        Report
            Print it, show it in a notebook, or call its ``to_text``, ``to_html``,
            ``to_markdown`` or ``to_latex``.
        """
        return summarise(
            self._title, self._fitted(), confidence, odds_ratios, Style(labels, digits)
        )

    @property
    def intercept_(self) -> FloatArray:
        results = self._fitted()
        return read_only(results.coefficients[~results.is_slope])

    @property
    def coef_(self) -> FloatArray:
        results = self._fitted()
        columns = list(compress(results.parameters.columns, results.is_slope))
        return guarded(read_only(results.coefficients[results.is_slope]), columns, results)

    @property
    def feature_importances_(self) -> FloatArray:
        results = self._fitted()
        design, sizes = results.design, np.abs(results.coefficients)
        return by_column(design.layout, design.derivation, results.parameters.columns, sizes)

    @property
    def covariance_(self) -> FloatArray:
        return read_only(self._fitted().covariance)

    @property
    def log_likelihood_(self) -> float:
        return self._fitted().log_likelihood

    @property
    def log_likelihood_null_(self) -> float:
        return self._fitted().log_likelihood_null

    @property
    def n_cases_(self) -> float:
        return self._fitted().n_cases

    @property
    def n_iter_(self) -> int:
        return self._fitted().estimate.n_iter

    @property
    def alternatives_(self) -> NDArray[Any] | None:
        labels = self._fitted().design.terms.alternatives
        return None if labels is None else pd.Index(labels, tupleize_cols=False).to_numpy()

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted().design.layout.header.names)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        names = self._fitted().design.layout.header.names
        if not all(isinstance(name, str) for name in names):
            raise AttributeError("The columns that the model was fitted to have no names.")
        return np.array(names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_results")

    def __getstate__(self) -> dict[str, Any]:
        return flatten(super().__getstate__()) | {"_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        number = state.pop("_format", 1)
        require_known_format(number)
        if number == 1:
            state = import_module("sklearn_choice._saving.format1").upgrade(state)
        super().__setstate__(restore(state))

    def _fitted(self) -> Results:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._results


def read_only(values: FloatArray) -> FloatArray:
    """Make an edit fail, since predictions would ignore it."""
    view = values.view()
    view.flags.writeable = False
    return view
