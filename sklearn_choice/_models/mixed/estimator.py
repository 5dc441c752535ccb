"""The mixed logit."""

from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state, check_scalar

from sklearn_choice._core.batches import Batches, blas_threads_for
from sklearn_choice._core.block import Block
from sklearn_choice._core.estimation import estimate
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.penalty import Penalty
from sklearn_choice._core.predictions import Predictions
from sklearn_choice._core.solver import Options
from sklearn_choice._data.spec import Metadata, Spec, as_list, check_option
from sklearn_choice._design.design import ChoiceData
from sklearn_choice._design.training import Training, read_training
from sklearn_choice._docstrings import documented
from sklearn_choice._models.classifier import ChoiceClassifier
from sklearn_choice._models.mixed.draws import Draws
from sklearn_choice._models.mixed.estimation import estimate_mixed
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.panels import Persons, by_person
from sklearn_choice._models.mixed.summary import (
    FittedMixedLogit,
    correlation_notes,
    diagnose_mixing,
    mixing_sections,
    population_table,
    spread_tests,
)
from sklearn_choice._models.mixed.terms import (
    extra_terms,
    find_mixing,
    read_distributions,
    require_one_per_person,
    wrongly_centred,
)
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice._results.report import Section
from sklearn_choice._results.results import Maximum, Results
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice._words import term_name

_PERFECT_CORRELATION = 1 - 1e-3


