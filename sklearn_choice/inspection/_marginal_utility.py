"""The utility of one more unit of a raw column, through any pipeline and formula.

It is linear in the coefficients. Where the column is one term's own, or known to be
proportional to it, that is all; otherwise it is found cell by cell from the user's rows.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._design.design import Encoded
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._models.base import terms_of_utility
from sklearn_choice._results.family import Family
from sklearn_choice._typing import BoolArray, FloatArray, IntArray, Name, Term
from sklearn_choice._words import feature_name, first_few, term_name
from sklearn_choice.inspection._changes import changed_features, slopes_in
from sklearn_choice.inspection._moves import Move, moves_of
from sklearn_choice.inspection._places import (
    cells_in_use,
    columns_of,
    describes_case,
    split_target,
    with_blanks_as_zero,
)

#: Stands for the offset among the terms. Its coefficient is 1.
OFFSET = -1


@dataclass(frozen=True)
class MarginalUtility:
    """``columns @ coefficients[terms]``, for each cell or for all alike."""

    #: As the user named it.
    name: Term
    #: Positions among the terms of the design.
    terms: IntArray
    #: ``(n_cells, len(terms))``: how far each term's column moves; one row if all cells agree.
    columns: FloatArray
    #: The cells that it applies to; None if it is the same everywhere.
    cells: BoolArray | None = None


def mean_tastes(family: Family, coefficients: FloatArray, terms: IntArray) -> FloatArray:
    """Return the mean coefficients of some terms, among which may be the `OFFSET`."""
    return np.append(family.mean_coefficients(coefficients), 1.0)[terms]


def personal_tastes(
    family: Family, coefficients: FloatArray, terms: IntArray, n_points: int
) -> tuple[FloatArray, FloatArray]:
    """Return the coefficients of some terms for each kind of person, and the shares of those."""
    drawn, shares = family.tastes(coefficients, n_points)
    persons = np.tile(mean_tastes(family, coefficients, terms), (len(drawn), 1))
    own, random = np.nonzero(terms[:, None] == family.random_terms)
    persons[:, own] = drawn[:, random]
    return persons, np.full(len(drawn), 1 / len(drawn)) if shares is None else shares


def utility_of_price(sample: ModelOnData, price: Any, tolerated: float = 0.0) -> MarginalUtility:
    """Find the marginal utility of the price; only a `tolerated` share may be positive."""
    money, *others = marginal_utilities(sample, price)
    if others:
        raise ValueError(f"price= needs a column of numbers, but {price!r} holds levels.")
    means = mean_tastes(sample.results.family, sample.results.coefficients, money.terms)
    columns = money.columns if money.cells is None else money.columns[money.cells]
    if (is_liked := columns @ means > 0).mean() > tolerated:
        where = "" if is_liked.all() else f" for {is_liked.mean():.1%} of the alternatives in X"
        raise ValueError(
            f"The marginal utility of {term_name(money.name)!r} is above zero{where}, so people do "
            "not treat it as a price, and it cannot turn utility into money. If it is a gain, such "
            "as a wage, fit the model with its negative."
        )
    return money


def marginal_utilities(sample: ModelOnData, target: Any) -> list[MarginalUtility]:
    """Value a raw column, a step's column or a term; a text column has a value per level."""
    if found := _of_terms(sample, target):
        return found
    feature, label = split_target(target)
    if sample.X is None:
        raise ValueError(
            f"The value of {feature!r} may differ between cases, because it is not known to enter "
            "utility as one term in proportion to it. Pass the data as X=, for the mean over its "
            "cases; by= then gives each segment's."
        )
    stage, column = _stage_with(sample, feature)
    if stage is not sample and (found := _of_terms(stage, target)):
        return found
    found = _of_rows(stage, column, label)
    named = [utility for utility in found if column == feature or utility.name[0] == feature]
    if not named:
        raise ValueError(f"Name one of {first_few(u.name[0] for u in found)}; got {feature!r}.")
    return named


def _of_terms(sample: ModelOnData, target: Any) -> list[MarginalUtility] | None:
    """Find the terms whose coefficients are the answer, but for a change of units, if any are."""
    (name, label), design = split_target(target), sample.design
    name, table = feature_name(name), terms_of_utility(design)
    features = {feature_name(feature): feature for feature in design.layout.features}
    column = name if name in features else name.partition("=")[0]
    if (found := _proportional_to(sample, column, features.get(column))) is None:
        return None
    feature, factor = found
    if feature is not None and not design.is_plain(feature):
        return None

    own = name if feature is None else feature_name(feature) + name.removeprefix(column)
    key = own if label == "" else (own, label)
    if not table.find(key):
        if sample.results.parameters.find(key):
            raise ValueError(f"{target!r} is a scale or a spread, not the coefficient of a column.")
        if sample.X is not None and (columns_of(sample, name) or sample.steps):
            return None  # the rows may still give it a value
    places = table.positions(key)
    if label == "" and len({table.names[place][1] for place in places}) > 1:
        if sample.X is not None and feature is not None and feature not in design.case_level:
            return None
        table.position(key)  # refuses, and asks for one alternative
    _refuse_moved_constant(sample, target, places)
    return [
        MarginalUtility(
            (name + table.names[place][0].removeprefix(own), table.names[place][1]),
            np.array([place]),
            np.array([[factor]]),
        )
        for place in places
    ]


