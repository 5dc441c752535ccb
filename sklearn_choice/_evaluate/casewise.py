"""Data read for work on single cases, which needs a column for every term."""

from sklearn_choice._core.block import cases_per_block
from sklearn_choice._core.deletion.leverage import Weighting
from sklearn_choice._data.spec import Metadata
from sklearn_choice._design.design import Encoded
from sklearn_choice._results.results import Results
from sklearn_choice._typing import Data


def read_casewise(results: Results, X: Data, y: Data, metadata: Metadata) -> Encoded:
    """Read data into blocks that stay small even when they are made dense."""
    choices, terms = results.design.observe(X, y, metadata), results.design.terms
    choices.sets = [
        part
        for sets in choices.sets
        for part in sets.split(cases_per_block(sets.n_slots * max(len(terms), 1), len(terms)))
    ]
    return results.design.encode(choices, keep=y is not None)


def weighting_of(results: Results) -> Weighting:
    """Return how the fit counted its weights."""
    return Weighting(results.counts.total_weight / results.n_cases, results.frequency_weights)
