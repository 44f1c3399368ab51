table_name: evallib_roc
description: ROC curves of the trend's cohorts. Superset's lines must share their x values, so each curve
  is read off at every hundredth, from (0, 0).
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
  ), digits AS (
    SELECT digit FROM (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)) AS d(digit)
  ), grid AS (
    SELECT (10 * tens.digit + ones.digit + 1) / 100e0 AS x FROM digits AS tens, digits AS ones
  ), segments AS (
    SELECT CAST(s.as_of_date AS STRING) AS run_date, s.model, s.cohort_level, s.cohort_name,
      c.fpr AS x1, c.recall AS y1,
      LAG(c.fpr, 1, 0) OVER along AS x0, LAG(c.recall, 1, 0) OVER along AS y0
    FROM shown AS s
    JOIN cohort_curves AS c
      ON c.as_of_date = s.as_of_date AND c.model = s.model AND c.cohort_id = s.cohort_id
    WHERE c.fpr IS NOT NULL AND c.recall IS NOT NULL
    WINDOW along AS (
      PARTITION BY s.as_of_date, s.model, s.cohort_level, s.cohort_name ORDER BY c.fpr, c.recall)
  )
  SELECT run_date, model, cohort_level, cohort_name,
    x AS fpr, y0 + (y1 - y0) * (x - x0) / (x1 - x0) AS recall
  FROM segments JOIN grid ON x > x0 AND x <= x1
  UNION ALL
  SELECT DISTINCT run_date, model, cohort_level, cohort_name, 0, 0 FROM segments
columns:
  - {column_name: run_date, type: VARCHAR}
  - {column_name: model, type: VARCHAR, verbose_name: Model}
  - {column_name: cohort_level, type: VARCHAR, verbose_name: Level}
  - {column_name: cohort_name, type: VARCHAR, verbose_name: Cohort}
  - {column_name: fpr, type: DOUBLE}
  - {column_name: recall, type: DOUBLE}
metrics:
  - {metric_name: cohort_recall, verbose_name: Recall, expression: MAX(recall)}
database_uuid: 8ab2f514-8017-5f2c-a186-2e982735f482
uuid: 0b553e89-3d5c-52b7-a3e4-d7da4a6ff047
version: 1.0.0
