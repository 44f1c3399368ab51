"""`model_comparisons`: a candidate against its baseline, on the rows that both scored."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from evallib.config.root import Config
from evallib.counting.cohorts import Cohorts
from evallib.counting.pair_pass import Pair, Paired
from evallib.stats.catalogue import compared_rate
from evallib.stats.paired import delong_gap, mcnemar_gap, switches
from evallib.tables.judged import judged_columns
from evallib.tables.layout import bare_table, unknown, whole
from evallib.tables.metrics import provisional, scored_rows


def pair_tables(config: Config, cohorts: Cohorts, pairs: dict[Pair, Paired]) -> Iterator[pa.Table]:
    for (baseline, candidate), paired in pairs.items():
        sides = paired.baseline, paired.candidate
        unsettled = provisional(config, sides[0], sides[0]) | provisional(
            config, sides[1], sides[1]
        )
        for metric in config.paired_metrics(baseline, candidate):
            if metric == "auc":
                gap, gained, lost = delong_gap(*sides), unknown(len(cohorts)), unknown(len(cohorts))
            else:
                switched = switches(metric, paired.moved)
                gap = mcnemar_gap(
                    compared_rate(metric, sides[0]), compared_rate(metric, sides[1]), switched
                )
                gained, lost = switched.hits, switched.misses
            columns = {
                "model": candidate,
                "cohort": np.arange(len(cohorts)),
                "baseline": baseline,
                "candidate": candidate,
                "metric": metric,
                "n": whole(paired.candidate.n),
                "value": gap.value,
                "denominator": gap.denominator,
                "baseline_value": gap.reference,
                "difference": gap.difference,
                "gained": gained,
                "lost": lost,
            }
            disjoint = [
                (scored_rows(paired.candidate) == 0, "the two models scored no row in common")
            ]
            judged = judged_columns(
                config, cohorts, metric, gap, unsettled, "the baseline", disjoint
            )
            yield bare_table(len(cohorts), columns | judged)
