"""Which coefficients a model has, and the columns behind them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sklearn_choice._data.labels import in_order, positions_in, refuse_lookalikes
from sklearn_choice._data.spec import Spec
from sklearn_choice._design.facts import Facts
from sklearn_choice._typing import BoolArray, FloatArray, IntArray, Name, Term
from sklearn_choice._words import first_few

CONSTANT = "const"
MAX_TERMS = 5000


@dataclass(frozen=True)
class Coding:
    """How a feature becomes numeric columns."""

    feature: Name
    #: Each level but the first gets a dummy column; None for a numeric feature.
    levels: list[Any] | None = None
    #: Subtracted from the numbers, and made up for in the constants.
    centre: float = 0.0
    #: For a wide attribute, a centre per alternative instead.
    centres: FloatArray | None = None
    #: Whether the feature cannot move any choice, so that its columns are left at zero.
    void: bool = False

    @property
    def width(self) -> int:
        return 1 if self.levels is None else max(len(self.levels) - 1, 0)

    @property
    def names(self) -> list[str]:
        name = feature_name(self.feature)
        return [name] if self.levels is None else [f"{name}={level}" for level in self.levels[1:]]


@dataclass(frozen=True)
class Terms:
    """The terms of a model: constants first, then the features in order.

    The engine's *parameters* are the coefficients of the centred columns. They differ
    from the user's *coefficients* in the constants alone.
    """

    names: list[Term]
    #: The feature behind each term; None for a constant.
    features: list[Name]
    alternatives: list[Any] | None
    base: Any
    n_constants: int
    generic: list[Coding]
    per_case: list[Coding]
    per_alternative: list[Coding]
    #: The term of each generic column.
    generic_terms: IntArray
    #: The term of each alternative for the constant, if there is one, and for each
    #: column of `per_case` and `per_alternative`; -1 for none.
    specific_terms: IntArray

    def __len__(self) -> int:
        return len(self.names)

    @property
    def codings(self) -> list[Coding]:
        return [*self.generic, *self.per_case, *self.per_alternative]

    @property
    def is_slope(self) -> BoolArray:
        return np.arange(len(self)) >= self.n_constants

    @cached_property
    def shift(self) -> FloatArray:
        """``(n_constants, n_terms)``: what each slope adds to a constant through centring."""
        if not self.n_constants:
            return np.zeros((0, len(self)))
        n_alternatives = len(self.specific_terms)
        generic = np.broadcast_to(self.generic_terms, (n_alternatives, len(self.generic_terms)))
        terms = np.hstack([generic, self.specific_terms[:, 1:]])
        columns = [coding for coding in self.codings for _ in range(coding.width)]
        shift = np.zeros((n_alternatives, len(self) + 1))
        for own, coding in zip(terms.T, columns, strict=True):
            shift[np.arange(n_alternatives), own] = (
                coding.centre if coding.centres is None else coding.centres
            )
        has_constant = self.specific_terms[:, 0] >= 0
        return (shift[has_constant] - shift[~has_constant])[:, :-1]

    def to_coefficients(self, params: FloatArray) -> FloatArray:
        """Convert along the first axis, which may end with a family's extra parameters."""
        result = params.copy()
        result[: self.n_constants] -= self.shift @ params[: len(self)]
        return result

    def with_zero_constants(self, params: FloatArray, absent: BoolArray) -> FloatArray:
        """Give the marked constants, which no case depends on, the coefficient 0."""
        n_constants, result = self.n_constants, params.copy()
        result[:n_constants] = np.where(
            absent[:n_constants], self.shift @ params[: len(self)], params[:n_constants]
        )
        return result

    def to_params(self, coefficients: FloatArray) -> FloatArray:
        """Undo `to_coefficients`."""
        result = coefficients.copy()
        result[: self.n_constants] += self.shift @ coefficients[: len(self)]
        return result


def feature_name(feature: Name) -> str:
    """Name a column as tables do; scikit-learn calls an array's columns x0, x1, ..."""
    return f"x{feature}" if isinstance(feature, int | np.integer) else str(feature)


