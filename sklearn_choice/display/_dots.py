"""Estimates as dots with intervals, a row for each name and a lane for each call."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from sklearn_choice.display._style import (
    GUIDE,
    legend_above,
    literal,
    make_room,
    overridden,
    points_per,
    unused_style,
)

_MOST_ROWS = 300
_MARKERS = "osD^vP"


class Row(NamedTuple):
    """A row of its own, or an `item` under the heading `name`."""

    name: str
    item: str | None = None


# The rows that earlier calls drew.
_ROWS_OF_AXES: WeakKeyDictionary[Any, list[Row]] = WeakKeyDictionary()


def subgroups_of(table: pd.DataFrame, levels: Sequence[Any]) -> dict[str | None, pd.DataFrame]:
    """Split a table by some levels of its index, and describe each part."""

    def describe(level: Any, value: Any) -> str:
        return f"{level} = {value:{'g' if isinstance(value, float | np.floating) else ''}}"

    if not levels:
        return {None: table}
    keys = [table.index.get_level_values(level) for level in levels]
    parts = table.groupby(keys, sort=False, observed=True, dropna=False)
    return {", ".join(map(describe, levels, key)): part for key, part in parts}


def check_rows(rows: Sequence[Row], advice: str) -> None:
    """Refuse more rows than anyone could read."""
    if len(set(rows)) > _MOST_ROWS:
        raise ValueError(f"{len(set(rows)):,} rows are too many to read. {advice}")


def draw_dots(
    ax: Any,
    rows: Sequence[Row],
    table: pd.DataFrame,
    column: Any,
    label: str,
    curve_kwargs: Any,
    references: Mapping[str, str] | None = None,
) -> Any:
    """Draw a column of the table beside what earlier calls drew; return the container.

    `references` gives the item that a heading's other items are measured against.
    """
    shown = _ROWS_OF_AXES[ax] = _ROWS_OF_AXES.get(ax, []) if ax.containers else []
    bases = _add_rows(shown, rows, references or {})
    heights = np.array([shown.index(row) for row in rows])
    style = {
        "color": unused_style(ax)["color"],
        "linestyle": "none",
        "marker": _MARKERS[len(ax.containers) % len(_MARKERS)],
        "markersize": 4.5,
        "alpha": 0.55 if len(set(rows)) < len(rows) else None,
        "label": label,
    }
    style = overridden(style, curve_kwargs)
    values = table.reindex(columns=[column, "ci_lower", "ci_upper"]).to_numpy(float)
    series = _errorbar(ax, heights, values[:, 0], values[:, 1:], style)
    no_effect = [float(ax.get_xscale() == "log")] * len(bases)
    ax.scatter(no_effect, bases, s=20, facecolor="white", edgecolor=GUIDE["color"], zorder=2)
    if "note" in table:
        # A note explains what a row lacks and others have.
        missing = np.isnan(values)
        lacking = missing[:, 0] | (missing & ~missing.all(axis=0)).any(axis=1)
        noted = lacking & table["note"].notna().to_numpy()
        look = {"color": style["color"], "fontsize": "x-small", "style": "italic", "va": "center"}
        for height, note in dict(zip(heights[noted], table["note"][noted], strict=True)).items():
            ax.text(0.02, height, literal(note, 60), **look)
    side_by_side(ax, (0, 0.7))
    _frame(ax, shown)
    return series


def side_by_side(ax: Any, spread: tuple[float, float]) -> None:
    """Shift each call's dots, intervals and notes to its own lane, within `spread`."""
    from matplotlib.transforms import Affine2D

    n_lanes = len(ax.containers)
    for lane, series in enumerate(ax.containers):
        shift = Affine2D().translate(*np.multiply(spread, (lane - (n_lanes - 1) / 2) / n_lanes))
        for artist in series.get_children():
            artist.set_transform(shift + ax.transData)
        for note in ax.texts:
            if note.get_style() == "italic" and note.get_color() == series.lines[0].get_color():
                note.set_transform(shift + ax.get_yaxis_transform())


def _add_rows(shown: list[Row], rows: Sequence[Row], references: Mapping[str, str]) -> list[int]:
    """Append the new rows, with each heading's items together; return the references' places."""
    items: dict[str, list[Row]] = {}
    for row in rows:
        if row not in shown:
            items.setdefault(row.name, []).append(row)
    bases = []
    for name, new in items.items():
        if not (shown and shown[-1].name == name):
            shown.append(Row(name))
        if name in references and new[0].item and Row(name, references[name]) not in shown + new:
            bases.append(len(shown))
            shown.append(Row(name, references[name]))
        shown += [row for row in dict.fromkeys(new) if row not in shown]
    return bases


def _errorbar(ax: Any, heights: Any, value: Any, ends: Any, style: dict[str, Any]) -> Any:
    """Draw dots and intervals. An interval may be one-sided, or lie beside its estimate."""
    if np.isnan(ends).all():
        return ax.errorbar(value, heights, **style)
    series = ax.errorbar(value, heights, xerr=0, **style)
    points = np.stack(np.broadcast_arrays(ends, heights[:, None]), axis=-1)
    finite = np.isfinite(ends)
    ax.update_datalim(points[finite])
    ax.autoscale_view()
    beyond = 1e3 * np.abs(ends[finite]).max(initial=1)
    points[..., 0] = ends.clip(-beyond, beyond)
    series.lines[2][0].set_segments(points)
    return series


def _frame(ax: Any, rows: list[Row]) -> None:
    from matplotlib import rcParams

    texts = [literal(row.name if row.item is None else row.item) for row in rows]
    width, height = 4.2 + 0.08 * max(map(len, texts)), 0.12 + 0.09 * len(ax.containers)
    make_room(ax, width, 1.1 + len(rows) * height)
    grouped = any(row.item is not None for row in rows)
    is_bold = [grouped and row.item is None for row in rows]
    if rcParams["text.usetex"]:
        texts = [rf"\textbf{{{t}}}" if bold else t for t, bold in zip(texts, is_bold, strict=True)]
    size = min(10, 0.9 * points_per(ax, 1, len(rows))[1])
    ax.set_yticks(range(len(rows)), texts, fontsize=size)
    for tick, bold in zip(ax.get_yticklabels(), is_bold, strict=True):
        tick.set_fontweight("bold" if bold else "normal")
    # Lines part the groups, or else lead the eye along the rows.
    ax.set_yticks(np.flatnonzero(is_bold)[1:] - 0.5, minor=True)
    ax.grid(False, axis="y")
    ax.grid(axis="y", which="minor" if grouped else "major", color="0.9", linewidth=0.6)
    ax.tick_params("y", which="both", length=0)
    ax.set(ylim=(len(rows) - 0.5, -0.5), axisbelow=True)
    legend_above(ax)
