table_name: evallib_worst
description: Each cohort that has findings, with the widest of its gaps, by date.
sql: |
  SELECT CAST(as_of_date AS STRING) AS run_date, model, cohort_level, cohort_name, findings,
    metric, value, reference, reference_value, difference_lo, difference_hi, excess, verdict
  FROM (
    -- One fault shows in several metrics, which would push other cohorts out of sight.
    SELECT *, COUNT(*) OVER (PARTITION BY as_of_date, model, cohort_id) AS findings,
      ROW_NUMBER() OVER (PARTITION BY as_of_date, model, cohort_id
        ORDER BY verdict = 'worse' DESC, ABS(difference) DESC, metric) AS place
    FROM cohort_comparisons
    WHERE verdict IN ('worse', 'differs')
  ) AS found
  WHERE place = 1
columns:
  - {column_name: run_date, type: VARCHAR}
  - {column_name: model, type: VARCHAR, verbose_name: Model}
  - {column_name: cohort_level, type: VARCHAR, verbose_name: Level}
  - {column_name: cohort_name, type: VARCHAR, verbose_name: Cohort}
  - {column_name: findings, type: BIGINT, verbose_name: Findings}
  - {column_name: metric, type: VARCHAR, verbose_name: Widest gap}
  - {column_name: value, type: DOUBLE, verbose_name: Value}
  - {column_name: reference, type: VARCHAR, verbose_name: Against}
  - {column_name: reference_value, type: DOUBLE, verbose_name: Reference}
  - {column_name: difference_lo, type: DOUBLE, verbose_name: 'Gap, low end'}
  - {column_name: difference_hi, type: DOUBLE, verbose_name: 'Gap, high end'}
  - {column_name: excess, type: DOUBLE, verbose_name: Excess}
  - {column_name: verdict, type: VARCHAR, verbose_name: Verdict}
metrics: []
database_uuid: 8ab2f514-8017-5f2c-a186-2e982735f482
uuid: b7cde2d9-4b24-50b0-b5d1-feaec6eed926
version: 1.0.0
