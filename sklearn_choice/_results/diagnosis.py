"""What went wrong in a fit, in words."""

from itertools import compress

from sklearn.exceptions import ConvergenceWarning

from sklearn_choice._results.results import Results
from sklearn_choice._typing import BoolArray
from sklearn_choice._words import counted, first_few, term_name
from sklearn_choice.exceptions import OmittedTermWarning, SeparationWarning


def diagnose(results: Results, *, has_penalty: bool) -> list[Warning]:
    """List the warnings that a fit deserves."""
    found: list[Warning] = []
    # A family explains its own extra parameters.
    own = ~results.is_extra
    omitted, separated = results.omitted & own, results.separated & own
    if omitted.any():
        found.append(OmittedTermWarning(_omitted(results, omitted)))
    if separated.any():
        found.append(SeparationWarning(_separated(results, separated, has_penalty)))
    if not results.estimate.converged:
        found.append(
            ConvergenceWarning(
                f"The fit did not converge in {counted(results.estimate.n_iter, 'iteration')}, so "
                "its estimates and errors are not reliable. Raise max_iter, or simplify the model."
            )
        )
    return found


def listed_terms(results: Results, terms: BoolArray) -> str:
    """Name the marked terms."""
    return first_few(map(term_name, compress(results.names, terms)), 20, quote=False)


def _omitted(results: Results, omitted: BoolArray) -> str:
    silent = omitted & (results.estimate.information.diagonal() <= 0)
    causes = {
        "no variation (a constant column, an absent level or alternative, or a column that "
        "varies within no case and is not case-specific)": silent,
        "collinearity with earlier terms": omitted & ~silent,
    }
    sentences = [
        f"Omitted because of {cause}: {listed_terms(results, terms)}."
        for cause, terms in causes.items()
        if terms.any()
    ]
    return " ".join([*sentences, "An omitted term has the coefficient 0 and no standard error."])


def _separated(results: Results, separated: BoolArray, has_penalty: bool) -> str:
    terms = results.design.terms
    message = (
        f"Separation: no finite estimate exists for {listed_terms(results, separated)}, because "
        "some choices are predicted perfectly. These terms get no standard error; the other terms "
        "and the predictions hold."
    )
    never_chosen = [
        label for label in terms.alternatives or () if label not in results.census.chosen
    ]
    if never_chosen:
        message += (
            f" Nobody chose {first_few(never_chosen)}: drop it, or merge it with another "
            "alternative."
        )
    elif separated[: terms.n_constants].any():
        message += (
            " If an alternative is always chosen where it is offered, drop it or merge it with "
            "another."
        )
    if (separated & results.is_slope).any():
        penalty = "set a small penalty such as alpha=1e-4, or " if has_penalty else ""
        message += f" For finite slopes, {penalty}remove the columns."
    return message
