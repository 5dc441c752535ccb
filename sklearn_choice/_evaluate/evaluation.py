"""Any fitted classifier's predictions, in the one form that measures and plots read."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sklearn_choice._core.predictions import UNDECIDED, Predictions, null_for_many_labels
from sklearn_choice._data.probabilities import read_probabilities
from sklearn_choice._data.roles import (
    cells_of_role,
    changed_roles,
    labels_of,
    offsets_of,
    with_roles,
)
from sklearn_choice._data.spec import Spec
from sklearn_choice._data.values import read_flags
from sklearn_choice._evaluate.guards import refuse_target_leak
from sklearn_choice._evaluate.long_rows import refuse_long_rows
from sklearn_choice._evaluate.relabel import with_labels, with_offset, without_unused_labels
from sklearn_choice._evaluate.wrappers import parts, settings_of
from sklearn_choice._models.classifier import ChoiceClassifier
from sklearn_choice._typing import Data

if TYPE_CHECKING:
    from sklearn_choice._evaluate.model_on_data import ModelOnData


def evaluate(data: "ModelOnData", null: str | None) -> Predictions:
    """Predict with any classifier, and set the result beside the choices."""
    # Like any other classifier, the binary logit can be fitted to the rows of long data.
    by_row = data.is_ordinary_binary and data.roles.get("case") is not None
    if isinstance(data.estimator, ChoiceClassifier) and not by_row:
        found = _of_choice_model(data)
    elif hasattr(data.model, "predict_proba"):
        found = _of_other_classifier(data)
        if len(found.shape) == 1:
            inside = [*parts(*data.steps), *settings_of(data.estimator)]
            refuse_target_leak(inside, Spec(case=data.roles.get("case")), data.X)
    else:
        name = type(data.estimator).__name__
        raise TypeError(f"{name} has no predict_proba, so it cannot be scored.")
    return replace(found, null_kind=null or _default_null(data, found))


def is_training_data(data: "ModelOnData", predictions: Predictions | None = None) -> bool:
    """Tell whether a model was fitted to these cases: no others give its log-likelihood."""
    results, estimator = data.results, data.estimator
    if isinstance(estimator, ChoiceClassifier):
        found = predictions or data.predictions()
        if not np.isclose(found.n_cases, results.n_cases, rtol=1e-10):
            return False
        gap = found.exact_gap() if found.exact_gap else found.log_likelihood - results.gain.model
    else:
        gap = estimator.score(data.transformed, data.y, **data.metadata.given) - results.gain.model
    # The solver's last step, of up to `tol`, is not evaluated. A penalty leaves a slope there.
    tol = getattr(estimator, "tol", 0.0)
    slack = max(10 * tol, 1e-7) if results.penalised else tol**2 + 1e-13
    return bool(abs(gap) <= slack + 1e-10 * abs(results.gain.model))


def chosen_column(classes: Data) -> int:
    """Find the column of another classifier's probabilities that marks long data's choice."""
    where = (
        "With case= or groups= the data is long (pin case=None if each row is a case), so the "
        "classifier's classes_"
    )
    return int(read_flags(pd.Series(classes), where).yes.argmax())


def _of_choice_model(data: "ModelOnData") -> Predictions:
    """Predict from what the model knows; pinned roles fill its gaps and reshape the null."""
    results, raw, metadata, roles = data.results, data.X, data.metadata, data.roles
    spec, terms = results.design.spec, results.design.terms
    changed = changed_roles(spec, raw, data.transformed, roles)

    gaps = [role for role in ("case", "weight") if getattr(spec, role) is None]
    if terms.alternatives and spec.alternative is None and metadata.alternatives is None:
        gaps.append("alternative")
    found = data.estimator._predictions(
        data.transformed, data.y, with_roles(metadata, raw, roles, *gaps)
    )

    if "weight_type" in changed:
        found = replace(found, frequency=roles["weight_type"] == "frequency")
    classes = results.design.layout.alternatives and found.alternatives
    if "offset" in changed:
        found = with_offset(found, offsets_of(raw, roles, classes))
    if classes:
        return found
    if "alternative" in roles and roles["alternative"] is None:
        return with_labels(found, None, None)
    if "alternative" in changed and "alternative" not in gaps:
        return with_labels(found, *labels_of(raw, roles["alternative"]))
    return without_unused_labels(found, keep={terms.base, *results.counts.chosen})


def _of_other_classifier(data: "ModelOnData") -> Predictions:
    """Read the probabilities as long data if there are case ids, and else as one row per case."""
    model, X, y, metadata, roles = data.model, data.X, data.y, data.metadata, data.roles
    proba, classes = model.predict_proba(X), model.classes_
    if "case" in roles or len(classes) != 2:
        # Then groups can only be the splitter's.
        metadata = replace(metadata, groups=None)
    metadata = with_roles(metadata, X, roles, "case", "alternative", "weight")
    labels, wide_labels = metadata.alternatives, None
    if metadata.groups is not None:
        proba = proba[:, chosen_column(classes)]
    else:
        _refuse_long_models(model)
        if not (labels is None or np.array_equal(labels, classes)):
            raise ValueError(
                "A label per row describes long data, which needs case= or groups= too."
            )
        if len(classes) == 2 and "case" not in roles:
            refuse_long_rows(X, y, model)
        labels = wide_labels = classes.tolist()
    return read_probabilities(
        y,
        proba,
        groups=metadata.groups,
        alternatives=labels,
        sample_weight=metadata.sample_weight,
        weight_type=roles.get("weight_type", "sampling"),
        offset=cells_of_role(X, roles, "offset", wide_labels),
        availability=cells_of_role(X, roles, "availability", wide_labels),
    )


def _default_null(data: "ModelOnData", found: Predictions) -> str | None:
    """Judge the labels by the training cases, so that a small fold changes nothing."""
    if found.alternatives is None:
        return None
    if data.is_ours:
        labels = data.design.terms.alternatives or found.alternatives
        return null_for_many_labels(len(labels), data.results.n_cases)
    # Other classifiers keep no count, so the answer must hold for two folds and for ten.
    few, many = (null_for_many_labels(len(found.alternatives), k * found.n_cases) for k in (1, 9))
    return few if few == many else UNDECIDED


def _refuse_long_models(model: Any) -> None:
    """Look into an ensemble or a calibrator, whose rows would otherwise pass for cases."""
    for part in settings_of(model):
        if isinstance(part, ChoiceClassifier):
            part._spec().require_rows_as_cases(
                f"{type(model).__name__} holds a model of long data, but nothing says which rows "
                "form a case. Name case= and alternative=, as in make_choice_scorer(metric, "
                "case='case_id', alternative='label')."
            )
