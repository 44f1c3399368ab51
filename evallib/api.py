"""`evallib.evaluate`: the job from Python."""

import datetime
import os
from typing import Any

from evallib import job
from evallib.config.data import Input
from evallib.config.load import check_config
from evallib.config.models import Model
from evallib.config.root import Config
from evallib.errors import ConfigError, suggest
from evallib.evaluation import Evaluation
from evallib.result import Result

_LABEL_KEYS = ("positive", "negative", "missing")
_MODEL_KEYS = tuple(key for key in Model.model_fields if key not in _LABEL_KEYS)


def evaluate(
    data: Any = None, *, date: datetime.date | str | None = None, **settings: Any
) -> Result:
    """Evaluate a DataFrame, or the table at a path.

    Every config key is a keyword. So are the keys of `input` (such as `where`), those of a single
    model (`score`, `prediction`, `threshold`, ...) and the label's `positive`, `negative` and
    `missing`. With `output`, the tables are also published as the job would publish them.

    >>> result = evaluate(df, label="diabetic", score="risk", threshold=0.3, cohorts=["school"])
    >>> result.cohort_metrics.show()
    """
    if isinstance(data, str | os.PathLike):
        settings["path"], data = data, None
    config = _config(settings)
    as_of = _day(date)
    in_spark = hasattr(type(data), "sparkSession")
    spark = data.sparkSession if in_spark else job.session(config, writing=bool(config.output))
    if config.output:
        return Result(job.run(spark, config, as_of, data))
    return Result(Evaluation(spark, config, as_of, data))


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
        settings["models"] = {model.get("score") or model.get("prediction") or "model": model}
    return check_config({"name": "evaluation"} | settings, "evaluate")


def _day(date: datetime.date | str | None) -> datetime.date:
    if isinstance(date, datetime.datetime):
        return date.date()
    try:
        return datetime.date.fromisoformat(str(date)) if date else job.today()
    except ValueError:
        raise ConfigError(f"evaluate, date: write {date!r} as YYYY-MM-DD.") from None
