"""What must hold for all the cases of one person."""

from typing import Any

import numpy as np

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.problems import Problem
from sklearn_choice._data.spec import Spec
from sklearn_choice._typing import IntArray


def require_one_per_person(choices: ChoiceData, *roles: str) -> None:
    """Refuse a weight or a cluster that differs between the cases of a person."""
    persons, buckets = choices.keys.get("panel"), choices.sets
    for role in roles:
        if persons is None or getattr(buckets[0], role) is None:
            continue
        person, values = (np.concatenate([getattr(s, r) for s in buckets]) for r in ("panel", role))
        own = np.zeros(len(persons), dtype=values.dtype)
        own[person] = values
        mixed = np.unique(person[own[person] != values])
        if len(mixed):
            name = getattr(choices.spec, role) or "sample_weight"
            advice = (
                f"With panel={choices.spec.panel!r} the likelihood is that of a person's "
                f"choices together, so all their cases need the same {role}."
            )
            reason = f"several values of the {role} {name!r}"
            raise Problem(reason, mixed, advice=advice, unit="person").error(persons.ids)


def find_persons(choices: ChoiceData, known: list[Any]) -> IntArray:
    """Map the codes of ``sets.panel`` to positions among the known ids, or to -1."""
    if "panel" not in choices.keys:
        raise ValueError(
            f"This model was conditioned on persons' choices, so X needs {choices.spec.panel!r} "
            "to find them. For the population's predictions, use the model that it was made from."
        )
    ids = choices.keys["panel"].ids.tolist()
    positions = positions_in(known, ids)
    if (positions < 0).all() and not set(map(str, ids)).isdisjoint(map(str, known)):
        raise ValueError(
            f"The ids in {choices.spec.panel!r} are like {ids[0]!r}, but those that the model was "
            f"conditioned on are like {known[0]!r}. Give the column the same type."
        )
    return np.append(positions, -1)


def require_choosers(spec: Spec, caller: str) -> None:
    """Refuse counts without a panel, whose choices are those of as many unnamed persons."""
    if spec.outcome == "count" and spec.panel is None:
        raise ValueError(
            f"{caller} learns about a person from their choices, but with outcome='count' and no "
            "panel= each counted choice is another person's. Name the persons with panel=."
        )
