"""`cohort_changes`: each cohort against its own last earlier run, from stored profiles."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config.root import Config
from evallib.counting.count import Counted
from evallib.counting.summaries import QUANTILES
from evallib.stats.arrays import Array, ratio
from evallib.stats.catalogue import compared_rate, prevalence
from evallib.stats.counts import Counts
from evallib.stats.gaps import Ranking, auc_gap, rate_gap
from evallib.tables.judged import compared_metrics, judged_columns
from evallib.tables.layout import bare_table, unknown, whole
from evallib.tables.metrics import PROFILE_SUMS, provisional, scored_rows

_KEPT = ["as_of_date", "threshold", "has_flags", *QUANTILES, *PROFILE_SUMS]


def last_profiles(
    config: Config, ids: pa.ChunkedArray, earlier: Iterable[pa.Table]
) -> dict[str, pa.Table]:
    """For each model that has a past, each cohort's newest profile, or a row of nulls."""
    found: dict[str, pa.Table] = {}
    for profiles in earlier:
        for model in config.models:
            rows = profiles.filter(pc.field("model") == model).select(["cohort_id", *_KEPT])
            if len(rows):
                rows = pa.concat_tables([found[model], rows]) if model in found else rows
                found[model] = rows.take(
                    pc.index_in(ids, rows["cohort_id"])
                )  # the first match wins
        if len(found) == len(config.models) and not any(
            t["cohort_id"].null_count for t in found.values()
        ):
            break
    return found


def change_tables(
    config: Config, counted: Counted, thresholds: dict[str, float | None], past: dict[str, pa.Table]
) -> Iterator[pa.Table]:
    cohorts = counted.cohorts
    for model, profiles in past.items():
        now = counted.counts[model]
        then = Counts({name: np.nan_to_num(_floats(profiles[name])) for name in PROFILE_SUMS})
        is_new = profiles["cohort_id"].is_null().to_numpy()
        had_flags = profiles["has_flags"].fill_null(False).to_numpy()
        had_scores = profiles["pairs_won"].is_valid().to_numpy()
        unsettled = provisional(config, now, now) | provisional(config, then, then)
        threshold = thresholds[model] if config.models[model].score else None
        context = {
            "n": whole(now.n),
            "previous_n": whole(np.where(is_new, np.nan, then.n)),
            "volume_ratio": ratio(scored_rows(now), scored_rows(then)),
            "prevalence": prevalence(now).value,
            "previous_prevalence": prevalence(then).value,
            "prevalence_shift": prevalence(now).value - prevalence(then).value,
            "score_p50": now.sums.get("score_p50", unknown(len(now))),
            "previous_score_p50": profiles["score_p50"],
            "score_shift": _score_shift(now, profiles),
            "threshold": np.full(len(now), np.nan if threshold is None else threshold),
            "previous_threshold": profiles["threshold"],
        }
        for metric in compared_metrics(config, model):
            able = then.take(
                np.where(had_scores if metric == "auc" else had_flags, np.arange(len(now)), -1)
            )
            if metric == "auc":
                gap = auc_gap(Ranking.of(now), Ranking.of(able), config.sampling)
            else:
                gap = rate_gap(compared_rate(metric, now), compared_rate(metric, able))
            columns = {
                "model": model,
                "cohort": np.arange(len(now)),
                "metric": metric,
                "previous_date": profiles["as_of_date"],
                "value": gap.value,
                "denominator": gap.denominator,
                "previous_value": gap.reference,
                "difference": gap.difference,
                "ratio": gap.ratio,
            }
            new = [(is_new, "the cohort has no earlier run")]
            judged = judged_columns(config, cohorts, metric, gap, unsettled, "the earlier run", new)
            yield bare_table(len(now), columns | judged | context)


def _score_shift(now: Counts, profiles: pa.Table) -> Array:
    before = np.array([_floats(profiles[name]) for name in QUANTILES])
    after = np.array([now.sums.get(name, unknown(len(now))) for name in QUANTILES])
    with np.errstate(invalid="ignore"):  # infinite scores
        return ratio((after - before).mean(axis=0), before[-1] - before[0])


def _floats(column: pa.ChunkedArray) -> Array:
    return column.cast(pa.float64()).to_numpy()
