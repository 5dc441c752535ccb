"""The figure around several panels: its grid, its axis labels and its legend."""

import math
from typing import Any

# These labels let a later call recognise what an earlier one made.
_GRID, _MODELS = "panels by alternative", "names of the models"


def new_grid(n_panels: int) -> list[Any]:
    """Lay out a grid by hand: matplotlib's layout engines take seconds for dozens of panels."""
    import matplotlib.pyplot as plt

    n_columns = n_panels if n_panels <= 3 else math.ceil(math.sqrt(n_panels))
    n_rows = math.ceil(n_panels / n_columns)
    side, gap = 2.2 if n_panels <= 9 else 1.35, 0.5
    left, right, bottom, top = 0.85, 0.2, 0.65, 0.35
    width = left + n_columns * (side + gap) - gap + right
    height = bottom + n_rows * (side + gap) - gap + top
    figure = plt.figure(figsize=(width, height), layout="none")
    figure.set_label(_GRID)
    grid = figure.add_gridspec(
        n_rows,
        n_columns,
        left=left / width,
        right=1 - right / width,
        bottom=bottom / height,
        top=1 - top / height,
        wspace=gap / side,
        hspace=gap / side,
    )
    axes = [figure.add_subplot(grid[place]) for place in range(n_panels)]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize="small")
        ax.locator_params(nbins=4 if n_panels <= 9 else 3)
    return axes


def is_grid(figure: Any) -> bool:
    """Tell a figure from `new_grid` from one of the user's own."""
    return figure.get_label() == _GRID


def label_panels(axes: list[Any], xlabel: str, ylabel: str) -> None:
    """Label our own grid once, and the user's panels one by one."""
    figure = axes[0].figure
    if is_grid(figure):
        width, height = figure.get_size_inches()
        figure.supxlabel(xlabel, y=0.1 / height, fontsize="large")
        figure.supylabel(ylabel, x=0.1 / width, fontsize="large")
        return
    for ax in axes:
        # Above another panel, the label would run into that one's title.
        ax.set(xlabel="" if any(_is_above(ax, other) for other in axes) else xlabel, ylabel=ylabel)


def name_above_panels(ax: Any, name: str, style: dict[str, Any]) -> None:
    """List a model in a legend above the panels, which have no room for it."""
    from matplotlib.lines import Line2D

    figure = ax.figure
    handles: list[Any] = [Line2D([], [], label=name, **style)]
    for earlier in [found for found in figure.legends if found.get_label() == _MODELS]:
        handles = earlier.legend_handles + handles
        earlier.remove()
    loc = "upper center" if is_grid(figure) else "outside upper center"
    inches_each = 0.7 + 0.08 * max(len(handle.get_label()) for handle in handles)
    n_columns = max(int(figure.bbox.width / figure.dpi / inches_each), 1)
    legend = figure.legend(handles=handles, loc=loc, ncols=n_columns, frameon=False)
    legend.set_label(_MODELS)
    if is_grid(figure):
        _set_headroom(ax, 0.4 + 0.23 * math.ceil(len(handles) / n_columns))


def _is_above(ax: Any, other: Any) -> bool:
    upper, lower = (each.get_position(original=True) for each in (ax, other))
    return upper.y0 >= lower.y1 and upper.containsx(lower.intervalx.mean())


def _set_headroom(ax: Any, inches: float) -> None:
    """Change the space above a grid of panels, which keep their size."""
    grid, height = ax.get_gridspec(), ax.figure.get_figheight()
    ax.figure.set_figheight(grid.top * height + inches)
    shrink = height / ax.figure.get_figheight()
    grid.update(bottom=grid.bottom * shrink, top=grid.top * shrink)
