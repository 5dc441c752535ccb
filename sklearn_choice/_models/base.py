"""What every estimator does: read, maximise, store, and tabulate."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import fields, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from sklearn_choice._core.batches import blas_threads_for
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.null import constants_only, equal_shares
from sklearn_choice._core.solver import Options
from sklearn_choice._data.spec import Metadata, Spec, check_option
from sklearn_choice._design.design import ChoiceData
from sklearn_choice._design.terms import Terms
from sklearn_choice._design.training import Training, read_training
from sklearn_choice._results.diagnosis import diagnose
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice._results.report import Report, Section
from sklearn_choice._results.results import Maximum, Results
from sklearn_choice._results.summary import summarise
from sklearn_choice._results.uncertainty import measure_uncertainty
from sklearn_choice._typing import Data, FloatArray


class ChoiceModel(BaseEstimator, ABC):
    """A model of choices that is fitted by maximum likelihood.

    A family supplies `_maximise`. Parameters named like the fields of `Spec` describe
    the data.
    """

    _title: ClassVar[str]
    cov_type: str
    tol: float
    max_iter: int
    n_jobs: int | None
    verbose: int

    def coef_table(self, confidence: float = 0.95, odds_ratios: bool = False) -> pd.DataFrame:
        """Tabulate the coefficients.

        Parameters
        ----------
        confidence : float, default=0.95
            The level of the intervals.
        odds_ratios : bool, default=False
            Report ``exp(coef)`` and its interval, with the delta-method error, as Stata
            does. The test stays that of the coefficient. Scales and spreads are unchanged.

        Returns
        -------
        DataFrame
            Indexed by ``(feature, alternative)``, with the columns ``coef``, ``std_err``,
            ``z``, ``p_value``, ``ci_lower`` and ``ci_upper``. Constants have the feature
            ``"const"`` and generic terms the alternative ``""``. All but ``coef`` are NaN
            for omitted and separated terms, and for every term of a penalised fit.
        """
        results = self._fitted()
        table = results.table(confidence)
        if odds_ratios:
            terms, ratios = results.is_linear, ["coef", "ci_lower", "ci_upper"]
            with np.errstate(over="ignore"):
                table.loc[terms, ratios] = np.exp(table.loc[terms, ratios])
            table.loc[terms, "std_err"] *= table.loc[terms, "coef"]
        return table

    def summary(self, confidence: float = 0.95) -> Report:
        """Summarise the sample, the coefficients, the tests of all slopes and the fit.

        Parameters
        ----------
        confidence : float, default=0.95
            The level of the intervals.

        Returns
        -------
        Report
            Print it, show it in a notebook, or call its ``to_text``, ``to_html``,
            ``to_markdown`` or ``to_latex``.
        """
        results = self._fitted()
        return summarise(
            self._title,
            results,
            confidence,
            self._notes,
            self._more_tests(results),
            self._more_sections(results),
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = getattr(self, "on_invalid", "raise") != "raise"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_results")

    @abstractmethod
    def _maximise(self, training: Training, options: Options) -> Maximum:
        """Maximise the family's likelihood."""

    def _spec(self) -> Spec:
        names = [field.name for field in fields(Spec)]
        return Spec(**{name: getattr(self, name) for name in names if hasattr(self, name)})

    def _check_params(self, spec: Spec) -> None:
        check_option("cov_type", self.cov_type, ["auto", "hessian", "robust", "cluster"])
        if self.cov_type == "cluster" and spec.cluster is None:
            raise ValueError(
                "cov_type='cluster' needs cluster=, the column that holds the clusters."
            )
        check_scalar(self.tol, "tol", Real, min_val=0)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)

    def _read_training(self, spec: Spec, X: Data, y: Data, metadata: Metadata) -> Training:
        return read_training(
            spec, X, y, metadata, owner=type(self).__name__, n_threads=self._n_threads
        )

    def _null_log_likelihoods(self, training: Training) -> tuple[float, float]:
        """Return the mean log-likelihoods of the null, and of the model without slopes."""
        terms, sets = training.design.terms, training.sets
        if terms.alternatives is None:
            return (equal_shares(sets).log_likelihood,) * 2
        null = constants_only(sets, len(terms.alternatives)).log_likelihood
        return null, null if terms.n_constants else equal_shares(sets).log_likelihood

    def _diagnose(self, results: Results) -> list[Warning]:
        """List what to warn of; the summary repeats it."""
        return diagnose(results, has_penalty=hasattr(self, "alpha"))

    def _more_tests(self, results: Results) -> list[ChiSquaredTest]:
        """List the family's own tests for the summary."""
        return []

    def _more_sections(self, results: Results) -> list[Section]:
        """List the family's own tables for the summary."""
        return []

    def _utility_coefficients(self, results: Results) -> FloatArray:
        """Return the coefficients that `predict_utility` applies to the columns."""
        return results.coefficients[: len(results.design.terms)]

    @property
    def _n_threads(self) -> int:
        return effective_n_jobs(self.n_jobs)

    def _fit(self, X: Data, y: Data, metadata: Metadata) -> Self:
        spec = self._spec()
        self._check_params(spec)
        training = self._read_training(spec, X, y, metadata)
        # Where warnings are errors they stop the fit, before anything is stored.
        for warning in training.warnings:
            warnings.warn(warning, stacklevel=3)
        with blas_threads_for(len(training.design.terms)):
            maximum = self._maximise(training, Options(self.tol, self.max_iter, self.verbose))
            uncertainty = measure_uncertainty(maximum, training, self.cov_type)
            null, no_slopes = self._null_log_likelihoods(training)
        census = training.census
        n_cases = census.total_weight if spec.weight_type == "frequency" else census.n_cases
        results = Results(
            design=training.design.with_omitted(maximum.estimate.omitted),
            census=census,
            family=maximum.family,
            names=[*training.design.terms.names, *maximum.extra_terms],
            log_terms=maximum.log_terms,
            on_bound=maximum.on_bound,
            estimate=_with_absent_at_zero(maximum.estimate, training.design.terms),
            penalty=maximum.penalty,
            uncertainty=uncertainty,
            n_cases=int(n_cases) if float(n_cases).is_integer() else n_cases,
            log_likelihood_null=null * n_cases,
            log_likelihood_no_slopes=no_slopes * n_cases,
        )
        found = self._diagnose(results)
        for warning in found:
            warnings.warn(warning, stacklevel=3)
        self._results = results
        self._notes = [str(warning) for warning in [*training.warnings, *found]]
        self._publish(results)
        return self

    def _publish(self, results: Results) -> None:
        """Set the public attributes."""
        terms, header = results.design.terms, results.design.reader.header
        self.intercept_ = results.coefficients[: terms.n_constants].copy()
        self.coef_ = results.coefficients[terms.n_constants :].copy()
        self.covariance_ = results.covariance.copy()
        self.log_likelihood_ = results.log_likelihood
        self.log_likelihood_null_ = results.log_likelihood_null
        self.n_cases_ = results.n_cases
        self.n_iter_ = results.estimate.n_iter
        self.alternatives_ = None if terms.alternatives is None else _as_array(terms.alternatives)
        self.n_features_in_ = len(header.names)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in header.names):
            self.feature_names_in_ = np.array(header.names, dtype=object)

    def _fitted(self) -> Results:
        check_is_fitted(self)
        return self._results

    def _read(self, X: Data, y: Data, metadata: Metadata, **options: bool) -> ChoiceData:
        """Read new data as at fit; see `Design.read` for the options."""
        return self._fitted().design.read(X, y, metadata, n_threads=self._n_threads, **options)

    def _utility(self, X: Data, metadata: Metadata) -> FloatArray:
        results = self._fitted()
        data = results.design.uncentred().read(X, None, metadata, relative=False)
        coefficients = self._utility_coefficients(results)
        return data.by_cell(lambda block: block.utility(coefficients), unavailable=-np.inf)


def _with_absent_at_zero(estimate: Estimate, terms: Terms) -> Estimate:
    absent = estimate.omitted & (estimate.information.diagonal() <= 0)
    return replace(estimate, params=terms.with_zero_constants(estimate.params, absent))


def _as_array(labels: list[Any]) -> Any:
    return pd.Index(labels, tupleize_cols=False).to_numpy()
