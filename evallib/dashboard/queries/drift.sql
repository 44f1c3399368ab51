{% import "parts.sql" as parts %}
WITH {{ parts.runs() }}, tallies AS (
  SELECT r.run_date, t.model,
    COUNT(CASE WHEN t.verdict IN {{ FINDINGS }} OR t.reason = '{{ VANISHED }}' THEN 1 END) AS found,
    COUNT(CASE WHEN t.verdict IN ('ok', 'better') THEN 1 END) AS told
  FROM {{ parts.rows_of("cohort_drift") }}
  GROUP BY r.run_date, t.model
)
SELECT r.run_date, t.model, t.cohort_name, t.metric, t.verdict, CAST(t.since AS STRING) AS since,
  t.value, t.baseline_value,
  ROW_NUMBER() OVER (PARTITION BY r.run_date, t.model ORDER BY {{ GRAVEST }}, t.metric, t.cohort_id) AS place
FROM {{ parts.rows_of("cohort_drift") }}
WHERE t.verdict IN {{ FINDINGS }} AND t.explained_by IS NULL
UNION ALL
SELECT DISTINCT r.run_date, t.model, t.cohort_name, '', 'vanished', '', CAST(NULL AS DOUBLE), CAST(NULL AS DOUBLE), 0
FROM {{ parts.rows_of("cohort_drift") }}
WHERE t.reason = '{{ VANISHED }}'
UNION ALL
SELECT r.run_date, t.model,
  CASE WHEN d.model IS NULL THEN 'Nothing was evaluated: there is no earlier run to compare with.'
    WHEN d.told = 0 THEN 'Nothing could be told.' ELSE 'Nothing was found.' END,
  '', '', '', NULL, NULL, 1
FROM {{ parts.rows_of("cohort_metrics") }}
LEFT JOIN tallies AS d ON d.run_date = r.run_date AND d.model = t.model
WHERE t.cohort_level = 'overall' AND COALESCE(d.found, 0) = 0
