"""What the three tables of verdicts share: their columns, and the order of their findings."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config
from evallib.config.data import Label
from evallib.stats import coverage
from evallib.stats.arrays import Array
from evallib.stats.catalogue import CATALOGUE, COMPARABLE
from evallib.stats.counts import Cells
from evallib.stats.gaps import FEWEST_FOR_AUC, Gap
from evallib.stats.verdicts import INCONCLUSIVE, UNDEFINED, VERDICTS
from evallib.tables.columns import TEXT, Column, choose
from evallib.tables.declaration import Values
from evallib.tables.evidence import Evidence

METRIC = Column("metric", "The metric that is compared.", TEXT)
DENOMINATOR = Column("denominator", "The people that the value is a share of.")
DIFFERENCE = Column("difference", "The value less the one that it is compared with.", interval=True)
RATIO = Column("ratio", "The value over the one that it is compared with.", interval=True)
VERDICT_COLUMNS = [
    Column("p_value", "The two-sided p-value of the difference."),
    Column("q_value", "The p-value after Benjamini-Hochberg, within model, metric and level."),
    Column("margin", "The difference that is too small to matter."),
    Column("excess", "Errors (or flags) beyond the other side's rate; negative if fewer."),
    Column("verdict", f"One of {', '.join(VERDICTS)}.", TEXT),
    Column("reason", "Why the verdict is inconclusive or undefined.", TEXT),
]
FINDINGS = ("worse", "differs")
"""The verdicts that call for attention, the graver first."""
OTHER_HARM = 2
Explanations = Sequence[tuple[Array, str]]


def provisional(config: Config, cells: Cells, of_all: Cells | None = None) -> Array:
    """Mark cohorts whose labels are too few or lopsided. Overall is from `of_all` if given."""
    label = config.label or Label(column="none")
    overall = (cells if of_all is None else of_all).take(slice(0, 1))
    return coverage.is_provisional(cells, overall, label.min_coverage, label.max_coverage_gap)


def judged(
    run: Evidence, metric: str, gap: Gap, unsettled: Array, other: str, explanations: Explanations
) -> Values:
    """The columns that every verdict has, for each cohort.

    `unsettled` marks provisional cohorts, and `other` names what they are compared with. The first
    of `explanations` that holds becomes the reason for an undefined verdict.
    """
    withheld = unsettled & (metric != "selection_rate")  # which needs no labels
    levels = run.counted.cohorts.positions.values()
    found = run.config.fairness.rule.judge(metric, gap, levels, withheld)
    undefined, unsure = found.verdict == UNDEFINED, found.verdict == INCONCLUSIVE
    holds, reasons = zip(
        *((undefined & holds, text) for holds, text in explanations),
        (undefined & np.isnan(gap.value), CATALOGUE[metric].judged.undefined_when),
        (undefined, f"{other} cannot have this metric"),
        (unsure & withheld, "provisional: too many labels are still missing"),
        (unsure & np.isnan(gap.p_value), f"fewer than {FEWEST_FOR_AUC} positives or negatives"),
        (unsure, "too little data to tell"),
        strict=True,
    )
    return {
        "cohort": np.arange(len(gap.value)),
        "metric": metric,
        "value": gap.value,
        "denominator": gap.denominator,
        "difference": gap.difference,
        "p_value": np.where(undefined, np.nan, gap.p_value),
        "q_value": found.q_value,
        "margin": found.margin,
        "excess": found.excess,
        "verdict": choose(found.verdict, VERDICTS),
        "reason": choose(np.select(holds, range(len(reasons)), -1), reasons),
    }


def harm_ranks(flag_is: str | None) -> dict[str, int]:
    """Misses come first, then false alarms, then the rest. A burden swaps the first two."""
    harms = ["false_alarms", "misses"] if flag_is == "burden" else ["misses", "false_alarms"]
    ranks: dict[object, int] = {harm: rank for rank, harm in enumerate(harms)}
    return {name: ranks.get(CATALOGUE[name].harm, OTHER_HARM) for name in COMPARABLE}


def gravest_first(rows: pa.Table, flag_is: str | None) -> pa.Table:
    """Sort findings by verdict, then by kind of harm, then by the number of people affected."""
    ranks = harm_ranks(flag_is)
    verdict = pc.index_in(rows["verdict"], pa.array([*FINDINGS, "better"])).fill_null(3).to_numpy()
    harm = np.take(list(ranks.values()), pc.index_in(rows["metric"], pa.array(ranks)).to_numpy())
    return rows.take(np.lexsort((-np.abs(rows["excess"].fill_null(0).to_numpy()), harm, verdict)))


def gravest_first_in_sql(flag_is: str) -> str:
    """The same order as the terms of an ORDER BY, given an expression for `fairness.flag_is`."""

    def rank(setting: str | None) -> str:
        cases = (f"WHEN '{name}' THEN {rank}" for name, rank in harm_ranks(setting).items())
        return f"CASE t.metric {' '.join(cases)} END"

    harm = f"CASE WHEN {flag_is} = 'burden' THEN {rank('burden')} ELSE {rank(None)} END"
    return f"t.verdict <> '{FINDINGS[0]}', {harm}, abs(coalesce(t.excess, 0)) DESC"
