"""What `evaluate` returns."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from evallib import pipeline
from evallib.cli.summary import SUMMARISED, summary
from evallib.engine.session import DataFrame
from evallib.engine.spark_sql import to_spark
from evallib.errors import ConfigError, suggest
from evallib.lake.base import Lake
from evallib.tables import TABLES
from evallib.tables.gates import GateResult, check_gates, table_of
from evallib.tables.layout import TableRows
from evallib.tracking import log_run

if TYPE_CHECKING:
    import pandas as pd

    from evallib.report.chart import Chart, Kind


class Result:
    """Each table is built when first used. As an attribute, it is a Spark DataFrame."""

    cohort_metrics: DataFrame
    cohort_averages: DataFrame
    cohort_confusion: DataFrame
    cohort_curves: DataFrame
    weak_spots: DataFrame
    cohort_comparisons: DataFrame
    fairness_summary: DataFrame
    cohort_thresholds: DataFrame
    cohort_calibration: DataFrame
    model_comparisons: DataFrame
    cohort_changes: DataFrame
    cohort_drift: DataFrame
    cohort_profiles: DataFrame
    releases: DataFrame
    shareable_metrics: DataFrame
    runs: DataFrame

    def __init__(self, run: pipeline.Run) -> None:
        self._run, self._evidence = run, run.evidence

    def __getattr__(self, name: str) -> DataFrame:
        if name not in TABLES:
            raise AttributeError(f"A result has no {name!r}. Its tables are {', '.join(TABLES)}.")
        rows = self.arrow(name) if TABLES[name].lasting else self._rows(name)
        spark = self._run.engine.spark
        frame = rows.frame(spark) if isinstance(rows, TableRows) else to_spark(spark, rows)
        setattr(self, name, frame)
        return frame

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(x.name for x in TABLES.values() if x.applies(self._evidence))]

    def __str__(self) -> str:
        pipeline.build(self._run, SUMMARISED)
        return summary(self._run)

    def _repr_html_(self) -> str:
        from evallib.report.page import framed

        return framed(self.report(internal=True))

    def to_pandas(self, table: str = "cohort_metrics") -> "pd.DataFrame":
        """A table as a pandas DataFrame. It needs no Spark."""
        return self.arrow(table).to_pandas()

    def arrow(self, table: str = "cohort_metrics") -> pa.Table:
        """The same as an Arrow table."""
        if table in TABLES and TABLES[table].lasting:
            lake, rows = self._release()
            return rows if table == "shareable_metrics" else lake.whole(table)
        return self._rows(table).arrow()

    def report(self, owner: Mapping[str, object] | None = None, *, internal: bool = False) -> str:
        """The released or the exact report, for all or for an owner like `{"school": "North"}`."""
        from evallib.report.page import render
        from evallib.report.results import ReleasedResults

        whose = {name: str(value) for name, value in (owner or {}).items()}
        if not internal:
            return render(ReleasedResults(*self._release()), whose)
        return render(pipeline.results_of(self._run), whose)

    def plot(
        self,
        kind: "Kind" = "intervals",
        cohorts: str | Sequence[str | Mapping[str, object]] = (),
        *,
        model: str | None = None,
        label_class: object = None,
        metric: str | None = None,
    ) -> "Chart":
        """One of the internal report's charts, which a notebook shows.

        `cohorts` is a level such as `"school"`, or lists cohorts such as `"overall"`,
        `"school=North"` or `{"school": "North"}`. The model and the metric default to the first.
        """
        from evallib.report.chart import chart

        return chart(pipeline.results_of(self._run), kind, cohorts, model, label_class, metric)

    def log_to_mlflow(self, experiment: str | None = None, *, report: bool = False) -> str:
        """Log the config, the overall metrics and the gates, and return the MLflow run's id.

        They go to the active run, or else to a new one in the experiment, which defaults to the
        evaluation's name. `report` adds the exact report, which is confidential.
        """
        return log_run(self._run, experiment, report)

    def save_report(
        self,
        path: str | os.PathLike[str],
        owner: Mapping[str, object] | None = None,
        *,
        internal: bool = False,
    ) -> str:
        """Write that report to a local file, and return its path."""
        from evallib.report.publish import save

        return save(self.report(owner, internal=internal), Path(path))

    @property
    def thresholds(self) -> dict[str, float | None]:
        """Each scoring model's threshold, whether given or chosen by a rule."""
        models = self._evidence.config.models
        return {
            name: self._evidence.counted.thresholds.get(name)
            for name in models
            if models[name].ranks
        }

    @property
    def gates(self) -> list[GateResult]:
        config = self._evidence.config
        pipeline.build(self._run, (table_of(config, gate) for gate in config.gates))
        return check_gates(self._evidence)

    @property
    def passed(self) -> bool:
        """False where the job would exit with 3."""
        return not any(gate.fails_run for gate in self.gates)

    @property
    def engine(self) -> str:
        """`spark`, or `local` for this machine's threads."""
        return self._run.scanner.source.engine

    @property
    def reader(self) -> str:
        """How the input is read, and why."""
        return self._run.scanner.source.reader

    @property
    def passes(self) -> list[str]:
        """The purpose of each pass that has been made over the input so far."""
        return list(self._run.scanner.source.passes)

    def close(self) -> None:
        """Free what the executors hold for the tables with many rows per cohort."""
        self._run.close()

    def _release(self) -> tuple[Lake, pa.Table]:
        """A release is logged, and outlasts reruns, so it is only ever read from the output."""
        config = self._evidence.config
        lake = pipeline.open_output(config, self._run.engine) if config.output else None
        if lake and (rows := lake.release(self._evidence.layout.as_of_date)):
            return lake, rows
        raise ConfigError(
            f"{self._run.release or 'This date has no release.'} For exact figures, which only "
            "those who may read the input should see, use cohort_metrics or a report with "
            'internal=True. For anyone, evaluate with an output and privacy={"release": True}.'
        )

    def _rows(self, name: str) -> TableRows:
        if name not in TABLES:
            raise ConfigError(f"There is no table {name!r}. {suggest(name, TABLES)}")
        if not TABLES[name].applies(self._evidence):
            raise ConfigError(f"{name} needs {TABLES[name].requires}.")
        pipeline.build(self._run, [TABLES[name]])
        return self._evidence.tables[name]