def choose_terms(
    spec: Spec, features: list[Name], facts: Facts, *, uncentred: frozenset[Name] = frozenset()
) -> Terms:
    """Give each feature its terms."""
    alternatives, base = _alternatives_and_base(spec, facts)
    others = [label for label in alternatives or () if label != base]
    constants = others if spec.fit_intercept else []
    kinds, owners, codings = {}, {}, []
    for feature in features:
        kinds[feature], owners[feature] = _kind_and_owners(
            spec, feature, facts, alternatives, others
        )
        centred = bool(constants) and feature not in uncentred
        codings.append(
            _coding(feature, facts, generic=kinds[feature] == "generic", centred=centred)
        )
    _refuse_too_many(
        spec, len(constants), {c.feature: c.width * len(owners[c.feature]) for c in codings}
    )

    names: list[Term] = [(CONSTANT, label) for label in constants]
    sources: list[Name] = [None] * len(names)
    places: dict[str, list[Any]] = {"generic": [], "per_case": [], "per_alternative": []}
    if constants:
        places["per_case"].append(positions_in(constants, alternatives or []))
    for coding in codings:
        kind, labels = kinds[coding.feature], owners[coding.feature]
        own = None if kind == "generic" else positions_in(labels, alternatives or [])
        for name in coding.names:
            places[kind].append(
                len(names) if own is None else np.where(own < 0, -1, own + len(names))
            )
            name = (
                f"{name} (column)" if name == CONSTANT and constants and own is not None else name
            )
            names += [(name, label) for label in labels]
            sources += [coding.feature] * len(labels)

    specific = [*places["per_case"], *places["per_alternative"]]
    generic, per_case, per_alternative = (
        [c for c in codings if kinds[c.feature] == kind] for kind in places
    )
    return Terms(
        names=names,
        features=sources,
        alternatives=alternatives,
        base=base,
        n_constants=len(constants),
        generic=generic,
        per_case=per_case,
        per_alternative=per_alternative,
        generic_terms=np.array(places["generic"], dtype=np.intp),
        specific_terms=np.array(specific, dtype=np.intp)
        .reshape(len(specific), len(alternatives or ()))
        .T,
    )


def _coding(feature: Name, facts: Facts, *, generic: bool, centred: bool) -> Coding:
    levels = None
    if feature in facts.levels:
        levels = facts.levels[feature].from_first_present()
        refuse_lookalikes(in_order(facts.levels[feature].present), repr(feature))
    if generic and feature not in facts.varying:
        return Coding(feature, levels, void=True)
    centre = facts.centres.get(feature, 0.0) if centred else 0.0
    if isinstance(centre, np.ndarray):
        return Coding(feature, centres=centre)
    return Coding(feature, levels, centre)


def _alternatives_and_base(spec: Spec, facts: Facts) -> tuple[list[Any] | None, Any]:
    found, base = facts.alternatives, spec.base_alternative
    if found is None:
        if base is not None or spec.listed_case_specific or spec.listed_alternative_specific:
            raise ValueError(
                "base_alternative, case_specific and alternative_specific need labelled "
                "alternatives: name their column with alternative=, or pass alternatives=."
            )
        return None, None
    alternatives = in_order(found.present) if spec.layout == "wide" else found.ordered()
    refuse_lookalikes(found.present, "the alternatives")
    if base is None:
        return alternatives, found.from_first_present()[0]
    _require_alternatives([base], in_order(found.present), "base_alternative")
    return alternatives, alternatives[alternatives.index(base)]


def _kind_and_owners(
    spec: Spec, feature: Name, facts: Facts, alternatives: list[Any] | None, others: list[Any]
) -> tuple[str, list[Any]]:
    """Say how a feature is stored, and which alternatives get a term for it."""
    case_specific, alternative_specific = (
        spec.listed_case_specific,
        spec.listed_alternative_specific,
    )
    if alternatives is None:
        return "generic", [""]
    if feature in case_specific and feature in alternative_specific:
        raise ValueError(
            f"{feature!r} is in both case_specific and alternative_specific; choose one."
        )
    if feature in alternative_specific:
        kind, role = "per_alternative", "alternative_specific"
        subset = alternative_specific[feature]
        subset = (facts.offered_by[feature] or alternatives) if subset is None else subset
    elif feature in case_specific or (
        feature not in facts.varying and (spec.auto_case_specific or spec.layout == "wide")
    ):
        kind, role = "per_case", "case_specific"
        subset = case_specific.get(feature)
        subset = others if subset is None else subset
    else:
        return "generic", [""]
    _require_alternatives(subset, alternatives, role)
    wanted = set(subset)
    return kind, [label for label in alternatives if label in wanted]


def _require_alternatives(labels: list[Any], alternatives: list[Any], role: str) -> None:
    known = set(alternatives)
    if unknown := [label for label in labels if label not in known]:
        raise ValueError(
            f"{role}= names {first_few(unknown)}, but the alternatives are "
            f"{first_few(alternatives, 10)}."
        )


def _refuse_too_many(spec: Spec, n_constants: int, counts: dict[Name, int]) -> None:
    total = n_constants + sum(counts.values())
    if total <= MAX_TERMS:
        return
    largest = max(counts, key=counts.__getitem__, default=None)
    if largest is None or n_constants >= min(counts[largest], MAX_TERMS):
        where = "y" if spec.layout == "wide" else spec.alternative or "alternatives"
        cause = (
            f"{where!r} has {n_constants + 1:,} labels. If it is an id, do not use it as the "
            "alternative"
        )
    else:
        cause = (
            f"{largest!r} has {counts[largest]:,} of them. If it is an id, leave it out with "
            "features="
        )
    raise ValueError(
        f"The model would have {total:,} terms, above the limit of {MAX_TERMS:,}: {cause}."
    )
