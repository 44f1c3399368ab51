"""How often verdicts are false, and how often real gaps are found, in seeded simulations.

python -m benchmarks.simulations
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.stats import norm

from evallib.config.load import check_config
from evallib.counting.count import Request, count
from evallib.counting.exchange import Exchange
from evallib.counting.parent_pass import place_in_parents
from evallib.inputs.feed import Feed
from evallib.inputs.rows import Decoder
from evallib.stats import verdicts
from evallib.stats.catalogue import COMPARED_BY_DEFAULT, compared_rate
from evallib.stats.counts import Counts
from evallib.stats.gaps import Gap, Ranking, auc_gap, rate_gap, standardised

COHORTS, FAULTY = 600, 12
PREVALENCE, MISS_RATE, FAULTY_MISS_RATE, FALSE_ALARM_RATE = 0.08, 0.2, 0.45, 0.1
UNFLAGGED_WEIGHT = 5
"""With weights, every flagged row is kept, and one unflagged row in this many."""

_REAL = [verdicts.WORSE, verdicts.BETTER, verdicts.DIFFERS]


@dataclass(frozen=True)
class Outcome:
    false_runs: float
    """The share of runs with any false verdict."""
    coverage: float
    """The share of intervals for a difference that hold the true one, 0."""


def draw(rng, positives, miss_rate=MISS_RATE, weighted=False, cohorts=COHORTS) -> Counts:
    """Cohorts of one size that expect `positives` positives each."""
    size = round(positives / PREVALENCE)
    ill = rng.binomial(size, PREVALENCE, cohorts)
    fn, fp = rng.binomial(ill, miss_rate), rng.binomial(size - ill, FALSE_ALARM_RATE)
    sums = {}
    for cell, rows in {"tp": ill - fn, "fp": fp, "fn": fn, "tn": size - ill - fp}.items():
        weight = UNFLAGGED_WEIGHT if weighted and cell in ("fn", "tn") else 1
        rows = rng.binomial(rows, 1 / weight).astype(float)
        sums |= {cell: rows * weight, f"{cell}_rows": rows, f"{cell}_squared": rows * weight**2}
    return Counts(sums)


def rest_of(own: Counts) -> Counts:
    return Counts({name: values.sum() - values for name, values in own.sums.items()})


def judge(metric: str, gap: Gap) -> np.ndarray:
    everyone = np.arange(len(gap.value))
    return verdicts.Rule().judge(metric, gap, [everyone], everyone < 0).verdict


def against(metric: str, own: Counts, reference: Counts) -> Gap:
    return rate_gap(compared_rate(metric, own), compared_rate(metric, reference))


def _outcome(metric: str, gaps: list[Gap]) -> Outcome:
    false = [np.isin(judge(metric, gap), _REAL).any() for gap in gaps]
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
    settings |= {"cohorts": ["g"], "weight": "w" if weighted else None}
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
        rows = pa.table({"label": label, "model_0": score, "dimension_0": cohort, "weight": weight})
        rows = rows.filter(rng.random(len(rows)) < 1 / weight)
        exchange = Exchange(None, Feed(None, None, [rows], complete=True), Decoder(config))
        counted = count(exchange, config, Request({"m": None}, config.levels, 0))
        own, cohorts = counted.counts["m"], counted.cohorts
        placed = place_in_parents(exchange, config, counted, [("g",)])["m"]
        rest = Ranking.of_rest(own, placed, cohorts.parents, cohorts.families)
        gaps.append(auc_gap(Ranking.of(own), rest, weighted))
    return _outcome("auc", gaps)


def faulty_cohorts_found(positives: int, runs: int) -> float:
    rng, miss_rate = np.random.default_rng([3, positives]), np.full(COHORTS, MISS_RATE)
    miss_rate[:FAULTY] = FAULTY_MISS_RATE
    drawn = (draw(rng, positives, miss_rate) for _ in range(runs))
    found = [judge("recall", against("recall", own, rest_of(own)))[:FAULTY] for own in drawn]
    return float(np.mean(np.array(found) == verdicts.WORSE))


def age_confound(runs: int) -> tuple[float, float]:
    """How often a school of young pupils is blamed for a model weak on the young: raw, adjusted."""
    rng, blamed = np.random.default_rng(4), []
    young_share = np.append(0.9, np.full(COHORTS - 1, 0.2))
    for _ in range(runs):
        young = rng.binomial(200, young_share)
        strata = []
        for ill, miss_rate in [(young, 0.45), (200 - young, 0.1)]:
            fn = rng.binomial(ill, miss_rate).astype(float)
            strata.append(Counts({"tp": ill - fn, "fn": fn}))
        whole = Counts({cell: strata[0][cell] + strata[1][cell] for cell in ("tp", "fn")})
        own, rest = (
            Counts({cell: np.concatenate([s[cell] for s in side]) for cell in ("tp", "fn")})
            for side in (strata, [rest_of(stratum) for stratum in strata])
        )
        rates = compared_rate("recall", own), compared_rate("recall", rest)
        adjusted = rate_gap(*standardised(*rates, np.tile(np.arange(COHORTS), 2), COHORTS))
        gaps = against("recall", whole, rest_of(whole)), adjusted
        blamed.append([judge("recall", gap)[0] == verdicts.WORSE for gap in gaps])
    return tuple(np.mean(blamed, axis=0))


def quiet_days(metric: str, positives: int, days: int) -> Outcome:
    """Each day against the one before, with nothing changed."""
    rng = np.random.default_rng([5, positives])
    drawn = [draw(rng, positives) for _ in range(days + 1)]
    return _outcome(metric, [against(metric, drawn[day + 1], drawn[day]) for day in range(days)])


def main() -> None:
    sizes = (12, 50, 200)
    print("Runs with any false verdict, and coverage of the 95% interval")
    for weighted in (False, True):
        print(f"\n| {'Weighted' if weighted else 'Metric'} | 12 positives | 50 | 200 |")
        for metric in (*COMPARED_BY_DEFAULT, "auc"):
            found = [
                identical_cohorts_in_auc(size, weighted, 200)
                if metric == "auc"
                else identical_cohorts(metric, size, weighted, 1000)
                for size in sizes
            ]
            cells = " | ".join(f"{x.false_runs:.1%}, {x.coverage:.1%}" for x in found)
            print(f"| `{metric}` | {cells} |", flush=True)
    print("\nFaulty cohorts found:", [f"{faulty_cohorts_found(n, 1000):.1%}" for n in sizes])
    print("Young school blamed, raw and adjusted: {:.1%}, {:.1%}".format(*age_confound(1000)))
    for size in sizes:
        worst = max(quiet_days(metric, size, 1000).false_runs for metric in COMPARED_BY_DEFAULT)
        print(f"Quiet days with a false change, worst metric, {size} positives: {worst:.1%}")


if __name__ == "__main__":
    main()
