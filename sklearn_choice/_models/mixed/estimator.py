"""The mixed logit."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state, check_scalar

from sklearn_choice._core.batches import blas_threads_for
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._data.persons import require_choosers
from sklearn_choice._data.spec import Metadata, Spec, as_list, check_option
from sklearn_choice._design.design import Design
from sklearn_choice._design.terms import Terms
from sklearn_choice._docstrings import documented
from sklearn_choice._models.conditioning import PanelClassifier
from sklearn_choice._models.logit.family import LogitFamily
from sklearn_choice._models.mixed.draws import Draws
from sklearn_choice._models.mixed.family import MixedFamily
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.simulation import Sampler, Simulation
from sklearn_choice._models.mixed.summary import population_table
from sklearn_choice._models.mixed.terms import (
    find_mixing,
    in_money,
    mixed_terms,
    read_distributions,
    wrongly_centred,
)
from sklearn_choice._models.scaled.family import with_scales
from sklearn_choice._results.family import Family
from sklearn_choice._typing import Data, Name
from sklearn_choice._words import term_name

_FIRST_DRAWS = 500


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class MixedLogitClassifier(PanelClassifier):
    """The mixed logit: a conditional logit whose coefficients vary between persons.

    It is fitted by maximum simulated likelihood. Predictions average over the population's
    coefficients, and `predict_utility` uses their means.

    Parameters
    ----------
    random : dict
        ``{column: distribution}``. A key may also be ``"const"``, a level such as
        ``"brand=b"``, or one alternative's term such as ``("time", "car")``. A list means
        that all are normal. With m the term's own row in `coef_table` and s its ``sd.`` row:

        - ``"normal"`` has the mean m and the standard deviation s.
        - ``"lognormal"`` is ``exp`` of that, and ``"negative_lognormal"`` is ``-exp``.
        - ``"uniform"`` and ``"triangular"`` lie between m - s and m + s.
    panel : str or list of str, optional
        The column or index level that says whose case it is. A person keeps their
        coefficients over their cases, and has one weight and one cluster. By default each
        case is another person's.
    n_draws : int or "auto", default="auto"
        The draws per person. The fit places them where the person's choices put their
        coefficients. ``"auto"`` starts with 500 and takes more until the log-likelihood is
        precise to about 0.1; predictions then use 500.
    correlated : bool, default=False
        Also estimate the correlations between the normal and log-normal terms.
    wtp_price : str, optional
        The price among the features, for a model in willingness-to-pay space: utility is
        ``scale * (w'x - price)``. The other terms are then sums of money. The term
        ``("scale", "")`` takes the price's place, and `random` may name it or be left out.
    random_state : int, RandomState or None, default=0
        Scrambles the draws. They do not depend on the ids or the order of the rows.
    <case, alternative, features, formula, fit_intercept, base_alternative, case_specific>
    <alternative_specific, availability, offset, weight, weight_type, cluster, cov_type>
    <on_invalid, layout, attributes, classes, scale>
    <outcome, handle_unknown>
    <fixed, tied, bounds, alpha, l1_ratio, penalty_weights, standardize>
    <tol, max_iter, warm_start, n_jobs, verbose>

    Attributes
    ----------
    <intercept_, coef_, covariance_, log_likelihood_, n_cases_, alternatives_, classes_>
    <n_iter_, n_features_in_, feature_names_in_>

    Examples
    --------
    >>> from sklearn_choice import MixedLogitClassifier
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> model = MixedLogitClassifier(
    ...     case="traveller",
    ...     alternative="mode",
    ...     features=["gcost", "wait", "income"],
    ...     random={"wait": "normal"},
    ... ).fit(X, y)
    >>> model.coef_table()["coef"][["wait", "sd.wait"]].round(2).tolist()
    [-0.19, 0.11]
    """

    _title = "Mixed logit"

    random: Any = None
    n_draws: int | str = "auto"
    correlated: bool = False
    wtp_price: Any = None
    scale: Any = None
    random_state: Any = 0

    def random_table(self) -> pd.DataFrame:
        """Describe how each random coefficient is distributed in the population.

        Returns
        -------
        DataFrame
            Indexed like `coef_table`, with the columns ``distribution``, ``mean``, ``sd``,
            ``median`` and ``share_positive``. They describe the coefficient itself, also
            where `coef_table` gives its logarithm's moments or a half-width.
        """
        results = self._fitted()
        assert isinstance(results.family, MixedFamily)
        return population_table(results.family.mixing, results)

    @documented
    def conditional_means(
        self, X: Data, y: Data, *, groups: Data = None, alternatives: Data = None
    ) -> pd.DataFrame:
        """Estimate each person's random coefficients: their mean, given the person's choices.

        Parameters
        ----------
        <X, y, groups, alternatives>

        Returns
        -------
        DataFrame
            A row per person (per case without `panel`) in order of first appearance, and a
            column per random term. The persons need not be those of the fit. A person
            without a usable case, such as one of weight 0, is left out.
        """
        if y is None:
            raise ValueError("conditional_means needs y, the actual choices.")
        results = self._fitted()
        require_choosers(results.design.spec, "conditional_means")
        data = self._read_persons(X, y, Metadata(groups, alternatives))
        family, choices = results.family, data.choices
        assert isinstance(family, MixedFamily)
        with blas_threads_for(0):
            persons = family.simulate(data.blocks, results.params)
            means = np.vstack(list(persons.map(Simulation.conditional_means)))
        # Centring shifts the constants' means, as it does their parameters.
        means += (results.coefficients - results.params)[family.mixing.terms]
        numbers = np.concatenate([batch.sets.cases for batch in persons])
        ids, order = choices.keys.get("panel", choices).ids, np.argsort(numbers)
        names = [term_name(results.names[term]) for term in family.mixing.random]
        return pd.DataFrame(means[order], ids[numbers[order]], names)

    def _check_params(self, spec: Spec) -> None:
        super()._check_params(spec)
        if self.random is None and self.wtp_price is None:
            raise ValueError(
                "random= must say which coefficients vary, such as random={'time': 'normal'}. "
                "If none does, use ConditionalLogitClassifier."
            )
        read_distributions(self.random)
        if self.n_draws != "auto":
            check_scalar(self.n_draws, "n_draws", Integral, min_val=2)
        check_option("correlated", self.correlated, [True, False])

    def _uncentred(self, terms: Terms) -> frozenset[Name]:
        mixing, _ = self._mixing(Parameters.of(terms.names, Kind.SLOPE, terms.features))
        return super()._uncentred(terms) | wrongly_centred(mixing, terms)

    def _mixing(self, utility: Parameters) -> tuple[Mixing, Parameters]:
        table, price = in_money(utility, self.wtp_price)
        return find_mixing(self.random, table, price, correlated=self.correlated), table

    def _specify(self, design: Design) -> tuple[Family, Parameters]:
        logit, locations = with_scales(LogitFamily(), design)
        mixing, table = self._mixing(locations)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        adds_draws = self.n_draws == "auto"
        n_draws = _FIRST_DRAWS if adds_draws else int(self.n_draws)
        family = MixedFamily(
            mixing,
            Draws(tuple(mixing.random.values()), n_draws if mixing.random else 1, seed),
            logit,
            Sampler(n_draws, seed),
            [table.names[term] for term in mixing.random],
            as_list(self.panel),
            adds_draws,
        )
        return family, mixed_terms(mixing, table)
