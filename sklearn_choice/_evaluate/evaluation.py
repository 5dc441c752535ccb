"""Any fitted classifier's predictions, in the one form that measures and plots read."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.predictions import Predictions
from sklearn_choice._data.probabilities import read_probabilities
from sklearn_choice._data.roles import (
    Roles,
    cells_of_role,
    changed_roles,
    labels_of,
    offsets_of,
    with_roles,
)
from sklearn_choice._data.spec import Metadata
from sklearn_choice._data.values import read_flags
from sklearn_choice._evaluate.long_rows import refuse_long_rows
from sklearn_choice._evaluate.relabel import with_labels, with_offset, without_unused_labels
from sklearn_choice._evaluate.wrappers import settings_of
from sklearn_choice._models.classifier import ChoiceClassifier
from sklearn_choice._results.results import Results
from sklearn_choice._typing import Data


def is_training_data(results: Results, predictions: Predictions) -> bool:
    """Tell whether a model was fitted to these cases: no others give its log-likelihood."""
    found = [predictions.n_cases, predictions.log_likelihood]
    return np.allclose(found, [results.n_cases, results.gain.model], rtol=1e-10, atol=1e-13)


def chosen_column(classes: Data) -> int:
    """Find the column of another classifier's probabilities that marks long data's choice."""
    where = (
        "With case= or groups= the data is long (pin case=None if each row is a case), so the "
        "classifier's classes_"
    )
    return int(read_flags(pd.Series(classes), where).yes.argmax())


def of_choice_model(
    estimator: ChoiceClassifier, raw: Data, X: Data, y: Data, metadata: Metadata, roles: Roles
) -> Predictions:
    """Predict from what the model knows; pinned roles fill its gaps and reshape the null."""
    results = estimator._fitted()
    spec, terms = results.design.spec, results.design.terms
    changed = changed_roles(spec, raw, X, roles)

    gaps = [role for role in ("case", "weight") if getattr(spec, role) is None]
    if terms.alternatives and spec.alternative is None and metadata.alternatives is None:
        gaps.append("alternative")
    found = estimator._predictions(X, y, with_roles(metadata, raw, roles, *gaps))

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


def of_other_classifier(
    model: Any, X: Data, y: Data, metadata: Metadata, roles: Roles
) -> Predictions:
    """Read the probabilities as long data if there are case ids, and else as one row per case."""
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


def _refuse_long_models(model: Any) -> None:
    """Look into an ensemble or a calibrator, whose rows would otherwise pass for cases."""
    for part in settings_of(model):
        if isinstance(part, ChoiceClassifier):
            part._spec().require_rows_as_cases(
                f"{type(model).__name__} holds a model of long data, but nothing says which rows "
                "form a case. Name case= and alternative=, as in make_choice_scorer(metric, "
                "case='case_id', alternative='label')."
            )
