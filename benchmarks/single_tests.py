"""Each test on its own: one metric in one level of 600 cohorts, with the whole of alpha.

python -m benchmarks.single_tests
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.stats import norm

from evallib import pipeline
from evallib.config.load import check_config
from evallib.config.window import today
from evallib.stats import verdicts
from evallib.stats.auc import Auc
from evallib.stats.catalogue import CATALOGUE, auc_of
from evallib.stats.counts import Cells
from evallib.stats.gaps import Gap, auc_gap, rate_gap, standardised
from evallib.stats.rates import Rate, Tally
from evallib.tables.declaration import Need

COHORTS = 600
PREVALENCE, MISS_RATE, FALSE_ALARM_RATE = 0.08, 0.2, 0.1
RATES = ("recall", "fpr", "precision", "npv", "accuracy", "selection_rate")
UNFLAGGED_WEIGHT = 5
"""With weights, every flagged row is kept, and one unflagged row in this many."""

_FINDINGS = [verdicts.WORSE, verdicts.DIFFERS]


@dataclass(frozen=True)
class Outcome:
    false_runs: float
    """The share of runs with any finding."""
    coverage: float
    """The share of intervals for a difference that hold the true one, 0."""


def draw(rng, positives, weighted=False, cohorts=COHORTS) -> Cells:
    """Cohorts of one size that expect `positives` positives each."""
    size = round(positives / PREVALENCE)
    ill = rng.binomial(size, PREVALENCE, cohorts)
    fn, fp = rng.binomial(ill, MISS_RATE), rng.binomial(size - ill, FALSE_ALARM_RATE)
    cells = []
    for cell, rows in {"tp": ill - fn, "fp": fp, "fn": fn, "tn": size - ill - fp}.items():
        weight = UNFLAGGED_WEIGHT if weighted and cell in ("fn", "tn") else 1
        rows = rng.binomial(rows, 1 / weight).astype(float)
        cells.append(Tally(rows * weight, rows * weight**2, rows))
    return Cells(*cells, *[cells[0].map(np.zeros_like)] * 2)


def rest_of(own):
    return own.map(lambda sums: sums.sum() - sums)


def judge(metric: str, gap: Gap) -> np.ndarray:
    everyone = np.arange(len(gap.value))
    return verdicts.VerdictRule().judge(metric, gap, [everyone], everyone < 0, 1).verdict


def against(metric: str, own: Cells, reference: Cells) -> Gap:
    return rate_gap(*map(CATALOGUE[metric].judged.rate, (own, reference)))


def _outcome(metric: str, gaps: list[Gap]) -> Outcome:
    false = [np.isin(judge(metric, gap), _FINDINGS).any() for gap in gaps]
    low, high = (np.concatenate([gap.difference[end] for gap in gaps]) for end in (1, 2))
    return Outcome(
        float(np.mean(false)), float(np.mean(((low <= 0) & (high >= 0))[~np.isnan(low)]))
    )


def identical_cohorts(metric: str, positives: int, weighted: bool, runs: int) -> Outcome:
    rng = np.random.default_rng([1, positives])
    drawn = (draw(rng, positives, weighted=weighted) for _ in range(runs))
    return _outcome(metric, [against(metric, own, rest_of(own)) for own in drawn])


def identical_cohorts_in_auc(positives: int, weighted: bool, runs: int) -> Outcome:
    """Row by row through the counting passes, with four negatives to a positive."""
    settings = {"name": "simulation", "label": "y", "models": {"m": {"score": "s"}}}
    settings |= {
        "cohorts": ["g"],
        "weight": "w" if weighted else None,
        "fairness": {"metrics": "auc"},
    }
    config, rng, gaps = (
        check_config(settings, "simulation"),
        np.random.default_rng([2, positives]),
        [],
    )
    for _ in range(runs):
        cohort = np.arange(COHORTS * positives * 5) % COHORTS
        label = np.arange(len(cohort)) < COHORTS * positives
        score = rng.normal(size=len(cohort)) + 2.1 * label
        weight = np.where(weighted & (score < norm.ppf(1 - FALSE_ALARM_RATE)), UNFLAGGED_WEIGHT, 1)
        rows = pa.table({"y": label, "s": score, "g": cohort, "w": weight})
        rows = rows.filter(rng.random(len(rows)) < 1 / weight)
        run = pipeline.start(pipeline.engine_for(config), config, today(), rows, set())
        pipeline.count_further(run, {Need.PARENTS})
        counted, placed = run.evidence.counted, run.evidence.placed["m"]
        own = counted.counts["m"]
        rest = Auc.of_rest(
            own.cells, own.ranking, placed, counted.cohorts, np.zeros(len(own), bool)
        )
        gaps.append(auc_gap(auc_of(own), rest, weighted))
    return _outcome("auc", gaps)


def age_confound(runs: int) -> tuple[float, float]:
    """How often a school of young pupils is blamed for a model weak on the young: raw, adjusted."""
    rng, blamed = np.random.default_rng(4), []
    young_share = np.append(0.9, np.full(COHORTS - 1, 0.2))
    for _ in range(runs):
        young = rng.binomial(200, young_share)
        strata = []
        for ill, miss_rate in [(young, 0.45), (200 - young, 0.1)]:
            fn = rng.binomial(ill, miss_rate).astype(float)
            strata.append(Rate.of(Tally(ill - fn), Tally(fn)))
        whole = strata[0].map(np.add, strata[1])
        rates = Rate.concat(strata), Rate.concat([rest_of(stratum) for stratum in strata])
        adjusted = rate_gap(*standardised(*rates, np.tile(np.arange(COHORTS), 2), COHORTS))
        gaps = rate_gap(whole, rest_of(whole)), adjusted
        blamed.append([judge("recall", gap)[0] == verdicts.WORSE for gap in gaps])
    return tuple(np.mean(blamed, axis=0))


def main() -> None:
    sizes = (12, 50, 200)
    print("Runs with any finding, and coverage of the 95% interval")
    for weighted in (False, True):
        print(f"\n| {'Weighted' if weighted else 'Metric'} | 12 positives | 50 | 200 |")
        for metric in (*RATES, "auc"):
            found = [
                identical_cohorts_in_auc(size, weighted, 200)
                if metric == "auc"
                else identical_cohorts(metric, size, weighted, 1000)
                for size in sizes
            ]
            cells = " | ".join(f"{x.false_runs:.1%}, {x.coverage:.1%}" for x in found)
            print(f"| `{metric}` | {cells} |", flush=True)
    print("Young school blamed, raw and adjusted: {:.1%}, {:.1%}".format(*age_confound(1000)))


if __name__ == "__main__":
    main()
