"""The settings that reports and later runs need, read from a stored `runs.config`.

The keys in quotes belong to the result format, and never change. Nothing is validated again, so
renaming a setting or tightening a check cannot make an old output unreadable.
"""

import json
from typing import Any

from evallib.config.data import Dimension, Label, Weight
from evallib.config.judging import Fairness, Gate
from evallib.config.models import Cost, Model, ThresholdColumn, ThresholdRule
from evallib.config.publishing import Report
from evallib.config.root import Config

# For each section, the stored keys that are read. A renamed setting is listed as `stored:field`.
_KEYS = {
    Config: "name compare",
    Dimension: "bins separator is_list",
    Label: "column classes positive",
    Weight: "kind",
    Model: "score scores prediction positive thresholds probability",
    ThresholdRule: "recall precision fpr top maximize",
    ThresholdColumn: "column",
    Cost: "fn fp",
    Fairness: "metrics reference margin alpha flag_is adjust_for",
    Gate: "metric level model label_class min max verdict against bare",
    Report: "language positive negative unit",
}


def stored_config(text: str) -> Config:
    stored = json.loads(text)
    return _section(
        Config,
        stored,
        dimensions={name: _section(Dimension, x) for name, x in stored["dimensions"].items()},
        models={name: _model(model) for name, model in stored["models"].items()},
        label=_section(Label, stored["label"]),
        weight=_section(Weight, stored["weight"]),
        cohorts=tuple(map(tuple, stored["cohorts"])),
        fairness=_section(Fairness, stored["fairness"]),
        gates=[_section(Gate, gate) for gate in stored["gates"]],
        report=_section(Report, stored["report"]),
    )


def released_config(name: str, settings: dict[str, Any]) -> Config:
    """The same from `shareable_metrics.settings`. To its reader, each model is only its flags."""
    return Config.model_construct(
        name=name,
        models={model: Model.model_construct(prediction=model) for model in settings["models"]},
        label=_section(Label, {"classes": settings["classes"]})
        if settings.get("classes")
        else None,
        dimensions={x: _section(Dimension, {"bins": y}) for x, y in settings["bins"].items()}
        | {x: _section(Dimension, {"is_list": True}) for x in settings.get("lists", ())},
        cohorts=tuple(map(tuple, settings["cohorts"])),
        fairness=_section(Fairness, settings),
        report=_section(Report, settings["report"]),
    )


def _model(stored: dict[str, Any]) -> Model:
    threshold = stored["threshold"]
    if isinstance(threshold, dict) and "column" in threshold:
        threshold = _section(ThresholdColumn, threshold)
    elif isinstance(threshold, dict):
        threshold = _section(ThresholdRule, threshold, cost=_section(Cost, threshold["cost"]))
    return _section(Model, stored, threshold=threshold, cost=_section(Cost, stored["cost"]))


def _section(kind: Any, stored: dict[str, Any] | None, **nested: Any) -> Any:
    names = (key.split(":") for key in _KEYS[kind].split())
    return stored and kind.model_construct(
        **{x[-1]: stored[x[0]] for x in names if x[0] in stored}, **nested
    )


def changed_settings(stored: str, config: Config) -> list[str]:
    """The settings that differ from a stored config's, but for where it runs or writes."""
    then, now = _flat(json.loads(stored)), _flat(config.model_dump(mode="json"))
    given = _flat(config.model_dump(mode="json", exclude_defaults=True))
    keys = [key for key in now if (now[key] != then[key] if key in then else key in given)]
    keys += [key for key in then if key not in now and key.partition(".")[0] in Config.model_fields]
    named = (".".join(key.split(".")[:3]) for key in keys)
    return [
        key
        for key in dict.fromkeys(named)
        if key.partition(".")[0] not in ("output", "notify", "engine")
    ]


def _flat(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
