"""What each result column means. A dimension may not take one of these names."""

from evallib.inputs.ledger import REASONS
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.counts import CELLS, CLASSES
from evallib.stats.verdicts import VERDICTS

_MEANINGS = {
    "evaluation": "The config's name.",
    "as_of_date": "The date that the run is for.",
    "run_id": "The run that wrote the row.",
    "model": "The model's name in the config.",
    "cohort_level": "The cohort's dimensions, as in school/class, or overall.",
    "cohort_name": "The cohort's values, as in school=North, class=3B.",
    "cohort_id": "A hash of the level and its values, the same in every run.",
    "parent_cohort_id": "The cohort without its last dimension. NULL for overall.",
    "cohort_order": "The cohort's place when levels are listed in turn and bands in their order.",
    "threshold": "The score from which a row is flagged.",
    "n": "Evaluated rows, or the sum of their count weights.",
    "n_excluded": "Rows of the cohort that were not evaluated, for any reason.",
    "n_positive": "The part of n that is really positive.",
    "n_scored": "Rows with a score, labelled or not.",
    "tp": "Flagged and really positive.",
    "fp": "Flagged but really negative: a false alarm.",
    "fn": "Not flagged but really positive: a miss.",
    "tn": "Not flagged and really negative.",
    "flagged_unlabelled": "Flagged, with no label yet.",
    "unflagged_unlabelled": "Not flagged, with no label yet.",
    "auc_error_bound": "The most that binning can have moved the AUC.",
    "average_precision_error_bound": "The most that binning can have moved average precision.",
    "impact_ratio": "The rate of the favourable outcome over the highest such rate in the level.",
    "label_coverage": "The share of scored rows that have a label.",
    "label_coverage_flagged": "The share of flagged rows that have a label.",
    "label_coverage_unflagged": "The share of unflagged rows that have a label.",
    "provisional": "Whether labels are too few or too lopsided for a firm verdict.",
    "recall_min": "The least that recall can be once every label has arrived.",
    "recall_max": "The most that recall can be once every label has arrived.",
    "net_benefit": "True positives less cost-weighted false alarms, per row.",
    "net_benefit_flag_all": "The net benefit of flagging everyone. Flagging no one has 0.",
    "beats_default": "Whether the net benefit is above that of flagging everyone and no one.",
    "undefined": "Which metrics are NULL, and why.",
    "metric": "The metric that is compared.",
    "value": "The metric's value for the cohort, the candidate or this run.",
    "denominator": "The people that the value is a share of.",
    "reference": "What the cohort is compared with: rest, or a sibling's value.",
    "reference_cohort_id": "The sibling that is the reference. NULL for the rest of the parent.",
    "reference_value": "The reference's value; with adjusted_for, at the cohort's own mix.",
    "difference": "The value less the one it is compared with; in a summary, highest less lowest.",
    "ratio": "The value over the one it is compared with; in a summary, lowest over highest.",
    "p_value": "The two-sided p-value of the difference.",
    "q_value": "The p-value after Benjamini-Hochberg, within model, metric and level.",
    "margin": "The difference that is too small to matter.",
    "excess": "The harm in people: errors beyond what the other side's rate would give.",
    "verdict": f"One of {', '.join(VERDICTS)}.",
    "reason": "Why the verdict is inconclusive or undefined, or why a gap is NULL.",
    "adjusted_for": "The dimensions within which like was compared with like.",
    "criterion": "The fairness criterion.",
    "worst_cohort_id": "The cohort at the unfavourable end of the gap.",
    "worst_cohort_name": "That cohort's name.",
    "n_cohorts": "Cohorts in the level.",
    "n_unmeasured": "Cohorts that cannot have the criterion's metrics.",
    "n_provisional": "Cohorts whose labels are too few or too lopsided.",
    "n_missing": "Scored rows in the level's cohorts that have a (missing) value.",
    "n_below_four_fifths": "Cohorts whose impact ratio is under 0.8.",
    "in_use": "Whether this is the model's own threshold.",
    "band_lo": "The probability above which the band starts. The first band includes 0.",
    "band_hi": "The highest probability in the band.",
    "expected_rate": "The band's mean probability.",
    "observed_rate": "The share of the band that is really positive.",
    "baseline": "The model that is compared with.",
    "candidate": "The model that is judged.",
    "baseline_value": "The baseline's value on the rows that both models scored.",
    "gained": "People whom only the candidate gets right; for selection rate, only it flags.",
    "lost": "People whom only the baseline gets right; for selection rate, only it flags.",
    "previous_date": "The earlier run's as_of_date.",
    "volume_ratio": "Scored rows over those of the earlier run.",
    "prevalence_shift": "Prevalence less that of the earlier run.",
    "score_shift": "The mean move of the five score quantiles, in earlier p10-to-p90 spreads.",
    "has_flags": "Whether the model flags rows. If not, they all count as unflagged here.",
    "pairs_won": "The weight of positive-negative pairs in the right order; ties count half.",
    "pairs_in_doubt": "The most that binning can have moved pairs_won.",
    "hidden": "Whether the cohort's figures are withheld, for its own privacy or another's.",
    "adjustment_hidden": "Whether reports withhold the figures of its adjusted comparisons.",
    "status": "succeeded, or gate_failed.",
    "started_at": "When the run started.",
    "finished_at": "When its tables were ready.",
    "rows_read": "Rows in the window that pass input.where.",
    "rows_evaluated": "Rows with a label that at least one model scored.",
    "rows_excluded": "Rows read but not evaluated.",
    "window_start": "The first day evaluated. NULL without input.date_column.",
    "window_end": "The last day evaluated.",
    "input_version": "The snapshot, version or file listing that was read.",
    "config": "The whole config, defaults included, as JSON.",
    "dimensions": "Each dimension's column in the cohort tables, as JSON.",
    "thresholds": "Each model's threshold, and the rule that chose it, as JSON.",
    "gates": "Each gate's result for each model, as JSON.",
    "gates_failed": "The gates that failed or could not be evaluated, in words.",
    "notes": "What the run noticed about its input, as a JSON list.",
    "table_rows": "How many rows the run wrote to each table, as JSON.",
    "evallib_version": "The release that wrote the run.",
    "format_version": "The version of the tables' layout.",
}
_MEANINGS |= {name: metric.question for name, metric in CATALOGUE.items()}
_MEANINGS |= {
    f"score_p{p}": f"The score that {p}% of rows do not exceed." for p in (10, 25, 50, 75, 90)
}
_MEANINGS |= {f"n_{verdict}": f"Cohorts with the verdict {verdict}." for verdict in VERDICTS}
_MEANINGS |= {f"excluded_{r}": f"Rows excluded as: {r.replace('_', ' ')}." for r in REASONS}
_MEANINGS |= {f"{cell}_rows": f"The rows in {cell}, before sampling weights." for cell in CELLS}
_MEANINGS |= {
    f"{cell}_squared": f"The sum of squared sampling weights in {cell}." for cell in CELLS
}
_MEANINGS |= {f"{k}_placed": f"The sum of the {k}' DeLong placements." for k in CLASSES}
_MEANINGS |= {f"{k}_placed_squared": f"The sum of the {k}' squared placements." for k in CLASSES}

_AFFIXES = [
    ("", "_lo", "The lower end of the 95% interval of {}."),
    ("", "_hi", "The upper end of the 95% interval of {}."),
    ("raw_", "", "{} without adjustment. NULL unless fairness.adjust_for applies."),
    ("previous_", "", "{} in the earlier run."),
]


def meaning(column: str) -> str | None:
    """None for a name that no result column has, such as a dimension's."""
    if column in _MEANINGS:
        return _MEANINGS[column]
    for prefix, suffix, template in _AFFIXES:
        stem = column.removeprefix(prefix).removesuffix(suffix)
        if stem != column and meaning(stem):
            return template.format(stem)
    return None


def dimension_columns(dimensions: tuple[str, ...]) -> dict[str, str]:
    """Each dimension's column: its own name, or `cohort_<name>` where a result column has it."""
    columns = {}
    taken = {name.casefold() for name in dimensions}
    for name in dimensions:
        column = name
        while meaning(column.casefold()) or (column != name and column.casefold() in taken):
            column = f"cohort_{column}"
        taken.add(column.casefold())
        columns[name] = column
    return columns
