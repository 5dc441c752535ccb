"""Where the curves of several alternatives go: on one pair of axes, or in a panel each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from sklearn_choice._words import counted
from sklearn_choice.display._style import (
    COLOURS,
    add_legend,
    joined,
    literal,
    new_axes,
    unused_dashes,
    unused_style,
)

# These labels let a later call recognise what an earlier one made.
_GRID, _MODELS = "panels by alternative", "names of the models"


@dataclass(frozen=True)
class Slot:
    """The place of some curves that share a look and a legend entry."""

    ax: Any
    #: The curves' positions in the display's lists.
    curves: list[int]
    style: dict[str, Any]
    #: What the legend calls them; empty in a panel, whose title does.
    label: str

    def styles(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield each curve's position and look. The first stands for all in the legend."""
        for place in self.curves:
            yield place, self.style | {"label": self.label if place == self.curves[0] else None}


class Canvas:
    """Axes for curves that each belong to an alternative, or to None."""

    def __init__(
        self, ax: Any, labels: list[Any], panels: bool | None, size: tuple[float, float]
    ) -> None:
        self.curves: dict[Any, list[int]] = {}
        for place, label in enumerate(labels):
            self.curves.setdefault(label, []).append(place)
        n_labels, given = len(self.curves), [] if ax is None else list(np.ravel(ax))
        if panels is None:
            panels = len(given) > 1 if given else n_labels > len(COLOURS)
        self.panels = panels and n_labels > 1
        if given and len(given) != (n_labels if self.panels else 1):
            raise ValueError(
                f"The plot has {counted(n_labels if self.panels else 1, 'panel')}, but ax holds "
                f"{len(given)}. Give one Axes for each."
            )
        self.axes = given or (_new_panels(n_labels) if self.panels else [new_axes(*size)])
        self.figure = self.axes[0].figure
        self._own_grid = self.panels and self.figure.get_label() == _GRID
        if self.panels:
            self._title_panels(earlier=self._own_grid and bool(given))

    @property
    def ax(self) -> Any:
        """The Axes, or an array of them if there are panels."""
        return np.array(self.axes, dtype=object) if self.panels else self.axes[0]

    @property
    def compact(self) -> bool:
        """Whether the curves are many or small, so that marks should be."""
        return self.panels or len(self.curves) > len(COLOURS)

    def slots(self, *names: str | None) -> Iterator[Slot]:
        """Yield the slots one by one: each gets a look that those drawn so far do not have."""
        groups, ax = self.curves, self.axes[0]
        if self.panels:
            style = unused_style(ax)
            self._name_model(joined(*names), style)
            for ax, curves in zip(self.axes, groups.values(), strict=True):
                yield Slot(ax, curves, style, "")
        elif self.compact:
            # No palette tells this many apart, so they are drawn as one bundle.
            curves = sorted(place for places in groups.values() for place in places)
            style = unused_style(ax) | {"linewidth": 0.7, "alpha": 0.5}
            yield Slot(ax, curves, style, joined(*names, counted(len(groups), "alternative")))
        elif len(groups) == 1:
            yield Slot(ax, next(iter(groups.values())), unused_style(ax), joined(*names))
        else:
            # An alternative keeps its colour from call to call; dashes tell the calls apart.
            dashes = unused_dashes(ax)
            for (label, curves), colour in zip(groups.items(), COLOURS, strict=False):
                style = {"color": colour, "linestyle": dashes}
                yield Slot(ax, curves, style, joined(*names, label))

    def named_slots(self, names: list[str]) -> Iterator[Slot]:
        """Yield a slot for each curve, under a name of its own."""
        if len(names) != (n_curves := sum(map(len, self.curves.values()))):
            raise ValueError(
                f"name must be a string, or a list of {n_curves} with one per curve; "
                f"got a list of {len(names)}."
            )
        for ax, curves in zip(cycle(self.axes), self.curves.values()):
            for place in curves:
                yield Slot(ax, [place], unused_style(ax), joined(names[place]))

    def finish(self, xlabel: str, ylabel: str, **legend: Any) -> None:
        """Label the axes and show the legends."""
        if self._own_grid:
            width, height = self.figure.get_size_inches()
            self.figure.supxlabel(xlabel, y=0.1 / height, fontsize="large")
            self.figure.supylabel(ylabel, x=0.1 / width, fontsize="large")
        for ax in self.axes:
            small: Any = {"fontsize": "x-small", "handlelength": 0.8} if self.panels else {}
            add_legend(ax, **small, **legend)
            if not self._own_grid:
                ax.set_ylabel(self._with_alternative(ylabel, ax.get_ylabel()))
                # Above another panel, the label would run into that one's title.
                ax.set_xlabel("" if any(_is_above(ax, other) for other in self.axes) else xlabel)

    def _title_panels(self, earlier: bool) -> None:
        titles = [literal(label, 20) for label in self.curves]
        if earlier and titles != [ax.get_title() for ax in self.axes]:
            raise ValueError("The panels show other alternatives. Name the same ones with which=.")
        for ax, title in zip(self.axes, titles, strict=True):
            ax.set_title(title, fontsize="medium", pad=3, y=1)

    def _with_alternative(self, text: str, earlier: str) -> str:
        """Name the one alternative that is drawn, unless an earlier call drew another."""
        first, *others = self.curves
        named = text if others or first is None else f"{text} (choice: {literal(first, 20)})"
        return text if earlier.startswith(text) and earlier != named else named

    def _name_model(self, name: str, style: dict[str, Any]) -> None:
        """List the model in a legend above the panels, which have no room for it."""
        from matplotlib.lines import Line2D

        if not name:
            return
        handles: list[Any] = [Line2D([], [], label=name, **style)]
        for earlier in [found for found in self.figure.legends if found.get_label() == _MODELS]:
            handles = earlier.legend_handles + handles
            earlier.remove()
        loc = "upper center" if self._own_grid else "outside upper center"
        inches_each = 0.7 + 0.08 * max(len(handle.get_label()) for handle in handles)
        n_columns = max(int(self.figure.bbox.width / self.figure.dpi / inches_each), 1)
        legend = self.figure.legend(handles=handles, loc=loc, ncols=n_columns, frameon=False)
        legend.set_label(_MODELS)
        if self._own_grid:
            _set_headroom(self.axes[0], 0.4 + 0.23 * math.ceil(len(handles) / n_columns))


def _is_above(ax: Any, other: Any) -> bool:
    upper, lower = (each.get_position(original=True) for each in (ax, other))
    return upper.y0 >= lower.y1 and upper.containsx(lower.intervalx.mean())


def _set_headroom(ax: Any, inches: float) -> None:
    """Change the space above a grid of panels, which keep their size."""
    grid, height = ax.get_gridspec(), ax.figure.get_figheight()
    ax.figure.set_figheight(grid.top * height + inches)
    shrink = height / ax.figure.get_figheight()
    grid.update(bottom=grid.bottom * shrink, top=grid.top * shrink)


def _new_panels(n_panels: int) -> list[Any]:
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
