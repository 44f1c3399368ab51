{% import "parts.sql" as parts %}
WITH {{ parts.runs() }}, spots AS (
  SELECT r.run_date, t.model, t.description, REPLACE(t.kind, '_', ' ') AS kind,
    t.errors, t.denominator, t.value, t.reference_value, t.excess,
    ROW_NUMBER() OVER (PARTITION BY r.run_date, t.model
      ORDER BY (t.kind = 'misses') = (r.flag_is IS NOT NULL), t.rank) AS place
  FROM {{ parts.rows_of("weak_spots") }}
)
SELECT * FROM spots
UNION ALL
SELECT r.run_date, t.model,
  CASE WHEN t.fn IS NULL THEN 'Nothing was evaluated: that takes labels and a threshold.'
    WHEN t.provisional THEN 'Nothing could be told: the labels are provisional.'
    ELSE 'Nothing was found.' END,
  '', NULL, NULL, NULL, NULL, NULL, 1
FROM {{ parts.rows_of("cohort_metrics") }}
LEFT JOIN spots AS s ON s.run_date = r.run_date AND s.model = t.model
WHERE t.cohort_level = 'overall' AND s.model IS NULL
