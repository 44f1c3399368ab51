{% import "parts.sql" as parts %}
{# Superset's lines must share their x values, so each curve is read off at every hundredth. #}
WITH {{ parts.runs() }}, {{ parts.picks() }}, digits AS (
  SELECT digit FROM (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)) AS d(digit)
), grid AS (
  SELECT (10 * tens.digit + ones.digit + 1) / 100e0 AS x FROM digits AS tens, digits AS ones
), segments AS (
  SELECT p.run_date, p.model, p.pick, p.cohort_name, c.fpr AS x1, c.recall AS y1,
    LAG(c.fpr, 1, 0) OVER along AS x0, LAG(c.recall, 1, 0) OVER along AS y0
  FROM picks AS p
  JOIN {{ source("cohort_curves") }} AS c ON c.as_of_date = p.as_of_date AND c.run_id = p.run_id
    AND c.model = p.model AND c.cohort_id = p.cohort_id
  WHERE c.fpr IS NOT NULL AND c.recall IS NOT NULL
  WINDOW along AS (PARTITION BY p.run_date, p.model, p.pick, p.cohort_name ORDER BY c.fpr, c.recall)
)
SELECT run_date, model, pick, cohort_name, x AS fpr, y0 + (y1 - y0) * (x - x0) / (x1 - x0) AS recall
FROM segments JOIN grid ON x > x0 AND x <= x1
UNION ALL
SELECT DISTINCT run_date, model, pick, cohort_name, 0, 0 FROM segments
