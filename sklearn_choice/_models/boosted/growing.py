"""Growing trees on the loss of the conditional logit."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.softmax import log_softmax
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.stages import in_stages
from sklearn_choice._design.derived import FeatureValues
from sklearn_choice._models.boosted.trees import Trees, lightgbm
from sklearn_choice._typing import FloatArray


class Choices:
    """Choice sets as LightGBM sees them: a flat array over their available cells."""

    def __init__(self, buckets: list[ChoiceSets], trees: Trees, values: FeatureValues) -> None:
        data = values.data
        unit = sum(sets.total_weight for sets in buckets) / sum(sets.n_cases for sets in buckets)
        self._buckets = buckets = in_stages(data, buckets)
        parts = [trees.matrix(values, sets) for sets in buckets]
        self.matrix = sparse.vstack(parts) if sparse.issparse(parts[0]) else np.vstack(parts)
        self._chosen = self._flat([sets.observed for sets in buckets])
        self._weight = self._flat([sets.weights for sets in buckets])
        self._weight /= unit if data.spec.weight_type == "sampling" else 1.0
        # The worst alternative is chosen by minus utility.
        self._factor = self._flat([1.0 if sets.sign is None else sets.sign for sets in buckets])
        self._factor *= self._flat([trees.scale_of(sets) for sets in buckets])

    def derivatives(self, utility: FloatArray, _: Any) -> tuple[FloatArray, FloatArray]:
        """Return the loss's gradient by each utility, and the diagonal of its Hessian."""
        proba = np.exp(self._log_proba(utility))
        size = self._factor * self._weight
        return size * (proba - self._chosen), size * self._factor * proba * (1 - proba)

    def loss(self, utility: FloatArray, _: Any) -> tuple[str, float, bool]:
        weights = self._weight * self._chosen
        return "log-loss", -float(np.average(self._log_proba(utility), weights=weights)), False

    def _log_proba(self, utility: FloatArray) -> FloatArray:
        found, stop, utility = [], 0, self._factor * utility
        for sets in self._buckets:
            start, stop = stop, stop + sets.n_cells
            own = np.zeros(sets.shape)
            own[sets.is_available] = utility[start:stop]
            found.append(
                log_softmax(own if sets.fixed_utility is None else own + sets.fixed_utility)
            )
        return self._flat(found)

    def _flat(self, parts: list[Any]) -> Any:
        pairs = zip(parts, self._buckets, strict=True)
        return np.concatenate([np.broadcast_to(part, s.shape)[s.is_available] for part, s in pairs])


def grow(
    trees: Trees,
    data: ChoiceData,
    options: dict[str, Any],
    *,
    validation_fraction: float,
    patience: int | None,
    random_state: Any,
) -> Trees:
    """Fit the trees. With a `patience`, stop once held-out persons are predicted no better."""
    library, rng = lightgbm(), check_random_state(random_state)
    values, buckets = FeatureValues(data, trees.codings, trees.formula), data.sets
    if trees.alternatives:
        places = positions_in(trees.alternatives, data.labels or [])
        buckets = [replace(sets, alternative=places[sets.alternative]) for sets in buckets]
    if trees.scales:
        places = positions_in(list(trees.scales), data.keys["scale"].ids.tolist())
        buckets = [replace(sets, scale=places[sets.scale]) for sets in buckets]
    held_out: list[ChoiceSets] = []
    if patience is not None:
        buckets, held_out = _split_persons(data, buckets, validation_fraction, rng)
    training = Choices(buckets, trees, values)
    levels = [place for place, (_, is_level) in enumerate(trees.columns) if is_level]
    dataset = library.Dataset(training.matrix, categorical_feature=levels)
    stopping = {}
    if held_out:
        validation = Choices(held_out, trees, values)
        stopping = {
            "valid_sets": [dataset.create_valid(validation.matrix)],
            "feval": validation.loss,
            "callbacks": [library.early_stopping(patience, verbose=False)],
        }
    # The columns for single labels overfit, so a split takes one only where no other comes close.
    gain_factors = np.ones(len(trees.columns))
    gain_factors[1 : 1 + len(trees.by_label) * len(trees.alternatives or ())] = 0.2
    settings = options | {
        "objective": training.derivatives,
        "metric": "None",
        "feature_contri": gain_factors.tolist(),
        "seed": rng.randint(2**31 - 1),
        "deterministic": True,
        "force_row_wise": True,
        # Else LightGBM fails where the leaves' least size rules out every split.
        "feature_pre_filter": False,
        "verbosity": -1,
    }
    return replace(trees, text=library.train(settings, dataset, **stopping).model_to_string())


def _split_persons(
    data: ChoiceData, buckets: list[ChoiceSets], fraction: float, rng: Any
) -> tuple[list[ChoiceSets], list[ChoiceSets]]:
    """Hold out whole persons, or else clusters or cases, whatever the order of the rows."""
    role = next((role for role in ("panel", "cluster") if role in data.keys), None)
    ranks = data.cases.ranks if role is None else data.keys[role].ranks
    units = [ranks[sets.case_numbers if role is None else getattr(sets, role)] for sets in buckets]
    distinct = np.unique(np.concatenate(units))
    if (n_held_out := max(round(fraction * len(distinct)), 1)) >= len(distinct):
        raise ValueError(
            "There are too few persons to hold some out for early stopping; set "
            "early_stopping=False."
        )
    held_out = rng.permutation(distinct)[:n_held_out]
    marks = [np.isin(own, held_out) for own in units]

    def part(side: bool) -> list[ChoiceSets]:
        places = (np.flatnonzero(marked == side) for marked in marks)
        return [sets.select(own) for sets, own in zip(buckets, places, strict=True) if len(own)]

    return part(False), part(True)
