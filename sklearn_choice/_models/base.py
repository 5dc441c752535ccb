"""What every estimator does: read, specify, maximise and store."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import Tags, check_scalar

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
from sklearn_choice._models.fitted import FittedModel
from sklearn_choice._results.diagnosis import diagnose
from sklearn_choice._results.family import Family
from sklearn_choice._results.fitting import fit_family
from sklearn_choice._typing import Data, FloatArray, Name

_SILENT = ContextVar("silent", default=False)


@dataclass(kw_only=True, eq=False, repr=False)
class ChoiceModel(FittedModel, ABC):
    """A model of choices that is fitted by maximum likelihood.

    An estimator declares its parameters as fields, and supplies `_specify`. Those named
    like the fields of `Spec` describe the data.
    """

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.on_invalid != "raise"
        return tags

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
        if parameters.penalty.is_zero:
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