def _proportional_to(sample: ModelOnData, column: str, feature: Name) -> tuple[Name, float] | None:
    """Find the one feature that the steps make of a column, and its slope; None if unknown.

    `feature` is the estimator's own of that name, if it has one.
    """
    layout = sample.design.layout
    names = {column, *map(feature_name, layout.attributes.get(feature, {}).values())}
    slopes = slopes_in(sample, names, layout.columns_read)
    if not slopes:
        # A feature that no step hands on lies in the index, which any step may have read.
        return None if sample.steps and feature is not None else (feature, 1.0)
    (made, slope), *others = {(layout.columns_read[own], slope) for own, slope in slopes.items()}
    return None if others or made is None or not np.isfinite(slope) else (made, slope)


def _refuse_moved_constant(sample: ModelOnData, target: Any, places: list[int]) -> None:
    terms = sample.design.terms
    columns = [coding.feature for coding in (*terms.per_case, *terms.per_alternative)]
    if sample.steps and places[0] < terms.n_constants and columns:
        raise ValueError(
            f"A constant holds where {first_few(columns)} is zero, and a pipeline may move that "
            f"zero, so {target!r} has no value in the raw units. Fit the model without the "
            "pipeline, or value an alternative with consumer_surplus and Scenario(remove=...)."
        )


def _stage_with(sample: ModelOnData, name: Name) -> tuple[ModelOnData, Name]:
    """Skip the steps before a column exists; ``"seat=soft"`` leads to the column ``seat``."""
    stage = sample
    while True:
        for column in (name, str(name).partition("=")[0]):
            if columns_of(stage, column):
                return stage, column
        if not stage.steps:
            sample.table.require([name], "features")
        stage = stage.after_first_step()


def _of_rows(sample: ModelOnData, feature: Name, label: Any) -> list[MarginalUtility]:
    """Move the raw column, and see how each cell's columns follow."""
    of_case, terms = describes_case(sample, feature), sample.design.terms
    others = [name for name in terms.alternatives or () if name != terms.base]
    if label == "" and len(others) == 1 and not (terms.generic or terms.per_alternative):
        label = others[0]  # a binary logit has one utility
    if of_case and label == "":
        raise ValueError(
            f"{feature!r} describes the whole case, so it has a value only for an alternative. "
            f"Name one, as in ({feature!r}, label)."
        )
    target = feature if of_case or label == "" else (feature, label)
    sample = with_blanks_as_zero(sample, [target])
    # Without labels, the changes take as many passes as a case has alternatives.
    labels = None if label == "" else [label]
    moves: dict[str, list[Move]] = defaultdict(list)
    for move in moves_of(sample, target, labels, None):
        moves[move.name].append(move)
    return [_of_moves(sample, (name, label), own) for name, own in moves.items()]


def _of_moves(sample: ModelOnData, name: Term, moves: list[Move]) -> MarginalUtility:
    choices = sample.choices
    columns: dict[int, FloatArray] = defaultdict(lambda: np.zeros(choices.grid))
    applies = np.zeros(choices.grid, dtype=bool)
    for move in moves:
        for place in move.places:
            # A column of the whole case moves in all cells, but only one alternative is meant.
            label = place.alternative if name[1] == "" else name[1]
            cells = cells_in_use(sample, label) & place.rows[:, None]
            low, high, factor = move.ends(sample, place)
            per_unit = np.zeros((len(cells), 1))
            per_unit[place.rows, 0] = factor
            before, after = (sample.with_values((place, values)) for values in (low, high))
            for term, change in _differences(before, after).items():
                if move.alternative != "" and sample.steps:
                    change -= _mean_of_rivals(sample, change, cells)
                columns[term][cells] = (change * per_unit)[cells]
            applies |= cells
    terms = list(columns) or [OFFSET]
    stacked = np.column_stack([columns[term].ravel() for term in terms])
    return MarginalUtility(name, np.array(terms), stacked, applies.ravel())


def _differences(before: ModelOnData, after: ModelOnData) -> dict[int, FloatArray]:
    """Return how the offset and each term's column differ between two versions of the data."""
    design, features = before.design, changed_features(before, after)
    terms = [t for f in features for t in ([OFFSET] if f is None else design.terms_of(f))]
    old, new = (end.read(relative=False, keep=True) for end in (before, after))
    return {int(term): _column(new, term) - _column(old, term) for term in sorted(terms)}


def _column(data: Encoded, term: int) -> FloatArray:
    unit = np.eye(1, len(data.design.terms), term)[0]

    def of_block(block: Block) -> FloatArray:
        return block.utility(0 * unit) if term == OFFSET else block.product(unit)

    return np.nan_to_num(data.by_cell(of_block, unavailable=0.0)).reshape(data.choices.grid)


def _mean_of_rivals(sample: ModelOnData, change: FloatArray, cells: BoolArray) -> FloatArray:
    """Average a change over the other cells of each row's case.

    Only differences in utility count, and a step may compare a row with the rest of its case.
    """
    rivals, case = cells_in_use(sample) & ~cells, sample.rows.case + 1
    totals, counts = (np.bincount(case, part.sum(axis=1)) for part in (change * rivals, rivals))
    return (totals / np.maximum(counts, 1))[case, None]
