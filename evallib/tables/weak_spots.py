"""`weak_spots`: the few slices that account for a model's excess errors."""

from collections.abc import Iterator

import numpy as np

from evallib.config import Config
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.keys import MISSING
from evallib.stats.slices import ERROR_RATES, Bound, Condition, Has, OneOf, WeakSpot
from evallib.tables.budget import harm_ranks
from evallib.tables.columns import CONFUSED_WITH, COUNT, MODEL, TEXT, Column
from evallib.tables.declaration import Need, Table, Values
from evallib.tables.evidence import Evidence


def reported(run: Evidence, model: str) -> list[WeakSpot]:
    """Those that matter and whose labels are settled, by kind of harm and then by excess."""
    assert run.spots is not None
    rule, overall = run.config.fairness.rule, run.counted.counts[model].cells
    ranks, found = harm_ranks(rule.flag_is), []
    for spot in run.spots[model]:
        metric = ERROR_RATES[spot.kind]
        errors = CATALOGUE[metric].rate(spot.cells)
        matters = spot.rise > rule.margins(metric, errors.value - spot.rise)[0]
        if matters and not run.lacks_labels(spot.cells, overall)[0]:
            found.append(((ranks[metric], -spot.rise * errors.total[0]), spot))
    return [spot for _, spot in sorted(found, key=lambda ranked: ranked[0])]


def description(config: Config, spot: WeakSpot) -> str:
    return " and ".join(_in_words(config, condition) for condition in spot.conditions)


def _in_words(config: Config, condition: Condition) -> str:
    if isinstance(condition, Has):
        test = "is missing" if condition.value == MISSING else f"has {condition.value}"
        return f"{condition.column} {test}"
    if isinstance(condition, Bound) or config.source_of(condition.column).bins:
        name = config.source_of(condition.column).column or condition.column
        return " and ".join(
            f"{name} {test}" for test in _tests(config, condition) or ["is missing"]
        )
    [value] = condition.values
    return f"{condition.column} is missing" if value == MISSING else f"{condition.column} = {value}"


def _in_sql(run: Evidence, condition: Condition) -> str:
    value = run.sql_names[condition.column]
    if isinstance(condition, Has) and condition.value == MISSING:
        return f"coalesce(size({value}), 0) < 1"
    if isinstance(condition, Has):
        return f"array_contains({value}, {_literal(condition.value)})"
    if isinstance(condition, Bound) or run.config.source_of(condition.column).bins:
        return " AND ".join(f"{value} {x}" for x in _tests(run.config, condition) or ["IS NULL"])
    [text] = condition.values
    if text == MISSING:
        return f"coalesce(CAST({value} AS STRING), '') = ''"
    return f"{value} = {_literal(text)}"


def _literal(text: str) -> str:
    # Spark would take ${...} for a variable, even in quotes.
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "\\u0024{")
    return f"'{escaped}'"


def _tests(config: Config, condition: Bound | OneOf) -> list[str]:
    """What a condition asks of a number, such as `< 12`, unless that is to be missing."""
    if isinstance(condition, Bound):
        return (
            []
            if np.isnan(condition.value)
            else [f"{condition.relation} {condition.value!r}".removesuffix(".0")]
        )
    if condition.values == (MISSING,):
        return []
    source = config.source_of(condition.column)
    first, last = (source.band_names.index(condition.values[at]) for at in (0, -1))
    lower = [f">= {edge:.15g}" for edge in source.bins[:first][-1:]]
    return lower + [f"< {edge:.15g}" for edge in source.bins[last:][:1]]


def _mostly_called(config: Config, spot: WeakSpot) -> str | None:
    most = spot.called is not None and spot.called.max() > 0.5 + 1e-9
    return config.classes[int(np.argmax(spot.called))] if most and spot.called is not None else None


def _weak_spots(run: Evidence, model: str) -> Iterator[Values]:
    spots = reported(run, model)
    for at, spot in enumerate(spots):
        errors = CATALOGUE[ERROR_RATES[spot.kind]].rate(spot.cells)
        yield {
            "model": model,
            "kind": spot.kind,
            "rank": sum(other.kind == spot.kind for other in spots[: at + 1]),
            "description": description(run.config, spot),
            "condition": " AND ".join(_in_sql(run, condition) for condition in spot.conditions),
            "confused_with": _mostly_called(run.config, spot),
            "denominator": errors.total,
            "errors": errors.hits,
            "value": errors.estimate,
            "reference_value": np.maximum(errors.value - spot.rise, 0),
            "excess": spot.rise * errors.total,
            "q_value": spot.q_value,
        }


WEAK_SPOTS = Table(
    "weak_spots",
    "The few slices that account for a model's excess misses and false alarms.",
    "model, kind, rank",
    [
        MODEL,
        Column("kind", "misses or false_alarms.", TEXT),
        Column("rank", "1 for the slice with the largest excess of its kind.", COUNT),
        Column("description", "Up to three conditions, as in age < 12 and school = North.", TEXT),
        Column("condition", "The same as Spark SQL, for a WHERE on the input.", TEXT),
        Column("denominator", "The slice's positives; for false alarms, its negatives."),
        Column("errors", "Its misses, or its false alarms."),
        CONFUSED_WITH,
        Column("value", "The errors as a share of the denominator.", interval=True),
        Column("reference_value", "The share to expect, given the model's other weak spots."),
        Column("excess", "The errors beyond that share."),
        Column("q_value", "The p-value, corrected for the whole search and the whole run."),
    ],
    lambda run: (row for model in run.config.classifiers for row in _weak_spots(run, model)),
    needs=[Need.SPOTS],
)
