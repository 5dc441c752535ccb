"""The nested logit."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.spec import Spec, as_list, check_option
from sklearn_choice._design.design import Design
from sklearn_choice._design.terms import Terms
from sklearn_choice._docstrings import documented
from sklearn_choice._models.base import terms_of_utility
from sklearn_choice._models.classifier import EitherLayoutClassifier
from sklearn_choice._models.nested.family import NestedFamily
from sklearn_choice._results.family import Family
from sklearn_choice._typing import Term
from sklearn_choice._words import first_few, term_name

SCALE = "lambda"
_EXAMPLE = "nests={'public': ['bus', 'train'], 'private': ['car', 'taxi']}"


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class NestedLogitClassifier(EitherLayoutClassifier):
    """The nested logit: alternatives in one nest are closer substitutes than others.

    Within a nest with the scale s, the probabilities are a logit in ``V / s``. The nests
    are chosen by a logit in ``s * log(sum(exp(V / s)))``. With every scale at 1 this is
    the conditional logit, from whose fit the search starts.

    Parameters
    ----------
    nests : dict
        ``{name: [alternatives]}``. Each nest of two or more gets the term
        ``("lambda", name)``, its scale, which is not constrained. An alternative in no
        nest stands alone, as in a nest of one.
    shared_scale : bool, default=False
        Give all nests one scale, the term ``("lambda", "")``.
    <case>
    alternative : str, optional
        The column or index level with each row's label. Without it, the long layout
        needs ``alternatives=`` in every call.
    <features, fit_intercept, base_alternative>
    <case_specific, alternative_specific, availability, offset>
    <weight, weight_type, cluster, cov_type, on_invalid, layout, attributes>
    <fixed, tied, bounds, alpha, l1_ratio, penalty_weights>
    <tol, max_iter, warm_start, n_jobs, verbose>

    Attributes
    ----------
    <intercept_>
    coef_ : ndarray of shape (n_terms - n_constants,)
        The other coefficients, then the scales, in the order of `coef_table`.
    scales_ : dict
        The scale of each nest; 1 for a nest of one.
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
    shared_scale: bool = False

    @property
    def scales_(self) -> dict[Any, float]:
        results = self._fitted()
        assert isinstance(results.family, NestedFamily)
        scales = np.append(results.coefficients[~results.of_utility], 1.0)
        by_nest = scales[results.family.scale_of_nest[:-1]].tolist()
        return dict(zip(results.family.nest_names, by_nest, strict=True))

    def _check_params(self, spec: Spec) -> None:
        super()._check_params(spec)
        check_option("shared_scale", self.shared_scale, [True, False])
        _check_nests(self.nests)

    def _specify(self, design: Design) -> tuple[Family, Parameters]:
        family, scales = _number_nests(self.nests, design.terms, shared=self.shared_scale)
        return family, terms_of_utility(design) + Parameters.of(scales, Kind.SCALE)


def _check_nests(nests: Any) -> None:
    if not isinstance(nests, Mapping):
        raise ValueError(
            f"nests must map each nest's name to its alternatives, as in {_EXAMPLE}; got {nests!r}."
        )
    for name, members in nests.items():
        if isinstance(members, Mapping) or not all(map(pd.api.types.is_hashable, as_list(members))):
            raise ValueError(
                f"The nest {name!r} holds nests of its own, but the model has only two levels. "
                f"List its alternatives, as in {_EXAMPLE}."
            )
        if not as_list(members):
            raise ValueError(f"The nest {name!r} is empty. List its alternatives, or remove it.")
    counts = Counter(label for members in nests.values() for label in as_list(members))
    if repeated := [label for label, count in counts.items() if count > 1]:
        raise ValueError(
            f"nests= lists {first_few(repeated)} more than once. An alternative can be in only "
            "one nest."
        )


def _number_nests(nests: Any, terms: Terms, *, shared: bool) -> tuple[NestedFamily, list[Term]]:
    """Return the family, and the names of its scales."""
    if terms.alternatives is None:
        raise ValueError(
            "nests= needs labelled alternatives: name their column with alternative=, or pass "
            "alternatives=."
        )
    nest_of_alternative = np.full(len(terms.alternatives), len(nests))
    scales: dict[Term, int] = {}
    scale_of_nest = np.full(len(nests) + 1, -1)
    for number, (name, members) in enumerate(nests.items()):
        places = positions_in(terms.alternatives, as_list(members))
        if (places < 0).any():
            raise ValueError(
                f"The nest {name!r} lists {first_few(compress(as_list(members), places < 0))}, "
                f"but the alternatives are {first_few(terms.alternatives, 10)}. If one can be "
                "absent from the training data, give the labels a categorical dtype that "
                "declares it."
            )
        nest_of_alternative[places] = number
        if len(places) > 1:
            scale_of_nest[number] = scales.setdefault((SCALE, "" if shared else name), len(scales))
    if taken := [term_name(term) for term in scales if term in terms.names]:
        raise ValueError(f"The term {taken[0]} is a scale, so rename the column {SCALE!r}.")
    scale_of_nest[scale_of_nest < 0] = len(scales)
    members = [frozenset(as_list(labels)) for labels in nests.values()]
    return NestedFamily(nest_of_alternative, scale_of_nest, list(nests), members), list(scales)
