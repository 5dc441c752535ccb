"""The nested logit as a family: its fit, and what its summary says of the lambdas."""

from dataclasses import dataclass, replace

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.repeat import one_per_choice
from sklearn_choice._core.solver import Loss, Options
from sklearn_choice._design.design import Encoded
from sklearn_choice._models.nested.likelihood import NestedBlock
from sklearn_choice._models.nested.tree import Tree
from sklearn_choice._models.scaled.search import ScaleSearch, fit_logit
from sklearn_choice._models.scaled.terms import equal_to_one, wald_tests_of_scales
from sklearn_choice._results.family import Family, Maximum
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice._results.results import Results
from sklearn_choice._state import saved
from sklearn_choice._typing import BoolArray, FloatArray
from sklearn_choice.exceptions import OmittedTermWarning, SeparationWarning

# Allocations have no effect while all lambdas are 1, so a cross-nested search starts below.
_CROSSED, _TIGHT, _LOOSE = 0.6, 0.3, 0.9
_MOST_NESTS_TRIED = 4


@saved("nested logit")
@dataclass(frozen=True)
class NestedFamily(Family):
    """The nested logit, whose table ends with the terms of its tree."""

    tree: Tree
    #: The mean loss of the conditional logit, against which the LR test of the lambdas runs.
    logit_loss: float | None = None

    def maximize(self, training: Encoded, parameters: Parameters, options: Options) -> Maximum:
        blocks, logit = (
            self.blocks_to_fit(training),
            fit_logit(training.blocks, parameters, options),
        )
        found = ScaleSearch(self, blocks, logit, options).best(parameters, self.starts())
        return Maximum(replace(self, logit_loss=logit.loss), *found, self, blocks)

    def blocks_to_fit(self, training: Encoded) -> Batches[Block]:
        return training.blocks.rebuild(one_per_choice) if self.tree.allocations else training.blocks

    def shares_within_nests(self, training: Encoded) -> FloatArray:
        """Count contrasts: a nest with n of a case's children has n - 1 of them."""
        own = self.starts()[0]

        def contrasts(block: Block) -> FloatArray:
            params = np.append(np.zeros(block.n_terms), own)
            counts = NestedBlock(self.tree, block, params).contrasts()
            return counts / counts.sum(axis=0).clip(min=1) @ block.sets.weights

        totals = training.blocks.sum(contrasts)
        return totals[1:] / totals.sum()

    def starts(self) -> list[FloatArray]:
        """List where the tree's terms start: at the logit, unless the nests overlap."""
        tree = self.tree
        if not tree.allocations:
            return [np.ones(tree.n_scales)]
        # There may be a maximum for each nest that could claim the shared alternatives.
        _, nests, terms = tree.leaves[tree.leaves[:, 2] >= 0].T
        starts = [self._start(_CROSSED, np.ones(len(terms)))]
        for nest in np.unique(nests)[:_MOST_NESTS_TRIED]:
            lambdas = np.where(np.arange(tree.n_scales) == tree.scale[nest], _TIGHT, _LOOSE)
            starts += [self._start(lambdas, np.where(nests == nest, own, 1)) for own in (5, 0.2)]
        return starts

    def loss(self, block: Block, params: FloatArray, with_hessian: bool) -> Loss:
        return NestedBlock(self.tree, block, params).loss(with_hessian)

    def scores(self, block: Block, params: FloatArray) -> FloatArray:
        return NestedBlock(self.tree, block, params).scores()

    def score_spread(self, block: Block, params: FloatArray) -> FloatArray:
        return NestedBlock(self.tree, block, params).score_spread()

    def log_proba(self, block: Block, params: FloatArray) -> FloatArray:
        return NestedBlock(self.tree, block, params).log_proba

    def proba(self, block: Block, params: FloatArray) -> FloatArray:
        return NestedBlock(self.tree, block, params).proba

    def log_sum(self, block: Block, params: FloatArray) -> FloatArray:
        return NestedBlock(self.tree, block, params).log_sum

    def log_proba_gradient(
        self, block: Block, params: FloatArray, size: FloatArray, outcomes: Outcomes
    ) -> FloatArray:
        return NestedBlock(self.tree, block, params).log_proba_gradient(size, outcomes)

    def log_sum_gradient(self, block: Block, params: FloatArray) -> FloatArray:
        return NestedBlock(self.tree, block, params).log_sum_gradient()

    def warnings(self, results: Results) -> list[Warning]:
        lambdas, listed = self._lambdas(results), results.parameters.listed
        omitted, silent = lambdas & results.omitted, results.estimate.information.diagonal() <= 0
        causes = {
            "no case has an open choice between two of the nest's alternatives": omitted & silent,
            "the other terms can undo any change in it, as when a nest holds all alternatives or "
            "the model has only constants": omitted & ~silent,
        }
        found: list[Warning] = [
            OmittedTermWarning(
                f"Omitted because {cause}: {listed(scales)}. An omitted scale is held at 1 and "
                "has no standard error."
            )
            for cause, scales in causes.items()
            if scales.any()
        ]
        if (shares := results.parameters.of_kind(Kind.ALLOCATION) & results.omitted).any():
            message = (
                "Omitted because the probabilities do not depend on it, or other terms can undo "
                f"any change in it: {listed(shares)}. An omitted allocation keeps an even share "
                "and has no standard error. Choose the share with fixed=, or simplify the nests."
            )
            found.append(OmittedTermWarning(message))
        if (runaway := lambdas & results.separated).any():
            message = (
                f"No estimate exists for {listed(runaway)}: the likelihood keeps rising as the "
                "scale nears 0, where utility predicts the choice within the nest perfectly, or "
                "infinity, where it predicts nothing. At that limit the other terms' errors are "
                "not reliable either. Use bounds=, shared_scale=True, other nests or more cases."
            )
            found.append(SeparationWarning(message))
        return found

    def notes(self, results: Results) -> list[str]:
        tree, lambdas, values = self.tree, self._lambdas(results), results.params
        outer = tree.scale[tree.parent]
        child, parent = np.flatnonzero(lambdas)[np.array([tree.scale, outer])[:, outer >= 0]]
        inverted = np.isin(np.arange(len(values)), child[values[child] > values[parent]])
        causes = {
            "Outside (0, 1]": lambdas & ((values <= 0) | (values > 1)),
            "Above the lambda of its parent nest": inverted,
        }
        return [
            f"{cause}: {results.parameters.listed(marked)}. With such a scale the model does not "
            "agree with utility maximisation for all data; try other nests."
            for cause, marked in causes.items()
            if marked.any()
        ]

    def tests(self, results: Results) -> list[ChiSquaredTest]:
        table, lambdas = results.parameters, self._lambdas(results)
        tested = lambdas & results.estimated
        tests = wald_tests_of_scales(results, tested)
        admits_one = (table.lower <= 1) & (table.upper >= 1) & ~(np.abs(table.fixed - 1) > 0)
        # Allocations vanish from the logit, which leaves the ratio without its chi-squared law.
        allocates = (table.of_kind(Kind.ALLOCATION) & results.estimated).any()
        is_valid = results.why_no_lr_test is None and admits_one[lambdas].all() and not allocates
        if tested.any() and is_valid and self.logit_loss is not None:
            statistic = 2 * results.n_cases * (self.logit_loss - results.estimate.loss)
            name = f"LR test of {equal_to_one(results, tested)}"
            tests.append(ChiSquaredTest(name, statistic, int(tested.sum())))
        return tests

    def lacks(self, other: Family) -> str | None:
        if not isinstance(other, NestedFamily):
            return Family.lacks(self, other)
        own, needed, shared = self.tree.members, other.tree.members, self.tree.allocations.keys()
        # A nest can give up the alternatives that it shares.
        if not all(any(nest - shared <= part <= nest for nest in own) for part in needed):
            return "some nests"
        if not other.tree.allocations.keys() <= shared:
            return "some allocations"
        shares_scale = self.tree.n_scales < len(own)
        if needed and shares_scale and (len(needed) < len(own) or other.tree.n_scales > 1):
            return "a scale for each nest, as its nests share one scale"
        return None

    def _start(self, lambdas: FloatArray | float, claims: FloatArray) -> FloatArray:
        """Share out each alternative in proportion to the claims of its leaves."""
        start = np.append(np.broadcast_to(lambdas, self.tree.n_scales), claims).astype(float)
        for group in self.tree.allocations.values():
            start[group] /= start[group].sum()
        return start

    def _lambdas(self, results: Results) -> BoolArray:
        places = np.arange(len(results.names)) - (len(results.names) - len(self.tree.terms))
        return (places >= 0) & (places < self.tree.n_scales)
