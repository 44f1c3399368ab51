"""What the three tables of verdicts share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evallib.config.root import Config
from evallib.counting.cohorts import Cohorts
from evallib.stats import verdicts
from evallib.stats.arrays import Array
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.gaps import FEWEST_FOR_AUC, Gap
from evallib.tables.layout import choose, first_that_holds


def rule_of(config: Config) -> verdicts.Rule:
    return verdicts.Rule(config.fairness.alpha, config.fairness.margin, config.fairness.flag_is)


def compared_metrics(config: Config, model: str) -> list[str]:
    able = config.models[model]
    return [name for name in config.fairness.metrics if getattr(able, str(CATALOGUE[name].needs))]


def judged_columns(
    config: Config,
    cohorts: Cohorts,
    metric: str,
    gap: Gap,
    provisional: Array,
    other: str,
    explanations: Sequence[tuple[Array, str]] = (),
) -> dict[str, Any]:
    """From `p_value` to `reason`. `other` names the other side; `explanations` come first."""
    withheld = provisional & (metric != "selection_rate")
    judged = rule_of(config).judge(metric, gap, cohorts.positions.values(), withheld)
    undefined = judged.verdict == verdicts.UNDEFINED
    unsure = judged.verdict == verdicts.INCONCLUSIVE
    lacks = CATALOGUE[
        "selection_rate_scored" if metric == "selection_rate" else metric
    ].undefined_when
    reasons = [
        *((undefined & holds, text) for holds, text in explanations),
        (undefined & np.isnan(gap.value), lacks),
        (undefined, f"{other} cannot have this metric"),
        (unsure & withheld, "provisional: too many labels are still missing"),
        (unsure & np.isnan(gap.p_value), f"fewer than {FEWEST_FOR_AUC} positives or negatives"),
        (unsure, "too little data to tell"),
    ]
    return {
        "p_value": np.where(undefined, np.nan, gap.p_value),
        "q_value": judged.q_value,
        "margin": judged.margin,
        "excess": judged.excess,
        "verdict": choose(judged.verdict, verdicts.VERDICTS),
        "reason": first_that_holds(reasons),
    }
