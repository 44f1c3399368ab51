table_name: evallib_trend
description: Recall up to each date, overall and in each level's cohorts with the most excess misses.
sql: |
  WITH ranked AS (
    SELECT m.as_of_date, m.model, m.cohort_level, m.cohort_id, m.cohort_name, c.excess,
      ROW_NUMBER() OVER (PARTITION BY m.as_of_date, m.model, m.cohort_level
        ORDER BY c.excess DESC NULLS LAST, m.auc NULLS LAST, m.cohort_id) AS place
    FROM metric_history AS m
    LEFT JOIN cohort_comparisons AS c ON c.metric = 'recall'
      AND c.as_of_date = m.as_of_date AND c.model = m.model AND c.cohort_id = m.cohort_id
  ), shown AS (
    SELECT as_of_date, model, cohort_level, cohort_id, cohort_name FROM ranked
    WHERE place <= 4 AND COALESCE(excess, 1) > 0
    UNION
    SELECT l.as_of_date, l.model, l.cohort_level, o.cohort_id, o.cohort_name
    FROM ranked AS l
    JOIN metric_history AS o ON o.as_of_date = l.as_of_date AND o.model = l.model
    WHERE l.place = 1 AND o.cohort_level = 'overall'
  )
  SELECT CAST(s.as_of_date AS STRING) AS run_date, s.model, s.cohort_level, s.cohort_name,
    h.as_of_date AS day, h.recall
  FROM shown AS s
  JOIN metric_history AS h
    ON h.model = s.model AND h.cohort_id = s.cohort_id AND h.as_of_date <= s.as_of_date
columns:
  - {column_name: run_date, type: VARCHAR}
  - {column_name: model, type: VARCHAR, verbose_name: Model}
  - {column_name: cohort_level, type: VARCHAR, verbose_name: Level}
  - {column_name: cohort_name, type: VARCHAR, verbose_name: Cohort}
  - {column_name: day, type: DATE, is_dttm: true}
  - {column_name: recall, type: DOUBLE}
metrics:
  - {metric_name: cohort_recall, verbose_name: Recall, expression: MAX(recall)}
database_uuid: 8ab2f514-8017-5f2c-a186-2e982735f482
uuid: fe469d40-65d3-5ec6-8004-35c35e11992f
version: 1.0.0
