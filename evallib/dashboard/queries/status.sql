{% import "parts.sql" as parts %}
WITH {{ parts.runs() }}, whole AS (
  SELECT r.run_date, r.as_of_date, r.gates, r.gates_failed, t.model, t.provisional, t.n_positive,
    t.label_coverage, t.recall_min, t.recall_max
  FROM {{ parts.rows_of("cohort_metrics") }}
  WHERE t.cohort_level = 'overall'
)
SELECT run_date, model, 1 AS place,
  CASE WHEN n_positive IS NULL THEN 'No labels' WHEN provisional THEN 'PROVISIONAL' ELSE 'Labels are in' END AS state,
  'The run of ' || CAST(as_of_date AS STRING) || CASE
    WHEN n_positive IS NULL THEN ' is a selection audit, so its errors are unknown.'
    ELSE ' has labels for ' || {{ parts.percent("label_coverage") }} || '% of its rows.' || CASE
      WHEN provisional THEN ' They are too few, lopsided or doubtful to give the figures below.'
        || COALESCE(' Recall could end anywhere from ' || {{ parts.percent("recall_min") }}
          || '% to ' || {{ parts.percent("recall_max") }} || '%.', '')
      ELSE '' END END AS message
FROM whole
UNION ALL
SELECT run_date, model, 2,
  CASE WHEN gates_failed IS NOT NULL THEN 'GATES FAILED' WHEN gates = '[]' THEN 'No gates' ELSE 'No gate failed' END,
  COALESCE(gates_failed, CASE WHEN gates = '[]' THEN 'The config sets none.' ELSE 'For any model of this run.' END)
FROM whole
