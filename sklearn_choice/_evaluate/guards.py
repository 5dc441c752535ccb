"""Refusals of pipeline steps that would change the model, or leak the choices into it."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, check_cv
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.metadata_routing import get_routing_for_object

from sklearn_choice._data.keys import Key
from sklearn_choice._data.outside import NONE
from sklearn_choice._data.read import read_choices
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._design.design import Design
from sklearn_choice._evaluate.lineage import Lineage, raw_names, trace
from sklearn_choice._evaluate.wrappers import parts
from sklearn_choice._models.base import ChoiceModel
from sklearn_choice._models.classifier import ChoiceClassifier
from sklearn_choice._typing import Data, Name
from sklearn_choice._words import first_few

if TYPE_CHECKING:
    from sklearn_choice._evaluate.model_on_data import ModelOnData

_HEAD = 1000


def check_steps(steps: list[Any], estimator: ChoiceModel, X: Data) -> None:
    """Refuse what the fitted steps show; X, which may be None, can clear a list of folds."""
    design = estimator._fitted().design
    refuse_target_leak(parts(*steps), design.spec, X)
    if NONE in raw_names(steps) and _lacks_constants(estimator):
        _refuse_lost_outside_option(trace(steps, design.layout.header), NONE)
    _refuse_scalers(steps, design)


def check_outside_labels(data: "ModelOnData", transformed: Data) -> None:
    """Refuse steps that drop a raw column in which a label marks the outside option."""
    if not _lacks_constants(data.estimator):
        return
    heads = (data.table.column(name).iloc[:_HEAD] for name in data.table.header.names)
    if not any(head.dtype.kind not in "biuf" and head.isin([NONE]).any() for head in heads):
        return
    cases = Metadata(data.design.observe(transformed, None, data.metadata).cases.codes)
    outside = read_choices(Spec(), data.table, None, cases, settle=False).layout.outside
    if outside and outside[1] == NONE:
        _refuse_lost_outside_option(data.lineage, outside[0])


def refuse_target_leak(parts: Iterable[Any], spec: Spec, X: Data) -> None:
    """Refuse, on long data, an encoder that learns a row's code from the rest of its case."""
    encoders = [part for part in parts if isinstance(part, TargetEncoder)]
    if not all(_keeps_cases(encoder.cv, spec.case, X) for encoder in encoders):
        case = "case_id" if spec.case is None else spec.case
        spec.require_rows_as_cases(
            "The pipeline's TargetEncoder splits by row, or has a list of folds that cannot be "
            "checked without the training rows. On long data a row's code may then depend "
            "on whether the other rows of its case were chosen, so even pure noise seems to "
            f"predict. Keep the case id in the index, X.set_index({case!r}), and use "
            f"TargetEncoder(cv=CaseKFold(case={case!r})) with set_output(transform='pandas')."
        )


def _keeps_cases(cv: Any, case: Any, X: Data) -> bool:
    """Judge scikit-learn's splitters by whether they take groups, and listed folds by X."""
    if not isinstance(cv, Iterable | PredefinedSplit):
        splitter = check_cv(cv)
        is_stock = type(splitter).__module__.startswith("sklearn.")
        return not is_stock or bool(get_routing_for_object(splitter).consumes("split", ["groups"]))
    if X is None or case is None:
        return False
    table, folds = Table(X), [test for _, test in check_cv(cv).split(X)]
    if sum(map(len, folds)) != table.n_rows or not all(name in table for name in as_list(case)):
        return False
    cases = Key(table.key(case, "case"))
    return sum(len(np.unique(cases.codes[test])) for test in folds) == len(cases)


def _refuse_scalers(steps: list[Any], design: Design) -> None:
    """Refuse a scaled offset or weight, and a wide attribute whose columns lost their one unit."""
    layout = design.layout
    roles = {
        column: role
        for role in ("weight", "offset")
        for column in layout.columns_of_role(role).values()
    }
    stems = [name for name in layout.features if name in layout.attributes]
    attributes = {stem: list(dict.fromkeys(layout.attributes[stem].values())) for stem in stems}
    lineage = trace(steps, layout.header) if roles or attributes else {}
    others = (
        "Scale only the other columns, with make_column_transformer((StandardScaler(), "
        "other_columns), remainder='passthrough', verbose_feature_names_out=False), or drop the "
        "scaler: only a penalty needs one, and standardize=True does that safely."
    )
    for column, role in roles.items():
        if column in lineage and (scalings := lineage[column].scalings):
            raise ValueError(
                f"The pipeline's {scalings[0].scaler.__name__} scales the {role} {column!r}, "
                f"which must keep its units. {others}"
            )
    terms = design.terms
    for stem, columns in attributes.items():
        first, *rest = found = [lineage[name].scalings for name in columns if name in lineage]
        # A shift cancels if every alternative gets it, or if constants take it up.
        may_shift = terms.n_constants or len(columns) == len(terms.alternatives or ())
        is_linear = all(np.isfinite(s.slope) and (may_shift or not s.shift) for s in first)
        if not (is_linear and all(scalings == first for scalings in rest)):
            scaler = next(filter(None, found))[0].scaler.__name__
            raise ValueError(
                f"The pipeline's {scaler} scales the columns of the attribute {stem!r} one by one "
                f"({first_few(columns)}), or case by case. They no longer share their units, so "
                f"one coefficient for all is another model. {others}"
            )


def _lacks_constants(estimator: Any) -> bool:
    """Tell whether constants were asked for, and neither labels nor a marker gave any."""
    if not isinstance(estimator, ChoiceClassifier):
        return False
    design = estimator._fitted().design
    return design.spec.fit_intercept and not (design.terms.n_constants or design.layout.outside)


def _refuse_lost_outside_option(lineage: Mapping[Name, Lineage], marker: Name) -> None:
    """Refuse steps that drop the column that marks the outside option."""
    if not any(marker in column.sources for column in lineage.values()):
        raise ValueError(
            f"The pipeline drops the column {marker!r}, which gives the outside option its "
            "constant. Without it the other coefficients are far off. Keep it, with "
            "remainder='passthrough'; to fit without the constant, set fit_intercept=False."
        )
