"""How a run divides `fairness.alpha`: over its tables, their models, and the kinds of harm."""

from collections.abc import Sequence
from typing import Literal, get_args

from evallib.stats.catalogue import CATALOGUE, COMPARABLE
from evallib.stats.slices import ERROR_RATES, Kind
from evallib.tables.evidence import Evidence

Tested = Literal["cohort_comparisons", "weak_spots", "model_comparisons", "cohort_changes"]
OTHER_HARM = 2
_HARM_SHARES = (0.7, 0.2, 0.1)


def harm_ranks(flag_is: str | None) -> dict[str, int]:
    """Misses come first, then false alarms, then the rest. A burden swaps the first two."""
    harms = ["false_alarms", "misses"] if flag_is == "burden" else ["misses", "false_alarms"]
    ranks: dict[object, int] = {harm: rank for rank, harm in enumerate(harms)}
    return {name: ranks.get(CATALOGUE[name].harm, OTHER_HARM) for name in COMPARABLE}


def metric_shares(flag_is: str | None, metrics: Sequence[str]) -> dict[str, float]:
    """Shares that add up to 1. Metrics of one kind of harm divide that kind's share equally."""
    ranks = [harm_ranks(flag_is)[metric] for metric in metrics]
    whole = sum(_HARM_SHARES[rank] for rank in set(ranks))
    return {
        x: _HARM_SHARES[r] / ranks.count(r) / whole for x, r in zip(metrics, ranks, strict=True)
    }


def shares(run: Evidence, table: Tested, metrics: Sequence[str]) -> dict[str, float]:
    """The share of alpha that each metric gets, for one model or pair of models in a table."""
    units = {name: _units(run, name) for name in get_args(Tested)}
    part = 1 / max(sum(map(bool, units.values())) * units[table], 1)
    part /= 2 if table == "cohort_changes" else 1  # drift may take the other half
    return {x: y * part for x, y in metric_shares(run.config.fairness.flag_is, metrics).items()}


def drift_shares(run: Evidence, model: str, runs_a_year: float) -> dict[str, float]:
    """The run's part of the yearly allowance, but no more than `cohort_changes` has."""
    config, metrics = run.config, run.compared(model)
    each_run = config.drift.false_alarms_per_year / runs_a_year / config.fairness.alpha
    own = metric_shares(config.fairness.flag_is, metrics)
    most, models = shares(run, "cohort_changes", metrics), _units(run, "cohort_changes")
    return {metric: min(own[metric] * each_run / models, most[metric]) for metric in metrics}


def search_shares(run: Evidence) -> dict[tuple[str, Kind], float]:
    """The models and kinds of error in which weak spots are looked for, with their shares."""
    # Among several classes, every false alarm is another class's miss.
    rates = {x: y for x, y in ERROR_RATES.items() if x == "misses" or not run.config.classes}
    by_rate = shares(run, "weak_spots", list(rates.values()))
    return {(x, kind): by_rate[rate] for x in run.searched for kind, rate in rates.items()}


def _units(run: Evidence, table: Tested) -> int:
    """How many models or pairs a table tests.

    Changes have their share even without an earlier run, so that other verdicts never depend on
    what an output happens to hold.
    """
    compared = sum(bool(run.compared(model)) for model in run.config.classifiers)
    return {
        "cohort_comparisons": compared if run.config.levels[1:] else 0,
        "weak_spots": len(run.searched),
        "model_comparisons": len(run.config.pairs),
        "cohort_changes": compared,
    }[table]
