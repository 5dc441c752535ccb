"""The migration of format 1: models that release 0.1.0 pickled.

Those pickles name inner classes that no longer exist. `register_modules` makes their paths
importable, each as a bare holder of attributes, from which `upgrade` builds today's state.
"""

import sys
from dataclasses import fields, replace
from types import ModuleType
from typing import Any

import numpy as np

from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._data.blanks import ZERO
from sklearn_choice._data.counts import Counts
from sklearn_choice._data.long import LongLayout
from sklearn_choice._data.spec import Spec, as_list
from sklearn_choice._data.table import Header
from sklearn_choice._data.wide import WideLayout
from sklearn_choice._design.design import Design
from sklearn_choice._design.terms import Coding, Terms
from sklearn_choice._models.base import terms_of_utility
from sklearn_choice._models.fixed_effects.estimator import FixedEffectsLogit
from sklearn_choice._models.fixed_effects.family import FixedEffectsFamily
from sklearn_choice._models.logit.estimator import ConditionalLogitClassifier, LogitClassifier
from sklearn_choice._models.logit.family import LogitFamily
from sklearn_choice._models.mixed.distributions import Distribution
from sklearn_choice._models.mixed.draws import Draws
from sklearn_choice._models.mixed.estimator import MixedLogitClassifier
from sklearn_choice._models.mixed.family import MixedFamily
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.simulation import Sampler
from sklearn_choice._models.mixed.terms import mixed_terms
from sklearn_choice._models.nested.estimator import NestedLogitClassifier
from sklearn_choice._models.nested.family import NestedFamily
from sklearn_choice._models.nested.tree import Tree
from sklearn_choice._results.family import Family
from sklearn_choice._results.results import Results
from sklearn_choice._results.uncertainty import Uncertainty

# Today's summaries derive these notes from the results.
_DERIVED_NOTES = ("Outside (0, 1]", "At the bound of -1 or 1")
_NORMAL_TESTS = (
    "This fit was saved by release 0.1.0, and keeps its normal and chi-squared tests, which reject "
    "too often with few clusters. Refit it to get t and F."
)


class _Stored:
    """The attributes of one of the old inner classes."""


_MODULES: dict[str, dict[str, Any]] = {
    "_engine": {},
    "_engine.estimation": {"Estimate": _Stored},
    "_engine.logit": {"Logit": _Stored},
    "_engine.mixed": {},
    "_engine.mixed.draws": {"Draws": _Stored},
    "_engine.mixed.mixing": {"Mixing": _Stored, "_named": Distribution},
    "_engine.penalty": {"Penalty": _Stored},
    "_estimators": {},
    "_estimators.conditional_logit": {"ConditionalLogitClassifier": ConditionalLogitClassifier},
    "_estimators.fixed_effects_logit": {"FixedEffectsLogit": FixedEffectsLogit},
    "_estimators.logit": {"LogitClassifier": LogitClassifier},
    "_estimators.mixed_logit": {"MixedLogitClassifier": MixedLogitClassifier},
    "_estimators.mixed_summary": {"FittedMixedLogit": _Stored},
    "_estimators.nested_logit": {
        "NestedLogitClassifier": NestedLogitClassifier,
        "_FittedNested": _Stored,
    },
    "_estimators.results": {"Results": _Stored, "Uncertainty": _Stored},
    "_input": {},
    "_input.census": {"Census": _Stored},
    "_input.long": {"LongReader": _Stored},
    "_input.schema": {"Schema": _Stored},
    "_input.spec": {"Spec": _Stored},
    "_input.table": {"Header": _Stored},
    "_input.terms": {"Coding": _Stored, "Terms": _Stored},
    "_input.wide": {"WideReader": _Stored},
}


def register_modules() -> None:
    """Let `pickle.load` and `joblib.load` find the old names."""
    for path, names in _MODULES.items():
        module = sys.modules[f"sklearn_choice.{path}"] = ModuleType(f"sklearn_choice.{path}")
        vars(module).update(names)


