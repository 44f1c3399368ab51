table_name: evallib_comparisons
description: Each cohort against its reference, by date.
sql: |
  SELECT CAST(as_of_date AS STRING) AS run_date, model, cohort_level, cohort_name,
    metric, value, reference, reference_value, difference_lo, difference_hi, excess, verdict
  FROM cohort_comparisons
columns:
  - {column_name: run_date, type: VARCHAR}
  - {column_name: model, type: VARCHAR, verbose_name: Model}
  - {column_name: cohort_level, type: VARCHAR, verbose_name: Level}
  - {column_name: cohort_name, type: VARCHAR, verbose_name: Cohort}
  - {column_name: metric, type: VARCHAR, verbose_name: Metric}
  - {column_name: value, type: DOUBLE, verbose_name: Value}
  - {column_name: reference, type: VARCHAR, verbose_name: Against}
  - {column_name: reference_value, type: DOUBLE, verbose_name: Reference}
  - {column_name: difference_lo, type: DOUBLE, verbose_name: 'Gap, low end'}
  - {column_name: difference_hi, type: DOUBLE, verbose_name: 'Gap, high end'}
  - {column_name: excess, type: DOUBLE, verbose_name: Excess}
  - {column_name: verdict, type: VARCHAR, verbose_name: Verdict}
metrics: []
database_uuid: 8ab2f514-8017-5f2c-a186-2e982735f482
uuid: ab326958-eadd-50a7-a349-818e126e54f7
version: 1.0.0
