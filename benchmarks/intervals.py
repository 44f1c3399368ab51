"""How often each metric's interval holds its true value, under several ways of sampling.

python -m benchmarks.intervals
"""

import numpy as np
import pyarrow as pa
from scipy.special import expit
from scipy.stats import norm

from benchmarks.whole_runs import evaluated
from evallib.stats.catalogue import CATALOGUE

PREVALENCE, SEPARATION = 0.08, 2.1
CUT = norm.ppf(0.9)
SAMPLING = {
    "No weights": lambda score, label, rng: np.ones(len(score)),
    "1 in 5 unflagged": lambda score, label, rng: np.where(score < CUT, 5.0, 1),
    "1 in 20 unflagged": lambda score, label, rng: np.where(score < CUT, 20.0, 1),
    "1 in 10 negatives": lambda score, label, rng: np.where(label, 1, 10.0),
    "Rising with the score": lambda score, label, rng: 1 / (0.1 + 0.9 * expit(2 * (score - CUT))),
    "At random": lambda score, label, rng: 1 + rng.lognormal(-0.5, 1, len(score)),
}
"""Each row's weight. It is kept with a chance of one over that."""
METRICS = [name for name, metric in CATALOGUE.items() if metric.interval]


def _population(rng, rows: int) -> tuple[np.ndarray, np.ndarray]:
    label = rng.random(rows) < PREVALENCE
    return rng.normal(size=rows) + SEPARATION * label, label


def _metrics(rows: dict, **settings) -> pa.Table:
    models = {"m": {"score": "s", "threshold": CUT}}
    run = evaluated(pa.table(rows), ["cohort_metrics"], models=models, **settings)
    return run.tables["cohort_metrics"].compact[0]


def truth(rows: int = 4_000_000) -> dict[str, float]:
    score, label = _population(np.random.default_rng(0), rows)
    return _metrics({"y": label, "s": score}).to_pylist()[0]


def coverage(true: dict, sampling: str, positives: int, cohorts: int) -> dict[str, float]:
    """Each cohort is a sample from a population that expects `positives` positives."""
    rng, size = np.random.default_rng([6, positives]), round(positives / PREVALENCE)
    score, label = _population(rng, size * cohorts)
    weight = SAMPLING[sampling](score, label, rng)
    kept = rng.random(len(weight)) < 1 / weight
    rows = {"y": label, "s": score, "w": weight, "g": np.arange(len(score)) // size}
    found = _metrics({name: x[kept] for name, x in rows.items()}, cohorts=["g"], weight="w")[1:]
    shares = {}
    for metric in METRICS:
        low, high = (found[metric + end].to_numpy() for end in ("_lo", "_hi"))
        shares[metric] = np.mean(((low <= true[metric]) & (true[metric] <= high))[~np.isnan(low)])
    return shares


def main() -> None:
    true = truth()
    for sampling in SAMPLING:
        for positives in (12, 50, 200):
            found = coverage(true, sampling, positives, 3000)
            low = ", ".join(f"{x} {y:.1%}" for x, y in found.items() if y < 0.935)
            print(
                f"| {sampling} | {positives} | AUC {found['auc']:.1%} | "
                f"{min(found.values()):.1%} to {max(found.values()):.1%} | {low} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
