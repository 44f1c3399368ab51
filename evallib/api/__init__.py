"""`evallib.evaluate`, which is the job from Python."""

import datetime
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from evallib import pipeline
from evallib.api.keywords import config_from
from evallib.api.result import Result
from evallib.config.data import Escape, Format
from evallib.config.window import today
from evallib.errors import ConfigError
from evallib.notify import notifying
from evallib.tracking import tracking

Location = str | os.PathLike[str]
Names = str | Sequence[str]
Settings = Mapping[str, Any]


def evaluate(
    data: Any = None,
    *,
    config: Location | None = None,
    date: datetime.date | str | None = None,
    label: str | Settings | None = None,
    score: str | None = None,
    threshold: float | Settings | None = None,
    cohorts: Sequence[str | Sequence[str]] | None = None,
    prediction: str | None = None,
    scores: Mapping[Any, str] | None = None,
    thresholds: Sequence[float] | None = None,
    probability: bool | None = None,
    cost: Settings | None = None,
    positive: Any = None,
    negative: Any = None,
    missing: Any = None,
    classes: Sequence[Any] | None = None,
    name: str | None = None,
    input: Location | Settings | None = None,
    models: Mapping[str, Settings] | None = None,
    weight: str | Settings | None = None,
    dimensions: Mapping[str, str | Settings] | None = None,
    search: Names | Settings | None = None,
    auc: Settings | None = None,
    fairness: Settings | None = None,
    compare: Sequence[Sequence[str]] | None = None,
    gates: Sequence[Settings] | None = None,
    drift: Settings | None = None,
    notify: Names | None = None,
    limits: Settings | None = None,
    privacy: Settings | None = None,
    report: Settings | None = None,
    output: Location | Settings | None = None,
    engine: Literal["auto", "spark", "local"] | None = None,
    tuning: Settings | None = None,
    path: Location | None = None,
    table: str | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    escape: Escape | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    footer_rows: int | None = None,
    total_rows: Literal["error", "drop", "keep"] | None = None,
    where: str | None = None,
    date_column: str | None = None,
    date_format: str | None = None,
    window: Literal["week", "month", "quarter", "year"] | None = None,
    window_days: int | None = None,
    lag_days: int | None = None,
    timezone: str | None = None,
    model_column: str | None = None,
    entity: Names | None = None,
    repeats: Literal["error", "latest", "first", "keep"] | None = None,
    order_by: str | None = None,
    **unknown: Any,
) -> Result:
    """Evaluate a DataFrame, or the table at a path.

    `config` is a YAML file, whose settings the other arguments replace. Every config key is a
    keyword. So are the keys of `input` (such as `where`), those of a single model (`score`,
    `threshold`, ...) and the label's `positive`, `negative`, `missing` and `classes`. Nothing is
    written unless `output` is given here: the tables are then published, as by the job.

    >>> result = evaluate(df, label="diabetic", score="risk", threshold=0.3, cohorts=["school"])
    >>> result.to_pandas("cohort_metrics")
    """
    keywords = {key: value for key, value in locals().items() if value is not None}
    keywords = {
        key: keywords[key] for key in keywords.keys() - {"data", "config", "date", "unknown"}
    }
    if isinstance(data, str | os.PathLike):
        keywords["path"], data = data, None
    settings, as_of = config_from(keywords | unknown, config, data is not None), _day(date)
    if settings.notify and not settings.output:
        raise ConfigError("evaluate: notify needs an output, as only a published run is told of.")
    with notifying(settings, as_of) as notifier:
        chosen = pipeline.engine_for(settings, bool(settings.output), data)
        if not settings.output:
            return Result(pipeline.start(chosen, settings, as_of, data, steps=set()))
        lake, track = pipeline.open_output(settings, chosen), tracking(settings)
        notifier.finished(run := track(pipeline.run_job(chosen, settings, lake, as_of, data)))
        return Result(run)


def _day(date: datetime.date | str | None) -> datetime.date:
    if isinstance(date, datetime.datetime):
        return date.date()
    try:
        return datetime.date.fromisoformat(str(date)) if date else today()
    except ValueError:
        raise ConfigError(f"evaluate, date: write {date!r} as YYYY-MM-DD.") from None
