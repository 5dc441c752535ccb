"""The search for the best of a latent-class likelihood's many maxima.

Starts are drawn as parameters, along axes that the data fixes, so they depend neither on
the order of the rows nor on the ids or the units.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.estimation import Estimate, maximize
from sklearn_choice._core.linalg import independent_columns, unit_axes
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._core.solver import Options
from sklearn_choice._models.latent_class.likelihood import LatentClasses, Panel
from sklearn_choice._typing import BoolArray, FloatArray

# The likelihood is not concave, so steps count as this many times longer than in a logit.
_CAUTION = 6.0
_ROUGH = Options(tol=1e-3, max_iter=20, refresh_above=0.3)
# A start that has not arrived by then goes on only if its log-likelihood is this near the best.
_PROMISING = 15.0
# Two starts have reached one maximum if their log-likelihoods are this close.
_SAME = 0.05
_FIRST_STARTS = 6
# By default, search until a new maximum is less likely than this, within these limits.
_UNSEEN, _FEWEST_STARTS, _MOST_STARTS = 0.01, 30, 200


@dataclass(frozen=True)
class Search:
    """Climbs from fresh starts and, by turns, from changes to the best fits so far."""

    classes: LatentClasses
    panel: Panel
    parameters: Parameters
    #: The fit with one class.
    logit: Estimate
    rng: np.random.Generator

    def run(self, n_starts: int | None, options: Options) -> tuple[Estimate, int, int]:
        """Return the best fit, how many starts reached it, and how many were made."""
        if self.classes.n_classes == 1 or self.parameters.has_start:
            # A warm start keeps its order of classes, so that refits compare.
            return self._climb(self.parameters.guess(self._fresh()), options), 1, 1
        maxima: list[Estimate] = []
        heights: list[float] = []
        while len(heights) < (n_starts or self._starts_needed(len(maxima))):
            is_fresh = len(heights) < _FIRST_STARTS or len(heights) % 2 == 0
            start = self._fresh() if is_fresh else self._changed(self._one_of_best(maxima))
            fit = self._climb(start, _ROUGH, self.information / 2)
            if not fit.converged and self._height(fit) > max(heights, default=-np.inf) - _PROMISING:
                fit = self._climb(fit.params, replace(_ROUGH, max_iter=60), fit.hessian)
            if all(abs(self._height(fit) - known) > _SAME for known in heights):
                maxima = sorted([*maxima, fit], key=self._height, reverse=True)
            heights.append(self._height(fit))
            if options.verbose:
                print(f"Start {len(heights)}: {heights[-1]:.3f}, best {max(heights):.3f}")
        n_best = sum(max(heights) - height <= _SAME for height in heights)
        return self._climb(self._largest_first(maxima[0].params), options), n_best, len(heights)

    def _largest_first(self, params: FloatArray) -> FloatArray:
        """Sort the classes by size, unless the constraints tell them apart."""
        classes, table = self.classes, self.parameters
        sizes = np.exp(classes.log_prior(self.panel.traits, params)) @ self.panel.sets.weights
        order = np.argsort(-sizes, kind="stable")
        places = np.add.outer(order * classes.n_terms, np.arange(classes.n_terms)).ravel()
        rules = np.array([table.fixed, table.lower, table.upper, table.l1, table.l2])
        ties = np.equal.outer(table.tie, table.tie)
        if (
            np.array_equal(rules[:, places], rules[:, : len(places)], equal_nan=True)
            and np.array_equal(ties[places][:, places], ties[: len(places), : len(places)])
            and not table.is_constrained[classes.membership_terms].any()
        ):
            coefficients, membership = classes.split(params)
            return classes.join(coefficients[order], membership[order], params)
        return params

    def _climb(
        self, start: FloatArray, options: Options, curvature: FloatArray | None = None
    ) -> Estimate:
        found = maximize(
            self.classes,
            Batches([self.panel]),
            self.parameters,
            np.where(self._omitted, self.parameters.neutral, start),
            options,
            information=_CAUTION**2 * self.information,
            omitted=self._omitted,
            curvature=curvature,
        )
        return replace(found, information=self.information)

    @cached_property
    def information(self) -> FloatArray:
        """The Hessian of known classes of one size, at equal probabilities."""
        n_classes, persons = self.classes.n_classes, self.panel.sets
        equal = np.full((n_classes, persons.n_cases), 1 / n_classes)
        of_prior = self.classes.prior_information(self.panel, equal) / self.panel.case_weight
        # A scale moves the utility of its group's cases by about 1.
        of_scales = [
            sum(block.sets.weights @ (block.sets.scale == group) for block in self.panel.blocks)
            for group in range(1, self.classes.n_scales + 1)
        ]
        of_classes = [self.logit.information / n_classes] * n_classes
        return block_diag(
            *of_classes, of_prior, np.diag(np.array(of_scales)) / self.panel.case_weight
        )

    @cached_property
    def _omitted(self) -> BoolArray:
        table = self.parameters
        return table.free & ~independent_columns(table.to_free(self.information))

    def _starts_needed(self, n_maxima: int) -> float:
        """Boender and Rinnooy Kan's rule: w maxima in n starts leave w (w + 1) / n² unseen."""
        needed = np.sqrt(n_maxima * (n_maxima + 1) / _UNSEEN)
        return float(np.clip(needed, _FEWEST_STARTS, _MOST_STARTS))

    def _height(self, fit: Estimate) -> float:
        """Return the penalised log-likelihood, with weights of mean 1."""
        return -sum(map(len, self.panel.owners)) * fit.penalised_loss(self.parameters)

    def _one_of_best(self, maxima: list[Estimate]) -> FloatArray:
        return maxima[min(self.rng.geometric(0.5), len(maxima)) - 1].params

    def _fresh(self) -> FloatArray:
        """Split the logit: gently, or by scale and along the persons' traits too."""
        n_classes, is_bold = self.classes.n_classes, self.rng.random() < 0.6
        scales = np.exp(0.7 * is_bold * self.rng.normal(size=(n_classes, 1)))
        moves = self._draw(self._utility_axes, n_classes) * (1.0 if is_bold else 0.2)
        membership = is_bold * self._draw(self._trait_axes, n_classes)
        return self.classes.join(
            scales * self.logit.params + moves, membership, self.parameters.neutral
        )

    def _changed(self, params: FloatArray) -> FloatArray:
        """Give one class up for half of another or for a fresh one, or shake them all."""
        coefficients, membership = (part.copy() for part in self.classes.split(params))
        n_classes, kind = self.classes.n_classes, self.rng.integers(3)
        old, other = self.rng.choice(n_classes, 2, replace=False)
        if kind == 0:
            move = 0.5 * self._draw(self._utility_axes, 1)[0]
            coefficients[[old, other]] = coefficients[other] + np.outer([1, -1], move)
            membership[old] = membership[other]
        elif kind == 1:
            coefficients[old] = self.classes.split(self._fresh())[0][0]
            membership[old] = membership[other] + self._draw(self._trait_axes, 1)[0]
        else:
            coefficients *= np.exp(0.4 * self.rng.normal(size=(n_classes, 1)))
            coefficients += 0.5 * self._draw(self._utility_axes, n_classes)
            membership = membership / 2 + self._draw(self._trait_axes, n_classes)
        return self.classes.join(coefficients, membership, params)

    def _draw(self, axes: FloatArray, n_rows: int) -> FloatArray:
        """Draw moves that change utility, or log-odds, by about 1."""
        n_axes = axes.shape[1]
        return self.rng.normal(size=(n_rows, n_axes)) @ axes.T / np.sqrt(max(n_axes, 1))

    @cached_property
    def _utility_axes(self) -> FloatArray:
        return unit_axes(self.logit.information, independent_columns(self.logit.information))

    @cached_property
    def _trait_axes(self) -> FloatArray:
        persons, traits = self.panel.sets, self.panel.traits
        moments = persons.weighted(traits) @ traits.T / persons.total_weight
        return unit_axes(moments, independent_columns(moments))[:, 1:]
