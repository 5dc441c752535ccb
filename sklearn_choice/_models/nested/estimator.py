"""The nested logit."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.covariance import wald_statistic
from sklearn_choice._core.estimation import estimate
from sklearn_choice._core.linalg import submatrix
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.penalty import Penalty
from sklearn_choice._core.solver import Options
from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.spec import Spec, as_list, check_option
from sklearn_choice._design.terms import Terms
from sklearn_choice._design.training import Training
from sklearn_choice._docstrings import documented
from sklearn_choice._models.classifier import ChoiceClassifier
from sklearn_choice._models.nested.estimation import estimate_nested
from sklearn_choice._models.nested.family import Nested
from sklearn_choice._results.diagnosis import listed_terms
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice._results.results import Maximum, Results
from sklearn_choice._typing import BoolArray, Term
from sklearn_choice._words import first_few, term_name
from sklearn_choice.exceptions import OmittedTermWarning, SeparationWarning

SCALE = "lambda"
_EXAMPLE = "nests={'public': ['bus', 'train'], 'private': ['car', 'taxi']}"


@documented
class NestedLogitClassifier(ChoiceClassifier):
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
    <tol, max_iter, n_jobs, verbose>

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

    def __init__(
        self,
        *,
        nests: Any = None,
        shared_scale: bool = False,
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
        self.nests = nests
        self.shared_scale = shared_scale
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

    def _check_params(self, spec: Spec) -> None:
        super()._check_params(spec)
        check_option("shared_scale", self.shared_scale, [True, False])
        _check_nests(self.nests)

    def _maximise(self, training: Training, options: Options) -> Maximum:
        terms, blocks = training.design.terms, training.blocks
        nested, scales = _number_nests(self.nests, terms, shared=self.shared_scale)
        quiet = replace(options, verbose=0)
        logit = estimate(Logit(), blocks, Penalty.none(len(terms)), quiet)
        found = estimate_nested(nested, blocks, logit, options)
        family = _FittedNested(**vars(nested), logit_loss=logit.loss)
        return Maximum(family, found, Penalty.none(len(found.params)), nested, blocks, scales)

    def _diagnose(self, results: Results) -> list[Warning]:
        return [*super()._diagnose(results), *_omitted_scales(results), *_runaway_scales(results)]

    def _more_tests(self, results: Results) -> list[ChiSquaredTest]:
        tested = results.is_extra & results.estimated
        if not tested.any():
            return []
        tests = _wald_tests(results, tested & np.isfinite(results.covariance.diagonal()))
        if results.why_no_lr_test is None:
            statistic = 2 * results.n_cases * (results.family.logit_loss - results.estimate.loss)
            name = f"LR test of {_hypothesis(results, tested)}"
            tests.append(ChiSquaredTest(name, statistic, int(tested.sum())))
        return tests

    def _publish(self, results: Results) -> None:
        super()._publish(results)
        scales = np.append(results.coefficients[results.is_extra], 1.0)
        by_nest = scales[results.family.scale_of_nest[:-1]].tolist()
        self.scales_ = dict(zip(self.nests, by_nest, strict=True))
        self._notes += _implausible_scales(results)


@dataclass(frozen=True)
class _FittedNested(Nested):
    #: The mean loss of the conditional logit, against which the LR test of the scales runs.
    logit_loss: float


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


def _number_nests(nests: Any, terms: Terms, *, shared: bool) -> tuple[Nested, list[Term]]:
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
    return Nested(nest_of_alternative, scale_of_nest), list(scales)


def _omitted_scales(results: Results) -> list[Warning]:
    omitted, silent = (
        results.is_extra & results.omitted,
        results.estimate.information.diagonal() <= 0,
    )
    causes = {
        "no case has an open choice between two of the nest's alternatives": omitted & silent,
        "the other terms can undo any change in it, as when a nest holds all alternatives or "
        "the model has only constants": omitted & ~silent,
    }
    return [
        OmittedTermWarning(
            f"Omitted because {cause}: {listed_terms(results, scales)}. An omitted scale is held "
            "at 1 and has no standard error."
        )
        for cause, scales in causes.items()
        if scales.any()
    ]


def _runaway_scales(results: Results) -> list[Warning]:
    runaway = results.is_extra & results.separated
    if not runaway.any():
        return []
    message = (
        f"No estimate exists for {listed_terms(results, runaway)}: the likelihood keeps rising as "
        "the scale nears 0, where utility predicts the choice within the nest perfectly, or "
        "infinity, where it predicts nothing. At that limit the other terms' errors are not "
        "reliable either. Use shared_scale=True, other nests or more cases."
    )
    return [SeparationWarning(message)]


def _implausible_scales(results: Results) -> list[str]:
    values = results.coefficients
    outside = results.is_extra & ((values <= 0) | (values > 1))
    if not outside.any():
        return []
    return [
        f"Outside (0, 1]: {listed_terms(results, outside)}. With such a scale the model does not "
        "agree with utility maximisation for all data; try other nests."
    ]


def _hypothesis(results: Results, tested: BoolArray) -> str:
    return f"{listed_terms(results, tested) if tested.sum() == 1 else 'the scales'} = 1"


def _wald_tests(results: Results, scales: BoolArray) -> list[ChiSquaredTest]:
    """Test each scale against 1, and then, if there are several, all of them."""
    singles = [np.arange(len(scales)) == place for place in np.flatnonzero(scales)]
    return [
        ChiSquaredTest(
            f"Wald test of {_hypothesis(results, tested)}",
            wald_statistic(results.coefficients[tested] - 1, submatrix(results.covariance, tested)),
            int(tested.sum()),
        )
        for tested in ([*singles, scales] if len(singles) > 1 else singles)
    ]
