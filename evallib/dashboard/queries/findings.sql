{% import "parts.sql" as parts %}
{# A row for each cohort's gravest finding, and one for each level that has none. #}
WITH {{ parts.runs() }}, found AS (
  SELECT r.run_date, t.model, t.cohort_level, t.cohort_name, t.metric, t.verdict,
    COALESCE(t.explained_by, '') AS explained_by, t.value, t.reference_value, t.excess,
    ROW_NUMBER() OVER (PARTITION BY r.run_date, t.model ORDER BY {{ GRAVEST }}, t.metric, t.cohort_id) AS place
  FROM {{ parts.rows_of("cohort_comparisons") }}
  WHERE t.verdict IN {{ FINDINGS }}
), tallies AS (
  SELECT r.run_date, t.model, t.cohort_level,
    COUNT(CASE WHEN t.verdict IN {{ FINDINGS }} THEN 1 END) AS found,
    COUNT(CASE WHEN t.verdict IN ('ok', 'better') THEN 1 END) AS told,
    COUNT(CASE WHEN t.verdict = 'inconclusive' THEN 1 END) AS unsure
  FROM {{ parts.rows_of("cohort_comparisons") }}
  GROUP BY r.run_date, t.model, t.cohort_level
), levels AS (
  SELECT r.run_date, t.model, t.cohort_level, MIN(t.cohort_order) AS place,
    COUNT(*) OVER (PARTITION BY r.run_date, t.model) AS levels
  FROM {{ parts.rows_of("cohort_metrics") }}
  GROUP BY r.run_date, t.model, t.cohort_level
)
SELECT run_date, model, cohort_level, cohort_name, metric, verdict, explained_by, value, reference_value, excess, place
FROM (
  SELECT *, MIN(place) OVER (PARTITION BY run_date, model, cohort_level, cohort_name) AS gravest FROM found
) AS ranked
WHERE place = gravest
UNION ALL
SELECT l.run_date, l.model, l.cohort_level,
  CASE WHEN COALESCE(t.told + t.unsure, 0) = 0 THEN 'Nothing was evaluated.'
    WHEN t.told = 0 THEN 'Nothing could be told: every comparison is inconclusive.'
    ELSE 'Nothing was found. Inconclusive: ' || CAST(t.unsure AS STRING) || ' of '
      || CAST(t.told + t.unsure AS STRING) || ' comparisons.' END,
  '', '', '', NULL, NULL, NULL, 1000000000 + l.place
FROM levels AS l
LEFT JOIN tallies AS t ON t.run_date = l.run_date AND t.model = l.model AND t.cohort_level = l.cohort_level
WHERE COALESCE(t.found, 0) = 0 AND (l.cohort_level <> 'overall' OR l.levels = 1)
