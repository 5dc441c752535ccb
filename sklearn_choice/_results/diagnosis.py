"""What went wrong in a fit, in words."""

from sklearn.exceptions import ConvergenceWarning

from sklearn_choice._results.results import Results
from sklearn_choice._typing import BoolArray
from sklearn_choice._words import counted, first_few
from sklearn_choice.exceptions import OmittedTermWarning, SeparationWarning


def diagnose(results: Results) -> list[Warning]:
    """List the warnings that a fit deserves. A family explains its own terms."""
    found = results.family.warnings(results)
    if (omitted := results.omitted & results.of_utility).any():
        found.append(OmittedTermWarning(_omitted(results, omitted)))
    if (separated := results.separated & results.of_utility).any():
        found.append(SeparationWarning(_separated(results, separated)))
    if not results.estimate.converged:
        found.append(
            ConvergenceWarning(
                f"The fit did not converge in {counted(results.estimate.n_iter, 'iteration')}, so "
                "its estimates and errors are not reliable. Raise max_iter, or simplify the model."
            )
        )
    return found


def _omitted(results: Results, omitted: BoolArray) -> str:
    listed, sentences = results.parameters.listed, []
    silent = omitted & (results.estimate.information.diagonal() <= 0)
    if silent.any():
        sentences.append(
            "Omitted because of no variation (a constant column, an absent level or alternative, "
            f"or a column that varies within no case and is not case-specific): {listed(silent)}. "
            "Leave such a column out, or interact it with one that varies."
        )
    if (collinear := omitted & ~silent).any():
        sentences.append(
            f"Omitted because of collinearity with earlier terms: {listed(collinear)}. The data "
            f"cannot tell that from {listed(results.repeated_by(collinear)) or 'nothing'}, which "
            "now takes its effect too. Leave one of these out, or choose which stays with fixed=."
        )
    return " ".join([*sentences, "An omitted term has the coefficient 0 and no standard error."])


def _separated(results: Results, separated: BoolArray) -> str:
    message = (
        f"Separation: no finite estimate exists for {results.parameters.listed(separated)}, "
        "because some choices are predicted perfectly. These terms get no standard error; the "
        "other terms and the predictions hold."
    )
    labels = results.design.terms.alternatives or ()
    if never_chosen := [label for label in labels if label not in results.counts.chosen]:
        message += (
            f" Nobody chose {first_few(never_chosen)}: drop it, or merge it with another "
            "alternative."
        )
    elif (separated & ~results.is_slope).any():
        message += (
            " If an alternative is always chosen where it is offered, drop it or merge it with "
            "another."
        )
    if (separated & results.is_slope).any():
        message += (
            " For finite slopes, set a small penalty such as alpha=1e-4, or remove the columns."
        )
    if results.family.has_iia:
        message += " With firth=True, every term gets a finite estimate and an interval."
    return message
