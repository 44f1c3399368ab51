"""From the keywords of `evaluate`, and perhaps a config file, to a config."""

import os
from collections.abc import Iterable
from typing import Any

from evallib.config import Config, Input, Location, Model
from evallib.config.data import Label
from evallib.config.load import check_config
from evallib.config.models import OTHER_MODELS
from evallib.errors import ConfigError, suggest
from evallib.inputs.config_file import read_settings

_LABEL_KEYS = ("positive", "negative", "missing", "classes")
_MODEL_KEYS = tuple(key for key in Model.model_fields if key not in _LABEL_KEYS)
KEYWORDS = (*Config.model_fields, *Input.model_fields, *_LABEL_KEYS, *_MODEL_KEYS)


def config_from(
    keywords: dict[str, Any], file: str | os.PathLike[str] | None, has_data: bool
) -> Config:
    for key in (key for key in keywords if key not in KEYWORDS):
        raise ConfigError(f"evaluate: unknown keyword {key!r}. {suggest(key, KEYWORDS)}")

    def pull(keys: Iterable[str]) -> dict[str, Any]:
        return {key: keywords.pop(key) for key in keys if key in keywords}

    source, spellings, model = pull(Input.model_fields), pull(_LABEL_KEYS), pull(_MODEL_KEYS)
    stored = read_settings(os.fspath(file)) if file else {}
    # A notebook asks questions. Publishing would replace a scheduled run's results with an answer.
    stored = {key: x for key, x in stored.items() if key not in ("output", "notify")}
    settings: dict[str, Any] = {"name": "evaluation"} | stored | keywords
    given = dict(Input.from_shorthand(settings.get("input") or {}))
    if file and (has_data or source.keys() & {"path", "table"}):
        given = {key: x for key, x in given.items() if key not in Location.model_fields}
    settings["input"] = given | source
    if settings.get("label"):
        settings["label"] = dict(Label.from_shorthand(settings["label"])) | spellings
    elif "prediction" in model:
        model |= spellings
    if model or "models" not in settings:
        settings["models"] = _one_model(model, "models" in keywords, stored, settings["input"])
    return check_config(settings, f"evaluate with {file}" if file else "evaluate")


def _one_model(
    model: dict[str, Any], has_others: bool, stored: dict[str, Any], source: dict[str, Any]
) -> dict[str, Any]:
    if has_others or not model:
        raise ConfigError("evaluate: give either score= or prediction= for one model, or models=.")
    if stored.get("models") and not model.keys() & {"score", "scores", "prediction"}:
        if len(stored["models"]) > 1:
            raise ConfigError(
                f"evaluate: {next(iter(model))}= could be for any of the config's models. "
                "Give models=."
            )
        return {name: dict(own or {}) | model for name, own in stored["models"].items()}
    name = model.get("score") or model.get("prediction") or "model"
    return {OTHER_MODELS if source.get("model_column") else name: model}
