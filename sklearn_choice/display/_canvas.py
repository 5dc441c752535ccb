"""Where the curves of several alternatives go: on one pair of axes, or in a panel each."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from sklearn_choice._words import counted
from sklearn_choice.display._grid import is_grid, label_panels, name_above_panels, new_grid
from sklearn_choice.display._style import (
    COLOURS,
    add_legend,
    joined,
    literal,
    new_axes,
    unused_dashes,
    unused_style,
)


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


def canvas_for(
    ax: Any, labels: list[Any], panels: bool | None, size: tuple[float, float]
) -> "Canvas":
    """Find or open the axes for curves that each belong to an alternative, or to None."""
    curves: dict[Any, list[int]] = {}
    for place, label in enumerate(labels):
        curves.setdefault(label, []).append(place)
    given = [] if ax is None else list(np.ravel(ax))
    if panels is None:
        panels = len(given) > 1 if given else len(curves) > len(COLOURS)
    n_axes = len(curves) if panels else 1
    if given and len(given) != n_axes:
        raise ValueError(
            f"The plot has {counted(n_axes, 'panel')}, but ax holds {len(given)}. Give one Axes "
            "for each."
        )
    if n_axes == 1:
        return Canvas(given or [new_axes(*size)], curves)
    axes, titles = given or new_grid(n_axes), [literal(label, 20) for label in curves]
    if given and is_grid(axes[0].figure) and titles != [panel.get_title() for panel in axes]:
        raise ValueError("The panels show other alternatives. Name the same ones with which=.")
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(title, fontsize="medium", pad=3, y=1)
    return Panels(axes, curves)


@dataclass(frozen=True)
class Canvas:
    """One pair of axes for all the curves."""

    axes: list[Any]
    #: The positions of each alternative's curves in the display's lists.
    curves: dict[Any, list[int]]

    @property
    def ax(self) -> Any:
        """What a display shows as ``ax_``."""
        return self.axes[0]

    @property
    def figure(self) -> Any:
        return self.axes[0].figure

    @property
    def compact(self) -> bool:
        """Whether the curves are many or small, so that marks should be."""
        return len(self.axes) > 1 or len(self.curves) > len(COLOURS)

    def slots(self, *names: str | None) -> Iterator[Slot]:
        """Yield the slots one by one: each gets a look that those drawn so far do not have."""
        groups, ax = self.curves, self.ax
        if self.compact:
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
        add_legend(self.ax, **legend)
        # Name the one alternative that is drawn, unless an earlier call drew another.
        (first, *others), earlier = self.curves, self.ax.get_ylabel()
        named = ylabel if others or first is None else f"{ylabel} (choice: {literal(first, 20)})"
        is_other = earlier.startswith(ylabel) and earlier != named
        self.ax.set(xlabel=xlabel, ylabel=ylabel if is_other else named)


class Panels(Canvas):
    """A pair of axes for each alternative."""

    @property
    def ax(self) -> Any:
        return np.array(self.axes, dtype=object)

    def slots(self, *names: str | None) -> Iterator[Slot]:
        style = unused_style(self.axes[0])
        if name := joined(*names):
            name_above_panels(self.axes[0], name, style)
        for ax, curves in zip(self.axes, self.curves.values(), strict=True):
            yield Slot(ax, curves, style, "")

    def finish(self, xlabel: str, ylabel: str, **legend: Any) -> None:
        label_panels(self.axes, xlabel, ylabel)
        for ax in self.axes:
            add_legend(ax, fontsize="x-small", handlelength=0.8, **legend)
