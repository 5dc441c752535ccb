"""The plain logit as a family."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sklearn_choice._core.concave.penalised import maximize_near, maximize_penalised
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._core.solver import Options
from sklearn_choice._design.design import Encoded
from sklearn_choice._results.family import Family, Maximum
from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray

# The odds from which an alternative that nobody chose starts.
_NEVER_CHOSEN = 1e-16


@saved("logit")
@dataclass(frozen=True)
class LogitFamily(Logit, Family):
    """The conditional logit, of which the binary and multinomial logit are cases."""

    has_iia: ClassVar[bool] = True

    def maximize(self, training: Encoded, parameters: Parameters, options: Options) -> Maximum:
        guess = _constants_from_shares(training)
        estimate = maximize_penalised(self, training.blocks, parameters, options, guess)
        return Maximum(self, parameters, estimate, self, training.blocks)

    def maximize_near(
        self, last: Estimate, training: Encoded, parameters: Parameters, options: Options
    ) -> Estimate:
        if last.unbounded.size:
            return self.maximize(training, parameters, options).estimate
        return maximize_near(last, self, training.blocks, parameters, options)


def _constants_from_shares(training: Encoded) -> FloatArray:
    """Guess the parameters. Newton's method is slow to find constants that lie far out."""
    terms, counts = training.design.terms, training.design.counts
    guess = np.zeros(len(terms))
    if terms.n_constants and terms.base in counts.chosen:
        chosen = [counts.chosen.get(label, 0.0) for _, label in terms.names[: terms.n_constants]]
        odds = np.array(chosen) / counts.chosen[terms.base]
        guess[: terms.n_constants] = np.log(np.where(odds > 0, odds, _NEVER_CHOSEN))
    return guess
