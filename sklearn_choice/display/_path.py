"""Coefficients and cross-validated scores along a path of penalties."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._typing import FloatArray
from sklearn_choice._words import counted, term_name
from sklearn_choice.display._style import COLOURS, add_legend, guide, literal, new_axes, overridden
from sklearn_choice.model_selection._logit_cv import ConditionalLogitClassifierCV

# The palette tells this many curves apart, and the eye gains nothing from more than that many.
_NAMED, _DRAWN = 7, 500


@dataclass(eq=False, repr=False)
class RegularizationPathDisplay:
    """How the coefficients shrink as the penalty grows, above the cross-validated score.

    Make one with `from_estimator`. The seven terms that are largest at the chosen penalty are
    named; the next, up to 500, are grey.

    Parameters
    ----------
    alphas : ndarray of shape (n_alphas,)
    coef_path : ndarray of shape (n_alphas, n_terms)
    terms : list of str
        The name of each term.
    scores : ndarray of shape (n_folds, n_alphas), optional
    alpha : float, optional
        The chosen penalty, which a line marks.

    Attributes
    ----------
    lines_ : list of Line2D
        The coefficients' curves, the largest first.
    score_line_ : Line2D or None
        The mean score, in a band of one standard error.
    ax_ : Axes
    score_ax_ : Axes or None
    figure_ : Figure

    Examples
    --------
    >>> from sklearn_choice import ConditionalLogitClassifierCV
    >>> from sklearn_choice.datasets import make_choices
    >>> from sklearn_choice.display import RegularizationPathDisplay
    >>> X, y = make_choices(200, 3, 4, random_state=0)
    >>> model = ConditionalLogitClassifierCV(case="case", alternative="alternative").fit(X, y)
    >>> len(RegularizationPathDisplay.from_estimator(model).lines_)
    4
    """

    alphas: FloatArray
    coef_path: FloatArray
    terms: list[str]
    _: KW_ONLY
    scores: FloatArray | None = None
    alpha: float | None = None

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        *,
        terms: Any = None,
        ax: Any = None,
        score_ax: Any = None,
        curve_kwargs: dict[str, Any] | None = None,
    ) -> Self:
        """Plot the path of a fitted `ConditionalLogitClassifierCV`.

        Parameters
        ----------
        model : ConditionalLogitClassifierCV, or a pipeline that ends in one
        terms : list, optional
            The terms to draw. A feature's name stands for all its terms.
        ax, score_ax, curve_kwargs
            As for `plot`.

        Returns
        -------
        RegularizationPathDisplay
        """
        fit = ModelOnData(model, caller="RegularizationPathDisplay")
        estimator = fit.estimator
        if not isinstance(estimator, ConditionalLogitClassifierCV):
            raise TypeError(
                "RegularizationPathDisplay needs a ConditionalLogitClassifierCV; "
                f"got {type(estimator).__name__}."
            )
        slopes = drawn = np.flatnonzero(fit.results.is_slope)
        if terms is not None:
            listed = [terms] if isinstance(terms, str | tuple) else terms
            named = [p for term in listed for p in fit.parameters.positions(term, "terms")]
            drawn = np.intersect1d(slopes, named)
        display = cls(
            estimator.alphas_,
            estimator.coef_path_[:, slopes.searchsorted(drawn)],
            [term_name(fit.term_names[place]) for place in drawn],
            scores=estimator.scores_,
            alpha=estimator.alpha_,
        )
        return display.plot(ax, score_ax=score_ax, curve_kwargs=curve_kwargs)

    def plot(
        self, ax: Any = None, *, score_ax: Any = None, curve_kwargs: dict[str, Any] | None = None
    ) -> Self:
        """Draw the path.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw the coefficients; by default in a new figure, above the scores.
        score_ax : Axes, optional
            Where to draw the scores, if `ax` is given.
        curve_kwargs : dict, optional
            Properties of the coefficients' curves, such as ``linewidth``.

        Returns
        -------
        self
        """
        if ax is None:
            ax, score_ax = _two_axes() if self.scores is not None else (new_axes(6.4, 3.6), None)
        order = np.argsort(self.alphas)
        alphas = np.asarray(self.alphas)[order]
        self.lines_ = self._draw_coefficients(ax, alphas, self.coef_path[order], curve_kwargs)
        self.score_line_ = None
        if self.scores is not None and score_ax is not None:
            self.score_line_ = _draw_scores(score_ax, alphas, self.scores[:, order])
            self._mark_penalties(score_ax, alphas)
        self._mark_penalties(ax, alphas)
        self.ax_, self.score_ax_, self.figure_ = ax, score_ax, ax.figure
        if score_ax is not None and ax.get_shared_x_axes().joined(ax, score_ax):
            ax.label_outer()
        return self

    def _draw_coefficients(
        self, ax: Any, alphas: FloatArray, path: FloatArray, curve_kwargs: dict[str, Any] | None
    ) -> list[Any]:
        chosen = np.abs(alphas - (self.alpha or 0.0)).argmin()
        by_size = np.lexsort([-np.abs(path).max(axis=0), -np.abs(path[chosen])])[:_DRAWN]
        lines = []
        for rank, place in enumerate(by_size):
            look: dict[str, Any]
            if rank < _NAMED:
                look = {"color": COLOURS[rank], "label": literal(self.terms[place], 30)}
            else:
                look = {"color": "0.75", "linewidth": 0.6, "zorder": 1}
            lines += ax.plot(alphas, path[:, place], **overridden(look, curve_kwargs))
        if len(lines) > _NAMED:
            lines[_NAMED].set_label(counted(len(lines) - _NAMED, "other term"))
        guide(ax, y=0)
        ax.set_ylabel("Coefficient")
        add_legend(ax, "upper left", bbox_to_anchor=(1, 1))
        return lines

    def _mark_penalties(self, ax: Any, alphas: FloatArray) -> None:
        if alphas[0] > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=alphas[alphas > 0].min(initial=1.0))
        if self.alpha is not None:
            guide(ax, x=self.alpha)
        ax.set_xlabel(
            "Penalty (alpha)" + ("" if self.alpha is None else f"; {self.alpha:.3g} chosen")
        )


def _two_axes() -> tuple[Any, Any]:
    ax = new_axes(6.8, 5)
    grid = ax.figure.add_gridspec(2, height_ratios=[2, 1])
    ax.set_subplotspec(grid[0])
    below = ax.figure.add_subplot(grid[1], sharex=ax)
    below.spines[["top", "right"]].set_visible(False)
    return ax, below


def _draw_scores(ax: Any, alphas: FloatArray, scores: FloatArray) -> Any:
    mean, error = scores.mean(axis=0), scores.std(axis=0) / np.sqrt(max(len(scores) - 1, 1))
    ax.fill_between(alphas, mean - error, mean + error, color=COLOURS[0], alpha=0.15, linewidth=0)
    ax.set_ylabel("Held-out score")
    return ax.plot(alphas, mean, color=COLOURS[0], marker=".")[0]
