"""The dashboard's queries. Each runs unchanged in DuckDB and in Spark SQL."""

from dataclasses import dataclass, field
from importlib.resources import files

import jinja2

from evallib.config.models import OF_CLASS
from evallib.lake.views import VIEWS
from evallib.tables import TABLES
from evallib.tables.changes import VANISHED
from evallib.tables.verdicts import FINDINGS, gravest_first_in_sql

LATEST, USUAL = "latest", "(overall and the worst)"
"""Choices whose meaning moves with the data, so that a page which remembers them stays current."""


@dataclass(frozen=True)
class Dataset:
    name: str
    texts: dict[str, str]
    numbers: dict[str, str] = field(default_factory=dict)
    """These two have each column's heading, besides `run_date` and `model`."""
    metrics: dict[str, str] = field(default_factory=dict)

    def sql(self, classes: bool = False) -> str:
        """With `classes`, each class of each model is a choice of Model."""

        def source(name: str) -> str:
            return files(__package__).joinpath("queries").joinpath(name).read_text("utf-8")

        templates = jinja2.Environment(
            loader=jinja2.FunctionLoader(source), undefined=jinja2.StrictUndefined
        )
        values = {"LATEST": LATEST, "USUAL": USUAL, "FINDINGS": FINDINGS, "VANISHED": VANISHED}
        templates.globals |= values | {"GRAVEST": gravest_first_in_sql("r.flag_is")}
        templates.globals["source"] = _by_classifier if classes else str
        return templates.get_template(f"{self.name}.sql").render().strip()

    @property
    def columns(self) -> dict[str, tuple[str, str]]:
        """Each one's heading and type."""
        texts = {"run_date": "Date", "model": "Model"} | self.texts
        typed = {name: (x, "DATE" if name == "day" else "VARCHAR") for name, x in texts.items()}
        return typed | {name: (heading, "DOUBLE") for name, heading in self.numbers.items()}


def _by_classifier(relation: str) -> str:
    table = TABLES[VIEWS[relation].table if relation in VIEWS else relation]
    others = [name for name in table.schema({}).names if name != "model"]
    name = "model || coalesce('{}' || label_class || '{}', '')".format(*OF_CLASS)
    return f"(SELECT {name} AS model, {', '.join(others)} FROM {relation})"


_HEADLINES = {
    "n": "Evaluated",
    "recall": "Recall",
    "fn": "Misses",
    "precision": "Precision",
    "fpr": "False alarm rate",
    "auc": "AUC",
}
_RANGES = {f"{x}_range": _HEADLINES[x] for x in ("recall", "precision", "fpr", "auc")}
_LINE = {"pick": "Cohorts", "cohort_name": "Cohort"}
_PLACE = {"place": "Rank"}
DATASETS = {
    dataset.name: dataset
    for dataset in (
        Dataset(
            "overall",
            _RANGES | {"labels": "Labels"},
            _PLACE | _HEADLINES,
            {f"overall_{x}": f"MAX({x})" for x in _HEADLINES} | {"model_rank": "MAX(place)"},
        ),
        Dataset("status", {"state": "State", "message": "What it means"}, _PLACE),
        Dataset(
            "spots",
            {"description": "Where", "kind": "Errors"},
            _PLACE
            | {
                "errors": "Count",
                "denominator": "Of",
                "value": "Rate",
                "reference_value": "Expected",
                "excess": "Excess",
            },
        ),
        Dataset(
            "findings",
            {
                "cohort_level": "Level",
                "cohort_name": "Cohort",
                "metric": "Metric",
                "verdict": "Verdict",
                "explained_by": "Explained by",
            },
            _PLACE | {"value": "Value", "reference_value": "Reference", "excess": "Excess"},
        ),
        Dataset(
            "drift",
            {"cohort_name": "Cohort", "metric": "Metric", "verdict": "Verdict", "since": "Since"},
            _PLACE | {"value": "Now", "baseline_value": "Before"},
        ),
        Dataset("rates", {"rate": "Trend of"}, _PLACE, {"rate_rank": "MAX(place)"}),
        Dataset("choices", {"pick": "Cohorts", "cohort_level": "Level"}),
        Dataset(
            "trend",
            _LINE | {"day": "Day", "rate": "Trend of"},
            {"value": "Value"},
            {"cohort_value": "MAX(value)"},
        ),
        Dataset(
            "roc",
            _LINE,
            {"fpr": "False alarm rate", "recall": "Recall"},
            {"cohort_recall": "MAX(recall)"},
        ),
    )
}
