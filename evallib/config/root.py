"""The whole config: the settings, with the checks that span their sections."""

from typing import Any

from pydantic import model_validator

from evallib.config.judging import Gate
from evallib.config.models import OTHER_MODELS
from evallib.config.settings import Settings
from evallib.errors import quoted, suggest
from evallib.stats.averages import AVERAGES
from evallib.stats.catalogue import CATALOGUE, COMPARABLE, PAIRED
from evallib.stats.figures import ACROSS_A_LEVEL, FIGURES
from evallib.stats.keys import level_name

_COMPARED_BY_CLASS = ("recall", "selection_rate")
"""One class's false alarms are other classes' misses, and their rate follows the classes' mix."""
_OF_TWO_CLASSES = ("threshold", "thresholds", "cost", "positive", "negative")


class Config(Settings):
    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        label = given.get("label") if isinstance(given, dict) else None
        if isinstance(label, dict) and label.get("classes"):
            fairness = given.get("fairness") or {}
            if isinstance(fairness, dict) and fairness.get("metrics") is None:
                return given | {"fairness": fairness | {"metrics": _COMPARED_BY_CLASS}}
        return given

    @model_validator(mode="after")
    def _models_fit_the_label(self) -> "Config":
        for name, model in self.models.items():
            if model.scores and not self.classes:
                raise ValueError(f"models.{name}.scores: list the classes in label.classes too.")
            for key in (x for x in _OF_TWO_CLASSES if getattr(model, x) not in (None, ())):
                if self.classes:
                    raise ValueError(
                        f"models.{name}.{key}: this is for a label of yes or no. With classes, a "
                        "model answers with its prediction, or else with its highest score."
                    )
            for given in model.scores:
                _require(f"models.{name}.scores", given, "in label.classes", self.classes)
            if lacking := [x for x in self.classes if model.scores and x not in model.scores]:
                raise ValueError(f"models.{name}.scores: add a column for {quoted(lacking)}.")
        if self.classes and self.fairness.flag_is:
            raise ValueError("fairness.flag_is: this is for a label of yes or no. Remove it.")
        if len(self.classifiers) < len(self.models) * len(self.classes):
            raise ValueError("models: two names read alike with a class after them. Rename one.")
        if OTHER_MODELS in self.models and not self.input.model_column:
            raise ValueError(f'models: "{OTHER_MODELS}" needs input.model_column.')
        if self.input.model_column and self.compare and not self.input.entity:
            raise ValueError("compare: to pair the rows of input.model_column, set input.entity.")
        if self.input.model_column and self.compare and self.input.repeats == "keep":
            raise ValueError("compare: with `repeats: keep`, a row may have several partners.")
        return self

    @model_validator(mode="after")
    def _a_level_has_one_list(self) -> "Config":
        for level in self.levels:
            if (lists := [name for name in level if self.list_in([name])])[1:]:
                raise ValueError(
                    f"cohorts: {level_name(level)} crosses the lists {quoted(lists)}, which "
                    "multiplies the rows. Give each a level of its own."
                )
        if name := self.list_in(self.fairness.adjust_for):
            raise ValueError(
                f"fairness.adjust_for: {name!r} is a list, and a row can be in only one stratum. "
                "Derive a dimension with one value a row."
            )
        return self

    @model_validator(mode="after")
    def _levels_are_distinct(self) -> "Config":
        for level in self.levels:
            if len(set(level)) < len(level):
                raise ValueError(f"cohorts: {level_name(level)} names a dimension twice.")
        for kind, names in [
            ("dimensions", self.cohort_dimensions),
            ("levels", [level_name(level) for level in self.levels]),
        ]:
            folded = [name.casefold() for name in names]
            if twins := [name for name in names if folded.count(name.casefold()) > 1]:
                raise ValueError(
                    f"cohorts: the {kind} {twins[0]!r} and {twins[1]!r} cannot be told apart in "
                    "SQL. Spell them alike, or rename one under dimensions."
                )
        return self

    @model_validator(mode="after")
    def _names_are_known(self) -> "Config":
        last = [level[-1] for level in self.levels if level]
        crossed = {level_name(level): level for level in self.levels if level[1:]}
        for name, reference in self.fairness.reference.items():
            if name not in crossed:
                _require(
                    "fairness.reference", name, "a level or its last dimension", [*last, *crossed]
                )
            wanted = crossed.get(name, ())
            if set(reference if isinstance(reference, dict) else ()) != set(wanted):
                form = "{" + ", ".join(f"{x}: ..." for x in wanted) + "}" if wanted else "one value"
                raise ValueError(f"fairness.reference.{name}: give {form}.")
        for baseline, candidate in self.compare:
            self._require_model("compare", baseline)
            self._require_model("compare", candidate)
            if baseline == candidate:
                raise ValueError(f"compare: {baseline!r} is compared with itself.")
        for baseline, candidate in self.pairs:
            if not self.paired_metrics(baseline, candidate):
                raise ValueError(
                    f"compare: {baseline!r} and {candidate!r} have no metric in common. "
                    "Give the one with a score a threshold."
                )
        for index, gate in enumerate(self.gates):
            self._check_gate(f"gates.{index}", gate)
        return self

    @model_validator(mode="after")
    def _a_release_is_covered(self) -> "Config":
        """One person's label must move only their own counts, and each by one."""
        for level in self.privacy.levels:
            _require("privacy.levels", level, "a level", [level_name(x) for x in self.levels])
        for name in self.privacy.models:
            self._require_model("privacy.models", name)
        if not self.privacy.release or not set(self.released_models) <= set(self.models):
            return self
        models = {x.model: x for x in self.classifiers.values() if x.model in self.released_models}
        if not models or not all(model.flags for model in models.values()):
            raise ValueError(
                "privacy.release: a release counts flags. Give each of its models a threshold."
            )
        for name in (name for name, x in models.items() if x.rule and not x.rule.top):
            raise ValueError(
                f"privacy.release: the threshold of {name} is chosen by the labels, so one "
                "label can move many counts, and the noise would not cover it. Give the threshold "
                "as a number, or name another model in privacy.models."
            )
        if self.sampling:
            raise ValueError(
                "privacy.release: with sampling weights one person can move a count by any amount, "
                "and the noise would not cover it. Release from a run without them."
            )
        if self.input.repeats == "keep":
            raise ValueError(
                "privacy.release: with `repeats: keep` one person has several rows, and the noise "
                "would not cover them. Use `repeats: latest` or `first`."
            )
        return self

    def _require_model(self, where: str, name: str) -> None:
        """Where the input names the models, only a run can tell."""
        if OTHER_MODELS not in self.models:
            _require(where, name, "a model", list(self.models))

    def _check_gate(self, where: str, gate: Gate) -> None:
        _require(f"{where}.level", gate.level, "a level", [level_name(x) for x in self.levels])
        if gate.model:
            self._require_model(f"{where}.model", gate.model)
        if not self.classes and (gate.label_class or gate.metric not in FIGURES):
            raise ValueError(f"{where}: {gate.label_class or gate.metric} needs label.classes.")
        if gate.label_class:
            _require(f"{where}.label_class", gate.label_class, "in label.classes", self.classes)
            _require(f"{where}.metric", gate.metric, "a figure of one class", list(FIGURES))
        if gate.verdict and gate.against == "baseline":
            _require(f"{where}.metric", gate.metric, "compared between models", list(PAIRED))
        elif gate.verdict:
            _require(f"{where}.metric", gate.metric, "a metric with verdicts", COMPARABLE)
        if gate.verdict and gate.against == "reference" and gate.level == "overall":
            raise ValueError(f"{where}: overall has no reference. Give the gate a level.")
        if gate.metric in ACROSS_A_LEVEL and gate.level == "overall":
            raise ValueError(f"{where}: {gate.metric} compares cohorts. Give the gate a level.")
        sideless = gate.verdict and CATALOGUE[gate.metric].better == 0 and not self.fairness.flag_is
        if gate.verdict and set(gate.verdict) <= ({"worse", "better"} if sideless else {"differs"}):
            raise ValueError(
                f"{where}: {gate.metric} never gets the verdict {gate.verdict[0]}. "
                + ("Use differs, or set fairness.flag_is." if sideless else "Use worse or better.")
            )
        plain = self.averages(gate) and not AVERAGES[gate.metric].interval
        if plain and gate.level != "overall" and not gate.bare:
            raise ValueError(
                f"{where}: {gate.metric} has no interval, so among cohorts chance alone could fail "
                "it. Use accuracy or a macro average, or set `bare: true`."
            )
        if OTHER_MODELS not in self.models and not self.gated(gate):
            raise ValueError(
                f"{where}: no model here can have {gate.metric}. It takes a threshold for rates, "
                "a score for ranking, probability: true for calibration, a cost for net benefit, "
                "and a place under compare for a baseline."
            )


def _require(where: str, name: str, kind: str, choices: list[str] | tuple[str, ...]) -> None:
    if name not in choices:
        raise ValueError(f"{where}: {name!r} is not {kind}. {suggest(name, choices)}")
