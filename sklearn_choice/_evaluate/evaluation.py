"""Any fitted classifier's predictions, in the one form that measures and plots read."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.predictions import Predictions
from sklearn_choice._data.containers import as_series
from sklearn_choice._data.keys import Key
from sklearn_choice._data.probabilities import read_probabilities
from sklearn_choice._data.roles import Roles
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import read_flags
from sklearn_choice._evaluate.guards import refuse_long_rows
from sklearn_choice._evaluate.relabel import with_labels, with_offset, without_unused_labels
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
    estimator: ChoiceClassifier, X: Data, y: Data, metadata: Metadata, roles: Roles
) -> Predictions:
    """Predict from what the model knows; pinned roles fill its gaps and reshape the null."""
    results = estimator._fitted()
    spec, terms = results.design.spec, results.design.terms
    changed = {role for role, name in roles.names.items() if _differs(name, getattr(spec, role))}
    _refuse_conflicts(spec, X, roles, changed)

    gaps = [role for role in ("case", "weight") if getattr(spec, role) is None]
    if terms.alternatives and spec.alternative is None and metadata.alternatives is None:
        gaps.append("alternative")
    found = estimator._predictions(X, y, roles.fill_in(metadata, *gaps))

    if "weight_type" in changed:
        found = replace(found, frequency=roles.names["weight_type"] == "frequency")
    if "offset" in changed:
        found = with_offset(found, roles.offsets(found.alternatives if _is_wide(spec) else None))
    if _is_wide(spec):
        return found
    if "alternative" in roles.names and not roles.is_set("alternative"):
        return with_labels(found, None, None)
    if "alternative" in changed and "alternative" not in gaps:
        return with_labels(found, *roles.labels())
    return without_unused_labels(found, keep={terms.base, *results.census.chosen})


def _is_wide(spec: Spec) -> bool:
    return spec.layout == "wide"


def _differs(name: Any, own: Any) -> bool:
    return name != own if isinstance(name, dict) else as_list(name) != as_list(own)


def _refuse_conflicts(spec: Spec, X: Data, roles: Roles, changed: set[str]) -> None:
    """Refuse pinned roles that would describe other cases than the model predicts."""
    conflicts = {"availability"} if spec.weight is None else {"availability", "weight"}
    if _is_wide(spec):
        conflicts.update(filter(roles.is_set, ("case", "alternative")))
    elif "case" in changed and spec.case is not None and not _same_cases(spec, X, roles):
        conflicts.add("case")
    for role in sorted(conflicts & changed):
        raise ValueError(
            f"{role}={roles.names[role]!r} does not fit the model, which has "
            f"{role}={getattr(spec, role)!r} and the {spec.layout} layout."
        )


def _same_cases(spec: Spec, X: Data, roles: Roles) -> bool:
    """Tell whether two keys group the rows alike, as where a pipeline renames a column."""
    if not roles.is_set("case"):
        return False
    pinned, own = roles.table.key(roles.names["case"], "case"), Table(X).key(spec.case, "case")
    return np.array_equal(Key(pinned).codes, Key(own).codes)


def of_other_classifier(
    model: Any, X: Data, y: Data, metadata: Metadata, roles: Roles
) -> Predictions:
    """Read the probabilities as long data if there are case ids, and else as one row per case."""
    proba, classes = model.predict_proba(X), model.classes_
    if "case" in roles.names or len(classes) != 2:
        # Then groups can only be the splitter's.
        metadata = replace(metadata, groups=None)
    metadata = roles.fill_in(metadata, "case", "alternative", "weight")
    labels, wide_labels = metadata.alternatives, None
    if metadata.groups is not None:
        proba = proba[:, chosen_column(classes)]
    elif _holds_long_model(model):
        raise ValueError(
            f"{type(model).__name__} holds a model of long data, but nothing says which rows form "
            "a case. Name case= and alternative=, as in make_choice_scorer(metric, case='case_id', "
            "alternative='label')."
        )
    elif labels is None or np.array_equal(labels, classes):
        if len(classes) == 2 and "case" not in roles.names:
            chosen = as_series(y, "y").isin([classes[1]]).to_numpy(bool)
            refuse_long_rows(X, chosen, type(model).__name__)
        labels = wide_labels = classes.tolist()
    else:
        raise ValueError("A label per row describes long data, which needs case= or groups= too.")
    return read_probabilities(
        y,
        proba,
        groups=metadata.groups,
        alternatives=labels,
        sample_weight=metadata.sample_weight,
        weight_type=roles.names.get("weight_type", "sampling"),
        offset=roles.cells("offset", wide_labels),
        availability=roles.cells("availability", wide_labels),
    )


def _holds_long_model(model: Any) -> bool:
    """Look into an ensemble or a calibrator, whose rows would otherwise pass for cases."""
    parts = model.get_params().values() if hasattr(model, "get_params") else ()
    return any(
        isinstance(part, ChoiceClassifier) and getattr(part, "layout", "wide") == "long"
        for part in parts
    )
