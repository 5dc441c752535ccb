"""The `cv` and `scoring` of an estimator that tunes itself, by public name and arguments."""

from inspect import signature
from typing import Any

from sklearn import model_selection as stock

from sklearn_choice import metrics, model_selection
from sklearn_choice._saving.requests import changed_requests, with_requests
from sklearn_choice.metrics._scorers import ChoiceScorer

#: All that loading can call.
SPLITTERS = {
    name: value
    for module in (stock, model_selection)
    for name, value in vars(module).items()
    if isinstance(value, type) and hasattr(value, "get_n_splits")
}
_MEASURES = {name: getattr(metrics, name) for name in metrics.__all__ if name.endswith("_score")}


def write_splitter(cv: Any) -> list[Any]:
    name = _name(type(cv), SPLITTERS)
    # A repeated splitter keeps n_splits among the arguments of the one that it repeats.
    known = getattr(cv, "cvargs", {}) | vars(cv)
    arguments = {key: known[key] for key in signature(type(cv)).parameters}
    return [name, arguments, changed_requests(cv, type(cv)(**arguments))]


def read_splitter(parts: list[Any]) -> Any:
    name, arguments, requests = parts
    return with_requests(SPLITTERS[name](**arguments), requests)


def write_scorer(scorer: ChoiceScorer) -> dict[str, Any]:
    return vars(scorer) | {"metric": _name(scorer.metric, _MEASURES)}


def read_scorer(parts: dict[str, Any]) -> ChoiceScorer:
    return ChoiceScorer(**parts | {"metric": _MEASURES[parts["metric"]]})


def _name(code: Any, known: dict[str, Any]) -> str:
    if code not in known.values():
        raise TypeError(f"save cannot write {code!r}, which is code. Use pickle or joblib.")
    return code.__name__
