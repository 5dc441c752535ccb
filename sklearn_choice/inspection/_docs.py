"""The documentation of the parameters and tables that the functions share."""

from sklearn_choice._docstrings import documenter

documented = documenter("""
model : fitted estimator
    A classifier of this package, or a pipeline, search or `FrozenEstimator` around one.
X : DataFrame, array or sparse matrix
    The raw data to average over, as `predict_proba` takes it.
scenario : dict, Scenario or data, optional
    The changes, as `Scenario` describes them, or a changed copy of X.
over : dict, optional
    A grid for the scenario: ``{column: values}`` or ``{(column, alternative): values}``.
    Several keys give every combination. In place of the values, a dict maps labels to
    changes of any kind. The baseline stays as it is.
feature : column, (column, alternative), or a list of them
    A raw column, or a wide attribute's stem. A column that varies within cases changes
    for one alternative at a time; any other changes for the whole case.
at : {"average", "means"}, default="average"
    Average over the cases, or take one case in which each alternative has its own means.
price : term
    The term that is in money, such as ``"cost"``. Its coefficient must not be random.
by : column, list of columns, or array-like of shape (n_rows,), optional
    Subgroups of the cases, which become the first levels of the index.
confidence : float, default=0.95
    The level of the intervals.
groups, alternatives, sample_weight : array-like of shape (n_rows,), optional
    As for `fit`. The model's `weight` column counts if X has it.
effects : DataFrame
    Indexed by the subgroups, ``feature``, ``changed_alternative`` ("" if the whole case
    changes) and ``alternative``, whose probability responds. Without labels, ``"each"``
    alternative changes in turn, and the rows are its ``"own"`` response and that of the
    ``"others"``. The columns are as in `predicted_shares`.
""")
