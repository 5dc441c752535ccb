"""The nested logit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._data.spec import Spec, check_option
from sklearn_choice._design.design import Design
from sklearn_choice._docstrings import documented
from sklearn_choice._models.classifier import EitherLayoutClassifier
from sklearn_choice._models.nested.family import NestedFamily
from sklearn_choice._models.nested.tree import Tree, check_nests
from sklearn_choice._models.scaled.family import ScaledFamily, with_scales
from sklearn_choice._results.family import Family
from sklearn_choice._words import NEEDS_LABELS


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class NestedLogitClassifier(EitherLayoutClassifier):
    """The nested logit: alternatives in one nest are closer substitutes than others.

    Within a nest with the scale s, its *lambda*, the probabilities are a logit in ``V / s``.
    The nest as a whole has the utility ``s * log(sum(exp(V / s)))``. With every lambda at 1
    this is the conditional logit, from whose fit the search starts.

    Parameters
    ----------
    nests : dict
        ``{name: [alternatives]}``. A list may hold further nests, to any depth, as in
        ``{"motor": ["car", {"transit": ["bus", "rail"]}]}``. Each nest of two or more gets
        the term ``("lambda", name)``, which is relative to the root and not constrained. An
        alternative in no nest stands alone.
    cross_nested : bool, default=False
        Allow an alternative in several nests. It then gets a term
        ``("allocation.<nest>", alternative)`` for each; these lie in [0, 1] and sum to 1.
    shared_scale : bool, default=False
        Give all nests one lambda, the term ``("lambda", "")``.
    <case>
    alternative : str, optional
        The column or index level with each row's label. Without it, the long layout
        needs ``alternatives=`` in every call.
    <features, formula, fit_intercept, base_alternative>
    <case_specific, alternative_specific, availability, offset>
    <weight, weight_type, cluster, cov_type, on_invalid, layout, attributes, classes>
    <outcome, handle_unknown>
    <fixed, tied, bounds, alpha, l1_ratio, penalty_weights, standardize>
    <scale>
    <tol, max_iter, warm_start, n_jobs, verbose>

    Attributes
    ----------
    <intercept_>
    coef_ : ndarray of shape (n_terms - n_constants,)
        The other coefficients, then the lambdas and allocations, in the order of `coef_table`.
    scales_ : dict
        The lambda of each nest. A nest of one has its parent's, which at the top is 1.
    <covariance_, log_likelihood_, n_cases_, alternatives_, classes_>
    <n_iter_, n_features_in_, feature_names_in_>

    Examples
    --------
    >>> from sklearn_choice import NestedLogitClassifier
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> model = NestedLogitClassifier(
    ...     nests={"ground": ["train", "bus", "car"]},
    ...     case="traveller",
    ...     alternative="mode",
    ...     features=["gcost", "wait", "income"],
    ... ).fit(X, y)
    >>> round(model.scales_["ground"], 3)
    0.637
    """

    _title = "Nested logit"

    nests: Any = None
    cross_nested: bool = False
    shared_scale: bool = False
    scale: Any = None

    @property
    def scales_(self) -> dict[Any, float]:
        results = self._fitted()
        family = (
            results.family.inner if isinstance(results.family, ScaledFamily) else results.family
        )
        assert isinstance(family, NestedFamily)
        tree = family.tree
        own = np.append(results.params[len(results.names) - len(tree.terms) :], 1.0)
        return dict(zip(tree.names, own[tree.scale[1:]].tolist(), strict=True))

    def _check_params(self, spec: Spec) -> None:
        super()._check_params(spec)
        check_option("cross_nested", self.cross_nested, [True, False])
        check_option("shared_scale", self.shared_scale, [True, False])
        check_nests(self.nests, self.cross_nested)

    def _specify(self, design: Design) -> tuple[Family, Parameters]:
        if design.terms.alternatives is None:
            raise ValueError(f"nests= {NEEDS_LABELS}")
        tree = Tree.of(self.nests, design.terms.alternatives, self.shared_scale)
        if taken := set(tree.terms).intersection(design.terms.names):
            raise ValueError(f"The nests need the name {taken.pop()[0]!r}, so rename the column.")
        lambdas = Parameters.of(tree.terms[: tree.n_scales], Kind.SCALE)
        shares = Parameters.of(tree.terms[tree.n_scales :], Kind.ALLOCATION)
        own = lambdas + shares.changed(..., lower=0.0, upper=1.0)
        own = replace(own, sums_to_one=list(tree.allocations.values()))
        nested = NestedFamily(tree)
        family, terms = with_scales(nested, design, nested.starts())
        return family, terms + own
