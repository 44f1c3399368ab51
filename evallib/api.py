"""`evallib.evaluate`, which is the job from Python, and its result."""

import datetime
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from evallib import pipeline
from evallib.cli.summary import SUMMARISED, summary
from evallib.config import Config, Input, Model
from evallib.config.load import check_config
from evallib.config.models import OTHER_MODELS
from evallib.config.window import today
from evallib.engine.session import DataFrame
from evallib.engine.spark_sql import to_spark
from evallib.errors import ConfigError, suggest
from evallib.lake.base import Lake
from evallib.lake.output import open_output
from evallib.notify import notifying
from evallib.tables import TABLES
from evallib.tables.gates import GateResult, check_gates, table_of
from evallib.tables.layout import TableRows

_LABEL_KEYS = ("positive", "negative", "missing", "classes")
_MODEL_KEYS = tuple(key for key in Model.model_fields if key not in _LABEL_KEYS)


def evaluate(
    data: Any = None, *, date: datetime.date | str | None = None, **settings: Any
) -> "Result":
    """Evaluate a DataFrame, or the table at a path.

    Every config key is a keyword. So are the keys of `input` (such as `where`), those of a single
    model (`score`, `prediction`, `threshold`, ...) and the label's `positive`, `negative`,
    `missing` and `classes`. With `output`, the tables are also published, as by the job.

    >>> result = evaluate(df, label="diabetic", score="risk", threshold=0.3, cohorts=["school"])
    >>> result.cohort_metrics.show()
    """
    if isinstance(data, str | os.PathLike):
        settings["path"], data = data, None
    config, as_of = _config(settings), _day(date)
    if config.notify and not config.output:
        raise ConfigError("evaluate: notify needs an output, as only a published run is told of.")
    with notifying(config, as_of) as notifier:
        in_spark = hasattr(type(data), "sparkSession")
        spark = data.sparkSession if in_spark else pipeline.session(config, bool(config.output))
        if not config.output:
            return Result(pipeline.start(spark, config, as_of, data, steps=set()))
        lake = open_output(config, lambda: spark)
        notifier.finished(run := pipeline.run_job(spark, config, lake, as_of, data))
        return Result(run)


class Result:
    """Each result table is an attribute, such as `.cohort_metrics`, built when first used."""

    def __init__(self, run: pipeline.Run) -> None:
        self._run, self._evidence = run, run.evidence

    def __getattr__(self, name: str) -> DataFrame:
        if name not in TABLES:
            raise AttributeError(f"A result has no {name!r}. Its tables are {', '.join(TABLES)}.")
        spark, lasting = self._run.scanner.spark, TABLES[name].lasting
        frame = to_spark(spark, self.arrow(name)) if lasting else self._rows(name).frame(spark)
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

    def arrow(self, table: str) -> pa.Table:
        """A table on the driver, without a trip through Spark. `.to_pandas()` works on it."""
        if table in TABLES and TABLES[table].lasting:
            lake, rows = self._release()
            return rows if table == "shareable_metrics" else lake.whole(table)
        return self._rows(table).arrow()

    def report(self, owner: Mapping[str, object] | None = None, *, internal: bool = False) -> str:
        """The released or the exact report, for all or for an owner like `{"school": "North"}`."""
        from evallib.report.page import render
        from evallib.report.results import ReleasedResults, RunResults

        whose = {name: str(value) for name, value in (owner or {}).items()}
        if not internal:
            return render(ReleasedResults(*self._release()), whose)
        pipeline.build(self._run, TABLES.values())
        config = self._evidence.config
        lake = pipeline.open_output(config) if config.output else None
        return render(RunResults.in_memory(self._evidence.tables, lake), whose)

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
        lake = pipeline.open_output(config) if config.output else None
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


def _config(settings: dict[str, Any]) -> Config:
    known = [*Config.model_fields, *Input.model_fields, *_LABEL_KEYS, *_MODEL_KEYS]
    for key in settings:
        if key not in known:
            raise ConfigError(f"evaluate: unknown keyword {key!r}. {suggest(key, known)}")
    settings = {key: value for key, value in settings.items() if value is not None}

    def pull(keys: Any) -> dict[str, Any]:
        return {key: settings.pop(key) for key in keys if key in settings}

    source, spellings, model = pull(Input.model_fields), pull(_LABEL_KEYS), pull(_MODEL_KEYS)
    settings["input"] = Input.from_shorthand(settings.get("input", {})) | source
    if "label" in settings:
        label = settings["label"]
        settings["label"] = (label if isinstance(label, dict) else {"column": label}) | spellings
    elif "prediction" in model:
        model |= spellings
    if bool(model) == ("models" in settings):
        raise ConfigError("evaluate: give either score= or prediction= for one model, or models=.")
    if model:
        name = model.get("score") or model.get("prediction") or "model"
        settings["models"] = {
            OTHER_MODELS if settings["input"].get("model_column") else name: model
        }
    return check_config({"name": "evaluation"} | settings, "evaluate")


def _day(date: datetime.date | str | None) -> datetime.date:
    if isinstance(date, datetime.datetime):
        return date.date()
    try:
        return datetime.date.fromisoformat(str(date)) if date else today()
    except ValueError:
        raise ConfigError(f"evaluate, date: write {date!r} as YYYY-MM-DD.") from None