def upgrade(state: dict[str, Any]) -> dict[str, Any]:
    """Turn an estimator's stored attributes into today's. New parameters keep their defaults."""
    if "_results" not in state:
        return state
    old = state["_results"]
    design = _design(old.schema, old.census)
    family, parameters = _family(old, design, state)
    notes = [note for note in state["_notes"] if not note.startswith(_DERIVED_NOTES)]
    results = _rebuilt(
        Results,
        old,
        design=design,
        family=family,
        parameters=replace(parameters, l1=old.penalty.l1, l2=old.penalty.l2),
        estimate=_rebuilt(
            Estimate,
            old.estimate,
            information=old.estimate.metric,
            on_bound=np.isin(np.arange(len(parameters)), old.on_bound),
        ),
        uncertainty=_rebuilt(Uncertainty, old.uncertainty),
        warnings=[*notes, _NORMAL_TESTS] if old.uncertainty.n_clusters else notes,
    )
    # The fitted attributes are now properties.
    kept = {name: state[name] for name in state if not name.endswith("_") and name != "_notes"}
    return kept | {"_results": results}


def _rebuilt(cls: Any, old: Any, **changed: Any) -> Any:
    """Make a dataclass from the stored attributes that it still has."""
    kept = {
        field.name: getattr(old, field.name) for field in fields(cls) if field.name in vars(old)
    }
    return cls(**kept | changed)


def _design(schema: Any, census: Any) -> Design:
    reader, spec = schema.reader, _rebuilt(Spec, schema.reader.spec)
    codings = {
        kind: [_rebuilt(Coding, coding) for coding in getattr(schema.terms, kind)]
        for kind in ("generic", "per_case", "per_alternative")
    }
    terms = _rebuilt(Terms, schema.terms, **codings)
    attributes = getattr(reader, "attributes", {})
    absent = {
        stem: {label: ZERO for label in terms.alternatives if label not in columns}
        for stem, columns in attributes.items()
        if stem in reader.features and len(columns) < len(terms.alternatives)
    }
    is_wide = spec.layout == "wide"
    layout = _rebuilt(
        WideLayout if is_wide else LongLayout,
        reader,
        spec=spec,
        header=_rebuilt(Header, reader.header),
        classes=schema.classes,
        inapplicable=absent,
        text=frozenset(coding.feature for coding in terms.codings if coding.levels is not None),
    )
    counts = _rebuilt(
        Counts,
        census,
        dropped=dict(census.dropped),
        chosen=dict(census.chosen),
        ids_from_index=is_wide and spec.case is None,
        labels_from_y=is_wide,
    )
    return Design(layout, terms, counts, unused=schema.unused)


def _family(old: Any, design: Design, state: dict[str, Any]) -> tuple[Family, Parameters]:
    family, utility = old.family, terms_of_utility(design)
    if family is None:
        return FixedEffectsFamily(), utility
    if hasattr(family, "scale_of_nest"):
        labels, scales = design.terms.alternatives or [], old.names[len(utility) :]
        nests = {
            name: [labels[code] for code in np.flatnonzero(family.nest_of_alternative == number)]
            for number, name in enumerate(state["scales_"])
        }
        tree = Tree.of(nests, labels, shared_scale=scales == [("lambda", "")])
        return NestedFamily(tree, family.logit_loss), utility + Parameters.of(scales, Kind.SCALE)
    if hasattr(family, "mixing"):
        mixing = _rebuilt(Mixing, family.mixing)
        mixed = _rebuilt(
            MixedFamily,
            family,
            mixing=mixing,
            draws=_rebuilt(Draws, family.draws),
            logit=LogitFamily(),
            sampler=Sampler(family.draws.n_draws, family.draws.seed),
            random_names=[old.names[term] for term in mixing.random],
            panel=as_list(design.spec.panel),
        )
        return mixed, mixed_terms(mixing, utility)
    return LogitFamily(), utility
