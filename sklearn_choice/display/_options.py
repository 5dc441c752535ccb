"""The keywords of the displays of probabilities. Each display's docstring lists its own."""

from typing import Any, Literal, TypedDict

from sklearn_choice.metrics._arguments import RoleOptions


class PlotOptions(TypedDict, total=False):
    which: Any
    panels: bool | None
    curve_kwargs: dict[str, Any] | list[dict[str, Any]] | None
    # RocDisplay
    thresholds: Any
    plot_chance_level: bool
    # ActualVsPredictedDisplay and ErrorVsPredictedDisplay
    n_bins: int | None
    strategy: Literal["quantile", "uniform"] | None
    bin_edges: Any
    min_count: float
    confidence: float
    n_simulations: int
    random_state: Any
    show_counts: bool
    show_edges: bool
    # TopKDisplay
    max_k: int | None
    null: Literal["constants", "equal"] | None
    # PredictionSuccessDisplay
    kind: Literal["probability", "most_probable"]
    normalize: Literal["observed", "predicted"] | None
    include_values: bool
    colorbar: bool
    im_kw: dict[str, Any] | None


class EstimatorOptions(PlotOptions, RoleOptions, total=False):
    pass


class PredictionOptions(PlotOptions, total=False):
    weight_type: Literal["sampling", "frequency"]
    availability: Any
    on_invalid: Literal["raise", "drop_case", "drop_row"]
