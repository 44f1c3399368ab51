"""From counts to the result tables, in Arrow.

A *bare* table names each row's cohort by its position, in a column `cohort`. `Layout.dress` gives
it the columns that readers see.
"""

FORMAT_VERSION = 1

TABLES = {
    "cohort_metrics": "Every metric with its interval, for each model and cohort.",
    "cohort_curves": "Exact ROC and precision-recall points, for each model and cohort.",
    "cohort_comparisons": "Each cohort against its reference, metric by metric, with a verdict.",
    "fairness_summary": "The raw gap of each fairness criterion per level, beside its verdicts.",
    "cohort_thresholds": "Each cohort's cells and rates at every threshold that the model lists.",
    "cohort_calibration": "Promised and observed rates in ten bands of probability.",
    "model_comparisons": "Each pair of models on the rows that both scored, with a verdict.",
    "cohort_changes": "Each cohort against its own last earlier run, with a verdict.",
    "cohort_profiles": "Score quantiles and raw sums: what later runs compare themselves with.",
    "shareable_metrics": "cohort_metrics without the figures that could expose a person.",
    "runs": "One row for each run: what it read, what it left out, and how its gates fared.",
}
"""Every table, in the order that a run writes them."""
