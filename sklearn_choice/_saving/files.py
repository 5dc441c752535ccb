"""Writing and reading a model as a file of JSON."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any
from uuid import uuid4

import sklearn_choice
from sklearn_choice._models.base import ChoiceModel
from sklearn_choice._saving.requests import changed_requests, with_requests
from sklearn_choice._saving.values import from_json, readable, to_json
from sklearn_choice._state import FORMAT, flatten, require_known_format, restore


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write an estimator to a file of JSON, which every later release can `load`.

    The file holds the parameters, terms, estimates, covariance and levels, and no training
    rows. It appears whole or not at all, so a failure leaves an older file as it was.

    Parameters
    ----------
    model : estimator
        Any estimator of this package. For a pipeline or a search, use pickle or joblib.
    path : str or path

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn_choice import LogitClassifier, load, save
    >>> from sklearn_choice.datasets import load_election
    >>> model = LogitClassifier(features=["age"]).fit(*load_election(return_X_y=True))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, pathlib.Path(folder, "model.json"))
    ...     load(pathlib.Path(folder, "model.json")).coef_table().equals(model.coef_table())
    True
    """
    name = type(model).__name__
    if type(model) not in _estimators().values():
        raise TypeError(
            f"save takes an estimator of sklearn_choice; got a {name}. Pipelines, searches and "
            "subclasses hold code, so use pickle or joblib for them."
        )
    content = {"estimator": name, "parameters": model.get_params(deep=False)}
    if requests := changed_requests(model, type(model)()):
        content["requests"] = requests
    if model.__sklearn_is_fitted__():
        if model._results.family.has_coefficients:
            table = model.coef_table()[["coef", "std_err"]].reset_index().astype(object)
            rows = table.where(table.notna(), None).values.tolist()
            content["coefficients"] = [list(table), *rows]
        content["fitted"] = {"_results": model._results} | {
            key: value for key, value in vars(model).items() if key.endswith("_")
        }
    content = to_json(flatten(content))
    header = {"library": "sklearn_choice", "format": FORMAT, "checksum": _checksum(content)}

    target = Path(path).resolve()
    draft = target.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("w", encoding="utf-8") as file:
            print(readable(header | content), file=file, flush=True)
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is damaged or edited, or was written in a later format.
    """
    try:
        content = json.loads(Path(path).read_bytes())
        _, number, checksum = (content.pop(key) for key in ("library", "format", "checksum"))
        number = int(number)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(
            f"{os.fspath(path)!r} is damaged, or is no model that sklearn_choice.save wrote. A "
            "pickled model opens with pickle.load or joblib.load."
        ) from error
    require_known_format(number)
    if checksum != _checksum(content):
        raise ValueError(
            f"{os.fspath(path)!r} is damaged, or was edited after it was saved. To use other "
            "coefficients, build the model with from_coefficients."
        )
    content = restore(from_json(content))
    model = _estimators()[content["estimator"]](**content["parameters"])
    vars(model).update(content.get("fitted", {}))
    return with_requests(model, content.get("requests", {}))


def _estimators() -> dict[str, type]:
    return {
        name: value
        for name, value in vars(sklearn_choice).items()
        if isinstance(value, type) and issubclass(value, ChoiceModel)
    }


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
