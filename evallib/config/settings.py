"""All the settings together, and what follows from them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from evallib.config.base import Name, Names, Section, as_list
from evallib.config.data import Dimension, Input, Label, Search, Weight
from evallib.config.judging import Fairness, Gate
from evallib.config.models import Classifier, Model, of_class
from evallib.config.publishing import Output, Privacy, Report
from evallib.config.tuning import Tuning
from evallib.config.watching import Drift, Variables
from evallib.stats.averages import AVERAGES
from evallib.stats.catalogue import PAIRED
from evallib.stats.figures import FIGURES
from evallib.stats.keys import Level
from evallib.stats.slices import Bands


class Auc(Section):
    max_error: Annotated[float, Field(ge=0, le=0.1)] = 0.001


class Limits(Section):
    max_cohorts: Annotated[int, Field(ge=1)] = 3_000_000
    max_cohorts_per_row: Annotated[float, Field(gt=0, le=1)] = 0.8


class Settings(Section):
    """Every setting, and what follows from them. `Config` adds the checks across sections."""

    name: Name
    input: Input = Input()
    label: Label | None = None
    models: Annotated[dict[Name, Model], Field(min_length=1)]
    weight: Weight | None = None
    dimensions: dict[Name, Dimension] = Field(default_factory=dict)
    cohorts: Annotated[tuple[Names, ...], BeforeValidator(as_list)] = ()
    search: Search = Search()
    auc: Auc = Auc()
    fairness: Fairness = Fairness()
    compare: tuple[tuple[Name, Name], ...] = ()
    gates: tuple[Gate, ...] = ()
    drift: Drift = Drift()
    notify: Variables = ()
    limits: Limits = Limits()
    privacy: Privacy = Privacy()
    report: Report = Report()
    output: Output | None = None
    engine: Literal["auto", "spark", "local"] = "auto"
    tuning: Tuning = Field(Tuning(), exclude=True)

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        """Overall, then every level after its parent."""
        listed = [level for level in self.cohorts if level != ("overall",)]
        nested = (level[:depth] for level in listed for depth in range(1, len(level) + 1))
        return tuple(dict.fromkeys([(), *nested]))

    @cached_property
    def cohort_dimensions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for level in self.levels for name in level))

    @cached_property
    def read_dimensions(self) -> dict[str, Dimension]:
        """Every dimension that a run reads, with where it comes from."""
        names = [*self.cohort_dimensions, *self.fairness.adjust_for, *self.search.categories]
        return {name: self.source_of(name) for name in names}

    def source_of(self, name: str) -> Dimension:
        """Where a dimension or a searched column comes from: SQL, or else a column."""
        given = self.dimensions.get(name, Dimension())
        return given if given.sql else given.model_copy(update={"column": given.column or name})

    @property
    def searched(self) -> list[str]:
        """The columns in which weak spots are looked for."""
        return [*self.read_dimensions, *self.search.numbers]

    @property
    def bands(self) -> Bands:
        return {name: source.band_names for name, source in self.read_dimensions.items()}

    @property
    def sampling(self) -> bool:
        return self.weight is not None and self.weight.kind == "sampling"

    @property
    def classes(self) -> tuple[str, ...]:
        """Empty for a label of yes or no."""
        return self.label.classes if self.label else ()

    @cached_property
    def classifiers(self) -> dict[str, Classifier]:
        """By name. Counting and the tables go by these, and never by `models`."""
        each = (Classifier.all_of(name, x, self.classes) for name, x in self.models.items())
        return {name: x for own in each for name, x in own.items()}

    @property
    def classes_by_classifier(self) -> dict[str, tuple[str, str]]:
        """Each one's model and class. Empty for a label of yes or no."""
        return {
            name: (x.model, x.label_class) for name, x in self.classifiers.items() if x.label_class
        }

    def place_of(self, classifier: str) -> tuple[int, int]:
        """The position of a classifier's model, and that of the class that it flags."""
        own = self.classifiers[classifier]
        return list(self.models).index(own.model), own.position

    def classifiers_of(self, model: str) -> list[str]:
        return [of_class(model, x) for x in self.classes] or [model]

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """The baseline and the candidate of `compare`, as classifiers."""
        present = (x for x in dict.fromkeys(map(tuple, self.compare)) if set(x) <= set(self.models))
        return [y for x in present for y in zip(*map(self.classifiers_of, x), strict=True)]

    def list_in(self, level: Sequence[str]) -> str | None:
        """The one dimension of a level in which a row may have several values, if there is any."""
        return next((x for x in level if x in self.dimensions and self.dimensions[x].lists), None)

    def compared_metrics(self, classifier: str) -> list[str]:
        """Those that are listed, and those whose verdict a gate tests."""
        gated = [x.metric for x in self.gates if x.verdict and x.against != "baseline"]
        metrics = dict.fromkeys([*self.fairness.metrics, *gated])
        return [metric for metric in metrics if self.classifiers[classifier].can_have(metric)]

    def paired_metrics(self, baseline: str, candidate: str) -> list[str]:
        """The metrics that both classifiers of a pair can have."""
        both = self.classifiers[baseline], self.classifiers[candidate]
        return [metric for metric in PAIRED if all(x.can_have(metric) for x in both)]

    @property
    def released_models(self) -> list[str]:
        """By default the first that flags rows, since each further one adds noise to them all."""
        flagging = [x.model for x in self.classifiers.values() if x.flags]
        return list(dict.fromkeys(self.privacy.models)) or flagging[:1]

    def averages(self, gate: Gate) -> bool:
        return bool(self.classes) and gate.may_average

    def gated(self, gate: Gate) -> list[str]:
        """The classifiers that a gate tests. For an average, a model's first stands for it."""
        candidates, averages = {candidate for _, candidate in self.pairs}, self.averages(gate)
        needs = (AVERAGES if averages else FIGURES)[gate.metric].needs
        return [
            name
            for name, x in self.classifiers.items()
            if gate.model in (None, x.model)
            and (x.position == 0 if averages else gate.label_class in (None, x.label_class))
            and (needs is None or getattr(x, needs))
            and (gate.against != "baseline" or name in candidates)
        ]
