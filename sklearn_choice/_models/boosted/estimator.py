"""The classifier whose utilities come from boosted trees."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from sklearn_choice._core.parameters import Parameters
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.spec import Metadata, Spec, check_option
from sklearn_choice._design.design import Design, Encoded
from sklearn_choice._design.terms import Coding, Terms
from sklearn_choice._docstrings import documented
from sklearn_choice._models.base import terms_of_utility
from sklearn_choice._models.boosted.family import BoostedFamily, fit_scales, trees_of
from sklearn_choice._models.boosted.growing import grow
from sklearn_choice._models.boosted.trees import UTILITY, Trees, lightgbm
from sklearn_choice._models.classifier import EitherLayoutClassifier
from sklearn_choice._models.selectors import by_column
from sklearn_choice._results.family import Family
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice._words import first_few

_MOST_BY_LABEL = 1000


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class BoostedChoiceClassifier(EitherLayoutClassifier):
    """A conditional logit whose utility is a sum of trees. It needs the extra ``boost``.

    An alternative's utility depends on its label, its own attributes and what describes the
    case, in any way. The held-out score shows how much fit a linear utility leaves. There are
    no coefficients, errors or derivatives.

    Parameters
    ----------
    <case, alternative, features, formula>
    monotone : dict, optional
        ``{"cost": -1}`` lets utility only fall as a feature rises, and 1 only rise.
    panel : str or list of str, optional
        The column that identifies each person. Early stopping holds out whole persons.
    cluster : str or list of str, optional
        Serves as `panel` does, if that is not set.
    scale : str, optional
        A column whose levels multiply utility, for pooled surveys. Trees grown without scales
        serve to estimate them, and are then grown anew, so the fit takes twice as long.
    fit_intercept : bool, default=True
        Let the trees split on the alternatives' labels.
    <case_specific, availability, offset, weight, weight_type>
    <on_invalid, handle_unknown, layout, attributes, classes, outcome>
    learning_rate : float, default=0.2
    max_iter : int, default=1000
        The most trees.
    max_leaf_nodes : int, default=8
    min_samples_leaf : int, default=20
        The fewest alternatives in a leaf, summed over cases.
    l2_regularization : float, default=50.0
        Shrinks the values of the leaves.
    max_features : float, default=0.5
        The share of the features that each tree may use.
    early_stopping : bool, default=True
        Hold out some persons, and keep the number of trees that predicts them best.
    validation_fraction : float, default=0.15
    n_iter_no_change : int, default=20
        Stop after this many trees without a gain.
    random_state : int, RandomState or None, default=0
    <n_jobs>

    Attributes
    ----------
    n_iter_ : int
        The number of trees.
    scales_ : dict
        The scale of each level of `scale`; the first has 1.
    feature_importances_ : ndarray of shape (n_features_in_,)
        The gain of the splits on each column. The columns of a wide attribute share theirs.
    <log_likelihood_, n_cases_, alternatives_, classes_, n_features_in_, feature_names_in_>

    Examples
    --------
    >>> from sklearn_choice import BoostedChoiceClassifier
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> model = BoostedChoiceClassifier(
    ...     case="traveller", alternative="mode", monotone={"gcost": -1}
    ... ).fit(X, y)
    >>> model.score(X, y) > 0.8
    True
    """

    _title = "Boosted trees"

    monotone: Any = None
    panel: Any = None
    scale: Any = None
    learning_rate: float = 0.2
    max_iter: int = 1000
    max_leaf_nodes: int = 8
    min_samples_leaf: int = 20
    l2_regularization: float = 50.0
    max_features: float = 0.5
    early_stopping: bool = True
    validation_fraction: float = 0.15
    n_iter_no_change: int = 20
    random_state: Any = 0

    # The settings of linear models leave the signature.
    fixed: Any = field(default=None, init=False)
    tied: Any = field(default=None, init=False)
    bounds: Any = field(default=None, init=False)
    base_alternative: Any = field(default=None, init=False)
    alternative_specific: Any = field(default=None, init=False)
    cov_type: str = field(default="hessian", init=False)
    alpha: float = field(default=0.0, init=False)
    l1_ratio: float = field(default=0.0, init=False)
    penalty_weights: Any = field(default=None, init=False)
    standardize: bool = field(default=False, init=False)
    tol: float = field(default=1e-8, init=False)
    warm_start: bool = field(default=False, init=False)
    verbose: int = field(default=0, init=False)

    @property
    def coef_(self) -> FloatArray:
        raise AttributeError("Boosted trees have no coefficients.")

    intercept_ = covariance_ = coef_

    @property
    def feature_importances_(self) -> FloatArray:
        design = self._fitted().design
        trees = trees_of(design)
        features = [name for name, _ in trees.columns]
        return by_column(
            design.layout, trees.formula, features, trees.booster.feature_importance("gain")
        )

    @property
    def scales_(self) -> dict[Any, float]:
        scales = trees_of(self._fitted().design).scales
        return {level: scale / next(iter(scales.values())) for level, scale in scales.items()}

    @property
    def _max_terms(self) -> float:
        return np.inf

    def _check_params(self, spec: Spec) -> None:
        lightgbm()
        super()._check_params(spec)
        check_option("early_stopping", self.early_stopping, [True, False])
        check_scalar(self.max_leaf_nodes, "max_leaf_nodes", Integral, min_val=2)
        check_scalar(self.l2_regularization, "l2_regularization", Real, min_val=0)
        for name in ("min_samples_leaf", "n_iter_no_change"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name in ("learning_rate", "max_features", "validation_fraction"):
            value = getattr(self, name)
            check_scalar(value, name, Real, min_val=0, max_val=1, include_boundaries="right")

    def _read_training(self, spec: Spec, X: Data, y: Data, metadata: Metadata) -> Encoded:
        if y is None:
            raise ValueError("Boosted trees have no coefficients: they can only be fitted to y.")
        linear = super()._read_training(spec, X, y, metadata)
        design = self._grow(linear.design, linear.choices, {})
        if design.scale_levels:
            scales = fit_scales(design.encode(linear.choices, keep=True))
            design = self._grow(linear.design, linear.choices, scales)
        return replace(design.encode(linear.choices, keep=True), warnings=linear.warnings)

    def _specify(self, design: Design) -> tuple[Family, Parameters]:
        return BoostedFamily(), terms_of_utility(design).changed(..., fixed=1.0)

    def _grow(self, linear: Design, data: ChoiceData, scales: dict[Any, float]) -> Design:
        """Put trees, grown on a linear design's features, in the place of its terms."""
        terms = linear.terms
        if terms.per_alternative:
            raise ValueError(
                "Trees find alternative-specific effects by themselves: move the formula's third "
                "part into its first."
            )
        codings = sorted(terms.codings, key=lambda coding: coding.columns is not None)
        labels = terms.alternatives if terms.n_constants else None
        inputs: Any = {UTILITY: linear.layout.features}
        traits = [coding for coding in terms.per_case if coding.columns is None]
        by_label = traits if labels and len(labels) * len(traits) <= _MOST_BY_LABEL else []
        trees = Trees(codings, linear.derivation, inputs, linear.case_level, labels, "", by_label)
        if not trees.columns:
            raise ValueError("The trees need a feature, or the alternatives' labels, to split on.")
        options = {
            "learning_rate": self.learning_rate,
            "num_iterations": self.max_iter,
            "num_leaves": self.max_leaf_nodes,
            "min_data_in_leaf": self.min_samples_leaf,
            "lambda_l2": self.l2_regularization,
            "feature_fraction": self.max_features,
            "monotone_constraints": self._directions(trees, terms),
            "num_threads": self._n_threads,
        }
        trees = grow(
            replace(trees, scales=scales),
            data,
            options,
            validation_fraction=self.validation_fraction,
            patience=self.n_iter_no_change if self.early_stopping else None,
            random_state=self.random_state,
        )
        utility = Terms(
            names=[(UTILITY, "")],
            features=[UTILITY],
            alternatives=terms.alternatives,
            base=terms.base,
            n_constants=0,
            generic=[Coding(UTILITY, derived=UTILITY)],
            per_case=[],
            per_alternative=[],
            generic_terms=np.array([0]),
            specific_terms=terms.specific_terms[:, :0],
        )
        return replace(linear, terms=utility, derivation=trees)

    def _directions(self, trees: Trees, terms: Terms) -> list[int]:
        """Give each of the trees' columns its entry in `monotone`, or 0."""
        given = {} if self.monotone is None else self.monotone
        if not isinstance(given, Mapping) or any(v not in (-1, 0, 1) for v in given.values()):
            raise ValueError(f"monotone must be a dict such as {{'cost': -1}}; got {given!r}.")
        numbers = [name for c in terms.generic if c.levels is None for name in c.features]
        if wrong := [name for name in given if name not in numbers]:
            raise ValueError(
                f"monotone= names {first_few(wrong)}, but the numeric features that describe the "
                f"alternatives are {first_few(dict.fromkeys(numbers), 12)}."
            )
        return [int(given.get(name, 0)) for name, _ in trees.columns]
