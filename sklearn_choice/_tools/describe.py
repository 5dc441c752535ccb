"""Choice sets, choices and invalid cases, before any fit."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.labels import tally
from sklearn_choice._data.problems import NO_CHOSEN_ADVICE, Problem
from sklearn_choice._data.read import read_choices
from sklearn_choice._data.spec import Metadata, Spec
from sklearn_choice._data.table import Table
from sklearn_choice._data.wide import with_more_classes
from sklearn_choice._results.report import Report, Section, number
from sklearn_choice._tools.cells import attribute_ranges, check_features, offered_cells, refusals
from sklearn_choice._typing import Data, IntArray, Name
from sklearn_choice._words import first_few, term_name

_MAX_SETS = 10
_MAX_ROWS = 30
_NO_CHOICE = (
    "If some visits end without a choice, give them a row with add_outside_option. If the rows "
    "were split or sampled one by one, use CaseKFold or case_train_test_split, which keep cases "
    "whole."
)
_OVERLAP = "A case counts under each of its reasons here, and under the first in a fit's summary."


class ChoiceDescription(Report):
    """What `describe_choices` found. Print it, or read its tables.

    Attributes
    ----------
    n_cases, n_valid : int
        All cases, and those that are valid, have weight and offer a choice.
    set_sizes : DataFrame
        ``cases`` and their ``share``, by the number of available alternatives.
    choice_sets : DataFrame or None
        The same by tuple of labels, the commonest first; None without labels.
    alternatives : DataFrame or None
        How often each label is ``offered``. With y also how often it is ``chosen``, its
        ``share`` of the choices, its ``share_when_offered`` among the cases that made one,
        and any ``weighted_share``.
    attributes : DataFrame
        The ``min``, ``max`` and ``share_zero`` of each numeric attribute, by alternative.
        Blanks count as 0 where they are all that an alternative has.
    invalid : DataFrame
        A row for each case and ``reason``, indexed by the case id.
    rows_without_id : ndarray
        The positions of the rows that belong to no case.
    """

    def __init__(self, data: ChoiceData) -> None:
        cells, attributes = offered_cells(data), check_features(data)
        sizes, problems = data.sizes(data.live), data.problems
        of_cases = [problem for problem in problems if problem.unit == "case"]
        numbers = _joined(of_cases)
        reasons = np.repeat([p.reason for p in of_cases], [len(p.numbers) for p in of_cases])
        order = np.argsort(numbers, kind="stable")
        valid = np.bincount(numbers, minlength=len(sizes)) == 0
        real = True if data.empty is None else data.cases.having(~data.empty)

        self.n_cases = int(np.count_nonzero(np.broadcast_to(real, len(sizes))))
        self.n_valid = int(np.count_nonzero(valid & (sizes > 1)))
        self.invalid = pd.DataFrame({"reason": reasons[order]}, data.ids[numbers[order]], dtype=str)
        self.rows_without_id = _joined([p for p in data.problems if p.unit == "row"])
        distinct, counts = np.unique(sizes[sizes > 0], return_counts=True)
        self.set_sizes = _frequencies(counts, pd.Index(distinct, name="size"))
        counted = data.spec.outcome == "count"
        self.alternatives = (
            None if data.alternatives is None else _alternatives(cells, counted=counted)
        )
        self._sets = None if data.alternatives is None else _ChoiceSetCounts(cells)
        self.attributes = attribute_ranges(data, cells, attributes)

        sample = {
            "All": self.n_cases,
            "Usable": self.n_valid,
            "Invalid": np.count_nonzero(~valid),
            "Only one alternative": np.count_nonzero(valid & (sizes == 1)),
            "Zero weight or no alternative": np.count_nonzero(valid & real & (sizes == 0)),
        }
        rows = [
            [name, f"{n:,}"] for name, n in sample.items() if n or name in ("Usable", "Invalid")
        ]
        sections = [Section(["Cases", ""], rows), *self._count_sections(), _problems(data)]
        advice = dict.fromkeys(
            _NO_CHOICE if problem.advice == NO_CHOSEN_ADVICE else problem.advice
            for problem in data.problems
        )
        # An alternative that is never the best may still beat others.
        plain = counted or data.spec.outcome == "choice"
        overlap = [] if self.invalid.index.is_unique else [_OVERLAP]
        notes = [*overlap, *refusals(data), *advice, *(self._unchosen() if plain else ())]
        super().__init__("Choice data", sections, notes)

    @cached_property
    def choice_sets(self) -> pd.DataFrame | None:
        return None if self._sets is None else self._sets.table()

    def _count_sections(self) -> list[Section]:
        sections = [_section("Set size", self.set_sizes, len(self.set_sizes))]
        if self._sets is not None and self.alternatives is not None:
            common = self._sets.table(_MAX_SETS)
            common.index = [first_few(labels, 8, quote=False) for labels in common.index]
            sections += [
                _section("Choice set", common, len(self._sets)),
                _section("Alternative", self.alternatives, len(self.alternatives)),
            ]
        ranges = self.attributes.set_axis(
            [term_name((str(name), label)) for name, label in self.attributes.index]
        )
        return [*sections, _section("Attribute", ranges, len(ranges))]

    def _unchosen(self) -> list[str]:
        """Name the alternatives whose constants would have no finite estimate."""
        table = self.alternatives
        if table is None or "chosen" not in table:
            return []
        rates = {"Never chosen": 0, "Always chosen where offered": 1}
        found = {words: table.index[table["share_when_offered"] == r] for words, r in rates.items()}
        return [
            f"{words}: {first_few(labels.tolist())}. No finite constant fits that: drop such an "
            "alternative, or merge it with another."
            for words, labels in found.items()
            if len(labels)
        ]


def describe_choices(
    X: Data,
    y: Data = None,
    *,
    case: Any = None,
    alternative: Name = None,
    features: Any = None,
    case_specific: Any = "auto",
    availability: Any = None,
    offset: Any = None,
    weight: Name = None,
    cluster: Any = None,
    layout: str = "long",
    attributes: Any = None,
    classes: Any = None,
    outcome: str = "choice",
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> ChoiceDescription:
    """Count choice sets and choices, and list the cases that a fit would refuse.

    It tells what Stata's ``cmchoiceset``, ``cmtab`` and ``cmsample`` do. Invalid cases
    raise nothing, and they count in the tables; cases of zero weight do not.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
    y : array-like of shape (n_rows,), optional
    case, alternative, features, case_specific, availability, offset, weight, cluster
        As in `ConditionalLogitClassifier`.
    layout, attributes, classes, outcome
        Likewise. Of a ranking, or of a best and a worst, the tables count the best.
    groups, alternatives, sample_weight
        As in its ``fit``. For wide data, `alternatives` lists labels to add to those in
        the names of the columns, or without attributes in y.

    Returns
    -------
    ChoiceDescription
        A printable report with the DataFrames ``set_sizes``, ``choice_sets``,
        ``alternatives``, ``attributes`` and ``invalid``.

    Examples
    --------
    >>> from sklearn_choice import describe_choices
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> found = describe_choices(X[1:], y[1:], case="traveller", alternative="mode")
    >>> found.set_sizes["cases"].to_dict()
    {3: 1, 4: 209}
    """
    spec = Spec(
        layout=layout,
        case=case,
        alternative=alternative,
        features=features,
        attributes=attributes,
        classes=classes,
        outcome=outcome,
        case_specific=case_specific,
        availability=availability,
        offset=offset,
        weight=weight,
        cluster=cluster,
    )
    if case is None and groups is None:
        spec.require_rows_as_cases(
            "describe_choices needs to know which rows form a case. Name their column, as in "
            "case='case_id', or pass groups=. For one row per case, set layout='wide'."
        )
    table, metadata = Table(X), Metadata(groups, alternatives, sample_weight)
    spec = with_more_classes(spec, table, y, alternatives)
    return ChoiceDescription(read_choices(spec, table, y, metadata, weighted=True, settle=False))


class _ChoiceSetCounts:
    """The distinct choice sets, commonest first. There may be as many as cases."""

    def __init__(self, cells: pd.DataFrame) -> None:
        known = cells[cells["alternative"].notna()]
        labels = known["alternative"].array
        self._labels = labels.categories.to_numpy(dtype=object)
        shape = (cells["case"].to_numpy().max(initial=0) + 1, len(self._labels))
        marks = np.ones(len(known), dtype=bool)
        offered = sparse.csr_array((marks, (known["case"], labels.codes)), shape=shape)
        offered = offered[np.flatnonzero(np.diff(offered.indptr))]
        # A sum of 64-bit hashes identifies a set of any size.
        hashes = offered @ pd.util.hash_array(np.arange(1, shape[1] + 1))
        _, first, counts = np.unique(hashes, return_index=True, return_counts=True)
        order = np.lexsort([first, -counts])
        self._offered, self._counts = offered[first[order]], counts[order]

    def __len__(self) -> int:
        return len(self._counts)

    def table(self, limit: int | None = None) -> pd.DataFrame:
        offered = self._offered[:limit]
        sets = np.split(self._labels[offered.indices], offered.indptr[1:])[:-1]
        index = pd.Index(map(tuple, sets), name="choice_set", tupleize_cols=False)
        return _frequencies(self._counts, pd.RangeIndex(len(self)))[:limit].set_axis(index)


def _joined(problems: list[Problem]) -> IntArray:
    return np.concatenate([np.empty(0, dtype=np.intp), *(p.numbers for p in problems)])


def _frequencies(counts: IntArray, index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame({"cases": counts, "share": counts / max(counts.sum(), 1)}, index)


def _alternatives(cells: pd.DataFrame, *, counted: bool) -> pd.DataFrame:
    labels = cells["alternative"].array
    table = pd.DataFrame(index=labels.categories.rename("alternative"))

    def total(weights: Any) -> Any:
        return tally(labels.codes, len(table), weights)

    table["offered"] = total(None)
    if "chosen" in cells:
        table["chosen"] = total(cells["chosen"]).astype(int)
        table["share"] = table["chosen"] / table["chosen"].sum()
        n_choices = np.bincount(cells["case"], cells["chosen"])
        n_choices = n_choices if counted else np.minimum(n_choices, 1)
        table["share_when_offered"] = table["chosen"] / total(n_choices[cells["case"]])
        if "weight" in cells:
            table["weighted_share"] = total(cells["chosen"] * cells["weight"])
            table["weighted_share"] /= table["weighted_share"].sum()
    return table


def _section(title: str, table: pd.DataFrame, n_rows: int) -> Section:
    """Set the first rows of a table that has `n_rows` in all."""
    rows = [
        [
            str(label),
            *(number(value) if isinstance(value, float) else f"{value:,}" for value in row),
        ]
        for label, *row in table.iloc[:_MAX_ROWS].itertuples()
    ]
    if n_rows > len(rows):
        rows.append([f"... and {n_rows - len(rows):,} more", *[""] * table.shape[1]])
    return Section([title, *(name.replace("_", " ").capitalize() for name in table)], rows)


def _problems(data: ChoiceData) -> Section:
    def first(problem: Problem) -> str:
        if problem.unit == "row":
            return f"rows {first_few(problem.numbers[:4].tolist(), 3)}"
        return first_few(data.ids[problem.numbers[:4]].tolist(), 3)

    rows = [[p.reason, first(p), f"{len(p.numbers):,}"] for p in data.problems]
    return Section(["Invalid because of", "First ids", "Count"], rows, n_labels=2)
