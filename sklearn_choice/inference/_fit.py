"""A fitted model as a test sees it: under a name, with its columns' own names."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sklearn_choice._design.terms import feature_name
from sklearn_choice._evaluate.composite import Composite, results_of, unwrap
from sklearn_choice._results.results import Results
from sklearn_choice._typing import Name, Term


@dataclass(frozen=True)
class Fit:
    """One of this package's models, however it is wrapped."""

    #: Stands in a message, such as "the full model".
    name: str
    composite: Composite
    results: Results

    @classmethod
    def of(cls, model: Any, name: str, purpose: str) -> "Fit":
        """Look through pipelines and searches; `purpose` names the caller in errors."""
        return cls(name, unwrap(model), results_of(model, purpose))

    @property
    def has_names(self) -> bool:
        """Whether the columns are known by name, so that two models' terms can be matched."""
        return bool(self._column_names)

    def column_name(self, feature: Name) -> str:
        """Name a feature as the user knows it, also where a pipeline handed on an array."""
        name = self._column_names.get(feature, feature_name(feature))
        return name.removeprefix("remainder__")

    @cached_property
    def term_names(self) -> list[Term]:
        """The names of the terms, with `column_name` for each feature."""
        names = list(self.results.names)
        for place, feature in enumerate(self.results.design.terms.features):
            if feature is not None:
                level = names[place][0].removeprefix(feature_name(feature))
                names[place] = (self.column_name(feature) + level, names[place][1])
        return names

    @property
    def stopped_short(self) -> bool:
        """Whether the fit is no maximum; under separation it is as near as one gets."""
        return not (self.results.estimate.converged or self.results.separated.any())

    @cached_property
    def _column_names(self) -> dict[Name, str]:
        header = self.results.design.reader.header
        if any(isinstance(name, str) for name in header.names):
            return {name: feature_name(name) for name in header.names}
        transformers = self.composite.transformers
        names = getattr(transformers[0], "feature_names_in_", None) if transformers else None
        if names is None:
            return {}
        try:
            for transformer in transformers:
                names = transformer.get_feature_names_out(names)
        except AttributeError:
            return {}
        return dict(zip(header.names, map(str, names), strict=False))
