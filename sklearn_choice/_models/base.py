"""What every estimator does: read, specify, maximise, store, and tabulate."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from importlib import import_module
from itertools import compress
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from sklearn_choice._core.batches import blas_threads_for
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.solver import Options
from sklearn_choice._data.spec import Metadata, Spec, check_option
from sklearn_choice._design.design import Design, Encoded
from sklearn_choice._design.limit import too_many_in_family
from sklearn_choice._design.spread import spreads
from sklearn_choice._design.terms import CONSTANT, MAX_TERMS, Terms
from sklearn_choice._design.training import read_training
from sklearn_choice._models.constraints import (
    constrain,
    named_terms,
    penalise,
    standardise,
    weigh_scales,
)
from sklearn_choice._models.selectors import by_column, guarded
from sklearn_choice._results.diagnosis import diagnose
from sklearn_choice._results.family import Family
from sklearn_choice._results.fitting import fit_family
from sklearn_choice._results.report import Report
from sklearn_choice._results.results import Results
from sklearn_choice._results.style import Style
from sklearn_choice._results.summary import summarise
from sklearn_choice._state import FORMAT, flatten, require_known_format, restore
from sklearn_choice._typing import Data, FloatArray, Name

_SILENT = ContextVar("silent", default=False)


@dataclass(kw_only=True, eq=False, repr=False)
class ChoiceModel(BaseEstimator, ABC):
    """A model of choices that is fitted by maximum likelihood.

    An estimator declares its parameters as fields, and supplies `_specify`. Those named
    like the fields of `Spec` describe the data. All that a fit leaves is in `_results`.
    """

    _title: ClassVar[str]
    #: Whether it reads X and y as any classifier does, with no attributes of alternatives.
    _is_ordinary: ClassVar[bool] = False

    features: Any = None
    formula: str | None = None
    fixed: Any = None
    tied: Any = None
    bounds: Any = None
    weight: Any = None
    weight_type: str = "sampling"
    cluster: Any = None
    cov_type: str = "auto"
    alpha: float = 0.0
    l1_ratio: float = 0.0
    penalty_weights: Any = None
    standardize: bool = False
    on_invalid: str = "raise"
    handle_unknown: str = "error"
    tol: float = 1e-8
    max_iter: int = 100
    warm_start: bool = False
    n_jobs: int | None = None
    verbose: int = 0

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.on_invalid != "raise"
        return tags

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

    @abstractmethod
    def _specify(self, design: Design) -> tuple[Family, Parameters]:
        """Set up the family and list its terms, without looking at any choice."""

    def _fit(self, X: Data, y: Data, metadata: Metadata) -> Self:
        training = self._read_checked(X, y, metadata)
        # Where warnings are errors they stop the fit, before anything is stored.
        _warn(training.warnings)
        family, parameters = self._set_up(training)
        options = Options(self.tol, self.max_iter, self.verbose)
        with blas_threads_for(len(parameters)):
            results = fit_family(family, parameters, training, options, self.cov_type)
        found = diagnose(results)
        _warn(found)
        self._results = replace(results, warnings=list(map(str, [*training.warnings, *found])))
        return self

    def _read_checked(self, X: Data, y: Data, metadata: Metadata) -> Encoded:
        """Check the parameters, and read the training data."""
        spec = self._spec()
        self._check_params(spec)
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        return self._read_training(spec, X, y, metadata)

    def _set_up(self, training: Encoded) -> tuple[Family, Parameters]:
        """Return the family, and its terms with their constraints and penalty."""
        family, parameters = self._specify(training.design)
        if len(parameters) > self._max_terms:
            raise too_many_in_family(training.design, len(parameters))
        parameters = self._constrain(parameters)
        if not parameters.penalty.penalised.any():
            return family, parameters
        if self.standardize:
            parameters = standardise(parameters, training.design.terms.features, spreads(training))
        return family, weigh_scales(parameters, family, training)

    def _spec(self) -> Spec:
        names = [field.name for field in fields(Spec)]
        return Spec(**{name: getattr(self, name) for name in names if hasattr(self, name)})

    def _check_params(self, spec: Spec) -> None:
        check_option("cov_type", self.cov_type, ["auto", "hessian", "robust", "cluster"])
        if self.cov_type == "cluster" and spec.cluster is None:
            raise ValueError(
                "cov_type='cluster' needs cluster=, the column that holds the clusters."
            )
        for name in ("standardize", "warm_start"):
            check_option(name, getattr(self, name), [True, False])
        check_scalar(self.tol, "tol", Real, min_val=0)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(
            self.alpha, "alpha", Real, min_val=0, max_val=np.inf, include_boundaries="left"
        )
        check_scalar(self.l1_ratio, "l1_ratio", Real, min_val=0, max_val=1)
        if np.isnan(self.alpha + self.l1_ratio):
            raise ValueError("alpha and l1_ratio must be numbers, not NaN.")

    def _read_training(self, spec: Spec, X: Data, y: Data, metadata: Metadata) -> Encoded:
        return read_training(
            spec,
            X,
            y,
            metadata,
            owner=type(self).__name__,
            n_threads=self._n_threads,
            uncentred=self._uncentred,
            max_terms=self._max_terms,
            expandable=not self._keeps_sparse,
        )

    @property
    def _keeps_sparse(self) -> bool:
        """Whether the fit never makes sparse columns dense."""
        return False

    @property
    def _max_terms(self) -> float:
        """The most terms that the fit takes; with a penalty, it may need no Hessian."""
        return np.inf if self._keeps_sparse and self.alpha else MAX_TERMS

    def _uncentred(self, terms: Terms) -> frozenset[Name]:
        """List the features whose centring the constants are not free to make up for."""
        named = named_terms(self.fixed, self.tied, self.bounds)
        features = [term[0] if isinstance(term, tuple) else term for term in named]
        has_constant = any(str(feature).endswith(CONSTANT) for feature in features)
        return frozenset(terms.features if has_constant else ())

    def _constrain(self, parameters: Parameters) -> Parameters:
        """Enter the constraints, the penalty and any warm start in the family's table."""
        parameters = constrain(parameters, self.fixed, self.tied, self.bounds)
        parameters = penalise(parameters, self.alpha, self.l1_ratio, self.penalty_weights)
        if self.penalty_weights and np.count_nonzero(~parameters.penalty.penalised) > MAX_TERMS:
            raise ValueError(
                f"penalty_weights= leaves more than the limit of {MAX_TERMS:,} terms without a "
                "penalty. Give them a small weight instead of 0."
            )
        if self.warm_start and self.__sklearn_is_fitted__() and not self._results.separated.any():
            last = dict(zip(self._results.names, self._results.coefficients, strict=True))
            start = np.array(list(map(last.get, parameters.names, parameters.neutral)))
            return replace(parameters, start=parameters.to_params(start))
        return parameters

    @property
    def _n_threads(self) -> int:
        return effective_n_jobs(self.n_jobs)

    def _fitted(self) -> Results:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._results

    def _read(self, X: Data, y: Data, metadata: Metadata, **options: bool) -> Encoded:
        """Read new data as at fit; see `Design.read` for the options."""
        return self._fitted().design.read(X, y, metadata, n_threads=self._n_threads, **options)

    def _utility(self, X: Data, metadata: Metadata) -> FloatArray:
        results = self._fitted()
        data = results.design.uncentred().read(X, None, metadata, relative=False)
        return data.by_cell(
            lambda block: results.family.utility(block, results.coefficients), unavailable=-np.inf
        )


@contextmanager
def silent_fits() -> Iterator[None]:
    """Keep the warnings of fits in their results alone. Unlike a filter, this is per thread."""
    token = _SILENT.set(True)
    try:
        yield
    finally:
        _SILENT.reset(token)


def _warn(found: Iterable[Warning]) -> None:
    for warning in () if _SILENT.get() else found:
        warnings.warn(warning, stacklevel=4)


def terms_of_utility(design: Design) -> Parameters:
    """Make the table of the design's constants and slopes."""
    terms = design.terms
    kinds = np.where(terms.is_slope, Kind.SLOPE, Kind.CONSTANT)
    return Parameters.of(terms.names, kinds, terms.features, terms.shift)


def read_only(values: FloatArray) -> FloatArray:
    """Make an edit fail, since predictions would ignore it."""
    view = values.view()
    view.flags.writeable = False
    return view
