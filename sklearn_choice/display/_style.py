"""The look that all displays share. Nothing here touches matplotlib's global settings."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

from sklearn_choice._results.report import latex_text

# Okabe and Ito's colour-blind safe palette, with its faint yellow last.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
GUIDE = {"color": "0.55", "linewidth": 0.8, "linestyle": "--", "zorder": 0.8}
_OURS = "sklearn_choice"
_DASHES = ("-", "--", ":", "-.")


def new_axes(width: float, height: float) -> Any:
    """Open a figure of this size in inches."""
    import matplotlib.pyplot as plt

    ax = plt.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_label(_OURS)
    return ax


def make_room(ax: Any, width: float = 0, height: float = 0) -> None:
    """Grow a figure to this many inches as more is drawn, unless it is the user's own."""
    if ax.get_label() == _OURS:
        ax.figure.set_size_inches(np.maximum(ax.figure.get_size_inches(), (width, height)))


def points_per(ax: Any, across: float, down: float) -> tuple[float, float]:
    """Estimate, before the layout is final, the size of a cell of a grid over the axes."""
    width, height = ax.bbox.size * 72 / ax.figure.dpi
    return width / across, height / down


def literal(text: Any, limit: int | None = None) -> str:
    """Keep text as it is: a pair of $ would start math, and a leading _ hide a legend entry."""
    from matplotlib import rcParams

    text = str(text)
    if limit is not None and len(text) > limit:
        # Names that belong together tend to differ at one end or the other.
        text = f"{text[: limit // 2]}…{text[len(text) - (limit - 1) // 2 :]}"
    if rcParams["text.usetex"]:
        return "\n".join(map(latex_text, text.split("\n")))
    return ("\N{ZERO WIDTH SPACE}" if text.startswith("_") else "") + text.replace("$", r"\$")


def unused_style(ax: Any) -> dict[str, Any]:
    """Pick the first colour, and then dash pattern, that no line on the axes has."""
    used = [str(line.get_color()) for line in ax.lines]
    drawn = {(colour, line.get_linestyle()) for colour, line in zip(used, ax.lines, strict=True)}
    for dashes, colour in product(_DASHES, COLOURS):
        if (colour, dashes) not in drawn and (dashes != "-" or colour not in used):
            return {"color": colour, "linestyle": dashes}
    return {"color": COLOURS[0], "linestyle": "-"}


def unused_dashes(ax: Any) -> str:
    """Pick the first dash pattern that no line in one of our colours has."""
    used = {line.get_linestyle() for line in ax.lines if str(line.get_color()) in COLOURS}
    return next((dashes for dashes in _DASHES if dashes not in used), "-")


def overridden(defaults: dict[str, Any], curve_kwargs: dict[str, Any] | None) -> dict[str, Any]:
    """Lay the user's line properties, which may be aliases such as lw, over ours."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    return defaults | normalize_kwargs(curve_kwargs or {}, Line2D)


def guide(ax: Any, **where: float) -> Any:
    """Draw a reference line at `x`, at `y` or with a `slope`, unless an earlier call has."""
    label = f"_guide at {where}"
    for line in ax.lines:
        if line.get_label() == label:
            return line
    draw = (
        ax.axvline if "x" in where else ax.axhline if "y" in where else partial(ax.axline, (0, 0))
    )
    return draw(**where, **GUIDE, label=label)


def add_legend(ax: Any, loc: str, **options: Any) -> None:
    """Show the labelled artists, earlier calls' too, if there are any."""
    if "handles" in options or ax.get_legend_handles_labels()[0]:
        look = {"fontsize": "small", "edgecolor": "none", "handlelength": 1.6, "framealpha": 0.85}
        ax.legend(loc=loc, **(look | options))


def legend_above(ax: Any, ncols: int = 2, **options: Any) -> None:
    """Show the legend where no data can lie under it."""
    add_legend(ax, "lower right", bbox_to_anchor=(1, 1), ncols=ncols, borderaxespad=0, **options)


def joined(*parts: Any) -> str:
    """Make a legend entry of a model's name, an alternative and the like, where given."""
    if lists := [part for part in parts if isinstance(part, list)]:
        raise TypeError(f"name must be a string for this display; got {lists[0]!r}.")
    return literal(": ".join(str(part) for part in parts if part is not None))
