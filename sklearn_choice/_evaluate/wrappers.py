"""The ways through pipelines, searches and frozen estimators, for `ModelOnData`."""

from collections.abc import Iterator
from typing import Any

from sklearn import get_config
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted

from sklearn_choice._models.base import ChoiceModel
from sklearn_choice._typing import Data


def fitted_chain(model: Any) -> list[Any]:
    """List the fitted transformers in the order in which they run, and then the estimator."""
    if isinstance(model, FrozenEstimator):
        return fitted_chain(model.estimator)
    if isinstance(model, Pipeline):
        *first, last = (step for _, step in model.steps)
        return [step for step in first if step not in (None, "passthrough")] + fitted_chain(last)
    if hasattr(model, "best_estimator_"):
        return fitted_chain(model.best_estimator_)
    if hasattr(model, "best_params_"):
        raise ValueError(
            "The search kept no model. Fit it with refit=True, or the name of a score."
        )
    if hasattr(model, "__sklearn_tags__"):
        check_is_fitted(model)
    return [model]


def layers(model: Any) -> Iterator[Any]:
    """Yield each wrapper, fitted or not, from the outside in, and then the estimator."""
    yield model
    if isinstance(model, Pipeline):
        yield from layers(model[-1])
    elif is_search(model) or isinstance(model, FrozenEstimator):
        yield from layers(model.estimator)


def is_search(model: Any) -> bool:
    """Tell a search over parameters, of any kind, from other estimators."""
    return all(hasattr(model, name) for name in ("estimator", "cv", "refit"))


def parts(*steps: Any) -> Iterator[Any]:
    """Yield the single fitted transformers inside steps; a frozen one counts as single."""
    for step in steps:
        if isinstance(step, Pipeline):
            yield from parts(*(part for _, part in step.steps))
        elif isinstance(step, ColumnTransformer):
            yield from parts(*(part for _, part, _ in step.transformers_))
        elif isinstance(step, FeatureUnion):
            yield from parts(*(part for _, part in step.transformer_list))
        elif not (step is None or isinstance(step, str)):
            yield step


def settings_of(model: Any) -> list[Any]:
    """List the values of all parameters, and so the models inside an ensemble or a calibrator."""
    return list(model.get_params().values()) if hasattr(model, "get_params") else []


def is_stateless(step: Any) -> bool:
    """Tell whether a fitted transformer would be the same if it were fitted to other rows."""
    return all(
        isinstance(part, FrozenEstimator | PolynomialFeatures)
        or (hasattr(part, "__sklearn_tags__") and not get_tags(part).requires_fit)
        for part in parts(step)
    )


def unfitted(model: Any) -> Any:
    """Clone a model, and unfreeze its estimator, which would otherwise ignore a new fit."""
    if isinstance(model, FrozenEstimator):
        return unfitted(model.estimator)
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return clone(model).set_params(**{name: unfitted(last)})
    return clone(model)


def fit_steps(model: Any, X: Data) -> tuple[Any, Any, Data]:
    """Fit a clone's steps without y; return it, its unfitted estimator, and the X for that."""
    final = model = unfitted(model)
    while isinstance(final, Pipeline):
        X = final[:-1].fit_transform(X) if len(final) > 1 else X
        final = final[-1]
    return model, final, X


def fit_keywords(model: Any, given: dict[str, Data]) -> dict[str, Data]:
    """Name the keywords that take each array through `fit` to whoever needs it."""
    if isinstance(model, ChoiceModel):
        return given
    weights = {name: part for name, part in given.items() if name == "sample_weight"}
    if not (isinstance(model, Pipeline) or is_search(model)):
        return weights
    if get_config()["enable_metadata_routing"]:
        wanted = get_routing_for_object(model).consumes("fit", given)
        return weights | {name: given[name] for name in wanted}
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        return {f"{step}__{name}": part for name, part in fit_keywords(last, given).items()}
    # Without routing, a search keeps `groups` for its splitter.
    groups = {name: part for name, part in given.items() if name == "groups"}
    return fit_keywords(model.estimator, given) | groups
