"""The one way from X and y to checked choice sets."""

import numpy as np

from sklearn_choice._data.checks import check
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.layout import Layout
from sklearn_choice._data.long import LongLayout
from sklearn_choice._data.outcomes import refuse_ranks_from_zero
from sklearn_choice._data.settle import no_cases_error, settle_problems
from sklearn_choice._data.spec import NO_METADATA, Metadata, Spec
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import read_numbers
from sklearn_choice._data.wide import WideLayout
from sklearn_choice._typing import Data, FloatArray

_LAYOUTS: dict[str, type[Layout]] = {"long": LongLayout, "wide": WideLayout}
# A prediction does without the columns of these roles.
_NEEDED_TO_SCORE = ["weight", "panel"]
_NEEDED_TO_FIT = [*_NEEDED_TO_SCORE, "cluster"]


def read_choices(
    known: Spec | Layout,
    X: Data,
    y: Data = None,
    metadata: Metadata = NO_METADATA,
    *,
    weighted: bool = False,
    settle: bool = True,
) -> ChoiceData:
    """Read and check data of either layout.

    Parameters
    ----------
    known : Spec or Layout
        What the user said, or what an earlier reading made of it.
    X : frame, array, sparse matrix or Table
    y : array-like, optional
    metadata : Metadata
    weighted : bool, default=False
        Let the weights count without y.
    settle : bool, default=True
        Refuse or drop the problems, as `on_invalid` says, and lay out the `sets`.
        Otherwise the problems are only listed.
    """
    first = isinstance(known, Spec)
    table = X if isinstance(X, Table) else Table(X, getattr(known, "header", None))
    if isinstance(known, Spec):
        known = _LAYOUTS[known.layout](spec=known, header=table.header)
    spec, weighted = known.spec, weighted or y is not None
    required = _NEEDED_TO_FIT if known.text is None else [] if y is None else _NEEDED_TO_SCORE

    weight = None
    if "weight" in required or metadata.sample_weight is not None or spec.weight in table:
        weight = read_weight(spec, table, metadata)
    counted = None if weight is None or not weighted or weight.all() else weight != 0
    data = known.locate(table, y, metadata, counted, first=first)
    check(data, weight, required, weighted=weighted, first=first)
    if first:
        refuse_ranks_from_zero(data, y)
    if settle:
        settle_problems(data)
        if y is not None and not data.sets:
            raise no_cases_error(spec, data.dropped)
    return data


def read_weight(spec: Spec, table: Table, metadata: Metadata) -> FloatArray | None:
    """Read each row's weight, if there is any."""
    given = metadata.sample_weight
    if given is None and spec.weight is None:
        return None
    if given is None:
        series = table.column(spec.weight, "weight")
    elif spec.weight is None:
        given = np.full(table.n_rows, given) if np.isscalar(given) else given
        series = table.beside(given, "sample_weight")
    else:
        raise ValueError(
            f"Both weight={spec.weight!r} and sample_weight were given. Use one of them; "
            "to combine two weights, multiply them into one column."
        )
    name = "sample_weight" if spec.weight is None else spec.weight
    return read_numbers(series, f"The weight {name!r}").astype(float, copy=False)
