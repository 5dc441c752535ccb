"""Reading training data, which also settles the design."""

from collections.abc import Callable, Collection
from dataclasses import replace

from sklearn_choice._data.blanks import ZERO
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.labels import in_order, refuse_lookalikes
from sklearn_choice._data.layout import Layout
from sklearn_choice._data.problems import TYPO_ADVICE
from sklearn_choice._data.read import read_choices
from sklearn_choice._data.scaling import refuse_scaled
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._data.varying import has_typos, require_constant
from sklearn_choice._design.choosing import choose_terms, plain_coding
from sklearn_choice._design.design import Design, Encoded
from sklearn_choice._design.facts import Facts
from sklearn_choice._design.formula.learning import fit_formula
from sklearn_choice._design.formula.settings import follow_formula
from sklearn_choice._design.limit import refuse_ids, too_many_terms
from sklearn_choice._design.terms import MAX_TERMS, Terms
from sklearn_choice._typing import Data, Name
from sklearn_choice._words import first_few
from sklearn_choice.exceptions import OmittedTermWarning


def read_training(
    spec: Spec,
    X: Data,
    y: Data,
    metadata: Metadata,
    *,
    owner: str,
    n_threads: int = 1,
    uncentred: Callable[[Terms], Collection[Name]] | None = None,
    max_terms: float = MAX_TERMS,
    expandable: bool = True,
) -> Encoded:
    """Check the data, choose the terms and build the blocks; y may be None.

    `uncentred` names the features that a family needs at their raw values.
    """
    table = Table(X, owner=owner)
    spec = follow_formula(spec, table)
    refuse_ids(spec, table, metadata, max_terms)
    data = read_choices(spec, table, y, metadata, weighted=True)
    if len(data.layout.features) > max_terms:
        raise too_many_terms(data.layout, len(data.layout.features), {}, 0)
    refuse_scaled(data)
    facts = Facts.of(data)
    require_constant(data, likely_typos(spec, facts), "column", TYPO_ADVICE)
    design = choose_design(data.layout, facts, uncentred, max_terms, data)
    design.require_constant(data, fitting=True)
    return replace(
        design.encode(data, keep=True, expandable=expandable, n_threads=n_threads),
        n_cluster_codes=len(data.keys.get("cluster", ())),
        warnings=(
            *warnings_of(data.layout, data.table, facts, max_terms),
            *data.layout.warnings(data),
        ),
    )


def choose_design(
    layout: Layout,
    facts: Facts,
    uncentred: Callable[[Terms], Collection[Name]] | None,
    max_terms: float,
    data: ChoiceData | None = None,
) -> Design:
    """Freeze the columns' types, the attributes that do not apply, and the terms."""
    zero = {
        name: dict.fromkeys(in_order(labels), ZERO) | layout.inapplicable.get(name, {})
        for name, labels in facts.zero.items()
        if labels and name in facts.varying
    }
    layout = replace(layout, text=frozenset(facts.levels), inapplicable=layout.inapplicable | zero)
    if data is not None:
        data.layout = layout
    formula = None if layout.spec.formula is None else fit_formula(layout, facts, data)
    terms = choose_terms(layout, facts, formula, max_terms)
    terms = terms if uncentred is None else terms.uncentred(uncentred(terms))
    if layout.spec.handle_unknown == "ignore":
        # Centring a column that the base has a term for would move all but a new alternative.
        own = {coding.feature for coding in terms.per_alternative}
        terms = terms.uncentred(own.union(layout.spec.listed_case_specific))
    traits = [plain_coding(name, facts) for name in as_list(layout.spec.traits)]
    scale_levels = None if facts.scale is None else facts.scale.from_first_present()
    refuse_lookalikes(scale_levels or (), repr(layout.spec.scale))
    return Design(layout, terms, facts.counts, traits, scale_levels, derivation=formula)


def likely_typos(spec: Spec, facts: Facts) -> list[Name]:
    """List the features that seem to describe the case, but vary within a few."""
    return [
        name
        for name, n_unusual in facts.unusual.items()
        if has_typos(spec, name, facts.n_cases, facts.varying.get(name, 0), n_unusual)
    ]


def warnings_of(
    layout: Layout, table: Table, facts: Facts, max_terms: float = MAX_TERMS
) -> list[Warning]:
    """List what is odd about the settings and the columns, but can be fitted."""
    n_cases = facts.n_cases
    likely_ids = [
        UserWarning(
            f"{feature!r} has {len(levels.present):,} levels in {n_cases:,} cases, and each "
            "gets terms, so the fit will be slow and many will be separated. If it is an id, "
            "leave it out with features=, or name it as cluster=."
        )
        for feature, levels in facts.levels.items()
        if len(levels.present) > max(100, n_cases / 10) and max_terms <= MAX_TERMS
    ]
    return [*_unused_roles(layout, table), *likely_ids]


def _unused_roles(layout: Layout, table: Table) -> list[Warning]:
    """Refuse roles for columns that X lacks, and warn of those that `features` leaves out."""
    spec, stems = layout.spec, layout.attributes
    table.require(as_list(spec.case), "case")
    if spec.formula is not None:
        return []
    for role in ("case_specific", "alternative_specific"):
        table.require([name for name in getattr(spec, f"listed_{role}") if name not in stems], role)
    named = [*spec.listed_case_specific, *spec.listed_alternative_specific]
    if not any(stem in layout.features for stem in stems):
        roles = (spec.availability, spec.offset)
        named += [stem for stem in as_list(spec.attributes) if stem not in roles]
    used = set(layout.features if named else ())
    unused = first_few([name for name in dict.fromkeys(named) if name not in used])
    message = f"Not in the model, because features= leaves it out: {unused}."
    return [OmittedTermWarning(message)] if unused else []
