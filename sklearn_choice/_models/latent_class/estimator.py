"""The latent-class logit."""

from dataclasses import dataclass, replace
from functools import reduce
from numbers import Integral
from operator import add
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state, check_scalar

from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._data.persons import require_choosers
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._design.design import Design
from sklearn_choice._design.terms import CONSTANT
from sklearn_choice._docstrings import documented
from sklearn_choice._models.base import terms_of_utility
from sklearn_choice._models.conditioning import PanelClassifier
from sklearn_choice._models.latent_class.family import LatentClassFamily
from sklearn_choice._models.latent_class.likelihood import LatentClasses, Panel
from sklearn_choice._models.scaled.terms import scale_terms
from sklearn_choice._results.family import Family
from sklearn_choice._typing import Data, FloatArray


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class LatentClassLogitClassifier(PanelClassifier):
    """The latent-class logit: each person is in one of a few classes, which have their own tastes.

    The terms are named like ``("class1.price", "")``, with the largest class first. In `fixed`,
    `tied` and `bounds`, ``"price"`` stands for that column's terms in all classes.

    Parameters
    ----------
    n_components : int, default=2
        The number of classes.
    panel : str or list of str, optional
        The column or index level that says whose case it is. A person stays in one class.
    membership : list, optional
        The persons' traits that predict their class. Terms such as ``("membership2.age", "")``
        are log-odds against the first class. A trait enters utility only if `features` lists it.
    n_init : int or "auto", default="auto"
        The number of starts, as the likelihood has many maxima. Some are fresh, and the others
        change the best fits so far. "auto" makes 30 to 200, more where it finds more maxima.
    random_state : int, RandomState or None, default=0
        Draws the starts. They do not depend on the ids or the order of the rows.
    <case, alternative, features, formula, fit_intercept, base_alternative, case_specific>
    <alternative_specific, availability, offset, weight, weight_type, cluster, cov_type>
    <on_invalid, layout, attributes, classes>
    <outcome, handle_unknown>
    <fixed, tied, bounds, alpha, l1_ratio, penalty_weights, standardize>
    <scale>
    <tol, max_iter, warm_start, n_jobs, verbose>

    Attributes
    ----------
    shares_ : ndarray of shape (n_components,)
        Each class's share of the persons.
    <intercept_, coef_, covariance_, log_likelihood_, n_cases_, alternatives_, classes_>
    <n_iter_, n_features_in_, feature_names_in_>

    Examples
    --------
    >>> from sklearn_choice import LatentClassLogitClassifier
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> model = LatentClassLogitClassifier(
    ...     case="traveller", features=["gcost", "wait"], membership=["income"]
    ... ).fit(X, y)
    >>> model.shares_.round(2)
    array([0.86, 0.14])
    """

    _title = "Latent-class logit"

    n_components: int = 2
    membership: Any = None
    n_init: int | str = "auto"
    random_state: Any = 0
    scale: Any = None

    @property
    def shares_(self) -> FloatArray:
        return self._family.shares(self._fitted().params)

    @documented
    def predict_membership(
        self, X: Data, y: Data = None, *, groups: Data = None, alternatives: Data = None
    ) -> pd.DataFrame:
        """Predict each person's class from their traits and, given y, from their choices too.

        Parameters
        ----------
        <X, y, groups, alternatives>

        Returns
        -------
        DataFrame
            The probabilities, with a row per person (per case without `panel`) in order of
            first appearance, and the columns ``class1``, ``class2`` and so on.
        """
        family, params = self._family, self._fitted().params
        data = self._read_persons(X, y, Metadata(groups, alternatives))
        panel = Panel.checked(data, data.blocks)
        if y is None:
            proba = np.exp(family.log_prior(panel.traits, panel.sets, params))
        else:
            require_choosers(data.choices.spec, "predict_membership")
            proba = family.posterior(panel, params).posterior
        ids = data.choices.keys.get("panel", data.choices).ids[panel.sets.cases]
        return pd.DataFrame(proba.T, ids, list(family.class_terms))

    @property
    def _family(self) -> LatentClassFamily:
        family = self._fitted().family
        assert isinstance(family, LatentClassFamily)
        return family

    def _spec(self) -> Spec:
        if isinstance(self.membership, dict):
            raise ValueError("membership= takes a list of columns, as in membership=['age'].")
        return replace(super()._spec(), traits=self.membership)

    def _check_params(self, spec: Spec) -> None:
        super()._check_params(spec)
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        if self.n_init != "auto":
            check_scalar(self.n_init, "n_init", Integral, min_val=1)

    def _specify(self, design: Design) -> tuple[Family, Parameters]:
        utility, numbers = terms_of_utility(design), range(1, self.n_components + 1)
        traits, scales = [CONSTANT, *design.trait_names], scale_terms(design)
        tables = [
            replace(utility, names=[(f"class{n}.{name}", label) for name, label in utility.names])
            for n in numbers
        ]
        names = [(f"membership{number}.{trait}", "") for number in numbers[1:] for trait in traits]
        family = LatentClassFamily(
            LatentClasses(len(numbers), len(utility), len(traits), len(scales)),
            as_list(self.panel),
            design.trait_names,
            n_starts=None if self.n_init == "auto" else int(self.n_init),
            seed=check_random_state(self.random_state).randint(2**31 - 1),
        )
        return family, reduce(add, tables) + Parameters.of(names, Kind.MEMBERSHIP) + scales