@documented
class MixedLogitClassifier(ChoiceClassifier):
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
    n_draws : int, default=500
        The scrambled Sobol draws per person. In a panel they are importance draws, placed
        where the person's choices put their coefficients.
    correlated : bool, default=False
        Also estimate the correlations between the normal and log-normal terms.
    random_state : int, RandomState or None, default=0
        Scrambles the draws. They do not depend on the ids or the order of the rows.
    <case, alternative, features, fit_intercept, base_alternative, case_specific>
    <alternative_specific, availability, offset, weight, weight_type, cluster, cov_type>
    <on_invalid, layout, attributes, tol, max_iter, n_jobs, verbose>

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

    def __init__(
        self,
        *,
        random: Any = None,
        panel: Any = None,
        n_draws: int = 500,
        correlated: bool = False,
        random_state: Any = 0,
        case: Any = None,
        alternative: Any = None,
        features: Any = None,
        fit_intercept: bool = True,
        base_alternative: Any = None,
        case_specific: Any = "auto",
        alternative_specific: Any = None,
        availability: Any = None,
        offset: Any = None,
        weight: Any = None,
        weight_type: str = "sampling",
        cluster: Any = None,
        cov_type: str = "auto",
        on_invalid: str = "raise",
        layout: str = "long",
        attributes: Any = None,
        tol: float = 1e-8,
        max_iter: int = 100,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.random = random
        self.panel = panel
        self.n_draws = n_draws
        self.correlated = correlated
        self.random_state = random_state
        self.case = case
        self.alternative = alternative
        self.features = features
        self.fit_intercept = fit_intercept
        self.base_alternative = base_alternative
        self.case_specific = case_specific
        self.alternative_specific = alternative_specific
        self.availability = availability
        self.offset = offset
        self.weight = weight
        self.weight_type = weight_type
        self.cluster = cluster
        self.cov_type = cov_type
        self.on_invalid = on_invalid
        self.layout = layout
        self.attributes = attributes
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def random_table(self) -> pd.DataFrame:
        """Describe how each random coefficient is distributed in the population.

        Returns
        -------
        DataFrame
            Indexed like `coef_table`, with the columns ``distribution``, ``mean``, ``sd``,
            ``median`` and ``share_positive``. They describe the coefficient itself, also
            where `coef_table` gives its logarithm's moments or a half-width.
        """
        return population_table(self._fitted())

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
        results, data = self._fitted(), self._read(X, y, Metadata(groups, alternatives))
        family, observations = results.family, data.observations
        persons = self._persons(data)
        with blas_threads_for(0):
            loadings = family.mixing.to_loadings(results.params)
            means = np.vstack(list(persons.map(family.likelihood.conditional_means, loadings)))
        # Centring shifts the constants' means, as it does their parameters.
        means += (results.coefficients - results.params)[family.mixing.terms]
        numbers = np.concatenate([batch.sets.cases for batch in persons])
        ids, order = observations.keys.get("panel", observations).ids, np.argsort(numbers)
        names = [term_name(results.names[term]) for term in family.random]
        return pd.DataFrame(means[order], ids[numbers[order]], names)

    def _check_params(self, spec: Spec) -> None:
        super()._check_params(spec)
        read_distributions(self.random)
        check_scalar(self.n_draws, "n_draws", Integral, min_val=2)
        check_option("correlated", self.correlated, [True, False])

    def _read_training(self, spec: Spec, X: Data, y: Data, metadata: Metadata) -> Training:
        training = super()._read_training(spec, X, y, metadata)
        assert training.observations is not None
        require_one_per_person(training.observations, "weight", "cluster")
        # Only the terms tell which columns `random` means.
        if uncentred := wrongly_centred(self._mixing(training), training.design.terms):
            read = partial(read_training, owner=type(self).__name__, n_threads=self._n_threads)
            return read(spec, X, y, metadata, uncentred=uncentred)
        return training

    def _mixing(self, training: Training) -> Mixing:
        return find_mixing(self.random, training.design.terms, correlated=self.correlated)

    def _maximise(self, training: Training, options: Options) -> Maximum:
        terms, spec, mixing = training.design.terms, training.design.spec, self._mixing(training)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        draws = Draws(tuple(mixing.random.values()), int(self.n_draws), seed)
        logit = estimate(Logit(), training.blocks, Penalty.none(len(terms)), Options())
        persons = training.blocks.rebuild(partial(by_person, mixing=mixing, n_draws=len(draws)))
        family, found, persons = estimate_mixed(
            logit, mixing, draws, persons, options, is_panel=bool(as_list(spec.panel))
        )
        family, mixing = FittedMixedLogit.of(family, persons, logit, spec), family.mixing
        penalty, log_terms = Penalty.none(len(found.params)), mixing.terms[mixing.signs != 0]
        names = extra_terms(mixing, terms)
        first_correlation = len(terms) + len(mixing.random)
        perfect = first_correlation + np.flatnonzero(
            np.abs(found.params[first_correlation:]) > _PERFECT_CORRELATION
        )
        return Maximum(
            family, found, penalty, family, persons, names, log_terms.tolist(), perfect.tolist()
        )

    def _diagnose(self, results: Results) -> list[Warning]:
        return [*diagnose_mixing(results), *super()._diagnose(results)]

    def _more_tests(self, results: Results) -> list[ChiSquaredTest]:
        return spread_tests(results)

    def _more_sections(self, results: Results) -> list[Section]:
        return mixing_sections(results)

    def _publish(self, results: Results) -> None:
        super()._publish(results)
        self._notes += correlation_notes(results)

    def _utility_coefficients(self, results: Results) -> FloatArray:
        return results.family.mean_coefficients(results.coefficients)

    def _predictions(self, X: Data, y: Data, metadata: Metadata) -> Predictions:
        predictions = super()._predictions(X, y, metadata)
        if self._results.family.n_persons is None:
            return predictions
        joint = partial(self._joint_log_likelihood, predictions, X, y, metadata)
        return replace(predictions, joint_log_likelihood=joint)

    def _joint_log_likelihood(
        self, predictions: Predictions, X: Data, y: Data, metadata: Metadata
    ) -> float:
        """Return the log-likelihood of each person's choices together, as a mean per case."""
        family, data = self._results.family, self._read(X, y, metadata)
        require_one_per_person(data.observations, "weight")
        likelihood, loadings = family.likelihood, family.mixing.to_loadings(self._results.params)
        with blas_threads_for(0):
            total = self._persons(data).sum(
                lambda batch: likelihood.log_likelihoods(batch, loadings) @ batch.sets.weights
            )
        # The panels leave out choices that the fit never saw; they count as predicted.
        n_seen = len(self.classes_) if self._is_wide else None
        unseen = n_seen and predictions.mean(
            lambda sets, log_proba: sets.at_chosen(log_proba) * (sets.chosen_alternative >= n_seen)
        )
        return total / predictions.total_weight + (unseen or 0.0)

    def _persons(self, data: ChoiceData) -> Batches[Persons]:
        blocks = data.blocks
        if self._is_wide:
            blocks = blocks.map(Block.among_first, len(self.classes_))
        return blocks.rebuild(self._results.family.persons)
