"""Reading training data, which also settles the design."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.census import Census
from sklearn_choice._data.long import LongReader
from sklearn_choice._data.observations import Observations, read_weight
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._data.wide import WideReader
from sklearn_choice._data.wide_outcome import encoded_by_cross_val_predict, read_chosen_labels
from sklearn_choice._design.design import Design, Reader
from sklearn_choice._design.encode import Encoder
from sklearn_choice._design.facts import Facts
from sklearn_choice._design.terms import choose_terms
from sklearn_choice._typing import Data, Name
from sklearn_choice._words import first_few
from sklearn_choice.exceptions import OmittedTermWarning, ScaledAttributeWarning


@dataclass(frozen=True)
class Training:
    """Training data that is ready for a likelihood."""

    design: Design
    blocks: Batches[Block]
    #: The blocks' choice sets.
    sets: Batches[ChoiceSets]
    census: Census
    #: One more than the highest code in the blocks' ``sets.cluster``.
    n_cluster_codes: int
    #: What the user should hear about the data.
    warnings: list[Warning]
    #: The rows themselves, where they are in this process.
    observations: Observations | None = None


@dataclass(frozen=True)
class Survey:
    """What a first look at training rows finds. Surveys of several partitions add up."""

    facts: Facts
    census: Census
    classes: NDArray[Any]
    #: The offset and attributes that look standardised column by column.
    scaled: list[Name]

    @classmethod
    def of(cls, observations: Observations, *, has_ids: bool) -> "Survey":
        assert observations.classes is not None
        census = Census.of(observations, has_ids=has_ids)
        return cls(
            Facts.of(observations), census, observations.classes, observations.scaled_one_by_one()
        )

    def __add__(self, other: "Survey") -> "Survey":
        scaled = [name for name in self.scaled if name in other.scaled]
        return Survey(self.facts + other.facts, self.census + other.census, self.classes, scaled)

    def design(self, reader: Reader, uncentred: frozenset[Name] = frozenset()) -> Design:
        """Freeze the columns' types and the terms."""
        terms = choose_terms(reader.spec, reader.features, self.facts, uncentred=uncentred)
        return Design(replace(reader, text=self.facts.text), terms, self.classes)

    def warnings(self, reader: Reader, table: Table) -> list[Warning]:
        return [
            *_unused_roles(reader, table),
            *_scaled_warnings(self.scaled),
            *self._likely_ids(),
            *self._likely_typos(reader),
        ]

    def _likely_typos(self, reader: Reader) -> list[Warning]:
        """Warn of a rare label of wide data that has no column of any attribute."""
        if not (isinstance(reader, WideReader) and reader.attributes):
            return []
        with_columns = {label for columns in reader.attributes.values() for label in columns}
        rare = min(0.01, 5 / self.census.n_cases) * self.census.total_weight
        return [
            UserWarning(
                f"Hardly any case chose {label!r}, which has no column of any attribute. It is "
                "fitted as an alternative that everyone was offered; if it is a misspelling, "
                "correct y."
            )
            for label, weight in self.census.chosen.items()
            if label not in with_columns and weight < rare
        ]

    def _likely_ids(self) -> list[Warning]:
        n_cases = self.census.n_cases
        return [
            UserWarning(
                f"{feature!r} has {len(levels.present):,} levels in {n_cases:,} cases, and each "
                "gets terms, so the fit will be slow and many will be separated. If it is an id, "
                "leave it out with features=, or name it as cluster=."
            )
            for feature, levels in self.facts.levels.items()
            if len(levels.present) > max(100, n_cases / 10)
        ]


def read_training(
    spec: Spec,
    X: Data,
    y: Data,
    metadata: Metadata,
    *,
    owner: str,
    n_threads: int = 1,
    uncentred: frozenset[Name] = frozenset(),
) -> Training:
    """Check the data, choose the terms and build the blocks."""
    table = Table(X)
    table.header.owner = owner
    reader, observations = first_reading(spec, table, y, metadata)
    survey = Survey.of(observations.settle(), has_ids=spec.layout == "long" or table.header.named)
    design = survey.design(reader, uncentred)
    if any(coding.feature in survey.facts.varying for coding in design.terms.per_case):
        design.require_constant(observations)
    encoder = Encoder(observations, design.terms)
    return Training(
        design=design,
        blocks=Batches(encoder.blocks(keep=True), n_threads),
        sets=Batches(encoder.buckets),
        census=survey.census,
        n_cluster_codes=len(observations.keys.get("cluster", ())),
        warnings=[*survey.warnings(reader, table), *_repeated_wide_ids(observations)],
        observations=observations,
    )


def first_reading(
    spec: Spec, table: Table, y: Data, metadata: Metadata
) -> tuple[Reader, Observations]:
    """Find the columns' parts, and read the rows without yet refusing any."""
    reader, y = choose_reader(spec, table, y, metadata)
    return reader, reader.read(table, y, metadata)


def choose_reader(spec: Spec, table: Table, y: Data, metadata: Metadata) -> tuple[Reader, Data]:
    """Find the columns' parts; also return y, as far as that has read it."""
    if y is None:
        raise ValueError(f"{table.header.owner} requires y to be passed, but the target y is None.")
    if spec.layout == "long":
        return LongReader.for_table(spec, table, metadata), y
    series = table.beside(y, "y")
    chosen = counted = read_chosen_labels(series)
    if spec.weight is not None or metadata.sample_weight is not None:
        weighted = read_weight(spec, table, metadata)[0] != 0
        counted = chosen.among(weighted) if weighted.any() else chosen
    encoded = encoded_by_cross_val_predict(y)
    return WideReader.for_table(spec, table, series, counted, encoded=encoded), chosen


def _unused_roles(reader: Reader, table: Table) -> list[Warning]:
    """Refuse roles for columns that X lacks, and warn of those that `features` leaves out."""
    spec, stems = reader.spec, getattr(reader, "attributes", {})
    for role in ("case_specific", "alternative_specific"):
        table.require([name for name in getattr(spec, f"listed_{role}") if name not in stems], role)
    named = [*spec.listed_case_specific, *spec.listed_alternative_specific]
    if not any(stem in reader.features for stem in stems):
        named += [
            stem
            for stem in as_list(spec.attributes)
            if stem not in (spec.availability, spec.offset)
        ]
    unused = [name for name in dict.fromkeys(named) if name not in reader.features]
    if not unused:
        return []
    return [
        OmittedTermWarning(
            f"Not in the model, because features= leaves it out: {first_few(unused)}."
        )
    ]


def _repeated_wide_ids(observations: Observations) -> list[Warning]:
    spec = observations.spec
    if spec.layout == "long" or spec.case is None or observations.ids.dropna().is_unique:
        return []
    message = (
        f"The ids in {spec.case!r} repeat, but in the wide layout each row is a case of its own. "
        "For several cases per person, use cluster=; for a row per alternative, layout='long'."
    )
    return [UserWarning(message)]


def _scaled_warnings(scaled: list[Name]) -> list[Warning]:
    if not scaled:
        return []
    message = (
        f"Each column of {first_few(scaled)} has mean 0 and variance 1, as after StandardScaler. "
        "That is another model: an offset must keep its units, and the columns of one attribute "
        "must share theirs. Scale only the other columns, with ColumnTransformer(..., "
        "remainder='passthrough'), and divide all of an attribute's columns by one number; or "
        "convert with wide_to_long and scale the long columns."
    )
    return [ScaledAttributeWarning(message)]
